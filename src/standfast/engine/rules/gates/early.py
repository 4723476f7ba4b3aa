"""Deciding gates as soon as their values are known, ahead of the other writes.

Terraform deletes a replaced object early. A late delete could undo those writes, or be locked out by them: a revoke
takes the rights of a role that has just become the owner.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, partial

from msgspec import Struct

from standfast.addresses import BUILT_IN, ConfigResource, Instance, ProviderAddress, ProviderConfig
from standfast.diagnostics import Error
from standfast.engine.applying.apply import Apply
from standfast.engine.applying.driver import NotYet
from standfast.engine.namespace import Namespace
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.assess import assess
from standfast.engine.rules.children import is_local, names_of
from standfast.engine.rules.gates.forecast import Forecast
from standfast.engine.rules.gates.held_back import HeldBack
from standfast.engine.rules.gates.mentions import Mentions, texts_of
from standfast.engine.rules.gates.planning import certainly_replaced
from standfast.engine.rules.gates.steps import Gates
from standfast.engine.rules.scripts import has_destroy_script, has_script, runs_a_script
from standfast.engine.rules.text_index import TextIndex
from standfast.engine.schedule.steps import Step, WaitReason
from standfast.language.config.model import ResourceBlock
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Origin, origins_of
from standfast.providers.lifecycle.difference import may_equal, part_at, strings


class _Reach(Struct, frozen=True):
    """What a write may touch besides its own object: anything if it runs a script, or else its provider's objects."""

    script: bool
    provider: ProviderAddress | None


class _Group(Struct, eq=False):
    """Gated objects whose values come from the same blocks."""

    gated: list[Change]
    sources: frozenset[ConfigResource]
    providers: set[ProviderAddress]
    # What the sources need cannot wait for the values. A forecast decides before a write that may meet a gated object.
    upstream: set[ConfigResource]
    # The providers of the reads that the values need, as these may see a write. None is one that may see any.
    read_through: set[ProviderAddress | None]
    texts: TextIndex[Instance]
    mentions: Mentions
    values: Step
    # The barrier of the deletes, by whether a forecast decided them.
    deletes: dict[bool, asyncio.Future[Step]] = {}
    # The barrier of the deletes that go before a write which the values need, by its reach.
    given_up: dict[_Reach, Step] = {}


