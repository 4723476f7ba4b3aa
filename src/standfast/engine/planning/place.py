"""An address as one planning pass left it: the object that is there, and what is configured there."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from standfast.addresses import Instance
from standfast.engine.plan.model import Action, Change
from standfast.language.values.model import NULL, Marked, Value, is_known
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.difference import is_empty, leaves, part_at, strings
from standfast.providers.lifecycle.resource_object import ResourceObject


class Place(Struct):
    """`current` is None where no object is stored, and `arguments` where nothing is configured."""

    change: Change
    client: ResourceClient
    current: ResourceObject | None
    arguments: Arguments | None

    @property
    def address(self) -> Instance:
        return self.change.address

    @property
    def family(self) -> tuple[object, ...]:
        """An object moves only within its type and its provider configuration."""
        return self.change.provider.canonical, self.address.resource.type

    @property
    def is_destroyed(self) -> bool:
        """In the worst case, which is Terraform's."""
        return self.change.action in (Action.DELETE, Action.REPLACE)

    @property
    def is_surely_destroyed(self) -> bool:
        return self.is_destroyed and not self.change.gate

    @property
    def is_kept(self) -> bool:
        return self.current is not None and not self.is_destroyed

    @property
    def has_secret(self) -> bool:
        return any(isinstance(part, Marked) and not is_empty(part.value) for _, part in leaves(self.change.before))

    def stored(self, path: Path) -> Value:
        return part_at(self.current.value, path) if self.current else NULL

    def configured(self, path: Path) -> Value:
        return part_at(self.arguments.value, path) if self.arguments else NULL

    def configured_leaves(self) -> Iterator[tuple[Path, Value]]:
        """Those that are known. A set is one leaf."""
        return ((path, leaf) for path, leaf in leaves(self.configured(())) if is_known(leaf))


def texts(value: Value) -> tuple[str, ...]:
    """The strings in a value, for comparing. Case is dropped, as APIs often change it."""
    return tuple(sorted(text.casefold() for text in strings(value) if text))
