"""Which steps may start, as others finish, fail or are decided."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from standfast.addresses import ConfigResource, Instance
from standfast.engine.schedule.digraph import components, reachable
from standfast.engine.schedule.ready import Ready
from standfast.engine.schedule.steps import Dependencies, Job, Step, WaitReason, steps_for

_CHILDREN = (WaitReason.CHILD_DELETED_FIRST, WaitReason.NEW_DEPENDENCY)
_OPTIONAL = (WaitReason.DELAYED, WaitReason.PRECAUTION)


class Stall(Struct):
    """Deletes that are certain wait for gates, which in turn wait for what follows those deletes."""

    deletes: list[Instance]
    gates: list[Instance]
    # Steps in it that were postponed for a child's delete.
    postponed: list[Step] = []


class Schedule:
    def __init__(self, jobs: Sequence[Job], dependencies: Dependencies) -> None:
        self._steps = steps_for(jobs, dependencies)
        # Each step that has not ended, with what it still waits for.
        self._pending = {step: step.waits for step in self._steps.all()}
        self._waiters: dict[Step, list[Step]] = defaultdict(list)
        self._started: set[Step] = set()
        self._running: set[Step] = set()
        self._waited: set[tuple[Instance, Step]] = set()
        self.halted = False
        # A protected gate may stop the run, so until each is decided only the deletes that it needs may start.
        self._protected = {self._steps.gates[job.address] for job in jobs if job.gated and job.protected}
        self._create_before_destroy = {job.address for job in jobs if job.create_before_destroy}
        self._held: dict[Step, None] = {}
        self._needed: set[Step] = set()
        self._rearranged = False
        self._hurried: set[Step] = set()
        self._unfailing: set[Step] = set()
        # The barriers that writes wait for as a precaution, and those that none waits for any more.
        self._precautions: dict[Step, None] = {}
        self._lapsed: set[Step] = set()
        for step, waits in self._pending.items():
            for other in waits:
                self._waiters[other].append(step)
        self._ready = Ready(self._pending, lambda step: self._waiters.get(step, ()), self._steps.deletes)
        for step in [step for step, waits in self._pending.items() if not waits]:
            self._unblock(step)
        delayed = [step for step in self._steps.deletes.values() if WaitReason.DELAYED in step.waits.values()]
        behind = reachable(delayed, lambda step: self._waiters.get(step, ()))
        # The deletes that may come later than they would in Terraform.
        self.delayed = set(_addresses(step for step in behind if step.kind == "delete"))
        # The writes that follow no delete, and that neither those deletes nor a gate waits for.
        self.unordered = self._unordered() if delayed else set()

    def take(self) -> Step | None:
        """A step that may start now."""
        while not self.halted and (self._ready or self._release_held()):
            step = self._ready.pop()
            if step not in self._pending or step in self._started:
                continue
            if self._protected and step not in self._needed and self._destroys(step):
                self._held[step] = None
                continue
            self._started.add(step)
            self._running.add(step)
            return step
        return None

    @property
    def over(self) -> bool:
        return self.halted or not self._pending

    def halt(self) -> None:
        """Start nothing more."""
        self.halted = True

    def finish(self, step: Step) -> None:
        ended = [step]
        while ended:
            step = ended.pop()
            if self._pending.pop(step, None) is None:
                continue
            self._running.discard(step)
            self._protected.discard(step)
            for waiter in self._waiters.pop(step, ()):
                waits = self._pending.get(waiter)
                if waits and waits.pop(step, None) and not waits:
                    (ended if waiter.kind == "barrier" else self._ready).append(waiter)

    def fail(self, step: Step) -> None:
        """Give up the step and all that waits for it. An object that cannot be made again is not deleted."""
        lost = [step]
        while lost:
            step = lost.pop()
            if self._pending.pop(step, None) is None:
                continue
            self._running.discard(step)
            for waiter in self._waiters.pop(step, ()):
                if waiter in self._unfailing:
                    self._stop_waiting(waiter, [step])
                elif step in self._pending.get(waiter, ()):
                    lost.append(waiter)
            delete = self._steps.deletes.get(step.address) if step.kind == "write" and step.address else None
            if delete and delete not in self._started:
                lost.append(delete)

    def put_back(self, step: Step, earlier: Iterable[Step], reason: WaitReason) -> None:
        """Have a step that was taken run again, after these."""
        self._rearranged = True
        self._started.discard(step)
        self._running.discard(step)
        for other in earlier:
            if other in self._pending and not (reason is WaitReason.PRECAUTION and other in self._lapsed):
                if reason is WaitReason.PRECAUTION:
                    self._precautions[other] = None
                self._wait(step, other, reason)
        if not step.waits:
            self._ready.append(step)

    def barrier(self, kind: Literal["write", "delete", "gate"], addresses: Iterable[Instance]) -> Step:
        """A new barrier that is passed once these objects' steps have ended, whether or not they succeed."""
        steps = {"write": self._steps.writes, "delete": self._steps.deletes, "gate": self._steps.gates}[kind]
        barrier = Step("barrier")
        for step in (steps[address] for address in addresses if steps.get(address) in self._pending):
            barrier.waits[step] = WaitReason.REQUIRED
            self._waiters[step].append(barrier)
            self._pending[barrier] = barrier.waits
        self._unfailing.add(barrier)
        return barrier

    def closed_barrier(self) -> Step:
        """A new barrier that only `finish` passes."""
        barrier = Step("barrier")
        self._pending[barrier] = barrier.waits
        return barrier

    def is_pending(self, step: Step) -> bool:
        return step in self._pending

    def is_first_wait(self, address: Instance, barrier: Step) -> bool:
        """True once for a barrier that is not passed yet. A wait on a cycle is given up, and must not start again."""
        if barrier not in self._pending or (address, barrier) in self._waited:
            return False
        self._waited.add((address, barrier))
        return True

    def first_wait_for_write(self, address: Instance, other: Instance) -> Step | None:
        """The other object's write, if it is still to end and this one has not waited for it yet."""
        write = self._steps.writes[other]
        return write if self.is_first_wait(address, write) else None

    @property
    def running(self) -> list[Instance]:
        return [step.address for step in self._running if step.address]

    def postpone(self, step: Step, children: Iterable[Instance]) -> None:
        """Have a step that was taken run again, after the deletes of these objects."""
        self.put_back(step, (self._steps.deletes[child] for child in children), WaitReason.CHILD_IN_THE_WAY)

    def put_last(
        self, delete: Step, users: Iterable[Instance], parents: Container[ConfigResource], *, successor_first: bool
    ) -> None:
        """Have a delete that was taken run again, after the writes of the users, and perhaps of its successor.

        The deletes in the blocks of `parents` no longer wait for it.
        """
        assert delete.address
        successor = self._steps.writes.get(delete.address) if successor_first else None
        for waiter in list(self._waiters[delete]):
            parent = self._steps.before_deletes.get(waiter)
            if waiter is successor or waiter in self._steps.before_writes or parent in parents:
                self._stop_waiting(waiter, [delete])
        writes = [successor, *(self._steps.writes[user] for user in users)]
        self.put_back(delete, filter(None, writes), WaitReason.IN_USE)

    def hurry(self, addresses: Iterable[Instance]) -> None:
        """Stop putting off the deletes of these objects, and those that they wait for."""
        steps = [self._steps.deletes[address] for address in addresses]
        while steps:
            if (step := steps.pop()) in self._pending and step not in self._hurried:
                self._hurried.add(step)
                self._stop_waiting(step, _waits_for(step, *_OPTIONAL))
                steps += step.waits

    def drop_precautions(self) -> None:
        """Let the writes that wait only as a precaution start."""
        for barrier in self._precautions:
            for waiter in self._waiters.get(barrier, ()):
                self._stop_waiting(waiter, _waits_for(waiter, WaitReason.PRECAUTION))
        self._lapsed.update(self._precautions)
        self._precautions.clear()

    def untangle(self) -> bool:
        """When nothing can start, undo the cycles that putting steps back has made. False if there are none."""
        stuck = [step for cycle in self._cycles() for step in cycle] if self._rearranged else []
        delayed = [step for step in stuck if _waits_for(step, *_OPTIONAL)]
        for step in delayed:
            self._stop_waiting(step, _waits_for(step, *_OPTIONAL))
        in_use = [] if delayed else [step for step in stuck if _waits_for(step, WaitReason.IN_USE)]
        for step in in_use:
            self.fail(step)
        return bool(delayed or in_use)

    def will_delete(self, address: Instance) -> bool:
        return self._steps.deletes.get(address) in self._pending

    def will_write(self, address: Instance) -> bool:
        return self._steps.writes.get(address) in self._pending

    def may_delete(self, address: Instance) -> bool:
        """Of a gated object: whether its delete is still to come, or can be ordered."""
        return self._steps.deletes[address] in self._pending and self._steps.gates[address] not in self._running

    def refuse(self, address: Instance) -> None:
        self.fail(self._steps.writes[address])

    def decide(self, address: Instance, *, deletes: bool, writes: bool = True) -> None:
        """Close a gate, whether or not its turn has come."""
        if not deletes:
            self.finish(self._steps.deletes[address])
        if not writes:
            self.finish(self._steps.writes[address])
        self.finish(self._steps.gates[address])

    def reopen(self, address: Instance, parents: Iterable[Instance], *, first: bool) -> None:
        """While the write of a kept object runs: have it deleted after all, and before its parents if they can wait."""
        delete, write = self._steps.deletes[address], self._steps.writes[address]
        delete.waits = self._pending[delete] = {o: why for o, why in delete.waits.items() if o in self._pending}
        if first:
            if delete.waits.pop(write, None):
                # Its place was after the writes of its users, which now wait for it.
                delete.waits.update(dict.fromkeys(delete.waits, WaitReason.DELAYED))
            self._wait(write, delete, WaitReason.REQUIRED)
        for later in filter(None, map(self._steps.deletes.get, parents)):
            if self._pending.get(later):
                self._wait(later, delete, WaitReason.DELAYED)
        self._rearranged = True
        if not delete.waits:
            self._ready.append(delete)

    def pass_after_delete(self, barrier: Step, address: Instance) -> None:
        """Have a barrier wait for the object's delete in place of its write."""
        self._wait(barrier, self._steps.deletes[address], WaitReason.REQUIRED)
        self._stop_waiting(barrier, [self._steps.writes[address]])

    @property
    def unprotected(self) -> set[Instance]:
        return self._steps.unprotected

    def stall(self) -> Stall:
        """Call it when nothing runs and nothing can be taken, though the schedule is not over."""
        stall = Stall([], [])
        for cycle in self._cycles():
            stall.gates += _addresses(step for step in cycle if step.kind == "gate")
            stall.deletes += _addresses(step for step in cycle if self._is_certain_delete(step))
            stall.postponed += [step for step in cycle if _waits_for(step, WaitReason.CHILD_IN_THE_WAY)]
        return stall

    def release(self, stall: Stall) -> bool:
        """Let the deletes whose only remaining children are undecided go ahead. False if there are none."""
        only_gates: dict[Step, bool] = {}
        released = False
        for address in stall.deletes:
            step = self._steps.deletes[address]
            barriers = [other for other, hold in step.waits.items() if hold in _CHILDREN]
            for barrier in barriers:
                if barrier not in only_gates:
                    only_gates[barrier] = all(map(self._is_undecided, barrier.waits))
            if barriers and all(only_gates[barrier] for barrier in barriers):
                for barrier in barriers:
                    del step.waits[barrier]
                released = True
                if not step.waits:
                    self._unblock(step)
        return released or self._resume(stall.postponed)

    def _unordered(self) -> set[Instance]:
        deletes, gates = self._steps.deletes, self._steps.gates.values()
        before = reachable([*map(deletes.__getitem__, self.delayed), *gates], lambda step: step.waits)
        after = reachable(deletes.values(), lambda step: self._waiters.get(step, ()))
        return {address for address, step in self._steps.writes.items() if step not in before and step not in after}

    def _cycles(self) -> Iterator[list[Step]]:
        """The groups of steps that wait only for one another."""
        for component in components(self._pending, self._pending.__getitem__):
            inside = set(component)
            if len(inside) > 1 and all(other in inside for step in component for other in self._pending[step]):
                yield component

    def _wait(self, step: Step, other: Step, reason: WaitReason) -> None:
        step.waits[other] = reason
        self._waiters[other].append(step)

    def _stop_waiting(self, step: Step, others: list[Step]) -> None:
        dropped = [step.waits.pop(other, None) for other in others]
        if any(dropped) and not step.waits and step in self._pending:
            self._unblock(step)

    def _resume(self, postponed: list[Step]) -> bool:
        """Their children cannot go first, as those deletes wait for them."""
        for step in postponed:
            step.waits.clear()
            self._ready.append(step)
        return bool(postponed)

    def _destroys(self, step: Step) -> bool:
        """A create-before-destroy is past undoing at its create: the old object is deposed."""
        if step.kind == "write" and step.address in self._create_before_destroy:
            return self._steps.deletes.get(step.address) in self._pending
        return step.kind == "delete"

    def _release_held(self) -> bool:
        """True if some of the steps that wait for the protected gates may now start."""
        if not self._held or (self._protected and self._running):
            return False
        if not self._pending.keys() >= self._protected:
            # A failure has cut one off, so it will never be known whether the run had to stop.
            while self._held:
                self.fail(self._held.popitem()[0])
            return False
        self._needed |= reachable(self._protected, self._pending.__getitem__)
        for step in [step for step in self._held if step in self._needed or not self._protected]:
            del self._held[step]
            self._ready.append(step)
        return bool(self._ready)

    def _unblock(self, step: Step) -> None:
        if step.kind == "barrier":
            self.finish(step)
        else:
            self._ready.append(step)

    def _is_undecided(self, step: Step) -> bool:
        return step.address is not None and self._steps.gates.get(step.address) in self._pending

    def _is_certain_delete(self, step: Step) -> bool:
        return step.kind == "delete" and not self._is_undecided(step)


def _waits_for(step: Step, *reasons: WaitReason) -> list[Step]:
    return [other for other, why in step.waits.items() if why in reasons]


def _addresses(steps: Iterable[Step]) -> list[Instance]:
    return [step.address for step in steps if step.address]
