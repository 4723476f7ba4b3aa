"""The gates whose delete would come too late if it waited for the value."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache

from standfast.addresses import BUILT_IN, ConfigResource, Instance
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.children import configurable, is_local
from standfast.engine.rules.gates.deletable import deletable_gates, sources_of
from standfast.engine.rules.gates.reads import DoubtfulReads
from standfast.engine.rules.scripts import has_destroy_script, may_undo_work, runs_a_script
from standfast.engine.rules.text_index import WORD
from standfast.engine.rules.type_words import governs, only_uses_tables
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value, is_known
from standfast.providers.lifecycle.difference import part_at, strings


def deleted_too_late(plan_pass: PlanPass) -> Iterator[tuple[Instance, str]]:
    """Each with the reason."""
    phase, changes, reads = plan_pass.phase, plan_pass.changes, DoubtfulReads(plan_pass)
    gates = list(deletable_gates(phase, changes))
    gated = [change for change, _ in gates]
    for change, gate in gates:
        if not is_local(phase, change.provider) and (why := reads.why(change, gate)):
            yield change.address, f"{why}, so its value may change, and a late delete could undo other work"
    for address, script in _before_a_script(phase, changes):
        yield address, f"an update gives up its value, which cannot be known before the provisioner of {script} has run"
    for address, write in _before_a_write(phase, changes).items():
        yield address, f"its destroy-time provisioner has to run before {write} is written"
    for address, script in _in_a_scripts_way(phase, changes, gated):
        yield address, f"it may be in the way of the provisioner of {script}, which cannot be tried twice"


def _before_a_script(phase: Phase, changes: Mapping[Instance, Change]) -> Iterator[tuple[Instance, Instance]]:
    """The gates whose value needs a script and is likely to change. A late delete could undo it, or fail it."""
    scripts = {a.block: a for a, change in changes.items() if not change.gate and runs_a_script(phase, change)}

    @cache
    def behind(sources: frozenset[ConfigResource]) -> tuple[set[ConfigResource], set[str]]:
        blocks = sources.union(*map(phase.graph.ancestors, sources))
        needed = scripts.keys() & blocks
        updates = [c for a, c in changes.items() if a.block in blocks and c.action is Action.UPDATE] if needed else []
        return needed, _dropped_words(phase, updates)

    for change, gate in deletable_gates(phase, changes) if scripts else ():
        if is_local(phase, change.provider):
            continue
        (needed, dropped), before = behind(sources_of(change, gate)), unmark_deep(change.before)[0]
        if any(dropped & _words(part_at(before, path)) for path in gate.paths):
            yield change.address, scripts[min(needed, key=str)]


def _before_a_write(phase: Phase, changes: Mapping[Instance, Change]) -> dict[Instance, Instance]:
    """The gates with a destroy-time provisioner whose value needs a write that the provisioner might see."""
    block_of, found = phase.configuration.block, {}
    sure = (change for change in changes.values() if change.surely_writes)
    # An update runs no provisioner, so one of a `terraform_data` changes only the state.
    real = (c for c in sure if c.action is not Action.UPDATE or c.provider.provider.canonical != BUILT_IN)
    writes = {change.address.block: change.address for change in real if may_undo_work(phase, change)}
    for change, gate in deletable_gates(phase, changes):
        if not has_destroy_script(block_of(change.address.block)):
            continue
        sources = sources_of(change, gate)
        if needed := writes.keys() & sources.union(*map(phase.graph.ancestors, sources)):
            found[change.address] = writes[min(needed, key=str)]
    return found


def _in_a_scripts_way(
    phase: Phase, changes: Mapping[Instance, Change], gated: list[Change]
) -> Iterator[tuple[Instance, Instance]]:
    """What may refuse a script's work, such as a quota, or a view or a publication that follows a migration."""
    obstacles = [it for it in gated if not is_local(phase, it.provider) and (governs(it) or only_uses_tables(it))]
    scripts = {a.block: a for a, it in changes.items() if obstacles and not it.gate and runs_a_script(phase, it)}
    for change in obstacles:
        if above := scripts.keys() & phase.graph.ancestors(change.address.block):
            yield change.address, scripts[min(above, key=str)]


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
