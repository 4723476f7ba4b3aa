"""What an existing object needs to meet its configuration."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TypeAlias

from msgspec import Struct

from standfast.engine.plan.model import Action, Note
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.client import Arguments, Attempt, ResourceClient
from standfast.providers.lifecycle.resource_object import ResourceObject


class Assessment(Struct):
    """`current` is what was really read. `prior` is that with held echoes undone: updates and dependents use it."""

    action: Action
    current: ResourceObject
    prior: ResourceObject
    attempt: Attempt
    notes: tuple[Note, ...] = ()
    # Recorded echoes that may or may not hold, as what is configured there is not known yet.
    awaited: tuple[Path, ...] = ()
    # Terraform, which holds no echo and makes no shift, would replace it.
    spared: bool = False
    # The arguments to write, if they are more than the configuration: they have the members that siblings own.
    arguments: Arguments | None = None
    # What the plan announced, if `attempt` leaves out some of those members after all.
    announced: Attempt | None = None


Assess: TypeAlias = Callable[[ResourceClient, ResourceObject, Arguments], Awaitable[Assessment]]
