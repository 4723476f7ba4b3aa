"""Stored objects in postponed blocks that hold the id of one which this round deletes or renames.

Their own plans come too late to order that delete, so they go first, or the delete waits, or the plan stops.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from operator import eq
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from standfast.addresses import ANY_KEY, ConfigResource, Instance, ModuleInstance
from standfast.diagnostics import Diagnostic, Error
from standfast.engine.plan.model import Action, Change, Note
from standfast.engine.planning.orphans import plan_removal, reason_for_removal
from standfast.engine.planning.place import Place
from standfast.engine.removals import Removals
from standfast.engine.rules.assess import assess
from standfast.engine.rules.children import configurable, names_given_up, names_of
from standfast.engine.rules.due import ANEW, with_triggered
from standfast.engine.rules.rounds.earlier import known_part
from standfast.engine.rules.rounds.guards import held_parent, protected_destroy
from standfast.engine.rules.rounds.postponing import Postponing
from standfast.engine.rules.rounds.reads_first import divide
from standfast.engine.rules.text_index import TextIndex, holds
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import NULL, Null, ObjectValue, Origin, Unknown, Value, origins_of
from standfast.language.values.paths import Path, path_text
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.difference import leaves, overlaps, part_at, strings
from standfast.providers.lifecycle.resource_object import ResourceObject, decode

# The holders that stop the plan, each with its parent and the place where it names that.
_Blocked: TypeAlias = dict[Instance, tuple[Change, Path]]


class _Stored(Struct):
    """`entry` is the postponed instance that it belongs to. There is no `client` if it cannot be decoded."""

    address: Instance
    entry: Instance
    value: Value = NULL
    client: ResourceClient | None = None
    current: ResourceObject | None = None
    # The stored objects give no settings for its provider.
    unreachable: bool = False


class Holders:
    def __init__(
        self, postponing: Postponing, provisional: Postponing | None, arguments: Mapping[Instance, Arguments]
    ) -> None:
        self._postponing, self._provisional, self._arguments = postponing, provisional, arguments
        self._pass, self._phase = postponing.plan_pass, postponing.plan_pass.phase
        self._objects = objects = self._pass.inventory.state.objects
        self._shown = provisional.plan_pass.changes if provisional else {}
        entries = {known_part(address): address for address in postponing.waits if ANY_KEY in address.keys}
        pairs = [(address, address) for address in postponing.waits]
        pairs += [
            (a, entries[part]) for part, found in postponing.under_open_keys.items() if part in entries for a in found
        ]
        self._staying = {a: _Stored(a, entry) for a, entry in pairs if a in objects and a.resource.mode == "managed"}
        for address in provisional.plan_pass.inventory.vanished if provisional else ():
            self._staying.pop(address, None)
        # The objects for which a holder goes first, or stops the plan.
        self.held: list[Change] = []
        self._index, self._removals = TextIndex[Instance](), Removals(self._phase.configuration)
        self._holding: dict[tuple[ConfigResource, str], dict[ModuleInstance, list[Instance]]] = {}
        self._dependencies: dict[tuple[ConfigResource, tuple[str, ...]], frozenset[str]] = {}
        # Terraform makes such a plan too, and orders a holder that needs only an update as the rounds do.
        self._terraform_plans = all(
            w.reason in ("provider_config_unknown", "deferred_prereq") for w in postponing.waits.values()
        )

    async def clear_the_way(self) -> None:
        """A holder that goes first may bring more changes into this round, and those have holders too."""
        divide(self._postponing, self._shown)
        await self._delete_unused()
        cleared = None
        while True:
            divide(self._postponing, self._shown)
            if len(changes := self._this_round()) == cleared:
                break
            await self._clear([change for change in changes if change.address.resource.mode == "managed"])
            cleared = len(self._this_round())
        self._phase.report(self._protected())

    def _this_round(self) -> list[Change]:
        return [change for change in self._pass.changes.values() if not change.later_round]

    async def _clear(self, changes: list[Change]) -> None:
        self._postpone_late_deletes()
        parents = [change for change in changes if change.destroys and not change.delete_postponed]
        vanished = self._pass.inventory.vanished
        parents += [
            replace(c, before=vanished[c.address].change.before)
            for c in changes
            if c.was_gone and c.address in vanished
        ]
        renamed = [(c, name) for c in changes if c.action is Action.UPDATE for name in names_given_up(c)]
        if not (parents or renamed) or not self._staying:
            return
        await self._load({name for each in [*parents, *(c for c, _ in renamed)] for name in _block_names(each)})
        blocked: _Blocked = {}
        for parent, name in renamed:
            for holder in self._holders(parent, name):
                if deleted := await self._judge_renaming(holder, parent, name, blocked):
                    parents.append(deleted)
        while parents:
            parent = parents.pop()
            for name in names_of(parent):
                for holder in self._holders(parent, name):
                    if deleted := await self._judge(holder, parent, name, blocked):
                        parents.append(deleted)
                        self.held.append(parent)
        self._phase.report(
            held_parent(self._pass, a, *blocked[a]) for a in sorted(blocked, key=Instance.order) if a in self._staying
        )
        self.held += [parent for parent, _ in blocked.values()]

    def _needs(self, address: Instance) -> frozenset[str]:
        """The blocks that it depends on, as stored and as configured."""
        key = address.block, self._objects[address].dependencies
        if key not in self._dependencies:
            self._dependencies[key] = frozenset([*key[1], *self._phase.graph.stored_dependencies(address.block)])
        return self._dependencies[key]

    def _needed_by(self, addresses: list[Instance]) -> set[str]:
        return set().union(*set(map(self._needs, addresses)))

    async def _delete_unused(self) -> None:
        """An object that is no longer declared is deleted where it was made, before its provider may lead elsewhere."""
        going = [a for a in self._staying if a in self._postponing.undeclared and a in self._shown]
        used = self._needed_by(list(self._staying.keys() - going))
        # Another postponed object is read first, and a shift may give it this one, unless it is lost with its provider.
        others = self._postponing.waits.keys() - going
        lost = {change.address.block for change in self._this_round() if change.destroys}
        for address in going:
            if self._postponing.waits[address].reason == "deferred_prereq":  # It was postponed to keep an order.
                continue
            sources = self._phase.graph.behind_provider(self._pass.provider_of(address))
            if others and lost.isdisjoint(sources):
                continue
            holder = self._staying[address]
            if str(address.block) not in used and await self._open(holder) and await self._is_within_reach(holder):
                await self._delete(holder, None)

    async def _is_within_reach(self, holder: _Stored) -> bool:
        """Whether the stored settings still work. With a refresh, its provisional plan has shown that."""
        assert holder.client and holder.current
        if not self._pass.inputs.options.refresh:
            try:
                await holder.client.quiet.read(holder.current)
            except Error:
                return False
        return True

    async def _judge_renaming(self, holder: _Stored, parent: Change, name: str, blocked: _Blocked) -> Change | None:
        """Its delete, if it goes first. Under its parent's old name it would not be found, and so never be deleted."""
        if not holder.client or holder.address.block in self._phase.graph.create_before_destroy:
            return None
        if holder.entry == holder.address:
            goes = await self._is_lost_by_renaming(holder, parent, name)
        else:
            goes = await self._is_lost_under_any_key(holder, parent, name, blocked)
        why = f"it is to be destroyed, and names {parent.address}, which this round renames"
        return await self._delete(holder, Note("first", why, cause=parent.address)) if goes else None

    async def _is_lost_by_renaming(self, holder: _Stored, parent: Change, name: str) -> bool:
        """Whether it is surely replaced, or may be for the value in which it holds that name."""
        shown, arguments = self._shown.get(holder.address), self._arguments.get(holder.entry)
        if shown and not (shown.destroys and shown.gate):
            return shown.destroys and not shown.create_before_destroy
        if not arguments:
            return False
        forcing = shown.gate.paths if shown and shown.gate else await self._forcing(holder)
        return bool(_within(_paths_naming(holder, parent, name), forcing))

    async def _is_lost_under_any_key(self, holder: _Stored, parent: Change, name: str, blocked: _Blocked) -> bool:
        """Of one whose keys are open. If only its key would tell, the plan stops."""
        arguments, wait = self._arguments.get(holder.entry), self._postponing.waits[holder.entry]
        its_id = Origin(parent.address, "id")
        if its_id in wait.origins and any(holds(key, name) for key in self._open_keys(holder)):
            return True
        if not arguments:
            return False
        for path in _within(_paths_naming(holder, parent, name), await self._forcing(holder)):
            old, new = part_at(holder.value, path), part_at(arguments.value, path)
            if not isinstance(new, Unknown) or not str(old).startswith(new.refinement.prefix):
                return True
            if its_id in new.origins:
                return True
            if not holds(new.refinement.prefix, name):
                blocked.setdefault(holder.address, (parent, path))
        return False

    def _postpone_late_deletes(self) -> None:
        """With create_before_destroy the old object outlasts its users' changes, in whichever round those come."""
        late = [c for c in self._this_round() if c.destroys and c.create_before_destroy]
        used = self._needed_by(list(self._staying)) if late else set()
        while found := [c for c in late if not c.delete_postponed and not used.isdisjoint(_block_names(c))]:
            for change in found:
                change.delete_postponed = True
            used |= self._needed_by([change.address for change in found])

    async def _load(self, going: set[str]) -> None:
        async def load(holder: _Stored) -> None:
            await self._open(holder)
            change = Change(holder.address, self._pass.provider_of(holder.address), Action.NOOP, NULL, NULL)
            holder.value = ObjectValue(configurable(self._phase, change, holder.value))
            self._index.add(holder.address, [*strings(holder.value), *self._open_keys(holder)])

        await self._phase.each(
            [h for h in self._staying.values() if not going.isdisjoint(self._needs(h.address))], load
        )

    async def _open(self, holder: _Stored) -> bool:
        """Decode it with its provider, which reads nothing."""
        address = holder.address
        holder.value = self._phase.stored_value(self._pass.inventory.state, address) or NULL
        with suppress(Error):
            assert self._provisional
            client = await self._provisional.plan_pass.client(address)
            holder.current = await client.upgrade(self._objects[address])
            holder.client, holder.value = client, holder.current.value
        if holder.client is None and not isinstance(holder.value, Null):
            # Without the stored settings it can still be deleted, as Terraform does: with the new ones.
            with suppress(Error):
                client = await self._pass.client(address)
                holder.client, holder.current = client, decode(self._objects[address], client.schema)
                holder.value, holder.unreachable = holder.current.value, True
        return holder.client is not None

    def _open_keys(self, holder: _Stored) -> list[str]:
        known = len(known_part(holder.entry)[1])
        return [key for key in holder.address.keys[known:] if isinstance(key, str)]

    def _holders(self, parent: Change, name: str) -> Iterator[_Stored]:
        """Objects in other instances of the parent's module have nothing to do with it."""
        block, module = parent.address.block, parent.address.module
        if (block, name) not in self._holding:
            found = self._holding[block, name] = defaultdict(list)
            for address in self._index.holding(name):
                if address in self._staying and not self._needs(address).isdisjoint(_block_names(parent)):
                    depth = 0 if parent.moved_from else self._phase.graph.shared_depth(address.block, block)
                    found[address.module[:depth]].append(address)
        for depth in range(len(module) + 1):
            for address in self._holding[block, name].get(module[:depth], ()):
                if address in self._staying:
                    yield self._staying[address]

    async def _judge(self, holder: _Stored, parent: Change, name: str, blocked: _Blocked) -> Change | None:
        """Its delete, if it goes first."""
        address, arguments = holder.address, self._arguments.get(holder.entry)
        is_id, held = _is_id(parent, name), _paths_naming(holder, parent, name)
        shown = self._shown.get(address)
        # It is to be replaced for a reason of its own, and Terraform deletes such an object before its parent.
        replaced = bool(held) and not parent.was_gone and await self._is_replaced(holder)
        if arguments:
            held = [path for path in held if not same(part_at(holder.value, path), part_at(arguments.value, path))]
        if replaced or address in self._postponing.undeclared or address.deposed:
            why = f"it is to be destroyed, and names {parent.address}"
        elif self._comes_back(holder, parent, name, held):
            return None
        elif is_id and any(holds(key, name) for key in self._open_keys(holder)):
            why = f"its key is the id of {parent.address}"
        elif not held:
            return None
        elif (not shown or shown.destroys) and (forcing := _within(held, await self._forcing(holder))):
            why = f"`{path_text(forcing[0][:1])}` forces its replacement, and names {parent.address}"
        else:
            is_updated = self._terraform_plans and holder.entry == address
            if is_id and not parent.was_gone and not is_updated:
                blocked.setdefault(address, (parent, held[0]))
            return None
        if parent.was_gone:  # Nothing is in the way, but the new id may read like the old one.
            self._objects[address] = with_triggered(self._objects[address], [f"{ANEW}{parent.address}"])
        elif holder.client:
            return await self._delete(holder, Note("first", f"{why}, which this round destroys", cause=parent.address))
        else:
            blocked.setdefault(address, (parent, held[0] if held else ()))
        return None

    def _comes_back(self, holder: _Stored, parent: Change, name: str, held: list[Path]) -> bool:
        """Whether the parent's successor has that name too, and the holder does not wait for a value of its."""
        if parent.action is Action.DELETE:
            again = self._arguments.get(parent.address)
            return again is not None and name in strings(again.value) and not self._waits_for(holder, parent, held)
        return name in strings(unmark_deep(parent.after)[0]) and not self._waits_for(holder, parent, held)

    def _waits_for(self, holder: _Stored, parent: Change, held: list[Path]) -> bool:
        arguments, wait = self._arguments.get(holder.entry), self._postponing.waits[holder.entry]
        ids = Origin(parent.address, "id")
        # The id may reach it through other objects of this round.
        origins = origins_of(*(part_at(arguments.value, path) for path in held)) if arguments else frozenset()
        in_arguments = any(
            origin.subject in self._pass.changes and origin.subject not in self._postponing.waits for origin in origins
        )
        return in_arguments or (wait.reason == "instance_count_unknown" and ids in wait.origins)

    async def _is_replaced(self, holder: _Stored) -> bool:
        if shown := self._shown.get(holder.address):
            return shown.destroys and (self._terraform_plans or not shown.gate)
        asked = holder.address in self._pass.inputs.options.replace or self._objects[holder.address].tainted
        return self._terraform_plans and (asked or bool(await self._forcing(holder)))

    async def _forcing(self, holder: _Stored) -> tuple[Path, ...]:
        """The arguments for which its provider wants a new object."""
        if not (holder.client and holder.current and (arguments := self._arguments.get(holder.entry))):
            return ()
        client, config = holder.client, self._pass.provider_of(holder.address)
        try:
            if holder.unreachable:
                # Terraform asks with these settings too. It is only a plan, and nothing is read.
                provider = await self._phase.connect(config, self._pass.settings(config))
                client = self._phase.client(holder.address, config, provider, self._pass.namespace)
            client = client.quiet
            forcing = (await assess(client, holder.current, arguments, self._pass.inputs.options.rules)).attempt.forcing
        except Error:
            return ()
        if holder.address in self._shown or not self._terraform_plans:
            return forcing
        # What comes from a postponed object may be known to Terraform, and unchanged.
        return tuple([path for path in forcing if not self._is_postponed(part_at(arguments.value, path))])

    def _is_postponed(self, value: Value) -> bool:
        return any(origin.subject in self._postponing.waits for origin in origins_of(value))

    async def _delete(self, holder: _Stored, note: Note | None) -> Change | None:
        plan_pass, inventory, address = self._pass, self._pass.inventory, holder.address
        provider, undeclared = plan_pass.provider_of(address), address in self._postponing.undeclared
        assert self._provisional and holder.client and holder.current
        if provider not in self._provisional.unknown_settings:
            client = await plan_pass.client(address)
        else:
            client = replace(holder.client, report=self._phase.report)
            inventory.put(client, provider, holder.current)  # So it is not read.
            # The schedule then deletes it before its provider's sources are written, and so with the stored settings.
            stored, sources = self._objects[address], self._phase.graph.behind_provider(provider)
            self._objects[address] = replace(
                stored, dependencies=tuple(sorted({*stored.dependencies, *map(str, sources)}))
            )
        change = await plan_removal(self._phase, inventory, self._removals, client, provider)
        del self._staying[address]
        if undeclared:
            del self._postponing.waits[address]
        if change is None:
            return None
        if undeclared:
            change.reason = reason_for_removal(
                self._phase, plan_pass.namespace, address, moved=address in inventory.origins
            )
        if note:
            change.notes, change.create_before_destroy = (note,), False
        plan_pass.record(Place(change, client, await inventory.current(client, provider), None))
        return change if change.destroys else None

    def _protected(self) -> Iterator[Diagnostic]:
        """A later round would refuse these, but only after this one has destroyed something."""
        going = {name for c in self._pass.changes.values() if c.destroys for name in _block_names(c)}
        for address in self._staying if going and self._provisional else ():
            assert self._provisional
            place = self._provisional.plan_pass.places.get(address)
            if place and not (place.change.gate and going.isdisjoint(self._needs(address))):
                yield from protected_destroy(place, self._removals)


def _is_id(parent: Change, name: str) -> bool:
    return name == part_at(unmark_deep(parent.before)[0], ("id",))


def _paths_naming(holder: _Stored, parent: Change, name: str) -> list[Path]:
    names_it = holds if _is_id(parent, name) else eq  # A name inside a longer string is too often chance.
    return [path for path, leaf in leaves(holder.value) if any(names_it(text, name) for text in strings(leaf))]


def _within(paths: list[Path], others: tuple[Path, ...]) -> list[Path]:
    return [path for path in paths if overlaps(path, others)]


def _block_names(change: Change) -> list[str]:
    return [str(address.block) for address in (change.address, change.moved_from) if address]
