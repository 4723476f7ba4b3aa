"""The members of an object's collections, and which of them its own configuration has."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Container, Hashable, Iterator

from msgspec import Struct, json

from standfast.language.schema.model import BlockSchema
from standfast.language.schema.objects import is_single
from standfast.language.values.json_codec import to_data
from standfast.language.values.marks import apply_marks, split_marks
from standfast.language.values.model import ListValue, MapValue, Null, ObjectValue, SetValue, Value, is_known
from standfast.language.values.paths import Path, set_path
from standfast.language.values.transform import rebuild
from standfast.providers.lifecycle.difference import part_at

# It ends the record of a member whose sibling is to change. That holds nothing, but outlasts an apply that fails.
IDLE = " idle"


class Member(Struct):
    """`path` leads to its collection, and `place` is its index there or its key. `schema` is that of a block."""

    path: Path
    place: int | str
    value: Value
    schema: BlockSchema | None
    # It is one sibling's part of a block that the provider has merged.
    is_share: bool = False

    @property
    def digest(self) -> str:
        """Its attribute and a hash. The state has the member itself beside this, so it needs no salt."""
        key = self.place if isinstance(self.place, str) else None
        data = json.encode([self.path, key, to_data(self.value)], order="sorted")
        return f"{self.path[0]} {hashlib.sha256(data).hexdigest()[:24]}"


def members_of(block: BlockSchema, value: Value, path: Path = ()) -> Iterator[Member]:
    """Of each list, set and map that can be configured. A block that can stand only once is looked into instead."""
    for name, part in value.items() if isinstance(value, ObjectValue) else ():
        nested, here = block.nested.get(name), (*path, name)
        if name in block.read_only.names:
            continue
        if nested and is_single(nested):
            yield from members_of(nested.block, part, here)
        elif nested and nested.max_items == 1:
            yield from members_of(nested.block, part_at(part, (0,)), (*here, 0))
        elif isinstance(part, MapValue):
            yield from (Member(here, key, item, nested.block if nested else None) for key, item in part.items())
        elif isinstance(part, ListValue | SetValue):
            yield from (Member(here, at, item, nested.block if nested else None) for at, item in enumerate(part))


def without_members(block: BlockSchema, marked: Value, digests: Container[str]) -> Value:
    """The object as references see it. A copy of its collection must not hand a sibling's member to another object."""
    value, marks = split_marks(marked)
    places: dict[Path, set[int | str]] = defaultdict(set)
    for member in members_of(block, value):
        if is_known(member.value) and member.digest in digests:
            places[member.path].add(member.place)
    for path, dropped in places.items():
        whole = part_at(value, path)
        if isinstance(whole, dict):
            value = set_path(value, path, rebuild(whole, {key: whole[key] for key in whole if key not in dropped}))
        elif isinstance(whole, list):
            value = set_path(value, path, rebuild(whole, [item for at, item in enumerate(whole) if at not in dropped]))
            # The members have other indexes now, so a mark on one of them goes to the list.
            for inside in [each for each in marks if each[: len(path)] == path]:
                marks[path] = marks.get(path, 0) | marks[inside]
    return apply_marks(value, marks)


def flat(value: Value) -> Hashable | None:
    """A known value in a form that is the same for a list and a set, or a number and its text. None if it is empty."""
    if isinstance(value, Null) or not is_known(value):
        return None
    if isinstance(value, dict):
        return frozenset((key, item) for key, part in value.items() if (item := flat(part)) is not None) or None
    if isinstance(value, list):
        return frozenset(map(flat, value)) or None
    return value if isinstance(value, bool) else str(value) or None


class Configured:
    """Says whether a configuration has a member. A block has it if all that the block sets is the same."""

    def __init__(self, arguments: Value) -> None:
        self._arguments = arguments
        self._indexes: dict[Path, dict[tuple[str, ...] | None, set[Hashable]]] = {}

    def __contains__(self, member: Member) -> bool:
        collection = part_at(self._arguments, member.path)
        if isinstance(member.place, str):
            return isinstance(collection, dict) and member.place in collection
        if member.path not in self._indexes:
            index = self._indexes[member.path] = defaultdict(set)
            for item in collection if isinstance(collection, list) else ():
                names = _set_in(item) if isinstance(item, ObjectValue) else None
                index[names].add(_projected(item, names))
        return any(_projected(member.value, names) in known for names, known in self._indexes[member.path].items())


def _set_in(block: ObjectValue) -> tuple[str, ...]:
    """Blocks inside it are left out, as the provider fills in what they omit."""
    plain = (
        name for name, part in block.items() if not (isinstance(part, list) and part and isinstance(part[0], dict))
    )
    return tuple([name for name in plain if flat(block[name]) is not None])


def _projected(value: Value, names: tuple[str, ...] | None) -> Hashable:
    return flat(value) if names is None else tuple([flat(part_at(value, (name,))) for name in names])
