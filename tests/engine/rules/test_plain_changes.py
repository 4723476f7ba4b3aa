"""A gate makes only plain changes in place, and no rule passes an object to a new owner unasked."""

import json
from unittest.mock import Mock

import pytest

from standfast.addresses import parse_instance as at
from standfast.engine.rules.gates.plain_changes import other_than_plain
from standfast.engine.rules.merged_updates import left_by_the_api
from standfast.language.schema.model import AttributeSchema, BlockSchema, Nested, ResourceSchema
from standfast.language.values.json_codec import from_json
from standfast.language.values.model import Unknown
from standfast.language.values.paths import path_text, set_path
from standfast.language.values.types import BOOL, NUMBER, STRING, CollectionType
from standfast.providers.lifecycle.resource_object import ResourceObject
from tests.engine.rules.test_gates import LETTER, site, sized, started
from tests.support.fake_cloud import TEXT, fates

MAP = AttributeSchema(CollectionType("map", STRING), optional=True)
COUNT = AttributeSchema(NUMBER, optional=True)
SCHEMA = BlockSchema(
    dict.fromkeys(["owner", "tablespace", "description", "instance_type", "flavor_name", "policy", "value"], TEXT)
    | dict.fromkeys(["tags", "data"], MAP)
    | dict.fromkeys(["limit", "group_id"], COUNT)
    | {
        "open": AttributeSchema(BOOL, optional=True),
        "groups": AttributeSchema(CollectionType("set", STRING), optional=True),
        "etag": AttributeSchema(STRING, computed=True),
    },
    {
        "metadata": Nested("list", BlockSchema({"labels": MAP, "annotations": MAP})),
        "spec": Nested("list", BlockSchema({"image": TEXT, "port": COUNT, "requests": MAP, "labels": MAP})),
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
    return [path_text(path) for path in other_than_plain(SCHEMA, before=before, configured=configured, kept=kept)]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("limit", 1, 2),
        ("limit", None, 2),
        ("open", True, False),
        ("description", "old", None),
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
        ("spec", [{"requests": {"storage": "1Gi"}}], [{"requests": {"storage": "2Gi"}}]),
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
        ("limit", 1, None, "limit"),
        ("policy", "read all", "read some", "policy"),
        ("data", {"a": "1", "b": "2"}, {"a": "1"}, 'data["b"]'),
        ("data", {"user_name": "ann"}, {"user_name": "bob"}, 'data["user_name"]'),
        ("groups", ["a", "b"], ["a", "c"], "groups"),
        (
            "metadata",
            [{"annotations": {"account.name": "ann"}}],
            [{"annotations": {"account.name": "bob"}}],
            'metadata[0].annotations["account.name"]',
        ),
        ("spec", [{"image": "1"}], [{"image": "2"}], "spec[0].image"),
        ("spec", [{"port": 80}], [{"port": 81}], "spec[0].port"),
        ("spec", [{}], [{"labels": {"a": "1"}}], 'spec[0].labels["a"]'),
        ("spec", [], [{"port": 80}], "spec"),
        ("spec", [{"port": 80}], [], "spec"),
        ("grant", [{"role": "ann", "right": "all"}], [{"role": "ann", "right": "read"}], "grant"),
    ],
)
def test_any_other_change(name, old, new, found):
    assert others(value({name: old}), value({name: new}), value({name: new})) == [found]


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


@pytest.mark.parametrize(
    ("name", "old", "new", "left"),
    [
        ("owner", "ann", "bob", "what it had under its former owner"),
        ("owner", None, "bob", ""),
        ("tags", {"owner": "ann"}, {"owner": "bob"}, ""),
        ("grant", [{"role": "ann"}], [{"role": "bob"}], "a right that the edit takes out of its grant"),
        ("grant", [{"role": "ann"}], [{"role": "ann"}, {"role": "bob"}], ""),
    ],
)
def test_a_moved_object_may_keep_what_its_former_owner_had(name, old, new, left):
    client, prior = Mock(schema=ResourceSchema(SCHEMA)), ResourceObject(value({name: old}))
    assert left_by_the_api(client, prior, value({name: new}), ()) == left
