"""Gated objects that Terraform replaces together with another, or keeps with it if the values are known.

When the other is replaced though its values may be the same, keeping them would leave a pair that does not fit.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property

from standfast.addresses import ConfigResource, Instance
from standfast.engine.nodes import Node
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.children import Children, is_local
from standfast.engine.rules.type_words import is_grant
from standfast.engine.schedule.digraph import reachable


class Companions:
    def __init__(self, phase: Phase, changes: Mapping[Instance, Change], children: Children) -> None:
        self._phase, self._changes, self._children = phase, changes, children
        self._gated = {a: change for a, change in changes.items() if change.gate and change.action is Action.REPLACE}
        self._ephemerals = cache(self._ephemerals_of)

    def of(self, replaced: Iterable[Instance]) -> dict[Instance, str]:
        """Theirs too, each with the reason to give in the plan."""
        pending, found = list(replaced), dict[Instance, str]()
        seen = set(pending)
        for address in pending:
            new = {other: why for other, why in self._of_one(address).items() if other not in seen}
            found |= new
            seen.update(new)
            pending += new
        return found

    def _of_one(self, address: Instance) -> dict[Instance, str]:
        found = dict.fromkeys(self._naming(address), f"it names {address}, and may have to do its work there again")
        why = f"it ignores changes to a value from {address}, and would keep the old one"
        found |= dict.fromkeys(self._ignoring.get(address, ()), why)
        for source in self._ephemerals(address.block):
            block = self._phase.configuration.block(source.block) if source.kind == "resource" else None
            is_repeated = bool(block and (block.count or block.for_each))
            for other in self._sharing.get(source, ()):
                if not is_repeated or other.key == address.key or other.block != address.block:
                    found[other] = f"it shares {source} with {address}, which gets a new value from that"
        return found

    def _naming(self, parent: Instance) -> Iterator[Instance]:
        """Such as a job that fills a database. A grant holds nothing that another object could have put there."""
        if is_grant(parent) or is_local(self._phase, self._changes[parent].provider):
            return
        for child in sorted(self._children.holders(parent) & self._gated.keys(), key=Instance.order):
            block = self._phase.configuration.block(child.block)
            if block and not block.prevent_destroy:
                yield child

    @cached_property
    def _ignoring(self) -> dict[object, list[Instance]]:
        """By the object that an ignored value comes from."""
        found: dict[object, list[Instance]] = defaultdict(list)
        for address, change in self._gated.items():
            block = self._phase.configuration.block(address.block)
            for name, origins in change.unknown_inputs.items():
                if block and (block.ignore_all_changes or any(path[0] == name for path in block.ignore_changes)):
                    for origin in origins:
                        found[origin.subject].append(address)
        return found

    @cached_property
    def _sharing(self) -> dict[Node, list[Instance]]:
        found = defaultdict(list)
        for address in self._gated:
            for source in self._ephemerals(address.block):
                found[source].append(address)
        return found

    def _ephemerals_of(self, block: ConfigResource) -> list[Node]:
        """The ephemeral resources and root variables that reach the block itself, and not only its provider."""
        start, graph = Node.of(block), self._phase.graph

        def sources(node: Node) -> list[Node]:
            if node != start and node.kind == "resource" and not self._is_ephemeral(node):
                return []
            return [link.target for link in graph.links.get(node, ()) if link.reference and link.role != "depends_on"]

        return sorted(filter(self._is_ephemeral, reachable([start], sources)), key=str)

    def _is_ephemeral(self, node: Node) -> bool:
        if node.kind == "var" and not node.module:
            return self._phase.configuration.root.variables[str(node.name)].ephemeral
        return node.kind == "resource" and node.block.resource.mode == "ephemeral"
