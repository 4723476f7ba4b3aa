"""An object that exists, decoded, and its way to and from the state."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import astuple, replace

from standfast.language.schema.model import BlockSchema, ResourceSchema
from standfast.language.schema.paths import sensitive_paths
from standfast.language.values.json_codec import from_json, to_json
from standfast.language.values.marks import apply_marks
from standfast.language.values.model import NULL, SENSITIVE, Marked, Null, Value
from standfast.language.values.paths import Path, get_path
from standfast.providers.interface import Reply
from standfast.providers.lifecycle.private import Remembered, join_private, split_private
from standfast.state.model import StoredObject


class ResourceObject(Struct, frozen=True):
    """An object that exists. `value` has no marks; `sensitive` has those from the configuration or the state."""

    value: Value
    private: bytes = b""
    identity: Value = NULL
    sensitive: tuple[Path, ...] = ()
    tainted: bool = False
    # These seven are stored in `private`; `Remembered` says what they mean.
    echoes: str = ""
    protected: bool = False
    triggered: tuple[str, ...] = ()
    left_with: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    stray: bool = False
    # If `value` has just been read, the value that it was read from. It is never stored.
    previous: Value | None = None

    @property
    def reply(self) -> Reply:
        return Reply(self.value, self.private, self.identity)

    def marked(self, block: BlockSchema) -> Value:
        return with_sensitivity(block, self.value, self.sensitive)


def all_sensitive(block: BlockSchema, value: Value, configured: tuple[Path, ...]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys([*configured, *sensitive_paths(block, value)]))


def with_sensitivity(block: BlockSchema, value: Value, configured: tuple[Path, ...] = ()) -> Value:
    """The value, marked at these paths and wherever its provider calls it sensitive."""
    paths = all_sensitive(block, value, configured)
    return apply_marks(value, dict.fromkeys(paths, SENSITIVE)) if paths else value


def plain_id(value: Value) -> str | None:
    """The id of a marked object, if it may be printed."""
    found = None if isinstance(value, Marked) else get_path(value, ("id",))
    return found if isinstance(found, str) else None


def with_contents(stored: StoredObject, value: Value, identity: Value) -> ResourceObject:
    private, ours = split_private(stored.private)
    return ResourceObject(value, private, identity, stored.sensitive_paths, stored.tainted, *astuple(ours))


def decode(stored: StoredObject, schema: ResourceSchema) -> ResourceObject:
    """Only for an object that is at the schema's version already."""
    identity = from_json(stored.identity, schema.identity.type) if stored.identity and schema.identity else NULL
    return with_contents(stored, from_json(stored.attributes, schema.block.type), identity)


def encode(current: ResourceObject, schema: ResourceSchema, base: StoredObject) -> StoredObject:
    """`base` gives what is no part of the object itself: its provider and its place in the order."""
    identity = None
    if schema.identity and not isinstance(current.identity, Null):
        identity = to_json(current.identity, schema.identity.type)
    return replace(
        base,
        attributes=to_json(current.value, schema.block.type),
        flat=None,
        schema_version=schema.version,
        private=join_private(
            current.private,
            Remembered(
                current.echoes,
                current.protected,
                current.triggered,
                current.left_with,
                current.shared,
                current.commands,
                current.stray,
            ),
        ),
        tainted=current.tainted,
        sensitive_paths=all_sensitive(schema.block, current.value, current.sensitive),
        identity=identity,
        identity_version=schema.identity_version,
    )
