"""The objects that exist, as one planning pass sees them: the stored state, moved, imported and refreshed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from standfast.addresses import ConfigResource, Instance, ProviderConfig
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change, Importing
from standfast.engine.planning.moves import Moves
from standfast.engine.planning.place import Place
from standfast.engine.planning.reads import Reading, Reads
from standfast.language.values.compare import same
from standfast.language.values.model import Null
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.resource_object import ResourceObject, encode
from standfast.state.model import State, StoredObject


class Inventory:
    """`state` is the pass's own. Each object that has been read is at its provider's schema version there."""

    def __init__(self, phase: Phase, reads: Reads, stored: State, shifted: Mapping[Instance, Instance]) -> None:
        """The objects go where `moved` blocks put them, and from there to where `shifted` does."""
        self._phase, self._reads = phase, reads
        self.state = stored.copy()
        self.moves = Moves(phase.configuration)
        self.moves.apply(self.state)
        phase.report(self.moves.warnings)
        # The stored address of each object that is now at another.
        self.origins = self.moves.origins
        origins = {to: self.origins.pop(at, at) for at, to in shifted.items()}
        self.origins |= {address: origin for address, origin in origins.items() if origin != address}
        self.state.objects |= {to: self.state.objects.pop(at) for at, to in shifted.items()}
        self.imports: dict[Instance, Importing] = {}
        # Objects that the refresh found gone, as they were stored.
        self.vanished: dict[Instance, Place] = {}
        self._current: dict[Instance, ResourceObject] = {}
        self._drift: list[Change] = []

    def by_block(self) -> dict[ConfigResource, list[Instance]]:
        found = defaultdict(list)
        for address in self.state.objects:
            found[address.block].append(address)
        return found

    async def current(
        self, client: ResourceClient, provider: ProviderConfig, *, refresh: bool = True
    ) -> ResourceObject | None:
        address, block = client.address, client.schema.block
        if address in self._current or (stored := self.state.objects.get(address)) is None:
            return self._current.get(address)
        origin = self.origins.get(address)
        reading = await self._reads.object(client, origin or address, stored, refresh=refresh)
        before, after = reading.stored, reading.now
        action = Action.DELETE if after is None else Action.NOOP if same(before.value, after.value) else Action.UPDATE
        if action is not Action.NOOP or self.moved_from(address):
            now = after.marked(block) if after else Null(block.type)
            drift = Change(address, provider, action, before.marked(block), now, moved_from=self.moved_from(address))
            self._drift += [] if address.deposed else [drift]
            if after is None:
                del self.state.objects[address]
                self.vanished[address] = Place(drift, client, before, None)
        self._take(client, provider, reading)
        return after

    def moved_from(self, address: Instance) -> Instance | None:
        """To be deposed, or taken back, is no move."""
        origin = self.origins.get(address)
        return replace(origin, deposed=address.deposed) if origin and origin.current != address.current else None

    async def import_(self, client: ResourceClient, provider: ProviderConfig, importing: Importing) -> ResourceObject:
        self._take(client, provider, await self._reads.imported(client, importing))
        self.imports[client.address] = importing
        return self._current[client.address]

    async def read_data(self, client: ResourceClient, provider: ProviderConfig, arguments: Arguments) -> ResourceObject:
        self._take(client, provider, await self._reads.data(client, arguments))
        return self._current[client.address]

    def put(self, client: ResourceClient, provider: ProviderConfig, current: ResourceObject) -> None:
        address = client.address
        base = self.state.objects.get(address) or StoredObject(provider, b"")
        if base.provider.canonical != provider:
            base = replace(base, provider=provider)
        self.state.objects[address] = encode(current, client.schema, base)
        self._current[address] = current

    def settle(self, address: Instance) -> None:
        """An object with nothing to apply takes its dependencies from the configuration now."""
        self.state.objects[address] = self._phase.graph.with_order(self.state.objects[address], address.block)

    def drift(self) -> list[Change]:
        return sorted(self._drift, key=lambda change: change.address.order())

    def _take(self, client: ResourceClient, provider: ProviderConfig, reading: Reading) -> None:
        self._phase.report(reading.warnings)
        if reading.now:
            self.put(client, provider, reading.now)
