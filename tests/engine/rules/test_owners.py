from unittest.mock import patch

import pytest

from standfast.addresses import parse_instance, parse_target
from standfast.engine.accept_command import undo_acceptance
from standfast.engine.plan.model import RULES
from standfast.engine.rules.owners.matching import Matcher, Sibling
from standfast.engine.rules.owners.members import Member
from standfast.language.schema.model import BlockSchema
from standfast.language.values.model import ListValue, MapValue, ObjectValue
from standfast.language.values.types import DYNAMIC, STRING
from tests.support.fake_cloud import Refused, actions
from tests.support.shared_cloud import ARGUMENTS, BLOCKS, SCHEMAS, SharedProvider, SharedStack, block

TEAM, NAME = parse_instance("fake_team.ops"), "fake_team.ops.name"
GRANT = block("grant", "bob", team=NAME, member='"bob"')
TAG = block("tag", "cost", team=NAME, key='"cost"', value='"high"')
RULE = block("rule", "web", team=NAME, type='"egress"', port='"80"', source='"anywhere"')
DISK = block("attachment", "logs", team="fake_team.ops.id", device='"sdg"', volume='"vol-1"')
ALL = GRANT + TAG + RULE + DISK


def team(members='["ann"]', **arguments):
    blocks = ['disk { device = "sdf" }', 'egress { port = "22" }']
    return block("team", "ops", *blocks, name='"ops"', members=members, tags='{ env = "prod" }', **arguments)


def started(files):
    stack = SharedStack()
    stack.converge(files)
    return stack


def notes(plan):
    return [(note.kind, note.text) for note in plan.changes[TEAM].notes]


@pytest.mark.parametrize("sibling", [GRANT, TAG, RULE, DISK])
def test_a_siblings_member_is_left_alone_in_every_later_run(sibling):
    stack = started(team() + sibling)
    assert "fake_team.ops" in actions(stack.plan(team() + sibling, rules=RULES - {"owners"}))
    for options in ({}, {}, {"refresh": False}, {"targets": (parse_target("fake_team.ops"),)}):
        plan = stack.plan(team() + sibling, **options)
        assert actions(plan) == {}
        assert [kind for kind, _ in notes(plan)] == ["held"]
        stack.apply(plan)


def test_a_refresh_only_apply_does_not_make_it_look_like_an_edit():
    stack = started(team() + ALL)
    stack.converge(team() + ALL, mode="refresh-only")
    assert actions(stack.plan(team() + ALL)) == {}


def test_a_real_update_keeps_the_members_of_siblings_and_drops_a_strangers():
    stack = started(team() + ALL)
    stack.cloud.team("ops")["members"].append("eve")
    edited = team('["cat"]', note='"new"') + ALL
    stack.converge(edited)
    assert stack.cloud.log == [("update", "ops")]
    assert sorted(stack.cloud.team("ops")["members"]) == ["bob", "cat"]
    assert actions(stack.plan(edited)) == {}


@pytest.mark.parametrize(
    ("collection", "member"),
    [
        ("members", "eve"),
        ("members", "ops"),
        ("tags", ("other", "high")),
        ("ingress", {"port": "80", "source": "anywhere", "peer": None}),
        ("egress", {"port": "81", "source": "anywhere", "peer": None}),
        ("egress", {"port": "80", "source": "anywhere", "peer": "stranger"}),
        ("disk", {"device": "sdh", "volume": "vol-1"}),
    ],
)
def test_what_someone_else_added_is_still_drift(collection, member):
    stack = started(team() + ALL)
    stack.converge(team() + ALL)
    stack.cloud.team("ops")[collection].append(member)
    stack.converge(team() + ALL)
    assert member not in stack.cloud.team("ops")[collection]


def test_a_sibling_of_another_instance_excuses_nothing():
    files = block("team", "all", for_each='toset(["a", "b"])', name="each.key")
    files += block("grant", "bob", team='fake_team.all["a"].name', member='"bob"')
    stack = started(files)
    stack.cloud.team("b")["members"].append("bob")
    assert actions(stack.plan(files)) == {'fake_team.all["b"]': "update"}


