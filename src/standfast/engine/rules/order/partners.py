"""During an apply: which writes may start once the instance with their own key is written, ahead of the others."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from msgspec.structs import replace

from standfast.addresses import ConfigResource, Instance
from standfast.engine.applying.apply import Apply
from standfast.engine.applying.driver import NotYet
from standfast.engine.plan.model import Change
from standfast.engine.rules.children import is_outside_the_state, names_of
from standfast.engine.rules.order.holdings import Holdings
from standfast.engine.rules.order.waits import paired_above
from standfast.engine.rules.text_index import holds
from standfast.engine.schedule.steps import Step, WaitReason
from standfast.language.evaluate.references import references
from standfast.language.evaluate.shape import shape_of
from standfast.providers.lifecycle.difference import parts, strings


class Partners:
    def __init__(self, apply: Apply, holdings: Holdings) -> None:
        self._apply, self._holdings = apply, holdings
        # For each block, the barrier of all the instances that Terraform has before it.
        self._whole: dict[ConfigResource, Step] = {}
        # The blocks whose writes wait for the other instances to end, though not for them to succeed.
        self._seeing: set[ConfigResource] = set()
        # The writes that began before Terraform would have let them.
        self._early: set[Instance] = set()

    def wait(self, change: Change) -> None:
        """It raises NotYet if the write may be about the other instances too."""
        graph, schedule, block = self._apply.phase.graph, self._apply.schedule, change.address.block
        if graph.paired(block):
            if block not in self._whole:
                above = [other for other in paired_above(graph, block) if other in self._by_block]
                self._whole[block] = schedule.barrier("write", (it for other in above for it in self._by_block[other]))
                if any(is_outside_the_state(self._apply.phase, other) for other in above):
                    self._seeing.add(block)
            if schedule.is_pending(self._whole[block]):
                sees = block in self._seeing and not self._names_partners(change)
                if sees and schedule.is_first_wait(change.address, self._whole[block]):
                    raise NotYet(self._whole[block], WaitReason.DELAYED)
                self._early.add(change.address)

    def outrun_by(self, address: Instance) -> Step | None:
        """Once, for a write that began early: the barrier of the instances that it did not wait for."""
        if address not in self._early:
            return None
        self._early.remove(address)
        return self._whole[address.block]

    def _names_partners(self, change: Change) -> bool:
        """Whether it holds each partner's own name or id. One that takes only what they share may be about them all."""
        apply, address = self._apply, change.address
        block = apply.phase.configuration.block(address.block)
        assert block
        given = parts(apply.phase.arguments(address, block, apply.applied.namespace).value) or {}
        arguments = shape_of(block.body, apply.phase.schemas.of_block(block).block).arguments
        used = {it.attribute.name: {r.resource for r in references(it.attribute.expression)} for it in arguments}
        for other in apply.phase.graph.paired(address.block):
            partner = apply.plan.changes.get(Instance(address.module, other.resource, address.key))
            if partner and (value := apply.applied.value(partner.address)):
                names = names_of(replace(partner, before=value))
                # An argument that does not refer to the partner may have its name by chance.
                taking = (part for key, part in given.items() if other.resource in used.get(str(key), [other.resource]))
                if not any(holds(text, name) for part in taking for text in strings(part) for name in names):
                    return False
        return True

    @cached_property
    def _by_block(self) -> dict[ConfigResource, list[Instance]]:
        found = defaultdict(list)
        for address in self._holdings.changes:
            found[address.block].append(address)
        return found
