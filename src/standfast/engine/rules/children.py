"""Which objects may be the children of another, and so vanish with it or stand in its way."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from standfast.addresses import BUILT_IN, ConfigResource, Instance, Key, ModuleInstance, ProviderAddress, ProviderConfig
from standfast.diagnostics import Error
from standfast.engine.nodes import Node
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.rules.reach import Twins, cascades
from standfast.engine.rules.text_index import WORD, TextIndex, holds
from standfast.engine.schedule.digraph import reachable
from standfast.language.schema.paths import sensitive_paths
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import MapValue, Null, Value, origins_of
from standfast.language.values.types import STRING
from standfast.providers.lifecycle.difference import leaves, may_equal, overlaps, part_at, parts, strings, unknown_paths


def is_local(phase: Phase, provider: ProviderConfig) -> bool:
    """A provider that takes no settings reaches no server, so its objects are nothing to other providers' objects."""
    return not phase.schemas.of(provider.provider.canonical).provider.type.attributes


def is_outside_the_state(phase: Phase, address: ConfigResource) -> bool:
    """Whether its objects are on a server, or at a place that an argument names. A pause or a password is neither."""
    if not (block := phase.configuration.block(address)):
        return True
    attributes = phase.schemas.of_resource(block.provider.provider, address.resource).block.attributes.values()
    return not is_local(phase, block.provider) or any(each.required and each.type == STRING for each in attributes)


def configurable(phase: Phase, change: Change, value: Value) -> dict[str, Value]:
    """The unmarked attributes that a configuration can set."""
    schema = phase.schemas.of_resource(change.provider.provider, change.address.resource).block.attributes
    return {
        name: part
        for name, part in (parts(unmark_deep(value)[0]) or {}).items()
        if isinstance(name, str) and name != "id"
        if name not in schema or schema[name].required or schema[name].optional
    }


def edited_arguments(phase: Phase, change: Change, planned: Value) -> list[str]:
    """Those that are sure to have another value in `planned`."""
    before, arguments = unmark_deep(change.before)[0], configurable(phase, change, planned)
    return [name for name, new in arguments.items() if not may_equal(part_at(before, (name,)), new)]


