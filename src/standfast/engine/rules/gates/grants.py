"""A grant reaches the objects that are there when it is made, and its read may not show that there are new ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from standfast.addresses import ConfigResource, Instance
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.children import is_local, names_of
from standfast.engine.rules.scripts import runs_a_script
from standfast.engine.rules.type_words import grants_on_objects, is_grant
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Null
from standfast.providers.lifecycle.difference import part_at, strings


def outgrown(
    phase: Phase, changes: Mapping[Instance, Change], gated: Iterable[Change]
) -> Iterator[tuple[Instance, str]]:
    """The gated grants that have to be made again, each with the reason."""

    @cache
    def writes_above(block: ConfigResource) -> list[Change]:
        above = (it for address, it in changes.items() if address.block in phase.graph.ancestors(block))
        return [it for it in above if it.surely_writes]

    for change in gated:
        writes = writes_above(change.address.block) if grants_on_objects(change.address) else ()
        if _only_revokes(phase, change):
            yield change.address, "it only revokes, and a read may not show a default right that it would take"
        elif write := next((it for it in writes if may_add_objects(phase, it, change)), None):
            yield change.address, f"{write.address} may add what it has to cover, and a read may not show that"


def _only_revokes(phase: Phase, change: Change) -> bool:
    """Whether it is a grant whose required list of rights is empty. The legacy SDK plans that as null."""
    attributes = phase.schemas.of_resource(change.provider.provider, change.address.resource).block.attributes
    required = (part_at(unmark_deep(change.after)[0], (name,)) for name, it in attributes.items() if it.required)
    return is_grant(change.address) and any(isinstance(value, Null) or value == [] for value in required)


def may_add_objects(phase: Phase, write: Change, grant: Change) -> bool:
    """Of a write that the grant depends on, such as a migration or an extension. Its own role's update adds none."""
    if runs_a_script(phase, write):
        return True
    if write.provider.provider != grant.provider.provider or is_local(phase, write.provider) or is_grant(write.address):
        return False
    named, held = (set(filter(None, strings(unmark_deep(it.before)[0]))) for it in (grant, write))
    is_in_the_same_place = named.isdisjoint(names_of(write)) and not named.isdisjoint(held)
    return write.action is not Action.UPDATE or is_in_the_same_place