@pytest.mark.parametrize(("edited", "left"), [("", ["ann"]), (GRANT.replace('= "bob"', '= "cat"'), ["ann", "cat"])])
def test_a_member_goes_when_its_sibling_goes_or_changes(edited, left):
    stack = started(team() + GRANT)
    stack.converge(team() + GRANT)
    stack.converge(team(note='"new"') + edited)
    assert sorted(stack.cloud.team("ops")["members"]) == left
    assert actions(stack.plan(team(note='"new"') + edited)) == {}


def test_an_update_of_the_sibling_that_leaves_its_member_alone_keeps_it():
    stack = started(team() + DISK)
    assert actions(stack.plan(team() + DISK.replace("\n}", '\n note = "x"\n}'))) == {"fake_attachment.logs": "update"}


@pytest.mark.parametrize("seed", range(3))
def test_an_update_waits_for_a_replaced_object_that_a_kept_member_names(seed):
    def files(note):
        return team(note=note) + block("group", "bob", name='"bob"') + GRANT.replace('= "bob"', "= fake_group.bob.name")

    stack = SharedStack(seed)
    stack.converge(files('"old"'))
    stack.converge(files('"new"'), replace=(parse_instance("fake_group.bob"),))
    assert stack.cloud.log == [("delete", "bob"), ("create", "bob"), ("update", "ops")]
    assert sorted(stack.cloud.team("ops")["members"]) == ["ann", "bob"]


def test_a_failed_apply_and_a_revert_lose_nothing():
    stack = started(team() + DISK)
    stack.cloud.refuse = lambda operation, id: True
    assert stack.apply(stack.plan(team())).errored
    assert actions(stack.plan(team() + DISK)) == {}


def test_taking_a_member_out_of_the_configuration_is_an_edit():
    stack = started(team('["ann", "x"]') + block("grant", "bob", team=NAME, member='"bob"', note='"x"'))
    stack.converge(team() + block("grant", "bob", team=NAME, member='"bob"', note='"x"'))
    assert sorted(stack.cloud.team("ops")["members"]) == ["ann", "bob"]


def test_after_terraforms_refresh_the_plan_names_the_sibling_and_offers_accept():
    files = team() + GRANT + DISK
    stack = started(files)
    stack.converge(files, mode="refresh-only", rules=())
    stack.cloud.team("ops")["members"].append("eve")
    plan = stack.plan(files)
    assert actions(plan)["fake_team.ops"] == "replace"
    [note] = plan.changes[TEAM].notes
    assert (str(note.sibling), note.advice) == ("fake_attachment.logs", "standfast accept fake_team.ops disk")
    stack.accept(files, TEAM, ("disk",))
    assert ("contested", "members loses what fake_grant.bob put there") in notes(stack.plan(files))
    stack.accept(files, TEAM, ("members",))
    stack.converge(files)
    assert stack.cloud.log == [("update", "ops")]
    assert sorted(stack.cloud.team("ops")["members"]) == ["ann", "bob"]
    stack.state = undo_acceptance(stack.state, TEAM, [("members",)])
    assert actions(stack.plan(files)) == {"fake_team.ops": "update"}


@pytest.mark.parametrize(
    ("child", "collection", "member"),
    [
        (block("group", "eve", name='"eve"', note=NAME), "members", "eve"),
        (block("grant", "bob", team=NAME, member='"bob"', note='"eve"'), "members", "eve"),
        (block("group", "cost", name='"cost"', note=NAME), "tags", ("cost", "ops")),
    ],
)
def test_a_string_that_a_child_only_happens_to_have_is_drift(child, collection, member):
    stack = started(team() + child)
    stack.cloud.team("ops")[collection].append(member)
    stack.converge(team() + child)
    assert member not in stack.cloud.team("ops")[collection]


