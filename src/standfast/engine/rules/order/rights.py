"""An update may take away the right to delete what it lets go of, and no retry gets that back."""

from __future__ import annotations

from standfast.engine.plan.model import Change

_ABOUT_ACCESS = frozenset({"access", "acl", "binding", "grant", "iam", "permission", "permissions", "policy", "role"})


def gives_rights(change: Change) -> bool:
    """The protocol does not say which objects do, so this goes by the words of the type."""
    return not _ABOUT_ACCESS.isdisjoint(change.address.resource.type.split("_"))


def may_revoke(update: Change, deleted: Change) -> bool:
    """A policy may drop the object's path, or a group may drop the policy that allows its own delete."""
    same_provider = update.provider.provider.canonical == deleted.provider.provider.canonical
    return same_provider and (gives_rights(update) or gives_rights(deleted))
