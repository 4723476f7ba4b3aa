"""Planned work comes before a restore, unless it cannot do without it."""

import asyncio

import pytest

from standfast.diagnostics import Diagnostic, Error
from standfast.language.values.model import Null
from standfast.providers.interface import Reply
from tests.engine.rules.test_knock_on_effects import scripted
from tests.engine.rules.test_vanished import SURVIVOR, VM, said
from tests.support.fake_cloud import FakeProvider, Stack, actions, fates, thing

BASE = thing("loose", "vm") + thing("named", "db", parent="fake_loose.vm.name", note='"empty"')
BASE += thing("clinger", "nic", parent="fake_loose.vm.name")
BACKUP = {"name": "db", "parent": "vm", "note": "loaded", "link": None, "label": None, "size": None}
AFTER_DB = "[fake_named.db]"


def started(files=BASE):
    """Its scripts `load` the database after a while, or `use` it. Both fail as a real one would."""
    stack = Stack()
    stack.converge(files)
    stack.ran = []

    async def script(settings):
        stack.ran.append(command := settings["command"])
        await asyncio.sleep(30 if command.startswith("load") else 1)
        if command.startswith("load"):
            if stack.cloud.named("db"):
                raise Error("already exists")
            stack.cloud.create("fake_named", BACKUP, None)
        if command == "fail" or (command == "use" and not stack.cloud.named("db")):
            raise Error("the script failed")

    stack.script = script
    return stack


def rebuilt(stack, files):
    return stack.apply(stack.plan(files, replace=(VM,)))


def writes(monkeypatch, name, act):
    """`act(provider, config)` comes before each write of that object, and may give a reason to refuse it."""
    apply = FakeProvider.apply

    async def patched(self, kind, prior, planned, config, meta):
        if not isinstance(config, Null) and config["name"] == name and isinstance(why := act(self, config), str):
            return Reply(prior, diagnostics=[Diagnostic(why)])
        return await apply(self, kind, prior, planned, config, meta)

    monkeypatch.setattr(FakeProvider, "apply", patched)


@pytest.mark.parametrize(
    "rest",
    [
        scripted(thing("loose", "load"), "load"),
        scripted(thing("loose", "load"), "load ${fake_named.db.id}"),
        scripted(thing("loose", "load", depends_on=AFTER_DB), "load")
        + thing("loose", "grant", parent="fake_named.db.name"),
        scripted(thing("loose", "load", depends_on="[fake_loose.tag]"), "load")
        + thing("loose", "tag", note="fake_named.db.name"),
    ],
)
def test_a_backup_that_a_script_loads_is_neither_forestalled_nor_undone(rest):
    stack = started()
    outcome = rebuilt(stack, BASE + rest)
    assert not outcome.errored
    assert stack.cloud.named("db")["note"] == "loaded"
    assert list(map(str, outcome.restored)) == ["fake_clinger.nic"]


@pytest.mark.parametrize(("command", "warned"), [("hide the failure", True), ("use", False), ("load", False)])
def test_a_script_that_succeeds_without_a_child_that_is_restored_later_gets_a_warning(command, warned):
    outcome = rebuilt(started(), BASE + scripted(thing("loose", "seed", depends_on=AFTER_DB), command))
    assert said(outcome) == [("warning", "A provisioner ran without a lost object", "fake_loose.seed")] * warned


def test_not_even_for_a_script_that_fails_before_the_backup_is_loaded():
    stack, use = started(), scripted(thing("loose", "use", depends_on=AFTER_DB), "use")
    outcome = rebuilt(stack, BASE + scripted(thing("loose", "load"), "load") + use)
    assert said(outcome) == [("error", "the script failed", "fake_loose.use")]
    assert stack.cloud.named("db")["note"] == "loaded"


@pytest.mark.parametrize("path", ['"vm/restore/${fake_named.db.name}"', '"${fake_named.db.id}/import"', '"vm/restore"'])
def test_nor_is_one_that_a_provider_loads(monkeypatch, path):
    stack = started()
    writes(monkeypatch, "load", lambda provider, _: provider.cloud.create("fake_named", BACKUP, None))
    assert said(rebuilt(stack, BASE + thing("loose", "load", note=path, depends_on=AFTER_DB))) == []
    assert stack.cloud.named("db")["note"] == "loaded"


