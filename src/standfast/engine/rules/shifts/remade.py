"""A moved object that Terraform would make anew, and that the same edit changes: the user may mean either."""

from __future__ import annotations

from msgspec.structs import replace

from standfast.addresses import Instance
from standfast.engine.plan.model import Action
from standfast.engine.planning.place import Place
from standfast.engine.rules.children import is_local
from standfast.engine.rules.left_out import leftover
from standfast.engine.rules.plain_changes import Update, is_a_note, names_an_owner
from standfast.engine.rules.shifts.trial import Trial
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.paths import Path, path_text
from standfast.providers.lifecycle.difference import is_empty, overlaps, part_at


def differs_from_a_new_one(trial: Trial, original: Instance) -> str:
    """How it may, in words."""
    place, phase = trial.place(original), trial.last.phase
    if not place or not place.current or place.is_surely_destroyed:
        return ""
    there, unmoved = trial.first.changes.get(place.address), trial.first.places.get(original)
    is_made = there is not None and there.action in (Action.CREATE, Action.REPLACE)
    if not (is_made or (unmoved and unmoved.is_destroyed)):
        return ""
    stored, change = trial.last.inventory.state.objects[place.address], place.change
    before, kept = (unmark_deep(value)[0] for value in (change.before, change.expected))
    new, prior = unmark_deep(there.after)[0] if there and is_made else kept, replace(place.current, value=before)
    if what := leftover(phase, stored, place.client, configured=place.configured(()), prior=prior, kept=kept, new=new):
        return f"{original} may keep {what}"
    if is_local(phase, change.provider):
        return ""
    if path := _other_than_plain(place, trial.first.places.get(place.address)):
        return f"an update of the {path_text(path)} of {original} may not give what a create does"
    parent = _limiting_parent(trial, place)
    return f"{original} may be in the way of the update of {parent}" if parent else ""


def _limiting_parent(trial: Trial, place: Place) -> Instance | None:
    """One that changes the same kind of amount, and may refuse that while its child has the old one."""
    amounts, above = _update(place).amounts(), trial.last.phase.graph.ancestors(place.address.block)
    for parent in trial.last.places.values() if amounts else ():
        related = parent.address.block in above and parent.change.provider == place.change.provider
        if related and parent.current and not parent.is_surely_destroyed and amounts & _update(parent).amounts():
            return parent.address
    return None


def _update(place: Place) -> Update:
    before, kept = (unmark_deep(value)[0] for value in (place.change.before, place.change.expected))
    return Update(place.client.schema.block, before=before, configured=place.configured(()), kept=kept)


def _other_than_plain(place: Place, occupant: Place | None) -> Path | None:
    """A value that goes with the index, such as a port, is no edit: the object at the new address has it now."""
    update, kept = _update(place), unmark_deep(place.change.expected)[0]
    held = [note.path for note in place.change.notes if note.kind in ("held", "unmet")]
    for path in (path for path in update.other_than_plain() if not overlaps(path, held)):
        new = part_at(kept, path)
        is_taken_out = is_empty(new) and not isinstance(new, int) and not is_a_note(path)
        by_index = occupant and same(occupant.stored(path), new) and not is_taken_out
        by_index = by_index and not names_an_owner(path) and not str(path[-1]).endswith("type")
        if update.may_erase_a_secret or (update.surely_changes(path) and not by_index):
            return path
    return None
