"""The stops of this rule: an edit has two readings that destroy different things, so the user chooses."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from operator import attrgetter

from standfast.addresses import Instance, Key, Resource, Target
from standfast.diagnostics import Diagnostic, first_few
from standfast.engine.plan.model import Change, PlanOptions
from standfast.engine.planning.place import Place
from standfast.engine.rules.shifts.model import ListEdit, Shift
from standfast.engine.rules.shifts.names import names_in_place
from standfast.language.values.model import Value
from standfast.language.values.paths import get_path
from standfast.providers.lifecycle.difference import strings


class Questions:
    """`origins` gives the stored address of each object that is planned at another."""

    def __init__(self, origins: Mapping[Instance, Instance], options: PlanOptions) -> None:
        self._origins, self._targeted = origins, options.partial
        self._without_shifts = f"-rules={','.join(sorted(options.rules - {'shifts'})) or 'none'}"

    def renamed_or_left(self, edit: ListEdit) -> Diagnostic:
        same_index = set(edit.left) & set(edit.joined)
        renames = {key: key for key in edit.left if key in same_index}
        others = ([key for key in keys if key not in same_index] for keys in (edit.left, edit.joined))
        renames |= zip(*others, strict=False)
        stored = _labels(edit, edit.table.stored, attrgetter("before"))
        configured = _labels(edit, edit.table.configured, attrgetter("after"))
        olds = {key: stored.get(key, f"the member that was at index {key}") for key in edit.left}
        news = {key: configured.get(key, f"the member at index {key}") for key in edit.joined}
        pairs = first_few([f"{olds[old]} is now {news[new]}" for old, new in renames.items()], 5)
        left, joined = first_few(list(olds.values()), 5), first_few(list(news.values()), 5)
        detail = (
            f"{left} left the list behind {_blocks(edit)}, {joined} joined it, and other members moved. That may be a "
            "rename. Nothing was changed. Run the commands for what you meant, then apply again.\n\n"
            f"If {pairs}, keep the objects:\n{self._commands(edit, edit.moved | renames)}\n\n"
            f"If {left} is to be destroyed, and {joined} is new:\n{self._commands(edit, {})}"
        )
        if len(edit.left) == len(edit.joined):
            detail += (
                f"\n\nIf every member was renamed where it stands, add this to the command:\n  {self._without_shifts}"
            )
        return _stop(edit.table.stored(edit.left[0]), detail)

    def follow_or_stay(self, shift: Shift, places: Mapping[Instance, Place], problem: str) -> Diagnostic:
        """`problem` completes "Objects have moved, but"."""
        if shift.edit:
            what, commands = _blocks(shift.edit), self._commands(shift.edit, shift.edit.moved, by_name=True)
        else:
            what = first_few([str(address) for address in shift.moves], 3)
            commands = "\n".join(_move(self._origins.get(old, old), new) for old, new in shift.moves.items())
        if shift.partial:
            commands = (
                "  the same command without -target and -exclude"
                if self._targeted
                else "  the same command with -target for each object that the postponed ones wait for, then without"
            )
        detail = (
            f"The objects of {what} seem to have moved to other addresses, but {problem}. Nothing was changed.\n\n"
            f"If each is to follow its name, run this, and read what the next plan replaces:\n{commands}\n\n"
            f"If each is to stay at its address and take what is configured there, as in Terraform, run the "
            f"same command with:\n  {self._without_shifts}"
        )
        return _stop({old: places[old] for old in shift.moves if old in places}, detail)

    def left_or_renamed(self, places: Mapping[Instance, Place], moves: Mapping[Instance, Instance]) -> Diagnostic:
        """`moves` take the objects that an earlier apply failed to delete out of a new member's way."""
        commands = "\n".join(_move(self._origins.get(old, old), new) for old, new in moves.items())
        detail = (
            f"An earlier apply was to destroy {first_few(list(map(str, places)), 5)} for a member that left its list, "
            "and did not get to it. Another member now has that index. Nothing was changed.\n\n"
            f"If the old objects are to be destroyed, and the member is new, run this and apply again:\n{commands}\n\n"
            f"If the member is to take them over, run the same command with:\n  {self._without_shifts}"
        )
        return _stop(places, detail)

    def _commands(self, edit: ListEdit, moves: Mapping[Key, Key], *, by_name: bool = False) -> str:
        """Make these moves, and put every other row that left past the end of the list, where it is destroyed."""
        table = edit.table
        spare = (index for index in count() if index not in table.keys and not table.stored(index))
        parked = {key: next(spare) for key in edit.left if key not in moves and key in table.keys}
        steps = list(_in_order({old: new for old, new in {**moves, **parked}.items() if old != new}, next(spare)))
        staying = {column for key in moves for column in _named_apart(table.stored(key))} if by_name else set()
        lines: dict[str, None] = {}
        for row, old, new in steps:
            for column, place in table.stored(row).items():
                if place.change.importing or (column in staying and isinstance(table.keyed_by[column].name, Resource)):
                    continue
                repeat, origin = table.keyed_by[column], self._origins.get(place.address)
                if origin or isinstance(repeat.name, Resource):
                    source = origin if origin and old == row else table.address(column, old)
                    lines[_move(source, table.address(column, new))] = None
                else:
                    lines[_move(*(Target((*repeat.module, (repeat.name, key))) for key in (old, new)))] = None
        return "\n".join(lines)


