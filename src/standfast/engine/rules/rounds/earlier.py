"""What a pass takes over from the work before it, so that it plans only what was left."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Set

from msgspec import Struct

from standfast.addresses import ANY_KEY, ConfigResource, Instance, Key, ProviderConfig
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Change, PlanOptions
from standfast.language.values.model import Value


def prepare(phase: Phase, options: PlanOptions) -> None:
    """A plan and its apply must agree on these, as they share providers."""
    phase.open_keys = "rounds" in options.rules
    phase.deferrals = phase.open_keys and options.mode == "normal"


def known_part(address: Instance) -> tuple[ConfigResource, tuple[Key, ...]]:
    """Its block, and its keys up to the first that is not known."""
    keys = address.keys
    return address.block, tuple(keys[: keys.index(ANY_KEY)] if ANY_KEY in keys else keys)


class Instances:
    """A set of instances, in which ANY_KEY stands for every key there and after it."""

    def __init__(self, addresses: Iterable[Instance] = ()) -> None:
        self._parts = set(map(known_part, addresses))
        self.blocks = {block for block, _ in self._parts}

    def __contains__(self, address: Instance) -> bool:
        if (block := address.block) not in self.blocks:
            return False
        keys = tuple(address.keys)
        return any((block, keys[:length]) in self._parts for length in range(len(keys) + 1))


class Earlier(Struct):
    """`left` is what is still to be planned. Every other object has its `value`, and is not read again."""

    left: Instances
    value: Callable[[Instance], Value | None]
    # The objects that the round before announced as ones that may have to be restored.
    restorable: Set[Instance] = frozenset()
    # For each object whose change a changed file held up, the change that was announced.
    stale: Mapping[Instance, Change] = {}
    timestamp: str = ""
    round: int = 0
    # The postponed blocks that read a file which changed between the plan and the apply.
    edited: Set[ConfigResource] = frozenset()
    # The changes that were planned and left to a later round, and the hashes of the files that their plan read.
    waiting: Mapping[Instance, Change] = {}
    files: Mapping[str, str] = {}
    # The providers that keep their processes, and so their logins.
    logged_in: Set[ProviderConfig] = frozenset()
    # The provisional plans of the postponed objects.
    provisional: Mapping[Instance, Change] = {}
