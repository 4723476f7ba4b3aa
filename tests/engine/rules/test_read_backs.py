"""The reads after a write, and the update that may follow a create."""

import asyncio
import json

import pytest

from standfast.addresses import parse_instance as at
from standfast.engine.plan.model import Action
from standfast.language.schema.model import BlockSchema, ProviderSchemas, ResourceSchema
from standfast.language.values.convert import convert
from standfast.language.values.json_codec import from_data
from standfast.language.values.model import Unknown
from standfast.language.values.types import STRING
from standfast.providers.interface import Reply
from standfast.providers.lifecycle.client import ResourceClient
from tests.support.echoing_api import ITEM, Api, item, with_defaults

A = at("fake_item.a")
DOC = item(doc='jsonencode({ kind = "bucket" })')


def stored(api, name):
    return json.loads(api.state.objects[A].attributes)[name]


def kinds(outcome):
    return [note.kind for _, note in outcome.notes]


def apply(api, files, answers=(), **options):
    plan = api.plan(files, **options)
    api.answers, api.calls = list(answers), []
    outcome = api.apply(plan)
    assert not outcome.errored, outcome.diagnostics
    return outcome


def public(sent):
    return {"doc": with_defaults(sent["doc"], public=True)} if sent["name"] == "a" else {}


def bucket():
    """A create makes it public, and an update stores just what it is sent."""
    return Api(public, lambda sent, old: {})


def test_an_object_with_no_difference_costs_one_read_and_no_pause():
    api = Api()
    apply(api, item())
    assert api.calls == [("create", "a", 0), ("read", "a", 0)]


def test_a_difference_is_confirmed_after_a_pause_unless_it_is_held_already():
    api = Api(lambda sent: {"size": 1024})
    apply(api, item(size=1))
    assert [time for call, _, time in api.calls if call == "read"] == [0, 1]
    assert kinds(apply(api, item(size=1, note='"new"'))) == []
    assert api.calls == [("update", "a", 0), ("read", "a", 0)]


@pytest.mark.parametrize("stale_reads", [1, 2])
@pytest.mark.parametrize("attribute", ["members", "groups"])
@pytest.mark.parametrize("shown", [[], ["x"], ["x", "y", "z"]])
def test_a_stale_read_is_not_stored_and_holds_nothing_for_long(attribute, shown, stale_reads):
    api, files = Api(), item(**{attribute: '["x", "y"]'})
    apply(api, files, [{attribute: shown}] * stale_reads)
    assert stored(api, attribute) == ["x", "y"]
    apply(api, files)
    assert api.state.objects[A].private == b""
    api.items["a"][attribute] = shown
    assert api.plan(files).has_changes


def test_an_echo_is_found_behind_a_stale_read():
    api = Api(lambda sent: {"size": 1024})
    apply(api, item(size=1), [{"size": 7}])
    assert api.plan(item(size=1)).settled


@pytest.mark.parametrize(
    "answers",
    [["slow"], ["error"], ["gone"], [{"id": ""}], [{}, "slow"], [{}, "error"], [{"size": n} for n in range(2, 6)]],
)
def test_a_read_that_shows_nothing_costs_a_line(answers):
    api = Api(lambda sent: {"size": 1024})
    outcome = apply(api, item(size=1) + item("b", note="fake_item.a.id"), answers)
    assert [note.kind for address, note in outcome.notes if address == A] == ["unchecked"]
    assert (outcome.diagnostics, stored(api, "size"), api.state.objects[A].private) == ([], 1, b"")
    assert next(time for call, name, time in api.calls if name == "b") <= 10


def test_a_failed_read_after_an_update_keeps_the_holds():
    api = Api(lambda sent: {"size": 1024})
    apply(api, item(size=1))
    apply(api, item(size=1, note='"new"'), ["error"])
    assert api.plan(item(size=1, note='"new"')).settled


def test_warnings_of_the_read_are_not_shown():
    assert apply(Api(), item(), ["warning"]).diagnostics == []


