"""The ids that are better left as their providers planned them."""

from __future__ import annotations

from collections.abc import Iterable

from standfast.addresses import BUILT_IN, ConfigResource, Instance
from standfast.engine.plan.model import Action, Change
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.children import is_local, is_outside_the_state
from standfast.engine.rules.rounds.ids import behind_id
from standfast.engine.rules.type_words import is_grant
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import is_known
from standfast.providers.lifecycle.difference import part_at


def costly_doubts(plan_pass: PlanPass, postponed: Iterable[Instance]) -> set[ConfigResource]:
    """The blocks whose unknown id might destroy or overwrite what holds data. Terraform keeps that in this apply."""
    phase, changes = plan_pass.phase, plan_pass.changes
    doubted = {address.block for address, change in changes.items() if change.id_doubted}
    stored = plan_pass.inventory.by_block()
    replaced = (a for a, change in changes.items() if _is_replaced_for_unknowns(change))
    at_risk = {a.block: a for a in (*replaced, *postponed) if a.resource.mode == "managed" and stored.get(a.block)}
    costly = {block for block, address in at_risk.items() if not _is_cheap(plan_pass, address)}
    return {block for block in doubted if not costly.isdisjoint(behind_id(phase, block))}


def _is_replaced_for_unknowns(change: Change) -> bool:
    if change.action is not Action.REPLACE or not change.unknown_inputs:
        return False
    after = unmark_deep(change.after)[0]
    return bool(change.gate) or not any(is_known(part_at(after, path)) for path in change.replace_paths)


def _is_cheap(plan_pass: PlanPass, address: Instance) -> bool:
    """Whether it can be made anew with nothing lost: it is a grant, a `terraform_data` or a file."""
    phase = plan_pass.phase
    if not (block := phase.configuration.block(address.block)):
        return False
    attributes = phase.schemas.of_block(block).block.attributes.values()
    secret = any(each.computed and each.sensitive for each in attributes)
    is_file = is_local(phase, block.provider) and is_outside_the_state(phase, address.block) and not secret
    return is_grant(address) or block.provider.provider.canonical == BUILT_IN or is_file
