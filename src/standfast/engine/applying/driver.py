"""Running a schedule's steps, as many at a time as are allowed."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Container
from contextlib import suppress

from standfast.addresses import ConfigResource, Instance
from standfast.diagnostics import Error
from standfast.engine.phase import Interrupted, Phase
from standfast.engine.schedule.schedule import Schedule, Stall
from standfast.engine.schedule.steps import Step, WaitReason
from standfast.engine.slots import lent

# When no step has ended for this long, one of them may be polling for a write that has not started.
QUIET_SECONDS = 5


class ChildrenFirst(Exception):
    """The step is to run again once these objects are deleted."""

    def __init__(self, children: list[Instance]) -> None:
        self.children = children


class UsersFirst(Exception):
    """The delete is to run again once the users are written, and perhaps its successor. `parents` do not wait."""

    def __init__(self, users: list[Instance], parents: Container[ConfigResource], *, successor_first: bool) -> None:
        self.users, self.parents, self.successor_first = users, parents, successor_first


class NotYet(Exception):
    """The step is to run again once the barrier is passed."""

    def __init__(self, barrier: Step, reason: WaitReason) -> None:
        self.barrier, self.reason = barrier, reason


async def drive(
    phase: Phase,
    schedule: Schedule,
    perform: Callable[[Step], Awaitable[None]],
    resolve: Callable[[Stall], Awaitable[None]] | None = None,
    when_quiet: Callable[[], None] = lambda: None,
) -> None:
    """A step that has begun is always waited for, even after a bug in another: its result must reach the state."""
    running: dict[asyncio.Future[None], Step] = {}
    ended: asyncio.Queue[asyncio.Future[None]] = asyncio.Queue()
    bugs: list[BaseException] = []

    def conclude(task: asyncio.Future[None]) -> None:
        step, failure = running.pop(task), task.exception()
        if failure is None:
            schedule.finish(step)
        elif isinstance(failure, ChildrenFirst):
            schedule.postpone(step, failure.children)
        elif isinstance(failure, NotYet):
            schedule.put_back(step, [failure.barrier], failure.reason)
        elif isinstance(failure, UsersFirst):
            schedule.put_last(step, failure.users, failure.parents, successor_first=failure.successor_first)
        else:
            schedule.fail(step)
            phase.report(failure.diagnostics) if isinstance(failure, Error) else bugs.append(failure)

    def note_end(task: asyncio.Future[None]) -> None:
        ended.put_nowait(task)
        phase.slots.steps.release()

    while True:
        await phase.slots.steps.acquire()
        while not ended.empty():
            conclude(ended.get_nowait())
        halted = bool(bugs) or phase.run.stopping.is_set()
        if not halted and (step := schedule.take()):
            task = asyncio.ensure_future(perform(step))
            task.add_done_callback(note_end)
            running[task] = step
            continue
        phase.slots.steps.release()
        if running:
            try:
                async with asyncio.timeout(QUIET_SECONDS):
                    first = await ended.get()
            except TimeoutError:
                when_quiet()
            else:
                conclude(first)
        elif bugs:
            raise bugs[0]
        elif schedule.over:
            return
        elif halted:
            phase.report(Interrupted().diagnostics)
            return
        elif not schedule.untangle():
            assert resolve, "only gates can stall a schedule"
            await resolve(schedule.stall())


async def pause(phase: Phase, seconds: float, held: asyncio.Semaphore) -> None:
    """Wait, without the slot that is `held`. An interrupt cuts it short."""
    async with lent(held):
        with suppress(TimeoutError):
            await asyncio.wait_for(phase.run.stopping.wait(), seconds)
