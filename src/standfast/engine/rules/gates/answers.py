"""What a data source will probably answer once the objects that it depends on are written."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from standfast.addresses import Instance
from standfast.engine.graph import Graph
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.children import names_of
from standfast.engine.rules.likeness import document
from standfast.engine.rules.naming import kind_of
from standfast.language.values.compare import same
from standfast.language.values.convert import ConversionError, convert
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import (
    NULL,
    ListValue,
    Null,
    ObjectValue,
    SetValue,
    TupleValue,
    Value,
    is_known,
    type_of,
)
from standfast.language.values.types import STRING
from standfast.providers.lifecycle.difference import part_at, parts, strings, with_parts


class Answers:
    def __init__(self, graph: Graph, changes: Mapping[Instance, Change]) -> None:
        self._graph, self._changes = graph, changes

    def likely(self, data: Instance, arguments: ObjectValue, last: Value) -> Value:
        return self._with_members(data, arguments, self._with_edits(data, set(strings(arguments)), last))

    def _with_edits(self, data: Instance, asked: set[str], last: Value) -> Value:
        """The object that it looks up is one above it which has all the strings that it is `asked`."""
        above = self._graph.ancestors(data.block)
        rarest = min((self._rewritten.get(text, []) for text in asked), key=len, default=[])
        found = [c for c in rarest if c.address.block in above and asked.issubset(strings(unmark_deep(c.before)[0]))]
        if len(found) != 1:
            return last
        return _following(last, dict(_edits(unmark_deep(found[0].before)[0], unmark_deep(found[0].after)[0])))

    def _with_members(self, data: Instance, arguments: ObjectValue, last: Value) -> Value:
        """A listing gains and loses the names of the objects above it that are of the type that it lists."""
        above = self._graph.ancestors(data.block)
        of_its_type = (it for plural, it in self._coming_or_going.items() if f"{kind_of(data)}_".startswith(plural))
        listed = [c for each in of_its_type for c in each if c.address.block in above and _agrees(arguments, c)]
        if not listed or not isinstance(last, ObjectValue):
            return last
        going = {name for change in listed if change.action is Action.DELETE for name in names_of(change)}
        coming = [name for change in listed if change.action is Action.CREATE for name in names_of(change)[-1:]]
        found = dict(last)
        for name, part in last.items():
            if isinstance(part, ListValue | SetValue) and isinstance(arguments.get(name), Null) and _has_names(name):
                old = list(strings(part))
                new = list(dict.fromkeys(text for text in [*old, *coming] if text not in going))
                with suppress(ConversionError):
                    found[name] = convert(TupleValue(sorted(new) if old == sorted(old) else new), type_of(part))
        return ObjectValue(found)

    @cached_property
    def _coming_or_going(self) -> dict[str, list[Change]]:
        """By how the type of a data source that lists them starts."""
        found = defaultdict(list)
        for address, change in self._changes.items():
            if change.action in (Action.CREATE, Action.DELETE):
                found[f"{kind_of(address)}s_"].append(change)
        return found

    @cached_property
    def _rewritten(self) -> dict[str, list[Change]]:
        """The objects that are updated or replaced, by each of their strings."""
        found = defaultdict(list)
        for change in self._changes.values():
            if change.action in (Action.UPDATE, Action.REPLACE):
                for text in set(strings(unmark_deep(change.before)[0])):
                    found[text].append(change)
        return found


def _agrees(arguments: ObjectValue, change: Change) -> bool:
    """Whether the object has the strings that the listing asks for, where it has such an argument."""
    value = unmark_deep(change.after if change.action is Action.CREATE else change.before)[0]
    pairs = ((asked, part_at(value, (name,))) for name, asked in arguments.items())
    return all(asked == own for asked, own in pairs if isinstance(asked, str) and isinstance(own, str))


def _has_names(attribute: str) -> bool:
    return attribute.split("_")[-1] not in ("arns", "ids")


def _edits(before: Value, after: Value, name: object = None) -> Iterator[tuple[Hashable, Value]]:
    """Each part that changes, inside documents too, by its name and contents. A whole table needs no name."""
    if same(before, after):
        return
    if name is not None and is_known(after):
        yield (name, contents := _contents(before)), after
        if isinstance(contents, frozenset):
            yield contents, after
    before, after = _decoded(before), _decoded(after)
    for step, old in (parts(before) or {}).items() if parts(after) is not None else ():
        yield from _edits(old, part_at(after, (step,)), step)


def _following(value: Value, edits: Mapping[Hashable, Value], name: object = None) -> Value:
    contents = _contents(value)
    if name is not None and (new := edits.get((name, contents), edits.get(contents, NULL))) != NULL:
        with suppress(ConversionError):
            return convert(new if type_of(value) == STRING else _decoded(new), type_of(value))
    inner = parts(value)
    return with_parts(value, {step: _following(part, edits, step) for step, part in inner.items()}) if inner else value


def _contents(value: Value) -> Hashable:
    """The same for a document and a map of its keys, for a number and its text, and for null and empty."""
    value = _decoded(value)
    if isinstance(value, dict):
        return frozenset((key, _contents(part)) for key, part in value.items()) or None
    if isinstance(value, list):
        return tuple(map(_contents, value)) or None
    return None if isinstance(value, Null) else str(convert(value, STRING)) or None


def _decoded(value: Value) -> Value:
    return document(value) or value
