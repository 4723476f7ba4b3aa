"""What a plan holds."""

from __future__ import annotations

from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct

from standfast.addresses import ANY_KEY, Instance, Mode, ModuleInstance, ProviderAddress, ProviderConfig, Target
from standfast.diagnostics import Diagnostic, has_errors
from standfast.language.config.model import Configuration
from standfast.language.schema.model import BlockSchema, ResourceSchema
from standfast.language.values.model import NULL, Origin, Value
from standfast.language.values.paths import Path
from standfast.state.model import Doubt, State

RULES = frozenset({"gates", "echoes", "vanished", "shifts", "protection", "rounds", "order", "owners"})
# How many replaced objects a change names in `restored_with`; it may hang from more.
NAMED_PARENTS = 3


class Action(StrEnum):
    NOOP = "no-op"
    CREATE = "create"
    READ = "read"
    UPDATE = "update"
    REPLACE = "replace"
    DELETE = "delete"
    FORGET = "forget"


class PlanOptions(Struct, frozen=True):
    mode: Literal["normal", "destroy", "refresh-only"] = "normal"
    # With "changed", only the objects that the plan's changes need are read.
    refresh: bool | Literal["changed"] = True
    targets: tuple[Target, ...] = ()
    excludes: tuple[Target, ...] = ()
    replace: tuple[Instance, ...] = ()
    rules: frozenset[str] = RULES

    @property
    def partial(self) -> bool:
        return bool(self.targets or self.excludes)


class Gate(Struct):
    """The change happens only if the unknowns at `paths` turn out different, or one of `triggers` really changes.

    `otherwise` is what happens if not. `agreed` is what dependents saw: the values common to both outcomes.
    """

    paths: tuple[Path, ...]
    otherwise: Action
    agreed: Value
    triggers: tuple[Instance, ...] = ()
    # It is also replaced if it is in the way of one of these, as Terraform would have replaced it first.
    parents: tuple[Instance, ...] = ()

    @property
    def waits_for_nothing(self) -> bool:
        """A hold keeps the object, and only a refusal of its update would replace it."""
        return not (self.paths or self.triggers or self.parents)


class Note(Struct, frozen=True):
    """One line on what a rule did or suspects. `text` names the `path`, and holds no sensitive value.

    held: a recorded echo is left alone. unmet: so is this one, but the configuration is not met.
    unconverged: the last write did not take. suspected: it looks like an echo, and is not held.
    moved: the evidence for a shift. unmoved: a likely move that was not made. forced: why a gate became definite.
    unchecked: the read after a write failed. rewritten: a create was followed by an update, or could not be.
    triggered: an earlier apply called for this replacement, and did not get to it.
    first: why an object of a postponed block is deleted in this round.
    contested: the plan drops a member that a sibling resource owns.
    ordered: where create_before_destroy came from, or why steps ran in another order than Terraform's.
    """

    kind: Literal[
        "held",
        "unmet",
        "unconverged",
        "suspected",
        "moved",
        "unmoved",
        "forced",
        "unchecked",
        "rewritten",
        "triggered",
        "first",
        "ordered",
        "contested",
    ]
    text: str
    path: Path = ()
    # For "unmoved" a `moved` block, and for any other kind a command.
    advice: str = ""
    # For "unmoved": where the object seems to belong.
    destination: Instance | None = None
    # For "contested": the resource that owns the member.
    sibling: Instance | None = None
    # For "first": the object whose delete it would be in the way of.
    cause: Instance | None = None


class Importing(Struct, frozen=True):
    id: str = ""
    identity: Value = NULL


