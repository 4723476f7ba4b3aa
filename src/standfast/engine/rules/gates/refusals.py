"""Writes that are refused only because a gate kept an object. Terraform has replaced it by then, and goes on.

Most refusals are not of that kind. After a typing mistake or an outage Terraform's create fails too, and the object is
lost for nothing, so here it stays.
"""

from __future__ import annotations

import re

from standfast.addresses import Instance
from standfast.diagnostics import Error, warning
from standfast.engine.applying.apply import Apply
from standfast.engine.applying.driver import NotYet
from standfast.engine.plan.model import Change
from standfast.engine.rules.gates.steps import Gates
from standfast.engine.schedule.steps import Step, WaitReason
from standfast.language.values.model import Value
from standfast.providers.lifecycle.resource_object import decode, plain_id
from standfast.state.model import StoredObject

_CHANGE = (
    "alter|chang|convert|decreas|disabl|downgrad|drop|edit|enabl|expand|increas|less than|lower|modif|mov(?:e|ing)|"
    "reduc|remov|renam|replac|resiz|set|shrink|shrunk|smaller|switch|unset|updat|upgrad"
)
_DENIAL = "can ?not|can't|(?:may|must) not|not (?:allowed|permitted|possible|support)|forbidden|prohibited|unsupported"
_ALWAYS = re.compile(r"immutable|\bno (?:update|upgrade) path|\bonce set\b|\b(?:after|at|on) creation\b|\brecreate")
_PASSING = re.compile(r"\b(?:try again|retry|while|in progress|currently|temporar|timed? ?out|pending|busy)")
_TAKEN = re.compile(r"\b(?:already|in use|taken|conflict|duplicate|unique)")


def says_unchangeable(error: Error) -> bool:
    """Whether the provider says that no update can make this change, as opposed to a bad value or a bad moment."""
    said = _said(error)
    if _PASSING.search(said):
        return False
    # What stands before a colon, such as "cannot update the disk: ", only says which call failed.
    causes = (line.rpartition(": ")[2] for line in said.splitlines())
    denied = (cause for cause in causes if re.search(rf"\b(?:{_DENIAL})", cause))
    return bool(_ALWAYS.search(said)) or any(re.search(rf"\b(?:{_CHANGE})", cause) for cause in denied)


class Refusals:
    def __init__(self, apply: Apply, gates: Gates) -> None:
        self._apply, self._gates = apply, gates
        # Each write that has waited for a kept object to give up a value, with that object and the barrier.
        self._waited: dict[Instance, tuple[Instance, Step]] = {}

    async def get_past(self, change: Change, stored: StoredObject | None, error: Error, wanted: Value) -> None:
        """After a refused create or update, it raises if the write is to run again. `stored` is from before it."""
        apply, address = self._apply, change.address
        if apply.phase.run.stopping.is_set() or apply.schedule.halted:
            return
        schedule = apply.schedule
        holder = self._holder(change, wanted) if _TAKEN.search(_said(error)) else None
        behind = self._waiting_for(address, holder) if holder else None
        if holder and not behind:
            self._waited[address] = holder, schedule.barrier("write", [holder])
            await self._take_back(change, stored)
            raise NotYet(self._waited[address][1], WaitReason.DELAYED)
        if not (behind or says_unchangeable(error)) or not self._may_replace(change):
            return
        await self._take_back(change, stored)
        self._replace(change, error)
        if behind:
            # They swap values, so no update can go first. The one that takes this object's follows its delete.
            schedule.pass_after_delete(self._waited[behind][1], address)
        raise NotYet(schedule.barrier("write", [holder] if holder else []), WaitReason.DELAYED)

    def _holder(self, change: Change, wanted: Value) -> Instance | None:
        """A gated object that gives up a value which this write takes, such as a port. A write waits for one once."""
        holders = () if change.address in self._waited else self._gates.giving_up(change, wanted)
        return next((holder for holder in holders if holder != change.address), None)

    def _waiting_for(self, address: Instance, first: Instance) -> Instance | None:
        """In the chain of waiting writes that starts at `first`, the one that waits for this object."""
        while first in self._waited and self._apply.schedule.is_pending(self._waited[first][1]):
            if (holder := self._waited[first][0]) == address:
                return first
            first = holder
        return None

    def _may_replace(self, change: Change) -> bool:
        address = change.address
        return change.replaced_if_refused and address in self._apply.outcome.kept and self._gates.may_go(address)

    def _replace(self, change: Change, error: Error) -> None:
        apply, address = self._apply, change.address
        self._gates.commit([address])
        apply.outcome.kept.remove(address)
        cause = "\n".join(filter(None, (text for each in error.diagnostics for text in (each.summary, each.detail))))
        detail = f"The provider cannot make the update of {address}, so it is replaced, as Terraform would.\n\n{cause}"
        apply.phase.report([warning("A conditional replacement became necessary", detail, address=str(address))])
        depended_on = set(apply.plan.prior.objects[address].dependencies)
        apply.schedule.reopen(address, (other for other in apply.plan.changes if str(other.block) in depended_on))

    async def _take_back(self, change: Change, stored: StoredObject | None) -> None:
        """A failed update may leave values in the state that the object never got. A new id is a real one."""
        address, recorder = change.address, self._apply.recorder
        if stored and (now := recorder.state.objects.get(address)):
            schema = self._apply.plan.schema(change.provider, address)
            if plain_id(decode(now, schema).value) == plain_id(decode(stored, schema).value):
                await recorder.record({address: stored})


def _said(error: Error) -> str:
    """Without what it quotes, as a user's names and values may have any word."""
    said = "\n".join(f"{each.summary}\n{each.detail}" for each in error.diagnostics)
    return re.sub(r'"[^"\s]*"', "", said).lower()
