"""What a plan leaves to later rounds."""

from __future__ import annotations

from collections.abc import Iterable

from standfast.addresses import Instance
from standfast.engine.plan.model import Action, Plan, Postponed
from standfast.engine.plan.postponed import later_changes, shown_postponed
from standfast.review.render.actions import plan_entries
from standfast.review.render.change import headline
from standfast.review.render.ranges import compact_addresses
from standfast.review.render.style import Style, counted

_REASONS = {
    "instance_count_unknown": "its count or for_each, or its module's, waits for {}",
    "provider_config_unknown": "its provider's settings wait for {}",
    "resource_config_unknown": "its arguments or its import wait for {}",
    "deferred_prereq": "it depends on {}, which is postponed",
    "absent_prereq": "its provider needs something that does not exist yet",
}


def reason_text(entry: Postponed) -> str:
    needs = ", ".join(entry.waits_for) or "a value that is not known yet"
    return _REASONS.get(entry.reason, "its provider has put it off").format(needs)


def postponed_paragraphs(plan: Plan, style: Style, *, fold: bool) -> list[str]:
    groups: dict[object, list[Postponed]] = {}
    for entry in shown_postponed(plan):
        likeness = entry.address.block, entry.reason, entry.waits_for, entry.provisional, entry.expected.action
        groups.setdefault(likeness, []).append(entry)
    if not groups:
        return []
    title = style("Postponed:", "bold") + " the apply plans these in a later round, once what they wait for is known."
    at_risk = [c.address for c in later_changes(plan) if c.destroys]
    risks = [style(f"At worst, a later round may destroy {counted(len(at_risk), 'object')}:", "bold", "yellow")]
    risks += [style(f"  ? {name}", "yellow") for name in compact_addresses(at_risk)]
    paragraphs = [text for group in groups.values() for text in _group_texts(plan, group, style, fold=fold)]
    waiting = [a for a, change in plan.changes.items() if change.later_round and change.action is not Action.NOOP]
    order = ["These planned changes are made in that round too, so that its reads come before them:"]
    order += [f"  {style(name)}" for name in compact_addresses(waiting)]
    return [title, *paragraphs, "\n".join(order) if waiting else "", "\n".join(risks) if at_risk else ""]


def round_title(plan: Plan) -> str:
    return f"Round {plan.round}: what was postponed is now planned."


def round_text(plan: Plan, text: str, *, colour: bool) -> str:
    """`text` is the plan as it is printed."""
    title = Style(colour)(round_title(plan), "bold")
    return f"\n{title}\n{text}\n" if plan.has_changes else f"\n{title} It needs no change.\n"


def _group_texts(plan: Plan, group: list[Postponed], style: Style, *, fold: bool) -> Iterable[str]:
    first, objects = group[0], {entry.address: len(entry.objects) for entry in group}

    def comments(addresses: list[Instance], outlook: str) -> list[str]:
        count = sum(objects[address] for address in addresses)
        has = [f"it has {counted(count, 'object') if count else 'no objects'} now"]
        remarks = [reason_text(first), *(has if first.address.resource.mode == "managed" else []), outlook]
        subject = style(f"# {', '.join(compact_addresses(addresses))} is postponed", "bold")
        return [f"  {line}" for line in (subject, *(style(f"# ({remark})") for remark in remarks))]

    if first.expected.action is Action.NOOP:
        yield "\n".join(comments(list(objects), "provisional plan: no change"))
        return
    for entry in plan_entries(plan, [each.expected for each in group], fold=fold):
        change = entry.changes[0]
        outlook = "its arguments, as far as they are known"
        if first.provisional or change.action not in (Action.CREATE, Action.READ):
            outlook = f"provisional plan: {headline(change, 'it')}"
        lines = [line.painted(style) for line in entry.lines]
        yield "\n".join([*comments([each.address for each in entry.changes], outlook), *lines])
