"""The gates whose delete would come too late if it waited for the value. The plan makes those definite."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache

from standfast.addresses import BUILT_IN, ConfigResource, Instance
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change, Gate
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.children import configurable, is_local, names_of
from standfast.engine.rules.gates.grants import outgrown
from standfast.engine.rules.gates.namesakes import family_of
from standfast.engine.rules.gates.parts import written_over
from standfast.engine.rules.gates.reads import DoubtfulReads
from standfast.engine.rules.naming import kind_of
from standfast.engine.rules.reach import Twins, id_parts, is_never_read
from standfast.engine.rules.scripts import has_destroy_script, may_undo_work, runs_a_script
from standfast.engine.rules.stale_work import StaleWork
from standfast.engine.rules.suffixes import Suffixes
from standfast.engine.rules.text_index import WORD
from standfast.engine.rules.type_words import is_code, is_grant
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value, is_known
from standfast.providers.lifecycle.difference import part_at, strings
from standfast.providers.lifecycle.resource_object import plain_id

_WRITES = (Action.CREATE, Action.UPDATE, Action.REPLACE)


def too_late(plan_pass: PlanPass) -> dict[Instance, str]:
    """Each with the reason."""
    phase, changes = plan_pass.phase, plan_pass.changes
    reads, found = DoubtfulReads(plan_pass), {}
    for change, gate in _deletable_gates(phase, changes):
        if not is_local(phase, change.provider) and (why := reads.why(change, gate)):
            found[change.address] = f"{why}, so its value may change, and a late delete could undo other work"
    for address, script in _before_a_script(phase, changes):
        found[address] = (
            f"an update gives up its value, which cannot be known before the provisioner of {script} has run"
        )
    for address, write in _before_a_write(phase, changes).items():
        found[address] = f"its destroy-time provisioner has to run before {write} is written"
    for address, other in _deleted_anyway(phase, changes):
        found[address] = f"it may be the same object as {other}, which is deleted"
    for address, other in _undone_later(plan_pass):
        found[address] = f"the delete of {other} comes after it, and may take what it wrote"
    for address, grant in _sharing_a_right(phase, changes):
        found[address] = f"the revoke of {grant} may take a right that it gives too, and no read may show that"
    for address, other in _declared_twice(phase, changes):
        found[address] = f"it is the same object as {other}, whose delete would take it"
    gated, stale = [change for change, _ in _deletable_gates(phase, changes)], StaleWork(phase, changes)
    for address, whole in written_over(phase, changes, gated):
        found[address] = f"it may be a part of what {whole} writes, which a late delete would undo"
    for address, named in _giving_a_suffix(phase, changes):
        found[address] = f"{named} may be replaced, and needs a new name from it to be created first"
    for address, claim in _claimed_once(changes, gated):
        found[address] = f"it is bound to {claim}, which is destroyed, and may take no other"
    for address, script in _in_a_scripts_way(phase, changes, gated):
        found[address] = f"it may use what the provisioner of {script} is to drop"
    found.update(outgrown(phase, changes, gated))
    found.update((change.address, why) for change in gated if (why := stale.why(change)))
    for address, other in _lost_unseen(phase, changes):
        found[address] = f"it is never read, so nothing would show if it were lost with {other}"
    return found


def _giving_a_suffix(phase: Phase, changes: Mapping[Instance, Change]) -> Iterator[tuple[Instance, Instance]]:
    """The gated generators in the name of an object that may be replaced although they are not."""
    gated = (it for it in changes.values() if it.gate and it.action is Action.REPLACE)
    blocks = ((it, phase.configuration.block(it.address.block)) for it in gated)
    suffixes = Suffixes(phase, (it for it, block in blocks if block and not block.prevent_destroy))
    for change in changes.values():
        for source in suffixes.in_name_of(change):
            gate = change.gate
            follows = gate and gate.otherwise is Action.NOOP and not gate.triggers
            if not (gate and follows and _sources(change, gate) == {source.block}):
                yield source, change.address


def _claimed_once(changes: Mapping[Instance, Change], gated: list[Change]) -> Iterator[tuple[Instance, Instance]]:
    """A volume stays bound to a claim that is gone."""
    replaced = (it for it in changes.values() if it.action is Action.REPLACE and not it.gate)
    claims = (it for it in replaced if kind_of(it.address).endswith("_claim"))
    by_text = {(it.provider.provider, text): it for it in claims for text in strings(unmark_deep(it.before)[0])}
    for change in gated if by_text else ():
        for claim in filter(None, (by_text.get((change.provider.provider, name)) for name in names_of(change))):
            if kind_of(claim.address) == f"{kind_of(change.address)}_claim":
                yield change.address, claim.address


def _in_a_scripts_way(
    phase: Phase, changes: Mapping[Instance, Change], gated: list[Change]
) -> Iterator[tuple[Instance, Instance]]:
    """Code in a database that follows a migration. A script that has failed cannot be tried again."""
    code = [it for it in gated if is_code(it.address) and any(strings(part_at(it.before, ("database",))))]
    scripts = {a.block: a for a, it in changes.items() if code and not it.gate and runs_a_script(phase, it)}
    for change in code:
        if above := scripts.keys() & phase.graph.ancestors(change.address.block):
            yield change.address, scripts[min(above, key=str)]


def _lost_unseen(phase: Phase, changes: Mapping[Instance, Change]) -> Iterator[tuple[Instance, Instance]]:
    """The gated objects that are never read, if their provider has lost another object or may destroy one."""
    unread = {it.address: it for it, _ in _deletable_gates(phase, changes) if is_never_read(it.before)}
    others = (it for address, it in changes.items() if unread and address not in unread)
    going = {it.provider.provider: it.address for it in others if it.destroys or it.was_gone}
    return ((address, going[it.provider.provider]) for address, it in unread.items() if it.provider.provider in going)


def _deleted_anyway(phase: Phase, changes: Mapping[Instance, Change]) -> Iterator[tuple[Instance, Instance]]:
    """No read is sure to show such a loss: a store with versions still lists a deleted entry."""
    going = Twins(change for change in changes.values() if change.action is Action.DELETE)
    return ((it.address, other.address) for it, _ in _deletable_gates(phase, changes) for other in going.of(it))


def _undone_later(plan_pass: PlanPass) -> Iterator[tuple[Instance, Instance]]:
    """A former dependency is deleted after the gate. It may have shared an object or a right with it."""
    phase, changes, stored = plan_pass.phase, plan_pass.changes, plan_pass.inventory.state.objects
    going = defaultdict(list)
    for address, change in changes.items():
        is_removed = change.action is Action.DELETE and not phase.configuration.block(address.block)
        if is_removed and not is_local(phase, change.provider):
            going[str(address.block), change.provider.provider].append(change)
    for change, _ in _deletable_gates(phase, changes) if going else ():
        name = id_parts(change)[-1]
        for block in stored[change.address].dependencies:
            for other in going.get((block, change.provider.provider), ()):
                are_grants = is_grant(change.address) and is_grant(other.address)
                if are_grants or (name and name in strings(unmark_deep(other.before)[0])):
                    yield change.address, other.address


def _sharing_a_right(phase: Phase, changes: Mapping[Instance, Change]) -> Iterator[tuple[Instance, Instance]]:
    """A grant on a gated object is revoked, and one of the object's own blocks names the same holder."""
    revoked = defaultdict(list)
    for address, change in changes.items():
        if is_grant(address) and change.action in (Action.DELETE, Action.UPDATE, Action.REPLACE) and not change.gate:
            texts = {it for it in configurable(phase, change, change.before).values() if isinstance(it, str) and it}
            for text in texts:
                revoked[change.provider.provider, text].append((address, texts - {text}))
    for change, _ in _deletable_gates(phase, changes) if revoked else ():
        blocks = phase.schemas.of_resource(change.provider.provider, change.address.resource).block.blocks
        before = unmark_deep(change.before)[0]
        holders = {text for name in blocks.keys() - {"metadata"} for text in strings(part_at(before, (name,)))}
        grants = (grant for name in names_of(change) for grant in revoked.get((change.provider.provider, name), ()))
        yield from ((change.address, grant) for grant, others in grants if holders & others)


