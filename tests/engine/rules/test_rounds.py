"""Rounds, on the fake cloud."""

import json
from collections import Counter

import pytest
from msgspec.structs import replace

from standfast.addresses import parse_instance as at
from standfast.addresses import parse_target
from standfast.diagnostics import Diagnostic
from standfast.engine.plan.counts import count_changes
from standfast.engine.plan.events import Started
from standfast.engine.plan.file import load_plan, save_plan
from standfast.engine.plan.json_plan import plan_json
from standfast.engine.plan.model import RULES
from standfast.language.schema.model import BlockSchema, ResourceSchema
from standfast.language.values.model import Null, ObjectValue, Unknown
from standfast.providers.interface import Reply
from standfast.review.render.plan import render_plan
from standfast.review.why.causes import why
from standfast.state.cipher import NO_ENCRYPTION
from tests.support import fake_cloud
from tests.support.fake_cloud import FakeProvider, Stack, actions, errors, fates, thing

SERVERS = thing("loose", "vm", count=2)
IDS = "toset(fake_loose.vm[*].id)"
NICS = thing("blocker", "nic", for_each=IDS, parent="each.key")
BY_INDEX = '{ for i, vm in fake_loose.vm : "k${i}" => vm if vm.id != "" }'
FIRST = {"replace": (at("fake_loose.vm[0]"),)}
HOLDER = ["A postponed object needs one that would be destroyed"]


def cluster(note="1", **arguments):
    """Its provider's endpoint is unknown whenever it changes."""
    endpoint = 'fake_loose.cluster.token == "" ? "" : fake_loose.cluster.id'
    provider = f'provider "fake" {{\n alias = "in"\n endpoint = {endpoint}\n}}\n'
    return thing("loose", "cluster", note=f'"{note}"', **arguments) + provider


def inside(name, kind="loose", **arguments):
    return thing(kind, name, provider="fake.in", **arguments)


def planning_old_ids(monkeypatch, doubted):
    """With `doubted`, the provider plans as one on the legacy SDK that forgets to change an id."""
    plan = FakeProvider.plan

    async def forgetful(self, kind, prior, *rest):
        reply = await plan(self, kind, prior, *rest)
        if doubted and not isinstance(prior.value, Null):
            reply.value["id"] = prior.value["id"]
        return replace(reply, legacy=doubted)

    monkeypatch.setattr(FakeProvider, "plan", forgetful)


def applied(files):
    stack = Stack()
    stack.converge(files)
    assert not stack.plan(files).has_changes
    return stack


def postponed(plan):
    assert not plan.errored, plan.diagnostics
    return {str(entry.address): entry.reason for entry in plan.postponed}


def reads(stack):
    started = (event for event in stack.events if isinstance(event, Started))
    return Counter(str(event.address) for event in started if event.operation in ("refresh", "read"))


def worst(plan):
    return {entry["address"]: entry["change"]["actions"] for entry in plan_json(plan)["resource_changes"]}


def test_unknown_keys_are_postponed_with_what_depends_on_them():
    files = SERVERS + NICS + thing("loose", "sum", note="length(fake_blocker.nic)")
    files += 'output "nics" { value = length(fake_blocker.nic) }'
    stack = Stack()
    plan = stack.plan(files)
    assert postponed(plan) == {"fake_blocker.nic[*]": "instance_count_unknown", "fake_loose.sum": "deferred_prereq"}
    text, document = render_plan(plan), plan_json(plan)
    assert "waits for fake_loose.vm[0].id, fake_loose.vm[1].id" in text and '= "nic"' in text
    assert "Plan: 4 to add, 0 to change, 0 to destroy. Of these, 2 only if a later round calls for it." in text
    assert document["complete"] is False and len(document["deferred_changes"]) == 2
    assert "\\u0000" not in json.dumps(document) and worst(plan)["fake_blocker.nic[*]"] == ["create"]
    assert len(stack.apply(plan).added) == 5 and stack.state.outputs["nics"].value == 2
    assert not reads(stack), "no round reads what an earlier one made"
    assert errors(Stack().plan(files, rules=())) == ["Invalid for_each argument"]


def test_a_module_with_unknown_keys_has_no_errors_for_instances_that_may_not_exist():
    inner = 'variable "x" {}\noutput "o" { value = var.x.name }\n' + thing("loose", "in", note="var.x.name")
    call = 'module "m" {\n source = "./m"\n count = fake_loose.vm[0].id == "" ? 1 : 0\n x = null\n}'
    stack, files = Stack(), {"main.tf": SERVERS + call, "m/main.tf": inner}
    assert postponed(stack.plan(files)) == {"module.m[*].fake_loose.in": "instance_count_unknown"}
    assert len(stack.converge(files).added) == 2
    assert errors(Stack().plan({**files, "m/main.tf": inner + thing("loose", "bad", size="[]")}))


