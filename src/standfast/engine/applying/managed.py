"""The steps of one managed object: its create, its update and its delete."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from standfast.diagnostics import Error
from standfast.engine.applying.apply_state import ApplyState
from standfast.engine.applying.hooks import ApplyHooks, Write
from standfast.engine.applying.writer import ScriptFailed, Writer, require_allowed
from standfast.engine.assessment import Assessment
from standfast.engine.conditions import check_after
from standfast.engine.doubts import in_doubt
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.removals import Removals
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.resource_object import ResourceObject


class ManagedSteps:
    def __init__(self, phase: Phase, applied: ApplyState, writer: Writer, hooks: ApplyHooks) -> None:
        self._phase, self._applied, self._writer, self._hooks = phase, applied, writer, hooks
        self._removals = Removals(phase.configuration)

    async def create(self, change: Change, *, restoring: bool = False) -> None:
        address, applied = change.address, self._applied
        client = await self.client(change)
        arguments = await self.arguments(client)
        planned = (await client.plan(None, arguments)).planned
        self._expect(client, change.after, planned.value)
        self._hooks.before_create(client, change, arguments)

        async def complete(write: Callable[[], Awaitable[ResourceObject]]) -> ResourceObject:
            applied.created.add(address)
            try:
                created = await write()
            except Error as error:
                applied.created.discard(address)
                if isinstance(error, ScriptFailed):
                    error.resume = partial(complete, error.resume)
                raise
            if restoring or change.action is not Action.CREATE:
                applied.replaced.add(address)
            visible = await self._hooks.after_write(
                Write(client, change, arguments, None, planned.value, created, restoring)
            )
            self._publish(client, Action.CREATE, arguments, visible)
            return created

        settings = partial(applied.provisioner_settings, address)
        await complete(partial(self._writer.create, client, change, planned, arguments, settings, restoring=restoring))

    async def update(self, change: Change) -> None:
        client = await self.client(change)
        current = self._writer.current(client)
        if current is None:
            raise in_doubt(change.address)  # Only a restore that never answered leaves no record.
        await self.converge(client, change, current, await self.arguments(client))

    async def delete(self, change: Change) -> None:
        client = await self.client(change)
        holder = client.block or self._removals.covering(change.address.block)
        await self._writer.delete(client, change, holder.provisioners if holder else (), self._applied.namespace)

    async def converge(
        self, client: ResourceClient, change: Change, current: ResourceObject, arguments: Arguments
    ) -> None:
        """Plan an object that stays again, and update it if it needs that."""
        assessment, arguments = await self._hooks.plan_update(client, current, arguments)
        if assessment.action is Action.NOOP:
            await self.leave(client, change, assessment, arguments)
            return
        # Past its gate, an object is never replaced: the order of the deletes is settled by then.
        require_allowed(client, replace(change, action=Action.UPDATE) if change.gate else change, assessment.action)
        before, planned = assessment.current, assessment.attempt.planned
        self._expect(client, change.expected, (assessment.announced or assessment.attempt).planned.value)
        await self._hooks.before_update(client, change, assessment, arguments)
        updated = await self._writer.update(client, change, before, assessment.prior, planned, arguments)
        visible = await self._hooks.after_write(Write(client, change, arguments, before, planned.value, updated))
        self._publish(client, Action.UPDATE, arguments, visible)

    async def leave(self, client: ResourceClient, change: Change, assessment: Assessment, arguments: Arguments) -> None:
        """Settle an object that needs no write."""
        await self._writer.store(client, change.provider, assessment.current, met=arguments)
        self._publish(client, Action.NOOP, arguments, assessment.prior)

    async def client(self, change: Change) -> ResourceClient:
        return await self._applied.client(change.address, change.provider)

    async def arguments(self, client: ResourceClient) -> Arguments:
        assert client.block
        arguments = self._applied.arguments(client.address, client.block)
        client.require_known(arguments)
        await client.validate(arguments)
        return arguments

    def _publish(self, client: ResourceClient, action: Action, arguments: Arguments, visible: ResourceObject) -> None:
        address, applied, value = client.address, self._applied, visible.marked(client.schema.block)
        block = client.block
        assert block
        if applied.is_unforeseen(address):
            applied.note_unforeseen(address)
        if action is not Action.CREATE:
            self._hooks.stays(address, arguments, value)
        value = self._hooks.referenced(client, visible, value)
        applied.learn(address, action, value)
        applied.evaluate(address, lambda namespace: check_after(namespace, block, address, value))
        applied.written(address, action, value)

    def _expect(self, client: ResourceClient, announced: Value, planned: Value) -> None:
        if not self._applied.is_unforeseen(client.address):
            client.expect(unmark_deep(announced)[0], planned)
