"""Whether a move gives an object's secret or id to a user that did not have it, and would not in Terraform.

`password[0]` may mean the first member's password, or the one that `app` has always had. Only a name says which.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from operator import methodcaller
from typing import TypeAlias

from msgspec import Struct

from standfast.addresses import ConfigResource, Instance, Key
from standfast.engine.nodes import Node
from standfast.engine.plan.model import Action
from standfast.engine.planning.place import Place
from standfast.engine.rules.likeness import document
from standfast.engine.rules.shifts.hidden_uses import HiddenUses
from standfast.engine.rules.shifts.imagined import Imagined
from standfast.engine.rules.shifts.names import name_matches
from standfast.engine.rules.shifts.trial import Made, Trial
from standfast.language.values.compare import same
from standfast.language.values.marks import split_marks, unmark_deep
from standfast.language.values.model import NULL, Null, Value, is_known
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import leaves, part_at, strings

# Words by where they stand. An index is no part of that, as a list of ids may be in any order.
_Words: TypeAlias = dict[Path, set[str]]
_SHORTEST = 4


class User(Struct):
    """An object or an output that takes values from moved objects. No value has marks."""

    name: Instance | str
    had: Value
    gets: Value
    gets_in_terraform: Value
    # For an object that is new: its keys, as it may take what it likes from its own row.
    keys: tuple[Key, ...] | None
    # How to work out `gets` again, and what the plan knows of it.
    imagine: Callable[[Imagined], Value]
    planned: Value


def handed_over(trial: Trial, made: Made) -> Instance | str | None:
    """The first user that gets something of a moved object, and should not."""
    matches = name_matches(trial.last.places)
    nameless, named = {}, []
    for row in made.shift.rows:
        for address in row.moves:
            place = trial.place(made.original[address])
            if not place or not place.current or place.is_surely_destroyed:
                continue
            if row.names(address) or place.address in matches:
                named.append(place)
            else:
                nameless[place.address] = place
    rows = {column.block for column in made.shift.edit.table.keyed_by} if made.shift.edit else set()
    if taker := _takes_a_named_one(trial, named, rows):
        return taker
    blocks = {address.block for address in nameless}
    users = [*_objects_using(trial, blocks), *_outputs(trial, blocks)] if nameless else []
    owners: dict[str, tuple[Key, ...]] = {}
    for address, place in nameless.items():
        owners |= dict.fromkeys(_generated(place), tuple(address.keys))
    # A user may hold only a piece or a digest of the value, which then shows by going from one user to another.
    passed_on = {word for user in users for word in _all(user.had)}
    passed_on -= {word for place in named for word in _all(place.stored(()))}
    passed_on -= {word for place in nameless.values() for word in _all(place.configured(()))}
    for user in users:
        if _disturbs(user.had, user.gets, user.gets_in_terraform):
            return user.name
        had, expected = _words(user.had), _words(user.gets_in_terraform)
        for path, words in _words(user.gets).items():
            new = words - had[path] - expected[path]
            if any(owners[word] != user.keys if word in owners else word in passed_on for word in new):
                return user.name
    # A user may hold what belongs to one that left.
    left = (place for place in trial.last.places.values() if place.address.block in blocks and not place.arguments)
    hidden = HiddenUses(trial, nameless, set(owners).union(*map(_generated, left)), rows)
    for user in users:
        values = user.had, user.gets, user.gets_in_terraform, user.imagine
        if not (isinstance(user.name, Instance) and user.name.block in rows) and (
            hidden.may_get_another(user.had, user.planned)
            or (is_known(user.gets) and hidden.picks_another(*values))
            or hidden.relabels(*values)
        ):
            return user.name
    return None


def _takes_a_named_one(trial: Trial, named: list[Place], rows: Container[ConfigResource]) -> Instance | str | None:
    """A user outside the rows may come to another object. It must not get its secret, nor take it from another user."""
    blocks, original = {place.address.block for place in named}, trial.originals()
    users = [*_objects_using(trial, blocks), *_outputs(trial, blocks)] if named else []
    outside = [user for user in users if not (isinstance(user.name, Instance) and user.name.block in rows)]
    if not outside:
        return None
    worded = [(user, _words(user.had), _words(user.gets), _words(user.gets_in_terraform)) for user in outside]
    given_up = {word for _, had, gets, _ in worded for path, words in had.items() for word in words - gets[path]}
    secrets = {word for place in named for word in _secrets(place)}
    # Terraform gives the same name too, but to a new and empty object.
    unmoved = (trial.first.places.get(original.get(place.address, place.address)) for place in named)
    remade = (place for place in unmoved if place and place.is_destroyed)
    counts = Counter(word for place in remade for word in _all(place.stored(())))
    for user, had, gets, expected in worded:
        for path, words in gets.items():
            for word in words - had[path]:
                as_in_terraform = word in expected[path] and counts[word] != 1
                if not as_in_terraform and (word in given_up or (word in secrets and had[path])):
                    return user.name
    return None


def _secrets(place: Place) -> set[str]:
    value, marked = split_marks(place.change.before)
    return {word for path in marked for word in _all(part_at(value, path))} & _generated(place)


def _disturbs(had: Value, gets: Value, expected: Value, *, in_text: bool = False) -> bool:
    """Whether the move changes a value that Terraform leaves as it is, however that was made from the objects."""
    if isinstance(had, dict) and isinstance(gets, dict) and isinstance(expected, dict):
        shared = had.keys() & gets.keys() & expected.keys()
        return any(_disturbs(had[key], gets[key], expected[key], in_text=in_text) for key in shared)
    if isinstance(had, list) and isinstance(gets, list) and isinstance(expected, list):
        # A list of all the objects grows, shrinks and is reordered with them.
        if not len(had) == len(gets) == len(expected) or (not in_text and _members(had) == _members(gets)):
            return False
        return any(_disturbs(*each, in_text=in_text) for each in zip(had, gets, expected, strict=True))
    if isinstance(had, Null) or same(had, gets):
        return False
    documents = [document(text) if isinstance(text, str) else None for text in (had, gets, expected)]
    if len(found := [inner for inner in documents if inner is not None]) == len(documents):
        return _disturbs(*found, in_text=True)
    return same(had, expected)


def _members(items: Iterable[Value]) -> list[list[str]]:
    return sorted(sorted(strings(item)) for item in items)


def _objects_using(trial: Trial, blocks: set[ConfigResource]) -> Iterator[User]:
    # One that only the move would destroy stops the plan instead.
    doomed = {trial.now.get(address, address) for address in trial.newly_destroyed()}
    graph, passes = trial.last.phase.graph, (Imagined(trial.last), Imagined(trial.first))
    for address, place in trial.last.places.items():
        if not place.arguments or address in doomed or blocks.isdisjoint(graph.ancestors(address.block)):
            continue
        keys, arguments = tuple(address.keys), methodcaller("arguments", address)
        gets, expected = map(arguments, passes)
        planned = place.configured(())
        yield User(address, place.stored(()), gets, expected, None if place.current else keys, arguments, planned)
        if place.change.action in (Action.CREATE, Action.REPLACE):
            commands = methodcaller("commands", address)
            yield User(address, NULL, commands(passes[0]), commands(passes[1]), keys, commands, NULL)


def _outputs(trial: Trial, blocks: set[ConfigResource]) -> Iterator[User]:
    using = trial.last.phase.graph.downstream(map(Node.of, blocks))
    for name, stored in trial.first.inputs.stored.outputs.items():
        if all(Node("output", (), name) in nodes for nodes in (using, trial.first.passed, trial.last.passed)):
            gets, unshifted = (unmark_deep(each.namespace.output((), name))[0] for each in (trial.last, trial.first))
            yield User(f"output.{name}", stored.value, gets, unshifted, None, methodcaller("output", name), gets)


def _generated(place: Place) -> set[str]:
    return _all(place.stored(())) - _all(place.configured(()))


def _all(value: Value) -> set[str]:
    return {word for text in strings(value) for word in _split(text)}


def _words(value: Value) -> _Words:
    found: _Words = defaultdict(set)
    for path, text in _texts(value, ()):
        found[path].update(_split(text))
    return found


def _texts(value: Value, outer: Path) -> Iterator[tuple[Path, str]]:
    for path, leaf in leaves(value):
        where = (*outer, *(step for step in path if not isinstance(step, int)))
        for text in strings(leaf):
            inner = document(text)
            yield from [(where, text)] if inner is None else _texts(inner, where)


def _split(text: str) -> list[str]:
    """A whole value counts too, as a password may be nothing but short runs between signs."""
    return [word for word in {*text.split(), *re.findall(r"[\w-]+", text)} if len(word) >= _SHORTEST]
