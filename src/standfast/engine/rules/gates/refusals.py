"""Writes that are refused only because a gate kept an object. Terraform has replaced it by then, and goes on.

Most refusals are not of that kind. After a typing mistake or an outage Terraform's create fails too, and the object is
lost for nothing, so here it stays.
"""

from __future__ import annotations

import re
from contextlib import suppress

from standfast.addresses import Instance
from standfast.diagnostics import Error, warning
from standfast.engine.applying.apply import Apply
from standfast.engine.applying.driver import NotYet
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.gates.steps import Gates
from standfast.engine.rules.rereads import read_quietly
from standfast.engine.schedule.steps import Step, WaitReason
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Null, Value
from standfast.providers.lifecycle.difference import part_at, scalars
from standfast.providers.lifecycle.resource_object import decode, plain_id
from standfast.state.model import StoredObject

_CHANGE = (
    "alter|chang|convert|decreas|disabl|downgrad|drop|edit|enabl|expand|increas|less than|lower|modif|mov(?:e|ing)|"
    "reduc|remov|renam|replac|resiz|set|shrink|shrunk|smaller|switch|unset|updat|upgrad"
)
_DENIAL = "can ?not|can't|(?:may|must) not|not (?:allowed|permitted|possible|support)|forbidden|prohibited|unsupported"
_ALWAYS = re.compile(r"\b(?:immutable|no (?:update|upgrade) path|once set|after creation|must remain)\b")
_PASSING = re.compile(r"\b(?:try again|retry|while|in progress|currently|temporar|timed? ?out|pending|busy)")
_TAKEN = re.compile(r"\b(?:already|in use|taken|conflict|duplicate|unique)")


def says_unchangeable(error: Error) -> bool:
    """Whether the provider says that no update can make this change, as opposed to a bad value or a bad moment."""
    said = _said(error)
    # What stands before a colon, such as "cannot update the disk: ", only says which call failed.
    causes = (line.rpartition(": ")[2] for line in said.splitlines())
    denied = any(re.search(rf"\b(?:{_DENIAL})", it) and re.search(rf"\b(?:{_CHANGE})", it) for it in causes)
    return bool(_ALWAYS.search(said)) or (denied and not _PASSING.search(said))


class Refusals:
    def __init__(self, apply: Apply, gates: Gates) -> None:
        self._apply, self._gates = apply, gates
        # Each write that has waited for a kept object to give up a value, with that object and the barrier.
        self._waited: dict[Instance, tuple[Instance, Step]] = {}

    async def get_past(self, change: Change, stored: StoredObject | None, error: Error, wanted: Value) -> None:
        """After a refused create or update, it raises if the write is to run again. `stored` is from before it."""
        apply, address = self._apply, change.address
        schedule, renamed = apply.schedule, False
        holder = self._holder(change, wanted) if _TAKEN.search(_said(error)) else None
        if stored and (holder or (change.action is Action.REPLACE and change.gate) or change.spared):
            renamed = not await self._take_back(change, stored)
        if apply.phase.run.stopping.is_set() or schedule.halted:
            return
        behind = self._waiting_for(address, holder) if holder else None
        if holder and not behind:
            self._waited[address] = holder, schedule.barrier("write", [holder])
            raise NotYet(self._waited[address][1], WaitReason.DELAYED)
        needs_a_new_one = behind or says_unchangeable(error) or _blames_a_leftover(change, error, wanted)
        if not (needs_a_new_one and self._may_replace(change)):
            return
        self._replace(change, error, renamed=renamed)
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

    def _replace(self, change: Change, error: Error, *, renamed: bool) -> None:
        """If half an update has `renamed` it, it has its successor's name, and so cannot be deleted last."""
        apply, address = self._apply, change.address
        self._gates.commit([address])
        apply.outcome.kept.remove(address)
        cause = "\n".join(filter(None, (text for each in error.diagnostics for text in (each.summary, each.detail))))
        detail = f"The provider cannot make the update of {address}, so it is replaced, as Terraform would.\n\n{cause}"
        apply.phase.report([warning("A conditional replacement became necessary", detail, address=str(address))])
        depended_on = set(apply.plan.prior.objects[address].dependencies)
        parents = (other for other in apply.plan.changes if str(other.block) in depended_on)
        apply.schedule.reopen(address, parents, first=renamed or not change.create_before_destroy)

    async def _take_back(self, change: Change, stored: StoredObject) -> bool:
        """A failed update may leave values in the state that the object never got. False if it did get a new name."""
        apply = self._apply
        client = await apply.managed.client(change)
        if not (now := apply.writer.current(client)):
            return True
        before = decode(stored, client.schema)
        if plain_id(now.value) != plain_id(before.value):
            return False
        with suppress(Error, TimeoutError):
            if not same(now.value, before.value) and await read_quietly(client, before) is None:
                return False
        await apply.recorder.record({change.address: stored})
        return True


def _blames_a_leftover(change: Change, error: Error, wanted: Value) -> bool:
    """Whether it names an attribute, and quotes a value, inside a block that only the old object has."""
    said, new = " ".join(it.summary + it.detail for it in error.diagnostics), unmark_deep(change.after)[0]
    words = set(re.findall(r"\w+", _said(error).replace("_", "")))
    return any(
        isinstance(part_at(wanted, path), Null) and part_at(new, path) != value
        for path, value in scalars(unmark_deep(change.before)[0])
        if len(path) > 1 and value and f'"{value}"' in said and str(path[-1]).replace("_", "") in words - {"name"}
    )


def _said(error: Error) -> str:
    """Without what it quotes, as a user's names and values may have any word."""
    said = "\n".join(f"{each.summary}\n{each.detail}" for each in error.diagnostics)
    return re.sub(r'"(?:[^"\\\n]|\\.)*"', "", said).lower()
