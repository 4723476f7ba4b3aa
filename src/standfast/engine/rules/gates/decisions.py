"""Deciding each gate during an apply: in its turn, when the schedule stalls, or when a parent is refused."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial

from standfast.addresses import Instance, ProviderAddress
from standfast.diagnostics import Error, first_few, warning
from standfast.engine.applying.apply import Apply
from standfast.engine.applying.driver import NotYet
from standfast.engine.applying.writer import Refused
from standfast.engine.assessment import Assessment
from standfast.engine.plan.events import Kept
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.assess import assess
from standfast.engine.rules.children import is_local, names_of
from standfast.engine.rules.failed_updates import take_back
from standfast.engine.rules.gates.commands import commands_differ
from standfast.engine.rules.gates.fixed_arguments import FixedArguments
from standfast.engine.rules.gates.forecast import Forecast
from standfast.engine.rules.gates.grants import may_add_objects
from standfast.engine.rules.gates.identities import becomes_another
from standfast.engine.rules.gates.new_users import Users
from standfast.engine.rules.gates.stalls import Situation, resolve_stall
from standfast.engine.rules.gates.steps import Gates
from standfast.engine.rules.gates.unremembered import Unremembered
from standfast.engine.rules.left_out import leftover
from standfast.engine.rules.made_anew import Renewals
from standfast.engine.rules.rereads import Rereads, with_planned_drift
from standfast.engine.rules.scripts import undone_by
from standfast.engine.rules.stale_work import StaleWork, is_lost_with
from standfast.engine.rules.type_words import grants_on_objects
from standfast.engine.schedule.schedule import Stall
from standfast.engine.schedule.steps import WaitReason
from standfast.language.values.compare import same
from standfast.language.values.model import NULL, Value
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.difference import differing_paths, overlaps
from standfast.providers.lifecycle.resource_object import plain_id, with_sensitivity
from standfast.state.model import StoredObject


class Decisions:
    def __init__(
        self, apply: Apply, gates: Gates, rereads: Rereads, renewals: Renewals, triggered: Container[Instance]
    ) -> None:
        self._apply, self._gates, self._rereads, self._renewals, self._triggered = (
            apply,
            gates,
            rereads,
            renewals,
            triggered,
        )
        self._stale = StaleWork(apply.phase, apply.plan.changes)
        # Gated objects that turned out to have vanished.
        self._gone: set[Instance] = set()
        # A delete may take more than its own object, as when two blocks make one grant, even under two aliases.
        self.deleted_through: Counter[ProviderAddress] = Counter()
        # For each gate whose turn has come, how many deletes its provider had finished.
        self._seen: dict[Instance, int] = {}
        self._waited: set[Instance] = set()

    async def decide(self, change: Change) -> Action:
        """If nothing is to be done, the object is settled here."""
        apply, address = self._apply, change.address
        self._wait_for_deletes(change)
        self._seen[address] = self.deleted_through[change.provider.provider]
        client = await apply.managed.client(change)
        current = apply.writer.current(client)
        assert current
        # Terraform would make it again now, so it must have outlasted all that has happened since it was planned.
        found = await self._rereads.look(client, current)
        if found is None and self._rereads.may_make_again(client):
            self._gone.add(address)
            return Action.CREATE
        if found and not same(found.value, current.value):
            apply.applied.disturbed.add(address)
            current = with_planned_drift(found, current, await apply.managed.arguments(client))
            await apply.writer.store(client, change.provider, current)
        arguments = await apply.managed.arguments(client)
        assessment = await assess(client, current, arguments, apply.plan.options.rules)
        # Objects that swap names cannot be renamed one after the other, and a rename would pass on a member's data.
        takes_a_name = assessment.action is Action.UPDATE and self._gates.takes_a_name(change, arguments.value)
        kept = assessment.attempt.planned.value
        value = with_sensitivity(client.schema.block, kept, arguments.sensitive)
        runs_again = commands_differ(apply.phase, apply.applied.namespace, client, current, value)
        fixed = FixedArguments(
            apply.phase, change.provider, client, before=assessment.prior.value, configured=arguments.value, kept=kept
        )
        assert change.gate
        is_held = bool(change.gate.parents) or change.gate.waits_for_nothing
        if (
            assessment.action is Action.REPLACE
            or (not is_held and fixed.why_replaced())
            or takes_a_name
            or runs_again
            or self._must_go(change, arguments)
            or (not is_held and await fixed.why_unconfirmed(current))
            or (not change.gate.waits_for_nothing and await self._keeps_a_dropped_value(client, assessment, arguments))
        ):
            self._gates.commit([address], changed=assessment.action is Action.REPLACE or address in self._triggered)
            return Action.REPLACE
        apply.outcome.kept.append(address)
        apply.phase.run.emit(Kept(address))
        if assessment.action is Action.NOOP:
            await apply.managed.leave(client, change, assessment, arguments)
        return assessment.action

    def may_be_lost_since(self) -> Iterator[Instance]:
        """At the end: the kept objects to read again. Terraform's new ones would have outlasted this run's deletes."""
        outcome, plan = self._apply.outcome, self._apply.plan
        ended = {str(a.block) for a in outcome.destroyed if a.deposed or a not in self._gates.replacing}
        types = {address.resource.type for address in outcome.destroyed}
        for address in outcome.kept:
            lost_a_parent = not ended.isdisjoint(plan.prior.objects[address].dependencies)
            if lost_a_parent or address.resource.type in types or self._was_overtaken(plan.changes[address]):
                yield address

    def _was_overtaken(self, change: Change) -> bool:
        """Whether its provider has deleted something since its gate's turn."""
        deleted = self.deleted_through[change.provider.provider]
        return deleted > self._seen.get(change.address, deleted)

    async def is_gone(self, change: Change) -> bool:
        """At its write. An update may come after the delete of a parent that it lets go of, and that took it."""
        address = change.address
        if address not in self._gone and address not in self._gates.replacing and self._was_overtaken(change):
            client = await self._apply.managed.client(change)
            current = self._apply.writer.current(client)
            if current and await self._rereads.look(client, current) is None and self._rereads.may_make_again(client):
                self._gone.add(address)
                self._apply.outcome.kept[:] = [other for other in self._apply.outcome.kept if other != address]
        return address in self._gone

    async def resolve(self, stall: Stall) -> None:
        apply, plan = self._apply, self._apply.plan
        situation = Situation(
            apply.phase, plan.changes, plan.prior, apply.applied.value, self._reassess, self._triggered
        )
        try:
            self._gates.force(await resolve_stall(apply.schedule, stall, situation))
        except Error as error:
            apply.phase.report(error.diagnostics)
            apply.schedule.halt()

    async def make_way(
        self,
        change: Change,
        stored: StoredObject | None,
        error: Refused,
        write: tuple[Action, Value],
        waiting: Iterable[Instance],
    ) -> None:
        """If a gated object may be why the provider refused, replace it as Terraform would have, and try again.

        `waiting` are the gated objects of its provider that wait for this write.
        """
        action, wanted = write
        apply, address, deleting = self._apply, change.address, action is Action.DELETE
        if apply.phase.run.stopping.is_set() or apply.schedule.halted:
            return
        children = [] if action is Action.CREATE else self._gates.may_have_blocked(change, deleting=deleting)
        children = children or self._gates.may_hold(change, wanted) or self._gates.named_in_conflict(change, error)
        if children := children or self._gates.governing(change, () if deleting else waiting):
            detail = (
                f"The {action} of {address} failed, and is tried again after destroying "
                f"what may be in its way: {first_few(list(map(str, children)), 5)}.\n\n{error.diagnostics[0].summary}"
            )
            apply.phase.report([warning("A conditional replacement became necessary", detail, address=str(address))])
            retry = self._gates.make_way(change, children)
            if action is Action.UPDATE:
                await take_back(apply, change, stored)
            raise retry

    def _wait_for_deletes(self, change: Change) -> None:
        """One that is under way may take the object, and its update would then fail."""
        schedule, changes = self._apply.schedule, self._apply.plan.changes
        running = (changes[address] for address in schedule.running if address in changes)
        deletes = (it for it in running if it.action is Action.DELETE)
        going = [it.address for it in deletes if it.provider.provider == change.provider.provider]
        if going and change.address not in self._waited:
            self._waited.add(change.address)
            raise NotYet(schedule.barrier("delete", going), WaitReason.PRECAUTION)

    async def _reassess(self, address: Instance, arguments: Arguments) -> Assessment:
        client = await self._apply.managed.client(self._apply.plan.changes[address])
        current = self._apply.writer.current(client)
        assert current
        return await assess(client, current, arguments, self._apply.plan.options.rules)

    async def _keeps_a_dropped_value(self, client: ResourceClient, kept: Assessment, arguments: Arguments) -> bool:
        """The plan could not tell this of arguments that were unknown."""
        phase, stored = self._apply.phase, self._apply.recorder.state.objects[client.address]
        values = {"configured": arguments.value, "kept": kept.attempt.planned.value}
        gate = self._apply.plan.changes[client.address].gate
        if gate and Unremembered(stored, client, before=kept.prior.value, **values).lingering(gate.paths):
            return True
        lingering = partial(leftover, phase, stored, client, prior=kept.prior, on_suspicion=True, **values)
        return bool(lingering(new=NULL) and lingering(new=(await client.plan(None, arguments)).planned.value))

    def _may_be_lost_unseen(self, change: Change) -> bool:
        """Whether the write of a parent may have taken what no read shows, and Terraform's create puts back."""
        apply, address = self._apply, change.address
        block = apply.phase.configuration.block(address.block)
        if not block or block.prevent_destroy:
            return False
        if undone_by(apply.phase, apply.plan.changes, apply.applied.replaced, address):
            return True
        if self._stale.is_outdated_by(change, apply.applied.value):
            return True
        id, phase = plain_id(change.before), apply.phase
        for parent in map(apply.plan.changes.__getitem__, apply.applied.replaced.all_upstream_of(address)):
            # An object that was inside its parent, and still reads as there, is one that its provider does not read.
            inside = any(f"/{name}/" in f"/{id}" for name in names_of(parent))
            related = parent.provider.provider == change.provider.provider and not is_local(phase, parent.provider)
            outgrown = grants_on_objects(address) and may_add_objects(phase, parent, change)
            if (inside and related) or outgrown or is_lost_with(phase, parent, change):
                return True
        return False

    def _passes_its_secret_on(self, change: Change) -> bool:
        """To a user whose new name was unknown in the plan. That user is written later, so the name is forecast."""
        phase = self._apply.phase
        for user, secret in self._users.of_secrets(change):
            if block := phase.configuration.block(user.address.block):
                with suppress(Error):  # The user's own turn will report it.
                    wanted = phase.arguments(user.address, block, Forecast(self._apply).namespace).value
                    if becomes_another(phase, user, wanted, secret):
                        return True
        return False

    @cached_property
    def _users(self) -> Users:
        return Users(self._apply.phase, self._apply.plan.changes)

    def _must_go(self, change: Change, arguments: Arguments) -> bool:
        """Though its values read the same: it is triggered, its parent is to go, or one of them was made anew."""
        address = change.address
        if address in self._triggered or any(map(self._apply.writer.has, self._gates.parents_going(address))):
            return True
        if address in self._gates.following or self._may_be_lost_unseen(change) or self._passes_its_secret_on(change):
            return True
        assert change.gate
        imagined = self._renewals.arguments(address, arguments)
        paths = differing_paths(arguments.value, imagined.value) if imagined else []
        return any(overlaps(path, change.gate.paths) for path in paths)
