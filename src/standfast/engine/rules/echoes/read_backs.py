"""The read that follows each write, in which echoes are found."""

from __future__ import annotations

import asyncio
import shlex
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from standfast.addresses import Instance
from standfast.diagnostics import Error
from standfast.engine.applying.apply import Apply
from standfast.engine.applying.driver import pause
from standfast.engine.applying.hooks import Write
from standfast.engine.plan.model import Action, Note
from standfast.engine.rules.echoes.differences import TIME_LIMIT, Reading, Unchecked, read_back
from standfast.engine.rules.echoes.overtaking import Overtaking
from standfast.engine.rules.echoes.second_writes import SecondWrites, seemingly_lost
from standfast.engine.rules.echoes.verdicts import ReadBack, Verdicts, with_added_keys
from standfast.engine.rules.likeness import may_be_document
from standfast.engine.slots import lent
from standfast.language.values.compare import same
from standfast.language.values.model import Value
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.difference import part_at, strings
from standfast.providers.lifecycle.private import has_room
from standfast.providers.lifecycle.resource_object import ResourceObject

# After a second write, a stale read looks just like keys that have survived it.
_READS_AFTER_SECOND_WRITE = 3


class ReadBacks:
    """`seen` is told of each object that a read has found."""

    def __init__(self, apply: Apply, seen: Callable[[Instance], None]) -> None:
        self._phase, self._writer, self._outcome = apply.phase, apply.writer, apply.outcome
        self._second_writes = SecondWrites(apply.phase, apply.plan, apply.writer)
        self._overtaking, self._seen = Overtaking(apply.phase, apply.plan), seen
        self._running: set[asyncio.Future[None]] = set()
        self._in_schedule = True
        # What `before_update` found, or None if its read failed.
        self._latest: dict[Instance, Value | None] = {}
        # The same, for `before_provisioners`.
        self._unprovisioned: dict[Instance, Value | None] = {}
        # How many provisioners had ended when each write began.
        self._provisioners_before: dict[Instance, int] = {}

    async def before_update(self, client: ResourceClient, current: ResourceObject, arguments: Arguments) -> None:
        """Read an object that has a document, or a key set since the plan would seem to be added by the update."""
        if any(map(may_be_document, strings(arguments.value))):
            self._latest[client.address] = await self._read_once(client, current)

    async def before_provisioners(self, client: ResourceClient, created: ResourceObject) -> None:
        """A script may change any object, so only what is read before it runs can be a write's doing."""
        self._unprovisioned[client.address] = await self._read_once(client, created)
        await self.catch_up()

    async def _read_once(self, client: ResourceClient, current: ResourceObject) -> Value | None:
        if self._phase.run.stopping.is_set():
            return None
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(TIME_LIMIT):
                return read.value if (read := await client.quiet.read(current)) else None
        return None

    def write_begins(self, client: ResourceClient, arguments: Arguments) -> None:
        self._overtaking.write_begins(client, arguments)
        self._provisioners_before[client.address] = self._writer.provisioners_ended

    async def check(self, write: Write) -> ResourceObject:
        """The object as its dependents are to see it. If the read cannot change that, they do not wait for it."""
        client, slots = write.client.quiet, self._phase.slots
        if self._phase.run.stopping.is_set():
            return write.result
        if self._in_schedule and await self._overtaking.is_allowed(client, write) and await slots.take_for_read():
            behind = self._overtaking.writes_behind[client.address.block]
            task = asyncio.ensure_future(self._check_beside_dependents(client, write, behind))
            self._running.add(task)
            task.add_done_callback(self._ended)
            return write.result
        async with slots.only_reading():
            return await self._keep(write, await self._read(client, write, None))

    async def catch_up(self) -> None:
        """Inside a step: wait for the reads under way. A delete may take their objects with it."""
        if running := set(self._running):
            async with self._phase.slots.idle():
                await asyncio.wait(running)

    async def conclude(self) -> None:
        """Wait for every read. From here on an object may be written twice, so no read is left behind."""
        self._in_schedule = False
        await asyncio.gather(*self._running)

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()

    def _ended(self, task: asyncio.Future[None]) -> None:
        self._phase.slots.reads.release()
        if task.cancelled() or not task.exception():  # A bug stays, for `conclude` to raise.
            self._running.discard(task)

    async def _check_beside_dependents(self, client: ResourceClient, write: Write, behind: int) -> None:
        try:
            await self._keep(write, await self._read(client, write, behind))
        except Error as error:
            self._phase.report(error.diagnostics)

    async def _keep(self, write: Write, result: ReadBack) -> ResourceObject:
        change = write.change
        if result.seen:
            self._seen(change.address)
        if result.stored is not write.result:
            await self._writer.store(write.client, change.provider, result.stored)
        self._outcome.notes += [(change.address, _with_advice(note, write)) for note in result.notes]
        return result.visible

    async def _pause(self, seconds: float) -> None:
        await pause(self._phase, seconds, self._phase.slots.reads)
        self._phase.refuse_if_stopping()

    async def _read(self, client: ResourceClient, write: Write, behind: int | None) -> ReadBack:
        """If dependents have gone ahead, `behind` is how many of their writes had begun before."""
        written, arguments, before = write.result, write.arguments, write.before
        verdicts = Verdicts(
            client, arguments, before, self._latest.pop(client.address, before.value) if before else None
        )
        readings: list[Reading] = []

        def needed(reading: Reading) -> int:
            readings.append(reading)
            return verdicts.reads_needed(reading)

        found = await read_back(client, written, arguments, needed, self._pause)
        if isinstance(found, Unchecked):
            return ReadBack(written, written, [Note("unchecked", found.why)], found.seen)
        self._overtaking.learn(write, found)
        if not (found.differences or written.echoes) or not has_room(written.private):
            return ReadBack(written, written, seen=True)
        block = client.address.block
        overtaken = behind not in (None, self._overtaking.writes_behind[block])
        unsure = self._overtaking.perhaps_by_dependents(block, readings[0], found) if overtaken and readings else []
        scripted = self._perhaps_by_provisioners(client.address, found) if not before else []
        found = _without(found, unsure + scripted)
        if before or not (paths := with_added_keys(found)):
            result = verdicts.judge(written, found)
        elif behind is None:
            result = await self._write_again(client, write, verdicts, found, paths)
        else:
            result = verdicts.judge(written, found, dict.fromkeys(paths, "its dependents had already used it"))
        result.notes += [Note("unchecked", "a dependent may have changed it while it was read")] if unsure else []
        result.notes += [Note("unchecked", "its provisioner may have changed it")] if scripted else []
        return result

    def _perhaps_by_provisioners(self, address: Instance, found: Reading) -> list[Path]:
        if address not in self._unprovisioned:
            return []
        earlier = self._unprovisioned[address]
        return [p for p, it in found.differences.items() if earlier is None or not same(it.read, part_at(earlier, p))]

    async def _write_again(
        self, client: ResourceClient, write: Write, verdicts: Verdicts, first: Reading, paths: list[Path]
    ) -> ReadBack:
        written, arguments, slots = write.result, write.arguments, self._phase.slots
        async with lent(slots.reads), slots.steps:
            updated = self._beside_a_script(client) or await self._second_writes.write(client, write, first, paths)
        if isinstance(updated, str):
            return verdicts.judge(written, first, dict.fromkeys(paths, updated))
        second = await read_back(client, updated, arguments, lambda _: _READS_AFTER_SECOND_WRITE, self._pause)
        if isinstance(second, Unchecked):
            result = verdicts.judge(updated, _without(first, paths))
            result.notes.append(Note("unchecked", second.why))
        else:
            lost = dict.fromkeys(seemingly_lost(written, updated, second), "the update to remove them did not take")
            if why := self._beside_a_script(client):
                lost = dict.fromkeys(with_added_keys(second), why)
            result = verdicts.judge(updated, second, lost)
        result.notes.insert(0, Note("rewritten", "the create added keys to a document, so it was written once more"))
        return result

    def _beside_a_script(self, client: ResourceClient) -> str:
        """Why added keys are in doubt, if any provisioner has run since the write began."""
        ran = self._writer.provisioners_begun > self._provisioners_before[client.address]
        return "a provisioner that ran meanwhile may have set some" if ran else ""


def _with_advice(note: Note, write: Write) -> Note:
    """Where a rule kept the object, Terraform's new one might have the value that its update did not deliver."""
    is_kept = write.before and (write.change.action is Action.REPLACE or write.change.spared)
    if note.kind != "unconverged" or not is_kept:
        return note
    return replace(note, advice=shlex.join(["standfast", "apply", f"-replace={write.change.address}"]))


def _without(reading: Reading, paths: list[Path]) -> Reading:
    return replace(reading, differences={path: it for path, it in reading.differences.items() if path not in paths})