def test_a_block_with_a_flag_of_its_own_or_in_another_collection_is_not_the_siblings():
    def owned(collection, **more):
        members = [Member(("egress",), 0, ObjectValue({"port": "22"}), None)]
        members.append(Member((collection,), 1, ObjectValue({"port": "80", **more}), None))
        arguments = {"team": "ops", "type": "egress", "port": "80"}
        sibling = Sibling(parse_instance("fake_rule.web"), BLOCKS["fake_rule"], ObjectValue(arguments), arguments)
        return len(list(Matcher(members, {"ops"}).owners([sibling], set())))

    assert [owned("egress", own=False), owned("egress", own=True), owned("ingress")] == [1, 0, 0]


@pytest.mark.parametrize(
    ("name", "entry", "held"),
    [
        ("ops", ("tier", "public"), True),
        ("ops", ("public", "tier"), False),
        ("ops", ("tier", "yes"), False),
        ("child", ("tier", "public"), False),
    ],
)
def test_an_entry_is_held_only_as_a_pair_and_on_the_object_that_the_sibling_names(name, entry, held):
    metadata = ListValue(DYNAMIC, [ObjectValue({"name": name, "namespace": "ops"})])
    arguments = {"metadata": metadata, "labels": MapValue(STRING, {"tier": "public", "audited": "yes"})}
    sibling = Sibling(parse_instance("fake_labels.all"), BLOCKS["fake_tag"], ObjectValue(arguments), arguments)
    member = Member(("labels",), *entry, None)
    assert Matcher([member], {"ops"}).matches(member, sibling) is held


@pytest.mark.parametrize(("team", "held"), [("ops", True), ("other", False)])
def test_a_sibling_that_only_lists_the_object_beside_the_member_is_another_objects(team, held):
    arguments = {"team": team, "members": ListValue(STRING, ["eve", "ops"])}
    sibling = Sibling(parse_instance("fake_members.all"), BLOCKS["fake_grant"], ObjectValue(arguments), arguments)
    member = Member(("members",), 0, "eve", None)
    assert Matcher([member], {"ops"}, "fake_team").matches(member, sibling) is held


@pytest.mark.parametrize("note", ['"old"', '"new"'])
def test_a_copy_of_the_collection_lacks_the_siblings_members(note):
    stack = started(team(note='"old"') + ALL)
    copy = block("team", "copy", name='"copy"', members="fake_team.ops.members", tags="fake_team.ops.tags")
    stack.converge(files := team(note=note) + ALL + copy)
    assert (stack.cloud.team("copy")["members"], stack.cloud.team("copy")["tags"]) == (["ann"], [("env", "prod")])
    assert sorted(stack.cloud.team("ops")["members"]) == ["ann", "bob"] and actions(stack.plan(files)) == {}


@pytest.mark.parametrize(
    ("type", "kind", "namespace", "other"),
    [
        ("fake_labels", "ConfigMap", "here", False),
        ("fake_labels", "Secret", "here", True),
        ("fake_labels", "ConfigMap", "there", True),
        ("fake_config_map_v1_data", "", "here", False),
        ("fake_config_map_v1_data", "", "", True),
        ("fake_secret_v1_data", "", "here", True),
    ],
)
def test_a_sibling_of_a_namesake_excuses_nothing(type, kind, namespace, other):
    def named(namespace):
        return {"metadata": ListValue(DYNAMIC, [ObjectValue({"name": "ops", "namespace": namespace})])}

    arguments = named(namespace) | {"kind": kind}
    schema = BlockSchema({}, {"metadata": BLOCKS["fake_team"].nested["disk"]})
    sibling = Sibling(parse_instance(f"{type}.all"), schema, ObjectValue(arguments), arguments)
    assert sibling.is_for_namesake("fake_config_map_v1", ObjectValue(named("here"))) is other
    if not namespace:
        assert not sibling.is_for_namesake("fake_config_map_v1", ObjectValue(named("default")))


