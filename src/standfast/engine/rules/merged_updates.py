"""Removals that a provider plans, and that an update may not carry out, with no read to show it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from standfast.engine.rules.echoes.records import were_added
from standfast.engine.rules.likeness import document
from standfast.language.schema.paths import sensitive_paths
from standfast.language.values.model import Null, Value, is_known
from standfast.language.values.paths import Path, path_text
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.difference import is_empty, may_equal, overlaps, part_at
from standfast.providers.lifecycle.resource_object import ResourceObject


def left_by_the_api(client: ResourceClient, prior: ResourceObject, kept: Value, ignored: Sequence[Path]) -> str:
    """What may stay behind, in words. `kept` is the plan for the update."""
    schema, before = client.schema.block, prior.value
    for path in sensitive_paths(schema, before):
        old, new = part_at(before, path), part_at(kept, path)
        if isinstance(old, str) and old and is_known(new) and is_empty(new) and not overlaps(path, ignored):
            return f"its {path_text(path)}, a secret that is no longer configured"
    for name in sorted(schema.type.attributes.keys() - {path[0] for path in ignored if len(path) == 1}):
        if _drops_a_key(prior, kept, name):
            return f"a key that is no longer in its {name}"
        # An API that tracks who manages each field removes only those of the manager that the update names.
        if name == "field_manager" and not may_equal(part_at(before, (name,)), part_at(kept, (name,))):
            return f"what was written under its former {name}"
    return ""


def with_fewer_blocks(client: ResourceClient, prior: ResourceObject, kept: Value) -> Iterator[str]:
    """The types of block that lose one. Drift does not count."""
    for name in sorted(client.schema.block.blocks):
        stored, read, new = (part_at(side, (name,)) for side in (prior.previous or prior.value, prior.value, kept))
        if _count(new) < min(_count(stored), _count(read)):
            yield name


def _count(blocks: Value) -> int:
    return len(blocks) if isinstance(blocks, list) else int(not isinstance(blocks, Null))


def _drops_a_key(prior: ResourceObject, kept: Value, name: str) -> bool:
    """Of a document. Drift does not count, nor does a key that the API is known to add."""
    text = part_at(prior.value, (name,))
    old, new = document(text), document(part_at(kept, (name,)))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return False
    stored = document(part_at(prior.previous or prior.value, (name,)))
    dropped = [(key,) for key in _set_keys(old) - _set_keys(new) if not isinstance(stored, dict) or key in stored]
    return bool(dropped) and not were_added(prior.echoes, name, text, dropped)


def _set_keys(document: Mapping[str, Value]) -> set[str]:
    return {key for key, value in document.items() if not isinstance(value, Null)}
