"""Shifts move whole rows, on whole evidence, and stop where an edit has two readings."""

import json
import shlex

import pytest

from standfast.addresses import parse_instance as at
from standfast.addresses import parse_target
from standfast.engine.plan.model import RULES
from standfast.state import edit
from standfast.state.model import Doubt
from tests.support import fake_cloud
from tests.support.fake_cloud import Stack, actions, errors, fates

TWO_READINGS = ["An edit has two readings"]


def block(kind, label, /, **arguments):
    return f'resource "fake_{kind}" "{label}" {{\n' + "".join(f" {k} = {v}\n" for k, v in arguments.items()) + "}\n"


def given(members, name="users"):
    return f"locals {{ {name} = {json.dumps(list(members))} }}\n"


COUNT = "length(local.users)"
# Nothing in a password says whose it is.
PASSWORD = block("loose", "password", count=COUNT)


def accounts(members, kind="tenant", password="fake_loose.password[count.index].id", **more):
    user = block(kind, "user", count=COUNT, name="local.users[count.index]", note=password, **more)
    return given(members) + PASSWORD + user


def passwords(stack):
    return {found["name"]: found["note"] for found in stack.cloud.objects.values() if found["name"]}


def started(files, **options):
    stack = Stack()
    stack.converge(files, **options)
    return stack


def moved(plan):
    assert not plan.errored, plan.diagnostics
    return [str(change.address) for change in plan.changes.values() if change.moved_from]


def readings(plan):
    [detail] = [d.detail for d in plan.diagnostics if d.severity == "error"]
    found = [[line for line in part.split("\n") if line.startswith("  ")] for part in detail.split("\n\n")]
    return [[shlex.split(line) for line in lines] for lines in found if lines]


def run(stack, commands):
    for *command, source, destination in commands:
        assert command == ["standfast", "state", "mv"]
        stack.state = edit.move(stack.state, parse_target(source), parse_target(destination))[0]


@pytest.mark.parametrize("kind", ["tenant", "named", "loose"])
@pytest.mark.parametrize("after", ["bc", "ac", "c", "cab", "xabc", "bca"])
def test_a_password_follows_its_user(kind, after):
    stack = started(accounts("abc", kind), rules=())
    before = passwords(stack)
    stack.converge(accounts(after, kind))
    now = passwords(stack)
    assert {name: now[name] for name in after if name != "x"} == {name: before[name] for name in after if name != "x"}
    assert now.get("x") not in before.values()
    assert len(stack.cloud.objects) == 2 * len(after)
    assert stack.plan(accounts(after, kind)).settled


@pytest.mark.parametrize(
    "password",
    [
        "element(fake_loose.password[*].id, count.index)",
        "local.ids[count.index]",
        "zipmap(local.users, local.ids)[local.users[count.index]]",
    ],
)
def test_however_the_index_ties_them(password):
    def files(members):
        return accounts(members, password=password) + "locals { ids = fake_loose.password[*].id }\n"

    stack = started(files("abc"))
    before = passwords(stack)
    stack.converge(files("bc"))
    assert passwords(stack) == {"b": before["b"], "c": before["c"]}


@pytest.mark.parametrize("repeated", [True, False])
def test_a_row_reaches_into_a_module(repeated):
    def files(members):
        given_count = f"count = {COUNT}\n users = [0]" if repeated else "users = local.users"
        picked = "module.secrets[count.index].ids[0]" if repeated else "module.secrets.ids[count.index]"
        user = block("tenant", "user", count=COUNT, name="local.users[count.index]", note=picked)
        inner = block("loose", "password", count="length(var.users)")
        return {
            "main.tf": given(members) + user + f'module "secrets" {{\n source = "./secrets"\n {given_count}\n}}\n',
            "secrets/main.tf": inner + 'variable "users" {}\noutput "ids" { value = fake_loose.password[*].id }\n',
        }

    stack = started(files("abc"))
    before = passwords(stack)
    stack.converge(files("ac"))
    assert passwords(stack) == {"a": before["a"], "c": before["c"]}