@pytest.mark.parametrize(
    ("type", "arguments", "held"),
    [
        ("fake_grant_role", {"role": "ann", "grant_role": "admin"}, True),
        ("fake_role", {"name": "admin", "search_path": "ann"}, False),
        ("fake_grant", {"role": "admin", "schema": "ann"}, False),
    ],
)
def test_a_child_that_is_a_role_or_grants_to_one_gives_its_parent_no_role(type, arguments, held):
    sibling = Sibling(parse_instance(f"{type}.it"), BLOCKS["fake_grant"], ObjectValue(arguments), arguments)
    member = Member(("roles",), 0, "admin", None)
    assert Matcher([member], {"ann"}, "fake_role").matches(member, sibling) is held


@pytest.mark.parametrize(("other", "held"), [(("metadata", 0, "labels_all"), 2), (("template", 0, "labels"), 0)])
def test_one_entry_of_a_sibling_excuses_none_in_a_second_block(other, held):
    arguments = {"team": "ops", "labels": MapValue(STRING, {"tier": "public"})}
    sibling = Sibling(parse_instance("fake_labels.all"), BLOCKS["fake_tag"], ObjectValue(arguments), arguments)
    members = [Member(path, "tier", "public", None) for path in (("metadata", 0, "labels"), other)]
    assert len(list(Matcher(members, {"ops"}).owners([sibling], set(), {it.digest for it in members}))) == held


def test_a_write_keeps_no_member_that_names_a_deleted_object():
    stack = started(team() + GRANT + block("team", "bob", name='"bob"'))
    assert notes(stack.plan(team(note='"new"') + GRANT)) == []


def test_a_write_keeps_a_member_when_another_objects_sibling_with_that_value_is_deleted():
    other = block("team", "dev", name='"dev"')
    stack = started(team() + GRANT + other + block("grant", "dev", team="fake_team.dev.name", member='"bob"'))
    stack.converge(team(note='"new"') + GRANT + other)
    assert sorted(stack.cloud.team("ops")["members"]) == ["ann", "bob"]


def test_only_the_last_word_of_a_collection_says_what_it_holds():
    arguments = {"role": "ops", "cidrs": ListValue(STRING, ["10.0.0.0/8"])}
    sibling = Sibling(parse_instance("fake_secret_id.a"), BlockSchema(), ObjectValue(arguments), arguments)
    assert not sibling.texts_for(("secret_id_bound_cidrs",), "fake_role", {"ops"})
    assert sibling.texts_for(("allowed_secret_ids",), "fake_role", {"ops"})


@pytest.mark.parametrize(("users", "held"), [(ListValue(STRING, ["eve"]), False), ("eve", True)])
def test_two_lists_of_a_named_object_are_not_joined(users, held):
    arguments = {"name": "app", "team_ids": ListValue(STRING, ["ops"]), "user_ids": users}
    sibling = Sibling(parse_instance("fake_app_assignment.a"), BlockSchema(), ObjectValue(arguments), arguments)
    assert ("eve" in sibling.texts_for(("member_user_ids",), "fake_team", {"ops"})) is held


@pytest.mark.parametrize(
    ("kind", "collection", "edit", "is_its"),
    [
        ("x_egress_rule", "egress", {}, True),
        ("x_egress_rule", "ingress", {}, False),
        ("x_server", "egress", {}, False),
        ("x_egress_rule", "egress", {"port": 22}, False),
        ("x_egress_rule", "egress", {"open": True}, False),
        ("x_egress_rule", "egress", {"ranges": ListValue(STRING, ["a", "b"])}, False),
    ],
)
@pytest.mark.parametrize("nested", [False, True])
def test_a_sibling_whose_type_names_the_collection_may_spell_a_block_otherwise(kind, collection, edit, is_its, nested):
    rule = ObjectValue(protocol="all", ranges=ListValue(STRING, ["a"]), port=0, open=False)
    given = {"egress": ListValue(DYNAMIC, [rule])} if nested else {"ip_protocol": "all", "range": "a"}
    arguments = {"group": "ops", **given}
    sibling = Sibling(parse_instance(f"{kind}.out"), BlockSchema({}), ObjectValue(arguments), arguments)
    member = Member((collection,), 0, ObjectValue(rule | edit), None)
    assert Matcher([member], {"ops"}).matches(member, sibling) == is_its


