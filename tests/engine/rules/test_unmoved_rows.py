"""A gate keeps no object for the member that takes its place in a list."""

import json

import pytest

from standfast.addresses import parse_instance as at
from standfast.engine.rules.shifts import unmoved
from standfast.language.schema.model import AttributeSchema, BlockSchema, ResourceSchema
from standfast.language.values.types import STRING
from tests.engine.rules.test_gates import LETTER, site, started
from tests.support.fake_cloud import OBJECT, SCHEMAS, errors, fates, thing

SIZE = f'index(["?", "a", "b"], {LETTER})'
MEMBER = "local.users[count.index]"
UNKNOWN_NAME = f'"${{{LETTER}}}_${{{MEMBER}}}"'
USERS = ["alice", "bob", "carol"]


def listed(kind, name, lifecycle=None, **arguments):
    block = thing(kind, kind, lifecycle, **{"count": "length(local.users)"} | arguments)
    return block.replace(f'name = "{kind}"', f"name = {name}")


def files(note, users, *blocks):
    return site(note, f"locals {{ users = {json.dumps(users)} }}\n", *blocks)


def edited(before, after, *blocks, **options):
    stack = started(files("a1", before, *blocks))
    stack.converge(files("a2", after, *blocks), **options)
    return stack


def passed_on(stack):
    return [found["name"] for uid, found in stack.cloud.objects.items() if stack.cloud.name_of[uid] != found["name"]]


@pytest.mark.parametrize(
    ("after", "untouched"),
    [
        (["alice", "carol"], ["alice"]),
        (["dan", *USERS], []),
        (["alice", "bob", "dan"], ["alice", "bob"]),
        (["alice", "carol", "bob"], ["alice"]),
        (["dan", "eve", "fay"], []),
        ([*USERS, "dan"], USERS),
        (["alice", "bob"], ["alice", "bob"]),
    ],
)
def test_with_unknown_names_only_the_members_that_stay_keep_their_objects(after, untouched):
    stack = edited(USERS, after, listed("tenant", UNKNOWN_NAME, size=SIZE))
    assert not passed_on(stack)
    assert [user for user in USERS if f"delete a_{user}" not in fates(stack)] == untouched


def test_an_object_with_no_name_goes_with_its_row():
    password = listed("loose", '"password"', size=SIZE)
    role = listed("tenant", UNKNOWN_NAME, link="fake_loose.loose[count.index].id")
    stack = started(files("a1", USERS, password, role))
    changes = stack.plan(files("a2", ["alice", "carol"], password, role)).changes
    assert [bool(changes[at(f"fake_loose.loose[{index}]")].gate) for index in range(2)] == [True, False]


def test_so_it_is_in_a_counted_module():
    def tree(note, users):
        call = f'module "m" {{\n source = "./m"\n count = {len(users)}\n user = {MEMBER}\n letter = {LETTER}\n}}\n'
        inside = 'resource "fake_tenant" "t" {\n name = "${var.letter}_${var.user}"\n size = length(var.letter)\n}\n'
        return {"main.tf": files(note, users, call), "m/main.tf": 'variable "user" {}\nvariable "letter" {}\n' + inside}

    stack = started(tree("a1", USERS))
    stack.converge(tree("a2", ["alice", "carol"]))
    assert not passed_on(stack)
    assert "delete a_alice" not in fates(stack)


def test_so_it_is_when_the_keys_of_a_for_each_are_indexes():
    block = listed("tenant", UNKNOWN_NAME.replace(MEMBER, "each.value"), size=SIZE)
    block = block.replace("count = length(local.users)", "for_each = { for i, user in local.users : i => user }")
    stack = edited(USERS, ["dan", *USERS], block)
    assert not passed_on(stack)


def test_so_it_is_when_a_shift_is_not_made():
    replace = (at("fake_tenant.tenant[2]"),)
    stack = edited(USERS, ["alice", "carol"], listed("tenant", MEMBER, size=SIZE), replace=replace)
    assert not passed_on(stack)


