"""The writes that waited for a gate's value go before the gated object's own write, as they do in Terraform.

Otherwise a stricter setting of that object could refuse them. If its old setting does, they are tried again after it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from standfast.addresses import Instance, ProviderAddress
from standfast.engine.applying.apply import Apply
from standfast.engine.applying.driver import NotYet
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.failed_updates import take_back
from standfast.engine.schedule.steps import Step, WaitReason
from standfast.state.model import StoredObject


class _Queue(Struct):
    """The writes of one provider that waited for the same values, and its gated objects that may be updated."""

    gated: list[Instance]
    writes: list[Instance] = []
    written: Step | None = None
    is_given_up: bool = False


class HeldBack:
    def __init__(self, apply: Apply) -> None:
        self._apply = apply
        self._queues: dict[tuple[Step, ProviderAddress], _Queue] = {}
        self._queues_of: dict[Instance, list[_Queue]] = defaultdict(list)

    def note(self, change: Change, values: Step, gated: list[Change]) -> None:
        """The write waits for the `values` of the `gated` objects."""
        key = values, change.provider.provider
        if key not in self._queues:
            related = (it for it in gated if it.provider.provider == change.provider.provider)
            self._queues[key] = _Queue([it.address for it in related if it.gate and it.gate.otherwise is Action.UPDATE])
        self._queues[key].writes.append(change.address)
        self._queues_of[change.address].append(self._queues[key])

    def let_pass(self, gated: Change, values: Step) -> None:
        """Raises NotYet while the gated object's write has to wait."""
        schedule, queue = self._apply.schedule, self._queues.get((values, gated.provider.provider))
        if queue and not queue.is_given_up:
            queue.written = queue.written or schedule.barrier("write", queue.writes)
            if schedule.is_first_wait(gated.address, queue.written):
                raise NotYet(queue.written, WaitReason.PRECAUTION)

    @contextmanager
    def writing(self, address: Instance) -> Iterator[None]:
        """A write that does not go through may come to wait for a gated object, so that stops waiting for it."""
        try:
            yield
        except Exception:
            for queue in self._queues_of.get(address, ()):
                queue.is_given_up = True
                if queue.written:
                    self._apply.schedule.finish(queue.written)
            raise

    async def try_again(self, change: Change, stored: StoredObject | None, action: Action) -> None:
        """After a refusal, it raises once if a gated object may still be updated. `stored` is from before the write."""
        apply, address = self._apply, change.address
        queues = self._queues_of.pop(address, ())
        due = [gated for queue in queues for gated in queue.gated if apply.schedule.will_write(gated)]
        is_half_made = action is Action.CREATE and apply.writer.has(address)
        if due and not (is_half_made or apply.phase.run.stopping.is_set() or apply.schedule.halted):
            if action is Action.UPDATE:
                await take_back(apply, change, stored)
            raise NotYet(apply.schedule.barrier("write", due), WaitReason.DELAYED)
