import json

import pytest

from standfast.addresses import parse_instance as at
from standfast.engine.plan.model import Action
from standfast.language.values.model import ObjectValue
from standfast.providers.interface import Reply
from tests.support.fake_cloud import FakeProvider, Stack, actions, fates, thing


def site(note, *others):
    """`token` is unknown whenever the note changes; its first letter is what others use."""
    return thing("loose", "site", note=f'"{note}"') + "".join(others)


LETTER = "substr(fake_loose.site.token, 0, 1)"


def sized(name, kind="loose", **more):
    return thing(kind, name, size=f'index(["?", "a", "b"], {LETTER})', **more)


def started(files):
    stack = Stack()
    stack.converge(files)
    return stack


def test_an_unknown_that_comes_out_the_same_destroys_nothing():
    stack = started(site("a1", sized("disk")))
    plan = stack.plan(site("a2", sized("disk")))
    change = plan.changes[at("fake_loose.disk")]
    assert (change.action, change.gate.paths) == (Action.REPLACE, (("size",),))
    assert stack.apply(plan).kept == [at("fake_loose.disk")]
    assert fates(stack) == ["update site"]


def test_an_unknown_that_really_changes_replaces():
    stack = started(site("a", sized("disk")))
    stack.converge(site("b", sized("disk")))
    assert fates(stack) == ["update site", "delete disk", "create disk"]


def test_a_known_change_beside_an_unknown_is_definite():
    stack = started(site("a1", sized("disk")))
    change = stack.plan(site("a2", sized("disk").replace('name = "disk"', 'name = "other"'))).changes[
        at("fake_loose.disk")
    ]
    assert (change.action, change.gate) == (Action.REPLACE, None)


def test_a_requested_replacement_is_never_gated():
    stack = started(site("a1", sized("disk")))
    assert (
        stack.plan(site("a2", sized("disk")), replace=(at("fake_loose.disk"),)).changes[at("fake_loose.disk")].gate
        is None
    )


def test_a_kept_object_still_gets_its_update():
    stack = started(site("a1", sized("disk", note='"old"')))
    stack.converge(site("a2", sized("disk", note='"new"')))
    assert fates(stack) == ["update site", "update disk"]


def test_a_child_that_takes_the_id_of_a_replaced_parent_is_definite_and_goes_first():
    files = thing("loose", "vm") + thing("blocker", "nic", parent="fake_loose.vm.id")
    stack = started(files)
    plan = stack.plan(files, replace=(at("fake_loose.vm"),))
    assert [note.kind for note in plan.changes[at("fake_blocker.nic")].notes] == ["forced"]
    assert not stack.apply(plan).errored
    assert fates(stack) == ["delete nic", "delete vm", "create vm", "create nic"]


def test_a_gate_that_only_waits_for_a_replaced_object_is_kept():
    files = thing("loose", "vm") + sized("disk", depends_on="[fake_loose.vm]")
    stack = started(site("a1", files))
    stack.converge(site("a2", files), replace=(at("fake_loose.vm"),))
    assert sorted(fates(stack)) == ["create vm", "delete vm", "update site"]


def test_a_value_that_passes_by_a_replaced_id_in_an_updated_object_is_kept():
    files = thing("loose", "vm") + thing("loose", "site", link="fake_loose.vm.id", note='"a"') + sized("disk")
    stack = started(files)
    assert stack.converge(files, replace=(at("fake_loose.vm"),)).kept == [at("fake_loose.disk")]


def test_a_gate_is_forced_when_a_former_dependency_is_deleted_first():
    stack = started(
        site("a1", thing("loose", "old"), sized("disk", depends_on="[fake_loose.old]")).replace(
            'note = "a1"', 'note = "a1"\n depends_on = [fake_loose.old]'
        )
    )
    [note] = stack.plan(site("a2", sized("disk"))).changes[at("fake_loose.disk")].notes
    assert "fake_loose.old, which it used to depend on" in note.text


def test_dependents_see_only_what_both_outcomes_share():
    def files(note, label):
        disk = sized("disk", label=f'"{label}"', lifecycle="ignore_changes = [label]")
        return site(note, disk, thing("loose", "user", note="fake_loose.disk.label"))

    stack = started(files("a1", "OLD"))
    stack.converge(files("a2", "NEW"))
    assert stack.cloud.named("user")["note"] == "OLD"


