"""Which of an object's arguments make up its id, so that no other object could have them at the same time."""

from __future__ import annotations

import re

from msgspec import Struct

from standfast.addresses import Instance
from standfast.engine.plan.model import Change
from standfast.language.schema.model import BlockSchema
from standfast.language.schema.paths import attribute_at
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Null, Value
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import leaves, part_at, scalars

_JOINERS = "/:._|,"


class Naming(Struct, frozen=True):
    """`names` hold the id or its last segment, and `within` earlier ones: a name may be unique only in a parent."""

    names: tuple[Path, ...] = ()
    within: tuple[Path, ...] = ()
    # The id is nothing but these arguments, joined, so none of them may be left to the provider.
    joined: bool = False

    def given_by(self, configuration: Value) -> tuple[Path, ...]:
        paths = (*self.names, *self.within)
        return tuple([path for path in paths if self.joined or not isinstance(part_at(configuration, path), Null)])

    def paths_in(self, value: Value) -> tuple[Path, ...]:
        """Where the object has its name: in what makes up its id or, failing that, in `name`."""
        name = part_at(value, ("name",))
        return (*self.names, *self.within) or ((("name",),) if isinstance(name, str) and name else ())


def naming_of(block: BlockSchema, value: Value) -> Naming:
    id = part_at(value, ("id",))
    if not isinstance(id, str) or not id:
        return Naming()
    texts = {
        path: leaf
        for path, leaf in leaves(value)
        if isinstance(leaf, str) and leaf and leaf in id and _is_argument(block, path)
    }
    outermost = {path: text for path, text in texts.items() if len(path) == 1 and path != ("id",)}
    if len(pieces := _pieces(id, set(outermost.values()))) > 1:
        within = [path for path, text in outermost.items() if text in pieces and text != pieces[-1]]
        return Naming(tuple([path for path, text in outermost.items() if text == pieces[-1]]), tuple(within), True)
    names = _likeliest([p for p, text in texts.items() if text in (id, id.rpartition("/")[2], id.rpartition(":")[2])])
    if not names or any(texts[path] == id for path in names):
        return Naming(names)
    earlier = set(re.split("[/:]", id)) - {texts[path] for path in names}
    return Naming(
        names, tuple([path for path, text in texts.items() if text in earlier and len(path) <= len(names[0])])
    )


def spelling_of(block: BlockSchema, value: Value) -> Naming:
    """For an id that is arguments among fixed words, as `MOUNT/data/NAME` is. Empty if any of it may be generated."""
    id = part_at(value, ("id",))
    if not isinstance(id, str):
        return Naming()
    inside = {path: str(leaf) for path, leaf in scalars(value) if not isinstance(leaf, bool) and str(leaf) in id}
    spelt, rest = [], id
    for path in sorted(inside, key=lambda path: -len(inside[path])):
        word = rf"(?<![^\W_]){re.escape(inside[path])}(?![^\W_])"
        if inside[path] not in ("", id) and re.search(word, rest):
            if not _is_argument(block, path):
                return Naming()
            spelt.append(path)
            rest = re.sub(word, "/", rest)
    return Naming() if re.search(r"\d", rest) else Naming(tuple(spelt), joined=True)


def _is_argument(block: BlockSchema, path: Path) -> bool:
    """The legacy SDK calls every id optional, though none can be configured."""
    attribute = attribute_at(block, path)
    return attribute is None or attribute.required or (attribute.optional and path != ("id",))


def _likeliest(paths: list[Path]) -> tuple[Path, ...]:
    """An owner or a tag may only happen to be the same as the name."""
    outermost = [path for path in paths if len(path) == min(map(len, paths))]
    return tuple([path for path in outermost if path[-1] == "name"] or outermost)


def _pieces(id: str, texts: set[str]) -> list[str]:
    """The texts that give the id when joined. Empty if anything else is in it."""
    pieces, start = [], 0
    while start < len(id):
        fitting = [text for text in texts if id.startswith(text, start) and id[start + len(text) :][:1] in _JOINERS]
        if not fitting:
            return []
        pieces.append(max(fitting, key=len))
        start += len(pieces[-1]) + 1
    return pieces


def kind_of(address: Instance) -> str:
    """Its type, without a suffix such as `_v1`."""
    return re.sub(r"_v\d+(?:(?:alpha|beta)\d*)?$", "", address.resource.type)


def name_key(change: Change, value: Value) -> object:
    """What two objects share if only one of them can have that `name`. None if it has no name."""
    name = part_at(unmark_deep(value)[0], ("name",))
    return (change.provider.canonical, change.address.resource.type, name) if isinstance(name, str) and name else None
