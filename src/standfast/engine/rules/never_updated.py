"""The kinds of object on a server that have no plain change, so that neither a gate nor a shift updates one."""

from __future__ import annotations

from standfast.addresses import Instance
from standfast.engine.rules.reach import is_never_read
from standfast.engine.rules.type_words import is_a_bundle, issues_credentials, writes_anywhere
from standfast.language.schema.model import BlockSchema
from standfast.language.values.model import Value


def why_never_updated(address: Instance, schema: BlockSchema, before: Value) -> str:
    """Empty for any other object."""
    if is_never_read(before):
        return "no read would show whether an update took"
    if keeps_versions(schema):
        return "an update would leave the old version readable"
    if is_a_bundle(address):
        return "an upgrade may not give what an install does"
    if writes_anywhere(address):
        return "its provider cannot tell what an update does at that path"
    return "a credential stays as it was issued" if issues_credentials(address) else ""


def keeps_versions(schema: BlockSchema) -> bool:
    """An argument such as `delete_all_versions` shows that."""
    return any(
        name.startswith(("delete_", "destroy_", "purge_")) and name.endswith("_versions") for name in schema.attributes
    )