class EarlyGates:
    def __init__(self, apply: Apply, gates: Gates) -> None:
        self._apply, self._gates = apply, gates
        gated = [change for change in apply.plan.changes.values() if change.gate and change.action is Action.REPLACE]
        protected = {change.address.block for change in gated if _block(apply, change).prevent_destroy}
        self._groups = _groups(apply, [change for change in gated if change.address.block not in protected])
        self._group_of = {change.address: group for group in self._groups for change in group.gated}
        self.held_back = HeldBack(apply)
        # Nothing may be destroyed on the way to a protected gate.
        self._before_protected = set[ConfigResource]().union(*map(apply.phase.graph.ancestors, protected))
        self._protected = apply.schedule.barrier("gate", (it.address for it in gated if it.address.block in protected))

    async def clear_way(self, change: Change) -> None:
        """Raises NotYet while the write has to wait."""
        apply, block = self._apply, change.address.block
        if block in self._before_protected:
            return
        if apply.schedule.is_pending(self._protected):
            # Terraform refuses the whole plan. An update cannot be undone, so it starts only for a script that polls.
            is_final = change.action is not Action.CREATE and not self._has_script_before_protected
            self._wait(change, self._protected, WaitReason.DELAYED if is_final else WaitReason.PRECAUTION)
        if not self._groups or _is_inert(apply, change, "create"):
            return
        for group in self._groups:
            if block in group.sources or block in group.upstream:
                self._give_up_waiting(change, group)
                self._replace_mentioned(change, group)
            else:
                if not apply.schedule.is_pending(group.values):
                    await self._follow_deletes(change, group, forecast=False)
                    continue
                if group.mentions.has_gated_value(change):
                    self._hold_back(change, group, WaitReason.DELAYED)
                elif group.read_through.isdisjoint([None, change.provider.provider.canonical]):
                    self._hold_back(change, group, WaitReason.PRECAUTION)
            if block not in group.sources and self._may_meet(change, group):
                await self._follow_deletes(change, group, forecast=True)
        if (own := self._group_of.get(change.address)) and not self._is_awaited(block):
            self.held_back.let_pass(change, own.values)

    def waiting_for(self, block: ConfigResource, through: ProviderConfig | None = None) -> Iterator[Instance]:
        """The gated objects that are still there, as they or their values need this block's writes."""
        ancestors = self._apply.phase.graph.ancestors
        for group in self._groups:
            is_needed = block in group.sources or block in group.upstream
            behind = (gated for gated in group.gated if is_needed or block in ancestors(gated.address.block))
            yield from filter(self._is_open, (gated.address for gated in behind if through in (None, gated.provider)))

    @cached_property
    def _has_script_before_protected(self) -> bool:
        apply = self._apply
        before = (it for address, it in apply.plan.changes.items() if address.block in self._before_protected)
        return any(runs_a_script(apply.phase, change) for change in before)

    def _hold_back(self, change: Change, group: _Group, reason: WaitReason) -> None:
        if self._apply.schedule.is_first_wait(change.address, group.values):
            if change.address not in self._group_of:
                self.held_back.note(change, group.values, group.gated)
            raise NotYet(group.values, reason)

    def _is_awaited(self, block: ConfigResource) -> bool:
        """Whether other gates' values need it, and so the writes that wait for those."""
        return any(block in group.sources or block in group.upstream for group in self._groups)

    def _may_meet(self, change: Change, group: _Group) -> bool:
        """Whether the write may touch a gated object: it has its provider, is named by it, or runs a script."""
        if change.provider.provider.canonical in group.providers or any(map(group.texts.holding, names_of(change))):
            return True
        return self._runs_a_script(change)

    def _runs_a_script(self, change: Change) -> bool:
        return self._is_new(change) and has_script(_block(self._apply, change))

    async def _follow_deletes(self, change: Change, group: _Group, *, forecast: bool) -> None:
        apply = self._apply
        if forecast not in group.deletes:
            namespace = Forecast(apply).namespace if forecast else apply.phase.namespace(apply.applied.value)
            group.deletes[forecast] = asyncio.ensure_future(self._decide(group, namespace))
        self._wait(change, await asyncio.shield(group.deletes[forecast]), WaitReason.CHILD_IN_THE_WAY)

    def _give_up_waiting(self, change: Change, group: _Group) -> None:
        """The values need this write, and after it a delete may no longer do what it would have done before."""
        apply = self._apply
        provider = None if change.address.block in group.sources else change.provider.provider
        reach = _Reach(self._runs_a_script(change), provider)
        if reach not in group.given_up:
            namespace = Forecast(apply).namespace
            going = [gated.address for gated in group.gated if self._cannot_outlast(gated, reach, namespace)]
            self._gates.force([address for address in going if self._is_open(address)])
            group.given_up[reach] = apply.schedule.barrier("delete", going)
        self._wait(change, group.given_up[reach], WaitReason.CHILD_IN_THE_WAY)

    def _cannot_outlast(self, gated: Change, reach: _Reach, forecast: Namespace) -> bool:
        """A destroy-time provisioner may read anything. Another object goes if in reach and unlikely to stay."""
        apply, block = self._apply, _block(self._apply, gated)
        assert gated.gate
        if has_destroy_script(block):
            return True
        if is_local(apply.phase, gated.provider) or not (reach.script or reach.provider == gated.provider.provider):
            return False
        try:
            arguments = apply.phase.arguments(gated.address, block, forecast).value
        except Error:  # The gate's own turn will report it.
            return False
        subjects = (origin.subject for origin in origins_of(*(part_at(arguments, path) for path in gated.gate.paths)))
        return any(self._gives_new_values(subject) for subject in subjects if isinstance(subject, Instance))

    def _gives_new_values(self, address: Instance) -> bool:
        """A new member of a list does not: the values of the others only wait for it."""
        change = self._apply.plan.changes.get(address)
        is_created = change is not None and change.action is Action.CREATE
        return address in self._gates.replacing or (is_created and address.block not in self._stored_blocks)

    @cached_property
    def _stored_blocks(self) -> set[ConfigResource]:
        return {address.block for address in self._apply.plan.prior.objects}

    def _is_new(self, change: Change) -> bool:
        return change.action is Action.CREATE or change.address in self._gates.replacing

    def _replace_mentioned(self, change: Change, group: _Group) -> None:
        """No forecast can tell what a new object or a script will give, so what they name goes first."""
        if self._is_new(change) and (
            named := [address for address in group.mentions.by(change) if self._is_open(address)]
        ):
            raise self._gates.make_way(change, named)

    def _wait(self, change: Change, barrier: Step, reason: WaitReason) -> None:
        if self._apply.schedule.is_first_wait(change.address, barrier):
            raise NotYet(barrier, reason)

    async def _decide(self, group: _Group, namespace: Namespace) -> Step:
        """Those that may yet be kept are left for their own turn."""
        schedule = self._apply.schedule
        changed = [c.address for c in group.gated if self._is_open(c.address) and await self._has_changed(c, namespace)]
        self._gates.force([address for address in changed if self._is_open(address)])
        return schedule.barrier("delete", (c.address for c in group.gated if not self._is_open(c.address)))

    def _is_open(self, address: Instance) -> bool:
        return self._apply.schedule.may_delete(address) and address not in self._gates.replacing

    async def _has_changed(self, change: Change, namespace: Namespace) -> bool:
        apply, before = self._apply, unmark_deep(change.before)[0]
        assert change.gate
        with suppress(Error):  # The gate's own turn will report it.
            arguments = apply.phase.arguments(change.address, _block(apply, change), namespace)
            if not all(may_equal(part_at(before, path), part_at(arguments.value, path)) for path in change.gate.paths):
                client = await apply.managed.client(change)
                if current := apply.writer.current(client):
                    now = await assess(client, current, arguments, apply.plan.options.rules)
                    return certainly_replaced(now, arguments)
        return False


