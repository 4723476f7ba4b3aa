"""Reading the objects that may vanish with a replaced one: before it goes, and after."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from standfast.addresses import ConfigResource, Instance
from standfast.diagnostics import Diagnostic, Error, warning
from standfast.engine.applying.apply import Apply
from standfast.engine.applying.driver import pause
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.children import Children, configurable
from standfast.engine.rules.scripts import has_script
from standfast.engine.rules.type_words import is_grant
from standfast.language.values.compare import same
from standfast.language.values.model import Null, Value
from standfast.language.values.paths import Path, set_path
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.difference import differing_paths, is_empty, overlaps, part_at, parts
from standfast.providers.lifecycle.private import attribute_of
from standfast.providers.lifecycle.resource_object import ResourceObject

# An API may not list an object while its new parent starts, so "gone" takes a read before and after each of these.
_PAUSES = (1, 1, 2, 2)
_READ_SECONDS = 30


class Rereads:
    def __init__(self, apply: Apply, children: Children) -> None:
        self._phase, self._plan, self._applied, self._writer = apply.phase, apply.plan, apply.applied, apply.writer
        self._managed, self._children = apply.managed, children
        # Objects that this run created, and that no read has found.
        self._unseen: set[Instance] = set()
        # All that may have vanished, and those of them that the schedule cannot look at late enough.
        self.suspects: set[Instance] = set()
        self.late: set[Instance] = set()
        self.looked_at: set[Instance] = set()
        # Each object before its parent went, or None if it was gone already.
        self._before: dict[Instance, Value | None] = {}
        # Each object whose repair waits for planned work, as it was before that work.
        self._reset: dict[Instance, Value] = {}
        # Objects that read as gone until a parent was restored.
        self._reappeared: set[Instance] = set()
        self._reading: set[asyncio.Future[bool]] = set()
        self._warnings: dict[Instance, Diagnostic] = {}
        # Reads made before their turn. One counts only if no write or delete has ended since it began.
        self._ahead: dict[Instance, asyncio.Future[tuple[int, ResourceObject | None]]] = {}
        self._writes = 0
        # The objects that this run has written, by provider and id, and its planned grants by grantee.
        self._writers: dict[tuple[object, str], set[Instance]] = defaultdict(set)

    def suspect(self, parent: Instance, *, late: bool = False) -> list[Instance]:
        """Suspect all that hangs from the parent. It gives those that were not suspected yet."""
        fresh, pending = [], [(parent, late)]
        while pending:
            parent, late = pending.pop()
            for child in self._children.of(parent):
                is_late = late or parent.block not in self._phase.graph.ancestors(child.block)
                if child not in self.suspects:
                    fresh.append(child)
                elif not is_late or child in self.late:
                    continue
                self.suspects.add(child)
                self.late.update([child] if is_late else [])
                pending.append((child, is_late))
        return fresh

    async def before_delete(self, parents: Iterable[Instance], *, late: bool) -> None:
        """Read the children first, so that what the replacement does to them can be told from other drift."""
        fresh = [child for parent in parents for child in self.suspect(parent, late=late)]
        if announced := [child for child in fresh if self._plan.changes[child].restored_with]:
            reading = asyncio.ensure_future(self._phase.each(announced, self._read_before))
            self._reading.add(reading)
            reading.add_done_callback(self._reading.discard)
        if self._reading:
            async with self._phase.slots.idle():
                await asyncio.gather(*self._reading)

    async def look(
        self, client: ResourceClient, stored: ResourceObject, *, once: bool = False
    ) -> ResourceObject | None:
        """The object as it is now, or None if it is gone. If that cannot be told, `stored` itself and a warning.

        With `once`, None says only that one read did not find it.
        """
        first = client.address not in self.looked_at
        self.looked_at.add(client.address)
        self._warnings.pop(client.address, None)
        self._read_ahead(client.address)
        if first and (intact := await self._found_ahead(client.address)):
            return intact
        failures = absences = 0
        while True:
            try:
                if found := await read_quietly(client, stored):
                    return found
                absences += 1
            except (Error, TimeoutError) as error:
                failures, absences = failures + 1, 0
                if failures > len(_PAUSES) or isinstance(error, TimeoutError):
                    said = error if isinstance(error, Error) else f"No answer in {_READ_SECONDS} seconds."
                    self.warn(client.address, "An object was not checked", "could not be read", said)
                    return stored
            if once or absences > len(_PAUSES):
                return None
            await pause(self._phase, _PAUSES[(absences or failures) - 1], self._phase.slots.steps)
            self._phase.refuse_if_stopping()

    def may_make_again(self, client: ResourceClient) -> bool:
        """Of an object that reads as gone. If not, a warning says why."""
        address = client.address
        if protected := bool(client.block and client.block.prevent_destroy):
            self.warn(address, "A protected object is gone", "was not made again", "It has prevent_destroy.")
        elif address in self._unseen:
            why = "No read has found it since this run created it, so it may only be slow to appear."
            self.warn(address, "A new object may be lost", "was not made again", why)
        return not protected and address not in self._unseen

    async def make_again(self, change: Change) -> None:
        self._applied.disturbed.add(change.address)
        self.suspect(change.address)
        await self._managed.create(change, restoring=True)

    def seen(self, address: Instance) -> None:
        self._unseen.discard(address)

    def deleted(self) -> None:
        self._writes += 1

    def written(self, address: Instance, value: Value, *, created: bool) -> None:
        self._writes += 1
        self._writers[self._place(address, value)].add(address)
        if is_grant(address) and self._plan.changes[address].action is not Action.NOOP:
            self._writers[self._grantee(address, value)].add(address)
        (self._unseen.add if created else self._unseen.discard)(address)
        if address in self.suspects:
            self._before[address] = value
        self._reset.pop(address, None)

    def found_reset(self, address: Instance, found: ResourceObject) -> None:
        self._reset.setdefault(address, found.value)

    def came_back(self, address: Instance, found: ResourceObject, *, with_restore: bool) -> None:
        """Planned work has made the lost object again, as from a backup, so nothing in it is to be undone.

        `with_restore`, it may be there only because its parent is, as an empty grant. What it lacks is then a loss.
        """
        if with_restore:
            self._reappeared.add(address)
        else:
            self._before[address] = found.value

    def was_gone_before(self, address: Instance) -> bool:
        return address in self._before and self._before[address] is None

    def changes(self, address: Instance, found: ResourceObject) -> list[Path]:
        """What the parent's replacement has changed, as far as that can be told from the work of this run."""
        return [path for path in self._altered(address, found) if not self._may_be_work(address, path, found.value)]

    def warn_of_work(self, address: Instance, found: ResourceObject) -> None:
        """If an argument is left unrepaired because this run's work may have set it."""
        arguments = configurable(self._phase, self._plan.changes[address], found.value)
        left = (path for path in self._altered(address, found) if self._may_be_work(address, path, found.value))
        if names := sorted({str(path[0]) for path in left if path and path[0] in arguments}):
            why = f"Other work of this apply may have set its {', '.join(names)}, and a repair would undo that."
            self.warn(address, "An object was not restored", "was not wholly put right", why)

    def drift(self, address: Instance, stored: ResourceObject, found: ResourceObject) -> list[Path]:
        """What changed since the plan for other reasons."""
        changes = self.changes(address, found)
        return [path for path in differing_paths(stored.value, found.value) if not overlaps(path, changes)]

    def warn(self, address: Instance, summary: str, fate: str, cause: Error | str) -> None:
        """It is reported at the end, unless a later look finds all well."""
        if isinstance(cause, Error):
            cause = "\n".join(": ".join(filter(None, (d.summary, d.detail))) for d in cause.diagnostics)
        block = self._phase.configuration.block(address.block)
        detail = (
            f"{address} may have been lost with a replaced object, and {fate}. Run `standfast plan` to see what it "
            f"needs.\n\n{cause}"
        )
        self._warnings[address] = warning(summary, detail.strip(), block.range if block else None, str(address))

    def report(self) -> None:
        self._phase.report(self._warnings.values())

    def cancel(self) -> None:
        for reading in self._ahead.values():
            reading.cancel()

    def _altered(self, address: Instance, found: ResourceObject) -> list[Path]:
        before = self._before.get(address)
        if before is None:
            return []
        paths = differing_paths(before, found.value)
        if address in self._reappeared:
            return [path for path in paths if _only_lost(part_at(before, path), part_at(found.value, path))]
        # A member that a collection has gained may be the work of a sibling in this run, which a repair would undo.
        # So may any change but a loss, in a collection that siblings are known to share.
        shared = [(attribute_of(record),) for record in found.shared]
        sides = {path: (part_at(before, path), part_at(found.value, path)) for path in paths}
        return [
            path
            for path, pair in sides.items()
            if not _only_gained(*pair) and (_only_lost(*pair) or not overlaps(path, shared))
        ]

    def _may_be_work(self, address: Instance, path: Path, now: Value) -> bool:
        """It changed after the reset was seen, or it is more than a loss and a script or a write may have caused it."""
        if address in self._reset and not same(part_at(self._reset[address], path), part_at(now, path)):
            return True
        before = self._before[address]
        assert before is not None
        if is_grant(address) and self._writers.get(self._grantee(address, now), set()) - {address}:
            return True
        if _only_lost(part_at(before, path), part_at(now, path)):
            return False
        if self._writers.get(self._place(address, now), set()) - {address}:
            return True
        parents = {parent.block for parent in self._plan.changes[address].restored_with}
        return any(
            not parents.isdisjoint(above) and (address in self.late or address.block not in above)
            for above in self._above_scripts
        )

    def _place(self, address: Instance, value: Value) -> tuple[object, str]:
        id = part_at(value, ("id",))
        return self._plan.changes[address].provider.canonical, id if isinstance(id, str) and id else str(address)

    def _grantee(self, address: Instance, value: Value) -> tuple[object, str]:
        """Who is given rights, and where. The update of one such grant may revoke another, whatever that is on."""
        attributes = self._plan.schema(self._plan.changes[address].provider, address).block.attributes
        required = (name for name, each in attributes.items() if each.required and not name.endswith("type"))
        return address.resource.type, " ".join(
            it for name in required if isinstance(it := part_at(value, (name,)), str)
        )

    @cached_property
    def _above_scripts(self) -> list[set[ConfigResource]]:
        """For each block whose create-time provisioner may run: itself, and all that it depends on."""
        new = {a.block for a, change in self._plan.changes.items() if change.action in (Action.CREATE, Action.REPLACE)}
        scripted = (block for block in new if has_script(self._phase.configuration.block(block)))
        return [{block, *self._phase.graph.ancestors(block)} for block in scripted]

    async def _read_before(self, address: Instance) -> None:
        with suppress(Error, TimeoutError):
            client = await self._applied.client(address, self._plan.changes[address].provider, as_it_is=True)
            if stored := self._writer.current(client):
                found = await read_quietly(client, stored)
                self._before.setdefault(address, found.value if found else None)

    def _read_ahead(self, address: Instance) -> None:
        """Start on the unchanged objects below an unchanged one, so that a chain that survived costs one round trip."""
        changes, ancestors = self._plan.changes, self._phase.graph.ancestors
        pending = [address] if _may_stay(changes[address]) else []
        while pending:
            for child in self._children.of(pending.pop()):
                change = changes[child]
                if child in self._ahead or child in self.looked_at or child in self.late or child not in self._before:
                    continue
                # A data source or an ephemeral resource may be a login, or a tunnel that is not open yet.
                more = ancestors(child.block) - ancestors(address.block)
                reachable_now = all(block.resource.mode == "managed" for block in more)
                if reachable_now and _may_stay(change) and change.provider == changes[address].provider:
                    self._ahead[child] = asyncio.ensure_future(self._read_out_of_turn(change))
                    pending.append(child)

    async def _read_out_of_turn(self, change: Change) -> tuple[int, ResourceObject | None]:
        async with self._phase.slots.reads:
            writes = self._writes
            with suppress(Error, TimeoutError):
                self._phase.refuse_if_stopping()
                client = await self._applied.client(change.address, change.provider, as_it_is=True)
                if stored := self._writer.current(client):
                    return writes, await read_quietly(client, stored)
            return writes, None

    async def _found_ahead(self, address: Instance) -> ResourceObject | None:
        """Only an object that is just as it was before its parent went is believed."""
        if address not in self._ahead:
            return None
        async with self._phase.slots.idle():
            writes, found = await self._ahead[address]
        before = self._before[address]
        return found if found and before is not None and writes == self._writes and same(found.value, before) else None