def test_a_move_to_a_new_type_keeps_a_member_that_is_first_seen_in_that_run(monkeypatch):
    stack = started(team() + GRANT)
    monkeypatch.setitem(SCHEMAS.resources["managed"], "fake_team_v1", SCHEMAS.resources["managed"]["fake_team"])
    monkeypatch.setitem(BLOCKS, "fake_team_v1", BLOCKS["fake_team"])
    monkeypatch.setitem(ARGUMENTS, "fake_team_v1", ARGUMENTS["fake_team"])
    provide = SharedProvider.read
    monkeypatch.setattr(
        SharedProvider, "read", lambda self, kind, *rest: provide(self, kind.removesuffix("_v1"), *rest)
    )
    assert actions(stack.plan((team() + GRANT).replace("fake_team", "fake_team_v1"))) == {}


@pytest.mark.parametrize("note", ['"old"', '"new"'])
@pytest.mark.parametrize("sibling", ["", DISK.replace("vol-1", "vol-2")], ids=["removed", "replaced"])
def test_a_sibling_that_goes_does_not_take_the_object_with_it(sibling, note):
    stack = started(team(note='"old"') + DISK)
    stack.converge(files := team(note=note) + sibling)
    assert ("delete", "ops") not in stack.cloud.log
    assert [disk["volume"] for disk in stack.cloud.team("ops")["disk"]] == ["inline"] + ["vol-2"] * bool(sibling)
    assert actions(stack.plan(files)) == {}


def test_an_update_that_is_refused_with_the_members_is_sent_as_terraform_sends_it():
    stack = started(team() + GRANT)
    write = stack.cloud.write

    def with_a_quota(operation, kind, fields):
        if len(fields.get("members") or ()) > 2:
            raise Refused("too many members")
        write(operation, kind, fields)

    stack.cloud.write = with_a_quota
    plan = stack.plan(files := team('["ann", "cat"]') + GRANT)
    assert notes(plan) == [("held", "members keeps what fake_grant.bob put there, unless the update is then refused")]
    assert [each.summary for each in stack.apply(plan).diagnostics] == ["Members of other resources were not kept"]
    assert sorted(stack.cloud.team("ops")["members"]) == ["ann", "cat"]
    assert actions(stack.plan(files)) == {"fake_grant.bob": "create"}


@pytest.mark.parametrize("sibling", [GRANT, DISK])
def test_members_are_still_held_after_an_update_that_fails_either_way(sibling):
    stack = started(team() + sibling)
    stack.cloud.refuse = lambda operation, id: True
    assert stack.apply(stack.plan(team(note='"new"') + sibling)).errored
    assert actions(stack.plan(team() + sibling)) == {}


def test_an_update_does_not_bring_back_a_member_that_has_gone_since_the_plan():
    stack = started(team() + GRANT + TAG)
    plan = stack.plan(team(note='"new"') + GRANT + TAG)
    stack.cloud.team("ops")["members"].remove("bob")
    stack.cloud.team("ops")["tags"] = [("env", "prod"), ("cost", "low")]
    assert not stack.apply(plan).diagnostics
    assert stack.cloud.team("ops")["members"] == ["ann"] and ("cost", "low") in stack.cloud.team("ops")["tags"]


def test_a_membership_that_is_reversed_is_not_held():
    def files(members):
        return team() + GRANT + block("team", "bob", name='"bob"', members=members)

    assert "fake_team.ops" in actions(started(files("null")).plan(files('["ops"]')))


@pytest.mark.parametrize(("last", "held"), [('["ops"]', False), ('["ann"]', True)])
def test_nor_is_one_that_would_close_a_longer_cycle(last, held):
    def files(members):
        between = block("team", "bob", name='"bob"', members='["cy"]')
        return team() + GRANT + between + block("team", "cy", name='"cy"', members=members)

    assert ("fake_team.ops" not in actions(started(files("null")).plan(files(last)))) == held


