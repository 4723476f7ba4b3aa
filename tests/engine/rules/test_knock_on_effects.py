"""What a moved, kept or restored object means for the blocks that use it."""

import asyncio

import pytest
from msgspec.structs import replace

from standfast.addresses import parse_instance as at
from standfast.addresses import parse_target
from tests.engine.rules.test_gates import DATABASE, LETTER, refusing, site, sized, vanished
from tests.engine.rules.test_rows import COUNT, block, given, moved, started
from tests.support.fake_cloud import FakeProvider, Stack, actions, errors, fates, thing

CLIENTS = block(
    "named", "client", count=COUNT, name="local.users[count.index]", note='"${local.users[count.index]}-key"'
)


@pytest.mark.parametrize("value", ["X.token", "X.name", "sha1(X.token)"])
@pytest.mark.parametrize(("picks", "moves"), [(("0", "1"), False), (('index(local.users, "green")',), True)])
def test_an_object_with_a_name_does_not_pass_from_one_user_to_another(value, picks, moves):
    def files(*members):
        notes = (value.replace("X", f"fake_named.client[{pick}]") for pick in picks)
        return given(members) + CLIENTS + "".join(block("loose", f"u{n}", note=note) for n, note in enumerate(notes))

    assert bool(moved(started(files("green", "blue")).plan(files("blue", "green")))) == moves


def test_a_data_source_is_read_after_the_member_that_left_is_deleted(monkeypatch):
    read = FakeProvider.read_data

    async def listing(self, kind, config, meta):
        names = [found["name"] for found in self.cloud.objects.values()]
        return await read(self, kind, {"key": ",".join(sorted(set(names) - {"policy"}))}, meta)

    def files(members):
        lookup = 'data "fake_lookup" "all" { depends_on = [fake_named.client] }\n'
        return given(members) + CLIENTS + lookup + thing("loose", "policy", note="data.fake_lookup.all.value")

    monkeypatch.setattr(FakeProvider, "read_data", listing)
    stack = started(files("abc"))
    stack.converge(files("bc"))
    assert fates(stack) == ["delete a", "update policy"]
    assert stack.cloud.named("policy")["note"] == "b,c"


@pytest.mark.parametrize("ran_before", [False, True])
def test_a_script_runs_after_the_member_that_left_is_deleted(ran_before):
    script = scripted(thing("loose", "report", depends_on="[fake_named.client]"))
    stack = started(given("abc") + CLIENTS + (script if ran_before else ""))
    plan = stack.plan(given("bc") + CLIENTS + script, replace=(at("fake_loose.report"),) if ran_before else ())
    (left,) = (address for address, change in plan.changes.items() if change.evicted)
    assert plan.changes[at("fake_loose.report")].after_deletes_of == (left,)
    assert not stack.apply(plan).errored
    assert fates(stack)[-2:] == ["delete a", "create report"]


@pytest.mark.parametrize("in_use", [False, True])
def test_that_script_waits_even_if_an_update_needs_it_unless_the_delete_is_refused(in_use):
    stack = started(given("abc") + CLIENTS + thing("loose", "user", note="fake_named.client[0].name"))
    stack.cloud.refuse = lambda call, _: in_use and call == "delete" and stack.cloud.named("user")["note"] == "a"
    script = scripted(thing("loose", "report", depends_on="[fake_named.client]"))
    user = thing("loose", "user", note="fake_named.client[0].name", depends_on="[fake_loose.report]")
    stack.converge(given("bc") + CLIENTS + script + user)
    writes = ["create report", "update user"]
    assert fates(stack) == ([*writes, "delete a"] if in_use else ["delete a", *writes])


def seeded(watched, note="a"):
    relay = thing("loose", "relay", note="fake_named.db.id")
    step = thing("loose", "step", note=f'"{note}"', depends_on="[fake_named.db]")
    lifecycle = f"\n replace_triggered_by = [fake_loose.relay{watched}]\n create_before_destroy = true\n"
    return DATABASE + relay + step + thing("loose", "seed", depends_on="[fake_loose.step]", lifecycle=lifecycle)


