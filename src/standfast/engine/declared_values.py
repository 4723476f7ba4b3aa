"""What the declaration of a variable or an output does to its value: the default, the type and the marks."""

from __future__ import annotations

from standfast.diagnostics import Error, Range
from standfast.language.config.model import Output, Variable
from standfast.language.evaluate.constraints import conform
from standfast.language.values.convert import ConversionError
from standfast.language.values.model import EPHEMERAL, SENSITIVE, Null, Value, flags, mark, unmark


def variable_value(variable: Variable, given: Value | None, place: Range) -> Value:
    """`place` is where the value was given, or would have been."""
    if given is None or (isinstance(unmark(given)[0], Null) and not variable.nullable):
        if variable.default is None:
            raise _missing(variable, place, given is None)
        value = variable.default
    else:
        value = _conformed(given, variable, f'variable "{variable.name}"', place)
    if flags(value) & EPHEMERAL and not variable.ephemeral:
        detail = (
            f'The variable "{variable.name}" is given an ephemeral value, so it must be declared with '
            "`ephemeral = true`."
        )
        raise Error("Ephemeral value not allowed", detail, place)
    return mark(value, variable.marks)


def output_value(output: Output, given: Value, *, in_root: bool) -> Value:
    """It does not have the output's own marks yet."""
    value = _conformed(given, output, f'output "{output.name}"', output.value.range)
    if flags(value) & EPHEMERAL and not output.ephemeral:
        cure = (
            "A root module's outputs are stored, so they cannot." if in_root else "Declare it with `ephemeral = true`."
        )
        raise Error("Ephemeral value not allowed", f"This output holds an ephemeral value. {cure}", output.value.range)
    if flags(value) & SENSITIVE and in_root and not output.sensitive:
        detail = "This output holds a sensitive value. If you mean to export it, declare it with `sensitive = true`."
        raise Error("Output refers to sensitive values", detail, output.range)
    return value


def _missing(variable: Variable, place: Range, absent: bool) -> Error:
    if absent:
        detail = (
            f'The variable "{variable.name}" has no default. Give it a value with -var, -var-file or '
            f"TF_VAR_{variable.name}."
        )
        return Error("No value for required variable", detail, place)
    return Error(
        "Required variable not set", f'The variable "{variable.name}" may not be null, and has no default.', place
    )


def _conformed(value: Value, declared: Variable | Output, what: str, place: Range) -> Value:
    try:
        return conform(value, declared.type, declared.defaults)
    except ConversionError as error:
        hidden = declared.marks or flags(value) & (SENSITIVE | EPHEMERAL)
        reason = "it does not have the declared type" if hidden else error
        summary = "Invalid value for input variable" if isinstance(declared, Variable) else "Invalid output value"
        raise Error(summary, f"The value is not suitable for the {what}: {reason}.", place) from None
