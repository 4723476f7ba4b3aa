"""Storing a fired `replace_triggered_by` with the write that fires it, so that no failure can lose it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from standfast.addresses import Instance
from standfast.engine.namespace import Namespace
from standfast.engine.plan.model import Action, Plan
from standfast.engine.rules.due import unless_unchanged, with_triggered
from standfast.engine.triggers import Trigger, fired, triggers
from standfast.language.values.model import Value
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import overlaps
from standfast.providers.lifecycle.private import split_private
from standfast.state.model import State, StoredObject


class Triggers:
    """A trigger is stored just before its write, in case that never answers, and made sure or taken back after."""

    def __init__(self, plan: Plan, namespace: Namespace, *, watching: bool) -> None:
        self._changes, self._prior = plan.changes, plan.prior.objects
        self._watchers: dict[Instance, list[tuple[Instance, Trigger]]] = defaultdict(list)
        # The objects that a write has really triggered.
        self.fired: set[Instance] = set()
        for address, change in plan.changes.items() if watching else ():
            block = plan.configuration.block(address.block)
            if block and change.action is Action.REPLACE and (causes := set(change.triggered_by)):
                for trigger in triggers(namespace, block, address):
                    if trigger.address in causes:
                        self._watchers[trigger.address].append((address, trigger))
            # An earlier round may have fired it since it was planned.
            if change.gate and split_private(self._prior[address].private)[1].triggered:
                self.fired.add(address)
        for watcher, address, path in (each for entry in plan.postponed for each in entry.watching):
            self._watchers[address].append((watcher, Trigger(address, path)))

    def before(self, state: State, address: Instance, action: Action, planned: Value) -> dict[Instance, StoredObject]:
        firing = self._firing(address, action, planned)
        return {a: with_triggered(state.objects[a], [self._pending(address)]) for a in firing if a in state.objects}

    def after(self, state: State, address: Instance, done: Action, value: Value) -> dict[Instance, StoredObject]:
        """`done` is NOOP for a write that failed and changed nothing."""
        firing = self._firing(address, done, value)
        watchers = {watcher for watcher, _ in self._watchers.get(address, ())} - self.fired
        self.fired |= firing
        return {
            a: with_triggered(state.objects[a], [str(address)] if a in firing else [], drop=self._pending(address))
            for a in watchers
            if a in state.objects
        }

    def watching(self, address: Instance, paths: Sequence[Path]) -> set[Instance]:
        """The objects that a change at these paths would trigger."""
        return {watcher for watcher, trigger in self._watchers.get(address, ()) if overlaps(trigger.path, paths)}

    def _pending(self, address: Instance) -> str:
        return unless_unchanged(address, self._prior.get(address))

    def _firing(self, address: Instance, action: Action, value: Value) -> set[Instance]:
        return {
            watcher
            for watcher, trigger in self._watchers.get(address, ())
            if watcher not in self.fired and fired(trigger, self._changes[address], action, value)
        }