class Children:
    def __init__(self, phase: Phase, changes: Mapping[Instance, Change]) -> None:
        self._phase, self._graph = phase, phase.graph
        self._changes = {a: change for a, change in changes.items() if a.resource.mode == "managed"}
        self._found: dict[Instance, list[Instance]] = {}
        self._claims: dict[tuple[ConfigResource, str], dict[Instance | ModuleInstance, list[Instance]]] = {}

    def of(self, parent: Instance) -> list[Instance]:
        """Those that go on naming the parent after this run, and those whose provider is configured from it."""
        if parent not in self._found:
            change, found = self._changes[parent], []
            kept = set(strings(unmark_deep(change.after)[0]))
            for name in names_of(change):
                # An id that ends in the object's name comes back with it.
                comes_back = name in kept or not kept.isdisjoint(WORD.findall(name)[-1:])
                found += [c for c in self._holders(parent, name) if comes_back or self._keeps(c, change, name)]
            self._found[parent] = list(dict.fromkeys([*found, *self.lost_unnamed(parent)]))
        return self._found[parent]

    def holders(self, parent: Instance) -> set[Instance]:
        """Those that hold the parent's name or id, now or after this run."""
        return {child for name in names_of(self._changes[parent]) for child in self._holders(parent, name)}

    def _keeps(self, child: Instance, parent: Change, name: str) -> bool:
        change = self._changes[child]
        return change.provider.provider.canonical == parent.provider.provider.canonical and any(
            holds(text, name) for text in self._texts(change, change.after)
        )

    def _holders(self, parent: Instance, name: str) -> Iterator[Instance]:
        if (parent.block, name) not in self._claims:
            self._claims[parent.block, name] = self._share_out(self._changes[parent], name)
        claims = self._claims[parent.block, name]
        owners: list[Instance | ModuleInstance] = [parent.module[:depth] for depth in range(len(parent.module) + 1)]
        owners.append(parent.current)
        return (child for owner in owners for child in claims.get(owner, ()) if child != parent.current)

    def _share_out(self, parent: Change, name: str) -> dict[Instance | ModuleInstance, list[Instance]]:
        """The holders of a name, by the instance of the parent's block that they mean, or else by where it is.

        Where several instances have the name, a holder means the one that has its keys, or is in its module instance.
        """
        block = parent.address.block
        namesakes = self._by_name[block, name]
        by_keys = {_keys(address): address for address in namesakes if not self._is_new(address)}
        scopes = {address.module[:depth] for address in namesakes for depth in range(len(address.module) + 1)}
        claims: dict[Instance | ModuleInstance, list[Instance]] = defaultdict(list)
        for child in self._index.holding(name):
            if self._may_mean(self._changes[child], parent, name):
                scope = child.module[: self._graph.shared_depth(child.block, block)]
                if scope in scopes:
                    claims[by_keys.get(_keys(child), scope)].append(child)
                elif block not in self._graph.ancestors(child.block):
                    claims[()].append(child)
        return claims

    def _is_new(self, address: Instance) -> bool:
        return address in self._changes and self._changes[address].action is Action.CREATE

    def _may_mean(self, child: Change, parent: Change, name: str) -> bool:
        graph, providers = self._graph, (child.provider, parent.provider)
        if parent.address.block in graph.ancestors(child.address.block):
            related = child.provider.provider.canonical == parent.provider.provider.canonical
            return related or not any(is_local(self._phase, provider) for provider in providers)
        # What the parent itself depends on is no child of it, though it often has the same name.
        if child.provider.canonical != parent.provider.canonical or child.address.block in graph.ancestors(
            parent.address.block
        ):
            return False
        # With no reference it takes a whole string, or a path's first part; not a label, or its own name or type.
        return any(
            text == name or text.startswith(f"{name}/")
            for side in (child.before, child.after)
            for attribute, value in configurable(self._phase, child, side).items()
            if attribute not in ("name", "type") and not isinstance(value, MapValue)
            for text in strings(value)
        )

    def _texts(self, change: Change, value: Value) -> Iterator[str]:
        for part in configurable(self._phase, change, value).values():
            yield from strings(part)

    @cached_property
    def _staying(self) -> list[Change]:
        return [
            change
            for change in self._changes.values()
            if change.action not in (Action.DELETE, Action.FORGET) and change.provider.provider != BUILT_IN
        ]

    @cached_property
    def _index(self) -> TextIndex[Instance]:
        index = TextIndex[Instance]()
        for change in self._staying:
            sides = [change.before] if change.action is Action.NOOP else [change.before, change.after]
            index.add(change.address, (text for side in sides for text in self._texts(change, side)))
        return index

    @cached_property
    def _by_name(self) -> dict[tuple[ConfigResource, str], list[Instance]]:
        found = defaultdict(list)
        for address, change in self._changes.items():
            for name in names_of(change):
                found[address.block, name].append(address.current)
        return found

    def lost_unnamed(self, parent: Instance) -> Iterator[Instance]:
        """Those whose provider is configured from the parent, and the spared ones that its delete may take."""
        change = self._changes[parent]
        if change.destroys and self._spared:
            reached = self._spared.of_provider(change) if cascades(change) else self._spared.of(change)
            yield from (it.address for it in reached if it is not change)
        for provider, objects in self._by_source.get(parent.block, {}).items():
            if self._is_home(change, provider):
                yield from objects

    @cached_property
    def _spared(self) -> Twins | None:
        """Those that Terraform would make anew."""
        spared = [change for change in self._staying if change.spared]
        return Twins(spared) if spared else None

    @cached_property
    def _by_source(self) -> dict[ConfigResource, dict[ProviderConfig, list[Instance]]]:
        """The objects of each provider configuration, by the blocks that its settings come from."""

        def passed_on(block: ConfigResource) -> Iterable[ConfigResource]:
            declared = self._phase.configuration.block(block)
            assert declared
            passes = block.resource.mode != "managed" or is_local(self._phase, declared.provider)
            return self._graph.direct(block) if passes else ()

        objects = defaultdict(list)
        for change in self._staying:
            objects[change.provider.canonical].append(change.address)
        found: dict[ConfigResource, dict[ProviderConfig, list[Instance]]] = defaultdict(dict)
        for provider, addresses in objects.items():
            for block in reachable(self._graph.of_provider(provider), passed_on):
                found[block][provider] = addresses
        return found

    def _is_home(self, parent: Change, provider: ProviderConfig) -> bool:
        """False if the provider uses another instance of the block, or takes only a new credential from this one."""
        address, phase = parent.address, self._phase
        links = self._graph.links[Node.of(provider)]
        keys = {link.reference.key for link in links if link.reference and link.target == Node.of(address.block)}
        if keys and keys.isdisjoint([None, address.key]):
            return False
        planned = phase.namespace(lambda a: change.after if (change := self._changes.get(a)) else None)
        try:
            settings = unmark_deep(phase.provider_settings(provider, planned))[0]
        except Error:
            return True
        unknown = unknown_paths(settings)
        secret = sensitive_paths(phase.schemas.of(provider.provider).provider, settings)
        if not unknown or not all(overlaps(path, secret) for path in unknown):
            return True
        return not (is_local(phase, parent.provider) or any(o.subject == address for o in origins_of(settings)))


def _keys(address: Instance) -> tuple[Key, ...]:
    return tuple([key for key in address.keys if key is not None])


def names_that_go(phase: Phase, changes: Iterable[Change]) -> dict[tuple[ProviderAddress, str], Instance]:
    """The names that objects on a server take with them when they are destroyed."""
    return {
        (change.provider.provider, name): change.address
        for change in changes
        if change.destroys and not change.gate and not change.address.deposed and not is_local(phase, change.provider)
        for name in (names_of(change) if change.action is Action.DELETE else names_given_up(change))
    }


def names_given_up(update: Change, *, surely: bool = False) -> list[str]:
    """Its names that an argument has now, and will not have. Unless `surely`, an unknown is taken for another name."""
    before, after = unmark_deep(update.before)[0], unmark_deep(update.after)[0]
    stays = may_equal if surely else same
    changed = [leaf for path, leaf in leaves(before) if path != ("id",) and not stays(leaf, part_at(after, path))]
    return [name for name in names_of(update) if name in changed]


def names_of(change: Change) -> list[str]:
    """What other objects may call this one: its id, its name, and an argument with which its id ends."""
    value = unmark_deep(change.after if isinstance(change.before, Null) else change.before)[0]
    id, name = part_at(value, ("id",)), part_at(value, ("name",))
    found: list[Value] = [id, name]
    if isinstance(id, str):
        found += set(re.split("[/:]", id)[-1:]).intersection(strings(value))
    elif isinstance(name, Null):
        nested = [(len(path), leaf) for path, leaf in leaves(value) if path[-1:] == ("name",) and isinstance(leaf, str)]
        found += [leaf for _, leaf in sorted(nested)[:1]]
    return list(dict.fromkeys(text for text in found if isinstance(text, str) and text))