def _declared_twice(phase: Phase, changes: Mapping[Instance, Change]) -> Iterator[tuple[Instance, Instance]]:
    """Two blocks may declare one policy or one path. After the delete of either, a read may still find it, emptied."""
    going = defaultdict(list)
    for address, change in changes.items():
        if change.destroys and not is_local(phase, change.provider):
            going[family_of(change), plain_id(change.before)].append(address)
    for change, _ in _deletable_gates(phase, changes):
        id = plain_id(change.before)
        other = next((it for it in going[family_of(change), id] if it.current != change.address), None)
        if id and other:
            # An id that no argument is part of may be the same for all objects of the type.
            arguments = configurable(phase, change, change.before).values()
            if any(text and text in id for argument in arguments for text in strings(argument)):
                yield change.address, other


def _before_a_write(phase: Phase, changes: Mapping[Instance, Change]) -> dict[Instance, Instance]:
    """The gates with a destroy-time provisioner whose value needs a write that the provisioner might see."""
    block_of, found = phase.configuration.block, {}
    sure = (change for change in changes.values() if change.action in _WRITES and not change.gate)
    # An update runs no provisioner, so one of a `terraform_data` changes only the state.
    real = (c for c in sure if c.action is not Action.UPDATE or c.provider.provider.canonical != BUILT_IN)
    writes = {change.address.block: change.address for change in real if may_undo_work(phase, change)}
    for change, gate in _deletable_gates(phase, changes):
        if not has_destroy_script(block_of(change.address.block)):
            continue
        sources = _sources(change, gate)
        if needed := writes.keys() & sources.union(*map(phase.graph.ancestors, sources)):
            found[change.address] = writes[min(needed, key=str)]
    return found


