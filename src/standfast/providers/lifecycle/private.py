"""Our keys in an object's `private` blob, which providers never see.

Each holds base64 of JSON: Terraform hands the whole blob to the provider, and the plugin framework accepts no other.
"""

from __future__ import annotations

import base64
from typing import TypeVar

import msgspec
from msgspec.structs import astuple

T = TypeVar("T")
_PREFIX = "standfast_"
_KEYS = _ECHOES, _PROTECTED, _TRIGGERED, _LEFT_WITH, _SHARED, _COMMANDS, _STRAY = [
    f"{_PREFIX}{name}" for name in ("echoes", "protected", "triggered", "left_with", "shared", "commands", "stray")
]


class Remembered(msgspec.Struct, frozen=True):
    """What we know of an object, beyond what its provider does."""

    # Echo records, still encoded.
    echoes: str = ""
    # It was last applied with prevent_destroy.
    protected: bool = False
    # Addresses whose change calls for its replacement, which has not happened yet.
    triggered: tuple[str, ...] = ()
    # Its member left a list, or got only part of its objects: hashes of what tells that member from the others.
    left_with: tuple[str, ...] = ()
    # Hashes of the members of its collections that sibling resources own.
    shared: tuple[str, ...] = ()
    # A hash of what its provisioners were given when it was made.
    commands: tuple[str, ...] = ()
    # It was created first after a refusal, and the edit has been reverted since.
    stray: bool = False


def attribute_of(shared: str) -> str:
    """The attribute that a member in `Remembered.shared` belongs to."""
    return shared.partition(" ")[0]


def has_room(private: bytes) -> bool:
    return _as_object(private) is not None


def split_private(private: bytes) -> tuple[bytes, Remembered]:
    """The provider's own data, and ours."""
    fields = (_as_object(private) or {}) if _PREFIX.encode() in private else {}
    ours = {key: msgspec.json.decode(fields.pop(key)) for key in _KEYS if key in fields}
    if not ours:
        return private, Remembered()
    texts = {key: text for key, text in ours.items() if isinstance(text, str)}
    triggered, left_with, shared, commands = (
        _decoded(texts.get(key, ""), tuple[str, ...]) or () for key in _KEYS[2:-1]
    )
    remembered = Remembered(
        texts.get(_ECHOES, ""), _PROTECTED in ours, triggered, left_with, shared, commands, _STRAY in ours
    )
    return msgspec.json.encode(fields) if fields else b"", remembered


def join_private(private: bytes, remembered: Remembered) -> bytes:
    ours = {_ECHOES: remembered.echoes} if remembered.echoes else {}
    for key, fact in zip(_KEYS[1:], astuple(remembered)[1:], strict=True):
        if fact:
            ours[key] = base64.b64encode(msgspec.json.encode(fact)).decode()
    if not ours or (fields := _as_object(private)) is None:
        return private
    return msgspec.json.encode({**fields, **ours})


def _as_object(private: bytes) -> dict[str, msgspec.Raw] | None:
    try:
        return msgspec.json.decode(private or b"null", type=dict[str, msgspec.Raw] | None) or {}
    except msgspec.DecodeError:
        return None


def _decoded(text: str, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(base64.b64decode(text), type=kind)
    except (ValueError, msgspec.DecodeError):
        return None
