"""The values that pass from one object to another after a shift, and may have to be unique, such as a port."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from standfast.addresses import Instance
from standfast.engine.plan.model import Action
from standfast.engine.planning.place import Place
from standfast.engine.rules.shifts.rows import Repeat, Ties, repeats_around
from standfast.engine.rules.shifts.syntax import uses_key_itself
from standfast.engine.rules.shifts.trial import Trial
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import overlaps, scalars, unknown_paths


def givers(trial: Trial) -> dict[Instance, list[Instance]]:
    """For each write, the objects that give up a value which it takes."""
    places, ties = trial.last.places.values(), Ties(trial.last.phase, trial.last.namespace)

    @cache
    def is_numbered(repeat: Repeat) -> bool:
        return bool((block := ties.block(repeat)) and uses_key_itself(ties.expressions(block)))

    def wanted(place: Place) -> Iterator[tuple[Path, str | int]]:
        """An unknown that may be made from the index is taken to come out as it was at that index."""
        yield from scalars(place.configured(()))
        unknown, occupant = unknown_paths(place.configured(())), trial.first.places.get(place.address)
        if unknown and occupant and any(map(is_numbered, repeats_around(place.address))):
            yield from ((path, value) for path, value in scalars(occupant.stored(())) if overlaps(path, unknown))

    holders: dict[object, list[Place]] = defaultdict(list)
    for place in places:
        for path, value in scalars(place.stored(())):
            holders[place.family, path, value].append(place)
    found: dict[Instance, list[Instance]] = defaultdict(list)
    for place in places:
        for path, value in wanted(place) if place.change.action is not Action.NOOP else ():
            [holder, *others] = holders.get((place.family, path, value), [place])
            if not others and holder is not place and holder.change.action is not Action.NOOP:
                found[place.address] += [] if holder.configured(path) == value else [holder.address]
    return found
