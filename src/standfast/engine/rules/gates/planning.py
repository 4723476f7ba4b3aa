"""Gates in a plan: telling a change that hangs on unknowns from one that is certain."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Mapping

from msgspec import Struct
from msgspec.structs import replace

from standfast.addresses import ConfigResource, Instance, ProviderAddress
from standfast.diagnostics import Error
from standfast.engine.assessment import Assessment
from standfast.engine.graph import Graph
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change, Gate, Note
from standfast.engine.planning.changes import Decision, Request, plan_replacement
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.assess import assess, same_sensitivity
from standfast.engine.triggers import must_fire
from standfast.language.schema.paths import write_only_paths
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Null, Unknown, Value, is_known
from standfast.language.values.paths import Path, set_path
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.difference import common, may_equal, overlaps, part_at, strings, unknown_paths


class KeepBranch(Struct):
    """What becomes of the object if the unknowns at `paths` come out as they are now."""

    paths: tuple[Path, ...]
    action: Action
    value: Value


class Gating:
    """Gives the changes of one pass their gates, except for the `definite` objects."""

    def __init__(
        self, rules: frozenset[str], definite: Container[Instance], blockers: Mapping[Instance, tuple[Instance, ...]]
    ) -> None:
        """`blockers` are gated whatever they need themselves, each for the parents in whose way it may be."""
        self._rules, self._definite, self._blockers = rules, definite, blockers
        # Objects that are deleted to be replaced, by what others may call them.
        self._replaced: dict[tuple[ProviderAddress, str], list[Instance]] = defaultdict(list)
        self._replaced_blocks: set[ConfigResource] = set()
        # For each block, an object that is sure to be made anew.
        self._anew: dict[ConfigResource, Change] = {}

    async def gated(self, plan_pass: PlanPass, request: Request, decision: Decision) -> Decision:
        address, graph = request.client.address, plan_pass.phase.graph
        if (
            (assessment := decision.assessment)
            and address not in self._definite
            and not self._undoes_first(graph, request)
        ):
            parents = self._replaced_parents(graph, request, assessment) or self._blockers.get(address, ())
            kept = decision.change.action is not Action.REPLACE
            held = bool(parents) or (kept and _may_be_refused(request, assessment))
            if held and kept:
                decision = replace(await plan_replacement(request, assessment), current=decision.current)
            if held or not (kept or self._runs_again(plan_pass.phase, request)):
                decision = await self._gate_replacement(plan_pass, request, decision, assessment, parents, held=held)
        change = decision.change
        if change.action is Action.REPLACE and address in self._definite:
            change.notes += (Note("forced", "waiting would leave a count or a for_each unknown"),)
        if change.action is Action.UPDATE and assessment:
            paths = only_unknowns_update(request.client, assessment, request.arguments)
            change.gate = Gate(paths, Action.NOOP, change.after) if paths else None
        self.note(plan_pass, change)
        return decision

    def note(self, plan_pass: PlanPass, change: Change) -> None:
        """Remember what the change means for the objects that depend on it."""
        address, block = change.address, plan_pass.phase.configuration.block(change.address.block)
        again = change.was_gone or address in plan_pass.inventory.vanished or (block and block.provisioners)
        if (change.action is Action.REPLACE and not change.gate) or (change.action is Action.CREATE and again):
            self._anew[address.block] = change
        if change.action is Action.REPLACE and not change.create_before_destroy:
            from standfast.engine.rules.children import names_of

            self._replaced_blocks.update([] if change.gate else [address.block])
            for name in names_of(change):
                self._replaced[change.provider.provider, name].append(address)

    def _runs_again(self, phase: Phase, request: Request) -> bool:
        """Deleted first, as in Terraform, a script whose work may be lost is still due after a failure."""
        block = request.client.block
        if not block or block.prevent_destroy or not block.provisioners:
            return False
        from standfast.engine.rules.scripts import has_script, may_undo_work

        upstream = self._anew.keys() & phase.graph.ancestors(block.address)
        return has_script(block) and any(may_undo_work(phase, self._anew[parent]) for parent in upstream)

    def _undoes_first(self, graph: Graph, request: Request) -> bool:
        """Its script must run again on a replaced parent, and the one that undoes it must still find the old parent."""
        block = request.client.block
        if not block or block.prevent_destroy or len({provisioner.when for provisioner in block.provisioners}) < 2:
            return False
        return not self._replaced_blocks.isdisjoint(graph.ancestors(block.address))

    async def _gate_replacement(
        self,
        plan_pass: PlanPass,
        request: Request,
        decision: Decision,
        assessment: Assessment,
        parents: tuple[Instance, ...],
        *,
        held: bool,
    ) -> Decision:
        """One that is `held` would be kept without a gate, so it may make any update."""
        change = decision.change
        due = change.arrivals or (decision.current and decision.current.triggered)
        if request.forced or due or any(must_fire(*entry) for entry in request.firing):
            return decision
        keep: KeepBranch | None = KeepBranch((), assessment.action, assessment.attempt.planned.value)
        if assessment.action is Action.REPLACE:
            keep = await keep_branch(request.client, assessment, request.arguments, self._rules)
        if keep is None:
            return decision
        gated, paths = replace(decision, kept=request.visible(keep.value)), keep.paths
        why = _awaits_a_write_only_value(request)
        if not held:
            from standfast.engine.rules.gates.fixed_arguments import FixedArguments

            values = {"before": assessment.prior.value, "configured": request.arguments.value, "kept": keep.value}
            fixed = FixedArguments(plan_pass.phase, request.provider, request.client, **values)
            why = why or _only_a_create_will_do(plan_pass, request, gated) or fixed.why_replaced()
            if not why and plan_pass.inputs.reads.refreshing:
                why = await fixed.why_unconfirmed(assessment.current)
            paths += tuple([path for path in fixed.unknown() if not overlaps(path, paths)])
        if why:
            change.notes = (Note("forced", why),)
            return decision
        agreed = request.visible(common(keep.value, decision.successor))
        change.notes, change.gate = assessment.notes, Gate(paths, keep.action, agreed, change.triggered_by, parents)
        return gated

    def _replaced_parents(self, graph: Graph, request: Request, assessment: Assessment) -> tuple[Instance, ...]:
        """For an object that only a held echo or a shift keeps: the parents whose delete it may block."""
        block = request.client.block
        if not assessment.spared or not block or block.prevent_destroy or request.create_before_destroy:
            return ()
        named = (self._replaced.get((block.provider.provider, text), ()) for text in strings(assessment.current.value))
        return tuple(dict.fromkeys(p for found in named for p in found if p.block in graph.ancestors(block.address)))


def _may_be_refused(request: Request, assessment: Assessment) -> bool:
    """Whether a hold keeps the object through an update that takes something out of a block, as an API may forbid."""
    block, configured = request.client.block, request.arguments.value
    if not (assessment.spared and block and is_known(configured)) or block.prevent_destroy:
        return False
    from standfast.engine.rules.plain_changes import Update

    values = {"before": assessment.prior.value, "configured": configured, "kept": assessment.attempt.planned.value}
    is_held = any(note.kind == "held" for note in assessment.notes)
    return is_held and Update(request.client.schema.block, **values).empties_part_of_a_block()


def _awaits_a_write_only_value(request: Request) -> str:
    """Nothing can tell whether such a value has changed."""
    config = request.arguments.value
    known = all(is_known(part_at(config, path)) for path in write_only_paths(request.client.schema.block, config))
    return "" if known else "a write-only argument is unknown, and only a new object is sure to get its value"


def _only_a_create_will_do(plan_pass: PlanPass, request: Request, gated: Decision) -> str:
    """Why the object would lack something that Terraform's new one has, although its unknowns may not change."""
    from standfast.engine.rules.copied_files import copied_files
    from standfast.engine.rules.gates.commands import commands_differ
    from standfast.engine.rules.gates.unremembered import Unremembered
    from standfast.engine.rules.left_out import leftover

    client, current, kept, phase = request.client, gated.current, gated.kept, plan_pass.phase
    assert current and gated.assessment and kept is not None
    stored, prior = plan_pass.inventory.state.objects.get(client.address), gated.assessment.prior
    values = {"configured": request.arguments.value, "kept": unmark_deep(kept)[0], "new": gated.successor}
    if stored and (what := leftover(phase, stored, client, prior=prior, on_suspicion=True, **values)):
        return f"only a new object is sure to give up {what}"
    sides = {"configured": request.arguments.value, "before": prior.value, "kept": values["kept"]}
    if stored and (pointer := Unremembered(stored, client, **sides).former_reference(plan_pass)):
        return f"only a new object is sure to give up its {pointer}, which names an object that it no longer refers to"
    if name := _placed_elsewhere(plan_pass, request, gated):
        return f"its provider now has another {name}, and only a new object gets that"
    if commands_differ(phase, plan_pass.namespace, client, current, kept):
        if copied_files(phase, request.provider, current.value):
            return "the local files that it names are not known to be those that it was made from"
        return "its provisioners are not known to have run with the arguments and the scripts that they have now"
    return ""