def test_a_gate_that_would_leave_a_count_unknown_is_definite():
    def files(note, label):
        disk = sized("disk", label=f'"{label}"', lifecycle="ignore_changes = [label]")
        return site(note, disk, thing("loose", "user", count="length(fake_loose.disk.label)"))

    plan = started(files("a1", "A")).plan(files("a2", "BB"))
    assert not plan.errored
    assert plan.changes[at("fake_loose.disk")].gate is None
    assert plan.changes[at("fake_loose.user[1]")].action is Action.CREATE


def test_a_trigger_follows_what_really_happens():
    files = sized("disk") + thing("loose", "follower", lifecycle="replace_triggered_by = [fake_loose.disk]")
    stack = started(site("a1", files))
    stack.converge(site("a2", files))
    assert fates(stack) == ["update site"]
    stack.converge(site("b", files))
    assert fates(stack) == ["update site", "delete follower", "delete disk", "create disk", "create follower"]


PROTECTED = sized("db", lifecycle="prevent_destroy = true")


def test_a_protected_object_is_kept_or_stops_the_apply_before_any_child_goes():
    files = PROTECTED + thing("blocker", "schema", parent="fake_loose.db.name")
    stack = started(site("a1", files))
    stack.converge(site("a2", files))
    outcome = stack.apply(stack.plan(site("b", files), replace=(at("fake_blocker.schema"),)))
    assert [d.summary for d in outcome.diagnostics] == ["Instance cannot be destroyed"]
    assert fates(stack) == ["update site"]


def test_a_protected_gate_that_cannot_wait_is_a_plan_error():
    files = thing("loose", "vm") + thing("loose", "db", parent="fake_loose.vm.id", lifecycle="prevent_destroy = true")
    plan = started(files).plan(files, replace=(at("fake_loose.vm"),))
    assert [d.summary for d in plan.diagnostics] == ["Instance cannot be destroyed"]


def test_a_protected_gate_whose_child_must_go_first_is_a_plan_error():
    db = sized("db", depends_on="[fake_loose.vm]", lifecycle="prevent_destroy = true")
    files = thing("loose", "vm") + db + thing("loose", "schema", parent="fake_loose.db.name")
    plan = started(site("a1", files)).plan(site("a2", files), replace=(at("fake_loose.vm"), at("fake_loose.schema")))
    assert [d.summary for d in plan.diagnostics] == ["Instance cannot be destroyed"]


def test_a_provider_configured_from_a_gated_object_follows_its_outcome():
    provider = 'provider "fake" {\n alias = "inside"\n endpoint = fake_loose.cluster.id\n}\n'
    files = sized("cluster") + provider + thing("loose", "pod", provider="fake.inside")
    stack = started(site("a1", files))
    stack.converge(site("a2", files))
    assert fates(stack) == ["update site"]
    assert stack.converge(site("b", files)).restored == [at("fake_loose.pod")]
    assert stack.cloud.named("pod")["home"] == stack.cloud.named("cluster")["uid"]


def test_a_refused_update_suggests_replacing_the_gated_child():
    stack = started(site("a1", sized("disk")))
    stack.cloud.refuse = lambda operation, name: operation == "update"
    [error] = stack.apply(stack.plan(site("a2", sized("disk")))).diagnostics
    assert "-replace=fake_loose.disk" in error.detail
    assert fates(stack) == []


def test_an_update_for_unknowns_alone_is_conditional_and_may_not_happen():
    stack = started(site("a1", thing("loose", "user", note=LETTER)))
    plan = stack.plan(site("a2", thing("loose", "user", note=LETTER)))
    assert plan.changes[at("fake_loose.user")].gate.otherwise is Action.NOOP
    stack.apply(plan)
    assert fates(stack) == ["update site"]


def test_a_trigger_that_went_with_its_parent_and_was_made_again_fires():
    def files(note):
        nic = sized("nic", "clinger", parent="fake_loose.vm.name")
        hook = thing("loose", "hook", lifecycle="replace_triggered_by = [fake_clinger.nic]")
        return site(note, thing("loose", "vm"), nic, hook)

    stack = started(files("a1"))
    stack.converge(files("a2"), replace=(at("fake_loose.vm"),))
    assert fates(stack)[-3:] == ["create nic", "delete hook", "create hook"]


