"""One history: a random design is applied, and then edited and applied again, with faults on the way."""

import asyncio
import difflib
import random
import shlex
import textwrap
import traceback

from msgspec.structs import replace

from standfast.addresses import parse_instance, parse_target
from standfast.diagnostics import Error
from standfast.engine.plan.model import Action
from standfast.state import edit as state_edits
from standfast.state.model import State
from tests.histories.cloud import NO_FAULT, Cloud, Fault
from tests.histories.edits import Editor
from tests.histories.judge import FATAL_FAULTS, TWO_READINGS, Breach, Judge
from tests.histories.misfits import OLD_PARENT, OLD_TRIGGER, misfits, trigger_readings
from tests.histories.runs import Run, Step, World

FAULTS = {
    "": 66,
    "refused write": 13,
    "half-made object": 2,
    "lost write": 4,
    "stale reads": 6,
    "failing reads": 5,
    "interrupt": 2,
    "kill": 2,
}


class History:
    def __init__(self, seed, tally):
        self.seed, self.tally, self.chance = seed, tally, random.Random(seed)
        self.editor, self.world = Editor(self.chance), World(Cloud(), State())
        self.breaches = []
        # Lines of text, steps, runs and judges, in order. They are put into words only after a failure.
        self._story = []

    def play(self):
        try:
            self._play()
        except (Exception, asyncio.CancelledError) as crash:
            place = traceback.extract_tb(crash.__traceback__)[-1]
            self._note([Breach(f"crash: {type(crash).__name__} in {place.name}", traceback.format_exc())])
        return self

    def _play(self):
        chance, editor = self.chance, self.editor
        self._step(self._new_step(terraform=0.35, faults=0.4))
        for remaining in reversed(range(chance.choice([2, 2, 3]))):
            earlier, cloud = editor.design, self.world.cloud.copy()
            self.world = World(cloud, self.world.state)
            if drifting := chance.random() < 0.25:
                self._tell("drift", editor.drift(cloud))
            if not drifting or chance.random() < 0.6:
                calm = not remaining and not misfits(self.world, earlier)
                self._tell("edit", editor.edit(cloud, calm=calm))
            self._taint()
            step = self._new_step(self._options(last=not remaining), terraform=0.08 * bool(remaining))
            run, owed = self._step(step, last=not remaining)
            if run.struck in FATAL_FAULTS and chance.random() < 0.5:
                self._step(self._new_step(faults=0), owed=owed)
            elif run.struck in FATAL_FAULTS:
                self._tell("edit", ["revert"])
                editor.design = earlier
                self._step(self._new_step(faults=0))
            elif run.plan.errored:
                editor.design = earlier

    def _new_step(self, options=None, terraform=0, faults=1):
        chance = self.chance
        self.editor.drop_dead_imports(self.world.cloud)
        step = Step(self.editor.design, options or {})
        if chance.random() < terraform:
            return replace(step, rules=frozenset())
        [kind] = chance.choices(list(FAULTS), FAULTS.values())
        if not kind or chance.random() >= faults:
            return step
        at = 1 if kind == "lost write" else chance.choice([1, 1, 2, 2, 3, 4])
        return replace(step, fault=Fault(kind, at, chance.choice([1, 2, 3, 50]) if "reads" in kind else 0))

    def _options(self, last):
        chance, design = self.chance, self.editor.design
        roll, slot = chance.random(), chance.choice(list(design.slots.values()))
        parents = [design.target(each, each.block.parent) for each in design.slots.values() if each.block.parent]
        if 0.8 < roll < 0.9 and parents:
            return {"replace": (parse_instance(chance.choice(parents).address),)}
        if roll < 0.05:
            return {"replace": (parse_instance(slot.address),)}
        if roll < 0.11:
            return {"targets": (parse_target(chance.choice([slot.address, slot.block.call])),)}
        return {"mode": "destroy" if last else "refresh-only"} if roll < 0.15 else {}

    def _taint(self):
        addresses = [address for address in self.world.attributes if not address.deposed]
        if addresses and self.chance.random() < 0.04:
            address = self.chance.choice(addresses)
            self._tell("command", [f"taint {address}"])
            self.world = World(self.world.cloud, state_edits.taint(self.world.state, address))

    def _step(self, step, *, last=False, owed=frozenset(), answered=()):
        """Returns the run, and the objects that it still owes a replacement."""
        self._story.append(step)
        run = Run(self.world, step)
        self._story.append(run)
        judge = Judge(run, self.tally, owed, bool(answered))
        if step.rules:
            self._story.append(judge)
            self._count(run)
            self._note(judge.verdict(last=last))
        else:
            self.tally["steps that Terraform applied"] += 1
        if stop := next((error for error in run.errors if error.summary == TWO_READINGS), None):
            if stop.detail in answered or len(answered) > 2 * len(step.design.rosters):
                self._note([Breach("4: the stop comes again after its own commands", stop.detail)])
            elif following := self._answer(stop, step):
                return self._step(following, last=last, owed=owed, answered=(*answered, stop.detail))
        return run, frozenset() if run.plan.errored else self._move_in(run, judge)

    def _answer(self, stop, step):
        """Run the commands of one of the stop's readings. Returns the step that follows them."""
        if not (readings := _readings(stop.detail)):
            return self._note([Breach("4: a stop prints no commands", stop.detail)])
        state, options = self.world.state, dict(step.options)
        for words in self.chance.choice(readings):
            self._tell("command", [shlex.join(words)])
            if words[0] == "state":
                targets = [parse_target(word) for word in words[2:]]
                try:
                    state, _ = (
                        state_edits.remove(state, targets) if words[1] == "rm" else state_edits.move(state, *targets)
                    )
                except Error as error:
                    return self._note([Breach("4: a stop's command fails", str(error))])
                continue
            assert words[0] in ("plan", "apply"), words
            for flag, _, value in (word.partition("=") for word in words[1:]):
                if flag == "-rules":
                    step = replace(step, rules=frozenset(value.split(",")) - {"none"})
                else:
                    assert flag == "-replace", words
                    options["replace"] = (*options.get("replace", ()), parse_instance(value))
        self.world = World(self.world.cloud, state)
        return replace(step, options=options)

    def _move_in(self, run, judge):
        """Each member makes the objects that now serve it its own. Returns those that are owed a replacement."""
        design, after, cloud = run.step.design, run.after, run.after.cloud
        owed = frozenset(
            after.at(design.slots[misfit.address]).uid
            for misfit in (misfits(after, design) if run.struck in FATAL_FAULTS and run.step.whole else ())
            if misfit.what in (OLD_PARENT, OLD_TRIGGER) and judge.terraform_renews(misfit)
        )
        stored, settled = set(after.uids.values()), run.completed and run.step.whole
        replacements = (a for a, c in run.plan.changes.items() if c.action is Action.REPLACE and not c.moved_from)
        unreplaced = set() if run.completed else set(map(run.before.uids.get, replacements))
        for uid, thing in list(cloud.things.items()):
            if uid in stored:
                unseen = thing.unseen or uid in (cloud.touched if run.struck or not run.step.rules else run.restored)
                owner = run.users.get(uid, thing.owner)
                cloud.change(uid, left_behind=uid in unreplaced)
                lost_trigger = not run.completed and run.wrote("delete").intersection(thing.triggers or ())
                if lost_trigger and run.step.rules and uid in judge.doomed:
                    cloud.change(uid, trigger_deleted=True)
                if uid in run.restored:
                    cloud.change(uid, restored=True)
                if uid not in run.before.cloud.things and not (run.completed or "shifts" in run.step.rules):
                    cloud.change(uid, half_placed=not thing.fields.get("name") and not run.struck)
                cloud.change(
                    uid, owner=owner, first_owner=thing.first_owner or owner, managed=True, triggers=None, unseen=unseen
                )
            elif thing.managed:
                self._tell("by hand", [f"{thing}, which the state lacks, is deleted"])
                cloud.things.pop(uid)
        for slot in design.slots.values():
            if (thing := after.at(slot)) is None:
                continue
            if thing.uid in owed:
                cloud.change(thing.uid, triggers=run.before.cloud.things.get(thing.uid, thing).triggers)
            else:
                parent = slot.block.parent and after.at(design.target(slot, slot.block.parent))
                readings = trigger_readings(after, design, slot) if slot.block.trigger else None
                cloud.change(thing.uid, triggers=readings, trigger_text=design.trigger_text(slot.block))
                cloud.change(thing.uid, excused_parent=parent and parent.uid)
            if settled and run.step.rules:
                cloud.change(thing.uid, protected="surely" * slot.block.protected)
            elif slot.block.protected or thing.protected:
                cloud.change(thing.uid, protected="perhaps")
        self.world = World(cloud.copy(), after.state)
        # An object that came to a trigger's address has fired it, though the apply then failed.
        arrived = {run.before.uids.get(c.moved_from or a) for a, c in run.plan.changes.items() if c.arrivals}
        return owed | (arrived & judge.doomed if run.struck in FATAL_FAULTS and arrived else frozenset())

    def _count(self, run):
        places = {uid: address for address, uid in run.before.uids.items()}
        facts = {
            "steps": True,
            "steps that completed": run.completed,
            "applies that failed with no fault": not (run.completed or run.struck or run.plan.errored),
            f"fault: {run.struck}": run.struck,
            "applies that got past a refused write": run.completed and run.struck == "refused write",
            "steps that moved an object": any(places.get(uid, a) != a for a, uid in run.after.uids.items()),
            "steps that kept what they might have replaced": run.completed
            and any(run.after.uids.get(a) in run.before.cloud.things for a in _with_action(run.plan, "replace")),
            "steps that put a refused delete last": run.completed and run.reordered,
            "steps that restored a vanished object": run.restored,
            "steps that imported an object": any(not run.before.cloud.things[uid].managed for uid in _adopted(run)),
        }
        self.tally.update([fact for fact, true in facts.items() if true])
        self.tally.update(f"option: {option}" for option in run.step.options)

    def _tell(self, topic, texts):
        self._story += [f"{topic}: {text}" for text in texts]
        if topic == "edit":
            self.tally.update(f"edit: {text}" for text in texts)

    def _note(self, breaches):
        self.breaches += breaches
        self._story += [f"BROKEN {breach.kind}: {breach.detail}" for breach in breaches]

    def report(self):
        lines, shown = [f"History {self.seed}"], []
        for part in self._story:
            if isinstance(part, Step):
                text = [line for name, file in part.design.files.items() for line in [f"# {name}", *file.splitlines()]]
                changes = list(difflib.unified_diff(shown, text, lineterm="", n=2))[2:] if shown else text
                lines += ["", *(f"    {line}" for line in changes), _command(part)]
                shown = text
            elif isinstance(part, Run):
                lines.append(_outcome(part))
            elif isinstance(part, Judge):
                lines += ["with -rules=none, and no fault:", _outcome(part.twin)] if part.breaches else []
            else:
                lines.append(part)
        return "\n".join(lines) + "\n"


