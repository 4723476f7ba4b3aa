import pytest

from standfast.addresses import parse_instance
from standfast.engine.plan.model import RULES
from tests.engine.rules.test_restore_order import writes
from tests.support import fake_cloud
from tests.support.fake_cloud import FakeProvider, Stack, actions, fates, thing
from tests.support.shared_cloud import SharedStack, block
from tests.support.slow_cloud import SlowStack

WITHOUT = RULES - {"order"}
CREATE_FIRST = "create_before_destroy = true"


def started(files):
    stack = Stack()
    stack.converge(files)
    return stack


def attempt(stack, files, **options):
    """The errors of an apply."""
    plan = stack.plan(files, **options)
    assert not plan.errored, plan.diagnostics
    return [d.summary for d in stack.apply(plan).diagnostics if d.severity == "error"]


def named(kind, label, name, **arguments):
    return thing(kind, label, **arguments).replace(f'name = "{label}"', f"name = {name}")


def each(kind, label, keys, name, **arguments):
    return named(kind, label, name, for_each=f"toset({list(keys)})".replace("'", '"'), **arguments)


def notes(plan, address):
    return [note.text for note in plan.changes[parse_instance(address)].notes]


PAGER = thing("loose", "team") + thing("blocker", "pager", parent="fake_loose.team.id", note='"first"')
ALARM = thing("user", "alarm", link="fake_blocker.pager.id")


def test_an_update_that_drops_an_id_precedes_the_deletes_of_that_object_and_its_parent():
    stack = started(PAGER + ALARM)
    assert attempt(stack.clone(), thing("user", "alarm"), rules=WITHOUT) == ["id-2 is in use by alarm"]
    assert not stack.converge(thing("user", "alarm")).notes
    assert fates(stack) == ["update alarm", "delete pager", "delete team"]


@pytest.mark.parametrize("replaced", [False, True])
def test_a_delete_precedes_an_update_that_may_take_away_the_right_to_it(monkeypatch, replaced):
    kinds = fake_cloud.SCHEMAS.resources["managed"]
    monkeypatch.setitem(kinds, "fake_policy", kinds["fake_loose"])
    allowed = '"secret"' if replaced else '"allow ${fake_loose.secret.id}"'
    stack = started(thing("loose", "secret") + thing("policy", "ci", note=allowed))
    stack.cloud.refuse = lambda operation, _: operation == "delete" and "update ci" in fates(stack)
    successor = thing("loose", "secret", size=2, link="fake_policy.ci.id") * replaced
    stack.converge(chain(3) + thing("policy", "ci", note='"nothing"', depends_on="[fake_clinger.step3]") + successor)
    assert fates(stack).index("delete secret") < fates(stack).index("update ci")


def test_a_delete_precedes_the_update_of_a_webhook_that_exempts_it(monkeypatch):
    kinds = fake_cloud.SCHEMAS.resources["managed"]
    monkeypatch.setitem(kinds, "fake_webhook", kinds["fake_loose"])
    stack = started(thing("loose", "scratch") + thing("webhook", "guard", link="fake_loose.scratch.id"))
    stack.converge(thing("webhook", "guard"))
    assert fates(stack) == ["delete scratch", "update guard"]


@pytest.mark.parametrize(("kind", "first"), [("loose", "delete boot"), ("user", "update group")])
def test_a_policy_is_deleted_before_its_holder_drops_it_unless_that_is_refused(monkeypatch, kind, first):
    kinds = fake_cloud.SCHEMAS.resources["managed"]
    monkeypatch.setitem(kinds, "fake_policy", kinds["fake_loose"])
    stack = started(thing("policy", "boot") + thing(kind, "group", link="fake_policy.boot.id"))
    stack.converge(thing(kind, "group"))
    assert fates(stack)[0] == first and stack.cloud.names() == ["group"]


def test_a_delete_precedes_an_update_that_drops_its_id_from_a_text():
    stack = started(thing("loose", "secret") + thing("loose", "ci", note='"allow ${fake_loose.secret.id}"'))
    stack.converge(thing("loose", "ci", note='"nothing"'))
    assert fates(stack) == ["delete secret", "update ci"]


