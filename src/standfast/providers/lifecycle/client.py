"""One object's calls to its provider, with every answer held to the provider's contract."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import NoReturn

from msgspec import Struct
from msgspec.structs import replace

from standfast.addresses import Instance, ProviderAddress
from standfast.diagnostics import Diagnostic, Error, has_errors
from standfast.language.config.model import ResourceBlock
from standfast.language.evaluate.body import range_of
from standfast.language.schema.model import ResourceSchema
from standfast.language.schema.paths import normalise_blocks, without_write_only, write_only_paths
from standfast.language.values.compare import same
from standfast.language.values.json_codec import from_json
from standfast.language.values.marks import apply_marks, split_marks
from standfast.language.values.model import EPHEMERAL, NULL, SENSITIVE, Null, Value, is_known
from standfast.language.values.paths import Path, path_text
from standfast.language.values.transform import unknown_as_null
from standfast.providers.interface import READING, Deferred, Provider, Reply
from standfast.providers.lifecycle.contract import plan_problems, result_problems
from standfast.providers.lifecycle.difference import part_at, unknown_paths
from standfast.providers.lifecycle.ignore import ignore_changes
from standfast.providers.lifecycle.private import split_private
from standfast.providers.lifecycle.propose import proposed_new
from standfast.providers.lifecycle.resource_object import ResourceObject, with_contents, with_sensitivity
from standfast.providers.lifecycle.secrets import Secrets
from standfast.state.model import StoredObject

INCONSISTENT_RESULT = "Provider produced inconsistent result after apply"


class PlanDiffers(Error):
    """Planning an object during the apply gave other values than were approved."""


class Arguments(Struct, frozen=True):
    """An object's evaluated configuration, with the marks set aside."""

    value: Value
    marks: dict[Path, int] = {}

    @staticmethod
    def of(marked: Value) -> Arguments:
        return Arguments(*split_marks(marked))

    @property
    def sensitive(self) -> tuple[Path, ...]:
        return tuple([path for path, marks in self.marks.items() if marks & SENSITIVE])


class Attempt(Struct):
    """A provider's plan. `forcing` holds the paths for which it wants a new object."""

    planned: Reply
    forcing: tuple[Path, ...] = ()


class Written(Struct):
    """What a write left: an object, or None. There may be one in spite of errors."""

    current: ResourceObject | None
    errors: list[Diagnostic]


