"""Gates, when deletes wait for gates that wait for those deletes: which gates must give in?

A gate does if a value flows into it from an object that is about to go. Otherwise the delete goes ahead.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Container, Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from standfast.addresses import Instance, ProviderConfig
from standfast.diagnostics import Error
from standfast.engine.assessment import Assessment
from standfast.engine.namespace import Namespace
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.gates.planning import certainly_replaced
from standfast.engine.rules.scripts import has_destroy_script
from standfast.engine.rules.stand_ins import filled, made_up
from standfast.engine.schedule.schedule import Schedule, Stall
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Null, Origin, Value, is_known
from standfast.language.values.transform import transform
from standfast.providers.lifecycle.client import Arguments
from standfast.providers.lifecycle.difference import leaves, part_at, strings
from standfast.providers.lifecycle.resource_object import plain_id
from standfast.state.model import State


class Situation(Struct):
    """How things stand, in a real apply or in the plan's rehearsal of it."""

    phase: Phase
    changes: Mapping[Instance, Change]
    prior: State
    # The best that is known of each object's new value.
    value: Callable[[Instance], Value | None]
    assess: Callable[[Instance, Arguments], Awaitable[Assessment]]
    # In a real apply: the objects whose triggers have fired already.
    triggered: Container[Instance] | None = None


async def resolve_stall(schedule: Schedule, stall: Stall, situation: Situation) -> dict[Instance, str]:
    """The gates to force, each with its reason. If there are none, some deletes have been released."""
    forced = await _Judge(situation, stall).forced()
    if forced or schedule.release(stall):
        return forced
    assert stall.gates, "without gates the steps have no cycle"
    return dict.fromkeys(stall.gates, "no order of operations lets it wait for the value")


async def forced_by_creates(situation: Situation) -> dict[Instance, str]:
    """The gates into which a value flows from an object that had vanished, and is made anew."""
    changes = situation.changes
    anew = [address for address, change in changes.items() if change.was_gone]
    gates = [address for address, change in changes.items() if change.gate and change.action is Action.REPLACE]
    return await _Judge(situation, Stall([], gates), anew).forced() if anew else {}


