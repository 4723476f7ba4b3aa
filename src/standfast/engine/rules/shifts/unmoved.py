"""Rows that stay at their index while it passes to another member, as when their names are not known yet.

Where Terraform replaces an object, a rule that kept it would give the new member the data or password of the old one.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from standfast.addresses import Instance, Key
from standfast.engine.plan.model import Action
from standfast.engine.planning.place import Place, texts
from standfast.engine.planning.plan_pass import PlanPass
from standfast.engine.rules.naming import naming_of, spelling_of
from standfast.engine.rules.shifts.labels import labels_of
from standfast.engine.rules.shifts.members import Member, members_of
from standfast.engine.rules.shifts.regrouped import is_regrouped
from standfast.engine.rules.shifts.rows import Table, Ties
from standfast.language.values.compare import same
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import is_known
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.difference import overlaps, part_at

_WORD = re.compile(r"[^\W_]+")
_JOINER = r"(?:[^\w\n]|_)+"
# The words of arguments that say what an object is like, and not whose it is.
_SETTINGS = frozenset({"class", "flavor", "image", "size", "sku", "tier", "type", "version"})


def gates_of_other_members(plan_pass: PlanPass) -> dict[Instance, str]:
    gated = (address for address, place in plan_pass.places.items() if place.is_destroyed and place.change.gate)
    return _in_other_hands(plan_pass, gated, guessing=True)


def held_for_other_members(plan_pass: PlanPass) -> dict[Instance, str]:
    """The objects that a hold saves from replacement. One whose name is known loses that only on evidence."""
    held = [it for it in plan_pass.places.values() if it.change.spared and not it.change.moved_from]
    renamed = (it.address for it in held if any(_may_be_renamed(it, path) for path in _name_paths(it)))
    unsure = _in_other_hands(plan_pass, renamed, guessing=True)
    return unsure | _in_other_hands(plan_pass, (place.address for place in held), guessing=False)


def _in_other_hands(plan_pass: PlanPass, addresses: Iterable[Instance], *, guessing: bool) -> dict[Instance, str]:
    """Each with the reason to give in the plan."""
    listed, found = {address for address in addresses if any(map(_is_index, address.keys))}, set[Instance]()
    ties = Ties(plan_pass.phase, plan_pass.namespace)
    for table in ties.tables(plan_pass.inventory.state.objects, plan_pass.places, set()) if listed else ():
        rows = {key: listed.intersection(it.address for it in row.values()) for key, row in table.rows.items()}
        if any(rows.values()) and all(map(_is_index, table.keys)):
            owners = _Rows(table, members_of(table, plan_pass.phase, ties))
            keys = owners.in_other_hands(guessing=guessing) | owners.told_by_users(plan_pass, guessing=guessing)
            found.update(*(rows[key] for key in rows.keys() & keys))
    return dict.fromkeys(found, "its place in the list may now be another member's")


class _Rows:
    def __init__(self, table: Table, members: Mapping[Key, Member]) -> None:
        self._table, self._members = table, members
        self._stored = {key: row for key in table.rows if (row := list(table.stored(key).values()))}
        self._names = {key: [(it, path) for it in row for path in _name_paths(it)] for key, row in self._stored.items()}
        counts = Counter(word for member in members.values() for word in member.own)
        self._words = {
            key: {word for word in member.name or member.own if counts[word] == 1 and not word.isdigit()}
            for key, member in members.items()
        }
        # If members go into names, only names count: any other string of theirs may be a setting, such as a size.
        self._holders = self._holding({key: _stored_texts(names) for key, names in self._names.items()})
        self._in_names = bool(self._holders)
        self._holders = self._holders or self._holding(
            {key: _stored_texts((place, ()) for place in row) for key, row in self._stored.items()}
        )

    def in_other_hands(self, *, guessing: bool) -> set[Key]:
        """Without `guessing`, a row counts only if it changes, and something shows that it is another's."""
        found = set[Key]()
        for key, words in self._words.items():
            missing = {word for word in words if key not in self._holders.get(word, ())}
            for word in missing & self._holders.keys():
                found |= {key, *self._holders[word]}
            if key in self._stored and (self._is_a_newcomers(key, missing) or (guessing and self._may_be_anyones(key))):
                found.add(key)
        changing = (key for key, row in self._stored.items() if any(it.change.action is not Action.NOOP for it in row))
        return found if guessing else found.intersection(changing)

    def told_by_users(self, plan_pass: PlanPass, *, guessing: bool) -> set[Key]:
        """Of rows that hold no member: those that their users show without it, or may now pair with another."""
        if self._holders or not any(member.own or member.words - member.strings for member in self._members.values()):
            return set()
        labels, keys = labels_of(self._table, plan_pass), self._table.keys.keys()
        holders = self._holding(labels.texts)
        shown = {key for key, words in self._words.items() if any(key in holders.get(it, ()) for it in words)}
        found = {key for key in labels.changing - shown if holders and self._words.get(key)}
        # A text that has every member on one line shows none in particular.
        unsure = self._stored.keys() - {
            key for key in shown if all(len(holders.get(it, ())) <= 1 for it in self._words[key])
        }
        if guessing and unsure and keys <= self._stored.keys():
            has_shrunk = len(keys) < len(self._stored)
            if (has_shrunk and labels.changing) or is_regrouped(self._table, plan_pass):
                found |= unsure
        return found

    def _is_a_newcomers(self, key: Key, missing: set[str]) -> bool:
        """Whether a name is to take a word of the member that the row lacks, or it lacks all and is to take one."""
        if not self._words[key]:
            return self._takes_a_shared_word(key)
        names = [(place, path) for place, path in self._names[key] if place.arguments]
        if any(_takes(place, path, missing) for place, path in names):
            return True
        if not missing or missing != self._words[key]:
            return False
        # A name may hold a member in a form that no search finds, such as a hash.
        if any(_is_edited(place, path) for place, path in names):
            return True
        if self._in_names:
            return not all(is_known(place.configured(path)) for place, path in names)
        return self._takes_a_shared_word(key) or any(
            _takes(place, path, missing) or (_is_edited(place, path) and self._is_its_own(key, column, path, missing))
            for column, place in self._table.stored(key).items()
            for path, _ in place.configured_leaves()
            if not _is_a_setting(path)
        )

    def _takes_a_shared_word(self, key: Key) -> bool:
        """Whether an argument gains a number of the member, or a string that other members may have too."""
        member = self._members[key]
        words = member.own | (member.words - member.strings)
        return any(
            word in "\n".join(texts(leaf)) and word not in _stored_texts([(place, path)])
            for place in self._stored[key]
            for path, leaf in place.configured_leaves()
            if _is_edited(place, path) and not _is_a_setting(path)
            for word in words
        )

    def _is_its_own(self, key: Key, column: Instance, path: Path, words: set[str]) -> bool:
        """Whether the string that is configured there has a word inside it, or is not that of the next row."""
        own = texts(self._table.rows[key][column].configured(path))
        others = (row[column] for other, row in self._table.rows.items() if other != key and column in row)
        other = next((place for place in others if place.arguments), None)
        differs = other is not None and own != texts(other.configured(path))
        return differs or any(word in text for text in own for word in words)

    def _may_be_anyones(self, key: Key) -> bool:
        """Whether nothing shows whose the row is, while it has a secret or may be renamed."""
        if self._holders:
            return False
        resized, told = self._stored.keys() != self._table.keys.keys(), bool(self._words[key])
        if any(_may_be_renamed(place, path) for place, path in self._names[key]):
            return told or (resized and not self._members[key].known)
        return told and resized and any(place.has_secret for place in self._stored[key])

    def _holding(self, stored: Mapping[Key, str]) -> dict[str, set[Key]]:
        """The rows that hold each word of a member, if any do."""
        by_part = defaultdict(list)
        for key, text in stored.items():
            for part in set(_WORD.findall(text)):
                by_part[part].append(key)
        found = {}
        for word in set[str]().union(*self._words.values()):
            rarest = min((by_part[part] for part in _WORD.findall(word)), key=len, default=[])
            if keys := {key for key in rarest if _has(stored[key], word)}:
                found[word] = keys
        return found


