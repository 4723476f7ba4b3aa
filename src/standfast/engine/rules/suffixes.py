"""An object with `create_before_destroy` often has a generated suffix in its name, so that old and new can both exist.

If a rule keeps the suffix and the object is replaced, its create is refused, or writes over the old object, whose
delete then takes both.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from standfast.addresses import ConfigResource, Instance
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.children import configurable, is_local, names_of
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Null, Value
from standfast.providers.lifecycle.difference import leaves, part_at, strings


class Suffixes:
    def __init__(self, phase: Phase, kept: Iterable[Change]) -> None:
        """Of the objects that a rule keeps, or may, those on no server count as generators."""
        self._phase = phase
        self._generated: dict[ConfigResource, dict[Instance, set[str]]] = defaultdict(dict)
        for source in (change for change in kept if is_local(phase, change.provider)):
            given = {text for part in configurable(phase, source, source.before).values() for text in strings(part)}
            made = {text for text in strings(unmark_deep(source.before)[0]) if len(text) > 1}
            self._generated[source.address.block][source.address] = made - given

    def in_name_of(self, change: Change) -> Iterator[Instance]:
        """Of an object that may be replaced with the create first: those that generated a part of its name."""
        phase = self._phase
        if change.action is Action.REPLACE and change.create_before_destroy and not is_local(phase, change.provider):
            names = " ".join(names_of(change))
            for block in sorted(self._generated.keys() & phase.graph.ancestors(change.address.block), key=str):
                yield from (
                    source for source, made in self._generated[block].items() if any(it in names for it in made)
                )


def keeps_its_name(change: Change, wanted: Value) -> bool:
    """Whether the new object is to have each argument that is in the old one's id or name."""
    before, names = unmark_deep(change.before)[0], " ".join(names_of(change))
    stored = ((part_at(before, path), new) for path, new in leaves(wanted) if not isinstance(new, Null))
    naming = [(old, new) for old, new in stored if isinstance(old, str) and old and old in names]
    return bool(naming) and all(same(old, new) for old, new in naming)
