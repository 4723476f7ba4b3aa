"""From one round to the next: what is left, and whether the approval that was given covers its plan."""

from __future__ import annotations

from collections.abc import Container, Iterator

from msgspec.structs import replace

from standfast.addresses import Instance, ProviderConfig
from standfast.diagnostics import Diagnostic, Error, first_few
from standfast.engine.applying.apply import Apply
from standfast.engine.nodes import Node
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change, Plan, Postponed
from standfast.engine.rules.rounds.earlier import Earlier, Instances
from standfast.engine.triggers import triggers


def own_part(phase: Phase, plan: Plan) -> Plan:
    """The plan as its own round applies it: the changes that wait for a later one count as postponed."""
    if not (waiting := [change for change in plan.changes.values() if change.later_round]):
        return plan
    now = {address: change for address, change in plan.changes.items() if not change.later_round}
    namespace = phase.namespace(
        lambda a: c.expected if (c := plan.changes.get(a)) else phase.stored_value(plan.prior, a)
    )

    def entry(change: Change) -> Postponed:
        block = plan.configuration.block(change.address.block) if change.action is Action.REPLACE else None
        named = triggers(namespace, block, change.address) if block and change.triggered_by else ()
        causes = set(change.triggered_by)
        watching = tuple((change.address, each.address, each.path) for each in named if each.address in causes)
        return Postponed(change, "deferred_prereq", provisional=True, watching=watching)

    changes = {address: _among(change, now) for address, change in now.items()}
    return replace(plan, changes=changes, postponed=[*plan.postponed, *map(entry, waiting)])


def _among(change: Change, others: Container[Instance]) -> Change:
    """Without its ties to the changes of another round."""
    return replace(
        change,
        restored_with=tuple(a for a in change.restored_with if a in others),
        after_writes_of=tuple(a for a in change.after_writes_of if a in others),
    )


def what_is_left(apply: Apply, plan: Plan) -> Earlier | None:
    """After a round with no errors. `plan` is its whole plan."""
    held_up = _held_up(apply) if apply.applied.stale else {}
    waiting = {address: change for address, change in plan.changes.items() if change.later_round}
    behind = apply.phase.graph.downstream(Node.of(address.block) for address in held_up)
    held_up |= {a: waiting.pop(a) for a in list(waiting) if Node.of(a.block) in behind}
    late = [change for change in plan.changes.values() if change.delete_postponed]
    if not (plan.postponed or held_up or waiting or late):
        return None
    postponed = [entry.address for entry in plan.postponed]
    left = [*postponed, *held_up, *waiting, *(change.address for change in late if change.action is Action.DELETE)]
    free = Instances(postponed)
    return Earlier(
        Instances(address for address in left if not address.deposed),
        apply.applied.value,
        {address for address, change in plan.changes.items() if change.restored_with},
        {address: change for address, change in held_up.items() if address not in free},
        plan.timestamp,
        plan.round,
        # A waiting change is held to its planned values like any other.
        apply.applied.edited & free.blocks,
        {address: replace(_among(c, waiting), later_round=False, arrivals=()) for address, c in waiting.items()},
        plan.files if waiting else {},
        _logged_in(apply, plan),
        {entry.address: entry.expected for entry in plan.postponed if entry.provisional},
    )


def _logged_in(apply: Apply, plan: Plan) -> set[ProviderConfig]:
    """Where Terraform has one round it logs in once, so a write may take a provider's login away."""
    if any(entry.reason not in ("provider_config_unknown", "deferred_prereq") for entry in plan.postponed):
        return set()
    if not any(entry.objects or entry.address.resource.mode == "data" for entry in plan.postponed):
        return set()
    used = {entry.expected.provider for entry in apply.plan.postponed}
    return {config for config in used if apply.applied.touched.isdisjoint(apply.phase.graph.behind_provider(config))}


def _held_up(apply: Apply) -> dict[Instance, Change]:
    """The stale objects, and all that waited for them."""
    if not (apply.applied.touched or apply.outcome.destroyed):
        names = first_few(sorted(map(str, apply.applied.stale)), 5)
        detail = f"A file that {names} reads has changed since it was planned, and not by this round's doing."
        raise Error("A round makes no progress", f"{detail} Plan again.")
    unwritten, stored = apply.applied.unwritten(), apply.recorder.state.objects
    return {
        address: change
        for address, change in apply.plan.changes.items()
        if change.allowed != {Action.NOOP} and address in (stored if change.action is Action.DELETE else unwritten)
    }


def overreach(earlier: Earlier, later: Plan) -> Iterator[Diagnostic]:
    """An object that a file held up keeps to its announced action, and no unreviewed edit of a file is applied."""
    written = [a for a, change in later.changes.items() if change.action not in (Action.NOOP, Action.DELETE)]
    for block in sorted(earlier.edited & {a.block for a in (*written, *(e.address for e in later.postponed))}, key=str):
        detail = (
            f"A file that {block} reads changed between the plan and the apply, so round {later.round} was not "
            "started. What the rounds before it did is kept. Make a new plan, and review it."
        )
        yield Diagnostic("A later round needs a new plan", detail, address=str(block))
    for address, announced in earlier.stale.items():
        action = change.action if (change := later.changes.get(address)) else Action.NOOP
        if action not in {Action.NOOP, *announced.allowed} and announced.action is not Action.REPLACE:
            detail = (
                f"A file changed during this apply, and {address} now needs more than the plan announced: "
                f"{action}, not {announced.action}. Run `standfast apply` again to review that change."
            )
            yield Diagnostic("The plan does not allow this", detail, address=str(address))


def unshown_destroys(approved: Plan, earlier: Earlier, later: Plan) -> list[Diagnostic]:
    """For a saved plan. A worst case is not shown; a provisional plan is."""
    changes = [*approved.changes.values(), *(entry.expected for entry in approved.postponed)]
    shown = {c.address for c in changes if c.destroys}
    names = [
        str(change.moved_from or address)
        for address, change in later.changes.items()
        if change.destroys and address.resource.mode == "managed" and address not in earlier.waiting
        if (change.moved_from or address) not in shown and not (address.deposed and address.current in shown)
    ]
    detail = (
        f"Round {later.round} would destroy {first_few(names, 10)}, which the saved plan did not show, so it was not "
        "started. What the rounds before it did is kept. Make a new plan, and review it."
    )
    return [Diagnostic("A later round needs a new plan", detail)] if names else []


def needs_asking(before: Plan, later: Plan) -> bool:
    """After an approval at the prompt, creates go on, and what the round before planned and only put off."""
    put_off = {address.current for address, change in before.changes.items() if change.delete_postponed}
    return any(
        change.importing
        or change.moved_from
        or not (
            change.action in (Action.NOOP, Action.READ, Action.CREATE)
            or (change.action is Action.DELETE and address.current in put_off)
        )
        for address, change in later.changes.items()
        if not (address in before.changes and before.changes[address].later_round)
    )
