"""Protected objects that Terraform would replace, and so refuse the plan for. A rule may keep one only if it lasts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping

from standfast.addresses import Instance
from standfast.diagnostics import Diagnostic
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.children import Children, cascades, is_outside_the_state
from standfast.engine.rules.scripts import has_destroy_script, has_script, may_undo_work, runs_a_script
from standfast.providers.lifecycle.resource_object import plain_id


class Endangered:
    def __init__(self, phase: Phase, changes: Mapping[Instance, Change]) -> None:
        self._phase, self._changes, self._children = phase, changes, Children(phase, changes)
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
            holders = sorted(self._children.holders(parent), key=Instance.order)
            for child in [*self._children.of(parent), *holders, *self._lost_unnamed(parent)]:
                if child not in causes:
                    causes[child] = causes[parent]
                    pending.append(child)
                    if child in self._blocks:
                        yield self._refusal(child, f"{causes[child]} is destroyed. Undo the change")

    def by_scripts(self) -> Iterator[Diagnostic]:
        """An error for each gated one that waits for a script: no plan shows what a script removes."""
        phase, changes = self._phase, self._changes
        gated = [a for a in self._blocks if changes[a].gate and is_outside_the_state(phase, a.block)]
        scripts = {a.block: a for a, change in changes.items() if self._runs_a_provisioner(change)} if gated else {}
        for address in gated:
            if upstream := scripts.keys() & phase.graph.ancestors(address.block):
                script = scripts[min(upstream, key=str)]
                yield self._refusal(address, f"the provisioner of {script} runs. Apply that first with -target")

    def _runs_a_provisioner(self, change: Change) -> bool:
        block = self._phase.configuration.block(change.address.block)
        return runs_a_script(self._phase, change) or (change.destroys and has_destroy_script(block))

    def _lost_unnamed(self, parent: Instance) -> Iterator[Instance]:
        """Those that its delete may reach, and the gated ones whose provisioner may have written into it."""
        phase, going = self._phase, self._changes[parent]
        for address, block in self._blocks.items():
            change = self._changes[address]
            scripted = change.gate and has_script(block) and parent.block in phase.graph.ancestors(address.block)
            reached = change.provider == going.provider and (cascades(going) or _may_be_one(change, going))
            if reached or (scripted and may_undo_work(phase, going)):
                yield address

    def _refusal(self, address: Instance, when: str) -> Diagnostic:
        detail = f"{address} has lifecycle.prevent_destroy set, and may be lost when {when}, or remove prevent_destroy."
        return Diagnostic("Instance cannot be destroyed", detail, self._blocks[address].range, address=str(address))


def _may_be_one(one: Change, other: Change) -> bool:
    """Two types may spell the id of one object differently, as in "shop/key" and "shop/data/key"."""
    if one.address.resource.type == other.address.resource.type:
        return False
    short, long = sorted((re.split("[/:]", plain_id(change.before) or "") for change in (one, other)), key=len)
    return len(short) > 1 and short[-1] == long[-1] and set(short) <= set(long)
