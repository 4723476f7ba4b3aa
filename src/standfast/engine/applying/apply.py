"""One apply: run the plan's schedule, read what the checks need, and store the outputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from standfast.diagnostics import Error, has_errors, warning
from standfast.engine.applying.apply_state import ApplyState
from standfast.engine.applying.data import DataSteps
from standfast.engine.applying.driver import drive
from standfast.engine.applying.hooks import ApplyHooks
from standfast.engine.applying.managed import ManagedSteps
from standfast.engine.applying.writer import Writer
from standfast.engine.doubts import in_doubt
from standfast.engine.jobs import jobs_for
from standfast.engine.named import settle_named
from standfast.engine.nodes import Node
from standfast.engine.phase import Phase
from standfast.engine.plan.events import Outcome
from standfast.engine.plan.model import Action, Plan
from standfast.engine.schedule.schedule import Schedule
from standfast.engine.schedule.steps import Job
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Null, Value, is_known
from standfast.state.model import Recorder, StoredOutput


class Apply:
    """Its public parts are what the rules work with."""

    def __init__(
        self, phase: Phase, plan: Plan, recorder: Recorder, outcome: Outcome, rules: Callable[[Apply], ApplyHooks]
    ) -> None:
        self.phase, self.plan, self.recorder, self.outcome = phase, plan, recorder, outcome
        phase.planned_outputs = plan.module_outputs
        self.applied = ApplyState(phase, plan)
        self._hooks = rules(self)
        self.writer = Writer(phase, recorder, outcome, self._hooks)
        self.managed = ManagedSteps(phase, self.applied, self.writer, self._hooks)
        self.data = DataSteps(phase, plan, self.applied, self.writer, self._hooks)
        jobs = [*jobs_for(phase, plan.changes, plan.prior, self._hooks.namesakes), *self._unchanged_jobs()]
        jobs = [job for job in (*jobs, *self.data.jobs(jobs)) if not self.data.is_for_check(job.address)]
        self.applied.expect(jobs)
        self.schedule = Schedule(self._hooks.ordered(jobs), phase.graph)

    async def run(self) -> None:
        plan, outcome = self.plan, self.outcome
        outcome.imported = [address for address, change in plan.changes.items() if change.importing]
        outcome.forgotten = [address for address, change in plan.changes.items() if change.action is Action.FORGET]
        if outcome.forgotten:
            await self.recorder.record(dict.fromkeys(outcome.forgotten))
        for doubt in plan.doubts:
            if (change := plan.changes.get(doubt.address)) and change.action in (Action.CREATE, Action.REPLACE):
                self.phase.report(in_doubt(doubt.address).diagnostics)
                self.schedule.refuse(doubt.address)
        try:
            await drive(self.phase, self.schedule, self._hooks.perform, self._hooks.resolve, self._hooks.when_quiet)
            await self._hooks.after_schedule()
            await self.data.read_for_checks()
            await self._conclude()
        finally:
            self._hooks.close()
            await self.data.close()

    def _unchanged_jobs(self) -> Iterator[Job]:
        """Objects with no change of their own, which may vanish, or whose conditions may hang on what changes."""
        for address, change in self.plan.changes.items():
            block = self.phase.configuration.block(address.block) if change.action is Action.NOOP else None
            if block and (change.restored_with or block.preconditions or block.postconditions):
                yield Job(address, change.provider, writes=True, passive=True)

    async def _conclude(self) -> None:
        phase, plan, state = self.phase, self.plan, self.recorder.state
        options, unfinished = plan.options, self.applied.unfinished() | self.applied.awaiting_rounds()
        if options.mode == "destroy":
            if not has_errors(phase.diagnostics) and not options.partial:
                await self.recorder.record(
                    {address: None for address in state.objects if address.resource.mode == "data"}
                )
        elif options.mode == "normal" and not options.partial and not phase.run.stopping.is_set():
            for node in phase.graph.order:
                if node not in unfinished and node.kind in ("validation", "output", "check") and not self._settle(node):
                    unfinished |= phase.graph.downstream([node])
        for name, output in plan.outputs.items():
            node = Node("output", (), name)
            if output.action is Action.DELETE:
                state.outputs.pop(name, None)
            elif node not in unfinished and (options.mode != "normal" or self._settle(node)):
                value = self._output(node) if options.mode == "normal" else output.after
                if isinstance(value, Null) or (options.mode == "refresh-only" and not is_known(value)):
                    state.outputs.pop(name, None)
                elif is_known(value):
                    state.outputs[name] = StoredOutput(value, output.after_sensitive)
        state.checks = phase.checks.results(plan.checks) or None
        if options.partial:
            detail = "The plan was made with -target or -exclude. Run `standfast plan` to see what is left to do."
            phase.report([warning("Applied changes may be incomplete", detail)])

    def _output(self, node: Node) -> Value:
        return unmark_deep(self.applied.evaluate(node, lambda namespace: namespace.output((), str(node.name))))[0]

    def _settle(self, node: Node) -> bool:
        try:
            self.applied.evaluate(node, lambda namespace: settle_named(self.phase, namespace, node))
        except Error as error:
            self.phase.report(error.diagnostics)
            return False
        return True
