"""Validating what a plan did not evaluate: provisioners, and blocks with no instance in it."""

from __future__ import annotations

from standfast.engine.nodes import Node
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, PlanOptions
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.planning.validate import Validator
from standfast.engine.provisioners import provisioner_cycles, unsupported_connections
from standfast.engine.removals import Removals
from standfast.engine.repetition import is_open


async def validate_unplanned(phase: Phase, plan_pass: PlanPass, options: PlanOptions) -> None:
    """Terraform validates everything before it plans. This finds the same mistakes, and evaluates nothing twice."""
    configuration, validator = phase.configuration, Validator(phase, plan_pass.any_provider)
    planned = {
        address.block
        for address in plan_pass.declared
        if plan_pass.selection.has(address) and address not in plan_pass.postponed
        if (options.mode == "normal" or address.resource.mode != "managed")
    }

    def is_unplanned(node: Node) -> bool:
        if node not in plan_pass.passed:
            # A selected one failed, or needs one that did, and would only repeat that error.
            return node not in plan_pass.selection.nodes
        if node.kind == "resource":
            return node.block not in planned
        return all(map(is_open, plan_pass.namespace.module_instances(node.module)))

    nodes = [node for node in phase.graph.order if node.kind not in ("provider", "check", "module")]
    await validator.nodes(list(filter(is_unplanned, nodes)))
    for block in configuration.blocks():
        if block.provisioners and block.address in planned:
            validator.provisioners(block)
    phase.report(provisioner_cycles(phase.graph, plan_pass.changes))
    removals = Removals(configuration)
    for address, place in plan_pass.places.items():
        runs = place.change.action is Action.DELETE and place.current and not place.current.tainted
        if runs and (removed := removals.covering(address.block)):
            validator.removed_provisioners(removed, place.change)


def refuse_unsupported_connections(plan_pass: PlanPass) -> None:
    """In each round's plan, so that nothing is made or destroyed for a provisioner that cannot run."""
    phase = plan_pass.phase
    removals = Removals(phase.configuration)
    for address, place in plan_pass.places.items():
        if place.change.action is Action.NOOP:
            continue
        if holder := phase.configuration.block(address.block) or removals.covering(address.block):
            tainted = bool(place.current and place.current.tainted)
            phase.report(unsupported_connections(holder.provisioners, place.change, tainted, plan_pass.namespace))
