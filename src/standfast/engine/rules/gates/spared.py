"""The price of the rules: an API may refuse to touch a parent while a child that we spared still exists."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice

from msgspec.structs import replace

from standfast.addresses import Instance
from standfast.diagnostics import Error
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change, Plan
from standfast.engine.rules.children import Children, is_local
from standfast.language.values.model import Origin, unmark
from standfast.providers.lifecycle.difference import parts, strings
from standfast.providers.lifecycle.resource_object import plain_id

_NAMED, _MOST_ASKED = 5, 50


class Spared:
    def __init__(self, phase: Phase, plan: Plan, children: Children, namesakes: Mapping[Instance, Instance]) -> None:
        self._phase, self._changes, self._children = phase, plan.changes, children
        # By the block that they depend on, with their own key and without.
        self._by_dependency: dict[object, list[Instance]] = defaultdict(list)
        self._by_text: dict[str | None, list[Instance]] = defaultdict(list)
        self._successors: dict[Instance, list[Instance]] = defaultdict(list)
        for new, old in namesakes.items():
            self._successors[old].append(new)
        for address, change in plan.changes.items():
            if _is_spared(change):
                for name in {
                    *plan.prior.objects[address].dependencies,
                    *phase.graph.stored_dependencies(address.block),
                }:
                    self._by_dependency[name].append(address)
                    self._by_dependency[name, address.key].append(address)
                for text in set(strings(change.before)):
                    self._by_text[text].append(address)

    def children(self, parent: Instance, action: Action) -> Iterator[Instance]:
        """Those that can be why the action was refused: they name the parent or its successor, or wait for it."""
        parents = [parent, *self._successors[parent]]
        holders = [
            *self._by_text.get(plain_id(self._changes[parent].before) or None, ()),
            *sorted({child for each in parents for child in self._children.holders(each)}, key=Instance.order),
        ]
        users = [
            self._by_dependency.get(key, [])[:_MOST_ASKED]
            for key in ((str(parent.block), parent.key), str(parent.block))
        ]
        waiting = [child for child in chain(*users) if self._waits_for(child, parent)]
        for child in dict.fromkeys([*holders, *waiting]):
            if child != parent and self._may_block(self._changes[child], self._changes[parent], action):
                yield child

    def _waits_for(self, child: Instance, parent: Instance) -> bool:
        """One that waits for a whole list belongs to the member with its own key."""
        own = {Origin(parent, str(name)) for name in parts(unmark(self._changes[parent].after)[0]) or ()}
        return any(
            not own.isdisjoint(origins)
            and (origins <= own or None in (child.key, parent.key) or child.key == parent.key)
            for origins in self._changes[child].unknown_inputs.values()
        )

    def _may_block(self, child: Change, parent: Change, action: Action) -> bool:
        """The parent's API must know of it. Before an update, only what Terraform would have destroyed counts."""
        providers = child.provider, parent.provider
        related = child.provider.provider.canonical == parent.provider.provider.canonical
        if not related and any(is_local(self._phase, provider) for provider in providers):
            return False
        return _is_spared(child) and (action is not Action.UPDATE or child.gate is not None or child.spared)


def suggest_replacing(error: Error, cause: str, spared: Iterable[Instance]) -> None:
    if named := list(islice(spared, _NAMED)):
        flags = " ".join(shlex.quote(f"-replace={address}") for address in named)
        _add_hint(error, f"If the cause is that {cause}, have it destroyed first: apply again with {flags}")


def suggest_replacing_itself(error: Error, change: Change) -> None:
    """For an update of an object that Terraform would have made anew. It is not destroyed unasked."""
    if change.action is Action.REPLACE or change.spared:
        flag = shlex.quote(f"-replace={change.address}")
        _add_hint(error, f"Terraform would replace {change.address}. If it cannot be updated, apply again with {flag}")


def explain_leaver(error: Error, change: Change) -> None:
    """For the refused delete of an object that Terraform might have handed to the next member."""
    hint = f"This is the former {change.known_as}, whose member has left the list. It waits at {change.address}."
    _add_hint(error, f"{hint} Remove what stands in its way and apply again, or revert the edit to take it back.")


def _add_hint(error: Error, hint: str) -> None:
    if error.diagnostics:
        last = error.diagnostics[-1]
        error.diagnostics = [*error.diagnostics[:-1], replace(last, detail=f"{last.detail}\n\n{hint}".strip())]


def _is_spared(change: Change) -> bool:
    if change.action in (Action.NOOP, Action.UPDATE):
        return bool(change.restored_with) or any(note.kind in ("moved", "held", "unmet") for note in change.notes)
    return change.action is Action.REPLACE and change.gate is not None
