"""Changes as the schedule sees them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from standfast.addresses import Instance, ProviderConfig
from standfast.diagnostics import Error
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.provisioners import siblings_read
from standfast.engine.schedule.steps import Job
from standfast.language.values.model import Null, Value, is_known
from standfast.state.model import State


def jobs_for(
    phase: Phase, changes: Mapping[Instance, Change], prior: State, namesakes: Mapping[Instance, Instance]
) -> list[Job]:
    """`namesakes` gives, for a new object, the deleted one whose name it takes."""
    as_it_was = phase.namespace(lambda address: value_before(phase, changes, prior, address))

    @cache
    def can_be_configured_now(provider: ProviderConfig) -> bool:
        try:
            return is_known(phase.provider_settings(provider, as_it_was))
        except Error:
            return False

    jobs, siblings = [], siblings_read(phase.graph, changes)
    for address, change in changes.items():
        action, stored = change.action, prior.objects.get(address)
        if action in (Action.NOOP, Action.FORGET):
            continue
        deletes = action in (Action.DELETE, Action.REPLACE)
        namesake = namesakes.get(address) if action is Action.CREATE else None
        predecessors = [namesake] if namesake and not changes[namesake].create_before_destroy else []
        jobs.append(
            Job(
                address,
                change.provider,
                writes=action is not Action.DELETE,
                deletes=deletes,
                gated=action is Action.REPLACE and change.gate is not None,
                protected=bool(
                    (block := phase.configuration.block(address.block)) and block.prevent_destroy and change.destroys
                ),
                create_before_destroy=change.create_before_destroy,
                evicted=change.evicted,
                passive=action is Action.READ,
                old_provider_works=deletes and can_be_configured_now(change.provider),
                successor_of=[*change.follows, *predecessors],
                after=[*siblings.get(address, ()), *change.after_writes_of],
                after_deletes=[a for a in change.after_deletes_of if not changes[a].create_before_destroy],
                stored_dependencies=stored.dependencies if stored else (),
                configured_dependencies=phase.graph.stored_dependencies(address.block),
            )
        )
    return jobs


def value_before(phase: Phase, changes: Mapping[Instance, Change], prior: State, address: Instance) -> Value | None:
    """None for what does not exist yet, and for data that is still to be read, as the last reading may have expired."""
    if (change := changes.get(address)) is None:
        return phase.stored_value(prior, address)
    return None if isinstance(change.before, Null) else change.before