@pytest.mark.parametrize("secret", ["var.secret", "jsonencode({ id = 1, token = var.secret })"])
def test_a_secret_that_was_taken_out_is_neither_printed_nor_stored(secret):
    api, variable = Api(), 'variable "secret" {\n default = "pw1"\n sensitive = true\n}\n'
    apply(api, variable + item(doc=secret))
    old, files = api.items["a"]["doc"], item(doc="jsonencode({ id = 1 })")
    outcome = apply(api, files, [{"doc": old}] * 3)
    assert kinds(outcome) == ["unconverged"]
    assert "pw1" not in repr(outcome.notes) + stored(api, "doc")
    api.answers = [{"doc": old}]
    assert "pw1" not in repr(api.plan(files).changes[A].notes)


def test_a_secret_that_is_read_back_in_another_place_is_not_stored_there_unmarked():
    api = Api(lambda sent: {"order": sorted(sent["order"])})
    files = item(order='["z", sensitive("pw1")]')
    assert kinds(apply(api, files)) == ["held"]
    assert stored(api, "order") == ["z", "pw1"]
    assert api.plan(files).settled


def test_a_default_that_an_update_removes_is_gone_before_dependents_start():
    api, files = bucket(), DOC + item("b", note="fake_item.a.id", zone="fake_item.a.name")
    outcome = apply(api, files)
    assert api.writes() == ["create a", "update a", "create b"]
    assert (kinds(outcome), outcome.changed, api.state.objects[A].private) == (["rewritten"], [], b"")
    assert api.plan(files).settled


def test_a_default_is_found_in_a_document_inside_a_set():
    api = Api(lambda sent: {"members": [with_defaults(sent["members"][0], public=True)]}, lambda sent, old: {})
    apply(api, item(members="[jsonencode({ kind = 1 })]"))
    assert api.items["a"]["members"] == ['{"kind":1}']


def test_only_what_survives_the_update_is_held():
    api = Api(
        lambda sent: {"doc": with_defaults(sent["doc"], public=True, retries=3), "size": 1024},
        lambda sent, old: {"doc": with_defaults(sent["doc"], retries=3), "size": 1024},
    )
    files = item(doc="jsonencode({})", size=1)
    apply(api, files)
    assert api.plan(files).settled
    api.items["a"]["doc"] = with_defaults("{}", public=True, retries=3)
    assert api.plan(files).changes[A].action is Action.UPDATE


def test_two_stale_reads_after_that_update_hold_nothing():
    api, stale = bucket(), {"doc": with_defaults('{"kind": "bucket"}', public=True)}
    assert kinds(apply(api, DOC, [stale] * 4)) == ["rewritten"]


def test_an_update_that_answers_without_the_keys_and_is_lost_holds_nothing():
    api = Api(public, lambda sent, old: old)
    api.returned = lambda call: {"doc": api.items["a"]["doc"]} if call == "create" else {}
    assert kinds(apply(api, DOC)) == ["rewritten", "unconverged"]
    assert api.plan(DOC).changes[A].action is Action.UPDATE


def test_other_echoes_cause_no_update():
    api = Api(lambda sent: {"note": "ABC", "doc": '{ "a": 1 }', "zone": with_defaults(sent["zone"], tier=1)})
    files = item(note='"abc"', doc="jsonencode({ a = 1 })", zone='"{}"')
    apply(api, files)
    assert api.writes() == ["create a"]
    assert api.plan(files).settled


def test_an_update_that_fails_holds_nothing_and_fails_nothing():
    api = Api(public, lambda sent, old: "error")
    outcome = apply(api, DOC + item("b", note="fake_item.a.id"))
    assert (kinds(outcome), api.writes()) == (["unconverged"], ["create a", "update a", "create b"])
    assert not api.state.objects[A].tainted
    assert api.plan(DOC).changes[A].action is Action.UPDATE


def test_nothing_is_held_if_the_read_after_that_update_fails():
    api = Api(lambda sent: public(sent) | {"size": 1024})
    files = item(doc="jsonencode({})", size=1)
    assert kinds(apply(api, files, [{}, {}, "error"])) == ["rewritten", "held", "unchecked"]
    assert api.plan(files).changes[A].action is Action.UPDATE