@pytest.mark.parametrize(("after", "gone"), [(["dan", "alice", "carol"], [0, 1]), (["alice", "dan", "carol"], [1])])
def test_so_it_is_when_only_a_label_tells_the_member(after, gone):
    block = listed("loose", '"disk-${count.index}"', size=SIZE, note=MEMBER)
    stack = edited(USERS, after, block, rules=["gates", "echoes"])
    assert sorted(fate for fate in fates(stack) if "delete" in fate) == [f"delete disk-{index}" for index in gone]


def test_so_it_is_when_the_members_are_unknown():
    def unknown(note, users):
        block = listed("tenant", f'[for it in local.users : "${{{LETTER}}}_${{it}}" if {LETTER} != ""][count.index]')
        return files(note, users, block.replace("count = length(local.users)", f"count = {len(users)}\n size = {SIZE}"))

    stack = started(unknown("a1", USERS))
    stack.converge(unknown("a2", ["dan", *USERS]))
    assert not passed_on(stack)


def test_a_name_that_holds_the_next_member_does_not_pass_for_it():
    stack = edited(["ann-marie", "ann"], ["ann"], listed("tenant", UNKNOWN_NAME, size=SIZE))
    assert not passed_on(stack)


@pytest.mark.parametrize(("after", "gated"), [(USERS, True), (USERS[1:], False)])
def test_a_secret_with_no_evidence_is_not_kept_when_its_list_changes_length(monkeypatch, after, gated):
    secret = OBJECT.attributes | {"label": AttributeSchema(STRING, optional=True, sensitive=True)}
    monkeypatch.setitem(SCHEMAS.resources["managed"], "fake_loose", ResourceSchema(BlockSchema(secret)))
    block = listed("loose", '"password"', size=SIZE, label='"X"')
    stack = started(files("a1", USERS, block))
    assert bool(stack.plan(files("a2", after, block)).changes[at("fake_loose.loose[0]")].gate) == gated


def test_a_protected_object_stops_the_plan():
    block = listed("tenant", UNKNOWN_NAME, "prevent_destroy = true", size=SIZE)
    stack = started(files("a1", ["alice"], block))
    assert errors(stack.plan(files("a2", ["dan", "alice"], block))) == ["Instance cannot be destroyed"]


@pytest.mark.parametrize("name", ['"vm-${count.index}"', f'"${{{LETTER}}}-vm-${{count.index}}"'])
def test_a_member_that_is_a_setting_may_be_edited(monkeypatch, name):
    monkeypatch.setattr(unmoved, "_SETTINGS", frozenset({"note"}))
    stack = edited(["small", "medium"], ["small", "large"], listed("tenant", name, size=SIZE, note=MEMBER))
    assert not [fate for fate in fates(stack) if "delete" in fate]


def test_a_member_that_keeps_its_name_may_take_the_setting_of_another():
    block = listed("tenant", UNKNOWN_NAME.replace(MEMBER, f"{MEMBER}.user"), size=SIZE, note=f"{MEMBER}.tier")
    before, after = ([{"user": u, "tier": t} for u, t in zip(USERS, tiers, strict=False)] for tiers in ("xy", "yz"))
    assert not [fate for fate in fates(edited(before, after, block)) if "delete" in fate]


def test_a_new_prefix_may_be_another_tenants():
    block = listed("tenant", UNKNOWN_NAME, size=f"length({LETTER})")
    stack = started(files("a", USERS, block))
    stack.converge(files("b", USERS, block))
    assert not passed_on(stack)
    assert {f"create b_{user}" for user in USERS} <= set(fates(stack))


def test_an_object_that_only_a_held_echo_keeps_is_not_renamed_for_another_member():
    stack = edited(USERS, ["dan", "alice", "carol"], listed("tenant", UNKNOWN_NAME, size=1))
    assert not passed_on(stack)
    assert "delete a_carol" not in fates(stack)


