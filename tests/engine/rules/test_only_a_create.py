"""An object is not kept or moved in silence if Terraform's new one would have something that it lacks."""

import json
from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from standfast.addresses import parse_instance as at
from standfast.engine.last_applied import LastApplied, argument_hashes
from standfast.engine.rules.gates.fixed_arguments import FixedArguments
from standfast.engine.rules.left_out import left_out, leftover, may_be_left_out_inside
from standfast.engine.rules.vanished.announcing import namesakes
from standfast.language.schema.model import AttributeSchema, BlockSchema, Nested, ResourceSchema
from standfast.language.values.json_codec import from_json
from standfast.language.values.model import Null, ObjectValue
from standfast.language.values.types import BOOL, STRING, CollectionType
from standfast.providers.lifecycle.client import Arguments
from standfast.providers.lifecycle.resource_object import ResourceObject
from tests.engine.rules.test_gates import LETTER, site, sized, started
from tests.engine.rules.test_knock_on_effects import scripted
from tests.support.echoing_api import Api, _Provider, item, with_defaults
from tests.support.fake_cloud import SCHEMAS, TEXT, FakeProvider, Stack, actions, errors, fates, thing


@pytest.fixture
def lingering(monkeypatch):
    """A `note` that is left out keeps its value, as an optional and computed argument does."""
    plan = FakeProvider.plan

    async def keeping(self, kind, prior, proposed, config, meta):
        if not isinstance(prior.value, Null) and isinstance(config["note"], Null):
            proposed = type(proposed)({**proposed, "note": prior.value["note"]})
        reply = await plan(self, kind, prior, proposed, config, meta)
        reply.legacy = True
        return reply

    monkeypatch.setattr(FakeProvider, "plan", keeping)


def test_a_gated_object_that_would_keep_a_dropped_value_is_replaced(lingering):
    stack = started(site("a1", sized("disk", note='"pinned"')))
    change = stack.plan(site("a2", sized("disk"))).changes[at("fake_loose.disk")]
    assert change.gate is None
    assert "its note, which is no longer configured" in change.notes[0].text
    stack.converge(site("a2", sized("disk")))
    assert stack.cloud.named("disk")["note"] is None


def test_so_is_one_whose_unknown_argument_comes_out_as_null(lingering):
    disk = sized("disk", note='fake_loose.site.token == "a1" ? "pinned" : null')
    stack = started(site("a1", disk))
    stack.converge(site("a2", disk))
    assert stack.cloud.named("disk")["note"] is None


def test_a_value_that_an_earlier_apply_dropped_costs_no_object(lingering):
    stack = started(site("a1", sized("disk", note='"pinned"')))
    stack.converge(site("a1", sized("disk"), thing("loose", "other")))
    stack.converge(site("a2", sized("disk"), thing("loose", "other")))
    assert fates(stack) == ["update site"]


@pytest.mark.parametrize(("now", "stops"), [("", True), ('note = "pinned"', False)])
def test_a_move_that_would_keep_a_dropped_value_stops_and_asks(lingering, now, stops):
    stack = started('resource "fake_named" "old" {\n name = "db"\n note = "pinned"\n}\n')
    plan = stack.plan(f'resource "fake_named" "new" {{\n name = "db"\n {now}\n}}\n')
    assert errors(plan) == ["An edit has two readings"] * stops
    if stops:
        assert "may keep its note" in plan.diagnostics[0].detail
        assert "standfast state mv fake_named.old fake_named.new" in plan.diagnostics[0].detail


def seed(command):
    return scripted(f'resource "terraform_data" "seed" {{\n triggers_replace = {LETTER}\n}}\n', command)


@pytest.mark.parametrize(
    ("before", "now", "runs"),
    [
        ("load old", "load old", False),
        ("load ${self.id}", "load ${self.id}", False),
        (f"load ${{{LETTER}}}", f"load ${{{LETTER}}}", False),
        ("load old", "load new", True),
        ("load ${fake_loose.site.token}", "load ${fake_loose.site.token}", True),
    ],
)
def test_a_gated_script_runs_again_if_its_command_is_another(before, now, runs):
    stack = started(site("a1", seed(before)))
    assert stack.converge(site("a2", seed(now))).added == [at("terraform_data.seed")] * runs
    assert not actions(stack.plan(site("a2", seed(now))))


def test_an_edited_command_alone_runs_nothing():
    assert not actions(started(site("a1", seed("load old"))).plan(site("a1", seed("load new"))))


