"""Guards that a later round would meet only after this one has destroyed something. Terraform meets them first."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from standfast.addresses import Instance
from standfast.diagnostics import Diagnostic
from standfast.engine.plan.model import Action, Change
from standfast.engine.planning.place import Place
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.removals import Removals
from standfast.engine.rules.rounds.postponing import Postponing
from standfast.language.values.paths import Path, path_text


def failed_guards(plan_pass: PlanPass, provisional: Postponing | None) -> list[Diagnostic]:
    """The custom conditions that the provisional plan breaks. With nothing to lose, the later round decides."""
    if not provisional or not any(change.destroys for change in plan_pass.changes.values()):
        return []
    met = [*provisional.dropped, *provisional.plan_pass.phase.diagnostics]
    reported = {each.checked for each in plan_pass.phase.diagnostics}
    return [each for each in met if each.severity == "error" and each.checked and each.checked not in reported]


def hopeless_deferrals(postponing: Postponing) -> list[Diagnostic]:
    """What a provider defers while nothing in sight would supply its need, such as an object of a misspelt kind."""
    plan_pass, found = postponing.plan_pass, list[Diagnostic]()
    changes, phase = plan_pass.changes, plan_pass.phase
    if not postponing.refused or not any(change.destroys for change in changes.values()):
        return found
    idle = (Action.NOOP, Action.DELETE, Action.FORGET)
    coming = {address.block for address, change in changes.items() if change.action not in idle}
    coming |= {
        address.block
        for address, wait in postponing.waits.items()
        if address not in postponing.refused and wait.reason != "deferred_prereq"
    }
    types = {block.resource.type for block in coming}
    for address in sorted(postponing.refused, key=str):
        block = phase.configuration.block(address.block)
        if block and address.resource.type not in types and coming.isdisjoint(phase.graph.ancestors(address.block)):
            detail = (
                f"The provider of {address} cannot plan it yet, perhaps because its kind is not defined, and nothing "
                "that it depends on will change. This run would destroy objects before that is settled, so it was "
                "not started. Correct the block, or name what it needs in its depends_on."
            )
            found.append(
                Diagnostic("A postponed object may never be planned", detail, block.range, address=str(address))
            )
    return found


def protected_destroy(provisional: Place, removals: Removals) -> Iterator[Diagnostic]:
    address, block = provisional.address, provisional.client.block
    remembered = provisional.current and provisional.current.protected and not removals.covering(address.block)
    if provisional.change.destroys and (block.prevent_destroy if block else remembered):
        detail = (
            f"{address} is protected by lifecycle.prevent_destroy, but its provisional plan calls for it to be "
            "destroyed. Undo the change, or remove prevent_destroy."
        )
        yield Diagnostic("Instance cannot be destroyed", detail, block.range if block else None, address=str(address))


def held_parent(plan_pass: PlanPass, holder: Instance, parent: Change, path: Path) -> Diagnostic:
    """The postponed `holder` names, at that path, an object that this round would destroy or rename."""
    renamed, where = parent.action is Action.UPDATE, f" in `{path_text(path[:1])}`" if path else ""
    replacing = [f"-replace={parent.address}"] if parent.address in plan_pass.inputs.options.replace else []
    destroy = shlex.join(["standfast", "destroy", f"-target={holder}"])
    apply = shlex.join(["standfast", "apply", f"-target={parent.address}", *replacing])
    outlast = f"- Set create_before_destroy on {parent.address.block}, so that the old object stays until then.\n"
    detail = (
        f"{holder} holds the {'name' if renamed else 'id'} of {parent.address}{where}. This round would "
        f"{'rename' if renamed else 'destroy'} that object, and only a later round can tell what becomes of the one "
        f"that holds it. To go on, do one of these:\n\n{'' if renamed else outlast}"
        f"- Destroy the holder first:\n  {destroy}\n"
        f"- If it can do without that {'name' if renamed else 'object for a while'}, apply this first:\n  {apply}"
    )
    summary = f"A postponed object needs one that would be {'renamed' if renamed else 'destroyed'}"
    block = plan_pass.phase.configuration.block(holder.block)
    return Diagnostic(summary, detail, block.range if block else None, address=str(holder))
