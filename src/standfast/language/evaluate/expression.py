"""The value of an expression."""

from __future__ import annotations

from msgspec.structs import replace

from standfast.diagnostics import Diagnostic, Error
from standfast.language.evaluate.compiler import Compiler
from standfast.language.evaluate.failure import Failure
from standfast.language.evaluate.scope import Code, Scope
from standfast.language.evaluate.size import check_extent, too_deep
from standfast.language.hcl.nodes import Expression, Literal
from standfast.language.values.model import Value


def evaluate(expression: Expression, scope: Scope) -> Value:
    if type(expression) is Literal:
        return expression.value
    cache: dict[frozenset[str], Code] = vars(expression).setdefault("compiled", {})
    try:
        code = cache.get(scope.bound)
        if code is None:
            code = cache[scope.bound] = Compiler(scope.bound).whole(expression)
        value = code(scope)
        if type(value) is not str:
            check_extent(value, expression.range)
    except Failure as failure:
        raise Error.of(with_values(each, expression, scope) for each in failure.diagnostics()) from None
    except RecursionError:
        raise too_deep(expression.range) from None
    return value


def is_pure(expression: Expression) -> bool:
    """Whether it calls no function that may give another result for the same arguments."""
    bound = frozenset(["count", "each"])
    return Compiler(bound).names_used(expression) <= bound


def with_values(diagnostic: Diagnostic, expression: Expression, scope: Scope) -> Diagnostic:
    """The diagnostic, with what the names at fault stood for."""
    from standfast.language.evaluate.involved import involved

    return replace(diagnostic, values=involved(expression, scope, diagnostic.range or expression.range))