def test_only_the_module_instance_with_unknown_keys_waits():
    def files(count):
        call = f'module "m" {{\n source = "./m"\n count = {count}\n}}'
        return {"main.tf": call, "m/main.tf": SERVERS + NICS + thing("loose", "z", depends_on="[fake_blocker.nic]")}

    stack = applied(files(1))
    assert list(postponed(stack.plan(files(2)))) == ["module.m[1].fake_blocker.nic[*]", "module.m[1].fake_loose.z"]
    assert len(stack.converge(files(2)).added) == 5


def test_objects_of_a_block_that_an_open_module_will_not_have_are_deleted():
    def files(note, inner):
        call = 'module "m" {\n source = "./m"\n count = length(fake_loose.n.token)\n}'
        return {"main.tf": thing("loose", "n", note=note) + call, "m/main.tf": thing("loose", "x", count=inner)}

    stack = applied(files(1, 1))
    stack.converge(files(2, 0))
    assert stack.cloud.names() == ["n"]


def test_data_sources_and_imports_may_wait_for_ids(monkeypatch):
    async def import_object(self, kind, id, identity):
        return await self.read(kind, Reply({"id": id, "name": ""}), None)

    monkeypatch.setattr(FakeProvider, "import_object", import_object, raising=False)
    stack = Stack()
    stack.cloud.create("fake_loose", dict.fromkeys(["parent", "link", "label", "note", "size"]) | {"name": "old"}, None)
    files = SERVERS + f'data "fake_lookup" "d" {{\n for_each = {IDS}\n key = each.key\n}}\n' + thing("loose", "old")
    files += 'import {\n to = fake_loose.old\n id = length(data.fake_lookup.d) == 2 ? "id-1" : "none"\n}'
    plan = stack.plan(files)
    assert postponed(plan) == {
        "data.fake_lookup.d[*]": "instance_count_unknown",
        "fake_loose.old": "resource_config_unknown",
    }
    assert count_changes(plan).worst_case().imports == 1
    assert stack.apply(plan).imported == [at("fake_loose.old")] and stack.cloud.names() == ["old", "vm", "vm"]
    assert not stack.plan(files).has_changes


def test_what_no_round_can_make_known_is_an_error_at_once():
    assert errors(Stack().plan(SERVERS + thing("loose", "a", count="length(uuid())"))) == ["Invalid count argument"]
    assert errors(Stack().plan(thing("loose", "a", note='"needs crd"'))) == ["A round makes no progress"]
    stack = Stack()
    outcome = stack.apply(stack.plan(SERVERS + thing("loose", "a", note='"needs crd"')))
    assert errors(outcome) == ["A round makes no progress"] and len(stack.state.objects) == 2


def test_nothing_is_destroyed_for_a_deferral_that_nothing_would_end():
    stack, custom = applied(thing("loose", "old")), {"note": '"needs crd"'}
    definition = thing("blocker", "crd")
    assert errors(stack.plan(definition + thing("loose", "a", **custom))) == ["A postponed object may never be planned"]
    assert postponed(stack.plan(thing("loose", "crd") + thing("loose", "a", **custom)))
    stack.converge(definition + thing("loose", "a", depends_on="[fake_blocker.crd]", **custom))
    assert sorted(stack.cloud.names()) == ["a", "crd"]


def test_a_destroy_does_without_an_unknown_timeout_but_not_without_an_endpoint(monkeypatch):
    settings = BlockSchema(dict.fromkeys(["endpoint", "connect_timeout"], fake_cloud.TEXT))
    monkeypatch.setattr(fake_cloud, "SCHEMAS", replace(fake_cloud.SCHEMAS, provider=settings))
    stack = applied(thing("loose", "app"))
    files = thing("loose", "app") + thing("loose", "new", provider="fake.other")
    files += 'provider "fake" { alias = "other" }\nprovider "fake" { %s = fake_loose.new.id }\n'
    assert errors(stack.plan(files % "endpoint", mode="destroy")) == ["Provider configuration unknown"]
    stack.converge(files % "connect_timeout", mode="destroy")
    assert not stack.state.objects and not stack.cloud.names()