def test_a_pool_that_has_the_length_of_the_list_by_chance_is_no_part_of_a_row():
    def files(members):
        pool = block("loose", "pool", count=2)
        note = "element(fake_loose.pool[*].id, count.index)"
        return given(members) + pool + block("tenant", "user", count=COUNT, name="local.users[count.index]", note=note)

    stack = started(files("abc"))
    stack.converge(files("bc"))
    assert [fate for fate in fates(stack) if not fate.startswith("update")] == ["delete a"]


@pytest.mark.parametrize(
    "owners",
    [
        pytest.param(
            lambda names, keys: (
                given([{"who": n, "key": k} for n, k in zip(names, keys, strict=True)])
                + "locals { keys = local.users[*].key }\n"
            ),
            id="one list",
        ),
        pytest.param(
            lambda names, keys: (
                given(names)
                + given(keys, "keys")
                + 'output "o" { value = zipmap(local.users, fake_loose.secret[*].id) }\n'
            ),
            id="parallel",
        ),
    ],
)
def test_a_version_alone_is_no_identity(owners):
    def files(keys):
        secret = block("loose", "secret", count="length(local.keys)", name="local.keys[count.index]")
        return owners(["alice", "bob"], keys) + secret

    assert moved(started(files(["v2", "v1"])).plan(files(["v3", "v2"]))) == []


@pytest.mark.parametrize(("size", "moves"), [("local.users[count.index].n", True), ("1", False)])
def test_a_number_that_tells_members_apart_must_be_confirmed(size, moves):
    def files(*members):
        disk = block("loose", "disk", count=COUNT, name="local.users[count.index].zone", size=size)
        return given({"zone": zone, "n": n} for zone, n in members) + disk

    assert bool(moved(started(files(("x", 1), ("y", 2))).plan(files(("y", 2), ("x", 1))))) == moves


def test_members_that_repeat_are_no_identity():
    def files(zones):
        return given(zones) + PASSWORD + block("loose", "disk", count=COUNT, name="local.users[count.index]")

    assert moved(started(files("aab")).plan(files("ab"))) == []


def test_a_name_made_from_the_index_keeps_its_row_in_place():
    def files(zones):
        vm = block("loose", "vm", count=COUNT, name="local.users[count.index]", note='"web-${count.index}"')
        return given(zones) + vm

    assert moved(started(files("ab")).plan(files("ba"))) == []


def test_two_objects_that_swap_a_setting_are_updated():
    def files(sizes):
        return given(sizes) + block("loose", "vm", count=COUNT, note="local.users[count.index]")

    assert set(actions(started(files(["s", "l"])).plan(files(["l", "s"]))).values()) == {"update"}


@pytest.mark.parametrize("stored", [True, False])
def test_two_users_who_swap_domains_keep_their_own_objects(stored):
    def files(domains):
        members = [{"name": name, "domain": domain} for name, domain in zip(["al", "bo"], domains, strict=True)]
        domain = block("named", "domain", count=COUNT, name="local.users[count.index].domain")
        return (
            given(members)
            + domain
            + block("loose", "vm", count=COUNT, note="local.users[count.index].name" if stored else "null")
        )

    assert moved(started(files("xy")).plan(files("yx"))) == []


def test_a_stop_names_members_by_what_no_other_has():
    def files(names):
        members = [{"name": name, "zone": "west" if name == "ann" else "east"} for name in names]
        user = "local.users[count.index]"
        disk = block("loose", "disk", count=COUNT, note=f"{user}.zone")
        return given(members) + disk + block("loose", "job", count=COUNT, name=f'"${{{user}.name}}-job"')

    plan = started(files(["ann", "bob", "cy"])).plan(files(["ann", "cy", "rob"]))
    assert '"bob-job" is now "rob-job"' in plan.diagnostics[0].detail


