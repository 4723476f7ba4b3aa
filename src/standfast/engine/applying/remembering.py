"""Keeping the state's memory of what was last applied. It is saved with other changes, and never on its own."""

from __future__ import annotations

from msgspec.structs import replace

from standfast.addresses import Instance
from standfast.engine.fingerprints import new_salt
from standfast.engine.input_hashes import Inputs
from standfast.engine.last_applied import LastApplied, argument_hashes, quick_hash
from standfast.engine.plan.model import Action, Change, Plan
from standfast.language.schema.model import BlockSchema
from standfast.language.values.marks import unmark_deep
from standfast.providers.lifecycle.client import Arguments
from standfast.providers.lifecycle.difference import differing_paths
from standfast.state.model import Memory, State

# Each targeted apply leaves objects with older inputs. Past this many, the oldest are forgotten.
_MOST_INPUTS = 6


def remembering(plan: Plan, state: State) -> State:
    """The state to start an apply from, with what the plan has shown and what it is about to do."""
    if not (plan.has_changes or plan.drift):
        return state
    state, memory = state.copy(), state.memory
    records = {address: LastApplied.of(stored) for address, stored in state.objects.items()}
    for drift in plan.drift:
        if drift.action is Action.UPDATE and drift.address in records:
            records[drift.address] = _with_drift(records[drift.address], drift)
    for address in records.keys() - plan.changes.keys():
        records[address] = replace(records[address], missed=bool(records[address].inputs))
    lost = {*memory.lost, *(str(drift.address) for drift in plan.drift if drift.action is Action.DELETE)}
    if plan.options.mode == "normal":
        salt = memory.salt or new_salt(secret=True)
        hashes = Inputs(plan, salt).hashes()
        latest = quick_hash(hashes)
        for address in plan.changes.keys() & records.keys():
            records[address] = _with_plan(records[address], plan.changes[address], latest, plan.options.refresh is True)
        awaited = [str(a) for a, change in plan.changes.items() if change.action in (Action.CREATE, Action.REPLACE)]
        lost = lost if plan.options.partial else lost.intersection(awaited)
        older = {id: each for id, each in memory.inputs.items() if id != latest}
        emptied = set(memory.emptied) if plan.options.partial else set(memory.emptied).intersection(awaited)
        memory = Memory(salt, latest, older | {latest: hashes}, tuple(awaited), emptied=tuple(sorted(emptied)))
    for address, record in records.items():
        if address.resource.mode == "managed" and (text := str(record)) != state.objects[address].applied:
            state.objects[address] = replace(state.objects[address], applied=text)
    state.memory = replace(memory, lost=tuple(sorted(lost)))
    return state


def settled_record(memory: Memory, schema: BlockSchema, arguments: Arguments) -> str:
    """For an object that has just met these arguments."""
    return str(LastApplied(memory.latest, argument_hashes(schema, arguments))) if memory.latest else ""


def tidied(state: State) -> Memory:
    """At the end of an apply: the memory without the creates that were made, and the inputs that nothing refers to."""
    memory = state.memory
    if not memory.latest:
        return memory
    records = [LastApplied.of(stored) for stored in state.objects.values()]
    needed = {memory.latest, *(record.inputs for record in records), *(record.pending for record in records)}
    kept = [(id, hashes) for id, hashes in memory.inputs.items() if id in needed][-_MOST_INPUTS:]
    missing = memory.awaited, memory.lost, memory.emptied
    made = set(map(Instance.__str__, state.objects)) if any(missing) else ()
    awaited, lost, emptied = (tuple([name for name in names if name not in made]) for names in missing)
    return replace(memory, inputs=dict(kept), awaited=awaited, lost=lost, emptied=emptied)


def _with_drift(record: LastApplied, drift: Change) -> LastApplied:
    paths = differing_paths(unmark_deep(drift.before)[0], unmark_deep(drift.after)[0])
    names = {*record.drifted.split(), *(str(path[0]) for path in paths if path)}
    return replace(record, drifted=" ".join(sorted(names))) if record.inputs or record.imported else record


def _with_plan(record: LastApplied, change: Change, latest: str, refreshed: bool) -> LastApplied:
    if change.action is not Action.NOOP:
        record = LastApplied(arguments=change.arguments or "", imported=True) if change.importing else record
        return replace(record, pending=latest, read_since=False)
    return record if change.arguments is None else LastApplied(latest, change.arguments, read_since=refreshed)
