import asyncio

import pytest
from msgspec.structs import replace

from standfast.addresses import parse_instance as at
from standfast.diagnostics import Error
from standfast.engine.plan.counts import count_changes
from standfast.engine.plan.json_plan import plan_json
from standfast.engine.plan.model import RULES
from standfast.language.schema.model import AttributeSchema, BlockSchema
from standfast.language.values.model import Null, ObjectValue, Unknown
from standfast.language.values.types import STRING
from standfast.providers.interface import Reply
from tests.support import fake_cloud
from tests.support.fake_cloud import OBJECT, FakeProvider, Stack, actions, fates, thing

VM, NIC = at("fake_loose.vm"), at("fake_clinger.nic")


def said(outcome):
    return [(d.severity, d.summary, d.address) for d in outcome.diagnostics]


def planned(files, **options):
    stack = Stack()
    stack.converge(files)
    return stack, stack.plan(files, **{"replace": (VM,), **options})


def announced(plan):
    return {str(a): list(map(str, change.restored_with)) for a, change in plan.changes.items() if change.restored_with}


def after_the_parent(monkeypatch, name, answer):
    """Once something is deleted, reads of the object give `answer(seconds since the first of them, true reply)`."""
    read, first = FakeProvider.read, []

    async def patched(self, kind, current, meta):
        reply = await read(self, kind, current, meta)
        if not current.value["name"].startswith(name) or all(call != "delete" for call, _ in self.cloud.log):
            return reply
        first.append(asyncio.get_running_loop().time())
        return await answer(first[-1] - first[0], reply)

    monkeypatch.setattr(FakeProvider, "read", patched)
    return first


def rebuild(files, **options):
    stack = Stack()
    stack.converge(files.partition("# later\n")[0])
    stack.converge(files)
    plan = stack.plan(files, replace=(VM,), **options)
    return stack, plan, stack.apply(plan)


def test_children_come_back_down_a_chain_of_names():
    nic = thing("clinger", "nic", parent="fake_loose.vm.name")
    _, plan, outcome = rebuild(thing("loose", "vm") + nic + thing("clinger", "ip", parent="fake_clinger.nic.name"))
    assert plan.changes[NIC].restored_with == (VM,)
    assert outcome.restored == [NIC, at("fake_clinger.ip")]


def test_a_chain_of_plain_strings_comes_back_in_order():
    files = thing("loose", "vm") + thing("clinger", "nic", parent="fake_loose.vm.name") + "# later\n"
    stack, _, outcome = rebuild(files + thing("clinger", "ip", parent='"nic"'))
    assert not outcome.errored
    assert fates(stack) == ["delete vm", "create vm", "create nic", "create ip"]


def test_under_create_before_destroy_the_child_comes_back_after_the_old_parent_goes():
    vm = thing("loose", "vm", lifecycle="create_before_destroy = true")
    stack, _, _ = rebuild(vm + thing("clinger", "nic", parent="fake_loose.vm.name"))
    assert fates(stack) == ["create vm", "delete vm", "create nic"]


def test_a_parent_made_again_at_another_address_counts_as_replaced():
    stack, nic = Stack(), thing("clinger", "nic", parent='"vm"')
    stack.converge(thing("loose", "vm"))
    stack.converge(thing("loose", "vm") + nic)
    stack.converge(thing("loose", "vm").replace('"vm" {', '"server" {') + nic)
    assert fates(stack) == ["delete vm", "create vm", "create nic"]


def test_so_does_one_that_a_failed_change_to_for_each_left_beside_its_successor():
    stack, nic = Stack(), thing("clinger", "nic", parent='"vm"', depends_on="[fake_loose.vm]")
    stack.converge(thing("loose", "vm", count=1) + nic)
    files = thing("loose", "vm", for_each="{ a = 1 }") + nic
    stack.cloud.refuse = lambda operation, name: operation == "delete"
    assert stack.apply(stack.plan(files, rules=())).errored
    stack.cloud.refuse = lambda operation, name: False
    stack.converge(files)
    assert fates(stack) == ["delete vm", "create nic"]


def test_one_read_that_finds_nothing_is_not_enough():
    stack, files = Stack(), thing("loose", "vm") + thing("loose", "nic", parent="fake_loose.vm.name")
    stack.converge(files)
    plan = stack.plan(files, replace=(VM,), rules=["vanished"])
    stack.cloud.hidden_reads = 1
    stack.apply(plan)
    assert fates(stack) == ["delete vm", "create vm"]


