"""A create may use local files, such as a chart, a `source` or a script. No plan shows a later edit of those."""

from __future__ import annotations

import hashlib
import os
import re
from itertools import islice
from pathlib import Path

from standfast.addresses import ProviderConfig
from standfast.engine.phase import Phase
from standfast.engine.rules.children import is_local
from standfast.language.values.marks import unmark_deep
from standfast.language.values.model import Value
from standfast.language.values.paths import MapKey
from standfast.providers.lifecycle.difference import leaves, part_at, strings

_INPUTS = {"chart", "context", "source"}
# An object that is on no server has these for what it writes.
_PLACES = {"dir", "directory", "file", "filename"}
# Not the target of a `>`, which the command writes.
_SCRIPT = re.compile(r"(?<![>\w./-])(?<!> )[\w./-]+\.(?:bash|js|pl|ps1|py|rb|sh|sql|ya?ml)\b")
_MOST_FILES, _MOST_BYTES = 10_000, 100_000_000


def copied_files(phase: Phase, provider: ProviderConfig, value: Value) -> list[Path]:
    """The files and folders that its arguments name."""
    inputs = _INPUTS if is_local(phase, provider) else _INPUTS | _PLACES
    found = []
    for path, text in leaves(unmark_deep(value)[0]):
        if isinstance(text, str) and text and not any(isinstance(step, MapKey) for step in path):
            name = next(step for step in reversed(path) if isinstance(step, str))
            if not inputs.isdisjoint(name.split("_")) and _is_here(phase.run.directory, text):
                found.append(phase.run.directory / text)
    return found


def _is_here(directory: Path, name: str) -> bool:
    """A folder such as `/` or `/home` is more likely to be one on the server."""
    path = directory / name
    return os.path.isfile(path) or (path.is_relative_to(directory) and os.path.isdir(path))


def script_files(phase: Phase, settings: Value) -> list[Path]:
    """Those that a provisioner's arguments name."""
    within = part_at(settings, ("working_dir",))
    folder = phase.run.directory / (within if isinstance(within, str) else "")
    named = (folder / name for text in strings(settings) for name in _SCRIPT.findall(text))
    return [file for file in named if os.path.isfile(file)]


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
