"""Echo records: which differences of an object are known, and for which values."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias

import msgspec

from standfast.engine.fingerprints import (
    DIGEST_COST,
    FINGERPRINT_COST,
    fingerprint,
    hashed,
    new_salt,
    salt_of,
    stands_for,
)
from standfast.engine.rules.echoes.rewordings import Rewording, additions, remembered, rewordings
from standfast.engine.rules.likeness import alike
from standfast.language.schema.paths import without_write_only
from standfast.language.values.compare import same
from standfast.language.values.json_codec import to_data
from standfast.language.values.model import NULL, Null, Value, is_known
from standfast.language.values.paths import Path
from standfast.providers.lifecycle.client import Arguments, ResourceClient
from standfast.providers.lifecycle.difference import is_empty, overlaps, part_at, parts, strings
from standfast.providers.lifecycle.resource_object import ResourceObject, all_sensitive

Kind: TypeAlias = Literal["held", "unmet", "unconverged"]
ACCEPTED = "accepted"
# Saying how two secrets are alike would say something about them.
ALIKE_SECRETS = "it has all that was written, in other words or with keys added"


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """`digest` binds it to the object's id and schema version, the value asked for and the value read."""

    path: Path
    kind: Kind
    why: str
    digest: str
    # Present when a value is sensitive; the digest is then a slow one.
    salt: str = ""
    # A fingerprint of the planned value, if the provider made it something other than the configured one.
    planned: str = ""
    # Fingerprints of the attributes that hold strings which are missing at the path.
    found_in: dict[str, str] | None = None
    # The first release wrote neither of those two, and of added keys only hashes of their names.
    bound: bool = False
    added_keys: tuple[str, ...] = ()
    # The digest costs no more than a fingerprint, as `rewordings` has fingerprints of the same secret.
    quick: bool = False


class Records(msgspec.Struct, omit_defaults=True):
    version: Literal[1]
    records: list[Record]
    # By attribute, fingerprints of the rewordings that writes have shown. They outlast a record that lapses.
    rewordings: dict[str, tuple[str, ...]] = {}


def read_records(encoded: str) -> Records:
    """Records that cannot be read hold nothing, which is what Terraform would do."""
    try:
        return msgspec.json.decode(base64.b64decode(encoded), type=Records)
    except (ValueError, msgspec.DecodeError):
        return Records(1, [])


def write_records(records: Iterable[Record], rewordings: Mapping[str, tuple[str, ...]]) -> str:
    whole = Records(1, list(records), {name: known for name, known in rewordings.items() if known})
    return base64.b64encode(msgspec.json.encode(whole)).decode() if whole.records or whole.rewordings else ""


def were_added(encoded: str, attribute: str, text: Value, keys: Iterable[Path]) -> bool:
    """Whether a write has shown that the API adds these keys to the attribute's document, with these values."""
    known = read_records(encoded).rewordings.get(attribute, ())
    return bool(known) and all(it.fingerprint(salt_of(known[0])) in known for it in additions(text, keys, (attribute,)))


