"""Whether a data source that a gate waits for may answer otherwise than last time, which no forecast could tell."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, cached_property

from standfast.addresses import ConfigResource, Instance
from standfast.engine.plan.model import Action, Change, Gate
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.children import WORD, holds, names_of
from standfast.engine.rules.naming import kind_of
from standfast.engine.rules.scripts import runs_a_script
from standfast.engine.schedule.digraph import reachable
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Null, Origin, Value, is_known
from standfast.providers.lifecycle.difference import leaves, part_at, strings

# The last words of the types that only give a right. Such an object holds no data, so it costs little to make anew.
_GRANTS = frozenset({"acl", "binding", "grant", "permission", "permissions", "privileges"})
# The last words of what no script edits: where an object is, which one it is, and a text made from the arguments.
_PLACES = frozenset({"location", "partition", "region", "regions", "zone", "zones"})
_STEADY = _PLACES | {"arn", "id", "link", "name", "rendered"}


class DoubtfulReads:
    def __init__(self, plan_pass: PlanPass) -> None:
        self._pass, self._phase, self._changes = plan_pass, plan_pass.phase, plan_pass.changes
        self._reads, self._question = cache(self._reads_behind), cache(self._new_question)
        self._above = cache(self._writes_above)

    def why(self, change: Change, gate: Gate) -> str | None:
        """A grant has the benefit of no doubt, as a late revoke takes what other writes have granted."""
        words = kind_of(change.address).split("_")
        is_grant = words[-1] in _GRANTS or "grant" in words
        before = unmark_deep(change.before)[0]
        values = [text for path in gate.paths for text in strings(part_at(before, path))]
        for path in gate.paths:
            for read, attribute in self._reads(change.unknown_inputs.get(str(path[0]), frozenset())):
                if self._question(read, is_grant):
                    return f"{read} has new arguments"
                if is_grant or not _is_steady(read, attribute):
                    script, switched = self._above(read.block)
                    if script:
                        return f"{read} reads what the provisioner of {script} leaves"
                    for parent in switched:
                        named = [name for name in names_of(parent) if any(holds(text, name) for text in values)]
                        if named and self._asked(read).isdisjoint(names_of(parent)):
                            return f"{read} may no longer choose {parent.address}, whose update switches a flag"
        return None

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
        dropped = _words(*edited) - _words(*(new for _, new in asked))
        for update in self._updates_above(read.block) if dropped else ():
            dropped -= _words(unmark_deep(update.before)[0]) - _words(unmark_deep(update.after)[0])
        return bool(dropped)

    def _asked(self, read: Instance) -> set[str]:
        return set(strings(unmark_deep(self._changes[read].after)[0]))

    def _writes_above(self, block: ConfigResource) -> tuple[Instance | None, list[Change]]:
        """An object whose provisioner runs before the read, and the updates before it that switch a flag."""
        above = self._phase.graph.ancestors(block)
        script = min((self._scripts[it] for it in self._scripts.keys() & above), key=Instance.order, default=None)
        return script, list(filter(_switches_a_flag, self._updates_above(block)))

    def _updates_above(self, block: ConfigResource) -> list[Change]:
        above = self._phase.graph.ancestors(block)
        return [update for update in self._updates if update.address.block in above]

    @cached_property
    def _deferred(self) -> set[Instance]:
        return {address for address, change in self._changes.items() if change.action is Action.READ}

    @cached_property
    def _updates(self) -> list[Change]:
        return [change for change in self._changes.values() if change.action is Action.UPDATE]

    @cached_property
    def _scripts(self) -> dict[ConfigResource, Instance]:
        return {a.block: a for a, change in self._changes.items() if runs_a_script(self._phase, change)}


def _is_steady(read: Instance, attribute: str) -> bool:
    return attribute.split("_")[-1] in _STEADY or kind_of(read).split("_")[-1] in _PLACES


def _switches_a_flag(update: Change) -> bool:
    """That may close the object, or lock it."""
    before, after = unmark_deep(update.before)[0], unmark_deep(update.after)[0]
    return any(isinstance(new, bool) and part_at(before, path) is (not new) for path, new in leaves(after))


def _words(*values: Value) -> set[str]:
    return {word for value in values for text in strings(value) for word in WORD.findall(text)}
