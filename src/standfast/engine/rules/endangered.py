"""Protected objects that Terraform would replace, and so refuse the plan for. A rule may keep one only if it lasts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import chain

from msgspec.structs import replace

from standfast.addresses import ConfigResource, Instance
from standfast.diagnostics import Diagnostic
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Action, Change
from standfast.engine.removals import Removals
from standfast.engine.rules.children import (
    Children,
    configurable,
    is_local,
    is_outside_the_state,
    names_given_up,
    names_of,
)
from standfast.engine.rules.overwrites import Overwrites
from standfast.engine.rules.scripts import has_script, may_undo_work, runs_a_script
from standfast.engine.rules.side_losses import may_be_inside, may_share_a_right, may_take
from standfast.engine.rules.type_words import is_a_bundle, is_grant, issues_credentials
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.language.values.paths import set_path
from standfast.providers.lifecycle.difference import leaves, part_at, strings
from standfast.state.model import State

# A shorter string, such as a status, may be the same by chance.
_SHORTEST_GENERATED = 8


class Endangered:
    def __init__(self, phase: Phase, changes: Mapping[Instance, Change], prior: State) -> None:
        self._phase, self._changes, self._prior = phase, changes, prior
        self._children = Children(phase, changes)
        self._folded = cache(lambda address: _in_lower_case(changes[address]))
        self._blocks = {
            address: block
            for address, change in changes.items()
            if change.spared or (change.action is Action.REPLACE and change.gate)
            if (block := phase.configuration.block(address.block)) and block.prevent_destroy
        }

    def by(self, parents: Iterable[Instance]) -> Iterator[Diagnostic]:
        """An error for each that may be lost if these objects are destroyed."""
        causes = {parent: parent for parent in parents} if self._blocks else {}
        pending = list(causes)
        while pending:
            parent = pending.pop()
            holders = sorted(self._children.holders(parent), key=Instance.order)
            for child in [*self._children.of(parent), *holders, *self._lost_unnamed(parent)]:
                if child not in causes:
                    causes[child] = causes[parent]
                    pending.append(child)
                    if child in self._blocks:
                        yield self._refusal(child, f"{causes[child]} is destroyed")

    def by_writes(self) -> Iterator[Diagnostic]:
        """An error for each that may be lost to a change which destroys nothing."""
        return chain(
            self._by_scripts(), self._by_renames(), self._by_new_names(), self._by_revokes(), self._by_upgrades()
        )

    def _by_scripts(self) -> Iterator[Diagnostic]:
        """An error for each gated or moved one while a script runs: no plan shows what a script removes."""
        phase, changes = self._phase, self._changes
        kept = [a for a in self._blocks if changes[a].gate or changes[a].moved_from]
        scripted = [change for change in changes.values() if self._runs_a_provisioner(change)] if kept else []
        for address in (a for a in kept if is_outside_the_state(phase, a.block)):
            # A create-time provisioner that depends on the object counts on finding it.
            others = (it for it in scripted if it.address.block != address.block)
            if script := next((it for it in others if not self._builds_on(it, address)), None):
                yield self._refusal(address, f"the provisioner of {script.address} runs")

    def _by_renames(self) -> Iterator[Diagnostic]:
        """An error for each gated one that may go on using a name that is given up, or is revoked with its issuer."""
        phase, changes = self._phase, self._changes
        kept = [changes[a] for a in self._blocks if changes[a].gate]
        updates = (change for change in changes.values() if change.action is Action.UPDATE) if kept else ()
        renamed = [(change, names_given_up(change, surely=True)) for change in updates if names_given_up(change)]
        for change in kept if renamed else ():
            above = phase.graph.ancestors(change.address.block) if issues_credentials(change.address) else ()
            for other, names in renamed:
                related = other.provider.provider == change.provider.provider and not is_local(phase, other.provider)
                if related and (other.address.block in above or _may_go_on_using(change, names)):
                    yield self._refusal(change.address, f"{other.address} is renamed")
                    break

    def _by_revokes(self) -> Iterator[Diagnostic]:
        """An error for each gated grant while another is updated, as that may revoke a right which both give."""
        for change in (self._changes[address] for address in self._blocks if is_grant(address)):
            updates = (it for it in self._changes.values() if it.action is Action.UPDATE)
            related = (it for it in updates if it.provider.provider == change.provider.provider)
            if other := next((it for it in related if may_share_a_right(it, change)), None):
                yield self._refusal(change.address, f"{other.address} is updated")

    def _by_upgrades(self) -> Iterator[Diagnostic]:
        """An error for each gated one while a bundle is updated, as that removes what is no longer part of it."""
        kept = [self._changes[a] for a in self._blocks if self._changes[a].gate]
        upgrades = [it for it in self._changes.values() if is_a_bundle(it.address) and _may_update(it)] if kept else []
        for change in kept:
            if bundle := next((it for it in upgrades if self._may_have_installed(it, change)), None):
                yield self._refusal(change.address, f"{bundle.address} is updated")

    def _may_have_installed(self, bundle: Change, other: Change) -> bool:
        """The object's parent, through any provider. A bundle that depends on the object came after that."""
        on_servers = not any(is_local(self._phase, it.provider) for it in (bundle, other))
        is_other = is_a_bundle(bundle.address) and bundle.address.block != other.address.block
        return on_servers and is_other and not self._needs(bundle.address, other.address.block)

    def _by_new_names(self) -> Iterator[Diagnostic]:
        for change in self._changes.values() if self._blocks else ():
            yield from self.by_naming(change, unmark_deep(change.after)[0])

    def by_naming(self, change: Change, wanted: Value) -> Iterator[Diagnostic]:
        """An error for each gated one that this object may be written over."""
        found = self._overwrites.by(change, wanted) if change.address.resource.mode == "managed" else ()
        for address in dict.fromkeys(found):
            yield self._refusal(address, f"{change.address} is written under its name")

    @cached_property
    def _overwrites(self) -> Overwrites:
        outside = (self._changes[a] for a in self._blocks if is_outside_the_state(self._phase, a.block))
        return Overwrites(self._phase, (change for change in outside if change.gate))

    def _runs_a_provisioner(self, change: Change) -> bool:
        return runs_a_script(self._phase, change) or self._runs_a_destroy_script(change)

    def _runs_a_destroy_script(self, change: Change) -> bool:
        block = change.address.block
        holder = self._phase.configuration.block(block) or self._removals.covering(block)
        return change.destroys and any(each.when == "destroy" for each in (holder.provisioners if holder else ()))

    def _builds_on(self, scripted: Change, address: Instance) -> bool:
        depends = address.block in self._phase.graph.ancestors(scripted.address.block)
        return depends and not self._runs_a_destroy_script(scripted)

    @cached_property
    def _removals(self) -> Removals:
        return Removals(self._phase.configuration)

    def _lost_unnamed(self, parent: Instance) -> Iterator[Instance]:
        """Those that its delete may reach, though they hold none of its names."""
        phase, going = self._phase, self._changes[parent]
        for address, block in self._blocks.items():
            change = self._changes[address]
            on_servers = not any(is_local(phase, it.provider) for it in (change, going))
            related = on_servers and change.provider.provider == going.provider.provider
            scripted = change.gate and has_script(block) and may_undo_work(phase, going)
            in_reach = (related and self._may_reach(going, change)) or self._may_have_installed(going, change)
            # Two providers may lead to one server.
            is_inside = on_servers and change.gate and may_be_inside(self._folded(address), self._folded(parent))
            if in_reach or is_inside or ((on_servers or scripted) and self._depends_on(address, parent)):
                yield address

    def _may_reach(self, going: Change, other: Change) -> bool:
        is_near = may_take(self._folded(going.address), self._folded(other.address))
        return is_near or self._holds_what_was_made_for(going, other)

    def _holds_what_was_made_for(self, going: Change, other: Change) -> bool:
        """A data source may have found it, such as an accessor, and then nothing else ties the two."""

        def configured(change: Change) -> set[str]:
            return {
                text for part in configurable(self._phase, change, change.before).values() for text in strings(part)
            }

        generated = set(strings(unmark_deep(going.before)[0])) - configured(going)
        return any(len(text) >= _SHORTEST_GENERATED for text in generated & configured(other))

    def _depends_on(self, child: Instance, parent: Instance) -> bool:
        """Now or at the last apply. One that names another instance of the block is taken to mean that one."""
        return self._needs(child, parent.block) and (parent.block, child) not in self._naming

    def _needs(self, child: Instance, block: ConfigResource) -> bool:
        stored = self._prior.objects.get(child)
        return block in self._phase.graph.ancestors(child.block) or bool(stored and str(block) in stored.dependencies)

    @cached_property
    def _naming(self) -> set[tuple[ConfigResource, Instance]]:
        """Each protected object with the blocks of which it names an instance."""
        managed = (address for address in self._changes if address.resource.mode == "managed")
        return {(a.block, child) for a in managed for child in self._children.holders(a) & self._blocks.keys()}

    def _refusal(self, address: Instance, when: str) -> Diagnostic:
        detail = (
            f"{address} has lifecycle.prevent_destroy set, and may be lost when {when}. Undo the change, or remove "
            "prevent_destroy. If you know that the object would last, apply that change first with -target."
        )
        return Diagnostic("Instance cannot be destroyed", detail, self._blocks[address].range, address=str(address))


def _may_update(change: Change) -> bool:
    return change.action is Action.UPDATE or (change.gate is not None and change.gate.otherwise is Action.UPDATE)


def _may_go_on_using(change: Change, names: list[str]) -> bool:
    """Whether one of the names is in a known value of the object, or in a gated one."""
    assert change.gate
    before, after = (unmark_deep(side)[0] for side in (change.before, change.after))
    values = [after, *(part_at(before, path) for path in change.gate.paths)]
    own = {name for name in (*names_of(change), *strings(part_at(after, ("name",)))) if "/" not in name}
    texts = {text for value in values for text in strings(value)} - own
    return any(f"/{name.strip('/')}/" in f"/{text}/" for name in names for text in texts)


def _in_lower_case(change: Change) -> Change:
    """Some APIs ignore the case of a name."""
    before = unmark_deep(change.before)[0]
    for path, leaf in list(leaves(before)):
        if isinstance(leaf, str) and leaf != leaf.casefold():
            before = set_path(before, path, leaf.casefold())
    return replace(change, before=before)
