"""Trying shifts: move the objects, plan again, and keep only the moves that do no worse than Terraform."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Awaitable, Callable, Container, Hashable, Iterable, Mapping
from typing import TypeAlias

from msgspec.structs import replace

from standfast.addresses import Instance
from standfast.diagnostics import has_errors
from standfast.engine.doubts import moving_doubt
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.removals import Removals
from standfast.engine.rules.shifts.annotating import annotate
from standfast.engine.rules.shifts.arrivals import Arrivals
from standfast.engine.rules.shifts.candidates import Limits, Planned
from standfast.engine.rules.shifts.finder import find_shifts
from standfast.engine.rules.shifts.imports import duplicate_imports, judge_duplicate
from standfast.engine.rules.shifts.leavers import inheritances
from standfast.engine.rules.shifts.questions import Questions
from standfast.engine.rules.shifts.review import objections
from standfast.engine.rules.shifts.stops import refusals, stops
from standfast.engine.rules.shifts.suggestions import suggest_moves
from standfast.engine.rules.shifts.trial import Made, Trial
from standfast.state.model import Doubt

# Plans with these objects moved, these import blocks passed over, and these triggers fired.
Replan: TypeAlias = Callable[[Mapping[Instance, Instance], Container[Instance], Arrivals], Awaitable[PlanPass]]
# A shift may reveal another, in a module that it moved.
_MOST_ROUNDS = 20


async def revise(first: PlanPass, replan: Replan, doubts: Iterable[Doubt]) -> PlanPass:
    """The last pass, with its changes annotated."""
    duplicates = duplicate_imports(first.places)
    if unimported := set(duplicates.values()):
        first = await replan({}, unimported, Arrivals())
    pinned = {address: f"-replace names {address}" for address in first.inputs.options.replace}
    doubted = {doubt.address for doubt in doubts}
    pinned |= {address: f"the create of {address} is in doubt" for address in doubted}
    pinned |= {address: f"{address} is being imported" for address in first.inventory.imports}
    removals = Removals(first.phase.configuration)
    removed = (address for address in first.places if (block := removals.covering(address.block)) and block.destroy)
    pinned |= {address: f"a `removed` block destroys {address}" for address in removed}
    refused: dict[Hashable, tuple[Made, str]] = {}
    while True:
        trial = Trial(first, first)
        await _try(trial, replan, Limits(pinned, first.inventory.origins, duplicates, refused=set(refused)), refused)
        if not (found := await objections(trial)):
            break
        refused |= {made.shift.identity: (made, reason) for made, reason in found}
        first = await replan({}, unimported, Arrivals())
    annotate(trial)
    last = trial.last
    last.phase.report([*stops(trial), *refusals(trial, refused.values())])
    if not has_errors(last.phase.diagnostics):
        last.phase.report(inheritances(trial))
    # An object would come to the index of the member that is in doubt, so that member is now elsewhere.
    arrivals = (new for made, _ in refused.values() for row in made.shift.rows for new in row.moves.values())
    displaced = doubted.intersection(arrivals)
    last.phase.report([moving_doubt(address) for address in sorted(displaced, key=Instance.order)])
    for holder, address in duplicates.items():
        last.phase.report(judge_duplicate(trial.place(holder), last.places.get(address)))
    suggest_moves(last.phase.configuration, last.places)
    return last


async def _try(trial: Trial, replan: Replan, limits: Limits, refused: dict[Hashable, tuple[Made, str]]) -> None:
    """Make every shift that is found, but for those with an obstacle, which go into `refused`."""
    for _ in range(_MOST_ROUNDS):
        last, original, before = trial.last, trial.originals(), len(trial.made)
        if has_errors(last.phase.diagnostics) or not (shifts := find_shifts(last.phase, _planned(last), limits)):
            return
        questions = Questions(last.inventory.origins, last.inputs.options)
        for shift in shifts:
            made = Made(shift, {address: original.get(address, address) for address in shift.moves}, questions)
            limits.refused.add(shift.identity)
            if shift.obstacle:
                refused[shift.identity] = made, shift.obstacle
            else:
                trial.made.append(made)
                limits.done.update(shift.edit.table.repeats if shift.edit else ())
                trial.now |= {made.original[old]: new for old, new in shift.moves.items()}
        if len(trial.made) > before:
            # Terraform imports nothing to an address that it finds taken, so that block may be an old one.
            trial.last = await replan(dict(trial.now), {*limits.imported.values(), *trial.now}, _arrivals(trial))


def _arrivals(trial: Trial) -> Arrivals:
    rows: dict[Instance, set[object]] = defaultdict(set)
    for made in trial.made:
        for row in made.shift.rows:
            for address in row.moves:
                rows[trial.now[made.original[address]]].add(row)
    left = (trial.first.places.get(address) for address, now in trial.now.items() if now != address)
    spared = {now for was, now in trial.now.items() if (place := trial.first.places.get(was)) and place.is_destroyed}
    return Arrivals({place.address: place.change.before for place in left if place}, rows, spared)


def _planned(plan_pass: PlanPass) -> Planned:
    inventory, places = plan_pass.inventory, dict(plan_pass.places)
    for address, gone in inventory.vanished.items():
        if not address.deposed:
            place = places.get(address, gone)
            places[address] = replace(
                place, change=replace(place.change, before=gone.change.before), current=gone.current
            )
    return Planned(plan_pass.namespace, plan_pass.values, places, [*inventory.state.objects, *inventory.vanished])