def test_an_unknown_timeout_postpones_nothing_unless_the_provider_refuses_it(monkeypatch):
    settings = BlockSchema(dict.fromkeys(["endpoint", "connect_timeout"], fake_cloud.TEXT))
    monkeypatch.setattr(fake_cloud, "SCHEMAS", replace(fake_cloud.SCHEMAS, provider=settings))

    def files(note):
        provider = 'provider "fake" {\n alias = "in"\n connect_timeout = fake_loose.limit.token\n}\n'
        return provider + thing("loose", "limit", note=note) + inside("app", note=note)

    async def refusing(self, config):
        return Reply(diagnostics=[Diagnostic("unknown")] * isinstance(config["connect_timeout"], Unknown))

    stack = applied(files(1))
    assert actions(stack.plan(files(2))) == {"fake_loose.limit": "update", "fake_loose.app": "update"}
    stack.converge(files(2))
    monkeypatch.setattr(FakeProvider, "configure", refusing)
    assert postponed(stack.plan(files(3))) == {"fake_loose.app": "provider_config_unknown"}
    stack.converge(files(3))
    assert fates(stack) == ["update limit", "update app"]


def test_a_provider_that_uses_a_timestamp_plans_in_one_round():
    files = 'provider "fake" { endpoint = uuid() == "" ? "x" : null }\n' + SERVERS
    assert not Stack().plan(files).postponed


def test_a_deferred_instance_waits_for_its_sibling():
    block = thing("loose", "all", for_each='{ crd = null, cr = "needs crd" }', note="each.value")
    block = block.replace('name = "all"', "name = each.key")
    assert postponed(Stack().plan(block)) == {'fake_loose.all["cr"]': "absent_prereq"}
    assert fates(applied(block)) == ["create crd", "create cr"]
    assert errors(Stack().plan(block, rules=())) == ["no such kind"]


def test_creates_through_unknown_settings_stay_in_one_round_and_reads_do_not():
    assert not Stack().plan(cluster() + inside("app")).postponed
    files = cluster() + 'data "fake_lookup" "d" {\n provider = fake.in\n key = "k"\n}'
    assert postponed(Stack().plan(files)) == {"data.fake_lookup.d": "provider_config_unknown"}
    applied(files)


def test_a_provisional_plan_is_shown_and_nothing_of_it_is_kept():
    stack = applied(cluster() + inside("app", note='"a"') + inside("db"))
    stack.cloud.named("app")["note"] = "drifted"
    plan = stack.plan(cluster("2") + inside("app", note='"a"') + inside("db"))
    assert [(entry.provisional, entry.expected.action) for entry in plan.postponed] == [
        (True, "update"),
        (True, "no-op"),
    ]
    assert plan.prior.objects[at("fake_loose.app")] == stack.state.objects[at("fake_loose.app")] and not plan.drift
    assert "provisional plan: no change" in render_plan(plan)
    stack.apply(plan, "saved")
    assert fates(stack) == ["update cluster", "update app"]
    assert reads(stack) == {"fake_loose.app": 1, "fake_loose.db": 1}


def test_an_error_in_a_provisional_plan_only_postpones():
    stack = applied(cluster() + inside("app"))
    stack.cloud.refuse = lambda operation, name: (operation, name) == ("read", "app")
    plan = stack.plan(cluster("2") + inside("app"))
    assert postponed(plan) == {"fake_loose.app": "provider_config_unknown"} and not plan.postponed[0].provisional
    assert errors(stack.apply(plan)) == ["the read failed"], "with known settings an error is an error"


def test_what_was_inside_a_replaced_cluster_is_made_again_and_a_removed_object_goes_first():
    stack = applied(cluster() + inside("app") + inside("old"))
    stack.converge(cluster(size=2) + inside("app"))
    assert fates(stack) == ["delete old", "delete cluster", "create cluster", "create app"]
    stack.converge(cluster(size=2) + inside("app"), mode="destroy")
    assert not stack.cloud.objects


def test_a_postponed_list_shifts_in_its_own_round():
    def files(note, *names):
        users = inside("u", "named", count=len(names)).replace('name = "u"', f"name = {json.dumps(names)}[count.index]")
        return cluster(note) + users

    stack = applied(files("1", "alice", "bob", "carol"))
    stack.converge(files("2", "alice", "carol"))
    assert fates(stack) == ["update cluster", "delete bob"]


def test_a_removed_object_is_deleted_before_its_provider_leads_elsewhere():
    stack = applied(cluster() + inside("old"))
    assert not stack.plan(cluster("2")).postponed
    stack.converge(cluster("2"))
    assert fates(stack) == ["delete old", "update cluster"]


def test_a_destroy_and_a_refresh_read_nothing_through_unknown_settings():
    files = cluster() + inside("app")
    stack = applied(files)
    stack.cloud.vanish(1)
    assert [d.summary for d in stack.plan(files, mode="refresh-only").diagnostics] == [
        "Some objects were not refreshed"
    ]
    stack.converge(files, mode="destroy")
    assert not stack.state.objects


