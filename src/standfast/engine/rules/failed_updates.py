"""A failed update may leave values in the state that the object never got, and so nothing to try again."""

from __future__ import annotations

from contextlib import suppress

from standfast.diagnostics import Error
from standfast.engine.applying.apply import Apply
from standfast.engine.plan.model import Change
from standfast.engine.rules.rereads import read_quietly
from standfast.providers.lifecycle.resource_object import decode, encode, plain_id
from standfast.state.model import StoredObject


async def take_back(apply: Apply, change: Change, stored: StoredObject | None) -> bool:
    """Store the object as it was before the refused step. False if half an update has given it a new name.

    The old record would no longer find such an object, so it is stored as a read under the new name shows it.
    """
    address, now = change.address, apply.recorder.state.objects.get(change.address)
    if not stored or not now or apply.writer.deposed(address):
        return True
    renamed, record = False, None
    if now.attributes != stored.attributes:
        with suppress(Error, TimeoutError):
            client = await apply.managed.client(change)
            before, after = decode(stored, client.schema), decode(now, client.schema)
            new_id = plain_id(after.value) != plain_id(before.value)
            if renamed := new_id or await read_quietly(client, before) is None:
                found = await read_quietly(client, after)
                renamed, record = new_id or bool(found), found and encode(found, client.schema, now)
    await apply.recorder.record({address: (record or now) if renamed else stored})
    return not renamed