@pytest.mark.parametrize(
    "rest",
    [
        thing("loose", "user", parent="fake_named.db.name"),
        thing("loose", "user", note="upper(fake_clinger.nic.id)") + thing("loose", "next", link="fake_loose.user.id"),
        thing("loose", "user", note="data.fake_lookup.nic.value")
        + 'data "fake_lookup" "nic" { key = fake_clinger.nic.id }\n',
        thing("loose", "user", note="data.fake_lookup.nic.value")
        + 'data "fake_lookup" "nic" {\n key = fake_clinger.nic.id\n depends_on = [fake_loose.vm]\n}\n',
        scripted(thing("loose", "user"), "echo ${fake_clinger.nic.id}"),
    ],
)
def test_work_that_is_known_to_need_a_lost_child_gets_it_first(rest):
    stack = started()
    assert said(rebuilt(stack, BASE + rest)) == []
    assert not any(getattr(event, "failed", False) for event in stack.events)
    assert stack.ran in ([], [f"echo {stack.cloud.named('nic')['id']}"])
    assert actions(stack.plan(BASE + rest)) == {}


def test_a_connection_to_a_lost_child_is_not_tried_before_it_is_back(monkeypatch):
    async def connect(kind, settings, connection, *_):
        hosts.append(stack.cloud.named(connection["host"]))

    stack, hosts = started(), []
    monkeypatch.setattr("standfast.providers.provisioners.remote.run_remote", connect)
    setup = 'resource "fake_loose" "setup" {\n name = "setup"\n connection { host = fake_clinger.nic.name }\n'
    assert said(rebuilt(stack, BASE + setup + ' provisioner "remote-exec" { inline = ["true"] }\n}\n')) == []
    assert hosts == [stack.cloud.named("nic")]


def test_a_refused_write_is_tried_again_after_the_restore(monkeypatch):
    stack, files = started(), BASE + thing("loose", "user", depends_on=AFTER_DB)
    writes(monkeypatch, "user", lambda provider, _: provider.cloud.named("db") or "there is no db")
    assert said(rebuilt(stack, files)) == []
    assert actions(stack.plan(files)) == {}


@pytest.mark.parametrize("command", ["use", "fail"])
def test_of_a_new_objects_provisioners_only_the_one_that_failed_runs_again(command):
    stack = started()
    files = BASE + scripted(scripted(thing("loose", "job", depends_on=AFTER_DB), "first"), command)
    assert rebuilt(stack, files).errored == (command == "fail")
    assert stack.ran == ["first", command, command]
    assert fates(stack) == ["delete vm", "create vm", "create job", "create db", "create nic"]
    assert actions(stack.plan(files)) == ({"fake_loose.job": "replace"} if command == "fail" else {})


def test_a_failure_elsewhere_leaves_no_restore_undone():
    stack = started()
    assert rebuilt(stack, BASE + scripted(thing("loose", "job"), "fail")).errored
    assert stack.ran == ["fail"]
    assert stack.cloud.names() == ["db", "job", "nic", "vm"]


@pytest.mark.parametrize(("kind", "order"), [("named", 1), ("loose", -1)])
def test_a_setting_is_repaired_after_work_that_it_might_refuse_but_not_after_its_own_kind(monkeypatch, kind, order):
    stack = started(SURVIVOR)
    nic, delete = stack.cloud.named("nic"), stack.cloud.delete
    monkeypatch.setattr(stack.cloud, "delete", lambda id: (delete(id), nic.update(note="reset")))
    stack.converge(SURVIVOR + thing(kind, "user", link="fake_loose.nic.name"), replace=(VM,))
    assert fates(stack) == ["delete vm", "create vm", *["create user", "update nic"][::order]]


@pytest.mark.parametrize("through_provider", [False, True])
def test_a_write_that_is_refused_for_a_restored_value_is_given_the_old_one(monkeypatch, through_provider):
    stack = started()
    old = stack.cloud.named("nic")["id"]
    files = BASE + thing(
        "loose", "user", note="fake_clinger.nic.id", provider="fake.in" if through_provider else "fake"
    )
    files += f'provider "fake" {{\n alias = "in"\n endpoint = fake_clinger.nic.id == "{old}" ? "vm" : "nowhere"\n}}\n'
    writes(monkeypatch, "user", lambda _, config: through_provider or config["note"] == old or "not the pinned id")
    outcome = rebuilt(stack, files)
    assert not outcome.errored
    assert ("warning", "Another apply is needed", None) in said(outcome)
    assert stack.cloud.named("user")["note"] == old