@pytest.mark.parametrize(("kind", "first"), [("loose", "delete settings/app"), ("user", "update app")])
def test_a_delete_that_may_reach_its_user_comes_first_unless_it_is_refused(kind, first):
    stack = started(named("named", "old", '"settings/app"') + thing(kind, "app", link="fake_named.old.id"))
    stack.converge(thing(kind, "app"))
    assert fates(stack)[0] == first and stack.cloud.names() == ["app"]


def test_a_user_moves_to_a_new_object_before_the_old_one_goes():
    stack = started(PAGER + ALARM)
    assert not stack.converge(thing("loose", "phone") + thing("user", "alarm", link="fake_loose.phone.id")).notes
    assert fates(stack)[:3] == ["create phone", "update alarm", "delete pager"]


@pytest.mark.parametrize("note", ['"first"', "fake_loose.other.token"])
def test_an_update_that_may_take_a_value_of_the_deleted_object_keeps_its_place(note):
    stack = started(PAGER + thing("loose", "alarm", link="fake_blocker.pager.id"))
    stack.converge(thing("loose", "other") + thing("loose", "alarm", note=note))
    assert fates(stack).index("delete pager") < fates(stack).index("update alarm")


def test_an_object_whose_name_is_wanted_is_deleted_first():
    stack = started(thing("named", "old") + thing("loose", "user", link="fake_named.old.id"))
    stack.converge(named("tenant", "new", '"old"', depends_on="[fake_loose.user]") + thing("loose", "user"))
    assert fates(stack) == ["delete old", "update user", "create old"]


@pytest.mark.parametrize(("kind", "first"), [("loose", "delete pager"), ("user", "update team")])
def test_on_a_cycle_the_usual_order_is_tried_first(kind, first):
    stack = started(PAGER + thing(kind, "alarm", link="fake_blocker.pager.id"))
    stack.converge(thing("loose", "team", note='"new"') + thing(kind, "alarm", depends_on="[fake_loose.team]"))
    assert fates(stack)[0] == first
    assert stack.cloud.names() == ["alarm", "team"]


def test_an_update_that_needs_the_delete_first_gets_it():
    stack = started(PAGER + thing("loose", "alarm", link="fake_blocker.pager.id"))
    stack.cloud.refuse = lambda operation, name: operation == "update" and "pager" in stack.cloud.names()
    stack.converge(thing("loose", "alarm"))
    assert fates(stack)[0] == "delete pager"
    assert not stack.plan(thing("loose", "alarm")).has_changes


def test_both_refusals_are_reported_when_neither_order_works():
    stack = started(PAGER + ALARM)
    stack.cloud.refuse = lambda operation, name: operation == "update"
    assert sorted(attempt(stack, thing("user", "alarm"))) == ["id-2 is in use by alarm", "the update of alarm failed"]


def group(name, **arguments):
    return named("named", "group", name, **arguments) + thing("user", "listener", link="fake_named.group.id")


def test_a_refused_replacement_is_created_first_and_stores_no_flag():
    stack = started(group('"blue"'))
    outcome = stack.converge(group('"green"'))
    assert fates(stack) == ["create green", "update listener", "delete blue"]
    assert [note.kind for _, note in outcome.notes] == ["ordered"]
    assert [stored.create_before_destroy for stored in stack.state.objects.values()] == [False, False]
    assert not stack.plan(group('"green"')).has_changes


def half_renamed():
    """Neither order could delete blue, so it is deposed, and the listener has green."""
    stack = started(group('"blue"'))
    stack.cloud.refuse = lambda operation, _: operation == "delete"
    assert attempt(stack, group('"green"'))
    return stack


def test_a_revert_takes_the_deposed_object_back():
    stack = half_renamed()
    stack.cloud.refuse = lambda *_: False
    plan = stack.plan(group('"blue"'))
    assert not any(change.moved_from for change in [*plan.changes.values(), *plan.drift])
    assert not stack.apply(plan).diagnostics
    assert fates(stack) == ["update listener", "delete green"]
    assert not stack.plan(group('"blue"')).has_changes


