"""A gate renames nothing: a new name may be a new owner's, and a rename may be refused where a create is not."""

from __future__ import annotations

from standfast.engine.rules.naming import naming_of
from standfast.language.values.model import Value
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.difference import may_equal, part_at


def name_paths(client: ResourceClient, before: Value) -> tuple[Path, ...]:
    """Where it has the name that is its id. With `prevent_destroy` it is one object whatever it is called."""
    if not client.block or client.block.prevent_destroy:
        return ()
    names = naming_of(client.schema.block, before).names
    return (("name",),) if ("name",) in names else names


def new_name(client: ResourceClient, before: Value, kept: Value) -> Path | None:
    paths = name_paths(client, before)
    return next((path for path in paths if not may_equal(part_at(before, path), part_at(kept, path))), None)