def test_a_rename_beside_a_move_stops_and_each_reading_works():
    stack = started(accounts("abc"))
    before, plan = passwords(stack), stack.plan(accounts("acr"))
    assert errors(plan) == TWO_READINGS
    assert '"b" is now "r"' in plan.diagnostics[0].detail
    renaming, replacing, in_place = readings(plan)
    assert in_place == [[f"-rules={','.join(sorted(RULES - {'shifts'}))}"]]

    twin = stack.clone()
    run(twin, renaming)
    twin.converge(accounts("acr"))
    assert fates(twin) == ["update b"]
    assert passwords(twin) == {"a": before["a"], "c": before["c"], "r": before["b"]}

    run(stack, replacing)
    stack.converge(accounts("acr"))
    assert sorted(fates(stack)) == ["create None", "create r", "delete None", "delete b"]
    assert passwords(stack)["c"] == before["c"]


@pytest.mark.parametrize(("before", "after"), [("abcd", "xbd"), ("abc", "xcb"), ("abcde", "edxy"), ("ab", "xya")])
def test_the_commands_of_any_such_stop_work(before, after):
    stack = started(accounts(before))
    old = passwords(stack)
    for commands in readings(stack.plan(accounts(after)))[:2]:
        twin = stack.clone()
        run(twin, commands)
        twin.converge(accounts(after))
        assert all(passwords(twin)[name] == old[name] for name in set(before) & set(after))


def test_a_move_that_would_destroy_an_object_outside_its_row_stops():
    def files(members):
        return accounts(members) + block("loose", "vault", name='"vault"', parent="fake_loose.password[0].id")

    stack = started(files("ab"))
    plan = stack.plan(files("ba"))
    assert errors(plan) == TWO_READINGS
    assert "could destroy fake_loose.vault" in plan.diagnostics[0].detail
    following, [[flag]] = readings(plan)
    assert "fake_loose.vault" not in actions(stack.plan(files("ba"), rules=flag.removeprefix("-rules=").split(",")))
    run(stack, following)
    assert actions(stack.plan(files("ba"))) == {"fake_loose.vault": "replace"}


@pytest.mark.parametrize(("kind", "stops"), [("tenant", True), ("named", False)])
def test_a_row_that_cannot_move_whole_stays_unless_an_object_would_get_anothers_name(monkeypatch, kind, stops):
    # With an echo of the size, Terraform would not keep the slots either.
    value = fake_cloud._value
    monkeypatch.setattr(fake_cloud, "_value", lambda found, echoing=False: value(found))

    def files(members):
        return accounts(members, kind) + block("loose", "slot", count=COUNT, size="count.index + 1")

    plan = started(files("abc")).plan(files("bc"))
    assert errors(plan) == TWO_READINGS * stops
    assert not any(change.moved_from for change in plan.changes.values())


def test_a_target_moves_no_part_of_a_row():
    def files(members):
        return given(members) + PASSWORD + block("named", "user", count=COUNT, name="local.users[count.index]")

    assert moved(started(files("abc")).plan(files("bc"), targets=(parse_target("fake_named.user"),))) == []


def after_a_refused_delete(members, refused):
    """The list has gone from a, b and c to these members. It also gives the passwords from before."""
    stack = started(accounts("abc"))
    before = passwords(stack)
    stack.cloud.refuse = lambda operation, name: (operation, name) == ("delete", refused)
    assert stack.apply(stack.plan(accounts(members))).errored
    stack.cloud.refuse = lambda operation, name: False
    return stack, before


@pytest.mark.parametrize("refused", ["b", None])
def test_a_failed_apply_and_a_revert_lose_nothing(refused):
    stack, before = after_a_refused_delete("ac", refused)
    assert not any(stored.tainted for stored in stack.state.objects.values())
    stack.converge(accounts("abc"))
    assert passwords(stack) == before
    assert not any(stored.private for stored in stack.state.objects.values())


