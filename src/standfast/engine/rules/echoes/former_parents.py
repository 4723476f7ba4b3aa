"""A hold may keep an object in a parent that the edit has taken it out of, and that the plan destroys."""

from __future__ import annotations

from standfast.addresses import Instance
from standfast.engine.plan.model import Action
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.children import configurable, is_local, names_given_up, names_of
from standfast.engine.rules.left_out import left_out
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import NULL, Null


def held_in_a_former_parent(plan_pass: PlanPass) -> dict[Instance, str]:
    """Each with the reason. An argument that is no longer configured still has the parent's name."""
    phase, found = plan_pass.phase, {}
    going = {
        (change.provider.provider, name): address
        for address, change in plan_pass.changes.items()
        if change.destroys and not change.gate and not address.deposed and not is_local(phase, change.provider)
        for name in (names_of(change) if change.action is Action.DELETE else names_given_up(change))
    }
    for address, place in plan_pass.places.items() if going else ():
        change, stored = place.change, plan_pass.inventory.state.objects.get(address)
        if not stored or not change.spared or change.moved_from:
            continue
        before, kept = (unmark_deep(side)[0] for side in (change.before, change.expected))
        for name, value in configurable(phase, change, kept).items():
            is_unset = name != "id" and isinstance(place.configured((name,)), Null)
            if is_unset and isinstance(value, str) and (parent := going.get((change.provider.provider, value))):
                # Otherwise it may be a default, with the same name by chance.
                dropped = left_out(
                    stored, place.client, configured=place.configured(()), before=before, kept=kept, new=NULL
                )
                if dropped or str(parent.block) in stored.dependencies:
                    found[address] = f"its {name} is no longer configured, and would still name {parent}"
    return found
