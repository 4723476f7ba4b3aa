"""What the words of a resource type say about its objects, where the protocol does not."""

from __future__ import annotations

import re

from standfast.addresses import Instance
from standfast.engine.plan.model import Change
from standfast.engine.rules.likeness import document
from standfast.engine.rules.naming import kind_of
from standfast.language.values.marks import unmark_deep
from standfast.providers.lifecycle.difference import part_at, parts, strings

_DECIDING_REQUESTS = ("admission", "lock", "policy", "webhook")


def is_grant(address: Instance) -> bool:
    """Whether it only gives a right. Such an object holds no data, so it costs little to make anew."""
    words = _words(address)
    return "grant" in words or words[-1] in ("acl", "binding", "permission", "permissions", "privileges")


def grants_on_objects(address: Instance) -> bool:
    """Whether it may be a grant on all that a schema or the like holds. A binding or an ACL names its one object."""
    return _has(address, "grant") and _words(address)[-1] != "role"


def issues_credentials(address: Instance) -> bool:
    """Whether each create may give another secret or signature for the same request."""
    signed = _has(address, "ca", "cert", "certificate", "request", "sign", "signed")
    makes_a_secret = _words(address)[-2:] in (["secret", "id"], ["static", "account"], ["static", "role"])
    return signed or makes_a_secret or _has(address, "credential", "credentials", "login", "password", "token")


def is_an_authority(address: Instance) -> bool:
    """Whether it sets up what signs certificates, and is not one that has been signed."""
    return _has(address, "ca", "intermediate", "root") and not _has(address, "sign")


def configures_a_service(address: Instance) -> bool:
    """Whether it may say where a credential is valid, or who signs it."""
    return _has(address, "config", "connection", "issuer")


def runs_once(change: Change) -> bool:
    """Whether its create runs something, with the other objects as they are at that moment."""
    words = _words_with_kind(change)
    return words[-1] in ("execution", "invocation", "job", "pod") and {"cron", "scheduler"}.isdisjoint(words)


def only_waits(address: Instance) -> bool:
    """Whether its create gives the objects before it time to settle."""
    return _has(address, "delay", "sleep", "wait")


def is_a_file(address: Instance) -> bool:
    return _words(address)[-1] == "file"


def only_uses_tables(change: Change) -> bool:
    """Whether it is in a database and holds no rows, as a view or a publication."""
    holders = ("collection", "extension", "index", "schema", "sequence", "slot", "table")
    in_a_database = any(strings(part_at(unmark_deep(change.before)[0], ("database",))))
    return in_a_database and _words(change.address)[-1] not in holders


def writes_anywhere(address: Instance) -> bool:
    """Whether it sends a document to any path, so that its provider cannot know what an update does there."""
    return _has(address, "generic")


def is_a_bundle(address: Instance) -> bool:
    """Whether it installs and removes other objects, of which its state may name none."""
    words = _words(address)
    return words[-1] in ("addon", "kustomization", "release", "stack") or words[-2:] == ["template", "deployment"]


def gives_rights(address: Instance) -> bool:
    """Whether its update may take away the right to do something else."""
    about_access = ("access", "acl", "binding", "grant", "iam", "permission", "permissions", "role")
    return _has(address, *about_access) or _has(address, *_DECIDING_REQUESTS)


def governs(change: Change) -> bool:
    """Whether it acts on other objects as they are written: it may refuse them, or give them its defaults."""
    return not {"class", "default", "limit", "quota", *_DECIDING_REQUESTS}.isdisjoint(_words_with_kind(change))


def _words_with_kind(change: Change) -> list[str]:
    """One type may stand for any `kind` of object, which a manifest among its arguments then names."""
    words = _words(change.address)
    for part in (parts(unmark_deep(change.before)[0]) or {}).values() if "manifest" in words else ():
        if isinstance(kind := part_at(document(part) or part, ("kind",)), str):
            return words + [word.lower() for word in re.findall("[A-Z][a-z]+", kind)]
    return words


def _has(address: Instance, *words: str) -> bool:
    return not set(_words(address)).isdisjoint(words)


def _words(address: Instance) -> list[str]:
    return kind_of(address).split("_")