def test_what_a_failed_apply_left_of_a_row_does_not_go_to_a_newcomer():
    stack, before = after_a_refused_delete("ac", None)
    plan = stack.plan(accounts("axc"))
    assert errors(plan) == TWO_READINGS
    run(stack, readings(plan)[1])
    stack.converge(accounts("axc"))
    assert passwords(stack)["x"] not in before.values()


def half_joined(**options):
    """The apply that puts x before c makes all but x's user."""
    stack = started(accounts("abc", "named"))
    before = passwords(stack)
    stack.cloud.refuse = lambda operation, name: (operation, name) == ("create", "x")
    assert stack.apply(stack.plan(accounts("abxc", "named"), **options)).errored
    stack.cloud.refuse = lambda operation, name: False
    return stack, before


@pytest.mark.parametrize("after", ["abc", "abxc", "xcab"])
def test_a_half_made_row_remembers_its_member(after):
    stack, before = half_joined()
    stack.converge(accounts(after, "named"))
    assert passwords(stack).items() >= before.items()
    assert len(stack.cloud.objects) == 2 * len(after)
    assert not any(stored.private for stored in stack.state.objects.values())


def test_a_revert_asks_before_it_destroys_what_may_be_a_members_first_object():
    stack, before = half_joined(rules=())
    assert passwords(stack)["c"] != before["c"]
    plan = stack.plan(files := accounts("abc", "named"))
    assert errors(plan) == TWO_READINGS
    (follow, [[without_shifts]]), other = readings(plan), stack.clone()
    run(other, follow)
    assert actions(other.plan(files)) == {"fake_loose.password[4]": "delete"}
    assert without_shifts.startswith("-rules=")
    stack.apply(stack.plan(files, RULES - {"shifts"}))
    stack.converge(files)
    assert passwords(stack) == before


def test_a_revert_does_not_move_an_object_with_a_row_that_a_failed_apply_gave_to_another():
    def files(members):
        disk = block("loose", "disk", count=COUNT, name='"disk"', note="local.versions[count.index]")
        user = block("named", "user", count=COUNT, name="local.users[count.index]")
        return given(members) + given([f"v{ord(it)}" for it in members], "versions") + disk + user

    stack = started(files("abc"))
    [bs] = [found for found in stack.cloud.objects.values() if found["note"] == "v98"]
    stack.cloud.refuse = lambda operation, name: (operation, name) == ("update", "disk")
    assert stack.apply(stack.plan(files("bc"), rules=(), replace=(at("fake_loose.disk[0]"),))).errored
    stack.cloud.refuse = lambda operation, name: False
    stack.converge(files("abc"))
    assert bs["note"] == "v98"


def keyed(members, name="each.value"):
    password = block("loose", "password", for_each=json.dumps(members))
    return password + block(
        "tenant", "user", for_each=json.dumps(members), name=name, note="fake_loose.password[each.key].id"
    )


def test_a_row_follows_from_count_to_for_each():
    stack = started(accounts("ab"))
    stack.converge(keyed({"a": "a", "b": "b"}))
    assert fates(stack) == []


def test_a_secret_does_not_follow_a_name_to_another_string_key():
    assert moved(started(keyed({"2024": "app"})).plan(keyed({"2025": "app"}))) == []


@pytest.mark.parametrize(("note", "moves"), [('"same"', True), ("each.key", False)])
def test_a_move_to_another_key_changes_no_string(note, moves):
    def files(owner):
        return block("named", "db", for_each=f'toset(["{owner}"])', name='"shop"', note=note)

    assert bool(moved(started(files("alice")).plan(files("carol")))) == moves


def test_an_object_that_only_needs_an_update_is_not_taken_from_its_address():
    def files(blue, green):
        return block("tenant", "blue", name=f'"{blue}"') + block("tenant", "green", name=f'"{green}"')

    assert moved(started(files("app", "restored")).plan(files("old", "app"))) == []


