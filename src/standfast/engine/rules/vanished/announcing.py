"""Vanished children: which objects may go down with a replaced one."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Mapping

from standfast.addresses import Instance
from standfast.diagnostics import warning
from standfast.engine.phase import Phase
from standfast.engine.plan.model import NAMED_PARENTS, Action, Change
from standfast.engine.rules.children import Children
from standfast.engine.rules.naming import kind_of, name_key
from standfast.engine.rules.scripts import has_script
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.providers.lifecycle.difference import scalars


def namesakes(changes: Mapping[Instance, Change]) -> dict[Instance, Instance]:
    """Each new object that takes the name of a deleted one of its type: a replacement, at another address.

    If the deleted one's whole block is gone, or has changed between `count` and `for_each`, the new one may date from
    an earlier apply that failed halfway.
    """

    def succeeds(new: Change, old: Change) -> bool:
        key_types = {tuple(map(type, change.address.keys)) for change in (new, old)}
        rekeyed = new.address.block == old.address.block and len(key_types) > 1
        leftover = rekeyed or old.reason == "delete_because_no_resource_config"
        return new.action is Action.CREATE or (leftover and new.action in (Action.NOOP, Action.UPDATE))

    going = {
        key: address
        for address, change in changes.items()
        if change.action is Action.DELETE and not address.deposed and (key := name_key(change, change.before))
    }
    return _of_new_types(changes) | {
        address: old
        for address, change in changes.items()
        if going and (old := going.get(name_key(change, change.after))) and succeeds(change, changes[old])
    }


def _of_new_types(changes: Mapping[Instance, Change]) -> dict[Instance, Instance]:
    """The same for a block whose type has another version, if its object was not moved. The name may be in a block."""

    def named(change: Change, value: Value) -> object:
        names = [(len(path), leaf) for path, leaf in scalars(unmark_deep(value)[0]) if path[-1] == "name"]
        outermost, address = min(names, key=lambda pair: pair[0], default=None), change.address
        return outermost and (change.provider.canonical, kind_of(address), address.resource.name, outermost)

    gone = (c for c in changes.values() if c.reason == "delete_because_no_resource_config" and not c.address.deposed)
    going = {key: c.address for c in gone if c.action is Action.DELETE and (key := named(c, c.before))}
    labels = {address.resource.name for address in going.values()}
    new = (c for c in changes.values() if c.action is Action.CREATE and c.address.resource.name in labels)
    found = {change.address: going.get(named(change, change.after)) for change in new}
    return {address: old for address, old in found.items() if old and old.resource.type != address.resource.type}


def announce_restores(phase: Phase, changes: Mapping[Instance, Change]) -> None:
    # A deposed object is the second half of an earlier replacement.
    causes = {a: a for a, change in changes.items() if change.action is Action.REPLACE or a.deposed}
    for address, predecessor in namesakes(changes).items():
        causes[address] = causes[predecessor] = predecessor
    # A delete may cascade, and a provider that was configured from the object now leads to another.
    only_deleted = {a: a for a, change in changes.items() if change.action is Action.DELETE and a not in causes}
    causes |= only_deleted
    children, pending = Children(phase, changes), deque(causes)
    lost_with: dict[Instance, list[Instance]] = defaultdict(list)
    while pending:
        parent = pending.popleft()
        for child in children.lost_unnamed(parent) if parent in only_deleted else children.of(parent):
            change, cause = changes[child], causes[parent]
            if (change.action in (Action.NOOP, Action.UPDATE) or change.gate) and child != cause:
                if cause not in lost_with[child] and len(lost_with[child]) < NAMED_PARENTS:
                    lost_with[child].append(cause)
                if child not in causes:
                    causes[child] = cause
                    pending.append(child)

    for address, parents in lost_with.items():
        if (block := phase.configuration.block(address.block)) and block.prevent_destroy:
            detail = (
                f"{address} may be lost when {parents[0]} is replaced. As it has prevent_destroy, it will not be made "
                "again in this apply; if it is lost, the next plan will show that."
            )
            phase.report([warning("A protected object may be lost", detail, block.range, str(address))])
        elif block and has_script(block) and not _terraform_may_create(changes[address]):
            detail = (
                f"{address} may be lost when {parents[0]} is replaced. Making it again would run its provisioner, so "
                "that is not done in this apply; if it is lost, the next plan will show that."
            )
            phase.report([warning("An object with a provisioner may be lost", detail, block.range, str(address))])
        else:
            changes[address].restored_with = tuple(parents)


def _terraform_may_create(change: Change) -> bool:
    """Only a rule keeps the object, so Terraform would run its provisioners too."""
    return change.action is Action.REPLACE or change.spared or any(n.kind in ("held", "unmet") for n in change.notes)
