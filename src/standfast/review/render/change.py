"""One object's change: its diff, and the sentences that go above it."""

from __future__ import annotations

from collections.abc import Sequence
from heapq import nsmallest

from standfast.addresses import Instance, key_text, module_text
from standfast.engine.plan.model import Action, Change, Gate, Note
from standfast.language.schema.model import BlockSchema
from standfast.language.values.model import Origin
from standfast.language.values.paths import path_text
from standfast.language.values.quoting import quote
from standfast.review.render.block_diff import body_lines
from standfast.review.render.lines import Line
from standfast.review.render.notes import note_lines
from standfast.review.render.ranges import object_name
from standfast.review.render.style import some_of
from standfast.review.render.value_diff import Place, present

_NAMED = 3
_SIGNS = {Action.CREATE: "+", Action.READ: "<=", Action.UPDATE: "~", Action.DELETE: "-", Action.FORGET: "."}
_PREDICATES = {
    Action.CREATE: "will be created",
    Action.READ: "will be read during apply",
    Action.UPDATE: "will be updated in-place",
    Action.REPLACE: "must be replaced",
    Action.DELETE: "will be destroyed",
    Action.FORGET: "will no longer be managed by Standfast, but will not be destroyed",
    Action.NOOP: "will be imported",
}
_REPLACE_PREDICATES = {
    "replace_because_tainted": "is tainted, so must be replaced",
    "replace_by_request": "will be replaced, as requested",
    "replace_by_triggers": "will be replaced due to changes in replace_triggered_by",
}
_REASONS = {
    "read_because_config_unknown": "config refers to values not yet known",
    "read_because_dependency_pending": "depends on a resource or a module with changes pending",
    "read_because_check_nested": "config will be reloaded to verify a check block",
}


def change_lines(change: Change, schema: BlockSchema) -> list[Line]:
    """The diff of one change, from `resource "type" "name" {` to `}`. It is masked, and has no control characters."""
    before = present(change.before)
    after = before if change.action is Action.FORGET else present(change.after)
    place = Place(
        forcing=change.replace_paths if change.action is Action.REPLACE else (),
        remark="forces replacement if it changes" if change.gate else "forces replacement",
        whole=change.importing is not None,
        fading=after is None,
    )
    return object_lines(change.address, action_sign(change), body_lines(schema, before, after, place))


def object_lines(address: Instance, sign: str, body: list[Line]) -> list[Line]:
    resource = address.resource
    header = (
        f"{'resource' if resource.mode == 'managed' else resource.mode} {quote(resource.type)} {quote(resource.name)}"
    )
    return [Line(0, sign, header + " {"), *body, Line(0, "", "}")] if body else [Line(0, sign, header + " {}")]


def action_sign(change: Change) -> str:
    """In a conditional replacement, a question mark stands for the destroy that may not happen."""
    if change.action is not Action.REPLACE:
        return _SIGNS.get(change.action, "")
    if change.skip_destroy:
        return "./+"
    destroy = "?" if change.gate else "-"
    return f"+/{destroy}" if change.create_before_destroy else f"{destroy}/+"


def headline(change: Change, subject: str = "") -> str:
    """What happens to the object, or to the objects that `subject` names."""
    subject = subject or object_name(change.known_as)
    if change.action is Action.NOOP and change.moved_from:
        return f"{change.moved_from} has moved to {subject}"
    if change.gate and change.action is Action.REPLACE:
        return f"{subject}: replace {condition(change.gate)}"
    if change.gate:
        return f"{subject} will be updated in-place {condition(change.gate)}"
    if change.reason == "replace_by_triggers" and not change.triggered_by:
        return f"{subject} {_PREDICATES[change.action]}"  # Its note says what an earlier apply left due.
    return f"{subject} {_REPLACE_PREDICATES.get(change.reason or '') or _PREDICATES[change.action]}"


def condition(gate: Gate) -> str:
    if gate.waits_for_nothing:
        return "only if its provider cannot make the update"
    if gate.parents and not (gate.paths or gate.triggers):
        return f"only if it is in the way of replacing {gate.parents[0]}"
    names = [f"`{path_text(path)}`" for path in gate.paths[:_NAMED]] + [str(one) for one in gate.triggers[:_NAMED]]
    return f"only if {some_of(names, len(gate.paths) + len(gate.triggers), 'or')} changes"


