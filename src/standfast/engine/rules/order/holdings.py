"""The values that objects take and give up in one apply, which say whose step must come before whose."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import filterfalse
from typing import TypeAlias

from standfast.addresses import Instance, ProviderConfig
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.children import configurable, names_of
from standfast.engine.rules.likeness import document
from standfast.engine.rules.naming import kind_of
from standfast.engine.rules.text_index import WORD, TextIndex
from standfast.engine.rules.type_words import governs
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.providers.lifecycle.difference import parts

# A string or a whole number, as text, after the name of the attribute that has it.
Setting: TypeAlias = tuple[str, str]


def settings(value: Value, name: str = "") -> Iterator[Setting]:
    """Those inside JSON documents count too."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from settings(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from settings(item, name)
    elif isinstance(value, str) and isinstance(inner := document(value), dict | list):
        yield from settings(inner, name)
    elif value and isinstance(value, str | int) and not isinstance(value, bool):
        yield name, str(value)


class Holdings:
    def __init__(self, phase: Phase, changes: Mapping[Instance, Change]) -> None:
        self._phase = phase
        self.changes = {
            address: change
            for address, change in changes.items()
            if change.action in (Action.CREATE, Action.UPDATE, Action.REPLACE, Action.DELETE)
        }
        self._differences: dict[Instance, tuple[set[Setting], set[Setting]]] = {}

    def arguments(self, change: Change, value: Value) -> set[Setting]:
        found = configurable(self._phase, change, value)
        return {setting for name, part in found.items() for setting in settings(part, name)}

    def given_up(self, address: Instance) -> set[Setting]:
        """What the object has now, and will not have or may not."""
        return self._difference(address)[0]

    def taken(self, address: Instance) -> set[Setting]:
        return self._difference(address)[1]

    def name_is_wanted(self, change: Change) -> bool:
        """Whether another object is to have a name that this one gives up."""
        kept = {text for _, text in settings(unmark_deep(change.after)[0])}
        return any((change.provider.canonical, name) in self._wanted for name in names_of(change) if name not in kept)

    def letting_go(self, names: Iterable[str]) -> list[Instance]:
        """The objects that may be updated in place, and then drop one of these names."""
        return list(dict.fromkeys(address for name in names for address in self._dropped_in_place.holding(name)))

    def users(self, change: Change) -> list[Instance]:
        """Those that let go of this object, by whatever they call it: an address that its provider gave it counts."""
        before = unmark_deep(change.before)[0]
        arguments = configurable(self._phase, change, before)
        given = [
            text for name, text in (parts(before) or {}).items() if name not in arguments and isinstance(text, str)
        ]
        found = self.letting_go([*names_of(change), *given])
        return [user for user in found if user != change.address]

    def _difference(self, address: Instance) -> tuple[set[Setting], set[Setting]]:
        if address not in self._differences:
            change = self.changes[address]
            before, after = self.arguments(change, change.before), self.arguments(change, change.after)
            self._differences[address] = before - after, after - before
        return self._differences[address]

    @cached_property
    def _wanted(self) -> set[tuple[ProviderConfig, str]]:
        return {(c.provider.canonical, text) for address, c in self.changes.items() for _, text in self.taken(address)}

    @cached_property
    def _dropped_in_place(self) -> TextIndex[Instance]:
        index = TextIndex[Instance]()
        for address, change in self.changes.items():
            if change.action is Action.UPDATE or (change.gate and change.gate.otherwise is Action.UPDATE):
                index.add(address, (text for _, text in self.given_up(address)))
        return index


class Obstacles:
    """Of some objects that are to be deleted, those that may be in the way of another's step."""

    def __init__(self, holdings: Holdings, going: Iterable[Instance]) -> None:
        self._holdings, self._named = holdings, TextIndex[Instance]()
        self._by_kind: dict[str, list[Instance]] = defaultdict(list)
        self._by_setting: dict[Setting, list[Instance]] = defaultdict(list)
        self._by_text: dict[tuple[ProviderConfig, str], list[Instance]] = defaultdict(list)
        self._by_name: dict[tuple[ProviderConfig, str], list[Instance]] = defaultdict(list)
        self.governing: list[Instance] = []
        for address in going:
            change = holdings.changes[address]
            self.governing += [address] if governs(change) else []
            for name in filterfalse(str.isdigit, names_of(change)):
                self._by_name[change.provider.canonical, name].append(address)
            self._named.add(address, (text for _, text in holdings.arguments(change, change.before)))
            self._by_kind[kind_of(address)].append(address)
            for setting in holdings.given_up(address):
                self._by_setting[setting].append(address)
                self._by_text[change.provider.canonical, setting[1]].append(address)

    def competing_with(self, change: Change) -> list[Instance]:
        """Objects of one kind need no equal value to clash: they may overlap, or share a quota."""
        taken = sorted(self._holdings.taken(change.address))
        holding = (other for setting in taken for other in self._by_setting.get(setting, ()))
        # Another type of the provider may have its own word for the same setting.
        alike = (other for _, text in taken for other in self._by_text.get((change.provider.canonical, text), ()))
        return [*holding, *alike, *self._by_kind.get(kind_of(change.address), ())]

    def blamed(self, change: Change, refusal: Iterable[str]) -> list[Instance]:
        """Those of its provider that the refusal names, such as a quota. The write's own words do not count."""
        own = {word for _, text in self._holdings.arguments(change, change.after) for word in WORD.findall(text)}
        words = sorted({word for text in refusal for word in WORD.findall(text)} - own)
        return [other for word in words for other in self._by_name.get((change.provider.canonical, word), ())]

    def naming(self, change: Change) -> list[Instance]:
        return [other for name in names_of(change) for other in self._named.holding(name)]
