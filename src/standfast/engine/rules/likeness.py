"""Whether what a provider read back says what the configuration says, in other words."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from enum import StrEnum
from fractions import Fraction
from functools import lru_cache
from pathlib import Path as FilePath

from standfast.language.functions.context import FunctionContext
from standfast.language.functions.function import FunctionError
from standfast.language.functions.registry import find_function
from standfast.language.values.compare import same
from standfast.language.values.model import Null, Value
from standfast.language.values.numbers import number_text
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import is_empty, leaves, paired

_UNITS = {2**10: "2¹⁰", 2**20: "2²⁰", 2**30: "2³⁰", 2**40: "2⁴⁰", 10**3: "10³", 10**6: "10⁶", 10**9: "10⁹"}
_SUFFIXES = {name: Fraction(1000) ** power for power, name in enumerate([*"num", "", *"kMGTPE"], -3)}
_SUFFIXES |= {f"{name}i": Fraction(1024) ** power for power, name in enumerate("KMGTPE", 1)}
_SECONDS: dict[str, Fraction | int] = {"ms": Fraction(1, 1000), "s": 1, "m": 60, "h": 3600, "d": 86400}
_TIME = r"([0-9]{1,20}(?:\.[0-9]{1,20})?)(ms|[smhd])"
_MOST_MEMBERS = 200
_CHOICE, _DIGEST = re.compile(r"[a-z][a-z0-9_.-]*"), re.compile(r"[0-9a-f]{8}")


class Alike(StrEnum):
    """A way in which two values mean the same, and the words for it."""

    EMPTY = "empty stands for null"
    REORDERED = "the members are the same, in another order"
    MEMBERS = "the members are the same, in other words"
    NUMBER = "it is the same number"
    QUANTITY = "it is the same quantity"
    DURATION = "it is the same duration"
    CASE = "only the case differs"
    SPACE = "only the space around it differs"
    LAST_DOT = "only a last dot differs"
    INSTANT = "it is the same instant"
    KEYS_ADDED = "it is the same document, with keys added"
    DOCUMENT = "it is the same document"


def same_meaning(configured: Value, read: Value) -> Alike | None:
    """In what way the two are alike, if the read value says all that the configured one does."""
    if isinstance(configured, Null) or isinstance(read, Null):
        return Alike.EMPTY if is_empty(configured) and is_empty(read) else None
    if isinstance(configured, str) and isinstance(read, str):
        return _same_text(configured, read)
    if pairs := paired(configured, read):
        reasons = [same_meaning(*pair) for pair in pairs.values() if not same(*pair)]
        if all(reasons):
            return next(iter(reasons), None)
    if isinstance(configured, list) and isinstance(read, list):
        if same_members(configured, read, same):
            return Alike.REORDERED
        if same_members(configured, read, alike):
            return Alike.MEMBERS
    return None


def alike(configured: Value, read: Value) -> bool:
    return same(configured, read) or bool(same_meaning(configured, read))


def suspicion(configured: Value, read: Value) -> str | None:
    """Why a difference might be an echo. It is weaker than `same_meaning`, and proves nothing."""
    if is_empty(configured) and not isinstance(configured, int) and not is_empty(read):
        return "it is not in your configuration"
    if factor := unit_factor(configured, read):
        small, large = sorted(filter(None, (_number(configured), _number(read))), key=abs)
        return f"{_text(large)} is {_text(small)} × {_UNITS[factor]}"
    return same_meaning(configured, read)


def other_digits(configured: Value, read: Value) -> bool:
    """Whether they are two choices with other numbers, as rsa-2048 and ed25519. No API rewords one as the other."""
    if not (isinstance(configured, str) and isinstance(read, str)) or alike(configured, read):
        return False
    family = re.sub(r"[0-9]+", "0", configured)
    if re.fullmatch(r"[A-Za-z][\w.-]*", family) and family == re.sub(r"[0-9]+", "0", read):
        return True
    # An alias may come back as an id, in other letters, or with more numbers.
    choices = all(_CHOICE.fullmatch(text) and not _DIGEST.search(text) for text in (configured, read))
    numbers = [set(re.findall(r"[0-9]+", text)) for text in (configured, read)]
    return choices and all(numbers) and numbers[0].isdisjoint(numbers[1])


def unit_factor(configured: Value, read: Value) -> int | None:
    """How many times larger one number is than the other, if it may be the same amount in another unit."""
    wanted, found = _number(configured), _number(read)
    if not (wanted and found):
        return None
    return next((int(ratio) for ratio in (found / wanted, wanted / found) if ratio in _UNITS), None)


def same_members(ones: list[Value], others: list[Value], agree: Callable[[Value, Value], bool]) -> bool:
    return partners(ones, others, agree) is not None


def partners(ones: list[Value], others: list[Value], agree: Callable[[Value, Value], bool]) -> dict[int, int] | None:
    """For each position in `ones`, that of its partner in `others`. Equal members are paired first."""
    if len(ones) != len(others) or len(ones) > _MOST_MEMBERS:
        return None
    found: dict[int, int] = {}
    left = dict(enumerate(others))
    for test in dict.fromkeys([same, agree]):
        for place, one in enumerate(ones):
            matches = (at for at, other in left.items() if test(one, other))
            if place not in found and (match := next(matches, None)) is not None:
                found[place] = match
                del left[match]
    return None if left else found


def added_keys(configured: Value, read: Value) -> list[Path] | None:
    """For two JSON or YAML documents, the keys that only the read one has. None if they differ in any other way."""
    wanted, found = document(configured), document(read)
    added: list[Path] = []

    def contains(part: Value, whole: Value, path: Path) -> bool:
        if isinstance(part, dict) and isinstance(whole, dict):
            added.extend((*path, key) for key in whole.keys() - part.keys())
            return all(key in whole and contains(item, whole[key], (*path, key)) for key, item in part.items())
        if isinstance(part, list) and isinstance(whole, list) and len(part) == len(whole):
            return all(contains(item, whole[index], (*path, index)) for index, item in enumerate(part))
        return same(part, whole)

    return added if wanted is not None and found is not None and contains(wanted, found, ()) else None


def document(text: Value) -> Value | None:
    return _decoded(text) if isinstance(text, str) and may_be_document(text) else None


def may_be_document(text: str) -> bool:
    return bool(re.search(r"^\s*[\[{-]|:\s", text))


@lru_cache(maxsize=64)
def _decoded(text: str) -> Value | None:
    for name in ("jsondecode", "yamldecode"):
        decoder = find_function(name)
        assert decoder
        try:
            decoded = decoder.call([text], FunctionContext(FilePath(), {}))
        except FunctionError:
            continue
        return decoded if isinstance(decoded, list | dict) else None
    return None


def _same_text(configured: str, read: str) -> Alike | None:
    if _same_duration(configured, read):
        return Alike.DURATION
    # Before the case is set aside: 500m is not 500M.
    if (one := _quantity(configured)) is not None and (other := _quantity(read)) is not None:
        plain = _number(configured) is not None and _number(read) is not None
        return None if one != other else Alike.NUMBER if plain else Alike.QUANTITY
    if configured.casefold() == read.casefold():
        return Alike.CASE
    if configured.strip().casefold() == read.strip().casefold():
        return Alike.SPACE
    if configured.strip().casefold().removesuffix(".") == read.strip().casefold().removesuffix("."):
        return Alike.LAST_DOT
    if _number(configured) is not None:
        return None
    if (instant := _instant(configured)) is not None:
        return Alike.INSTANT if instant == _instant(read) else None
    if (added := added_keys(configured, read)) is not None:
        return Alike.KEYS_ADDED if added else Alike.DOCUMENT
    return None


def _number(value: Value) -> Fraction | None:
    if isinstance(value, str):
        return Fraction(value) if re.fullmatch(r"-?[0-9]{1,40}(\.[0-9]{1,40})?", value) else None
    return Fraction(value) if isinstance(value, int | Fraction) and not isinstance(value, bool) else None


def _quantity(text: str) -> Fraction | None:
    """A number with an SI or binary suffix, as in 500m and 2Gi. One with an exponent could as well be a hash."""
    found = re.fullmatch(r"(-?(?:[0-9]{1,40}|[0-9]{0,40}\.[0-9]{1,40}))([A-Za-z]{0,2})", text)
    return Fraction(found[1]) * _SUFFIXES[found[2]] if found and found[2] in _SUFFIXES else None


def _same_duration(configured: str, read: str) -> bool:
    """As 1h, 1h0m0s and 3600. One of the two must have a unit, and a number that has none is in seconds."""
    one, other = _seconds(configured), _seconds(read)
    if one is None and other is None:
        return False
    return (_number(configured) if one is None else one) == (_number(read) if other is None else other)


def _seconds(text: str) -> Fraction | None:
    if not re.fullmatch(f"(?:{_TIME}){{1,5}}", text):
        return None
    return sum((Fraction(amount) * _SECONDS[unit] for amount, unit in re.findall(_TIME, text)), Fraction())


def _text(number: Fraction) -> str:
    return number_text(number.numerator if number.denominator == 1 else number)


def _instant(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def leaves_in_documents(value: Value) -> Iterator[tuple[Path, Value]]:
    """Its leaves, but for a document those inside it."""
    return (((*path, *rest), inner) for path, leaf in leaves(value) for rest, inner in leaves(document(leaf) or leaf))
