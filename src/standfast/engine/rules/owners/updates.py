"""An update that sends siblings' members: it brings none back that has gone, and none of them makes it fail."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from msgspec.structs import replace

from standfast.addresses import Instance
from standfast.diagnostics import Error, warning
from standfast.engine.applying.apply import Apply
from standfast.engine.applying.driver import pause
from standfast.engine.assessment import Assess, Assessment
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.failed_updates import take_back
from standfast.engine.rules.owners.members import IDLE, members_of, without_members
from standfast.language.values.compare import same
from standfast.language.values.paths import set_path
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.resource_object import ResourceObject, decode
from standfast.state.model import StoredObject

# In seconds: the time for a read, and the pause before the one that confirms it.
_TIME_LIMIT, _PAUSE = 9, 1


class SharedUpdates:
    def __init__(self, apply: Apply, assess: Assess) -> None:
        self._apply, self._assess = apply, assess
        self._sending: set[Instance] = set()
        self._released: set[Instance] = set()

    async def revise(
        self, client: ResourceClient, current: ResourceObject, arguments: Arguments, planned: Assessment
    ) -> Assessment:
        """`planned` is the update with every held member."""
        if planned.action is not Action.UPDATE or not planned.arguments:
            return planned
        if same(planned.arguments.value, arguments.value):
            return planned
        if client.address in self._released:
            current = _idle(current)
        else:
            self._sending.add(client.address)
            if not (latest := await self._as_it_is_now(client, current)):
                return planned
            current = latest
        revised = await self._assess(client, current, arguments)
        return replace(revised, announced=planned.attempt) if revised.action is Action.UPDATE else planned

    async def release(self, change: Change, stored: StoredObject | None) -> bool:
        """After a refusal: whether to update once more, as Terraform would. `stored` is the object before the first."""
        apply, address = self._apply, change.address
        if address not in self._sending or address in self._released or not stored:
            return False
        if apply.phase.run.stopping.is_set() or apply.schedule.halted:
            return False
        try:
            client = (await apply.managed.client(change)).quiet
            plain = await self._assess(
                client, _idle(decode(stored, client.schema)), await apply.managed.arguments(client)
            )
        except Error:
            return False
        if plain.action is not Action.UPDATE:
            return False
        self._released.add(address)
        await take_back(apply, change, stored)
        detail = (
            f"The update of {address} was refused with the members that other resources put there, so it was sent "
            "again without them, as Terraform sends it. Plan again to see what those resources need."
        )
        apply.phase.report([warning("Members of other resources were not kept", detail, address=str(address))])
        return True

    async def _as_it_is_now(self, client: ResourceClient, current: ResourceObject) -> ResourceObject | None:
        """None unless two reads lack a held member, as one may be stale. A script may have revoked it by now."""
        phase, block, shared = self._apply.phase, client.schema.block, set(current.shared)
        gone = [member for member in members_of(block, current.value) if member.digest in shared]
        with suppress(Error, TimeoutError):
            for again in (False, True):
                if again:
                    await pause(phase, _PAUSE, phase.slots.steps)
                async with asyncio.timeout(_TIME_LIMIT):
                    read = await client.quiet.read(current) or current
                found = {member.digest: member for member in members_of(block, read.value)}
                if not (gone := [member for member in gone if member.digest not in found]):
                    return None
            # An entry of a map stays with the value that it has now, such as a key that was rotated.
            keys = {(member.path, member.place) for member in gone if isinstance(member.place, str)}
            changed = {digest: member for digest, member in found.items() if (member.path, member.place) in keys}
            value = current.value
            for member in changed.values():
                value = set_path(value, (*member.path, member.place), member.value)
            value = without_members(block, value, {member.digest for member in gone})
            return replace(current, value=value, shared=(*current.shared, *changed))
        return None


def _idle(current: ResourceObject) -> ResourceObject:
    return replace(current, shared=tuple(sorted({record.removesuffix(IDLE) + IDLE for record in current.shared})))
