"""Edits that may not mean an object to last, where only a rule keeps it: a new owner or name, say."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator
from functools import cached_property

from standfast.addresses import Instance, ProviderAddress
from standfast.diagnostics import Diagnostic
from standfast.engine.plan.model import Action, Change
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.children import names_that_go
from standfast.engine.rules.copies import Copies
from standfast.engine.rules.left_out import left_out_of
from standfast.engine.rules.naming import naming_of
from standfast.engine.rules.plain_changes import names_an_owner, only_describes
from standfast.engine.rules.reach import reassigning_flag
from standfast.language.values.marks import unmark_deep
from standfast.providers.lifecycle.difference import leaves, may_equal, part_at

_PROTECT = "set prevent_destroy = true in its lifecycle block"


class Reassignments:
    def __init__(self, plan_pass: PlanPass) -> None:
        self._pass, self._copies = plan_pass, Copies(plan_pass.phase, plan_pass.changes)

    def stops(self, changes: Iterable[Change]) -> Iterator[Diagnostic]:
        """For those of `changes`, which only a rule keeps, where either way something may be lost."""
        for change in changes:
            found = self._with_a_new_owner(change) or self._with_a_leftover(change)
            if found := found or self._renamed(change) or self._left_behind(change):
                (problem, advice), address = found, change.address
                block, flag = self._pass.phase.configuration.block(address.block), shlex.quote(f"-replace={address}")
                detail = (
                    f"Terraform would replace {address}. Standfast would keep it {problem}. Nothing was changed.\n\n"
                    f"To keep it, {advice}.\n\nTo have a new, empty object, run the same command with:\n  {flag}"
                )
                where = block.range if block else None
                yield Diagnostic("An edit has two readings", detail, where, address=str(address))

    def _with_a_new_owner(self, change: Change) -> tuple[str, str] | None:
        """The problem, and how to keep the object all the same."""
        edited = dict(_edited_strings(change)) if change.action in (Action.REPLACE, Action.UPDATE) else {}
        if not (owner := next((name for name in edited if names_an_owner((name,))), None)):
            return None
        updated = f"and update its {owner}, but"
        if "name" in edited:
            problem = f"{updated} it gets a new name too, so you may mean another object, without these contents"
            return problem, f"{_PROTECT}, and change the name in an apply of its own"
        if flag := reassigning_flag(change):
            return f"{updated} with {flag} that may also hand over other objects of the former owner", (
                f"turn {flag} off. Or first give its other arguments the values that it has, so that Terraform would "
                "update it too"
            )
        if former := self._going.get((change.provider.provider, edited[owner])):
            problem = f"{updated} {former} is destroyed, and may still own what is in it"
            return problem, f"keep {former} for one more apply, and hand over what it owns"
        return None

    def _with_a_leftover(self, change: Change) -> tuple[str, str] | None:
        place = self._pass.places.get(change.address)
        if not place or not change.spared:
            return None
        # A collection that is left out is usually one that siblings now fill.
        settings = {name for name, _ in _strings(change) if not only_describes(name)}
        names = (it for it in left_out_of(self._pass, place) if it in settings)
        # A shift has a stop of its own for all but an owner.
        name = next((it for it in names if not change.moved_from or names_an_owner((it,))), None)
        advice = f"set {name} to the one that it should have, or put that under ignore_changes"
        return (f"with the {name} that is no longer configured", advice) if name else None

    def _renamed(self, change: Change) -> tuple[str, str] | None:
        """Where the name is the id. `prevent_destroy` or a `moved` block says that it is to stay the same object."""
        place = self._pass.places.get(change.address)
        if not change.spared or change.moved_from or not place or not place.client.block:
            return None
        if place.client.block.prevent_destroy or not (edited := dict(_edited_strings(change))):
            return None
        names = naming_of(place.client.schema.block, unmark_deep(change.before)[0]).names
        if not (name := next((name for name in edited if (name,) in names), None)):
            return None
        return f"and change its {name}, but you may mean another object, without these contents", _PROTECT

    def _left_behind(self, change: Change) -> tuple[str, str] | None:
        block, write = self._pass.phase.configuration.block(change.address.block), self._copies.missed_write(change)
        if not write or not block or block.prevent_destroy:
            return None
        return f"as it is, without what {write} changes in its template", _PROTECT

    @cached_property
    def _going(self) -> dict[tuple[ProviderAddress, str], Instance]:
        return names_that_go(self._pass.phase, self._pass.changes.values())


def _edited_strings(change: Change) -> Iterator[tuple[str, str]]:
    """Each with its old value."""
    kept = unmark_deep(change.expected)[0]
    return ((name, old) for name, old in _strings(change) if not may_equal(old, part_at(kept, (name,))))


def _strings(change: Change) -> Iterator[tuple[str, str]]:
    for path, old in leaves(unmark_deep(change.before)[0]):
        if len(path) == 1 and isinstance(old, str):
            yield str(path[0]), old