def called(call, inner):
    return {"main.tf": f'module "{call}" {{ source = "./{call}" }}\n', f"{call}/main.tf": inner}


def test_a_renamed_module_moves_whole():
    inner = block("named", "db", name='"a"') + block("loose", "job", parent="fake_named.db.id")
    stack = started(called("old", inner))
    stack.converge(called("new", inner))
    assert fates(stack) == []


def test_a_module_with_a_secret_may_be_another_tenants_so_the_plan_asks():
    inner = block("loose", "password", note='sensitive("x")') + block(
        "tenant", "user", name='"a"', note="fake_loose.password.id"
    )
    stack = started(called("acme", inner))
    plan = stack.plan(called("globex", inner))
    assert errors(plan) == ["An edit has two readings"]
    run(stack, readings(plan)[0])
    assert stack.plan(called("globex", inner)).settled


@pytest.mark.parametrize(
    "user",
    [
        block("loose", "app", note="fake_loose.secret[0].id"),
        block("loose", "app", for_each="{ app = 0, admin = 1 }", note="sha1(fake_loose.secret[each.value].id)"),
        block("loose", "app", note="jsonencode({ app = fake_loose.secret[0].id, admin = fake_loose.secret[1].id })"),
        'output "app" { value = fake_loose.secret[0].id }\n',
    ],
)
def test_a_user_of_a_fixed_index_is_not_given_anothers_secret(user):
    def files(months):
        return given(months) + block("loose", "secret", count=COUNT, note="local.users[count.index]") + user + PASSWORD

    assert moved(started(files(["jan", "feb"])).plan(files(["feb", "jan"]))) == []


def test_passwords_that_are_looked_up_by_name_do_not_follow_a_sorted_list():
    def files(members):
        name = "sort(local.users)[count.index]"
        password = f"fake_loose.password[index(local.users, {name})].id"
        return given(members) + PASSWORD + block("loose", "user", count=COUNT, name=name, note=password)

    assert moved(started(files("bc")).plan(files("bca"))) == []


def test_a_user_of_all_the_objects_does_not_hold_them_back():
    def files(members):
        return accounts(members) + block("loose", "all", note='join(",", fake_loose.password[*].id)')

    assert moved(started(files("abc")).plan(files("ca")))


@pytest.mark.parametrize(("index", "fires"), [("count.index", False), ("1", True)])
def test_an_arrival_fires_the_triggers_of_what_did_not_move_with_it(index, fires):
    def files(members):
        lifecycle = f"lifecycle {{ replace_triggered_by = [fake_tenant.user[{index}]] }}"
        count = COUNT if index == "count.index" else "null"
        hook = block("loose", "hook", count=count).replace(" count = null\n", "").replace("}", f" {lifecycle}\n}}")
        return accounts(members) + hook

    plan = started(files("abc")).plan(files("ac"))
    assert ("replace" in actions(plan).values()) == fires


@pytest.mark.parametrize(
    ("label", "stops"),
    [
        ('count.index == 0 ? "RETAIN" : "DELETE"', True),
        ("jsonencode({ VERSION = count.index })", True),
        ("jsonencode({ SLOT = count.index })", False),
    ],
)
def test_only_a_position_may_follow_the_index_unasked(label, stops):
    plan = started(accounts("ab", label=label)).plan(accounts("b", label=label))
    assert errors(plan) == ["An edit has two readings"] * stops


def test_an_object_takes_a_value_only_after_the_one_before_it_gave_it_up():
    def files(members):
        return accounts(members, label="jsonencode({ PORT = 80 + count.index })")

    stack = started(files("abcd"))
    plan = stack.plan(files("acd"))
    assert at("fake_tenant.user[3]") in plan.changes[at("fake_tenant.user[1]")].follows
    stack.apply(plan)
    assert [fate for fate in fates(stack) if "None" not in fate] == ["delete b", "update c", "update d"]


