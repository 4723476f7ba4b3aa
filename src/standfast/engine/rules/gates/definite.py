"""The gates that give way in the plan because of other changes in it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain

from standfast.addresses import Instance
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.children import names_of
from standfast.engine.rules.gates.deletable import deletable_gates, sources_of, unprotected_gates
from standfast.engine.rules.gates.grants import outgrown
from standfast.engine.rules.gates.late_deletes import deleted_too_late
from standfast.engine.rules.gates.namesakes import family_of
from standfast.engine.rules.gates.unseen_losses import lost_unseen
from standfast.engine.rules.naming import kind_of
from standfast.engine.rules.remains import Remains
from standfast.engine.rules.stale_work import StaleWork
from standfast.engine.rules.suffixes import Suffixes
from standfast.engine.rules.type_words import issues_credentials, only_waits, runs_once
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.providers.lifecycle.difference import strings


def made_definite(plan_pass: PlanPass) -> dict[Instance, str]:
    """Each with the reason."""
    phase, changes = plan_pass.phase, plan_pass.changes
    gated = [change for change, _ in deletable_gates(phase, changes)]
    found = dict(chain(deleted_too_late(plan_pass), lost_unseen(plan_pass)))
    for address, named in _giving_a_suffix(phase, changes):
        found[address] = f"{named} may be replaced, and needs a new name from it to be created first"
    for address, claim in _claimed_once(changes, gated):
        found[address] = f"it is bound to {claim}, which is destroyed, and may take no other"
    for address, other in _joining_its_holder(changes, gated):
        found[address] = f"it is to hold {other}, which holds it until later, and that may be refused as a cycle"
    remains = Remains(plan_pass)
    found.update((change.address, why) for change in gated if (why := remains.why(change)))
    found.update(outgrown(phase, changes, gated))
    found.update(_out_of_date(phase, changes))
    return found


def _out_of_date(phase: Phase, changes: Mapping[Instance, Change]) -> Iterator[tuple[Instance, str]]:
    stale = StaleWork(phase, changes)
    for change, _ in unprotected_gates(phase, changes):
        address = change.address
        # Created first, any other may be the same object as the old one, whose delete would then take it.
        if change.create_before_destroy and not (
            issues_credentials(address) or runs_once(change) or only_waits(address)
        ):
            continue
        if why := stale.why_under_a_gate(change):
            yield address, why


def _giving_a_suffix(phase: Phase, changes: Mapping[Instance, Change]) -> Iterator[tuple[Instance, Instance]]:
    """The gated generators in the name of an object that may be replaced although they are not."""
    suffixes = Suffixes(phase, (it for it, _ in unprotected_gates(phase, changes)))
    for change in changes.values():
        for source in suffixes.in_name_of(change):
            gate = change.gate
            follows = gate and gate.otherwise is Action.NOOP and not gate.triggers
            if not (gate and follows and sources_of(change, gate) == {source.block}):
                yield source, change.address


def _claimed_once(changes: Mapping[Instance, Change], gated: list[Change]) -> Iterator[tuple[Instance, Instance]]:
    """A volume stays bound to a claim that is gone."""
    replaced = (it for it in changes.values() if it.action is Action.REPLACE and not it.gate)
    claims = (it for it in replaced if kind_of(it.address).endswith("_claim"))
    by_text = {(it.provider.provider, text): it for it in claims for text in _texts(it.before)}
    for change in gated if by_text else ():
        for claim in filter(None, (by_text.get((change.provider.provider, name)) for name in names_of(change))):
            if kind_of(claim.address) == f"{kind_of(change.address)}_claim":
                yield change.address, claim.address


def _joining_its_holder(changes: Mapping[Instance, Change], gated: list[Change]) -> Iterator[tuple[Instance, Instance]]:
    """Two groups swap which is a member of which. The delete of either ends the old membership."""
    kinds = {family_of(change) for change in gated if change.gate and change.gate.otherwise is Action.UPDATE}
    edited = (it for it in changes.values() if it.action in (Action.UPDATE, Action.REPLACE) and family_of(it) in kinds)
    by_name = {(family_of(it), name): it for it in edited for name in names_of(it)}
    for change in gated if by_name else ():
        for gained in sorted(_texts(change.expected) - _texts(change.before)):
            other = by_name.get((family_of(change), gained))
            if other and not _texts(other.before).isdisjoint(names_of(change)):
                yield change.address, other.address


def _texts(value: Value) -> set[str]:
    return set(strings(unmark_deep(value)[0]))
