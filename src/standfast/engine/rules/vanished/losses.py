"""The children that were found lost or reset while planned work was left, and which of that work needs them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cached_property

from standfast.addresses import ConfigResource, Instance, ModuleInstance
from standfast.diagnostics import Error
from standfast.engine.applying.apply import Apply
from standfast.engine.namespace import Namespace
from standfast.engine.plan.model import Action, Change
from standfast.engine.provisioners import provisioner_settings
from standfast.engine.rules.children import Children, configurable, is_local, names_of
from standfast.engine.rules.text_index import WORD, TextIndex
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import NULL, Unknown, Value, type_of
from standfast.language.values.paths import Path, set_path
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.difference import leaves, overlaps, part_at, strings, unknown_paths

# What a step is given: its arguments, its provisioners' settings, and their connections.
Inputs = tuple[Value, list[Value], list[Value]]


class Losses:
    def __init__(self, apply: Apply, children: Children) -> None:
        self._apply, self._phase, self._changes, self._children = apply, apply.phase, apply.plan.changes, children
        # All that still wait for a restore or a repair.
        self.waiting: set[Instance] = set()
        # All that were found gone, each with the values that would be others in a new object.
        self.gone: dict[Instance, dict[Path, Value]] = {}
        # Those that wait, and may hold a value of an object that was restored since.
        self.outdated: set[Instance] = set()
        self._by_block: dict[ConfigResource, list[Instance]] = defaultdict(list)
        self._names: dict[Instance, set[str]] = {}
        self._imagined: dict[tuple[ConfigResource, ModuleInstance], list[Namespace]] = {}

    def must_wait(self) -> bool:
        """Any planned step may be the one that loads a backup, or that a restore would make fail."""
        while self._work and not self._is_pending(self._work[-1]):
            self._work.pop()
        return bool(self._work or self.waiting)

    def note_reset(self, address: Instance) -> None:
        self.waiting.add(address)
        self._by_block[address.block].append(address)

    async def note_gone(self, change: Change, client: ResourceClient | None) -> None:
        """Without a `client` to ask, only the id is taken to be generated."""
        unknown: list[Path] = [("id",)]
        with suppress(Error):
            if client:
                quiet = client.quiet
                planned = (await quiet.plan(None, await self._apply.managed.arguments(quiet))).planned
                unknown = unknown_paths(planned.value)
        old = unmark_deep(change.before)[0]
        chosen = (part for name, part in configurable(self._phase, change, old).items() if (name,) not in unknown)
        words = {word for part in chosen for text in strings(part) for word in WORD.findall(text)}
        self.gone[change.address] = {
            path: leaf for path, leaf in leaves(old) if overlaps(path, unknown) and _looks_generated(leaf, words)
        }
        # A longer text that ends in a name, such as an ARN, is a name too.
        names = set(names_of(change))
        names |= {text for text in strings(old) if not names.isdisjoint(WORD.findall(text)[-1:])}
        self._names[change.address] = names.difference(*(names_of(self._changes[a]) for a in change.restored_with))
        self.note_reset(change.address)

    def above(self, address: Instance) -> list[Instance]:
        """Those that wait, and that the object depends on."""
        graph, block = self._phase.graph, address.block
        found = self._in_blocks(graph.ancestors(block))
        near = [a for a in found if a.module[: (n := graph.shared_depth(block, a.block))] == address.module[:n]]
        return [*near, *self.behind_provider(address)]

    def behind_provider(self, address: Instance) -> list[Instance]:
        change = self._changes.get(address)
        return self._in_blocks(self._phase.graph.behind_provider(change.provider)) if change else []

    def has_restored_parent(self, address: Instance) -> bool:
        restored = filter(self._apply.writer.has_written, self.gone)
        return any(address in self._children.of(parent) for parent in restored)

    def with_parents(self, lost: set[Instance]) -> set[Instance]:
        """With the other lost objects that these depend on or name."""
        while True:
            above = {parent for child in lost for parent in self.above(child)}
            others = (self.waiting & self.gone.keys()) - lost
            if not (more := {a for a in others if a in above or not lost.isdisjoint(self._children.of(a))}):
                return lost
            lost = lost | more

    def needed_by(self, address: Instance) -> set[Instance]:
        """The lost objects above a planned step, if it is known that the step cannot do its work without them."""
        lost = {a for a in self.above(address) if a in self.gone}
        block, change = self._phase.configuration.block(address.block), self._changes.get(address)
        if not (lost and block):
            return self._reset_siblings(change) if change else set()
        # A read may find nothing and not fail. Neither it nor an object that is on no server can load a backup.
        if address.resource.mode != "managed" or (is_local(self._phase, block.provider) and not block.provisioners):
            return lost
        assert change
        with suppress(Error):
            real, generated, whole = (self.inputs(address, namespace) for namespace in self._namespaces(address))
            if _unknowns([generated[0], *generated[1], *whole[2]]) != _unknowns([real[0], *real[1], *real[2]]):
                return lost
            return set() if self._runs_script(address) else self._held_by(change, real[0], lost)
        return set()

    def safe_to_restore(self, held: Collection[Instance], refused: Collection[Instance]) -> set[Instance]:
        """What the `held` steps need, unless a step still to come may load it: a script, or a write to its place."""
        self._imagined.clear()
        pending = {a: self.needed_by(a) for a in {*filter(self._is_pending, self._work), *held} if a not in refused}
        self._imagined.clear()  # They have looked at objects that are not final.
        will_write = self._apply.schedule.will_write
        others = {a for a, needed in pending.items() if a.resource.mode == "managed" and not (needed and will_write(a))}
        if any(map(self._runs_script, others)):
            return set()
        writers = {a for a in others if will_write(a) and not is_local(self._phase, self._changes[a].provider)}
        used = {block for a in writers for block in self._phase.graph.direct(a.block)}
        return {
            child
            for child in self.with_parents({lost for address in held for lost in pending.get(address, ())})
            if not any(
                place.block in used or not writers.isdisjoint(self._children.of(place))
                for place in (child, *self._changes[child].restored_with)
            )
        }

    def inputs(self, address: Instance, namespace: Namespace) -> Inputs:
        block = self._phase.configuration.block(address.block)
        assert block
        settings = [
            provisioner_settings(each, namespace, namespace.own_scope(address, self._changes[address].after))
            for each in block.provisioners
            if each.when == "create" and self._changes[address].action is not Action.UPDATE
        ]
        return (
            self._phase.arguments(address, block, namespace).value,
            [unmark_deep(own)[0] for own, _ in settings],
            [unmark_deep(connection or NULL)[0] for _, connection in settings],
        )

    def _reset_siblings(self, change: Change) -> set[Instance]:
        """Those of its own type that it depends on. A later repair could undo its write, as one grant does another."""
        address = change.address
        if address.resource.mode != "managed" or self._runs_script(address):
            return set()
        return {a for a in self.above(address) if a not in self.gone and a.resource.type == address.resource.type}

    def _held_by(self, change: Change, arguments: Value, lost: set[Instance]) -> set[Instance]:
        """Those whose generated value it holds, however it came by that, or whose name is a whole argument of it.

        Not its own name, which it may be taking back, nor one that the replaced parent has too.
        """
        texts, found = set(strings(arguments)), set()
        names, index = texts.difference(strings(part_at(arguments, ("name",)))), TextIndex[Instance]()
        index.add(change.address, texts)
        for child in map(self._changes.__getitem__, lost):
            is_kin = child.provider.provider.canonical == change.provider.provider.canonical
            if any(map(index.holding, (v for v in self.gone[child.address].values() if isinstance(v, str)))) or (
                is_kin and not names.isdisjoint(self._names[child.address])
            ):
                found.add(child.address)
        return found

    def _namespaces(self, address: Instance) -> list[Namespace]:
        """The real one, one without the generated values of the lost objects, and one without any of their values."""

        def hiding(paths: Callable[[Instance], Iterable[Path]]) -> Namespace:
            def value(other: Instance) -> Value | None:
                found = self._apply.applied.value(other)
                for path in paths(other) if other in self.waiting and other in self.gone else ():
                    assert found is not None
                    found = set_path(found, path, Unknown(type_of(part_at(unmark_deep(found)[0], path))))
                return found

            return self._phase.namespace(value)

        if (key := (address.block, address.module)) not in self._imagined:
            self._imagined[key] = [hiding(lambda _: []), hiding(self.gone.__getitem__), hiding(lambda _: [()])]
        return self._imagined[key]

    def _runs_script(self, address: Instance) -> bool:
        block, schedule = self._phase.configuration.block(address.block), self._apply.schedule
        creates = schedule.will_write(address) and self._changes[address].action is not Action.UPDATE
        when = {"create": creates, "destroy": schedule.will_delete(address)}
        return bool(block and any(when[each.when] for each in block.provisioners))

    def _in_blocks(self, blocks: Iterable[ConfigResource]) -> list[Instance]:
        found = (address for block in self._by_block.keys() & blocks for address in self._by_block[block])
        return [address for address in found if address in self.waiting]

    def _is_pending(self, address: Instance) -> bool:
        return self._apply.schedule.will_write(address) or self._apply.schedule.will_delete(address)

    @cached_property
    def _work(self) -> list[Instance]:
        return [address for address, change in self._changes.items() if change.action is not Action.NOOP]


def _looks_generated(value: Value, configured: set[str]) -> bool:
    """An id, an address or a token has digits. One that ends in a configured word comes back the same."""
    if isinstance(value, str):
        return any(map(str.isdigit, value)) and configured.isdisjoint(WORD.findall(value)[-1:])
    return isinstance(value, int) and not isinstance(value, bool)


def _unknowns(values: list[Value]) -> list[set[Path]]:
    return [set(unknown_paths(value)) for value in values]
