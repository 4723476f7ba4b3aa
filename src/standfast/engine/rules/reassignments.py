"""An update that gives an object a new owner may hand over the old owner's other objects too. A create does not."""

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
        if change.action not in (Action.REPLACE, Action.UPDATE) or not (flag := reassigning_flag(change)):
            continue
        if path := next(_new_owners(change), None):
            address, block = change.address, phase.configuration.block(change.address.block)
            detail = (
                f"Terraform would replace {address}. Standfast would keep it and update its {path_text(path)}, but "
                f"with {flag} that may also hand over other objects of the former owner. Nothing was changed.\n\n"
                f"To keep it and hand over nothing else, turn {flag} off. To keep it with the flag on, first give its "
                "other arguments the values that it has, so that Terraform would update it too.\n\n"
                f"To have a new, empty object, run the same command with:\n  {shlex.quote(f'-replace={address}')}"
            )
            yield Diagnostic("An edit has two readings", detail, block.range if block else None, address=str(address))


def _new_owners(change: Change) -> Iterator[Path]:
    before, kept = (unmark_deep(side)[0] for side in (change.before, change.expected))
    for path, old in leaves(before):
        if len(path) == 1 and isinstance(old, str) and names_an_owner(path) and not may_equal(old, part_at(kept, path)):
            yield path
