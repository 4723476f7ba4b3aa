"""Whether a member of an object's collection is the one that a sibling stands for."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Set
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from standfast.addresses import Instance
from standfast.engine.rules.owners.members import Member, flat
from standfast.language.schema.model import BlockSchema
from standfast.language.values.model import MapValue, ObjectValue, Value
from standfast.language.values.paths import Path
from standfast.language.values.transform import rebuild
from standfast.providers.lifecycle.difference import leaves, part_at, strings

# Last words of the types that do nothing but join two objects.
_LINKS = {"assignment", "association", "attachment", "binding", "grant", "member"}
_VAGUE = {"all", "arn", "id", "name"}


class Sibling(Struct, dict=True):
    """`value` is the whole object, and `arguments` the attributes that it configures, or can. Neither has marks."""

    address: Instance
    schema: BlockSchema
    value: Value
    arguments: dict[str, Value]

    @cached_property
    def texts(self) -> set[str]:
        """Its strings, and the keys of its maps."""
        keys = (key for part in self.arguments.values() if isinstance(part, dict) for key in part)
        return {text for part in self.arguments.values() for text in strings(part) if text}.union(keys)

    def may_be_for(self, names: set[str]) -> bool:
        """Not if a block of its own, such as `metadata`, gives a `name` that is another object's."""
        given = {
            leaf for path, leaf in leaves(self.value) if path[1:] == (0, "name") and isinstance(leaf, str) and leaf
        }
        return not given or not names.isdisjoint(given)

    def is_for_namesake(self, kind: str, target: Value) -> bool:
        """Whether a block that both have, such as `metadata`, names another object that is only called the same.

        That is one in another place, or of a type which neither this one's type nor its arguments spell.
        """
        for name in self.schema.nested:
            mine, theirs = part_at(self.value, (name, 0)), part_at(target, (name, 0))
            if not isinstance(mine, ObjectValue) or not isinstance(theirs, ObjectValue):
                continue
            both = {key for key in mine if all(isinstance(it.get(key), str) and it[key] for it in (mine, theirs))}
            if "name" not in both or mine["name"] != theirs["name"]:
                continue
            wanted = "".join(_words(kind)[1:])
            given = (part for part in self.arguments.values() if isinstance(part, str))
            kinds = {"".join(_words(text.lower())) for text in given}
            spelt = wanted in kinds or "".join(_words(self.address.resource.type)[1:]).startswith(wanted)
            # A place that it leaves out is the default one.
            unset = (theirs.get(key) for key in mine.keys() - both)
            elsewhere = any(isinstance(place, str) and place not in ("", "default") for place in unset)
            if not spelt or elsewhere or any(mine[key] != theirs[key] for key in both):
                return True
        return False

    def has_entry(self, key: str, value: Value) -> bool:
        """In a map of its own or, if it has none, as two arguments."""
        if maps := [part for part in self.arguments.values() if isinstance(part, MapValue) and part]:
            return any(key in each and (not isinstance(value, str) or each[key] == value) for each in maps)
        return key in self.texts and self.arguments.get("key", key) == key

    def reaches(self, collection: Path) -> bool:
        """A map in a block within a block, such as a selector, is meant only if its own map says so."""
        blocks = [step for step in collection[:-1] if isinstance(step, str)]
        maps = (name for name, part in self.arguments.items() if isinstance(part, MapValue) and part)
        return len(blocks) < 2 or any(not set(blocks).isdisjoint(name.split("_")) for name in maps)

    def texts_for(self, collection: Path, kind: str, names: set[str]) -> set[str]:
        """Those that it may have put there. Most children only have a string in common with their parent by chance.

        `kind` and `names` are the parent's.
        """
        subject, words = _words(self.address.resource.type)[-1:], _words(str(collection[-1]))
        is_link = bool(_LINKS.intersection(subject))
        # The last word says what a collection holds: `secret_cidrs` has no secrets.
        if set(subject).intersection(words if is_link else words[-1:]):
            # With a name of its own it is such a thing, as a role is, and does not give one to another.
            name = self.arguments.get("name")
            return self.texts if is_link or not isinstance(name, str) or name in ("", *names) else set()
        naming = [name for name, part in self.arguments.items() if not names.isdisjoint(strings(part))]
        if not is_link or not any({*_words(kind)[1:], *subject}.intersection(_words(name)) for name in naming):
            return set()
        named = (part for name, part in self.arguments.items() if set(words).intersection(_words(name)))
        # An object with its own name and two lists, such as the groups and users of an app, does not join the lists.
        if isinstance(self.arguments.get("name"), str) and all(
            isinstance(self.arguments[name], list) for name in naming
        ):
            named = (part for part in named if not isinstance(part, list))
        return {text for part in named for text in strings(part)}

    def spells_out(self, member: Member) -> bool:
        """Whether its type names the collection, and it has the whole block: as one of its own, or in other words."""
        collection = str(member.path[-1])
        if collection not in self.address.resource.type.split("_")[-2:]:
            return False
        if isinstance(own := self.arguments.get(collection), list):
            return [flat(member.value)] == [flat(each) for each in own]
        given = [item for item in _attributes(member).values() if item not in (False, "0")]
        plain = {flat(part) for part in self.arguments.values() if isinstance(part, str)}
        return len(given) > 1 and all(item <= plain if isinstance(item, frozenset) else item in plain for item in given)

    def maps_with(self, key: str) -> int:
        return sum(isinstance(part, MapValue) and key in part for part in self.arguments.values())

    @cached_property
    def required_texts(self) -> set[str]:
        """Those that say where it belongs. An optional argument may name another object, as a rule's source does."""
        attributes = self.schema.attributes
        optional = {name for name, attribute in attributes.items() if not attribute.required}
        found = {text for name, part in self.arguments.items() if name not in optional for text in strings(part)}
        return found if len(optional) < len(attributes) else self.texts

    @cached_property
    def flat_attributes(self) -> dict[str, Hashable]:
        attributes = self.value.items() if isinstance(self.value, ObjectValue) else ()
        return {name: item for name, part in attributes if (item := flat(part)) is not None}


