"""What objects that were made anew mean for dependents that this apply does not write: the next plan must know."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

from standfast.addresses import Instance
from standfast.diagnostics import Diagnostic, Error, warning
from standfast.engine.applying.apply import Apply
from standfast.engine.nodes import Node
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.assess import assess
from standfast.engine.rules.due import ANEW, with_triggered
from standfast.engine.rules.made_anew import Renewals
from standfast.engine.rules.scripts import has_script, undone_by
from standfast.engine.triggers import Trigger, differs, triggers
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.client import Arguments
from standfast.providers.lifecycle.difference import differing_paths, overlaps, part_at

# After a pass over the dependents comes a rest this many times as long, so that passes cost a fixed share.
_REST = 15


def another_apply(phase: Phase, address: Instance) -> Diagnostic:
    block = phase.configuration.block(address.block)
    detail = (
        f"{address} depends on an object that was restored, and now needs a change that the plan did not announce. "
        "Run `standfast apply` again to review it."
    )
    return warning("Another apply is needed", detail, block.range if block else None, str(address))


class Consequences:
    def __init__(
        self, apply: Apply, renewals: Renewals, watching: Callable[[Instance, Sequence[Path]], set[Instance]]
    ) -> None:
        """`watching` gives the objects that a change at those paths of an object would trigger."""
        self._phase, self._plan, self._applied, self._writer = apply.phase, apply.plan, apply.applied, apply.writer
        self._recorder, self._renewals, self._watching = apply.recorder, renewals, watching
        self._restored = apply.outcome.restored
        self._recording: asyncio.Future[None] | None = None
        self._stale = False
        self._provisional = {entry.address: entry.expected for entry in apply.plan.postponed if entry.provisional}
        self._gated_scripts = [
            address
            for address, change in apply.plan.changes.items()
            if change.gate and change.action is Action.REPLACE
            if has_script(apply.phase.configuration.block(address.block))
        ]

    @cached_property
    def _watchers(self) -> dict[Instance, list[tuple[Change, Trigger]]]:
        """For each object, the `replace_triggered_by` entries that name it."""
        namespace, found = self._phase.namespace(self._applied.value), defaultdict(list)
        for address, change in self._plan.changes.items():
            block = self._phase.configuration.block(address.block)
            if block and change.action in (Action.NOOP, Action.UPDATE, Action.REPLACE, Action.CREATE):
                with suppress(Error):  # A restore has brought values that the plan never had, and it fails no step.
                    for trigger in triggers(namespace, block, address):
                        found[trigger.address].append((change, trigger))
        return found

    async def before_update(self, address: Instance, before: Value, after: Value, *, announced: bool) -> None:
        """Store the triggers of an update that a restore calls for or alters, as Terraform's next apply fires them."""
        objects, due = self._recorder.state.objects, {}
        for change, trigger in self._watchers.get(address, ()):
            watcher, foreseen = change.address, announced and address in change.triggered_by
            if watcher in objects and not foreseen and differs(trigger, before, after):
                due[watcher] = with_triggered(objects[watcher], [str(address)])
                if change.action is not Action.REPLACE or watcher in self._applied.created:
                    self._phase.report([another_apply(self._phase, watcher)])
        if due:
            await self._recorder.record(due)

    def note(self, written: Instance) -> None:
        """If the object was made anew, record that now, and beside the schedule: the run may be killed."""
        if written in self._renewals or (self._gated_scripts and written in self._applied.created):
            self._stale = True
            if self._recording is None or self._recording.done():
                self._recording = asyncio.ensure_future(self._keep_recording())

    async def conclude(self) -> None:
        """Call it after each schedule, however that ended."""
        if self._recording:
            self._recording.cancel()
            with suppress(asyncio.CancelledError):
                await self._recording
        if self._renewals.sources or self._applied.unforeseen or self._undone():
            await self._record(last=True)

    def _undone(self) -> dict[Instance, str]:
        """The gated scripts that are to run again and have not yet, each with its cause."""
        return {
            address: f"{ANEW}{parent}"
            for address in self._gated_scripts
            if not self._writer.has_written(address)
            if (parent := undone_by(self._phase, self._plan.changes, self._applied.replaced, address))
        }

    async def _keep_recording(self) -> None:
        now = asyncio.get_running_loop().time
        while self._stale:
            self._stale, began = False, now()
            with suppress(Error):  # The last pass reports it.
                await self._record(last=False)
            await asyncio.sleep(_REST * (now() - began))

    async def _record(self, *, last: bool) -> None:
        phase, plan, applied = self._phase, self._plan, self._applied
        renewals = self._renewals.over(applied.value_now)
        namespace, unfinished = phase.namespace(applied.value_now), applied.unfinished()
        behind = [
            address
            for address in plan.prior.objects.keys() | plan.changes.keys()
            if not address.deposed and address not in applied.created and self._writer.has(address)
            if renewals.sources.upstream_of(address) or applied.unforeseen.upstream_of(address)
        ]
        causes = self._undone()
        for address in sorted(behind, key=lambda a: (phase.graph.rank[a.block], a.order())):
            block, change = phase.configuration.block(address.block), plan.changes.get(address)
            assert block
            with suppress(Error):
                real = phase.arguments(address, block, namespace)
                renewals.pass_through(address, real, applied.value_now(address) or "")
                for watcher in self._watching(address, renewals.repeated.get(address, ())):
                    causes[watcher] = f"{ANEW}{renewals.sources.upstream_of(address)}"
                if not change and (shown := self._provisional.get(address)):  # Its provider is not to be used yet.
                    imagined = renewals.arguments(address, real)
                    paths = differing_paths(real.value, imagined.value) if imagined else []
                    if any(overlaps(path, shown.replace_paths) for path in paths):
                        causes[address] = f"{ANEW}{renewals.sources.upstream_of(address)}"
                if not change or change.action not in (Action.NOOP, Action.UPDATE, Action.REPLACE, Action.CREATE):
                    continue
                imagined = renewals.arguments(address, real)
                if replaced := bool(imagined and await self._hangs_on(change, real, imagined)):
                    causes[address] = f"{ANEW}{renewals.sources.upstream_of(address)}"
                for watcher in await self._triggered_unannounced(change, imagined, renewals):
                    causes[watcher] = f"{ANEW}{renewals.sources.upstream_of(address)}"
                    phase.report([another_apply(phase, watcher)] if last else [])
                finished = last and Node.of(address.block) not in unfinished
                if finished and (
                    replaced or (applied.unforeseen.upstream_of(address) and await self._is_due(change, real))
                ):
                    phase.report([another_apply(phase, address)])
        objects = self._recorder.state.objects
        # While the provider was asked, some may have been replaced.
        due = {
            a: with_triggered(objects[a], [why])
            for a, why in causes.items()
            if a in objects and a not in applied.created
        }
        if changed := {address: stored for address, stored in due.items() if stored is not objects[address]}:
            await asyncio.shield(self._recorder.record(changed))

    async def _triggered_unannounced(
        self, change: Change, imagined: Arguments | None, renewals: Renewals
    ) -> list[Instance]:
        """Those that watch an object which repeats a restored value. Terraform's next apply would update that one."""
        address = change.address
        if not imagined or not any(map(self._restored.__contains__, renewals.sources.all_upstream_of(address))):
            return []
        watchers = [
            watcher.address
            for watcher, trigger in self._watchers.get(address, ())
            if watcher.action is not Action.REPLACE and watcher.address not in self._applied.created
            if overlaps(trigger.path, renewals.repeated.get(address, ()))
        ]
        with suppress(Error):  # If the provider is stopped or unusable by now, the repeated value has to tell.
            if watchers and await self._needs(change, imagined) is Action.NOOP:
                return []
        return watchers

    async def _hangs_on(self, change: Change, real: Arguments, imagined: Arguments) -> bool:
        """Whether the object would need replacing, but for values that were made anew and read the same."""
        try:
            needs = [await self._needs(change, arguments) for arguments in (imagined, real)]
            return needs[0] is Action.REPLACE and needs[1] is not Action.REPLACE
        except Error:  # The provider may be stopped or unusable by now, and then the plan has to tell.
            before = unmark_deep(change.before)[0]
            return any(
                overlaps(path, change.replace_paths) and same(part_at(before, path), part_at(real.value, path))
                for path in differing_paths(real.value, imagined.value)
            )

    async def _is_due(self, change: Change, real: Arguments) -> bool:
        """A planned write may have come before the restore."""
        if change.action is Action.NOOP or self._writer.has_written(change.address):
            with suppress(Error):
                return await self._needs(change, real) is not Action.NOOP
        return False

    async def _needs(self, change: Change, arguments: Arguments) -> Action:
        client = (await self._applied.client(change.address, change.provider, as_it_is=True)).quiet
        current = self._writer.current(client)
        if current is None:
            return Action.CREATE
        return (await assess(client, current, arguments, self._plan.options.rules)).action