@pytest.mark.parametrize("after", ["cab", "ac"])
def test_an_object_that_is_gone_still_says_whose_its_row_is(after):
    stack = started(accounts("abc"))
    before = passwords(stack)
    stack.cloud.vanish(stack.cloud.named("c")["uid"])
    stack.converge(accounts(after))
    assert passwords(stack) == {name: before[name] for name in after}


def test_the_commands_move_an_object_that_is_gone_along():
    stack = started(accounts("abc"))
    stack.cloud.vanish(stack.cloud.named("c")["uid"])
    run(stack, readings(stack.plan(accounts("acr")))[0])
    stack.converge(accounts("acr"))
    assert sorted(fates(stack)) == ["create c", "update b"]


def test_a_for_each_over_the_same_list_does_not_keep_counted_blocks_apart():
    def files(members):
        password = "fake_loose.password[index(local.users, each.key)].id"
        role = block("tenant", "a", for_each="toset(local.users)", name="each.key", note=password)
        return (
            given(members)
            + role
            + PASSWORD
            + block("named", "db", count=COUNT, name='"db-${local.users[count.index]}"')
        )

    stack = started(files("abc"))
    stack.converge(files("bc"))
    assert sorted(fates(stack)) == ["delete None", "delete a", "delete db-a"]


def test_a_leaver_that_a_provider_is_configured_from_stops_the_plan():
    def files(members):
        provider = 'provider "fake" {\n alias = "inside"\n endpoint = fake_loose.server[0].id\n}\n'
        server = block("loose", "server", count=COUNT, label="upper(local.users[count.index])")
        return given(members) + server + provider + block("loose", "pod", provider="fake.inside")

    assert errors(started(files("ab")).plan(files("b"))) == TWO_READINGS


def test_a_move_that_is_undone_fires_no_trigger():
    def files(members):
        hook = block("loose", "hook", name='"hook"').replace(
            "}", "lifecycle { replace_triggered_by = [fake_tenant.user[0]] }\n}"
        )
        return accounts(members) + hook

    stack = started(files("ab"))
    stack.cloud.refuse = lambda operation, name: (operation, name) == ("delete", "hook")
    assert stack.apply(stack.plan(files("ba"))).errored
    stack.cloud.refuse = lambda operation, name: False
    assert actions(stack.plan(files("ba"))) == {"fake_loose.hook": "replace"}
    assert actions(stack.plan(files("ab"))) == {}


@pytest.mark.parametrize(
    "user",
    [
        block("loose", "app", note="jsonencode({ app = fake_loose.secret[0].id, at = timestamp() })"),
        'resource "fake_loose" "app" {\n'
        " lifecycle { replace_triggered_by = [fake_loose.version] }\n"
        ' provisioner "local-exec" { command = "true ${fake_loose.secret[0].id}" }\n}\n',
    ],
    ids=["a document with an unknown part", "a provisioner"],
)
def test_nor_is_it_given_one_where_no_plan_shows_it(user):
    def files(months):
        version = block("loose", "version", note="local.users[0]")
        secret = block("loose", "secret", count=COUNT, note="local.users[count.index]")
        return given(months) + secret + version + user + PASSWORD

    assert moved(started(files(["jan", "feb"])).plan(files(["feb", "jan"]))) == []


def test_objects_that_would_have_to_swap_a_port_stay():
    def files(members):
        return given(members) + block(
            "named", "service", count=COUNT, name="local.users[count.index]", note="count.index"
        )

    assert moved(started(files("ab")).plan(files("ba"))) == []
    assert moved(started(files("ab")).plan(files("b"))) != []


def test_a_token_that_hangs_from_a_named_object_does_not_go_to_another_key():
    def files(holder):
        each = f'toset(["{holder}"])'
        token = block("loose", "token", for_each=each, link="fake_named.policy[each.key].id", note='sensitive("t")')
        return block("named", "policy", for_each=each, name='"read"') + token

    assert 'fake_loose.token["bob"]' not in moved(started(files("alice")).plan(files("bob")))


