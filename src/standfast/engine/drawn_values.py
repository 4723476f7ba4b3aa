"""A local, a variable or an output has one value in all the rounds of an apply, even if it calls `uuid()`."""

from __future__ import annotations

from standfast.addresses import ModuleInstance
from standfast.engine.shared_locals import part_used
from standfast.engine.uses import uses_of
from standfast.language.evaluate.references import references
from standfast.language.evaluate.scope import Scope
from standfast.language.hcl.nodes import Expression
from standfast.language.values.model import Value, is_known


class DrawnValues:
    def __init__(self) -> None:
        self._draws: dict[Expression, bool] = {}
        self._first: dict[tuple[ModuleInstance, Expression], tuple[list[Value], Value]] = {}

    def first(self, module: ModuleInstance, expression: Expression, scope: Scope, value: Value) -> Value:
        """The value that an earlier round got from the same inputs, or else this one."""
        if expression not in self._draws:
            # A file may have changed between the rounds.
            kinds = {use.kind for use in uses_of([expression])}
            self._draws[expression] = "function" in kinds and "file" not in kinds
        if not self._draws[expression] or not is_known(value):
            return value
        inputs = [part_used(each, scope) for each in references(expression) if each.kind not in ("count", "each")]
        if (earlier := self._first.get((module, expression))) and earlier[0] == inputs:
            return earlier[1]
        self._first[module, expression] = inputs, value
        return value

    def clear(self) -> None:
        self._first.clear()
