"""The worst-case order of an apply, as steps that wait for one another.

Groups wait for groups through one barrier step, so edges grow with the objects and not with their pairs.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Literal, Protocol

from msgspec import Struct
from msgspec.structs import replace

from standfast.addresses import ConfigResource, Instance, ModuleInstance, ProviderConfig
from standfast.engine.schedule.digraph import components, reachable


class WaitReason(IntEnum):
    """Why a step waits. Where the reasons form a cycle, the weakest gives way."""

    # A delete is put off until its create can follow or an update has dropped its id, or a write until others that
    # Terraform has before it. Never on a cycle.
    DELAYED = -1
    # Added during the apply: a delete was refused, and is tried again after these writes.
    IN_USE = -2
    # Added during the apply: a write that Terraform starts at once waits for a delete that might undo it.
    PRECAUTION = -3
    # Added during the apply: a gated child must go before this step after all.
    CHILD_IN_THE_WAY = 1
    EVICTED_OBJECT_UNUSED = 2
    NAME_FREED = 3
    NEWER_PROVIDER_SETTINGS = 4
    NEW_DEPENDENCY = 5
    DEPENDENCY_WRITTEN_FIRST = 6
    DELETE_BEFORE_WRITE = 7
    PROTECTED_PARENT = 8
    USER_MOVES_AWAY = 9
    CHILD_DELETED_FIRST = 10
    REQUIRED = 11


class Step:
    """A write is whatever gives an object its new value: a create, an update, a read or a second look."""

    __slots__ = ("address", "kind", "waits")

    def __init__(self, kind: Literal["gate", "write", "delete", "barrier"], address: Instance | None = None) -> None:
        self.kind = kind
        self.address = address
        self.waits: dict[Step, WaitReason] = {}

    def __repr__(self) -> str:
        return f"{self.kind} {self.address or ''}"


class Job(Struct):
    """What the schedule must know of one object's change."""

    address: Instance
    provider: ProviderConfig
    writes: bool = False
    deletes: bool = False
    gated: bool = False
    # With prevent_destroy its gate may stop the apply, so deletes wait until that is decided.
    protected: bool = False
    create_before_destroy: bool = False
    # Pushed out by a shift. Users that stayed at its old index still point at it, until they are updated.
    evicted: bool = False
    # Whether the write is only a read, which no delete has to wait for or precede.
    passive: bool = False
    # Whether its provider can be configured before the objects behind those settings are written.
    old_provider_works: bool = False
    # Objects at other addresses that give up a name, or another value, which this one is to take.
    successor_of: Sequence[Instance] = ()
    # Writes to wait for that the graph does not show, such as of instances that its provisioners read.
    after: Sequence[Instance] = ()
    # Deletes that come before its write in the usual order, though it has no stored dependency on them.
    after_deletes: Sequence[Instance] = ()
    stored_dependencies: Sequence[str] = ()
    configured_dependencies: Sequence[str] = ()
    # Of each block that its own is paired with, it waits only for the instance with its key.
    by_instance: bool = False
    # Its delete waits until its create can follow.
    awaits_inputs: bool = False
    # Objects whose updates drop its id, and come before its delete.
    let_go_by: Sequence[Instance] = ()
    # Nothing may put off its delete, as when another object takes its name.
    urgent: bool = False


class Dependencies(Protocol):
    def direct(self, block: ConfigResource) -> Mapping[ConfigResource, int]:
        """The nearest blocks that this one needs, each with how many module instances the two must share."""

    def paired(self, block: ConfigResource) -> Collection[ConfigResource]:
        """Those of the nearest blocks that it refers to only by its own key."""

    def of_provider(self, provider: ProviderConfig) -> Iterable[ConfigResource]: ...


def steps_for(jobs: Sequence[Job], dependencies: Dependencies) -> Steps:
    """Where a delete cannot wait for the updates that drop its id, it keeps its usual place."""
    steps = Steps(jobs, dependencies)
    # Each attempt costs as much as the first, so after the second no delete waits.
    for last in (False, True):
        if stuck := steps.cannot_wait:
            jobs = [replace(job, let_go_by=()) if last or job.address in stuck else job for job in jobs]
            steps = Steps(jobs, dependencies)
    return steps


