"""What a provider's error says about a refused update: whether a new object would meet it too.

After a typing mistake or an outage Terraform's create fails as well, and the object is lost for nothing. So only an
error that points at the old object counts.
"""

from __future__ import annotations

import re

from standfast.diagnostics import Error
from standfast.engine.plan.model import Change
from standfast.language.values.model import Value
from standfast.providers.lifecycle.difference import strings
from standfast.providers.lifecycle.resource_object import plain_id

_CHANGE = (
    r"add(?:ed|ing)?\b|alter|chang|convert|decreas|disabl|downgrad|drop|edit|enabl|expand|increas|less than|lower|"
    "modif|mov(?:e|ing)|reduc|remov|renam|replac|resiz|set|shrink|shrunk|smaller|switch|unset|updat|upgrad"
)
_DENIAL = "can ?not|can't|(?:may|must) not|not (?:allowed|permitted|possible|support)|forbidden|prohibited|unsupported"
# A rule that speaks of `oldSelf` or `oldObject` compares the two sides of an update, and so holds for no create.
_ALWAYS = re.compile(
    r"\b(?:immutable|no (?:update|upgrade) path|once set|after creation|must remain|previous value|"
    r"old(?:self|object))\b"
)
_START_OVER = re.compile(
    rf"\bonly\b.*\b(?:creat(?:ion|ed)\b|can be (?:{_CHANGE}))|\bdelete (?:it|them) (?:before|first)|"
    r"\bmust be re-?created"
)
# The old object takes a write only with its version, or has a field that another writer owns. No retry changes that.
_OTHER_WRITER = re.compile(r"\bcheck-and-set\b|\bfield manager conflict")
_PASSING = re.compile(r"\b(?:try again|retry|while|in progress|currently|temporar|timed? ?out|pending|busy)")
# A missing object or a missing right, though the words may be "cannot update".
_OTHER_CAUSE = re.compile(r"does not exist|not found|\bcannot \w+ resource\b|\bpermission")
_USERS_TEXT = re.compile(
    r"""
    "(?:[^"\\\n]|\\.)*" | `[^`\n]*` | (?<!\w)'[^'\n]*'
    | (?<![\w./-]) [\w.-]* / [\w./?=&%-]*
    | (?<![\w-]) (?!check-and-set|re-creat) \w+ (?:-\w+)+
    """,
    re.VERBOSE,
)
_TAKEN = re.compile(r"\b(?:already|in use|taken|conflict|duplicate|unique)")


def needs_a_new_object(change: Change, error: Error, wanted: Value) -> bool:
    return says_unchangeable(error) or _blames_its_own_name(change, error, wanted)


def says_taken(error: Error) -> bool:
    return bool(_TAKEN.search(_said(error)))


def says_unchangeable(error: Error) -> bool:
    """Whether the provider says that no update can make this change, as opposed to a bad value or a bad moment."""
    said = _said(error)
    # What stands before a colon, such as "cannot update the disk: ", only says which call failed.
    causes = (line.rpartition(": ")[2] for line in said.splitlines())
    denied = any(re.search(rf"\b(?:{_DENIAL})", it) and re.search(rf"\b(?:{_CHANGE})", it) for it in causes)
    denied = denied or bool(_START_OVER.search(said) or _OTHER_WRITER.search(said))
    return bool(_ALWAYS.search(said)) or (denied and not _PASSING.search(said) and not _OTHER_CAUSE.search(said))


def _blames_its_own_name(change: Change, error: Error, wanted: Value) -> bool:
    """Whether a name that stays is said to be taken, as when a provider sends an update as one more create."""
    id = plain_id(change.before)
    if not id or id not in strings(wanted):
        return False
    name = re.escape(id.strip("/").rpartition("/")[2])
    taken = "already (?:in use|exists|taken)"
    endings = rf'{taken}(?: at|:) "?{name}/?"?$', rf'[ "]{name}"? (?:is )?{taken}$'
    return any(re.search(ending, _whole(error), re.MULTILINE) for ending in endings)


def _whole(error: Error) -> str:
    return "\n".join(f"{each.summary}\n{each.detail}" for each in error.diagnostics)


def _said(error: Error) -> str:
    """Without what it quotes, paths and hyphenated names, as a user's names and values may have any word."""
    return _USERS_TEXT.sub("", _whole(error)).lower()
