"""The objects that a shift may move, and what holds one back."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from standfast.addresses import Instance
from standfast.engine.namespace import Namespace
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action
from standfast.engine.planning.place import Place
from standfast.engine.rules.reach import is_never_read
from standfast.engine.rules.scripts import has_script
from standfast.engine.rules.shifts.names import Match, name_matches
from standfast.engine.rules.shifts.rows import Repeat
from standfast.engine.rules.type_words import issues_credentials
from standfast.language.schema.paths import write_only_paths
from standfast.language.values.compare import same
from standfast.language.values.model import Null, Value
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import is_empty, leaves, overlaps


class Planned(Struct):
    """What one planning pass found. `stored` also has data sources, and objects that -target left out.

    Among the `places`, an object that the refresh found gone is still there: its name says whose its row is.
    """

    namespace: Namespace
    values: Mapping[Instance, Value]
    places: Mapping[Instance, Place]
    stored: Collection[Instance]


class Limits(Struct):
    """What may not move."""

    # Addresses whose object must stay, each with the reason.
    pinned: Mapping[Instance, str]
    # Where `moved` blocks have put objects, with where each came from.
    declared: Mapping[Instance, Instance]
    # Import blocks that name a stored object: its address, and theirs.
    imported: Mapping[Instance, Instance]
    # Repeats whose rows have moved already, and shifts that were tried and given up.
    done: set[Repeat] = set()
    refused: set[Hashable] = set()


class Candidates:
    def __init__(self, phase: Phase, planned: Planned, limits: Limits) -> None:
        self.phase, self.limits, self.places = phase, limits, planned.places
        self.names = name_matches(planned.places)
        claimed = {match.destination.address for match in self.names.values()}
        for old, new in limits.imported.items():
            going = old in self.places and self.places[old].change.action is Action.DELETE
            if going and new in self.places and new not in claimed and old not in self.names:
                self.names[old] = Match(self.places[old], self.places[new], ("id",), "an import block names it")

    def strangers(self, moves: Mapping[Instance, Instance]) -> list[Instance]:
        """The objects with no name, but for those that hold no secret and depend on one that has a name."""
        named, graph = {new.block for old, new in moves.items() if self.has_name(old)}, self.phase.graph
        unnamed = ((self.places[old], new) for old, new in moves.items() if not self.has_name(old))
        return [it.address for it, new in unnamed if it.has_secret or named.isdisjoint(graph.ancestors(new.block))]

    def has_name(self, address: Instance) -> bool:
        """Whether its name shows the object at another key or block to be this one. The id of a request does not."""
        return address in self.names and not _is_a_request(self.places[address])

    def is_comparable(self, move: tuple[Instance, Instance]) -> bool:
        """Whether a plan would show all that a create at the new address gives the object, and a move does not."""
        old, new = self.places[move[0]], self.places.get(move[1])
        if new is None or new.arguments is None or (block := new.client.block) is None:
            return True
        ignored = (path for path in ignored_paths(new) if not same(old.stored(path), new.configured(path)))
        unseen = [*write_only_paths(new.client.schema.block, new.arguments.value), *ignored]
        provisioned = old.address.block != new.address.block and has_script(block)
        return not provisioned and all(isinstance(new.configured(path), Null) for path in unseen)

    def obstacle(self, moves: Mapping[Instance, Instance]) -> str:
        for old, new in moves.items():
            if reason := self.limits.pinned.get(old) or self.limits.pinned.get(new):
                return reason
            if new in self.places and self.places[new].family != self.places[old].family:
                return f"{new} has another provider configuration"
        return ""


def _is_a_request(place: Place) -> bool:
    """It was issued something, as a certificate is for a common name, or is a call that is never read back."""
    attributes = place.client.schema.block.attributes
    generated = (name for name, each in attributes.items() if each.computed and name != "id")
    if issues_credentials(place.address) and not all(is_empty(place.stored((name,))) for name in generated):
        return True
    return is_never_read(place.stored(()))


def overrules_moved_block(old: Instance, new: Instance, declared: Mapping[Instance, Instance]) -> bool:
    """A `moved` block that renames a whole list says nothing of the places in it."""
    for address in (old, new):
        origin = declared.get(address)
        if origin is None or (replace(origin, key=address.key) == address and {origin.key, address.key} == {None, 0}):
            continue
        before, after = ([key for key in end.keys if key is not None] for end in (origin, address))
        if before != after or old.block != new.block:
            return True
    return False


def ignored_paths(place: Place) -> list[Path]:
    """The configured values that `ignore_changes` covers."""
    block = place.client.block
    ignored = [] if block is None else [()] if block.ignore_all_changes else block.ignore_changes
    return [path for path, _ in leaves(place.configured(())) if overlaps(path, ignored)] if ignored else []
