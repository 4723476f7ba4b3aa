"""An argument that an edit leaves out may keep its value in an object that stays, where a new object would lose it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from standfast.engine.last_applied import UNHASHED, LastApplied, hashes_in, quick_hash
from standfast.engine.phase import Phase
from standfast.engine.planning.place import Place
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.children import is_local
from standfast.engine.rules.dropped_keys import drops_a_key
from standfast.engine.rules.plain_changes import without_keys
from standfast.language.schema.model import BlockSchema
from standfast.language.schema.paths import attribute_at
from standfast.language.values.compare import same
from standfast.language.values.json_codec import to_data
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import NULL, MapValue, Null, Value, is_known
from standfast.language.values.paths import MapKey, Path, path_text, set_path
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.difference import is_empty, leaves, overlaps, part_at, parts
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
    on_suspicion: bool = False,
) -> str:
    """What only a new object is sure to give up, in words. `prior` has the configured value wherever one is held."""
    values = {"configured": configured, "before": prior.value, "kept": kept, "new": new}
    if name := left_out(stored, client, **values):
        return f"its {name}, which is no longer configured"
    ignored = ignored_paths(client)
    if ignored is None or is_local(phase, stored.provider):
        return ""
    for path, leaf in leaves(configured):
        # The key is not named, as those of a sensitive map are sensitive too.
        is_emptied = leaf == "" and isinstance(path[-1], MapKey) and not overlaps(path, ignored)
        if is_emptied and lingers(path, prior.value, kept, leaf):
            return f"an entry of its {path[0]} that is now empty"
    for name in sorted(client.schema.block.attributes):
        if (name,) not in ignored and drops_a_key(prior, kept, name):
            return f"a key that is no longer in its {name}"
    for name in may_be_left_out_inside(stored, client, **values) if on_suspicion else ():
        if is_known(part_at(configured, (name,))):
            return f"what the edit may have taken out of its {name}"
    return ""


def left_out(
    stored: StoredObject | None, client: ResourceClient, *, configured: Value, before: Value, kept: Value, new: Value
) -> str | None:
    """One that was set at the last apply. `kept` and `new` are the plans for keeping the object and for another."""
    return next(_left_out(stored, client, configured, before, kept, new), None)


def left_out_of(plan_pass: PlanPass, place: Place) -> Iterator[str]:
    """All those of an object that is planned to stay."""
    before, kept = (unmark_deep(side)[0] for side in (place.change.before, place.change.expected))
    stored = plan_pass.inventory.state.objects.get(place.address)
    return _left_out(stored, place.client, place.configured(()), before, kept, NULL)


def _left_out(
    stored: StoredObject | None, client: ResourceClient, configured: Value, before: Value, kept: Value, new: Value
) -> Iterator[str]:
    last, ignored = LastApplied.of(stored), ignored_paths(client)
    if not last.inputs or ignored is None:
        return
    schema, hashes = client.schema.block, hashes_in(last.arguments)
    for name in sorted(hashes.keys() & {*schema.attributes, *schema.blocks}):
        wanted, hashed = part_at(configured, (name,)), hashes[name]
        is_dropped = _is_blank(wanted) and not _has_hash(wanted, hashed)
        if is_dropped and lingers((name,), before, kept, new) and (name,) not in ignored:
            yield name
        if name in schema.blocks and hashed != UNHASHED:
            omitted = [it for it in _omitted(schema, name, wanted) if not overlaps(it, ignored)]
            lingering = [path for path in omitted if lingers(path, before, kept, new)]
            if path := _that_gave(hashed, wanted, part_at(before, (name,)), lingering):
                yield path_text(path)


def may_be_left_out_inside(
    stored: StoredObject, client: ResourceClient, *, configured: Value, before: Value, kept: Value, new: Value
) -> Iterator[str]:
    """The blocks that have changed their shape, and keep a value that they omit."""
    schema, hashes = client.schema.block, hashes_in(LastApplied.of(stored).arguments)

    for name in sorted(schema.blocks.keys() & {name for name, hashed in hashes.items() if hashed != UNHASHED}):
        wanted = part_at(configured, (name,))
        if any(lingers(path, before, kept, new) for path in _omitted(schema, name, wanted)):
            unedited = _unedited(wanted, part_at(before, (name,)))
            if not any(_has_hash(it, hashes[name]) for it in (wanted, unedited)):
                yield name


def ignored_paths(client: ResourceClient) -> Sequence[Path] | None:
    """The paths under `ignore_changes`. None if the block wants its object kept whatever that holds."""
    block = client.block
    return None if not block or block.ignore_all_changes or block.prevent_destroy else block.ignore_changes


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
    """The arguments and blocks that a block could have."""

    def unset(value: Value, path: Path) -> Iterator[Path]:
        for step, part in () if isinstance(value, MapValue) else (parts(value) or {}).items():
            yield from [(*path, step)] if _is_blank(part) else unset(part, (*path, step))

    found = ((path, attribute_at(schema, path)) for path in unset(wanted, (name,)))
    return [path for path, attribute in found if attribute is None or attribute.optional]


def _is_blank(value: Value) -> bool:
    """The legacy SDK takes an empty string or collection for no value."""
    return isinstance(value, Null) or (isinstance(value, str | list | dict) and not value)


def _unedited(wanted: Value, before: Value) -> Value:
    """The same arguments, with the values that the object has."""
    for path, leaf in list(leaves(wanted)):
        if path and not isinstance(leaf, list) and not _is_blank(leaf):
            wanted = set_path(wanted, path, part_at(before, path))
    return wanted


def _without_additions(wanted: Value, before: Value) -> tuple[Value, Value]:
    """The block if the edit added the arguments that the object has no value for, and if it added all that differ."""
    some = every = wanted
    for path, leaf in leaves(wanted):
        if path and not isinstance(leaf, list) and not _is_blank(leaf) and not same(leaf, part_at(before, path)):
            argument = without_keys(path)
            old = part_at(before, argument)
            some = set_path(some, argument, NULL if is_empty(old) or not old else old)
            every = set_path(every, argument, NULL)
    return some, every


def _has_hash(value: Value, hashed: str) -> bool:
    return is_known(value) and quick_hash(to_data(value)) == hashed


def lingers(path: Path, before: Value, kept: Value, new: Value) -> bool:
    old = part_at(before, path)
    return not is_empty(old) and same(old, part_at(kept, path)) and not same(old, part_at(new, path))
