"""The changes that a gate or a shift makes in place to an object that Terraform would make anew.

An update has faults that a create has not: it may be refused, leave the old value behind, or reach other objects, and
no schema says when. So only kinds of change that are common, and that stay within one argument, count as plain.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile

from standfast.engine.planning.place import Place
from standfast.engine.rules.likeness import alike, document
from standfast.language.schema.model import BlockSchema
from standfast.language.schema.paths import attribute_at, write_only_paths
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import MapValue, Null, Value, is_known, type_of
from standfast.language.values.paths import MapKey, Path
from standfast.language.values.types import BOOL, NUMBER, STRING
from standfast.providers.lifecycle.difference import (
    differing_paths,
    is_empty,
    leaves,
    may_equal,
    overlaps,
    part_at,
    parts,
    unknown_paths,
)

_LABELS = {"annotations", "labels", "metadata", "tags"}
_NOTES = {"comment", "description", "note", "notes"}
_AMOUNTS = {"capacity", "count", "replicas", "size", "storage"}
_SETTINGS = {"class", "content", "flavor", "sku", "tier", "value"}
_POSITIONS = {"index", "number", "order", "port", "position", "priority", "rank", "sequence", "slot", "weight"}
_MACHINES = {"instance", "machine", "node", "server"}


class Update:
    """`kept` is the plan for it. No value has marks."""

    def __init__(self, schema: BlockSchema, *, before: Value, configured: Value, kept: Value) -> None:
        self._schema, self.before, self._configured, self.kept = schema, before, configured, kept
        self._awaited = unknown_paths(configured)
        # A provider sends such a value only when told to, and may write the rest of the object without it.
        given = (part_at(configured, path) for path in write_only_paths(schema, configured))
        self.may_erase_a_secret = not all(isinstance(value, Null) for value in given)

    def other_than_plain(self) -> Iterator[Path]:
        """Where it makes another change, or may once a value is known."""
        for path in _changed(self.before, self.kept):
            old, new = self._sides(path)
            is_given = overlaps(path, self._awaited) or not isinstance(part_at(self._configured, path), Null)
            if _is_a_label(path, new) or not (is_given or self._is_taken_out(path)):
                continue
            is_set = is_given and _sets_plainly(path, old, new) and not self._governs_another(path)
            # An echo that no write has shown yet, as in a state that Terraform wrote, is no edit.
            is_reworded = isinstance(new, str) and not is_a_pointer(path) and alike(new, old)
            if self.may_erase_a_secret or not (is_set or is_reworded or path[0] == "timeouts"):
                yield path

    def empties_part_of_a_block(self) -> bool:
        nested = (path for path in self.other_than_plain() if len(_names(path)) > 1)
        return any(self.surely_changes(path) and is_empty(part_at(self.kept, path)) for path in nested)

    def empties_an_argument(self) -> bool:
        return any(self.surely_changes(path) and is_empty(part_at(self.kept, path)) for path in self.other_than_plain())

    def is_copied(self, path: Path) -> bool:
        """Whether an argument beside it that is not configured has its old value, as `target_port` has a `port`."""
        old, beside = part_at(self.before, path), parts(part_at(self.before, path[:-1])) or {}
        others = ((*path[:-1], name) for name in beside if str(name).endswith(f"_{path[-1]}"))
        unset = (other for other in others if isinstance(part_at(self._configured, other), Null))
        return not is_empty(old) and any(str(part_at(self.before, other)) == str(old) for other in unset)

    def flags(self) -> list[Path]:
        """Those outside any block that it is configured to turn on."""
        changed = _changed(self.before, self.kept)
        return [path for path in changed if len(path) == 1 and part_at(self._configured, path) is True]

    def amounts(self) -> set[str]:
        """The last word of each number or duration that it changes, such as "ttl"."""
        sides = ((path, self._sides(path)[1]) for path in _changed(self.before, self.kept) if len(path) == 1)
        return {words_of(path)[-1] for path, new in sides if is_known(new) and str(new)[:1].isdigit()}

    def words_and_numbers(self) -> dict[Path, Value]:
        """Each that it gives a new value outside any block. A document is neither."""
        sides = {path: self._sides(path) for path in _changed(self.before, self.kept) if len(path) == 1}
        return {
            path: new
            for path, (old, new) in sides.items()
            if self.surely_changes(path) and same(new, part_at(self._configured, path)) and not alike(new, old)
            if type_of(new) in (STRING, NUMBER) and document(new) is None
        }

    def surely_changes(self, path: Path) -> bool:
        return not may_equal(*self._sides(path)) and not self._is_awaited(path)

    def is_open(self, path: Path) -> bool:
        return not is_known(part_at(self.kept, path)) or self._is_awaited(path)

    def _is_awaited(self, path: Path) -> bool:
        """The legacy SDK plans unknown blocks as absent, so the configuration is asked as well."""
        return any(path[: len(awaited)] == awaited for awaited in self._awaited)

    def _is_taken_out(self, path: Path) -> bool:
        """Of a value that is not configured. Otherwise it is one that the provider works out."""
        (old, new), attribute = self._sides(path), attribute_at(self._schema, path)
        in_a_given_map = isinstance(path[-1], MapKey) and not isinstance(part_at(self._configured, path[:-1]), Null)
        return is_known(new) and not is_empty(old) and (in_a_given_map or not (attribute and attribute.computed))

    def _governs_another(self, path: Path) -> bool:
        """A create would give that other argument a value to suit it. An update leaves the old one."""
        return self._is_bound(path) or self._is_a_switch(path) or self.is_copied(path)

    def _is_a_switch(self, path: Path) -> bool:
        """Whether it is a flag about an argument that has a value, as `external_policies` is about `policies`."""
        about = (*path[:-1], str(path[-1]).partition("_")[2])
        return type_of(self._sides(path)[1]) == BOOL and not is_empty(part_at(self.before, about))

    def _is_bound(self, path: Path) -> bool:
        """Whether it is a limit for a value that is not configured, as `max_ttl` is for `default_ttl`."""
        limit, _, rest = str(path[-1]).partition("_")
        default = (*path[:-1], f"default_{rest}")
        is_unset = isinstance(part_at(self._configured, default), Null)
        return limit in ("max", "min") and is_unset and not is_empty(part_at(self.before, default))

    def _sides(self, path: Path) -> tuple[Value, Value]:
        return part_at(self.before, path), part_at(self.kept, path)


def planned_update(place: Place) -> Update:
    before, kept = (unmark_deep(value)[0] for value in (place.change.before, place.change.expected))
    return Update(place.client.schema.block, before=before, configured=place.configured(()), kept=kept)


def without_keys(path: Path) -> Path:
    """The argument that it is in. Only that is shown, as the keys of a sensitive map are sensitive too."""
    return tuple(takewhile(lambda step: not isinstance(step, MapKey), path))


def is_a_note(path: Path) -> bool:
    return len(path) == 1 and path[0] in _NOTES


def is_a_position(path: Path) -> bool:
    return words_of(path)[-1] in _POSITIONS


def only_describes(argument: str) -> bool:
    return argument in _NOTES | _LABELS


def names_an_owner(path: Path) -> bool:
    return not {"account", "owner", "tenant"}.isdisjoint(words_of(path))


def is_a_setting(path: Path) -> bool:
    """Whether a string there only describes or sizes the object."""
    words = set(words_of(path))
    return bool((_NOTES | _SETTINGS | _AMOUNTS) & words) or ("type" in words and bool(_MACHINES & words))


def is_a_pointer(path: Path) -> bool:
    return words_of(path)[-1] in ("id", "name", "ref", "uid") or names_an_owner(path)


def words_of(path: Path) -> list[str]:
    """Of its last name or key."""
    return re.split(r"[\W_]+", next(step for step in reversed(path) if isinstance(step, str)).lower())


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


def _is_a_label(path: Path, new: Value) -> bool:
    names = _names(path)
    # An annotation with a prefix is an order to whatever owns that prefix.
    is_an_order = names[-1] == "annotations" and "/" in str(path[-1])
    return _LABELS.issuperset(names) and (isinstance(path[-1], MapKey) or not is_known(new)) and not is_an_order


def _sets_plainly(path: Path, old: Value, new: Value) -> bool:
    words, is_entry = set(words_of(path)), isinstance(path[-1], MapKey)
    if is_known(new) and is_empty(new) and not is_entry:
        return False  # The legacy SDK takes 0, false and "" for no value, and may not send them.
    if "key" in words and not is_entry and words & {"bits", "length", "size"}:
        return False  # A key has the size that it was made with.
    if isinstance(old, list) or isinstance(new, list):
        return len(path) == 1 and _only_gains_strings(old, new)
    if is_a_pointer(path) and not (is_entry and is_empty(old)):
        return len(path) == 1 and "flavor" in words
    if (depth := len(_names(path))) > 1:
        return depth == 2 and not is_entry and bool(_AMOUNTS & words) and not is_empty(old)
    if len(path) > 1:
        return is_entry
    if type_of(new) in (BOOL, NUMBER) or isinstance(old, MapValue):
        return True
    if (had := document(old)) is not None:
        return not is_known(new) or _only_edits_values(had, document(new) or new)
    return is_a_setting(path)


def _only_edits_values(old: Value, new: Value) -> bool:
    """Of a document, whose keys may be all that an API takes: some only when it creates the object."""
    for path, leaf in leaves(new):
        had = part_at(old, path)
        if not same(had, leaf):
            is_keyed = any(isinstance(step, str) for step in path)
            if not is_keyed or is_empty(had) or is_empty(leaf) or is_a_pointer(path) or "type" in words_of(path):
                return False
    return True


def _only_gains_strings(old: Value, new: Value) -> bool:
    """A document in a list may override those before it, so it is more than a gain."""
    had: list[Value] = old if isinstance(old, list) else []
    if not isinstance(new, list) or not all(item in new for item in had):
        return False
    return all(isinstance(item, str) and document(item) is None for item in new)


def _names(path: Path) -> list[str]:
    """Without indexes and keys."""
    return [step for step in path if type(step) is str]
