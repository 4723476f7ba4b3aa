"""A create may copy local files, such as a chart or a `source`. No plan shows that they have been edited since."""

from __future__ import annotations

import hashlib
import os
from itertools import islice
from pathlib import Path

from standfast.addresses import ProviderConfig
from standfast.engine.phase import Phase
from standfast.engine.rules.children import is_local
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.language.values.paths import MapKey
from standfast.providers.lifecycle.difference import leaves

_INPUTS = {"chart", "context", "source"}
# An object that is on no server has these for what it writes.
_PLACES = {"dir", "directory", "file", "filename"}
_MOST_FILES, _MOST_BYTES = 10_000, 100_000_000


def copied_files(phase: Phase, provider: ProviderConfig, value: Value) -> list[Path]:
    """The files and folders that its arguments name."""
    inputs = _INPUTS if is_local(phase, provider) else _INPUTS | _PLACES
    found = []
    for path, text in leaves(unmark_deep(value)[0]):
        if isinstance(text, str) and text and not any(isinstance(step, MapKey) for step in path):
            name = next(step for step in reversed(path) if isinstance(step, str))
            if not inputs.isdisjoint(name.split("_")) and os.path.exists(phase.run.directory / text):
                found.append(phase.run.directory / text)
    return found


def digest(copied: Path) -> str:
    """Raises OSError if the files cannot be read, or not quickly."""
    entries = list(islice(copied.rglob("*"), _MOST_FILES)) if copied.is_dir() else [copied]
    files = sorted(filter(Path.is_file, entries))
    if len(entries) == _MOST_FILES or sum(file.stat().st_size for file in files) > _MOST_BYTES:
        raise OSError(f"{copied} is too large to hash")
    total = hashlib.sha256()
    for file in files:
        total.update(bytes(file.relative_to(copied)) + hashlib.sha256(file.read_bytes()).digest())
    return total.hexdigest()