def test_a_stray_that_cannot_be_deleted_fails_no_apply_but_the_first_object_does():
    stack = half_renamed()
    for _ in range(2):
        assert [each.summary for each in stack.converge(group('"blue"')).diagnostics] == [
            "An unused object was not deleted"
        ]
    assert attempt(stack, group('"green"')) == ["the delete of blue failed"]
    assert fates(stack) == ["update listener"]
    stack.cloud.refuse = lambda *_: False
    stack.converge(group('"green"'))
    assert stack.cloud.names() == ["green", "listener"]


def test_a_deposed_object_that_a_create_has_adopted_is_not_deleted(monkeypatch):
    stack = half_renamed()
    stack.cloud.refuse = lambda *_: False
    blue = stack.cloud.named("blue")
    monkeypatch.setattr(stack.cloud, "create", lambda _kind, fields, _: blue.update(size=fields["size"]) or blue)
    outcome = stack.converge(group('"blue"', size=1))
    assert "A replaced object was not deleted" in [each.summary for each in outcome.diagnostics]
    assert stack.cloud.names() == ["blue", "listener"] and len(stack.state.objects) == 2


def test_users_that_no_longer_need_a_replaced_object_let_go_before_it_is_tried_again():
    stack = started(group('"blue"'))
    stack.converge(edited := named("named", "group", '"blue"', size=1) + thing("user", "listener"))
    assert fates(stack) == ["update listener", "delete blue", "create blue"]
    assert not stack.plan(edited).has_changes


def test_a_replacement_that_is_not_refused_deletes_first():
    stack = started(group('"blue"').replace("fake_user", "fake_loose"))
    stack.converge(group('"green"').replace("fake_user", "fake_loose"))
    assert fates(stack) == ["delete blue", "create green", "update listener"]


@pytest.mark.parametrize("name", ['"blue"', "fake_loose.source.token"])
def test_nothing_is_created_first_under_the_same_name(name):
    stack = started(thing("loose", "source", note='"blue"') + group(name))
    edited = thing("loose", "source", note='"blue"', label='"X"') + group(name, size=1)
    assert attempt(stack, edited) == ["blue is in use by listener"]
    assert fates(stack) == ["update source"]


@pytest.mark.parametrize("failing", [("create", "green"), ("update", "listener"), ("delete", "blue")])
def test_a_failure_after_the_refusal_loses_nothing(failing):
    stack = started(group('"blue"'))
    stack.cloud.refuse = lambda *call: call == failing
    assert "the {} of {} failed".format(*failing) in attempt(stack, group('"green"'))
    assert "blue" in stack.cloud.names()
    assert len(stack.state.objects) == len(stack.cloud.objects)
    stack.cloud.refuse = lambda *_: False
    stack.converge(group('"green"'))
    assert stack.cloud.names() == ["green", "listener"]


def test_under_a_replaced_parent_the_refusal_stands():
    def files(name, size):
        return thing("loose", "network", size=size) + group(name, parent="fake_loose.network.id")

    stack = started(files('"blue"', 1))
    assert attempt(stack, files('"green"', 2)) == ["blue is in use by listener"]
    assert fates(stack) == []


def cache(size, kind="named", **service):
    user = thing("loose", "service", CREATE_FIRST, link=f"fake_{kind}.cache.name", **service)
    return thing(kind, "cache", size=size) + user


def test_an_inherited_create_first_gives_way_to_a_name_that_stays():
    stack = started(cache(1))
    assert attempt(stack.clone(), cache(2), rules=WITHOUT) == ["cache is taken"]
    assert "comes from fake_loose.service, which does not" in notes(stack.plan(cache(2)), "fake_named.cache")[0]
    stack.converge(cache(2))
    assert fates(stack) == ["delete cache", "create cache"]


@pytest.mark.parametrize(("kind", "service"), [("loose", {}), ("named", {"note": '"new"'})])
def test_create_first_stays_if_the_name_is_no_id_or_a_dependent_changes(kind, service):
    plan = started(cache(1, kind)).plan(cache(2, kind, **service))
    assert plan.changes[parse_instance(f"fake_{kind}.cache")].create_before_destroy
    assert notes(plan, f"fake_{kind}.cache") == ["create_before_destroy comes from fake_loose.service"]


