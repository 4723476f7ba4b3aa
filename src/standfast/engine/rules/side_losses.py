"""The widest guess at what a delete may take. It is for protected objects, where a wrong guess only refuses a plan."""

from __future__ import annotations

from standfast.engine.plan.model import Change
from standfast.engine.rules.children import names_of
from standfast.engine.rules.reach import cascades, has_same_id, id_parts, may_be_one
from standfast.engine.rules.type_words import is_grant, writes_anywhere
from standfast.language.values.marks import unmark_deep
from standfast.providers.lifecycle.difference import strings
from standfast.providers.lifecycle.resource_object import plain_id


def may_take(going: Change, other: Change) -> bool:
    is_inside = may_be_inside(other, going) or not _roots(other).isdisjoint(_defined_by(going))
    is_near = _is_beside(going, other) or may_be_one(going, other) or has_same_id(going, other)
    is_beneath = (plain_id(going.before) or "").startswith(f"{plain_id(other.before)}/")
    is_a_part = is_beneath and writes_anywhere(going.address)
    return is_inside or is_near or is_a_part or may_share_a_right(going, other) or cascades(going)


def may_be_inside(other: Change, parent: Change) -> bool:
    names = {text.strip("/") for text in names_of(parent)} | {id_parts(parent)[-1]}
    return not names.isdisjoint(_containers(other))


def may_share_a_right(revoking: Change, other: Change) -> bool:
    return other.gate is not None and is_grant(revoking.address) and is_grant(other.address)


def _is_beside(going: Change, other: Change) -> bool:
    """Paths that start and end alike may be sides of one object. In one namespace, an API may let one own the other."""
    one, two = ((plain_id(change.before) or "").strip("/").split("/") for change in (going, other))
    if min(len(one), len(two)) < 2:
        # A type that can write to any path may have an object that another type knows by its name alone.
        return one != two and (one[-1] == two[-1] or (len(two) > 1 and two[-1] in names_of(going)))
    if one[0] != two[0]:
        return False
    return one[-1] == two[-1] or (other.gate is not None and one[:-1] == two[:-1])


def _containers(change: Change) -> set[str]:
    """Its strings, and each part of those that are paths, but for its own name at the end."""
    own = {*names_of(change), id_parts(change)[-1]}
    paths = (text.split("/") for text in _texts(change))
    return {part for *above, last in paths for part in (above if last in own else [*above, last])} - {""}


def _roots(change: Change) -> set[str]:
    """The first part of each of its paths: a mount in "shop/keys/main", or a group in "example.com/v1"."""
    return {text.split("/")[0] for text in _texts(change) if "/" in text}


def _defined_by(change: Change) -> set[str]:
    """The words that it may be the root for. It is none for a path that it is under itself."""
    return set(_texts(change)) - _roots(change) - {""}


def _texts(change: Change) -> list[str]:
    return [text.strip("/") for text in strings(unmark_deep(change.before)[0])]
