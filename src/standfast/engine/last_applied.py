"""What each object was last applied with, as hashes. It serves explanations, and tells what an edit has left out."""

from __future__ import annotations

from collections.abc import Mapping
from hashlib import sha256

from msgspec import Struct, json

from standfast.language.schema.model import BlockSchema
from standfast.language.schema.paths import sensitive_paths, write_only_paths
from standfast.language.values.json_codec import to_data
from standfast.language.values.model import Null, is_known
from standfast.providers.lifecycle.client import Arguments
from standfast.providers.lifecycle.difference import is_empty, part_at
from standfast.state.model import StoredObject

# In place of a hash, for a secret or a value that is not known yet. It tells nothing.
UNHASHED = "?"


class LastApplied(Struct, frozen=True):
    """`StoredObject.applied`, decoded. Each id is a key of `Memory.inputs`."""

    # The id of the inputs with which it last met its configuration, and its arguments then. Empty if it never has.
    # An object that has only been imported has no inputs, and the arguments that were configured at its import.
    inputs: str = ""
    arguments: str = ""
    # The id of the inputs of a later apply, which was to change it and has not.
    pending: str = ""
    # The attributes in which a refresh has stored drift since.
    drifted: str = ""
    # A later run, such as one with -target, left it out, and may have changed what it refers to.
    missed: bool = False
    imported: bool = False
    # A refresh of all that it depends on has been stored since it was last written.
    read_since: bool = False

    @staticmethod
    def of(stored: StoredObject | None) -> LastApplied:
        fields = stored.applied.split("|") if stored else []
        inputs, arguments, pending, drifted, flags = [*fields, *[""] * 5][:5]
        return LastApplied(inputs, arguments, pending, drifted, "m" in flags, "i" in flags, "r" in flags)

    def __str__(self) -> str:
        flags = "m" * self.missed + "i" * self.imported + "r" * self.read_since
        return "|".join([self.inputs, self.arguments, self.pending, self.drifted, flags]).rstrip("|")

    def differs(self, name: str, arguments: str | None) -> bool | None:
        """Whether an argument is configured otherwise now. None if that cannot be told."""
        return self._compare(name, arguments) if self.inputs else None

    def is_as_at_import(self, name: str, arguments: str | None) -> bool:
        return self._compare(name, arguments) is False

    def _compare(self, name: str, arguments: str | None) -> bool | None:
        if arguments is None:
            return None
        then, now = hashes_in(self.arguments).get(name), hashes_in(arguments).get(name)
        return None if then and now and UNHASHED in (then, now) else then != now


def argument_hashes(schema: BlockSchema, arguments: Arguments) -> str:
    """A secret gets no hash: a quick one would let it be guessed, and a slow one for each object would slow a plan."""
    config = arguments.value
    assert isinstance(config, dict)
    hidden = [*sensitive_paths(schema, config), *write_only_paths(schema, config)]
    secret = {path[:1] for path in (*arguments.marks, *(p for p in hidden if not isinstance(part_at(config, p), Null)))}
    hashes = {}
    for name, value in config.items():
        if isinstance(value, Null) or name in schema.write_only.names or (name in schema.blocks and is_empty(value)):
            continue
        plain = is_known(value) and (name,) not in secret and () not in secret
        hashes[name] = quick_hash(to_data(value)) if plain else UNHASHED
    return hashes_text(hashes)


def quick_hash(data: object) -> str:
    return sha256(json.encode(data)).hexdigest()[:10]


def hashes_text(hashes: Mapping[str, str]) -> str:
    """One line, which keeps the state small and quick to read."""
    return " ".join([f"{name}={hashed}" for name, hashed in sorted(hashes.items())])


def hashes_in(text: str) -> dict[str, str]:
    return dict(pair.partition("=")[::2] for pair in text.split())
