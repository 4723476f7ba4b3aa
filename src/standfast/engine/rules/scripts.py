"""No read shows whether a script's work is still there, so a gate keeps no script whose work may be lost."""

from __future__ import annotations

from collections.abc import Mapping

from standfast.addresses import Instance
from standfast.engine.object_set import ObjectSet
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.children import is_local
from standfast.language.config.model import ResourceBlock


def has_script(block: ResourceBlock | None) -> bool:
    return bool(block and any(provisioner.when == "create" for provisioner in block.provisioners))


def runs_a_script(phase: Phase, change: Change) -> bool:
    """Whether it makes a new object, if a gate does not keep the old one, and has a create-time provisioner."""
    is_new = change.action in (Action.CREATE, Action.REPLACE)
    return is_new and has_script(phase.configuration.block(change.address.block))


def has_destroy_script(block: ResourceBlock | None) -> bool:
    return bool(block and any(provisioner.when == "destroy" for provisioner in block.provisioners))


def may_undo_work(phase: Phase, change: Change) -> bool:
    """Whether making this object anew may undo what its dependents did: it is on a server, or runs a script itself."""
    block = phase.configuration.block(change.address.block)
    return bool(block and block.provisioners) or not is_local(phase, change.provider)


def undone_by(phase: Phase, changes: Mapping[Instance, Change], anew: ObjectSet, address: Instance) -> Instance | None:
    """An object among `anew` that calls for this object's script to run again."""
    block = phase.configuration.block(address.block)
    if not block or block.prevent_destroy or not has_script(block):
        return None
    return next((parent for parent in anew.all_upstream_of(address) if may_undo_work(phase, changes[parent])), None)
