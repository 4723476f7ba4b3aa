"""When a provider refuses a step, and the order may be why: try it once more in the other order."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from functools import cached_property

from standfast.addresses import ConfigResource, Instance
from standfast.diagnostics import Error, first_few, warning
from standfast.engine.applying.apply import Apply
from standfast.engine.applying.driver import ChildrenFirst, NotYet, UsersFirst
from standfast.engine.applying.writer import Refused
from standfast.engine.plan.model import Action, Change, Note
from standfast.engine.rules.children import configurable, is_local
from standfast.engine.rules.failed_updates import take_back
from standfast.engine.rules.likeness import document
from standfast.engine.rules.naming import naming_of
from standfast.engine.rules.order.holdings import Holdings, Obstacles
from standfast.engine.rules.order.partners import Partners
from standfast.engine.rules.order.takeovers import Takeovers
from standfast.engine.rules.scripts import has_destroy_script
from standfast.engine.schedule.steps import Step, WaitReason
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value, is_known
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.client import Arguments
from standfast.providers.lifecycle.difference import part_at, parts, strings
from standfast.state.model import StoredObject


class Retries:
    def __init__(self, apply: Apply) -> None:
        self._apply, self._holdings = apply, Holdings(apply.phase, apply.plan.changes)
        # The objects whose delete was put after their users' updates, each with its refusal.
        self.put_last: dict[Instance, Refused] = {}
        self._hurried_for: set[Step] = set()
        self._refused_writes: set[Instance] = set()
        # The refusals of steps that have not run again yet, with what to say if they then succeed.
        self._open: dict[Step, tuple[Refused, str]] = {}
        self.takeovers = Takeovers(apply, self._holdings, self.put_last)
        self._partners = Partners(apply, self._holdings)
        self._followed: set[Instance] = set()

    def begins(self, change: Change) -> None:
        """Of a write. It raises NotYet while that has to wait."""
        self.takeovers.clear_way(change)
        self._follow_obstacles(change)
        if change.address not in self._refused_writes:
            self._partners.wait(change)

    def _follow_obstacles(self, change: Change) -> None:
        """A delete that waits for this write goes first if the two objects may act on one another."""
        schedule, graph, address = self._apply.schedule, self._apply.phase.graph, change.address
        if not schedule.delayed or address.block not in self._awaited_inputs or address in self._followed:
            return
        self._followed.add(address)
        creates = change.action is Action.CREATE
        found = self._obstacles.competing_with(change) if creates else self._obstacles.naming(change)
        late = [
            other
            for other in dict.fromkeys([*found, *self._obstacles.governing])
            if self._holdings.changes[other].action is Action.REPLACE and schedule.will_delete(other)
            if self._holdings.changes[other].provider.provider.canonical == change.provider.provider.canonical
            if address.block in graph.ancestors(other.block)
        ]
        if late:
            schedule.hurry(late)
            raise NotYet(schedule.barrier("delete", late), WaitReason.DELAYED)

    @cached_property
    def _awaited_inputs(self) -> set[ConfigResource]:
        replaced = {change.address.block for change in self._delayed if change.action is Action.REPLACE}
        return set().union(*map(self._apply.phase.graph.ancestors, replaced))

    async def refused(self, step: Step, change: Change, stored: StoredObject | None, error: Refused) -> None:
        """It raises if the step is to run again. `stored` is the object before the step."""
        apply, address = self._apply, change.address
        self._open.pop(step, None)
        if apply.phase.run.stopping.is_set() or apply.schedule.halted or address not in self._holdings.changes:
            return
        if step.kind == "write":
            self._refused_writes.add(address)
        if step not in self._hurried_for and (obstacles := self._delayed_obstacles(step, change, error)):
            self._hurried_for.add(step)
            self._open[step] = error, f"it was refused, and went through after the delete of {_listed(obstacles)}"
            if step.kind == "write":
                await take_back(apply, change, stored)
            apply.schedule.hurry(obstacles)
            raise ChildrenFirst(obstacles)
        # What a failed create has left is tainted, and only the next plan may replace that.
        if step.kind == "write" and self._left_nothing(address, stored) and (rest := self._partners.outrun_by(address)):
            self._open[step] = error, "it was refused, and went through after all the instances that it depends on"
            await take_back(apply, change, stored)
            raise NotYet(rest, WaitReason.DELAYED)
        if step.kind != "delete" or not (users := self._users(change)):
            return
        last = change.action is not Action.REPLACE or self._may_be_created_first(change)
        independent = all(address.block not in apply.phase.graph.ancestors(user.block) for user in users)
        if (last or independent) and await self._is_still_there(change):
            self.put_last[address] = error
            self._open[step] = error, f"its delete was refused, and went through after the update of {_listed(users)}"
            raise UsersFirst(users, self._local_replacements if last else (), successor_first=last)

    def _left_nothing(self, address: Instance, stored: StoredObject | None) -> bool:
        now = self._apply.recorder.state.objects.get(address)
        return not self._apply.writer.deposed(address) and (now is None or (stored is not None and not now.tainted))

    def succeeded(self, step: Step) -> None:
        if step.address and (found := self._open.pop(step, None)):
            self._apply.outcome.notes.append((step.address, Note("ordered", found[1])))

    def conclude(self) -> None:
        """A refusal stands if its step never ran again."""
        for error, _ in self._open.values():
            self._apply.phase.report(error.diagnostics)

    def before_create(self, change: Change, arguments: Arguments) -> None:
        """A name that was unknown may turn out the same, and a create under it may overwrite the old object."""
        error = self.put_last.get(change.address)
        if error and self._apply.writer.has(change.address) and not self._has_new_name(change, arguments.value):
            raise Error.of(error.diagnostics)

    async def successor_is_same(self, step: Step, change: Change) -> bool:
        """If the create only took the old object over, a delete would take the new one. The old record then goes."""
        apply, address = self._apply, change.address
        if address not in self.put_last or not (deposed := apply.writer.deposed(address)):
            return False
        old, new = unmark_deep(change.before)[0], unmark_deep(apply.applied.value(address) or "")[0]
        id = part_at(old, ("id",))
        if not (isinstance(id, str) and id == part_at(new, ("id",))):
            return False
        await apply.recorder.record({deposed: None})
        self._open.pop(step)
        detail = (
            f"The delete of {address} was refused, so its replacement was created first. That has the same id, and "
            "may be the same object, so nothing was deleted. If the old one still exists, delete it by hand."
        )
        apply.phase.report([warning("A replaced object was not deleted", detail, address=str(address))])
        return True

    def _delayed_obstacles(self, step: Step, change: Change, error: Refused) -> list[Instance]:
        """The objects that Terraform may have deleted by now, and that the refusal may be about."""
        address, found = change.address, []
        if not self._apply.schedule.delayed:
            return []
        if step.kind == "write":
            found += self._obstacles.competing_with(change) + self._let_go.get(address, [])
            found += self._obstacles.blamed(change, (f"{it.summary} {it.detail}" for it in error.diagnostics))
        if step.kind == "delete" or change.action is Action.UPDATE:
            found += [other for other in self._obstacles.naming(change) if not self._related(other, address)]
        return [other for other in dict.fromkeys(found) if other != address]

    def _related(self, one: Instance, other: Instance) -> bool:
        """Then the schedule has ordered the two as Terraform does."""
        return self._depended(one, other) or self._depended(other, one)

    def _depended(self, child: Instance, parent: Instance) -> bool:
        return str(parent.block) in self._apply.plan.prior.objects[child].dependencies

    @cached_property
    def _delayed(self) -> list[Change]:
        delayed = self._apply.schedule.delayed
        return [
            c for address, c in self._holdings.changes.items() if address in delayed and not c.create_before_destroy
        ]

    @cached_property
    def _obstacles(self) -> Obstacles:
        return Obstacles(self._holdings, (change.address for change in self._delayed if not change.gate))

    @cached_property
    def _let_go(self) -> dict[Instance, list[Instance]]:
        """For each update, the deleted objects that it lets go of."""
        found = defaultdict(list)
        for change in self._delayed:
            for user in self._holdings.users(change) if change.action is Action.DELETE else ():
                found[user].append(change.address)
        return found

    def _users(self, change: Change) -> list[Instance]:
        """Those that are still to let go of it. None if one of them cannot."""
        apply, address = self._apply, change.address
        if address in self.put_last or change.create_before_destroy or self._holdings.name_is_wanted(change):
            return []
        users = [
            user
            for user in self._holdings.users(change)
            if self._depended(user, address) or apply.plan.changes[user].provider.canonical == change.provider.canonical
            if not apply.writer.has_written(user)
        ]
        can = all(apply.schedule.will_write(user) and user not in self._refused_writes for user in users)
        return users if can else []

    async def _is_still_there(self, change: Change) -> bool:
        apply = self._apply
        with suppress(Error):
            client = (await apply.managed.client(change)).quiet
            current = apply.writer.current(client)
            return bool(current and await client.read(current))
        return False

    def _may_be_created_first(self, change: Change) -> bool:
        """Not if it needs a parent whose replacement begins with a delete, which waits for this one."""
        graph, schedule, address = self._apply.phase.graph, self._apply.schedule, change.address
        parents = (
            parent
            for block in graph.ancestors(address.block) - self._local_replacements
            for parent in self._replacements.get(block, ())
            if parent.module[: (depth := graph.shared_depth(address.block, block))] == address.module[:depth]
        )
        possible = schedule.will_write(address) and not any(map(schedule.will_delete, parents))
        return possible and self._has_new_name(change, unmark_deep(change.after)[0])

    @cached_property
    def _replacements(self) -> dict[ConfigResource, list[Instance]]:
        """Those that delete first."""
        found = defaultdict(list)
        for address, change in self._holdings.changes.items():
            if change.action is Action.REPLACE and not change.create_before_destroy:
                found[address.block].append(address)
        return found

    @cached_property
    def _local_replacements(self) -> set[ConfigResource]:
        """Such as of a random suffix. No server knows of them, so they need not outlast what was made from them."""
        phase = self._apply.phase
        blocks = filter(None, map(phase.configuration.block, self._replacements))
        return {block.address for block in blocks if is_local(phase, block.provider) and not has_destroy_script(block)}

    def _has_new_name(self, change: Change, wanted: Value) -> bool:
        """One that is unknown, or left to the provider, counts as new."""
        old = unmark_deep(change.before)[0]

        def text(value: Value, path: Path) -> list[str] | None:
            return [each.casefold() for each in strings(part)] if is_known(part := part_at(value, path)) else None

        if paths := self._name_paths(change):
            return any(text(old, path) != text(wanted, path) for path in paths)
        for argument, stored in configurable(self._apply.phase, change, old).items():
            if key := _name_in_document(stored, part_at(old, ("id",))):
                new = part_at(wanted, (argument,))
                if not is_known(new):
                    return True
                before, after = (text(document(each) or "", (key,)) for each in (stored, new))
                return bool(after) and before != after
        return False

    def _name_paths(self, change: Change) -> tuple[Path, ...]:
        old = unmark_deep(change.before)[0]
        return naming_of(self._apply.plan.schema(change.provider, change.address).block, old).paths_in(old)


def _listed(addresses: list[Instance]) -> str:
    return first_few(list(map(str, addresses)), 3)


def _name_in_document(text: Value, id: Value) -> str | None:
    """The key under which a document, such as a request's body, gives the id or, failing that, a name."""
    fields = {
        str(key): part for key, part in (parts(document(text) or "") or {}).items() if isinstance(part, str) and part
    }
    keys = [key for key, part in fields.items() if part == id]
    if len(keys) > 1:
        # Another field may only happen to be the same as the id.
        keys = [key for key in ("id", "name") if key in keys]
    return keys[0] if keys else "name" if "name" in fields and id not in fields.values() else None