def _is_index(key: Key) -> bool:
    """A `for_each` may have the indexes of a list as its keys."""
    return str(key).isdigit()


def _name_paths(place: Place) -> tuple[Path, ...]:
    block, value = place.client.schema.block, place.stored(())
    return naming_of(block, value).paths_in(value) or spelling_of(block, value).names


def _takes(place: Place, path: Path, words: set[str]) -> bool:
    has_one = any(_has(text, word) for text in texts(place.configured(path)) for word in words)
    return has_one and _changes(place, path)


def _is_edited(place: Place, path: Path) -> bool:
    """Whether a string is sure to become another."""
    old, new = place.stored(path), place.configured(path)
    return is_known(new) and bool(texts(old)) and texts(new) not in ((), texts(old)) and _changes(place, path)


def _changes(place: Place, path: Path) -> bool:
    """An argument that the provider stores as a hash differs from the stored one, and is not changing."""
    change = place.change
    stays = (change.gate.otherwise if change.gate else change.action) is Action.NOOP
    return not stays and not same(place.stored(path), part_at(unmark_deep(change.after)[0], path))


def _is_a_setting(path: Path) -> bool:
    return not _SETTINGS.isdisjoint(word for step in path for word in _WORD.findall(str(step).casefold()))


def _may_be_renamed(place: Place, path: Path) -> bool:
    """A name that forces replacement cannot change and leave the object."""
    change = place.change
    forcing = change.gate.paths if change.gate and change.action is Action.REPLACE else ()
    return not (is_known(place.configured(path)) or place.is_surely_destroyed or overlaps(path, forcing))


def _stored_texts(where: Iterable[tuple[Place, Path]]) -> str:
    return "\n".join(text for place, path in where for text in texts(place.stored(path)))


def _has(text: str, word: str) -> bool:
    """As whole words, whatever joins them: "ann-co" is in "db_ann_co"."""
    parts = _WORD.findall(word)
    if not parts or parts[0] not in text:
        return False
    return bool(re.search(rf"(?<![^\W_]){_JOINER.join(parts)}(?![^\W_])", text))
