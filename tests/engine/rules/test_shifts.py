import json

import pytest
from msgspec.structs import replace

from standfast.addresses import parse_instance as at
from standfast.engine.plan.model import Action
from tests.support.echoing_api import Api, item
from tests.support.fake_cloud import Stack, actions, fates, thing


def listed(kind, names, **more):
    text = thing(kind, "item", count=len(names), **more)
    return text.replace('name = "item"', f"name = {json.dumps(list(names))}[count.index]")


def change(before, after, **options):
    stack = Stack()
    stack.converge(before)
    return stack, stack.plan(after, **options)


def moves(plan):
    return {
        str(c.moved_from): str(c.address)
        for c in plan.changes.values()
        if c.moved_from and c.action is not Action.DELETE
    }


@pytest.mark.parametrize("kind", ["loose", "tenant"])
@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("abcd", "acd", ["delete b"]),
        ("ac", "abc", ["create b"]),
        ("abc", "cba", []),
    ],
)
def test_only_what_left_the_list_is_destroyed_and_nothing_is_renamed(kind, before, after, expected):
    stack, plan = change(listed(kind, before), listed(kind, after))
    assert not stack.apply(plan).errored
    assert fates(stack) == expected
    assert stack.plan(listed(kind, after)).settled


def test_one_leaves_and_one_joins_where_terraform_destroys_the_leaver_too():
    stack, plan = change(listed("loose", "abc"), listed("loose", "acd"))
    assert not stack.apply(plan).errored
    assert fates(stack) == ["delete b", "create d"]


def test_a_name_moves_though_another_argument_is_ignored():
    ignoring = {"lifecycle": "ignore_changes = [size]"}
    stack, plan = change(
        listed("tenant", "abc", size="[1, 2, 3][count.index]", **ignoring),
        listed("tenant", "bc", size="[9, 3][count.index]", **ignoring),
    )
    stack.apply(plan)
    assert fates(stack) == ["delete a"]


def test_a_tainted_object_does_not_move():
    stack, last = Stack(), at("fake_loose.item[1]")
    stack.converge(listed("loose", "ab"))
    stack.state.objects[last] = replace(stack.state.objects[last], tainted=True)
    assert moves(stack.plan(listed("loose", "b"))) == {}


def test_a_requested_object_does_not_move():
    _, plan = change(listed("loose", "ab"), listed("loose", "b"), replace=(at("fake_loose.item[1]"),))
    assert moves(plan) == {}


def test_an_object_with_a_provisioner_does_not_move():
    def files(names):
        return listed("loose", names).replace("\n}", '\n provisioner "local-exec" {\n command = "true"\n }\n}')

    assert moves(change(files("ab"), files("b"))[1]) == {}


@pytest.mark.parametrize(
    ("used", "moves_up"), [("self.name", True), ("NAMES[count.index]", True), ("count.index", False)]
)
def test_an_object_moves_if_its_provisioner_works_on_its_member(used, moves_up):
    def files(names):
        command = "true ${" + used.replace("NAMES", json.dumps(list(names))) + "}"
        return listed("loose", names).replace("\n}", f'\n provisioner "local-exec" {{ command = "{command}" }}\n}}')

    assert bool(moves(change(files("ab"), files("b"))[1])) == moves_up


@pytest.mark.parametrize(("member", "moves_up"), [("10.0.{}.0/24", True), ("fd00::{}", True), ("zone-{}", False)])
def test_an_ip_address_outweighs_a_note_that_is_made_from_the_index(member, moves_up):
    def files(numbers):
        members = json.dumps([member.format(number) for number in numbers])
        return thing("loose", "item", count=len(numbers), label=f"{members}[count.index]", note='"net-${count.index}"')

    assert not moves(change(files("123"), files("23"))[1])  # One that changes in place is only a setting.
    stack = Stack()
    stack.cloud.also_forcing = ["label"]
    stack.converge(files("123"))
    assert bool(moves(stack.plan(files("23")))) == moves_up


def test_a_sensitive_string_is_no_evidence():
    def files(names):
        return listed("loose", names).replace(f"{json.dumps(list(names))}[", f"sensitive({json.dumps(list(names))})[")

    assert moves(change(files("ab"), files("b"))[1]) == {}


def test_a_name_that_stays_outweighs_a_place_that_moves():
    def files(zones):
        return listed("loose", zones, note='["web", "db"][count.index]')

    assert moves(change(files("ab"), files("ba"))[1]) == {}


def test_an_evicted_object_obeys_prevent_destroy():
    protected = {"lifecycle": "prevent_destroy = true"}
    _, plan = change(listed("tenant", "abc", **protected), listed("tenant", "ac", **protected))
    assert [d.address for d in plan.diagnostics if d.severity == "error"] == ["fake_tenant.item[2]"]


def test_a_rename_with_weak_evidence_only_offers_a_moved_block():
    _, plan = change(thing("loose", "a"), thing("loose", "a").replace('"a" {', '"b" {'))
    [note] = plan.changes[at("fake_loose.a")].notes
    assert moves(plan) == {}
    assert note.advice == "moved {\n  from = fake_loose.a\n  to   = fake_loose.b\n}"


def test_a_renamed_block_that_keeps_its_id_moves():
    _, plan = change(thing("named", "a"), thing("named", "a").replace('"a" {', '"b" {'))
    assert moves(plan) == {"fake_named.a": "fake_named.b"}
    assert [note.text for note in plan.changes[at("fake_named.b")].notes] == [
        'name "a" is now configured at this address'
    ]


