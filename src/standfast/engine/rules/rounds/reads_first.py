"""Terraform reads every object before it writes any. If a read is postponed, a round does only what that read needs.

The other changes stay in the plan as they are, and the round that makes the read carries them out.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Literal, TypeAlias

from standfast.addresses import BUILT_IN, Instance
from standfast.engine.nodes import Node
from standfast.engine.plan.model import Action, Change
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.children import Children, names_given_up, names_of
from standfast.engine.rules.rounds.postponing import Postponing
from standfast.engine.rules.scripts import runs_a_script
from standfast.engine.schedule.digraph import reachable
from standfast.language.values.marks import unmark_deep
from standfast.providers.lifecycle.difference import strings

# A block that this round writes, or one whose objects it may destroy.
_Part: TypeAlias = tuple[Literal["written", "lost"], Node]


def divide(postponing: Postponing, provisional: Mapping[Instance, Change]) -> None:
    """Set `later_round` on the pass's changes. It may be called again, once there are more."""
    changes = postponing.plan_pass.changes
    shown = (provisional[address] for address in postponing.waits if address in provisional)
    waiting = _waiting(postponing) if _waits_for_a_read(postponing) or _takes_a_name(changes, shown) else set()
    for address, change in changes.items():
        change.later_round = Node.of(address.block) in waiting


def _waits_for_a_read(postponing: Postponing) -> bool:
    """Whether a stored object, a data source or an import cannot be read yet."""
    plan_pass = postponing.plan_pass
    imported = {each.block for each in plan_pass.phase.configuration.root.imports}

    def is_unread(address: Instance, reason: str) -> bool:
        if address.resource.mode == "managed" and address in plan_pass.inventory.state.objects:
            return reason == "provider_config_unknown" or plan_pass.provider_of(address) in postponing.unknown_settings
        return reason == "provider_config_unknown" and (address.resource.mode != "managed" or address.block in imported)

    return bool(postponing.unreadable) or any(is_unread(a, wait.reason) for a, wait in postponing.waits.items())


def _waiting(postponing: Postponing) -> set[Node]:
    """The blocks that this round can do without. There are none if nothing tells what the postponed objects need."""
    plan_pass = postponing.plan_pass
    changes, phase = plan_pass.changes.values(), plan_pass.phase
    if not (sources := _sources(postponing)):
        return set()
    # A holder goes first with the stored settings, and a protected gate is decided before any delete.
    protected = {block.address for block in phase.configuration.blocks() if block.prevent_destroy}
    sources |= {
        Node.of(change.address.block)
        for change in changes
        if change.address in postponing.waits
        or (
            change.destroys
            and (change.provider in postponing.unknown_settings or (change.gate and change.address.block in protected))
        )
    }
    ties = _Ties(plan_pass)
    now = ties.around(sources)
    if any(runs_a_script(phase, change) for change in changes if Node.of(change.address.block) in now):
        now |= ties.around(_unrelated_creates(postponing, now))
    # An unchanged object goes with what it depends on, as its conditions need the new values.
    return phase.graph.downstream({Node.of(c.address.block) for c in changes if _is_change(c)} - now) - now


def _unrelated_creates(postponing: Postponing, now: set[Node]) -> set[Node]:
    """The blocks that only gain objects, through other providers than the postponed ones. A script may poll for one."""
    plan_pass = postponing.plan_pass
    phase, providers = plan_pass.phase, {plan_pass.provider_of(a).provider.canonical for a in postponing.waits}
    rest = [c for c in plan_pass.changes.values() if _is_change(c) and Node.of(c.address.block) not in now]
    others = {
        Node.of(change.address.block)
        for change in rest
        if change.action is not Action.CREATE
        or change.provider.provider.canonical in providers
        or runs_a_script(phase, change)
    }
    return {Node.of(change.address.block) for change in rest} - phase.graph.downstream(others)


def openers(postponing: Postponing, unread: Iterable[Instance]) -> set[Node]:
    """The waiting changes for whose lack a read may fail.

    They are those that the object depends on, and those that pass on what a round has made, such as a password.
    """
    plan_pass, waiting = postponing.plan_pass, postponing.earlier.waiting if postponing.earlier else {}
    above = plan_pass.phase.graph.upstream(Node.of(address.block) for address in unread)
    inputs = {origins for change in waiting.values() for origins in change.unknown_inputs.values()}
    made = {origins for origins in inputs if any(origin.subject not in waiting for origin in origins)}
    return {
        Node.of(address.block)
        for address, change in waiting.items()
        if change.action in (Action.CREATE, Action.UPDATE)
        if Node.of(address.block) in above or not made.isdisjoint(change.unknown_inputs.values())
    }


