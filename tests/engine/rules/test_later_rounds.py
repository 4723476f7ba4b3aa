"""What a round does to the objects that only a later one plans."""

import pytest

from standfast.addresses import parse_target
from tests.engine.rules.test_rounds import applied, cluster, inside, planning_old_ids
from tests.support.fake_cloud import actions, errors, fates, thing

LEFT = ["An object changed during the apply"]


def said(outcome):
    return [each.summary for each in outcome.diagnostics]


def with_the_cluster(stack, act):
    """`act` is a side effect of the cluster's update."""

    def refuse(*write):
        if write == ("update", "cluster"):
            act()

    stack.cloud.refuse = refuse


def renaming(name, keys, parent):
    """The keys of the grants are known only once the tenant has been renamed."""
    tenant = f'resource "fake_tenant" "t" {{ name = "{name}" }}\n'
    return tenant + thing("loose", "grant", for_each=f'toset(fake_tenant.t.token == "" ? {keys} : [])', parent=parent)


def test_objects_with_open_keys_go_before_the_parent_that_they_name_is_renamed():
    stack = applied(renaming("a", '["x", "y"]', "fake_tenant.t.name"))
    stack.converge(files := renaming("b", '["x"]', "fake_tenant.t.name"))
    assert fates(stack) == ["delete grant", "delete grant", "update a", "create grant"]
    assert not stack.plan(files).has_changes


@pytest.mark.parametrize("doubted", [False, True])
def test_so_do_those_whose_keys_are_made_from_its_id_unless_only_we_doubt_that(monkeypatch, doubted):
    def files(name):
        grant = thing("loose", "grant", for_each="toset([fake_tenant.t.id])", parent="each.key")
        return f'resource "fake_tenant" "t" {{ name = "{name}" }}\n' + grant

    planning_old_ids(monkeypatch, doubted)
    stack = applied(files("a"))
    assert actions(stack.plan(files("b"))) == {"fake_tenant.t": "update"} | (
        {} if doubted else {'fake_loose.grant["a"]': "delete"}
    )


@pytest.mark.parametrize("repeated", ['count = fake_tenant.t.id == "" ? 0 : N', "for_each = local.keys"])
def test_one_that_the_edit_drops_is_deleted_as_by_terraform(monkeypatch, repeated):
    def files(name, count):
        keys = f'locals {{ keys = toset([for n in range({count}) : "${{fake_tenant.t.id}}/${{n}}"]) }}\n'
        grant = thing("loose", "grant", parent="fake_tenant.t.id").replace("{\n", f"{{\n{repeated}\n", 1)
        return f'resource "fake_tenant" "t" {{ name = "{name}" }}\n' + keys + grant.replace("N", str(count))

    planning_old_ids(monkeypatch, True)
    planned = actions(applied(files("a", 2)).plan(files("b", 1)))
    dropped = "1" if repeated.startswith("count") else '"a/1"'
    assert planned == {"fake_tenant.t": "update", f"fake_loose.grant[{dropped}]": "delete"}


def test_the_plan_stops_if_only_their_keys_would_tell():
    stack = applied(renaming("a", '["a"]', "each.key"))
    plan = stack.plan(files := renaming("b", '["b"]', "each.key"))
    assert errors(plan) == ["A postponed object needs one that would be renamed"]
    assert "standfast apply -target=fake_tenant.t" in plan.diagnostics[0].detail
    stack.converge(files, targets=(parse_target("fake_tenant.t"),))
    stack.converge(files)
    assert not stack.plan(files).has_changes


@pytest.mark.parametrize("argument", ["note", "size"])
@pytest.mark.parametrize("removed", [False, True])
def test_an_unchanged_object_is_left_alone_if_a_round_changes_its_file(tmp_path, argument, removed):
    (path := tmp_path / "setting").write_text("1")
    stack = applied(cluster() + (app := inside("app", **{argument: f'file("{path}")'})))
    with_the_cluster(stack, path.unlink if removed else lambda: path.write_text("2"))
    assert said(stack.converge(cluster("2") + app)) == LEFT
    assert fates(stack) == ["update cluster"]


def test_drift_that_a_round_causes_replaces_nothing_by_way_of_a_result():
    rest = thing("loose", "role", "ignore_changes = [note]", provider="fake.in", note='"1"')
    rest += thing("loose", "password", size="fake_loose.role.token")
    stack = applied(cluster() + rest)
    with_the_cluster(stack, lambda: stack.cloud.named("role").update(note="2"))
    assert said(stack.converge(cluster("2") + rest)) == LEFT
    assert fates(stack) == ["update cluster"]
    assert stack.plan(cluster("2") + rest).has_changes


def test_nor_by_a_trigger_that_names_an_object_with_an_edit():
    def files(version):
        watcher = thing("loose", "db", "replace_triggered_by = [fake_loose.role.note]")
        return cluster(version) + inside("role", note='"mine"', label=f'"L{version}"') + watcher

    stack = applied(files("1"))
    with_the_cluster(stack, lambda: stack.cloud.named("role").update(note="other"))
    assert said(stack.converge(files("2"))) == LEFT
    assert fates(stack) == ["update cluster", "update role"]
