"""While a read is postponed, a round does only what that read needs."""

import json

import pytest

from standfast.addresses import parse_instance as at
from standfast.diagnostics import Diagnostic
from standfast.engine.plan.events import Started
from standfast.engine.plan.file import load_plan, save_plan
from standfast.language.values.model import Null, ObjectValue
from standfast.providers.interface import Reply
from standfast.review.render.plan import render_plan
from standfast.state.cipher import NO_ENCRYPTION
from tests.engine.rules.test_rounds import applied, cluster, inside, reads
from tests.support.fake_cloud import FakeProvider, actions, errors, fates, thing


@pytest.mark.parametrize(("kind", "freeing"), [("named", "delete old"), ("tenant", "update old")])
def test_a_write_that_takes_the_name_of_a_postponed_object_is_postponed(kind, freeing):
    stack = applied(cluster() + inside("old", kind))
    renamed = inside("old", kind).replace('name = "old"', 'name = "older"')
    taker = thing("named", "new", depends_on="[fake_loose.pause]").replace('name = "new"', 'name = "old"')
    files = cluster("2") + renamed + thing("loose", "pause") + taker + thing("loose", "stranger")
    assert first_round(stack.plan(files)) == {"fake_loose.cluster"}
    stack.converge(files)
    assert fates(stack).index(freeing) < fates(stack).index("create old")
    assert stack.cloud.names() == ["cluster", "old", "older", "pause", "stranger"]
    assert not stack.plan(files).has_changes


def test_so_is_one_that_the_postponed_object_comes_to_depend_on():
    stack = applied(cluster() + inside("old", "named"))
    renamed = inside("old", "named", link="fake_named.new.id").replace('name = "old"', 'name = "older"')
    stack.converge(cluster("2") + renamed + thing("named", "new").replace('name = "new"', 'name = "old"'))
    assert fates(stack) == ["update cluster", "delete old", "create old", "create older"]


@pytest.mark.parametrize("edited", ["", thing("named", "old", note='"new"')])
@pytest.mark.parametrize("key", ["old", "path/to/old"])
def test_a_postponed_data_source_is_read_before_the_object_that_it_reads_changes(monkeypatch, edited, key):
    async def read_data(self, kind, config, meta):
        found = self.cloud.named(config["key"].removeprefix("path/to/"))
        return Reply(ObjectValue(key=config["key"], value=found["note"] if found else "gone"))

    monkeypatch.setattr(FakeProvider, "read_data", read_data)
    stack = applied(cluster() + thing("named", "old", note='"precious"'))
    copy = f'data "fake_lookup" "old" {{\n provider = fake.in\n key = "{key}"\n}}\n'
    copy += thing("loose", "copy", note="data.fake_lookup.old.value")
    outcome = stack.apply(stack.plan(cluster("2") + edited + copy), "saved")
    assert not outcome.errored and stack.cloud.named("copy")["note"] == "precious"
    assert ("update old" if edited else "delete old") in fates(stack)


def test_a_postponed_replacement_is_deleted_before_the_update_of_its_former_parent():
    stack = applied(cluster() + thing("loose", "db", note=1) + inside("old", size=1, link="fake_loose.db.name"))
    stack.converge(cluster("2") + thing("loose", "db", note=2) + inside("old", size=2))
    assert fates(stack).index("delete old") < fates(stack).index("update db")


OTHER = 'terraform {\n required_providers {\n other = { source = "example/other" }\n }\n}\n'


def test_a_postponed_replacement_is_deleted_before_its_parent_of_another_provider():
    def files(version):
        backup = inside("backup", "named", size=version, depends_on="[fake_named.db]")
        return OTHER + cluster(str(version)) + thing("named", "db", size=version, provider="other") + backup

    stack = applied(files(1))
    stack.converge(files(2))
    assert fates(stack).index("delete backup") < fates(stack).index("delete db")


def test_a_postponed_import_that_fails_has_destroyed_nothing(monkeypatch):
    async def import_object(self, kind, id, identity):
        return await self.read(kind, Reply({"id": id, "name": ""}), None)

    monkeypatch.setattr(FakeProvider, "import_object", import_object, raising=False)
    stack = applied(cluster() + thing("named", "old"))
    files = cluster("2") + inside("copy", "named") + 'import {\n to = fake_named.copy\n id = "misspelt"\n}\n'
    assert stack.apply(stack.plan(files)).errored
    assert fates(stack) == ["update cluster"]