class Change(Struct, eq=False):
    """What happens to one object; `action` is the worst case. `before` and `after` carry their marks."""

    address: Instance
    provider: ProviderConfig
    action: Action
    before: Value
    after: Value
    # Terraform's `action_reason`, such as "replace_because_tainted".
    reason: str | None = None
    replace_paths: tuple[Path, ...] = ()
    create_before_destroy: bool = False
    before_identity: Value = NULL
    after_identity: Value = NULL
    private: bytes = b""
    moved_from: Instance | None = None
    importing: Importing | None = None
    # On a replacement or an update that hangs on unknowns alone.
    gate: Gate | None = None
    notes: tuple[Note, ...] = ()
    # Replaced objects with which this one may vanish; then it is made again.
    restored_with: tuple[Instance, ...] = ()
    # Where the unknowns in each top-level argument came from.
    unknown_inputs: dict[str, frozenset[Origin]] = {}
    # The objects whose change set off `replace_triggered_by`, or deferred this read.
    triggered_by: tuple[Instance, ...] = ()
    # Only a held echo or a move keeps it from being replaced.
    spared: bool = False
    # A create of an object that the state had, and that the refresh found gone.
    was_gone: bool = False
    # A delete of an object whose member left its list, and whose address a shift gave to another.
    evicted: bool = False
    # A create for a member that joins a list in which others shift: hashes of what tells that member from them.
    joins_with: tuple[str, ...] = ()
    # Objects that give up a value which this one takes. Its write waits for their delete, or else for their write.
    follows: tuple[Instance, ...] = ()
    # Replaced objects that a sibling's member names, so that this one is not written while they are gone.
    after_writes_of: tuple[Instance, ...] = ()
    # Its write waits for these deletes unless they are refused: of a member that left, or beside it in a held parent.
    after_deletes_of: tuple[Instance, ...] = ()
    # Objects that a shift brought to the addresses that this one's `replace_triggered_by` names, without it.
    arrivals: tuple[Instance, ...] = ()
    # Hashes of the configured arguments, to compare with those that were last applied.
    arguments: str | None = None
    # `destroy = false` covers it, so a replacement forgets the old object instead of deleting it.
    skip_destroy: bool = False
    # With create_before_destroy: the old object stays until a later round has moved its postponed users away.
    delete_postponed: bool = False
    # Its resource block, if `-generate-config-out` wrote it.
    generated_config: str = ""
    # Its provider planned the same id, and only the rounds rule has made that unknown.
    id_doubted: bool = False
    # What references to it give, if that is not `expected`: it lacks the members that siblings own.
    referenced: Value | None = None
    # A later round carries it out, as it is planned here, once the postponed objects have been read.
    later_round: bool = False

    @property
    def known_as(self) -> Instance:
        """An object that makes way for another is destroyed at a free index, which means nothing to its owner."""
        return self.moved_from if self.evicted and self.moved_from else self.address

    @property
    def worst_action(self) -> Action:
        """As `action`, but an object that may have to be restored is one that may be created."""
        return Action.CREATE if self.restored_with and self.action is not Action.REPLACE else self.action

    @property
    def surely_writes(self) -> bool:
        return self.action in (Action.CREATE, Action.UPDATE, Action.REPLACE) and not self.gate

    @property
    def destroys(self) -> bool:
        return self.action in (Action.DELETE, Action.REPLACE) and not self.skip_destroy

    @property
    def replaced_if_refused(self) -> bool:
        """Whether Terraform surely replaces it, so that an update which the provider cannot make may give way."""
        gate = self.gate if self.action is Action.REPLACE else None
        return bool(gate and gate.otherwise is Action.UPDATE and (gate.paths or gate.triggers or not gate.parents))

    @property
    def forgets_old(self) -> bool:
        """Whether it is a replacement that leaves the old object running."""
        return self.action is Action.REPLACE and self.skip_destroy

    @property
    def expected(self) -> Value:
        """What dependents may count on."""
        return self.gate.agreed if self.gate else self.after

    @property
    def allowed(self) -> frozenset[Action]:
        """All that apply may do to this object, besides nothing.

        A create may end with one update that writes the same configuration again.
        """
        allowed = {self.action}
        if self.action is Action.REPLACE:
            allowed |= {Action.CREATE, Action.UPDATE} if self.gate else {Action.CREATE}
        if self.restored_with:
            allowed |= {Action.CREATE, Action.UPDATE}
        return frozenset(allowed)


