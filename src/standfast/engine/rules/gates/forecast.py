"""What the values that are still unknown will probably be, for a gate that cannot wait for them."""

from __future__ import annotations

from standfast.addresses import Instance
from standfast.engine.applying.apply import Apply
from standfast.engine.plan.model import Action
from standfast.engine.rules.gates.answers import Answers
from standfast.language.values.compare import same
from standfast.language.values.marks import apply_marks, split_marks, unmark_deep
from standfast.language.values.model import NULL, Null, ObjectValue, Value, is_known
from standfast.providers.lifecycle.difference import leaves, part_at


class Forecast:
    """An attribute that was a copy of an argument follows it. Any other stays, if its object does."""

    def __init__(self, apply: Apply) -> None:
        self._apply, self._answers = apply, Answers(apply.phase.graph, apply.plan.changes)
        self.namespace = apply.phase.namespace(self._value)

    def _value(self, address: Instance) -> Value | None:
        phase, plan = self._apply.phase, self._apply.plan
        value, block = self._apply.applied.value(address), phase.configuration.block(address.block)
        if value is None or is_known(value) or not block or not (change := plan.changes.get(address)):
            return value
        stored = phase.stored_value(plan.stored, address) if change.action is Action.READ else change.before
        before, (planned, marks) = unmark_deep(stored or NULL)[0], split_marks(value)
        arguments = phase.arguments(address, block, self.namespace).value
        if not (isinstance(planned, ObjectValue) and isinstance(arguments, ObjectValue)):
            return value
        given = {name: part for name, part in arguments.items() if not isinstance(part, Null)}
        asked = ((path, leaf) for path, leaf in leaves(arguments) if not isinstance(leaf, Null))
        unedited = all(same(leaf, part_at(before, path)) for path, leaf in asked)
        if change.action is Action.READ:
            before = self._answers.likely(address, arguments, before)
        stays = unedited if change.action is Action.READ else change.action is Action.UPDATE or change.gate is not None

        def likely(name: str) -> Value:
            old = part_at(before, (name,))
            if isinstance(old, Null):
                return planned[name]
            copied = [new for other, new in given.items() if same(old, part_at(before, (other,)))]
            # A flag equals another by chance, and of arguments that go apart it may have copied either.
            if copied and name != "id" and not isinstance(old, bool) and all(same(new, copied[0]) for new in copied):
                return copied[0]
            return old if stays else planned[name]

        found = {name: part if is_known(part) else given.get(name, likely(name)) for name, part in planned.items()}
        return apply_marks(ObjectValue(found), marks)