def _placed_elsewhere(plan_pass: PlanPass, request: Request, gated: Decision) -> str | None:
    """An argument that is left to a setting of the provider, such as a database or a region, which now differs."""
    assert gated.current
    block, old = request.client.block, gated.current.value
    if not block or block.prevent_destroy:
        return None
    phase, attributes = plan_pass.phase, request.client.schema.block.attributes
    for name in sorted(attributes.keys() & phase.schemas.of(request.provider.provider).provider.attributes.keys()):
        has, configured = part_at(old, (name,)), part_at(request.arguments.value, (name,))
        if attributes[name].optional and isinstance(configured, Null) and isinstance(has, str) and has:
            setting = part_at(unmark_deep(phase.provider_settings(request.provider, plan_pass.namespace))[0], (name,))
            if isinstance(setting, str) and setting not in ("", has):
                return name
    return None


def certainly_replaced(assessment: Assessment, arguments: Arguments) -> bool:
    if assessment.action is not Action.REPLACE:
        return False
    old, new = assessment.prior.value, assessment.attempt.planned.value

    def may_stay(path: Path) -> bool:
        # The legacy SDK plans unknown blocks as absent, so the configuration is asked as well.
        open_question = isinstance(part_at(arguments.value, path), Unknown) or overlaps(path, assessment.awaited)
        return open_question or may_equal(part_at(old, path), part_at(new, path))

    return is_known(arguments.value) or not all(map(may_stay, assessment.attempt.forcing))