class _Judge:
    def __init__(self, situation: Situation, stall: Stall, anew: Iterable[Instance] = ()) -> None:
        self._situation, self._phase = situation, situation.phase
        self._gates = set(stall.gates)
        self._going: set[Instance] = set(anew)
        self._going_blocks: dict[str, Instance] = {}
        self._removed_blocks: dict[str, Instance] = {}
        self._going_ids: dict[tuple[ProviderConfig, str], Instance] = {}
        for address in stall.deletes:
            self._doom(address)
        # Objects whose unknowns may come from one that is going, each with that one.
        self._carriers = {address: address for address in self._going}
        self._sources: dict[frozenset[Origin], Instance | None] = {}
        self._rewritten: dict[Instance, Callable[[Value], Value]] = {}
        phase = self._phase
        self._present = phase.namespace(situation.value)
        clock_running = replace(phase.functions, applying=True)
        self._imagined = Namespace(phase.run, phase.schemas, phase.graph, self._imagine, clock_running)

    async def forced(self) -> dict[Instance, str]:
        forced = {}
        rank = self._phase.graph.rank
        uncertain = [change for change in self._situation.changes.values() if change.unknown_inputs or change.gate]
        for change in sorted(uncertain, key=lambda change: rank[change.address.block]):
            address = change.address
            if address in self._gates and (reason := await self._reason_to_force(change)):
                forced[address] = reason
                self._doom(address)
                self._carriers[address] = address
            elif address not in self._going and (source := self._source(change, list(change.unknown_inputs))):
                self._carriers[address] = source
                self._rewritten[address] = self._passing_on(address)
        return forced

    def _doom(self, address: Instance) -> None:
        change = self._situation.changes[address]
        self._going.add(address)
        if not address.deposed:
            self._going_blocks.setdefault(str(address.block), address)
            if change.action is Action.DELETE:
                self._removed_blocks.setdefault(str(address.block), address)
        # An id that is made of a name comes back with the new object.
        if (id := plain_id(change.before)) and id not in strings(unmark_deep(change.after)[0]):
            self._going_ids[change.provider.canonical, id] = address

    async def _reason_to_force(self, change: Change) -> str | None:
        address, gate, situation = change.address, change.gate, self._situation
        assert gate
        if trigger := next((other for other in gate.triggers if other in self._going), None):
            return f"{trigger}, which triggers it, is replaced"
        try:
            if situation.triggered is not None:
                arguments = self._arguments(address, self._present)
                now = await situation.assess(address, arguments)
                if certainly_replaced(now, arguments) or address in situation.triggered:
                    return "its arguments have changed"
                if now.action is not Action.REPLACE:
                    return None
        except Error:
            return None  # The gate's own turn will report it.
        stored = situation.prior.objects[address].dependencies
        for parent in filter(None, map(self._going_blocks.get, stored)):
            if parent != address and has_destroy_script(self._phase.configuration.block(parent.block)):
                return f"it may be in the way of the destroy-time provisioner of {parent}, which cannot be tried twice"
        if not gate.paths:
            return None
        configured = set(self._phase.graph.stored_dependencies(address.block))
        if former := next(
            (self._going_blocks[n] for n in stored if n in self._going_blocks and n not in configured), None
        ):
            return f"{former}, which it used to depend on, is destroyed first"
        # A data source may look the parent up by name, and then no unknown shows where the id came from.
        for text in (text for path in gate.paths for text in strings(unmark_deep(part_at(change.before, path))[0])):
            if (parent := self._going_ids.get((change.provider.canonical, text), address)) != address:
                return f"it holds the id of {parent}, which is destroyed first"
        source = self._source(change, [str(path[0]) for path in gate.paths])
        source = source or next((self._removed_blocks[name] for name in stored if name in self._removed_blocks), None)
        if source and await self._replaced_if_imagined(address):
            fate = "had vanished, and is made anew" if situation.changes[source].was_gone else "is destroyed first"
            return f"it may take a value from {source}, which {fate}"
        return None

    async def _replaced_if_imagined(self, address: Instance) -> bool:
        try:
            return (
                await self._situation.assess(address, self._arguments(address, self._imagined))
            ).action is Action.REPLACE
        except Error:
            return True

    def _source(self, change: Change, names: list[str]) -> Instance | None:
        for origins in (change.unknown_inputs.get(name, frozenset()) for name in names):
            if origins not in self._sources:
                found = (self._carriers.get(o.subject) for o in origins if isinstance(o.subject, Instance))
                self._sources[origins] = min(filter(None, found), key=Instance.order, default=None)
            if source := self._sources[origins]:
                return source
        return None

    def _passing_on(self, address: Instance) -> Callable[[Value], Value]:
        """How an object's own unknowns would change with its arguments.

        A data source asked another question may answer anything. A managed object is taken to repeat its arguments.
        """
        old = self._old(address)
        if old is None:
            return made_up
        try:
            imagined = self._arguments(address, self._imagined).value
        except Error:
            return made_up
        changed = [
            part_at(old, path)
            for path, leaf in leaves(imagined)
            if not isinstance(leaf, Null) and not same(leaf, part_at(old, path))
        ]
        if changed and address.resource.mode == "data":
            return made_up
        texts = {text for value in changed for text in strings(value)}
        return lambda value: transform(
            value, lambda leaf: made_up(leaf) if isinstance(leaf, str) and leaf in texts else leaf
        )

    def _imagine(self, address: Instance) -> Value | None:
        """What is going gets made-up values, and all else keeps its own."""
        value = self._situation.value(address)
        if value is None or is_known(value):
            return value
        name = f"new-{address.resource.name}-{address.key}"
        if address in self._going:
            return filled(self._situation.changes[address].after, self._old(address), name, made_up)
        return filled(value, self._old(address), name, self._rewritten.get(address, lambda old: old))

    def _old(self, address: Instance) -> Value | None:
        change = self._situation.changes.get(address)
        managed = change and address.resource.mode == "managed"
        old = change.before if change and managed else self._phase.stored_value(self._situation.prior, address)
        return None if old is None or isinstance(old, Null) else unmark_deep(old)[0]

    def _arguments(self, address: Instance, namespace: Namespace) -> Arguments:
        block = self._phase.configuration.block(address.block)
        assert block
        return self._phase.arguments(address, block, namespace)
