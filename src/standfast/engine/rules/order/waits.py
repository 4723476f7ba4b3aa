"""The waits that the rule narrows or adds before an apply begins. The schedule drops those that would form a cycle."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from msgspec.structs import replace

from standfast.addresses import ConfigResource, Instance, Key
from standfast.engine.graph import Graph
from standfast.engine.phase import Phase
from standfast.engine.plan.model import NAMED_PARENTS, Action, Change
from standfast.engine.rules.children import names_of
from standfast.engine.rules.naming import name_key
from standfast.engine.rules.order.holdings import Holdings, settings
from standfast.engine.rules.order.rights import may_revoke, may_spoil_delete
from standfast.engine.rules.scripts import has_destroy_script
from standfast.engine.rules.text_index import TextIndex
from standfast.engine.rules.type_words import gives_rights
from standfast.engine.schedule.steps import Job
from standfast.language.values.marks import unmark_deep
from standfast.providers.lifecycle.difference import part_at, strings, unknown_paths


def with_order(phase: Phase, changes: Mapping[Instance, Change], jobs: list[Job]) -> list[Job]:
    waits = _Waits(phase, changes, jobs)
    return [waits.revised(job, changes[job.address]) if job.address in changes else job for job in jobs]


def paired_above(graph: Graph, block: ConfigResource) -> set[ConfigResource]:
    """The blocks that this one may need only one instance of, however indirectly."""
    return {other for each in (block, *graph.ancestors(block)) for other in graph.paired(each)}


class _Waits:
    def __init__(self, phase: Phase, changes: Mapping[Instance, Change], jobs: list[Job]) -> None:
        self._graph, self._changes, self._holdings = phase.graph, changes, Holdings(phase, changes)
        self._schemas, self._configuration = phase.schemas, phase.configuration
        self._jobs = {job.address: job for job in jobs}
        self._harmless: dict[Instance, bool] = {}
        self._texts: dict[Instance, set[str]] = {}
        self._dependencies: dict[Instance, set[str]] = {}

    def revised(self, job: Job, change: Change) -> Job:
        if job.writes and self._graph.paired(job.address.block) and not self._needs_other_keys(change):
            job = replace(job, by_instance=True)
        if change.action is Action.UPDATE and (namesake := self._renamed_after(change)):
            job = replace(job, successor_of=[*job.successor_of, namesake])
        if not job.deletes or job.create_before_destroy:
            return job
        # Run late, a destroy-time provisioner could undo any write.
        if self._holdings.name_is_wanted(change) or has_destroy_script(self._configuration.block(job.address.block)):
            return replace(job, urgent=True)
        if job.writes and self._may_lose_right(change):
            return replace(job, urgent=True)
        if job.writes:
            return replace(job, awaits_inputs=not job.gated)
        return job if job.evicted else replace(job, let_go_by=self._letting_go(change))

    def _renamed_after(self, update: Change) -> Instance | None:
        """The deleted object whose name it takes. Terraform lets the two race."""
        name = name_key(update, update.after)
        return self._deleted_names.get(name) if name and name != name_key(update, update.before) else None

    @cached_property
    def _deleted_names(self) -> dict[object, Instance]:
        return {name_key(change, change.before): change.address for change in self._deleted}

    def _may_lose_right(self, replaced: Change) -> bool:
        """To a new input of its create. An input that it had before waits for the delete anyway."""
        return any(
            update.address.block in self._graph.ancestors(replaced.address.block)
            and str(update.address.block) not in self._stored_dependencies(replaced.address)
            and may_revoke(update, replaced)
            for update in self._revoking
        )

    @cached_property
    def _revoking(self) -> list[Change]:
        """One update for each block that may take rights away."""
        updates = (change for change in self._holdings.changes.values() if change.action is Action.UPDATE)
        return list({change.address.block: change for change in updates if gives_rights(change.address)}.values())

    def _needs_other_keys(self, change: Change) -> bool:
        """It may vanish with an instance that has another key, or names one that changes, or one may copy its own."""
        parents = change.restored_with
        if len(parents) >= NAMED_PARENTS or any(parent.key not in (None, change.address.key) for parent in parents):
            return True
        copied = self._naming_their_own and self._naming_their_own & paired_above(self._graph, change.address.block)
        return bool(copied) or change.address in self._naming_other_keys

    @cached_property
    def _naming_their_own(self) -> set[ConfigResource]:
        """The paired blocks in which a changing instance names another, as a database does its template."""
        partners = {other for block in {address.block for address in self._jobs} for other in self._graph.paired(block)}
        keys: dict[tuple[ConfigResource, str], set[Key]] = defaultdict(set)
        for address, change in self._changes.items() if partners else ():
            for name in names_of(change) if address.block in partners else ():
                keys[address.block, name].add(address.key)
        return {
            address.block
            for address, change in self._holdings.changes.items()
            if address.block in partners and change.action is not Action.DELETE
            for _, text in self._holdings.arguments(change, change.after)
            if not text.isdigit() and address.key not in keys.get((address.block, text), [address.key])
        }

    @cached_property
    def _naming_other_keys(self) -> set[Instance]:
        graph, holdings, index = self._graph, self._holdings, TextIndex[Instance]()
        children = [address for address in self._jobs if graph.paired(address.block) and address in self._changes]
        for address in children:
            change = self._changes[address]
            held = holdings.arguments(change, change.before) | holdings.arguments(change, change.after)
            index.add(address, (text for _, text in held))
        partners = {other for block in {child.block for child in children} for other in paired_above(graph, block)}
        keys: dict[tuple[ConfigResource, str], set[Key]] = defaultdict(set)
        for address, change in holdings.changes.items():
            if address.block in partners and change.action is not Action.DELETE:
                names = {*names_of(change), *names_of(replace(change, before=change.after))}
                # An object may be known only by a required argument, such as a path.
                for name in names | self._required_texts(change):
                    keys[address.block, name].add(address.key)
        return {
            child
            for (block, name), having in keys.items()
            for child in index.holding(name)
            if child.key not in having and block in graph.ancestors(child.block)
        }

    def _required_texts(self, change: Change) -> set[str]:
        schema, after = self._schemas.of_resource(change.provider.provider, change.address.resource), change.after
        required = (name for name, attribute in schema.block.attributes.items() if attribute.required)
        return {text for name in required for text in strings(part_at(unmark_deep(after)[0], (name,))) if text}

    def _letting_go(self, deleted: Change) -> list[Instance]:
        """The updates that drop its id. None, if any of them may need the delete to come first."""
        id = part_at(unmark_deep(deleted.before)[0], ("id",))
        if not isinstance(id, str):
            return []
        holders = [
            holder
            for holder in self._holdings.letting_go([id])
            if self._changes[holder].action is Action.UPDATE and self._may_mean(holder, deleted)
        ]
        held = {text for _, text in settings(unmark_deep(deleted.before)[0])} if holders else set()
        clash = any(
            not held.isdisjoint(self._taken(holder))
            or may_spoil_delete(self._holdings, self._changes[holder], deleted, id)
            for holder in holders
        )
        return holders if not clash and all(map(self._takes_nothing_held, holders)) else []

    def _may_mean(self, holder: Instance, deleted: Change) -> bool:
        same_provider = self._changes[holder].provider.canonical == deleted.provider.canonical
        return same_provider or str(deleted.address.block) in self._stored_dependencies(holder)

    def _takes_nothing_held(self, holder: Instance) -> bool:
        """Of all the deleted objects that the update would have come after. An unknown value may be anything."""
        if holder not in self._harmless:
            change, blocks = self._changes[holder], self._stored_dependencies(holder)
            taken = (self._held.get(text, set()) for text in self._taken(holder))
            self._harmless[holder] = all(map(blocks.isdisjoint, taken)) and self._unknowns_are_ids(change)
        return self._harmless[holder]

    def _unknowns_are_ids(self, change: Change) -> bool:
        """Whether each unknown argument stands where the id of a deleted object did."""
        before, after = unmark_deep(change.before)[0], unmark_deep(change.after)[0]
        unknown = (path for path in unknown_paths(after) if path and path[0] in change.unknown_inputs)
        return all(not self._deleted_ids.isdisjoint(strings(part_at(before, path))) for path in unknown)

    def _taken(self, address: Instance) -> set[str]:
        if address not in self._texts:
            self._texts[address] = {text for _, text in self._holdings.taken(address)}
        return self._texts[address]

    def _stored_dependencies(self, address: Instance) -> set[str]:
        if address not in self._dependencies:
            self._dependencies[address] = set(self._jobs[address].stored_dependencies)
        return self._dependencies[address]

    @cached_property
    def _deleted(self) -> list[Change]:
        return [change for change in self._holdings.changes.values() if change.action is Action.DELETE]

    @cached_property
    def _deleted_ids(self) -> set[str]:
        return {name for change in self._deleted for name in names_of(change)}

    @cached_property
    def _held(self) -> dict[str, set[str]]:
        """For each value, the blocks of the deleted objects that hold it."""
        found = defaultdict(set)
        for change in self._deleted:
            for _, text in settings(unmark_deep(change.before)[0]):
                found[text].add(str(change.address.block))
        return found
