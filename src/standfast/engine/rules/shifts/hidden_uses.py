"""Uses of a moved object that no value shows: it is inside a digest, or reaches its user only during the apply."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cached_property

from standfast.addresses import ConfigResource, Instance
from standfast.engine.rules.shifts.imagined import Imagined
from standfast.engine.rules.shifts.trial import Trial
from standfast.engine.rules.text_index import WORD
from standfast.language.values.compare import same
from standfast.language.values.model import Marked, Value, origins_of
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import differing_paths, is_empty, leaves, part_at, parts, strings


class HiddenUses:
    """`moved` are the new addresses of the objects with no name, and `generated` the words that providers made."""

    def __init__(
        self, trial: Trial, moved: Collection[Instance], generated: Collection[str], rows: Collection[ConfigResource]
    ) -> None:
        self._trial, self._generated, self._rows = trial, generated, rows
        self._moved = sorted(moved, key=Instance.order)

    def picks_another(self, had: Value, gets: Value, expected: Value, imagine: Callable[[Imagined], Value]) -> bool:
        """Whether a value is made from some of the objects and not from all, so that their places decide which."""
        unexplained = [
            path
            for path, part in _entries(gets)
            if not same(part, part_at(expected, path)) and not self._keeps_its_object(part_at(had, path), part)
        ]
        imagined = [imagine(each) for each in self._alterations] if unexplained else []
        for path in unexplained:
            any_matters, *ends_matter = (not same(part_at(gets, path), part_at(value, path)) for value in imagined)
            if any_matters and not (ends_matter and all(ends_matter)):
                return True
        return False

    def relabels(self, had: Value, gets: Value, expected: Value, imagine: Callable[[Imagined], Value]) -> bool:
        """Whether a table, in any format, pairs a label with another secret, where Terraform keeps that entry.

        A label may stand before its secret or after it. The table is intact if one of the two readings says so.
        """
        if same(gets, expected) or is_empty(had):
            return False
        altered = imagine(self._alterations[0])
        for name in parts(gets) or () if isinstance(gets, dict) else [None]:
            path = () if name is None else (name,)
            old, new, usual, other = (_in_order(part_at(value, path)) for value in (had, gets, expected, altered))
            # What only Terraform has is of the objects that it keeps instead.
            secrets = (set(new) - set(other)) | (set(usual) - set(new))
            labels = {word for word, count in Counter(old).items() if count == 1} - secrets
            tables = [[_table(words[::way], labels, secrets) for words in (old, new, usual)] for way in (1, -1)]
            if not any(_is_intact(then, now) for then, now, _ in tables) and any(
                entry and in_terraform.get(label) == entry != now.get(label)
                for then, now, in_terraform in tables
                for label, entry in then.items()
            ):
                return True
        return False

    def may_get_another(self, had: Value, planned: Value) -> bool:
        """Whether an unknown comes from an object that is given something else of them than in Terraform."""
        for path, leaf in leaves(planned):
            secret = [self._carriers[o.subject] for o in origins_of(leaf) if o.subject in self._carriers]
            if secret and (any(secret) or self._words(part_at(had, path))):
                return True
        return False

    @cached_property
    def _alterations(self) -> list[Imagined]:
        """With all of the objects altered, then only the first row, then only the last."""
        first, last = ({a for a in self._moved if a.keys == end.keys} for end in (self._moved[0], self._moved[-1]))
        groups = [set(self._moved), first, last] if first != last else [first]
        return [Imagined(self._trial.last, group) for group in groups]

    @cached_property
    def _carriers(self) -> dict[Instance | str, bool]:
        """The objects outside the rows that the move gives other values, each with whether a secret is among them."""
        found: dict[Instance | str, bool] = {}
        blocks, graph = {address.block for address in self._moved}, self._trial.last.phase.graph
        for address, change in self._trial.last.changes.items():
            other = self._trial.first.changes.get(address)
            if other and address.block not in self._rows and not blocks.isdisjoint(graph.ancestors(address.block)):
                given = [part_at(change.after, path) for path in differing_paths(other.after, change.after)]
                secret = [isinstance(leaf, Marked) for value in given for _, leaf in leaves(value)]
                sources = (origin.subject for origins in change.unknown_inputs.values() for origin in origins)
                if secret := secret + [found[source] for source in sources if source in found]:
                    found[address] = any(secret)
        return found

    def _keeps_its_object(self, had: Value, gets: Value) -> bool:
        return same(had, gets) or set() < self._words(gets) <= self._words(had)

    def _words(self, value: Value) -> set[str]:
        return {word for text in strings(value) for word in self._generated if word in text}


def _table(words: list[str], labels: set[str], secrets: set[str]) -> dict[str, set[str]]:
    """Each label, with the secrets between it and the next."""
    found: dict[str, set[str]] = {}
    entry: set[str] = set()
    for word in words:
        if word in labels:
            entry = found.setdefault(word, set())
        elif word in secrets:
            entry.add(word)
    return found


def _is_intact(then: dict[str, set[str]], now: dict[str, set[str]]) -> bool:
    staying = then.keys() & now.keys()
    return any(then[label] for label in staying) and all(then[label] == now[label] for label in staying)


def _in_order(value: Value) -> list[str]:
    if isinstance(value, dict):
        return [word for key in sorted(value) for word in (key, *_in_order(value[key]))]
    if isinstance(value, list):
        return [word for item in value for word in _in_order(item)]
    return WORD.findall(value) if isinstance(value, str) else []


def _entries(value: Value, path: Path = ()) -> Iterator[tuple[Path, Value]]:
    """As `leaves`, but a list is whole, as it may be in any order."""
    if isinstance(value, dict):
        for step, item in (parts(value) or {}).items():
            yield from _entries(item, (*path, step))
    else:
        yield path, value
