"""Shifts to another block or module call."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from standfast.addresses import Instance, ModuleInstance
from standfast.engine.planning.place import Place
from standfast.engine.rules.shifts.candidates import Candidates, overrules_moved_block
from standfast.engine.rules.shifts.model import RowMove, Shift
from standfast.engine.rules.shifts.names import Match


def renamed_modules(candidates: Candidates) -> Iterator[Shift]:
    """A module instance that is gone, when the names in it are all configured in one that is new."""
    stored: dict[ModuleInstance, list[Place]] = defaultdict(list)
    configured: dict[ModuleInstance, list[Place]] = defaultdict(list)
    for address, place in candidates.places.items():
        for depth in range(1, len(address.module) + 1):
            stored[address.module[:depth]] += [place] if place.current else []
            configured[address.module[:depth]] += [place] if place.arguments else []
    pairs: dict[ModuleInstance, dict[ModuleInstance, Match]] = defaultdict(dict)
    for match in _named_moves(candidates):
        old, new = _renamed_module(match.source.address, match.destination.address)
        if old and new and not configured[old] and not stored[new] and (old[:-1], old[-1][0]) != (new[:-1], new[-1][0]):
            pairs[old].setdefault(new, match)
    for old, matches in pairs.items():
        (new, match), *others = matches.items()
        moves = {p.address: replace(p.address, module=(*new, *p.address.module[len(old) :])) for p in stored[old]}
        moves = {source: to for source, to in moves.items() if to in candidates.places}
        shift = Shift((old, new), [RowMove(moves, match.source.address, match.evidence, across=True)])
        # A module's name or key may say whose its objects are. An index does not.
        indexed = isinstance(old[-1][1], int)
        rekeyed = isinstance(old[-1][1], str) and isinstance(new[-1][1], str) and old[-1][1] != new[-1][1]
        strangers = [] if indexed else candidates.strangers(moves)
        if not rekeyed and (secret := next((it for it in strangers if candidates.places[it].has_secret), None)):
            shift.obstacle, shift.asks = f"{secret} holds a secret, and has no name to show whose it is", True
        elif strangers or (not indexed and not all(map(candidates.is_comparable, moves.items()))):
            continue
        if not others and not candidates.obstacle(moves):
            yield shift


def renamed_objects(candidates: Candidates) -> Iterator[Shift]:
    """One object whose name another block now configures."""
    for match in _named_moves(candidates):
        source, destination = match.source, match.destination
        old, new = source.address, destination.address
        rekeyed = [one != other for one, other in zip(old.keys, new.keys, strict=False) if None not in (one, other)]
        in_row = any(_renamed_module(old, new)) and any(key is not None for key in old.keys[:-1])
        if (old.block == new.block and any(rekeyed)) or in_row or candidates.obstacle({old: new}):
            continue
        if not (candidates.has_name(old) and candidates.is_comparable((old, new))):
            continue
        shift = Shift((old, new), [RowMove({old: new}, old, match.evidence, across=True)])
        if not destination.current:
            yield shift
        elif destination.is_surely_destroyed and not source.arguments:
            yield replace(shift, evicted={new: old})


def _named_moves(candidates: Candidates) -> list[Match]:
    """An object that is still configured and only needs an update is being renamed, and stays."""
    return [
        match
        for match in candidates.names.values()
        if match.source is not match.destination and match.source.is_surely_destroyed
        if not overrules_moved_block(match.source.address, match.destination.address, candidates.limits.declared)
    ]


def _renamed_module(old: Instance, new: Instance) -> tuple[ModuleInstance, ModuleInstance]:
    """The module instances in which the two addresses are the same. Both are empty if there are none."""
    one, other = old.module, new.module
    if (old.resource, old.key) != (new.resource, new.key):
        return (), ()
    while one and other and one[-1] == other[-1]:
        one, other = one[:-1], other[:-1]
    return (one, other) if one and other else ((), ())