def test_a_new_id_updates_its_users_but_never_replaces_them():
    files = thing("loose", "vm") + thing("clinger", "nic", parent="fake_loose.vm.name")
    files += thing("loose", "user", link="fake_clinger.nic.id") + thing("loose", "child", parent="fake_clinger.nic.id")
    stack, _, outcome = rebuild(files)
    assert said(outcome) == [("warning", "Another apply is needed", "fake_loose.child")]
    assert fates(stack) == ["delete vm", "create vm", "create nic", "update user"]
    assert actions(stack.plan(files)) == {"fake_loose.child": "replace"}


def test_a_protected_child_gets_a_warning_and_is_not_made_again():
    nic = thing("clinger", "nic", parent="fake_loose.vm.name", lifecycle="prevent_destroy = true")
    stack, plan, _ = rebuild(thing("loose", "vm") + nic)
    assert [d.summary for d in plan.diagnostics] == ["A protected object may be lost"]
    assert fates(stack) == ["delete vm", "create vm"]


def test_a_lost_childs_provisioner_is_not_run_unasked():
    script = ' provisioner "local-exec" { command = "wipe" }\n}'
    nic = thing("clinger", "nic", parent="fake_loose.vm.name").replace("}", script)
    stack, plan, _ = rebuild(thing("loose", "vm") + nic)
    assert [d.summary for d in plan.diagnostics] == ["An object with a provisioner may be lost"]
    assert fates(stack) == ["delete vm", "create vm"]
    assert actions(stack.plan(thing("loose", "vm") + nic)) == {"fake_clinger.nic": "create"}


def test_an_object_that_names_two_ancestors_comes_back_after_both():
    stack, files = Stack(), ""
    for block in [
        thing("loose", "vm"),
        thing("clinger", "nic", parent='"vm"'),
        thing("clinger", "ip", parent='"nic"', note='"vm"'),
    ]:
        stack.converge(files := files + block)
    stack.converge(files, replace=(VM,))
    assert fates(stack) == ["delete vm", "create vm", "create nic", "create ip"]


def test_a_new_object_that_no_read_has_found_is_warned_of_and_not_made_twice():
    stack, vm = Stack(), thing("loose", "vm", lifecycle="create_before_destroy = true")
    stack.converge(vm)
    plan = stack.plan(vm + thing("loose", "nic", parent="fake_loose.vm.name"), replace=(VM,))
    stack.cloud.hidden_reads = 100
    assert {d.summary for d in stack.apply(plan).diagnostics} == {"A new object may be lost"}
    assert sorted(fates(stack)) == ["create nic", "create vm", "delete vm"]


FAMILY = thing("loose", "vm") + thing("clinger", "nic", parent="fake_loose.vm.name")
SURVIVOR = thing("loose", "vm") + thing("loose", "nic", parent="fake_loose.vm.name", note='"a"', label='"A"')


@pytest.mark.parametrize(
    "reference",
    ["fake_loose.vm[count.index].name", "element(fake_loose.vm.*.name, count.index)", "local.names[count.index]"],
)
def test_an_instance_has_its_own_parent(reference):
    files = thing("loose", "vm", count=3).replace('name = "vm"', 'name = "vm-${count.index}"')
    files += thing("clinger", "nic", count=3, parent=reference) + "locals { names = fake_loose.vm[*].name }"
    _, plan = planned(files, replace=(at("fake_loose.vm[1]"),))
    assert announced(plan) == {"fake_clinger.nic[1]": ["fake_loose.vm[1]"]}


def test_parents_of_one_name_are_told_apart_by_key():
    files = thing("loose", "vm", count=2) + thing("loose", "nic", count=2, parent="fake_loose.vm[count.index].name")
    _, plan = planned(files, replace=(at("fake_loose.vm[1]"),))
    assert announced(plan) == {"fake_loose.nic[1]": ["fake_loose.vm[1]"]}


@pytest.mark.parametrize(
    ("other", "is_child"),
    [
        (thing("loose", "x", note='"${fake_loose.vm.name}/secret"'), True),
        (thing("loose", "x", note='"vm/secret"'), True),
        (thing("loose", "x", note='"${fake_loose.vm.name}-2"'), False),
        (thing("loose", "x", note='"a vm"'), False),
        (thing("loose", "x", depends_on="[fake_loose.vm]"), False),
        (thing("loose", "x", link="fake_loose.vm.id"), False),
        (thing("named", "vm"), False),
    ],
)
def test_only_what_goes_on_naming_the_parent_is_announced(other, is_child):
    assert bool(announced(planned(thing("loose", "vm") + other)[1])) == is_child


@pytest.mark.parametrize(("setting", "is_home"), [("endpoint", True), ("password", False)])
def test_a_new_credential_endangers_nothing_that_its_provider_made(monkeypatch, setting, is_home):
    settings = {"endpoint": fake_cloud.TEXT, "password": AttributeSchema(STRING, optional=True, sensitive=True)}
    monkeypatch.setattr(fake_cloud, "SCHEMAS", replace(fake_cloud.SCHEMAS, provider=BlockSchema(settings)))
    files = thing("loose", "vm") + f'provider "fake" {{\n alias = "in"\n {setting} = fake_loose.vm.id\n}}\n'
    plan = planned(files + thing("loose", "db", provider="fake.in"), rules=RULES - {"rounds"})[1]
    assert bool(announced(plan)) == is_home


