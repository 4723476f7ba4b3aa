"""Whether a value that is made from a list's gated objects changes even if they are all kept.

Where nothing shows whose each object is, that may be the only sign that the list's members have changed places.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from standfast.addresses import Instance
from standfast.diagnostics import Error
from standfast.engine.namespace import Namespace
from standfast.engine.planning.place import Place
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.likeness import document
from standfast.engine.rules.shifts.rows import Table
from standfast.engine.rules.stand_ins import filled
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value, is_known
from standfast.providers.lifecycle.difference import leaves, part_at


def is_regrouped(table: Table, plan_pass: PlanPass) -> bool:
    phase, blocks = plan_pass.phase, {column.block for column in table.keyed_by}

    def as_before(address: Instance) -> Value | None:
        value = plan_pass.values.get(address)
        if value is None or is_known(value):
            return value
        stored = phase.stored_value(plan_pass.inventory.state, address)
        return filled(value, None if stored is None else unmark_deep(stored)[0], "new", lambda old: old)

    def changes(place: Place, names: list[str], namespace: Namespace) -> Iterator[bool]:
        assert place.client.block
        with suppress(Error):
            arguments = phase.arguments(place.address, place.client.block, namespace).value
            yield from (_differs(place.stored((name,)), part_at(arguments, (name,))) for name in names)

    namespace = phase.namespace(as_before)
    for place in plan_pass.places.values():
        names = [
            name
            for name, origins in place.change.unknown_inputs.items()
            if any(isinstance(it.subject, Instance) and it.subject.block in blocks for it in origins)
        ]
        if names and place.current and any(changes(place, names, namespace)):
            return True
    return False


def _differs(old: Value, new: Value) -> bool:
    """In a string or a whole number that both have. The provider may have added others."""
    for path, leaf in leaves(new):
        was = part_at(old, path)
        if type(leaf) in (str, int) and type(was) is type(leaf) and was not in ("", leaf):
            before, after = document(was), document(leaf)
            if before is None or after is None or _differs(before, after):
                return True
    return False