def test_a_child_goes_first_when_a_data_source_found_its_parent_by_name(monkeypatch):
    async def look_up(self, kind, config, meta):
        return Reply(ObjectValue(key=config["key"], value=self.cloud.named(config["key"])["id"]))

    monkeypatch.setattr(FakeProvider, "read_data", look_up)
    files = thing("loose", "net") + 'data "fake_lookup" "net" { key = fake_loose.net.name }\n'
    files += thing("blocker", "vm", parent="data.fake_lookup.net.value")
    stack = started(files)
    stack.converge(files, replace=(at("fake_loose.net"),))
    assert fates(stack) == ["delete vm", "delete net", "create net", "create vm"]


def refusing(stack, *calls):
    stack.cloud.refuse = lambda operation, name: f"{operation} {name}" in calls


DATABASE = thing("named", "db")


def migration(source="fake_named.db.id", **more):
    return thing("loose", "migration", size=f'{source} == "db" ? 1 : 2', **more)


def vanished(files):
    stack = started(files)
    stack.cloud.vanish(stack.cloud.named("db")["uid"])
    return stack


@pytest.mark.parametrize(
    "files",
    [
        DATABASE + migration(),
        DATABASE + thing("loose", "relay", note="fake_named.db.id") + migration("fake_loose.relay.token"),
        DATABASE + 'data "fake_lookup" "db" { key = fake_named.db.id }\n' + migration("data.fake_lookup.db.value"),
    ],
)
@pytest.mark.parametrize("refreshed", [False, True])
def test_an_id_that_is_made_anew_counts_as_changed(files, refreshed):
    stack = vanished(files)
    if refreshed:
        stack.converge(files, mode="refresh-only")
    plan = stack.plan(files)
    assert refreshed or plan.changes[at("fake_loose.migration")].gate is None
    stack.apply(plan)
    assert {"create db", "create migration"} <= set(fates(stack))
    assert not stack.plan(files).has_changes


def test_a_configured_name_and_a_siblings_id_do_not_count_as_changed():
    files = thing("named", "db", count=2).replace('name = "db"', 'name = ["other", "db"][count.index]')
    files += thing("loose", "by_name", parent="fake_named.db[1].name")
    stack = vanished(files := files + thing("loose", "user", parent="compact(fake_named.db[*].id)[0]"))
    stack.converge(files)
    assert fates(stack) == ["create db"]


@pytest.mark.parametrize("refreshed", [False, True])
def test_a_failure_after_an_object_is_made_anew_does_not_lose_the_consequence(refreshed):
    def files(note):
        step = thing("loose", "step", note=f'"{note}"', depends_on="[fake_named.db]")
        return DATABASE + step + migration(depends_on="[fake_loose.step]", lifecycle="create_before_destroy = true")

    stack = vanished(files("a"))
    if refreshed:
        stack.converge(files("a"), mode="refresh-only")
    refusing(stack, "update step")
    assert stack.apply(stack.plan(files("b"))).errored
    assert actions(stack.plan(files("a"))) == {"fake_loose.migration": "replace"}


def role(name, note="a"):
    return site(name + note, thing("tenant", "role").replace('name = "role"', f"name = {LETTER}"))


@pytest.mark.parametrize("value", ["fake_tenant.role.name", "fake_tenant.role.id"])
def test_a_child_goes_before_the_update_that_renames_its_parent(value):
    children = thing("blocker", "grant", parent=value) + thing("blocker", "below", parent="fake_blocker.grant.id")
    stack = started(role("x") + children)
    stack.converge(role("x", "same name") + children)
    assert fates(stack) == ["update site"]
    stack.converge(role("y") + children)
    writes = [fate for fate in fates(stack) if fate != "update site"]
    assert writes == ["delete below", "delete grant", "update x", "create grant", "create below"]


