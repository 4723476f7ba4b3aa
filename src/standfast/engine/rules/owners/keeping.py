"""Planning an object as if its configuration also had the members that siblings own, so that no write drops them."""

from __future__ import annotations

from collections import defaultdict

from msgspec.structs import replace

from standfast.diagnostics import Error
from standfast.engine.rules.owners.members import IDLE, Configured, Member, members_of
from standfast.language.schema.paths import attribute_at, without_read_only
from standfast.language.values.compare import same
from standfast.language.values.model import Null, ObjectValue, Unknown, Value, is_known
from standfast.language.values.paths import Path, set_path
from standfast.language.values.transform import rebuild
from standfast.providers.lifecycle.client import Arguments, Attempt, ResourceClient
from standfast.providers.lifecycle.difference import overlaps, part_at
from standfast.providers.lifecycle.resource_object import ResourceObject


class Keeping:
    """The members that `current.shared` names. `arguments` has those at `paths`."""

    def __init__(self, client: ResourceClient, current: ResourceObject, arguments: Arguments) -> None:
        self._client, self._value, self.arguments = client, current.value, arguments
        self.paths: list[Path] = []
        self._members: dict[Path, list[Member]] = defaultdict(list)
        shared, configured = set(current.shared), Configured(arguments.value)
        for member in members_of(client.schema.block, current.value):
            if member.digest in shared and member not in configured and self._may_add_to(member.path):
                self._members[member.path].append(member)
        self._idle = {record for record in shared if record.endswith(IDLE)}
        self._waiting = [path for path in self._members if not isinstance(part_at(arguments.value, path), Unknown)]

    @property
    def shared(self) -> tuple[str, ...]:
        """The records that are still of use."""
        return tuple(sorted({member.digest for members in self._members.values() for member in members} | self._idle))

    async def keep(self, prior: ResourceObject, attempt: Attempt) -> Attempt:
        """Plan again, with the members that this plan drops. A replacement's plan tells only of its forcing paths."""
        due = [path for path in self._waiting if not attempt.forcing or overlaps(path, attempt.forcing)]
        self._waiting = [path for path in self._waiting if path not in due]
        dropped = [path for path in due if not same(part_at(attempt.planned.value, path), part_at(prior.value, path))]
        if dropped and (kept := await self._plan_with(prior, dropped, attempt)):
            attempt = kept
        for path in set(due).difference(self.paths):
            del self._members[path]
        return attempt

    async def _plan_with(self, prior: ResourceObject, paths: list[Path], plain: Attempt) -> Attempt | None:
        """None if the provider does not take the members as arguments, or they would then be stuck."""
        value = self.arguments.value
        for path in paths:
            value = set_path(value, path, self._joined(path))
        arguments = replace(self.arguments, value=value)
        try:
            attempt = await self._client.plan(prior, arguments)
        except Error:
            return None
        if not plain.forcing and (attempt.forcing or await self._freezes(prior, attempt, paths)):
            return None
        self.arguments, self.paths = arguments, [*self.paths, *paths]
        return attempt

    async def _freezes(self, prior: ResourceObject, update: Attempt, paths: list[Path]) -> bool:
        """Whether only a replacement could drop the members after this update, as when it sets `immutable`."""
        planned = update.planned.value
        if same(planned, prior.value) or not isinstance(planned, ObjectValue):
            return False
        after = {name: part if is_known(part) else part_at(prior.value, (name,)) for name, part in planned.items()}
        quiet = self._client.quiet
        try:
            dropping = await quiet.plan(replace(prior, value=ObjectValue(after)), self.arguments)
        except Error:
            return False
        return any(overlaps(path, dropping.forcing) for path in paths)

    def _may_add_to(self, path: Path) -> bool:
        """Not if it is left to the provider, nor if its members are sensitive by their places, which would change."""
        arguments, attribute = self.arguments, attribute_at(self._client.schema.block, path)
        if isinstance(part_at(arguments.value, path), Null) and attribute and attribute.computed:
            return False
        inside = (marked[len(path)] for marked in arguments.marks if marked[: len(path)] == path and marked != path)
        return not any(isinstance(step, int) for step in inside)

    def _joined(self, path: Path) -> Value:
        read, configured = part_at(self._value, path), part_at(self.arguments.value, path)
        added = {m.place: without_read_only(m.schema, m.value) if m.schema else m.value for m in self._members[path]}
        if isinstance(read, dict):
            own: dict[str, Value] = configured if isinstance(configured, dict) else {}
            joined: dict[str, Value] = {**own, **{str(key): item for key, item in added.items()}}
            return rebuild(read, joined)
        assert isinstance(read, list)
        # In a list, each stays at its index as far as that is possible.
        rest = list(reversed(configured)) if isinstance(configured, list) else []
        items: list[Value] = []
        for place, item in added.items():
            while rest and len(items) < int(place):
                items.append(rest.pop())
            items.append(item)
        return rebuild(read, [*items, *reversed(rest)])
