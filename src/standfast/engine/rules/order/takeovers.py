"""A write may take over an object whose delete was put off. Many creates overwrite, and the delete would undo them."""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from standfast.addresses import BUILT_IN, Instance, ProviderAddress
from standfast.engine.applying.apply import Apply
from standfast.engine.applying.driver import ChildrenFirst, NotYet
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.naming import naming_of, spelling_of
from standfast.engine.rules.order.holdings import Holdings, Setting, settings
from standfast.engine.rules.scripts import has_script
from standfast.engine.schedule.steps import Step, WaitReason
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import part_at


class Identity(Struct, frozen=True):
    """A write that has all of these values may reach the object.

    With a `provider` they are its name. Without one they are words, which any argument of any type may have.
    """

    provider: ProviderAddress | None
    values: frozenset[Setting]


class Takeovers:
    def __init__(self, apply: Apply, holdings: Holdings, put_last: Container[Instance]) -> None:
        self._apply, self._plan, self._holdings, self._put_last = apply, apply.plan, holdings, put_last
        self._barriers: dict[Identity | ProviderAddress, Step] = {}
        self._waited: set[tuple[Instance, Identity | ProviderAddress]] = set()

    def clear_way(self, change: Change) -> None:
        """A write that is free to follow the provider's late deletes does, whatever it writes."""
        schedule, provider = self._apply.schedule, change.provider.provider.canonical
        if change.address in schedule.unordered and provider != BUILT_IN and self._is_first_wait(change, provider):
            if provider not in self._barriers:
                late = (it for it in schedule.delayed if self._plan.changes[it].provider.provider.canonical == provider)
                self._barriers[provider] = schedule.barrier("delete", late)
            self._wait(self._barriers[provider], WaitReason.PRECAUTION)

    def before_write(self, change: Change, wanted: Value) -> None:
        """It raises if deletes are to come first."""
        for identity in self._taken(change, wanted) if self._holders else ():
            if not self._is_first_wait(change, identity):
                continue
            if identity.provider:
                if late := self._hurry(identity):
                    raise ChildrenFirst(late)
                continue
            # On a guess the write goes on if the delete is refused: the old object may be waiting for it.
            if identity not in self._barriers:
                self._barriers[identity] = self._apply.schedule.barrier("delete", self._hurry(identity))
            self._wait(self._barriers[identity], WaitReason.DELAYED)

    def _is_first_wait(self, change: Change, cause: Identity | ProviderAddress) -> bool:
        """Each is waited for once, as a wait on a cycle is given up."""
        first = (change.address, cause) not in self._waited
        self._waited.add((change.address, cause))
        return first

    def _wait(self, barrier: Step, reason: WaitReason) -> None:
        if self._apply.schedule.is_pending(barrier):
            raise NotYet(barrier, reason)

    def _hurry(self, identity: Identity) -> list[Instance]:
        """The holders that Terraform may have deleted by now. A write that waits by instance can outrun a delete."""
        schedule, graph = self._apply.schedule, self._apply.phase.graph
        late = [
            holder
            for holder in self._holders[identity]
            if schedule.will_delete(holder)
            if holder in schedule.delayed or holder in self._put_last or graph.paired(holder.block)
        ]
        schedule.hurry(late)
        return late

    def _taken(self, change: Change, wanted: Value) -> list[Identity]:
        provider, has = change.provider.provider.canonical, self._arguments(change, wanted)
        taken = has if change.action is not Action.UPDATE else has - self._arguments(change, change.before)
        found = [each for each in self._within(provider, has) if not each.values.isdisjoint(taken)]
        block = self._apply.phase.configuration.block(change.address.block)
        if change.action is not Action.UPDATE and has_script(block):
            # A script may write anything.
            found += [identity for identity in self._holders if not identity.provider]
        elif provider != BUILT_IN:
            # An update that lets go is meant to come first, so only what is new in it counts.
            found += self._within(None, _words(text for _, text in (taken if change.address in self._users else has)))
        return [it for it in found if not (change.address in self._put_last and change.address in self._holders[it])]

    def _within(self, provider: ProviderAddress | None, values: frozenset[Setting]) -> list[Identity]:
        candidates = (identity for value in sorted(values) for identity in self._index.get((provider, value), ()))
        return [identity for identity in candidates if identity.values <= values]

    @cached_property
    def _users(self) -> set[Instance]:
        going = {holder for holders in self._holders.values() for holder in holders}
        return {user for holder in going for user in self._holdings.users(self._plan.changes[holder])}

    @cached_property
    def _holders(self) -> dict[Identity, list[Instance]]:
        found = defaultdict(list)
        for address, change in self._holdings.changes.items():
            if change.action in (Action.DELETE, Action.REPLACE) and not (change.create_before_destroy or change.gate):
                for identity in self._given_up(change):
                    found[identity].append(address)
        return found

    @cached_property
    def _index(self) -> dict[object, list[Identity]]:
        """Each stands under its rarest value, so that a look-up finds few."""
        counts = Counter(value for identity in self._holders for value in identity.values)
        index: dict[object, list[Identity]] = defaultdict(list)
        for identity in self._holders:
            rarest = min(sorted(identity.values), key=counts.__getitem__)
            index[identity.provider, rarest].append(identity)
        return index

    def _given_up(self, change: Change) -> Iterator[Identity]:
        block, before = self._plan.schema(change.provider, change.address).block, unmark_deep(change.before)[0]
        provider = change.provider.provider.canonical
        kept, naming = self._arguments(change, change.after), naming_of(block, before)
        if (paths := naming.paths_in(before)) and not naming.joined:
            values = _at(before, paths[:1])
            if not values or _at(before, paths) <= kept:
                return
            yield Identity(provider, values)
        else:
            # Two grants overlap if they have the same role, whatever else differs.
            required = ((name,) for name, attribute in block.attributes.items() if attribute.required)
            values = (_at(before, paths or spelling_of(block, before).names) or _at(before, required)) - kept
        # Another type may spell the same place with a longer path.
        spellings = (_words([posixpath.basename(text)]) for _, text in sorted(values))
        yield from (Identity(None, words) for words in spellings if words)

    def _arguments(self, change: Change, value: Value) -> frozenset[Setting]:
        return _plain(self._holdings.arguments(change, value))


def _at(value: Value, paths: Iterable[Path]) -> frozenset[Setting]:
    named = ((part_at(value, path), [step for step in path if isinstance(step, str)][-1]) for path in paths)
    return _plain(setting for part, name in named for setting in settings(part, name))


def _words(texts: Iterable[str]) -> frozenset[Setting]:
    return frozenset(("", word) for text in texts for word in re.findall(r"[^\W_]+", text))


def _plain(found: Iterable[Setting]) -> frozenset[Setting]:
    """Servers take `App` for `app`, and `./a/` for `a`."""
    return frozenset((name, posixpath.normpath(text.casefold()).strip("/. ")) for name, text in found)
