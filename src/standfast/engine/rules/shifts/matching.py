"""Which stored row each member of a list has: by an object's name, or by objects that confirm the whole member."""

from __future__ import annotations

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from msgspec import Struct

from standfast.addresses import Instance, Key, ModuleInstance, Resource
from standfast.diagnostics import Error
from standfast.engine.namespace import Namespace
from standfast.engine.phase import Phase
from standfast.engine.planning.place import Place, texts
from standfast.engine.repetition import unknown_bindings
from standfast.engine.rules.likeness import added_keys, document
from standfast.engine.rules.shifts.members import Member
from standfast.engine.rules.shifts.names import Match, quoted
from standfast.engine.rules.shifts.rows import Table, provisioner_expressions
from standfast.language.evaluate.references import references
from standfast.language.evaluate.scope import Scope
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import NULL, Value
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import leaves, overlaps, part_at, unknown_paths
from standfast.providers.lifecycle.resource_object import all_sensitive

# An argument of one column of a table.
Cell: TypeAlias = tuple[Instance, Path]
# Among the marks of an object whose member left, as against one of a row that was half made.
LEFT = "left"


class RowMatch(Struct):
    """The row stored under `old` belongs under `new`, which may be the same key. `cells` show it."""

    old: Key
    new: Key
    cells: list[Cell]
    named: bool
    evidence: str


class KeyedPaths(Namespace):
    """Evaluates with no instance knowing its key, so that what comes out unknown is derived from one."""

    def __init__(self, phase: Phase, real: Namespace, values: Mapping[Instance, Value]) -> None:
        super().__init__(phase.run, phase.schemas, phase.graph, self._outside_repeated_modules, phase.functions)
        self._real, self._values = real, values
        self._paths: dict[tuple[ModuleInstance, Resource], list[Path]] = {}

    def leaves(self, place: Place) -> list[tuple[Path, Value]]:
        """The known arguments that are derived from a key."""
        address, block = place.address, place.client.block
        assert block
        if (address.module, address.resource) not in self._paths:
            try:
                scope = self.scope(address.module).bind(unknown_bindings(block))
                paths = unknown_paths(unmark_deep(self.body(block.body, place.client.schema.block, scope))[0])
            except Error:
                paths = []
            self._paths[address.module, address.resource] = paths
        paths = self._paths[address.module, address.resource]
        return [(path, leaf) for path, leaf in place.configured_leaves() if overlaps(path, paths)]

    def expansion(self, module: ModuleInstance, name: Resource | str) -> dict[Key, dict[str, Value]]:
        return self._real.expansion(module, name)

    def _outside_repeated_modules(self, address: Instance) -> Value | None:
        return self._values.get(address) if all(key is None for _, key in address.module) else None

    def _call_scope(self, module: ModuleInstance) -> Scope:
        call = self.module(module[:-1]).calls[module[-1][0]]
        return self.scope(module[:-1]).bind(unknown_bindings(call), call.name)


