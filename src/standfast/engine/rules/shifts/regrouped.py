"""Whether a value that is made from a list's gated objects changes even if they are all kept.

Where nothing shows whose each object is, that may be the only sign that the list's members have changed places.
"""

from __future__ import annotations

from standfast.addresses import Instance
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.as_if_kept import AsIfKept
from standfast.engine.rules.likeness import document
from standfast.engine.rules.shifts.rows import Table
from standfast.language.values.model import NULL, Value
from standfast.providers.lifecycle.difference import leaves, part_at


def is_regrouped(table: Table, plan_pass: PlanPass) -> bool:
    kept, blocks = AsIfKept(plan_pass), {column.block for column in table.keyed_by}
    for place in plan_pass.places.values():
        names = [
            name
            for name, origins in place.change.unknown_inputs.items()
            if any(isinstance(it.subject, Instance) and it.subject.block in blocks for it in origins)
        ]
        arguments = kept.arguments(place) if names and place.current else NULL
        if any(_differs(place.stored((name,)), part_at(arguments, (name,))) for name in names):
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
