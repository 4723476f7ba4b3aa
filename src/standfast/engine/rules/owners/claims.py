"""Which members are siblings', in one planning pass.

An object is planned before its siblings, so they are taken to stay as they are stored. The pass then shows whether
they do, and is run again if one does not.
"""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Set
from functools import cached_property
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from standfast.addresses import ConfigResource, Instance
from standfast.diagnostics import first_few
from standfast.engine.assessment import Assess, Assessment
from standfast.engine.last_applied import LastApplied
from standfast.engine.nodes import Node
from standfast.engine.plan.model import Action, Change, Note
from standfast.engine.planning.changes import Decision, Request, plan_object
from standfast.engine.planning.place import Place
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.children import configurable, names_given_up, names_of
from standfast.engine.rules.owners.matching import Matcher, Sibling
from standfast.engine.rules.owners.members import IDLE, Configured, Member, members_of
from standfast.engine.schedule.digraph import reachable
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Null, Unknown, Value, is_known
from standfast.language.values.paths import Path, path_text
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.difference import overlaps, part_at, parts, strings
from standfast.providers.lifecycle.resource_object import ResourceObject


class Claim(Struct):
    member: Member
    sibling: Instance
    matcher: Matcher
    # What the sibling accounts for: the member, or a part of a block that the provider has merged.
    share: Member
    # To drop the member would replace the object.
    forcing: bool = False


