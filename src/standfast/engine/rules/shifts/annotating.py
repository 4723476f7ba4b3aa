"""Writing the shifts that were made into the changes: the evidence, and the order that they call for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from standfast.addresses import ConfigResource, Instance
from standfast.engine.graph import Graph
from standfast.engine.nodes import Node
from standfast.engine.plan.model import Action, Note
from standfast.engine.rules.scripts import has_script
from standfast.engine.rules.shifts.finder import any_string_moved
from standfast.engine.rules.shifts.givers import givers
from standfast.engine.rules.shifts.matching import LEFT
from standfast.engine.rules.shifts.names import name_matches
from standfast.engine.rules.shifts.trial import Trial

# A new object waits for no more deletes than this.
_MOST_AWAITED = 20


def annotate(trial: Trial) -> None:
    evidence = {made.original[a]: row.reason(a) for made in trial.made for row in made.shift.rows for a in row.moves}
    marks = {made.original[a]: marks for made in trial.made for a, marks in made.shift.marks.items()}
    evicted: dict[ConfigResource, list[Instance]] = defaultdict(list)
    for original in sorted(trial.evicted(), key=Instance.order):
        evidence[original] = "its member left the list, and another has moved to its address"
        if (place := trial.place(original)) and place.current:
            own = marks.get(original, ())
            change, marked = place.change, replace(place.current, left_with=own and (*own, LEFT))
            change.evicted = True
            if change.reason == "delete_because_no_move_target":
                change.reason = "delete_because_no_resource_config"
            evicted[place.address.block].append(place.address)
            trial.last.inventory.put(place.client, change.provider, marked)
    for original, text in evidence.items():
        if not trial.was_gone(original) and (place := trial.place(original)):
            place.change.notes += (Note("moved", text),)
    joining = {address: marks for made in trial.made for address, marks in made.shift.joining.items()}
    for address, place in trial.last.places.items():
        if place.change.action is Action.CREATE:
            place.change.joins_with = joining.get(address, ())
    _order(trial, evicted)
    _order_reads_and_scripts(trial, evicted)


def _order_reads_and_scripts(trial: Trial, evicted: Mapping[ConfigResource, list[Instance]]) -> None:
    """A data source or a script must not find the objects of a member that left, which Terraform deletes first."""
    original, graph, configuration = trial.originals(), trial.last.phase.graph, trial.last.phase.configuration
    gone = {
        block: [a for a in addresses if (place := trial.first.places.get(original.get(a, a))) and place.is_destroyed]
        for block, addresses in evicted.items()
    }
    changes = trial.last.changes if gone else {}
    for address, change in changes.items():
        created = change.action in (Action.CREATE, Action.REPLACE)
        if change.action is Action.READ or (created and has_script(configuration.block(address.block))):
            needed = _needed_whole(graph, address.block)
            deleted = tuple(a for block, addresses in gone.items() if block in needed for a in addresses)
            if change.action is Action.READ:
                change.follows += deleted
            else:
                change.after_deletes_of = deleted


def _needed_whole(graph: Graph, block: ConfigResource) -> set[ConfigResource]:
    """All that a block needs, but for what it reaches only by its own key."""
    links = (link for link in graph.links[Node.of(block)] if not (link.reference and link.reference.own_key))
    targets = (link.target for link in links)
    near = {other for node in targets for other in ([node.block] if node.kind == "resource" else graph.nearest(node))}
    return near.union(*map(graph.ancestors, near))


def _order(trial: Trial, evicted: Mapping[ConfigResource, list[Instance]]) -> None:
    """A write waits for the object that still has the name, or the other value, which it is to take."""
    changing = {a: place for a, place in trial.last.places.items() if place.change.action is not Action.NOOP}
    moved = {now for original, now in trial.now.items() if not trial.was_gone(original)}
    awaited = givers(trial) if moved else {}
    for address, place in changing.items():
        if place.change.action is Action.CREATE:
            place.change.follows = tuple(evicted.get(address.block, ())[:_MOST_AWAITED])
        place.change.follows += tuple(dict.fromkeys(other for other in awaited.get(address, ()) if other in moved))
    for match in name_matches(changing).values() if any_string_moved(changing) else ():
        if match.source is not match.destination:
            match.destination.change.follows += (match.source.address,)
