"""What a plan says of each postponed instance: what is known of it, what it waits for, and its worst case."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from heapq import nsmallest

from msgspec.structs import replace

from standfast.addresses import ANY_KEY, Instance, ModuleInstance, ModulePath
from standfast.diagnostics import Diagnostic, Error, has_errors
from standfast.engine.conditions import check_before
from standfast.engine.plan.model import Action, Change, Importing, Postponed
from standfast.engine.planning.changes import Request
from standfast.engine.planning.orphans import skips_destroy
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.provisioners import destroy_scope
from standfast.engine.removals import Removals
from standfast.engine.repetition import is_open
from standfast.engine.rules.rounds.earlier import known_part
from standfast.engine.rules.rounds.gated_parents import gates_to_postpone
from standfast.engine.rules.rounds.guards import failed_guards, hopeless_deferrals
from standfast.engine.rules.rounds.holders import Holders
from standfast.engine.rules.rounds.postponing import Postponing, Wait
from standfast.engine.triggers import may_fire, triggers
from standfast.language.config.model import ResourceBlock
from standfast.language.schema.paths import without_write_only
from standfast.language.values.compare import same
from standfast.language.values.model import NULL, Null, Origin, Unknown, Value
from standfast.language.values.paths import Path
from standfast.providers.interface import Reply
from standfast.providers.lifecycle.client import Arguments
from standfast.providers.lifecycle.propose import planned_data

_NAMED = 5


async def announce(postponing: Postponing, provisional: Postponing | None) -> dict[Instance, Wait]:
    """Fill in the pass's `postponed`, give it the deletes that cannot wait, and say which changes can.

    It gives the objects that another pass had better postpone too.
    """
    announcer = _Announcer(postponing, provisional)
    plan_pass, waits = postponing.plan_pass, postponing.waits
    await plan_pass.phase.each([a for a in waits if a not in postponing.undeclared], announcer.preview)
    holders = Holders(postponing, provisional, announcer.arguments)
    await holders.clear_the_way()
    plan_pass.phase.report(failed_guards(plan_pass, provisional))
    plan_pass.phase.report(hopeless_deferrals(postponing))
    plan_pass.postponed = {address: announcer.entry(address) for address in sorted(waits, key=Instance.order)}
    plan_pass.phase.report(_no_progress(plan_pass, postponing.refused))
    return gates_to_postpone(plan_pass, holders.held)


def keep_unconverted(postponing: Postponing) -> None:
    """An object that moves to another type stays where it is stored until its provider can convert it."""
    inventory = postponing.plan_pass.inventory
    stored = [*postponing.waits, *(a for found in postponing.under_open_keys.values() for a in found)]
    stored = [address for address in stored if address not in postponing.undeclared]
    origins = {a: at for a in stored if (at := inventory.origins.get(a)) and at.resource.type != a.resource.type}
    for address, origin in origins.items():
        if inventory.state.objects.get(address) is postponing.plan_pass.inputs.stored.objects[origin]:
            inventory.state.objects[origin] = inventory.state.objects.pop(address)


def _no_progress(plan_pass: PlanPass, refused: set[Instance]) -> Iterator[Diagnostic]:
    """If this round does nothing, the next would be the same."""
    changes = plan_pass.changes.values()
    if has_errors(plan_pass.phase.diagnostics) or any(
        change.importing or change.action is not Action.NOOP
        for change in changes
        if change.reason != "read_because_check_nested"
        and not (change.delete_postponed and change.action is Action.DELETE)
    ):
        return
    for address, entry in plan_pass.postponed.items():
        if entry.reason == "deferred_prereq":
            continue
        if entry.waits_for:
            cause = f"It waits for {', '.join(entry.waits_for)}"
        elif address in refused:
            cause = "Its provider says that something it needs does not exist, such as the definition of its kind"
        else:
            cause = "It waits for a value that is not known"
        block = plan_pass.phase.configuration.block(address.block)
        detail = f"{address} cannot be planned. {cause}, and nothing that is left to do in this run can change that."
        yield Diagnostic("A round makes no progress", detail, block.range if block else None, address=str(address))


class _Announcer:
    def __init__(self, postponing: Postponing, provisional: Postponing | None) -> None:
        self._postponing, self._provisional = postponing, provisional
        self._pass, self._phase = postponing.plan_pass, postponing.plan_pass.phase
        self.arguments: dict[Instance, Arguments] = {}
        self._previews: dict[Instance, Change] = {}
        self._names: dict[frozenset[Origin], tuple[str, ...]] = {}
        self._module_sets: dict[ModulePath, set[ModuleInstance]] = {}
        self._removals = Removals(self._phase.configuration)
        self._imported = {entry.block for entry in self._phase.configuration.root.imports}
        self._open = dict(postponing.under_open_keys)
        objects, going = self._pass.inventory.state.objects, (Action.DELETE, Action.REPLACE)
        self._unsafe = {address.block for address, change in self._pass.changes.items() if change.action in going}
        self._unsafe |= {address.block for address in postponing.waits if address in objects}
        self._unsafe |= {block for block, _ in self._open}

    async def preview(self, address: Instance) -> None:
        """Evaluate and validate its arguments. An instance that may never exist has no errors yet."""
        phase, namespace, block = self._phase, self._pass.namespace, self._block(address)
        provider = await self._pass.any_provider(block.provider.provider)
        if ANY_KEY not in address.keys:
            check_before(namespace, block, address)
        try:
            client = phase.client(address, block.provider, provider, namespace)
            arguments = phase.arguments(address, block, namespace)
            await client.validate(arguments)
        except Error:
            if ANY_KEY in address.keys:
                return
            raise
        self.arguments[address] = arguments
        if address.resource.mode != "ephemeral":
            planned = Reply(without_write_only(client.schema.block, planned_data(client.schema.block, arguments.value)))
            self._previews[address] = Request(client, block.provider, arguments).change(_making(address), None, planned)

    def entry(self, address: Instance) -> Postponed:
        wait, objects = self._postponing.waits[address], self._pass.inventory.state.objects
        shown = self._provisional.plan_pass.changes.get(address) if self._provisional else None
        if address in self._pass.changes:  # It goes first, so the later round finds nothing there.
            shown = None
        if shown:
            shown.moved_from = self._pass.inventory.origins.get(address)
        expected = self._unless_forgotten(shown or self._preview(address))
        stored = self._open.pop(known_part(address), []) if ANY_KEY in address.keys else [address]
        present = tuple(a for a in stored if a in objects and a.resource.mode == "managed")
        stored = [a for a in present if a not in self._pass.changes]
        if address in self._postponing.undeclared or (shown and self._is_sure(address)):
            worst = [expected]
        else:
            worst = [self._worst(each, expected) for each in sorted(stored, key=Instance.order)]
            if ANY_KEY in address.keys or not stored:
                importing = Importing() if address.block in self._imported else None
                worst.append(replace(self._preview(address), importing=importing))
        watching = tuple(found for each in stored for found in self._watching(each))
        return Postponed(expected, wait.reason, self._needs(wait), bool(shown), present, tuple(worst), watching)

    def _unless_forgotten(self, change: Change) -> Change:
        """With `destroy = false`, a delete only forgets."""
        if change.action is Action.DELETE and skips_destroy(
            self._phase, self._pass.inventory, self._removals, change.address, declared=False
        ):
            return replace(change, action=Action.FORGET, skip_destroy=True, create_before_destroy=False)
        return change

    def _block(self, address: Instance) -> ResourceBlock:
        block = self._phase.configuration.block(address.block)
        assert block
        return block

    def _preview(self, address: Instance) -> Change:
        if address in self._previews:
            return self._previews[address]
        provider = self._pass.provider_of(address)
        kind = self._phase.schemas.of_resource(provider.provider, address.resource).block.type
        if address not in self._postponing.undeclared:
            return Change(address, provider, _making(address), Null(kind), Unknown(kind))
        removed = self._removals.covering(address.block)
        action = Action.FORGET if removed and not removed.destroy else Action.DELETE
        return Change(address, provider, action, self._before(address), Null(kind))

    def _before(self, address: Instance) -> Value:
        return self._phase.stored_value(self._pass.inventory.state, address) or NULL

    def _is_sure(self, address: Instance) -> bool:
        """Whether its provisional plan took nothing for granted, so that it is a worst case like any other."""
        assert self._provisional
        block, place = self._block(address), self._provisional.plan_pass.places.get(address)
        arguments = self.arguments.get(address)
        return bool(
            place and place.arguments and arguments and same(place.arguments.value, arguments.value)
            and self._pass.provider_of(address) not in self._provisional.unknown_settings
            and not block.replace_triggered_by
            and self._unsafe.isdisjoint(self._phase.graph.ancestors(address.block))
        )  # fmt: skip

    def _worst(self, address: Instance, expected: Change) -> Change:
        """A protected object cannot be destroyed, but it may be lost, and made again."""
        block, before = self._block(address), self._before(address)
        if address.deposed:
            return self._unless_forgotten(Change(address, block.provider, Action.DELETE, before, NULL))
        after = self._preview(expected.address).after
        protected = block.prevent_destroy and not block.skip_destroy
        change = Change(address, block.provider, Action.CREATE if protected else Action.REPLACE, before, after)
        change.create_before_destroy = address.block in self._phase.graph.create_before_destroy
        change.moved_from, change.skip_destroy = self._pass.inventory.origins.get(address), block.skip_destroy
        return change

    def _watching(self, address: Instance) -> Iterator[tuple[Instance, Instance, Path]]:
        """In a module with open keys, all that it can name is postponed with it."""
        block, namespace = self._phase.configuration.block(address.block), self._pass.namespace
        if not block or not block.replace_triggered_by or address.deposed or address in self._postponing.undeclared:
            return
        with suppress(Error):
            if address.module not in self._modules(block) or is_open(address.module):
                return
            for trigger in triggers(namespace, block, address, scope=destroy_scope(namespace, address, NULL)):
                change = self._pass.changes.get(trigger.address)
                if change and (may_fire(trigger, change) or trigger.address in self._postponing.waits):
                    yield address, trigger.address, trigger.path

    def _modules(self, block: ResourceBlock) -> set[ModuleInstance]:
        path = block.address.module
        if path not in self._module_sets:
            self._module_sets[path] = set(self._pass.namespace.module_instances(path))
        return self._module_sets[path]

    def _needs(self, wait: Wait) -> tuple[str, ...]:
        if wait.origins not in self._names:
            names = nsmallest(_NAMED, map(str, wait.origins))
            more = len(wait.origins) - len(names)
            self._names[wait.origins] = (*names, *([f"{more} more"] if more else []))
        return self._names[wait.origins]


def _making(address: Instance) -> Action:
    return Action.CREATE if address.resource.mode == "managed" else Action.READ
