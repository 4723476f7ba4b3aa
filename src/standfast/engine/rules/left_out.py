"""An argument that an edit leaves out may keep its value in an object that stays, where a new object would lose it."""

from __future__ import annotations

from itertools import combinations, islice, takewhile

from standfast.engine.last_applied import UNHASHED, LastApplied, hashes_in, quick_hash
from standfast.engine.rules.likeness import document
from standfast.language.schema.model import BlockSchema
from standfast.language.schema.paths import attribute_at
from standfast.language.values.compare import same
from standfast.language.values.json_codec import to_data
from standfast.language.values.model import NULL, Null, Value, is_known
from standfast.language.values.paths import MapKey, Path, path_text, set_path
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.difference import is_empty, leaves, overlaps, part_at
from standfast.providers.lifecycle.resource_object import ResourceObject
from standfast.state.model import StoredObject

_MOST_TRIES = 200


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
        if name in schema.blocks and (hashed := hashes_in(last.arguments)[name]) != UNHASHED:
            omitted = [it for it in _omitted(schema, name, wanted) if not overlaps(it, block.ignore_changes)]
            lingering = [path for path in omitted if _lingers(path, before, kept, new)]
            if path := _that_gave(hashed, wanted, part_at(before, (name,)), lingering):
                return path_text(path)
    return None


def may_be_left_out_inside(
    stored: StoredObject, client: ResourceClient, *, configured: Value, before: Value, kept: Value, new: Value
) -> bool:
    """It may be, if a block has changed its shape and keeps a value that it omits."""
    schema, hashes = client.schema.block, hashes_in(LastApplied.of(stored).arguments)

    for name in schema.blocks.keys() & {name for name, hashed in hashes.items() if hashed != UNHASHED}:
        wanted = part_at(configured, (name,))
        if any(_lingers(path, before, kept, new) for path in _omitted(schema, name, wanted)):
            unedited = _unedited(wanted, part_at(before, (name,)))
            if not any(_has_hash(it, hashes[name]) for it in (wanted, unedited)):
                return True
    return False


def loses_a_key(client: ResourceClient, current: ResourceObject, kept: Value) -> str | None:
    """An argument whose document drops a key, which an API that merges updates keeps. An echo's keys are the API's."""
    block = client.block
    if not block or block.ignore_all_changes or block.prevent_destroy or current.echoes:
        return None
    for name in sorted(client.schema.block.attributes):
        old, new = (document(part_at(side, (name,))) for side in (current.value, kept))
        is_dropped = isinstance(old, dict) and isinstance(new, dict) and old.keys() - new.keys()
        if is_dropped and (name,) not in block.ignore_changes:
            return name
    return None


def inherited(client: ResourceClient, *, configured: Value, before: Value, kept: Value, new: Value) -> str | None:
    """An unset argument of a block that takes another's place in a list, and would get the value that it had."""
    block, schema = client.block, client.schema.block
    if not block or block.ignore_all_changes or block.prevent_destroy:
        return None
    for name in sorted(schema.blocks):
        for path in _omitted(schema, name, part_at(configured, (name,))):
            if _lingers(path, before, kept, new) and not overlaps(path, block.ignore_changes):
                lists = ((path[:depth], step) for depth, step in enumerate(path) if isinstance(step, int))
                if any(_has_shifted(part_at(configured, at), part_at(before, at), index) for at, index in lists):
                    return path_text(path)
    return None


def _has_shifted(wanted: Value, stored: Value, index: int) -> bool:
    """Whether the block that is wanted at the index is stored at another, or the other way round."""

    def fits(block: Value, old: Value) -> bool:
        given = [(path, leaf) for path, leaf in leaves(block) if is_known(leaf) and not is_empty(leaf)]
        return bool(given) and all(same(leaf, part_at(old, path)) for path, leaf in given)

    if not (isinstance(wanted, list) and isinstance(stored, list)) or fits(wanted[index], stored[index]):
        return False
    return any(fits(wanted[index], old) for old in stored) or any(fits(block, stored[index]) for block in wanted)


def _that_gave(hashed: str, wanted: Value, before: Value, paths: list[Path]) -> Path | None:
    """Only a whole block has a hash, so up to three of the arguments at `paths` are put back until it matches."""
    blocks = [_unedited(wanted, before), *_without_additions(wanted, before), wanted] if paths else []
    if any(_has_hash(block, hashed) for block in blocks):
        return None
    for chosen in islice((it for size in (1, 2, 3) for it in combinations(paths, size)), _MOST_TRIES):
        for block in blocks:
            for path in chosen:
                block = set_path(block, path[1:], part_at(before, path[1:]))
            if _has_hash(block, hashed):
                return chosen[0]
    return None


def _omitted(schema: BlockSchema, name: str, wanted: Value) -> list[Path]:
    """The arguments that a block could have."""
    unset = ((name, *path) for path, leaf in leaves(wanted) if isinstance(leaf, Null))
    return [path for path in unset if (attribute := attribute_at(schema, path)) and attribute.optional]


def _unedited(wanted: Value, before: Value) -> Value:
    """The same arguments, with the values that the object has."""
    for path, leaf in list(leaves(wanted)):
        if path and not isinstance(leaf, Null | list):
            wanted = set_path(wanted, path, part_at(before, path))
    return wanted


def _without_additions(wanted: Value, before: Value) -> tuple[Value, Value]:
    """The block if the edit added the arguments that the object has no value for, and if it added all that differ."""
    some = every = wanted
    for path, leaf in leaves(wanted):
        if path and not isinstance(leaf, Null | list) and not same(leaf, part_at(before, path)):
            argument = tuple(takewhile(lambda step: not isinstance(step, MapKey), path))
            old = part_at(before, argument)
            some = set_path(some, argument, NULL if is_empty(old) or not old else old)
            every = set_path(every, argument, NULL)
    return some, every


def _has_hash(value: Value, hashed: str) -> bool:
    return is_known(value) and quick_hash(to_data(value)) == hashed


def _lingers(path: Path, before: Value, kept: Value, new: Value) -> bool:
    old = part_at(before, path)
    return not is_empty(old) and same(old, part_at(kept, path)) and not same(old, part_at(new, path))
