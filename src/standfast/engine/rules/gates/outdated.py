"""Gated objects whose create does its work once, where no read shows that the work has to be done again.

Deleted first, as in Terraform, such an object is still due after a failure.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from standfast.addresses import ConfigResource, Instance
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.children import configurable, is_local, names_of
from standfast.engine.rules.gates.credentials import may_have_issued
from standfast.engine.rules.gates.grants import may_add_objects, only_revokes
from standfast.engine.rules.plain_changes import only_describes
from standfast.engine.rules.type_words import gives_rights, grants_on_objects, issues_credentials, runs_once
from standfast.language.values.marks import unmark_deep
from standfast.providers.lifecycle.difference import may_equal, part_at, strings


def outdated(
    phase: Phase, changes: Mapping[Instance, Change], gated: Iterable[Change]
) -> Iterator[tuple[Instance, str]]:
    """Each with the reason."""

    @cache
    def sources() -> list[Change]:
        return [it for it in changes.values() if _is_made_anew(it) or _is_edited(phase, it)]

    @cache
    def reset_by_name() -> dict[str, list[Change]]:
        found = defaultdict(list)
        for change in changes.values():
            if (_is_made_anew(change) or _gets_a_new_password(change)) and not is_local(phase, change.provider):
                for name in names_of(change):
                    found[name].append(change)
        return found

    @cache
    def writes_above(block: ConfigResource) -> list[Change]:
        above = (it for address, it in changes.items() if address.block in phase.graph.ancestors(block))
        return [it for it in above if it.action in (Action.CREATE, Action.UPDATE, Action.REPLACE) and not it.gate]

    for change in gated:
        if other := _set_up_elsewhere(phase, change, reset_by_name()):
            yield change.address, f"its create may have set up {other}, whose change undoes that"
        elif only_revokes(phase, change):
            yield change.address, "it only revokes, and a read may not show a default right that it would take"
        elif grants_on_objects(change.address):
            if write := next(
                (it for it in writes_above(change.address.block) if may_add_objects(phase, it, change)), None
            ):
                yield change.address, f"{write.address} may add what it has to cover, and a read may not show that"
        elif issues_credentials(change.address) or runs_once(change.address):
            reasons = (_why(phase, source, change) for source in sources() if _depends_on(phase, change, source))
            if why := next(filter(None, reasons), ""):
                yield change.address, why


def _why(phase: Phase, source: Change, change: Change) -> str:
    if may_have_issued(phase, source, change):
        if _is_made_anew(source):
            return f"it may be worth nothing without the old {source.address}, and no read would show that"
        if gives_rights(source.address):
            return f"it would keep the rights and limits that {source.address} had before its update"
    if runs_once(change.address) and source.provider.provider == change.provider.provider:
        named = not set(names_of(source)).isdisjoint(strings(unmark_deep(change.before)[0]))
        return f"it ran with {source.address}, which changes" if named else ""
    return ""


def _set_up_elsewhere(phase: Phase, change: Change, reset_by_name: Mapping[str, list[Change]]) -> Instance | None:
    """Another provider's object that it names, such as a user whose password it has set."""
    if not reset_by_name or is_local(phase, change.provider):
        return None
    arguments = configurable(phase, change, change.before)
    texts = (text for name, text in arguments.items() if name != "name" and isinstance(text, str))
    named = (it for text in texts for it in reset_by_name.get(text, ()))
    others = (it for it in named if it.provider.provider != change.provider.provider)
    assert change.gate
    # An update of its own is taken to pass the new password on.
    undoing = (it for it in others if _is_made_anew(it) or change.gate.otherwise is Action.NOOP)
    return next((it.address for it in undoing if _depends_on(phase, change, it)), None)


def _gets_a_new_password(change: Change) -> bool:
    if change.action is not Action.UPDATE:
        return False
    old, new = (part_at(unmark_deep(side)[0], ("password",)) for side in (change.before, change.after))
    return not may_equal(old, new)


def _depends_on(phase: Phase, change: Change, source: Change) -> bool:
    own, other = change.address, source.address
    is_another_members = None not in (own.key, other.key) and own.key != other.key
    return other.block in phase.graph.ancestors(own.block) and not is_another_members


def _is_made_anew(change: Change) -> bool:
    return change.was_gone or (change.action is Action.REPLACE and not change.gate)


def _is_edited(phase: Phase, change: Change) -> bool:
    """Surely, and in more than a description or a tag."""
    if change.action is not Action.UPDATE and not change.gate:
        return False
    before, arguments = unmark_deep(change.before)[0], configurable(phase, change, change.expected)
    edited = (name for name, new in arguments.items() if not may_equal(part_at(before, (name,)), new))
    return not all(map(only_describes, edited))
