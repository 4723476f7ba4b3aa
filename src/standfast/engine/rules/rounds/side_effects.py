"""Changes that an earlier round has brought about, on a server or in a file.

Terraform reads before it writes, so it shows those only in its next plan. A later round leaves them for that too.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping

from standfast.addresses import ConfigResource, Instance
from standfast.diagnostics import Error, warning
from standfast.engine.plan.model import Action, Change
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.triggers import triggering
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.providers.lifecycle.difference import may_equal, part_at


class SideEffects:
    def __init__(self, plan_pass: PlanPass, provisional: Mapping[Instance, Change]) -> None:
        """`provisional` has what the round before showed for the objects that it left to this one."""
        self._pass, self._phase, self._provisional = plan_pass, plan_pass.phase, provisional
        # The blocks with a value that may not be the provisional one, and of those the ones with a new object or read.
        self._different: set[ConfigResource] = set()
        self._new: set[ConfigResource] = set()

    async def plan(self, address: Instance, plan: Callable[[Instance], Awaitable[None]]) -> None:
        shown, above = self._provisional.get(address), self._phase.graph.ancestors(address.block)
        unedited = bool(shown and shown.action is Action.NOOP and self._different.isdisjoint(above))
        if unedited and not self._can_be_evaluated(address) and self._leave(address):
            return
        await plan(address)
        change = self._pass.changes.get(address)
        if shown and change and not shown.destroys and self._is_side_effect(change, shown, unedited=unedited):
            self._leave(address)
            change = self._pass.changes[address]
        if not (shown and change and may_equal(*(unmark_deep(each.after)[0] for each in (change, shown)))):
            self._different.add(address.block)
        if not (shown and change) or change.action not in (Action.NOOP, Action.UPDATE, shown.action):
            self._new.add(address.block)
            self._different.add(address.block)

    def _is_side_effect(self, change: Change, shown: Change, *, unedited: bool) -> bool:
        address, stored = change.address, self._phase.stored_value(self._pass.inputs.stored, change.address)
        place = self._pass.places.get(address)
        if change.action not in (Action.UPDATE, Action.REPLACE) or stored is None or change.moved_from:
            return False
        if change.arrivals or (place and place.current and place.current.triggered):
            return False
        if change.action is Action.REPLACE and not change.gate:
            return not shown.unknown_inputs and self._new.isdisjoint(self._phase.graph.ancestors(address.block))
        if shown.action is not Action.NOOP or change.unknown_inputs or change.triggered_by:
            return False
        was, now, wanted = (unmark_deep(value)[0] for value in (stored, change.before, change.after))
        if not may_equal(was, wanted):  # With the same inputs, only a file can have changed its arguments.
            return unedited and same(was, now)
        return same(part_at(was, ("id",)), part_at(now, ("id",))) and not same(was, now) and self._is_a_trigger(address)

    def _is_a_trigger(self, address: Instance) -> bool:
        blocks = self._phase.configuration.modules[address.block.module].resources.values()
        return any(triggering(entry) == address.resource for block in blocks for entry in block.replace_triggered_by)

    def _can_be_evaluated(self, address: Instance) -> bool:
        block = self._phase.configuration.block(address.block)
        try:
            return not block or bool(self._phase.arguments(address, block, self._pass.namespace))
        except Error:
            return False

    def _leave(self, address: Instance) -> bool:
        """As it is stored. False if it is not."""
        plan_pass, stored = self._pass, self._pass.inputs.stored
        if (value := self._phase.stored_value(stored, address)) is None:
            return False
        plan_pass.inventory.state.objects[address] = stored.objects[address]
        plan_pass.inventory.settle(address)
        plan_pass.places.pop(address, None)
        plan_pass.changes[address] = Change(address, plan_pass.provider_of(address), Action.NOOP, value, value)
        plan_pass.values[address] = value
        detail = (
            f"{address}, or something that it uses, has changed since the plan was made. Acting on that could do more "
            "than the plan expected, so the object was left as it is. The next plan shows what it needs."
        )
        self._phase.report([warning("An object changed during the apply", detail, address=str(address))])
        return True
