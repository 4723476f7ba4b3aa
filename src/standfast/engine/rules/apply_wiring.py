"""Which rule is called at which point of an apply. plan_wiring.py does the same for a plan."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property, partial

from standfast.addresses import Instance
from standfast.diagnostics import Error
from standfast.engine.applying.apply import Apply
from standfast.engine.applying.hooks import Write
from standfast.engine.applying.writer import Refused, ScriptFailed
from standfast.engine.assessment import Assessment
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.assess import assess
from standfast.engine.rules.children import Children, is_outside_the_state
from standfast.engine.rules.echoes.read_backs import ReadBacks
from standfast.engine.rules.gates.commands import with_commands
from standfast.engine.rules.gates.decisions import Decisions
from standfast.engine.rules.gates.early import EarlyGates
from standfast.engine.rules.gates.refusal_words import says_taken, says_unchangeable
from standfast.engine.rules.gates.refusals import Refusals
from standfast.engine.rules.gates.spared import Spared, explain_leaver, suggest_replacing, suggest_replacing_itself
from standfast.engine.rules.gates.steps import Gates
from standfast.engine.rules.gates.triggers import Triggers
from standfast.engine.rules.made_anew import Renewals
from standfast.engine.rules.order.deposed import is_adopted, is_excused
from standfast.engine.rules.order.followers import Followers
from standfast.engine.rules.order.retries import Retries
from standfast.engine.rules.order.waits import with_order
from standfast.engine.rules.owners.members import without_members
from standfast.engine.rules.owners.updates import SharedUpdates
from standfast.engine.rules.protection.checks import with_protection
from standfast.engine.rules.rereads import Rereads
from standfast.engine.rules.rounds.stale import ChangedFiles
from standfast.engine.rules.shifts.joiners import mark_half_made_rows
from standfast.engine.rules.stand_ins import made_up, nudged
from standfast.engine.rules.vanished.announcing import namesakes
from standfast.engine.rules.vanished.bystanders import Bystanders, keeping
from standfast.engine.rules.vanished.consequences import Consequences, another_apply
from standfast.engine.rules.vanished.losses import Losses
from standfast.engine.rules.vanished.planned_work import PlannedWork
from standfast.engine.rules.vanished.restore_pass import RestorePass
from standfast.engine.schedule.schedule import Stall
from standfast.engine.schedule.steps import Job, Step
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import NULL, Value
from standfast.providers.lifecycle.client import Arguments, PlanDiffers, ResourceClient
from standfast.providers.lifecycle.resource_object import ResourceObject
from standfast.state.model import StoredObject


class ApplyRules:
    """See `ApplyHooks` for what each point is. The parts that need the schedule or the writer are made on first use."""

    def __init__(self, apply: Apply) -> None:
        phase, plan = apply.phase, apply.plan
        self._apply, self._on = apply, plan.options.rules
        self.namesakes: Mapping[Instance, Instance] = namesakes(plan.changes) if "vanished" in self._on else {}
        self._successors = {old: new for new, old in self.namesakes.items()}
        self._depended_on = {name for stored in plan.prior.objects.values() for name in stored.dependencies}
        # Each write that has begun and not succeeded, with its arguments.
        self._writing: dict[Instance, tuple[Action, Value]] = {}
        self._jobs: list[Job] = []
        self._children = Children(phase, plan.changes)
        self._triggers = Triggers(
            plan, phase.namespace(apply.applied.value), watching=bool(self._on & {"gates", "rounds"})
        )
        self._renewals = Renewals(phase, plan.prior, apply.applied.value)
        self._files = ChangedFiles(phase, plan.files, apply.applied.value)

    @cached_property
    def _gates(self) -> Gates:
        return Gates(self._apply.phase, self._apply.plan, self._apply.schedule, self._children)

    @cached_property
    def _early_gates(self) -> EarlyGates:
        return EarlyGates(self._apply, self._gates)

    @cached_property
    def _refusals(self) -> Refusals:
        return Refusals(self._apply, self._gates)

    @cached_property
    def _spared(self) -> Spared:
        return Spared(self._apply.phase, self._apply.plan, self._children, self.namesakes)

    @cached_property
    def _rereads(self) -> Rereads:
        return Rereads(self._apply, self._children)

    @cached_property
    def _decisions(self) -> Decisions:
        return Decisions(self._apply, self._gates, self._rereads, self._renewals, self._triggers.fired)

    @cached_property
    def _read_backs(self) -> ReadBacks:
        return ReadBacks(self._apply, self._rereads.seen)

    @cached_property
    def _bystanders(self) -> Bystanders:
        return Bystanders(self._apply, self._rereads, self._losses)

    @cached_property
    def _losses(self) -> Losses:
        return Losses(self._apply, self._children)

    @cached_property
    def _planned_work(self) -> PlannedWork:
        return PlannedWork(self._apply, self._losses, self._writing.__contains__)

    @cached_property
    def _restore_pass(self) -> RestorePass:
        return RestorePass(self._apply, self._bystanders, self._losses, self._consequences, self._renewals)

    @cached_property
    def _consequences(self) -> Consequences:
        return Consequences(self._apply, self._renewals, self._triggers.watching)

    @cached_property
    def _retries(self) -> Retries:
        return Retries(self._apply)

    @cached_property
    def _followers(self) -> Followers:
        return Followers(self._apply.phase.graph, self._apply.schedule, self._jobs)

    @cached_property
    def _shared_updates(self) -> SharedUpdates:
        return SharedUpdates(self._apply, partial(assess, rules=self._on))

    def ordered(self, jobs: list[Job]) -> list[Job]:
        self._jobs = with_order(self._apply.phase, self._apply.plan.changes, jobs) if "order" in self._on else jobs
        return self._jobs

    async def perform(self, step: Step) -> None:
        apply, address = self._apply, step.address
        assert address
        run = partial(self._planned_work.run, step)
        if step.kind == "write":
            self._followers.wait(address)
        if address.resource.mode != "managed":
            await run(partial(apply.data.read, address))
            return
        change, stored = apply.plan.changes[address], apply.recorder.state.objects.get(address)
        if step.kind == "gate":
            await run(partial(self._decide, change))
            return
        try:
            if step.kind == "write":
                await run(partial(self._write, change))
                self._consequences.note(address)
                if address in self.namesakes:
                    apply.applied.replaced.add(address)
            elif not await self._is_taken_over(step, change):
                await run(partial(self._delete, change))
            self._retries.succeeded(step)
        except PlanDiffers:
            if not self._files.explain(address):
                raise
            apply.applied.stale.add(address)
            raise Error.of([]) from None  # That holds up what waits for it, until the next round.
        except Refused as error:
            if address.deposed and is_excused(apply, address, error):
                return
            writing = self._writing.pop(address, (Action.UPDATE, NULL))
            action, wanted = writing if step.kind == "write" else (Action.DELETE, NULL)
            waiting = list(self._early_gates.waiting_for(address.block, change.provider))
            await self._decisions.make_way(change, stored, error, (action, wanted), waiting)
            if "order" in self._on:
                await self._retries.refused(step, change, stored, error)
            if action is Action.UPDATE and await self._shared_updates.release(change, stored):
                await self.perform(step)
                return
            if step.kind == "write":
                await self._refusals.get_past(change, stored, error, wanted)
                await self._early_gates.held_back.try_again(change, stored, action)
            elif "gates" in self._on:
                self._refusals.wait_for_requested(change)
            if action is not Action.DELETE and (says_taken(error) or says_unchangeable(error)):
                cause = "something is left in an object which Terraform would have made anew"
                suggest_replacing(error, cause, self._gates.kept_parents(change))
            if action is Action.CREATE:
                suggest_replacing(error, "an object which Terraform would have destroyed is in the way", waiting)
                raise
            if action is Action.UPDATE:
                self._gates.not_updated.add(address)
                suggest_replacing_itself(error, change)
            elif change.evicted:
                explain_leaver(error, change)
            spared = (child for child in self._spared.children(address, action) if child not in self._gates.replacing)
            suggest_replacing(error, f"an object still uses {address}", spared)
            raise
        except ScriptFailed as error:
            cause = "an object which Terraform would have destroyed is in the provisioner's way"
            suggest_replacing(error, cause, self._early_gates.waiting_for(address.block))
            raise

    async def resolve(self, stall: Stall) -> None:
        if stall.gates or stall.postponed or not self._planned_work.is_held():
            await self._decisions.resolve(stall)
        else:
            await self._read_backs.conclude()
            await self._planned_work.release(partial(self._restore_pass.restore, children=self._children, last=False))

    def when_quiet(self) -> None:
        """A step that may be polling for a write is not to wait for ever. One that only sleeps is not polling."""
        apply = self._apply
        script = apply.writer.provisioners_begun > apply.writer.provisioners_ended
        running = apply.schedule.running
        if script or any(it.resource.mode == "data" or is_outside_the_state(apply.phase, it.block) for it in running):
            apply.schedule.drop_precautions()
        if script:
            self._planned_work.stop_waiting()

    async def after_schedule(self) -> None:
        apply, rereads = self._apply, self._rereads
        await self._read_backs.conclude()
        await mark_half_made_rows(apply.plan, apply.recorder)
        self._retries.conclude()
        self._planned_work.conclude()
        apply.applied.edited = self._files.edited_since_the_plan([entry.address for entry in apply.plan.postponed])
        try:
            await self._consequences.conclude()
            waiting = self._losses.waiting | (self._losses.gone.keys() - apply.outcome.restored)
            if not apply.schedule.halted:
                waiting |= rereads.late | (rereads.suspects - rereads.looked_at - apply.applied.created)
                waiting.update(self._decisions.may_be_lost_since())
            await self._restore_pass.restore(waiting, self._children, last=True)
            self._planned_work.warn_of_scripts()
        finally:
            rereads.report()

    def close(self) -> None:
        self._read_backs.cancel()
        self._rereads.cancel()

    async def plan_update(
        self, client: ResourceClient, current: ResourceObject, arguments: Arguments
    ) -> tuple[Assessment, Arguments]:
        assessment = await assess(client, current, arguments, self._on)
        if assessment.action is Action.REPLACE and self._apply.applied.is_unforeseen(client.address):
            # A restore never destroys: the rest of the change is made, and the next plan has the replacement.
            self._apply.phase.report([another_apply(self._apply.phase, client.address)])
            arguments = keeping(client, arguments, assessment.prior, assessment.attempt.forcing)
            assessment = await assess(client, current, arguments, self._on)
        assessment = await self._shared_updates.revise(client, current, arguments, assessment)
        return assessment, assessment.arguments or arguments

    def before_create(self, client: ResourceClient, change: Change, arguments: Arguments) -> None:
        restoring = change.address in self._apply.applied.disturbed
        self._writing[change.address] = Action.CREATE, NULL if restoring else arguments.value
        if not restoring:
            if change.create_before_destroy:
                self._refusals.before_create(change, arguments.value)
            self._retries.before_create(change, arguments)
            self._before_naming(change, arguments.value)
        self._read_backs.write_begins(client, arguments)

    async def before_update(
        self, client: ResourceClient, change: Change, assessment: Assessment, arguments: Arguments
    ) -> None:
        announced = change.address not in self._bystanders.repairing
        if announced:
            self._writing[change.address] = Action.UPDATE, arguments.value
            self._before_naming(change, arguments.value)
            self._gates.before_update(change, assessment.prior.value, assessment.attempt.planned.value)
        if self._apply.applied.is_unforeseen(change.address):
            before, after = assessment.prior.value, assessment.attempt.planned.value
            await self._consequences.before_update(change.address, before, after, announced=announced)
        if "echoes" in self._on:
            await self._read_backs.before_update(client, assessment.current, arguments)
        self._read_backs.write_begins(client, arguments)

    async def before_provisioners(self, client: ResourceClient, created: ResourceObject) -> None:
        if "echoes" in self._on:
            await self._read_backs.before_provisioners(client, created)

    async def after_write(self, write: Write) -> ResourceObject:
        change, address = write.change, write.change.address
        self._writing.pop(address, None)
        if "gates" in self._on and not write.before:
            write.result = with_commands(self._apply.phase, self._apply.applied.namespace, write)
            if write.result.commands:
                await self._apply.writer.store(write.client, change.provider, write.result)
        if write.restoring:
            self._apply.outcome.restored.append(address)
        again = write.restoring or change.action is not Action.CREATE
        # An object that the state has lost, as to a refresh, is still known by what depended on its block.
        if not write.before and self._on & {"gates", "vanished"} and (again or str(address.block) in self._depended_on):
            alter = made_up if again or change.was_gone else nudged
            self._renewals.made(address, unmark_deep(change.before)[0], write.planned, write.result.value, alter)
        self._rereads.written(address, write.result.value, created=not write.before)
        visible = await self._read_backs.check(write) if "echoes" in self._on else write.result
        if change.replaced_if_refused and write.before and address not in self._bystanders.repairing:
            self._refusals.after_update(write)
        return visible

    def stays(self, address: Instance, arguments: Arguments, value: Value) -> None:
        self._renewals.pass_through(address, arguments, value)
        self._triggers.fired |= self._triggers.watching(address, self._renewals.repeated.get(address, ()))

    def referenced(self, client: ResourceClient, visible: ResourceObject, value: Value) -> Value:
        held = visible.shared if "owners" in self._on else ()
        return without_members(client.schema.block, value, held) if held else value

    def remembered(self, client: ResourceClient, current: ResourceObject) -> ResourceObject:
        return with_protection(current, client, remembering="protection" in self._on)

    def records(
        self, address: Instance, action: Action, value: Value, *, done: bool
    ) -> Mapping[Instance, StoredObject]:
        triggers = self._triggers.after if done else self._triggers.before
        return triggers(self._apply.recorder.state, address, action, value)

    async def _is_taken_over(self, step: Step, change: Change) -> bool:
        if change.address.deposed and "order" in self._on:
            return await is_adopted(self._apply, change)
        return await self._retries.successor_is_same(step, change)

    def _before_naming(self, change: Change, wanted: Value) -> None:
        self._gates.before_naming(change, wanted)
        if "order" in self._on:
            self._retries.takeovers.before_write(change, wanted)

    async def _decide(self, change: Change) -> None:
        action = await self._decisions.decide(change)
        self._apply.schedule.decide(change.address, deletes=action is Action.REPLACE, writes=action is not Action.NOOP)

    async def _write(self, change: Change) -> None:
        if change.action is not Action.NOOP:
            await self._early_gates.clear_way(change)
        with self._early_gates.held_back.writing(change.address):
            await self._write_now(change)

    async def _write_now(self, change: Change) -> None:
        address, managed = change.address, self._apply.managed
        if change.action is not Action.NOOP and "order" in self._on:
            self._retries.begins(change)
        if change.action in (Action.NOOP, Action.UPDATE):
            await self._bystanders.write(change)
        elif await self._decisions.is_gone(change):
            await self._rereads.make_again(change)
        else:
            creating = change.action is Action.CREATE or address in self._gates.replacing
            await (managed.create if creating else managed.update)(change)

    async def _delete(self, change: Change) -> None:
        if change.delete_postponed:
            return
        address, successor, restoring = change.address, self._successors.get(change.address), "vanished" in self._on
        takes_others = restoring and change.action is Action.DELETE and any(self._children.lost_unnamed(address))
        succeeded_elsewhere = bool(address.deposed or successor or takes_others)
        if restoring and (change.action is Action.REPLACE or succeeded_elsewhere):
            late = change.create_before_destroy or succeeded_elsewhere or address in self._retries.put_last
            await self._rereads.before_delete(filter(None, [address, successor]), late=late)
        await self._read_backs.catch_up()
        await self._apply.managed.delete(change)
        self._rereads.deleted()
        self._decisions.deleted_through[change.provider.provider] += 1
        if takes_others:
            self._apply.applied.replaced.add(address)