def test_an_object_that_had_to_take_the_old_id_is_warned_of():
    stack = started()
    files = BASE + thing("loose", "user", note="fake_clinger.nic.id")
    files += scripted(thing("loose", "load", depends_on="[fake_loose.user]"), "load")
    assert said(rebuilt(stack, files)) == [
        ("warning", "Another apply is needed", "fake_loose.user"),
        ("warning", "A provisioner ran without a lost object", "fake_loose.load"),
    ]
    assert actions(stack.plan(files))["fake_loose.user"] == "update"


def test_a_local_keeps_its_value_across_a_restore():
    stack = started()
    files = BASE + 'locals { run = uuid() }\noutput "run" { value = local.run }\n'
    rebuilt(stack, files + thing("loose", "user", note="local.run", depends_on=AFTER_DB))
    assert stack.state.outputs["run"].value == stack.cloud.named("user")["note"]


@pytest.mark.parametrize("after", ["[fake_loose.nic]", "[fake_loose.vm]"])
def test_a_repair_does_not_undo_what_a_script_has_set(monkeypatch, after):
    stack = started(SURVIVOR)
    nic, delete = stack.cloud.named("nic"), stack.cloud.delete
    monkeypatch.setattr(stack.cloud, "delete", lambda id: (delete(id), nic.update(note="reset")))

    async def script(_):
        nic["note"] = "by script"

    stack.script = script
    outcome = rebuilt(stack, SURVIVOR + scripted(thing("loose", "job", depends_on=after)))
    assert said(outcome) == [("warning", "An object was not restored", "fake_loose.nic")]
    assert nic["note"] == "by script"


def test_nor_may_it_revoke_a_planned_grant(monkeypatch):
    files = SURVIVOR.replace('"fake_loose" "nic"', '"fake_grant" "nic"')
    stack = started(files)
    nic, delete = stack.cloud.named("nic"), stack.cloud.delete
    monkeypatch.setattr(stack.cloud, "delete", lambda id: (delete(id), nic.update(note=None)))
    outcome = rebuilt(stack, files + thing("grant", "column", parent="fake_loose.vm.name"))
    assert said(outcome) == [("warning", "An object was not restored", "fake_grant.nic")]
    assert "update nic" not in fates(stack)


def test_nor_what_a_write_to_the_same_id_has_set(monkeypatch):
    stack = started(SURVIVOR)
    nic, create = stack.cloud.named("nic"), stack.cloud.create

    def overwriting(kind, fields, endpoint):
        if fields["name"] != "other":
            return create(kind, fields, endpoint)
        nic["note"] = "by another"
        return nic | fields | {"id": nic["id"]}

    monkeypatch.setattr(stack.cloud, "create", overwriting)
    first = thing("user", "other", depends_on="[fake_loose.vm]")
    outcome = rebuilt(stack, first + SURVIVOR.replace('"nic" {', '"nic" {\n depends_on = [fake_user.other]'))
    assert ("warning", "An object was not restored", "fake_loose.nic") in said(outcome)
    assert nic["note"] == "by another"


@pytest.mark.parametrize(("found", "left"), [(None, "usage"), ("loaded", "loaded")])
def test_a_child_that_is_back_with_its_restored_parent_gets_only_what_it_lacks(monkeypatch, found, left):
    """A grant reads as gone while its schema is, and then as empty."""
    files = BASE + thing("clinger", "grant", parent="fake_named.db.name", note='"usage"')
    stack = started(files)
    grant = stack.cloud.named("grant")
    writes(
        monkeypatch, "db", lambda provider, _: provider.cloud.objects.update({grant["uid"]: grant | {"note": found}})
    )
    assert said(rebuilt(stack, files + scripted(thing("loose", "job", depends_on=AFTER_DB), "use"))) == []
    assert stack.cloud.named("grant")["note"] == left
