"""How things stand during an apply: each object's value, and the providers configured from them."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeVar

from standfast.addresses import ConfigResource, Instance, ProviderConfig
from standfast.diagnostics import Diagnostic, Error, warning
from standfast.engine.applying.planned_keys import PlannedKeys
from standfast.engine.checks import as_warnings
from standfast.engine.conditions import check_before
from standfast.engine.jobs import value_before
from standfast.engine.namespace import Namespace
from standfast.engine.nodes import Node
from standfast.engine.object_set import ObjectSet
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Plan
from standfast.engine.provisioners import Settings, usable_settings
from standfast.engine.schedule.steps import Job
from standfast.engine.spare_settings import without_spare_unknowns
from standfast.language.config.model import Provisioner, ResourceBlock
from standfast.language.values.compare import same
from standfast.language.values.model import Value, is_known
from standfast.language.values.paths import set_path
from standfast.providers.interface import Provider
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.difference import part_at, unknown_paths

T = TypeVar("T")


class ApplyState:
    def __init__(self, phase: Phase, plan: Plan) -> None:
        self._phase, self._plan = phase, plan
        self._values: dict[Instance, Value] = {}
        # For objects that a restore has changed: the values that they would have had without it.
        self._foreseen: dict[Instance, Value] = {}
        self._unwritten: Counter[ConfigResource] = Counter()
        self._expected: set[Instance] = set()
        # The blocks with an object that this apply has written.
        self.touched: set[ConfigResource] = set()
        # Objects that others may have vanished with.
        self.replaced = ObjectSet(phase.graph)
        # Objects that were read again and found changed or gone, so that the plan's values no longer bind them.
        self.disturbed: set[Instance] = set()
        # Objects whose write is left to another round, as their plan no longer holds.
        self.stale: set[Instance] = set()
        # Postponed blocks that read a file which changed between the plan and the apply.
        self.edited: set[ConfigResource] = set()
        # Objects whose step failed on the values that a restore brought, and is now run with the planned ones.
        self.as_planned: set[Instance] = set()
        self.namespace = phase.namespace(self.value, checked=True)
        self.namespace.across_rounds = bool(plan.postponed) or plan.round > 1
        self._keys, self._told = PlannedKeys(phase, self.value), set[Node]()
        self.begin_round()

    def begin_round(self) -> None:
        """Each schedule that is run has its own providers, as the objects behind them may change again."""
        self._providers: dict[tuple[ProviderConfig, bool, bool], asyncio.Future[Provider]] = {}
        # Objects whose values the plan did not foresee, and objects whose create has begun, and not failed.
        self.unforeseen = ObjectSet(self._phase.graph)
        self.created: set[Instance] = set()

    def is_unforeseen(self, address: Instance) -> bool:
        return address in self.disturbed or bool(self.unforeseen.upstream_of(address))

    def expect(self, jobs: Iterable[Job]) -> None:
        addresses = {job.address for job in jobs if job.writes} - self._expected
        self._expected |= addresses
        self._unwritten.update(address.block for address in addresses)

    def learn(self, address: Instance, action: Action, value: Value | None) -> None:
        if value is not None:
            self._values[address] = self._within_planned_keys(address, value)
            self.namespace.forget(address)
        if action not in (Action.NOOP, Action.READ):
            self.touched.add(address.block)

    def _within_planned_keys(self, address: Instance, value: Value) -> Value:
        """If a restore would change the keys of a block, dependents go on with the planned value, as in Terraform."""
        planned = self.value(address) if self.is_unforeseen(address) else None
        if planned is None or same(planned, value):
            return value
        for path in list(unknown_paths(planned)):
            planned = set_path(planned, path, part_at(value, path))
        self._foreseen.setdefault(address, planned)
        if (node := self._keys.changed_by(address, value)) is None:
            return value
        if node not in self._told:
            self._told.add(node)
            detail = (
                f"{node} will have other instances now that an object was restored, so what uses {address} still has "
                "its old values. Run `standfast apply` again to review the change."
            )
            self._phase.report([warning("Another apply is needed", detail, address=str(address))])
        return planned

    def arguments(self, address: Instance, block: ResourceBlock) -> Arguments:
        """Its preconditions are checked first."""

        def work(namespace: Namespace) -> Arguments:
            check_before(namespace, block, address)
            return self._phase.arguments(address, block, namespace)

        return self.evaluate(address, work)

    def provisioner_settings(self, address: Instance, provisioner: Provisioner, value: Value) -> Settings:
        return self.evaluate(
            address, lambda names: usable_settings(provisioner, address, names, names.own_scope(address, value))
        )

    def evaluate(self, subject: Instance | Node, work: Callable[[Namespace], T]) -> T:
        """What fails only on the values that a restore brought goes on with the planned ones, as in Terraform."""
        if subject in self.as_planned:
            return work(self.without_restores())
        try:
            return work(self.namespace)
        except Error as error:
            change = self._plan.changes.get(subject) if isinstance(subject, Instance) else None
            is_planned = isinstance(subject, Node) or (change and change.action is not Action.NOOP)
            if not (self._foreseen and is_planned):
                raise
            try:
                result = work(self.without_restores())
            except Error:
                raise error from None
            self._phase.report(given_old_values(subject, error))
            return result

    def without_restores(self) -> Namespace:
        return self._phase.namespace(lambda a: self._foreseen.get(a, self.value(a)), checked=True)

    def written(self, address: Instance, action: Action, value: Value | None) -> None:
        self.learn(address, action, value)
        if address in self._expected:
            self._expected.remove(address)
            self._unwritten[address.block] -= 1

    def note_unforeseen(self, address: Instance) -> None:
        """Providers that were configured from the object are configured again when they are next needed."""
        self.unforeseen.add(address)
        self._providers = {
            key: p
            for key, p in self._providers.items()
            if address.block not in self._phase.graph.behind_provider(key[0])
        }

    def unwritten(self) -> set[Instance]:
        return self._expected

    def awaiting_rounds(self) -> set[Node]:
        """The blocks with a postponed instance, and all that needs them."""
        return self._phase.graph.downstream({Node.of(entry.address.block) for entry in self._plan.postponed})

    def unfinished(self) -> set[Node]:
        """The blocks with a write that failed or never began, and all that needs them."""
        return self._phase.graph.downstream(map(Node.of, +self._unwritten))

    def value(self, address: Instance) -> Value | None:
        """The best that is known of what the object will be."""
        if address in self._values:
            return self._values[address]
        change = self._plan.changes.get(address)
        if change and change.action not in (Action.DELETE, Action.FORGET):
            return change.referenced or change.expected
        return self._value_before(address)

    async def client(self, address: Instance, config: ProviderConfig, *, as_it_is: bool = False) -> ResourceClient:
        """`as_it_is` is for a read out of turn, whose provider must not be taken for the one that steps use."""
        if address in self.as_planned:
            names = self.without_restores()
            return self._phase.client(address, config, await self._connect(config, names, fresh=False), names)
        sources = self._phase.graph.behind_provider(config)
        # An object may have to go before the things that its provider is configured from are made again.
        early = any(self._unwritten[block] > 0 for block in sources)
        if (key := (config, early, early and as_it_is)) not in self._providers:
            fresh = not self.touched.isdisjoint(sources)
            names = self._phase.namespace(self.value_now) if early else self.namespace
            self._providers[key] = asyncio.ensure_future(self._connect(config, names, fresh))
        provider = await asyncio.shield(self._providers[key])  # Others wait for it too.
        namespace = self._phase.namespace(self.value_now) if as_it_is else self.namespace
        return self._phase.client(address, config, provider, namespace)

    async def _connect(self, config: ProviderConfig, namespace: Namespace, fresh: bool) -> Provider:
        settings = self._phase.provider_settings(config, namespace)
        if self._plan.options.mode == "destroy":
            settings = without_spare_unknowns(settings)
        if not is_known(settings):
            raise Error(
                "Provider configuration unknown", f"{config} needs an object that does not exist, so it cannot be used."
            )
        return await self._phase.connect(config, settings, fresh=fresh)

    def value_now(self, address: Instance) -> Value | None:
        return self._values[address] if address in self._values else self._value_before(address)

    def _value_before(self, address: Instance) -> Value | None:
        return value_before(self._phase, self._plan.changes, self._plan.prior, address)


def given_old_values(subject: Instance | Node, error: Error) -> list[Diagnostic]:
    detail = (
        f"{subject} fails with the values of an object that was restored, so it was given the old ones. "
        "Correct that, and run `standfast apply` again."
    )
    return [*as_warnings(error.diagnostics), warning("Another apply is needed", detail)]
