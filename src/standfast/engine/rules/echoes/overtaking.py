"""When an object's dependents may start before it is read back, and what such a read can still prove."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property

from standfast.addresses import BUILT_IN, ConfigResource
from standfast.diagnostics import Error
from standfast.engine.applying.hooks import Write
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Plan
from standfast.engine.rules.echoes.differences import Difference, Reading, differences
from standfast.engine.rules.echoes.rewordings import innermost
from standfast.engine.rules.likeness import added_keys, document
from standfast.language.values.compare import same
from standfast.language.values.model import Unknown, Value
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.difference import differing_paths, is_empty, part_at, strings


class Overtaking:
    def __init__(self, phase: Phase, plan: Plan) -> None:
        self._phase, self._plan = phase, plan
        # For each block, how many writes of its dependents have begun that might change its objects.
        self.writes_behind: Counter[ConfigResource] = Counter()
        self._written: dict[ConfigResource, set[str]] = defaultdict(set)
        # The types whose reads have shown more than was written, and the doubts that a read has settled.
        self._growing: set[str] = set()
        self._settled: set[Hashable] = set()

    async def is_allowed(self, client: ResourceClient, write: Write) -> bool:
        """Not if they might see a held value in place of the write's result, or if a second write may follow."""
        address, result = client.address, write.result
        if address.block not in self._awaited or address.resource.type in self._growing or result.echoes:
            return False
        if not self._settled.issuperset(_doubts(write)):
            return False
        if all(isinstance(part_at(write.planned, p), Unknown) for p in differing_paths(write.planned, result.value)):
            return True
        try:
            return not await differences(client, result, write.arguments)
        except Error:
            return False

    def write_begins(self, client: ResourceClient, arguments: Arguments) -> None:
        block = client.address.block
        if client.provider_address != BUILT_IN:
            self.writes_behind.update(self._phase.graph.ancestors(block))
            self._written[block].update(strings(arguments.value))

    def perhaps_by_dependents(self, parent: ConfigResource, first: Reading, last: Reading) -> list[Path]:
        """The differences that came after the first read, or that add what a rule or an attachment may have added."""
        return [
            path
            for path, it in last.differences.items()
            if not same(it.read, part_at(first.current.value, path))
            or added_keys(it.wanted, it.read)
            or (_has_grown(it) and self._may_have_added(parent, set(strings(it.read)) - set(strings(it.wanted))))
        ]

    def _may_have_added(self, parent: ConfigResource, added: set[str]) -> bool:
        ancestors = self._phase.graph.ancestors
        return any(parent in ancestors(block) and not texts.isdisjoint(added) for block, texts in self._written.items())

    def learn(self, write: Write, reading: Reading) -> None:
        if any(map(_has_grown, reading.differences.values())):
            self._growing.add(write.change.address.resource.type)
        else:
            self._settled.update(_doubts(write))

    @cached_property
    def _awaited(self) -> set[ConfigResource]:
        changing = {
            address.block for address, change in self._plan.changes.items() if change.worst_action is not Action.NOOP
        }
        return {other for block in changing for other in self._phase.graph.direct(block)}


def _doubts(write: Write) -> Iterator[Hashable]:
    """For each new document, why keys may have been added: the answer shows some, or does not show it.

    An API may add keys only on a create, or only on an update, so neither settles the other's doubts.
    """
    address, schema, creating = write.change.address, write.client.schema.block, write.before is None
    had = set(strings(write.before.value)) if write.before else set()
    for text in strings(write.arguments.value):
        if text not in had and document(text) is not None:
            answers = (it for name in schema.read_only.names for it in strings(part_at(write.result.value, (name,))))
            shown = [keys for answer in answers if (keys := added_keys(text, answer)) is not None]
            if not shown:
                yield address.block, creating
            yield from ((address.resource.type, key, creating) for keys in shown for key in keys)


def _has_grown(difference: Difference) -> bool:
    return _size(difference.read) > _size(difference.wanted) or bool(added_keys(difference.wanted, difference.read))


def _size(value: Value) -> int:
    return sum(not is_empty(leaf) for _, leaf in innermost(document(value) or value, ()))
