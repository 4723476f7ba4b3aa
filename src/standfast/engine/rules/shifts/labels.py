"""What the users of a row's objects call them, as a table does that has each password under a member's name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from standfast.addresses import Key
from standfast.engine.nodes import Node
from standfast.engine.plan.model import Action
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.likeness import document
from standfast.engine.rules.shifts.rows import Table
from standfast.engine.rules.text_index import TextIndex
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.providers.lifecycle.difference import strings

_SHORTEST = 4
# A map with more entries is a table of members, and not the fields of one.
_MOST_FIELDS = 8


class Labels(Struct):
    # For each row whose values a stored object or output holds: the text that stands beside them there.
    texts: dict[Key, str]
    # The rows with such a user that this plan changes.
    changing: set[Key]


def labels_of(table: Table, plan_pass: PlanPass) -> Labels:
    lines = TextIndex[tuple[str, bool]]()
    for value, keys, changes in _users(table, plan_pass):
        for line, label in _lines(value, keys):
            lines.add((f"{label}\n{line}".casefold(), changes), [line])
    values = {key: {text for it in table.stored(key).values() for text in strings(it.stored(()))} for key in table.rows}
    counts, labels = Counter(text for texts in values.values() for text in texts), Labels({}, set())
    for key, texts in values.items():
        own = (text for text in texts if counts[text] == 1 and len(text) >= _SHORTEST)
        if found := {entry for text in own for entry in lines.holding(text)}:
            labels.texts[key] = "\n".join(label for label, _ in found)
            labels.changing.update(key for _, changes in found if changes)
    return labels


def _users(table: Table, plan_pass: PlanPass) -> Iterator[tuple[Value, str, bool]]:
    """Each one's stored value, its string keys, and whether it may change."""
    blocks = {column.block for column in table.keyed_by}
    using, names = plan_pass.phase.graph.downstream(map(Node.of, blocks)), set(map(str, blocks))
    for address, place in plan_pass.places.items():
        stored = plan_pass.inventory.state.objects.get(address)
        was_a_user = stored and not names.isdisjoint(stored.dependencies)
        if address.block not in blocks and (was_a_user or Node.of(address.block) in using):
            keys = "\n".join(key for key in address.keys if isinstance(key, str))
            yield place.stored(()), keys, place.change.action is not Action.NOOP
    for name, output in plan_pass.inputs.stored.outputs.items():
        if all(Node("output", (), name) in nodes for nodes in (using, plan_pass.passed)):
            yield output.value, "", not same(output.value, unmark_deep(plan_pass.namespace.output((), name))[0])


def _lines(value: Value, label: str) -> Iterator[tuple[str, str]]:
    """Each line of each string, with the keys or the [section] above it and the fields beside it."""
    if isinstance(value, str):
        inner, heading = document(value), ""
        if inner is not None:
            yield from _lines(inner, label)
        for line in value.splitlines() if inner is None else ():
            yield line, f"{label}\n{heading}"
            heading = line if line.lstrip().startswith("[") else heading
    elif isinstance(value, dict):
        fields = [it for it in value.values() if isinstance(it, str) and document(it) is None and "\n" not in it]
        beside = "\n".join([label, *(fields if len(fields) <= _MOST_FIELDS else ())])
        for key, item in value.items():
            yield from _lines(item, f"{beside}\n{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _lines(item, label)
