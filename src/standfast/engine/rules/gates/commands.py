"""A gate keeps an object only if its provisioners, or the files that it copies, are as they were when it was made."""

from __future__ import annotations

from itertools import chain

from msgspec.structs import replace

from standfast.diagnostics import Error
from standfast.engine.applying.hooks import Write
from standfast.engine.fingerprints import fingerprint, new_salt, stands_for
from standfast.engine.namespace import Namespace
from standfast.engine.phase import Phase
from standfast.engine.provisioners import provisioner_settings
from standfast.engine.rules.children import is_local
from standfast.engine.rules.copied_files import copied_files, digest, script_files
from standfast.engine.rules.scripts import has_script
from standfast.language.values.json_codec import to_data
from standfast.language.values.marks import split_marks
from standfast.language.values.model import EPHEMERAL, NULL, Value, is_known
from standfast.language.values.paths import set_path
from standfast.providers.lifecycle.client import ResourceClient
from standfast.providers.lifecycle.resource_object import ResourceObject


def with_commands(phase: Phase, namespace: Namespace, write: Write) -> ResourceObject:
    """A new object, with a hash of its provisioners and files. That is slow, so only if a gate may need it."""
    client, made = write.client, write.result
    if not (write.change.unknown_inputs or phase.graph.ancestors(client.address.block)):
        return made
    if not (has_script(client.block) or copied_files(phase, write.change.provider, made.value)):
        return made
    try:
        given = _given(phase, namespace, client, made.marked(client.schema.block))
    except (Error, OSError):  # Its provisioners may have removed a file that their arguments read.
        return made
    if not given or not all(map(is_known, given)):
        return made
    return replace(made, commands=(fingerprint(list(map(to_data, given)), new_salt(secret=True)),))


def commands_differ(
    phase: Phase, namespace: Namespace, client: ResourceClient, current: ResourceObject, value: Value
) -> bool:
    """Also if no hash was stored. Not while their arguments are unknown. `value` is the object as it is to be."""
    try:
        given = _given(phase, namespace, client, value)
    except (Error, OSError):  # Its provisioners may read a file that the apply has yet to write.
        return True
    if not given or (client.block and client.block.prevent_destroy):
        return False
    if not current.commands:
        return True
    return all(map(is_known, given)) and not stands_for(current.commands[0], list(map(to_data, given)))


def _given(phase: Phase, namespace: Namespace, client: ResourceClient, value: Value) -> list[Value]:
    block = client.block
    copied = copied_files(phase, block.provider, value) if block and not block.prevent_destroy else []
    commands = _commands(phase, namespace, client, value)
    scripts = (file for settings in commands for file in script_files(phase, settings))
    return [*commands, *map(digest, chain(copied, scripts))]


def _commands(phase: Phase, namespace: Namespace, client: ResourceClient, value: Value) -> list[Value]:
    """Nothing for an object on a server: Terraform would not destroy that for a provisioner's sake."""
    block = client.block
    if not block or not has_script(block) or not is_local(phase, block.provider):
        return []
    scope = namespace.own_scope(client.address, value)
    on_create = (provisioner for provisioner in block.provisioners if provisioner.when == "create")
    return [_storable(provisioner_settings(provisioner, namespace, scope)[0]) for provisioner in on_create]


def _storable(settings: Value) -> Value:
    plain, marks = split_marks(settings)
    for path in (path for path in reversed(marks) if marks[path] & EPHEMERAL):
        plain = set_path(plain, path, NULL)
    return plain