def test_a_gated_child_that_blocks_its_parents_delete_goes_after_all():
    files = thing("loose", "vm", count=2).replace('name = "vm"', 'name = "vm${count.index}"')
    files += sized("disk", "blocker", count=2, parent="fake_loose.vm[count.index].name")
    files += sized("other", depends_on="[fake_loose.vm]")
    stack = started(site("a1", files))
    outcome = stack.converge(site("a2", files), replace=(at("fake_loose.vm[0]"),))
    assert fates(stack)[-4:] == ["delete disk", "delete vm0", "create vm0", "create disk"]
    assert sorted(map(str, outcome.kept)) == ["fake_blocker.disk[1]", "fake_loose.other"]


def test_a_gated_child_that_blocks_its_parents_update_goes_after_all():
    disk = sized("disk", parent="fake_loose.site.name")
    stack = started(site("a1", disk))
    stack.cloud.refuse = lambda operation, name: operation == "update" and not stack.cloud.log
    stack.converge(site("a2", disk))
    assert fates(stack) == ["delete disk", "update site", "create disk"]


def test_a_refusal_that_lasts_ends_the_apply():
    files = thing("loose", "vm") + sized("disk", parent="fake_loose.vm.name")
    files += sized("db", lifecycle="prevent_destroy = true")
    stack = started(site("a1", files))
    refusing(stack, "delete vm")
    assert stack.apply(stack.plan(site("a2", files), replace=(at("fake_loose.vm"),))).errored
    assert stack.cloud.names() == ["db", "site", "vm"]


OTHERS = sized("a") + sized("b", lifecycle="create_before_destroy = true") + thing("loose", "unrelated")


def test_a_protected_objects_refusal_comes_before_every_other_destroy():
    stack = started(site("a", PROTECTED, OTHERS, thing("loose", "leaver")))
    outcome = stack.apply(stack.plan(site("b", PROTECTED, OTHERS), replace=(at("fake_loose.unrelated"),)))
    assert [d.summary for d in outcome.diagnostics] == ["Instance cannot be destroyed"]
    assert fates(stack) == ["update site"]


def test_nothing_is_destroyed_when_a_failure_leaves_a_protected_gate_open():
    stack = started(site("a", PROTECTED, thing("loose", "leaver")))
    refusing(stack, "update site")
    assert stack.apply(stack.plan(site("b", PROTECTED))).errored
    assert fates(stack) == []


def test_a_delete_that_a_protected_gate_waits_for_goes_ahead():
    files = 'resource "terraform_data" "step" {}\n'
    files += sized("db", depends_on="[terraform_data.step]", lifecycle="prevent_destroy = true")
    stack = started(site("a1", files, thing("loose", "leaver")))
    outcome = stack.apply(stack.plan(site("a2", files), replace=(at("terraform_data.step"),)))
    assert outcome.destroyed == [at("terraform_data.step"), at("fake_loose.leaver")]
    assert fates(stack) == ["update site", "delete leaver"]


def triggering(note, lifecycle="replace_triggered_by = [fake_loose.relay]"):
    step = thing("loose", "step", label=f'"{note.upper()}"', depends_on="[fake_loose.relay]")
    return site(
        note,
        thing("loose", "relay", note=LETTER),
        step,
        thing("loose", "token", lifecycle, depends_on="[fake_loose.step]"),
    )


def test_a_trigger_outlives_a_failure_and_fires_once():
    stack = started(triggering("a"))
    refusing(stack, "update step")
    assert stack.apply(stack.plan(triggering("b"))).errored
    assert not stack.state.objects[at("fake_loose.token")].tainted
    assert "fake_loose.token" not in actions(stack.plan(triggering("b", None)))
    assert "fake_loose.token" not in actions(stack.plan(triggering("b"), rules=["echoes"]))
    refusing(stack)
    stack.converge(triggering("b"))
    assert fates(stack) == ["delete token", "update step", "create token"]
    assert not stack.plan(triggering("b")).has_changes


def test_a_trigger_whose_write_was_refused_has_not_fired():
    stack = started(triggering("a"))
    refusing(stack, "update relay")
    assert stack.apply(stack.plan(triggering("b"))).errored
    assert stack.state.objects[at("fake_loose.token")].private == b""


def test_a_trigger_is_stored_before_a_write_that_may_never_answer(monkeypatch):
    stack, apply, seen = started(triggering("a")), FakeProvider.apply, {}

    async def watched(self, kind, prior, planned, config, meta):
        seen.setdefault(prior["name"] if isinstance(prior, dict) else "", stack.state.copy())
        return await apply(self, kind, prior, planned, config, meta)

    monkeypatch.setattr(FakeProvider, "apply", watched)
    stack.converge(triggering("b"))
    assert b"standfast_triggered" in seen["relay"].objects[at("fake_loose.token")].private


