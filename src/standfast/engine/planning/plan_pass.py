"""One pass over the configuration, planning each object after those that it needs."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Protocol

from msgspec import Struct

from standfast.addresses import (
    ANY_KEY,
    BUILT_IN,
    ConfigResource,
    Instance,
    ModuleInstance,
    ProviderAddress,
    ProviderConfig,
)
from standfast.diagnostics import Error, has_errors
from standfast.engine.assessment import Assessment
from standfast.engine.conditions import check_after, check_before, excuse_failed_read
from standfast.engine.ephemerals import Ephemerals
from standfast.engine.last_applied import argument_hashes
from standfast.engine.named import settle_named
from standfast.engine.nodes import Node
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change, Importing, PlanOptions, Postponed
from standfast.engine.planning.changes import Decision, Request, plan_object, plan_read
from standfast.engine.planning.early_reads import EarlyReads
from standfast.engine.planning.imports import imports_into
from standfast.engine.planning.inventory import Inventory
from standfast.engine.planning.orphans import plan_removal, reason_for_removal, skips_destroy
from standfast.engine.planning.place import Place
from standfast.engine.planning.reads import Reads
from standfast.engine.planning.selection import Selection
from standfast.engine.planning.validate import Validator, check_ignored_paths
from standfast.engine.planning.walk import walk
from standfast.engine.removals import Removals
from standfast.engine.repetition import UnknownRepetition, only_from_calls
from standfast.engine.triggers import triggers
from standfast.language.config.model import ResourceBlock
from standfast.language.evaluate.references import body_references
from standfast.language.values.model import Origin, Value, is_known
from standfast.providers.interface import Deferred, Provider
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.resource_object import ResourceObject
from standfast.state.model import State


class PassRules(Protocol):
    """Where the rules come into a pass."""

    async def assess(self, client: ResourceClient, current: ResourceObject, arguments: Arguments) -> Assessment: ...

    async def revise(self, plan_pass: PlanPass, request: Request, decision: Decision) -> Decision:
        """Called for each configured object, after those that it needs."""

    async def visit(self, address: Instance, plan: Callable[[Instance], Awaitable[None]], *, declared: bool) -> None:
        """Plan one instance, or leave it to another round."""

    async def connect(self, phase: Phase, config: ProviderConfig, settings: Value) -> Provider: ...


class PassInputs(Struct):
    """All that a pass depends on. It changes none of it, and `reads` only grows."""

    phase: Phase
    stored: State
    options: PlanOptions
    reads: Reads
    rules: PassRules
    # Where shifts put objects, and the addresses whose import block is passed over.
    shifted: Mapping[Instance, Instance] = {}
    unimported: Container[Instance] = frozenset()


class PlanPass:
    """A pass and its result. Its `phase` and its `inventory` are its own, so one that is dropped leaves nothing."""

    def __init__(self, inputs: PassInputs) -> None:
        self.inputs, self._options = inputs, inputs.options
        self.phase = phase = inputs.phase.fork()
        self.inventory = inventory = Inventory(phase, inputs.reads, inputs.stored, inputs.shifted)
        options = inputs.options
        self.selection = Selection(phase.graph, inventory.state, options)
        self.changes: dict[Instance, Change] = {}
        self.values: dict[Instance, Value] = {}
        self.places: dict[Instance, Place] = {}
        self.declared: list[Instance] = []
        self.unknown_repetitions: set[Origin] = set()
        self.passed: set[Node] = set()
        self.postponed: dict[Instance, Postponed] = {}
        # The instances that may be imported, by an id or a key that is not known yet.
        self.unknown_imports: dict[Instance, frozenset[Origin]] = {}
        # Those whose provider instance is picked by such a key.
        self.unknown_providers: dict[Instance, frozenset[Origin]] = {}
        self.namespace = phase.namespace(self.values.get, checked=True)
        self.namespace.only_existing = options.mode == "refresh-only"
        phase.checks.tolerate = None if options.mode == "normal" else phase.report
        self.ephemerals = Ephemerals(phase)
        self._kept: dict[Instance, Value] = {}
        self._stored = inventory.by_block()
        self._pending: dict[ConfigResource, dict[ModuleInstance, Instance]] = defaultdict(dict)
        self._providers: dict[ProviderConfig, asyncio.Future[Provider]] = {}
        self._has_known_settings: dict[ProviderConfig, bool] = {}
        # The provider instance of each declared object.
        self._chosen: dict[Instance, ProviderConfig] = {}
        self._removals = Removals(phase.configuration)
        self._requested = set(options.replace)

    async def run(self) -> None:
        await self._validate_before_opening()
        self.passed = await self._walk()
        destroying, configuration = self._options.mode == "destroy", self.phase.configuration
        left = [
            a for block, found in self._stored.items() if destroying or not configuration.block(block) for a in found
        ]
        await self.phase.each([address for address in left if self._can_remove(address)], self._visit_removal)

    async def _walk(self) -> set[Node]:
        graph, nodes = self.phase.graph, self.selection.nodes
        if not (self.inputs.reads.early and self._stored):
            return await walk(graph, nodes, self._visit)
        early = EarlyReads(self.phase, self._readable_early, self._read_early)
        try:
            return await walk(graph, nodes, self._visit, early.passed)
        finally:
            await early.close()
            await asyncio.gather(*self._providers.values(), return_exceptions=True)

    def _readable_early(self, address: ConfigResource) -> list[Instance]:
        """None if the block's calls need a value: the key of a provider instance, or one in `provider_meta`."""
        configuration, origins = self.phase.configuration, self.inventory.origins
        block = configuration.modules[address.module].resources[address.resource]
        source = block.provider.provider
        if block.provider_key or source == BUILT_IN or Node.of(address) not in self.selection.nodes:
            return []
        meta, schema = configuration.modules[address.module].provider_meta.get(source), self.phase.schemas.of(source)
        if meta and schema.meta and any(body_references(meta, schema.meta)):
            return []
        return [
            each
            for each in self._stored.get(address, ())
            if (origin := origins.get(each, each)).resource.type == address.resource.type
            if self.inputs.reads.is_unread(origin) and self.selection.has(each)
            if self.provider_of(each) == block.provider
        ]

    async def _read_early(self, address: Instance) -> None:
        inventory, config = self.inventory, self.provider_of(address)
        with suppress(Error):  # The object's own turn meets the error again.
            if config not in self._has_known_settings:
                self._has_known_settings[config] = is_known(self.settings(config))
            if self._has_known_settings[config] and (stored := inventory.state.objects.get(address)):
                client = await self.client(address)
                await self.inputs.reads.read_early(client, inventory.origins.get(address, address), stored)

    def forget_undeletable(self) -> None:
        """Call it on the last pass. Until then such an object counts as deleted, so that a shift may still move it."""
        for address, change in self.changes.items():
            if change.skip_destroy and change.action is Action.DELETE:
                change.action, change.create_before_destroy = Action.FORGET, False
                self.places.pop(address, None)

    async def _validate_before_opening(self) -> None:
        """Opening an ephemeral resource may issue a lease or a secret, which Terraform does only for valid files."""
        if any(block.address.resource.mode == "ephemeral" for block in self.phase.configuration.blocks()):
            trial = self.phase.fork()
            nodes = [node for node in trial.graph.order if node.kind not in ("provider", "check", "module")]
            await Validator(trial, self.any_provider).nodes(nodes)
            if has_errors(trial.diagnostics):
                raise Error.of(list(trial.diagnostics))

    async def client(self, address: Instance) -> ResourceClient:
        config = self.provider_of(address)
        if config not in self._providers:
            self._providers[config] = asyncio.ensure_future(self._connect(config))
        provider = await asyncio.shield(self._providers[config])  # Others wait for it too.
        return self.phase.client(address, config, provider, self.namespace)

    def provider_of(self, address: Instance) -> ProviderConfig:
        if chosen := self._chosen.get(address):
            return chosen
        block, stored = self.phase.configuration.block(address.block), self.inventory.state.objects.get(address)
        # Only the state knows the provider instance of an object that is no longer declared.
        if block and not (stored and (block.provider_key or stored.provider.key is not None)):
            return block.provider
        return self.inventory.state.objects[address].provider.canonical

    async def _connect(self, config: ProviderConfig) -> Provider:
        return await self.inputs.rules.connect(self.phase, config, self.settings(config))

    def settings(self, config: ProviderConfig) -> Value:
        phase = self.phase
        settings = phase.provider_settings(config, self.namespace)
        if self._kept and not is_known(settings):
            keeping = phase.namespace(lambda address: self._kept.get(address, self.values.get(address)))
            settings = phase.provider_settings(config, keeping)
        return settings

    def _visit_removal(self, address: Instance) -> Awaitable[None]:
        return self.inputs.rules.visit(address, self._remove, declared=False)

    def _visit(self, node: Node) -> bool | Awaitable[bool]:
        if node.kind == "resource":
            return self._plan_block(self.phase.configuration.modules[node.module].resources[node.block.resource])
        with self._reporting():
            settle_named(self.phase, self.namespace, node)
            return True
        return False

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            self.phase.report(error.diagnostics)
            if isinstance(error, UnknownRepetition):
                self.unknown_repetitions |= error.origins

    async def _plan_block(self, block: ResourceBlock) -> bool:
        phase, mode = self.phase, block.address.resource.mode
        with self._reporting():
            check_ignored_paths(phase, block)
            declared = self.namespace.instances(block)
            self.declared += declared
            self._chosen |= {address: self._choose_provider(block, address) for address in declared}
            phase.checks.expect(block.address.module, block.address.resource)
            plan: Callable[[Instance], Awaitable[None]]
            if mode == "managed":
                plan = partial(
                    self._plan_managed,
                    block,
                    imports_into(phase, self.namespace, block, declared, self.unknown_imports),
                )
            else:
                conditions = bool(block.preconditions or block.postconditions)
                waits = [
                    other
                    for other in phase.graph.waited_for(block.address, conditions=conditions)
                    if other in self._pending
                ]
                plan = partial(self._plan_data if mode == "data" else self._open_ephemeral, block, waits)
            wanted = set(declared)
            extra = [
                a for a in self._stored.get(block.address, ()) if a not in wanted and self._options.mode != "destroy"
            ]
            extra = [address for address in extra if self.selection.has(address)]
            visit = partial(self.inputs.rules.visit, plan=plan, declared=True)
            return await phase.each(
                [*declared, *extra],
                lambda address: visit(address) if address in wanted else self._visit_removal(address),
            )
        return False

    def _choose_provider(self, block: ResourceBlock, address: Instance) -> ProviderConfig:
        try:
            return self.namespace.provider_of(block, address)
        except UnknownRepetition as unknown:
            if ANY_KEY not in address.keys and (not self.phase.deferrals or only_from_calls(unknown.origins)):
                raise
            self.unknown_providers[address] = unknown.origins
            return block.provider

    async def any_provider(self, provider: ProviderAddress) -> Provider:
        for config, started in self._providers.items():
            if config.provider == provider:
                return await started
        return await self.phase.run.providers.unconfigured(provider)

    async def _plan_managed(self, block: ResourceBlock, imports: dict[Instance, Importing], address: Instance) -> None:
        inventory, options, namespace = self.inventory, self._options, self.namespace
        client, selected = await self.client(address), options.mode == "destroy" or self.selection.has(address)
        was_stored = address in inventory.state.objects
        current = await inventory.current(client, self._chosen[address], refresh=selected)
        if options.mode != "normal" or not selected:
            if current:
                self.values[address] = current.marked(client.schema.block)
                if selected and options.mode == "refresh-only":
                    check_before(namespace, block, address)
                    check_after(namespace, block, address, self.values[address])
            return
        if (
            not was_stored
            and address in imports
            and not (address in inventory.vanished or address in self.inputs.unimported)
        ):
            current = await inventory.import_(client, self._chosen[address], imports[address])
        check_before(namespace, block, address)
        arguments = self.phase.arguments(address, block, namespace)
        await client.validate(arguments)
        request, rules = self._request(block, client, arguments), self.inputs.rules
        decision = await rules.revise(self, request, await plan_object(request, current, rules.assess))
        change = decision.change
        change.importing = inventory.imports.get(address)
        change.arguments = argument_hashes(client.schema.block, arguments) if self.phase.run.remembers else None
        change.was_gone = address in inventory.vanished and not current
        if decision.current and decision.current != current:
            inventory.put(client, self._chosen[address], decision.current)
        if change.action is Action.NOOP:
            inventory.settle(address)
        if decision.kept is not None:
            self._kept[address] = decision.kept
        self.record(Place(change, client, current, arguments))
        self.values[address] = change.referenced or change.expected
        check_after(namespace, block, address, self.values[address])

    def _request(self, block: ResourceBlock, client: ResourceClient, arguments: Arguments) -> Request:
        named = triggers(self.namespace, block, client.address, self.inventory.state.objects)
        return Request(
            client,
            self._chosen[client.address],
            arguments,
            create_before_destroy=block.address in self.phase.graph.create_before_destroy,
            forced="replace_by_request" if client.address in self._requested else None,
            triggers=[(trigger, self.changes[trigger.address]) for trigger in named if trigger.address in self.changes],
        )

    async def _plan_data(self, block: ResourceBlock, waits: list[ConfigResource], address: Instance) -> None:
        client = await self.client(address)
        if self._options.mode != "destroy" and not self.selection.has(address):
            return
        check_before(self.namespace, block, address)
        arguments = self.phase.arguments(address, block, self.namespace)
        await client.validate(arguments)
        pending = self._pending_among(waits, address)
        if pending or not is_known(arguments.value):
            reason = "read_because_dependency_pending" if is_known(arguments.value) else "read_because_config_unknown"
            value = None
        else:
            reason, value = "read_because_check_nested", await self._read_data(block, client, arguments)
        if value is None or block.check:
            change = plan_read(Request(client, self._chosen[address], arguments), reason, pending)
            value = change.after = change.after if value is None else value
            if self._options.mode == "normal":
                self.record(Place(change, client, None, None))
        self.values[address] = value
        check_after(self.namespace, block, address, value)

    async def _read_data(self, block: ResourceBlock, client: ResourceClient, arguments: Arguments) -> Value | None:
        try:
            current = await self.inventory.read_data(client, self._chosen[client.address], arguments)
            return current.marked(client.schema.block)
        except Error as error:
            if not (block.check and isinstance(error, Deferred)):  # The apply reads a check's data in any case.
                excuse_failed_read(self.phase, block, client.address, error)
            return None

    async def _open_ephemeral(self, block: ResourceBlock, waits: list[ConfigResource], address: Instance) -> None:
        check_before(self.namespace, block, address)
        client, arguments = await self.client(address), self.phase.arguments(address, block, self.namespace)
        self.values[address] = await self.ephemerals.open(
            client, arguments, postponed=bool(self._pending_among(waits, address))
        )
        check_after(self.namespace, block, address, self.values[address])

    def _pending_among(self, blocks: list[ConfigResource], address: Instance) -> tuple[Instance, ...]:
        """A changing object from each of the blocks. Other instances of the same module do not count."""
        found = []
        for block in blocks:
            by_module = self._pending[block]
            found.append(
                by_module.get(address.module)
                if block.module == address.block.module
                else next(iter(by_module.values()))
            )
        return tuple(sorted(filter(None, found), key=Instance.order))

    def _can_remove(self, address: Instance) -> bool:
        if address not in self.inventory.state.objects or not self.selection.has(address):
            return False
        provider = Node.of(self.provider_of(address))
        return provider in self.passed or provider not in self.phase.graph.needs

    async def _remove(self, address: Instance) -> None:
        inventory, mode = self.inventory, self._options.mode
        if address.resource.mode == "data":
            # A destroy may still need it to configure a provider.
            if mode != "destroy":
                del inventory.state.objects[address]
            return
        client, provider = await self.client(address), self.provider_of(address)
        if mode == "refresh-only":
            await inventory.current(client, provider)
        elif change := await plan_removal(self.phase, inventory, self._removals, client, provider):
            if mode == "normal":
                moved = address in inventory.origins
                change.reason = reason_for_removal(self.phase, self.namespace, address, moved=moved)
            self.record(Place(change, client, await inventory.current(client, provider), None))

    def note_pending(self, address: Instance) -> None:
        """The data sources that wait for the object are not read yet."""
        self._pending[address.block].setdefault(address.module, address)

    def record(self, place: Place) -> None:
        change, address = place.change, place.address
        change.moved_from = self.inventory.moved_from(address)
        declared = address in self._chosen and self._options.mode == "normal"
        change.skip_destroy = skips_destroy(self.phase, self.inventory, self._removals, address, declared=declared)
        self.changes[address] = change
        if change.action is not Action.NOOP and not address.deposed:
            self.note_pending(address)
        if address.resource.mode == "managed" and not address.deposed and change.action is not Action.FORGET:
            self.places[address] = place