def test_a_script_that_terraform_made_runs_again_once():
    stack = started(site("a1"))
    stack.converge(site("a1", seed("load")), rules=())
    assert stack.converge(site("a2", seed("load"))).added == [at("terraform_data.seed")]
    assert stack.converge(site("a3", seed("load"))).added == []


def test_an_object_on_a_server_is_not_destroyed_for_an_edited_command():
    stack = started(site("a1", scripted(sized("vm"), "boot old")))
    stack.converge(site("a2", scripted(sized("vm"), "boot new")))
    assert fates(stack) == ["update site"]


@pytest.mark.parametrize(("now", "moves"), [({}, False), ({"note": '"pinned"'}, True)])
def test_a_new_type_is_no_move_if_the_object_would_keep_a_dropped_value(lingering, now, moves):
    plan = started(thing("named", "db", note='"pinned"')).plan(thing("named_v1", "db", **now))
    assert actions(plan) == ({} if moves else {"fake_named.db": "delete", "fake_named_v1.db": "create"})


def test_a_block_that_is_left_out_counts_as_an_argument_does(monkeypatch):
    api = Api()
    api.converge(item(body='disk { label = "x" }'))
    plan = _Provider.plan

    async def keeping(self, kind, prior, proposed, config, meta):
        if not isinstance(prior.value, Null):
            proposed = type(proposed)({**proposed, "disk": prior.value["disk"]})
        return replace(await plan(self, kind, prior, proposed, config, meta), legacy=True)

    monkeypatch.setattr(_Provider, "plan", keeping)
    plan_of_move = api.plan(item().replace('"fake_item" "a"', '"fake_item" "b"'))
    assert errors(plan_of_move) == ["An edit has two readings"]
    assert "may keep its disk" in plan_of_move.diagnostics[0].detail


@pytest.mark.parametrize(
    ("then", "now", "doubted", "sure"),
    [
        ({"image": "1", "user": "admin"}, {"image": "1"}, True, True),
        ({"image": "1", "user": "admin"}, {"image": "2"}, True, True),
        ({"image": "1"}, {"image": "1"}, False, False),
        ({"image": "1"}, {"image": "2"}, False, False),
        ({"image": None}, {"image": "2"}, False, False),
    ],
)
def test_a_nested_argument_may_be_left_out_if_its_block_has_changed_its_shape(then, now, doubted, sure):
    inner = BlockSchema({"image": TEXT, "user": AttributeSchema(STRING, optional=True, computed=True)})
    schema = BlockSchema({}, {"spec": Nested("list", inner)})

    def value(fields):
        return from_json(json.dumps({"spec": [{"user": None} | fields]}).encode(), schema.type)

    stored = Mock(applied=str(LastApplied("inputs", argument_hashes(schema, Arguments(value(then))))))
    block = Mock(ignore_changes=[], ignore_all_changes=False, prevent_destroy=False)
    client, admin = Mock(schema=ResourceSchema(schema), block=block), {"user": "admin"}
    plans = {"before": value(then | admin), "kept": value(now | admin), "new": value(now)}
    assert any(may_be_left_out_inside(stored, client, configured=value(now), **plans)) == doubted
    assert left_out(stored, client, configured=value(now), **plans) == ("spec[0].user" if sure else None)


@pytest.mark.parametrize("seed", range(6))
def test_an_object_that_does_not_move_to_a_new_type_frees_its_name_first(lingering, seed):
    stack = Stack(seed)
    stack.converge(thing("named", "db", note='"pinned"'))
    plan = stack.plan(thing("named_v1", "db"))
    assert namesakes(plan.changes) == {at("fake_named_v1.db"): at("fake_named.db")}
    assert not stack.apply(plan).errored and fates(stack) == ["delete db", "create db"]


def in_blocks(inner, then, stored, now, kept):
    """What `left_out` takes, for lists of blocks."""
    schema = BlockSchema({}, {"spec": Nested("list", BlockSchema(inner))})

    def value(blocks):
        return from_json(json.dumps({"spec": [dict.fromkeys(inner) | it for it in blocks]}).encode(), schema.type)

    record = Mock(applied=str(LastApplied("inputs", argument_hashes(schema, Arguments(value(then))))))
    block = Mock(ignore_changes=[], ignore_all_changes=False, prevent_destroy=False)
    values = {"configured": value(now), "before": value(stored), "kept": value(kept), "new": value(now)}
    return record, Mock(schema=ResourceSchema(schema), block=block), values


def test_a_nested_argument_that_is_emptied_is_left_out():
    inner, old = {"user": AttributeSchema(STRING, optional=True, computed=True)}, {"user": "admin"}
    record, client, values = in_blocks(inner, [old], [old], [{"user": ""}], [old])
    assert left_out(record, client, **values) == "spec[0].user"


