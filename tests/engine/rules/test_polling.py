"""A step may poll for a write that it does not refer to. Terraform runs the two side by side."""

import asyncio

import pytest

from standfast.addresses import parse_instance as at
from standfast.diagnostics import Error
from standfast.engine.rules import children
from standfast.language.values.model import ObjectValue
from standfast.providers.interface import Reply
from tests.engine.rules.test_gates import site, sized, started
from tests.engine.rules.test_knock_on_effects import scripted
from tests.engine.rules.test_reads_first import OTHER, first_round
from tests.engine.rules.test_rounds import cluster, inside
from tests.support.fake_cloud import FakeProvider, fates, thing

POLL = scripted(thing("loose", "poll"))
AFTER_POLL = "[fake_loose.poll]"


def polling(stack, name):
    async def script(_settings):
        for _ in range(12):
            if stack.cloud.named(name):
                return
            await asyncio.sleep(1)
        raise Error("timed out")

    stack.script = script
    return stack


def behind_poll(note):
    return thing("loose", "site", note=f'"{note}"', depends_on=AFTER_POLL) + POLL + sized("disk")


@pytest.mark.parametrize(("note", "replaced"), [("a2", False), ("b", True)])
def test_a_write_stops_waiting_for_a_gate_whose_value_needs_it(note, replaced):
    stack = polling(started(site("a1", sized("disk"))), "wanted")
    stack.converge(behind_poll(note) + thing("loose", "wanted"))
    assert ("delete disk" in fates(stack)) == replaced


def test_it_still_follows_the_delete_if_the_value_comes_soon():
    stack = started(site("a", sized("disk")))
    stack.converge(behind_poll("b") + thing("loose", "other"))
    assert fates(stack).index("delete disk") < fates(stack).index("create other")


def test_a_provider_may_be_what_polls(monkeypatch):
    stack, write = polling(started(site("a1", sized("disk"))), "wanted"), FakeProvider.apply

    async def slow(self, kind, prior, planned, config, meta):
        if config["name"] == "site":
            await stack.script(None)
        return await write(self, kind, prior, planned, config, meta)

    monkeypatch.setattr(FakeProvider, "apply", slow)
    stack.converge(site("a2", sized("disk"), thing("loose", "wanted")))
    assert fates(stack) == ["create wanted", "update site"]


@pytest.mark.parametrize("on_a_server", [False, True])
def test_a_step_that_only_sleeps_is_not_taken_to_poll(monkeypatch, on_a_server):
    stack, write = started(site("a1", sized("disk"))), FakeProvider.apply

    async def slow(self, kind, prior, planned, config, meta):
        await asyncio.sleep(60 * (config["name"] == "site"))
        return await write(self, kind, prior, planned, config, meta)

    monkeypatch.setattr(FakeProvider, "apply", slow)
    monkeypatch.setattr(children, "is_local", lambda _phase, _provider: not on_a_server)
    stack.converge(site("a2", sized("disk"), thing("loose", "other")))
    assert fates(stack)[0] == ("create other" if on_a_server else "update site")


def test_a_write_stops_waiting_for_a_delete_that_was_put_off():
    stack = polling(started(thing("user", "vm", size=1)), "wanted")
    stack.converge(thing("user", "vm", size=2, depends_on=AFTER_POLL) + POLL + thing("loose", "wanted"))
    assert fates(stack) == ["create poll", "create wanted", "delete vm", "create vm"]


def test_a_step_stops_waiting_for_a_restore():
    files = thing("loose", "vm") + thing("named", "db", parent="fake_loose.vm.name")
    stack = started(files)
    files += thing("loose", "wanted", note="fake_named.db.name")
    files += scripted(thing("loose", "poll", depends_on="[fake_loose.vm]"))

    poll = polling(stack, "wanted").script

    async def script(settings):
        await asyncio.sleep(6)  # As long as it takes to find the child gone.
        await poll(settings)

    stack.script = script
    stack.converge(files, replace=(at("fake_loose.vm"),))
    assert stack.cloud.names() == ["db", "poll", "vm", "wanted"]


def test_a_first_round_with_a_script_makes_the_creates_that_cannot_reach_a_postponed_object():
    rest = OTHER + inside("app") + thing("loose", "old", provider="other", note="N")
    stack = polling(started(cluster() + rest.replace("N", "1")), "wanted")
    files = cluster("2", depends_on=AFTER_POLL) + POLL + rest.replace("N", "2") + thing("loose", "near")
    files += thing("loose", "wanted", provider="other")
    files += thing("loose", "late", provider="other", depends_on="[fake_loose.old]")
    assert first_round(stack.plan(files)) == {"fake_loose.cluster", "fake_loose.poll", "fake_loose.wanted"}
    stack.converge(files)
    assert not stack.plan(files).has_changes


def test_a_script_that_fails_ahead_of_a_gate_says_how_to_get_terraforms_order():
    stack = started(site("a1", sized("disk")))

    async def script(_settings):
        if stack.cloud.named("disk"):
            raise Error("the disk is in the way")

    stack.script = script
    (error,) = stack.apply(stack.plan(behind_poll("a2"))).diagnostics
    assert error.detail.endswith("apply again with -replace=fake_loose.disk")
    assert stack.cloud.named("disk")
    stack.converge(behind_poll("a2"), replace=(at("fake_loose.disk"),))


def test_a_write_does_not_wait_for_a_value_that_is_read_through_its_provider(monkeypatch):
    read = FakeProvider.read_data

    async def look_up(self, kind, _config, meta):
        return await read(self, kind, {"key": self.cloud.named("setting")["note"]}, meta)

    def files(size):
        pause = scripted(thing("loose", "pause", size=size, depends_on="[fake_loose.base]"))
        lookup = 'data "fake_lookup" "d" { depends_on = [fake_loose.pause] }\n'
        setting = thing("loose", "base") + thing("loose", "setting", note=size)
        return setting + pause + lookup + thing("loose", "disk", size="data.fake_lookup.d.value")

    monkeypatch.setattr(FakeProvider, "read_data", look_up)
    stack = started(files(1))
    stack.converge(files(2))
    assert stack.cloud.named("disk")["size"] == 2 and not stack.plan(files(2)).has_changes


def test_one_that_has_the_gated_value_waits_all_the_same(monkeypatch):
    def files(size):
        pause = thing("loose", "pause", note=size)
        lookup = 'data "fake_lookup" "d" { depends_on = [fake_loose.pause] }\n'
        return pause + lookup + thing("loose", "old").replace('"old"\n', "data.fake_lookup.d.value\n")

    async def look_up(_self, _kind, config, _meta):
        await asyncio.sleep(60)
        return Reply(ObjectValue(key=config["key"], value=path))

    monkeypatch.setattr(FakeProvider, "read_data", look_up)
    path = "app"
    stack = started(files(1))
    path = "other"
    stack.converge(files(2) + thing("user", "new", note='"secret/app"'))
    assert fates(stack).index("delete app") < fates(stack).index("create new")