def test_a_new_member_is_not_made_anew_for_those_that_were_there():
    def files(count):
        ids = 'data "fake_lookup" "ids" { key = join(",", sort(fake_loose.vm[*].id)) }\n'
        disks = thing("loose", "disk", count=count, parent='split(",", data.fake_lookup.ids.value)[count.index]')
        return thing("loose", "vm", count=count) + ids + disks

    stack = started(files(2))
    stack.converge(files(3))
    assert fates(stack) == ["create vm", "create disk"]


def test_a_gated_object_that_goes_with_a_deleted_one_is_made_again():
    def files(note, homes):
        provider = 'provider "fake" {\n alias = "in"\n endpoint = values(fake_loose.home)[0].id\n}\n'
        return site(
            note, thing("loose", "home", for_each=f"toset({homes})"), provider, sized("pod", provider="fake.in")
        )

    stack = started(files("a1", '["a", "b"]'))
    stack.converge(files("a2", '["b"]'), rules=["gates"])
    assert stack.cloud.names() == ["home", "pod", "site"]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("blocker", ["delete disk", "delete vm", "create vm", "create disk"]), ("loose", ["delete vm", "create vm"])],
)
def test_a_child_that_an_echo_keeps_goes_only_if_it_blocks_its_parent(kind, expected):
    files = thing("named", "vm") + thing(kind, "disk", parent="fake_named.vm.name", size=20)
    stack = started(files)
    stack.converge(files, replace=(at("fake_named.vm"),))
    assert fates(stack) == expected
    assert stack.plan(files).settled


def test_a_protected_gate_under_a_parent_that_is_destroyed_is_a_plan_error():
    key = sized("key", "clinger", parent="fake_named.mount.name", lifecycle="prevent_destroy = true")
    files = thing("named", "mount") + key
    plan = started(site("a1", files)).plan(site("a2", files), replace=(at("fake_named.mount"),))
    assert "Instance cannot be destroyed" in [d.summary for d in plan.diagnostics if d.severity == "error"]


def test_a_protected_object_that_an_echo_keeps_is_not_lost_with_its_parent():
    key = thing("clinger", "key", parent="fake_named.mount.name", size=20, lifecycle="prevent_destroy = true")
    files = thing("named", "mount") + key
    assert started(files).plan(files, replace=(at("fake_named.mount"),)).errored


def test_a_gated_parent_is_not_replaced_over_a_protected_gate():
    key = thing("clinger", "key", parent="fake_named.mount.name", lifecycle="prevent_destroy = true")
    files = sized("mount", "named") + key.replace(
        'name = "key"', 'name = substr(join("", ["key", fake_loose.site.token]), 0, 3)'
    )
    stack = started(site("a1", files))
    stack.converge(site("a2", files))
    assert [d.summary for d in stack.apply(stack.plan(site("b", files))).diagnostics if d.severity == "error"] == [
        "Instance cannot be destroyed"
    ]
    assert fates(stack) == ["update site"]


def test_a_kept_child_that_its_parents_update_removed_is_made_again(monkeypatch):
    stack = started(site("a1", sized("grant")))
    update = stack.cloud.update

    def revoking(id, fields):
        stack.cloud.vanish(stack.cloud.named("grant")["uid"])
        return update(id, fields)

    monkeypatch.setattr(stack.cloud, "update", revoking)
    stack.converge(site("a2", sized("grant")))
    assert fates(stack) == ["update site", "create grant"]


@pytest.mark.parametrize("seed", range(6))
def test_a_gated_object_gives_up_its_name_before_a_new_one_takes_it(seed):
    policy = f'resource "fake_named" "policy" {{\n name = {LETTER}\n}}\n'
    stack = Stack(seed)
    stack.converge(site("a", policy))
    stack.converge(site("b", policy, thing("named", "a")))
    assert stack.cloud.names() == ["a", "b", "site"]