class Match(NamedTuple):
    """`share` is what the sibling accounts for: the member itself, or its part of a merged block."""

    member: Member
    sibling: Sibling
    share: Member


class Matcher:
    """For the members of one object of the type `kind`, which others call by its `names`."""

    def __init__(self, members: list[Member], names: set[str], kind: str = "") -> None:
        self._members, self._names, self._kind = members, names, kind
        self._counts = Counter((member.path, item) for member in members for item in _attributes(member).items())

    def owners(self, siblings: list[Sibling], known: set[str], brought: Set[str] = frozenset()) -> Iterator[Match]:
        """`known` are the digests of the members found to be a sibling's before, and `brought` of those just read."""
        index: dict[Hashable, list[Sibling]] = defaultdict(list)
        for sibling in siblings:
            for key in (*sibling.texts, *sibling.flat_attributes.items()):
                index[key].append(sibling)
        matches: dict[Instance, list[Match]] = defaultdict(list)
        for member in self._members:
            candidates = {sibling.address: sibling for key in self._keys(member) for sibling in index.get(key, ())}
            whole = [Match(member, each, member) for each in candidates.values() if self.matches(member, each)]
            flags = (item for item in _attributes(member).items() if item[1] is True)
            flagged = {sibling.address: sibling for item in flags for sibling in index.get(item, ())}
            for match in whole or self._merged(member, (candidates | flagged).values()):
                matches[match.sibling.address].append(match)
        collections = {member.path for member in self._members if not isinstance(member.place, str)}
        shares: dict[str, list[Match]] = defaultdict(list)
        for found in matches.values():
            paths = _own_collections(found, known, collections)
            spread = _spread_keys(found, known, brought)
            for match in found:
                member = match.member
                if (member.place in spread) if isinstance(member.place, str) else (member.path not in paths):
                    continue
                if match.share.is_share:
                    shares[member.digest].append(match)
                else:
                    yield match
        yield from (match for found in shares.values() if _make_up_the_block(found) for match in found)

    def _merged(self, member: Member, siblings: Iterable[Sibling]) -> list[Match]:
        """A provider may read several rules back as one block, with all their ranges in one list."""
        if not isinstance(member.value, ObjectValue):
            return []
        shares = (Match(member, sibling, self._share(member, sibling)) for sibling in siblings)
        found = [match for match in shares if _items(match.share) and self.matches(match.share, match.sibling)]
        return found if len(found) > 1 and _make_up_the_block(found) else []

    def _share(self, member: Member, sibling: Sibling) -> Member:
        """The block with only the strings in its lists, and the flags, that the sibling configures."""
        assert isinstance(member.value, ObjectValue)
        value, texts = ObjectValue(member.value), sibling.texts - self._names
        for name, part in member.value.items():
            if part is True:
                value[name] = sibling.arguments.get(name) is True
            elif isinstance(part, list) and all(isinstance(item, str) for item in part):
                value[name] = rebuild(part, [item for item in part if item in texts])
        return replace(member, value=value, is_share=True)

    def matches(self, member: Member, sibling: Sibling) -> bool:
        if isinstance(member.place, str) and not (
            sibling.reaches(member.path) and self._may_have_entry(member.place, member.value, sibling)
        ):
            return False
        if isinstance(member.value, str):
            own_name = not isinstance(member.place, str) and member.value in self._names
            texts = sibling.texts_for(member.path, self._kind, self._names)
            return not own_name and member.value in texts and self._is_target(member, sibling)
        if not isinstance(member.value, ObjectValue) or self._names.isdisjoint(sibling.required_texts):
            return False
        mine, theirs = _attributes(member), sibling.flat_attributes
        shared = {name for name in member.value if name in theirs}
        if any(mine.get(name, False) != theirs[name] for name in shared):
            return False
        if not shared & mine.keys():
            return sibling.spells_out(member)
        # A provider may merge several rules into one block, and then a part of it is someone else's.
        computed = member.schema.computed.names if member.schema else ()
        rest = {name: set(strings(member.value[name])) - {""} for name in mine.keys() - shared}
        accounted = {name for name, texts in rest.items() if texts and texts <= sibling.texts}
        if any(texts and name not in accounted and name not in computed for name, texts in rest.items()):
            return False
        if any(mine[name] is True and name not in computed for name in rest):
            return False
        # A flag is in many blocks, so it is the other shares that tell which one is meant.
        if member.is_share and all(item is True for _, item in _items(member)):
            return True
        return any(name in shared or name in accounted for name, _ in self._unique(member))

    def _is_target(self, member: Member, sibling: Sibling) -> bool:
        """A name that only stands in one list with the member is a member too, of another object's collection."""
        for part in sibling.arguments.values():
            texts = {*strings(part), *(part if isinstance(part, MapValue) else ())}
            if not self._names.isdisjoint(texts) and not (isinstance(part, list) and member.value in part):
                return True
        return False

    def _may_have_entry(self, key: str, value: Value, sibling: Sibling) -> bool:
        """Labels for an object inside this one name this one too, but they go on the object that has their name."""
        return sibling.has_entry(key, value) and sibling.may_be_for(self._names)

    def _unique(self, member: Member) -> list[tuple[str, Hashable]]:
        """The attributes in which it differs from every other member."""
        items = _attributes(member).items()
        return [item for item in items if not isinstance(item[1], bool) and self._counts[member.path, item] <= 1]

    def _keys(self, member: Member) -> list[Hashable]:
        """A sibling that matches has one of these."""
        if not isinstance(member.value, ObjectValue):
            return [member.place if isinstance(member.place, str) else flat(member.value)]
        unique = self._unique(member)
        return [*unique, *(text for name, _ in unique for text in strings(member.value[name]))]