class RowMatcher:
    def __init__(self, table: Table, members: Mapping[Key, Member], keyed: KeyedPaths) -> None:
        self._table, self._members, self._keyed = table, members, keyed
        self._holders: dict[Cell, dict[object, set[Key]]] = {}
        self._in_documents: dict[Cell, dict[tuple[Path, str], list[Key]]] = {}

    def by_name(self, names: Mapping[Instance, Match]) -> list[RowMatch]:
        """One for each pair of keys. A row with two names that lead apart has two."""
        found: dict[tuple[Key, Key], RowMatch] = {}
        for old, row in self._table.rows.items():
            for column, place in row.items():
                if (match := names.get(place.address)) and (new := self._key_in(column, match.destination)) is not None:
                    entry = found.setdefault((old, new), RowMatch(old, new, [], True, match.evidence))
                    entry.cells.append((column, match.path))
        # A name that is made from another object of the row, or from the index, stays wherever the row is.
        telling = {cell for match in found.values() if match.old != match.new for cell in match.cells}
        return [match for match in found.values() if not telling.isdisjoint(match.cells)]

    def by_member(self) -> list[RowMatch]:
        """Nothing if two members or two rows look alike, as their strings are then no identity."""
        if len({frozenset(member.words) for member in self._members.values()}) < len(self._members):
            return []
        found = [match for new in self._table.keys for match in self._confirming(new)]
        if len({match.old for match in found}) < len(found) or len({match.new for match in found}) < len(found):
            return []
        moved = [match for match in found if match.old != match.new]
        cells = list(dict.fromkeys(cell for match in moved for cell in match.cells))
        stored = Counter(seen for key in self._table.rows if any(seen := tuple(self._stored(key, c) for c in cells)))
        return found if all(count == 1 for count in stored.values()) else []

    def by_memory(self, olds: Iterable[Key], news: Iterable[Key]) -> list[RowMatch]:
        """Rows that a failed apply left half deleted or half made, whose member is in the list."""
        holders: dict[str, set[Key]] = defaultdict(set)
        marks = {
            old: {mark for p in self._table.stored(old).values() if p.current for mark in p.current.left_with} - {LEFT}
            for old in olds
        }
        for new in news if any(marks.values()) else ():
            for column, place in self._table.configured(new).items():
                for path, leaf in place.configured_leaves():
                    holders[mark_of((column, path), leaf)].add(new)
        fits = {old: set.intersection(*(holders[mark] for mark in own)) for old, own in marks.items() if own}
        claims = Counter(new for found in fits.values() for new in found)
        evidence = "its member is back in the list"
        return [
            RowMatch(old, new, [], True, evidence)
            for old, (new, *more) in _nonempty(fits)
            if not more and claims[new] == 1
        ]

    def marks(self, key: Key, cells: Iterable[Cell], side: Callable[[Place, Path], Value]) -> tuple[str, ...]:
        """Hashes of what tells this row's member from the others, as stored or as configured. Secrets are left out."""
        row = self._table.rows.get(key, {})
        return tuple(
            sorted(
                mark_of((column, path), side(place, path))
                for column, path in cells
                if (place := row.get(column)) and texts(side(place, path)) and not _is_secret(place, path)
            )
        )

    def has_unused_name(self, key: Key) -> bool:
        """Whether the member has a `name` that no object holds. Its objects may then be changing hands."""
        member = self._members[key]
        given = (leaf for place in self._table.configured(key).values() for _, leaf in place.configured_leaves())
        return not set(member.name) <= {word for leaf in given if member.name for word in member.words_in(leaf)}

    def has_name_of_member(self, place: Place, match: RowMatch) -> bool:
        """Whether the object at the place already holds the name of the member that is matched to that key."""
        member, row = self._members[match.new], self._table.configured(match.new)
        if match.named:
            name = member.own & {word for c, path in match.cells for word in member.words_in(row[c].configured(path))}
        else:
            name = set(member.name) or (member.own if len(member.own) == 1 else set())
        keyed = self._keyed.leaves(place) if name and place.arguments else ()
        return any(name <= member.words_in(leaf) for path, leaf in keyed if texts(leaf) == texts(place.stored(path)))

    def _confirming(self, new: Key) -> list[RowMatch]:
        member = self._members[new]
        if not member.known or not member.strings:
            return []
        # For each word of the member, the arguments that carry it.
        carriers: dict[str, list[tuple[Cell, Place, Value]]] = {word: [] for word in member.words}
        for column, place in self._table.configured(new).items():
            for path, leaf in () if _has_a_script_for_any_member(place) else self._keyed.leaves(place):
                for word in member.words_in(leaf):
                    carriers[word].append(((column, path), place, leaf))
        if not all(carriers.values()):
            return []
        # Numbers are often read back in other units, so they are left to the plan at the new address.
        holders = [[(cell, self._holding(cell, leaf)) for cell, _, leaf in carriers[word]] for word in member.strings]
        rarest = min(holders, key=lambda found: sum(len(keys) for _, keys in found))
        matches = []
        for old in set[Key]().union(*(keys for _, keys in rarest)):
            confirming = [[cell for cell, keys in found if old in keys] for found in holders]
            row, wanted = self._table.stored(old), self._table.configured(new)
            cells = sorted({cell for found in confirming for cell in found}, key=str)
            shown = [(column, path) for column, path in cells if not _is_secret(wanted[column], path)]
            if all(confirming) and shown:
                column, path = shown[0]
                evidence = f"{quoted(row[column], path, wanted[column])} has moved to this place in the list"
                cells.sort(key=lambda cell: cell != shown[0])
                cells += [carriers[word][0][0] for word in member.words - member.strings]
                matches.append(RowMatch(old, new, cells, False, evidence))
            if len(matches) > 1:
                break
        return matches

    def _holding(self, cell: Cell, leaf: Value) -> set[Key]:
        if cell not in self._holders:
            self._holders[cell] = defaultdict(set)
            for key, row in self._table.rows.items():
                if not _has_drifted(row.get(cell[0]), cell[1]):
                    self._holders[cell][self._stored(key, cell)].add(key)
        return (self._holders[cell].get(texts(leaf)) or self._holding_document(cell, leaf)) if texts(leaf) else set()

    def _holding_document(self, cell: Cell, leaf: Value) -> set[Key]:
        """The rows that have this document in other words, or with keys added, and a record of an echo."""
        (column, path), rows = cell, self._table.rows
        if not (wanted := _strings_in_document(leaf)):
            return set()
        if cell not in self._in_documents:
            self._in_documents[cell] = defaultdict(list)
            for key, row in rows.items():
                if (place := row.get(column)) and place.current and place.current.echoes:
                    for entry in _strings_in_document(place.stored(path)):
                        self._in_documents[cell][entry].append(key)
        rarest = min((self._in_documents[cell][entry] for entry in wanted), key=len)
        return {key for key in rarest if added_keys(leaf, rows[key][column].stored(path)) is not None}

    def _stored(self, key: Key, cell: Cell) -> tuple[str, ...]:
        place = self._table.rows[key].get(cell[0])
        return texts(place.stored(cell[1])) if place else ()

    def _key_in(self, column: Instance, place: Place) -> Key:
        """None if the place is in another column."""
        repeat, address = self._table.keyed_by[column], place.address
        return (
            repeat.key_of(address)
            if address.block == column.block and repeat.with_key(address, None) == column
            else None
        )


