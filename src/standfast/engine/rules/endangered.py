"""Protected objects that Terraform would replace, and so refuse the plan for. A rule may keep one only if it lasts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from standfast.addresses import ConfigResource, Instance
from standfast.diagnostics import Diagnostic
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.children import Children, is_local, is_outside_the_state
from standfast.engine.rules.reach import may_take
from standfast.engine.rules.scripts import has_destroy_script, has_script, may_undo_work, runs_a_script
from standfast.state.model import State


class Endangered:
    def __init__(self, phase: Phase, changes: Mapping[Instance, Change], prior: State) -> None:
        self._phase, self._changes, self._prior = phase, changes, prior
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
            holders = sorted(self._children.holders(parent), key=Instance.order)
            for child in [*self._children.of(parent), *holders, *self._lost_unnamed(parent)]:
                if child not in causes:
                    causes[child] = causes[parent]
                    pending.append(child)
                    if child in self._blocks:
                        yield self._refusal(child, f"{causes[child]} is destroyed")

    def by_scripts(self) -> Iterator[Diagnostic]:
        """An error for each gated one that waits for a script: no plan shows what a script removes."""
        phase, changes = self._phase, self._changes
        gated = [a for a in self._blocks if changes[a].gate and is_outside_the_state(phase, a.block)]
        scripts = {a.block: a for a, change in changes.items() if self._runs_a_provisioner(change)} if gated else {}
        for address in gated:
            if upstream := scripts.keys() & phase.graph.ancestors(address.block):
                script = scripts[min(upstream, key=str)]
                yield self._refusal(address, f"the provisioner of {script} runs")

    def _runs_a_provisioner(self, change: Change) -> bool:
        block = self._phase.configuration.block(change.address.block)
        return runs_a_script(self._phase, change) or (change.destroys and has_destroy_script(block))

    def _lost_unnamed(self, parent: Instance) -> Iterator[Instance]:
        """Those that its delete may reach, though they hold none of its names."""
        phase, going = self._phase, self._changes[parent]
        for address, block in self._blocks.items():
            change = self._changes[address]
            related = change.provider.provider == going.provider.provider and not is_local(phase, going.provider)
            scripted = change.gate and has_script(block) and may_undo_work(phase, going)
            reached = change.provider == going.provider and may_take(going, change)
            if reached or ((related or scripted) and self._depends_on(address, parent)):
                yield address

    def _depends_on(self, child: Instance, parent: Instance) -> bool:
        """Now or at the last apply. One that names another instance of the block is taken to mean that one."""
        stored, block = self._prior.objects.get(child), parent.block
        if block not in self._phase.graph.ancestors(child.block) and not (stored and str(block) in stored.dependencies):
            return False
        return (block, child) not in self._naming

    @cached_property
    def _naming(self) -> set[tuple[ConfigResource, Instance]]:
        """Each protected object with the blocks of which it names an instance."""
        managed = (address for address in self._changes if address.resource.mode == "managed")
        return {(a.block, child) for a in managed for child in self._children.holders(a) & self._blocks.keys()}

    def _refusal(self, address: Instance, when: str) -> Diagnostic:
        detail = (
            f"{address} has lifecycle.prevent_destroy set, and may be lost when {when}. Undo the change, or remove "
            "prevent_destroy. If you know that the object would last, apply that change first with -target."
        )
        return Diagnostic("Instance cannot be destroyed", detail, self._blocks[address].range, address=str(address))
