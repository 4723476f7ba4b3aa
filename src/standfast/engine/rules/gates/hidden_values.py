"""A gate hides the values on which the old object and a new one differ. Terraform knows those of the new one."""

from __future__ import annotations

from collections.abc import Iterable

from standfast.addresses import Instance
from standfast.engine.plan.model import Action
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.schedule.digraph import reachable
from standfast.language.values.compare import same
from standfast.language.values.model import Origin
from standfast.providers.lifecycle.difference import part_at


def hiding_gates(plan_pass: PlanPass, unknowns: Iterable[Origin]) -> set[Instance]:
    """The objects whose gate may be why these values are unknown."""
    changes = plan_pass.changes

    def is_hidden(origin: Origin) -> bool:
        change = changes.get(origin.subject) if isinstance(origin.subject, Instance) else None
        path = (origin.attribute,) if origin.attribute else ()
        return bool(change and change.gate and not same(part_at(change.gate.agreed, path), part_at(change.after, path)))

    def behind(origin: Origin) -> list[Origin]:
        if not isinstance(origin.subject, Instance) or origin.subject not in changes or is_hidden(origin):
            return []
        return _inputs(plan_pass, origin.subject)

    found = filter(is_hidden, reachable(unknowns, behind))
    return {origin.subject for origin in found if isinstance(origin.subject, Instance)}


def gates_behind_replacements(plan_pass: PlanPass, excepted: Iterable[Instance]) -> set[Instance]:
    """Those for whose hidden values another object may be replaced. `excepted` has stored addresses."""
    origins, skipped = plan_pass.inventory.origins, set(excepted)
    changes = (change for address, change in plan_pass.changes.items() if origins.get(address, address) not in skipped)
    replaced = (change for change in changes if change.action is Action.REPLACE)
    sources = (source for change in replaced for source in (change.address, *change.triggered_by))
    return hiding_gates(plan_pass, [origin for source in sources for origin in _inputs(plan_pass, source)])


def _inputs(plan_pass: PlanPass, address: Instance) -> list[Origin]:
    change = plan_pass.changes.get(address)
    return [origin for origins in change.unknown_inputs.values() for origin in origins] if change else []
