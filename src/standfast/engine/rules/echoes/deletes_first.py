"""Terraform replaces a held object between the deletes and the creates of its children. A hold keeps that order.

Otherwise a late delete could undo its successor's create, or be in the way of it.
"""

from __future__ import annotations

from collections import defaultdict

from standfast.addresses import ConfigResource, Instance
from standfast.engine.plan.model import Action
from standfast.engine.planning.plan_pass import PlanPass


def put_deletes_first(plan_pass: PlanPass) -> None:
    changes, stored = plan_pass.changes, plan_pass.inventory.state.objects
    held = {str(a.block): a.block for a, it in changes.items() if it.spared and not it.moved_from}
    going: dict[ConfigResource, list[Instance]] = defaultdict(list)
    for address, change in changes.items() if held else ():
        if change.action is Action.DELETE and not change.evicted and address in stored:
            for name in held.keys() & stored[address].dependencies:
                going[held[name]].append(address)
    for address, change in changes.items() if going else ():
        if change.action is Action.CREATE:
            beside = {
                it for block in going.keys() & plan_pass.phase.graph.ancestors(address.block) for it in going[block]
            }
            first = (it for it in beside if changes[it].provider == change.provider)
            change.after_deletes_of += tuple(sorted(first, key=Instance.order))