class Postponed(Struct, eq=False):
    """An instance that a later round plans. With ANY_KEY in its address, it is all that a block may have."""

    # With `provisional`, its plan by the provider settings as they were stored. Else its known arguments, as a create
    # or a read.
    expected: Change
    # As in Terraform's `deferred_changes`, such as "instance_count_unknown".
    reason: str
    # The values and the postponed objects that it needs.
    waits_for: tuple[str, ...] = ()
    provisional: bool = False
    # Those that the state has now.
    objects: tuple[Instance, ...] = ()
    # The most that later rounds may do: a change for each object that it has now, and one for those that it may gain.
    worst: tuple[Change, ...] = ()
    # The objects that it has now, each with an object and a path that its `replace_triggered_by` names.
    watching: tuple[tuple[Instance, Instance, Path], ...] = ()

    @property
    def address(self) -> Instance:
        return self.expected.address

    @property
    def has_open_keys(self) -> bool:
        return ANY_KEY in self.address.keys


class OutputChange(Struct, eq=False):
    name: str
    action: Action
    before: Value
    after: Value
    before_sensitive: bool = False
    after_sensitive: bool = False


class Plan(Struct, eq=False):
    options: PlanOptions
    configuration: Configuration
    # The root module's, without marks. Ephemeral ones are left out, and named in `ephemeral_variables` if they were
    # set.
    variables: dict[str, Value]
    # The state as it was stored, and after moves, imports and refresh.
    stored: State
    prior: State
    timestamp: str
    # In address order, no-ops included; data sources that were read already are not here.
    changes: dict[Instance, Change] = {}
    # Updates and deletes that happened outside, and moves.
    drift: list[Change] = []
    outputs: dict[str, OutputChange] = {}
    # See `Namespace.early_outputs`.
    module_outputs: dict[tuple[ModuleInstance, str], Value] = {}
    # The attributes that the changes were worked out from.
    relevant: list[tuple[Instance, Path]] = []
    # In the form of the state's `check_results`.
    checks: list[dict[str, Any]] = []
    doubts: tuple[Doubt, ...] = ()
    diagnostics: list[Diagnostic] = []
    ephemeral_variables: tuple[str, ...] = ()
    # By canonical provider address, for every resource type in the configuration or the state.
    schemas: dict[tuple[ProviderAddress, Mode, str], ResourceSchema] = {}
    provider_schemas: dict[ProviderAddress, BlockSchema] = {}
    # In address order. Their objects are in `changes` only if they are deleted first.
    postponed: list[Postponed] = []
    # A hash of each file that functions read, by its path.
    files: dict[str, str] = {}
    # Above 1, it was made during an apply, for what the rounds before it left.
    round: int = 1

    def schema(self, provider: ProviderConfig, address: Instance) -> ResourceSchema:
        return self.schemas[provider.provider.canonical, address.resource.mode, address.resource.type]

    @property
    def errored(self) -> bool:
        return has_errors(self.diagnostics)

    @property
    def reported_drift(self) -> list[Change]:
        """For the JSON formats. An object that has only moved counts in a refresh-only plan alone."""
        return [each for each in self.drift if each.action is not Action.NOOP or self.options.mode == "refresh-only"]

    @property
    def has_changes(self) -> bool:
        """Whether there is anything to apply."""
        if self.postponed or any(output.action is not Action.NOOP for output in self.outputs.values()):
            return True
        if self.options.mode == "refresh-only":
            return bool(self.drift)
        return any(c.action is not Action.NOOP or c.moved_from or c.importing for c in self.changes.values())

    @property
    def settled(self) -> bool:
        """Whether `-detailed-exitcode` gives 0."""
        unmet = any(note.kind == "unmet" for change in self.changes.values() for note in change.notes)
        return not (self.has_changes or unmet or self.doubts)