def _with_action(plan, action):
    return [address for address, change in plan.changes.items() if change.action == action]


def _adopted(run):
    return run.before.cloud.things.keys() & run.after.uids.values()


def _readings(detail):
    """The commands in a stop's text, as words. Those on neighbouring lines belong to one reading."""
    readings = [[]]
    for line in detail.splitlines():
        if line.strip().startswith("standfast "):
            readings[-1].append(shlex.split(line)[1:])
        elif line.strip().startswith("-rules="):
            readings[-1].append(["apply", line.strip()])
        else:
            readings.append([])
    return [commands for commands in readings if commands]


def _command(step):
    words = [f"-rules={','.join(sorted(step.rules)) or 'none'}"] * (step.rules != Step(step.design).rules)
    words += [f"-replace={address}" for address in step.options.get("replace", ())]
    words += [f"-target={target}" for target in step.options.get("targets", ())]
    words += [f"-{step.options.get('mode')}"] * ("mode" in step.options) + [f"  # {step.fault}"] * (
        step.fault != NO_FAULT
    )
    return " ".join(["apply", *words])


def _outcome(run):
    things = run.after.cloud.things | run.before.cloud.things
    lines = [
        f"plan: {change.action} {address}" + f" from {change.moved_from}" * bool(change.moved_from)
        for address, change in run.plan.changes.items()
        if change.action != "no-op" or change.moved_from
    ]
    lines += [f"cloud: {operation} {things.get(uid, f'#{uid}')}" for operation, uid in run.log]
    lines += [f"cloud: vanish {things[uid]}" for uid in sorted(run.gone - run.wrote("delete"))]
    lines += [f"error: {error.summary}. {error.detail}" for error in run.errors]
    return textwrap.indent("\n".join(lines) or "no changes", "  ")