class Sighting(msgspec.Struct):
    """An object as it was read, beside its configuration. A read may still show what `was_sensitive` before a write."""

    client: ResourceClient
    current: ResourceObject
    arguments: Arguments
    was_sensitive: tuple[Path, ...] = ()

    def is_sensitive(self, path: Path) -> bool:
        """Whether it is marked, or holds a secret that is marked somewhere else."""
        texts = (text for side in (self.current.value, self.arguments.value) for text in strings(part_at(side, path)))
        return overlaps(path, self._secrets()) or any(self.client.secrets.hide(text) != text for text in texts)

    def printable(self, path: Path) -> Path:
        """The keys of a sensitive map are secrets too, so the path stops at the map."""
        path = min([path, *(secret for secret in self._secrets() if path[: len(secret)] == secret)], key=len)
        # A record does not say which steps are keys of maps, and those are printed in brackets.
        steps = [parts(part_at(self.current.value, path[:length])) or {} for length in range(len(path))]
        return tuple([next((s for s in known if s == step), step) for known, step in zip(steps, path, strict=True)])

    def record(self, path: Path, wanted: Value, kind: Kind, why: str) -> Record:
        salt, asked_for = new_salt(self.is_sensitive(path)), self.asked_for(path, wanted)
        quick = bool(salt) and kind == "held" and any(rewordings(wanted, part_at(self.current.value, path), path))
        return Record(
            tuple([step if isinstance(step, int) else str(step) for step in path]),
            kind,
            why,
            self.digest(path, asked_for, salt, quick=quick),
            salt,
            "" if _as_asked(wanted, asked_for) else fingerprint(to_data(wanted), salt),
            {name: self.fingerprint(name) for name in self.holders(path, wanted)} or None,
            bound=True,
            quick=quick,
        )

    def matches(self, record: Record, wanted: Value) -> bool:
        asked_for, value = self.asked_for(record.path, wanted), self.current.value
        planned = not is_known(wanted) or (
            stands_for(record.planned, to_data(wanted)) if record.planned else _as_asked(wanted, asked_for)
        )
        return (
            planned
            and all(stands_for(it, to_data(part_at(value, (name,)))) for name, it in (record.found_in or {}).items())
            and self.digest(record.path, asked_for, record.salt, quick=record.quick) == record.digest
        )

    def asked_for(self, path: Path, wanted: Value) -> Value:
        """What is configured or, failing that, planned: a provider may work it out from other settings."""
        configured = part_at(without_write_only(self.client.schema.block, self.arguments.value), path)
        if not isinstance(configured, Null):
            return configured
        return NULL if is_known(wanted) and is_empty(wanted) else wanted

    def holders(self, path: Path, wanted: Value) -> list[str]:
        """The other attributes that hold a string which is missing at the path, and are not configured to."""
        read = part_at(self.current.value, path)
        missing = set() if alike(wanted, read) else set(strings(wanted)) - {"", *strings(read)}
        return [
            str(name)
            for name, value in (parts(self.current.value) or {}).items()
            if name not in (path[0], "id")
            and missing.intersection(strings(value)).difference(strings(part_at(self.arguments.value, (name,))))
        ]

    def fingerprint(self, attribute: str) -> str:
        salt = new_salt(self.is_sensitive((attribute,)))
        return fingerprint(to_data(part_at(self.current.value, (attribute,))), salt)

    def digest(self, path: Path, asked_for: Value, salt: str, *, quick: bool = False) -> str:
        values = [part_at(self.current.value, ("id",)), asked_for, part_at(self.current.value, path)]
        return hashed(
            [self.client.schema.version, *map(to_data, values)], salt, FINGERPRINT_COST if quick else DIGEST_COST
        )

    def rewordings(self, wanted: Mapping[Path, Value]) -> dict[str, list[Rewording]]:
        """Those at these paths, by attribute."""
        found: dict[str, list[Rewording]] = {}
        for path, value in wanted.items():
            found.setdefault(str(path[0]), []).extend(rewordings(value, part_at(self.current.value, path), path))
        return found

    def remember(
        self, wanted: Mapping[Path, Value], known: Mapping[str, tuple[str, ...]]
    ) -> dict[str, tuple[str, ...]]:
        """`known` and the rewordings at these paths."""
        return dict(known) | {
            name: remembered(found, known.get(name, ()), secret=self.is_sensitive((name,)))
            for name, found in self.rewordings(wanted).items()
        }

    def _secrets(self) -> list[Path]:
        block = self.client.schema.block
        secret = all_sensitive(block, self.current.value, (*self.current.sensitive, *self.was_sensitive))
        return [*secret, *all_sensitive(block, self.arguments.value, tuple(self.arguments.marks))]


def _as_asked(wanted: Value, asked_for: Value) -> bool:
    return same(wanted, asked_for) or (isinstance(asked_for, Null) and is_empty(wanted))