class Claims:
    """`released` has each object with the siblings that turned out to change."""

    def __init__(self, plan_pass: PlanPass, released: Container[tuple[Instance, Instance]] = ()) -> None:
        self._pass, self._phase, self._released = plan_pass, plan_pass.phase, released
        self._held: dict[Instance, list[Claim]] = {}
        self._contested: dict[Instance, list[Claim]] = {}
        self._decoded: dict[ConfigResource, list[Sibling]] = {}
        self._by_parent: dict[ConfigResource, dict[str, list[Sibling]]] = {}

    async def revise(self, request: Request, decision: Decision, assess: Assess) -> Decision:
        """Plan the object again if its records are not what they should be."""
        client, address = request.client, request.client.address
        current = await self._pass.inventory.current(client, request.provider)
        assert current
        if (recorded := self.recorded(decision.change, client, current)).shared != current.shared:
            decision = await plan_object(request, recorded, assess)
        assert decision.assessment
        served = set(decision.assessment.current.shared)
        self._held[address] = [claim for claim in self._held[address] if claim.member.digest in served]
        if decision.assessment.spared and self._held[address]:
            forcing = (await client.plan(current, request.arguments)).forcing
            for claim in self._held[address]:
                claim.forcing = overlaps(claim.member.path, forcing)
        if decision.assessment.action is not Action.NOOP:
            self._contested[address] = self.dropped(decision.change, client, request.arguments, decision.assessment)
        return decision

    def recorded(self, change: Change, client: ResourceClient, current: ResourceObject) -> ResourceObject:
        """The object with a record of each sibling's member that it had one of, or that the refresh has brought."""
        block, known = client.schema.block, _digests(current)
        if current.previous is not None:
            stored = {member.digest for member in members_of(block, current.previous)}
            known |= {member.digest for member in members_of(block, current.value)} - stored
        claims = [c for c in self._find(change, client, current, known) if c.member.digest in known] if known else []
        recorded = _digests(current)
        claims = [c for c in claims if c.member.digest in recorded or not self._came_too_late(c)]
        # A merged block needs all its siblings.
        split = {c.member.digest for c in claims if c.share.is_share and (change.address, c.sibling) in self._released}
        held = [c for c in claims if (change.address, c.sibling) not in self._released and c.member.digest not in split]
        self._held[change.address] = held
        digests = {claim.member.digest for claim in held}
        idle = {claim.member.digest + IDLE for claim in claims if claim.member.digest not in digests}
        return replace(current, shared=tuple(sorted(digests | idle)))

    def _came_too_late(self, claim: Claim) -> bool:
        """A string that a refresh lacked after the sibling's last write is not its doing.

        A block may change with no such write, as a disk does that is resized.
        """
        last = LastApplied.of(self._pass.inventory.state.objects[claim.sibling])
        return isinstance(claim.member.value, str) and last.read_since

    def dropped(self, change: Change, client: ResourceClient, arguments: Arguments, found: Assessment) -> list[Claim]:
        """The siblings' members that the plan drops, as they have no record."""
        current, attempt = found.current, found.attempt
        configured, planned = Configured(arguments.value), Configured(attempt.planned.value)
        paths = [
            path
            for path in {member.path for member in members_of(client.schema.block, current.value)}
            if is_known(part_at(arguments.value, path)) and (not attempt.forcing or overlaps(path, attempt.forcing))
            if not isinstance(part_at(attempt.planned.value, path), Unknown)
            if not same(part_at(found.prior.value, path), part_at(attempt.planned.value, path))
        ]
        shared, claims = _digests(current), self._find(change, client, current) if paths else []
        return [
            claim
            for claim in claims
            if (member := claim.member).path in paths and member.digest not in shared
            if member not in configured and member not in planned
        ]

    def _find(
        self, change: Change, client: ResourceClient, current: ResourceObject, brought: Set[str] = frozenset()
    ) -> list[Claim]:
        address, graph, stored = change.address, self._phase.graph, self._pass.inventory.state.objects
        if not (index := self._siblings_of(address.block)):
            return []
        names = self._names(change, current.value)
        siblings = {
            sibling.address: sibling
            for name in sorted(names)
            for sibling in index.get(name, ())
            if (entry := stored.get(sibling.address)) and entry.provider.canonical == change.provider.canonical
            if sibling.address.module[: (depth := graph.shared_depth(sibling.address.block, address.block))]
            == address.module[:depth]
            if not sibling.is_for_namesake(address.resource.type, current.value)
        }
        members = list(members_of(client.schema.block, current.value)) if siblings else []
        matcher = Matcher(members, names, address.resource.type)
        found = matcher.owners(list(siblings.values()), _digests(current), brought)
        return [Claim(member, sibling.address, matcher, share) for member, sibling, share in found]

    def broken(self) -> set[tuple[Instance, Instance]]:
        """After the pass: each object that keeps a member, with a sibling that does not stay as it is."""
        return {
            (address, claim.sibling)
            for address, claims in self._held.items()
            if (place := self._pass.places.get(address)) and not place.is_surely_destroyed
            for claim in claims
            if not self._stands(place.change, claim)
        }

    def annotate(self) -> None:
        places = self._pass.places
        for address, claims in self._held.items():
            if (place := places.get(address)) and not place.is_surely_destroyed:
                change = place.change
                fallback = change.action is not Action.NOOP and not any(claim.forcing for claim in claims)
                unless = ", unless the update is then refused" if fallback else ""
                described = _described(claims, "keeps")
                change.notes += tuple(Note("held", text + unless, path) for path, text, _ in described)
                if change.action is not Action.NOOP:
                    going = (it for claim in claims for it in self._going_in(claim) if self._can_await(change, it))
                    change.after_writes_of = tuple({it.address: None for it in going if it is not change})
        for address, claims in self._contested.items():
            staying = [c for c in claims if (place := places.get(c.sibling)) is None or place.arguments]
            for path, text, sibling in _described(staying, "loses") if address in places else ():
                command = shlex.join(["standfast", "accept", str(address), path_text(path)])
                places[address].change.notes += (Note("contested", text, path, command, sibling=sibling),)

    async def record_refreshed(self) -> None:
        """A refresh-only plan stores the members, and without a record they would later look like an edit."""
        inventory = self._pass.inventory
        for change in inventory.drift():
            if change.action is Action.UPDATE:
                client = await self._pass.client(change.address)
                if current := await inventory.current(client, change.provider):
                    inventory.put(client, change.provider, self.recorded(change, client, current))

    def _stands(self, parent: Change, claim: Claim) -> bool:
        if (place := self._pass.places.get(claim.sibling)) is None:
            # One that this plan leaves out, or that an earlier round settled, stays as it is.
            if settled := self._pass.changes.get(claim.sibling):
                return settled.action is Action.NOOP
            configured = self._phase.configuration.block(claim.sibling.block) is not None
            return not self._pass.selection.has(claim.sibling) and (configured or claim.forcing)
        change, written = place.change, (parent.gate.otherwise if parent.gate else parent.action) is not Action.NOOP
        # Its delete takes away what it put there. Terraform would replace the object, or drop the others' shares too.
        leaving = place.current is not None and place.is_surely_destroyed and change.destroys
        if leaving and (claim.forcing or (claim.share.is_share and not written)):
            return True
        if place.current is None or place.arguments is None or place.is_surely_destroyed:
            return False
        if self._closes_a_cycle(parent, claim.member):
            return False
        # A write must not bring back what a delete has just taken away, or name what is gone for the moment.
        if written and (place.is_destroyed or not all(self._can_await(parent, it) for it in self._going_in(claim))):
            return False
        updated = change.action is Action.UPDATE and not change.gate
        values = [place.current.value, *([unmark_deep(change.after)[0]] if updated else [])]
        siblings = [self._as_configured(place, value) for value in values]
        # Under another name, the object is no longer the one that the sibling is for.
        if parent.action is Action.UPDATE and not siblings[-1].texts.isdisjoint(names_given_up(parent)):
            return False
        return all(claim.matcher.matches(claim.share, sibling) for sibling in siblings)

    def _closes_a_cycle(self, parent: Change, member: Member) -> bool:
        """Whether what the member names is newly to have this object in the same collection, however indirectly."""

        def leads_back(side: Callable[[Change], Value]) -> bool:
            def members(name: str) -> Iterator[str]:
                for change in self._named.get((parent.address.resource.type, name), ()):
                    yield from strings(part_at(unmark_deep(side(change))[0], member.path))

            return not reachable(members(str(member.value)), members).isdisjoint(names_of(parent))

        return (
            isinstance(member.value, str) and leads_back(attrgetter("after")) and not leads_back(attrgetter("before"))
        )

    @cached_property
    def _named(self) -> dict[tuple[str, str], list[Change]]:
        """The objects by type and name, if any is updated."""
        found = defaultdict(list)
        changes = [place.change for place in self._pass.places.values()]
        for change in changes if any(each.action is Action.UPDATE for each in changes) else ():
            for name in {*names_of(change), *names_of(replace(change, before=change.after))}:
                found[change.address.resource.type, name].append(change)
        return found

    def _as_configured(self, place: Place, value: Value) -> Sibling:
        arguments = configurable(self._phase, place.change, value)
        given = {name: part for name, part in arguments.items() if not isinstance(place.configured((name,)), Null)}
        return Sibling(place.address, place.client.schema.block, value, given)

    def _going_in(self, claim: Claim) -> list[Change]:
        """What the member names, such as a role that is granted, if this run destroys or renames it."""
        needed = self._phase.graph.ancestors(claim.sibling.block)
        provider = self._pass.provider_of(claim.sibling).provider

        def is_meant(change: Change, text: str) -> bool:
            # With no reference, the end of an id is too little: any rule's id may end in the same port.
            own = (part_at(unmark_deep(change.before)[0], (name,)) for name in ("id", "name"))
            return change.address.block in needed or (change.provider.provider == provider and text in own)

        return [it for text in strings(claim.member.value) for it in self._going.get(text, ()) if is_meant(it, text)]

    def _can_await(self, parent: Change, going: Change) -> bool:
        follows = parent.address.block in self._phase.graph.ancestors(going.address.block)
        return going.action is Action.REPLACE and not follows

    @cached_property
    def _going(self) -> dict[str, list[Change]]:
        found = defaultdict(list)
        for place in self._pass.places.values():
            renamed = names_given_up(place.change) if place.change.action is Action.UPDATE else ()
            for name in names_of(place.change) if place.is_destroyed else renamed:
                found[name].append(place.change)
        return found

    def _names(self, change: Change, value: Value) -> set[str]:
        """Its id and name, and what its provider makes of those, such as a link to it."""
        names, arguments = names_of(change), configurable(self._phase, change, value)
        given = (text for name, text in (parts(value) or {}).items() if isinstance(text, str) and name not in arguments)
        return {*names, *(text for text in given if text.endswith(tuple(names)))}

    def _siblings_of(self, parent: ConfigResource) -> dict[str, list[Sibling]]:
        """The stored objects of the blocks that depend on this one, by their strings."""
        if parent not in self._by_parent:
            index = self._by_parent[parent] = defaultdict(list)
            for sibling in (sibling for block in self._users(parent) for sibling in self._stored(block)):
                for text in sibling.texts:
                    index[text].append(sibling)
        return self._by_parent[parent]

    def _users(self, parent: ConfigResource) -> list[ConfigResource]:
        """The nearest managed blocks, by way of named values and data sources."""

        def is_managed(node: Node) -> bool:
            return node.kind == "resource" and node.block.resource.mode == "managed"

        users = self._phase.graph.users
        found = reachable(users.get(Node.of(parent), ()), lambda node: () if is_managed(node) else users.get(node, ()))
        blocks = sorted((node.block for node in found if is_managed(node)), key=self._phase.graph.rank.__getitem__)
        return [*blocks, *self._former_users.get(str(parent), ())]

    @cached_property
    def _former_users(self) -> dict[str, dict[ConfigResource, None]]:
        """The blocks that are gone, by those that their objects depended on."""
        found: dict[str, dict[ConfigResource, None]] = defaultdict(dict)
        for address, stored in self._pass.inventory.state.objects.items():
            if address.resource.mode == "managed" and not self._phase.configuration.block(address.block):
                for name in stored.dependencies:
                    found[name][address.block] = None
        return found

    def _stored(self, block: ConfigResource) -> list[Sibling]:
        if block not in self._decoded:
            self._decoded[block] = list(filter(None, map(self._decode, self._by_block.get(block, ()))))
        return self._decoded[block]

    def _decode(self, address: Instance) -> Sibling | None:
        phase, state = self._phase, self._pass.inventory.state
        if address.deposed or (marked := phase.stored_value(state, address)) is None:
            return None
        provider, value = state.objects[address].provider, unmark_deep(marked)[0]
        arguments = configurable(phase, Change(address, provider, Action.NOOP, value, value), value)
        return Sibling(address, phase.schemas.of_resource(provider.provider, address.resource).block, value, arguments)

    @cached_property
    def _by_block(self) -> dict[ConfigResource, list[Instance]]:
        return self._pass.inventory.by_block()


def _digests(current: ResourceObject) -> set[str]:
    return {record.removesuffix(IDLE) for record in current.shared}


def _described(claims: list[Claim], verb: str) -> Iterator[tuple[Path, str, Instance]]:
    """For each collection: a sentence, and the first of its siblings."""
    by_path: dict[Path, dict[Instance, None]] = defaultdict(dict)
    for claim in claims:
        by_path[claim.member.path][claim.sibling] = None
    for path, siblings in by_path.items():
        ordered = sorted(siblings, key=Instance.order)
        yield path, f"{path_text(path)} {verb} what {first_few(list(map(str, ordered)), 3)} put there", ordered[0]
