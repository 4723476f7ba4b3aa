"""The update that follows a create which added keys to a document: they may be defaults that a write removes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from standfast.addresses import ConfigResource, ProviderAddress
from standfast.diagnostics import Error
from standfast.engine.applying.hooks import Write
from standfast.engine.applying.writer import Writer
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change, Plan
from standfast.engine.rules.echoes.differences import Difference, Reading
from standfast.engine.rules.echoes.holds import patched
from standfast.engine.rules.echoes.rewordings import Step, innermost, rewordings
from standfast.engine.rules.echoes.verdicts import with_added_keys
from standfast.engine.rules.likeness import document
from standfast.language.schema.paths import without_read_only
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value, is_known
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.difference import differing_paths, is_empty, overlaps, part_at, strings
from standfast.providers.lifecycle.resource_object import ResourceObject


class SecondWrites:
    def __init__(self, phase: Phase, plan: Plan, writer: Writer) -> None:
        self._phase, self._plan, self._writer = phase, plan, writer

    async def write(
        self, client: ResourceClient, create: Write, read: Reading, paths: list[Path]
    ) -> ResourceObject | str:
        """What the update returned, or why there was none. It covers only `paths`, and its failure fails nothing."""
        change, created, arguments = create.change, create.result, create.arguments
        if sibling := next(self._siblings(change, read, paths), None):
            return f"an update might undo what {sibling.address} writes"
        # An API may keep only the last few versions, and a data source may ask for the first.
        version = max((number for path in paths for number in _added_versions(read.differences[path])), default=0)
        if version > 1 or (version and change.address.block in self._before_reads):
            return "an update might push out a version that is still needed"
        prior = patched(read.current, {path: it.wanted for path, it in read.differences.items() if path not in paths})
        try:
            attempt = await client.plan(prior, arguments)
            if attempt.forcing or _changes_what_is_used(create, prior.value, attempt.planned.value, paths):
                return "an update would change more than those"
            updated = await self._writer.update(
                client, change, created, prior, attempt.planned, arguments, completing=True
            )
        except Error:
            return "the update to remove them failed"
        # A provider may give a result, such as a new id or a secret, only in its answer to the create.
        results = ((name,) for name in client.schema.block.read_only.names)
        lost: list[Path] = [path for path in results if _says_nothing(part_at(updated.value, path))]
        return patched(updated, {path: part_at(created.value, path) for path in lost})

    def _siblings(self, change: Change, read: Reading, paths: list[Path]) -> Iterator[Change]:
        """Objects that name this one, and may be writing to it now or have put one of the added keys there."""
        added = {word for path in paths for word in _added_words(read.differences[path])}
        names = {text for name in ("id", "name") for text in strings(part_at(read.current.value, (name,))) if text}
        for name in sorted(names):
            for other, words in self._naming.get((change.provider.provider.canonical, name), ()):
                waits = change.address.block in self._phase.graph.ancestors(other.address.block)
                beside = other.action is not Action.NOOP and not waits
                owns = other.action is not Action.CREATE and not (added - names).isdisjoint(words)
                if other.address != change.address and (beside or owns):
                    yield other

    @cached_property
    def _before_reads(self) -> set[ConfigResource]:
        reads = {address.block for address, change in self._plan.changes.items() if change.action is Action.READ}
        return set().union(*map(self._phase.graph.ancestors, reads))

    @cached_property
    def _naming(self) -> dict[tuple[ProviderAddress, str], list[tuple[Change, set[str]]]]:
        """For each word in the arguments of a provider's objects: those objects, each with all its words."""
        found = defaultdict(list)
        for address, change in self._plan.changes.items():
            if address.resource.mode == "managed" and change.action not in (Action.DELETE, Action.FORGET):
                block = self._plan.schema(change.provider, address).block
                words = set(_words(without_read_only(block, unmark_deep(change.after)[0])))
                for word in words:
                    found[change.provider.provider.canonical, word].append((change, words))
        return found


def _says_nothing(result: Value) -> bool:
    """It may be the JSON of an empty answer."""
    return is_empty(result) or result in ("null", "{}", "[]")


def seemingly_lost(created: ResourceObject, updated: ResourceObject, read: Reading) -> list[Path]:
    """Where reads still show keys that the create's answer had and the update's had not: it was lost, or they lag."""
    dropped = Counter(_words(created.value)) - Counter(_words(updated.value))
    return [path for path in with_added_keys(read) if any(map(dropped.get, _added_words(read.differences[path])))]


def _added_versions(difference: Difference) -> list[int]:
    added = (each for each in rewordings(difference.wanted, difference.read, ()) if each.wanted is None)
    found = (pair for each in added for pair in innermost(each.read or "", each.route))
    return [leaf for route, leaf in found if route[-1] in ("version", "revision") and type(leaf) is int]


def _added_words(difference: Difference) -> Iterator[str]:
    for each in rewordings(difference.wanted, difference.read, ()):
        if each.wanted is None:
            yield from strings(each.read)
            yield from (key for key in each.route[each.route.index(Step.INTO_DOCUMENT) :] if isinstance(key, str))


def _words(value: Value) -> Iterator[str]:
    """Its strings and their segments, and the keys and strings of the documents among them."""
    for text in filter(None, strings(value)):
        yield from (text, *filter(None, text.split("/")))
        for route, leaf in innermost(document(text) or "", ()):
            yield from (word for word in (*route, leaf) if isinstance(word, str) and word)


def _changes_what_is_used(create: Write, prior: Value, planned: Value, paths: list[Path]) -> bool:
    """Dependents have waited, but they were planned with all that the plan knew. A new id would be a new object."""
    # What the plan knew of a restored object was about the one that vanished.
    announced = create.planned if create.restoring else unmark_deep(create.change.after)[0]
    for path in differing_paths(prior, planned):
        value, used = part_at(planned, path), part_at(announced, path)
        if overlaps(path, paths) or same(value, part_at(create.result.value, path)):
            continue
        if path == ("id",) or (is_known(used) and not same(value, used)):
            return True
    return False