@pytest.mark.parametrize("nics", [NICS, thing("blocker", "nic", for_each=BY_INDEX, parent="each.value.id")])
def test_a_holder_goes_first_if_the_id_is_its_key_or_forces_replacement(nics, tmp_path):
    stack = applied(SERVERS + nics)
    save_plan(stack.plan(SERVERS + nics, **FIRST), tmp_path / "plan", NO_ENCRYPTION)
    plan = load_plan(tmp_path / "plan").plan
    assert sorted(actions(plan).values()) == ["delete", "replace"]
    assert "goes first: " in render_plan(plan) and "it has 2 objects now" in render_plan(plan)
    assert not stack.apply(plan, "saved").errored
    assert fates(stack) == ["delete nic", "delete vm", "create vm", "create nic"]


def test_any_other_holder_stops_the_plan_and_each_way_out_works():
    users = thing("loose", "user", for_each=BY_INDEX, link="each.value.id")
    stack = applied(SERVERS + users)
    plan = stack.plan(SERVERS + users, **FIRST)
    assert (
        errors(plan) == HOLDER and "standfast apply '-target=fake_loose.vm[0]' '-replace=" in plan.diagnostics[0].detail
    )
    for first in (
        {"mode": "destroy", "targets": (parse_target('fake_loose.user["k0"]'),)},
        {"targets": (parse_target("fake_loose.vm[0]"),), **FIRST},
    ):
        twin = stack.clone()
        twin.converge(SERVERS + users, **first)
        twin.converge(SERVERS + users, **({} if "replace" in first else FIRST))
        assert twin.cloud.names() == ["user", "user", "vm", "vm"]
    stack.converge(thing("loose", "vm", "create_before_destroy = true", count=2) + users, **FIRST)
    assert fates(stack) == ["create vm", "update user", "delete vm"]


def test_a_protected_holder_is_not_destroyed():
    files = SERVERS + thing("blocker", "nic", "prevent_destroy = true", for_each=IDS, parent="each.key")
    assert errors(applied(files).plan(files, **FIRST)) == ["Instance cannot be destroyed"]


def test_a_holder_of_a_name_that_comes_back_stays():
    files = thing("named", "db") + cluster(link="fake_named.db.id") + inside("user", parent="fake_named.db.name")
    stack = applied(files)
    stack.converge(files, replace=(at("fake_named.db"),))
    assert "delete user" not in fates(stack)


def test_a_holder_that_is_replaced_in_any_case_goes_first():
    def files(size):
        return (
            thing("named", "db")
            + cluster(link="fake_named.db.id")
            + inside("user", "blocker", parent="fake_named.db.name", size=size)
        )

    stack = applied(files(1))
    stack.converge(files(2), replace=(at("fake_named.db"),))
    assert fates(stack)[:2] == ["delete user", "delete db"]


def test_a_holder_of_one_that_goes_first_stays_if_the_name_comes_back():
    files = thing("loose", "vm") + cluster(link="fake_loose.vm.id") + inside("db", "named", parent="fake_loose.vm.id")
    files += thing("loose", "user", parent="fake_named.db.name")
    stack = applied(files)
    stack.converge(files, replace=(at("fake_loose.vm"),))
    assert fates(stack)[0] == "delete db" and "delete user" not in fates(stack)


def test_a_removed_holder_goes_first_though_its_provider_has_no_stored_settings():
    before = (
        thing("loose", "vm")
        + 'provider "fake" { alias = "in" }\n'
        + inside("nic", "blocker", parent="fake_loose.vm.id")
    )
    stack = applied(before)
    stack.converge(cluster())
    assert stack.cloud.names() == ["cluster"]


def test_a_conditional_replacement_waits_so_that_its_holders_need_not_go():
    def files(note):
        vms = thing("loose", "vm", count=2, size="length(fake_loose.net.token)")
        return thing("loose", "net", note=note) + vms + NICS

    stack = applied(files(1))
    stack.converge(files(2))
    assert fates(stack) == ["update net"]
    stack.converge(files(22))
    assert Counter(fates(stack)) == {"update net": 1, "delete nic": 2, "delete vm": 2, "create vm": 2, "create nic": 2}


def test_a_postponed_object_is_replaced_for_a_value_that_is_made_anew_and_reads_the_same():
    files = (
        thing("loose", "db", note='"a"')
        + cluster(link="fake_loose.db.id")
        + inside("job", size="parseint(substr(md5(fake_loose.db.token), 0, 4), 16)")
    )
    stack = applied(files)
    stack.converge(files, replace=(at("fake_loose.db"),))
    assert fates(stack)[-2:] == ["delete job", "create job"]


