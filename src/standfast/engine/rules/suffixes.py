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
from standfast.providers.lifecycle.resource_object import plain_id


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
        phase, is_created_first = self._phase, change.action is Action.REPLACE and change.create_before_destroy
        if not is_created_first or is_local(phase, change.provider) or _is_named_by_its_provider(change):
            return
        names = " ".join(names_of(change))
        for block in sorted(self._generated.keys() & phase.graph.ancestors(change.address.block), key=str):
            yield from (source for source, made in self._generated[block].items() if any(it in names for it in made))


def may_be_written_over(change: Change, wanted: Value) -> bool:
    """If its name is not in its id, the API either allows two of that name or refuses the second."""
    id = plain_id(change.before) or ""
    return keeps_its_name(change, wanted) and all(name in id for name in names_of(change))


def keeps_its_name(change: Change, wanted: Value) -> bool:
    """Whether the new object is to have each argument that is in the old one's id or name."""
    before, names = unmark_deep(change.before)[0], " ".join(names_of(change))
    stored = ((part_at(before, path), new) for path, new in leaves(wanted) if not isinstance(new, Null))
    naming = [(old, new) for old, new in stored if isinstance(old, str) and old and old in names]
    return bool(naming) and all(same(old, new) for old, new in naming)


def _is_named_by_its_provider(change: Change) -> bool:
    """From an argument such as `name_prefix`, so that each create has another name."""
    stems = (leaf for path, leaf in leaves(unmark_deep(change.before)[0]) if _is_a_stem(str(path[-1])))
    names = [part for name in names_of(change) for part in name.split("/")]
    return any(
        name != stem and name.startswith(stem) for stem in stems if isinstance(stem, str) and stem for name in names
    )


def _is_a_stem(argument: str) -> bool:
    return argument.endswith("_prefix") or argument == "generate_name"
