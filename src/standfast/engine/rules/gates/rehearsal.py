"""Running the schedule at plan time, as if no unknown changed, to find the gates that cannot wait."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache

from standfast.addresses import BUILT_IN, ConfigResource, Instance
from standfast.engine.assessment import Assessment
from standfast.engine.jobs import jobs_for
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change, Gate, Note
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.assess import assess
from standfast.engine.rules.children import WORD, configurable, is_local
from standfast.engine.rules.gates.stalls import Situation, forced_by_creates, resolve_stall
from standfast.engine.rules.scripts import has_destroy_script, has_script, may_undo_work
from standfast.engine.schedule.schedule import Schedule, Stall
from standfast.engine.schedule.steps import Job
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value, is_known
from standfast.providers.lifecycle.client import Arguments
from standfast.providers.lifecycle.difference import part_at, strings

_WRITES = (Action.CREATE, Action.UPDATE, Action.REPLACE)


async def rehearse(
    plan_pass: PlanPass,
    rules: frozenset[str],
    namesakes: Mapping[Instance, Instance],
    ordered: Callable[[list[Job]], list[Job]],
) -> None:
    phase, inventory = plan_pass.phase, plan_pass.inventory
    changes, prior = plan_pass.changes, inventory.state

    async def assess_again(address: Instance, arguments: Arguments) -> Assessment:
        client = await plan_pass.client(address)
        current = await inventory.current(client, changes[address].provider, refresh=False)
        assert current
        return await assess(client, current, arguments, rules)

    situation = Situation(phase, changes, prior, plan_pass.values.get, assess_again)

    def fresh_schedule() -> Schedule:
        return Schedule(ordered(jobs_for(phase, changes, prior, namesakes)), phase.graph)

    def force(address: Instance, reason: str) -> None:
        change = changes[address]
        change.gate = None
        change.notes = (*(note for note in change.notes if note.kind == "moved"), Note("forced", reason))

    for address, reason in (await forced_by_creates(situation)).items():
        force(address, reason)
    for address, write in _before_a_write(phase, changes).items():
        force(address, f"its destroy-time provisioner has to run before {write} is written")
    for address, script in list(_before_a_script(phase, changes)):
        force(
            address, f"an update gives up its value, which cannot be known before the provisioner of {script} has run"
        )
    schedule = fresh_schedule()
    while stall := _run_until_stalled(schedule, changes):
        for address, reason in (await resolve_stall(schedule, stall, situation)).items():
            force(address, reason)
            schedule.decide(address, deletes=True)
    if any(block.prevent_destroy for block in phase.configuration.blocks()):
        for address in fresh_schedule().unprotected:
            force(address, "an object that depends on it would have to be destroyed before the value is known")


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
    block_of = phase.configuration.block
    new = (a for a, change in changes.items() if change.action in (Action.CREATE, Action.REPLACE) and not change.gate)
    scripts = {address.block: address for address in new if has_script(block_of(address.block))}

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


def _run_until_stalled(schedule: Schedule, changes: Mapping[Instance, Change]) -> Stall | None:
    while step := schedule.take():
        assert step.address
        if step.kind == "gate" and (gate := changes[step.address].gate):
            schedule.decide(step.address, deletes=False, writes=gate.otherwise is not Action.NOOP)
        else:
            schedule.finish(step)
    return None if schedule.over else schedule.stall()