@pytest.mark.parametrize(
    ("on_suspicion", "found"), [(True, "what the edit may have taken out of its spec"), (False, "")]
)
def test_a_block_that_has_changed_its_shape_is_enough_for_a_suspicion(on_suspicion, found):
    inner = {"args": AttributeSchema(CollectionType("list", STRING), optional=True), "user": TEXT}
    old, new = {"args": ["a", "b"], "user": "admin"}, {"args": ["a"]}
    record, client, values = in_blocks(inner, [old], [old], [new], [new | {"user": "admin"}])
    prior = ResourceObject(values.pop("before"))
    assert leftover(Mock(), record, client, prior=prior, on_suspicion=on_suspicion, **values) == found


def test_a_nested_argument_is_found_though_the_edit_adds_another():
    amounts = AttributeSchema(CollectionType("map", STRING), optional=True, computed=True)
    inner, old, new = {"limits": amounts, "requests": amounts}, {"limits": {"cpu": "1"}}, {"requests": {"cpu": "2"}}
    for stored in (old | {"requests": {}}, old | {"requests": {"cpu": "1"}}):
        record, client, values = in_blocks(inner, [old], [stored], [new], [old | new])
        assert left_out(record, client, **values) == "spec[0].limits"


@pytest.mark.parametrize(
    ("now", "gated"), [("ttl = 2", False), ("ttl = 2, admin = null", False), ("ttl = 2, admin = true", True)]
)
def test_a_document_that_drops_a_key_is_not_updated_under_a_gate(now, gated):
    def user(keys):
        return f'resource "fake_loose" "user" {{\n name = {LETTER}\n note = jsonencode({{ {keys} }})\n}}\n'

    plan = started(site("a1", user("ttl = 1, admin = true"))).plan(site("a2", user(now)))
    assert (plan.changes[at("fake_loose.user")].gate is not None) == gated


@pytest.mark.parametrize(("admin", "replaced"), [("", True), (", admin = true", False)])
def test_nor_is_one_that_was_unknown_in_the_plan(admin, replaced):
    def user(rights):
        note = f"jsonencode({{ password = fake_loose.site.token{rights} }})"
        return f'resource "fake_loose" "user" {{\n name = {LETTER}\n note = {note}\n}}\n'

    stack = started(site("a1", user(", admin = true")))
    stack.converge(site("a2", user(admin)))
    assert ("create a" in fates(stack)) == replaced


class Server(Api):
    async def schemas(self, provider):
        return replace(await super().schemas(provider), provider=BlockSchema({"host": TEXT}))


def users(names, keys):
    return f"""locals {{ names = {json.dumps(names.split())} }}
resource "fake_item" "user" {{
 count = length(local.names)
 name = local.names[count.index]
 doc = jsonencode({{ {keys} }})
}}
"""


@pytest.mark.parametrize("rules", [{}, {"rules": ()}])
@pytest.mark.parametrize("added", [{}, {"kind": "user"}])
@pytest.mark.parametrize(("now", "stops"), [("ttl = 2", True), ("ttl = 2, admin = true", False)])
def test_a_shift_asks_about_a_key_that_the_edit_drops_and_not_one_that_the_api_adds(rules, added, now, stops):
    api = Server(created=lambda sent: {"doc": with_defaults(sent["doc"], **added)} if added else {})
    api.apply(api.plan(users("ann bob", "ttl = 1, admin = true"), **rules))
    plan = api.plan(users("bob", now))
    assert errors(plan) == ["An edit has two readings"] * stops
    if stops:
        assert "may keep a key that is no longer in its doc" in plan.diagnostics[0].detail
    else:
        assert plan.changes[at("fake_item.user[0]")].moved_from == at("fake_item.user[1]")


@pytest.mark.parametrize(("then", "gated"), [('"pinned"', False), ('""', True)])
def test_an_argument_that_is_emptied_counts_as_left_out(monkeypatch, then, gated):
    stack, plan = started(site("a1", sized("disk", note=then))), FakeProvider.plan
    stack.cloud.named("disk")["note"] = "pinned"

    async def keeping(self, kind, prior, proposed, config, meta):
        if not isinstance(prior.value, Null) and not config["note"]:
            proposed = type(proposed)({**proposed, "note": prior.value["note"]})
        return replace(await plan(self, kind, prior, proposed, config, meta), legacy=True)

    monkeypatch.setattr(FakeProvider, "plan", keeping)
    change = stack.plan(site("a2", sized("disk", note='""'))).changes[at("fake_loose.disk")]
    assert (change.gate is not None) == gated