def _block(apply: Apply, change: Change) -> ResourceBlock:
    block = apply.phase.configuration.block(change.address.block)
    assert block
    return block


def _texts(changes: list[Change]) -> TextIndex[Instance]:
    index = TextIndex[Instance]()
    for change in changes:
        index.add(change.address, strings(unmark_deep(change.before)[0]))
    return index


def _is_inert(apply: Apply, change: Change, when: str) -> bool:
    """The built-in provider's objects exist only in the state, so only their provisioners can touch anything."""
    built_in = change.provider.provider.canonical == BUILT_IN
    provisioners = () if change.action is Action.UPDATE else _block(apply, change).provisioners
    return built_in and not any(provisioner.when == when for provisioner in provisioners)


def _groups(apply: Apply, gated: list[Change]) -> list[_Group]:
    by_origins: dict[frozenset[frozenset[Origin]], list[Change]] = defaultdict(list)
    for change in gated:
        assert change.gate
        if not (change.create_before_destroy or _is_inert(apply, change, "destroy")):
            origins = frozenset(change.unknown_inputs.get(str(path[0]), frozenset()) for path in change.gate.paths)
            by_origins[origins].append(change)
    members: dict[frozenset[ConfigResource], list[Change]] = defaultdict(list)
    sources: dict[frozenset[ConfigResource], set[Instance]] = defaultdict(set)
    for origins, changes in by_origins.items():
        objects = {o.subject for each in origins for o in each if isinstance(o.subject, Instance)}
        blocks = frozenset(address.block for address in objects)
        members[blocks] += changes
        sources[blocks] |= objects
    reads = {
        address.block: None if is_local(apply.phase, change.provider) else change.provider.provider.canonical
        for address, change in (apply.plan.changes.items() if members else ())
        if change.action is Action.READ
    }
    written = cache(partial(texts_of, apply))

    def group(blocks: frozenset[ConfigResource], changes: list[Change]) -> _Group:
        upstream = set[ConfigResource]().union(*map(apply.phase.graph.ancestors, blocks))
        read_through = {reads[block] for block in reads.keys() & (upstream | blocks)}
        values = apply.schedule.barrier("write", sources[blocks])
        providers = {change.provider.provider.canonical for change in changes}
        texts, mentions = _texts(changes), Mentions(changes, written)
        return _Group(changes, blocks, providers, upstream, read_through, texts, mentions, values)

    return [group(blocks, changes) for blocks, changes in members.items()]
