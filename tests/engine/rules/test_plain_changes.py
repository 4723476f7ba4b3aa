"""A gate or a shift makes only plain changes to an object that Terraform would make anew."""

import json
from unittest.mock import Mock

import pytest

from standfast.addresses import parse_instance as at
from standfast.engine.rules.gates.fixed_arguments import FixedArguments
from standfast.engine.rules.plain_changes import Update
from standfast.language.schema.model import AttributeSchema, BlockSchema, Nested, ResourceSchema
from standfast.language.values.json_codec import from_json
from standfast.language.values.model import Unknown
from standfast.language.values.paths import path_text, set_path
from standfast.language.values.types import BOOL, NUMBER, STRING, CollectionType
from tests.engine.rules.test_gates import LETTER, site, sized, started
from tests.support.fake_cloud import TEXT, errors, fates, thing

MAP = AttributeSchema(CollectionType("map", STRING), optional=True)
COUNT = AttributeSchema(NUMBER, optional=True)
SCHEMA = BlockSchema(
    dict.fromkeys(
        [
            "owner",
            "tablespace",
            "description",
            "instance_type",
            "flavor_name",
            "policy",
            "value",
            "key_type",
            "version",
        ],
        TEXT,
    )
    | dict.fromkeys(["tags", "data"], MAP)
    | dict.fromkeys(["limit", "group_id", "key_size", "max_ttl", "default_ttl"], COUNT)
    | {
        "open": AttributeSchema(BOOL, optional=True),
        "external_groups": AttributeSchema(BOOL, optional=True),
        "groups": AttributeSchema(CollectionType("set", STRING), optional=True),
        "password": AttributeSchema(STRING, optional=True, sensitive=True),
        "secret": AttributeSchema(STRING, optional=True, write_only=True),
        "etag": AttributeSchema(STRING, computed=True),
    },
    {
        "metadata": Nested("list", BlockSchema({"labels": MAP, "annotations": MAP})),
        "spec": Nested("list", BlockSchema({"image": TEXT, "port": COUNT, "disk_size": COUNT, "requests": MAP})),
        "field_manager": Nested("list", BlockSchema({"name": TEXT, "labels": MAP})),
        "grant": Nested("set", BlockSchema({"role": TEXT, "right": TEXT})),
    },
)


def value(fields):
    blocks = {
        name: [dict.fromkeys(nested.block.attributes) | block for block in fields.get(name, [])]
        for name, nested in SCHEMA.blocks.items()
    }
    return from_json(json.dumps(dict.fromkeys(SCHEMA.attributes) | fields | blocks).encode(), SCHEMA.type)


def others(before, configured, kept):
    update = Update(SCHEMA, before=before, configured=configured, kept=kept)
    return [path_text(path) for path in update.other_than_plain()]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("limit", 1, 2),
        ("limit", None, 2),
        ("open", False, True),
        ("description", "old", "new"),
        ("instance_type", "small", "large"),
        ("flavor_name", "small", "large"),
        ("value", "a", "b"),
        ("policy", '{"ttl": 1}', '{"ttl": 2}'),
        ("tags", {"Name": "a", "Owner": "ann", "old": "x"}, {"Name": "b", "Owner": "bob"}),
        ("tags", None, {"team": "a"}),
        ("data", {"a": "1"}, {"a": "2", "user_name": "ann"}),
        ("groups", ["a"], ["a", "b"]),
        ("groups", [], None),
        ("metadata", [{"labels": {"a": "1"}}], [{"annotations": {"account.name": "ann"}}]),
        ("spec", [{"disk_size": 1}], [{"disk_size": 2}]),
        ("max_ttl", 2, 1),
        ("spec", [{"requests": {"cpu": "500m"}}], [{"requests": {"cpu": "0.5"}}]),
    ],
)
def test_a_plain_change(name, old, new):
    assert others(value({name: old}), value({name: new}), value({name: new})) == []


