"""Finding the stored objects that have a name, or another value, which a write is to give another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from standfast.addresses import Instance
from standfast.engine.plan.model import Change, Plan
from standfast.engine.rules.naming import Naming, kind_of, naming_of, spelling_of
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value, is_known
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import leaves, part_at, scalars


class Namesakes:
    def __init__(self, plan: Plan, changes: Iterable[Change]) -> None:
        self._index: dict[object, dict[Naming, dict[object, list[Change]]]] = defaultdict(dict)
        for change in changes:
            block, before = plan.schema(change.provider, change.address).block, unmark_deep(change.before)[0]
            naming = naming_of(block, before)
            if (naming := naming if naming.names else spelling_of(block, before)).names:
                by_name = self._index[family_of(change)].setdefault(naming, defaultdict(list))
                by_name[_texts(before, naming.names)].append(change)

    def holders(self, change: Change, wanted: Value) -> list[Instance]:
        return [
            holder.address
            for naming, by_name in self._index.get(family_of(change), {}).items()
            for holder in by_name.get(_texts(wanted, naming.names), ())
            if holder.address != change.address
            if _texts(wanted, paths := naming.given_by(wanted)) == _texts(holder.before, paths)
        ]


def family_of(change: Change) -> object:
    """The versions of a type make the same objects."""
    return change.provider.canonical, kind_of(change.address)


def taken_by(change: Change, wanted: Value) -> set[tuple[Path, object]]:
    """The values of a write that are new to its object, and that perhaps only one object may have."""
    return _exclusive(wanted) - _exclusive(change.before)


def given_up_by(change: Change) -> set[tuple[Path, object]]:
    """Those that it may give up. A flag, such as "is the default", counts only if it is sure to go off."""
    after = unmark_deep(change.after)[0]
    changing = (it for it in _exclusive(change.before) if part_at(after, it[0]) != it[1])
    return {(path, value) for path, value in changing if value is not True or is_known(part_at(after, path))}


def _exclusive(value: Value) -> set[tuple[Path, object]]:
    plain = unmark_deep(value)[0]
    return {*scalars(plain), *((path, leaf) for path, leaf in leaves(plain) if leaf is True and len(path) == 1)}


def _texts(value: Value, paths: Iterable[Path]) -> tuple[object, ...]:
    return tuple([tuple(scalars(unmark_deep(part_at(value, path))[0])) for path in paths])
