"""Drift that an earlier round caused. Terraform reads before it writes, so it shows that only in its next plan."""

from __future__ import annotations

from standfast.addresses import Instance
from standfast.diagnostics import warning
from standfast.engine.plan.model import Action, Change
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.triggers import triggering
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.providers.lifecycle.difference import may_equal, part_at


def leave_harmful_drift(plan_pass: PlanPass, address: Instance) -> None:
    """Of an object that its provisional plan left alone: it stays as stored if undoing its drift may destroy any."""
    phase, change, stored = plan_pass.phase, plan_pass.changes.get(address), plan_pass.inputs.stored
    if not change or not (change.action is Action.REPLACE or _may_trigger(plan_pass, change)):
        return
    value = phase.stored_value(stored, address)
    if value is None or not _only_undoes_drift(change, value):
        return
    plan_pass.inventory.state.objects[address] = stored.objects[address]
    plan_pass.inventory.settle(address)
    plan_pass.places.pop(address, None)
    plan_pass.changes[address] = Change(address, change.provider, Action.NOOP, value, value)
    plan_pass.values[address] = value
    detail = (
        f"{address} has changed since the plan was made. Undoing that may replace an object, so it was left as it is. "
        "The next plan shows it."
    )
    phase.report([warning("An object changed during the apply", detail, address=str(address))])


def _may_trigger(plan_pass: PlanPass, change: Change) -> bool:
    address = change.address
    blocks = plan_pass.phase.configuration.modules[address.block.module].resources.values()
    return change.action is Action.UPDATE and any(
        triggering(entry) == address.resource for block in blocks for entry in block.replace_triggered_by
    )


def _only_undoes_drift(change: Change, stored: Value) -> bool:
    if change.unknown_inputs or change.triggered_by or change.moved_from:
        return False
    was, now, wanted = (unmark_deep(value)[0] for value in (stored, change.before, change.after))
    return same(part_at(was, ("id",)), part_at(now, ("id",))) and not same(was, now) and may_equal(was, wanted)
