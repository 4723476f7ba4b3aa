"""Why an argument, or a block's set of instances, is not what the state has."""

from __future__ import annotations

from functools import cached_property

from msgspec.structs import replace

from standfast.addresses import Instance, module_path
from standfast.engine.last_applied import LastApplied
from standfast.engine.plan.model import Action, Change, Plan
from standfast.engine.uses import REPETITION, BlockName, Node, Owner, block_name
from standfast.language.values.marks import split_marks, unmark_deep
from standfast.language.values.model import MARKS, NULL, Marked, Origin, Value, flags, is_known
from standfast.language.values.paths import Path, path_text
from standfast.language.values.quoting import quote
from standfast.language.values.text import Withheld, value_text
from standfast.providers.lifecycle.difference import differing_paths, is_empty, part_at
from standfast.review.render.shortening import shortened_pair
from standfast.review.render.style import some_of
from standfast.review.report.model import Cause, Cure, Hop, Trail, hops_of
from standfast.review.why import cures
from standfast.review.why.edits import Edits
from standfast.review.why.origins import Origins
from standfast.review.why.outside import Difference, Outside
from standfast.review.why.reason import NO_MEMORY, NOT_KNOWN, UNFINISHED, Reason
from standfast.review.why.shifted import Shifted
from standfast.review.why.tracer import Source, Tracer, subject_of
from standfast.review.why.upstream import Found, Upstream

_NAMED = 3
_MOST_PATHS = 16
# Of several differences, one that is sure to be real explains the change.
_WEIGHT = {"echo": 1, "unconverged": 1, "undetermined": 1, "provider": 1, "unknown": 2, "impure": 2}


