"""When the shifts of a plan leave a choice that only the user can make."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from standfast.addresses import Instance, ProviderConfig
from standfast.diagnostics import Diagnostic, first_few, warning
from standfast.engine.nodes import Node
from standfast.engine.planning.place import Place
from standfast.engine.rules.children import names_of
from standfast.engine.rules.shifts.model import ListEdit
from standfast.engine.rules.shifts.trial import Made, Trial
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import NULL, is_known
from standfast.providers.lifecycle.difference import is_empty, leaves, strings


def stops(trial: Trial) -> Iterator[Diagnostic]:
    """For the shifts that were made."""
    if not trial.made:
        return
    first = trial.first.places
    for made in trial.made:
        if (edit := made.shift.edit) and _may_be_a_rename(trial, made, edit):
            yield made.questions.renamed_or_left(edit)
            return
    evicted, destroyed = trial.evicted(), trial.newly_destroyed()
    for made in trial.made:
        if unclaimed := [address for address in _unclaimed(made) if address in evicted and address in destroyed]:
            problem = (
                f"that would destroy {first_few(list(map(str, unclaimed)), 5)}, which Terraform keeps. An earlier "
                "apply may have failed halfway, and nothing shows whose that is"
            )
            yield made.questions.follow_or_stay(made.shift, first, problem)
            return
    outside = [address for address in destroyed if address not in evicted]
    outside += _stranded(trial, [first[address] for address in destroyed if address in evicted])
    if outside:
        graph = trial.last.phase.graph
        behind = {block for address in outside for block in (address.block, *graph.ancestors(address.block))}
        causes = (made for made in trial.made if any(new.block in behind for new in made.shift.moves.values()))
        made = next(causes, trial.made[0])
        problem = f"that could destroy {first_few(list(map(str, outside)), 5)}, which Terraform keeps"
        yield made.questions.follow_or_stay(made.shift, first, problem)


def refusals(trial: Trial, refused: Iterable[tuple[Made, str]]) -> Iterator[Diagnostic]:
    """For the shifts that were given up."""
    for made, reason in refused:
        shift = made.shift
        if shift.misnamed and reason:
            problem = f"{reason}. Left where they are, {shift.misnamed.address} would be renamed for another member"
            yield made.questions.follow_or_stay(shift, trial.first.places, problem)
        elif shift.asks:
            yield made.questions.follow_or_stay(shift, trial.first.places, reason)
        elif shift.edit and reason:
            blocks = first_few(list(dict.fromkeys(str(address.block) for address in shift.moves)), 3)
            detail = f"The list behind {blocks} has another order, but {reason}. They are planned as in Terraform."
            yield warning("Objects were not moved", detail)


def misses_a_move(trial: Trial, made: Made) -> bool:
    """Whether it would ask about a rename, though each member that seems new is just what a leaver's row holds."""
    if not ((edit := made.shift.edit) and _may_be_a_rename(trial, made, edit)):
        return False
    left = [edit.table.stored(key) for key in edit.left]
    return all(any(_fits(row, edit.table.configured(key)) for row in left) for key in edit.joined)


def _may_be_a_rename(trial: Trial, made: Made, edit: ListEdit) -> bool:
    if not edit.joined:
        return False
    first, original = trial.first.places, trial.originals()
    left = (place.address for key in edit.left for place in edit.table.stored(key).values())
    return any((place := first.get(made.original.get(a) or original.get(a, a))) and place.is_kept for a in left)


def _fits(stored: Mapping[Instance, Place], wanted: Mapping[Instance, Place]) -> bool:
    return stored.keys() == wanted.keys() and all(
        is_empty(leaf) or (is_known(leaf) and same(leaf, stored[column].stored(path)))
        for column, place in wanted.items()
        for path, leaf in leaves(place.configured(()))
    )


def _unclaimed(made: Made) -> Iterator[Instance]:
    """The objects of rows that are in the way, and have lost all that would tell their member.

    They may be a leaver's, or the first ones of the member that comes back, which a failed apply has given new ones.
    """
    if (edit := made.shift.edit) is None:
        return
    telling = {column for column, _ in edit.cells}
    for row in map(edit.table.stored, edit.left):
        marked = any(place.current and place.current.left_with for place in row.values())
        if telling.isdisjoint(row) and not marked and all(place.arguments for place in row.values()):
            yield from (made.original[place.address] for place in row.values() if place.address in made.shift.evicted)


def _stranded(trial: Trial, lost: list[Place]) -> Iterator[Instance]:
    """Objects that may go with the `lost` ones, which only a shift destroys, or whose provider it points elsewhere."""
    phase, state = trial.last.phase, trial.last.inventory.state
    blocks, names = {place.address.block for place in lost}, {name for place in lost for name in names_of(place.change)}
    needed = set(map(str, blocks))

    @cache
    def is_stranded(config: ProviderConfig) -> bool:
        sources = set(phase.graph.behind_provider(config))
        if not sources or not all(Node.of(config) in each.passed for each in (trial.first, trial.last)):
            return not blocks.isdisjoint(sources)
        before, after = (phase.provider_settings(config, each.namespace) for each in (trial.first, trial.last))
        return not blocks.isdisjoint(sources) or before != after

    for address, stored in state.objects.items():
        if place := trial.last.places.get(address):
            if place.is_kept and is_stranded(place.change.provider):
                yield address
        elif address.resource.mode == "managed" and not address.deposed and not needed.isdisjoint(stored.dependencies):
            # The plan leaves it out, so nothing points it at another object first.
            held = strings(unmark_deep(phase.stored_value(state, address) or NULL)[0])
            if not names.isdisjoint(held) or is_stranded(stored.provider.canonical):
                yield address
