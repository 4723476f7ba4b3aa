"""An argument that an edit leaves out may keep its value in an object that stays, where a new object would lose it."""

from __future__ import annotations

from standfast.engine.last_applied import UNHASHED, LastApplied, hashes_in, quick_hash
from standfast.language.schema.paths import attribute_at
from standfast.language.values.compare import same
from standfast.language.values.json_codec import to_data
from standfast.language.values.model import Null, Value, is_known
from standfast.language.values.paths import Path, set_path
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.difference import is_empty, leaves, part_at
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
        wanted = part_at(configured, (name,))
        unset = isinstance(wanted, Null) or (name in schema.blocks and is_empty(wanted))
        if unset and _lingers((name,), before, kept, new) and (name,) not in block.ignore_changes:
            return name
    return None


def may_be_left_out_inside(
    stored: StoredObject, client: ResourceClient, *, configured: Value, before: Value, kept: Value, new: Value
) -> bool:
    """Only a whole block has a hash. So it may be, if one has changed its shape and keeps a value that it omits."""
    schema, hashes = client.schema.block, hashes_in(LastApplied.of(stored).arguments)

    def lingers(path: Path) -> bool:
        attribute = attribute_at(schema, path)
        return bool(attribute and attribute.optional) and _lingers(path, before, kept, new)

    for name in schema.blocks.keys() & {name for name, hashed in hashes.items() if hashed != UNHASHED}:
        wanted = unedited = part_at(configured, (name,))
        found = list(leaves(wanted))
        if any(isinstance(leaf, Null) and lingers((name, *path)) for path, leaf in found):
            for path, leaf in found:
                if path and not isinstance(leaf, Null | list):
                    unedited = set_path(unedited, path, part_at(before, (name, *path)))
            if not any(is_known(it) and quick_hash(to_data(it)) == hashes[name] for it in (wanted, unedited)):
                return True
    return False


def _lingers(path: Path, before: Value, kept: Value, new: Value) -> bool:
    old = part_at(before, path)
    return not is_empty(old) and same(old, part_at(kept, path)) and not same(old, part_at(new, path))
