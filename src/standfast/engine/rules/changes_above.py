"""The changes to what an object depends on, where its create may have used that."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from itertools import chain
from typing import TypeAlias

from msgspec.structs import replace

from standfast.addresses import ConfigResource, Instance, Key
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.children import edited_arguments
from standfast.engine.rules.plain_changes import only_describes
from standfast.engine.rules.scripts import may_undo_work
from standfast.engine.rules.type_words import is_a_file
from standfast.language.values.model import Value

_ByKey: TypeAlias = dict[ConfigResource, dict[Key, list[Change]]]


class ChangesAbove:
    """Only objects on a server, files and objects with provisioners count."""

    def __init__(self, phase: Phase, changes: Mapping[Instance, Change]) -> None:
        self._phase, self._changes = phase, changes
        self._sure = cache(lambda block, key: self._above(self._changing, block, key))

    def sure(self, address: Instance) -> Iterator[Change]:
        return (it for it in self._sure(address.block, address.key) if not _are_in_other_modules(it.address, address))

    def unsure(self, address: Instance) -> Iterator[Change]:
        """The edits whose values are unknown in the plan."""
        found = self._above(self._unsure, address.block, address.key)
        return (it for it in found if not _are_in_other_modules(it.address, address))

    def confirmed(self, address: Instance, written: Callable[[Instance], Value | None]) -> Iterator[Change]:
        """The `unsure` ones that are edits, by what the apply has written."""
        for source in self.unsure(address):
            if (value := written(source.address)) is not None:
                source = replace(source, action=Action.UPDATE, gate=None, after=value)
            if is_edited(self._phase, source):
                yield source

    def _above(self, changing: _ByKey, block: ConfigResource, key: Key) -> list[Change]:
        """Of a block that has an instance with the same key, only that one: the others are other members'."""
        found: list[Change] = []
        for above in self._phase.graph.ancestors(block) & changing.keys():
            by_key = changing[above]
            found += by_key.get(key, ()) if key is not None and key in self._keys[above] else chain(*by_key.values())
        return sorted(found, key=lambda source: source.address.order())

    @cached_property
    def _changing(self) -> _ByKey:
        def changes_surely(change: Change) -> bool:
            comes_or_goes = change.action in (Action.CREATE, Action.DELETE) or is_made_anew(change)
            return comes_or_goes or is_edited(self._phase, change)

        return self._by_key(changes_surely)

    @cached_property
    def _unsure(self) -> _ByKey:
        def may_be_edited(change: Change) -> bool:
            may_stay = change.action is Action.UPDATE or change.gate is not None
            return may_stay and not all(map(only_describes, change.unknown_inputs))

        return self._by_key(may_be_edited)

    def _by_key(self, counts: Callable[[Change], bool]) -> _ByKey:
        found: _ByKey = defaultdict(lambda: defaultdict(list))
        for address, change in self._changes.items():
            may_be_used = may_undo_work(self._phase, change) or is_a_file(address)
            if address.resource.mode == "managed" and may_be_used and counts(change):
                found[address.block][address.key].append(change)
        return found

    @cached_property
    def _keys(self) -> dict[ConfigResource, set[Key]]:
        found = defaultdict(set)
        for address in self._changes:
            found[address.block].add(address.key)
        return found


def is_made_anew(change: Change) -> bool:
    return change.was_gone or (change.action is Action.REPLACE and not change.gate)


def is_edited(phase: Phase, change: Change) -> bool:
    """Surely, and in more than a description or a tag."""
    if change.action is not Action.UPDATE and not change.gate:
        return False
    return not all(map(only_describes, edited_arguments(phase, change, change.expected)))


def _are_in_other_modules(one: Instance, other: Instance) -> bool:
    """Whether they are in two instances of one module call."""
    return any(a[0] == b[0] and a[1] != b[1] for a, b in zip(one.module, other.module, strict=False))
