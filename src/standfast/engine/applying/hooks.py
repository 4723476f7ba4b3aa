"""Where the rules come into an apply."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

from msgspec import Struct

from standfast.addresses import Instance
from standfast.engine.assessment import Assessment
from standfast.engine.plan.model import Action, Change
from standfast.engine.schedule.schedule import Stall
from standfast.engine.schedule.steps import Job, Step
from standfast.language.values.model import Value
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.resource_object import ResourceObject
from standfast.state.model import StoredObject


class Write(Struct):
    """A create or an update that the provider has made. `before` is None for a create."""

    client: ResourceClient
    change: Change
    arguments: Arguments
    before: ResourceObject | None
    planned: Value
    result: ResourceObject
    # The create is of an object that vanished during this apply.
    restoring: bool = False


class ApplyHooks(Protocol):
    # For a new object, the deleted one whose name it takes.
    namesakes: Mapping[Instance, Instance]

    def ordered(self, jobs: list[Job]) -> list[Job]:
        """The jobs, with any waits that the rules add or narrow."""

    async def perform(self, step: Step) -> None:
        """Run a step, with what the rules do around it."""

    async def resolve(self, stall: Stall) -> None:
        """No step can start, as deletes and gates wait for one another, or the rules hold some back."""

    def when_quiet(self) -> None:
        """Steps are running, and none has ended for a while. One may be polling for what the rules hold back."""

    async def after_schedule(self) -> None: ...

    def close(self) -> None:
        """End what is still under way, even after a bug."""

    async def plan_update(
        self, client: ResourceClient, current: ResourceObject, arguments: Arguments
    ) -> tuple[Assessment, Arguments]:
        """What an object that stays needs, and the arguments to write."""

    def before_create(self, client: ResourceClient, change: Change, arguments: Arguments) -> None: ...

    async def before_update(
        self, client: ResourceClient, change: Change, assessment: Assessment, arguments: Arguments
    ) -> None: ...

    async def before_provisioners(self, client: ResourceClient, created: ResourceObject) -> None:
        """An object has been created and stored, and its provisioners are about to run."""

    async def after_write(self, write: Write) -> ResourceObject:
        """It gives the object as its dependents are to see it. None of them starts until then."""

    def stays(self, address: Instance, arguments: Arguments, value: Value) -> None:
        """An object that was not created, or a data source, has its value."""

    def referenced(self, client: ResourceClient, visible: ResourceObject, value: Value) -> Value:
        """What references to the object give. `value` is the object with its marks."""

    def remembered(self, client: ResourceClient, current: ResourceObject) -> ResourceObject:
        """The object as it is to be stored."""

    def records(
        self, address: Instance, action: Action, value: Value, *, done: bool
    ) -> Mapping[Instance, StoredObject]:
        """Other objects to store before a call to a provider, or with its result."""
