"""Whether an object that has a secret comes to stand for someone else."""

from __future__ import annotations

import re
from collections.abc import Iterator

from standfast.engine.phase import Phase
from standfast.engine.plan.model import Change
from standfast.engine.rules.likeness import document
from standfast.engine.rules.naming import naming_of
from standfast.engine.rules.plain_changes import names_an_owner
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import leaves, strings

_USERS = {"email", "login", "user", "username"}
_PLACES = {"common_name", "mount", "name", "namespace", "path", "user_name"}


def becomes_another(phase: Phase, holder: Change, wanted: Value, secret: str) -> bool:
    """Whether it is sure to get another name, place or user."""
    before, wanted = unmark_deep(holder.before)[0], unmark_deep(wanted)[0]
    naming = naming_of(phase.schemas.of_resource(holder.provider.provider, holder.address.resource).block, before)
    names, now = naming.paths_in(before), dict(_texts(wanted))
    for path, old in _texts(before):
        if old and now.get(path, old) != old and (path in names or _says_whose(path)):
            return True
    had, has = (_logins(side, secret) for side in (before, wanted))
    return bool(had - has and has - had)


def _texts(value: Value) -> Iterator[tuple[Path, str]]:
    """The known strings, also those inside a document."""
    for path, leaf in leaves(value):
        yield from (((*path, *rest), text) for rest, text in leaves(document(leaf) or leaf) if isinstance(text, str))


def _says_whose(path: Path) -> bool:
    is_outermost = len(path) == 1 or (len(path) <= 3 and path[0] in ("metadata", "subject"))
    last_word = re.split(r"[\W_]+", str(path[-1]).lower())[-1]
    return last_word in _USERS or (is_outermost and (path[-1] in _PLACES or names_an_owner(path)))


def _logins(value: Value, secret: str) -> set[str]:
    """Each `ann` of an `ann:SECRET`, as in a URL or a password file."""
    return {name for text in strings(value) for name in re.findall(rf"([\w.-]+):{re.escape(secret)}", text)}
