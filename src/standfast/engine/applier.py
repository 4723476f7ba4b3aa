"""Applying a plan: its own round, and then a round for what each one has left."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Literal, TypeAlias

from standfast.diagnostics import Error, warning
from standfast.engine.applying.apply import Apply
from standfast.engine.applying.remembering import remembering, tidied
from standfast.engine.phase import Interrupted, Phase
from standfast.engine.plan.events import Outcome
from standfast.engine.plan.model import Plan
from standfast.engine.planner import make_plan
from standfast.engine.rules.apply_wiring import ApplyRules
from standfast.engine.rules.due import with_arrivals
from standfast.engine.rules.rounds import later
from standfast.engine.rules.rounds.earlier import Earlier, prepare
from standfast.engine.run import Run
from standfast.state.model import Recorder

# How the plan was approved, which says how far later rounds may go: "auto" all the way, "saved" up to a destroy that
# the plan did not show, and "prompt" up to any new change but a create.
Approval: TypeAlias = Literal["auto", "saved", "prompt"]


async def apply_plan(
    run: Run,
    plan: Plan,
    recorder: Recorder,
    approval: Approval = "auto",
    before_round: Callable[[Plan], Awaitable[None]] | None = None,
) -> Outcome:
    """The caller saves `recorder.state` afterwards, whatever happened.

    If a round has to be asked about, the outcome has it as `pending`. Once it is approved, apply it like any plan.
    """
    outcome, approved = Outcome(recorder.state), plan
    try:
        while True:
            if before_round:
                await before_round(plan)
            if (earlier := await _apply_round(run, plan, recorder, outcome)) is None:
                break
            before, plan = plan, await _plan_round(run, plan, recorder, earlier)
            outcome.diagnostics += [d for d in plan.diagnostics if not d.of_check]
            outcome.diagnostics += later.unshown_destroys(approved, earlier, plan) if approval == "saved" else []
            if outcome.errored:
                break
            if approval == "prompt" and later.needs_asking(before, plan):
                outcome.pending = plan
                break
    except Error as error:
        outcome.diagnostics += error.diagnostics
    if not outcome.pending:
        run.lasting.clear()
        run.drawn.clear()
    # A check that still fails is reported again.
    said_already = {d for d in approved.diagnostics if not d.of_check}
    outcome.diagnostics = [d for d in dict.fromkeys(outcome.diagnostics) if d not in said_already]
    outcome.state = recorder.state
    return outcome


async def _apply_round(run: Run, plan: Plan, recorder: Recorder, total: Outcome) -> Earlier | None:
    """What it left for another round, if it had no error."""
    if plan.errored:
        raise Error("Cannot apply incomplete plan", "Planning ended with errors, so this plan can only be shown.")
    phase = await Phase.open(run, plan.prior, timestamp=plan.timestamp, applying=True)
    prepare(phase, plan.options)
    state = with_arrivals(plan)
    await recorder.begin(remembering(plan, state) if run.remembers else state)
    outcome, apply = Outcome(recorder.state), None
    try:
        apply = Apply(phase, later.own_part(phase, plan), recorder, outcome, ApplyRules)
        await apply.run()
    except Error as error:
        phase.report(error.diagnostics)
    recorder.state.memory = tidied(recorder.state)
    outcome.diagnostics = list(phase.diagnostics)
    total.extend(outcome)
    if apply and not outcome.errored:
        return later.what_is_left(apply, plan)
    if plan.postponed or (apply and apply.applied.stale):
        detail = "A round ended with errors, so no later one began. The next apply takes up what is left."
        total.diagnostics.append(warning("Postponed changes were not made", detail))
    return None


async def _plan_round(run: Run, before: Plan, recorder: Recorder, earlier: Earlier) -> Plan:
    if run.stopping.is_set():
        raise Interrupted
    if earlier.logged_in:
        run.providers.keep_only(earlier.logged_in)
    else:
        await run.providers.start_afresh()  # A provider remembers what it has learnt, such as which kinds there are.
    plan = await make_plan(run, recorder.state.copy(), before.options, before.doubts, earlier)
    plan.diagnostics += later.overreach(earlier, plan)
    if run.stopping.is_set():
        raise Interrupted
    return plan
