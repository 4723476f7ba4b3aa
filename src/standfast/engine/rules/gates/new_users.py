"""Gated objects that an edit passes from one user to another, as when roles pick passwords by their place in a list.

Terraform makes such an object anew. Kept, it would give the new user the secret or the data of the old one.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import chain

from standfast.addresses import ConfigResource, Instance
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.as_if_kept import AsIfKept
from standfast.engine.rules.children import is_local
from standfast.engine.rules.gates.identities import becomes_another, texts_in
from standfast.engine.rules.text_index import TextIndex
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Marked, Origin, Value, is_known
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import leaves, part_at, strings
from standfast.providers.lifecycle.resource_object import plain_id


def gates_with_new_users(plan_pass: PlanPass) -> dict[Instance, str]:
    """Each with the reason to give in the plan."""
    users = Users(plan_pass.phase, plan_pass.changes)
    gated = [change for change in plan_pass.changes.values() if change.gate and change.action is Action.REPLACE]
    found = {it.address: f"it would pass to {user}, which did not have it" for it in gated if (user := users.new(it))}
    for change in gated:
        for taker, secret in users.of_secrets(change):
            if becomes_another(plan_pass.phase, taker, taker.after, secret):
                found[change.address] = f"its secret would stay with {taker.address}, which may now be someone else's"
    return found | {it: f"it would pass to another key of {user}" for it, user in _under_other_keys(plan_pass, gated)}


def _under_other_keys(plan_pass: PlanPass, gated: list[Change]) -> Iterator[tuple[Instance, Instance]]:
    """Each with the user, such as a table of passwords, in which its secret would leave one key for another."""
    secrets = {Origin(it.address, attribute): secret for it in gated for attribute, secret in _secrets(it)}
    kept = AsIfKept(plan_pass)
    for user, place in plan_pass.places.items() if secrets else ():
        for name, origins in place.change.unknown_inputs.items() if place.current else ():
            if taken := secrets.keys() & origins:
                before = _keys_of(place.stored((name,)))
                after = _keys_of(part_at(kept.arguments(place), (name,)))
                for origin in taken:
                    assert isinstance(origin.subject, Instance)
                    old, new = before[secrets[origin]], after[secrets[origin]]
                    if old - new and new - old:
                        yield origin.subject, user


def _keys_of(value: Value) -> dict[str, set[Path]]:
    """For each string, also inside a document, the keys that lead to it. Its place in a list is no key."""
    found: dict[str, set[Path]] = defaultdict(set)
    for path, text in texts_in(value):
        found[text].add(tuple(str(step) for step in path if not isinstance(step, int)))
    return found


class Users:
    def __init__(self, phase: Phase, changes: Mapping[Instance, Change]) -> None:
        self._phase = phase
        self._changes = {a: it for a, it in changes.items() if a.resource.mode == "managed"}
        # For each unknown attribute, the objects that take it and no value of another instance of its block.
        self._takers: dict[Origin, list[Instance]] = defaultdict(list)
        picked = cache(_picked)
        for address, change in self._changes.items():
            for origin in chain(*map(picked, change.unknown_inputs.values())):
                self._takers[origin].append(address)

    def of_secrets(self, gated: Change) -> Iterator[tuple[Change, str]]:
        """Each secret with the objects that stay, and that take it or have it through another."""
        for attribute, secret in self._secrets(gated):
            users = set(self._takers.get(Origin(gated.address, attribute), ()))
            if attribute not in gated.unknown_inputs:  # Otherwise it was only given the secret, as they were.
                users |= self._holders(gated, secret)
            for user in map(self._changes.__getitem__, sorted(users, key=Instance.order)):
                if user.action in (Action.UPDATE, Action.REPLACE):
                    yield user, secret

    def new(self, gated: Change) -> Instance | None:
        """One that is to take its secret or its id, in the place of another."""
        is_listed = any(isinstance(key, int) for key in gated.address.keys)
        for attribute, secret in self._secrets(gated):
            if takers := self._takers.get(Origin(gated.address, attribute)):
                holders = self._holders(gated, secret)
                if any(self._gives_up(holder, gated) for holder in holders):
                    return next((it for it in takers if it not in holders), None)
                # A secret that nothing shows an owner for may be that of a member who has left.
                created = (it for it in takers if not holders and self._changes[it].action is Action.CREATE)
                if joiner := next((it for it in created if is_listed or it.block in self._with_leavers), None):
                    return joiner
        # An id also passes to a renamed block, so it counts only between the named instances of one.
        named = [it for it in self._takers.get(Origin(gated.address, "id"), ()) if isinstance(it.key, str)]
        holders = self._holders(gated, plain_id(gated.before) or "") if is_listed and named else set()
        left = {it.block for it in holders if isinstance(it.key, str) and self._gives_up(it, gated)}
        return next((it for it in named if it.block in left and it not in holders), None)

    def _secrets(self, gated: Change) -> Iterator[tuple[str, str]]:
        """With the generated values that are no secret to their provider, but that another object has as one."""
        yield from _secrets(gated)
        new = unmark_deep(gated.after)[0]
        for path, leaf in leaves(gated.before) if is_local(self._phase, gated.provider) else ():
            if isinstance(leaf, str) and leaf in self._hidden and not is_known(part_at(new, path)):
                yield str(path[0]), leaf

    @cached_property
    def _hidden(self) -> set[str]:
        changing = (it for it in self._changes.values() if it.action is not Action.NOOP)
        marked = (leaf for it in changing for _, leaf in leaves(it.before) if isinstance(leaf, Marked))
        return {text for leaf in marked for text in strings(unmark_deep(leaf)[0]) if text}

    @cached_property
    def _with_leavers(self) -> set[ConfigResource]:
        return {address.block for address, change in self._changes.items() if change.action is Action.DELETE}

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