class ResourceClient(Struct):
    """One object's calls to its provider. `block` is absent for an object that the configuration no longer has.

    Errors are raised, and warnings reported.
    """

    address: Instance
    provider: Provider
    provider_address: ProviderAddress
    schema: ResourceSchema
    block: ResourceBlock | None
    meta: Value
    report: Callable[[Sequence[Diagnostic]], None]
    secrets: Secrets

    @property
    def quiet(self) -> ResourceClient:
        """For a call that the run did not ask for: the provider's warnings are not the run's."""
        return replace(self, report=lambda _: None)

    async def upgrade(self, stored: StoredObject) -> ResourceObject:
        kind, schema = self.address.resource.type, self.schema
        if stored.schema_version > schema.version or (
            schema.identity and stored.identity_version > schema.identity_version
        ):
            self.fail(
                "Resource instance managed by newer provider version",
                f"The state of {self.address} was written by a newer version of {self.provider_address} than the one "
                "installed. Upgrade the provider to work with it.",
            )
        upgraded = await self._ask(self.provider.upgrade(kind, stored.schema_version, stored.attributes, stored.flat))
        if isinstance(upgraded.value, Null) or not is_known(upgraded.value):
            self._broken("Provider produced invalid object", ["the upgraded object is null or not wholly known"])
        return with_contents(stored, upgraded.value, await self._upgrade_identity(stored))

    async def _upgrade_identity(self, stored: StoredObject) -> Value:
        """Unlike the object, it is upgraded only from an older version: providers refuse to do so from the same."""
        if not stored.identity or not self.schema.identity:
            return NULL
        if stored.identity_version < self.schema.identity_version:
            call = self.provider.upgrade_identity(self.address.resource.type, stored.identity_version, stored.identity)
            return (await self._ask(call)).identity
        try:
            return from_json(stored.identity, self.schema.identity.type)
        except ValueError:
            self.fail("Invalid identity in the state", f"The identity of {self.address} does not fit its schema.")

    async def move(self, stored: StoredObject, source_kind: str) -> ResourceObject:
        """Take over an object of another resource type."""
        kind, private = self.address.resource.type, split_private(stored.private)[0]
        source = stored.provider.provider, source_kind, stored.schema_version
        moved = await self._ask(
            self.provider.move(kind, *source, stored.attributes, private, stored.identity, stored.identity_version)
        )
        if isinstance(moved.value, Null) or not is_known(moved.value):
            self._broken("Provider produced invalid object", ["the moved object is null or not wholly known"])
        return replace(with_contents(stored, moved.value, moved.identity), private=moved.private, echoes="")

    async def import_(self, id: str, identity: Value) -> ResourceObject:
        imported = await self._ask(self.provider.import_object(self.address.resource.type, id, identity))
        stub = ResourceObject(imported.value, imported.private, imported.identity)
        found = None if isinstance(stub.value, Null) else await self.read(stub)
        if found is None:
            self.fail(
                "Cannot import non-existent remote object",
                f"The provider found no object to import as {self.address}. Check the id, and that the provider is "
                "configured for the right region or endpoint.",
            )
        return found

    async def read(self, current: ResourceObject) -> ResourceObject | None:
        """None means that it is gone."""
        reply = await self._ask(self.provider.read(self.address.resource.type, current.reply, self.meta), current)
        if isinstance(reply.value, Null):
            return None
        if not is_known(reply.value):
            self._broken("Provider produced invalid object", ["the object read is not wholly known"])
        value = current.value
        if not same(reply.value, value):
            value = without_write_only(self.schema.block, normalise_blocks(self.schema.block, reply.value))
        return replace(current, value=value, private=reply.private, identity=reply.identity, previous=current.value)

    async def validate(self, arguments: Arguments) -> None:
        resource = self.address.resource
        if resource.mode != "ephemeral":
            self._refuse_ephemeral(arguments)
        await self._ask(self.provider.validate(resource.mode, resource.type, arguments.value), arguments)

    async def plan(self, prior: ResourceObject | None, arguments: Arguments) -> Attempt:
        """With no prior object this plans a create, from the configuration as written."""
        schema, block, config = self.schema.block, self.block, arguments.value
        before = prior.reply if prior else Reply(Null(schema.type))
        ignores = block if prior and block and (block.ignore_changes or block.ignore_all_changes) else None
        if ignores:
            config = ignore_changes(schema, before.value, config, ignores.ignore_changes, ignores.ignore_all_changes)
        proposed = without_write_only(schema, proposed_new(schema, before.value, config))
        call = self.provider.plan(self.address.resource.type, before, proposed, config, self.meta)
        planned = await self._ask(call, arguments, prior)
        if isinstance(planned.value, Null):
            self._broken("Provider produced invalid plan", ["no object was planned"])
        if not planned.legacy:
            self._broken("Provider produced invalid plan", plan_problems(schema, before.value, config, planned.value))
        elif ignores and ignores.ignore_all_changes:
            planned.value = before.value
        elif ignores:
            planned.value = ignore_changes(schema, before.value, planned.value, ignores.ignore_changes, False)
        planned.value = without_write_only(schema, planned.value)
        return Attempt(planned, self._forcing(prior.value, planned) if prior and planned.requires_replace else ())

    async def plan_delete(self, prior: ResourceObject) -> bytes:
        """The private data for the delete."""
        nothing = Null(self.schema.block.type)
        call = self.provider.plan(self.address.resource.type, prior.reply, nothing, nothing, self.meta)
        planned = await self._ask(call, prior)
        if not isinstance(planned.value, Null):
            self._broken("Provider produced invalid plan", ["an object was planned where a delete was asked for"])
        return planned.private

    async def write(self, prior: ResourceObject | None, planned: Reply, arguments: Arguments) -> Written:
        """Create, update or, if the planned value is null, delete. It raises only if the outcome is not known."""
        schema = self.schema.block
        before = prior.value if prior else Null(schema.type)
        call = self.provider.apply(self.address.resource.type, before, planned, arguments.value, self.meta)
        reply = await self._answer(call, arguments, prior)
        errors = self._errors(reply.diagnostics, arguments, prior)
        deleting, gone = isinstance(planned.value, Null), isinstance(reply.value, Null)
        problems = []
        if not errors and gone and prior is None:
            self._broken(INCONSISTENT_RESULT, ["no object was returned"])
        if not errors and deleting != gone:
            problems = ["the object is still there" if deleting else "no object was returned"]
        elif not is_known(reply.value) and not errors:
            problems = ["the object is not wholly known"]
        elif not errors and not deleting and not reply.legacy:
            problems = result_problems(schema, planned.value, reply.value)
        if problems:
            errors = self._breach(INCONSISTENT_RESULT, problems).diagnostics
        if gone:
            return Written(prior if errors else None, errors)
        value = without_write_only(schema, unknown_as_null(reply.value))
        if prior is None:
            return Written(
                ResourceObject(value, reply.private, reply.identity, arguments.sensitive, bool(errors)), errors
            )
        # A failed write may have left old values, which are as sensitive as they were.
        sensitive = (*prior.sensitive, *arguments.sensitive) if errors else arguments.sensitive
        identity = prior.identity if isinstance(reply.identity, Null) else reply.identity
        updated = replace(prior, value=value, private=reply.private, identity=identity, previous=None)
        return Written(replace(updated, sensitive=sensitive), errors)

    async def read_data(self, arguments: Arguments) -> ResourceObject:
        READING.set(self.address)
        reply = await self._ask(
            self.provider.read_data(self.address.resource.type, arguments.value, self.meta), arguments
        )
        if isinstance(reply.value, Null) or not is_known(reply.value):
            self._broken("Provider produced invalid object", ["the object read is null or not wholly known"])
        return ResourceObject(reply.value, sensitive=arguments.sensitive)

    async def open(self, arguments: Arguments) -> Reply:
        return await self._ask(self.provider.open_ephemeral(self.address.resource.type, arguments.value), arguments)

    async def renew(self, private: bytes) -> Reply:
        return await self._ask(self.provider.renew_ephemeral(self.address.resource.type, private))

    async def close(self, private: bytes) -> None:
        await self._ask(self.provider.close_ephemeral(self.address.resource.type, private))

    def expect(self, announced: Value, planned: Value) -> None:
        """The plan made during apply must agree with the one that was approved."""
        if problems := result_problems(self.schema.block, announced, planned):
            raise PlanDiffers(
                "The final plan differs from the approved one",
                f"{self.address} was left as it is, since planning it again gave other values than the plan showed:\n"
                + "".join(f"  - {problem}\n" for problem in problems)
                + "A file that the configuration reads may have changed, or the provider has a bug. Plan again.",
                self.block.range if self.block else None,
                str(self.address),
            )

    def require_known(self, arguments: Arguments) -> None:
        if unknown := unknown_paths(arguments.value):
            detail = f"{path_text(unknown[0])} is still unknown, as it needs an object that is not part of this apply."
            self.fail("Configuration contains an unknown value", detail)

    def error(self, summary: str, detail: str) -> Error:
        return Error(summary, detail, self.block.range if self.block else None, str(self.address))

    def fail(self, summary: str, detail: str) -> NoReturn:
        raise self.error(summary, detail)

    def _forcing(self, before: Value, planned: Reply) -> tuple[Path, ...]:
        write_only = write_only_paths(self.schema.block, planned.value)

        def changes(path: Path) -> bool:
            old, new = part_at(before, path), part_at(planned.value, path)
            return path in write_only or not ((isinstance(old, Null) and isinstance(new, Null)) or same(old, new))

        return tuple(filter(changes, dict.fromkeys(planned.requires_replace)))

    def _refuse_ephemeral(self, arguments: Arguments) -> None:
        for path, marks in arguments.marks.items():
            if marks & EPHEMERAL and not any(
                path[: len(allowed)] == allowed for allowed in write_only_paths(self.schema.block, arguments.value)
            ):
                raise Error(
                    "Invalid use of ephemeral value",
                    f'Ephemeral values are not valid for "{path_text(path)}", because it is not a write-only argument '
                    "and must be stored in the state.",
                    range_of(self.block.body, path) if self.block else None,
                    str(self.address),
                )

    def _breach(self, summary: str, problems: list[str]) -> Error:
        listed = "".join(f"  - {problem}\n" for problem in problems)
        return self.error(
            summary,
            f"{self.provider_address} answered outside its contract for {self.address}:\n{listed}This is a bug in "
            "the provider.",
        )

    def _broken(self, summary: str, problems: list[str]) -> None:
        if problems:
            raise self._breach(summary, problems)

    async def _ask(self, call: Awaitable[Reply], *inputs: Arguments | ResourceObject | None) -> Reply:
        reply = await self._answer(call, *inputs)
        if reply.diagnostics and (errors := self._errors(reply.diagnostics, *inputs)):
            raise Error.of(errors)
        if reply.deferred:
            deferred = Deferred(reply.deferred)
            deferred.diagnostics = self._errors(deferred.diagnostics)
            raise deferred
        return reply

    async def _answer(self, call: Awaitable[Reply], *inputs: Arguments | ResourceObject | None) -> Reply:
        try:
            return await call
        except Error as error:
            error.diagnostics = self._errors(error.diagnostics, *inputs)
            raise

    def _errors(
        self, diagnostics: Sequence[Diagnostic], *inputs: Arguments | ResourceObject | None
    ) -> list[Diagnostic]:
        """Tie what the provider said to this object; report the warnings, and give the errors."""
        if not diagnostics:
            return []
        marked = [with_sensitivity(self.schema.block, given.value, given.sensitive) for given in inputs if given]
        marked += [apply_marks(given.value, given.marks) for given in inputs if isinstance(given, Arguments)]
        placed = [
            replace(d, address=str(self.address), range=range_of(self.block.body, d.path) if self.block else None)
            for d in self.secrets.redact(diagnostics, *marked)
        ]
        self.report([d for d in placed if not has_errors([d])])
        return [d for d in placed if has_errors([d])]
