"""An object may be only a part of another, such as a group's members. It holds no data of its own.

If both are written, the order matters: a write of the whole may wipe a part that is kept, and a late delete of the
part would undo that write.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from standfast.addresses import Instance
from standfast.engine.phase import Phase
from standfast.engine.plan.model import Change
from standfast.engine.rules.children import edited_arguments
from standfast.engine.rules.naming import kind_of
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.providers.lifecycle.difference import leaves, part_at
from standfast.providers.lifecycle.resource_object import plain_id


def written_over(phase: Phase, changes: Mapping[Instance, Change]) -> Iterator[tuple[Instance, Instance]]:
    """Each such part, with a write to its whole."""
    by_id, by_name = defaultdict(list), defaultdict(list)
    for write in changes.values():
        if write.surely_writes:
            by_id[write.provider.provider, plain_id(write.before)].append(write)
            by_name[write.provider.provider, _metadata_name(write.after)].append(write)
    for part in changes.values():
        id, name, provider = plain_id(part.before), _target_name(part), part.provider.provider
        found = [it for it in by_id[provider, id] if _edits(phase, it, part)] if id else []
        found += [it for it in by_name[provider, name] if it is not part] if name else []
        if whole := next(iter(found), None):
            yield part.address, whole.address


def _edits(phase: Phase, whole: Change, part: Change) -> bool:
    """Whether it changes what the part's type is named for, as `members` in `group_members`."""
    prefix = f"{kind_of(whole.address)}_"
    if not kind_of(part.address).startswith(prefix):
        return False
    edited = edited_arguments(phase, whole, whole.after)
    return not _stems(kind_of(part.address).removeprefix(prefix)).isdisjoint(_stems("_".join(edited)))


def _stems(words: str) -> set[str]:
    """So that "policy" matches "policies"."""
    return {word[:5].removesuffix("s") for word in words.split("_")}


def _target_name(part: Change) -> str:
    """Of a type that writes into an object of any kind."""
    before = unmark_deep(part.before)[0]
    names_a_kind = all(isinstance(part_at(before, (name,)), str) for name in ("api_version", "kind"))
    return _metadata_name(before) if names_a_kind else ""


def _metadata_name(value: Value) -> str:
    found = (leaf for path, leaf in leaves(unmark_deep(value)[0]) if "metadata" in path[:2] and path[-1] == "name")
    return next((name for name in found if isinstance(name, str)), "")
