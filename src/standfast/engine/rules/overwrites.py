"""Many APIs take a create under a name that exists for a write to that object, and some ignore the name's case."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from standfast.addresses import Instance, ProviderConfig
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Change
from standfast.engine.rules.children import configurable
from standfast.engine.rules.naming import kind_of, naming_of
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import may_equal, part_at
from standfast.providers.lifecycle.resource_object import plain_id

_Name = tuple[str, ...]


class Overwrites:
    """Finds those of some stored objects that another may be written over. One that is sure to be renamed is safe."""

    def __init__(self, phase: Phase, changes: Iterable[Change]) -> None:
        self._index: dict[ProviderConfig, dict[tuple[Path, ...], dict[_Name, list[Instance]]]] = defaultdict(dict)
        # By the last part of a path: the parts that arguments give. Another type may spread them over several.
        self._paths: dict[tuple[ProviderConfig, str], list[tuple[Instance, set[str]]]] = defaultdict(list)
        for change in changes:
            block = phase.schemas.of_resource(change.provider.provider, change.address.resource).block
            before, after = (unmark_deep(side)[0] for side in (change.before, change.after))
            paths = naming_of(block, before).paths_in(before)
            if paths and all(may_equal(part_at(before, path), part_at(after, path)) for path in paths):
                by_name = self._index[change.provider].setdefault(paths, defaultdict(list))
                by_name[_name(before, paths)].append(change.address)
                id = (plain_id(before) or "").casefold().split("/")
                if len(given := _path_parts(configurable(phase, change, before)).intersection(id)) > 1:
                    self._paths[change.provider, id[-1]].append((change.address, given))

    def by(self, write: Change, wanted: Value) -> Iterator[Instance]:
        """Those whose name is in `wanted`, and is new to the written object."""
        for paths, by_name in self._index.get(write.provider, {}).items():
            name = _name(wanted, paths)
            if name != _name(write.before, paths):
                yield from (other for other in by_name.get(name, ()) if _may_share(write.address, other, name))
        if self._paths:
            sides = (unmark_deep(side)[0] for side in (wanted, write.before))
            new, old = (_path_parts(side if isinstance(side, dict) else {}) for side in sides)
            for text in _name(wanted, [("name",), ("path",)]):
                for other, given in self._paths.get((write.provider, text.rpartition("/")[2]), ()):
                    if kind_of(other) != kind_of(write.address) and given <= new and not given <= old:
                        yield other


def _name(value: Value, paths: Iterable[Path]) -> _Name:
    texts = (unmark_deep(part_at(value, path))[0] for path in paths)
    return tuple([text.casefold() if isinstance(text, str) else "" for text in texts])


def _path_parts(arguments: Mapping[str, Value]) -> set[str]:
    texts = (text for name, text in arguments.items() if name != "id" and isinstance(text, str))
    return {part for text in texts for part in text.casefold().split("/") if part}


def _may_share(one: Instance, other: Instance, name: _Name) -> bool:
    """Unrelated types often have the same name. A path tells more, and so does a type such as `secret_data`."""
    short, long = sorted(map(kind_of, (one, other)), key=len)
    return f"{long}_".startswith(f"{short}_") or any("/" in text for text in name)