def _named_apart(row: Mapping[Instance, Place]) -> Iterator[Instance]:
    """The columns whose name stays at its index, and is not made from what another object of the row generated."""
    for column, place in row.items():
        others = (other for other in row.values() if other is not place)
        generated = {
            text for other in others for text in {*strings(other.stored(()))} - {*strings(other.configured(()))}
        }
        if any(not any(text and text in name for text in generated) for name in names_in_place(place).values()):
            yield column


def _in_order(moves: dict[Key, Key], spare: Key) -> Iterator[tuple[Key, Key, Key]]:
    """Each step is a row, where it is and where it goes. No step needs an index that is still taken."""
    arriving = {new: old for old, new in moves.items()}
    for last in [*(old for old, new in moves.items() if new not in moves), *moves]:
        if last not in moves:
            continue
        in_cycle = moves[last] in moves
        yield last, last, spare if in_cycle else moves[last]
        destination, free = moves.pop(last), last
        while (row := arriving.get(free)) in moves:
            yield row, row, moves.pop(row)
            free = row
        if in_cycle:
            yield last, spare, destination


def _move(source: object, destination: object) -> str:
    return "  " + shlex.join(["standfast", "state", "mv", str(source), str(destination)])


def _stop(places: Mapping[Instance, Place], detail: str) -> Diagnostic:
    blocks = (place.client.block for place in places.values())
    return Diagnostic("An edit has two readings", detail, next((block.range for block in blocks if block), None))


def _blocks(edit: ListEdit) -> str:
    return first_few(list(dict.fromkeys(str(column.block) for column in edit.table.keyed_by)), 3)


def _labels(
    edit: ListEdit, row_at: Callable[[Key], Mapping[Instance, Place]], side: Callable[[Change], Value]
) -> dict[Key, str]:
    """For each row, the first string that no other has in that place and that is no secret, in quotes."""
    rows, found = {key: row_at(key) for key in edit.table.rows}, dict[Key, str]()
    for column, path in edit.cells:
        places = {key: row[column] for key, row in rows.items() if column in row}
        values = {key: get_path(side(place.change), path) for key, place in places.items()}
        texts = {key: text for key, text in values.items() if isinstance(text, str)}
        counts = Counter(texts.values())
        for key, text in texts.items():
            if counts[text] == 1 and not places[key].client.secrets.holds_copy(text):
                found.setdefault(key, f'"{text}"')
    return found
