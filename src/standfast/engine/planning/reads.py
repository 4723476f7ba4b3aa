"""What the providers have read for one plan. All passes share it, so each object is read once."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress

from msgspec import Struct
from msgspec.structs import replace

from standfast.addresses import Instance
from standfast.diagnostics import Diagnostic, Error
from standfast.engine.phase import Phase, Progress
from standfast.engine.plan.model import Importing
from standfast.language.values.compare import same
from standfast.language.values.model import Value
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.difference import differing_paths, is_empty, part_at
from standfast.providers.lifecycle.resource_object import ResourceObject, plain_id
from standfast.state.model import StoredObject


class Reading(Struct):
    """An object as it was stored and as it is now, with the provider's warnings. `now` is None if it is gone."""

    stored: ResourceObject
    now: ResourceObject | None
    warnings: list[Diagnostic]


class Reads:
    """`upgraded` may revise each stored object before it is read. Without `early`, each is read only in its turn.

    With `only`, just those objects are read, by their stored addresses.
    """

    def __init__(
        self,
        phase: Phase,
        upgraded: Callable[[ResourceClient, ResourceObject], ResourceObject],
        *,
        refresh: bool,
        early: bool = False,
        only: set[Instance] | None = None,
    ) -> None:
        self._phase, self._upgraded, self.refreshing = phase, upgraded, refresh
        self.early, self._only = early and refresh, only
        # The objects that `only` has left out, each with the type that it is planned as.
        self.left_out: dict[Instance, str] = {}
        # The objects whose turn has come, and each early read that has begun. It gives None if it does not count.
        self._taken: set[tuple[Instance, str]] = set()
        self._early: dict[tuple[Instance, str], asyncio.Future[Reading | None]] = {}
        self._objects: dict[tuple[Instance, str], Reading] = {}
        self._imports: dict[Instance, Reading] = {}
        self._data: dict[Instance, tuple[Value, Reading]] = {}

    async def object(self, client: ResourceClient, origin: Instance, stored: StoredObject, *, refresh: bool) -> Reading:
        """`origin` is the address that the state has it at."""
        if (key := (origin, client.address.resource.type)) not in self._objects:
            self._taken.add(key)
            reading = await self._early_result(key) if refresh else None
            if reading:
                with self._announcing(client, reading):
                    pass
            else:
                client, reading = await self._as_stored(client, origin, stored)
                if refresh and not self._is_wanted(origin):
                    self.left_out[origin] = key[1]
                elif refresh and self.refreshing:
                    async with self._phase.slots.reading():
                        self._phase.refuse_if_stopping()
                        with self._announcing(client, reading):
                            reading.now = await client.read(reading.stored)
            self._objects[key] = reading
        return self._objects[key]

    def is_unread(self, origin: Instance) -> bool:
        key = origin, origin.resource.type
        return self._is_wanted(origin) and key not in self._taken and key not in self._early

    def include(self, origins: Iterable[Instance]) -> None:
        """Have objects that were left out read after all."""
        assert self._only is not None
        for origin in origins:
            key = origin, self.left_out.pop(origin)
            self._only.add(origin)
            self._taken.remove(key)
            del self._objects[key]

    async def is_as_stored(self, client: ResourceClient, origin: Instance, stored: StoredObject) -> bool:
        """Read an object out of turn. True if planning it from what was read would change nothing."""
        if (key := (origin, client.address.resource.type))[1] != origin.resource.type:
            return False
        await self.read_early(client, origin, stored)
        if not (reading := self._early[key].result() if key in self._early else None):
            return False
        before, now = reading.stored, (await self.object(client, origin, stored, refresh=True)).now
        # The rules drop a record only once a refresh has shown that it has lapsed.
        return bool(now and replace(now, previous=before.previous) == before and not (now.echoes or now.shared))

    def _is_wanted(self, origin: Instance) -> bool:
        return self._only is None or origin in self._only

    async def read_early(self, client: ResourceClient, origin: Instance, stored: StoredObject) -> None:
        """If the object's turn comes first, it is read then and not here."""
        async with self._phase.slots.reads:
            if not self.is_unread(origin) or self._phase.run.stopping.is_set():
                return
            result = self._early[origin, origin.resource.type] = asyncio.get_running_loop().create_future()
            found = None
            try:
                with suppress(Error):
                    client, reading = await self._as_stored(client, origin, stored)
                    reading.now = await client.read(reading.stored)
                    found = reading if _needs_no_second_look(client, reading) else None
            finally:
                if not result.done():
                    result.set_result(found)

    async def _early_result(self, key: tuple[Instance, str]) -> Reading | None:
        if (early := self._early.pop(key, None)) is None or early.done():
            return early.result() if early else None
        async with self._phase.slots.idle():
            return await early

    async def _as_stored(
        self, client: ResourceClient, origin: Instance, stored: StoredObject
    ) -> tuple[ResourceClient, Reading]:
        """Also a client whose warnings go to that reading."""
        client, warnings = _collecting(client)
        same_type = origin.resource.type == client.address.resource.type
        before = await (client.upgrade(stored) if same_type else _converted(self._phase, client, stored, origin))
        return client, Reading(before := self._upgraded(client, before), before, warnings)

    def _announcing(self, client: ResourceClient, reading: Reading) -> AbstractContextManager[Progress]:
        return self._phase.announcing(client.address, "refresh", plain_id(reading.stored.marked(client.schema.block)))

    def converted(self, origin: Instance, kind: str, found: ResourceObject) -> None:
        """Note how the object at `origin` has been read as another resource type."""
        self._objects[origin, kind] = Reading(found, found, [])

    async def imported(self, client: ResourceClient, importing: Importing) -> Reading:
        if client.address not in self._imports:
            client, warnings = _collecting(client)
            with self._phase.announcing(client.address, "import", importing.id or None):
                found = await client.import_(importing.id, importing.identity)
            self._imports[client.address] = Reading(found, found, warnings)
        return self._imports[client.address]

    async def data(self, client: ResourceClient, arguments: Arguments) -> Reading:
        address = client.address
        if address not in self._data or not same(self._data[address][0], arguments.value):
            client, warnings = _collecting(client)
            async with self._phase.slots.reading():
                with self._phase.announcing(address, "read") as progress:
                    found = await client.read_data(arguments)
                    progress.identify(found.marked(client.schema.block))
            self._data[address] = arguments.value, Reading(found, found, warnings)
        return self._data[address][1]


def _needs_no_second_look(client: ResourceClient, reading: Reading) -> bool:
    """Read too early, an object may seem gone, changed or emptied. Only a result that has moved on is believed."""
    if reading.now is None or reading.warnings:
        return False
    before, now, results = reading.stored.value, reading.now.value, client.schema.block.read_only.names
    for path in differing_paths(before, now):
        old, new = part_at(before, path), part_at(now, path)
        is_result = bool(path) and path[0] in results and path != ("id",)
        if not (is_empty(old) if is_empty(new) else is_result):
            return False
    return True


def _collecting(client: ResourceClient) -> tuple[ResourceClient, list[Diagnostic]]:
    warnings: list[Diagnostic] = []
    return replace(client, report=warnings.extend), warnings


async def _converted(phase: Phase, client: ResourceClient, stored: StoredObject, origin: Instance) -> ResourceObject:
    if not phase.schemas.of(client.provider_address).moves_state:
        client.fail(
            "Move between resource types not supported",
            f"{client.provider_address} cannot take over objects of another type, so {origin} cannot move to "
            f"{client.address}.",
        )
    return await client.move(stored, origin.resource.type)
