"""Whether a data source that a gate waits for may answer otherwise than last time, which no forecast could tell."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from itertools import chain

from standfast.addresses import ConfigResource, Instance, ProviderAddress
from standfast.engine.plan.model import Action, Change, Gate
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.children import is_local, names_given_up, names_of
from standfast.engine.rules.naming import kind_of
from standfast.engine.rules.scripts import runs_a_script
from standfast.engine.rules.text_index import WORD, holds
from standfast.engine.rules.type_words import governs, is_grant
from standfast.engine.schedule.digraph import reachable
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Null, Origin, Value, is_known
from standfast.providers.lifecycle.difference import leaves, part_at, strings

# The last words of what no script edits: where an object is, which one it is, and a text made from the arguments.
_PLACES = frozenset({"location", "partition", "region", "regions", "zone", "zones"})
_STEADY = _PLACES | {"arn", "id", "link", "name", "rendered"}


class DoubtfulReads:
    def __init__(self, plan_pass: PlanPass) -> None:
        self._pass, self._phase, self._changes = plan_pass, plan_pass.phase, plan_pass.changes
        self._reads, self._question = cache(self._reads_behind), cache(self._new_question)
        self._script, self._writes = cache(self._script_above), cache(self._writes_above)
        self._renames, self._write_beside = cache(self._renames_above), cache(self._unordered_write)
        self._updated, self._dropped = cache(self._updated_above), cache(self._dropped_above)
        self._created = cache(self._created_above)

    def why(self, change: Change, gate: Gate) -> str | None:
        """A grant is given up more readily, as a late revoke takes what other writes have granted."""
        strictly, before = is_grant(change.address), unmark_deep(change.before)[0]
        for path in gate.paths if self._deferred else ():
            for read, attribute in self._reads(change.unknown_inputs.get(str(path[0]), frozenset())):
                steady = _is_steady(read, attribute)
                if self._question(read, strictly):
                    return f"{read} has new arguments"
                if (strictly or not steady) and (script := self._script(read.block)):
                    return f"{read} reads what the provisioner of {script} leaves"
                if parent := self._renamed(change, read):
                    return f"{read} is read only after {parent} gives up its name"
                if steady:
                    continue
                if write := self._clashing_write(change, read) or self._giving_up(read, part_at(before, path)):
                    return f"{read} is read only after {write} is written"
                if write := self._write_beside(read, change.provider.provider if strictly else None):
                    return f"{write} may be written before {read} is read"
        return None

    def _renamed(self, gated: Change, read: Instance) -> Instance | None:
        """An object that is renamed before the read, while the read or the gated object goes on using the old name."""
        texts = [text for each in (gated, self._changes[read]) for text in strings(unmark_deep(each.after)[0])]
        renames = self._renames(read.block)
        return next((address for name, address in renames if any(holds(text, name) for text in texts)), None)

    def _clashing_write(self, gated: Change, read: Instance) -> Instance | None:
        """A write before the read that a late delete could undo, or be locked out by."""
        writes = self._writes(read.block)
        if is_grant(gated.address) or governs(gated):
            same_provider = (it for it in writes if it.provider.provider == gated.provider.provider)
            return next((it.address for it in same_provider if not self._looks_up(read, it)), None)
        # A new object of its type may copy it, or come to rely on it.
        for create in self._created(read.block).get(kind_of(gated.address), ()):
            if not self._looks_up(read, create):
                return create.address
        texts = set(strings(unmark_deep(gated.before)[0]))
        for text in sorted(texts.union(*map(WORD.findall, texts))):
            for update in self._updated(read.block).get(text, ()):
                if not self._looks_up(read, update) and _may_clash(update, texts):
                    return update.address
        return None

    def _unordered_write(self, read: Instance, granting: ProviderAddress | None) -> Instance | None:
        """One that may not wait for the value, as the read may see what it writes: a script, or a grant's neighbour."""
        phase, through = self._phase, self._changes[read].provider
        sees_anything = is_local(phase, through)
        found: Iterable[Instance] = self._scripts.values() if sees_anything else ()
        if granting and (sees_anything or through.provider == granting):
            neighbours = (it for it in self._sure_writes if it.provider.provider == granting)
            found = chain(found, (it.address for it in neighbours if not self._looks_up(read, it)))
        return next((it for it in found if read.block not in phase.graph.ancestors(it.block)), None)

    def _giving_up(self, read: Instance, value: Value) -> Instance | None:
        """An update before the read that takes a word of the value out, as a policy does that moves to a new path."""
        dropped = self._dropped(read.block)
        updates = (update for word in sorted(_words(value)) for update in dropped.get(word, ()) if not word.isdigit())
        return next((update.address for update in updates if not self._looks_up(read, update)), None)

    def _reads_behind(self, origins: frozenset[Origin]) -> list[tuple[Instance, str]]:
        """Each data source and attribute that these values come from, through other objects too."""

        def inputs(origin: Origin) -> Iterable[Origin]:
            change = self._changes.get(origin.subject) if isinstance(origin.subject, Instance) else None
            return frozenset[Origin]().union(*change.unknown_inputs.values()) if change else ()

        found = ((it.subject, it.attribute) for it in sorted(reachable(origins, inputs), key=str))
        return [(a, name) for a, name in found if isinstance(a, Instance) and a in self._deferred]

    def _new_question(self, read: Instance, strictly: bool) -> bool:
        """Unless `strictly`, it is the same question with more members, or after an update's rename."""
        if (stored := self._phase.stored_value(self._pass.inputs.stored, read)) is None:
            return False
        before, after = unmark_deep(stored)[0], unmark_deep(self._changes[read].after)[0]
        asked = [(part_at(before, path), new) for path, new in leaves(after) if is_known(new)]
        asked = [(old, new) for old, new in asked if not isinstance(new, Null)]
        edited = [old for old, new in asked if not same(old, new)]
        if strictly or any(not isinstance(old, str | Null | list | dict) for old in edited):
            return bool(edited)
        lost = _words(*edited) - _words(*(new for _, new in asked))
        return bool(lost and lost - self._dropped(read.block).keys())

    def _looks_up(self, read: Instance, write: Change) -> bool:
        return not set(names_of(write)).isdisjoint(strings(unmark_deep(self._changes[read].after)[0]))

    def _script_above(self, block: ConfigResource) -> Instance | None:
        above = self._scripts.keys() & self._phase.graph.ancestors(block)
        return min((self._scripts[it] for it in above), key=Instance.order, default=None)

    def _writes_above(self, block: ConfigResource) -> list[Change]:
        above = self._phase.graph.ancestors(block)
        return [write for write in self._sure_writes if write.address.block in above]

    def _renames_above(self, block: ConfigResource) -> list[tuple[str, Instance]]:
        updates = (write for write in self._writes(block) if write.action is Action.UPDATE)
        return [(name, update.address) for update in updates for name in names_given_up(update)]

    def _created_above(self, block: ConfigResource) -> dict[str, list[Change]]:
        """By their types. One more member of a list is like those that are there, and does not count."""
        found = defaultdict(list)
        for write in self._writes(block):
            if write.action is Action.CREATE and write.address.block not in self._stored_blocks:
                found[kind_of(write.address)].append(write)
        return found

    def _updated_above(self, block: ConfigResource) -> dict[str, list[Change]]:
        """By their names."""
        found = defaultdict(list)
        for write in self._writes(block):
            for name in names_of(write) if write.action is Action.UPDATE else ():
                found[name].append(write)
        return found

    def _dropped_above(self, block: ConfigResource) -> dict[str, list[Change]]:
        """The writes by the words that they surely take out of their objects."""
        found = defaultdict(list)
        for write in self._writes(block):
            before, after = unmark_deep(write.before)[0], unmark_deep(write.after)[0]
            old = (leaf for path, leaf in leaves(before) if is_known(part_at(after, path[:1])))
            for word in _words(*old) - _words(after):
                found[word].append(write)
        return found

    @cached_property
    def _stored_blocks(self) -> set[ConfigResource]:
        return {address.block for address in self._pass.inputs.stored.objects}

    @cached_property
    def _deferred(self) -> set[Instance]:
        return {address for address, change in self._changes.items() if change.action is Action.READ}

    @cached_property
    def _sure_writes(self) -> list[Change]:
        return [change for change in self._changes.values() if change.surely_writes]

    @cached_property
    def _scripts(self) -> dict[ConfigResource, Instance]:
        return {a.block: a for a, change in self._changes.items() if runs_a_script(self._phase, change)}


def _is_steady(read: Instance, attribute: str) -> bool:
    return attribute.split("_")[-1] in _STEADY or kind_of(read).split("_")[-1] in _PLACES


def _may_clash(parent: Change, child_texts: set[str]) -> bool:
    """Whether the update switches a flag, which may close or lock the parent, or takes over a value of the child's."""
    before, after = unmark_deep(parent.before)[0], unmark_deep(parent.after)[0]
    switched = any(isinstance(new, bool) and part_at(before, path) is (not new) for path, new in leaves(after))
    return switched or not child_texts.isdisjoint({*filter(None, strings(after))} - {*strings(before)})


def _words(*values: Value) -> set[str]:
    return {word for value in values for text in strings(value) for word in WORD.findall(text)}