def with_planned_drift(found: ResourceObject, stored: ResourceObject, arguments: Arguments) -> ResourceObject:
    """A second read cancels no update. One for many things may answer with the first that differs from what it had."""
    value = found.value
    for name, wanted in (parts(arguments.value) or {}).items():
        had = part_at(stored.value, (name,))
        if not isinstance(wanted, Null) and same(wanted, part_at(value, (name,))) and not same(wanted, had):
            value = set_path(value, (name,), had)
    return replace(found, value=value)


def _only_gained(before: Value, after: Value) -> bool:
    if isinstance(before, dict) and isinstance(after, dict):
        return all(key in after and same(item, after[key]) for key, item in before.items())
    if isinstance(before, list) and isinstance(after, list):
        return len(before) < len(after) and set(map(repr, before)) <= set(map(repr, after))
    return is_empty(before) and isinstance(after, list | dict)


def _only_lost(before: Value, after: Value) -> bool:
    return is_empty(after) or _only_gained(after, before)


def _may_stay(change: Change) -> bool:
    return (change.gate.otherwise if change.gate else change.action) is Action.NOOP


async def read_quietly(client: ResourceClient, stored: ResourceObject) -> ResourceObject | None:
    async with asyncio.timeout(_READ_SECONDS):
        found = await client.quiet.read(stored)
    if found and is_empty(part_at(found.value, ("id",))) and not is_empty(part_at(stored.value, ("id",))):
        raise Error("The provider answered with an object that has no id")
    return found