class Arguments:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._upstream = Upstream(plan)
        self.edits = Edits(plan)
        self.tracer = Tracer(self.edits.wiring, self._upstream.matters)
        # It finds every object on the way, and not only those that change.
        self._references = Tracer(self.edits.wiring, lambda *_: True, lambda _: False)
        self._outside = Outside(plan, self._upstream.drift)
        self._origins = Origins(plan)
        self._shifted = Shifted(plan)

    def place(self, address: Instance, argument: str = "") -> str:
        return self.tracer.wiring.get(block_name(address), Owner({})).place(argument)

    def moved(self, address: Instance) -> Cause:
        return Cause("shift", f"objects of {address.block} moved to other addresses", self.place(address))

    def last_applied(self, address: Instance) -> LastApplied:
        return LastApplied.of(self._plan.prior.objects.get(address))

    def reason(self, change: Change) -> Reason:
        found = [(path, self._at(change, path)) for path in _paths(change)[:_MOST_PATHS]]
        if not found:
            return self._unexplained(change)
        found.sort(key=lambda each: _WEIGHT.get(each[1].cause.kind, 0))
        reason, others = found[0][1], found[1:]
        if not others:
            return reason
        names = some_of([f"`{path_text(path)}`" for path, _ in others[:_NAMED]], len(others))
        more = next((each.cause for _, each in others if each.cause != reason.cause), None)
        also = f" {names} also {'differ' if others[1:] else 'differs'}{f': {more}' if more else ''}."
        return replace(reason, evidence=reason.evidence + also, brief=f"{reason.brief}, and {len(others)} more")

    def repetition(self, address: Instance, evidence: str, since: str, *, of_module: bool = False) -> Reason | None:
        """What has changed the instances of a block, or of a module around it, since those inputs were applied."""
        module = module_path(address.module)
        calls = [(module[:depth], f"module.{module[depth]}") for depth in reversed(range(len(module)))]
        inside_new = bool(module) and address.module not in self._stored_modules
        holders = calls if of_module or inside_new else [block_name(address), *calls]
        for holder in holders:
            nodes: list[Node] = [(*holder, word) for word in REPETITION]
            known = self.edits.knows(since, block_name(address))
            edits = [each for node in nodes for each in self.edits.on_the_way(since, node)] if known else []
            follows = [each for node in nodes for each in self._follows(address, node, since)]
            if reason := _one_of(edits, follows, NULL, NULL):
                return replace(reason, evidence=evidence)
        return None

    def unknown_repetition(self, address: Instance, evidence: str) -> Reason:
        owner = self.tracer.wiring.get(block_name(address), Owner({}))
        return self._not_known(address, next((word for word in REPETITION if word in owner.parts), "count"), evidence)

    @cached_property
    def _has_moves(self) -> bool:
        return any(change.moved_from for change in self._plan.changes.values())

    @cached_property
    def _stored_modules(self) -> set[object]:
        return {address.module for address in self._plan.stored.objects}

    @cached_property
    def _disturbed(self) -> set[BlockName]:
        """Blocks with an object that was last stored by a refresh, an import, `state mv` or a run that was killed."""
        stored = self._plan.stored
        records = ((a, LastApplied.of(each)) for a, each in stored.objects.items() if a.resource.mode == "managed")
        return {block_name(a) for a, last in records if last.drifted or last.inputs not in stored.memory.inputs}

    def _unexplained(self, change: Change) -> Reason:
        address = change.address
        forced = next((note for note in change.notes if note.kind == "forced"), None)
        if forced and not self._has_moves:
            text = f"Terraform would replace {address.block}, and no rule can keep it"
            return Reason(Cause("provider", text, self.place(address)), f"The replacement is definite: {forced.text}.")
        if change.action is Action.REPLACE:
            return Reason(self.moved(address), "The object here is not the one that this address now describes.")
        if split_marks(change.before)[1] != split_marks(change.after)[1]:
            cause = Cause("edit", f"what is sensitive in {address.block} changes", self.place(address))
        else:
            cause = Cause("provider", f"the provider of {address.block} asks for an update", self.place(address))
        return Reason(cause, "No argument has another value.")

    def _at(self, change: Change, path: Path) -> Reason:
        address, name, label = change.address, str(path[0]), path_text(path)
        old, new, place = part_at(change.before, path), part_at(change.after, path), self.place(address, name)
        if not is_known(new) and change.unknown_inputs.get(name):
            reason = self._origins.reason(change, name, label, self.tracer.sources(*block_name(address), name), place)
            return replace(reason, brief=f"{label} is not known yet")
        secret = bool((flags(old) | flags(new)) & MARKS)
        before, after = ("", "") if secret else shortened_pair(_text(old), _text(new))
        said = f"`{label}` changes" + ("." if secret else f" from {before} to {after}.")
        plain = unmark_deep(old)[0], unmark_deep(new)[0]
        reason = self._of(Difference(change, path, *plain, secret, said, place, self.last_applied(address)))
        if secret:
            return replace(reason, brief=f"{label} changes")
        return replace(reason, brief="{}: {} -> {}".format(label, *shortened_pair(_text(old), _text(new), 30)))

    def _of(self, at: Difference) -> Reason:
        change, last, address = at.change, at.last, at.change.address
        node: Node = (*block_name(address), at.name)
        was, block = self._name_then(change, last.inputs), self._plan.configuration.block(address.block)
        if was and block and self.edits.stopped_ignoring(last.inputs, block, was, at.name):
            title = f"the ignore_changes of {address.block} no longer covers `{at.name}`"
            return Reason(Cause("edit", title, self.place(address)), at.said)
        if reason := self._outside.certain(at) or self._outside.unconfigured(at):
            return reason
        if at.reconfigured is False:
            return Reason(NOT_KNOWN, f"{at.said} It is configured as it was last applied, and no drift was seen.")
        edits = self.edits.on_the_way(last.inputs, node, was) if was else []
        follows = self._follows(address, node, last.inputs)
        if not (at.reconfigured or edits or follows) and (reason := self._outside.seen(at)):
            return reason
        if not at.secret and (reason := self._shifted.reason(change, at.path, at.said, self.place(address, "count"))):
            return reason
        if not follows and self.is_pending(change, [node]):
            return Reason(UNFINISHED, f"{at.said} An earlier apply was to make this change.", cure=cures.APPLY_AGAIN)
        if not (was and at.reconfigured):
            follows = [(found, each) for found, each in follows if found.paired or found.shows_in(at.old, at.new)]
        if edits and self._was_left_behind(at, node):
            edits.append(Reason(UNFINISHED, ""))
        if reason := _one_of(edits, follows, at.old, at.new):
            return replace(reason, evidence=f"{at.said} {reason.evidence}".strip())
        return (self._by_elimination(at, node) if was else None) or self._not_known(address, at.name, at.said)

    def is_pending(self, change: Change, nodes: list[Node]) -> bool:
        """Whether an earlier apply was to change the object, and had these expressions as they are now."""
        since = self.last_applied(change.address).pending
        was = self._name_then(change, since)
        return was is not None and not any(self.edits.on_the_way(since, node, was) for node in nodes)

    def _name_then(self, change: Change, since: str) -> BlockName | None:
        """None if the memory does not have its block. What a renamed module holds cannot be looked up."""
        names = [block_name(address) for address in (change.address, change.moved_from) if address]
        return next((name for name in names if name[0] == names[0][0] and self.edits.knows(since, name)), None)

    def _was_left_behind(self, at: Difference, node: Node) -> bool:
        """Whether an earlier run, which did not get to this object, may have changed one that it refers to."""
        is_behind = at.last.missed or bool(at.last.pending)
        return is_behind and any(source.kind == "resource" for source in self._references.sources(*node))

    def _by_elimination(self, at: Difference, node: Node) -> Reason | None:
        """No expression, variable or object on the way changes now."""
        if not self.edits.sees_all(at.last.inputs, node):
            return None
        sources = self._references.sources(*node)
        files = [source for source in sources if source.kind == "file"]
        left_behind = self._was_left_behind(at, node)
        disturbed = any((each.module, each.use.name) in self._disturbed for each in sources if each.kind == "resource")
        if files and at.reconfigured and not (left_behind or disturbed):
            cause = Cause("edit", f"a file that {files[0].use.name} reads has changed", str(files[0].use.range))
            return Reason(cause, at.said, trail=files[0].trail)
        if left_behind and at.reconfigured and not files:
            evidence = f"{at.said} An earlier run changed what it refers to, and did not get to this object."
            return Reason(UNFINISHED, evidence, cure=cures.APPLY_AGAIN)
        return None

    def _not_known(self, address: Instance, part: str, said: str) -> Reason:
        """It still says where the value comes from."""
        sources = [s for s in self.tracer.sources(*block_name(address), part) if s.kind in ("variable", "literal")]
        names = [subject_of(each.written) if each.written else f"var.{each.use.name}" for each in sources]
        cause = NOT_KNOWN if self._plan.stored.memory.latest else NO_MEMORY
        if not sources:
            return Reason(cause, said, trail=Trail(Hop(f"{part} is set here", self.place(address, part))))
        listed = some_of(names[:_NAMED], len(names))
        return Reason(cause, f"{said} Its {part} comes from {listed}.", trail=sources[0].trail, source=listed)

    def _follows(self, user: Instance, node: Node, since: str) -> list[tuple[Found, Reason]]:
        sources = [source for source in self.tracer.sources(*node) if source.kind == "resource"]
        pairs = [(self._upstream.find(user, source), source) for source in sources]
        return [(found, self._following(found, source, since)) for found, source in pairs if found]

    def _following(self, found: Found, source: Source, since: str) -> Reason:
        address, what = found.address, Origin(found.address, source.use.attribute)
        evidence = f"It follows {what}."
        if found.drifted:
            cause = Cause("drift", f"{what} was changed outside", self.place(address))
            return Reason(cause, evidence, trail=source.trail, cure=Cure("Undo that change, or apply."))
        if address in self._plan.changes:
            return Reason(Cause("edit", f"{what} changes"), evidence, address, source.trail)
        node: Node = (*block_name(address), "*")
        edits = self.edits.on_the_way(since, node) if self.edits.knows(since, node[:2]) else []
        if self._upstream.asks_the_same(address) and not edits:
            cause = Cause("drift", f"{address.block} gives another answer than in the last run", self.place(address))
            cure = Cure("If it should not follow the data source, pin the value or narrow the query.")
            return Reason(cause, evidence, trail=source.trail, cure=cure)
        inner = _one_of(edits, self._follows(address, node, since), NULL, NULL) or self._not_known(address, "*", "")
        return replace(inner, evidence=evidence, trail=_joined(source.trail, inner.trail))


