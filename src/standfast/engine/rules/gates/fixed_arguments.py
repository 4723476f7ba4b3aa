"""The arguments that a gate never updates, though the provider offers to: all whose change is not a plain one.

A credential, such as a certificate, and an object whose read is disabled have no plain change, as nothing would show
that an update did not take.
"""

from __future__ import annotations

from standfast.addresses import ProviderConfig
from standfast.engine.phase import Phase
from standfast.engine.rules.children import is_local
from standfast.engine.rules.gates.plain_changes import other_than_plain
from standfast.engine.rules.naming import naming_of
from standfast.engine.rules.reach import is_never_read
from standfast.engine.rules.type_words import issues_credentials
from standfast.language.values.model import Null, Value, is_known
from standfast.language.values.paths import Path, path_text
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.difference import may_equal, overlaps, part_at, unknown_paths


class FixedArguments:
    """`kept` is the plan for keeping the object. One with `prevent_destroy` has none, as it is kept in any case."""

    def __init__(
        self,
        phase: Phase,
        provider: ProviderConfig,
        client: ResourceClient,
        *,
        before: Value,
        configured: Value,
        kept: Value,
    ) -> None:
        self._before, self._kept, self._awaited = before, kept, unknown_paths(configured)
        # Each with the reason to give in the plan.
        self._reasons: dict[Path, str] = {}
        if not client.block or client.block.prevent_destroy:
            return
        schema, on_a_server = client.schema.block, not is_local(phase, provider)
        why = "a credential stays as it was issued" if issues_credentials(client.address) else ""
        why = "no read would show whether an update took" if is_never_read(before) else why
        for name in schema.type.attributes if why and on_a_server else ():
            is_computed = name in schema.attributes and schema.attributes[name].computed
            if not (is_computed and isinstance(part_at(configured, (name,)), Null)):
                self._reasons[name,] = why
        names = naming_of(schema, before).names
        for path in [("name",)] if ("name",) in names else names:
            self._reasons[path] = "a new name may be a new owner's"
        for path in other_than_plain(schema, before=before, configured=configured, kept=kept) if on_a_server else ():
            if not overlaps(path, self._reasons):
                self._reasons[path] = "only a new object is sure to get just that change"

    def why_replaced(self) -> str:
        """If one is sure to change."""
        for path, reason in self._reasons.items():
            if not may_equal(part_at(self._before, path), part_at(self._kept, path)) and not self._is_awaited(path):
                return f"its {path_text(path)} changes too, and {reason}"
        return ""

    def unknown(self) -> list[Path]:
        return [path for path in self._reasons if not is_known(part_at(self._kept, path)) or self._is_awaited(path)]

    def _is_awaited(self, path: Path) -> bool:
        """The legacy SDK plans unknown blocks as absent, so the configuration is asked as well."""
        return any(path[: len(awaited)] == awaited for awaited in self._awaited)