@pytest.mark.parametrize(("watched", "fires"), [("", True), (".token", True), (".name", False)])
def test_an_id_that_is_made_anew_fires_a_trigger_through_an_object_that_repeats_it(watched, fires):
    stack = vanished(seeded(watched))
    stack.converge(seeded(watched))
    assert ("create seed" in fates(stack)) == fires


@pytest.mark.parametrize(
    ("watched", "lifecycle", "fires"),
    [("", None, True), (".token", None, True), (".name", None, False), ("", "ignore_changes = [note]", False)],
)
def test_so_does_a_restored_id_in_the_next_plan(watched, lifecycle, fires):
    files = thing("loose", "vm") + thing("named", "db", parent="fake_loose.vm.name")
    files += thing("loose", "relay", lifecycle, note="fake_named.db.id")
    files += thing("loose", "seed", f"replace_triggered_by = [fake_loose.relay{watched}]")
    stack = started(files)
    outcome = stack.apply(stack.plan(files, replace=(at("fake_loose.vm"),)))
    assert [d.summary for d in outcome.diagnostics] == ["Another apply is needed"] * fires
    assert actions(stack.plan(files)) == ({"fake_loose.seed": "replace"} if fires else {})


def test_that_trigger_outlasts_a_failure():
    stack = vanished(seeded(""))
    refusing(stack, "update step")
    assert stack.apply(stack.plan(seeded("", "b"))).errored
    assert actions(stack.plan(seeded(""))) == {"fake_loose.seed": "replace"}


@pytest.mark.parametrize("source", ["fake_clinger.nic.id", "local.id", "data.fake_lookup.nic.value"])
def test_a_restore_that_would_change_the_keys_of_a_block_fails_no_apply(source):
    files = thing("loose", "vm") + thing("clinger", "nic", parent="fake_loose.vm.name")
    files += 'locals { id = fake_clinger.nic.id }\ndata "fake_lookup" "nic" { key = local.id }\n'
    stack = started(files)
    files += thing("loose", "record", for_each=f"toset([{source}])")
    outcome = stack.apply(stack.plan(files, replace=(at("fake_loose.vm"),)))
    assert [(d.severity, d.summary) for d in outcome.diagnostics] == [("warning", "Another apply is needed")]
    assert fates(stack) == ["delete vm", "create vm", "create record", "create nic"]
    assert sorted(actions(stack.plan(files)).values()) == ["create", "delete"]


@pytest.mark.parametrize(
    "user",
    [
        thing("loose", "record", note="local.owner"),
        'data "fake_lookup" "owner" {\n key = local.owner\n depends_on = [fake_loose.vm]\n}\n',
        'output "owner" { value = local.owner }\n',
    ],
)
def test_an_expression_that_fails_only_on_a_restored_value_fails_no_apply(user):
    files = thing("loose", "vm") + thing("clinger", "nic", parent="fake_loose.vm.name")
    stack = started(files)
    files += f'locals {{ owner = {{ "{stack.cloud.named("nic")["id"]}" = "ann" }}[fake_clinger.nic.id] }}\n' + user
    outcome = stack.apply(stack.plan(files, replace=(at("fake_loose.vm"),)))
    assert {(d.severity, d.summary) for d in outcome.diagnostics} == {
        ("warning", "Invalid index"),
        ("warning", "Another apply is needed"),
    }
    assert fates(stack)[:3] == ["delete vm", "create vm", "create nic"]


@pytest.mark.parametrize(
    ("scripts", "writes"),
    [
        ([], ["delete db", "create db"]),
        (["create"], ["delete seed", "delete db", "create db", "create seed"]),
        (["create", "destroy"], ["delete seed", "delete db", "create db", "create seed"]),
    ],
)
def test_a_gated_script_runs_again_after_what_it_depends_on_is_replaced(scripts, writes):
    provisioners = "".join(f'provisioner "local-exec" {{\n when = {when}\n command = "true"\n}}\n' for when in scripts)
    rest = thing("loose", "db") + sized("seed", depends_on="[fake_loose.db]").replace("}\n", provisioners + "}\n")
    stack = started(site("a1", rest))
    stack.converge(site("a2", rest))
    assert fates(stack) == (["delete seed", "update site", "create seed"] if "destroy" in scripts else ["update site"])
    stack.converge(site("a3", rest), replace=(at("fake_loose.db"),))
    assert [write for write in fates(stack) if write != "update site"] == writes


