"""Why a shift has to be given up, once the plan with it is known."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, cached_property

from standfast.addresses import Instance, ProviderConfig
from standfast.diagnostics import has_errors
from standfast.engine.last_applied import LastApplied
from standfast.engine.nodes import Node
from standfast.engine.plan.model import Action
from standfast.engine.planning.place import Place, texts
from standfast.engine.rules.children import is_local, names_given_up, names_of
from standfast.engine.rules.endangered import Endangered
from standfast.engine.rules.likeness import document
from standfast.engine.rules.naming import naming_of
from standfast.engine.rules.shifts.candidates import ignored_paths
from standfast.engine.rules.shifts.givers import givers
from standfast.engine.rules.shifts.handover import handed_over
from standfast.engine.rules.shifts.model import RowMove
from standfast.engine.rules.shifts.names import names_in_place
from standfast.engine.rules.shifts.remade import Remade
from standfast.engine.rules.shifts.stops import misses_a_move
from standfast.engine.rules.shifts.trial import Made, Trial
from standfast.engine.rules.suffixes import Suffixes, keeps_its_name
from standfast.engine.rules.text_index import TextIndex
from standfast.engine.schedule.digraph import components
from standfast.language.values.compare import same
from standfast.language.values.marks import split_marks, unmark_deep
from standfast.language.values.model import Null, Value, is_known
from standfast.language.values.paths import MapKey, Path, path_text
from standfast.providers.lifecycle.difference import differing_paths, is_empty, leaves, overlaps, part_at, strings


async def objections(trial: Trial) -> list[tuple[Made, str]]:
    """The shifts to give up, each with the reason. One that keeps nothing needs none."""
    if not trial.made:
        return []
    if errors := [d for d in trial.last.phase.diagnostics if has_errors([d])]:
        return [(trial.made[-1], f"planning them there fails: {errors[0].summary}")]
    review, remade, evicted, found = _Review(trial), Remade(trial), trial.evicted(), []
    awaited, unplanned = givers(trial), review.behind_redirected_provider()
    if unplanned:
        return [(trial.made[-1], f"the provider of {unplanned} may lead elsewhere after the move")]
    for made in trial.made:
        objects = [(made.original[a], row, a) for row in made.shift.rows for a in row.moves]
        objects = [entry for entry in objects if entry[0] not in evicted]
        reasons = (
            review.objection(original, row, [path for at, path in row.confirming if at == address])
            for original, row, address in objects
            if not trial.was_gone(original)
        )
        if reason := next(filter(None, reasons), ""):
            found.append((made, reason))
        elif named := _created_under_its_old_name(trial, [original for original, _, _ in objects]):
            found.append((made, f"{named} would be created first, under the name that the old one has"))
        elif misses_a_move(trial, made):
            if made.shift.misnamed and _shares_its_id(made.shift.misnamed, trial):
                made.shift.misnamed = None
            found.append((made, "a member that has moved too has no name of its own to show that"))
        elif circle := _passed_round(trial, [original for original, _, _ in objects], awaited):
            found.append((made, f"{circle} would have to take a value that another gives up only after it"))
        elif made.shift.edit and (user := handed_over(trial, made)):
            found.append((made, f"{user} would be given what belongs to another of them"))
        elif all((place := trial.place(original)) and place.is_surely_destroyed for original, _, _ in objects):
            found.append((made, ""))
        elif reason := await remade.first_difference(original for original, _, _ in objects):
            made.shift.asks = True
            found.append((made, reason))
    return found


def _created_under_its_old_name(trial: Trial, originals: list[Instance]) -> Instance | None:
    """An object that is replaced, and gets a new name only if one of these is made anew."""
    suffixes = Suffixes(trial.last.phase, (p.change for p in map(trial.place, originals) if p and p.is_kept))
    replaced = (place for place in trial.last.places.values() if place.is_surely_destroyed)
    suffixed = (place for place in replaced if any(suffixes.in_name_of(place.change)))
    return next((place.address for place in suffixed if keeps_its_name(place.change, place.configured(()))), None)


def _shares_its_id(place: Place, trial: Trial) -> bool:
    """Such an id is its parent's, so that another one is no new name."""
    others = (it for it in trial.first.places.values() if it.address != place.address and it.family == place.family)
    return any(same(it.stored(("id",)), place.stored(("id",))) for it in others)


