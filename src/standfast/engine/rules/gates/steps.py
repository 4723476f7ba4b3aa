"""Which gated objects are replaced, and those that must go before their turn because they are in a parent's way."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from standfast.addresses import Instance
from standfast.diagnostics import Diagnostic, Error
from standfast.engine.applying.driver import ChildrenFirst, NotYet
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change, Plan
from standfast.engine.rules.children import Children, configurable, is_local, names_of
from standfast.engine.rules.endangered import Endangered
from standfast.engine.rules.gates.companions import Companions
from standfast.engine.rules.gates.namesakes import Namesakes, family_of, given_up_by, taken_by
from standfast.engine.rules.text_index import TextIndex
from standfast.engine.rules.type_words import governs
from standfast.engine.schedule.schedule import Schedule
from standfast.engine.schedule.steps import WaitReason
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import part_at, scalars, strings


class Gates:
    def __init__(self, phase: Phase, plan: Plan, schedule: Schedule, children: Children) -> None:
        self._phase, self._plan, self._schedule, self._children = phase, plan, schedule, children
        replacements = [change for change in plan.changes.values() if change.action is Action.REPLACE]
        self.replacing = {change.address for change in replacements if not change.gate}
        self._gated = {change.address: change for change in replacements if change.gate}
        # Terraform deletes these before it touches what they depend on.
        self._spared = {address: change for address, change in self._gated.items() if not change.create_before_destroy}
        self._endangered = Endangered(phase, plan.changes, plan.prior)
        self._awaited: set[tuple[Instance, Instance]] = set()
        # The objects whose update has failed for good.
        self.not_updated: set[Instance] = set()
        self._companions = Companions(phase, plan.changes, children)
        # The gated objects that go with one which is replaced though its values may be the same.
        self.following: set[Instance] = set()

    def commit(self, addresses: Collection[Instance], *, changed: bool = False) -> None:
        """These are to be replaced, perhaps as their values have `changed`. If one is protected, the run stops."""
        for address in addresses:
            if (block := self._phase.configuration.block(address.block)) and block.prevent_destroy:
                self._schedule.halt()
                detail = (
                    f"{address} turned out to need replacing, and it has lifecycle.prevent_destroy set. It was left "
                    "as it is, and the apply was stopped."
                )
                raise Error("Instance cannot be destroyed", detail, block.range, str(address))
        self._stop_for(self._endangered.by(addresses))
        self.replacing.update(addresses)
        self.following.update(() if changed else filter(self.may_go, self._companions.of(addresses)))

    def _stop_for(self, refusals: Iterable[Diagnostic]) -> None:
        if found := list(refusals):
            self._schedule.halt()
            raise Error.of(found)

    def may_go(self, address: Instance) -> bool:
        """Whether its delete would take nothing that is protected."""
        block = self._phase.configuration.block(address.block)
        return bool(block and not block.prevent_destroy) and not any(self._endangered.by([address]))

    def force(self, addresses: Collection[Instance]) -> None:
        """Decide gates whose turn has not come."""
        self.commit(addresses)
        for address in addresses:
            self._schedule.decide(address, deletes=True)

    def before_update(self, parent: Change, prior: Value, planned: Value) -> None:
        """A child goes first if this update gives up its gated value, such as a name, or takes it, as a new owner."""
        if not self._spared or is_local(self._phase, parent.provider):
            return
        holders = [
            child
            for name, old in configurable(self._phase, parent, prior).items()
            for text in set(strings(old)).symmetric_difference(strings(part_at(planned, (name,))))
            for child in self._gated_values.holding(text)
        ]
        if children := self._in_the_way(parent, holders):
            raise self.make_way(parent, children)

    def before_naming(self, change: Change, wanted: Value) -> None:
        """A gated object whose id is the name that this one is to get goes first, or its delete would take this one."""
        self._stop_for(self._endangered.by_naming(change, wanted))
        if holders := self._still_there(change, self._gated_names.holders(change, wanted)):
            raise self.make_way(change, holders)
        # One that is kept has the name until its update, and a create might adopt it, with all that it holds.
        for holder in self._kept_names.holders(change, wanted):
            if holder in self.not_updated:
                detail = f"{change.address} is to take a name that {holder} still has, as its update failed."
                raise Error("An object was not written", detail, address=str(change.address))
            if holder not in self.replacing and (write := self._schedule.first_wait_for_write(change.address, holder)):
                raise NotYet(write, WaitReason.DELAYED)

    def takes_a_name(self, change: Change, wanted: Value) -> bool:
        """Whether it is to get the name of another gated object, or of one at another index of its list."""
        return bool(self._gated_names.holders(change, wanted)) or any(
            holder.block == change.address.block for holder in self._listed_names.holders(change, wanted)
        )

    def may_hold(self, change: Change, wanted: Value) -> list[Instance]:
        """After a refusal: those of `giving_up` whose gates are still open."""
        return self._still_there(change, self.giving_up(change, wanted))

    def giving_up(self, change: Change, wanted: Value) -> list[Instance]:
        """The gated objects that may give up a value which this write takes, such as a port."""
        taken = sorted(taken_by(change, wanted), key=str)
        holders = (self._giving_up.get((family_of(change), *each), []) for each in taken)
        # Of a value that several have, only a name is likely to be unique, within their parents.
        found = (a for each in holders for a, path in each if len(each) == 1 or path[-1] == "name")
        return list(dict.fromkeys(found))

    def named_in_conflict(self, change: Change, error: Error) -> list[Instance]:
        """After a refusal that says something is already there: the gated objects whose names it quotes."""
        said = " ".join(f"{each.summary} {each.detail}" for each in error.diagnostics)
        quoted = set(re.findall(r"""(?<=["'`])[^\s"'`]+(?=["'`])""", said) if "already" in said else ())
        quoted -= {text for side in (change.before, change.after) for text in strings(unmark_deep(side)[0])}
        block_of = self._phase.configuration.block
        found = (
            address
            for address, gated in (self._spared.items() if quoted else ())
            if gated.provider == change.provider and not quoted.isdisjoint(names_of(gated))
            if (block := block_of(address.block)) and not block.prevent_destroy
        )
        return self._still_there(change, list(found))

    def kept_parents(self, change: Change) -> Iterator[Instance]:
        """Those that it names, and that Terraform has emptied by making them anew."""
        above = self._phase.graph.ancestors(change.address.block)
        for address, gated in self._gated.items():
            kept = address not in self.replacing and address.block in above and gated.provider == change.provider
            if kept and change.address in self._children.holders(address):
                yield address

    def governing(self, change: Change, waiting: Iterable[Instance]) -> list[Instance]:
        """After a refusal: those that may have caused it, as an old quota does that the same edit raises."""
        return self._still_there(change, [it for it in waiting if governs(self._plan.changes[it])])

    @cached_property
    def _giving_up(self) -> dict[object, list[tuple[Instance, Path]]]:
        found: dict[object, list[tuple[Instance, Path]]] = defaultdict(list)
        for address, change in self._spared.items():
            block = self._phase.configuration.block(address.block)
            if block and not block.prevent_destroy:
                names = ((path, text) for path, text in scalars(unmark_deep(change.before)[0]) if path[-1] == "name")
                for path, value in given_up_by(change).union(names):
                    found[family_of(change), path, value].append((address, path))
        return found

    def _still_there(self, change: Change, holders: list[Instance]) -> list[Instance]:
        others = (holder for holder in holders if holder != change.address)
        return [
            holder
            for holder in others
            if (change.address, holder) not in self._awaited and self._schedule.may_delete(holder)
        ]

    @cached_property
    def _gated_names(self) -> Namesakes:
        return Namesakes(self._plan, self._spared.values())

    @cached_property
    def _kept_names(self) -> Namesakes:
        """Of the objects that Terraform would replace, and that a rule may update."""
        changes = self._plan.changes.values()
        spared = (change for change in changes if change.spared and change.action is Action.UPDATE)
        return Namesakes(self._plan, [*self._gated.values(), *spared])

    @cached_property
    def _listed_names(self) -> Namesakes:
        lists = {address.block for address in self._gated if int in map(type, address.keys)}
        return Namesakes(self._plan, (change for a, change in self._plan.changes.items() if a.block in lists))

    def parents_going(self, child: Instance) -> list[Instance]:
        """The objects that this run has still to delete, and whose name or id is one of the child's gated values."""
        named = (self._plan.changes[parent] for parent in self._orphans.get(child, ()))
        return [
            parent.address for parent in named if parent.action is Action.DELETE or parent.address in self.replacing
        ]

    def may_have_blocked(self, parent: Change, *, deleting: bool) -> list[Instance]:
        """After a refusal: the spared children to delete before trying again, the likeliest first."""
        if not self._spared or is_local(self._phase, parent.provider):
            return []
        configuration, address = self._phase.configuration, parent.address
        candidates = [
            child
            for child in self._in_the_way(parent, self._spared)
            if (block := configuration.block(child.block)) and not block.prevent_destroy
        ]
        own = self._children.holders(address)
        if (holders := [child for child in candidates if child in own]) or not deleting:
            return holders
        siblings = (other for other in self._plan.changes if other.block == address.block)
        claimed = {child for other in siblings for child in self._children.holders(other)}
        return [child for child in candidates if child not in claimed]

    def make_way(self, parent: Change, children: list[Instance]) -> ChildrenFirst:
        self.force(children)
        self._awaited.update((parent.address, child) for child in children)
        return ChildrenFirst(children)

    def _in_the_way(self, parent: Change, children: Collection[Instance]) -> list[Instance]:
        return [
            child
            for child in dict.fromkeys(children)
            if child in self._spared and (parent.address, child) not in self._awaited
            if self._hangs_from(child, parent) and self._schedule.may_delete(child)
        ]

    def _hangs_from(self, child: Instance, parent: Change) -> bool:
        block = parent.address.block
        depth = self._phase.graph.shared_depth(child.block, block)
        return (
            (
                str(block) in self._plan.prior.objects[child].dependencies
                or block in self._phase.graph.ancestors(child.block)
            )
            and child.module[:depth] == parent.address.module[:depth]
            and self._plan.changes[child].provider.provider.canonical == parent.provider.provider.canonical
        )

    @cached_property
    def _orphans(self) -> dict[Instance, list[Instance]]:
        found = defaultdict(list)
        for address, change in self._plan.changes.items():
            # A parent that is deleted last cannot have its children made to give way: they are kept by then.
            last = change.action is Action.REPLACE and change.create_before_destroy
            if last or (change.action is Action.DELETE and not change.create_before_destroy and not address.deposed):
                for child in (child for name in names_of(change) for child in self._gated_values.holding(name)):
                    first = last or child in self._spared
                    if first and self._hangs_from(child, change) and not is_local(self._phase, change.provider):
                        found[child].append(address)
        return found

    @cached_property
    def _gated_values(self) -> TextIndex[Instance]:
        index = TextIndex[Instance]()
        for address, change in self._gated.items():
            assert change.gate
            before = unmark_deep(change.before)[0]
            index.add(address, (text for path in change.gate.paths for text in strings(part_at(before, path))))
        return index
