"""The id of a request is no name, and no rule loses an object to the cascade of a delete."""

import pytest

from standfast.addresses import parse_instance as at
from standfast.language.schema.model import AttributeSchema, BlockSchema, ResourceSchema
from standfast.language.values.types import BOOL
from tests.engine.rules.test_gates import site, sized, started
from tests.engine.rules.test_rows import COUNT, block, given, moved
from tests.support import fake_cloud
from tests.support.fake_cloud import OBJECT, SCHEMAS, errors, fates, thing

FLAGS = ["disable_read", "disable_delete", "drop_cascade"]


@pytest.fixture(autouse=True)
def more_attributes(monkeypatch):
    """The cloud keeps the flags as they were written."""
    schema = BlockSchema(OBJECT.attributes | dict.fromkeys(FLAGS, AttributeSchema(BOOL, optional=True)))
    monkeypatch.setattr(fake_cloud, "OBJECT", schema)
    monkeypatch.setattr(fake_cloud, "NAMED", ("fake_named", "fake_cert", "fake_sign"))
    for kind in (*fake_cloud.NAMED, "fake_loose"):
        monkeypatch.setitem(SCHEMAS.resources["managed"], kind, ResourceSchema(schema))


def labelled(kind, label, **arguments):
    return block(kind, label, name='"www"', **arguments)


def keyed(kind, key, **arguments):
    return labelled(kind, "it", for_each=f'toset(["{key}"])', **arguments)


@pytest.mark.parametrize("files", [labelled, keyed])
@pytest.mark.parametrize(
    ("kind", "arguments", "moves"),
    [
        ("cert", {"note": '"private key"'}, False),
        ("cert", {}, True),
        ("named", {"note": '"access key"'}, True),
        ("sign", {"note": '"certificate"'}, False),
        ("named", {"disable_read": "true"}, False),
        ("named", {"disable_delete": "true"}, True),
    ],
)
def test_a_request_is_made_again_for_a_new_block_or_key(files, kind, arguments, moves):
    stack = started(files(kind, "alice", **arguments))
    assert bool(moved(stack.plan(files(kind, "bob", **arguments)))) == moves


def test_a_moved_object_is_restored_if_the_delete_of_a_leaver_cascades_to_it():
    def files(members):
        return given(members) + block("named", "it", count=COUNT, name="local.users[count.index]", drop_cascade="true")

    stack = started(files("ab"))
    stack.cloud.named("b")["owner"] = stack.cloud.named("a")["uid"]
    stack.converge(files("b"))
    assert fates(stack) == ["delete a", "create b"]


@pytest.mark.parametrize("cascade", ["true", "false"])
def test_a_protected_gate_is_refused_beside_a_delete_that_cascades(cascade):
    def files(note):
        database = thing("named", "db", "prevent_destroy = true", size="length(fake_named.site.token)")
        return thing("named", "site", note=f'"{note}"') + database

    stack = started(files("a1") + thing("named", "extension", drop_cascade=cascade))
    assert errors(stack.plan(files("a2"))) == (["Instance cannot be destroyed"] if cascade == "true" else [])


def test_an_object_with_a_held_echo_is_restored_if_a_delete_cascades_to_it():
    held = thing("named", "function", size=1)
    stack = started(held + thing("named", "extension", drop_cascade="true"))
    stack.cloud.named("function")["owner"] = stack.cloud.named("extension")["uid"]
    stack.converge(held)
    assert fates(stack) == ["delete extension", "create function"]


@pytest.mark.parametrize(("flag", "other", "gated"), [("true", 1, True), ("true", 0, False), ("false", 0, True)])
def test_what_is_never_read_has_no_gate_while_its_provider_destroys_something(flag, other, gated):
    def files(note, other):
        call = thing("named", "call", size="length(fake_named.site.token)", disable_read=flag)
        return thing("named", "site", note=f'"{note}"') + thing("named", "other", count=other) + call

    change = started(files("a1", 1)).plan(files("a2", other)).changes[at("fake_named.call")]
    assert bool(change.gate) == gated


@pytest.mark.parametrize(("kind", "renewed"), [("cert", True), ("named", False)])
def test_a_gated_certificate_is_issued_anew_with_its_authority(kind, renewed):
    others = thing("sign", "ca") + sized("leaf", kind, depends_on="[fake_sign.ca]")
    stack = started(site("a1", others))
    stack.converge(site("a2", others), replace=(at("fake_sign.ca"),))
    assert ("create leaf" in fates(stack)) == renewed