def _passed_round(
    trial: Trial, originals: list[Instance], awaited: Mapping[Instance, list[Instance]]
) -> Instance | None:
    """An object in a circle of updates, each of which takes a value that the next one has."""
    updated = {p.address for p in map(trial.place, originals) if p and p.change.action is Action.UPDATE}
    circles = components(sorted(updated, key=Instance.order), lambda a: [b for b in awaited[a] if b in updated])
    return next((circle[0] for circle in circles if len(circle) > 1), None)


class _Review:
    def __init__(self, trial: Trial) -> None:
        self._trial, self._is_redirected = trial, cache(self._provider_is_redirected)
        self._going: dict[str, list[Place]] = defaultdict(list)
        for place in trial.last.places.values():
            for text in {*strings(place.stored(("id",))), *strings(place.stored(("name",)))}:
                if text and place.is_surely_destroyed:
                    self._going[text].append(place)

    def objection(self, original: Instance, row: RowMove, confirming: list[Path]) -> str:
        """Why this object of the row cannot move. Empty if it can."""
        before, place = self._trial.first.places.get(original), self._trial.place(original)
        if before is None:
            return f"{original} is postponed without the move, so the two plans cannot be compared"
        if place is None:
            return f"the plan leaves out the new address of {original}"
        occupant = self._trial.first.places.get(place.address)
        if place.is_destroyed and before.is_kept:
            return f"{original} would have to be replaced or destroyed at {place.address}"
        if place.is_surely_destroyed and place.arguments and occupant and occupant.is_kept:
            return f"{original} does not fit at {place.address}, and the object that is there does"
        if not place.arguments:
            return ""
        if before.is_destroyed and not place.is_surely_destroyed and self._is_redirected(place.change.provider):
            return f"the provider of {original} may lead elsewhere after the move"
        if row.named and _named_for_another(place, row):
            return f"{original} is named for another member than the one at {place.address}"
        for path in changed_arguments(place):
            if overlaps(path, confirming) or (row.across and _has_text(place, path) and not _awaited(place, path)):
                return f"{path_text(path[:1])} of {original} would change at {place.address}"
            if occupant and not place.is_surely_destroyed and _belongs_to_address(place, occupant, path, row):
                return f"{original} would take over the {path_text(path[:1])} of {place.address}"
            if not place.is_surely_destroyed and path in names_in_place(before):
                return f"{original} would give up the {path_text(path[:1])} that is still configured there"
            if not row.names(original) and self._was_left_behind(before, path):
                return f"a failed apply did not get to {original}, which may not belong to its row"
        if before.is_destroyed and not place.is_surely_destroyed and (kept := _kept_from_its_index(before, place)):
            return f"{original} would keep the {path_text(kept[:1])} of its old index"
        if (
            before.is_destroyed
            and not place.is_surely_destroyed
            and (parent := self._destroyed_parent(before, place, row))
        ):
            return f"{original} belongs to {parent.address}, which is destroyed"
        if before.is_destroyed and not place.is_surely_destroyed and (parent := self._former_parent(before, place)):
            return f"{original} belongs to {parent.address}, whose name passes to another object"
        protected = place.client.block and place.client.block.prevent_destroy
        if original.block != place.address.block and protected and place.is_destroyed:
            return f"{original} would be protected at {place.address}, and may have to be replaced"
        if original.block != place.address.block and str(place.address) in self._endangered:
            return f"{original} would be protected at {place.address}, and may be lost with an object that is destroyed"
        return ""

    def _was_left_behind(self, before: Place, path: Path) -> bool:
        """Whether an apply failed to change it, and its old address asks again for the value that it has.

        That apply may have given the rest of the row to another member.
        """
        stored = self._trial.first.inventory.state.objects.get(before.address)
        return bool(LastApplied.of(stored).pending) and before.is_kept and path not in changed_arguments(before)

    @cached_property
    def _endangered(self) -> set[str | None]:
        """The addresses for which `prevent_destroy` would refuse the plan with the moves."""
        last = self._trial.last
        going = [address for address, place in last.places.items() if place.is_surely_destroyed]
        return {error.address for error in Endangered(last.phase, last.changes, last.inventory.state).by(going)}

    def behind_redirected_provider(self) -> Instance | None:
        """A postponed object whose provider the moves point elsewhere, so that nothing could reach it any more."""
        planned, stored = self._trial.last.changes, self._trial.last.inventory.state.objects
        lost = (address for address in stored if address.resource.mode == "managed" and address not in planned)
        return next((a for a in lost if self._is_redirected(stored[a].provider.canonical)), None)

    def _provider_is_redirected(self, config: ProviderConfig) -> bool:
        """Whether it is configured from moved objects, and has another object's settings or unknown ones."""
        passes, phase = (self._trial.first, self._trial.last), self._trial.last.phase
        moved = {address.block for address in self._trial.now}
        if moved.isdisjoint(phase.graph.behind_provider(config)) or any(
            Node.of(config) not in p.passed for p in passes
        ):
            return False
        before, after = (phase.provider_settings(config, each.namespace) for each in passes)
        return not is_known(after) or (is_known(before) and before != after)

    def _destroyed_parent(self, before: Place, place: Place, row: RowMove) -> Place | None:
        """Terraform would delete the object first. Were it kept, the parent's delete could be refused.

        In a renamed block it may also be another provider's job, whose work is lost with the parent.
        """

        def is_related(parent: Place) -> bool:
            providers = {it.change.provider.canonical for it in (place, parent)}
            on_servers = not any(is_local(self._trial.last.phase, provider) for provider in providers)
            return len(providers) == 1 or (row.across and on_servers)

        sides = (self._trial.first, before), (self._trial.last, place)
        needed = {block for each, it in sides for block in each.inventory.state.objects[it.address].dependencies}
        own = {*strings(place.stored(("id",))), *strings(place.stored(("name",)))}
        held = (text for text in strings(place.stored(())) if text not in own)
        parents = (parent for text in held for parent in self._going.get(text, ()) if is_related(parent))
        return next(
            (parent for parent in parents if str(parent.address.block) in needed and _stays(place, parent)), None
        )

    def _former_parent(self, before: Place, place: Place) -> Place | None:
        """One that passes on a name which the object goes on using.

        Were the object kept, it would stay with that parent or be lost with it, and the successor would lack it.
        """
        held = set(strings(place.stored(()))).intersection(strings(place.configured(())))
        own = {*strings(place.stored(("id",))), *strings(place.stored(("name",)))}
        for block in self._trial.first.inventory.state.objects[before.address].dependencies:
            for parent, name in self._passing_on.get(block, ()):
                inside = name in held - own or any(f"/{name}/" in f"/{text}" for text in held)
                if inside and parent.change.provider.canonical == place.change.provider.canonical:
                    return parent
        return None

    @cached_property
    def _passing_on(self) -> dict[str, list[tuple[Place, str]]]:
        """By their original blocks: the objects that are deleted or renamed, each with a name that another takes."""
        last, originals = self._trial.last, self._trial.originals()
        places = [p for p in last.places.values() if p.change.action is not Action.NOOP]
        found: dict[str, list[tuple[Place, str]]] = defaultdict(list)
        takers = TextIndex[Instance]()
        for place in places:
            takers.add(place.address, set(strings(place.configured(()))).difference(strings(place.stored(()))))
        for place in places:
            if place.current and not place.change.gate and not is_local(last.phase, place.change.provider):
                names = names_given_up(place.change) if place.arguments else names_of(place.change)
                taken = (name for name in names if any(a != place.address for a in takers.holding(name)))
                found[str(originals.get(place.address, place.address).block)] += [(place, name) for name in taken]
        return found