def test_create_first_that_is_asked_for_stays():
    stack = started(thing("named", "cache", CREATE_FIRST, size=1))
    assert attempt(stack, thing("named", "cache", CREATE_FIRST, size=2)) == ["cache is taken"]


def apps(keys, link="fake_named.db[each.key].id", **more):
    return each("named", "db", keys, "each.key") + each("loose", "app", keys, '"${each.key}-app"', link=link, **more)


def test_instances_wait_only_for_their_own_key():
    stack = Stack()
    stack.cloud.refuse = lambda operation, name: name == "a"
    assert attempt(stack, apps("abc")) == ["the create of a failed"]
    assert stack.cloud.names() == ["b", "b-app", "c", "c-app"]


@pytest.mark.parametrize(
    "more",
    [
        {"link": 'fake_named.db["b"].id'},
        {"depends_on": "[fake_named.db]"},
        {"note": '"a"'},
        {"note": "local.all"},
        {"link": '[for each in [{ key = "b" }] : fake_named.db[each.key].id][0]'},
    ],
)
def test_any_other_use_of_the_block_waits_for_all_of_it(more):
    stack = Stack()
    stack.cloud.refuse = lambda operation, name: name == "a"
    attempt(stack, apps("ab", **more) + 'locals { all = join(",", keys(fake_named.db)) }')
    assert stack.cloud.names() == ["b"]


@pytest.mark.parametrize("seed", range(5))
def test_a_whole_use_after_uses_by_instance_sees_every_value(seed):
    files = apps("abcdef", link='try(fake_named.db[each.key].id, "")') + each(
        "loose", "extra", "az", '"x${each.key}"', link="try(fake_named.db[each.key].id, null)"
    )
    stack = Stack(seed)
    stack.converge(files + thing("loose", "all", note='join("", values(fake_named.db)[*].id)'))
    assert stack.cloud.named("all")["note"] == "abcdef"
    assert [stack.cloud.named(name)["link"] for name in ("f-app", "xa", "xz")] == ["f", "a", None]


def test_an_object_is_not_deleted_while_its_successor_cannot_be_made():
    def files(size, **more):
        machine = thing("loose", "machine", size=size, **more)
        return machine + thing("blocker", "nic", parent="fake_loose.machine.id")

    stack = started(files(1))
    stack.cloud.refuse = lambda operation, name: name == "image"
    edited = thing("named", "image") + files(2, link="fake_named.image.id")
    twin = stack.clone()
    attempt(twin, edited, rules=WITHOUT)
    assert twin.cloud.names() == []
    assert attempt(stack, edited) == ["the create of image failed"]
    assert stack.cloud.names() == ["machine", "nic"]


def test_a_delete_that_was_put_off_makes_room_for_a_create_that_is_refused():
    stack = started(thing("loose", "old", size=1, note='"10.0.0.1"'))
    stack.cloud.refuse = lambda operation, name: name == "new" and "old" in stack.cloud.names()
    stack.converge(thing("loose", "new", note='"10.0.0.1"') + thing("loose", "old", size=2, link="fake_loose.new.id"))
    assert fates(stack) == ["delete old", "create new", "create old"]


def test_a_childs_delete_still_precedes_its_parents_update():
    def files(n):
        return thing("loose", "parent", note=f'"{n}"') + thing("loose", "child", size=n, link="fake_loose.parent.id")

    stack = started(files(1))
    stack.converge(files(2))
    assert fates(stack) == ["delete child", "update parent", "create child"]


def test_a_type_that_gains_a_version_is_a_move():
    def files(kind):
        return thing(kind, "shop") + thing("clinger", "table", parent=f"fake_{kind}.shop.id")

    stack = started(files("named"))
    plan = stack.plan(files("named_v1"))
    assert actions(plan) == {}
    assert str(plan.changes[parse_instance("fake_named_v1.shop")].moved_from) == "fake_named.shop"
    stack.converge(files("named_v1"))
    assert fates(stack) == []
    assert not stack.plan(files("named_v1")).has_changes