def test_the_json_and_the_counts_include_a_restore():
    _, plan = planned(FAMILY)
    worst = count_changes(plan).worst_case()
    assert (worst.add, worst.change, worst.destroy) == (2, 0, 1)
    assert [entry["change"]["actions"] for entry in plan_json(plan)["resource_changes"]] == [
        ["create"],
        ["delete", "create"],
    ]


def test_a_child_that_is_unlisted_for_seconds_is_not_made_twice(monkeypatch):
    async def unlisted(seconds, reply):
        return Reply(Null(OBJECT.type)) if seconds < 5 else reply

    stack, plan = planned(SURVIVOR)
    after_the_parent(monkeypatch, "nic", unlisted)
    assert said(stack.apply(plan)) == []
    assert fates(stack) == ["delete vm", "create vm"]


def test_the_waits_of_many_children_overlap(monkeypatch):
    async def truthful(seconds, reply):
        return reply

    stack, plan = planned(
        thing("loose", "vm") + thing("clinger", "nic", count=50, parent="fake_loose.vm.name"), rules=["vanished"]
    )
    times = after_the_parent(monkeypatch, "nic", truthful)
    assert len(stack.apply(plan).restored) == 50
    assert times[-1] - times[0] == 6


async def failing(seconds, reply):
    return Reply(diagnostics=[fake_cloud.Diagnostic("the read failed")])


async def blank(seconds, reply):
    return Reply(ObjectValue(reply.value, id=""))


async def hanging(seconds, reply):
    await asyncio.Event().wait()


@pytest.mark.parametrize("answer", [failing, blank, hanging])
def test_a_read_that_tells_nothing_blocks_nothing_and_stores_nothing(monkeypatch, answer):
    stack, _ = planned(SURVIVOR)
    plan = stack.plan(SURVIVOR + thing("loose", "file", depends_on="[fake_loose.nic]"), replace=(VM,))
    after_the_parent(monkeypatch, "nic", answer)
    assert said(stack.apply(plan)) == [("warning", "An object was not checked", "fake_loose.nic")]
    assert fates(stack) == ["delete vm", "create vm", "create file"]
    assert stack.state.objects[at("fake_loose.nic")] == plan.prior.objects[at("fake_loose.nic")]


def test_a_restore_that_fails_is_a_warning_and_the_record_stays():
    stack, _ = planned(FAMILY)
    plan = stack.plan(FAMILY + thing("loose", "file", depends_on="[fake_clinger.nic]"), replace=(VM,))
    stack.cloud.refuse = lambda operation, name: (operation, name) == ("create", "nic")
    assert said(stack.apply(plan)) == [("warning", "An object was not restored", str(NIC))]
    assert fates(stack) == ["delete vm", "create vm", "create file"]
    assert stack.state.objects[NIC] == plan.prior.objects[NIC]


@pytest.mark.parametrize("fails", [False, True])
def test_a_loss_that_only_the_providers_plan_shows_is_a_warning(monkeypatch, fails):
    """Vault's root certificate reads as before when its mount is new, and only then plans a replacement."""
    stack, plan = planned(SURVIVOR)
    ask = FakeProvider.plan

    async def patched(self, kind, prior, proposed, config, meta):
        if config["name"] == "nic" and stack.cloud.log:
            if fails:
                raise Error("no answer")
            proposed = ObjectValue(proposed | {"id": Unknown(STRING)})
            return Reply(proposed, requires_replace=[("id",)])
        return await ask(self, kind, prior, proposed, config, meta)

    monkeypatch.setattr(FakeProvider, "plan", patched)
    assert said(stack.apply(plan)) == ([] if fails else [("warning", "An object was not restored", "fake_loose.nic")])
    assert fates(stack) == ["delete vm", "create vm"]


def test_a_child_that_was_deleted_since_the_plan_is_left_to_the_next():
    stack, plan = planned(FAMILY)
    stack.cloud.vanish(stack.cloud.named("nic")["uid"])
    stack.apply(plan)
    assert fates(stack) == ["delete vm", "create vm"]


