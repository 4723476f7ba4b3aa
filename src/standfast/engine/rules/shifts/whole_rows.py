"""A shift needs all of a row in one round, so the objects in a row with postponed ones are postponed too."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Set

from standfast.addresses import Instance, ProviderConfig
from standfast.engine.planning.place import Place
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.shifts.finder import any_string_moved
from standfast.engine.rules.shifts.rows import Ties


def split_lists(
    real: PlanPass, provisional: Mapping[Instance, Place], postponed: Set[Instance], waiting: Iterable[ProviderConfig]
) -> Iterator[tuple[Set[Instance], Set[Instance]]]:
    """The planned and the postponed objects of each list whose members seem to have moved.

    The settings of the `waiting` providers must be known by the next round, so a list that they come from is left out.
    """
    places = {**real.places, **provisional}
    if not any_string_moved(places):
        return
    sources = {block for config in waiting for block in real.phase.graph.behind_provider(config)}
    for table in Ties(real.phase, real.namespace).tables(real.inventory.state.objects, places, set()):
        members = {place.address: place for row in table.rows.values() for place in row.values()}
        now, later = members.keys() - postponed, members.keys() & postponed
        if now and later and any_string_moved(members) and all(address.block not in sources for address in now):
            yield now, later
