"""A create may do work once, such as signing a certificate or running a job, and no read shows that it is out of date.

Where Terraform makes such an object anew, a rule keeps it only if nothing that the work used changes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from standfast.addresses import Instance
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.changes_above import ChangesAbove, is_edited, is_made_anew
from standfast.engine.rules.children import configurable, edited_arguments, is_local, names_of
from standfast.engine.rules.copied_files import copied_files
from standfast.engine.rules.parts import written_over
from standfast.engine.rules.plain_changes import names_an_owner
from standfast.engine.rules.reach import is_never_read
from standfast.engine.rules.scripts import may_undo_work, runs_a_script
from standfast.engine.rules.type_words import (
    configures_a_service,
    gives_rights,
    governs,
    grants_on_objects,
    is_grant,
    issues_credentials,
    only_uses_tables,
    only_waits,
    runs_once,
    writes_anywhere,
)
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.providers.lifecycle.difference import may_equal, part_at, strings


class StaleWork:
    def __init__(self, phase: Phase, changes: Mapping[Instance, Change]) -> None:
        self._phase, self._changes, self._above = phase, changes, ChangesAbove(phase, changes)

    def why(self, change: Change) -> str:
        """Empty if it may be kept."""
        if is_local(self._phase, change.provider) and not (only_waits(change.address) or self._copies(change)):
            return ""
        if whole := self._wholes.get(change.address):
            return f"it may be a part of what {whole} writes, and either write may undo the other"
        return self._first_reason(change, self._above.sure(change.address))

    def why_by_unknowns(self, change: Change) -> str:
        """For a shift or a hold, which cannot wait to see whether an edit is one."""
        return self._first_reason(change, self._above.unsure(change.address)) if self._has_no_data(change) else ""

    def why_under_a_gate(self, change: Change) -> str:
        if why := self.why(change):
            return why
        source = next(self._above.sure(change.address), None) if self._follows_any_write(change) else None
        return f"it was made before {source.address} changed, and no read shows what that did to it" if source else ""

    def is_outdated_by(self, change: Change, written: Callable[[Instance], Value | None]) -> bool:
        """For a gate during the apply, when the edits that were unknown have been `written`."""
        sources = list(self._above.confirmed(change.address, written)) if self._has_no_data(change) else []
        return bool(sources and (self._follows_any_write(change) or self._first_reason(change, sources)))

    def _has_no_data(self, change: Change) -> bool:
        if is_local(self._phase, change.provider):
            return only_waits(change.address)
        return _is_only_work(change) or only_uses_tables(change)

    def _follows_any_write(self, change: Change) -> bool:
        """A gate gives way without a stop, so for a credential or a job any write before it is reason enough."""
        return not is_local(self._phase, change.provider) and (issues_credentials(change.address) or runs_once(change))

    def _first_reason(self, change: Change, sources: Iterable[Change]) -> str:
        return next(filter(None, (self._why(source, change) for source in sources)), "")

    def _why(self, source: Change, change: Change) -> str:
        if not may_undo_work(self._phase, source):
            return f"it may have copied {source.address}, which changes" if self._copies(change) else ""
        if only_waits(change.address):
            return f"it has to wait again after {source.address}"
        if runs_a_script(self._phase, source) and self._copies(change):
            return f"it may have copied what the provisioner of {source.address} writes"
        if issues_credentials(change.address) and self._outdates_a_credential(source, change):
            return f"it was issued before {source.address} changed, and no read would show that it is out of date"
        if runs_once(change) and self._outdates_a_run(source, change):
            return f"it ran with {source.address}, which changes"
        if _may_be_undone_unseen(source, change):
            return f"the write of {source.address} may undo its own, and no read may show that"
        if grants_on_objects(change.address) and self._changes_hands(source, change):
            return (
                f"{source.address} gets a new owner, which may take the rights that it gave, and no read may show that"
            )
        if _misses_default_rights(source, change):
            return f"only a new object gets the rights of {source.address}"
        if _is_built_on(source, change):
            return f"it was made from what {source.address} had, and no read shows that this changes"
        if self._undoes_a_set_up(source, change):
            return f"its create may have set up {source.address}, whose change undoes that"
        return ""

    def _copies(self, change: Change) -> bool:
        return bool(copied_files(self._phase, change.provider, change.before))

    def _outdates_a_credential(self, source: Change, change: Change) -> bool:
        if source.provider.provider != change.provider.provider:
            return False
        if issues_credentials(source.address) or configures_a_service(source.address):
            return True
        return _names(change, source) and (is_made_anew(source) or gives_rights(source.address))

    def _outdates_a_run(self, source: Change, change: Change) -> bool:
        """A job may find its database through a secret or in a URL, so any new object counts."""
        is_an_input = source.provider.provider == change.provider.provider and _names(change, source)
        return is_an_input or is_made_anew(source)

    def _changes_hands(self, source: Change, change: Change) -> bool:
        if source.provider.provider != change.provider.provider or source.action in (Action.CREATE, Action.DELETE):
            return False
        return any(names_an_owner((name,)) for name in edited_arguments(self._phase, source, source.expected))

    def _undoes_a_set_up(self, source: Change, change: Change) -> bool:
        """Of another provider's object that it names, such as a user whose password it has set."""
        if source.provider.provider == change.provider.provider or is_local(self._phase, source.provider):
            return False
        # Any other object that changes too is taken to pass the new password on.
        sets_passwords = issues_credentials(change.address) or not is_edited(self._phase, change)
        if not (is_made_anew(source) or (sets_passwords and _gets_a_new_password(source))):
            return False
        arguments, names = configurable(self._phase, change, change.before), names_of(source)
        return any(text in names for name, text in arguments.items() if name != "name")

    @cached_property
    def _wholes(self) -> dict[Instance, Instance]:
        return dict(written_over(self._phase, self._changes))