@pytest.mark.parametrize("attribute", ["id", "note"])
def test_no_update_runs_that_may_change_the_id_or_a_value_that_was_planned(attribute):
    api = bucket()
    api.planned = lambda proposed: {attribute: Unknown(STRING)} if proposed["id"] == "a" else {}
    apply(api, DOC)
    assert api.writes() == ["create a"]
    assert api.plan(DOC).has_changes


@pytest.mark.parametrize(
    "files",
    [
        DOC + item("b", note='"/buckets/a/members"'),
        item(doc='jsonencode({ kind = "bucket" })', body='provisioner "local-exec" { command = "true" }'),
        DOC + item("b", body='provisioner "local-exec" { command = "true" }'),
    ],
    ids=["a writer that does not wait", "a provisioner", "another object's provisioner"],
)
def test_no_update_runs_beside_another_writer_and_the_next_apply_settles_it(files):
    api = Api(public)
    assert kinds(apply(api, files)) == ["unconverged"]
    assert "update a" not in api.writes()
    assert kinds(apply(api, files)) == ["held"]
    assert api.plan(files).settled


def test_no_update_drops_the_member_of_a_sibling():
    api, sibling = Api(), item("b", note='"a"', zone='"eve"')
    apply(api, sibling)
    api.created = lambda sent: {"doc": with_defaults(sent["doc"], members=["eve"])}
    assert kinds(apply(api, sibling + DOC)) == ["unconverged"]
    assert api.writes() == ["create a"]


def test_a_result_that_only_the_create_gives_outlives_the_second_write():
    api = bucket()
    api.returned = lambda call: (
        {"group_ids": convert(from_data(["secret"]), ITEM.type.attributes["group_ids"])} if call == "create" else {}
    )
    apply(api, DOC)
    assert (api.writes(), stored(api, "group_ids")) == (["create a", "update a"], ["secret"])


@pytest.mark.parametrize(("version", "writes"), [(1, ["create a", "update a"]), (2, ["create a"])])
def test_an_object_that_had_versions_before_its_create_gets_no_second_write(version, writes):
    api = Api(lambda sent: {"doc": with_defaults(sent["doc"], metadata={"version": version})})
    apply(api, DOC)
    assert api.writes() == writes


def test_nor_does_a_first_version_that_a_data_source_may_ask_for(monkeypatch):
    async def schemas(_provider):
        kinds = {"managed": {"fake_item": ResourceSchema(ITEM)}, "data": {"fake_item": ResourceSchema(BlockSchema())}}
        return ProviderSchemas(BlockSchema(), kinds)

    async def read_data(_self, _kind, config, _meta):
        return Reply(config)

    api = Api(lambda sent: {"doc": with_defaults(sent["doc"], version=1)})
    api.schemas = schemas
    monkeypatch.setattr("tests.support.echoing_api._Provider.read_data", read_data, raising=False)
    apply(api, DOC + 'data "fake_item" "d" { depends_on = [fake_item.a] }\n')
    assert api.writes() == ["create a"]


def test_a_create_result_outlives_an_answer_that_is_an_empty_document(monkeypatch):
    computed = BlockSchema(ITEM.attributes | {"note": ITEM.attributes["id"]}, ITEM.blocks)
    monkeypatch.setattr("tests.support.echoing_api.ITEM", computed)
    api = bucket()
    api.returned = lambda call: {"note": '{"id": "secret"}' if call == "create" else "null"}
    apply(api, DOC)
    assert (api.writes(), stored(api, "note")) == (["create a", "update a"], '{"id": "secret"}')


def test_dependents_wait_for_the_read_if_the_writes_own_answer_has_an_echo():
    api = Api(lambda sent: {"zone": "EU"} if sent["name"] == "a" else {})
    api.returned = lambda call: {} if "b" in api.items else {"zone": "EU"}
    apply(api, files := item(zone='"eu"') + item("b", note="fake_item.a.zone"))
    assert api.items["b"]["note"] == "eu"
    assert api.plan(files).settled


