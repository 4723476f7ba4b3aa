"""A block whose type has changed, and whose object is the same: that is a move."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from standfast.addresses import Instance
from standfast.diagnostics import Error
from standfast.engine.plan.model import Action
from standfast.engine.planning.place import Place
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.removals import Removals
from standfast.engine.rules.assess import assess
from standfast.engine.rules.children import names_of
from standfast.engine.rules.left_out import left_out, may_be_left_out_inside
from standfast.engine.rules.naming import kind_of, naming_of
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import NULL, Value, is_known
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.difference import part_at, strings
from standfast.providers.lifecycle.resource_object import ResourceObject


async def find_new_types(plan_pass: PlanPass) -> dict[Instance, Instance]:
    """The new address of each such object. It is read as its new type here, for the passes that follow."""
    moves: dict[Instance, tuple[Place, ResourceObject]] = {}

    async def try_move(pair: tuple[Place, Place]) -> None:
        old, new = pair
        found = await _converted(plan_pass, old, new)
        if found and _has_same_name(new.client, found.value, new) and not await _is_unfit(plan_pass, found, old, new):
            moves[old.address] = new, found

    await plan_pass.phase.each(list(_candidates(plan_pass)), try_move)
    while lost := _lost_with_parents(plan_pass, moves):
        moves = {old: move for old, move in moves.items() if old not in lost}
    for old, (new, found) in moves.items():
        plan_pass.inputs.reads.converted(plan_pass.inventory.origins.get(old, old), new.address.resource.type, found)
    return {old: new.address for old, (new, _) in moves.items()}


def _lost_with_parents(plan_pass: PlanPass, moves: dict[Instance, tuple[Place, ResourceObject]]) -> set[Instance]:
    """Those that name an object which they depended on, and which is deleted: they may go with it."""
    deleted: dict[str, set[str]] = defaultdict(set)
    for address, place in plan_pass.places.items():
        if place.change.action is Action.DELETE and not place.change.skip_destroy and address not in moves:
            deleted[str(address.block)].update(names_of(place.change))
    return {
        old
        for old, (_, found) in moves.items()
        for parent in plan_pass.inventory.state.objects[old].dependencies
        if parent in deleted and not deleted[parent].isdisjoint(strings(found.value))
    }


def _candidates(plan_pass: PlanPass) -> Iterator[tuple[Place, Place]]:
    """An object whose block is gone, and a new one whose address differs only in its type."""
    removals = Removals(plan_pass.phase.configuration)
    alike: dict[object, tuple[list[Place], list[Place]]] = defaultdict(lambda: ([], []))
    for address, place in plan_pass.places.items():
        change = place.change
        key = change.provider.canonical, address.module, address.resource.name, address.key
        if change.action is Action.DELETE and not (
            place.client.block or change.skip_destroy or removals.covering(address.block)
        ):
            alike[key][0].append(place)
        elif change.action is Action.CREATE and not change.was_gone:
            alike[key][1].append(place)
    for olds, news in alike.values():
        pairs = [(old, new) for old in olds for new in news if _has_same_name(old.client, old.stored(()), new)]
        # Blocks of several types often share a label and a name, and then only the suffix tells which is which.
        pairs = [pair for pair in pairs if _differ_by_version(*pair)] or pairs
        for old, new in pairs:
            if sum(old is one or new is other for one, other in pairs) == 1:
                yield old, new


def _differ_by_version(old: Place, new: Place) -> bool:
    return kind_of(old.address) == kind_of(new.address)


def _has_same_name(client: ResourceClient, value: Value, new: Place) -> bool:
    """What the new block leaves out, such as a namespace, the provider may fill in otherwise: it plans that."""
    paths = naming_of(client.schema.block, value).paths_in(value)
    planned = unmark_deep(new.change.after)[0]
    wanted = {path: part_at(planned, path) for path in paths if path == paths[0] or is_known(part_at(planned, path))}
    return bool(paths) and all(same(part_at(value, path), name) for path, name in wanted.items())


async def _is_unfit(plan_pass: PlanPass, found: ResourceObject, old: Place, new: Place) -> bool:
    """Whether the move would do worse than Terraform's delete and create."""
    block, client = new.client.block, new.client.quiet
    assert block and new.arguments
    try:
        assessment = await assess(client, found, new.arguments, plan_pass.inputs.options.rules)
    except Error:
        return False
    if found.tainted or assessment.action is Action.REPLACE:
        # The new block may forbid that replacement, or create first under the same name.
        return block.prevent_destroy or block.address in plan_pass.phase.graph.create_before_destroy
    stored, fresh = plan_pass.inventory.state.objects[old.address], unmark_deep(new.change.after)[0]
    values = {"configured": new.arguments.value, "before": found.value, "kept": assessment.attempt.planned.value}
    # Hashes of another schema's blocks tell nothing.
    comparable = old.client.schema.block.type == client.schema.block.type
    inside = comparable and any(may_be_left_out_inside(stored, client, new=fresh, **values))
    return inside or bool(left_out(stored, client, new=fresh, **values))


async def _converted(plan_pass: PlanPass, old: Place, new: Place) -> ResourceObject | None:
    """The object as the new type reads it. None if that type does not find it."""
    client, stored = new.client.quiet, plan_pass.inventory.state.objects[old.address]
    id, found = old.stored(("id",)), None
    assert old.current
    if plan_pass.phase.schemas.of(client.provider_address).moves_state:
        with suppress(Error):
            return await client.read(await client.move(stored, old.address.resource.type))
    if not _differ_by_version(old, new) or not isinstance(id, str):
        return None
    with suppress(Error):
        if (old.client.schema.version, old.client.schema.block.type) == (
            client.schema.version,
            client.schema.block.type,
        ):
            found = await client.read(replace(old.current, echoes="", identity=NULL))
            # What siblings have added shows only against the object as it was stored.
            found = found and replace(found, previous=old.current.previous or old.current.value)
        else:
            # The stored attributes may mean something else to the new type.
            found = replace(
                await client.import_(id, NULL), tainted=old.current.tainted, protected=old.current.protected
            )
    return found if found and part_at(found.value, ("id",)) == id else None
