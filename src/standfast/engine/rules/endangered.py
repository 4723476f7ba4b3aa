"""Protected objects that Terraform would replace, and so refuse the plan for. A rule may keep one only if it lasts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from standfast.addresses import Instance
from standfast.diagnostics import Diagnostic
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.children import Children


class Endangered:
    def __init__(self, phase: Phase, changes: Mapping[Instance, Change]) -> None:
        self._children = Children(phase, changes)
        self._blocks = {
            address: block
            for address, change in changes.items()
            if change.spared or (change.action is Action.REPLACE and change.gate)
            if (block := phase.configuration.block(address.block)) and block.prevent_destroy
        }

    def by(self, parents: Iterable[Instance]) -> Iterator[Diagnostic]:
        """An error for each that may be lost if these objects are destroyed."""
        causes = {parent: parent for parent in parents} if self._blocks else {}
        pending = list(causes)
        while pending:
            parent = pending.pop()
            for child in [*self._children.of(parent), *sorted(self._children.holders(parent), key=Instance.order)]:
                if child not in causes:
                    causes[child] = causes[parent]
                    pending.append(child)
                    if block := self._blocks.get(child):
                        detail = (
                            f"{child} has lifecycle.prevent_destroy set, and may be lost when {causes[child]} is "
                            "destroyed. Undo the change, or remove prevent_destroy."
                        )
                        yield Diagnostic("Instance cannot be destroyed", detail, block.range, address=str(child))
