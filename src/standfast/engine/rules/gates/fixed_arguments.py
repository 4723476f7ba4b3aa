"""The arguments that a gate never updates, though the provider offers to.

A new name may be a new owner's, and a rename may be refused where a create is not. Nothing would show that an update
did not take on a credential, such as a certificate, or on an object whose read is disabled.
"""

from __future__ import annotations

from standfast.addresses import ProviderConfig
from standfast.engine.phase import Phase
from standfast.engine.rules.children import is_local
from standfast.engine.rules.naming import naming_of
from standfast.engine.rules.reach import is_never_read
from standfast.engine.rules.type_words import issues_credentials
from standfast.language.values.model import Null, Value, is_known
from standfast.language.values.paths import Path, path_text
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.difference import may_equal, part_at


class FixedArguments:
    """An object with `prevent_destroy` has none, as it is to be kept in any case."""

    def __init__(
        self, phase: Phase, provider: ProviderConfig, client: ResourceClient, before: Value, configured: Value
    ) -> None:
        self._before = before
        # Each with the reason to give in the plan.
        self._reasons: dict[Path, str] = {}
        if not client.block or client.block.prevent_destroy:
            return
        why = "a credential stays as it was issued" if issues_credentials(client.address) else ""
        why = "no read would show whether an update took" if is_never_read(before) else why
        if why and not is_local(phase, provider):
            schema = client.schema.block
            for name in schema.type.attributes:
                is_computed = name in schema.attributes and schema.attributes[name].computed
                if not (is_computed and isinstance(part_at(configured, (name,)), Null)):
                    self._reasons[name,] = why
        names = naming_of(client.schema.block, before).names
        for path in [("name",)] if ("name",) in names else names:
            self._reasons[path] = "a new name may be a new owner's"

    def why_replaced(self, kept: Value) -> str:
        """If the plan for keeping the object is sure to change one."""
        for path, reason in self._reasons.items():
            if not may_equal(part_at(self._before, path), part_at(kept, path)):
                return f"its {path_text(path)} changes too, and {reason}"
        return ""

    def unknown_in(self, kept: Value) -> list[Path]:
        return [path for path in self._reasons if not is_known(part_at(kept, path))]
