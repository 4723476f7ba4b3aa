"""The arguments that objects would have if every unknown value came out as it is stored."""

from __future__ import annotations

from standfast.addresses import Instance
from standfast.diagnostics import Error
from standfast.engine.planning.place import Place
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.stand_ins import filled
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import NULL, Value, is_known


class AsIfKept:
    def __init__(self, plan_pass: PlanPass) -> None:
        self._pass, self._namespace = plan_pass, plan_pass.phase.namespace(self._value)

    def arguments(self, place: Place) -> Value:
        """Null if they cannot be worked out from such values."""
        assert place.client.block
        try:
            return self._pass.phase.arguments(place.address, place.client.block, self._namespace).value
        except Error:
            return NULL

    def _value(self, address: Instance) -> Value | None:
        value = self._pass.values.get(address)
        if value is None or is_known(value):
            return value
        stored = self._pass.phase.stored_value(self._pass.inventory.state, address)
        return filled(value, None if stored is None else unmark_deep(stored)[0], "new", lambda old: old)
