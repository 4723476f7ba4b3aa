"""What a delete may take besides its own object, though nothing names that object.

Two configurations of a provider may lead to one server, so what counts here is the provider.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from standfast.addresses import ProviderAddress
from standfast.engine.plan.model import Change
from standfast.engine.rules.naming import kind_of
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.providers.lifecycle.difference import parts
from standfast.providers.lifecycle.resource_object import plain_id


class Twins:
    """Finds the objects that `may_be_one` with another."""

    def __init__(self, changes: Iterable[Change]) -> None:
        self._index: dict[ProviderAddress, dict[str, list[Change]]] = defaultdict(lambda: defaultdict(list))
        for change in changes:
            self._index[change.provider.provider][id_parts(change)[-1]].append(change)

    def of(self, change: Change) -> Iterator[Change]:
        by_last_part = self._index.get(change.provider.provider)
        candidates = by_last_part.get(id_parts(change)[-1], ()) if by_last_part else ()
        return (other for other in candidates if may_be_one(other, change))

    def of_provider(self, change: Change) -> Iterator[Change]:
        return chain(*self._index.get(change.provider.provider, {}).values())


def may_be_one(one: Change, other: Change) -> bool:
    """Two types may spell the id of one object differently, as in "shop/key" and "shop/data/key"."""
    if one.address.resource.type == other.address.resource.type:
        return False
    short, long = sorted(map(id_parts, (one, other)), key=len)
    return len(short) > 1 and short[-1] == long[-1] and set(short) <= set(long)


def has_same_id(one: Change, other: Change) -> bool:
    """Two blocks may declare one object, or have namesakes on two servers."""
    same_kind = kind_of(one.address) == kind_of(other.address)
    return same_kind and bool(plain_id(one.before)) and plain_id(one.before) == plain_id(other.before)


def is_never_read(before: Value) -> bool:
    """Whether a flag tells its provider not to read it, so that its loss would never show."""
    return any(words[0] in ("disable", "skip") and words[-1] == "read" for words in _flags(before))


def is_never_deleted(before: Value) -> bool:
    """Whether a flag tells its provider to leave it on the server."""
    return any(words[0] in ("disable", "skip") and words[-1] in ("delete", "destroy") for words in _flags(before))


def id_parts(change: Change) -> list[str]:
    return re.split("[/:]", plain_id(change.before) or "")


def cascades(change: Change) -> bool:
    """Whether its delete may take whatever depends on it."""
    return any("cascade" in words for words in _flags(change.before))


def reassigning_flag(change: Change) -> str:
    """One that tells an update to pass the ownership of more than the object."""
    return next(("_".join(words) for words in _flags(change.after) if "ownership" in words), "")


def _flags(value: Value) -> list[list[str]]:
    """The words of each flag that is on."""
    return [str(name).split("_") for name, part in (parts(unmark_deep(value)[0]) or {}).items() if part is True]
