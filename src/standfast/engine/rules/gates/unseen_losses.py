"""The gated objects that another object's delete may take or empty, where no read is sure to show that."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from standfast.addresses import Instance
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.children import configurable, is_local, names_of
from standfast.engine.rules.gates.deletable import deletable_gates
from standfast.engine.rules.gates.namesakes import family_of
from standfast.engine.rules.reach import Twins, id_parts, is_never_read
from standfast.engine.rules.type_words import is_grant
from standfast.language.values.marks import unmark_deep
from standfast.providers.lifecycle.difference import part_at, strings
from standfast.providers.lifecycle.resource_object import plain_id


def lost_unseen(plan_pass: PlanPass) -> Iterator[tuple[Instance, str]]:
    """Each with the reason."""
    phase, changes = plan_pass.phase, plan_pass.changes
    for address, other in _deleted_anyway(phase, changes):
        yield address, f"it may be the same object as {other}, which is deleted"
    for address, other in _undone_later(plan_pass):
        yield address, f"the delete of {other} comes after it, and may take what it wrote"
    for address, grant in _sharing_a_right(phase, changes):
        yield address, f"the revoke of {grant} may take a right that it gives too, and no read may show that"
    for address, other in _declared_twice(phase, changes):
        yield address, f"it is the same object as {other}, whose delete would take it"
    for address, other in _never_read(phase, changes):
        yield address, f"it is never read, so nothing would show if it were lost with {other}"


def _deleted_anyway(phase: Phase, changes: Mapping[Instance, Change]) -> Iterator[tuple[Instance, Instance]]:
    """No read is sure to show such a loss: a store with versions still lists a deleted entry."""
    going = Twins(change for change in changes.values() if change.action is Action.DELETE)
    return ((it.address, other.address) for it, _ in deletable_gates(phase, changes) for other in going.of(it))


def _undone_later(plan_pass: PlanPass) -> Iterator[tuple[Instance, Instance]]:
    """A former dependency is deleted after the gate. It may have shared an object or a right with it."""
    phase, changes, stored = plan_pass.phase, plan_pass.changes, plan_pass.inventory.state.objects
    going = defaultdict(list)
    for address, change in changes.items():
        is_removed = change.action is Action.DELETE and not phase.configuration.block(address.block)
        if is_removed and not is_local(phase, change.provider):
            going[str(address.block), change.provider.provider].append(change)
    for change, _ in deletable_gates(phase, changes) if going else ():
        name = id_parts(change)[-1]
        for block in stored[change.address].dependencies:
            for other in going.get((block, change.provider.provider), ()):
                are_grants = is_grant(change.address) and is_grant(other.address)
                if are_grants or (name and name in strings(unmark_deep(other.before)[0])):
                    yield change.address, other.address


def _sharing_a_right(phase: Phase, changes: Mapping[Instance, Change]) -> Iterator[tuple[Instance, Instance]]:
    """A grant on a gated object is revoked, and one of the object's own blocks names the same holder."""
    revoked = defaultdict(list)
    for address, change in changes.items():
        if is_grant(address) and change.action in (Action.DELETE, Action.UPDATE, Action.REPLACE) and not change.gate:
            texts = {it for it in configurable(phase, change, change.before).values() if isinstance(it, str) and it}
            for text in texts:
                revoked[change.provider.provider, text].append((address, texts - {text}))
    for change, _ in deletable_gates(phase, changes) if revoked else ():
        blocks = phase.schemas.of_resource(change.provider.provider, change.address.resource).block.blocks
        before = unmark_deep(change.before)[0]
        holders = {text for name in blocks.keys() - {"metadata"} for text in strings(part_at(before, (name,)))}
        grants = (grant for name in names_of(change) for grant in revoked.get((change.provider.provider, name), ()))
        yield from ((change.address, grant) for grant, others in grants if holders & others)


def _declared_twice(phase: Phase, changes: Mapping[Instance, Change]) -> Iterator[tuple[Instance, Instance]]:
    """Two blocks may declare one policy or one path. After the delete of either, a read may still find it, emptied."""
    going = defaultdict(list)
    for address, change in changes.items():
        if change.destroys and not is_local(phase, change.provider):
            going[family_of(change), plain_id(change.before)].append(address)
    for change, _ in deletable_gates(phase, changes):
        id = plain_id(change.before)
        other = next((it for it in going[family_of(change), id] if it.current != change.address), None)
        if id and other:
            # An id that no argument is part of may be the same for all objects of the type.
            arguments = configurable(phase, change, change.before).values()
            if any(text and text in id for argument in arguments for text in strings(argument)):
                yield change.address, other


def _never_read(phase: Phase, changes: Mapping[Instance, Change]) -> Iterator[tuple[Instance, Instance]]:
    """The gated objects that are never read, if their provider has lost another object or may destroy one."""
    unread = {it.address: it for it, _ in deletable_gates(phase, changes) if is_never_read(it.before)}
    others = (it for address, it in changes.items() if unread and address not in unread)
    going = {it.provider.provider: it.address for it in others if it.destroys or it.was_gone}
    return ((address, going[it.provider.provider]) for address, it in unread.items() if it.provider.provider in going)