@pytest.mark.parametrize(
    "edited",
    [
        thing("tenant", "shop"),
        named("named_v1", "shop", '"store"'),
        thing("named_v1", "shop") + "removed {\n from = fake_named.shop\n lifecycle { destroy = true }\n}",
    ],
)
def test_nothing_weaker_is_a_move(edited):
    assert actions(started(thing("named", "shop")).plan(edited))["fake_named.shop"] == "delete"


@pytest.mark.parametrize("name", ['"Old"', '"./old"', '"${fake_loose.source.token}d"'])
@pytest.mark.parametrize("kind", ["loose", "clinger"])
def test_a_delete_that_was_put_off_precedes_a_write_that_takes_its_name(kind, name):
    stack = started(thing("loose", "old") + thing("loose", "user", link="fake_loose.old.id"))
    new = thing("loose", "source", note='"ol"') + named(kind, "new", name)
    stack.converge(new + thing("loose", "user", link=f"fake_{kind}.new.id"))
    ends = [fate.split()[0] for fate in fates(stack) if fate != "create source"]
    assert ends == ["delete", "create", "update"]


@pytest.mark.parametrize("seed", range(3))
def test_a_replacement_gives_up_part_of_a_joined_id_before_another_takes_it(seed):
    def grant(label, member, **more):
        return block("grant", label, team="fake_team.ops.name", member=f'"{member}"', **more)

    stack, team = SharedStack(seed), block("team", "ops", "lifecycle { ignore_changes = all }", name='"ops"')
    stack.converge(team + grant("old", "ann"))
    stack.converge(team + grant("new", "ANN") + grant("old", "bob", note="fake_grant.new.id"))
    assert stack.cloud.log == [
        ("delete", "ops/ann"),
        ("create", "ops/ANN"),
        ("create", "ops/bob"),
    ]


def test_a_write_that_is_refused_ahead_of_other_instances_runs_again_after_them():
    files = each("loose", "disk0", "b", '"disk0"')
    for n in range(1, 6):
        files += each("loose", f"disk{n}", "b", f'"disk{n}"', link=f"fake_loose.disk{n - 1}[each.key].id")
    files += each("named", "db", "ab", "each.key", link="try(fake_loose.disk5[each.key].id, null)")
    files += each("loose", "app", "ab", '"${each.key}-app"', link="fake_named.db[each.key].id")
    stack = Stack()
    stack.cloud.refuse = lambda _, name: name.endswith("-app") and "b" not in stack.cloud.names()
    assert attempt(stack, files) == []
    assert {"a-app", "b-app"} <= set(stack.cloud.names())


def chain(length):
    """Objects that are made one after another, for the key "b" alone."""
    links = ["null", *(f"fake_clinger.step{n}[each.key].id" for n in range(length))]
    return "".join(each("clinger", f"step{n}", "b", f'"step{n}"', link=link) for n, link in enumerate(links))


def with_script(resource, when):
    return resource.removesuffix("}\n") + f'provisioner "local-exec" {{\n when = {when}\n command = "true"\n}}\n}}\n'


def test_a_write_that_is_free_to_follow_a_late_delete_does():
    stack = started(thing("loose", "machine", size=1))
    machine = thing("loose", "machine", size=2, depends_on="[fake_clinger.step9]")
    stack.converge(chain(9) + machine + thing("named", "stranger"))
    done = fates(stack)
    assert done.index("create step9") < done.index("delete machine") < done.index("create stranger")


@pytest.mark.parametrize(
    "writer", [thing("named", "writer", note='"/srv/data/OLD"'), with_script(thing("named", "writer"), "create")]
)
def test_a_late_delete_precedes_an_input_that_may_reach_its_name_in_any_way(writer):
    stack = started(thing("loose", "old"))
    stack.converge(writer + named("loose", "old", '"new"', size=2, link="fake_named.writer.id"))
    assert fates(stack) == ["delete old", "create writer", "create new"]