def _has_drifted(place: Place | None, path: Path) -> bool:
    """A value that someone has changed behind our back does not say whose object this is."""
    if not (place and place.current) or place.current.previous is None:
        return False
    return texts(part_at(place.current.previous, path)) not in ((), texts(place.stored(path)))


def _has_a_script_for_any_member(place: Place) -> bool:
    """The arguments of such an object say only when its provisioner is to run, and not for whom."""
    block = place.client.block
    if not block or not block.provisioners:
        return False
    in_repeated_module = any(key is not None for _, key in place.address.module)
    own = {"self", "count", "each", *(["var"] if in_repeated_module else [])}
    return own.isdisjoint(used.kind for scoped in provisioner_expressions(block) for used in references(*scoped))


def _strings_in_document(text: Value) -> list[tuple[Path, str]]:
    return [(path, leaf) for path, leaf in leaves(document(text) or NULL) if isinstance(leaf, str)]


def _nonempty(fits: Mapping[Key, set[Key]]) -> list[tuple[Key, set[Key]]]:
    return [(old, found) for old, found in fits.items() if found]


def _is_secret(place: Place, path: Path) -> bool:
    block, current, arguments = place.client.schema.block, place.current, place.arguments
    stored = all_sensitive(block, current.value, current.sensitive) if current else ()
    configured = all_sensitive(block, arguments.value, tuple(arguments.marks)) if arguments else ()
    return overlaps(path, [*stored, *configured])


def mark_of(cell: Cell, value: Value) -> str:
    return hashlib.sha256(repr((str(cell[0]), cell[1], texts(value))).encode()).hexdigest()[:16]
