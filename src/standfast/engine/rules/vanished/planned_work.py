"""Planned work runs as in Terraform, and restores follow it. These are the steps that cannot do without one."""

from __future__ import annotations

import shlex
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NoReturn

from msgspec import Struct

from standfast.addresses import Instance
from standfast.diagnostics import Error, first_few, warning
from standfast.engine.applying.apply import Apply
from standfast.engine.applying.apply_state import given_old_values
from standfast.engine.applying.driver import NotYet
from standfast.engine.applying.writer import Refused, ScriptFailed
from standfast.engine.phase import Interrupted
from standfast.engine.plan.model import Action
from standfast.engine.rules.failed_updates import take_back
from standfast.engine.rules.scripts import has_script
from standfast.engine.rules.vanished.losses import Losses
from standfast.engine.schedule.steps import Step, WaitReason
from standfast.providers.lifecycle.client import PlanDiffers
from standfast.state.model import StoredObject

Work = Callable[[], Awaitable[object]]


class _Failure(Struct):
    error: Error
    # The object before the step, and the objects that the step may have missed.
    stored: StoredObject | None
    missed: set[Instance]


class PlannedWork:
    def __init__(self, apply: Apply, losses: Losses, is_writing: Callable[[Instance], bool]) -> None:
        """`is_writing` tells whether a create or an update has begun and not succeeded."""
        self._apply, self._losses, self._is_writing = apply, losses, is_writing
        # The steps that go on when nothing else can run, and their barriers, by whether they have failed.
        self._held: dict[Step, Instance] = {}
        self._barriers: dict[bool, Step] = {}
        # A step waits once before its first try, and once after a failure.
        self._waited: set[Step] = set()
        self._retried: set[Step] = set()
        self._failures: dict[Step, _Failure] = {}
        # For each object whose provisioners have run, the objects that it depends on and that were missing then.
        self._ran_without: dict[Instance, list[Instance]] = {}

    async def run(self, step: Step, work: Work) -> None:
        address, losses = step.address, self._losses
        assert address
        change = self._apply.plan.changes.get(address)
        if change.action is Action.NOOP if change else address.resource.mode == "data":
            await work()
            return
        if failure := self._failures.pop(step, None):
            # A script may have done half its work, so it runs again only if it may have missed something.
            if isinstance(failure.error, ScriptFailed) and not any(map(self._apply.writer.has_written, failure.missed)):
                raise failure.error
            work = await self._again(address, work, failure)
        elif losses.waiting and step.kind != "delete" and step not in self._waited and losses.needed_by(address):
            self._waited.add(step)
            self._hold(step, address)
        stored = self._apply.recorder.state.objects.get(address)
        try:
            await work()
        except Error as error:
            if not self._may_repeat(address, error):
                raise
            failure = _Failure(error, stored, set(losses.above(address)))
            if failure.missed and step not in self._retried:
                self._retried.add(step)
                self._failures[step] = failure
                self._hold(step, address)
            if step.kind == "delete" or not self._has_new_values(address):
                raise
            await self._with_old_values(address, await self._again(address, work, failure), error)
        if losses.waiting and step.kind == "write" and address in self._apply.writer.created:
            self._ran_without[address] = losses.above(address)

    def is_held(self) -> bool:
        return bool(self._held)

    async def release(self, restore: Callable[[set[Instance]], Awaitable[None]]) -> None:
        """Call it when nothing else can run."""
        losses, held = self._losses, self._held
        refused = {address: self._failures[step].missed for step, address in held.items() if step in self._failures}
        wanted = losses.safe_to_restore(held.values(), refused)
        await restore(losses.waiting & losses.with_parents(wanted.union(*refused.values())))
        for barrier in self._barriers.values():
            self._apply.schedule.finish(barrier)
        self._held, self._barriers = {}, {}

    def stop_waiting(self) -> None:
        """The steps that have not been tried go ahead without a restore, as in Terraform."""
        if barrier := self._barriers.pop(False, None):
            self._apply.schedule.finish(barrier)
            self._held = {step: address for step, address in self._held.items() if step in self._failures}

    def conclude(self) -> None:
        """A failure stands if its step never ran again."""
        for failure in self._failures.values():
            self._apply.phase.report(failure.error.diagnostics)

    def warn_of_scripts(self) -> None:
        """After the restores. A script may have hidden its failure, and no plan would show that."""
        phase, restored = self._apply.phase, set(self._apply.outcome.restored)
        for address, missing in self._ran_without.items():
            block, names = phase.configuration.block(address.block), [str(a) for a in missing if a in restored]
            if block and names and has_script(block):
                detail = (
                    f"The provisioners of {address} ran before {first_few(names, 3)} was restored. If they need that, "
                    f"run them again with `standfast apply {shlex.quote(f'-replace={address}')}`."
                )
                phase.report([warning("A provisioner ran without a lost object", detail, block.range, str(address))])

    def _hold(self, step: Step, address: Instance) -> NoReturn:
        self._held[step] = address
        if (failed := step in self._failures) not in self._barriers:
            self._barriers[failed] = self._apply.schedule.closed_barrier()
        raise NotYet(self._barriers[failed], WaitReason.REQUIRED)

    def _may_repeat(self, address: Instance, error: Error) -> bool:
        """Not if the step has left an object half made, or may have."""
        if isinstance(error, Interrupted | PlanDiffers) or self._apply.phase.run.stopping.is_set():
            return False
        begun = self._is_writing(address) or self._apply.writer.has_written(address)
        return isinstance(error, Refused | ScriptFailed) or not begun

    async def _again(self, address: Instance, work: Work, failure: _Failure) -> Work:
        if isinstance(failure.error, ScriptFailed):
            return failure.error.resume
        if isinstance(failure.error, Refused):
            await take_back(self._apply, self._apply.plan.changes[address], failure.stored)
        return work

    def _has_new_values(self, address: Instance) -> bool:
        """Whether a restore has changed what the step, or its provider, is given."""
        applied, phase = self._apply.applied, self._apply.phase
        block = phase.configuration.block(address.block)
        if block and applied.unforeseen.upstream_of(address):
            with suppress(Error):
                new, old = (
                    [self._losses.inputs(address, names), phase.provider_settings(provider, names)]
                    for names in (phase.namespace(applied.value), applied.without_restores())
                    for provider in [names.provider_of(block, address)]
                )
                return new != old
        return False

    async def _with_old_values(self, address: Instance, work: Work, first: Error) -> None:
        """Terraform would have given it those."""
        applied = self._apply.applied
        applied.as_planned.add(address)
        try:
            await work()
        except Error as error:
            raise (first if self._may_repeat(address, error) else error) from None
        finally:
            applied.as_planned.discard(address)
        self._apply.phase.report(given_old_values(address, first))