def test_a_gated_child_goes_before_a_parent_that_is_deleted_last():
    def files(size):
        parent = thing("loose", "vm", "create_before_destroy = true", size=size)
        return parent + thing("blocker", "nic", parent='[for id in [fake_loose.vm.id] : id if id != ""][0]')

    stack = started(files(1))
    stack.converge(files(2))
    assert stack.cloud.names() == ["nic", "vm"]
    assert stack.plan(files(2)).settled


def test_without_a_refresh_a_gated_object_is_read_before_it_is_kept():
    stack = started(site("a1", sized("disk")))
    stack.cloud.vanish(stack.cloud.named("disk")["uid"])
    stack.converge(site("a2", sized("disk")), refresh=False)
    assert stack.cloud.names() == ["disk", "site"]


@pytest.mark.parametrize("seed", range(4))
def test_a_kept_object_outlasts_the_delete_of_a_block_that_shared_it(seed):
    stack = Stack(seed)
    stack.converge(site("a1", sized("policy", "named")))
    stack.state.objects[at("fake_named.duplicate")] = stack.state.objects[at("fake_named.policy")]
    stack.converge(site("a2", sized("policy", "named")))
    assert stack.cloud.names() == ["policy", "site"]


def test_a_child_goes_before_a_destroy_time_provisioner_of_its_parent():
    hook = thing("loose", "hook").replace(
        "\n}", '\n provisioner "local-exec" {\n when = destroy\n command = "true"\n }\n}'
    )
    grant = sized("grant", depends_on="[fake_loose.hook]")
    plan = started(site("a1", hook, grant)).plan(site("a2", hook, grant), replace=(at("fake_loose.hook"),))
    assert plan.changes[at("fake_loose.grant")].gate is None


def scripted(text, when):
    return text.replace("\n}", f'\n provisioner "local-exec" {{\n when = {when}\n command = "true"\n }}\n}}')


def test_a_destroy_time_provisioner_runs_before_the_writes_that_its_gate_needs():
    hook = scripted(sized("hook"), "destroy")
    stack = started(site("a", hook))
    assert stack.plan(site("b", hook)).changes[at("fake_loose.hook")].gate is None
    stack.converge(site("b", hook))
    assert fates(stack) == ["delete hook", "update site", "create hook"]


def test_but_not_before_an_update_that_only_changes_the_state():
    def files(owner):
        source = f'resource "terraform_data" "site" {{\n input = {{ size = 1, owner = "{owner}" }}\n}}\n'
        hook = thing("loose", "hook", size="terraform_data.site.output.size")
        return scripted(source, "create") + scripted(hook, "destroy")

    stack = started(files("a"))
    stack.converge(files("b"))
    assert fates(stack) == []


@pytest.mark.parametrize(
    "source",
    [
        scripted(thing("loose", "site", note='"b"'), "create"),
        thing("loose", "mover") + thing("loose", "site", note='"b"', depends_on="[fake_loose.mover]"),
    ],
)
def test_a_value_from_a_new_object_is_not_awaited_across_a_write_that_may_reach_the_gated_one(source):
    stack = started(thing("loose", "disk", size=1))
    stack.converge(source + sized("disk"))
    assert fates(stack)[0] == "delete disk"


@pytest.mark.parametrize(("kind", "new"), [("loose", "loose"), ("named", "named_v1")])
def test_a_gated_object_gives_up_a_port_that_a_new_one_is_refused(kind, new):
    stack = started(site("a", sized("old", kind, note='"8080"')))
    stack.cloud.refuse = lambda operation, name: name == "new" and ("delete", 2) not in stack.cloud.log
    stack.converge(site("b", sized("old", kind, note='"9090"'), thing(new, "new", note='"8080"')), refresh=False)
    assert stack.cloud.names() == ["new", "old", "site"]


def test_a_gated_child_that_is_created_first_also_leaves_a_parent_that_is_deleted_last():
    def files(size):
        parent = '[for vm in [fake_loose.vm] : vm.name if vm.id != ""][0]'
        return thing("loose", "vm", size=size) + thing("blocker", "nic", "create_before_destroy = true", parent=parent)

    stack = started(files(1))
    stack.apply(stack.plan(files(2)))
    assert fates(stack)[:3] == ["create vm", "create nic", "delete nic"]


