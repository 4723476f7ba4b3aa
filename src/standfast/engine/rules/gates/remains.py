"""The delete of a child may leave it in force in its parent, and only a new parent is rid of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from standfast.addresses import Instance
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.children import configurable, is_local
from standfast.engine.rules.likeness import leaves_in_documents
from standfast.engine.rules.plain_changes import words_of
from standfast.engine.rules.reach import id_parts, is_never_deleted
from standfast.engine.rules.type_words import is_an_authority
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Null, Unknown
from standfast.providers.lifecycle.difference import part_at, strings
from standfast.providers.lifecycle.resource_object import plain_id


def with_remains(
    phase: Phase, changes: Mapping[Instance, Change], gated: Iterable[Change]
) -> Iterator[tuple[Instance, Instance]]:
    """Each such gated parent, with the child."""
    going = (it for it in changes.values() if it.destroys and not it.gate and not is_local(phase, it.provider))
    children = [it for it in going if _may_remain(phase, it)]
    for parent in gated if children else ():
        for child in children:
            if child.provider == parent.provider and _is_inside(child, parent):
                yield parent.address, child.address


def _may_remain(phase: Phase, child: Change) -> bool:
    is_left = is_an_authority(child.address) or is_never_deleted(child.before)
    return is_left or _is_a_removed_setting(phase, child) or _checks_its_version(child)


def _is_a_removed_setting(phase: Phase, change: Change) -> bool:
    """Whether its id is a path such as `MOUNT/config/urls`. An API may have no way to delete that."""
    if change.action is not Action.DELETE or "config" not in (path := id_parts(change)):
        return False
    arguments = configurable(phase, change, change.before).values()
    given = {part for value in arguments for text in strings(value) for part in text.split("/")}
    return given.isdisjoint(path[path.index("config") :])


def _checks_its_version(change: Change) -> bool:
    """Whether a check-and-set is asked for, which the versions that its delete leaves would refuse."""
    for side in (change.before, change.after) if change.action is Action.REPLACE else ():
        for path, leaf in leaves_in_documents(unmark_deep(side)[0]):
            if "cas" in words_of(path) and leaf is not False and not isinstance(leaf, Null | Unknown):
                return True
    return False


def _is_inside(child: Change, parent: Change) -> bool:
    """Only an object whose `path` is its id holds others by path. Another may have that name by chance."""
    path = plain_id(parent.before)
    is_a_mount = path is not None and part_at(unmark_deep(parent.before)[0], ("path",)) == path
    return is_a_mount and f"/{path}/" in f"/{plain_id(child.before)}"