async def keep_branch(
    client: ResourceClient, assessment: Assessment, arguments: Arguments, rules: frozenset[str]
) -> KeepBranch | None:
    """For a replacement that the provider asked for. None if no value of the unknowns could avoid it."""
    if certainly_replaced(assessment, arguments):
        return None
    old, awaited = assessment.prior.value, assessment.awaited
    unknown = tuple([path for path in unknown_paths(arguments.value) if not overlaps(path, awaited)])
    unknown += tuple([path for path in awaited if not is_known(part_at(arguments.value, path))])
    forcing = tuple([path for path in unknown if overlaps(path, assessment.attempt.forcing)])
    # An unknown that forces nothing itself may still leave a computed attribute unknown that does.
    for paths in dict.fromkeys([forcing or unknown, unknown]):
        unchanged = arguments.value
        for path in paths:
            unchanged = set_path(unchanged, path, part_at(old, path))
        try:
            kept = await assess(client, assessment.current, replace(arguments, value=unchanged), rules)
        except Error:
            kept = None
        if kept and kept.action is not Action.REPLACE:
            return KeepBranch(paths, kept.action, kept.attempt.planned.value)
        if not kept or all(path == ("id",) or overlaps(path, paths) for path in kept.attempt.forcing):
            # The stored value is not one that could be configured (a hash of it, say), so only the real one can tell.
            return KeepBranch(paths, Action.UPDATE, common(old, assessment.attempt.planned.value))
    return None


def only_unknowns_update(client: ResourceClient, assessment: Assessment, arguments: Arguments) -> tuple[Path, ...]:
    """The unknown arguments, if an update was planned for them alone."""
    prior, planned = assessment.prior, assessment.attempt.planned.value
    paths = tuple(unknown_paths(arguments.value))
    if paths and may_equal(prior.value, planned) and same_sensitivity(client.schema.block, prior, arguments):
        return paths
    return ()
