"""A gate does not wait for a data source that may answer otherwise, as its delete would then come too late."""

import pytest

from standfast.addresses import parse_instance as at
from standfast.engine.plan.model import Action
from standfast.engine.rules.gates import reads
from standfast.language.schema.model import AttributeSchema, BlockSchema, ResourceSchema
from standfast.language.values.model import ObjectValue
from standfast.language.values.types import BOOL
from standfast.providers.interface import Reply
from tests.engine.rules.test_gates import site, started
from tests.engine.rules.test_knock_on_effects import scripted
from tests.support.fake_cloud import COMPUTED, SCHEMAS, TEXT, FakeProvider, thing


@pytest.fixture(autouse=True)
def more_types(monkeypatch):
    async def look_up(_self, _kind, config, _meta):
        return Reply(ObjectValue(key=config["key"], value="blue", location="blue"))

    managed = SCHEMAS.resources["managed"]
    flagged = managed["fake_loose"].block.attributes | {"label": AttributeSchema(BOOL, optional=True)}
    lookup = ResourceSchema(BlockSchema({"key": TEXT, "value": COMPUTED, "location": COMPUTED}))
    monkeypatch.setitem(managed, "fake_door", ResourceSchema(BlockSchema(flagged)))
    monkeypatch.setitem(SCHEMAS.resources["data"], "fake_lookup", lookup)
    monkeypatch.setattr(FakeProvider, "read_data", look_up)


def lookup(key, after):
    return f'data "fake_lookup" "d" {{\n key = "{key}"\n depends_on = [{after}]\n}}\n'


def user(kind="loose", attribute="value"):
    return thing(kind, "user", parent=f"data.fake_lookup.d.{attribute}")


def is_gated(files, kind="loose"):
    parent = "" if "fake_door" in files(0) else thing("named", "blue")
    stack = started(parent)
    stack.converge(parent + files(0))
    change = stack.plan(parent + files(1)).changes[at(f"fake_{kind}.user")]
    assert change.action is Action.REPLACE
    return change.gate is not None


@pytest.mark.parametrize(
    ("kind", "attribute", "gated"),
    [("loose", "value", False), ("loose", "location", True), ("grant", "location", False)],
)
def test_after_a_script_it_waits_only_for_what_no_script_edits(kind, attribute, gated):
    def files(new):
        return scripted(thing("loose", "cut", size=new)) + lookup("k", "fake_loose.cut") + user(kind, attribute)

    assert is_gated(files, kind) == gated


def test_so_it_is_when_the_value_comes_by_way_of_another_object():
    def files(new):
        between = 'resource "terraform_data" "copy" { input = data.fake_lookup.d.value }\n'
        reader = thing("loose", "user", parent="terraform_data.copy.output")
        return scripted(thing("loose", "cut", size=new)) + lookup("k", "fake_loose.cut") + between + reader

    assert not is_gated(files)


@pytest.mark.parametrize("kind", ["loose", "grant"])
def test_a_script_that_does_not_run_is_no_reason(kind):
    def files(new):
        script = scripted(thing("loose", "cut"))
        return site(new, script, lookup("k", "fake_loose.cut, fake_loose.site"), user(kind, "location"))

    assert is_gated(files, kind)


@pytest.mark.parametrize(
    ("kind", "keys", "gated"),
    [
        ("loose", ["east", "west"], False),
        ("loose", ["east", "east west"], True),
        ("loose", ["old", "new"], True),
        ("grant", ["east", "east west"], False),
    ],
)
def test_new_arguments_are_a_reason_unless_they_only_grow_or_follow_an_update(kind, keys, gated):
    def files(new):
        return site(["old", "new"][new], lookup(keys[new], "fake_loose.site"), user(kind))

    assert is_gated(files, kind) == gated


@pytest.mark.parametrize(("key", "closes", "gated"), [("any", True, False), ("blue", True, True), ("any", False, True)])
def test_an_update_that_closes_the_chosen_object_is_a_reason_unless_that_is_asked_for_by_name(key, closes, gated):
    def files(new):
        door = thing("door", "blue", label="true" if new and closes else "false", note=new)
        return door + lookup(key, "fake_door.blue") + user()

    assert is_gated(files) == gated


@pytest.mark.parametrize(
    ("kind", "note", "gated"), [("loose", "team", False), ("loose", "other", True), ("grant", "other", False)]
)
def test_so_is_one_that_takes_over_a_value_and_for_a_grant_any_write_of_its_provider(kind, note, gated):
    def files(new):
        role = thing("door", "blue", note=f'"{note if new else "none"}"')
        member = thing(kind, "user", parent="data.fake_lookup.d.value", note='"team"')
        return role + lookup("any", "fake_door.blue") + member

    assert is_gated(files, kind) == gated


@pytest.mark.parametrize(("allowed", "gated"), [("green", False), ("blue green", True)])
def test_so_is_a_write_that_takes_out_a_word_of_the_value(allowed, gated):
    def files(new):
        policy = thing("loose", "policy", note=f'"allow {allowed if new else "blue"}"')
        return policy + lookup("any", "fake_loose.policy") + user()

    assert is_gated(files) == gated


@pytest.mark.parametrize(("key", "gated"), [("select old", False), ("other", True)])
def test_so_is_a_rename_of_the_object_that_it_asks_for_whatever_the_value(key, gated):
    def files(new):
        tenant = f'resource "fake_tenant" "t" {{ name = "{["old", "retired"][new]}" }}\n'
        return tenant + lookup(key, "fake_tenant.t") + user(attribute="location")

    assert is_gated(files) == gated


@pytest.mark.parametrize(
    ("kind", "local", "gated"), [("grant", False, False), ("loose", False, True), ("loose", True, False)]
)
def test_so_is_a_write_that_would_not_wait_for_the_value(monkeypatch, kind, local, gated):
    def files(new):
        pause = f'resource "terraform_data" "pause" {{ input = {new} }}\n'
        return pause + lookup("any", "terraform_data.pause") + user(kind) + scripted(thing("loose", "beside")) * new

    monkeypatch.setattr(reads, "is_local", lambda *_: local)
    assert is_gated(files, kind) == gated


@pytest.mark.parametrize(
    ("kind", "key", "attribute", "gated"),
    [
        ("loose", "any", "value", False),
        ("loose", "new", "value", True),
        ("loose", "any", "location", True),
        ("clinger", "any", "value", True),
    ],
)
def test_a_create_of_its_type_before_the_read_may_come_to_rely_on_it(kind, key, attribute, gated):
    def files(new):
        return thing(kind, "new") * new + lookup(key, f"fake_{kind}.new" * new) + user(attribute=attribute)

    assert is_gated(files) == gated