def held_with_stale_work(phase: Phase, changes: Mapping[Instance, Change]) -> dict[Instance, str]:
    """The objects that only a hold saves from replacement, each with the reason."""
    stale = StaleWork(phase, changes)
    held = (it for it in changes.values() if it.spared and not it.moved_from and _is_only_work(it))
    unprotected = (
        it for it in held if (block := phase.configuration.block(it.address.block)) and not block.prevent_destroy
    )
    # The apply decides for one that has a gate.
    return {
        it.address: why for it in unprotected if (why := stale.why(it) or (not it.gate and stale.why_by_unknowns(it)))
    }


def _is_only_work(change: Change) -> bool:
    """Any other object may have data, which a name that matches by chance must not cost."""
    by_type = (issues_credentials, configures_a_service, grants_on_objects, writes_anywhere)
    return runs_once(change) or any(says(change.address) for says in by_type)


def is_lost_with(phase: Phase, parent: Change, change: Change) -> bool:
    """Whether its work is, when an object that it depends on has been made anew."""
    if runs_once(change) or only_waits(change.address):
        return may_undo_work(phase, parent)
    related = parent.provider.provider == change.provider.provider and not is_local(phase, parent.provider)
    return (
        related
        and issues_credentials(change.address)
        and (issues_credentials(parent.address) or _names(change, parent))
    )


def _may_be_undone_unseen(source: Change, change: Change) -> bool:
    is_rewritten = source.action in (Action.UPDATE, Action.REPLACE) or source.was_gone
    is_unseen = writes_anywhere(change.address) or is_never_read(change.before)
    return is_rewritten and source.provider.provider == change.provider.provider and is_unseen


def _misses_default_rights(source: Change, change: Change) -> bool:
    is_related = source.provider.provider == change.provider.provider
    return is_related and is_grant(source.address) and governs(source) and only_uses_tables(change)


def _is_built_on(source: Change, change: Change) -> bool:
    """As a subscription is on the tables that its publication had at that time."""
    are_definitions = all(only_uses_tables(it) and not is_grant(it.address) for it in (source, change))
    return are_definitions and source.provider.provider == change.provider.provider and _names(change, source)


def _names(change: Change, source: Change) -> bool:
    return not set(names_of(source)).isdisjoint(strings(unmark_deep(change.before)[0]))


def _gets_a_new_password(change: Change) -> bool:
    old, new = (part_at(unmark_deep(side)[0], ("password",)) for side in (change.before, change.after))
    return change.action is Action.UPDATE and not may_equal(old, new)
