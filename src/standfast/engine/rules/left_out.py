"""An argument that an edit leaves out may keep its value in an object that stays, where a new object would lose it."""

from __future__ import annotations

from standfast.engine.last_applied import LastApplied, hashes_in
from standfast.language.values.compare import same
from standfast.language.values.model import Null, Value
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.difference import is_empty, part_at
from standfast.state.model import StoredObject


def left_out(
    stored: StoredObject | None, client: ResourceClient, *, configured: Value, before: Value, kept: Value, new: Value
) -> str | None:
    """One that was set at the last apply. `kept` and `new` are the plans for keeping the object and for another."""
    last, block = LastApplied.of(stored), client.block
    if not last.inputs or not block or block.ignore_all_changes or block.prevent_destroy:
        return None
    schema = client.schema.block
    for name in sorted(hashes_in(last.arguments).keys() & {*schema.attributes, *schema.blocks}):
        wanted, old, staying, fresh = (part_at(value, (name,)) for value in (configured, before, kept, new))
        lingers = not is_empty(old) and same(old, staying) and not same(old, fresh)
        unset = isinstance(wanted, Null) or (name in schema.blocks and is_empty(wanted))
        if unset and lingers and (name,) not in block.ignore_changes:
            return name
    return None
