"""What Terraform replaces together is not split by a gate that gives way for only one of the pair."""

import pytest

from standfast.addresses import parse_instance as at
from standfast.engine.plan.model import Action
from tests.engine.rules.test_gates import site, sized, started
from tests.engine.rules.test_only_a_create import lingering
from tests.engine.rules.test_refused_updates import IMMUTABLE, edited
from tests.support.echoing_api import Api, item
from tests.support.fake_cloud import SCHEMAS, actions, errors, fates, thing

__all__ = ["lingering"]

PASSWORDS = """
variable "shared" {
  ephemeral = true
  default   = "one"
}
variable "other" {
  ephemeral = true
  default   = "two"
}
locals { passed_on = var.shared }
"""


def pair(size, password, lifecycle=""):
    """The store's write-only value is unknown when the size changes, so it cannot be gated."""
    zone = 'length(fake_item.source.id) > 0 ? "east" : "west"'
    store = item("store", 'login { password = "${local.passed_on} ${fake_item.source.id}" }', zone=zone)
    role = item("role", f"login {{ password = {password} }}\n lifecycle {{\n {lifecycle}\n}}", zone=zone)
    return PASSWORDS + item("source", size=size) + store + role


@pytest.mark.parametrize(("password", "gated"), [("var.shared", False), ("var.other", True), ('"known"', True)])
def test_objects_that_share_an_ephemeral_value_are_replaced_together(password, gated):
    api = Api()
    api.converge(pair(1, password))
    changes = api.plan(pair(2, password)).changes
    assert "write-only" in changes[at("fake_item.store")].notes[0].text
    assert (changes[at("fake_item.role")].gate is not None) == gated


def test_a_protected_one_stops_the_plan_as_in_terraform():
    api = Api()
    api.converge(pair(1, "var.shared"))
    assert errors(api.plan(pair(2, "var.shared", "prevent_destroy = true"))) == ["Instance cannot be destroyed"]


@pytest.mark.parametrize(
    ("arguments", "replaced"),
    [
        ({"label": "upper(fake_loose.db.name)"}, False),
        ({"link": "fake_loose.db.name"}, True),
        ({"note": "fake_loose.db.token", "lifecycle": "ignore_changes = [note]"}, True),
    ],
)
def test_a_dependent_goes_with_an_object_that_cannot_wait(lingering, arguments, replaced):
    stack = started(site("a1", sized("db", note='"pinned"'), sized("job", **arguments)))
    stack.converge(site("a2", sized("db"), sized("job", **arguments)))
    assert "create db" in fates(stack)
    assert ("create job" in fates(stack)) == replaced


def test_and_with_one_that_is_replaced_for_a_refused_update():
    def files(version):
        return sized("db", note=f'"v{version}"') + sized("job", link="fake_loose.db.name")

    stack, outcome = edited(files, {"update db": IMMUTABLE})
    assert not outcome.errored
    assert {"create db", "create job"} <= set(fates(stack))


def test_but_not_with_one_that_a_known_change_replaces():
    job = sized("job", link="fake_loose.db.name")
    stack = started(site("a1", thing("loose", "db", size=1), job))
    stack.converge(site("a2", thing("loose", "db", size=2), job))
    assert "create job" not in fates(stack)


def test_a_job_is_not_moved_to_a_renamed_block_while_its_database_is_made_anew():
    def files(label):
        return f"""
        provider "fake" {{ alias = "jobs" }}
        resource "fake_loose" "db_{label}" {{ name = "db" }}
        resource "fake_named" "job_{label}" {{
          provider = fake.jobs
          name     = "job"
          link     = fake_loose.db_{label}.name
        }}
        """

    planned = actions(started(files("a")).plan(files("b")))
    assert (planned["fake_loose.db_a"], planned["fake_named.job_b"]) == ("delete", "create")


@pytest.mark.parametrize("vanished", [False, True])
@pytest.mark.parametrize(("kind", "gated"), [("token", False), ("loose", True)])
def test_a_credential_does_not_wait_if_its_issuer_is_made_anew(monkeypatch, kind, gated, vanished):
    monkeypatch.setitem(SCHEMAS.resources["managed"], "fake_token", SCHEMAS.resources["managed"]["fake_loose"])
    blocks = thing("loose", "account"), sized("it", kind, link="fake_loose.account.name")
    stack = started(site("a1", *blocks))
    if vanished:
        stack.cloud.vanish(stack.cloud.named("account")["uid"])
    plan = stack.plan(site("a2", *blocks), replace=() if vanished else (at("fake_loose.account"),))
    assert (plan.changes[at(f"fake_{kind}.it")].gate is not None) == gated


@pytest.mark.parametrize(("kind", "gated"), [("loose_claim", False), ("loose", True)])
def test_a_gated_volume_goes_with_its_claim(monkeypatch, kind, gated):
    managed = SCHEMAS.resources["managed"]
    monkeypatch.setitem(managed, "fake_loose_claim", managed["fake_loose"])

    def files(version):
        claim = thing(kind, "claim", link="fake_loose.disk.name", size=version[1])
        return site(version, sized("disk"), claim)

    change = started(files("a1")).plan(files("a2")).changes[at("fake_loose.disk")]
    assert (change.action, change.gate is not None) == (Action.REPLACE, gated)
