"""Finding the objects whose address moved. A wrong move is as bad as a needless destroy, so it takes evidence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from ipaddress import ip_interface
from itertools import chain, count

from msgspec.structs import replace

from standfast.addresses import Instance, Key, key_order
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action
from standfast.engine.planning.place import Place, texts
from standfast.engine.rules.likeness import may_be_document
from standfast.engine.rules.naming import naming_of
from standfast.engine.rules.shifts.candidates import Candidates, Limits, Planned, overrules_moved_block
from standfast.engine.rules.shifts.matching import Cell, KeyedPaths, RowMatch, RowMatcher
from standfast.engine.rules.shifts.members import Member, members_of
from standfast.engine.rules.shifts.model import ListEdit, RowMove, Shift
from standfast.engine.rules.shifts.renames import renamed_modules, renamed_objects
from standfast.engine.rules.shifts.rows import Table, Ties, repeats_around
from standfast.engine.rules.shifts.unseen import unseen_obstacle
from standfast.providers.lifecycle.difference import leaves, parts, strings

# A text of this length, such as the id "none", may be in another by chance.
_CHANCE = 4


def find_shifts(phase: Phase, planned: Planned, limits: Limits) -> list[Shift]:
    """No two touch one address. Planning them may reveal more."""
    if not (limits.imported or any_string_moved(planned.places) or _any_echoed_document_changes(planned.places)):
        return []
    candidates = Candidates(phase, planned, limits)
    for kind in (_Finder(candidates, planned).in_tables(), renamed_modules(candidates), renamed_objects(candidates)):
        found, touched = [], set[Instance]()
        for shift in kind:
            if shift.identity not in limits.refused and touched.isdisjoint(ends := [*chain(*shift.moves.items())]):
                touched.update(ends)
                found.append(shift)
        if found:
            return found
    return []


def any_string_moved(places: Mapping[Instance, Place]) -> bool:
    """Whether an address now asks for a string that another object of its type has. In most plans none does."""
    changing = [place for place in places.values() if place.change.action is not Action.NOOP]
    if len(changing) < 2:
        return False
    wanted = {
        (place.family, path, asked)
        for place in changing
        for path, leaf in place.configured_leaves()
        if (asked := texts(leaf)) and asked != texts(place.stored(path))
    }
    return bool(wanted) and any(
        (place.family, path, texts(leaf)) in wanted for place in changing for path, leaf in leaves(place.stored(()))
    )


def _any_echoed_document_changes(places: Mapping[Instance, Place]) -> bool:
    """Such a document is stored in other words than any address asks for, so a move does not show in its string."""
    echoing = (it for it in places.values() if it.current and it.current.echoes and it.change.action is not Action.NOOP)
    return any(may_be_document(text) for place in echoing for text in strings(place.stored(())))


class _Finder:
    def __init__(self, candidates: Candidates, planned: Planned) -> None:
        self._phase = phase = candidates.phase
        self._candidates, self._planned, self._limits, self._places = (
            candidates,
            planned,
            candidates.limits,
            planned.places,
        )
        self._ties = Ties(phase, planned.namespace)
        self._keyed = KeyedPaths(phase, planned.namespace, planned.values)
        # Repeats with an object that the plan leaves out.
        unplanned = (
            a for a in planned.stored if a.resource.mode == "managed" and not a.deposed and a not in self._places
        )
        self._unplanned = {repeat for address in unplanned for repeat in repeats_around(address)}

    def in_tables(self) -> Iterator[Shift]:
        """Rows that take another key in their own blocks."""
        for table in self._ties.tables(self._planned.stored, self._places, self._limits.done):
            changing = [key for key, row in table.rows.items() if any(map(_changes, row.values()))]
            if len(changing) < 2:
                continue
            members = members_of(table, self._phase, self._ties)
            matcher = RowMatcher(table, members, self._keyed)
            matches = matcher.by_name(self._candidates.names)
            olds, news = {match.old for match in matches}, {match.new for match in matches}
            matches += [match for match in matcher.by_member() if match.old not in olds and match.new not in news]
            matches = [match for match in matches if not self._is_declared(table, match)]
            if shift := self._of_list(table, matcher, members, matches):
                yield shift
            for match in matches:
                if match.old != match.new and not _between_indexes(match):
                    yield from self._of_key(table, match, members[match.new])

    def _of_list(
        self, table: Table, matcher: RowMatcher, members: Mapping[Key, Member], matches: list[RowMatch]
    ) -> Shift | None:
        matches = [match for match in matches if _between_indexes(match)]
        if all(match.old == match.new for match in matches):
            return None
        _leave_those_moved_by_hand(table, matches)
        cells = list(dict.fromkeys(cell for match in matches if match.old != match.new for cell in match.cells))
        left, joined = self._unmatched(table, matches, cells)
        matches += matcher.by_memory(left, joined)
        left, joined = self._unmatched(table, matches, cells)
        moving = [match for match in matches if match.old != match.new]
        if not (left or joined) and all(_is_a_plain_update(table, match) for match in moving):
            return None
        edit = ListEdit(table, {match.old: match.new for match in moving}, left, joined, cells)
        shift = Shift(frozenset(table.repeats), [_row_move(table, match, members[match.new]) for match in moving], edit)
        split = _evict(shift, edit, matcher, moving)
        for key in joined:
            addresses = (place.address for place in table.configured(key).values())
            shift.joining |= dict.fromkeys(addresses, matcher.marks(key, cells, Place.configured))
        arriving = edit.moved.values()
        if (
            split
            or len({match.old for match in matches}) < len(matches)
            or len({match.new for match in matches}) < len(matches)
        ):
            shift.obstacle = "the names of objects that belong together have moved apart"
        elif any(matcher.has_unused_name(match.new) for match in moving) and self._candidates.strangers(
            shift.rows[0].moves
        ):
            shift.obstacle = "no object holds the `name` of its member, so nothing shows whose it is"
        elif _shares_an_object(edit):
            shift.obstacle = "one that left has the very object that one which stays has, and would delete it"
        elif _overlap(edit, shift.rows):
            shift.obstacle = "one that left shares a member with one that stays, and its delete may undo that"
        elif not self._unplanned.isdisjoint(table.repeats) or not all(self._is_planned(table, new) for new in arriving):
            shift.obstacle, shift.partial = "the plan leaves out objects that belong with them", True
        else:
            unseen = unseen_obstacle(self._phase, self._ties, table, edit.moved)
            shift.obstacle = self._candidates.obstacle(shift.moves) or unseen
        renamed = (
            table.rows[key].get(column) for m in moving if m.named for key in (m.new, m.old) for column, _ in m.cells
        )
        shift.misnamed = next((place for place in renamed if place and self._takes_a_name(place)), None)
        return shift

    def _unmatched(self, table: Table, matches: list[RowMatch], cells: list[Cell]) -> tuple[list[Key], list[Key]]:
        """The indexes whose member left, and those that a member joined at."""
        olds, news = {match.old for match in matches}, {match.new for match in matches}
        for key in table.keys.keys() - olds - news:
            row = table.stored(key)
            telling = [row[column] for column, _ in cells if column in row]
            marked = any(place.current and place.current.left_with for place in row.values())
            declared = any(self._was_placed(place.address) for place in row.values())
            if row and (declared or not (any(map(_changes, telling)) or (marked and not telling))):
                olds.add(key)
                news.add(key)
        left = [key for key in table.rows if isinstance(key, int) and key not in olds and table.stored(key)]
        return sorted(left, key=key_order), [key for key in table.keys if key not in news]

    def _of_key(self, table: Table, match: RowMatch, member: Member) -> Iterator[Shift]:
        """From `count` to `for_each` or back, or from one string key to another."""
        row = replace(_row_move(table, match, member), across=True)
        free = not table.stored(match.new) and all(self._places[old].is_surely_destroyed for old in row.moves)
        whole = self._unplanned.isdisjoint(table.repeats) and self._is_planned(table, match.new)
        # A string key says whose an object is, or which generation: a secret does not follow a name to another key.
        rekeyed = isinstance(match.old, str) and isinstance(match.new, str)
        doubtful = rekeyed and (
            not match.named
            or self._candidates.strangers(row.moves)
            or not all(map(self._candidates.is_comparable, row.moves.items()))
        )
        possible = free and whole and not (doubtful or self._candidates.obstacle(row.moves))
        if possible and not unseen_obstacle(self._phase, self._ties, table, {match.old: match.new}):
            yield Shift((frozenset(table.repeats), match.old), [row])

    def _is_planned(self, table: Table, key: Key) -> bool:
        own = (column for column, repeat in table.keyed_by.items() if repeat.name == column.resource)
        return bool(table.configured(key)) and all(column in table.configured(key) for column in own)

    def _is_declared(self, table: Table, match: RowMatch) -> bool:
        moves = {place.address: table.address(column, match.new) for column, place in table.stored(match.old).items()}
        return match.old != match.new and any(
            overrules_moved_block(*move, self._limits.declared) for move in moves.items()
        )

    def _was_placed(self, address: Instance) -> bool:
        return overrules_moved_block(address, address, self._limits.declared)

    def _takes_a_name(self, place: Place) -> bool:
        block = place.client.block
        return place.change.action is Action.UPDATE and not (
            block and (block.ignore_changes or block.ignore_all_changes)
        )


def _leave_those_moved_by_hand(table: Table, matches: list[RowMatch]) -> None:
    """A row may lack its password because `state mv` has put that where the row is going, as Terraform needs.

    Such an object belongs to no stored row, unless one that is stored beside it holds its value.
    """
    matched = {match.old for match in matches}
    for match in (match for match in matches if match.new not in matched):
        there, own = table.stored(match.new), table.stored(match.old)
        for column, place in there.items():
            if column not in own and not _changes(place) and not (place.current and place.current.left_with):
                made = set(strings(place.stored(()))) - set(strings(place.configured(())))
                beside = (text for other in there.values() if other is not place for text in strings(other.stored(())))
                if not any(value in text for text in beside for value in made if len(value) > _CHANCE):
                    table.rows[match.new][column] = replace(place, current=None)


def _evict(shift: Shift, edit: ListEdit, matcher: RowMatcher, moving: list[RowMatch]) -> bool:
    """Give the rows that are in the way an index past the end. True if one holds the name of the member to come."""
    table, arriving, split = edit.table, {match.new: match for match in moving}, False
    taken = {*table.keys, *edit.left}
    free = (index for index in count() if index not in taken and (index in edit.moved or not table.stored(index)))
    for key in (key for key in edit.left if key in arriving):
        index, marks, coming = next(free), matcher.marks(key, edit.cells, Place.stored), table.stored(arriving[key].old)
        for column, place in table.stored(key).items():
            # A failed apply can leave a row in two parts. This one is then where the other is going.
            if matcher.has_name_of_member(place, arriving[key]):
                split |= column in coming
            else:
                shift.evicted[place.address], shift.marks[place.address] = table.address(column, index), marks
    return split


def _shares_an_object(edit: ListEdit) -> bool:
    """Two members of one team may each declare the team's policy, and an API may let both create it."""

    def identities(keys: Iterable[Key]) -> Iterator[object]:
        for place in (place for key in keys for place in edit.table.stored(key).values()):
            block, stored = place.client.schema.block, place.stored(())
            required = [texts(place.stored((name,))) for name, each in block.attributes.items() if each.required]
            # Objects that no argument names, such as timestamps, may only happen to be alike.
            named = bool(naming_of(block, stored).names)
            if named or any(required):
                yield place.family, texts(stored)
            # An argument that is left out of such an id may mean nothing to the API. For collections, see `_overlap`.
            for id in texts(place.stored(("id",))):
                if named or any(text in id for text in chain(*required)):
                    collections = (part for part in (parts(stored) or {}).values() if isinstance(part, list | dict))
                    yield place.family, id, *map(texts, collections)

    return not set(identities(edit.left)).isdisjoint(identities(edit.table.rows.keys() - set(edit.left)))


