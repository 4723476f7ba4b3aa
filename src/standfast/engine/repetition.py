"""`count`, `for_each` and `enabled`."""

from __future__ import annotations

from collections.abc import Callable, Sized
from typing import TypeAlias

from standfast import limits
from standfast.addresses import ANY_KEY, Instance, Key, ModuleInstance
from standfast.diagnostics import Error, Range
from standfast.language.config.model import ModuleCall, ResourceBlock
from standfast.language.hcl.nodes import Expression
from standfast.language.values import model as values
from standfast.language.values.convert import ConversionError, convert
from standfast.language.values.model import Null, ObjectValue, SetValue, TupleValue, Unknown, Value
from standfast.language.values.text import type_text
from standfast.language.values.types import BOOL, NUMBER, STRING, Primitive

Repeated: TypeAlias = ResourceBlock | ModuleCall
# For each instance key, the names that are bound in it.
Expansion: TypeAlias = dict[Key, dict[str, Value]]
ANY_EACH: dict[str, Value] = {"each": ObjectValue(key=Unknown(STRING), value=Unknown())}


class UnknownRepetition(Error):
    def __init__(self, argument: str, expression: Expression, value: Value) -> None:
        self.origins = values.origins_of(value)
        sources = ", ".join(sorted(map(str, self.origins))[:3])
        super().__init__(
            f"Invalid {argument} argument",
            f'The "{argument}" value depends on {sources or "values"}, which only apply will tell, so the instances '
            "cannot be listed yet. Derive the keys from values in the configuration, or first apply what they "
            "depend on with -target.",
            expression.range,
        )


def only_from_calls(origins: frozenset[values.Origin]) -> bool:
    """A call such as timestamp() is unknown in every plan, and an object only until it is applied."""
    return bool(origins) and not any(isinstance(origin.subject, Instance) for origin in origins)


def expand(block: Repeated, evaluate: Callable[[Expression], Value]) -> Expansion:
    if block.count:
        return {
            index: {"count": ObjectValue(index=index)} for index in range(_count(block.count, evaluate(block.count)))
        }
    if block.for_each:
        return expand_each(block.for_each, evaluate(block.for_each))
    return {} if block.enabled and not _setting("enabled", block.enabled, evaluate(block.enabled), BOOL) else {None: {}}


def expand_each(for_each: Expression, value: Value) -> Expansion:
    return each_bindings(_members(for_each, value))


def provider_key(expression: Expression, value: Value) -> str:
    return str(_setting("provider", expression, value, STRING))


def each_bindings(members: dict[str, Value]) -> Expansion:
    return {key: {"each": ObjectValue(key=key, value=members[key])} for key in sorted(members)}


def unknown_bindings(block: Repeated) -> dict[str, Value]:
    """The names of any one instance."""
    if block.count:
        return {"count": ObjectValue(index=Unknown(NUMBER))}
    return dict(ANY_EACH) if block.for_each else {}


def gather(block: Repeated, instances: dict[Key, Value]) -> Value:
    """The value of a whole resource or module call."""
    if block.count:
        return TupleValue(instances.values())
    return (
        ObjectValue({str(key): value for key, value in instances.items()})
        if block.for_each
        else instances.get(None, values.NULL)
    )


def _setting(argument: str, expression: Expression, marked: Value, wanted: Primitive) -> Value:
    def invalid(detail: str) -> Error:
        return Error(f"Invalid {argument} argument", f"This value {detail}.", expression.range)

    value, marks = values.unmark(marked)
    if marks:
        raise invalid(f"is {'sensitive' if marks & values.SENSITIVE else 'ephemeral'}, and the plan would give it away")
    try:
        value = convert(value, wanted)
    except ConversionError:
        raise invalid(f"must be a {wanted.name}") from None
    if isinstance(value, Unknown):
        raise UnknownRepetition(argument, expression, value)
    if isinstance(value, Null):
        raise invalid(f"is null; it must be a {wanted.name}")
    return value


def _count(expression: Expression, marked: Value) -> int:
    def invalid(detail: str) -> Error:
        return Error("Invalid count argument", f'The "count" value {detail}.', expression.range)

    value, marks = values.unmark(marked)
    if marks & values.EPHEMERAL:
        raise invalid("is ephemeral, and the number of instances has to be stored")
    try:
        value = convert(value, NUMBER)
    except ConversionError:
        raise invalid("must be a number") from None
    if isinstance(value, Unknown):
        raise UnknownRepetition("count", expression, value)
    if not isinstance(value, int) or value < 0:
        raise invalid(
            "is null; it must be a whole number" if isinstance(value, Null) else "must be a whole number, 0 or more"
        )
    if value > limits.INSTANCES:
        raise invalid(f"is over the limit of {limits.INSTANCES:,} instances")
    return value


def _members(expression: Expression, marked: Value) -> dict[str, Value]:
    def invalid(detail: str) -> Error:
        return Error("Invalid for_each argument", f'The "for_each" value {detail}.', expression.range)

    value, marks = values.unmark(marked)
    if marks:
        raise invalid(
            f"is {'sensitive' if marks & values.SENSITIVE else 'ephemeral'}, and its keys would show in addresses"
        )
    kind = type_text(values.type_of(value)).partition("(")[0] if not isinstance(value, dict | SetValue) else ""
    may_fit = isinstance(value, Unknown) and kind not in ("list", "tuple", "string", "number", "bool")
    if may_fit or (isinstance(value, SetValue) and not values.is_known(value)):
        raise UnknownRepetition("for_each", expression, value)
    if isinstance(value, Null):
        raise invalid("is null; it must be a map or a set of strings")
    if not isinstance(value, dict | SetValue):
        hint = " Use toset() to turn a list of strings into a set." if kind in ("list", "tuple") else ""
        raise Error(
            "Invalid for_each argument",
            f'The "for_each" value must be a map or a set of strings, not a {kind}.{hint}',
            expression.range,
        )
    if len(value) > limits.INSTANCES:
        raise invalid(f"is over the limit of {limits.INSTANCES:,} instances")
    if isinstance(value, dict):
        return value
    if not all(isinstance(member, str) for member in value):
        raise invalid("is a set, so it must hold only strings, and no null")
    return {str(member): member for member in value}


def is_open(module: ModuleInstance) -> bool:
    """Whether it stands for instances whose keys are not known yet."""
    return ANY_KEY in [key for _, key in module]


def refuse_too_many(found: Sized, place: Range) -> None:
    if len(found) > limits.INSTANCES:
        raise Error(
            "Too many instances",
            f"Over all module instances, this block is past the limit of {limits.INSTANCES:,}.",
            place,
        )
