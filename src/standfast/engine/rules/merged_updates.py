"""Removals that a provider plans, and that an update may not carry out, with no read to show it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from standfast.engine.rules.echoes.records import were_added
from standfast.engine.rules.likeness import document
from standfast.engine.rules.pointers import new_owners
from standfast.language.schema.paths import sensitive_paths
from standfast.language.values.model import Null, ObjectValue, SetValue, Value, is_known
from standfast.language.values.paths import Path, path_text
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.difference import is_empty, may_equal, overlaps, part_at
from standfast.providers.lifecycle.resource_object import ResourceObject

_GRANTEES = {"grantee", "principal", "role"}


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
        if _takes_a_right(part_at(before, (name,)), part_at(kept, (name,))):
            return f"a right that the edit takes out of its {name}"
    owners = (path for path in new_owners(before, kept) if not overlaps(path, ignored))
    return next((f"what it had under its former {path_text(path)}" for path in owners), "")


def _takes_a_right(old: Value, new: Value) -> bool:
    """Whether a set of blocks loses one that names a grantee."""
    if not isinstance(old, SetValue) or not isinstance(new, SetValue):
        return False
    grants = (block for block in old if isinstance(block, ObjectValue) and not _GRANTEES.isdisjoint(block))
    return any(not any(may_equal(grant, block) for block in new) for grant in grants)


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
