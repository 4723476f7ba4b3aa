"""Finding the stored objects whose id is the name that a write is to give another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from standfast.addresses import Instance
from standfast.engine.plan.model import Change, Plan
from standfast.engine.rules.naming import Naming, kind_of, naming_of, spelling_of
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import part_at, scalars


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


def _texts(value: Value, paths: Iterable[Path]) -> tuple[object, ...]:
    return tuple([tuple(scalars(unmark_deep(part_at(value, path))[0])) for path in paths])