def scripted(text, command="true"):
    return text.rstrip().removesuffix("}") + f'\nprovisioner "local-exec" {{ command = "{command}" }}\n}}\n'


def test_a_gated_script_runs_again_after_what_it_depends_on_had_vanished():
    rest = DATABASE + scripted(sized("seed", depends_on="[fake_named.db]"))
    stack = vanished(site("a1", rest))
    stack.converge(site("a2", rest))
    assert "create seed" in fates(stack)


@pytest.mark.parametrize("size", ["VERSION", f'index(["?", "a", "b"], {LETTER})'])
def test_a_gated_script_whose_work_may_be_lost_is_still_due_after_a_failure(size):
    def files(note, version):
        parent = thing("loose", "db", size=size.replace("VERSION", version))
        step = thing("loose", "step", note=f'"{note}"', depends_on="[fake_loose.db]")
        other = thing("loose", "other", note=f'"a{version}"')
        seed = scripted(sized("seed", depends_on="[fake_loose.step]")).replace("loose.site", "loose.other")
        return site(note, parent, step, other, seed)

    stack = started(files("a", "1"))
    refusing(stack, "update step")
    assert stack.apply(stack.plan(files("b", "2"))).errored
    assert actions(stack.plan(files("b", "2")))["fake_loose.seed"] in ("create", "replace")


def test_a_provisioner_that_fails_only_on_a_restored_value_fails_no_apply():
    files = thing("loose", "vm") + thing("clinger", "nic", parent="fake_loose.vm.name")
    stack = started(files + thing("loose", "job"))
    files += f'locals {{ owners = {{ "{stack.cloud.named("nic")["id"]}" = "ann" }} }}\n'
    files += scripted(thing("loose", "job"), "echo ${local.owners[fake_clinger.nic.id]}")
    assert not stack.apply(stack.plan(files, replace=(at("fake_loose.vm"), at("fake_loose.job")))).errored
    assert fates(stack)[-2:] == ["create nic", "create job"]


def test_a_gated_script_runs_again_after_a_new_script_that_it_depends_on():
    stack = started(site("a1", scripted(sized("seed"))))
    rest = scripted(thing("loose", "reset")) + scripted(sized("seed", depends_on="[fake_loose.reset]"))
    stack.converge(site("a2", rest))
    assert fates(stack)[-1] == "create seed"


@pytest.mark.parametrize(("note", "goes_first"), [("blue v1", True), ("red v2", False)])
def test_a_gated_object_whose_value_is_given_up_goes_before_the_script_that_the_value_needs(note, goes_first):
    def files(note, *after):
        settings = f'resource "terraform_data" "cfg" {{\n input = "{note}"\n depends_on = [{", ".join(after)}]\n}}\n'
        return settings + block("named", "grant", name='split(" ", terraform_data.cfg.output)[0]')

    stack = started(files("red v1"))
    plan = stack.plan(scripted(thing("loose", "job")) + files(note, "fake_loose.job"))
    assert (plan.changes[at("fake_named.grant")].gate is None) == goes_first
    assert not stack.apply(plan).errored
    assert fates(stack) == (["delete red", "create job", "create blue"] if goes_first else ["create job"])


def test_a_renamed_block_that_becomes_protected_is_made_anew_with_its_replaced_parent():
    def files(label, **more):
        child = thing("named", "key", note='"${fake_loose.vm.name}/key"', **more)
        return thing("loose", "vm", size=len(more)) + child.replace('"key" {', f'"{label}" {{')

    stack = started(files("old"))
    plan = stack.plan(files("new", lifecycle="prevent_destroy = true"))
    assert actions(plan) == {"fake_loose.vm": "replace", "fake_named.old": "delete", "fake_named.new": "create"}


