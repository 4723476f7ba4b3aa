"""The arguments that a gate never updates, though the provider offers to: all whose change is not a plain one."""

from __future__ import annotations

from standfast.addresses import ProviderConfig
from standfast.engine.phase import Phase
from standfast.engine.rules.children import is_local
from standfast.engine.rules.naming import naming_of
from standfast.engine.rules.never_updated import why_never_updated
from standfast.engine.rules.plain_changes import Update, without_keys
from standfast.engine.rules.unread_edits import unread_edit
from standfast.language.values.model import Null, Value
from standfast.language.values.paths import Path, path_text
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.difference import overlaps, part_at
from standfast.providers.lifecycle.resource_object import ResourceObject


class FixedArguments:
    """`kept` is the plan for keeping the object. With `prevent_destroy` it may make any update that erases nothing."""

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
        schema, on_a_server = client.schema.block, not is_local(phase, provider)
        update = self._update = Update(schema, before=before, configured=configured, kept=kept)
        # Each with the reason to give in the plan.
        self._reasons: dict[Path, str] = {}
        if update.may_erase_a_secret:
            self._reasons = dict.fromkeys(update.other_than_plain(), "an update may erase its write-only value")
        self._client, self._must_be_read = client, False
        if not client.block or client.block.prevent_destroy:
            return
        self._must_be_read = on_a_server
        why = why_never_updated(client.address, schema, before)
        for name in schema.type.attributes if why and on_a_server else ():
            is_computed = name in schema.attributes and schema.attributes[name].computed
            if not (is_computed and isinstance(part_at(configured, (name,)), Null)):
                self._reasons[name,] = why
        names = naming_of(schema, before).names
        for path in [("name",)] if ("name",) in names else names:
            self._reasons[path] = "a new name may be a new owner's"
        for path in update.other_than_plain() if on_a_server else ():
            if not overlaps(path, self._reasons):
                self._reasons[path] = "an update of that may not give what a create does"

    def why_replaced(self) -> str:
        """If one is sure to change."""
        path = next(filter(self._update.surely_changes, self._reasons), None)
        return f"its {path_text(without_keys(path))} changes too, and {self._reasons[path]}" if path else ""

    async def why_unconfirmed(self, current: ResourceObject) -> str:
        """If no read would show whether a plain change took. Finding that out takes a read."""
        name = await unread_edit(self._client, current, self._update) if self._must_be_read else ""
        return name and f"its {name} changes too, and its provider does not read that back"

    def unknown(self) -> list[Path]:
        return list(dict.fromkeys(map(without_keys, filter(self._update.is_open, self._reasons))))
