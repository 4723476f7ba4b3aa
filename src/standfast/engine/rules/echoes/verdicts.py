"""Echoes, once reads agree: which differences writing again would not cure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from standfast.engine.plan.model import Note
from standfast.engine.rules.echoes.differences import Difference, Reading
from standfast.engine.rules.echoes.holds import note_for, patched
from standfast.engine.rules.echoes.records import ALIKE_SECRETS, Kind, Record, Sighting, read_records, write_records
from standfast.engine.rules.echoes.rewordings import Route, any_position, innermost, rewordings, unproven, values_at
from standfast.engine.rules.likeness import alike, other_digits, same_meaning
from standfast.language.schema.paths import without_write_only
from standfast.language.values.compare import same
from standfast.language.values.model import Value
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.difference import is_empty, overlaps, part_at, strings
from standfast.providers.lifecycle.resource_object import ResourceObject, all_sensitive


class ReadBack(Struct):
    """The object to store, the value that dependents use, and what is new to say."""

    stored: ResourceObject
    visible: ResourceObject
    notes: list[Note] = []
    seen: bool = False


def with_added_keys(reading: Reading) -> list[Path]:
    """The differences that an update would cover, and that hold a document with keys added."""
    return [
        path
        for path, it in reading.differences.items()
        if not it.forcing and any(each.wanted is None for each in rewordings(it.wanted, it.read, path))
    ]


class Verdicts:
    """Judges the differences after one write.

    For an update, `before` is the object as the plan read it, and `latest` its value just before the write, if known.
    """

    def __init__(
        self, client: ResourceClient, arguments: Arguments, before: ResourceObject | None, latest: Value | None
    ) -> None:
        self._subject, self._arguments, self._before, self._latest = client, arguments, before, latest
        stored = read_records(before.echoes if before else "")
        self._records, self._rewordings = {record.path: record for record in stored.records}, stored.rewordings

    def reads_needed(self, reading: Reading) -> int:
        """Only a difference that is not held already has to be confirmed."""
        sighting = self._sighting(reading.current)
        return 1 if all(self._lasting(sighting, path, it.wanted) for path, it in reading.differences.items()) else 2

    def judge(self, written: ResourceObject, reading: Reading, untried: Mapping[Path, str] | None = None) -> ReadBack:
        """`untried` says why, at each of its paths, no update has tried to remove the keys that a create added."""
        sighting, found, untried = self._sighting(reading.current), reading.differences, untried or {}
        left = self._left_by_update(sighting, found)
        records, notes = [], []
        for path, difference in found.items():
            if old := self._lasting(sighting, path, difference.wanted):
                records.append(sighting.record(path, difference.wanted, old.kind, old.why))
                continue
            kind, why = self._verdict(sighting, path, difference, path in left)
            if path in untried:
                kind, why = "unconverged", f"the create added keys, and {untried[path]}"
            records.append(sighting.record(path, difference.wanted, kind, why))
            notes.append(note_for(sighting, records[-1], difference.wanted))
        held = {record.path: found[record.path].wanted for record in records if record.kind != "unconverged"}
        # A later write that succeeds must still know what the API does to these.
        unsettled = {record.path[0] for record in records if record.kind == "unconverged"}
        known = {name: earlier for name, earlier in self._rewordings.items() if name in unsettled}
        known = sighting.remember(held | {path: found[path].wanted for path in untried}, known)
        read = {r.path: found[r.path].read for r in records if _may_store(sighting, written, r, found[r.path])}
        stored = replace(patched(written, read), echoes=write_records(records, known))
        return ReadBack(stored, patched(written, held), notes, seen=True)

    def _sighting(self, read: ResourceObject) -> Sighting:
        return Sighting(self._subject, read, self._arguments, self._before.sensitive if self._before else ())

    def _lasting(self, sighting: Sighting, path: Path, wanted: Value) -> Record | None:
        """The hold that an update of something else has left in place, even one that changed the id."""
        record, before, now = self._records.get(path), self._before, sighting.current
        if not record or not before or record.kind == "unconverged":
            return None
        earlier: dict[Path, Value] = {("id",): part_at(before.value, ("id",))}
        # An attribute that holds the missing value may follow the configuration in other parts, as all tags do.
        holders, configured = sighting.holders(path, wanted), set(strings(self._arguments.value))
        for name in holders if record.found_in else ():
            old = part_at(before.value, (name,))
            if set(strings(part_at(now.value, (name,)))) <= {*configured, *strings(old)}:
                earlier[name,] = old
        as_before = replace(sighting, current=patched(now, earlier))
        return record if sighting.matches(record, wanted) or as_before.matches(record, wanted) else None

    def _left_by_update(self, sighting: Sighting, found: Mapping[Path, Difference]) -> set[Route]:
        """The paths, and all above them, where the update has left something that no earlier write showed."""
        if self._before is None:
            return set()
        after = sighting.current.value
        return {
            each.route[:length]
            for name, listed in sighting.rewordings({path: it.wanted for path, it in found.items()}).items()
            # With no late read, anything may have been there already.
            for before in (self._before.value, after if self._latest is None else self._latest)
            for each in unproven(listed, before, after, self._rewordings.get(name, ()))
            for length in range(len(each.route) + 1)
        }

    def _verdict(self, sighting: Sighting, path: Path, difference: Difference, left: bool) -> tuple[Kind, str]:
        before = self._before
        likeness = None if difference.forcing or left else same_meaning(difference.wanted, difference.read)
        if likeness:
            return "held", ALIKE_SECRETS if sighting.is_sensitive(path) else likeness
        if before and same(part_at(before.value, path), difference.read):
            return "unconverged", "the update left it as it was"
        if left:
            return "unconverged", "the update left a part of it as it was"
        if difference.forcing and before is None:
            unmet = _unmet(sighting, path, difference)
            return ("unmet", unmet) if unmet else ("held", "a new object came back the same way")
        return "unconverged", "it was read back so after the last write"


def _may_store(sighting: Sighting, written: ResourceObject, record: Record, difference: Difference) -> bool:
    """Whether the value read goes into the state, so that the next refresh reports no drift.

    One that lacks something never does: were it stale, a provider might not look for the rest, or delete it, again.
    """
    whole = not isinstance(difference.wanted, list | dict) or alike(difference.wanted, difference.read)
    return (
        record.kind == "held"
        and whole
        and not (is_empty(difference.read) or record.salt or record.found_in)
        and same(part_at(written.value, ("id",)), part_at(sighting.current.value, ("id",)))
    )


def _unmet(sighting: Sighting, path: Path, difference: Difference) -> str | None:
    """In what way a new object is not what was asked for, at the path or anywhere inside it."""
    block, now = sighting.client.schema.block, sighting.current.value
    config = without_write_only(block, sighting.arguments.value)
    asked: dict[Route, list[Value]] = defaultdict(list)
    for route, leaf in innermost(part_at(config, path), ()):
        asked[any_position(route)].append(leaf)
    lost = [difference.wanted] if is_empty(difference.read) and not is_empty(part_at(config, path)) else []
    for route, leaves in asked.items():
        read = values_at(difference.read, route)
        came_on = _count(True, read)
        if _count(True, leaves) > came_on or (came_on and _count(False, leaves) > len(read) - came_on):
            return "it came back the other way"
        if any(other_digits(leaf, other) for leaf in leaves if leaf not in read for other in read):
            return "it came back as another"
        if sum(not is_empty(leaf) for leaf in leaves) > sum(not is_empty(leaf) for leaf in read):
            lost += [leaf for leaf in leaves if not is_empty(leaf) and not any(alike(leaf, other) for other in read)]
    for secret in all_sensitive(block, config, sighting.arguments.sensitive):
        inner = max(path, secret, key=len)
        asked_for = part_at(config, inner)
        if overlaps(path, [secret]) and not is_empty(asked_for) and not same(asked_for, part_at(now, inner)):
            return "a sensitive value came back different"
    holders = [part_at(now, (name,)) for name in ("id", *sighting.holders(path, difference.wanted))]
    elsewhere = {text for value in (difference.read, *holders) for text in strings(value)}
    if not all(any(strings(value)) and elsewhere.issuperset(filter(None, strings(value))) for value in lost):
        return "it came back empty" if is_empty(difference.read) else "a part of it came back empty"
    return None


def _count(flag: bool, values: list[Value]) -> int:
    return sum(value is flag for value in values)