def test_a_gated_object_that_a_new_script_has_removed_is_made_again():
    def files(note, count):
        reset = scripted(f'resource "terraform_data" "reset" {{\n count = {count}\n}}\n')
        return site(note, reset, thing("loose", "disk", size="length(terraform_data.copy.output)"), copy(note))

    def copy(note):
        arguments = f'input = "{note}"\n depends_on = [terraform_data.reset]'
        return f'resource "terraform_data" "copy" {{\n {arguments}\n}}\n'

    async def wipe(_settings):
        stack.cloud.vanish(stack.cloud.named("disk")["uid"])

    stack = started(files("a1", 0))
    stack.script = wipe
    stack.converge(files("a2", 1))
    assert "create disk" in fates(stack)


@pytest.mark.parametrize("upstream", [True, False])
def test_a_protected_gate_is_refused_until_a_script_has_run(upstream):
    def files(note, count):
        reset = scripted(f'resource "terraform_data" "reset" {{\n count = {count}\n}}\n')
        arguments = f'input = "{note}"\n depends_on = [{"terraform_data.reset" * upstream}]'
        disk = thing("loose", "disk", "prevent_destroy = true", size="length(terraform_data.copy.output)")
        return f'resource "terraform_data" "copy" {{\n {arguments}\n}}\n' + reset + disk

    stack, edited = started(files("a1", 0)), files("a2", 1)
    assert errors(stack.plan(edited)) == ["Instance cannot be destroyed"]
    assert not stack.apply(stack.plan(edited, targets=(parse_target("terraform_data.reset"),))).errored
    stack.converge(edited)
    assert fates(stack) == []


def test_a_protected_script_is_not_kept_when_its_work_goes_with_a_parent():
    def files(size):
        arguments = "triggers_replace = length(terraform_data.copy.output)\n depends_on = [fake_loose.db]"
        seed = f'resource "terraform_data" "seed" {{\n {arguments}\n lifecycle {{ prevent_destroy = true }}\n}}\n'
        copy = f'resource "terraform_data" "copy" {{ input = "a{size}" }}\n'
        return thing("loose", "db", size=size) + copy + scripted(seed)

    assert errors(started(files(1)).plan(files(2))) == ["Instance cannot be destroyed"]


@pytest.mark.parametrize(("used", "kept"), [("note", False), ("name", True)])
@pytest.mark.parametrize("via", ["fake_loose.settings.X", "fake_loose.relay.note"])
def test_a_gate_is_given_up_if_its_ignored_drift_would_replace_what_terraform_keeps(used, kept, via):
    def files(note):
        settings = sized("settings", note='"small"', lifecycle="ignore_changes = [note]")
        relay = thing("loose", "relay", note=f"fake_loose.settings.{used}")
        return site(note, settings, relay, block("loose", "db", name=via.replace("X", used)))

    stack = started(files("a1"))
    stack.cloud.named("settings")["note"] = "very large"
    stack.converge(files("a2"))
    assert fates(stack) == (["update site"] if kept else ["delete settings", "update site", "create settings"])


def test_the_refused_delete_of_a_leaver_says_where_it_waits():
    def files(members):
        return given(members) + block("named", "it", count=COUNT, name="local.users[count.index]")

    stack = started(files("abc"))
    refusing(stack, "delete b")
    [error] = stack.apply(stack.plan(files("ac"))).diagnostics
    assert "the former fake_named.it[1], whose member has left the list. It waits at fake_named.it[2]" in error.detail


@pytest.mark.parametrize("seconds", [1, 60])
def test_a_gated_object_that_a_slow_unrelated_delete_takes_is_made_again(monkeypatch, seconds):
    write = FakeProvider.apply

    async def slowly(self, kind, *arguments):
        await asyncio.sleep(seconds * (kind == "fake_named"))
        return await write(self, kind, *arguments)

    stack = started(site("a1", sized("disk", "clinger"), thing("named", "pool")))
    monkeypatch.setattr(FakeProvider, "apply", slowly)
    stack.cloud.named("disk")["owner"] = stack.cloud.named("pool")["uid"]
    stack.converge(site("a2", sized("disk", "clinger")))
    assert stack.cloud.names() == ["disk", "site"]


