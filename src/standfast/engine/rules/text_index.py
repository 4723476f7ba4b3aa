"""Finding a name inside many strings, without a search through each."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

WORD = re.compile(r"[\w-]+")
Holder = TypeVar("Holder", bound=Hashable)


class TextIndex(Generic[Holder]):
    """Finds what holds a name: as a whole string, or as whole words of one, as in "shop/database"."""

    def __init__(self) -> None:
        self._by_word: dict[str, list[tuple[Holder, str]]] = defaultdict(list)

    def add(self, holder: Holder, texts: Iterable[str]) -> None:
        for text in set(texts):
            for word in set(WORD.findall(text)):
                self._by_word[word].append((holder, text))

    def holding(self, name: str) -> list[Holder]:
        rarest = min((self._by_word.get(word, []) for word in WORD.findall(name)), key=len, default=[])
        return list(dict.fromkeys(holder for holder, text in rarest if holds(text, name)))


def holds(text: str, name: str) -> bool:
    """A number inside a string is most often part of something else, such as an IP address."""
    return text == name or (not name.isdigit() and bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text)))
