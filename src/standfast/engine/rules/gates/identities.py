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

_USERS = {"email", "login", "user", "username"}
_SECRET_WORD = re.compile(r"pass|pwd|secret|token|key", re.IGNORECASE)
# A version is no name.
_NAME = re.compile(r"(?!v\d)[^\W\d][\w.@ -]*")
_WORD = re.compile(r"[\w.@-]+")


def becomes_another(phase: Phase, holder: Change, wanted: Value, secret: str) -> bool:
    """Whether it is sure to change in what may be its name, its place or its user."""
    before, wanted = unmark_deep(holder.before)[0], unmark_deep(wanted)[0]
    naming = naming_of(phase.schemas.of_resource(holder.provider.provider, holder.address.resource).block, before)
    names, now = naming.paths_in(before), dict(texts_in(wanted))
    # A map or a document whose key for the secret says that it is one. In any other the keys are the users.
    records = {path[:-1] for path, text in texts_in(before) if text == secret and _SECRET_WORD.search(str(path[-1]))}
    for path, old in texts_in(before):
        new = now.get(path, old)
        if not old or new == old:
            continue
        if secret in new:
            is_another = secret in old and _is_beside_another(old, new, secret)
        else:
            may_say = _may_say_whose(path) or (path[:-1] in records and _may_be_a_name(path, old))
            is_another = path in names or _says_whose(path) or (may_say and not alike(new, old))
        if is_another:
            return True
    return False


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


def _may_be_a_name(path: Path, text: str) -> bool:
    return bool(_NAME.fullmatch(text)) and not is_a_setting(path) and not _SECRET_WORD.search(str(path[-1]))


def _is_beside_another(old: str, new: str, secret: str) -> bool:
    """Whether a word gives way to another in a text that has the secret, such as a URL or a password file."""
    lines = ["\n".join(line for line in text.splitlines() if secret in line) for text in (old, new)]
    # Where its line says that it is a secret, the user may be on another. Otherwise those are other users'.
    is_a_field = _SECRET_WORD.search(lines[0].replace(secret, "")) or not lines[0]
    had, has = (set(_WORD.findall(text)) for text in ((old, new) if is_a_field else lines))
    return bool(had - has and has - had) or bool(set(_WORD.findall(lines[0])) - set(_WORD.findall(lines[1])))