@pytest.mark.parametrize("name", [f'"${{{MEMBER}}}db"', f'replace({MEMBER}, "-", "_")', f"md5({MEMBER})"])
@pytest.mark.parametrize("first", ["ann", "ann-co"])
def test_a_name_need_not_hold_its_member_as_a_word(name, first):
    stack = edited([first, "bob-co"], [first, "dan-co"], listed("tenant", name, size=SIZE))
    assert not passed_on(stack)
    assert len([fate for fate in fates(stack) if "delete" in fate]) == 1


@pytest.mark.parametrize(("before", "note"), [(["bob"], f'"u${{{MEMBER}}}"'), (["ann", "bob"], f"md5({MEMBER})")])
def test_nor_need_an_owner(before, note):
    stack = edited(before, [*before[:-1], "dan"], listed("loose", '"disk-${count.index}"', size=SIZE, note=note))
    assert [fate for fate in fates(stack) if "delete" in fate] == [f"delete disk-{len(before) - 1}"]


def by_place(attribute):
    """Disks that hold no member, and users that are keyed by name and pick a disk by their place in the list."""
    disks = listed("loose", '"disk-${count.index}"', size=SIZE, count="3")
    taken = f"fake_loose.loose[index(local.users, each.key)].{attribute}"
    return disks + thing("user", "user", for_each="toset(local.users)", link=taken).replace('= "user"', "= each.key")


@pytest.mark.parametrize(
    ("after", "gone"), [(["alice", "dan", "carol"], [1]), (["bob", "alice", "carol"], [0, 1]), (USERS, [])]
)
def test_an_object_does_not_pass_between_users_that_are_keyed_by_name(after, gone):
    stack = started(files("a1", USERS, by_place("id")))
    changes = stack.plan(files("a2", after, by_place("id"))).changes
    assert [index for index in range(3) if not changes[at(f"fake_loose.loose[{index}]")].gate] == gone


def test_a_new_user_of_a_whole_list_takes_no_members_object():
    disks = listed("loose", '"disk-${count.index}"', size=SIZE, count="3")
    users = thing("user", "user", for_each="toset(local.users)", note='join(",", fake_loose.loose[*].id)')
    stack = edited(USERS, ["alice", "dan"], disks, users.replace('= "user"', "= each.key"))
    assert not [fate for fate in fates(stack) if "delete disk" in fate]


@pytest.mark.parametrize("after", [["alice", "dan", "carol"], ["alice", "carol"]])
def test_an_object_that_only_a_held_echo_keeps_gets_no_other_owner(after):
    stack = edited(USERS, after, listed("loose", '"disk-${count.index}"', size=1, note=MEMBER))
    assert "delete disk-1" in fates(stack)
    assert "update disk-1" not in fates(stack)
    assert "delete disk-0" not in fates(stack)


IDS = "fake_loose.loose[*].id"
USES = [
    thing("user", "table", note=f"jsonencode(zipmap(local.users, {IDS}))"),
    thing("user", "table", note=f"jsonencode([for i, id in {IDS} : {{ user = local.users[i], disk = id }}])"),
    thing("user", "table", note=f'join("\\n", formatlist("%s=%s", local.users, {IDS}))'),
    thing("user", "user", for_each="toset(local.users)", note="fake_loose.loose[index(local.users, each.key)].name"),
    thing("user", "table", note=f'join("\\n", formatlist("[%s]\\ndisk=%s", local.users, {IDS}))'),
    f'output "table" {{ value = zipmap(local.users, {IDS}) }}\n',
]


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    ("after", "gone"), [(["alice", "dan", "carol"], [1]), (["bob", "alice", "carol"], [0, 1]), ([*USERS, "dan"], [])]
)
def test_its_users_may_be_all_that_tells_whose_an_object_is(use, after, gone):
    disks = listed("loose", '"disk-${count.index}"', size=SIZE)
    changes = started(files("a1", USERS, disks, use)).plan(files("a2", after, disks, use)).changes
    assert [index for index in range(3) if not changes[at(f"fake_loose.loose[{index}]")].gate] == gone