def called(name, **more):
    return sized("it", "tenant", **more).replace('name = "it"', f"name = {name}")


def test_a_gated_object_with_a_new_name_is_a_new_object():
    stack = started(site("a1", called('"ann"')))
    change = stack.plan(site("a2", called('"bob"'))).changes[at("fake_tenant.it")]
    assert change.gate is None
    assert "its name changes too" in change.notes[0].text


@pytest.mark.parametrize(("name", "done"), [(LETTER, []), ("fake_loose.site.token", ["delete a1", "create a2"])])
def test_an_unknown_name_is_a_part_of_the_gate(name, done):
    stack = started(site("a1", called(name)))
    plan = stack.plan(site("a2", called(name)))
    assert plan.changes[at("fake_tenant.it")].gate.paths == (("size",), ("name",))
    assert not stack.apply(plan).errored
    assert sorted(fates(stack)) == sorted(["update site", *done])


def test_a_protected_object_is_renamed():
    stack = started(site("a1", called('"ann"', lifecycle="prevent_destroy = true")))
    stack.converge(site("a2", called('"bob"', lifecycle="prevent_destroy = true")))
    assert fates(stack) == ["update site", "update ann"]


@pytest.mark.parametrize(
    ("kind", "then", "now", "replaced"),
    [
        ("cert", '"1h"', '"9h"', True),
        ("cert", '"1h"', '"1h"', False),
        ("cert", "fake_loose.site.token", "fake_loose.site.token", True),
        ("cert", LETTER, LETTER, False),
        ("generic", '"1h"', '"9h"', True),
        ("loose", '"1h"', '"9h"', False),
    ],
)
def test_a_gated_credential_is_issued_anew_and_not_updated(monkeypatch, kind, then, now, replaced):
    monkeypatch.setitem(SCHEMAS.resources["managed"], f"fake_{kind}", SCHEMAS.resources["managed"]["fake_loose"])
    stack = started(site("a1", sized("it", kind, note=then)))
    stack.converge(site("a2", sized("it", kind, note=now)))
    assert ("create it" in fates(stack)) == replaced


@pytest.mark.parametrize(
    ("flag", "on", "replaced"),
    [("disable_read", True, True), ("disable_read", False, False), ("delete_all_versions", False, True)],
)
def test_an_object_that_is_never_read_or_keeps_versions_is_not_updated_either(flag, on, replaced):
    schema = BlockSchema({flag: AttributeSchema(BOOL, optional=True), "note": TEXT})
    client = Mock(schema=ResourceSchema(schema), block=Mock(prevent_destroy=False), address=at("fake_loose.it"))
    old, new = (ObjectValue({flag: on, "note": note}) for note in "ab")
    assert bool(FixedArguments(Mock(), Mock(), client, before=old, configured=new, kept=new).why_replaced()) == replaced


def test_a_shift_also_asks_where_terraform_destroys_the_object_and_renames_another():
    def tenants(names, keys):
        body = f"count = {len(names)}\n name = {json.dumps(names)}[count.index]\n note = jsonencode({{ {keys} }})"
        return f'resource "fake_tenant" "user" {{\n {body}\n}}\n'

    plan = started(tenants(["ann", "bob"], "ttl = 1, admin = true")).plan(tenants(["bob"], "ttl = 1"))
    assert errors(plan) == ["An edit has two readings"]
    assert "fake_tenant.user[1] may keep a key" in plan.diagnostics[0].detail


@pytest.mark.parametrize(("planned", "found"), [("old", "an entry of its data that is now empty"), ("", "")])
def test_an_entry_that_is_emptied_may_keep_its_value(planned, found):
    schema = BlockSchema({"data": AttributeSchema(CollectionType("map", STRING), optional=True, computed=True)})
    block = Mock(ignore_changes=[], ignore_all_changes=False, prevent_destroy=False)
    old, now, kept = (from_json(b'{"data": {"key": "%s"}}' % it.encode(), schema.type) for it in ("old", "", planned))
    client, prior = Mock(schema=ResourceSchema(schema), block=block), ResourceObject(old)
    assert leftover(Mock(), Mock(applied=""), client, configured=now, prior=prior, kept=kept, new=kept) == found


def test_a_held_object_with_data_is_not_replaced_for_a_namesake_of_another_provider():
    db = thing("loose", "db", size=1, note='"app"', depends_on="[fake_loose.app]")
    files = db + thing("loose", "app", provider="charts")
    plan = started(files).plan(files, replace=(at("fake_loose.app"),))
    assert errors(plan) == []
    assert not plan.changes[at("fake_loose.db")].destroys
