"""An argument that an edit leaves out may keep its value in an object that stays, where a new object would lose it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, islice, takewhile

from standfast.engine.last_applied import UNHASHED, LastApplied, hashes_in, quick_hash
from standfast.engine.phase import Phase
from standfast.engine.rules.children import is_local
from standfast.engine.rules.echoes.records import were_added
from standfast.engine.rules.likeness import document
from standfast.language.schema.model import BlockSchema
from standfast.language.schema.paths import attribute_at
from standfast.language.values.compare import same
from standfast.language.values.json_codec import to_data
from standfast.language.values.model import NULL, Null, Value, is_known
from standfast.language.values.paths import MapKey, Path, path_text, set_path
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.difference import is_empty, leaves, overlaps, part_at, scalars
from standfast.providers.lifecycle.resource_object import ResourceObject
from standfast.state.model import StoredObject

_MOST_TRIES = 200


def leftover(
    phase: Phase,
    stored: StoredObject,
    client: ResourceClient,
    *,
    configured: Value,
    prior: ResourceObject,
    kept: Value,
    new: Value,
) -> str:
    """What only a new object is sure to give up, in words. `prior` has the configured value wherever one is held."""
    before = prior.value
    if name := left_out(stored, client, configured=configured, before=before, kept=kept, new=new):
        return f"its {name}, which is no longer configured"
    if name := inherited(client, configured=configured, before=before, kept=kept, new=new):
        return f"the {name} of the block that had that place in the list"
    if name := copied(client, configured=configured, before=before, kept=kept, new=new):
        return f"its {name}, which seems to be a copy of a value that is edited"
    if not is_local(phase, stored.provider) and (name := _loses_a_key(client, prior, kept)):
        return f"a key that is no longer in its {name}"
    return ""


def left_out(
    stored: StoredObject | None, client: ResourceClient, *, configured: Value, before: Value, kept: Value, new: Value
) -> str | None:
    """One that was set at the last apply. `kept` and `new` are the plans for keeping the object and for another."""
    last, ignored = LastApplied.of(stored), _ignored(client)
    if not last.inputs or ignored is None:
        return None
    schema, hashes = client.schema.block, hashes_in(last.arguments)
    for name in sorted(hashes.keys() & {*schema.attributes, *schema.blocks}):
        wanted, hashed = part_at(configured, (name,)), hashes[name]
        # The legacy SDK takes an empty string or collection for no value.
        emptied = isinstance(wanted, str | list | dict) and not wanted and not _has_hash(wanted, hashed)
        if (isinstance(wanted, Null) or emptied) and _lingers((name,), before, kept, new) and (name,) not in ignored:
            return name
        if name in schema.blocks and hashed != UNHASHED:
            omitted = [it for it in _omitted(schema, name, wanted) if not overlaps(it, ignored)]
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


def inherited(client: ResourceClient, *, configured: Value, before: Value, kept: Value, new: Value) -> str | None:
    """An unset argument of a block that takes another's place in a list, and would get the value that it had."""
    schema, ignored = client.schema.block, _ignored(client)
    if ignored is None:
        return None
    for name in sorted(schema.blocks):
        for path in _omitted(schema, name, part_at(configured, (name,))):
            if _lingers(path, before, kept, new) and not overlaps(path, ignored):
                lists = ((path[:depth], step) for depth, step in enumerate(path) if isinstance(step, int))
                if any(_has_shifted(part_at(configured, at), part_at(before, at), index) for at, index in lists):
                    return path_text(path)
    return None


def copied(client: ResourceClient, *, configured: Value, before: Value, kept: Value, new: Value) -> str | None:
    """An unset value in a block that equals one beside it, as a target port does the port, and would not follow it."""
    if (ignored := _ignored(client)) is None:
        return None
    alike: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for path, leaf in scalars(before):
        if len(path) > 1 and not isinstance(path[-1], int):
            alike[path[:-1], str(leaf)].append(path)
    for paths in alike.values():
        planned = ((part_at(before, path), part_at(kept, path)) for path in paths)
        if any(is_known(now) and not is_empty(now) and not same(old, now) for old, now in planned):
            for path in paths:
                is_unset = isinstance(part_at(configured, path), Null) and not overlaps(path, ignored)
                if is_unset and _lingers(path, before, kept, new):
                    return path_text(path)
    return None


def _loses_a_key(client: ResourceClient, prior: ResourceObject, kept: Value) -> str | None:
    """An argument whose document drops a key, which an API that merges updates keeps. Drift does not count."""
    if (ignored := _ignored(client)) is None:
        return None
    for name in sorted(client.schema.block.attributes):
        old, new = (document(part_at(side, (name,))) for side in (prior.value, kept))
        if isinstance(old, dict) and isinstance(new, dict) and (name,) not in ignored:
            stored = document(part_at(prior.previous or prior.value, (name,)))
            dropped = [(key,) for key in old.keys() - new.keys() if not isinstance(stored, dict) or key in stored]
            if dropped and not were_added(prior.echoes, name, part_at(prior.value, (name,)), dropped):
                return name
    return None


def _ignored(client: ResourceClient) -> Sequence[Path] | None:
    """The paths under `ignore_changes`. None if the block wants its object kept whatever that holds."""
    block = client.block
    return None if not block or block.ignore_all_changes or block.prevent_destroy else block.ignore_changes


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
