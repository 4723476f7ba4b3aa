"""An API that merges an update into a document keeps the keys that the update leaves out."""

from __future__ import annotations

from collections.abc import Mapping

from standfast.engine.rules.echoes.records import were_added
from standfast.engine.rules.likeness import document
from standfast.language.values.model import Null, Value
from standfast.providers.lifecycle.difference import part_at
from standfast.providers.lifecycle.resource_object import ResourceObject


def drops_a_key(prior: ResourceObject, kept: Value, name: str) -> bool:
    """Of the document in that attribute. Drift does not count, nor does a key that the API is known to add."""
    text = part_at(prior.value, (name,))
    old, new = document(text), document(part_at(kept, (name,)))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return False
    stored = document(part_at(prior.previous or prior.value, (name,)))
    dropped = [(key,) for key in _set_keys(old) - _set_keys(new) if not isinstance(stored, dict) or key in stored]
    return bool(dropped) and not were_added(prior.echoes, name, text, dropped)


def _set_keys(document: Mapping[str, Value]) -> set[str]:
    return {key for key, value in document.items() if not isinstance(value, Null)}