def test_a_write_only_argument_is_in_no_plan(monkeypatch):
    schema = ResourceSchema(
        BlockSchema(fake_cloud.OBJECT.attributes | {"secret": replace(fake_cloud.TEXT, write_only=True)})
    )
    monkeypatch.setitem(fake_cloud.SCHEMAS.resources["managed"], "fake_blocker", schema)
    plan = Stack().plan(SERVERS + thing("blocker", "nic", for_each=IDS, secret='upper("hush")'))
    assert plan.postponed and "HUSH" not in render_plan(plan) + json.dumps(plan_json(plan))


def sized(count, lifecycle=None, **arguments):
    return thing("loose", "n", note=count) + thing("loose", "node", lifecycle, count="fake_loose.n.token", **arguments)


def test_how_far_each_approval_goes():
    stack = applied(sized(2))
    plan = stack.plan(sized(1))
    assert worst(plan)["fake_loose.node[1]"] == ["delete", "create"] and count_changes(plan).worst_case().destroy == 2
    assert {each.name for each in why(plan).findings if "delete" in each.possible_actions} == {
        "fake_loose.node[0]",
        "fake_loose.node[1]",
    }
    assert errors(stack.clone().apply(plan, "saved")) == ["A later round needs a new plan"]
    assert not stack.clone().apply(stack.plan(sized(3, label='"x"')), "saved").errored
    assert stack.clone().apply(stack.plan(sized(3)), "prompt").pending is None
    assert actions(stack.clone().apply(plan, "prompt").pending) == {"fake_loose.node[1]": "delete"}
    stack.apply(plan)
    assert fates(stack) == ["update n", "delete node"]


def test_nothing_fires_twice_and_a_postponed_replace_fires_once():
    files = sized(2) + thing("loose", "stamp", note="uuid()") + thing("loose", "once")
    stack = Stack()
    stack.converge(files)
    plan = stack.plan(files.replace("note = 2", "note = 3"), replace=(at("fake_loose.once"), at("fake_loose.node[0]")))
    assert not plan.diagnostics and not stack.apply(plan).diagnostics
    assert sorted(fates(stack)) == ["create node"] * 2 + [
        "create once",
        "delete node",
        "delete once",
        "update n",
        "update stamp",
    ]


def test_a_target_with_unknown_keys_is_applied_and_no_more():
    stack = Stack()
    stack.converge(sized(3) + SERVERS, targets=(parse_target("fake_loose.node[1]"),))
    assert set(map(str, stack.state.objects)) == {"fake_loose.n", "fake_loose.node[1]"}


def test_a_trigger_reaches_a_later_round_and_outlives_a_failure():
    lifecycle = "replace_triggered_by = [fake_loose.n]"
    stack = applied(sized(1, lifecycle))
    stack.cloud.refuse = lambda operation, name: (operation, name) == ("read", "node")
    assert stack.apply(stack.plan(sized(2, lifecycle))).errored
    stack.cloud.refuse = lambda operation, name: False
    assert actions(stack.plan(sized(2, lifecycle))) == {"fake_loose.node[0]": "replace", "fake_loose.node[1]": "create"}


@pytest.mark.parametrize("id_follows", [True, False])
def test_an_id_that_is_an_argument_is_unknown_when_that_changes(monkeypatch, id_follows):
    plan, apply = FakeProvider.plan, FakeProvider.apply

    async def forgetful(self, kind, prior, *rest):
        reply = await plan(self, kind, prior, *rest)
        if not isinstance(prior.value, Null):
            reply.value["id"] = prior.value["id"]
        return replace(reply, legacy=True)

    async def lenient(self, kind, *rest):
        reply = await apply(self, kind, *rest)
        if kind == "fake_tenant" and not id_follows:
            reply.value["id"] = self.cloud.objects[1]["id"] = "a"
        return replace(reply, legacy=True)

    def files(name):
        users = thing("grant", "user", parent="fake_tenant.t.id")
        users += thing("loose", "watcher", "replace_triggered_by = [fake_tenant.t.id]")  # Terraform never fires this.
        return f'resource "fake_tenant" "t" {{ name = "{name}" }}\n' + users

    monkeypatch.setattr(FakeProvider, "plan", forgetful)
    monkeypatch.setattr(FakeProvider, "apply", lenient)
    stack = applied(files("a"))
    assert list(actions(stack.plan(files("b"), rules=RULES - {"rounds"}))) == ["fake_tenant.t"]
    stack.converge(files("b"))
    assert fates(stack) == ["delete user", "update a", "create user"]
    assert not stack.plan(files("b")).has_changes
    hop = thing("loose", "hop", note="fake_tenant.t.id")
    for guarded in ("prevent_destroy = true", "replace_triggered_by = [fake_loose.hop]"):
        more = hop + thing("loose", "db", guarded, parent="fake_tenant.t.id")
        stack = applied(files("a") + more)
        assert actions(stack.plan(files("b") + more)) == {"fake_tenant.t": "update"}, "as in Terraform"
    script = 'provisioner "local-exec" {\n when = destroy\n command = "true"\n}\n'
    more = f'resource "terraform_data" "script" {{\n triggers_replace = fake_tenant.t.id\n{script}}}\n'
    assert actions(applied(files("a") + more).plan(files("b") + more)) == {"fake_tenant.t": "update"}
    stack = applied(files("a").replace('name = "a"', '\n name = "a"\n note = "a"\n'))
    edited = files("a").replace('name = "a"', '\n name = "a"\n note = "b"\n')
    assert actions(stack.plan(edited)) == {"fake_tenant.t": "update"}, "the name stays, so the id does"