@pytest.mark.parametrize("drift", [{"note": "other"}, {"parent": "other"}])
@pytest.mark.parametrize("by_the_apply", [True, False])
def test_drift_that_a_round_causes_destroys_nothing_until_a_plan_shows_it(monkeypatch, drift, by_the_apply):
    def files(version):
        watcher = thing("loose", "db", "replace_triggered_by = [fake_loose.role]")
        return cluster(version) + inside("role", note='"mine"') + watcher

    def update(id, fields):
        stack.cloud.named("role").update(drift)
        monkeypatch.undo()
        return stack.cloud.update(id, fields)

    stack = applied(files("1"))
    if by_the_apply:
        monkeypatch.setattr(stack.cloud, "update", update)
        outcome = stack.apply(stack.plan(files("2")))
        assert [each.summary for each in outcome.diagnostics] == ["An object changed during the apply"]
        assert fates(stack) == ["update cluster"]
    else:
        stack.cloud.named("role").update(drift)
    stack.converge(files("2"))
    assert "delete db" in fates(stack)


def first_round(plan):
    return {name for name in actions(plan) if not plan.changes[at(name)].later_round}


def users(*names):
    block = thing("named", "u", count=len(names))
    return block.replace('name = "u"', f"name = {json.dumps(names)}[count.index]")


@pytest.mark.parametrize("approval", ["saved", "prompt"])
@pytest.mark.parametrize("postponed", [inside("app"), 'data "fake_lookup" "d" {\n provider = fake.in\n key = "k"\n}\n'])
def test_every_other_change_is_shown_exactly_and_made_after_the_read(approval, postponed, tmp_path):
    same = OTHER + postponed + thing("loose", "asked") + thing("clinger", "child", parent="fake_named.db.name")
    stack = applied(
        cluster() + same + users("ann", "bob") + thing("named", "db") + thing("loose", "old") + thing("loose", "gone")
    )
    files = cluster("2") + same + users("bob") + thing("named", "db", size=2) + thing("loose", "new", provider="other")
    files += thing("loose", "renamed", note=1).replace('name = "renamed"', 'name = "old"')
    files += "moved {\n from = fake_loose.old\n to = fake_loose.renamed\n}\n"
    files += thing("loose", "keyed", count="fake_loose.cluster.token") + 'output "new" { value = fake_loose.new.id }'
    save_plan(stack.plan(files, replace=(at("fake_loose.asked"),)), tmp_path / "plan", NO_ENCRYPTION)
    plan = load_plan(tmp_path / "plan").plan
    assert first_round(plan) == {"fake_loose.cluster"} and "so that its reads come before them" in render_plan(plan)
    assert sorted(actions(plan).values()) == ["create", "delete", "delete", "replace", "replace", "update", "update"]
    outcome = stack.apply(plan, approval)
    assert not (outcome.diagnostics or outcome.pending) and stack.state.outputs["new"]
    steps = [event.operation for event in stack.events if isinstance(event, Started)]
    assert steps[0] == "update" and steps[1] in ("read", "refresh") and "fake_loose.renamed" not in reads(stack)
    assert sorted(fate for fate in fates(stack) if fate.startswith("delete")) == [
        f"delete {name}" for name in ("ann", "asked", "db", "gone")
    ]
    assert "create child" in fates(stack) and not stack.plan(files).has_changes


def test_a_destroyed_source_takes_its_dependents_into_the_first_round():
    rest = inside("app") + thing("blocker", "nic", parent="fake_loose.cluster.id")
    rest += thing("clinger", "disk", parent="fake_loose.cluster.name")
    stack = applied(cluster() + rest + thing("loose", "other"))
    assert first_round(stack.plan(cluster(size=2) + rest)) == {"fake_loose.cluster", "fake_blocker.nic"}
    stack.converge(cluster(size=2) + rest)
    assert stack.cloud.names() == ["app", "cluster", "disk", "nic"]


def test_a_change_behind_an_unchanged_source_waits():
    def files(note):
        policy = thing("loose", "policy", note=note) + thing("loose", "login", link="fake_loose.policy.name")
        return policy + cluster(note).replace('""', "fake_loose.login.id", 1) + inside("app")

    assert first_round(applied(files(1)).plan(files(2))) == {"fake_loose.cluster"}