def _one_of(edits: list[Reason], follows: list[tuple[Found, Reason]], old: Value, new: Value) -> Reason | None:
    """Where several things on the way have changed, all are named, unless the new value shows which it was."""
    if shown := next((reason for found, reason in follows if found.shows_in(old, new)), None):
        return shown
    followed = [reason for _, reason in sorted(follows, key=lambda each: not each[0].paired)]
    if not edits:
        return next(iter(followed), None)
    causes = list(dict.fromkeys(each.cause for each in [*edits, *followed[:1]]))
    if len(causes) == 1:
        return edits[0]
    kinds = {cause.kind for cause in causes}
    title = some_of([cause.title for cause in causes[:_NAMED]], len(causes), "or")
    cause = Cause(causes[0].kind if len(kinds) == 1 else "undetermined", title, causes[0].place)
    return replace(edits[0], cause=cause, evidence="The plan cannot tell which of these changes it.")


def _paths(change: Change) -> list[Path]:
    if change.action is Action.READ:
        return [(name,) for name, origins in change.unknown_inputs.items() if origins]
    before, after = unmark_deep(change.before)[0], unmark_deep(change.after)[0]
    starts = change.replace_paths if change.action is Action.REPLACE else ((),)
    if change.gate and change.gate.waits_for_nothing:
        after, starts = unmark_deep(change.expected)[0], ((),)
    found = [p for start in starts for p in differing_paths(part_at(before, start), part_at(after, start), start)]
    found = [p for p in found if p and (p[0] in change.unknown_inputs or is_known(part_at(after, p)))]
    real = [path for path in found if not (is_empty(part_at(before, path)) and is_empty(part_at(after, path)))]
    chosen = real or found or [path for path in change.replace_paths if path]
    return list(dict.fromkeys(_outside_secrets(change, path) for path in chosen))


def _joined(first: Trail, rest: Trail | None) -> Trail | None:
    for hop in reversed(list(hops_of(first))):
        rest = Trail(hop, rest)
    return rest


def _outside_secrets(change: Change, path: Path) -> Path:
    """The keys of a sensitive map are sensitive too."""
    for end in range(1, len(path)):
        if any(isinstance(part_at(side, path[:end]), Marked) for side in (change.before, change.after)):
            return path[:end]
    return path


def _text(value: Value) -> str:
    if isinstance(value, Withheld):
        return str(value)
    return quote(value) if isinstance(value, str) else " ".join(value_text(value).split())
