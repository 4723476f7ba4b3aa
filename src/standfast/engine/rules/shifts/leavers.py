"""A leaver's objects wait past the end of the list. If their delete fails, a new member may get that index."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain

from standfast.addresses import Instance, Key
from standfast.diagnostics import Diagnostic
from standfast.engine.planning.place import Place
from standfast.engine.rules.shifts.matching import LEFT, mark_of
from standfast.engine.rules.shifts.names import names_in_place
from standfast.engine.rules.shifts.questions import Questions
from standfast.engine.rules.shifts.rows import repeats_around
from standfast.engine.rules.shifts.trial import Trial


def inheritances(trial: Trial) -> Iterator[Diagnostic]:
    """A stop, if such an object would pass to a member that is not the one it remembers."""
    last, moved = trial.last, set(trial.now.values())
    waiting = [
        (place, set(place.current.left_with) - {LEFT})
        for address, place in last.places.items()
        if place.current and LEFT in place.current.left_with
        if place.arguments and address not in moved and not place.is_surely_destroyed
        if any(isinstance(key, int) for key in address.keys)
    ]
    marks: dict[Key, set[str]] = defaultdict(set)
    for address, place in last.places.items() if waiting else ():
        for repeat in repeats_around(address):
            column = repeat.with_key(address, None)
            marks[repeat.key_of(address)] |= {mark_of((column, path), leaf) for path, leaf in place.configured_leaves()}
    # The other marks may be of a block that has had another label since.
    holders = Counter(chain(*marks.values()))
    back = [own for place, own in waiting if any(holders[it] == 1 for it in own.intersection(_name_marks(place)))]
    unsure = ((place, own) for place, own in waiting if own not in back)
    taken = [place for place, own in unsure if not any(own <= marks[key] for key in place.address.keys)]
    if taken:
        beyond = 1 + max(key for address in last.places for key in address.keys if isinstance(key, int))
        places = {place.address: place for place in taken}
        moves = {place.address: _past_the_end(place, beyond) for place in taken}
        yield Questions(last.inventory.origins, last.inputs.options).left_or_renamed(places, moves)


def _name_marks(place: Place) -> Iterator[str]:
    """Of the names that it has, and that its address asks for."""
    for path, name in names_in_place(place).items():
        for repeat in repeats_around(place.address):
            yield mark_of((repeat.with_key(place.address, None), path), name)


def _past_the_end(place: Place, beyond: int) -> Instance:
    address = place.address
    indexes = [(repeat, key) for repeat in repeats_around(address) if isinstance(key := repeat.key_of(address), int)]
    repeat, index = indexes[-1]
    return repeat.with_key(address, beyond + index)
