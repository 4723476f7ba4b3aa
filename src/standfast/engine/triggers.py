"""`replace_triggered_by`: which object and attribute an entry names, and whether it fires."""

from __future__ import annotations

from collections.abc import Container, Iterator

from msgspec import Struct

from standfast.addresses import Instance, Resource
from standfast.diagnostics import Error
from standfast.engine.namespace import Namespace
from standfast.engine.plan.model import Action, Change
from standfast.language.config.model import ResourceBlock
from standfast.language.evaluate.references import references
from standfast.language.evaluate.scope import Scope
from standfast.language.hcl.nodes import GetAttribute, GetIndex, Step, Traversal
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import may_equal, part_at


class Trigger(Struct):
    """An empty path stands for any change to the object."""

    address: Instance
    path: Path


def triggers(
    namespace: Namespace,
    block: ResourceBlock,
    address: Instance,
    stored: Container[Instance] | None = None,
    scope: Scope | None = None,
) -> Iterator[Trigger]:
    """With `stored`, it is an error to name an instance that is neither declared nor among those."""
    for entry in block.replace_triggered_by:
        resource = triggering(entry)
        scope = scope or namespace.instance_scope(address)
        steps = entry.steps[2 if entry.root == "resource" else 1 :]
        path = tuple(step_value(namespace, step, scope) for step in steps)
        keys = namespace.expansion(address.module, resource)
        if steps and isinstance(steps[0], GetIndex):
            named = Instance(address.module, resource, str(path[0]) if str(path[0]) in keys else path[0])
            if named.key not in keys and stored is not None and named not in stored:
                raise Error("Invalid replace_triggered_by entry", f"There is no {named}.", entry.range)
            yield Trigger(named, path[1:])
        else:
            yield from (Trigger(Instance(address.module, resource, key), path) for key in keys)


def step_value(namespace: Namespace, step: Step, scope: Scope) -> str | int:
    """An attribute's name or a key, in an address that the configuration writes."""
    if isinstance(step, GetAttribute):
        return step.name
    key = namespace.evaluate(step.key, scope) if isinstance(step, GetIndex) else None
    if isinstance(key, bool) or not isinstance(key, str | int):
        raise Error(
            "Invalid key", "A key here must be a string or a whole number that is known and not sensitive.", step.range
        )
    return key


def triggering(entry: Traversal) -> Resource:
    for reference in references(entry):
        if reference.resource and reference.resource.mode == "managed":
            return reference.resource
    raise Error("Invalid replace_triggered_by entry", "Only managed resources can be named here.", entry.range)


def may_fire(trigger: Trigger, change: Change) -> bool:
    """Terraform's answer, for which an unknown is a change."""
    if change.id_doubted and trigger.path == ("id",):
        return False
    return change.action in (Action.UPDATE, Action.REPLACE) and differs(
        trigger, change.before, change.after, change.expected
    )


def must_fire(trigger: Trigger, change: Change) -> bool:
    """Of an entry that may fire, whether it does so however the unknowns come out."""
    if not change.gate and (change.action is Action.REPLACE or not trigger.path):
        return True
    return not may_equal(_watched(trigger, change.before), _watched(trigger, change.expected))


def fired(trigger: Trigger, change: Change, done: Action, value: Value) -> bool:
    """A replacement counts even if the attribute comes back equal, as ids that are made of names do.

    So does an object that went with its parent and was made again.
    """
    if done in (Action.REPLACE, Action.CREATE):
        return differs(trigger, change.before, change.after)
    return done is Action.UPDATE and differs(trigger, change.before, value)


def differs(trigger: Trigger, before: Value, *outcomes: Value) -> bool:
    return not trigger.path or not all(same(_watched(trigger, before), _watched(trigger, after)) for after in outcomes)


def _watched(trigger: Trigger, value: Value) -> Value:
    return unmark_deep(part_at(value, trigger.path))[0]