def _overlap(edit: ListEdit, rows: list[RowMove]) -> bool:
    """Whether rows that only a collection tells apart have a member of it in common, as two grants may."""
    table, columns = edit.table, {(column, path[:1]) for column, path in edit.cells}

    def members(keys: Iterable[Key]) -> set[tuple[Cell, str]]:
        held = (
            (cell, place.stored(cell[1]))
            for key in keys
            for cell in columns
            if (place := table.stored(key).get(cell[0]))
        )
        return {(cell, text) for cell, value in held if isinstance(value, list) for text in texts(value)}

    nameless = not any(row.names(row.witness) for row in rows)
    # An empty collection often stands for all.
    filled = {frozenset(cell for cell, _ in members([key])) for key in (*edit.left, *edit.moved)}
    return nameless and bool(edit.left) and (len(filled) > 1 or not members(edit.left).isdisjoint(members(edit.moved)))


def _changes(place: Place) -> bool:
    return place.change.action is not Action.NOOP


def _between_indexes(match: RowMatch) -> bool:
    return isinstance(match.old, int) and isinstance(match.new, int)


def _row_move(table: Table, match: RowMatch, member: Member) -> RowMove:
    row = table.stored(match.old)
    moves = {place.address: table.address(column, match.new) for column, place in row.items()}
    confirming = [(row[column].address, path) for column, path in match.cells if column in row and not match.named]
    witness = next((row[column].address for column, _ in match.cells if column in row), next(iter(moves)))
    by_ip = any(_is_made_for_an_ip(table, match, cell, member) for cell in match.cells if cell[0] in row)
    return RowMove(moves, witness, match.evidence, named=match.named, confirming=confirming, member=member, by_ip=by_ip)


def _is_made_for_an_ip(table: Table, match: RowMatch, cell: Cell, member: Member) -> bool:
    """An address that can be changed in place is only a setting."""
    places = [place for key in (match.old, match.new) if (place := table.stored(key).get(cell[0]))]
    try:
        [text] = texts(places[0].stored(cell[1]))
        ip_interface(text)
    except ValueError:
        return False
    return text in member.own and all(place.is_surely_destroyed for place in places)


def _is_a_plain_update(table: Table, match: RowMatch) -> bool:
    """Two objects that swap a setting, such as a size, have not swapped places."""
    row = table.stored(match.old)
    a_name = match.named or any("name" in str(step).casefold() for _, path in match.cells for step in path)
    return not a_name and len(row) == 1 and all(place.is_kept for place in row.values())
