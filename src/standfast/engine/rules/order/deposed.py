"""A refused replacement can leave the old object deposed, where Terraform would have left it alone.

So a revert of the edit takes that object back, and no later create that adopts it is undone by its delete.
"""

from __future__ import annotations

from contextlib import suppress

from msgspec.structs import replace

from standfast.addresses import Instance
from standfast.diagnostics import Error, warning
from standfast.engine.applying.apply import Apply
from standfast.engine.plan.model import Action, Change, Note
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.assess import assess
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import NULL, is_known
from standfast.providers.lifecycle.difference import part_at
from standfast.providers.lifecycle.private import split_private


async def find_reverts(plan_pass: PlanPass) -> dict[Instance, Instance]:
    """Each deposed object that fits the configuration swaps places with the current one, if that does not."""
    swaps: dict[Instance, Instance] = {}
    for address, change in plan_pass.changes.items():
        if address.deposed and change.action is Action.DELETE and address.current not in swaps:
            with suppress(Error):
                if await _fits_better(plan_pass, address):
                    swaps |= {address: address.current, address.current: address}
    return swaps


async def _fits_better(plan_pass: PlanPass, deposed: Instance) -> bool:
    inventory, options = plan_pass.inventory, plan_pass.inputs.options
    place = plan_pass.places.get(deposed.current)
    if inventory.state.objects[deposed].create_before_destroy or not (place and place.arguments):
        return False
    if place.change.action is not Action.REPLACE or place.change.gate or place.change.triggered_by:
        return False
    asked = {place.address, replace(place.address, key=None)} & set(options.replace)
    old = await inventory.current(await plan_pass.client(deposed), plan_pass.provider_of(deposed))
    if asked or not old or old.tainted or old.triggered:
        return False
    found = await assess(place.client.quiet, old, place.arguments, options.rules)
    # If only unknown values speak against it, it is gated like any other.
    return not any(is_known(place.configured(path)) for path in found.attempt.forcing)


async def note_reverts(plan_pass: PlanPass) -> None:
    """The object that gives way is a stray, unless it is the first one again, as when the edit is made once more."""
    inventory = plan_pass.inventory
    for address, origin in list(inventory.origins.items()):
        if origin.deposed and not address.deposed and (change := plan_pass.changes.get(address)):
            change.notes += (Note("ordered", "a failed apply had deposed it, and it fits the configuration again"),)
            other = replace(address, deposed=origin.deposed)
            clients = [await plan_pass.client(each) for each in (address, other)]
            back, going = [await inventory.current(each, change.provider) for each in clients]
            if back and going:
                inventory.put(clients[0], change.provider, replace(back, stray=False))
                inventory.put(clients[1], change.provider, replace(going, stray=not back.stray))


async def is_adopted(apply: Apply, change: Change) -> bool:
    """Whether the current object has a deposed one's id. A delete would take both, so only the record goes."""
    address = change.address
    if apply.plan.prior.objects[address].create_before_destroy or not apply.writer.has(address.current):
        return False
    id = part_at(unmark_deep(change.before)[0], ("id",))
    if not isinstance(id, str) or id != part_at(unmark_deep(apply.applied.value(address.current) or NULL)[0], ("id",)):
        return False
    await apply.recorder.record({address: None})
    detail = (
        f"{address} has the id of the current object, and may be the same one, so nothing was deleted. If it still "
        "exists, delete it by hand."
    )
    apply.phase.report([warning("A replaced object was not deleted", detail, address=str(address))])
    return True


def is_excused(apply: Apply, address: Instance, refusal: Error) -> bool:
    """Terraform would never have made a stray, so a refusal to delete one fails no apply."""
    stored = apply.recorder.state.objects.get(address)
    if not (stored and split_private(stored.private)[1].stray):
        return False
    said = "\n".join(each.summary for each in refusal.diagnostics)
    detail = f"{address} was made for an edit that has been reverted. Each apply tries to delete it.\n\n{said}"
    apply.phase.report([warning("An unused object was not deleted", detail, address=str(address))])
    return True