def test_a_delete_with_a_script_is_not_put_off():
    stack = SlowStack()  # Each create takes as long as the script.
    stack.converge(thing("loose", "machine", size=1))
    machine = with_script(thing("loose", "machine", size=2, depends_on="[fake_clinger.step9]"), "destroy")
    stack.converge(chain(9) + machine)
    assert fates(stack).index("delete machine") < fates(stack).index("create step9")


def test_a_refused_create_gets_the_late_deletes_of_its_kind_though_no_value_is_shared():
    stack = started(thing("named", "old", size=1))
    stack.cloud.refuse = lambda _, name: name == "new" and "old" in stack.cloud.names()
    stack.converge(thing("named_v1", "new") + thing("named", "old", size=2, link="fake_named_v1.new.id"))
    assert fates(stack) == ["delete old", "create new", "create old"]


@pytest.mark.parametrize(("taken", "waits"), [("label", True), ("id", False)])
def test_a_write_outruns_other_instances_only_if_it_names_its_own(taken, waits):
    files = chain(9) + each("named", "db", "ab", "each.key", link="try(fake_clinger.step9[each.key].id, null)")
    stack = Stack()
    stack.converge(files + each("loose", "app", "a", '"app"', note=f"fake_named.db[each.key].{taken}"))
    assert (fates(stack)[-1] == "create app") == waits


@pytest.mark.parametrize("lifecycle", ["prevent_destroy = true", CREATE_FIRST])
def test_a_new_type_is_no_move_if_its_lifecycle_would_block_the_replacement(lifecycle):
    stack = started(thing("named", "shop"))
    assert actions(stack.plan(thing("named_v1", "shop", lifecycle))) == {}
    plan = stack.plan(thing("named_v1", "shop", lifecycle, size=2))
    assert actions(plan) == {"fake_named.shop": "delete", "fake_named_v1.shop": "create"}


def test_a_refused_write_of_another_type_is_tried_again_after_the_delete_that_frees_its_value():
    stack = started(thing("named", "old", size=1, note='"7"'))
    stack.cloud.refuse = lambda _, name: name == "new" and "old" in stack.cloud.names()
    stack.converge(thing("loose", "new", label='"7"') + thing("named", "old", size=2, link="fake_loose.new.id"))
    assert fates(stack) == ["delete old", "create new", "create old"]


def test_a_new_type_is_no_move_if_the_object_names_a_parent_that_is_deleted():
    stack = started(thing("named", "space") + thing("named", "shop", note="fake_named.space.name"))
    plan = stack.plan(named("named_v1", "other", '"space"') + thing("named_v1", "shop", note='"space"'))
    assert actions(plan)["fake_named.shop"] == "delete"
    assert actions(stack.plan(thing("named_v1", "space") + thing("named_v1", "shop", note='"space"'))) == {}


@pytest.mark.parametrize(("name", "is_new"), [("green", True), ("Blue", False)])
def test_a_name_may_stand_in_a_document(name, is_new):
    def files(name, size):
        body = named("loose", "group", "null", size=size, note=f'jsonencode({{ name = "{name}", size = {size} }})')
        return body + thing("user", "listener", link="fake_loose.group.id")

    stack = started(files("blue", 1))
    assert attempt(stack, files(name, 2)) == ([] if is_new else ["id-1 is in use by listener"])
    assert [fate.split()[0] for fate in fates(stack)] == (["create", "update", "delete"] if is_new else [])


def test_a_refused_update_after_a_move_to_a_new_type_says_how_to_get_a_new_object():
    stack, files = started(thing("named", "shop")), thing("named_v1", "shop", note='"new"')
    stack.cloud.refuse = lambda call, _: call == "update"
    [error] = stack.apply(stack.plan(files)).diagnostics
    assert "-replace=fake_named_v1.shop" in error.detail
    stack.converge(files, replace=(parse_instance("fake_named_v1.shop"),))
    assert fates(stack) == ["delete shop", "create shop"]