def test_gated_objects_that_swap_names_are_replaced():
    def files(note, *names):
        size = f'index(["?", "a"], {LETTER})'
        blocks = (f'resource "fake_tenant" "t{n}" {{\n name = "{x}"\n size = {size}\n}}\n' for n, x in enumerate(names))
        return site(note, *blocks)

    stack = started(files("a1", "x", "y"))
    stack.converge(files("a2", "y", "x"), rules=["gates"])
    assert sorted(fates(stack)) == ["create x", "create y", "delete x", "delete y", "update site"]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("home", "leaves"), [("green", True), ("blue", False)])
def test_a_gated_child_leaves_its_old_parent_before_that_is_updated(seed, home, leaves):
    def files(choice, note):
        parents = thing("named", "blue", note=f'"{note}"') + thing("named", "green")
        both = "[fake_named.blue, fake_named.green]"
        child = thing("loose", "child", parent='split(" ", fake_loose.site.token)[0]', depends_on=both)
        return site(f"{choice} {note}", parents, child)

    stack = Stack(seed)
    stack.converge(files("blue", "open"))
    stack.converge(files(home, "locked"))
    writes = ["update site", "delete child", "update blue", "create child"]
    assert fates(stack) == [write for write in writes if leaves or "child" not in write]


@pytest.mark.parametrize("seed", range(6))
def test_a_changed_object_goes_before_other_writes_though_its_create_waits_for_them(seed):
    def files(note, owner):
        schema, other = thing("loose", "schema", note=f'"{owner}"'), thing("named", owner)
        return site(note, schema, other, sized("grant", link="fake_loose.schema.id"))

    stack = Stack(seed)
    stack.converge(files("a", "ann"))
    stack.converge(files("b", "bob"))
    writes = fates(stack)
    assert writes.index("delete grant") < min(writes.index("update schema"), writes.index("create bob"))


def test_a_write_that_only_waited_for_a_gates_value_goes_ahead_when_that_fails():
    stack = started(site("a", sized("disk")))
    stack.cloud.refuse = lambda operation, name: (operation, name) == ("update", "site")
    assert stack.apply(stack.plan(site("b", sized("disk"), thing("loose", "other")))).errored
    assert fates(stack) == ["create other"]


@pytest.mark.parametrize(("note", "changes"), [("b", True), ("a2", False)])
def test_a_forecast_decides_before_a_write_that_the_value_itself_needs(note, changes):
    def files(note):
        settings = thing("loose", "site", note=f'"{note}"', link="fake_loose.schema.id")
        return thing("loose", "schema", note=f'"{note}"') + settings + sized("grant", link="fake_loose.schema.id")

    stack = started(files("a"))
    stack.converge(files(note))
    writes = ["delete grant", "update schema", "update site", "create grant"]
    assert fates(stack) == [write for write in writes if changes or "grant" not in write]


def test_a_kept_object_whose_update_just_fails_is_not_destroyed():
    stack = started(site("a1", sized("disk", note='"old"')))
    refusing(stack, "update disk")
    [error] = stack.apply(stack.plan(site("a2", sized("disk", note='"new"')))).diagnostics
    assert error.detail.endswith("apply again with -replace=fake_loose.disk")
    assert fates(stack) == ["update site"]


def test_a_child_goes_before_an_update_that_takes_its_gated_value():
    def files(owner):
        schema = thing("loose", "schema", note=f'"{owner}"')
        lookup = 'data "fake_lookup" "reader" {\n key = "ann"\n depends_on = [fake_loose.schema, fake_named.ann]\n}\n'
        return thing("named", "ann") + schema + lookup + thing("loose", "grant", parent="data.fake_lookup.reader.value")

    stack = started(files("bob"))
    stack.converge(files("cy"))
    assert fates(stack) == ["update schema"]
    stack.converge(files("ann"))
    assert fates(stack) == ["delete grant", "update schema", "create grant"]


@pytest.mark.parametrize(("command", "first"), [("true archive", True), ("true", False)])
def test_a_gated_object_goes_before_a_script_that_names_it_and_that_its_value_needs(command, first):
    def files(size):
        script = thing("loose", "script", size=size).replace(
            "}\n", f' provisioner "local-exec" {{ command = "{command}" }}\n}}\n'
        )
        source = thing("loose", "site", note=f'"a{size}"', depends_on="[fake_loose.script]")
        return script + source + sized("archive", "named")

    stack = started(files(1))
    stack.converge(files(2))
    writes = [write for write in fates(stack) if write not in ("delete script", "update site")]
    assert writes == (["delete archive", "create script", "create archive"] if first else ["create script"])


