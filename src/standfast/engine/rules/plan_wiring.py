"""Which rule is called at which point of a plan. apply_wiring.py does the same for an apply.

A plan with no changes needs little of the rules, so the rest is imported where it is first needed.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Container, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from standfast.addresses import ConfigResource, Instance, ProviderConfig
from standfast.diagnostics import has_errors
from standfast.engine.assessment import Assessment
from standfast.engine.last_applied import LastApplied
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Note, PlanOptions
from standfast.engine.planning.changes import Decision, Request, plan_replacement
from standfast.engine.planning.plan_pass import PassInputs, PlanPass
from standfast.engine.planning.reads import Reads
from standfast.engine.rules.assess import assess
from standfast.engine.rules.due import replace_if_due
from standfast.engine.rules.gates.planning import Gating
from standfast.engine.rules.protection.checks import refusals, with_protection
from standfast.engine.rules.rounds.earlier import Earlier, prepare
from standfast.engine.rules.rounds.ids import doubt_the_id
from standfast.engine.rules.rounds.postponing import UNREADABLE, Postponing, Wait
from standfast.engine.rules.shifts.arrivals import Arrivals
from standfast.language.values.model import Origin, Value
from standfast.providers.interface import Provider
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.resource_object import ResourceObject
from standfast.state.model import Doubt, State

if TYPE_CHECKING:
    from standfast.engine.rules.owners.claims import Claims


class PlanRules:
    """The points that belong to the whole plan."""

    def __init__(self, phase: Phase, stored: State, options: PlanOptions, earlier: Earlier | None = None) -> None:
        self._on, self._earlier = options.rules, earlier
        prepare(phase, options)
        # A destroy changes everything, and a later round reads only what was left to it.
        few = options.refresh == "changed" and options.mode == "normal" and not earlier
        reads = Reads(phase, _upgraded, refresh=bool(options.refresh), early=not earlier, only=set() if few else None)
        self.first_inputs = PassInputs(phase, stored, options, reads, _PassRules(self._on, Arrivals(), set()))
        self._last: PlanPass | None = None
        # The new address of each object whose block has changed its type.
        self._new_types: dict[Instance, Instance] = {}
        # The deposed objects that a revert takes back, and those that they change places with.
        self._swaps: dict[Instance, Instance] = {}
        self._gated: Mapping[Instance, Wait] = {}
        # The stored addresses of what Terraform would destroy, once a pass has had to know.
        self._terraform_destroys: set[Instance] | None = None
        # The blocks whose ids stay as their providers plan them.
        self._trusted: set[ConfigResource] = set()
        # The objects that no hold saves from replacement, each with the reason.
        self._unspared: dict[Instance, str] = {}

    async def last_pass(self, doubts: Iterable[Doubt]) -> PlanPass:
        """Plan, and plan again for as long as a rule asks for it."""
        plan_pass, reads = await self._with_gated(doubts), self.first_inputs.reads
        if reads.left_out:
            from standfast.engine.rules.needed_reads import read_what_is_needed, warn_of_unread

            while await read_what_is_needed(plan_pass):
                self._new_types, self._swaps = {}, {}
                plan_pass = await self._with_gated(doubts)
            plan_pass.phase.report(warn_of_unread(len(reads.left_out)))
        return plan_pass

    async def _with_gated(self, doubts: Iterable[Doubt]) -> PlanPass:
        first, gated = await self._with_postponed(doubts, {})
        if not gated:
            return first
        second, _ = await self._with_postponed(doubts, gated)
        return (await self._with_postponed(doubts, {}))[0] if has_errors(second.phase.diagnostics) else second

    async def _with_postponed(
        self, doubts: Iterable[Doubt], gated: Mapping[Instance, Wait]
    ) -> tuple[PlanPass, Mapping[Instance, Wait]]:
        self._gated = gated
        plan_pass = await self._with_shifts(doubts)
        changes = plan_pass.changes.values()
        if any(change.spared for change in changes) and any(change.action is not Action.NOOP for change in changes):
            from standfast.engine.rules.echoes.former_parents import held_in_a_former_parent
            from standfast.engine.rules.shifts.unmoved import held_for_other_members
            from standfast.engine.rules.stale_work import held_with_stale_work

            stale = held_with_stale_work(plan_pass.phase, plan_pass.changes)
            if found := stale | held_in_a_former_parent(plan_pass) | held_for_other_members(plan_pass):
                self._unspared |= found
                plan_pass = await self._with_shifts(doubts)
        assert isinstance(plan_pass.inputs.rules, _PassRules)
        postponing = plan_pass.inputs.rules.postponing
        if postponing and postponing.failed and self._earlier and not gated:
            from standfast.engine.rules.rounds.reads_first import openers

            if openers(postponing, postponing.failed):
                return plan_pass, dict.fromkeys(postponing.failed, UNREADABLE)
        if not postponing or not postponing.waits:
            return plan_pass, {}
        from standfast.engine.rules.rounds.announcing import announce, keep_unconverted

        keep_unconverted(postponing)
        provisional, rows = await self._provisional(postponing), dict[Instance, Wait]()
        if provisional and "shifts" in self._on:
            from standfast.engine.rules.shifts.whole_rows import split_lists

            places, waiting = provisional.plan_pass.places, postponing.unknown_settings
            for now, later in split_lists(plan_pass, places, postponing.waits.keys(), waiting):
                rows |= dict.fromkeys(now, Wait("deferred_prereq", frozenset(map(Origin, later))))
        return plan_pass, await announce(postponing, provisional) | rows

    def files(self, plan_pass: PlanPass) -> dict[str, str]:
        """A hash of each file that was read, if one that changes during the apply may get another round."""
        writes = any(change.action not in (Action.NOOP, Action.DELETE) for change in plan_pass.changes.values())
        if "rounds" not in self._on or not (writes or plan_pass.postponed):
            return {}
        from standfast.engine.rules.rounds.stale import file_hashes

        return {**(self._earlier.files if self._earlier else {}), **file_hashes(plan_pass.phase)}

    async def _provisional(self, postponing: Postponing) -> Postponing | None:
        """Only objects that exist need one. In a later round it reads none, as that round's plan is soon to."""
        from standfast.engine.rules.rounds.provisional import Provisional

        state, inputs = postponing.plan_pass.inventory.state, self.first_inputs
        if not postponing.under_open_keys and state.objects.keys().isdisjoint(postponing.waits):
            return None
        reads = Reads(inputs.phase, _upgraded, refresh=bool(inputs.options.refresh) and not self._earlier)
        rules = _PassRules(self._on, Arrivals(), set(), trusted=self._trusted)
        plan_pass = PlanPass(replace(inputs, stored=state, reads=reads, rules=rules))
        rules.postponing = Provisional(plan_pass, postponing)
        await plan_pass.run()
        return rules.postponing

    async def _with_shifts(self, doubts: Iterable[Doubt]) -> PlanPass:
        plan_pass = await self._plan({}, frozenset(), Arrivals())
        normal = plan_pass.inputs.options.mode == "normal"
        if "order" in self._on and normal and not self._swaps and any(a.deposed for a in plan_pass.changes):
            from standfast.engine.rules.order.deposed import find_reverts

            if swaps := await find_reverts(plan_pass):
                self._swaps = swaps
                plan_pass = await self._plan({}, frozenset(), Arrivals())
        gone = (p for p in plan_pass.places.values() if p.change.action is Action.DELETE and not p.client.block)
        if "order" in self._on and any(gone) and not has_errors(plan_pass.phase.diagnostics):
            from standfast.engine.rules.order.new_types import find_new_types

            if found := await find_new_types(plan_pass):
                self._new_types = found
                plan_pass = await self._plan({}, frozenset(), Arrivals())
        changing = any(
            place.current and (place.change.action is not Action.NOOP or place.current.left_with)
            for place in plan_pass.places.values()
        )
        if "shifts" in self._on and normal and (changing or plan_pass.inventory.imports):
            from standfast.engine.rules.shifts.revision import revise

            return await revise(plan_pass, self._plan, doubts)
        return plan_pass

    async def annotate(self, plan_pass: PlanPass) -> None:
        """What can be said only once every change is known."""
        phase, changes = plan_pass.phase, plan_pass.changes
        rules = plan_pass.inputs.rules
        assert isinstance(rules, _PassRules)
        if "owners" in self._on and plan_pass.inputs.options.mode == "refresh-only":
            await rules.claims_in(plan_pass).record_refreshed()
        elif rules.claims:
            rules.claims.annotate()
        if self._swaps:
            from standfast.engine.rules.order.deposed import note_reverts

            await note_reverts(plan_pass)
        for change in changes.values() if self._new_types else ():
            if change.moved_from in self._new_types:
                change.notes += (Note("moved", "only the type of its block has changed, and it has the same name"),)
                change.spared |= change.action is Action.UPDATE
        if kept := [c for c in changes.values() if c.spared or (c.action is Action.REPLACE and c.gate)]:
            from standfast.engine.rules.reassignments import Reassignments

            phase.report(Reassignments(plan_pass).stops(kept))
        if not (going := [c for c in changes.values() if c.action in (Action.REPLACE, Action.DELETE)]):
            return
        from standfast.engine.rules.endangered import Endangered
        from standfast.engine.rules.gates.new_users import gates_with_new_users
        from standfast.engine.rules.gates.rehearsal import rehearse
        from standfast.engine.rules.order.create_first import revise_inherited
        from standfast.engine.rules.order.waits import with_order
        from standfast.engine.rules.shifts.unmoved import gates_of_other_members
        from standfast.engine.rules.vanished.announcing import announce_restores, namesakes

        if kept:
            from standfast.engine.rules.echoes.deletes_first import put_deletes_first

            put_deletes_first(plan_pass)
        if ordering := "order" in self._on:
            revise_inherited(plan_pass, rules.postponing.waits if rules.postponing else ())
        if not has_errors(phase.diagnostics) and any(change.gate for change in going):
            successors = namesakes(changes) if "vanished" in self._on else {}
            ordered = partial(with_order, phase, changes)
            given_up = gates_with_new_users(plan_pass) | gates_of_other_members(plan_pass)
            await rehearse(plan_pass, self._on, successors, ordered if ordering else list, given_up)
        if "vanished" in self._on:
            announce_restores(phase, changes)
        if earlier := self._earlier:  # A later round touches nothing that was not announced.
            for address in changes.keys() - plan_pass.places.keys() - earlier.restorable:
                changes[address].restored_with = ()
        endangered = Endangered(phase, changes, plan_pass.inventory.state)
        phase.report(endangered.by(change.address for change in going if not change.gate))
        phase.report(endangered.by_writes())
        if "protection" in self._on:
            phase.report(refusals(plan_pass))

    async def close(self) -> None:
        """End the last pass's ephemeral resources."""
        if self._last:
            await self._last.ephemerals.close()

    async def _plan(
        self, shifted: Mapping[Instance, Instance], unimported: Container[Instance], arrivals: Arrivals
    ) -> PlanPass:
        """A gate that leaves keys unknown gives way, as Terraform knows them, unless they stay unknown without it."""
        if first := self._new_types | self._swaps:
            arrived = set(first.values())
            onward = {old: shifted.get(new, new) for old, new in first.items()}
            shifted = {at: to for at, to in shifted.items() if at not in arrived} | onward

        async def run(definite: set[Instance]) -> tuple[PlanPass, set[Instance]]:
            inputs = replace(self.first_inputs, shifted=shifted, unimported=unimported)
            last, rules = await self._run_pass(inputs, arrivals, definite)
            if rules.postponing is None:
                return last, set()
            rules.postponing.conclude()
            unknown = rules.postponing.unknown_keys()
            last.unknown_repetitions.update(*{wait.origins for wait in unknown.values()})
            return last, set(unknown)

        definite: set[Instance] = set()
        last, open_with_gates = await run(definite)
        still_open = open_with_gates
        while not (culprits := _behind_unknown_counts(last)) <= definite:
            definite = definite | culprits
            last, still_open = await run(definite)
        return (await run(set()))[0] if definite and still_open and still_open >= open_with_gates else last

    async def _run_pass(
        self, inputs: PassInputs, arrivals: Arrivals, definite: Container[Instance]
    ) -> tuple[PlanPass, _PassRules]:
        """Again, if it doubted an id at too high a cost, kept a changing sibling's member, or has the wrong gates."""
        released: set[tuple[Instance, Instance]] = set()
        blockers: dict[Instance, tuple[Instance, ...]] = {}
        forced = dict(self._unspared)
        while True:
            await self.close()
            rules = _PassRules(self._on, arrivals, definite, released, blockers, self._trusted, forced)
            last = self._last = PlanPass(replace(inputs, rules=rules))
            rules.postponing = Postponing(last, self._earlier, self._gated) if "rounds" in self._on else None
            for change in last.changes.values():  # Those that an earlier round left to this one.
                rules.gating.note(last, change)
            await last.run()
            if costly := _costly_doubts(last, rules.postponing) - self._trusted:
                self._trusted |= costly
                continue
            if rules.claims and (broken := rules.claims.broken()):
                released |= broken
                continue
            possible = self._possible_blockers(last)
            comparable = not self._earlier and not has_errors(last.phase.diagnostics)
            hiding = comparable and _behind_replacements(last, ())
            if (possible or hiding) and self._terraform_destroys is None:
                self._terraform_destroys = await self._destroyed_without_rules()
                continue  # The pass that is kept has to be the last to run.
            origins, destroyed = last.inventory.origins, self._terraform_destroys or ()
            if hiding and (costly_gates := _behind_replacements(last, destroyed) - forced.keys()):
                why = "it differs from a new object in a value for which another would have to be replaced"
                forced |= dict.fromkeys(costly_gates, why)
                continue
            found = {a: parents for a, parents in possible.items() if origins.get(a, a) in destroyed}
            if found.keys() <= blockers.keys():
                return last, rules
            blockers |= found

    def _possible_blockers(self, plan_pass: PlanPass) -> Mapping[Instance, tuple[Instance, ...]]:
        replacing = any(change.action is Action.REPLACE for change in plan_pass.changes.values())
        if "gates" not in self._on or not replacing or self._earlier or has_errors(plan_pass.phase.diagnostics):
            return {}
        from standfast.engine.rules.gates.blockers import possible_blockers

        return possible_blockers(plan_pass)

    async def _destroyed_without_rules(self) -> set[Instance]:
        """Rounds stay on, so that nothing is read through unknown settings."""
        rules = _PassRules(self._on & {"rounds"}, Arrivals(), set(), trusted=self._trusted)
        plan_pass = PlanPass(replace(self.first_inputs, rules=rules))
        rules.postponing = Postponing(plan_pass, None) if "rounds" in self._on else None
        try:
            await plan_pass.run()
        finally:
            await plan_pass.ephemerals.close()
        return {plan_pass.inventory.origins.get(a, a) for a, change in plan_pass.changes.items() if change.destroys}


