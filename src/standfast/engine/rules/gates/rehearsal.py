"""Running the schedule at plan time, as if no unknown changed, to find the gates that cannot wait."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from standfast.addresses import Instance
from standfast.engine.assessment import Assessment
from standfast.engine.jobs import jobs_for
from standfast.engine.plan.model import Action, Change, Note
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.assess import assess
from standfast.engine.rules.children import Children
from standfast.engine.rules.gates.companions import Companions
from standfast.engine.rules.gates.definite import made_definite
from standfast.engine.rules.gates.stalls import Situation, forced_by_creates, resolve_stall
from standfast.engine.schedule.schedule import Schedule, Stall
from standfast.engine.schedule.steps import Job
from standfast.providers.lifecycle.client import Arguments


async def rehearse(
    plan_pass: PlanPass,
    rules: frozenset[str],
    namesakes: Mapping[Instance, Instance],
    ordered: Callable[[list[Job]], list[Job]],
    given_up: Mapping[Instance, str],
) -> None:
    """`given_up` has the gates that must go for another reason, each with that reason."""
    phase, inventory = plan_pass.phase, plan_pass.inventory
    changes, prior = plan_pass.changes, inventory.state

    async def assess_again(address: Instance, arguments: Arguments) -> Assessment:
        client = await plan_pass.client(address)
        current = await inventory.current(client, changes[address].provider, refresh=False)
        assert current
        return await assess(client, current, arguments, rules)

    situation = Situation(phase, changes, prior, plan_pass.values.get, assess_again)

    def fresh_schedule() -> Schedule:
        return Schedule(ordered(jobs_for(phase, changes, prior, namesakes)), phase.graph)

    def force(address: Instance, reason: str) -> None:
        change = changes[address]
        change.gate = None
        change.notes = (*(note for note in change.notes if note.kind == "moved"), Note("forced", reason))

    for address, reason in given_up.items():
        force(address, reason)
    for address, reason in (await forced_by_creates(situation)).items():
        force(address, reason)
    for address, reason in made_definite(plan_pass).items():
        force(address, reason)
    while True:
        schedule = fresh_schedule()
        while stall := _run_until_stalled(schedule, changes):
            for address, reason in (await resolve_stall(schedule, stall, situation)).items():
                force(address, reason)
                schedule.decide(address, deletes=True)
        if any(block.prevent_destroy for block in phase.configuration.blocks()):
            for address in fresh_schedule().unprotected:
                force(address, "an object that depends on it would have to be destroyed before the value is known")
        if not (companions := _companions_of_forced(plan_pass)):
            return
        for address, reason in companions.items():
            force(address, reason)


def _companions_of_forced(plan_pass: PlanPass) -> dict[Instance, str]:
    phase, changes = plan_pass.phase, plan_pass.changes
    forced = [address for address, change in changes.items() if any(note.kind == "forced" for note in change.notes)]
    return Companions(phase, changes, Children(phase, changes)).of(forced) if forced else {}


def _run_until_stalled(schedule: Schedule, changes: Mapping[Instance, Change]) -> Stall | None:
    while step := schedule.take():
        assert step.address
        if step.kind == "gate" and (gate := changes[step.address].gate):
            schedule.decide(step.address, deletes=False, writes=gate.otherwise is not Action.NOOP)
        else:
            schedule.finish(step)
    return None if schedule.over else schedule.stall()
