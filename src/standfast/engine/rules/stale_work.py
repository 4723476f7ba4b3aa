"""A create may do work once, such as signing a certificate or running a job, and no read shows that it is out of date.

Where Terraform makes such an object anew, a rule keeps it only if nothing that the work used changes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from itertools import chain
from typing import TypeAlias

from msgspec.structs import replace

from standfast.addresses import ConfigResource, Instance, Key
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.children import configurable, edited_arguments, is_local, names_of
from standfast.engine.rules.copied_files import copied_files
from standfast.engine.rules.parts import written_over
from standfast.engine.rules.plain_changes import names_an_owner, only_describes
from standfast.engine.rules.reach import is_never_read
from standfast.engine.rules.scripts import may_undo_work, runs_a_script
from standfast.engine.rules.type_words import (
    configures_a_service,
    gives_rights,
    governs,
    grants_on_objects,
    is_a_file,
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

_ByKey: TypeAlias = dict[ConfigResource, dict[Key, list[Change]]]


class StaleWork:
    def __init__(self, phase: Phase, changes: Mapping[Instance, Change]) -> None:
        self._phase, self._changes = phase, changes
        self._sources = cache(lambda block, key: self._above(self._changing, block, key))

    def why(self, change: Change) -> str:
        """Empty if it may be kept."""
        if is_local(self._phase, change.provider) and not (only_waits(change.address) or self._copies(change)):
            return ""
        if whole := self._wholes.get(change.address):
            return f"it may be a part of what {whole} writes, and either write may undo the other"
        reasons = (self._why(source, change) for source in self._sources(change.address.block, change.address.key))
        return next(filter(None, reasons), "")

    def why_under_a_gate(self, change: Change) -> str:
        """A gate gives way without a stop, so for an object that has no data any write before it is reason enough."""
        if why := self.why(change):
            return why
        if is_local(self._phase, change.provider) or not (issues_credentials(change.address) or runs_once(change)):
            return ""
        sources = self._sources(change.address.block, change.address.key)
        source = next((it for it in sources if not _are_in_other_modules(it.address, change.address)), None)
        return (
            f"it was made before {source.address} changed, and no read shows what that means for it" if source else ""
        )

    def why_by_unknowns(self, change: Change, written: Callable[[Instance], Value | None] | None = None) -> str:
        """For the edits that the plan cannot be sure of. Each counts, unless what was `written` shows otherwise."""
        if not (only_waits(change.address) if is_local(self._phase, change.provider) else _is_only_work(change)):
            return ""
        for source in self._above(self._unsure, change.address.block, change.address.key):
            if written and (value := written(source.address)) is not None:
                source = replace(source, action=Action.UPDATE, gate=None, after=value)
            if (not written or _is_edited(self._phase, source)) and (why := self._why(source, change)):
                return why
        return ""

    def _why(self, source: Change, change: Change) -> str:
        if _are_in_other_modules(source.address, change.address):
            return ""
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
        return _names(change, source) and (_is_made_anew(source) or gives_rights(source.address))

    def _outdates_a_run(self, source: Change, change: Change) -> bool:
        """A job may find its database through a secret or in a URL, so any new object counts."""
        is_an_input = source.provider.provider == change.provider.provider and _names(change, source)
        return is_an_input or _is_made_anew(source)

    def _changes_hands(self, source: Change, change: Change) -> bool:
        if source.provider.provider != change.provider.provider or source.action in (Action.CREATE, Action.DELETE):
            return False
        return any(names_an_owner((name,)) for name in edited_arguments(self._phase, source, source.expected))

    def _undoes_a_set_up(self, source: Change, change: Change) -> bool:
        """Of another provider's object that it names, such as a user whose password it has set."""
        if source.provider.provider == change.provider.provider or is_local(self._phase, source.provider):
            return False
        # Any other object that changes too is taken to pass the new password on.
        sets_passwords = issues_credentials(change.address) or not _is_edited(self._phase, change)
        if not (_is_made_anew(source) or (sets_passwords and _gets_a_new_password(source))):
            return False
        arguments, names = configurable(self._phase, change, change.before), names_of(source)
        return any(text in names for name, text in arguments.items() if name != "name")

    def _above(self, changing: _ByKey, block: ConfigResource, key: Key) -> list[Change]:
        """Of a block that has an instance with the same key, only that one: the others are other members'."""
        found: list[Change] = []
        for above in self._phase.graph.ancestors(block) & changing.keys():
            by_key = changing[above]
            found += by_key.get(key, ()) if key is not None and key in self._keys[above] else chain(*by_key.values())
        return sorted(found, key=lambda source: source.address.order())

    @cached_property
    def _wholes(self) -> dict[Instance, Instance]:
        return dict(written_over(self._phase, self._changes))

    @cached_property
    def _changing(self) -> _ByKey:
        def changes_surely(change: Change) -> bool:
            comes_or_goes = change.action in (Action.CREATE, Action.DELETE) or _is_made_anew(change)
            return comes_or_goes or _is_edited(self._phase, change)

        return self._by_key(changes_surely)

    @cached_property
    def _unsure(self) -> _ByKey:
        def may_be_edited(change: Change) -> bool:
            may_stay = change.action is Action.UPDATE or change.gate is not None
            return may_stay and not all(map(only_describes, change.unknown_inputs))

        return self._by_key(may_be_edited)

    def _by_key(self, counts: Callable[[Change], bool]) -> _ByKey:
        found: _ByKey = defaultdict(lambda: defaultdict(list))
        for address, change in self._changes.items():
            may_be_used = may_undo_work(self._phase, change) or is_a_file(address)
            if address.resource.mode == "managed" and may_be_used and counts(change):
                found[address.block][address.key].append(change)
        return found

    @cached_property
    def _keys(self) -> dict[ConfigResource, set[Key]]:
        found = defaultdict(set)
        for address in self._changes:
            found[address.block].add(address.key)
        return found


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


def _names(change: Change, source: Change) -> bool:
    return not set(names_of(source)).isdisjoint(strings(unmark_deep(change.before)[0]))


def _are_in_other_modules(one: Instance, other: Instance) -> bool:
    """Whether they are in two instances of one module call."""
    return any(a[0] == b[0] and a[1] != b[1] for a, b in zip(one.module, other.module, strict=False))


def _is_made_anew(change: Change) -> bool:
    return change.was_gone or (change.action is Action.REPLACE and not change.gate)


def _gets_a_new_password(change: Change) -> bool:
    old, new = (part_at(unmark_deep(side)[0], ("password",)) for side in (change.before, change.after))
    return change.action is Action.UPDATE and not may_equal(old, new)


def _is_edited(phase: Phase, change: Change) -> bool:
    """Surely, and in more than a description or a tag."""
    if change.action is not Action.UPDATE and not change.gate:
        return False
    return not all(map(only_describes, edited_arguments(phase, change, change.expected)))
