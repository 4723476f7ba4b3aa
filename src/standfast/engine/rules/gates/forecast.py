"""What the values that are still unknown will probably be, for a gate that cannot wait for them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from standfast.addresses import Instance
from standfast.engine.applying.apply import Apply
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.likeness import document
from standfast.language.values.compare import same
from standfast.language.values.marks import apply_marks, split_marks, unmark_deep
from standfast.language.values.model import NULL, Null, ObjectValue, Value, is_known
from standfast.language.values.paths import set_path
from standfast.providers.lifecycle.difference import leaves, part_at, strings


class Forecast:
    """An attribute that was a copy of an argument follows it. Any other stays, if its object does.

    A data source may look up an object above it, and then a value that it had follows that object's change.
    """

    def __init__(self, apply: Apply) -> None:
        self._apply = apply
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
            before = self._following_writes(address, set(strings(arguments)), before)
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

    def _following_writes(self, data: Instance, asked: set[str], read: Value) -> Value:
        """The object that it looks up is one above it which has all the strings that it is `asked`."""
        above = self._apply.phase.graph.ancestors(data.block)
        rarest = min((self._rewritten.get(text, []) for text in asked), key=len, default=[])
        found = [c for c in rarest if c.address.block in above and asked.issubset(strings(unmark_deep(c.before)[0]))]
        if len(found) != 1:
            return read
        edits = dict(_edited(unmark_deep(found[0].before)[0], unmark_deep(found[0].after)[0]))
        for path, leaf in list(leaves(read)):
            if path and isinstance(leaf, str) and (new := edits.get((path[-1], leaf))) is not None:
                read = set_path(read, path, new)
        return read

    @cached_property
    def _rewritten(self) -> dict[str, list[Change]]:
        """The objects that are updated or replaced, by each of their strings."""
        found = defaultdict(list)
        for change in self._apply.plan.changes.values():
            if change.action in (Action.UPDATE, Action.REPLACE):
                for text in set(strings(unmark_deep(change.before)[0])):
                    found[text].append(change)
        return found


def _edited(before: Value, after: Value) -> Iterator[tuple[tuple[object, str], str]]:
    """Each text that changes, inside documents too: its name and old text, and the new one."""
    for path, old in leaves(before):
        new = part_at(after, path)
        if path and old and isinstance(old, str) and isinstance(new, str) and old != new:
            yield (path[-1], old), new
            yield from _edited(document(old) or NULL, document(new) or NULL)
