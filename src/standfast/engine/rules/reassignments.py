"""An update that gives an object a new owner may hand over more than the user meant. A create does not."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator

from standfast.diagnostics import Diagnostic
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.plain_changes import names_an_owner
from standfast.engine.rules.reach import reassigning_flag
from standfast.language.values.marks import unmark_deep
from standfast.language.values.paths import Path, path_text
from standfast.providers.lifecycle.difference import leaves, may_equal, part_at


def reassignments(phase: Phase, changes: Iterable[Change]) -> Iterator[Diagnostic]:
    """A stop for each such update of `changes`, which only a rule keeps. Either way something may be lost."""
    for change in changes:
        edited = list(_edited_strings(change)) if change.action in (Action.REPLACE, Action.UPDATE) else []
        if (owner := next(filter(names_an_owner, edited), None)) and (risk := _risk(change, edited)):
            address, block = change.address, phase.configuration.block(change.address.block)
            detail = (
                f"Terraform would replace {address}. Standfast would keep it and update its {path_text(owner)}, but "
                f"{risk}\n\n"
                f"To have a new, empty object, run the same command with:\n  {shlex.quote(f'-replace={address}')}"
            )
            yield Diagnostic("An edit has two readings", detail, block.range if block else None, address=str(address))


def _risk(change: Change, edited: list[Path]) -> str:
    """What it is, and how to keep the object all the same."""
    if ("name",) in edited:
        return (
            "it gets a new name too, so you may mean another object, without these contents. Nothing was changed.\n\n"
            "To keep it, change the name in an apply of its own."
        )
    flag = reassigning_flag(change)
    return flag and (
        f"with {flag} that may also hand over other objects of the former owner. Nothing was changed.\n\n"
        f"To keep it and hand over nothing else, turn {flag} off. To keep it with the flag on, first give its "
        "other arguments the values that it has, so that Terraform would update it too."
    )


def _edited_strings(change: Change) -> Iterator[Path]:
    before, kept = (unmark_deep(side)[0] for side in (change.before, change.expected))
    for path, old in leaves(before):
        if len(path) == 1 and isinstance(old, str) and not may_equal(old, part_at(kept, path)):
            yield path
