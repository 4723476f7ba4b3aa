"""Remembering `prevent_destroy`, and the errors for what may not be destroyed."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from standfast.addresses import Instance, module_path_text, within
from standfast.diagnostics import Diagnostic
from standfast.engine.plan.model import Change
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.removals import Removals
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Marked, Value, is_known, mark
from standfast.language.values.paths import Path, path_text
from standfast.language.values.text import value_text
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.difference import part_at
from standfast.providers.lifecycle.resource_object import ResourceObject


def with_protection(current: ResourceObject, client: ResourceClient, *, remembering: bool) -> ResourceObject:
    """The object as it is to be stored. Its block, while it has one, says whether it is protected."""
    if client.block is None:
        return current
    protected = client.block.prevent_destroy and (current.protected or remembering)
    return current if protected == current.protected else replace(current, protected=protected)


def refusals(plan_pass: PlanPass) -> Iterator[Diagnostic]:
    removals, requested = Removals(plan_pass.phase.configuration), plan_pass.inputs.options.replace
    for address, place in plan_pass.places.items():
        if not place.is_destroyed:
            continue
        if place.change.importing and address not in requested:
            yield _refuse_replacing_import(place.change, place.client)
        elif place.current and place.current.protected and not (place.client.block or removals.covering(address.block)):
            yield _refuse_unprotecting(address)


def _refuse_unprotecting(address: Instance) -> Diagnostic:
    """For a protected object that is to be destroyed because its block is gone."""
    block = within(module_path_text(address.block.module), address.resource)
    detail = (
        f"{address} had lifecycle.prevent_destroy when Standfast last applied it, and its block is gone, so the plan "
        "calls for it to be destroyed. If that is a mistake, put the block back; if the block has a new name, add a "
        "`moved` block. "
        f"To destroy the object, say so:\n\nremoved {{\n  from = {block}\n  lifecycle {{\n    destroy = true\n  }}\n}}"
        "\n\nWith `destroy = false` it is left as it is, and no longer managed."
    )
    return Diagnostic("Instance cannot be destroyed", detail, address=str(address))


def _refuse_replacing_import(change: Change, client: ResourceClient) -> Diagnostic:
    address, paths = str(change.address), list(dict.fromkeys(_shown(change, path) for path in change.replace_paths))
    paths = [path for path in paths if path != ("id",)]

    def text(value: Value, path: Path) -> str:
        # As in the plan, what is sensitive on one side is hidden on both.
        marks = unmark_deep(part_at(change.before, path))[1] | unmark_deep(part_at(change.after, path))[1]
        return " ".join(value_text(mark(part_at(client.secrets.masked(value), path), marks)).split())

    detail = f"{address} would be destroyed in the run that imports it"
    differences = [f"  {path_text(p)} is {text(change.before, p)}, and would be {text(change.after, p)}" for p in paths]
    detail += ":\n" + "\n".join(differences) if paths else ", as its replace_triggered_by fires."
    known = [path_text(path) for path in paths if is_known(part_at(change.after, path))]
    if change.gate or not known:
        detail += "\n\nApply the objects that it depends on first, with -target, and then import it."
    else:
        detail += (
            "\n\nChange the configuration to match the object. If the object is right as it is, and the provider only "
            f"cannot tell, run:\n  {shlex.join(['standfast', 'accept', address, *known])}"
        )
    detail += f"\n\nTo import and replace it all the same, add {shlex.quote(f'-replace={address}')}"
    range = client.block.range if client.block else None
    return Diagnostic("An imported object would be replaced", detail, range, address=address)


def _shown(change: Change, path: Path) -> Path:
    """The keys of a sensitive map are secrets too, so the path stops at the map."""
    prefixes = (path[:length] for length in range(1, len(path)))
    hidden = (p for p in prefixes if any(isinstance(part_at(v, p), Marked) for v in (change.before, change.after)))
    return next(hidden, path)
