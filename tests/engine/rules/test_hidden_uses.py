"""A shift or a gate does nothing that depends on a value which no plan shows."""

import json

import pytest

from standfast.addresses import parse_instance as at
from standfast.language.values.model import Null
from tests.engine.rules.test_rows import COUNT, PASSWORD, block, given, moved, started
from tests.support.echoing_api import Api, item

USERS = PASSWORD + block("named", "user", count=COUNT, name="local.users[count.index]")
ALL = 'join(",", fake_loose.password[*].id)'


def files(members, salt, rest):
    return given(members) + f'locals {{ salt = "{salt}" }}\n' + USERS + rest


def moves(rest, after="bcd"):
    return moved(started(files("abcd", "one", rest)).plan(files(after, "two", rest)))


@pytest.mark.parametrize("after", ["bcd", "xabcd"])
@pytest.mark.parametrize("index", [1, 2])
@pytest.mark.parametrize("text", ['"${P}-${local.salt}"', '"${P}${local.salt}"', 'sha1("${P}${local.salt}")'])
def test_a_password_that_is_picked_by_place_stays_though_the_rest_of_the_value_changes(text, index, after):
    note = text.replace("P", f"fake_loose.password[{index}].id")
    assert moves(block("loose", "app", note=note), after) == []
    assert moves(f'output "app" {{ value = {note} }}\n', after) == []


def test_nor_when_the_rest_is_unknown():
    salt = block("loose", "salt", name="local.salt")
    assert moves(salt + block("loose", "app", note='"${fake_loose.password[0].id}-${fake_loose.salt.id}"')) == []


@pytest.mark.parametrize(
    "note",
    [
        f'sha1("${{{ALL}}}${{local.salt}}")',
        '"${fake_loose.password[index(local.users, "c")].id}@${local.salt}"',
    ],
)
def test_a_digest_of_them_all_holds_no_move_back_nor_does_a_pick_by_name(note):
    assert moves(block("loose", "app", note=note)) != []


@pytest.mark.parametrize(
    ("between", "note"),
    [
        (block("loose", "all", note=ALL), 'split(",", fake_loose.all.token)[0]'),
        (block("loose", "all", note=f"sensitive({ALL})"), 'sha1(split(",", fake_loose.all.token)[0])'),
        (
            'data "fake_lookup" "one" {\n key = fake_loose.password[0].id\n depends_on = [fake_named.user]\n}\n',
            "data.fake_lookup.one.value",
        ),
    ],
)
def test_nor_does_a_password_reach_another_user_through_an_unknown(between, note):
    assert moves(between + block("loose", "app", note=note)) == []


def test_an_unknown_that_brings_none_of_them_holds_no_move_back():
    balancer = block("loose", "all", note=ALL)
    assert moves(balancer + block("loose", "app", note="length(fake_loose.all.token) > 0")) != []


def nodes(members, body):
    lists = f"locals {{ addresses = {json.dumps(['first', 'second', 'third'])} }}\n"
    node = f'resource "fake_item" "node" {{\n count = {COUNT}\n name = local.users[count.index]\n {body}\n}}\n'
    return given(members) + lists + node


@pytest.mark.parametrize(
    ("value", "follows_the_member"),
    [
        ('"slot-${count.index}"', False),
        ("local.addresses[count.index]", False),
        ("local.users[count.index]", True),
        ('"fixed"', True),
    ],
)
@pytest.mark.parametrize(
    "body", ["login { password = VALUE }", 'provisioner "local-exec" { command = "true ${VALUE}" }']
)
def test_a_value_that_only_a_create_delivers_must_follow_the_member(body, value, follows_the_member):
    api = Api()
    api.converge(nodes("abc", "login {}" if body.startswith("login") else ""))
    assert bool(moved(api.plan(nodes("bc", body.replace("VALUE", value))))) == follows_the_member


def test_a_value_that_only_the_old_index_sets_is_not_carried_to_another():
    api, body = Api(), 'note = count.index == 0 ? "admin" : null'
    api.converge(nodes("ab", body))
    assert moved(api.plan(nodes("xab", body))) != []
    # Now the provider keeps what is stored where nothing is configured.
    api.planned = lambda proposed: (
        {"note": "admin"} if proposed["name"] == "a" and isinstance(proposed["note"], Null) else {}
    )
    assert moved(api.plan(nodes("xab", body))) == []


@pytest.mark.parametrize(("password", "gated"), [('"known"', True), ("fake_item.secret.id", False)])
def test_an_object_that_awaits_a_write_only_value_is_not_gated(password, gated):
    def files(size):
        zone = 'length(fake_item.secret.id) > 0 ? "east" : "west"'
        return item("secret", size=size) + item("server", f"login {{ password = {password} }}", zone=zone)

    api = Api()
    api.converge(files(1))
    change = api.plan(files(2)).changes[at("fake_item.server")]
    assert (change.action, change.gate is not None) == ("replace", gated)


@pytest.mark.parametrize(("teams", "moves"), [("xyx", False), ("xyz", True)])
def test_a_member_that_leaves_does_not_delete_what_another_declares_too(teams, moves):
    def files(members):
        policy = f'resource "fake_item" "policy" {{\n count = {COUNT}\n name = local.teams[count.index]\n}}\n'
        return nodes(members, "") + given(teams[-len(members) :], "teams") + policy

    api = Api()
    api.converge(files("abc"))
    assert bool(moved(api.plan(files("bc")))) == moves


def test_a_newcomer_does_not_get_the_row_of_one_that_left_because_they_share_a_team():
    def files(*members):
        team = block("named", "team", count=COUNT, name="local.users[count.index][1]")
        return (
            given(members) + PASSWORD + team + block("named", "user", count=COUNT, name="local.users[count.index][0]")
        )

    plan = started(files(["ann", "red"], ["bob", "blue"])).plan(files(["bob", "blue"], ["cy", "red"]))
    assert moved(plan) == []


TABLES = [
    "jsonencode([for i, n in ORDER : { name = n, password = SECRET }])",
    "jsonencode([for i, n in ORDER : { password = SECRET, user = n }])",
    'join("\\n", concat(["[users]"], [for i, n in ORDER : "user ${n} on >${SECRET} allkeys"]))',
    'join("\\n", [for i, n in ORDER : "[${n}]\\nhash = ${sha1(SECRET)}"])',
]


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    ("order", "before", "after", "moving"),
    [
        ("sort(local.users)", ["zoe", "ann", "max"], ["ann", "max"], False),
        ("sort(local.users)", ["zoe", "ann"], ["ann"], False),
        ("local.users", ["zoe", "ann", "max"], ["ann", "max"], True),
        ("local.users", ["zoe", "ann", "max", "eve"], ["zoe", "max", "eve"], True),
        ("local.users", ["zoe", "ann"], ["eve", "zoe", "ann"], True),
    ],
)
def test_passwords_stay_if_a_table_gives_them_out_in_another_order(table, order, before, after, moving):
    note = table.replace("ORDER", order).replace("SECRET", "fake_loose.password[i].id")
    rest = USERS + block("loose", "table", note=note)
    assert bool(moved(started(given(before) + rest).plan(given(after) + rest))) == moving


@pytest.mark.parametrize("table", TABLES[2:])
def test_a_table_in_the_order_of_the_list_lets_its_members_swap(table):
    rest = USERS + block(
        "loose", "table", note=table.replace("ORDER", "local.users").replace("SECRET", "fake_loose.password[i].id")
    )
    assert moved(started(given("abc") + rest).plan(given("cba") + rest))