@pytest.mark.parametrize(("added", "kind"), [("b", "unchecked"), ("default", "held")])
def test_what_a_dependent_may_have_added_before_the_read_is_no_echo(added, kind):
    api = Api(lambda sent: {"groups": ["x", added]} if sent["name"] == "a" else {})
    outcome = apply(api, item(groups='["x"]') + item("b", note="fake_item.a.id"))
    assert (kinds(outcome), api.state.objects[A].private != b"") == ([kind], kind == "held")


def test_dependents_wait_for_the_read_after_an_update_that_brings_a_document():
    api = Api(lambda sent: {"doc": with_defaults(sent["doc"], version=1)} if sent["doc"] else {})
    apply(api, item())
    assert kinds(apply(api, files := DOC + item("b", note="fake_item.a.id"))) == ["held"]
    assert api.plan(files).settled


def test_a_restored_object_sheds_its_defaults_too():
    api = bucket()
    api.planned = lambda proposed: (
        {"group_ids": Unknown(ITEM.type.attributes["group_ids"])} if "public" in str(api.items.get("a")) else {}
    )
    files = item("home") + item(doc='jsonencode({ kind = "bucket" })', note="fake_item.home.name")
    apply(api, files)
    plan = api.plan(files, replace=(at("fake_item.home"),))
    api.created = lambda sent: public(sent) if sent["name"] == "a" else api.items.pop("a") and {}
    assert api.apply(plan).restored == [A]
    assert api.items["a"]["doc"] == '{"kind":"bucket"}'


def test_no_second_write_follows_once_dependents_have_started():
    """The first instance shows that the block's documents stay as they are, so the second's dependents go ahead."""
    api = Api(lambda sent: {"doc": with_defaults(sent["doc"], public=True)} if sent["name"] == "a1" else {})
    first = item("a", count=2, doc='jsonencode({ kind = "bucket" })', note="fake_item.z[count.index].id")
    files = item("z", count=2, size="count.index") + first + item("b", count=2, note="fake_item.a[count.index].id")
    for name in "zab":
        files = files.replace(f'name = "{name}"', f'name = "{name}${{count.index}}"')
    api.created, plain = lambda sent: {"size": 1024} if sent["name"] == "z1" else plain(sent), api.created
    api.returned = lambda call: {"size": 1024} if api.calls[-1][1] == "z1" else {}
    outcome = apply(api, files)
    assert [(str(a), note.kind) for a, note in outcome.notes if a.block == A.block] == [("fake_item.a[1]", "unchecked")]
    assert not any(write.startswith("update") for write in api.writes())
    assert api.plan(files).changes[at("fake_item.a[1]")].action is Action.UPDATE


SCRIPT = 'provisioner "local-exec" { command = "true" }'


@pytest.mark.parametrize("whose", ["own", "dependent's"])
def test_what_a_provisioner_changes_is_no_echo(whose, monkeypatch):
    api = Api(lambda sent: {"size": 1024} if sent["name"] == "a" else {})

    async def script(*_):
        api.items["a"]["zone"] = "elsewhere"

    async def slow_read(*arguments):
        await asyncio.sleep(0.5)
        return await read(*arguments)

    read = ResourceClient.read
    monkeypatch.setattr(ResourceClient, "read", slow_read)
    monkeypatch.setattr("standfast.engine.applying.writer.Writer._provision", script)
    files = item(size=1, zone='"here"', body=SCRIPT if whose == "own" else "")
    files += item("b", body=SCRIPT, depends_on="[fake_item.a]") if whose != "own" else ""
    apply(api, files)
    assert api.plan(files).changes[A].replace_paths == (("zone",),)


def test_nothing_is_held_if_the_read_before_a_provisioner_fails():
    api, files = Api(lambda sent: {"size": 1024}), item(size=1, body=SCRIPT)
    assert kinds(apply(api, files, ["error"])) == ["unchecked"]
    assert api.plan(files).changes[A].action is Action.REPLACE
