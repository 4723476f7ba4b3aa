"""The gated replacements that may still be made definite, and where their values come from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from standfast.addresses import ConfigResource, Instance
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change, Gate


def unprotected_gates(phase: Phase, changes: Mapping[Instance, Change]) -> Iterator[tuple[Change, Gate]]:
    for address, change in changes.items():
        if change.gate and change.action is Action.REPLACE:
            block = phase.configuration.block(address.block)
            if block and not block.prevent_destroy:
                yield change, change.gate


def deletable_gates(phase: Phase, changes: Mapping[Instance, Change]) -> Iterator[tuple[Change, Gate]]:
    """The gated replacements whose delete could come before the value is known."""
    return ((change, gate) for change, gate in unprotected_gates(phase, changes) if not change.create_before_destroy)


def sources_of(change: Change, gate: Gate) -> frozenset[ConfigResource]:
    """The blocks that the gated values come from."""
    origins = (origin for path in gate.paths for origin in change.unknown_inputs.get(str(path[0]), ()))
    return frozenset(origin.subject.block for origin in origins if isinstance(origin.subject, Instance))