@pytest.mark.parametrize(
    ("user", "doubted"),
    [
        (thing("loose", "user", note="fake_tenant.t.id"), True),
        (thing("grant", "user", parent="fake_tenant.t.id"), True),
        ('resource "terraform_data" "user" { triggers_replace = fake_tenant.t.id }\n', True),
        (thing("loose", "user", parent="fake_tenant.t.id", size="length(fake_tenant.t.name)"), True),
        (thing("loose", "user", parent="fake_tenant.t.id"), False),
        (thing("loose", "user", count='fake_tenant.t.id == "" ? 0 : 1'), False),
        (
            thing("loose", "hop", note="fake_tenant.t.id")
            + thing("loose", "user", size="length(fake_loose.hop.token)"),
            False,
        ),
    ],
)
def test_an_id_stays_known_if_it_would_cost_an_object_that_terraform_keeps(monkeypatch, user, doubted):
    def files(name):
        return f'resource "fake_tenant" "t" {{ name = "{name}" }}\n' + user

    planning_old_ids(monkeypatch, True)
    plan = applied(files("a")).plan(files("bb"))
    assert plan.changes[at("fake_tenant.t")].id_doubted == doubted
    assert doubted or (actions(plan), plan.postponed) == ({"fake_tenant.t": "update"}, [])


@pytest.mark.parametrize(("edited", "doubted"), [(["note"], False), (["link"], False), (["note", "link"], True)])
def test_of_several_arguments_that_equal_the_id_all_must_change(monkeypatch, edited, doubted):
    plan = FakeProvider.plan

    async def legacy(*arguments):
        return replace(await plan(*arguments), legacy=True)

    def files(changed):
        return thing(
            "loose", "mount", **{name: '"other"' if name in changed else '"id-1"' for name in ("note", "link")}
        )

    monkeypatch.setattr(FakeProvider, "plan", legacy)
    stack = applied(thing("loose", "mount"))
    stack.converge(files([]))
    assert stack.plan(files(edited)).changes[at("fake_loose.mount")].id_doubted == doubted


@pytest.mark.parametrize(
    "drawn", ["local.drawn", "local.text", "local.both.id", "module.m.given", "module.m.own", "module.each.a.given"]
)
def test_every_round_writes_the_same_value_of_a_name_that_calls_uuid(drawn):
    files = SERVERS + 'locals { drawn = "${uuid()}${fake_loose.vm[0].id}" }\n'
    files += 'module "m" {\n source = "./m"\n given = uuid()\n}\n'
    files += 'module "each" {\n source = "./each"\n for_each = { a = uuid() }\n given = each.value\n}\n'
    files += 'locals {\n form = "$${uuid()}"\n text = templatestring(local.form, {})\n'
    files += ' both = { id = uuid(), set = toset([sensitive(uuid()), "a"]), found = fileexists("absent") }\n}\n'
    files += thing("loose", "now", note=drawn) + thing("loose", "later", count=f"length({IDS}) - 1", note=drawn)
    module = 'variable "given" {}\noutput "given" { value = var.given }\noutput "own" { value = uuid() }\n'
    stack, notes = Stack(), set()
    for _ in range(2):
        plan = stack.plan({"main.tf": files, "m/main.tf": module, "each/main.tf": module}, **FIRST if notes else {})
        assert plan.postponed and not stack.apply(plan).errored
        notes |= {stack.cloud.named(name)["note"] for name in ("now", "later")}
    assert len(notes) == 2, "one for each apply"