def test_an_object_with_no_name_does_not_go_to_another_tenants_module():
    inner = block("named", "role", name='"app"') + block("loose", "key")
    plan = started(called("acme", inner)).plan(called("globex", inner))
    assert "module.globex.fake_loose.key" not in moved(plan)


@pytest.mark.parametrize(
    "unseen",
    [
        'provisioner "local-exec" { command = "true" }',
        'note = "new"\n lifecycle { ignore_changes = [note] }',
    ],
)
def test_a_new_block_that_would_give_the_object_something_unseen_is_no_rename(unseen):
    plan = started(block("named", "old", name='"db"')).plan(
        f'resource "fake_named" "new" {{\n name = "db"\n {unseen}\n}}'
    )
    assert actions(plan) == {"fake_named.old": "delete", "fake_named.new": "create"}


@pytest.mark.parametrize("after", ["bc", "xabc"])
def test_a_member_that_is_in_doubt_is_not_created_at_another_index(after):
    def files(members):
        return given(members) + block("loose", "user", count=COUNT, name="local.users[count.index]")

    stack, doubts = started(files("ab")), [Doubt(at("fake_loose.user[2]"), "")]
    assert errors(stack.plan(files(after), doubts=doubts)) == ["A create is in doubt"]
    assert errors(stack.plan(files("abcd"), doubts=doubts)) == []


def test_an_object_whose_name_stays_is_not_renamed_to_follow_another_list():
    def files(zones, users):
        zone = block("named", "zone", count="length(local.zones)", name="local.zones[count.index]")
        link = "element(fake_named.zone[*].id, count.index)"
        user = block("tenant", "user", count=COUNT, name="local.users[count.index]", link=link)
        return given(zones, "zones") + given(users) + zone + user

    assert "fake_tenant.user[1]" not in moved(started(files("y", "a")).plan(files("xy", "ab")))


@pytest.mark.parametrize("after", [["feb", "jan"], ["dec", "jan", "feb"]])
@pytest.mark.parametrize(
    "text",
    [
        "jsonencode([fake_loose.secret[0].id, fake_loose.secret[1].id])",
        'base64encode("app:${fake_loose.secret[0].id}")',
        '"app ${fake_loose.secret[0].id}\\nadmin ${fake_loose.secret[1].id}\\n${local.users[0]}"',
        'parseint(trimprefix(fake_loose.secret[0].id, "id-"), 10)',
    ],
)
def test_nor_one_that_only_its_place_in_a_text_gives_away(text, after):
    def files(months):
        secret = block("loose", "secret", count=COUNT)
        month = block("named", "month", count=COUNT, name="local.users[count.index]")
        return given(months) + secret + month + block("loose", "app", note=text)

    assert moved(started(files(["jan", "feb"])).plan(files(after))) == []


def test_objects_that_swap_ports_as_they_both_move_stay():
    def files(members, ports):
        port = f"{ports}[count.index]"
        return given(members) + block("named", "service", count=COUNT, name="local.users[count.index]", note=port)

    assert moved(started(files("ab", [1, 2])).plan(files("xab", [3, 2, 1]))) == []
    assert moved(started(files("ab", [1, 2])).plan(files("xab", [3, 1, 2]))) != []


def test_an_ignored_value_that_came_from_the_index_is_not_carried_to_another():
    def files(members, note):
        node = block("named", "node", count=COUNT, name="local.users[count.index]", note=note)
        return given(members) + node.replace("}\n", " lifecycle { ignore_changes = [note] }\n}\n")

    assert moved(started(files("ab", "count.index")).plan(files("xab", "count.index"))) == []
    assert moved(started(files("ab", '"old"')).plan(files("xab", '"new"'))) != []


