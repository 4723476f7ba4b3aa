"""Arguments that name another object, or say whose this one is. Its contents follow where such an argument points."""

from __future__ import annotations

import re
from collections.abc import Iterator

from standfast.language.values.compare import same
from standfast.language.values.model import Value, is_known
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import leaves, part_at

_OWNERS = {"account", "owner", "tenant"}
_LABELS = {"labels", "tags", "tags_all"}


def words_of(path: Path) -> set[str]:
    return set(_words(path))


def is_pointer(path: Path) -> bool:
    words = _words(path)
    return words[-1] in ("id", "name", "ref", "uid") or not _OWNERS.isdisjoint(words)


def new_owners(before: Value, after: Value) -> Iterator[Path]:
    """The arguments that are sure to name another owner. A tag or a label only describes one."""
    for path, old in leaves(before):
        if isinstance(old, str) and old and _OWNERS & words_of(path) and _LABELS.isdisjoint(path):
            new = part_at(after, path)
            if is_known(new) and not same(old, new):
                yield path


def _words(path: Path) -> list[str]:
    """Of its last name or key."""
    return re.split(r"[\W_]+", next(step for step in reversed(path) if isinstance(step, str)).lower())