@pytest.mark.parametrize(
    ("name", "old", "new", "found"),
    [
        ("owner", "ann", "bob", "owner"),
        ("tablespace", None, "fast", "tablespace"),
        ("group_id", 1, 2, "group_id"),
        ("key_size", 32, 64, "key_size"),
        ("limit", 1, None, "limit"),
        ("limit", 1, 0, "limit"),
        ("description", "old", "", "description"),
        ("version", "1.0", "2.0", "version"),
        ("open", True, False, "open"),
        ("policy", '{"ttl": 1}', '{"ttl": 1, "derived": true}', "policy"),
        ("policy", '{"ttl": 1}', '{"ttl": 0}', "policy"),
        ("policy", '{"type": "aes"}', '{"type": "rsa"}', "policy"),
        ("policy", '{"ttl": 1}', "read all", "policy"),
        ("policy", "read all", "read some", "policy"),
        ("data", {"a": "1", "b": "2"}, {"a": "1"}, 'data["b"]'),
        ("data", {"user_name": "ann"}, {"user_name": "bob"}, 'data["user_name"]'),
        ("groups", ["a", "b"], ["a", "c"], "groups"),
        ("groups", ["a: 1"], ["a: 1", "b: 2"], "groups"),
        (
            "metadata",
            [{}],
            [{"annotations": {"example.com/profile": "strict"}}],
            'metadata[0].annotations["example.com/profile"]',
        ),
        ("spec", [{"image": "1"}], [{"image": "2"}], "spec[0].image"),
        ("spec", [{"port": 80}], [{"port": 81}], "spec[0].port"),
        ("spec", [{"port": 80}, {"port": 81}], [{"port": 81}], "spec"),
        ("spec", [{"requests": {"storage": "1"}}], [{"requests": {"storage": "2"}}], 'spec[0].requests["storage"]'),
        ("field_manager", [{"name": "one"}], [{"name": "two"}], "field_manager[0].name"),
        ("field_manager", [{}], [{"labels": {"a": "1"}}], 'field_manager[0].labels["a"]'),
        ("key_type", "rsa", "ec", "key_type"),
        ("password", "secret", None, "password"),
        ("password", "secret", "", "password"),
        ("spec", [], [{"port": 80}], "spec"),
        ("spec", [{"port": 80}], [], "spec"),
        ("grant", [{"role": "ann", "right": "all"}], [{"role": "ann", "right": "read"}], "grant"),
    ],
)
def test_any_other_change(name, old, new, found):
    assert others(value({name: old}), value({name: new}), value({name: new})) == [found]


@pytest.mark.parametrize(("groups", "found"), [(["admins"], ["external_groups"]), (None, [])])
def test_a_flag_about_an_argument_that_has_a_value_is_not_plain(groups, found):
    switched = value({"groups": groups, "external_groups": True})
    assert others(value({"groups": groups}), switched, switched) == found


@pytest.mark.parametrize("planned", ["2", Unknown(STRING)])
def test_what_the_provider_works_out_is_no_change_of_the_users(planned):
    assert others(value({"etag": "1"}), value({}), set_path(value({}), ("etag",), planned)) == []


@pytest.mark.parametrize(("name", "plain"), [("owner", False), ("groups", False), ("tags", True), ("limit", True)])
def test_an_unknown_counts_unless_any_value_would_be_plain(name, plain):
    awaited = set_path(value({}), (name,), Unknown(SCHEMA.attributes[name].type))
    assert others(value({}), awaited, awaited) == ([] if plain else [name])


def test_a_gated_object_with_such_a_change_is_replaced_as_in_terraform():
    stack = started(site("a1", sized("disk", label='"OLD"')))
    plan = stack.plan(site("a2", sized("disk", label='"NEW"')))
    change = plan.changes[at("fake_loose.disk")]
    assert change.gate is None and "its label changes too" in change.notes[0].text
    assert not stack.apply(plan).errored and fates(stack) == ["delete disk", "update site", "create disk"]


@pytest.mark.parametrize(("label", "replaced"), [(LETTER, False), ("fake_loose.site.token", True)])
def test_an_unknown_one_is_a_part_of_the_gate(label, replaced):
    disk = sized("disk", label=f"upper({label})")
    stack = started(site("a1", disk))
    plan = stack.plan(site("a2", disk))
    assert plan.changes[at("fake_loose.disk")].gate.paths == (("size",), ("label",))
    assert not stack.apply(plan).errored and ("create disk" in fates(stack)) == replaced


def test_a_protected_object_is_updated_in_any_way():
    stack = started(site("a1", sized("disk", label='"OLD"', lifecycle="prevent_destroy = true")))
    stack.converge(site("a2", sized("disk", label='"NEW"', lifecycle="prevent_destroy = true")))
    assert fates(stack) == ["update site", "update disk"]