class _PassRules:
    """The points that belong to one object, in one pass."""

    def __init__(
        self,
        on: frozenset[str],
        arrivals: Arrivals,
        definite: Container[Instance],
        released: Container[tuple[Instance, Instance]] = (),
        blockers: Mapping[Instance, tuple[Instance, ...]] = {},
        trusted: Container[ConfigResource] = (),
        forced: Mapping[Instance, str] = {},
    ) -> None:
        self._released, self._trusted, self._forced = released, trusted, forced
        self.claims: Claims | None = None
        self._on, self._arrivals, self.gating = on, arrivals, Gating(on, definite, blockers)
        self.postponing: Postponing | None = None

    async def visit(self, address: Instance, plan: Callable[[Instance], Awaitable[None]], *, declared: bool) -> None:
        await (self.postponing.visit(address, plan, declared=declared) if self.postponing else plan(address))

    async def connect(self, phase: Phase, config: ProviderConfig, settings: Value) -> Provider:
        return await (self.postponing or phase).connect(config, settings)

    async def assess(self, client: ResourceClient, current: ResourceObject, arguments: Arguments) -> Assessment:
        return await assess(client, current, arguments, self._on)

    def claims_in(self, plan_pass: PlanPass) -> Claims:
        from standfast.engine.rules.owners.claims import Claims

        self.claims = self.claims or Claims(plan_pass, self._released)
        return self.claims

    async def revise(self, plan_pass: PlanPass, request: Request, decision: Decision) -> Decision:
        found = decision.assessment
        if "owners" in self._on and found and (found.action is not Action.NOOP or found.arguments):
            decision = await self.claims_in(plan_pass).revise(request, decision, self.assess)
        if decision.assessment and request.client.address in self._arrivals.spared:
            decision.assessment.spared = decision.change.spared = decision.assessment.action is not Action.REPLACE
        if self._on & {"gates", "shifts", "rounds", "vanished"}:
            decision = await replace_if_due(
                request, decision, plan_pass.inventory.state, self._arrivals.firing(request)
            )
        if "rounds" in self._on and request.client.address.block not in self._trusted:
            doubt_the_id(plan_pass.phase, request, decision)
        savable = decision.change.spared or decision.change.action is Action.REPLACE
        if savable and decision.assessment and (why := self._forced.get(request.client.address)):
            decision = replace(await plan_replacement(request, decision.assessment), current=decision.current)
            decision.change.notes = (Note("forced", why),)
            self.gating.note(plan_pass, decision.change)
        elif "gates" in self._on:
            decision = await self.gating.gated(plan_pass, request, decision)
        change, current = decision.change, decision.current
        if "owners" in self._on and current and current.shared and (change.gate or not change.destroys):
            from standfast.engine.rules.owners.members import without_members

            change.referenced = without_members(request.client.schema.block, change.expected, current.shared)
        unexplained = change.action is Action.UPDATE or (change.action is Action.REPLACE and not change.gate)
        if "echoes" in self._on and decision.assessment and unexplained:
            from standfast.engine.rules.echoes.suspects import suspected_echoes

            last = LastApplied.of(plan_pass.inventory.state.objects.get(change.address))
            change.notes += tuple(suspected_echoes(request.client, request.arguments, decision.assessment, last))
        if current:
            current = with_protection(current, request.client, remembering="protection" in self._on)
            # Its address is configured, so it no longer waits for a delete.
            decision.current = replace(current, left_with=()) if current.left_with else current
        return decision