@pytest.mark.parametrize(("watched", "fires"), [("", True), (".note", True), (".name", False)])
@pytest.mark.parametrize("reset", [False, True])
def test_an_update_that_a_restore_calls_for_fires_triggers_in_the_next_plan(monkeypatch, reset, watched, fires):
    files = thing("loose", "vm") + thing("clinger", "nic", parent="fake_loose.vm.name")
    files += thing("loose", "user", parent="fake_loose.vm.name", note='"set"' if reset else "fake_clinger.nic.id")
    files += thing("loose", "restart", lifecycle=f"replace_triggered_by = [fake_loose.user{watched}]")
    stack, plan = planned(files)
    user, delete = stack.cloud.named("user"), stack.cloud.delete
    monkeypatch.setattr(stack.cloud, "delete", lambda id: (delete(id), reset and user.update(note="reset")))
    warned = ("warning", "Another apply is needed", "fake_loose.restart") in said(stack.apply(plan))
    assert fates(stack)[:2] == ["delete vm", "create vm"]
    assert sorted(fates(stack)[2:]) == ["create nic", "update user"]
    assert warned == fires
    assert actions(stack.plan(files)) == ({"fake_loose.restart": "replace"} if fires else {})


@pytest.mark.parametrize("reset", [False, True])
def test_only_what_the_replacement_changed_is_repaired(monkeypatch, reset):
    stack, plan = planned(SURVIVOR)
    nic, delete = stack.cloud.named("nic"), stack.cloud.delete
    nic["label"] = "LOCKED"
    monkeypatch.setattr(stack.cloud, "delete", lambda id: (delete(id), reset and nic.update(note="reset")))
    assert said(stack.apply(plan)) in ([], [("warning", "Another apply is needed", "fake_loose.nic")][:reset])
    assert fates(stack) == ["delete vm", "create vm"] + ["update nic"] * reset
    assert (nic["note"], nic["label"]) == ("a", "LOCKED")
    assert actions(stack.plan(SURVIVOR)) == {"fake_loose.nic": "update"}


@pytest.mark.parametrize("lifecycle", [None, "create_before_destroy = true"])
def test_a_restore_uses_a_provider_configured_from_the_restored_object(lifecycle):
    files = thing("loose", "vm", lifecycle) + thing("clinger", "cluster", parent="fake_loose.vm.name")
    files += 'provider "fake" {\n alias = "in"\n endpoint = fake_clinger.cluster.id\n}\n'
    stack, _, outcome = rebuild(files + thing("loose", "pod", provider="fake.in"))
    assert said(outcome) == []
    assert stack.cloud.named("pod")["home"] == stack.cloud.named("cluster")["uid"]


@pytest.mark.parametrize("lifecycle", [None, "create_before_destroy = true"])
@pytest.mark.parametrize(("attribute", "runs_again"), [("id", True), ("name", False)])
def test_the_next_plan_replaces_what_is_keyed_on_a_restored_id(lifecycle, attribute, runs_again):
    files = thing("loose", "vm", lifecycle) + thing("named", "db", parent="fake_loose.vm.name")
    files += f'data "fake_lookup" "db" {{ key = fake_named.db.{attribute} }}\n'
    files += thing(
        "loose", "migration", size='length(data.fake_lookup.db.value) + (data.fake_lookup.db.value == "db" ? 1 : 0)'
    )
    stack, _, outcome = rebuild(files)
    assert (outcome.restored, outcome.errored) == ([at("fake_named.db")], False)
    assert actions(stack.plan(files)) == ({"fake_loose.migration": "replace"} if runs_again else {})
    stack.converge(files)
    assert not stack.plan(files).has_changes


def test_what_a_restore_calls_for_is_stored_while_the_apply_goes_on(monkeypatch):
    files = thing("loose", "vm") + thing("named", "db", parent="fake_loose.vm.name")
    files += thing("loose", "migration", size='fake_named.db.id == "db" ? 1 : 2')
    stack, _ = planned(files)
    plan = stack.plan(files + thing("loose", "slow", parent="fake_named.db.name"), replace=(VM,))
    apply, states = FakeProvider.apply, []

    async def slow(self, kind, prior, planned, config, meta):
        if isinstance(config, dict) and config["name"] == "slow":
            await asyncio.sleep(60)
            states.append(stack.state.copy())
        return await apply(self, kind, prior, planned, config, meta)

    monkeypatch.setattr(FakeProvider, "apply", slow)
    stack.apply(plan)
    [stack.state] = states
    assert actions(stack.plan(files)) == {"fake_loose.migration": "replace"}


def test_objects_come_back_when_their_provider_now_leads_to_another_parent():
    def files(names):
        servers = thing("loose", "server", for_each=f"toset({names})").replace('name = "server"', "name = each.key")
        provider = 'provider "fake" {\n alias = "inside"\n endpoint = values(fake_loose.server)[0].id\n}\n'
        return servers + provider + thing("loose", "pod", provider="fake.inside")

    stack = Stack()
    stack.converge(files('["a", "b"]'))
    stack.converge(files('["b"]'))
    assert fates(stack) == ["delete a", "create pod"]
