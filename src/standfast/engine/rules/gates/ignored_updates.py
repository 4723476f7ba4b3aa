"""A provider may accept an update and leave out what only a create delivers, such as a StatefulSet's volumes."""

from __future__ import annotations

from collections.abc import Iterable

from standfast.engine.applying.hooks import Write
from standfast.engine.last_applied import UNHASHED, LastApplied, argument_hashes, hashes_in
from standfast.engine.plan.model import Note
from standfast.engine.rules.echoes.records import read_records
from standfast.engine.rules.likeness import alike
from standfast.language.values.compare import same
from standfast.providers.lifecycle.difference import overlaps, part_at
from standfast.state.model import StoredObject


def ignored_edit(write: Write, stored: StoredObject, notes: Iterable[Note]) -> Note | None:
    """Of the read-back's notes, one on a value that may be edited, and that the provider's answer left as it was.

    A difference that was there before the edit may be one that a new object has too.
    """
    assert write.before
    if not (unconverged := [note for note in notes if note.kind == "unconverged"]):
        return None
    then = hashes_in(LastApplied.of(stored).arguments)
    now = hashes_in(argument_hashes(write.client.schema.block, write.arguments))
    edited = {name for name, hashed in now.items() if then.get(name) != hashed or hashed == UNHASHED}
    known = [record.path for record in read_records(write.before.echoes).records]
    for note in unconverged:
        if note.path[0] in edited and not overlaps(note.path, known):
            old, answer, wanted = (
                part_at(value, note.path) for value in (write.before.value, write.result.value, write.planned)
            )
            if same(old, answer) and not alike(wanted, answer):
                return note
    return None