def test_a_trigger_reaches_a_waiting_change_and_outlives_a_failure():
    def files(release):
        provider = 'provider "fake" {\n alias = "in"\n endpoint = terraform_data.c.output == 0 ? "" : null\n}\n'
        sure = thing("loose", "sure", "replace_triggered_by = [terraform_data.c]")
        gated = thing("loose", "gated", "replace_triggered_by = [terraform_data.c.output]")
        return f'resource "terraform_data" "c" {{ input = {release} }}\n' + provider + inside("app") + sure + gated

    stack = applied(files(1))
    plan = stack.plan(files(2))
    assert first_round(plan) == {"terraform_data.c"} and not stack.apply(plan, "saved").errored
    assert sorted(fates(stack)) == ["create gated", "create sure", "delete gated", "delete sure"]
    stack.cloud.refuse = lambda *step: step == ("read", "app")
    assert stack.apply(stack.plan(files(3))).errored and not fates(stack)
    stack.cloud.refuse = lambda *_: False
    assert actions(stack.plan(files(3))) == {"fake_loose.sure": "replace", "fake_loose.gated": "replace"}


def test_a_read_that_fails_is_tried_again_after_the_change_that_passes_on_a_new_value():
    def files(password):
        return cluster(password) + inside("app") + thing("loose", "role", note="fake_loose.cluster.token")

    stack = applied(files("1") + thing("loose", "other"))
    plan, cloud = stack.plan(files("2")), stack.cloud
    cloud.refuse = lambda *step: step == ("read", "app") and cloud.named("role")["note"] != "2"
    twin = stack.clone()
    assert not stack.apply(plan, "saved").errored and fates(stack) == ["update cluster", "update role", "delete other"]
    twin.cloud.refuse = lambda *step: step == ("read", "app")
    assert errors(twin.apply(plan)) == ["the read failed"] and "other" in twin.cloud.names()


def test_a_provider_keeps_the_login_that_a_source_takes_away(monkeypatch):
    stack, configure = applied(cluster() + inside("app")), FakeProvider.configure

    async def logging_in(self, config):
        locked_out = isinstance(config["endpoint"], Null) and self.cloud.named("cluster")["note"] == "2"
        return Reply(diagnostics=[Diagnostic("bad password")]) if locked_out else await configure(self, config)

    monkeypatch.setattr(FakeProvider, "configure", logging_in)
    stack.converge(cluster("2") + inside("app") + thing("loose", "new"))
    assert fates(stack) == ["update cluster", "create new"]


def test_a_check_reads_through_unknown_settings_at_the_end_of_the_apply():
    check = 'check "c" {\n data "fake_lookup" "d" {\n provider = fake.in\n key = "k"\n}\n'
    check += 'assert {\n condition = data.fake_lookup.d.value == "other"\n error_message = "no"\n}\n}'
    stack = applied(cluster())
    plan = stack.plan(cluster("2") + check)
    assert [each.summary for each in plan.diagnostics] == ["Check block assertion known after apply"]
    assert [each.summary for each in stack.apply(plan).diagnostics] == ["Check block assertion failed"]


def test_a_postponed_script_is_undone_before_a_waiting_replacement_of_its_parent():
    def files(version):
        script = inside("script", size="length(fake_loose.other.token)", depends_on="[fake_loose.db]")
        steps = (
            f'provisioner "local-exec" {{\n when = {when}\n command = "true"\n}}\n' for when in ("create", "destroy")
        )
        rest = thing("loose", "db", size=version) + thing("loose", "other", note=version)
        return cluster(version) + rest + script.replace("\n}", f"\n{''.join(steps)}}}")

    stack = applied(files(1))
    stack.converge(files(2))
    assert fates(stack).index("delete script") < fates(stack).index("delete db")


@pytest.mark.parametrize(("expired", "order"), [(False, -1), (True, 1)])
def test_without_a_refresh_stored_settings_are_used_for_a_delete_only_if_they_work(expired, order):
    stack = applied(cluster() + inside("app"))
    stack.cloud.refuse = lambda _, name: expired and name == "app" and stack.cloud.named("cluster")["note"] == "1"
    stack.converge(cluster("2"), refresh=False)
    assert fates(stack) == ["update cluster", "delete app"][::order]
