"""The `accept` command: record a difference as an echo, or as a sibling's member, on the user's word."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from standfast.addresses import Instance
from standfast.diagnostics import Error
from standfast.engine.assessment import Assessment
from standfast.engine.plan.model import RULES, Action
from standfast.engine.rules.assess import assess
from standfast.engine.rules.echoes.differences import Difference, differences
from standfast.engine.rules.echoes.records import ACCEPTED, Sighting, read_records, write_records
from standfast.engine.rules.owners.claims import Claims
from standfast.engine.rules.protection.checks import with_protection
from standfast.engine.run import Run
from standfast.engine.single_object import Reached, reach
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import NULL, SENSITIVE, Value, mark
from standfast.language.values.paths import Path, path_text
from standfast.providers.lifecycle.client import Arguments
from standfast.providers.lifecycle.difference import is_empty, leaves, overlaps, part_at
from standfast.providers.lifecycle.private import attribute_of, has_room, join_private, split_private
from standfast.providers.lifecycle.resource_object import ResourceObject, encode
from standfast.state.model import State


class Acceptance(Struct):
    """Each difference is a path, the configured value and the value read. Save `state` if the user agrees."""

    differences: list[tuple[Path, Value, Value]]
    state: State
    # Only an `import` block named the object, and `state` has it.
    imports: bool = False


async def acceptable(run: Run, stored: State, address: Instance, paths: Sequence[Path]) -> Acceptance:
    """With no paths, every difference that is not held already."""
    async with reach(run, stored, address, planning=True) as reached:
        client, inventory = reached.client, reached.inventory
        if (current := await inventory.current(client, reached.provider)) is None:
            raise Error("Nothing to accept", f"{address} is not in the state, or no longer exists.")
        if not has_room(current.private):
            raise Error(
                "Nowhere to keep the record",
                f"The provider's private data for {address} has no room for it. Use ignore_changes.",
            )
        arguments = reached.phase.arguments(address, reached.block, reached.plan_pass.namespace)
        assessment, shared = await _sharing(reached, current, arguments, paths)
        current, arguments = replace(current, shared=assessment.current.shared), assessment.arguments or arguments
        sighting, found = (
            Sighting(client, assessment.current, arguments),
            await differences(client, current, arguments),
        )
        held = {note.path for note in assessment.notes if note.kind == "held"}
        fresh = {path: difference for path, difference in found.items() if sighting.printable(path) not in held}
        # What else such a collection has is still drift.
        fresh = {path: difference for path, difference in fresh.items() if not overlaps(path, shared)}
        _require_differences(sighting, paths, found | shared)
        # Once it is stored, nothing would stop the next plan from replacing an imported object.
        imports = address in inventory.imports
        chosen = {p: it for p, it in fresh.items() if not paths or overlaps(p, paths) or (imports and it.forcing)}
        accepted = _holding(sighting, chosen)
        if imports:
            await _check_import(reached, replace(sighting, current=accepted), stored)
            inventory.settle(address)
            accepted = with_protection(accepted, client, remembering=True)
    state = stored.copy()
    state.objects[address] = encode(accepted, client.schema, inventory.state.objects[address])
    return Acceptance([_shown(sighting, *each) for each in (shared | chosen).items()], state, imports)


def undo_acceptance(state: State, address: Instance, paths: Sequence[Path]) -> State:
    """With no paths, every record of the object goes."""
    stored = state.objects.get(address)
    private, ours = split_private(stored.private if stored else b"")
    known = read_records(ours.echoes)
    kept = [record for record in known.records if paths and not overlaps(record.path, paths)]
    # Were these kept, the next update would hold the same differences again.
    rewordings = {name: found for name, found in known.rewordings.items() if paths and not overlaps((name,), paths)}
    shared = tuple([record for record in ours.shared if paths and not overlaps((attribute_of(record),), paths)])
    if stored is None or (kept, rewordings, shared) == (known.records, known.rewordings, ours.shared):
        raise Error("Nothing to undo", f"{address} has no echo record{' at those paths' * bool(paths)}.")
    changed, echoes = state.copy(), write_records(kept, rewordings)
    changed.objects[address] = replace(
        stored, private=join_private(private, replace(ours, echoes=echoes, shared=shared))
    )
    return changed


async def _sharing(
    reached: Reached, current: ResourceObject, arguments: Arguments, paths: Sequence[Path]
) -> tuple[Assessment, dict[Path, Difference]]:
    """Record the members that siblings own one by one, and not as an echo of their whole collection."""
    client, claims = reached.client, Claims(reached.plan_pass)
    shared: dict[Path, Difference] = {}
    change = reached.plan_pass.changes[client.address]
    while True:
        assessment = await assess(client, current, arguments, RULES)
        planned, forcing = assessment.attempt.planned.value, bool(assessment.attempt.forcing)
        members = [claim.member for claim in claims.dropped(change, client, arguments, assessment)]
        members = [m for m in members if m.path not in shared and (not paths or overlaps(m.path, paths))]
        if not members:
            return assessment, shared
        shared |= {
            m.path: Difference(part_at(planned, m.path), part_at(current.value, m.path), forcing) for m in members
        }
        current = replace(current, shared=(*current.shared, *(member.digest for member in members)))


def _require_differences(sighting: Sighting, paths: Sequence[Path], found: dict[Path, Difference]) -> None:
    for path in paths:
        if not overlaps(path, found):
            others = ", ".join(dict.fromkeys(path_text(sighting.printable(other)) for other in found))
            detail = f"{sighting.client.address} has no known difference at {path_text(path)}."
            raise Error("Nothing to accept", f"{detail} It differs at: {others}." if others else detail)


def _holding(sighting: Sighting, chosen: dict[Path, Difference]) -> ResourceObject:
    known, wanted = read_records(sighting.current.echoes), {path: it.wanted for path, it in chosen.items()}
    records = [record for record in known.records if record.path not in chosen]
    records += [sighting.record(path, value, "held", ACCEPTED) for path, value in wanted.items()]
    return replace(sighting.current, echoes=write_records(records, sighting.remember(wanted, known.rewordings)))


async def _check_import(reached: Reached, accepted: Sighting, stored: State) -> None:
    client, phase, address = reached.client, reached.phase, reached.client.address
    if (await assess(client, accepted.current, accepted.arguments, RULES)).action is Action.REPLACE:
        client.fail(
            "Cannot accept this import yet",
            f"{address} might still be replaced, as an argument that forces replacement is not known yet. Nothing was "
            "imported. First accept or apply the objects that it depends on, with -target.",
        )
    for other, entry in stored.objects.items():
        kind = other.resource.mode, other.resource.type, entry.provider.canonical
        if kind == ("managed", address.resource.type, reached.provider) and _is_same_object(
            accepted.current.value, unmark_deep(phase.stored_value(stored, other) or NULL)[0]
        ):
            client.fail("Resource already managed", f"The state has this object at {other}. Nothing was imported.")


def _is_same_object(one: Value, other: Value) -> bool:
    """One id may be used under several parents, or be a constant, so no string that both have may differ."""
    texts = {path: (text, part_at(other, path)) for path, text in leaves(one) if text and isinstance(text, str)}
    shared = {path: mine == theirs for path, (mine, theirs) in texts.items() if not is_empty(theirs)}
    return ("id",) in shared and all(shared.values())


def _shown(sighting: Sighting, path: Path, difference: Difference) -> tuple[Path, Value, Value]:
    secrets, marks = sighting.client.secrets, SENSITIVE * sighting.is_sensitive(path)
    wanted, read = (mark(secrets.masked(value), marks) for value in (difference.wanted, difference.read))
    return sighting.printable(path), wanted, read
