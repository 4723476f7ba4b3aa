"""The delete of a child may leave it in force in its parent, and only a new parent is rid of it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from standfast.addresses import Instance
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.children import configurable, edited_arguments, is_local
from standfast.engine.rules.likeness import leaves_in_documents
from standfast.engine.rules.plain_changes import words_of
from standfast.engine.rules.reach import id_parts, is_never_deleted
from standfast.engine.rules.type_words import is_an_authority
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Null, Unknown
from standfast.providers.lifecycle.difference import part_at, strings
from standfast.providers.lifecycle.resource_object import plain_id


class Remains:
    def __init__(self, phase: Phase, changes: Mapping[Instance, Change]) -> None:
        self._phase, self._changes = phase, changes

    def why(self, parent: Change) -> str:
        """Empty if it may be kept. Only an object whose `path` is its id holds others by path."""
        path = plain_id(parent.before)
        if not path or part_at(unmark_deep(parent.before)[0], ("path",)) != path:
            return ""
        inside = (it for it in self._lasting if it.provider == parent.provider and self._is_inside(it, path))
        child = next((it for it in inside if it is not parent and self._may_change(it, parent, path)), None)
        return f"{child.address} may leave its old key, settings or versions in force in it" if child else ""

    @cached_property
    def _lasting(self) -> list[Change]:
        """The changing objects of which something would be left."""
        changing = (it for it in self._changes.values() if it.destroys or it.action is Action.UPDATE)
        return [
            it
            for it in changing
            if not is_local(self._phase, it.provider)
            if _checks_its_version(it) or (it.destroys and _outlasts_its_delete(self._phase, it))
        ]

    def _is_inside(self, child: Change, path: str) -> bool:
        arguments = configurable(self._phase, child, child.before)
        return f"/{path}/" in f"/{plain_id(child.before)}/" or path in map(arguments.get, ("backend", "mount"))

    def _may_change(self, child: Change, parent: Change, path: str) -> bool:
        """Not if all that it waits for is the parent."""
        if not child.gate or child.gate.triggers or edited_arguments(self._phase, child, child.expected):
            return True
        before = unmark_deep(child.before)[0]
        return any(
            part_at(before, (name,)) != path and {origin.subject for origin in origins} != {parent.address}
            for name, origins in child.unknown_inputs.items()
        )


def _outlasts_its_delete(phase: Phase, child: Change) -> bool:
    return is_an_authority(child.address) or is_never_deleted(child.before) or _is_a_removed_setting(phase, child)


def _is_a_removed_setting(phase: Phase, change: Change) -> bool:
    """Whether its id is a path such as `MOUNT/config/urls`. An API may have no way to delete that."""
    if change.action is not Action.DELETE or "config" not in (path := id_parts(change)):
        return False
    arguments = configurable(phase, change, change.before).values()
    given = {part for value in arguments for text in strings(value) for part in text.split("/")}
    return given.isdisjoint(path[path.index("config") :])


def _checks_its_version(change: Change) -> bool:
    """Whether a check-and-set is asked for, which the old versions would refuse."""
    for side in (change.before, change.after):
        for path, leaf in leaves_in_documents(unmark_deep(side)[0]):
            if path and "cas" in words_of(path) and leaf is not False and not isinstance(leaf, Null | Unknown):
                return True
    return False