class Steps:
    def __init__(self, jobs: Sequence[Job], dependencies: Dependencies) -> None:
        self.writes = {job.address: Step("write", job.address) for job in jobs if job.writes}
        self.deletes = {job.address: Step("delete", job.address) for job in jobs if job.deletes}
        self.gates = {job.address: Step("gate", job.address) for job in jobs if job.gated}
        # Protected objects whose gate cannot come before every delete of a child.
        self.unprotected: set[Instance] = set()
        # The barriers by which writes wait for deletes only because that is the usual order.
        self.before_writes: set[Step] = set()
        # The barriers by which the deletes of a block wait for those of its children.
        self.before_deletes: dict[Step, ConfigResource] = {}
        self._dependencies = dependencies
        self._unchanged: dict[Instance, Step] = {}
        self._unchanged_unlinked: list[Instance] = []
        self._holders = {holder for job in jobs for holder in job.let_go_by}
        # The blocks whose deleted objects those updates do not wait for.
        self._let_go = {n for job in jobs if job.let_go_by for n in (str(job.address.block), *job.stored_dependencies)}
        self._written: dict[tuple[ConfigResource, ModuleInstance], Step] = {}
        self._unlinked: list[tuple[ConfigResource, ModuleInstance]] = []
        self._groups: dict[tuple[object, ...], Step] = defaultdict(lambda: Step("barrier"))
        self._order_writes(jobs)
        if self.deletes:
            self._order_deletes(jobs)
        may_cycle = self._order_successors(jobs) or self.deletes or any(job.after for job in jobs)
        self.cannot_wait = self._order_letting_go(jobs) if self._holders else set()
        if self.cannot_wait:
            return
        if may_cycle:
            self._break_cycles()
        for address, gate in self.gates.items():
            self.writes[address].waits[gate] = self.deletes[address].waits[gate] = WaitReason.REQUIRED
        if any(job.awaits_inputs for job in jobs):
            self._delay_replacements(jobs)

    def all(self) -> list[Step]:
        barriers = [*self._written.values(), *self._unchanged.values(), *self._groups.values()]
        return [*self.gates.values(), *self.deletes.values(), *self.writes.values(), *barriers]

    def _barrier(self, block: ConfigResource, within: ModuleInstance) -> Step:
        """Passed once the block's objects in that module instance, and all that they need, are written."""
        if (block, within) not in self._written:
            self._written[block, within] = Step("barrier")
            self._unlinked.append((block, within))
        return self._written[block, within]

    def _inputs(self, block: ConfigResource, module: ModuleInstance) -> dict[Step, WaitReason]:
        needed = self._dependencies.direct(block).items()
        return {self._barrier(other, module[:shared]): WaitReason.REQUIRED for other, shared in needed}

    def _own_inputs(self, address: Instance, *, by_instance: bool) -> dict[Step, WaitReason]:
        block, module = address.block, address.module
        paired = self._dependencies.paired(block) if by_instance else ()
        if (key := ("inputs", block, module, bool(paired))) not in self._groups:
            needed = self._dependencies.direct(block).items()
            whole = (self._barrier(other, module[:shared]) for other, shared in needed if other not in paired)
            self._groups[key].waits = dict.fromkeys(whole, WaitReason.REQUIRED)
        partners = (self._partner(Instance(module, other.resource, address.key)) for other in paired)
        return dict.fromkeys([self._groups[key], *partners], WaitReason.REQUIRED)

    def _partner(self, address: Instance) -> Step:
        """Passed once the object, and all that it needs, are written."""
        if address in self.writes:
            return self.writes[address]
        if address not in self._unchanged:
            self._unchanged[address] = Step("barrier")
            self._unchanged_unlinked.append(address)
        return self._unchanged[address]

    def _order_writes(self, jobs: Sequence[Job]) -> None:
        members = defaultdict(list)
        for job in jobs:
            block, module = job.address.block, job.address.module
            if job.writes:
                inputs = self._own_inputs(job.address, by_instance=job.by_instance)
                after = {self.writes[other]: WaitReason.NEW_DEPENDENCY for other in job.after}
                self.writes[job.address].waits = after | inputs
                if job.gated:
                    self.gates[job.address].waits = inputs
                for depth in range(len(module) + 1):
                    members[block, module[:depth]].append(self.writes[job.address])
            if job.deletes:
                hold = WaitReason.NEWER_PROVIDER_SETTINGS if job.old_provider_works else WaitReason.REQUIRED
                for needed in self._dependencies.of_provider(job.provider):
                    self.deletes[job.address].waits[self._barrier(needed, ())] = hold
        while self._unchanged_unlinked:
            address = self._unchanged_unlinked.pop()
            self._unchanged[address].waits = self._own_inputs(address, by_instance=True)
        while self._unlinked:
            key = self._unlinked.pop()
            self._written[key].waits = dict.fromkeys(members.get(key, ()), WaitReason.REQUIRED) | self._inputs(*key)

    def _order_successors(self, jobs: Sequence[Job]) -> bool:
        """A value is given up by a delete that comes first, or else by a write. True if any step now waits."""
        successors = [job for job in jobs if job.writes and job.successor_of]
        by_address = {job.address: job for job in jobs} if successors else {}
        for job in successors:
            waits = self.writes[job.address].waits
            for other in (by_address[a] for a in job.successor_of if a in by_address and a != job.address):
                if deleted_first := other.deletes and not other.create_before_destroy:
                    waits[self.deletes[other.address]] = WaitReason.NAME_FREED
                if other.writes and (other.gated or not deleted_first):
                    waits.setdefault(self.writes[other.address], WaitReason.NAME_FREED)
        return bool(successors)

    def _order_deletes(self, jobs: Sequence[Job]) -> None:
        active = [job for job in jobs if not job.passive]
        families: dict[tuple[object, ...], list[Job]] = defaultdict(list)
        blocks: dict[str, dict[ModuleInstance, list[Job]]] = defaultdict(lambda: defaultdict(list))
        for job in active:
            families[job.address.block, job.address.module, job.stored_dependencies].append(job)
            blocks[str(job.address.block)][job.address.module].append(job)
            if job.writes and job.deletes:
                write, delete = self.writes[job.address], self.deletes[job.address]
                later, earlier = (delete, write) if job.create_before_destroy else (write, delete)
                later.waits[earlier] = WaitReason.REQUIRED
            if job.writes and (first_gone := [self.deletes[a] for a in job.after_deletes if a in self.deletes]):
                self._after([self.writes[job.address]], first_gone, WaitReason.DELETE_BEFORE_WRITE)
        parents: dict[tuple[str, ModuleInstance | None], _Side] = {}
        children: dict[tuple[str, ModuleInstance | None, bool], list[_Side]] = defaultdict(list)
        for family in families.values():
            first, side = family[0], self._side(family)
            stored = set(first.stored_dependencies)
            for name in dict.fromkeys([*first.stored_dependencies, *first.configured_dependencies]):
                if name not in blocks:
                    continue
                # Objects in different instances of one module have nothing to do with each other.
                sibling = next(iter(blocks[name].values()))[0].address.block.module == first.address.block.module
                module = first.address.module if sibling else None
                if (name, module) not in parents:
                    groups = blocks[name].values() if module is None else [blocks[name].get(module, [])]
                    parents[name, module] = self._side([job for group in groups for job in group])
                children[name, module, name in stored].append(side)
        for (name, module, was_stored), sides in children.items():
            self._relate(parents[name, module], sides, was_stored)

    def _side(self, jobs: list[Job]) -> _Side:
        def deletes(wanted: Iterable[Job]) -> list[Step]:
            return [self.deletes[job.address] for job in wanted if job.deletes]

        early = [job for job in jobs if not job.create_before_destroy and not job.evicted]
        return _Side(
            writes=[self.writes[job.address] for job in jobs if job.writes],
            deletes=deletes(jobs),
            updates=[self.writes[job.address] for job in jobs if job.stored_dependencies and not job.deletes],
            early=deletes(early),
            before_letting_go=deletes(job for job in early if job.writes or str(job.address.block) not in self._let_go),
            evicted=deletes(job for job in jobs if not job.create_before_destroy and job.evicted),
            certain_early=deletes(job for job in jobs if not job.create_before_destroy and not job.gated),
            late=deletes(job for job in jobs if job.create_before_destroy),
            protected_gates=[self.gates[job.address] for job in jobs if job.gated and job.protected],
        )

    def _relate(self, parent: _Side, children: list[_Side], stored: bool) -> None:
        child_deletes = [step for child in children for step in child.deletes]
        child_writes = [step for child in children for step in child.writes]
        self._after(
            parent.deletes, child_deletes, WaitReason.CHILD_DELETED_FIRST if stored else WaitReason.NEW_DEPENDENCY
        )
        self._after(parent.late, child_writes, WaitReason.USER_MOVES_AWAY if stored else WaitReason.NEW_DEPENDENCY)
        early = [step for child in children for step in child.certain_early]
        self._after(early, parent.protected_gates, WaitReason.PROTECTED_PARENT)
        if stored:
            late = [step for child in children for step in child.late]
            others = [step for step in child_writes if step.address not in self._holders]
            self._after(others, parent.early, WaitReason.DELETE_BEFORE_WRITE)
            holders = [step for step in child_writes if step.address in self._holders]
            self._after(holders, parent.before_letting_go, WaitReason.DELETE_BEFORE_WRITE)
            updates = [step for child in children for step in child.updates]
            self._after(parent.evicted, updates, WaitReason.EVICTED_OBJECT_UNUSED)
            self._after(parent.writes, early, WaitReason.DELETE_BEFORE_WRITE)
            self._after(late, parent.writes, WaitReason.DEPENDENCY_WRITTEN_FIRST)

    def _after(self, later: list[Step], earlier: list[Step], hold: WaitReason) -> None:
        if later and earlier:
            barrier = self._groups["after", len(self._groups)]
            barrier.waits = dict.fromkeys(earlier, WaitReason.REQUIRED)
            for step in later:
                step.waits[barrier] = hold
            if hold is WaitReason.DELETE_BEFORE_WRITE:
                self.before_writes.add(barrier)
            elif hold in (WaitReason.CHILD_DELETED_FIRST, WaitReason.NEW_DEPENDENCY) and later[0].address:
                self.before_deletes[barrier] = later[0].address.block

    def _order_letting_go(self, jobs: Sequence[Job]) -> set[Instance]:
        """It gives the deletes that cannot wait, and then these steps are of no use."""

        def awaited(step: Step) -> list[Step]:
            gate = self.gates.get(step.address) if step.address and step.kind != "gate" else None
            return [*step.waits, gate] if gate else list(step.waits)

        stuck = self._urgent(jobs)
        for job in jobs:
            for holder in job.let_go_by:
                self.deletes[job.address].waits.setdefault(self.writes[holder], WaitReason.DELAYED)
        stuck.update(step for found in components(self.all(), awaited) if len(found) > 1 for step in found)
        return {job.address for job in jobs if job.let_go_by and self.deletes[job.address] in stuck}

    def _delay_replacements(self, jobs: Sequence[Job]) -> None:
        """A delete waits for all that its create does. On a cycle, it waits for what the whole cycle waits for."""
        urgent = self._urgent(jobs)
        wanted = {
            delete: [other for other in self.writes[job.address].waits if other is not delete]
            for job in jobs
            if job.awaits_inputs and (delete := self.deletes[job.address]) not in urgent
        }

        def awaited(step: Step) -> list[Step]:
            return [*step.waits, *wanted.get(step, ())]

        for found in components(wanted, awaited):
            if deletes := [step for step in found if step in wanted]:
                inside = set(found)
                outside = [other for step in found for other in awaited(step) if other not in inside]
                self._after(deletes, outside, WaitReason.DELAYED)

    def _urgent(self, jobs: Sequence[Job]) -> set[Step]:
        return reachable((self.deletes[job.address] for job in jobs if job.urgent), lambda step: step.waits)

    def _break_cycles(self) -> None:
        cycles = _cycles(self.all())
        while cycles:
            cycle = cycles.pop()
            inside = set(cycle)
            edges = [(step, other, hold) for step in cycle for other, hold in step.waits.items() if other in inside]
            weakest = min(hold for _, _, hold in edges)
            assert weakest is not WaitReason.REQUIRED, "the configuration's own graph has no cycle"
            for step, other, hold in edges:
                if hold is weakest:
                    del step.waits[other]
                    if hold is WaitReason.PROTECTED_PARENT:
                        self.unprotected |= {gate.address for gate in other.waits if gate.address}
            cycles += _cycles(cycle)


class _Side(Struct):
    """The steps of the objects at one end of a dependency. Late deletes are those of create_before_destroy."""

    writes: list[Step]
    deletes: list[Step]
    updates: list[Step]
    early: list[Step]
    before_letting_go: list[Step]
    evicted: list[Step]
    certain_early: list[Step]
    late: list[Step]
    protected_gates: list[Step]


def _cycles(steps: list[Step]) -> list[list[Step]]:
    inside = set(steps)
    found = components(steps, lambda step: [other for other in step.waits if other in inside])
    return [component for component in found if len(component) > 1]
