"""Signs that an edit took an argument out, where the state does not remember the last apply, as after Terraform's."""

from __future__ import annotations

import json
from collections.abc import Iterable

from standfast.engine.last_applied import LastApplied
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.left_out import ignored_paths, lingers
from standfast.language.values.model import NULL, Null, Value
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.difference import overlaps, part_at
from standfast.state.model import StoredObject


class Unremembered:
    """`kept` is the plan for keeping the object."""

    def __init__(
        self, stored: StoredObject, client: ResourceClient, *, configured: Value, before: Value, kept: Value
    ) -> None:
        self._stored, self._client = stored, client
        self._configured, self._before, self._kept = configured, before, kept

    def lingering(self, paths: Iterable[Path]) -> list[Path]:
        """Those that are null, and would keep their values."""
        ignored = ignored_paths(self._client)
        if ignored is None or LastApplied.of(self._stored).inputs:
            return []
        unset = (it for it in paths if isinstance(part_at(self._configured, it), Null) and not overlaps(it, ignored))
        return [path for path in unset if lingers(path, self._before, self._kept, NULL)]

    def former_reference(self, plan_pass: PlanPass) -> str:
        """An argument that is left out, and names an object on which this one no longer depends."""
        client = self._client
        attributes = client.schema.block.attributes
        paths = self.lingering((name,) for name, it in attributes.items() if it.optional and name != "id")
        former = set(self._stored.dependencies) - set(plan_pass.phase.graph.stored_dependencies(client.address.block))
        for address, other in plan_pass.inventory.state.objects.items() if paths and former else ():
            if str(address.block) in former and not other.flat:
                names = list(map(json.loads(other.attributes).get, ("id", "name")))
                if path := next((it for it in paths if part_at(self._before, it) in names), None):
                    return str(path[0])
        return ""
