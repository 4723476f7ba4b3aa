"""What a delete may take besides its own object, through the same provider, though nothing names that object."""

from __future__ import annotations

import re

from standfast.engine.plan.model import Change
from standfast.language.values.marks import unmark_deep
from standfast.providers.lifecycle.difference import parts
from standfast.providers.lifecycle.resource_object import plain_id


def may_be_one(one: Change, other: Change) -> bool:
    """Two types may spell the id of one object differently, as in "shop/key" and "shop/data/key"."""
    if one.address.resource.type == other.address.resource.type:
        return False
    short, long = sorted(map(id_parts, (one, other)), key=len)
    return len(short) > 1 and short[-1] == long[-1] and set(short) <= set(long)


def id_parts(change: Change) -> list[str]:
    return re.split("[/:]", plain_id(change.before) or "")


def cascades(change: Change) -> bool:
    """Whether its delete may take whatever depends on it."""
    flags = (name for name, value in (parts(unmark_deep(change.before)[0]) or {}).items() if value is True)
    return any("cascade" in str(name).split("_") for name in flags)