@pytest.mark.parametrize("lease", [b"", b"lease"])
def test_every_round_writes_the_same_ephemeral_value_unless_its_lease_has_ended(monkeypatch, lease):
    opened, written, apply = [], [], FakeProvider.apply

    async def open_ephemeral(self, kind, config):
        opened.append(kind)
        return Reply(ObjectValue(key=config["key"], value=f"password-{len(opened)}"), lease)

    async def close_ephemeral(self, kind, private):
        return Reply()

    async def noting(self, kind, prior, planned, config, meta):
        written.extend([config["link"]] if isinstance(config["link"], str) else [])
        return await apply(self, kind, prior, planned, ObjectValue({**config, "link": config["parent"]}), meta)

    async def planning(self, kind, prior, proposed, *rest):
        return await plan(self, kind, prior, ObjectValue({**proposed, "link": proposed["parent"]}), *rest)

    plan, attributes = FakeProvider.plan, fake_cloud.OBJECT.attributes
    schema = ResourceSchema(BlockSchema(attributes | {"link": replace(attributes["link"], write_only=True)}))
    monkeypatch.setitem(fake_cloud.SCHEMAS.resources["managed"], "fake_user", schema)
    monkeypatch.setitem(fake_cloud.SCHEMAS.resources, "ephemeral", fake_cloud.SCHEMAS.resources["data"])
    calls = {"open_ephemeral": open_ephemeral, "close_ephemeral": close_ephemeral, "apply": noting, "plan": planning}
    for name, call in calls.items():
        monkeypatch.setattr(FakeProvider, name, call, raising=False)
    files = SERVERS + 'ephemeral "fake_lookup" "p" {}\n' + thing("user", "now", link="ephemeral.fake_lookup.p.value")
    Stack().converge(files + thing("user", "later", for_each=IDS, link="ephemeral.fake_lookup.p.value"))
    assert len(written) == 3 and len(set(written)) == (2 if lease else 1)


def test_an_error_under_unknown_settings_is_met_again_with_the_real_ones(monkeypatch):
    async def picky(self, config):
        return Reply(diagnostics=[Diagnostic("no route to localhost")] * isinstance(config["endpoint"], Unknown))

    monkeypatch.setattr(FakeProvider, "configure", picky)
    assert fates(applied(cluster() + inside("app"))) == ["create cluster", "create app"]


def guard(kind, condition):
    return f'\n{kind} {{\n condition = {condition}\n error_message = "no"\n}}\n'


@pytest.mark.parametrize(
    ("name", "lifecycle", "size", "error"),
    [
        ("db", "prevent_destroy = true", 2, "Instance cannot be destroyed"),
        ("db", guard("postcondition", 'self.name == "x"'), 1, "Resource postcondition failed"),
        ("new", guard("precondition", 'fake_loose.cluster.note == "1"'), 1, "Resource precondition failed"),
    ],
)
def test_a_guard_on_a_postponed_object_stops_the_plan_before_anything_is_destroyed(name, lifecycle, size, error):
    stack = applied(cluster() + inside("db", size=1) + thing("loose", "backup"))
    assert errors(stack.plan(cluster("2") + thing("loose", name, lifecycle, provider="fake.in", size=size))) == [error]


@pytest.mark.parametrize("link", ["null", "fake_tenant.t.name"])
def test_a_child_that_is_replaced_goes_before_its_parent_is_renamed(link):
    def files(note, name):
        parent = f'resource "fake_tenant" "t" {{ name = "{name}" }}\n'
        return cluster(note, link=link) + parent + inside("grant", parent="fake_tenant.t.name") + inside("other")

    stack = applied(files("1", "a"))
    stack.converge(files("2", "b"))
    assert [fate for fate in fates(stack) if fate != "update cluster"] == ["delete grant", "update a", "create grant"]


@pytest.mark.parametrize("doubted", [False, True])
def test_so_does_one_that_is_gated_on_that_name_unless_only_we_doubt_it(monkeypatch, doubted):
    def files(note, name):
        parent = f'resource "fake_tenant" "t" {{ name = "{name}" }}\n'
        return cluster(note, link="fake_tenant.t.name") + parent + inside("grant", parent="fake_tenant.t.id")

    planning_old_ids(monkeypatch, doubted)
    stack = applied(files("1", "a"))
    assert actions(stack.plan(files("2", "b"))).get("fake_loose.grant") == (None if doubted else "delete")
    if not doubted:
        stack.converge(files("2", "b"))
        assert fates(stack)[0] == "delete grant" and fates(stack)[3:] == ["create grant"]


