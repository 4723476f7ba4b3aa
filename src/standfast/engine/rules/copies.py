"""An object that was made as a copy of another, such as a database from a template, gets none of its later changes."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from standfast.addresses import ConfigResource, Instance
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Change
from standfast.engine.rules.children import configurable, is_local, names_of
from standfast.engine.rules.naming import kind_of
from standfast.engine.rules.scripts import runs_a_script
from standfast.language.values.marks import unmark_deep
from standfast.providers.lifecycle.difference import part_at


class Copies:
    def __init__(self, phase: Phase, changes: Mapping[Instance, Change]) -> None:
        self._phase, self._changes = phase, changes
        self._write_into = cache(self._first_write_into)

    def missed_write(self, copy: Change) -> Instance | None:
        """One that the copy depends on, and that changes what is in its template."""
        template = part_at(unmark_deep(copy.before)[0], ("template",))
        if not isinstance(template, str) or not template or is_local(self._phase, copy.provider):
            return None
        return self._write_into(copy.address.block, kind_of(copy.address), template)

    def _first_write_into(self, block: ConfigResource, kind: str, template: str) -> Instance | None:
        ancestors = self._phase.graph.ancestors
        above = [it for address, it in self._changes.items() if address.block in ancestors(block)]
        originals = {it.address.block for it in above if kind_of(it.address) == kind and template in names_of(it)}
        for write in (it for it in above if it.surely_writes and kind_of(it.address) != kind):
            is_a_migration = runs_a_script(self._phase, write) and originals & ancestors(write.address.block)
            if is_a_migration or self._is_inside(write, template):
                return write.address
        return None

    def _is_inside(self, write: Change, template: str) -> bool:
        arguments = configurable(self._phase, write, write.after).values()
        return not is_local(self._phase, write.provider) and template in arguments
