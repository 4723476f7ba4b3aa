"""Writes that are refused only because a gate kept an object. Terraform has replaced it by then, and goes on."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from msgspec.structs import replace

from standfast.addresses import Instance
from standfast.diagnostics import Error, warning
from standfast.engine.applying.apply import Apply
from standfast.engine.applying.driver import NotYet
from standfast.engine.applying.hooks import Write
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.failed_updates import take_back
from standfast.engine.rules.gates.ignored_updates import ignored_edit
from standfast.engine.rules.gates.namesakes import family_of, given_up_by, taken_by
from standfast.engine.rules.gates.refusal_words import needs_a_new_object, says_taken
from standfast.engine.rules.gates.steps import Gates
from standfast.engine.rules.suffixes import Suffixes, may_be_written_over
from standfast.engine.schedule.steps import Step, WaitReason
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.providers.lifecycle.client import INCONSISTENT_RESULT
from standfast.providers.lifecycle.difference import may_equal
from standfast.state.model import StoredObject


class Refusals:
    def __init__(self, apply: Apply, gates: Gates) -> None:
        self._apply, self._gates = apply, gates
        # Each write that has waited for a kept object to give up a value, with that object and the barrier.
        self._waited: dict[Instance, tuple[Instance, Step]] = {}
        self._tried_again: set[Instance] = set()

    async def get_past(self, change: Change, stored: StoredObject | None, error: Error, wanted: Value) -> None:
        """After a refused create or update, it raises if the write is to run again. `stored` is from before it."""
        apply, address = self._apply, change.address
        schedule, renamed = apply.schedule, False
        if address not in self._tried_again and self._went_through(change, error):
            self._tried_again.add(address)
            apply.phase.report(replace(each, severity="warning") for each in error.diagnostics)
            raise NotYet(schedule.barrier("write", []), WaitReason.DELAYED)
        holder = self._holder(change, wanted) if says_taken(error) else None
        if stored and (holder or (change.action is Action.REPLACE and change.gate) or change.spared):
            renamed = not await take_back(apply, change, stored)
        if apply.phase.run.stopping.is_set() or schedule.halted:
            return
        behind = self._waiting_for(address, holder) if holder else None
        if holder and not behind:
            going = apply.plan.changes[holder].action is Action.DELETE
            self._waited[address] = holder, schedule.barrier("delete" if going else "write", [holder])
            raise NotYet(self._waited[address][1], WaitReason.DELAYED)
        if not (self._may_replace(change) and (behind or needs_a_new_object(change, error, wanted))):
            return
        cause = "\n".join(filter(None, (text for each in error.diagnostics for text in (each.summary, each.detail))))
        self._replace(change, cause, renamed=renamed)
        if behind:
            # They swap values, so no update can go first. The one that takes this object's follows its delete.
            schedule.pass_after_delete(self._waited[behind][1], address)
        raise NotYet(schedule.barrier("write", [holder] if holder else []), WaitReason.DELAYED)

    def before_create(self, change: Change, wanted: Value) -> None:
        """It raises if the new object would be written under the name of the old one, as a rule has kept its suffix."""
        source = next(self._suffixes.in_name_of(change), None)
        if source and self._apply.writer.has(change.address) and may_be_written_over(change, wanted):
            detail = (
                f"{change.address} is to be created before the old one is destroyed, but would have the same name, as "
                f"{source} was kept. It is left as it is. To give it a new name, apply with "
                f"{shlex.quote(f'-replace={source}')}."
            )
            raise Error("A replacement needs a new name", detail, address=str(change.address))

    @cached_property
    def _suffixes(self) -> Suffixes:
        return Suffixes(self._apply.phase, (it for it in self._apply.plan.changes.values() if _may_be_kept(it)))

    def after_update(self, write: Write) -> None:
        """Once it has been read back, it raises if the provider has ignored the edit of a gated object."""
        apply, change, address = self._apply, write.change, write.change.address
        if apply.phase.run.stopping.is_set() or apply.schedule.halted or not self._may_replace(change):
            return
        outcome, stored = apply.outcome, apply.plan.prior.objects[address]
        if note := ignored_edit(write, stored, (note for subject, note in outcome.notes if subject == address)):
            self._replace(change, f"{note.text}.")
            outcome.notes[:] = [entry for entry in outcome.notes if entry[0] != address]
            outcome.changed.remove(address)
            raise NotYet(apply.schedule.barrier("write", []), WaitReason.DELAYED)

    def _went_through(self, change: Change, error: Error) -> bool:
        """Whether a gated update strayed from its plan only in values that a new object's plan leaves open.

        Nothing was promised of those, so the step can run again from what the provider returned.
        """
        apply = self._apply
        if change.address not in apply.outcome.kept or error.diagnostics[0].summary != INCONSISTENT_RESULT:
            return False
        now = apply.phase.stored_value(apply.recorder.state, change.address)
        return now is not None and may_equal(*(unmark_deep(side)[0] for side in (now, change.after)))

    def _holder(self, change: Change, wanted: Value) -> Instance | None:
        """An object that gives up a value which this write takes, such as a port. A write waits for one once."""
        if change.address in self._waited:
            return None
        holders = chain(self._gates.giving_up(change, wanted), self._others_giving_up(change, wanted))
        return next((holder for holder in holders if holder != change.address), None)

    def _others_giving_up(self, change: Change, wanted: Value) -> Iterator[Instance]:
        """If a rule keeps either. Terraform's deletes come a step before its creates, and so often first."""
        taken, kept = taken_by(change, wanted), self._apply.outcome.kept
        for other in self._apply.plan.changes.values():
            by_a_rule = change.address in kept or any(it.spared or it.evicted for it in (change, other))
            related = other.action in (Action.UPDATE, Action.DELETE) and family_of(other) == family_of(change)
            if by_a_rule and related and taken & given_up_by(other):
                yield other.address

    def wait_for_requested(self, change: Change) -> None:
        """After a refused delete: `-replace` may name what is in its way, though the state no longer ties the two."""
        apply, address = self._apply, change.address
        requested = filter(None, map(apply.plan.changes.get, apply.plan.options.replace))
        first = [it.address for it in requested if it.provider == change.provider and it.address != address]
        if first and change.action is Action.DELETE and address not in self._tried_again:
            self._tried_again.add(address)
            raise NotYet(apply.schedule.barrier("delete", first), WaitReason.DELAYED)

    def _waiting_for(self, address: Instance, first: Instance) -> Instance | None:
        """In the chain of waiting writes that starts at `first`, the one that waits for this object."""
        while first in self._waited and self._apply.schedule.is_pending(self._waited[first][1]):
            if (holder := self._waited[first][0]) == address:
                return first
            first = holder
        return None

    def _may_replace(self, change: Change) -> bool:
        address = change.address
        return change.replaced_if_refused and address in self._apply.outcome.kept and self._gates.may_go(address)

    def _replace(self, change: Change, cause: str, *, renamed: bool = False) -> None:
        """If half an update has `renamed` it, it has its successor's name, and so cannot be deleted last."""
        apply, address = self._apply, change.address
        self._gates.commit([address])
        apply.outcome.kept.remove(address)
        detail = f"The provider cannot make the update of {address}, so it is replaced, as Terraform would.\n\n{cause}"
        apply.phase.report([warning("A conditional replacement became necessary", detail, address=str(address))])
        depended_on = set(apply.plan.prior.objects[address].dependencies)
        parents = (other for other in apply.plan.changes if str(other.block) in depended_on)
        apply.schedule.reopen(address, parents, first=renamed or not change.create_before_destroy)


def _may_be_kept(change: Change) -> bool:
    return change.spared or (change.action is Action.REPLACE and change.gate is not None)
