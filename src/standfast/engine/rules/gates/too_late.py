"""The gates whose delete would come too late if it waited for the value. The plan makes those definite."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache

from standfast.addresses import BUILT_IN, ConfigResource, Instance
from standfast.engine.nodes import Node
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change, Gate
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.children import WORD, configurable, is_local
from standfast.engine.rules.naming import kind_of
from standfast.engine.rules.scripts import has_destroy_script, has_script, may_undo_work
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Null, Value, is_known
from standfast.providers.lifecycle.difference import leaves, part_at, strings

_WRITES = (Action.CREATE, Action.UPDATE, Action.REPLACE)
# The last words of the types that only give a right. Such an object holds no data, so it costs little to make anew.
_GRANTS = frozenset({"acl", "binding", "grant", "permission", "permissions", "privileges"})


def too_late(plan_pass: PlanPass) -> dict[Instance, str]:
    """Each with the reason."""
    phase, changes = plan_pass.phase, plan_pass.changes
    found = {a: f"it only gives a right, and {why}" for a, why in _grants_in_doubt(plan_pass)}
    for address, script in _before_a_script(phase, changes):
        found[address] = (
            f"an update gives up its value, which cannot be known before the provisioner of {script} has run"
        )
    for address, write in _before_a_write(phase, changes).items():
        found[address] = f"its destroy-time provisioner has to run before {write} is written"
    return found


def _grants_in_doubt(plan_pass: PlanPass) -> Iterator[tuple[Instance, str]]:
    """A late revoke takes what other writes have granted, and fails on what they have renamed or closed."""
    phase, changes = plan_pass.phase, plan_pass.changes
    grants = [pair for pair in _deletable_gates(phase, changes) if _is_grant(pair[0].address)]
    scripts = _scripts(phase, changes) if grants else {}

    @cache
    def doubt(read: Instance) -> str | None:
        named = (link.target for link in phase.graph.links[Node.of(read.block)] if link.target.kind == "resource")
        if script := next((scripts[node.block] for node in named if node.block in scripts), None):
            return f"{read} reads what the provisioner of {script} leaves"
        if (stored := phase.stored_value(plan_pass.inputs.stored, read)) is not None:
            before, after = unmark_deep(stored)[0], unmark_deep(changes[read].after)[0]
            asked = (pair for pair in leaves(after) if is_known(pair[1]) and not isinstance(pair[1], Null))
            if any(not same(leaf, part_at(before, path)) for path, leaf in asked):
                return f"{read} has new arguments"
        return None

    for change, gate in grants:
        reads = (a for a in _source_objects(change, gate) if a in changes and changes[a].action is Action.READ)
        if why := next(filter(None, map(doubt, sorted(reads, key=Instance.order))), None):
            yield change.address, why


def _is_grant(address: Instance) -> bool:
    words = kind_of(address).split("_")
    return words[-1] in _GRANTS or "grant" in words


def _scripts(phase: Phase, changes: Mapping[Instance, Change]) -> dict[ConfigResource, Instance]:
    """For each block, an object whose create-time provisioner is sure to run."""
    new = (a for a, change in changes.items() if change.action in (Action.CREATE, Action.REPLACE) and not change.gate)
    return {address.block: address for address in new if has_script(phase.configuration.block(address.block))}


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
    scripts = _scripts(phase, changes)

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
    return frozenset(address.block for address in _source_objects(change, gate))


def _source_objects(change: Change, gate: Gate) -> set[Instance]:
    origins = (origin for path in gate.paths for origin in change.unknown_inputs.get(str(path[0]), ()))
    return {origin.subject for origin in origins if isinstance(origin.subject, Instance)}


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
