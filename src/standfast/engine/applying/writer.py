"""Every write to a provider and to the state. This is the one place that holds an apply to its plan."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Literal

from msgspec.structs import replace

from standfast.addresses import Instance, ProviderConfig
from standfast.diagnostics import Diagnostic, Error
from standfast.engine.applying.hooks import ApplyHooks
from standfast.engine.applying.remembering import settled_record
from standfast.engine.checks import as_warnings
from standfast.engine.doubts import in_doubt
from standfast.engine.namespace import Namespace
from standfast.engine.phase import Interrupted, Phase, Progress
from standfast.engine.plan.events import Outcome, Provisioning
from standfast.engine.plan.model import Action, Change
from standfast.engine.provisioners import Settings, destroy_scope, usable_settings
from standfast.language.config.model import Provisioner
from standfast.language.values.compare import same
from standfast.language.values.model import Null, Value
from standfast.providers.interface import Reply
from standfast.providers.lifecycle.client import Arguments, ResourceClient, Written
from standfast.providers.lifecycle.resource_object import ResourceObject, decode, encode, plain_id
from standfast.providers.provisioners.local_exec import run_local_exec
from standfast.state.model import Recorder, StoredObject

_NEEDED = {Action.REPLACE: "replaced", Action.UPDATE: "updated", Action.CREATE: "created", Action.DELETE: "destroyed"}


class Refused(Error):
    """The provider answered a write with an error, and made no new object."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        self.diagnostics = diagnostics


class ScriptFailed(Error):
    """A provisioner of a new object failed. `resume` runs it again, and then all that was to follow it."""

    def __init__(self, diagnostics: list[Diagnostic], resume: Callable[[], Awaitable[ResourceObject]]) -> None:
        self.diagnostics, self.resume = diagnostics, resume


def require_allowed(client: ResourceClient, change: Change, action: Action) -> None:
    if action is not Action.NOOP and action not in change.allowed:
        client.fail(
            "The plan does not allow this",
            f"{client.address} turned out to need to be {_NEEDED[action]}, which the plan did not announce, so it was "
            "left as it is. Run `standfast apply` again to review that change.",
        )


