"""An update may take away the right to delete what it lets go of.

No retry gets that back, whereas a delete that comes first and is refused is tried again after the update.
"""

from __future__ import annotations

from standfast.engine.plan.model import Change
from standfast.engine.rules.children import names_of
from standfast.engine.rules.order.holdings import Holdings
from standfast.engine.rules.text_index import holds
from standfast.engine.rules.type_words import gives_rights


def may_revoke(update: Change, deleted: Change) -> bool:
    """A policy may drop the object's path, or a group may drop the policy that allows its own delete."""
    return _same_provider(update, deleted) and (gives_rights(update.address) or gives_rights(deleted.address))


def may_spoil_delete(holdings: Holdings, update: Change, deleted: Change, id: str) -> bool:
    """Of an update that drops the id: it may revoke, it may write to the same place, or the id is in a text."""
    if not _same_provider(update, deleted):
        return False
    if may_revoke(update, deleted) or any(holds(name, id.rpartition("/")[2]) for name in names_of(update)):
        return True
    dropped = (text for _, text in holdings.given_up(update.address) if text != id and holds(text, id))
    return any(len(text.split()) > 1 for text in dropped)


def _same_provider(one: Change, other: Change) -> bool:
    return one.provider.provider.canonical == other.provider.provider.canonical
