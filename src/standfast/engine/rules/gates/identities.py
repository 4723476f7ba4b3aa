"""Whether an object that has a secret comes to stand for someone else."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from standfast.engine.phase import Phase
from standfast.engine.plan.model import Change
from standfast.engine.rules.likeness import alike, leaves_in_documents
from standfast.engine.rules.naming import naming_of
from standfast.engine.rules.plain_changes import is_a_pointer, is_a_setting, only_describes, words_of
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.language.values.paths import MapKey, Path
from standfast.providers.lifecycle.difference import strings

_USERS = {"email", "login", "user", "username"}
_USER_LINE = rf"""(?i:{"|".join(sorted(_USERS))}) ?= ?["']?([\w.@-]+)"""


def becomes_another(phase: Phase, holder: Change, wanted: Value, secret: str) -> bool:
    """Whether it is sure to change in what may be its name, its place or its user."""
    before, wanted = unmark_deep(holder.before)[0], unmark_deep(wanted)[0]
    naming = naming_of(phase.schemas.of_resource(holder.provider.provider, holder.address.resource).block, before)
    names, now = naming.paths_in(before), dict(texts_in(wanted))
    for path, old in texts_in(before):
        new = now.get(path, old)
        if not old or new == old or secret in new:
            continue
        if path in names or _says_whose(path) or (_may_say_whose(path) and not alike(new, old)):
            return True
    had, has = (_logins(side, secret) for side in (before, wanted))
    return bool(had - has and has - had)


def texts_in(value: Value) -> Iterator[tuple[Path, str]]:
    """The known strings, also those inside a document."""
    return ((path, text) for path, text in leaves_in_documents(value) if isinstance(text, str))


def _says_whose(path: Path) -> bool:
    is_a_label = any(isinstance(step, MapKey) and only_describes(str(above)) for above, step in pairwise(path))
    return words_of(path)[-1] in _USERS or (is_a_pointer(path) and not is_a_label)


def _may_say_whose(path: Path) -> bool:
    """Any outermost argument may, such as a `principal` or a `mount`, unless it is known to be a setting."""
    is_outermost = len(path) == 1 or (len(path) <= 3 and path[0] in ("metadata", "subject"))
    return is_outermost and not isinstance(path[-1], MapKey) and not is_a_setting(path)


def _logins(value: Value, secret: str) -> set[str]:
    """Each `ann` of an `ann:SECRET`, as in a URL, and of a `USER=ann` in a text that has the secret."""
    forms = rf"([\w.-]+):{re.escape(secret)}", _USER_LINE
    return {name for text in strings(value) if secret in text for form in forms for name in re.findall(form, text)}