def _attributes(member: Member) -> dict[str, Hashable]:
    attributes = member.value.items() if isinstance(member.value, ObjectValue) else ()
    return {name: item for name, part in attributes if (item := flat(part)) is not None}


def _items(member: Member) -> set[tuple[str, Hashable]]:
    """What a provider may merge: each item of a block's lists, and each flag that is on."""
    parts = _attributes(member).items()
    listed = {(name, item) for name, part in parts if isinstance(part, frozenset) for item in part}
    return listed | {(name, part) for name, part in parts if part is True}


def _make_up_the_block(found: list[Match]) -> bool:
    return {item for match in found for item in _items(match.share)} == _items(found[0].member)


def _own_collections(found: list[Match], known: set[str], collections: set[Path]) -> set[Path]:
    """A sibling writes to one collection: its rule for egress does not excuse the same rule for ingress."""
    sibling = found[0].sibling
    paths = {member.path for member, _, _ in found if not isinstance(member.place, str)}
    words = {*sibling.texts, *sibling.address.resource.type.split("_")}
    if named := {path for path in collections if path[-1] in words}:
        paths &= named
    elif len(paths) > 1:
        paths = {member.path for member, _, _ in found if member.digest in known}
    return paths if len(paths) == 1 else set()


def _spread_keys(found: list[Match], known: set[str], brought: Set[str]) -> set[str]:
    """The keys that turned up in more blocks than the sibling writes to: an object's label excuses no template's."""
    blocks: dict[str, set[Path]] = defaultdict(set)
    for member, _, _ in found:
        if isinstance(member.place, str) and (member.digest in known or member.digest in brought):
            blocks[member.place].add(member.path[:-1])
    return {key for key, paths in blocks.items() if len(paths) > max(1, found[0].sibling.maps_with(key))}


def _words(name: str) -> list[str]:
    """In the singular, without versions and without those that say nothing of what is meant."""
    singular = (re.sub(r"(?:s|ships?)$", "", re.sub(r"ies$", "y", word)) for word in name.split("_"))
    return [word for word in singular if word not in _VAGUE and not re.match(r"v\d", word)]