def _sources(postponing: Postponing) -> set[Node]:
    """The changing blocks that the unknown values come from. None comes by way of an object that stays as it is."""
    plan_pass = postponing.plan_pass
    needs = plan_pass.phase.graph.needs
    writes = (Action.CREATE, Action.READ, Action.UPDATE, Action.REPLACE)
    changing = {Node.of(address.block) for address, change in plan_pass.changes.items() if change.action in writes}
    waiting = {Node.of(config) for config in postponing.unknown_settings} | {
        Node.of(address.block)
        for address, wait in postponing.waits.items()
        if wait.reason not in ("deferred_prereq", "provider_config_unknown") or address in plan_pass.unknown_providers
    }

    def behind(node: Node) -> Iterable[Node]:
        passes = node.kind != "resource" or node.block.resource.mode == "ephemeral"
        return needs.get(node, ()) if passes or node in waiting else ()

    found = changing & reachable(waiting, behind)
    return found | openers(postponing, postponing.unreadable) if postponing.unreadable else found


class _Ties:
    """What the schedule and the other rules need in the same round as a change."""

    def __init__(self, plan_pass: PlanPass) -> None:
        self._phase, self._graph, changes = plan_pass.phase, plan_pass.phase.graph, plan_pass.changes
        self._children = Children(self._phase, changes)
        self._blocks: dict[Node, list[Change]] = defaultdict(list)
        # By the name of a block: those that depended on it, and those of its dependents that are destroyed.
        self._former_users: dict[str, set[Node]] = defaultdict(set)
        self._going_users: dict[str, set[Node]] = defaultdict(set)
        # By a name that they give up, or by the new member of a list that they are made for.
        self._sharing: dict[Hashable, set[Node]] = defaultdict(set)
        for address, change in changes.items():
            node, stored = Node.of(address.block), plan_pass.inventory.state.objects.get(address)
            self._blocks[node].append(change)
            before = stored.dependencies if stored and _is_change(change) else ()
            for name in before:
                self._former_users[name].add(node)
            for name in (*before, *self._graph.stored_dependencies(address.block)) if change.destroys else ():
                self._going_users[name].add(node)
            for key in filter(None, [*_given_up(change), change.joins_with]):
                self._sharing[key].add(node)

    def around(self, sources: Iterable[Node]) -> set[Node]:
        start: list[_Part] = [("written", node) for node in sources]
        parts = reachable(
            start, lambda part: self._with_write(part[1]) if part[0] == "written" else self._with_loss(part[1])
        )
        return {node for kind, node in parts if kind == "written"}

    def _with_write(self, node: Node) -> Iterator[_Part]:
        changes = list(filter(_is_change, self._blocks.get(node, ())))
        block = self._phase.configuration.block(node.block) if changes else None
        first = set(self._graph.needs.get(node, ()))
        for change in changes:
            first |= {Node.of(change.provider), *(Node.of(a.block) for a in (*change.follows, *change.after_writes_of))}
            for key in (*_taken(change), change.joins_with):
                first |= self._sharing.pop(key, set())
            # Such an object exists only in the state, so no other is in its way.
            inert = change.provider.provider.canonical == BUILT_IN and block and not block.provisioners
            if inert:
                yield from self._lost_with(change) if change.destroys else ()
            elif change.destroys or change.was_gone:
                yield "lost", node
            else:
                first.update(user for name in _names(change) for user in self._going_users.pop(name, ()))
        yield from (("written", other) for other in first)

    def _with_loss(self, node: Node) -> Iterator[_Part]:
        """What depends on it may have to go first, to let go of it, or to be restored."""
        yield from (("lost", user) for user in self._graph.users.get(node, ()))
        for change in self._blocks.get(node, ()):
            yield "written", node
            yield from self._lost_with(change)
            yield from (("lost", user) for name in _names(change) for user in self._former_users.pop(name, ()))

    def _lost_with(self, change: Change) -> Iterator[_Part]:
        if change.address.resource.mode == "managed" and change.action is not Action.CREATE:
            yield from (("lost", Node.of(child.block)) for child in self._children.of(change.address))


def _is_change(change: Change) -> bool:
    return change.action is not Action.NOOP


def _names(change: Change) -> list[str]:
    return [str(address.block) for address in (change.address, change.moved_from) if address]


def _takes_a_name(changes: Mapping[Instance, Change], postponed: Iterable[Change]) -> bool:
    """Whether a write takes a name that a postponed object gives up. The later delete could undo it."""
    given_up = {key for change in postponed if change.address not in changes for key in _given_up(change)}
    return bool(given_up) and any(not given_up.isdisjoint(_taken(c)) for c in changes.values() if _is_change(c))


def _given_up(change: Change) -> set[Hashable]:
    if change.action not in (Action.UPDATE, Action.REPLACE, Action.DELETE):
        return set()
    names = names_given_up(change) if change.action is Action.UPDATE else names_of(change)
    kept = set(strings(unmark_deep(change.after)[0])) if change.action is Action.REPLACE else set()
    return {(change.provider.provider.canonical, name.casefold()) for name in names if name not in kept}


def _taken(change: Change) -> set[Hashable]:
    before, after = (set(strings(unmark_deep(side)[0])) for side in (change.before, change.after))
    return {(change.provider.provider.canonical, text.casefold()) for text in after - before}
