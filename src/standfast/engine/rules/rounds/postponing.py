"""Deciding, for each instance in a pass, whether it is planned now, was settled earlier, or waits for a later round."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from standfast.addresses import ANY_KEY, ConfigResource, Instance, Key, ModuleInstance, ProviderConfig, Resource
from standfast.diagnostics import Diagnostic, Error, first_few, warning
from standfast.engine.nodes import Node
from standfast.engine.plan.model import Action, Change
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.repetition import only_from_calls
from standfast.engine.rules.rounds.earlier import Earlier, known_part
from standfast.engine.rules.rounds.unknown_settings import stored_settings, without_settings
from standfast.engine.spare_settings import without_spare_unknowns
from standfast.language.values.model import EPHEMERAL, Origin, Unknown, Value, is_known, mark, origins_of
from standfast.providers.interface import Deferred, Provider

if TYPE_CHECKING:
    from standfast.engine.rules.rounds.side_effects import SideEffects


class Wait(Struct, frozen=True):
    """Why an instance is postponed: a reason as in `Postponed`, and what it needs."""

    reason: str
    origins: frozenset[Origin] = frozenset()


# A read failed, and is tried again after the changes that may give access to the object.
UNREADABLE = Wait("absent_prereq")


class Postponing:
    """One pass's part of the rule."""

    def __init__(self, plan_pass: PlanPass, earlier: Earlier | None, gated: Mapping[Instance, Wait] = {}) -> None:
        """The `gated` objects are postponed although they could be planned."""
        self._gated = gated
        self.plan_pass, self.earlier, self._phase = plan_pass, earlier, plan_pass.phase
        self._mode = plan_pass.inputs.options.mode
        self.waits: dict[Instance, Wait] = {}
        # Of those, the ones that the configuration no longer has.
        self.undeclared: set[Instance] = set()
        # And the ones that a provider deferred although it had all its settings.
        self.refused: set[Instance] = set()
        # The stored objects whose keys are open, by the keys that are known.
        self.under_open_keys: dict[tuple[ConfigResource, tuple[Key, ...]], list[Instance]] = defaultdict(list)
        self.unknown_settings: dict[ProviderConfig, frozenset[Origin]] = {}
        # The errors that left an object out of a provisional plan.
        self.dropped: list[Diagnostic] = []
        # The stored objects and data sources that failed in this pass, and those postponed for that in another.
        self.failed: set[Instance] = set()
        self.unreadable = [address for address, wait in gated.items() if wait is UNREADABLE]
        self._within: dict[tuple[ConfigResource, ModuleInstance], Instance] = {}
        for change in earlier.waiting.values() if earlier else ():
            self._take_up(copy(change))

    def _take_up(self, change: Change) -> None:
        """A change that an earlier round left to this one is not read or planned again."""
        plan_pass, address = self.plan_pass, change.address
        plan_pass.changes[address] = change
        if change.action not in (Action.DELETE, Action.FORGET):
            plan_pass.values[address] = change.referenced or change.expected
        if change.action is not Action.NOOP and not address.deposed:
            plan_pass.note_pending(address)

    async def connect(self, config: ProviderConfig, settings: Value) -> Provider:
        phase, origins = self._phase, origins_of(settings)
        if is_known(settings) or only_from_calls(origins):
            return await phase.connect(config, settings)
        # A destroy has no later round, and its objects are where they were made.
        state = self.plan_pass.inputs.stored
        if self._mode == "destroy" and (stored := stored_settings(phase, config, state, to_destroy=True)):
            return await phase.connect(config, stored)
        self.unknown_settings[config] = origins
        if is_known(without_spare_unknowns(settings)):
            with suppress(Error):  # A provider that refuses the unknowns gets them in a later round.
                return await phase.connect(config, settings)
        # A new object may need a stored one to go first, so a provider's objects are planned together.
        return without_settings(phase, config, None if config in self._stored_providers else settings)

    async def visit(self, address: Instance, plan: Callable[[Instance], Awaitable[None]], *, declared: bool) -> None:
        if self.earlier and address in self.earlier.waiting:
            return
        if self.earlier and not (address.deposed or address in self.earlier.left):
            await self.carry(address, plan, declared=declared)
        elif self._mode != "normal":
            await self._visit_without_rounds(address, plan, declared=declared)
        elif not declared and address.resource.mode == "managed" and (known := self._open_after(address)) is not None:
            self.under_open_keys[address.block, known].append(address)
        elif declared and self._is_selected(address) and (wait := self._wait(address)):
            self._postpone(address, wait, declared=declared)
        elif not declared and address in self._gated:
            self._postpone(address, self._gated[address], declared=False)
        elif ANY_KEY not in address.keys:
            try:
                await (self._side_effects.plan(address, plan) if self.earlier and declared else plan(address))
            except Deferred as deferred:
                self._deferred(address, deferred, declared=declared)
            except Error as error:
                is_read = address in self.plan_pass.inputs.stored.objects or address.resource.mode == "data"
                if is_read and not any(each.checked for each in error.diagnostics):
                    self.failed.add(address)
                raise

    async def carry(self, address: Instance, plan: Callable[[Instance], Awaitable[None]], *, declared: bool) -> None:
        """Take an object as the earlier rounds left it."""
        plan_pass, mode = self.plan_pass, address.resource.mode
        assert self.earlier
        if not declared or ANY_KEY in address.keys:
            return
        if mode == "ephemeral":
            if Node.of(address.block) in self._needed:
                await plan(address)
        elif (value := self.earlier.value(address)) is not None:
            plan_pass.values[address] = value
            if mode == "managed" and address in plan_pass.inventory.state.objects:
                plan_pass.changes[address] = Change(address, plan_pass.provider_of(address), Action.NOOP, value, value)

    def conclude(self) -> None:
        """In a module with open keys, a block that will have no instances is still postponed for the objects it has."""
        entries = {known_part(address) for address in self.waits if ANY_KEY in address.keys}
        for (block, known), (stored, *_) in self.under_open_keys.items():
            if (block, known) not in entries:
                keys = [*known, *[ANY_KEY] * (len(stored.keys) - len(known))]
                address = Instance(tuple(zip(block.module, keys, strict=False)), block.resource, keys[-1])
                self.waits[address] = self._wait(address) or Wait("instance_count_unknown")

    def unknown_keys(self) -> dict[Instance, Wait]:
        """The waits on which Terraform's plan would fail."""
        reasons = ("instance_count_unknown", "resource_config_unknown")
        return {
            address: wait
            for address, wait in self.waits.items()
            if wait.reason in reasons and address not in self._gated
        }

    def leave_unknown(self, address: Instance) -> None:
        block = self._phase.configuration.block(address.block)
        assert block
        unknown = Unknown(self._phase.schemas.of_block(block).block.type, frozenset([Origin(address)]))
        self.plan_pass.values[address] = mark(unknown, EPHEMERAL * (address.resource.mode == "ephemeral"))

    async def _visit_without_rounds(
        self, address: Instance, plan: Callable[[Instance], Awaitable[None]], *, declared: bool
    ) -> None:
        """A destroy or a refresh creates nothing, so what is unknown stays so."""
        if ANY_KEY in address.keys:
            return
        try:
            await plan(address)
        except Deferred:
            config = self.plan_pass.provider_of(address)
            self._keep_stored(address)
            if address not in self.plan_pass.inventory.state.objects or address.resource.mode != "managed":
                return
            needs = first_few(sorted(map(str, self.unknown_settings.get(config, ()))), 3) or "an object"
            detail = f"The settings of {config} need {needs}, which does not exist, so its objects cannot be reached."
            if self._mode != "destroy":
                self._phase.report([warning("Some objects were not refreshed", detail)])
            elif not declared:
                cure = "Apply what it needs first, or forget the objects with `standfast state rm` if they are gone."
                raise Error("Provider configuration unknown", f"{detail} {cure}", address=str(address)) from None

    def _keep_stored(self, address: Instance) -> None:
        value = self._phase.stored_value(self.plan_pass.inventory.state, address)
        if value is not None and address.resource.mode == "managed":
            self.plan_pass.values[address] = value

    def _is_selected(self, address: Instance) -> bool:
        plan_pass = self.plan_pass
        targets = plan_pass.inputs.options.targets if ANY_KEY in address.keys else ()
        return plan_pass.selection.has(address) or any(target.touches(address.block) for target in targets)

    def _wait(self, address: Instance) -> Wait | None:
        plan_pass = self.plan_pass
        if ANY_KEY in (keys := address.keys):
            depth = keys.index(ANY_KEY)
            unknown = plan_pass.namespace.unknown_repetitions[address.module[:depth], _names(address)[depth]]
            return Wait("instance_count_unknown", unknown.origins)
        needs = self._phase.graph.direct(address.block).items() if self._within else ()
        found = (self._within.get((other, address.module[:depth])) for other, depth in needs)
        if postponed := frozenset(Origin(other) for other in found if other):
            return Wait("deferred_prereq", postponed)
        if address in plan_pass.unknown_providers:
            return Wait("provider_config_unknown", plan_pass.unknown_providers[address])
        if address in plan_pass.unknown_imports and address not in plan_pass.inventory.state.objects:
            return Wait("resource_config_unknown", plan_pass.unknown_imports[address])
        return self._gated.get(address)

    def _open_after(self, address: Instance) -> tuple[Key, ...] | None:
        """The keys of a stored object up to the count or for_each that is unknown, if one is."""
        namespace = self.plan_pass.namespace
        if not namespace.unknown_repetitions or not self._phase.configuration.block(address.block):
            return None
        for depth, (name, key) in enumerate(zip(_names(address), address.keys, strict=True)):
            expansion = namespace.expansion(address.module[:depth], name)
            if ANY_KEY in expansion:
                return tuple(address.keys[:depth])
            if key not in expansion:
                break
        return None

    def _deferred(self, address: Instance, deferred: Deferred, *, declared: bool) -> None:
        plan_pass = self.plan_pass
        if plan_pass.inventory.imports.pop(address, None):
            del plan_pass.inventory.state.objects[address]
        if plan_pass.selection.has(address):
            origins = self.unknown_settings.get(plan_pass.provider_of(address), frozenset())
            if plan_pass.provider_of(address) not in self.unknown_settings:
                self.refused.add(address)
            self._postpone(address, Wait(deferred.reason, origins), declared=declared)
        else:
            self._keep_stored(address)

    def _postpone(self, address: Instance, wait: Wait, *, declared: bool) -> None:
        self.waits[address] = wait
        if not declared:
            self.undeclared.add(address)
            return
        self.leave_unknown(address)
        for depth in range(len(address.module) + 1):
            self._within.setdefault((address.block, address.module[:depth]), address)

    @cached_property
    def _side_effects(self) -> SideEffects:
        from standfast.engine.rules.rounds.side_effects import SideEffects  # Not in a plain plan.

        assert self.earlier
        return SideEffects(self.plan_pass, self.earlier.provisional)

    @cached_property
    def _stored_providers(self) -> set[ProviderConfig]:
        objects = self.plan_pass.inputs.stored.objects
        return {stored.provider.canonical for address, stored in objects.items() if address.resource.mode == "managed"}

    @cached_property
    def _needed(self) -> set[Node]:
        """All that the objects which are left may use. Only those ephemeral resources are opened again."""
        assert self.earlier
        left, objects = self.earlier.left, self.plan_pass.inputs.stored.objects.items()
        providers = {stored.provider.canonical for address, stored in objects if address.deposed or address in left}
        return self._phase.graph.upstream([*map(Node.of, left.blocks), *map(Node.of, providers)])


def _names(address: Instance) -> list[Resource | str]:
    """What each of its keys belongs to."""
    return [*(name for name, _ in address.module), address.resource]
