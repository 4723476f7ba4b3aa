"""Locals that come out the same in every instance of a module, and are evaluated for the first alone."""

from __future__ import annotations

from collections.abc import Callable

from standfast.language.evaluate.expression import is_pure
from standfast.language.evaluate.references import Reference, references
from standfast.language.evaluate.scope import Scope
from standfast.language.hcl.nodes import Expression
from standfast.language.values.model import Value


class SharedLocals:
    def __init__(self) -> None:
        # None where the result may differ although the inputs are the same.
        self._inputs: dict[object, list[Reference] | None] = {}
        self._last: dict[object, tuple[list[Value], Value]] = {}

    def value(self, expression: Expression, scope: Scope, evaluate: Callable[[Expression, Scope], Value]) -> Value:
        if (key := (scope.module, expression)) not in self._inputs:
            named = references(expression)
            plain = all(reference.kind in ("var", "local", "path") for reference in named)
            self._inputs[key] = named if plain and is_pure(expression) else None
        if (inputs := self._inputs[key]) is None:
            return evaluate(expression, scope)
        given, last = [part_used(reference, scope) for reference in inputs], self._last.get(key)
        if not last or not all(map(_identical, given, last[0])):
            last = self._last[key] = given, evaluate(expression, scope)
        return last[1]


def part_used(reference: Reference, scope: Scope) -> Value:
    """`var.settings.zones` may be the same in every instance, though `var.settings` is not."""
    value = scope.resolve(reference)
    for step in reference.path:
        if not (isinstance(value, dict) and isinstance(step, str) and step in value):
            break
        value = value[step]
    return value


def _identical(one: Value, other: Value) -> bool:
    """Collections are not compared, as that would cost as much as is saved."""
    return one is other or (type(one) is type(other) and type(one) in (str, int) and one == other)
