"""A hold hides no real change and no drift."""

import base64
import json

import pytest

from standfast.addresses import parse_instance as at
from standfast.engine.plan.model import Action
from standfast.language.values.paths import path_text
from tests.support.echoing_api import Api, item, with_defaults

A = at("fake_item.a")


def action(api, files, **options):
    return api.plan(files, **options).changes[A].action


def kinds(api, files):
    return [note.kind for note in api.plan(files).changes[A].notes]


def queue(**defaults):
    """A create adds the defaults, and an update merges."""
    return Api(
        lambda sent: {"doc": with_defaults(sent["doc"], **defaults)},
        lambda sent, old: {"doc": with_defaults(sent["doc"], **json.loads(old["doc"]))},
    )


def doc(**keys):
    return item(doc=json.dumps(json.dumps(keys)))


def edit(api, **keys):
    api.items["a"]["doc"] = json.dumps(json.loads(api.items["a"]["doc"]) | keys)


def instance():
    return Api(lambda sent: {"groups": [], "group_ids": sent["groups"]})


def test_added_keys_stay_held_through_edits():
    api = queue(public=False, acl={"owner": "me"})
    for size in (1, 2, 3):
        api.converge(doc(size=size))
        assert api.plan(doc(size=size)).settled


@pytest.mark.parametrize("drift", [{"public": True}, {"acl": {"owner": "eve"}}, {"backdoor": 1}])
@pytest.mark.parametrize("refresh", [True, False])
def test_an_edit_does_not_launder_drift_in_an_added_key(drift, refresh):
    api = queue(public=False, acl={"owner": "me"})
    api.converge(doc(size=1))
    edit(api, **drift)
    for size in (2, 3):
        api.converge(doc(size=size), refresh=refresh)
        assert action(api, doc(size=size)) is Action.UPDATE


@pytest.mark.parametrize("answers", [[], ["error"], ["slow"]])
def test_nor_does_it_launder_a_key_that_was_set_after_the_plan(answers):
    api = queue()
    api.converge(doc(size=1))
    plan = api.plan(doc(size=2))
    edit(api, public=True)
    api.answers = answers
    assert not api.apply(plan).errored
    assert action(api, doc(size=2)) is Action.UPDATE


def test_a_key_that_an_update_adds_is_held():
    api = Api(updated=lambda sent, old: {"doc": with_defaults(sent["doc"], edited=True)})
    api.converge(doc(size=1))
    api.converge(doc(size=2))
    assert api.plan(doc(size=2)).settled


def test_a_counter_in_an_added_key_does_not_cover_for_its_neighbour():
    api = queue(acl={"public": False, "etag": 0})
    merged = api.updated

    def counting(sent, old):
        stored = json.loads(merged(sent, old)["doc"])
        stored["acl"]["etag"] += 1
        return {"doc": json.dumps(stored)}

    api.updated = counting
    api.converge(doc(size=1))
    api.converge(doc(size=2))
    assert api.plan(doc(size=2)).settled
    edit(api, acl={"public": True, "etag": 2})
    api.converge(doc(size=3))
    assert action(api, doc(size=3)) is Action.UPDATE


def test_drift_is_not_laundered_by_a_shift_in_a_list_of_the_document():
    api = Api(lambda sent: {"doc": json.dumps({"rules": [{"open": False} | rule for rule in rules_of(sent)]})})

    def rules_of(sent):
        opened = (
            [rule["port"] for rule in json.loads(api.items["a"]["doc"])["rules"] if rule["open"]] if api.items else []
        )
        return [rule | {"open": rule["port"] in opened} for rule in json.loads(sent["doc"])["rules"]]

    def ports(*numbers):
        return doc(rules=[{"port": number} for number in numbers])

    api.converge(ports(22))
    api.converge(ports(80, 22))
    assert api.plan(ports(80, 22)).settled
    edit(api, rules=[{"port": 80, "open": False}, {"port": 22, "open": True}])
    api.converge(ports(443, 80, 22))
    assert action(api, ports(443, 80, 22)) is Action.UPDATE


def test_a_key_that_was_removed_from_a_document_in_a_set_is_not_held():
    api = Api(updated=lambda sent, old: {"members": [with_defaults(sent["members"][0], admin=True)]})
    api.converge(item(members="[jsonencode({ size = 1, admin = true })]"))
    files = item(members="[jsonencode({ size = 2 })]")
    api.converge(files)
    assert action(api, files) is Action.UPDATE


@pytest.mark.parametrize("attribute", ["members", "order"])
def test_a_lost_edit_of_case_is_not_held_beside_an_edit_that_took(attribute):
    api = Api(updated=lambda sent, old: {attribute: ["new", "bob"]})
    api.converge(item(**{attribute: '["bob"]'}))
    files = item(**{attribute: '["new", "Bob"]'})
    api.converge(files)
    assert action(api, files) is Action.UPDATE


@pytest.mark.parametrize("attribute", ["members", "order"])
def test_a_member_that_the_api_rewords_stays_held_when_another_joins(attribute):
    api = Api(lambda sent: {attribute: [member.upper() for member in sent[attribute]]})
    for members in ('["bob"]', '["al", "bob"]'):
        api.converge(item(**{attribute: members}))
        assert api.plan(item(**{attribute: members})).settled


def test_a_new_order_that_was_lost_is_not_held():
    api = Api(updated=lambda sent, old: old)
    api.converge(item(order='["allow", "deny"]'))
    for _ in range(2):
        api.converge(item(order='["deny", "allow"]'))
        assert action(api, item(order='["deny", "allow"]')) is Action.UPDATE


