"""A hold may keep an object in a parent that the edit has taken it out of, and that the plan destroys."""

from __future__ import annotations

from standfast.addresses import Instance
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.children import configurable, names_that_go
from standfast.engine.rules.left_out import left_out_of
from standfast.language.values.model import Null


def held_in_a_former_parent(plan_pass: PlanPass) -> dict[Instance, str]:
    """Each with the reason. An argument that is no longer configured still has the parent's name."""
    phase, found = plan_pass.phase, {}
    going = names_that_go(phase, plan_pass.changes.values())
    for address, place in plan_pass.places.items() if going else ():
        change, stored = place.change, plan_pass.inventory.state.objects.get(address)
        if not stored or not change.spared or change.moved_from:
            continue
        for name, value in configurable(phase, change, change.expected).items():
            is_unset = isinstance(value, str) and isinstance(place.configured((name,)), Null)
            parent = going.get((change.provider.provider, str(value))) if is_unset else None
            # Otherwise it may be a default, with the same name by chance.
            if parent and (str(parent.block) in stored.dependencies or name in left_out_of(plan_pass, place)):
                found[address] = f"its {name} is no longer configured, and would still name {parent}"
    return found
