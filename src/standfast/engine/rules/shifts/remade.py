"""A moved object that Terraform would make anew, and that the same edit changes: the user may mean either."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from msgspec.structs import replace

from standfast.addresses import ConfigResource, Instance, ProviderConfig
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.planning.place import Place
from standfast.engine.rules.children import edited_arguments, is_local
from standfast.engine.rules.left_out import leftover
from standfast.engine.rules.likeness import document
from standfast.engine.rules.never_updated import why_never_updated
from standfast.engine.rules.plain_changes import (
    Update,
    is_a_note,
    is_a_position,
    only_describes,
    planned_update,
    without_keys,
)
from standfast.engine.rules.remains import Remains
from standfast.engine.rules.shifts.trial import Trial
from standfast.engine.rules.stale_work import StaleWork
from standfast.engine.rules.type_words import is_a_bundle, runs_once
from standfast.engine.rules.unread_edits import unread_edit
from standfast.language.schema.paths import attribute_at
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.language.values.paths import Path, path_text
from standfast.language.values.types import DYNAMIC
from standfast.providers.lifecycle.difference import differing_paths, is_empty, overlaps, part_at


class Remade:
    def __init__(self, trial: Trial) -> None:
        self._trial, self._amounts_above = trial, cache(self._amounts_changed_above)
        self._stale = StaleWork(trial.last.phase, trial.last.changes)
        self._remains = Remains(trial.last)

    async def first_difference(self, originals: Iterable[Instance]) -> str:
        """How one of the objects may differ from a new one, in words."""
        for original in originals:
            if found := await self._difference(original):
                return found
        return ""

    async def _difference(self, original: Instance) -> str:
        trial = self._trial
        place, phase = trial.place(original), trial.last.phase
        if not place or not place.current or place.is_surely_destroyed:
            return ""
        there, unmoved = trial.first.changes.get(place.address), trial.first.places.get(original)
        is_made = there is not None and there.action in (Action.CREATE, Action.REPLACE)
        if not (is_made or (unmoved and unmoved.is_destroyed)):
            return ""
        stored, change = trial.last.inventory.state.objects[place.address], place.change
        update = planned_update(place)
        new = unmark_deep(there.after)[0] if there and is_made else update.kept
        prior, configured = replace(place.current, value=update.before), place.configured(())
        if what := leftover(phase, stored, place.client, configured=configured, prior=prior, kept=update.kept, new=new):
            return f"{original} may keep {what}"
        if is_local(phase, change.provider):
            return ""
        if why := self._stale.why(change) or self._stale.why_by_unknowns(change) or self._remains.why(change):
            return f"{original} may have to be made anew: {why}"
        if path := _other_than_plain(place, update, trial.first.places.get(place.address)):
            return f"an update of the {path_text(path)} of {original} may not give what a create does"
        if (why := why_never_updated(place.address, place.client.schema.block, update.before)) and (
            name := _edited_argument(phase, change)
        ):
            return f"the {name} of {original} changes, and {why}"
        for amount in sorted(update.amounts()):
            if parent := self._amounts_above(place.address.block, change.provider).get(amount):
                return f"{original} may be in the way of the update of {parent}"
        if trial.last.inputs.reads.refreshing and (name := await unread_edit(place.client, place.current, update)):
            return f"no read would show whether an update of the {name} of {original} took"
        return ""

    def _amounts_changed_above(self, block: ConfigResource, provider: ProviderConfig) -> dict[str, Instance]:
        """Each with a parent that changes it, and may refuse that while a child has the old one."""
        last = self._trial.last
        above = last.phase.graph.ancestors(block)
        parents = (it for it in last.places.values() if it.address.block in above and it.change.provider == provider)
        kept = (parent for parent in parents if parent.current and not parent.is_surely_destroyed)
        return {amount: parent.address for parent in kept for amount in planned_update(parent).amounts()}


def _edited_argument(phase: Phase, change: Change) -> str:
    """One that is sure to change, other than a note or a tag."""
    edited = edited_arguments(phase, change, change.expected) if change.action is not Action.NOOP else []
    return next((name for name in edited if not only_describes(name)), "")


def _other_than_plain(place: Place, update: Update, occupant: Place | None) -> Path | None:
    """A place that goes with the index, such as a port, is no edit: the object at the new address has it now.

    A flag is not plain here. Some can be set only by a create, and a shift cannot fall back on one as a gate does.
    """
    held = [note.path for note in place.change.notes if note.kind in ("held", "unmet")]
    for path in (path for path in (*update.other_than_plain(), *update.flags()) if not overlaps(path, held)):
        new = part_at(update.kept, path)
        by_index = occupant and same(occupant.stored(path), new) and _may_follow_the_index(place, path, new)
        is_exempt = by_index and not update.is_copied(path)
        if update.may_erase_a_secret or (update.surely_changes(path) and not is_exempt):
            return without_keys(path)
    return None


def _may_follow_the_index(place: Place, path: Path, new: Value) -> bool:
    attribute = attribute_at(place.client.schema.block, path)
    # Its provider only passes such a value on, and so cannot say that a change of it needs a new object.
    is_opaque = is_a_bundle(place.address) or (attribute is not None and attribute.type is DYNAMIC)
    is_taken_out = is_empty(new) and not isinstance(new, int)
    # A job has run as it was made, and so have the disks that a claim's template gave.
    is_used_up = runs_once(place.change) or any("claim_template" in str(step) for step in path)
    return is_a_note(path) or (
        _only_positions_differ(path, place.stored(path), new) and not (is_taken_out or is_opaque or is_used_up)
    )


def _only_positions_differ(path: Path, old: Value, new: Value) -> bool:
    had, has = document(old), document(new)
    inner = [()] if had is None or has is None else differing_paths(had, has)
    return all(is_a_position((*path, *rest)) for rest in inner)
