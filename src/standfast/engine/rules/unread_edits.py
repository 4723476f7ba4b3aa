"""A provider that does not read an argument back may not update it either, and no plan would ever show that."""

from __future__ import annotations

from contextlib import suppress

from standfast.diagnostics import Error
from standfast.engine.rules.echoes.holds import patched
from standfast.engine.rules.plain_changes import Update
from standfast.engine.rules.rereads import read_quietly
from standfast.language.values.compare import same
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.difference import part_at
from standfast.providers.lifecycle.resource_object import ResourceObject


async def unread_edit(client: ResourceClient, current: ResourceObject, update: Update) -> str:
    """The name of such an argument. The object is read as if it had its new values, which a true read corrects."""
    if edits := update.words_and_numbers():
        with suppress(Error, TimeoutError):
            if found := await read_quietly(client, patched(current, edits)):
                return next((str(path[0]) for path, new in edits.items() if same(part_at(found.value, path), new)), "")
    return ""