def test_a_hold_outlasts_a_new_member_at_the_end_of_a_list_that_nothing_tells(monkeypatch):
    secret = OBJECT.attributes | {"note": AttributeSchema(STRING, optional=True, sensitive=True)}
    monkeypatch.setitem(SCHEMAS.resources["managed"], "fake_loose", ResourceSchema(BlockSchema(secret)))
    stack = edited(USERS, [*USERS, "dan"], listed("loose", '"disk-${count.index}"', size=1, note='"secret"'))
    assert sorted(fates(stack)) == ["create disk-3", "update site"]


def test_a_moved_block_keeps_the_object_of_a_renamed_member():
    stack = started(files("a1", ["bob"], listed("tenant", MEMBER, size=1)))
    by_name = listed("tenant", "each.key", size=1).replace("count = length", "for_each = toset")
    move = 'moved {\n from = fake_tenant.tenant[0]\n to = fake_tenant.tenant["rob"]\n}\n'
    stack.converge(files("a1", ["rob"], by_name, move))
    assert fates(stack) == ["update bob"]


@pytest.mark.parametrize(
    ("before", "after", "gone"),
    [
        ([[101], [102], [103]], [[101], [103]], [1, 2]),
        ([["ann"], ["ann"], ["bob"]], [["ann"], ["bob"], ["bob"]], [1]),
        ([["ann", "x"], ["ann", "y"]], [["bob", "x"], ["bob", "y"]], [0, 1]),
    ],
)
def test_a_member_need_have_no_word_of_its_own(before, after, gone):
    stack = edited(before, after, listed("loose", '"disk-${count.index}"', size=SIZE, note=f'"for${{{MEMBER}[0]}}"'))
    assert sorted(fate for fate in fates(stack) if "delete" in fate) == [f"delete disk-{index}" for index in gone]


@pytest.mark.parametrize(("after", "gated"), [(USERS, True), (USERS[::-1], False), (USERS[1:], False)])
def test_a_value_that_changes_though_all_objects_are_kept_may_pair_them_otherwise(after, gated):
    disks = listed("loose", '"disk-${count.index}"', size=SIZE)
    table = thing("user", "table", note=f"base64encode(jsonencode(zipmap(local.users, {IDS})))")
    plan = started(files("a1", USERS, disks, table)).plan(files("a2", after, disks, table))
    assert bool(plan.changes[at("fake_loose.loose[0]")].gate) == gated


@pytest.mark.parametrize(
    ("slots", "gone"),
    [
        ({"ann": "p", "bob": "q", "cy": "p"}, []),
        ({"ann": "q", "bob": "p"}, ["p", "q"]),
        ({"ann": "p", "dan": "q"}, ["q"]),
    ],
)
def test_a_secret_does_not_pass_to_another_key_of_a_document(monkeypatch, slots, gone):
    secret = OBJECT.attributes | {"token": AttributeSchema(STRING, computed=True, sensitive=True)}
    monkeypatch.setitem(SCHEMAS.resources["managed"], "fake_clinger", ResourceSchema(BlockSchema(secret)))
    passwords = thing("clinger", "slot", for_each='toset(["p", "q"])', size=SIZE, note='"secret-${each.key}"')
    table = "jsonencode({ for user, slot in local.users : user => fake_clinger.slot[slot].token })"
    blocks = passwords.replace('name = "slot"', "name = each.key"), thing("loose", "table", note=table)
    done = fates(edited({"ann": "p", "bob": "q"}, slots, *blocks))
    assert sorted(write.split()[1] for write in done if write.startswith("delete")) == gone


@pytest.mark.parametrize("protected", [False, True])
def test_a_held_object_is_renamed_only_if_it_is_protected(protected):
    def tenant(name):
        guard = f"lifecycle {{ prevent_destroy = {json.dumps(protected)} }}"
        return f'resource "fake_tenant" "it" {{\n name = "{name}"\n size = 1\n {guard}\n}}\n'

    plan = started(tenant("ann")).plan(tenant("bob"))
    assert errors(plan) == ([] if protected else ["An edit has two readings"])
    assert protected or "-replace=fake_tenant.it" in plan.diagnostics[0].detail
