"""An id that is an argument changes with it. Providers on the legacy SDK often plan the old id all the same."""

from __future__ import annotations

from standfast.addresses import ConfigResource
from standfast.engine.nodes import Node
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action
from standfast.engine.planning.changes import Decision, Request
from standfast.engine.triggers import triggering
from standfast.language.values.compare import same
from standfast.language.values.model import NULL, Unknown
from standfast.language.values.paths import set_path
from standfast.language.values.types import STRING
from standfast.providers.lifecycle.difference import part_at


def doubt_the_id(phase: Phase, request: Request, decision: Decision) -> None:
    """Any other provider is held to the id that it planned."""
    assessment = decision.assessment
    if decision.change.action is not Action.UPDATE or not assessment or not assessment.attempt.planned.legacy:
        return
    old, new, config = assessment.prior.value, assessment.attempt.planned.value, request.arguments.value
    id = part_at(old, ("id",))
    if not isinstance(id, str) or not id or part_at(new, ("id",)) != id or part_at(config, ("id",)) == id:
        return
    attributes = request.client.schema.block.attributes
    settable = [(name,) for name, each in attributes.items() if name != "id" and (each.required or each.optional)]
    alike = [path for path in settable if part_at(old, path) == id and part_at(config, path) != NULL]
    # An owner or a description may read as the id by chance, so all that it is likeliest to be made of must change.
    required = [path for path in alike if attributes[path[0]].required]
    makers = [("name",)] if ("name",) in alike else required or alike
    changes = bool(makers) and not any(same(part_at(new, path), id) for path in makers)
    if changes and not _reaches_a_guard(phase, request.client.address.block):
        decision.change.after = request.visible(set_path(new, ("id",), Unknown(STRING)))
        decision.change.id_doubted = True


def _reaches_a_guard(phase: Phase, block: ConfigResource) -> bool:
    """Whether a new id could meet a prevent_destroy, fire a trigger or run a provisioner, as in Terraform none does.

    An object with a provisioner may be replaced before the id is known, and so even if it stays the same.
    """
    reached = behind_id(phase, block)
    return any(
        found.prevent_destroy
        or found.provisioners
        or any(ConfigResource(each.module, triggering(e)) in reached for e in found.replace_triggered_by)
        for each in reached
        if (found := phase.configuration.block(each))
    )


def behind_id(phase: Phase, block: ConfigResource) -> set[ConfigResource]:
    """The blocks that use the id, and all that depend on those."""
    graph, node = phase.graph, Node.of(block)
    users = [
        user
        for user in graph.users.get(node, ())
        for link in graph.links.get(user, ())
        if link.target == node and link.role == "value" and link.reference and link.reference.path[:1] in ((), ("id",))
    ]
    return {each.block for each in graph.downstream(users) if each.kind == "resource"}