class Writer:
    def __init__(self, phase: Phase, recorder: Recorder, outcome: Outcome, hooks: ApplyHooks) -> None:
        self._phase, self._recorder, self._outcome, self._hooks = phase, recorder, outcome, hooks
        # Old objects that a create-before-destroy has put aside, by the address that they had.
        self._deposed: dict[Instance, Instance] = {}
        self.created: set[Instance] = set()
        self._updated: set[Instance] = set()
        # A delete may be tried twice, and its provisioners run once.
        self._provisioned: set[Instance] = set()
        self.provisioners_begun = self.provisioners_ended = 0

    def has(self, address: Instance) -> bool:
        return address in self._recorder.state.objects

    def deposed(self, address: Instance) -> Instance | None:
        """Where this run's create has put the object that had the address."""
        return self._deposed.get(address)

    def has_written(self, address: Instance) -> bool:
        return address in self.created or address in self._updated

    def current(self, client: ResourceClient) -> ResourceObject | None:
        stored = self._recorder.state.objects.get(client.address)
        return decode(stored, client.schema) if stored else None

    async def store(
        self,
        client: ResourceClient,
        provider: ProviderConfig,
        current: ResourceObject | None,
        met: Arguments | None = None,
    ) -> None:
        """Note what was found out about an object, such as that it has `met` its arguments. No provider is called."""
        address = client.address
        stored = self._stored(client, provider, current, settled=True, met=met) if current else None
        known = self._recorder.state.objects.get(address)
        if stored != known or (stored and known and stored.applied != known.applied):
            await self._recorder.record({address: stored})

    async def create(
        self,
        client: ResourceClient,
        change: Change,
        planned: Reply,
        arguments: Arguments,
        settings: Callable[[Provisioner, Value], Settings],
        *,
        restoring: bool = False,
    ) -> ResourceObject:
        """If an object is at the address, it is put aside once the new one exists.

        With `restoring` that object is gone. Its record stays if the create is refused, as the reads may have erred.
        """
        address, stored = client.address, self._recorder.state.objects.get(client.address)
        old = None if restoring else stored
        require_allowed(client, change, Action.REPLACE if old else Action.CREATE)
        provisioners = [p for p in client.block.provisioners if p.when == "create"] if client.block else []
        await self._intend(address, "create", Action.CREATE, planned.value)
        if restoring:
            await self._recorder.record({address: None})  # Should the create never answer, an import needs the room.

        async def provision(created: ResourceObject, progress: Progress) -> ResourceObject:
            value = created.marked(client.schema.block)
            progress.identify(value)
            while provisioners:
                try:
                    await self._provision(address, provisioners[:1], lambda provisioner: settings(provisioner, value))
                except Interrupted:
                    raise
                except Error as error:
                    raise ScriptFailed(error.diagnostics, partial(resume, created)) from None
                del provisioners[0]
                if not provisioners:
                    await self.store(client, change.provider, created)
            if address not in self.created:
                self.created.add(address)
                self._outcome.added.append(address)
            return created

        async def resume(created: ResourceObject) -> ResourceObject:
            with self._phase.announcing(address, "create") as progress:
                return await provision(created, progress)

        with self._phase.announcing(address, "create") as progress:
            try:
                written = await client.write(None, planned, arguments)
                if not written.current and self._phase.run.stopping.is_set():
                    raise Error.of(written.errors)  # Stopped in the middle of a request, a provider cannot know.
            except Error as error:
                raise Error.of([*error.diagnostics, *in_doubt(address).diagnostics]) from None
            results = self._records(address, Action.CREATE if written.current else Action.NOOP, planned.value)
            if restoring:
                results[address] = stored
            if created := written.current:
                # Until its provisioners have run, it is not what was asked for.
                unfinished = replace(created, tainted=created.tainted or bool(provisioners))
                results[address] = self._stored(client, change.provider, unfinished, settled=True, met=arguments)
                if old and not change.skip_destroy:
                    self._deposed[address] = replace(address, deposed=os.urandom(4).hex())
                    results[self._deposed[address]] = replace(old, create_before_destroy=change.create_before_destroy)
            await self._recorder.record(results, address)
            if written.current is None:
                raise Refused(written.errors)
            if old and change.skip_destroy:
                self._outcome.forgotten.append(address)
            created = _succeeded(written)
            if provisioners:
                await self._hooks.before_provisioners(client, created)
            return await provision(created, progress)

    async def update(
        self,
        client: ResourceClient,
        change: Change,
        current: ResourceObject,
        prior: ResourceObject,
        planned: Reply,
        arguments: Arguments,
        *,
        completing: bool = False,
    ) -> ResourceObject:
        """`prior` is what the provider is told the object is, and `current` what was really read.

        With `completing` it writes the configuration once more after this run's create, and counts as part of that.
        """
        address = client.address
        assert address in self.created or not completing
        require_allowed(client, change, Action.CREATE if completing else Action.UPDATE)
        await self._intend(address, "update", Action.UPDATE, planned.value)
        with self._phase.announcing(address, "update", plain_id(change.before)):
            if same(planned.value, prior.value):  # Only what is sensitive changes.
                written = Written(replace(current, sensitive=arguments.sensitive), [])
            else:
                written = await client.write(prior, planned, arguments)
            result = current if written.current is None or written.current is prior else written.current
            unchanged = written.errors and (result is current or same(result.value, prior.value))
            results = self._records(address, Action.NOOP if unchanged else Action.UPDATE, result.value)
            results[address] = self._stored(client, change.provider, result, settled=not written.errors, met=arguments)
            await self._recorder.record(results, address)
            self._phase.run.secrets.study(result.marked(client.schema.block))
            if written.errors:
                raise Refused(written.errors)
            updated = _succeeded(written)
        if address not in self.created and address not in self._updated:
            self._updated.add(address)
            self._outcome.changed.append(address)
        return updated

    async def delete(
        self, client: ResourceClient, change: Change, provisioners: Iterable[Provisioner], namespace: Namespace
    ) -> None:
        require_allowed(client, change, Action.REPLACE if change.action is Action.REPLACE else Action.DELETE)
        if change.skip_destroy:
            return  # The new object's record takes its place, so a create that fails forgets nothing.
        if client.address in self._deposed:
            client = replace(client, address=self._deposed[client.address])
        address, nothing = client.address, Null(client.schema.block.type)
        current = self.current(client)
        assert current
        value = current.marked(client.schema.block)
        with self._phase.announcing(address, "delete", plain_id(value), change.moved_from if change.evicted else None):
            if not current.tainted and not address.deposed and address not in self._provisioned:
                on_destroy = [provisioner for provisioner in provisioners if provisioner.when == "destroy"]
                scope = destroy_scope(namespace, address, value)
                await self._provision(address, on_destroy, lambda p: usable_settings(p, address, namespace, scope))
                self._provisioned.add(address)
            await self._intend(address, "delete", Action.REPLACE, nothing)
            private = change.private if change.action is Action.DELETE else current.private
            written = await client.write(current, Reply(nothing, private, current.identity), Arguments(nothing))
            left = self._stored(client, change.provider, written.current, settled=False) if written.current else None
            results = self._records(address, Action.NOOP if left else Action.REPLACE, nothing)
            await self._recorder.record({**results, address: left}, address)
            if written.errors:
                raise Refused(written.errors)
        self._outcome.destroyed.append(address)

    async def _intend(
        self, address: Instance, call: Literal["create", "update", "delete"], action: Action, planned: Value
    ) -> None:
        self._phase.refuse_if_stopping()
        await self._recorder.intend(address, call)
        if records := self._hooks.records(address, action, planned, done=False):
            await self._recorder.record(records)

    def _records(self, address: Instance, done: Action, value: Value) -> dict[Instance, StoredObject | None]:
        return dict(self._hooks.records(address, done, value, done=True))

    def _stored(
        self,
        client: ResourceClient,
        provider: ProviderConfig,
        current: ResourceObject,
        *,
        settled: bool,
        met: Arguments | None = None,
    ) -> StoredObject:
        """A `settled` object meets its configuration, and so takes its place in the order from there."""
        address, graph = client.address, self._phase.graph
        base = self._recorder.state.objects.get(address) or StoredObject(provider, b"")
        if settled and address.resource.mode == "managed":
            base = graph.with_order(base, address.block)
            if met:
                base = replace(base, applied=settled_record(self._recorder.state.memory, client.schema.block, met))
        return encode(self._hooks.remembered(client, current), client.schema, base)

    async def _provision(
        self, address: Instance, provisioners: list[Provisioner], evaluate: Callable[[Provisioner], Settings]
    ) -> None:
        run = self._phase.run

        def say(kind: str, stage: Literal["start", "progress", "complete", "errored"], line: str = "") -> None:
            run.emit(Provisioning(address, stage, run.secrets.hide(line), kind))

        for provisioner in provisioners:
            self._phase.refuse_if_stopping()
            settings, connection = evaluate(provisioner)
            say(kind := provisioner.type, "start")
            surroundings = run.directory, run.environment, partial(say, kind, "progress"), run.stopping
            self.provisioners_begun += 1
            try:
                if kind == "local-exec":
                    await run_local_exec(settings, *surroundings)
                else:
                    from standfast.providers.provisioners.remote import run_remote

                    await run_remote(kind, settings, connection, *surroundings)
                say(kind, "complete")
            except Error as error:
                say(kind, "errored")
                error.diagnostics = [
                    replace(d, range=provisioner.range, address=str(address))
                    for d in run.secrets.redact(error.diagnostics)
                ]
                if not provisioner.continue_on_failure:
                    raise
                self._phase.report(as_warnings(error.diagnostics))
            finally:
                self.provisioners_ended += 1


def _succeeded(written: Written) -> ResourceObject:
    if written.errors or written.current is None:
        raise Error.of(written.errors)
    return written.current