@pytest.mark.parametrize(("label", "kind"), [("echo", "user"), ("echo", "loose"), ("PLAIN", "user")])
def test_a_user_that_terraform_replaces_for_an_echo_further_up_goes_if_it_is_in_the_way(label, kind):
    def files(size):
        lookup = 'data "fake_lookup" "role" { key = fake_loose.role.id }\n'
        job = thing(kind, "job", parent="data.fake_lookup.role.value", link="fake_loose.server.id")
        return thing("loose", "role", label=f'"{label}"') + lookup + thing("loose", "server", size=size) + job

    stack = Stack()
    stack.converge(files(1))
    terraform, plan = stack.clone(), stack.plan(files(2))
    # Without the echo Terraform keeps the job, and fails.
    assert actions(plan)["fake_" + kind + ".job"] == ("replace" if label == "echo" else "update")
    assert stack.apply(plan).errored == terraform.apply(terraform.plan(files(2), rules=())).errored == (label != "echo")
    assert ("delete job" in fates(stack)) == ((label, kind) == ("echo", "user"))


@pytest.mark.parametrize(("note", "key", "changes"), [("2", "site", True), ("1", "site", False), ("2", "twin", False)])
def test_a_forecast_sees_through_a_data_source_to_the_object_that_it_looks_up(monkeypatch, note, key, changes):
    read = FakeProvider.read_data

    async def look_up(self, kind, config, meta):
        reply = await read(self, kind, config, meta)
        reply.value["value"] = json.loads(self.cloud.named(key)["note"])["value"]
        return reply

    def files(value, more):
        setting = thing("loose", "site", note=f'jsonencode({{ value = "{value}", more = "{more}" }})')
        setting += thing("loose", "twin", note='jsonencode({ value = "1" })')
        lookup = f'data "fake_lookup" "d" {{\n key = "{key}"\n'
        lookup += "depends_on = [fake_loose.site, fake_loose.twin, fake_loose.other]\n}\n"
        return (
            setting
            + thing("loose", "other", note=more)
            + lookup
            + thing("loose", "disk", size="data.fake_lookup.d.value")
        )

    monkeypatch.setattr(FakeProvider, "read_data", look_up)
    stack = started(files("1", 1))
    stack.converge(files(note, 2))
    writes = ["delete disk", "update other", "create disk"] if changes else ["update other"]
    assert [fate for fate in fates(stack) if fate != "update site"] == writes


@pytest.mark.parametrize("note", ['"old"', '"new"'])
def test_a_gated_object_that_has_gone_since_the_plan_is_made_again(note):
    stack = started(site("a1", sized("disk", note='"old"')))
    plan = stack.plan(site("a2", sized("disk", note=note)))
    stack.cloud.vanish(stack.cloud.named("disk")["uid"])
    assert not stack.apply(plan).errored
    assert stack.cloud.named("disk")["note"] == note.strip('"')


@pytest.mark.parametrize(("kind", "gated"), [("grant", False), ("loose", True)])
def test_a_grant_is_made_anew_after_the_delete_of_one_that_it_depended_on(kind, gated):
    narrow = sized("narrow", kind)
    stack = started(site("a1", thing(kind, "wide"), narrow.replace("\n}", f"\n depends_on = [fake_{kind}.wide]\n}}")))
    plan = stack.plan(site("a2", narrow))
    assert (plan.changes[at(f"fake_{kind}.narrow")].gate is not None) == gated


@pytest.mark.parametrize(("note", "refused"), [(None, True), ('"less"', True), ('"all"', False)])
def test_a_protected_grant_is_not_gated_while_another_may_revoke_its_right(note, refused):
    narrow = sized("narrow", "grant", lifecycle="prevent_destroy = true")
    stack = started(site("a1", narrow, thing("grant", "wide", note='"all"')))
    plan = stack.plan(site("a2", narrow, thing("grant", "wide", note=note) if note else ""))
    assert [each.summary for each in plan.diagnostics] == ["Instance cannot be destroyed"] * refused
