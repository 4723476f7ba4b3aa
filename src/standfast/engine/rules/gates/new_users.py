"""Gated objects that an edit passes from one user to another, as when roles pick passwords by their place in a list.

Terraform makes such an object anew. Kept, it would give the new user the secret or the data of the old one.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import chain

from standfast.addresses import Instance
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.as_if_kept import AsIfKept
from standfast.engine.rules.likeness import document
from standfast.engine.rules.naming import naming_of
from standfast.engine.rules.plain_changes import names_an_owner
from standfast.engine.rules.text_index import TextIndex
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Marked, Origin, Value
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import leaves, part_at, strings
from standfast.providers.lifecycle.resource_object import plain_id

_WHOSE = {"common_name", "email", "login", "mount", "name", "namespace", "path", "user", "user_name", "username"}


def gates_with_new_users(plan_pass: PlanPass) -> dict[Instance, str]:
    """Each with the reason to give in the plan."""
    users = Users(plan_pass.changes)
    gated = [change for change in plan_pass.changes.values() if change.gate and change.action is Action.REPLACE]
    found = {it.address: f"it would pass to {user}, which did not have it" for it in gated if (user := users.new(it))}
    for change in gated:
        for taker in users.of_secrets(change):
            if becomes_another(plan_pass.phase, taker, taker.after):
                found[change.address] = f"its secret would stay with {taker.address}, which may now be someone else's"
    return found | {it: f"it would pass to another key of {user}" for it, user in _under_other_keys(plan_pass, gated)}


def becomes_another(phase: Phase, user: Change, wanted: Value) -> bool:
    """Whether an object is sure to get another name, place or owner."""
    before, wanted = unmark_deep(user.before)[0], unmark_deep(wanted)[0]
    naming = naming_of(phase.schemas.of_resource(user.provider.provider, user.address.resource).block, before)
    for path, old in leaves(before):
        if isinstance(old, str) and old and (path in naming.paths_in(before) or _says_whose(path)):
            new = part_at(wanted, path)
            if isinstance(new, str) and new != old:
                return True
    return False


def _says_whose(path: Path) -> bool:
    is_outermost = len(path) == 1 or (len(path) <= 3 and path[0] in ("metadata", "subject"))
    return is_outermost and (path[-1] in _WHOSE or names_an_owner(path))


def _under_other_keys(plan_pass: PlanPass, gated: list[Change]) -> Iterator[tuple[Instance, Instance]]:
    """Each with the user, such as a table of passwords, in which its secret would leave one key for another."""
    secrets = {Origin(it.address, attribute): secret for it in gated for attribute, secret in _secrets(it)}
    kept = AsIfKept(plan_pass)
    for user, place in plan_pass.places.items() if secrets else ():
        for name, origins in place.change.unknown_inputs.items() if place.current else ():
            if taken := secrets.keys() & origins:
                before = _keys_of(place.stored((name,)))
                after = _keys_of(part_at(kept.arguments(place), (name,)))
                used = set[Path]().union(*before.values())
                for origin in taken:
                    assert isinstance(origin.subject, Instance)
                    old, new = before[secrets[origin]], after[secrets[origin]]
                    # A new key for an object that is not one of several is only a renamed field.
                    is_repeated = any(key is not None for key in origin.subject.keys)
                    if old - new and (new - old if is_repeated else new - old & used):
                        yield origin.subject, user


def _keys_of(value: Value) -> dict[str, set[Path]]:
    """For each string, also inside a document, the keys that lead to it. Its place in a list is no key."""
    found: dict[str, set[Path]] = defaultdict(set)
    for path, leaf in leaves(value):
        for inner, text in leaves(document(leaf) or leaf):
            if isinstance(text, str):
                found[text].add(tuple(str(step) for step in (*path, *inner) if not isinstance(step, int)))
    return found


class Users:
    def __init__(self, changes: Mapping[Instance, Change]) -> None:
        self._changes = {a: it for a, it in changes.items() if a.resource.mode == "managed"}
        # For each unknown attribute, the objects that take it and no value of another instance of its block.
        self._takers: dict[Origin, list[Instance]] = defaultdict(list)
        picked = cache(_picked)
        for address, change in self._changes.items():
            for origin in chain(*map(picked, change.unknown_inputs.values())):
                self._takers[origin].append(address)

    def of_secrets(self, gated: Change) -> list[Change]:
        """The objects that exist, and are to take one of its secrets."""
        takers = (
            it for attribute, _ in _secrets(gated) for it in self._takers.get(Origin(gated.address, attribute), ())
        )
        return [self._changes[it] for it in dict.fromkeys(takers) if self._changes[it].action is not Action.CREATE]

    def new(self, gated: Change) -> Instance | None:
        """One that is to take its secret or its id, in the place of another."""
        is_listed = any(isinstance(key, int) for key in gated.address.keys)
        for attribute, secret in _secrets(gated):
            if takers := self._takers.get(Origin(gated.address, attribute)):
                holders = self._holders(gated, secret)
                if any(self._gives_up(holder, gated) for holder in holders):
                    return next((it for it in takers if it not in holders), None)
                # A list's secret that nothing shows an owner for may be that of a member who has left.
                if is_listed and not holders:
                    return next((it for it in takers if self._changes[it].action is Action.CREATE), None)
        # An id also passes to a renamed block, so it counts only between the named instances of one.
        named = [it for it in self._takers.get(Origin(gated.address, "id"), ()) if isinstance(it.key, str)]
        holders = self._holders(gated, plain_id(gated.before) or "") if is_listed and named else set()
        left = {it.block for it in holders if isinstance(it.key, str) and self._gives_up(it, gated)}
        return next((it for it in named if it.block in left and it not in holders), None)

    @cached_property
    def _stored(self) -> TextIndex[Instance]:
        index = TextIndex[Instance]()
        for address, change in self._changes.items():
            if change.action is not Action.NOOP:
                index.add(address, strings(unmark_deep(change.before)[0]))
        return index

    def _holders(self, gated: Change, text: str) -> set[Instance]:
        return set(self._stored.holding(text)) - {gated.address}

    def _gives_up(self, holder: Instance, gated: Change) -> bool:
        """One that takes other unknowns may still get the value through them."""
        sources = _sources(chain(*self._changes[holder].unknown_inputs.values()))
        return gated.address not in sources and (not sources or any(it.block == gated.address.block for it in sources))


def _picked(origins: frozenset[Origin]) -> list[Origin]:
    """Those of a block that has only one instance among them. What is made from a whole list is no one member's."""
    counts = Counter(source.block for source in _sources(origins))
    return [it for it in origins if isinstance(it.subject, Instance) and counts[it.subject.block] == 1]


def _sources(origins: Iterable[Origin]) -> set[Instance]:
    return {origin.subject for origin in origins if isinstance(origin.subject, Instance)}


def _secrets(gated: Change) -> Iterator[tuple[str, str]]:
    """Those that a new object would not have, each after its attribute."""
    new = unmark_deep(gated.after)[0]
    for path, leaf in leaves(gated.before):
        secret = leaf.value if path and isinstance(leaf, Marked) else None
        if isinstance(secret, str) and secret not in ("", part_at(new, path)):
            yield str(path[0]), secret
