"""A gated object whose value is about to change goes before the writes that the value needs."""

import json

import pytest

from standfast.language.schema.model import AttributeSchema, BlockSchema, ResourceSchema
from standfast.language.values.json_codec import from_json
from standfast.language.values.types import STRING, list_of, map_of
from standfast.providers.interface import Reply
from tests.engine.rules.test_gates import site, sized, started
from tests.engine.rules.test_rows import block
from tests.support.fake_cloud import SCHEMAS, TEXT, FakeProvider, Refused, fates, thing

ANSWER = BlockSchema(
    {"key": TEXT}
    | {
        "data": AttributeSchema(map_of(STRING), computed=True),
        "names": AttributeSchema(list_of(STRING), computed=True),
    }
)


@pytest.fixture(autouse=True)
def more_data_sources(monkeypatch):
    """`data` has the document in the note of the object called `key`, and `names` lists the users."""

    async def read(self, _kind, config, _meta):
        data = {key: str(value) for key, value in json.loads(self.cloud.named(config["key"])["note"]).items()}
        names = sorted(found["name"] for found in self.cloud.objects.values() if found["kind"] == "fake_user")
        return Reply(from_json(json.dumps({"key": config["key"], "data": data, "names": names}), ANSWER.type))

    for kind in ("fake_lookup", "fake_users"):
        monkeypatch.setitem(SCHEMAS.resources["data"], kind, ResourceSchema(ANSWER))
    monkeypatch.setattr(FakeProvider, "read_data", read)


def reading(kind, settings, users, size):
    files = thing("loose", "site", note=f"jsonencode({settings})", depends_on="[fake_user.all]")
    files += block("user", "all", for_each=f"toset({json.dumps(users)})", name="each.key")
    files += f'data "fake_{kind}" "d" {{\n key = "site"\n depends_on = [fake_loose.site, fake_user.all]\n}}\n'
    return files + thing("loose", "disk", size=size.replace("DATA", f"data.fake_{kind}.d"))


@pytest.mark.parametrize(
    ("before", "after", "changes"),
    [
        ("{ size = 2 }", "{ size = 3 }", True),
        ("{ other = 1 }", "{ other = 1, size = 3 }", True),
        ("{ other = 1, size = 3 }", "{ other = 1 }", True),
        ("{ other = 1, size = 3 }", "{ other = 2, size = 3 }", False),
    ],
)
def test_a_forecast_follows_numbers_and_keys_that_come_or_go(before, after, changes):
    size = 'lookup(DATA.data, "size", 2)'
    stack = started(reading("lookup", before, ["ann"], size))
    stack.converge(reading("lookup", after, ["ann", "bob"], size))
    writes = ["delete disk", "create bob", "update site", "create disk"]
    assert fates(stack) == [write for write in writes if changes or "disk" not in write]


@pytest.mark.parametrize(("size", "changes"), [("length(DATA.names)", True), ("length(DATA.names[0])", False)])
def test_a_forecast_adds_a_new_object_to_a_listing(size, changes):
    stack = started(reading("users", "{}", ["ann"], size))
    stack.converge(reading("users", "{}", ["ann", "robert"], size))
    assert fates(stack) == (["delete disk", "create robert", "create disk"] if changes else ["create robert"])


def upstream(note, names, gated):
    """The gated value waits for the objects with these names."""
    files = block("loose", "all", for_each=f"toset({json.dumps(names)})", name="each.key", label='"SHOP"')
    return files + thing("loose", "site", note=f'"{note}"', depends_on="[fake_loose.all]") + gated


@pytest.mark.parametrize(("name", "first"), [("a", True), ("b", False)])
def test_it_goes_before_a_new_object_that_has_each_part_of_its_path(name, first):
    gated = block("named", "key", name='"shop/${substr(fake_loose.site.token, 0, 1)}"')
    stack = started(upstream("a1", ["x"], gated))
    stack.converge(upstream("a2", ["x", name], gated))
    assert (fates(stack)[0] == "delete shop/a") == first


@pytest.mark.parametrize(
    ("refusal", "makes_way"),
    [('"disk" already exists', True), ('"disk" timed out', False), ("GET /disk/: already closed", False)],
)
def test_it_goes_if_a_refusal_quotes_it_as_being_there_already(refusal, makes_way):
    def refuse(operation, name):
        if name == "y" and stack.cloud.named("disk"):
            raise Refused(refusal)

    stack = started(upstream("a1", ["x"], sized("disk")))
    stack.cloud.refuse = refuse
    outcome = stack.apply(stack.plan(upstream("a2", ["x", "y"], sized("disk"))))
    assert (not outcome.errored, "delete disk" in fates(stack)) == (makes_way, makes_way)
    assert outcome.diagnostics[-1].detail.endswith("-replace=fake_loose.disk") != makes_way


def test_a_quota_goes_if_a_write_that_it_only_depends_on_is_refused(monkeypatch):
    def files(note, *names):
        after = ", ".join(f"fake_loose.{name}" for name in names)
        return site(note, *(thing("loose", name) for name in names), sized("cap", "quota", depends_on=f"[{after}]"))

    monkeypatch.setitem(SCHEMAS.resources["managed"], "fake_quota", SCHEMAS.resources["managed"]["fake_loose"])
    stack = started(files("a1", "x"))
    stack.cloud.refuse = lambda operation, name: name == "y" and "cap" in stack.cloud.names() and "exceeded quota"
    stack.converge(files("a2", "x", "y"))
    assert {"cap", "y"} <= set(stack.cloud.names())


def test_an_old_quota_goes_if_a_write_that_its_value_needs_is_refused(monkeypatch):
    monkeypatch.setitem(SCHEMAS.resources["managed"], "fake_quota", SCHEMAS.resources["managed"]["fake_loose"])
    stack = started(upstream("a1", ["x"], sized("cap", "quota")))
    stack.cloud.refuse = lambda _operation, name: name == "y" and stack.cloud.named("cap")
    stack.converge(upstream("a2", ["x", "y"], sized("cap", "quota")))
    assert fates(stack) == ["delete cap", "create y", "update site", "create cap"]
