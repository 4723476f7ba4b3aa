"""Restoring children after their turn in the schedule.

Those are the ones that waited for planned work, those whose turn came while an old parent still stood, and those that
no edge ties to their parent.
"""

from __future__ import annotations

from standfast.addresses import Instance
from standfast.engine.applying.apply import Apply
from standfast.engine.applying.driver import drive
from standfast.engine.object_set import ObjectSet
from standfast.engine.rules.children import Children
from standfast.engine.rules.made_anew import Renewals
from standfast.engine.rules.vanished.bystanders import Bystanders
from standfast.engine.rules.vanished.consequences import Consequences
from standfast.engine.rules.vanished.losses import Losses
from standfast.engine.schedule.schedule import Schedule
from standfast.engine.schedule.steps import Job, Step


class RestorePass:
    def __init__(
        self, apply: Apply, bystanders: Bystanders, losses: Losses, consequences: Consequences, renewals: Renewals
    ) -> None:
        self._phase, self._plan, self._applied, self._data = apply.phase, apply.plan, apply.applied, apply.data
        self._writer = apply.writer
        self._bystanders, self._losses, self._consequences, self._renewals = bystanders, losses, consequences, renewals

    async def restore(self, waiting: set[Instance], children: Children, *, last: bool) -> None:
        """Unless it is the `last`, the schedule stands still meanwhile, and then goes on."""
        while waiting and not self._phase.run.stopping.is_set():
            # An object goes after those that it names, unless they only name each other.
            naming = waiting.intersection(child for parent in waiting for child in children.of(parent))
            later = ObjectSet(self._phase.graph, naming)
            suspects = {address for address in waiting - naming if not later.upstream_of(address)} or waiting
            waiting = waiting - suspects
            await self._look_at(suspects, last=last)

    async def _look_at(self, suspects: set[Instance], *, last: bool) -> None:
        phase, changes, applied, losses = self._phase, self._plan.changes, self._applied, self._losses
        losses.outdated |= {address for address in losses.waiting if applied.unforeseen.upstream_of(address)}
        losses.waiting -= suspects
        behind, not_yet = ObjectSet(phase.graph, suspects), applied.unwritten() | losses.waiting
        jobs = [
            Job(address, change.provider, writes=True, passive=True)
            for address, change in changes.items()
            if (address in suspects or behind.upstream_of(address)) and address not in not_yet
            if self._bystanders.may_restore(change)
            # A new object is not made twice just because its provider now leads elsewhere.
            if address in suspects or change.restored_with or not self._writer.has_written(address)
        ]
        if not jobs:
            return
        reads = self._data.jobs_behind(behind, applied.unfinished() if last else set())
        jobs += [job for job in reads if job.address not in not_yet and not self._data.is_for_check(job.address)]
        applied.namespace.forget_behind(address.block for address in suspects)
        if last:
            applied.begin_round()
            self._renewals.clear()
        applied.expect(jobs)

        async def look(step: Step) -> None:
            assert step.address
            if step.address.resource.mode == "managed":
                await self._bystanders.look_again(changes[step.address], step.address in suspects)
                self._consequences.note(step.address)
            else:
                await self._data.read_if_outdated(step.address)

        await drive(phase, Schedule(jobs, phase.graph), look)
        if last:
            await self._consequences.conclude()