def test_a_gate_keeps_no_object_that_is_deleted_under_another_type():
    def files(note):
        return site(note, block("named", "new", name=f'"shop/data/${{{LETTER}}}"'))

    stack = started(files("a1") + block("tenant", "old", name='"shop/a"'))
    change = stack.plan(files("a2")).changes[at("fake_named.new")]
    assert change.destroys and not change.gate


def test_a_renamed_block_that_becomes_protected_takes_no_object_that_may_be_replaced():
    stack = started(site("a", sized("db", "named")))
    edited = site("b", sized("db", "named", lifecycle="prevent_destroy = true").replace('"db" {', '"main" {'))
    assert not moved(stack.plan(edited))
    stack.converge(edited)


def test_a_kept_object_that_goes_with_the_parent_that_it_lets_go_of_is_made_again():
    stack = started(site("a1", thing("named", "old"), sized("extension", "clinger", link="fake_named.old.id")))
    stack.cloud.named("extension")["owner"] = stack.cloud.named("old")["uid"]
    stack.converge(site("a2", sized("extension", "clinger", note='"moved"')))
    assert stack.cloud.names() == ["extension", "site"]


@pytest.mark.parametrize("lifecycle", [None, "prevent_destroy = true"])
def test_a_gated_object_is_not_lost_to_its_twin_under_another_alias(lifecycle):
    def files(note):
        policy = block("named", "new", name=LETTER, provider="fake.app")
        return site(
            note, 'provider "fake" { alias = "app" }\n', policy[:-2] + f"lifecycle {{ {lifecycle or ''} }}\n}}\n"
        )

    stack = started(files("a1"))
    twin = replace(
        stack.state.objects[at("fake_named.new")], provider=stack.state.objects[at("fake_loose.site")].provider
    )
    stack.state.objects[at("fake_named.old")] = replace(twin, private=b"", dependencies=())
    plan = stack.plan(files("a2"))
    assert plan.errored == bool(lifecycle)
    assert plan.errored or not stack.apply(plan).errored
    assert stack.cloud.names() == ["a", "site"]


@pytest.mark.parametrize(
    "note", ["sensitive(X)", "sensitive(jsonencode({ user = local.users[count.index], password = X }))"]
)
def test_a_moved_object_does_not_get_the_secret_that_stays_at_its_new_index(note):
    def files(members):
        secret = note.replace("X", '"slot-${count.index}"')
        return given(members) + block("named", "role", count=COUNT, name="local.users[count.index]", note=secret)

    assert not moved(started(files(["ann", "bob", "cy"])).plan(files(["ann", "cy"])))


def numbered(note, members):
    port = '"${fake_loose.site.token}-${count.index}"'
    return given(members) + site(note, block("named", "it", count=COUNT, name="local.users[count.index]", note=port))


def test_objects_that_would_swap_an_unknown_made_from_the_index_do_not_move():
    assert not moved(started(numbered("a1", ["ann", "bob"])).plan(numbered("a2", ["bob", "ann"])))


@pytest.mark.parametrize("seed", range(4))
def test_a_chain_of_such_unknowns_is_passed_on_in_order(seed):
    stack = Stack(seed)
    stack.converge(numbered("a1", ["ann", "bob", "cy", "dan"]))
    stack.converge(numbered("a2", ["bob", "cy", "dan"]))
    assert [fate for fate in fates(stack) if fate != "update site"] == [
        "delete ann",
        "update bob",
        "update cy",
        "update dan",
    ]


@pytest.mark.parametrize("twin", [None, '"other"', LETTER, "fake_loose.site.token"])
def test_no_gate_keeps_an_object_that_another_address_declares_too_and_may_delete(twin):
    stack = started(site("a1", block("named", "ann", name=LETTER)))
    stack.state.objects[at("fake_named.bob")] = stack.state.objects[at("fake_named.ann")]
    plan = stack.plan(site("a2", block("named", "ann", name=LETTER), block("named", "bob", name=twin) if twin else ""))
    change = plan.changes[at("fake_named.ann")]
    assert change.gate is None
    assert "the same object as fake_named.bob" in change.notes[0].text