@pytest.mark.parametrize(("given", "found"), [({}, ["max_ttl"]), ({"default_ttl": 60}, [])])
def test_a_limit_may_clash_with_a_default_that_only_the_old_object_has(given, found):
    before, kept = (value({"max_ttl": limit, "default_ttl": 60}) for limit in (90, 30))
    assert others(before, value({"max_ttl": 30} | given), kept) == found


@pytest.mark.parametrize("protected", [False, True])
@pytest.mark.parametrize(
    ("edit", "replaced"), [({"limit": 2}, True), ({"description": "new"}, True), ({"tags": {"a": "1"}}, False)]
)
def test_only_labels_change_beside_a_write_only_value(edit, replaced, protected):
    client = Mock(schema=ResourceSchema(SCHEMA), block=Mock(prevent_destroy=protected), address=at("fake_loose.it"))
    values = {"before": value({}), "configured": value(edit | {"secret": "x"}), "kept": value(edit)}
    assert (
        "may erase its write-only value" in FixedArguments(Mock(), Mock(), client, **values).why_replaced()
    ) == replaced


@pytest.mark.parametrize(("argument", "stops"), [("label", True), ("note", False)])
def test_a_shift_asks_before_it_makes_such_a_change(argument, stops):
    def users(names, text):
        body = f'count = {len(names)}\n name = {json.dumps(names)}[count.index]\n {argument} = "{text}"'
        return f'resource "fake_named" "user" {{\n {body}\n}}\n'

    plan = started(users(["ann", "bob"], "OLD")).plan(users(["bob"], "NEW"))
    assert errors(plan) == ["An edit has two readings"] * stops
    if stops:
        assert "an update of the label of fake_named.user[1]" in plan.diagnostics[0].detail
    else:
        assert plan.changes[at("fake_named.user[0]")].moved_from == at("fake_named.user[1]")


@pytest.mark.parametrize(("limit", "stops"), [("1h", True), ("2h", False)])
def test_a_shift_asks_if_a_parent_changes_the_same_kind_of_amount(limit, stops):
    def files(names, of_key, of_roles):
        name = f"{json.dumps(names)}[count.index]"
        body = f'count = {len(names)}\n name = {name}\n parent = fake_named.key.name\n note = "{of_roles}"'
        return thing("named", "key", note=f'"{of_key}"') + f'resource "fake_named" "role" {{\n {body}\n}}\n'

    plan = started(files(["ann", "bob"], "2h", "2h")).plan(files(["bob"], limit, "1h"))
    assert errors(plan) == ["An edit has two readings"] * stops
    assert not stops or "in the way of the update of fake_named.key" in plan.diagnostics[0].detail


def test_a_plan_names_no_key_of_a_map_as_that_may_be_sensitive():
    client = Mock(schema=ResourceSchema(SCHEMA), block=Mock(prevent_destroy=False), address=at("fake_loose.it"))
    before = value({"data": {"ann": "1", "user_name": "ann"}})
    now = set_path(value({"data": {"user_name": ""}}), ("data", "user_name"), Unknown(STRING))
    fixed = FixedArguments(Mock(), Mock(), client, before=before, configured=now, kept=now)
    assert fixed.why_replaced().startswith("its data changes too")
    assert fixed.unknown() == [("data",)]


@pytest.mark.parametrize("unread", [[], ["note"]])
@pytest.mark.parametrize(("note", "refresh"), [('"new"', True), ('"new"', False), ("fake_loose.site.token", True)])
def test_a_gate_updates_only_what_a_read_would_confirm(note, refresh, unread):
    stack = started(site("a1", sized("disk", note='"old"')))
    stack.cloud.unread = unread
    plan = stack.plan(site("a2", sized("disk", note=note)), refresh=refresh)
    is_announced = bool(unread) and refresh and note == '"new"'
    assert (plan.changes[at("fake_loose.disk")].gate is None) == is_announced
    assert not stack.apply(plan).errored and ("create disk" in fates(stack)) == bool(unread)


def test_a_shift_asks_before_an_update_that_no_read_would_confirm():
    def users(names, note):
        body = f'count = {len(names)}\n name = {json.dumps(names)}[count.index]\n note = "{note}"'
        return f'resource "fake_named" "user" {{\n {body}\n}}\n'

    stack = started(users(["ann", "bob"], "old"))
    stack.cloud.unread = ["note"]
    assert errors(stack.plan(users(["bob"], "old"))) == []
    assert "an update of the note of fake_named.user[1] took" in stack.plan(users(["bob"], "new")).diagnostics[0].detail