@pytest.mark.parametrize("now", [["open"], ["app", "open"], []])
def test_a_hold_lapses_with_the_attribute_under_which_the_value_was_found(now):
    api, files = instance(), item(groups='["app"]')
    api.converge(files)
    assert api.plan(files).settled
    api.items["a"]["group_ids"] = now
    api.converge(files, mode="refresh-only")
    assert action(api, files) is Action.REPLACE


def test_so_it_does_if_only_one_member_was_found_there():
    api, files = Api(lambda sent: {"groups": ["x"], "group_ids": ["y"]}), item(groups='["x", "y"]')
    api.converge(files)
    assert api.plan(files).settled
    api.items["a"]["group_ids"] = ["open"]
    assert action(api, files) is Action.REPLACE


@pytest.mark.parametrize("refresh", [True, False])
def test_such_a_hold_outlasts_an_update_but_takes_in_no_drift(refresh):
    api = instance()
    api.converge(item(groups='["app"]'))
    api.converge(item(groups='["app"]', note='"1"'), refresh=refresh)
    assert api.plan(item(groups='["app"]', note='"1"')).settled
    plan = api.plan(item(groups='["app"]', note='"2"'), refresh=refresh)
    api.updated = lambda sent, old: {"groups": [], "group_ids": ["app", "open"]}
    api.apply(plan)
    assert action(api, item(groups='["app"]', note='"2"')) is Action.REPLACE


@pytest.mark.parametrize(
    ("arguments", "read"),
    [
        ({"body": "disk { encrypted = true }"}, {"disk": [{"label": None, "encrypted": False}]}),
        ({"body": "disk { encrypted = false }"}, {"disk": [{"label": None, "encrypted": True}]}),
        ({"body": 'disk { label = "x" }'}, {"disk": [{"label": "", "encrypted": None}]}),
        ({"groups": '["x", "y"]'}, {"groups": ["x"]}),
        ({"groups": '["x"]', "note": '"x"'}, {"groups": []}),
    ],
)
def test_what_a_new_object_lacks_inside_a_set_is_unmet(arguments, read):
    api = Api(lambda sent: read)
    api.converge(item(**arguments))
    assert kinds(api, item(**arguments)) == ["unmet"]


@pytest.mark.parametrize(
    ("asked", "read", "kind"),
    [
        ("rsa-4096", "rsa-2048", "unmet"),
        ("ed25519", "aes256-gcm96", "unmet"),
        ("10.0.0.5/24", "10.0.0.0/24", "held"),
        ("v15", "v15.4", "held"),
        ("ubuntu-22.04", "ami-0a1b2c3d4e", "held"),
        ("latin1", "iso-8859-1", "held"),
    ],
)
def test_a_new_object_with_a_choice_of_other_numbers_is_unmet(asked, read, kind):
    api, files = Api(lambda sent: {"zone": read}), item(zone=f'"{asked}"')
    api.converge(files)
    assert kinds(api, files) == [kind]


def test_a_hold_lapses_when_the_provider_plans_something_else_for_the_same_configuration():
    api, files = Api(lambda sent: {"note": sent["note"].upper()}), item(note='"web"')
    api.planned = lambda proposed: {"note": "test-web"}
    api.converge(files)
    assert api.plan(files).settled
    api.planned = lambda proposed: {"note": "live-web"}
    assert action(api, files) is Action.UPDATE


@pytest.mark.parametrize(
    ("arguments", "read", "path"),
    [
        ({"tags": '{ cpu = "0.50" }'}, {"tags": {"cpu": "0.5"}}, 'tags["cpu"]'),
        ({"tags": '{ "a.b/0 é" = "x" }'}, {"tags": {"a.b/0 é": "X"}}, 'tags["a.b/0 é"]'),
        ({"order": '["x", "y"]'}, {"order": ["x", "Y"]}, "order[1]"),
        ({"members": '["x"]'}, {"members": ["X"]}, "members"),
        ({"anything": '{ a = [{ "0" = "x" }] }'}, {"anything": {"a": [{"0": "X"}]}}, 'anything.a[0]["0"]'),
        ({"body": 'disk { label = "x" }'}, {"disk": [{"label": "X", "encrypted": None}]}, "disk"),
    ],
)
def test_every_kind_of_path_is_held_until_it_drifts(arguments, read, path):
    api, files = Api(lambda sent: read), item(**arguments)
    api.converge(files)
    plan = api.plan(files)
    assert plan.settled
    assert [path_text(note.path) for note in plan.changes[A].notes] == [path]
    api.items["a"] |= json.loads(json.dumps(read).replace("0.5", "8").replace("X", "Z").replace("Y", "Z"))
    assert api.plan(files).has_changes


def test_a_record_is_salted_once_its_value_becomes_sensitive():
    api = Api(lambda sent: {"note": "ABC"})
    api.converge(item(note='"abc"'))
    files = item(note='sensitive("abc")')
    api.converge(files)
    stored = json.loads(base64.b64decode(json.loads(api.state.objects[A].private)["standfast_echoes"]))
    assert stored["records"][0]["salt"]
    assert all("$" in fingerprint for fingerprint in stored["rewordings"]["note"])
    assert "case" not in repr(api.plan(files).changes[A].notes)


def test_a_record_holds_nothing_of_a_write_only_value():
    api = Api(lambda sent: {"login": [*sent["login"], {"user": "admin", "password": None}]})
    records = set()
    for password in ("one", "two"):
        api.state.objects.clear()
        api.converge(item(body=f'login {{\n user = "me"\n password = "{password}"\n}}'))
        records.add(api.state.objects[A].private)
    assert len(records) == 1
    assert records != {b""}
