"""The changes that a gate makes in place. For any other it leaves Terraform's replacement as it is.

An update has faults that a create has not: it may be refused, leave the old value behind, or reach other objects, and
no schema says when. So only kinds of change that are common, and that stay within one argument, count as plain.
"""

from __future__ import annotations

from collections.abc import Iterator

from standfast.engine.rules.likeness import document
from standfast.engine.rules.pointers import is_pointer, words_of
from standfast.language.schema.model import BlockSchema
from standfast.language.schema.paths import attribute_at
from standfast.language.values.model import MapValue, Null, Value, is_known, type_of
from standfast.language.values.paths import MapKey, Path
from standfast.language.values.types import BOOL, NUMBER
from standfast.providers.lifecycle.difference import differing_paths, is_empty, overlaps, part_at, unknown_paths

_LABELS = {"annotations", "labels", "metadata", "tags"}
_TEXTS = {"content", "value"}
_KINDS = {"class", "flavor", "sku", "tier", "type", "version"}
_AMOUNTS = {"capacity", "count", "replicas", "size", "storage"}


def other_than_plain(schema: BlockSchema, *, before: Value, configured: Value, kept: Value) -> Iterator[Path]:
    """Where `kept`, the plan for the update, makes another change, or may once a value is known."""
    awaited = unknown_paths(configured)
    for path in _changed(before, kept):
        old, new = part_at(before, path), part_at(kept, path)
        if _only_describes(path, old, new):
            continue
        if overlaps(path, awaited) or not isinstance(part_at(configured, path), Null):
            if not _sets_plainly(path, old, new):
                yield path
        elif is_known(new) and not is_empty(old) and not _is_the_providers(schema, path, configured):
            yield path


def _changed(before: Value, after: Value) -> Iterator[Path]:
    """Each entry of a map has its own path. The legacy SDK swaps null and empty at will."""
    for path in differing_paths(before, after):
        old, new = part_at(before, path), part_at(after, path)
        if all(isinstance(side, MapValue | Null) for side in (old, new)):
            keys = sorted({key for side in (old, new) if isinstance(side, MapValue) for key in side})
            for key in map(MapKey, keys):
                yield from ((*path, key, *rest) for rest in _changed(part_at(old, (key,)), part_at(new, (key,))))
        elif not (is_known(new) and is_empty(old) and is_empty(new)):
            yield path


def _is_the_providers(schema: BlockSchema, path: Path, configured: Value) -> bool:
    """Of a value that is not configured. An entry that is missing from a configured map has been taken out."""
    attribute = attribute_at(schema, path)
    in_a_given_map = isinstance(path[-1], MapKey) and not isinstance(part_at(configured, path[:-1]), Null)
    return bool(attribute and attribute.computed) and not in_a_given_map


def _only_describes(path: Path, old: Value, new: Value) -> bool:
    """Such a value may also be taken out."""
    names = _names(path)
    if _LABELS.issuperset(names) and (isinstance(path[-1], MapKey) or not is_known(new)):
        return is_empty(old) or names[-1] != "annotations" or not is_pointer(path)
    return names[0] == "timeouts" or path in (("comment",), ("description",), ("note",), ("notes",))


def _sets_plainly(path: Path, old: Value, new: Value) -> bool:
    if isinstance(old, list) or isinstance(new, list):
        return len(path) == 1 and _only_gains_strings(old, new)
    if is_pointer(path) and not (isinstance(path[-1], MapKey) and is_empty(old)):
        return len(path) == 1 and "flavor" in words_of(path)
    if len(_names(path)) > 1:
        return bool(_AMOUNTS & words_of(path)) and not is_empty(old)
    if len(path) > 1:
        return isinstance(path[-1], MapKey)
    if type_of(new) in (BOOL, NUMBER) or isinstance(old, MapValue):
        return True
    return bool((_TEXTS | _KINDS | _AMOUNTS) & words_of(path)) or document(old) is not None


def _only_gains_strings(old: Value, new: Value) -> bool:
    had: list[Value] = old if isinstance(old, list) else []
    return isinstance(new, list) and all(isinstance(item, str) for item in new) and all(item in new for item in had)


def _names(path: Path) -> list[str]:
    """Without indexes and keys."""
    return [step for step in path if type(step) is str]