class TestAHolderWithNoStoredSettings:
    """Its provider is now configured from a new object, so it has no provisional plan."""

    def files(self, label, kind, **arguments):
        provider = f'provider "fake" {{\n alias = "in"\n endpoint = fake_loose.{label}.id\n}}\n'
        held = {name: text.replace("HOME", f"fake_loose.{label}.id") for name, text in arguments.items()}
        return thing("loose", label) + provider + inside("base") + inside("holder", kind, **held)

    @pytest.mark.parametrize(
        ("kind", "old", "new"),
        [
            ("blocker", {"parent": "HOME"}, {"parent": "HOME"}),
            ("user", {"link": "HOME"}, {"link": "HOME", "size": "1"}),
        ],
    )
    def test_it_goes_first_if_its_provider_would_replace_it(self, kind, old, new):
        stack = applied(self.files("a", kind, **old))
        stack.converge(self.files("b", kind, **new))
        assert fates(stack)[:3] == ["create b", "delete holder", "delete a"] and "create holder" in fates(stack)

    def test_a_value_from_another_postponed_object_is_no_reason(self):
        arguments = {"link": "HOME", "parent": "fake_loose.base.id"}
        plan = applied(self.files("a", "loose", **arguments)).plan(self.files("b", "loose", **arguments))
        assert actions(plan) == {"fake_loose.a": "delete", "fake_loose.b": "create"}


@pytest.mark.parametrize("named_now", [True, False])
@pytest.mark.parametrize("another_list", [False, True])
def test_a_row_that_is_partly_postponed_shifts_whole(named_now, another_list):
    def files(note, *names):
        rows = f"locals {{ names = {json.dumps(names)} }}\n"
        keys = thing("loose", "key", count="length(local.names)")
        users = inside("u", "named", count="length(local.names)", link="fake_loose.key[count.index].id")
        for label in ("u", "key")[: 1 + named_now]:
            keys, users = (b.replace(f'name = "{label}"', "name = local.names[count.index]") for b in (keys, users))
        teams = thing("named", "t", count=len(names)).replace('"t"\n', f"upper({json.dumps(names)}[count.index])\n")
        return cluster(note) + rows + keys + users + teams * another_list

    stack = applied(files("1", "alice", "bob", "carol"))
    key = stack.state.objects[at("fake_loose.key[2]")].attributes
    stack.converge(files("2", "bob", "carol"))
    assert ("delete ALICE" in fates(stack)) == another_list
    others = [fate for fate in fates(stack) if fate != "delete ALICE"]
    assert others == ["update cluster", "delete alice", "delete alice" if named_now else "delete key"]
    assert stack.state.objects[at("fake_loose.key[1]")].attributes == key


@pytest.mark.parametrize(
    ("count", "label", "said"),
    [
        ("1", '"A"', "An object changed during the apply"),
        ("1", '"B"', "A later round needs a new plan"),
        ("fake_loose.cluster.token", '"A"', "A later round needs a new plan"),
    ],
)
def test_a_file_that_is_edited_after_the_plan_reaches_no_postponed_object(tmp_path, count, label, said):
    (path := tmp_path / "policy").write_text("reviewed")
    app = inside("app", count=count, note=f'file("{path}")', label='"A"')
    stack = applied(cluster() + app)
    plan = stack.plan(cluster("2") + app.replace('"A"', label))
    path.write_text("edited")
    assert [each.summary for each in stack.apply(plan, "saved").diagnostics] == [said]
    assert fates(stack) == ["update cluster"]


class TestChangedFiles:
    def files(self, path, release, argument="note"):
        upload = thing(
            "loose", "upload", label=f'"R{release}"', depends_on="[fake_loose.build]", **{argument: f'file("{path}")'}
        )
        return thing("loose", "build", note=release) + upload + thing("loose", "after", note="fake_loose.upload.label")

    def rebuilding(self, tmp_path, argument="note"):
        path = tmp_path / "package"
        path.write_text("1")
        stack = applied(self.files(path, 1, argument))
        stack.cloud.refuse = lambda *write: write == ("update", "build") and not path.write_text("22")
        return stack, path, stack.plan(self.files(path, 2, argument))

    def test_the_object_and_what_waits_for_it_get_another_round(self, tmp_path):
        stack, path, plan = self.rebuilding(tmp_path)
        assert not stack.apply(plan, "saved").errored
        assert fates(stack) == ["update build", "update upload", "update after"]
        assert not stack.plan(self.files(path, 2)).has_changes

    def test_a_file_that_changed_before_the_apply_is_still_an_error(self, tmp_path):
        stack, path, plan = self.rebuilding(tmp_path)
        stack.cloud.refuse = lambda *_: False
        path.write_text("edited")
        assert errors(stack.apply(plan)) == ["The final plan differs from the approved one"]

    def test_it_gets_no_more_than_its_announced_action(self, tmp_path):
        stack, _, plan = self.rebuilding(tmp_path, "size")
        assert errors(stack.apply(plan)) == ["The plan does not allow this"] and fates(stack) == ["update build"]
