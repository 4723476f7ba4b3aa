"""The gated objects that a new object or its script names, and so may write to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeAlias

from standfast.addresses import Instance
from standfast.diagnostics import Error
from standfast.engine.applying.apply import Apply
from standfast.engine.plan.model import Change
from standfast.engine.rules.children import names_of
from standfast.engine.rules.text_index import WORD, holds
from standfast.language.config.provisioners import bodies_of
from standfast.language.values.marks import unmark_deep
from standfast.providers.lifecycle.difference import part_at, strings

# The strings in a write's arguments, and those in its create-time provisioners.
Texts: TypeAlias = tuple[list[str], list[str]]


def texts_of(apply: Apply, address: Instance) -> Texts:
    """Call it once the write may start."""
    phase, namespace, expected = apply.phase, apply.applied.namespace, apply.plan.changes[address].expected
    block, arguments, scripts = phase.configuration.block(address.block), list[str](), list[str]()
    assert block
    with suppress(Error):  # The write itself will report it.
        arguments += strings(phase.arguments(address, block, namespace).value)
        for body, schema in (each for p in block.provisioners if p.when == "create" for each in bodies_of(p)):
            scripts += strings(unmark_deep(namespace.body(body, schema, namespace.own_scope(address, expected)))[0])
    return arguments, scripts


class Mentions:
    def __init__(self, gated: Iterable[Change], texts: Callable[[Instance], Texts]) -> None:
        """`texts` gives what `texts_of` does."""
        self._texts = texts
        # By its last word: each name, its object, and whether the name is what the gate waits for.
        self._names: dict[str, list[tuple[str, Instance, bool]]] = defaultdict(list)
        # By its last part: the parts of each such name that is a path, which another type may take one by one.
        self._paths: dict[str, list[tuple[set[str], Instance]]] = defaultdict(list)
        # The last word of each value that the gates wait for. A single character is too often chance.
        self._values: set[str] = set()
        for change in gated:
            assert change.gate
            before = unmark_deep(change.before)[0]
            awaited = {text for path in change.gate.paths for text in strings(part_at(before, path))}
            self._values.update(word for text in awaited for word in WORD.findall(text.casefold())[-1:] if word[1:])
            for name in names_of(change):
                for word in WORD.findall(name.casefold())[-1:]:
                    self._names[word].append((name.casefold(), change.address, name in awaited))
                if name in awaited and len(path := name.casefold().strip("/").split("/")) > 1:
                    self._paths[path[-1]].append((set(path), change.address))

    def by(self, change: Change) -> list[Instance]:
        """An argument counts only for a name that may be given up, as a port may well be named after its machine."""
        arguments, scripts = self._texts(change.address)
        found = [other for other, awaited in self._named_in(arguments) if awaited]
        found += [other for other, _ in self._named_in(scripts)]
        pieces = {piece for text in arguments for piece in text.casefold().split("/")}
        found += [other for last in sorted(pieces) for path, other in self._paths.get(last, ()) if path <= pieces]
        return [other for other in dict.fromkeys(found) if other != change.address]

    def has_gated_value(self, change: Change) -> bool:
        """Whether the write or its script spells out a value that a gated object may give up."""
        texts = (text for each in self._texts(change.address) for text in each)
        return any(not self._values.isdisjoint(WORD.findall(text.casefold())) for text in texts)

    def _named_in(self, texts: Iterable[str]) -> Iterator[tuple[Instance, bool]]:
        for text in map(str.casefold, texts):
            for word in sorted(set(WORD.findall(text))):
                yield from ((other, awaited) for name, other, awaited in self._names.get(word, ()) if holds(text, name))