def test_a_hold_travels_with_its_object():
    stack, plan = change(
        listed("loose", "abc", size="[1, 2, 3][count.index]"), listed("loose", "ac", size="[1, 3][count.index]")
    )
    stack.apply(plan)
    assert fates(stack) == ["delete b"]
    assert stack.plan(listed("loose", "ac", size="[1, 3][count.index]")).settled


def test_a_twin_that_need_not_change_makes_a_match_ambiguous():
    assert moves(change(listed("loose", "aa"), listed("loose", "xaa"))[1]) == {}


def test_another_argument_that_equals_the_id_is_no_name():
    _, plan = change(thing("tenant", "alice", note='"alice"'), thing("tenant", "reports", note='"alice"'))
    assert moves(plan) == {}


def test_a_moved_block_outweighs_a_name():
    archive = thing("tenant", "archive") + "moved {\n from = fake_tenant.app\n to = fake_tenant.archive\n}\n"
    _, plan = change(thing("tenant", "app"), archive + thing("tenant", "app").replace('"app" {', '"fresh" {'))
    assert moves(plan) == {"fake_tenant.app": "fake_tenant.archive"}


def test_a_list_that_a_moved_block_renames_still_shifts():
    renamed = listed("loose", "ac").replace('"item"', '"entry"')
    stack, plan = change(
        listed("loose", "abc"), renamed + "moved {\n from = fake_loose.item\n to = fake_loose.entry\n}"
    )
    stack.apply(plan)
    assert fates(stack) == ["delete b"]


@pytest.mark.parametrize(("note", "gone"), [("x2", ["delete b"]), ("y1", ["delete a", "delete b", "delete c"])])
def test_a_move_that_hangs_on_an_unknown_is_left_to_a_gate(note, gone):
    def files(names, note):
        size = 'index(["?", "x", "y"], substr(fake_loose.site.token, 0, 1))'
        return thing("loose", "site", note=f'"{note}"') + listed("loose", names, size=size)

    stack, plan = change(files("abc", "x1"), files("ac", note))
    assert not stack.apply(plan).errored
    assert sorted(fate for fate in fates(stack) if fate.startswith("delete")) == gone


def test_an_evicted_object_goes_once_its_users_point_elsewhere():
    def files(names):
        return listed("loose", names) + thing("loose", "user", link="fake_loose.item[1].id")

    stack, plan = change(files("abc"), files("ac"))
    stack.apply(plan)
    assert fates(stack) == ["update user", "delete b"]


def test_a_new_block_with_a_write_only_value_is_no_rename():
    api, files = Api(), item(body='login { password = "first" }')
    api.converge(files)
    plan = api.plan(files.replace('"a" {', '"b" {').replace("first", "second"))
    assert actions(plan) == {"fake_item.a": "delete", "fake_item.b": "create"}


@pytest.mark.parametrize(("first", "moves"), [(["t1"], False), ([], False), (["t3"], True)])
def test_a_grant_that_overlaps_one_that_stays_is_not_just_deleted(first, moves):
    def files(grants):
        return (
            f"locals {{ grants = {json.dumps(grants)} }}\n"
            'resource "fake_item" "grant" {\n count = length(local.grants)\n groups = local.grants[count.index]\n'
            ' name = "unset"\n}\n'
        )

    api = Api()
    api.converge(files([first, ["t1", "t2"]]))
    plan = api.plan(files([["t1", "t2"]]), refresh=False)
    assert any(change.moved_from for change in plan.changes.values()) == moves


def test_a_grant_that_has_the_id_of_one_that_stays_is_not_just_deleted():
    def files(*grants):
        body = (
            "count = length(local.grants)\n name = local.grants[count.index][0]\n zone = local.grants[count.index][1]"
        )
        return f'locals {{ grants = {json.dumps(grants)} }}\nresource "fake_item" "grant" {{\n {body}\n}}\n'

    api = Api()
    api.converge(files(["ann", "unused"], ["bob", "red"], ["ann", "blue"]), rules=())
    plan = api.plan(files(["bob", "red"], ["ann", "blue"]), refresh=False)
    assert not any(change.moved_from for change in plan.changes.values())


def test_an_object_that_a_removed_block_destroys_does_not_follow_its_name():
    renamed = thing("loose", "old").replace('"fake_loose" "old"', '"fake_loose" "new"')
    _, plan = change(thing("loose", "old"), renamed + "removed {\n from = fake_loose.old\n}\n")
    assert actions(plan) == {"fake_loose.old": "delete", "fake_loose.new": "create"}


@pytest.mark.parametrize("succeeded", [True, False])
def test_a_renamed_block_does_not_stay_with_a_parent_that_passes_its_name_on(succeeded):
    old = thing("tenant", "db")
    retired = old.replace('name = "db"', 'name = "retired"')
    successor = thing("tenant", "db", depends_on="[fake_tenant.db]").replace('"db" {', '"next" {')
    child = thing("named", "a", parent='"db"', depends_on="[fake_tenant.db]")
    renamed = child.replace('"a" {', '"b" {').replace("tenant.db", "tenant.next")
    after = retired + successor + renamed if succeeded else old + child.replace('"a" {', '"b" {')
    stack, plan = change(old + child, after)
    assert moves(plan) == ({} if succeeded else {"fake_named.a": "fake_named.b"})
    assert not stack.apply(plan).errored
    assert stack.cloud.named("a")["owner"] == stack.cloud.named("db")["uid"]