def test_a_target_holds_nothing_for_a_sibling_whose_block_is_gone():
    plan = started(team() + GRANT).plan(team(), targets=(parse_target("fake_team.ops"),))
    assert actions(plan) == {"fake_team.ops": "update"}


@pytest.mark.parametrize("refresh", [True, False])
def test_a_string_that_comes_after_a_refresh_without_it_is_not_the_siblings(refresh):
    files = team() + block("grant", "bob", team=NAME, member='"bob"', note='"eve"')
    stack = started(files)
    stack.converge(files := files + block("group", "other", name='"other"'), refresh=refresh)
    stack.cloud.team("ops")["members"].append("eve")
    with patch.object(Sibling, "texts_for", lambda self, *_: self.texts):
        stack.converge(files)
    assert sorted(stack.cloud.team("ops")["members"]) == (["ann", "bob"] if refresh else ["ann", "bob", "eve"])


@pytest.mark.parametrize(
    ("ranges", "own", "second", "held"),
    [
        ("ab", False, {"ranges": "b"}, True),
        ("abc", False, {"ranges": "b"}, False),
        ("ab", True, {"ranges": "b"}, False),
        ("a", True, {"own": True}, True),
        ("ab", False, {"ranges": "b", "port": "81"}, False),
        ("ab", False, {"ranges": "b", "type": "ingress"}, False),
    ],
)
def test_a_block_that_is_merged_from_several_siblings_is_held_if_they_account_for_all_of_it(ranges, own, second, held):
    def sibling(label, ranges="", **more):
        arguments = {"team": "ops", "type": "egress", "port": "80", "ranges": ListValue(STRING, list(ranges))} | more
        return Sibling(parse_instance(f"fake_rule.{label}"), BLOCKS["fake_rule"], ObjectValue(arguments), arguments)

    members = [Member(("egress",), 0, ObjectValue(port="80", ranges=ListValue(STRING, list(ranges)), own=own), None)]
    members.append(Member(("ingress",), 0, ObjectValue(port="22"), None))
    members.append(Member(("egress",), 1, ObjectValue(port="80", ranges=ListValue(STRING, ["z"]), own=False), None))
    assert len(list(Matcher(members, {"ops"}).owners([sibling("a", "a"), sibling("b", **second)], set()))) == 2 * held


@pytest.mark.parametrize(
    ("own", "path", "held"),
    [
        ("labels", ("metadata", 0, "labels"), True),
        ("labels", ("spec", 0, "pod_selector", 0, "match_labels"), False),
        ("labels", ("spec", 0, "template", 0, "labels"), False),
        ("template_labels", ("spec", 0, "template", 0, "labels"), True),
    ],
)
def test_an_entry_deep_inside_an_object_is_held_only_if_the_sibling_says_that_place(own, path, held):
    arguments = {"team": "ops", own: MapValue(STRING, {"tier": "public"})}
    sibling = Sibling(parse_instance("fake_labels.all"), BLOCKS["fake_tag"], ObjectValue(arguments), arguments)
    member = Member(path, "tier", "public", None)
    assert Matcher([member], {"ops"}).matches(member, sibling) is held


@pytest.mark.parametrize(("note", "members"), [("frozen", ["ann"]), ("open", ["ann", "bob"])])
def test_an_update_that_makes_a_collection_immutable_does_not_take_a_siblings_member_in(monkeypatch, note, members):
    plan = SharedProvider.plan

    async def freezing(self, kind, prior, proposed, config, meta):
        reply = await plan(self, kind, prior, proposed, config, meta)
        if isinstance(prior.value, dict) and prior.value["note"] == "frozen":
            reply.requires_replace.append(("members",))
        return reply

    monkeypatch.setattr(SharedProvider, "plan", freezing)
    stack = started(team() + GRANT)
    stack.converge(team(note=f'"{note}"') + GRANT)
    assert sorted(stack.cloud.team("ops")["members"]) == members
