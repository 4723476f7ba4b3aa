"""Objects that may vanish with a replaced one. Terraform leaves them alone, so nothing done here fails an apply."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from standfast.addresses import Instance
from standfast.diagnostics import Error
from standfast.engine.applying.apply import Apply
from standfast.engine.checks import as_warnings
from standfast.engine.conditions import check_after, check_before
from standfast.engine.phase import Interrupted
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.assess import assess
from standfast.engine.rules.rereads import Rereads
from standfast.engine.rules.vanished.losses import Losses
from standfast.language.schema.paths import without_read_only
from standfast.language.values.marks import unmark_deep
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.difference import differing_paths, overlaps
from standfast.providers.lifecycle.ignore import ignore_changes
from standfast.providers.lifecycle.resource_object import ResourceObject


class Bystanders:
    def __init__(self, apply: Apply, rereads: Rereads, losses: Losses) -> None:
        self._phase, self._applied, self._writer, self._managed = (
            apply.phase,
            apply.applied,
            apply.writer,
            apply.managed,
        )
        self._rereads, self._losses, self._rules = rereads, losses, apply.plan.options.rules
        # Objects whose update, now under way, only a restore calls for.
        self.repairing: set[Instance] = set()

    async def write(self, change: Change) -> None:
        """The turn in the schedule of an object that is planned as a no-op or an update."""
        address, applied = change.address, self._applied
        suspected = bool(address in self._rereads.suspects and applied.replaced.upstream_of(address))
        if change.action is Action.UPDATE:
            if not (change.restored_with and suspected and await self._repair(change, has_update=True)):
                await self._managed.update(change)
            return
        if not (change.restored_with and await self._tend(change, suspected, waits=self._losses.must_wait())):
            self._check_conditions(change)
        applied.written(address, Action.NOOP, None)

    def may_restore(self, change: Change) -> bool:
        return self._writer.has(change.address) and Action.CREATE in change.allowed

    async def look_again(self, change: Change, suspected: bool) -> None:
        """After the object's turn in the schedule, and so after its own change."""
        await self._tend(change, suspected, waits=False)
        self._applied.written(change.address, Action.NOOP, None)

    async def _tend(self, change: Change, suspected: bool, *, waits: bool) -> bool:
        if waits and suspected and any(a in self._losses.gone for a in self._losses.behind_provider(change.address)):
            await self._losses.note_gone(change, None)  # Its provider leads to an object that is not there.
        elif suspected or self._applied.unforeseen.upstream_of(change.address):
            with self._tolerating(change):
                return await self._repair(change, has_update=False, waits=waits)
        return False

    async def _repair(self, change: Change, *, has_update: bool, waits: bool = False) -> bool:
        """Make the object again, or undo what the replacement did to it. False if nothing was done.

        With `waits` the need is only noted, as planned work comes first.
        """
        address, rereads, managed, losses = change.address, self._rereads, self._managed, self._losses
        client = await managed.client(change)
        stored = self._writer.current(client)
        assert stored
        found = await rereads.look(client, stored, once=waits and any(a in losses.gone for a in losses.above(address)))
        if found is stored:
            return False
        if found is None:
            if rereads.was_gone_before(address) or not rereads.may_make_again(client):
                return False
            if waits:
                await losses.note_gone(change, client)
                return False
            with self._tolerating(change):
                await rereads.make_again(change)
                return True
            return False
        if address in losses.gone:
            rereads.came_back(address, found, with_restore=losses.has_restored_parent(address))
        follows = not has_update and (self._applied.unforeseen.upstream_of(address) or address in losses.outdated)
        # What this apply wrote may be read back in other words, which is no sign of the parent's doing.
        reset = rereads.changes(address, found) and not self._writer.has_written(address)
        if not self._writer.has_written(address):
            rereads.warn_of_work(address, found)
        if reset and waits and not follows:
            rereads.found_reset(address, found)
            losses.note_reset(address)
            return False
        if not (reset or follows) or Action.UPDATE not in change.allowed:
            if change.action is Action.NOOP and not follows:
                await self._check_plan(client, stored)
            return False
        planned = differing_paths(stored.value, unmark_deep(change.after)[0]) if has_update else []
        drift = [path for path in rereads.drift(address, stored, found) if not overlaps(path, planned)]
        self._applied.disturbed.add(address)
        self.repairing.update([] if has_update else [address])
        await managed.converge(client, change, found, keeping(client, await managed.arguments(client), found, drift))
        return True

    async def _check_plan(self, client: ResourceClient, stored: ResourceObject) -> None:
        """Some providers read a lost object as it was stored, and notice the loss only when they plan it."""
        quiet = client.quiet
        with suppress(Error):  # The reads found nothing wrong, so a failure here is no news.
            arguments = await self._managed.arguments(quiet)
            if (await assess(quiet, stored, arguments, self._rules)).action is Action.REPLACE:
                self._rereads.warn(client.address, "An object was not restored", "now needs replacing", "")

    def _check_conditions(self, change: Change) -> None:
        address, applied = change.address, self._applied
        block = self._phase.configuration.block(address.block)
        assert block
        try:
            if block.preconditions or block.postconditions:
                check_before(applied.namespace, block, address)
                check_after(applied.namespace, block, address, change.after)
        except Error as error:
            if not applied.unforeseen.upstream_of(address):
                raise
            self._phase.report(as_warnings(error.diagnostics))  # A restore brought values that the plan never had.

    @contextmanager
    def _tolerating(self, change: Change) -> Iterator[None]:
        try:
            yield
        except Interrupted:
            raise
        except Error as error:
            self._rereads.warn(change.address, "An object was not restored", "could not be put right", error)


def keeping(client: ResourceClient, arguments: Arguments, current: ResourceObject, paths: Iterable[Path]) -> Arguments:
    """The arguments as if `ignore_changes` named those paths."""
    schema = client.schema.block
    settable = without_read_only(schema, current.value)
    paths = [path for path in paths if path != ("id",)]
    return replace(arguments, value=ignore_changes(schema, settable, arguments.value, paths, False))