def changed_arguments(place: Place) -> Iterator[Path]:
    """Where the plan changes what is, or was, configured. What the provider works out is left aside."""
    if place.change.action is Action.NOOP:
        return
    before, after = (unmark_deep(value)[0] for value in (place.change.before, place.change.after))
    attributes = place.client.schema.block.attributes
    for path in differing_paths(before, after):
        old, new, attribute = part_at(before, path), part_at(after, path), attributes.get(str(path[0]))
        computed = not is_known(new) or (attribute is not None and attribute.computed)
        if not (computed and isinstance(place.configured(path), Null)) and not (is_empty(old) and is_empty(new)):
            yield path


def _has_text(place: Place, path: Path) -> bool:
    wanted, stored = place.configured(path), place.stored(path)
    if not is_known(wanted) or isinstance(wanted, str):
        return True
    return texts(wanted) != texts(stored) or _map_keys(wanted) != _map_keys(stored)


def _map_keys(value: Value) -> set[object]:
    """A key may name an owner as well as a value can."""
    return {step for path, _ in leaves(value) for step in path if isinstance(step, MapKey)}


def _awaited(place: Place, path: Path) -> bool:
    """If the value turns out different the object is replaced, as it would be without the move."""
    gate = place.change.gate
    return gate is not None and place.is_destroyed and overlaps(path, gate.paths)


