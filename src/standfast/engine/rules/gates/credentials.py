"""A token or a certificate is worth nothing without the account or the authority that it came from."""

from __future__ import annotations

from standfast.engine.phase import Phase
from standfast.engine.plan.model import Change
from standfast.engine.rules.children import is_local, names_of
from standfast.engine.rules.type_words import issues_credentials
from standfast.language.values.marks import unmark_deep
from standfast.providers.lifecycle.difference import strings


def may_have_issued(phase: Phase, parent: Change, change: Change) -> bool:
    """Of an object that the other depends on. No read shows that a credential has lost its issuer."""
    related = parent.provider.provider == change.provider.provider and not is_local(phase, parent.provider)
    if not (related and issues_credentials(change.address)):
        return False
    held = set(strings(unmark_deep(change.before)[0]))
    return issues_credentials(parent.address) or not held.isdisjoint(names_of(parent))
