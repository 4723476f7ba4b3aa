"""A local, a variable, an output or a `for_each` has one value in all the rounds of an apply, even with `uuid()`."""

from __future__ import annotations

from collections.abc import Callable

from msgspec.structs import replace

from standfast.addresses import ModuleInstance
from standfast.engine.shared_locals import part_used
from standfast.language.evaluate.expression import is_pure
from standfast.language.evaluate.references import references
from standfast.language.evaluate.scope import Scope
from standfast.language.hcl.nodes import Expression
from standfast.language.values.model import Value, is_known


class DrawnValues:
    def __init__(self) -> None:
        self._may_draw: dict[Expression, bool] = {}
        self._first: dict[tuple[ModuleInstance, Expression], tuple[list[Value], Value]] = {}

    def first(
        self,
        module: ModuleInstance,
        expression: Expression,
        scope: Scope,
        evaluate: Callable[[Expression, Scope], Value],
    ) -> Value:
        """The value that an earlier round got from the same inputs, or else a new one."""
        value = evaluate(expression, scope)
        if expression not in self._may_draw:
            self._may_draw[expression] = not is_pure(expression)
        if not self._may_draw[expression] or not is_known(value):
            return value
        # What is drawn is unknown to a plan, even in a template. The rest follows a file that has changed.
        if is_known(planned := evaluate(expression, _as_in_a_plan(scope))):
            return value
        inputs = [part_used(each, scope) for each in references(expression) if each.kind not in ("count", "each")]
        inputs.append(planned)
        if (earlier := self._first.get((module, expression))) and earlier[0] == inputs:
            return earlier[1]
        self._first[module, expression] = inputs, value
        return value

    def clear(self) -> None:
        self._first.clear()


def _as_in_a_plan(scope: Scope) -> Scope:
    inner = scope.bind({})
    inner.functions, inner.memo = replace(scope.functions, applying=False), None
    return inner