def test_objects_do_not_move_when_their_provider_now_leads_to_a_new_server():
    def files(servers, users):
        server = block("named", "server", count="length(local.servers)", name="local.servers[count.index]", size=1)
        provider = 'provider "fake" {\n alias = "first"\n endpoint = fake_named.server[0].id\n}\n'
        user = block("named", "user", provider="fake.first", count=COUNT, name="local.users[count.index]")
        return given(servers, "servers") + given(users) + server + provider + user

    plan = started(files("pq", "ab")).plan(files("opq", "xab"))
    assert not [change for change in plan.changes.values() if change.moved_from and "user" in str(change.address)]


def test_a_counted_module_moves_when_its_objects_confirm_the_whole_member():
    def files(members):
        call = f'module "user" {{\n source = "./user"\n count = {COUNT}\n name = local.users[count.index]\n}}\n'
        inside = (
            'variable "name" {}\n' + block("loose", "password") + block("loose", "home", note='"/home/${var.name}"')
        )
        return {"main.tf": given(members) + call, "user/main.tf": inside}

    plan = started(files(["ann", "bob", "cy"])).plan(files(["ann", "cy"]))
    assert set(actions(plan).values()) == {"delete"}
    assert plan.changes[at("module.user[1].fake_loose.password")].moved_from == at("module.user[2].fake_loose.password")


@pytest.mark.parametrize("refused", ["a", None])
def test_a_new_member_does_not_inherit_the_objects_that_a_failed_apply_left(refused):
    stack, before = after_a_refused_delete("bc", refused)
    assert not stack.plan(accounts("bca")).errored
    plan = stack.plan(accounts("bcd"))
    assert errors(plan) == TWO_READINGS
    run(stack, readings(plan)[0])
    stack.converge(accounts("bcd"))
    assert passwords(stack).keys() == {"b", "c", "d"}
    assert passwords(stack)["d"] not in before.values()


def test_a_value_that_was_changed_by_hand_is_no_evidence_of_a_move():
    rows = block("loose", "map", count=COUNT, note="local.users[count.index]")
    stack = started(given(["ann", "bob", "cy"]) + rows)
    by_user = {found["note"]: found for found in stack.cloud.objects.values()}
    by_user["bob"]["note"], by_user["cy"]["note"] = "old", "bob"
    stack.converge(given(["ann", "bob"]) + rows)
    assert stack.cloud.objects.keys() == {by_user["ann"]["uid"], by_user["bob"]["uid"]}


@pytest.mark.parametrize(("before", "after", "now"), [("abc", "ac", 1), ("ac", "abc", 2)])
def test_a_password_that_was_moved_by_hand_stays_for_its_user(before, after, now):
    stack = started(accounts(before, "named"))
    own = passwords(stack)["c"]
    stack.state.objects[at(f"fake_loose.password[{now}]")] = stack.state.objects.pop(
        at(f"fake_loose.password[{len(before) - 1}]")
    )
    stack.converge(accounts(after, "named"))
    assert passwords(stack)["c"] == own and "delete c" not in fates(stack)


@pytest.mark.parametrize("form", ["jsonencode({{ user = {0}, password = {1} }})", '"${{{0}}}:${{{1}}}"'])
@pytest.mark.parametrize("after", [{"anna": "blue", "bert": "cyan"}, {"anna": "blue"}])
def test_a_password_does_not_follow_a_slot_away_from_the_user_beside_it(form, after):
    def files(slots):
        note = form.format("local.users[count.index].user", "fake_loose.password[count.index].id")
        secret = block("named", "secret", count=COUNT, name="local.users[count.index].slot", note=note)
        return given({"user": user, "slot": slot} for user, slot in slots.items()) + PASSWORD + secret

    stack = started(files({"anna": "cyan", "bert": "blue"}))
    own = passwords(stack)["cyan"]
    stack.converge(files(after))
    assert passwords(stack)["blue"] == own