def test_a_read_that_follows_the_letting_go_follows_the_delete_too(monkeypatch):
    read = FakeProvider.read_data

    async def listing(self, kind, _config, meta):
        return await read(self, kind, {"key": ",".join(self.cloud.names())}, meta)

    monkeypatch.setattr(FakeProvider, "read_data", listing)
    stack = started(PAGER + ALARM)
    lookup = 'data "fake_lookup" "all" { depends_on = [fake_user.alarm] }\n'
    stack.converge(
        thing("user", "alarm") + thing("loose", "team") + lookup + 'output "all" { value = data.fake_lookup.all.value }'
    )
    assert fates(stack) == ["update alarm", "delete pager"]
    assert stack.state.outputs["all"].value == "alarm,team"


def test_a_replacements_delete_does_not_wait_for_a_new_object_of_its_type():
    stack = started(thing("loose", "old", size=1))
    stack.converge(
        thing("loose", "new", link="fake_user.pause.id")
        + thing("user", "pause")
        + thing("loose", "old", size=2, link="fake_loose.new.id")
    )
    assert fates(stack).index("delete old") < fates(stack).index("create new")


def test_a_partners_name_counts_only_in_an_argument_that_refers_to_it():
    files = chain(9) + each("named", "db", "ab", "each.key", link="try(fake_clinger.step9[each.key].id, null)")
    stack = Stack()
    stack.converge(files + each("loose", "app", "a", '"app"', note="fake_named.db[each.key].label", parent="each.key"))
    assert fates(stack)[-1] == "create app"


def test_a_replacements_delete_precedes_the_rename_of_a_parent_that_it_only_now_refers_to():
    stack = started(parent := named("tenant", "db", '"a"'))
    stack.converge(parent + thing("loose", "grant", parent='"a"'))
    stack.converge(named("tenant", "db", '"b"') + thing("loose", "grant", parent="fake_tenant.db.name"))
    assert fates(stack) == ["delete grant", "update a", "create grant"]


@pytest.mark.parametrize(("refusal", "completes"), [("exceeded quota: limit", True), ("try again later", False)])
def test_a_refused_write_gets_the_late_delete_of_an_object_that_the_refusal_names(monkeypatch, refusal, completes):
    stack = started(thing("user", "limit", size=1))
    writes(monkeypatch, "secret", lambda provider, _: refusal if provider.cloud.named("limit") else None)
    failed = attempt(stack, thing("named", "secret") + thing("user", "limit", size=2, link="fake_named.secret.id"))
    assert (failed, fates(stack)) == (
        ([], ["delete limit", "create secret", "create limit"]) if completes else ([refusal], [])
    )


def test_a_child_waits_for_an_instance_that_may_copy_its_parent():
    def databases(keys):
        return each(
            "named",
            "db",
            keys,
            "each.key",
            note='each.key == "b" ? "a" : null',
            link="try(fake_clinger.step9[each.key].id, null)",
        )

    stack = started(chain(9).replace('toset(["b"])', "toset([])") + databases("a"))
    stack.converge(
        chain(9)
        + databases("ab")
        + each("loose", "app", "ab", '"app-${each.key}"', note="fake_named.db[each.key].name")
    )
    assert fates(stack).index("create b") < fates(stack).index("create app-a")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("kind", "first"), [("limit_range", "delete old"), ("loose", "create pod")])
def test_an_object_that_governs_others_goes_before_the_writes_that_its_successor_needs(monkeypatch, seed, kind, first):
    kinds = fake_cloud.SCHEMAS.resources["managed"]
    monkeypatch.setitem(kinds, "fake_limit_range", kinds["fake_loose"])
    stack = Stack(seed)
    stack.converge(thing(kind, "old", size=1))
    stack.converge(thing(kind, "old", size=2, depends_on="[fake_user.pod]") + thing("user", "pod"))
    assert fates(stack)[0] == first


@pytest.mark.parametrize("seed", range(8))
def test_a_rename_waits_for_the_delete_of_the_object_whose_name_it_takes(seed):
    stack = Stack(seed)
    stack.converge(thing("tenant", "ann") + thing("tenant", "bob"))
    stack.converge(thing("tenant", "ann").replace('name = "ann"', 'name = "bob"'), rules=["order"])
    assert fates(stack) == ["delete bob", "update ann"]
