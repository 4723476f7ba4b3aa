"""The delete or the update of a child may leave the old one in force, and only a new parent is rid of it."""

from __future__ import annotations

from functools import cached_property

from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.planning.place import Place
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.changes_above import is_edited
from standfast.engine.rules.children import configurable, edited_arguments, is_local
from standfast.engine.rules.never_updated import keeps_versions
from standfast.engine.rules.plain_changes import planned_update
from standfast.engine.rules.reach import id_parts, is_never_deleted
from standfast.engine.rules.type_words import is_an_authority, writes_anywhere
from standfast.language.values.marks import unmark_deep
from standfast.providers.lifecycle.difference import part_at, strings
from standfast.providers.lifecycle.resource_object import plain_id


class Remains:
    def __init__(self, plan_pass: PlanPass) -> None:
        self._phase, self._pass = plan_pass.phase, plan_pass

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
        stored = (it for it in self._pass.places.values() if it.current and it.change.action is not Action.NOOP)
        return [it.change for it in stored if not is_local(self._phase, it.change.provider) and self._may_last(it)]

    def _may_last(self, place: Place) -> bool:
        child, is_opaque = place.change, writes_anywhere(place.address) or keeps_versions(place.client.schema.block)
        if child.destroys and (is_an_authority(child.address) or is_never_deleted(child.before)):
            return True
        if is_opaque:
            return child.destroys or bool(child.unknown_inputs) or is_edited(self._phase, child)
        if child.action is not Action.UPDATE:
            return _is_a_removed_setting(self._phase, child)
        # In Terraform's new parent the update is a create, which leaves no old value and may set any flag.
        update = planned_update(place)
        return bool(update.flags()) or update.empties_an_argument()

    def _is_inside(self, child: Change, path: str) -> bool:
        arguments = configurable(self._phase, child, child.before)
        return f"/{path}/" in f"/{plain_id(child.before)}/" or path in map(arguments.get, ("backend", "mount"))

    def _may_change(self, child: Change, parent: Change, path: str) -> bool:
        """Not if all that it waits for is the parent."""
        if not child.gate or child.gate.triggers or edited_arguments(self._phase, child, child.expected):
            return True
        for name, origins in child.unknown_inputs.items():
            old = part_at(unmark_deep(child.before)[0], (name,))
            is_its_place = old == path or (f"/{path}/" in f"/{old}" and not is_never_deleted(child.before))
            if not is_its_place and {origin.subject for origin in origins} != {parent.address}:
                return True
        return False


def _is_a_removed_setting(phase: Phase, change: Change) -> bool:
    """Whether its id is a path such as `MOUNT/config/urls`. An API may have no way to delete that."""
    if change.action is not Action.DELETE or "config" not in (path := id_parts(change)):
        return False
    arguments = configurable(phase, change, change.before).values()
    given = {part for value in arguments for text in strings(value) for part in text.split("/")}
    return given.isdisjoint(path[path.index("config") :])