def _behind_unknown_counts(plan_pass: PlanPass) -> set[Instance]:
    if not plan_pass.unknown_repetitions:
        return set()
    from standfast.engine.rules.gates.hidden_values import hiding_gates

    return hiding_gates(plan_pass, plan_pass.unknown_repetitions)


def _behind_replacements(plan_pass: PlanPass, excepted: Iterable[Instance]) -> set[Instance]:
    if not any(change.gate for change in plan_pass.changes.values()):
        return set()
    from standfast.engine.rules.gates.hidden_values import gates_behind_replacements

    return gates_behind_replacements(plan_pass, excepted)


def _costly_doubts(plan_pass: PlanPass, postponing: Postponing | None) -> set[ConfigResource]:
    if not postponing or not any(change.id_doubted for change in plan_pass.changes.values()):
        return set()
    from standfast.engine.rules.rounds.costly_ids import costly_doubts

    return costly_doubts(plan_pass, postponing.waits)


def unnoted_echo(options: PlanOptions, configured: Value, read: Value, *, forcing: bool) -> str | None:
    """Why a difference that has no note may be an echo. With the rule on, each such difference has a note."""
    from standfast.engine.rules.likeness import same_meaning, suspicion  # A plain plan starts without it.

    return None if "echoes" in options.rules else (suspicion if forcing else same_meaning)(configured, read)


def _upgraded(client: ResourceClient, stored: ResourceObject) -> ResourceObject:
    if not stored.echoes:
        return stored
    from standfast.engine.rules.echoes.released_records import bind_released

    return bind_released(client, stored)