def _belongs_to_address(place: Place, occupant: Place, path: Path, row: RowMove) -> bool:
    """Whether a string that the object would get says that the one at its new address is the right one."""
    wanted, member = place.configured(path), row.member
    # A part of a document or of a longer string may say so too, as the user beside a password does.
    there, own = (member.words_in(each.stored(path)) for each in (occupant, place))
    if member.own & member.words_in(wanted) & there - own or _gets_its_secret(place, occupant, path):
        return True
    if not (asked := texts(wanted)) or asked != texts(occupant.stored(path)) or asked == texts(place.stored(path)):
        return False
    assert occupant.current
    names = naming_of(occupant.client.schema.block, occupant.current.value).names
    identified = row.named or row.by_ip
    return not identified or path in (*names, ("name",)) or bool(member.words_in(wanted) & member.own)


def _gets_its_secret(place: Place, occupant: Place, path: Path) -> bool:
    """Whoever knew the secret of the object at the new address could open this one, whatever its name."""

    def contents(value: Value) -> set[str]:
        return {inner for text in strings(value) for inner in strings(document(text) or text) if inner}

    if not overlaps(path, split_marks(occupant.change.before)[1]):
        return False
    return bool(contents(place.configured(path)) & contents(occupant.stored(path)) - contents(place.stored(path)))


def _named_for_another(place: Place, row: RowMove) -> bool:
    """A newcomer may have a team in common with one that left. The row then has a name with nothing of its member."""
    assert place.current
    paths = (*naming_of(place.client.schema.block, place.current.value).names, ("name",))

    def is_the_members(name: Value) -> bool:
        return any(word in text for text in texts(name) for word in row.member.own)

    changing = (path for path in paths if texts(place.stored(path)) and is_the_members(place.configured(path)))
    return not all(is_the_members(place.stored(path)) for path in changing)


def _stays(place: Place, parent: Place) -> bool:
    """Whether the object goes on naming the parent."""
    names = {*strings(parent.stored(("id",))), *strings(parent.stored(("name",)))}
    return not names.isdisjoint(strings(place.configured(())))


def _kept_from_its_index(before: Place, place: Place) -> Path | None:
    """An argument that only the old address asks for as it is stored, and that the new one ignores or leaves unset."""
    after = unmark_deep(place.change.after)[0]
    unset = [
        path
        for path, value in before.configured_leaves()
        if not is_empty(value) and isinstance(place.configured(path), Null) and same(value, part_at(after, path))
    ]
    for path in [*ignored_paths(place), *unset] if before.arguments else ():
        old, new = before.configured(path), place.configured(path)
        if same(old, before.stored(path)) and is_known(new) and not same(old, new):
            return path
    return None