def _before_a_script(phase: Phase, changes: Mapping[Instance, Change]) -> Iterator[tuple[Instance, Instance]]:
    """The gates whose value needs a script and is likely to change. A late delete could undo it, or fail it."""
    scripts = {a.block: a for a, change in changes.items() if not change.gate and runs_a_script(phase, change)}

    @cache
    def behind(sources: frozenset[ConfigResource]) -> tuple[set[ConfigResource], set[str]]:
        blocks = sources.union(*map(phase.graph.ancestors, sources))
        needed = scripts.keys() & blocks
        updates = [c for a, c in changes.items() if a.block in blocks and c.action is Action.UPDATE] if needed else []
        return needed, _dropped_words(phase, updates)

    for change, gate in _deletable_gates(phase, changes) if scripts else ():
        if is_local(phase, change.provider):
            continue
        (needed, dropped), before = behind(_sources(change, gate)), unmark_deep(change.before)[0]
        if any(dropped & _words(part_at(before, path)) for path in gate.paths):
            yield change.address, scripts[min(needed, key=str)]


def _deletable_gates(phase: Phase, changes: Mapping[Instance, Change]) -> Iterator[tuple[Change, Gate]]:
    """The gated replacements whose delete could come before the value is known."""
    for address, change in changes.items():
        if change.gate and change.action is Action.REPLACE and not change.create_before_destroy:
            block = phase.configuration.block(address.block)
            if block and not block.prevent_destroy:
                yield change, change.gate


def _sources(change: Change, gate: Gate) -> frozenset[ConfigResource]:
    """The blocks that the gated values come from."""
    origins = (origin for path in gate.paths for origin in change.unknown_inputs.get(str(path[0]), ()))
    return frozenset(origin.subject.block for origin in origins if isinstance(origin.subject, Instance))


def _dropped_words(phase: Phase, updates: list[Change]) -> set[str]:
    """The words that the updates surely take out of an argument, and that none of their arguments has afterwards."""
    dropped, kept = set[str](), set[str]()
    for change in updates:
        before = unmark_deep(change.before)[0]
        for name, new in configurable(phase, change, change.after).items():
            kept |= _words(new)
            if is_known(new):
                dropped |= _words(part_at(before, (name,)))
    return dropped - kept


def _words(value: Value) -> set[str]:
    """A bare number, such as a version, is too common to say where a value came from."""
    return {word for text in strings(value) for word in WORD.findall(text) if any(map(str.isalpha, word))}