class Remarks:
    """The lines in brackets under a headline. It remembers the sets of origins that many changes share."""

    def __init__(self) -> None:
        self._first_origins: dict[frozenset[Origin], list[str]] = {}
        self._advised: set[str] = set()

    def note_lines(self, note: Note) -> list[str]:
        """A block that serves several objects is printed once."""
        first, *block = note_lines(note)
        if block and note.advice in self._advised:
            return [f"{first} the block above"]
        self._advised.add(note.advice)
        return [first, *block]

    def of(self, changes: Sequence[Change]) -> list[str]:
        """For one change, or several that are the same."""
        change, remarks = changes[0], []
        if reason := _reason(change, several=len(changes) > 1):
            remarks.append(reason)
        if change.address.deposed:
            remarks.append("left over from a partially-failed replacement of this instance")
        if change.delete_postponed:
            remarks.append("the old object is destroyed in a later round, after the postponed ones that use it")
        if change.moved_from and change.action is not Action.NOOP and not change.evicted:
            remarks.append(f"moved from {change.moved_from}")
        if change.importing and change.action is not Action.NOOP:
            remarks.append(f"imported from {quote(change.importing.id)}" if change.importing.id else "imported first")
        if change.generated_config:
            remarks.append("config will be generated")
        if change.importing and change.destroys:
            remarks.append("this will destroy the imported resource")
        if change.gate:
            remarks += self._origins(changes, change.gate)
            updated = change.gate.otherwise is Action.UPDATE
            also = change.replaced_if_refused and not change.gate.waits_for_nothing
            unless = ", unless its provider cannot make that update" if also else ""
            remarks.append(f"otherwise it is updated in-place{unless}" if updated else "otherwise it is kept as it is")
        return remarks

    def _origins(self, changes: Sequence[Change], gate: Gate) -> list[str]:
        remarks = []
        for name in list(dict.fromkeys(str(path[0]) for path in gate.paths if path))[:_NAMED]:
            sets = {change.unknown_inputs.get(name, frozenset()) for change in changes}
            origins = sets.pop() if len(sets) == 1 else frozenset[Origin]().union(*sets)
            if origins not in self._first_origins:
                self._first_origins[origins] = [str(origin) for origin in nsmallest(_NAMED, origins, _origin_order)]
            if origins:
                remarks.append(f"`{name}` waits for {some_of(self._first_origins[origins], len(origins))}")
        return remarks


def _origin_order(origin: Origin) -> tuple[object, ...]:
    subject = origin.subject
    return (0, subject) if isinstance(subject, str) else (1, subject.order(), origin.attribute)


def _reason(change: Change, *, several: bool) -> str:
    address = change.address
    if change.forgets_old:
        return "destroy = false is set, so the old object is forgotten, and not destroyed"
    if change.action is Action.FORGET:
        return "destroy = false is set in the configuration"
    if change.evicted:
        return "because its member is no longer in the list"
    match change.reason:
        case "delete_because_no_resource_config":
            return f"because {address.resource} is not in configuration"
        case "delete_because_no_move_target":
            return f"because {change.moved_from} was moved to {address}, which is not in configuration"
        case "delete_because_no_module":
            return (
                f"because {'each module instance' if several else module_text(address.module)} is not in configuration"
            )
        case "delete_because_enabled_false":
            return "because enabled is false"
        case "delete_because_count_index":
            return f"because {'each index' if several else f'index {key_text(address.key)}'} is out of range for count"
        case "delete_because_each_key":
            return f"because {'each key' if several else f'key {key_text(address.key)}'} is not in for_each map"
        case "delete_because_wrong_repetition" if address.key is None:
            return "because resource uses count or for_each"
        case "delete_because_wrong_repetition":
            return f"because resource does not use {'count' if isinstance(address.key, int) else 'for_each'}"
    return _REASONS.get(change.reason or "", "")
