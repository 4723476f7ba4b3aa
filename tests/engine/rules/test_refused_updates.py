from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from standfast.addresses import parse_instance as at
from standfast.diagnostics import Diagnostic, Error
from standfast.engine.rules.gates.namesakes import given_up_by, taken_by
from standfast.engine.rules.gates.refusal_words import says_unchangeable
from standfast.language.values.model import ObjectValue, Unknown
from standfast.language.values.types import BOOL
from standfast.providers.interface import Reply
from tests.engine.rules.test_gates import LETTER, site, sized, started
from tests.engine.rules.test_shifts import listed
from tests.support.fake_cloud import Cloud, FakeProvider, fates, thing

IMMUTABLE = "the note is immutable"
# No other gated object is renamed.
PROTECTED = "prevent_destroy = true"


def edited(files, refusals, seed=0):
    """It applies `files(2)` over `files(1)`, with the provider refusing as told."""
    stack = started(site("a1", files(1)))
    stack.cloud.chance.seed(seed)
    stack.cloud.refuse = lambda operation, name: refusals.get(f"{operation} {name}")
    return stack, stack.apply(stack.plan(site("a2", files(2))))


def disk(version, **more):
    return sized("disk", note=f'"v{version}"', **more)


@pytest.mark.parametrize(
    "said",
    [
        'error updating extension SCHEMA: pq: extension "xml2" does not support SET SCHEMA',
        'error updating extension version: pq: extension "pg_trgm" has no update path from version "1.6" to "1.5"',
        "error updating Vault: Error making API request.\nCode: 400.\n\n* cannot downgrade mount from version 2",
        "pq: cannot remove parameter defaults from existing function",
        'PersistentVolumeClaim "c" is invalid: spec: Forbidden: spec is immutable after creation',
        "denied request: failed expression: object.metadata.labels.team == oldObject.metadata.labels.team",
        'Job "a" is invalid: spec.template: Invalid value: {"command":["curl --retry 3 db"]}: field is immutable',
        'status.storedVersions[0]: Invalid value: "v1": must remain in spec.versions until a storage migration',
        "spec.activeDeadlineSeconds: Invalid value: 900: must be less than or equal to previous value",
        "Code: 400.\n\n* local_secret_ids can only be modified during role creation",
        "Code: 400.\n\n* keys are already configured; delete them before reconfiguring",
        "Code: 400.\n\n* check-and-set parameter did not match the current version",
        "URL: POST http://127.0.0.1:8200/v1/sys/mounts/permissions/tune\nCode: 400.\n\n* cannot downgrade mount",
        "cannot shrink the disk pending-orders",
        'persistentvolumeclaims "c" is forbidden: only dynamically provisioned pvc can be resized',
        'There was a field manager conflict when trying to apply the manifest for "default/a"',
        "Code: 400.\n\n* check-and-set parameter required for this call",
        "metadata.annotations: Forbidden: may not add AppArmor annotations",
        "spec.resources.requests.storage: Forbidden: field can not be less than previous value",
    ],
)
def test_refusals_that_only_a_new_object_gets_past(said):
    assert says_unchangeable(Error(said))


@pytest.mark.parametrize(
    "said",
    [
        'cannot update the database: pq: role "alise" does not exist',
        "could not update: dial tcp 127.0.0.1:5432: connect: connection refused",
        "unexpected response code '500': internal error",
        'Service "a" is invalid: spec.ports[0].port: Invalid value: 70000: must be between 1 and 65535',
        'spec.type: Unsupported value: "Clusterip": supported values: "ClusterIP", "NodePort"',
        "Operation cannot be fulfilled: the object has been modified; please apply your changes and try again",
        "the instance cannot be modified while a backup runs",
        'role "immutable-logs" does not exist',
        "URL: POST http://127.0.0.1:8200/v1/sys/mounts/immutable/tune\nCode: 500.\n\n* internal error",
        "the bucket 'immutable' was not found",
        "no role immutable-logs",
        'secrets "a" is forbidden: User "ci" cannot update resource "secrets" in API group ""',
        "cannot set the owner because that role does not exist",
        "Code: 403. Errors:\n\n* permission denied",
    ],
)
def test_refusals_that_a_create_would_meet_too_or_that_pass(said):
    assert not says_unchangeable(Error(said))


def test_an_update_that_cannot_be_made_gives_way_to_the_planned_replacement():
    stack, outcome = edited(disk, {"update disk": IMMUTABLE})
    assert (outcome.errored, outcome.kept) == (False, [])
    assert IMMUTABLE in outcome.diagnostics[0].detail
    assert fates(stack) == ["update site", "delete disk", "create disk"]
    assert not stack.plan(site("a2", disk(2))).has_changes


def test_it_keeps_create_before_destroy():
    stack, outcome = edited(lambda v: disk(v, lifecycle="create_before_destroy = true"), {"update disk": IMMUTABLE})
    assert not outcome.errored
    assert fates(stack) == ["update site", "create disk", "delete disk"]


def test_a_protected_object_stays():
    stack, outcome = edited(lambda v: disk(v, lifecycle="prevent_destroy = true"), {"update disk": IMMUTABLE})
    assert outcome.errored
    assert fates(stack) == ["update site"]


def test_a_child_that_holds_its_id_goes_first():
    stack, outcome = edited(
        lambda v: disk(v) + thing("blocker", "mount", parent="fake_loose.disk.id"), {"update disk": IMMUTABLE}
    )
    assert not outcome.errored
    assert fates(stack) == ["update site", "delete mount", "delete disk", "create disk", "create mount"]


def test_a_child_that_vanishes_with_it_is_restored():
    def files(version):
        return disk(version, kind="named") + thing("clinger", "file", parent="fake_named.disk.name")

    stack, outcome = edited(files, {"update disk": IMMUTABLE})
    assert (outcome.errored, outcome.restored) == (False, [at("fake_clinger.file")])
    assert stack.cloud.names() == ["disk", "file", "site"]


def test_a_refused_delete_leaves_the_object_and_makes_no_second():
    stack, outcome = edited(disk, {"update disk": IMMUTABLE, "delete disk": "no"})
    assert outcome.errored
    assert fates(stack) == ["update site"]
    assert stack.plan(site("a2", disk(2))).has_changes


def with_ports(before, after, seed):
    """Each service has a port that no other may have."""

    def files(ports):
        return "".join(sized(name, note=f'"{port}"') for name, port in ports.items())

    stack = started(site("a1", files(before)))
    stack.cloud.chance.seed(seed)

    def refuse(operation, name):
        holders = [it for it in stack.cloud.objects.values() if it["note"] == after.get(name) and it["name"] != name]
        return operation in ("create", "update") and holders and "that port is already allocated"

    stack.cloud.refuse = refuse
    stack.converge(site("a2", files(after)))
    return fates(stack)


@pytest.mark.parametrize("seed", range(8))
def test_kept_objects_pass_a_value_along_without_a_delete(seed):
    done = with_ports({"a": "p", "b": "q", "c": "r"}, {"a": "q", "b": "r", "c": "s"}, seed)
    assert done == ["update site", "update c", "update b", "update a"]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("after", ["qpr", "qrp"])
def test_of_kept_objects_that_swap_values_one_is_replaced(seed, after):
    done = with_ports(dict(zip("abc", "pqr", strict=True)), dict(zip("abc", after, strict=True)), seed)
    assert [write.split()[0] for write in done].count("delete") == 1


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("names", ["cab", "ba", "b"])
def test_a_write_waits_for_a_moved_object_or_a_leaver_to_give_up_a_value(seed, names):
    def files(names):
        return listed("named", names, note='count.index == 0 ? "first" : null')

    stack = started(files("ab"))
    stack.cloud.chance.seed(seed)

    def refuse(operation, name):
        holders = [it for it in stack.cloud.objects.values() if it["note"] == "first" and it["name"] != name]
        return operation != "read" and name == names[0] and holders and "another is already the first"

    stack.cloud.refuse = refuse
    stack.converge(files(names))
    assert stack.cloud.named(names[0])["note"] == "first"


@pytest.mark.parametrize(("then", "passes"), [(False, True), (True, False), (Unknown(BOOL), False)])
def test_a_flag_passes_on_only_if_it_is_sure_to_go_off(then, passes):
    on, off = ObjectValue(default=True), ObjectValue(default=False)
    giver, taker = Mock(before=on, after=ObjectValue(default=then)), Mock(before=off)
    assert bool(taken_by(taker, on) & given_up_by(giver)) == passes


def test_a_failed_update_stores_no_value_that_the_object_never_got(monkeypatch):
    apply = FakeProvider.apply

    async def as_the_legacy_sdk(self, kind, prior, planned, config, meta):
        reply = await apply(self, kind, prior, planned, config, meta)
        return (
            Reply(ObjectValue(prior, note=config["note"]), diagnostics=reply.diagnostics)
            if reply.diagnostics
            else reply
        )

    monkeypatch.setattr(FakeProvider, "apply", as_the_legacy_sdk)
    stack, outcome = edited(disk, {"update disk": "try again"})
    assert outcome.errored
    assert stack.plan(site("a2", disk(2)), refresh=False).changes[at("fake_loose.disk")].before["note"] == "v1"


@pytest.mark.parametrize("seed", range(8))
def test_a_kept_object_takes_a_name_after_a_plain_update_gives_it_up(seed):
    def files(version):
        kept, plain = ("xy", "yz")[version - 1]
        blocks = sized("a", "tenant", lifecycle=PROTECTED) + thing("tenant", "b", depends_on="[fake_loose.site]")
        return blocks.replace('name = "a"', f'name = "{kept}"').replace('name = "b"', f'name = "{plain}"')

    stack, outcome = edited(files, {}, seed)
    assert not outcome.errored
    assert fates(stack) == ["update site", "update y", "update x"]


@pytest.mark.parametrize("seed", range(8))
def test_a_refused_delete_is_tried_again_after_a_requested_replacement(seed):
    stack = started(thing("loose", "owner") + thing("loose", "db"))
    stack.cloud.chance.seed(seed)
    uid = stack.cloud.named("db")["uid"]
    stack.cloud.refuse = lambda operation, name: (operation, name) == ("delete", "owner") and uid in stack.cloud.objects
    stack.converge(thing("loose", "db"), replace=(at("fake_loose.db"),))
    assert stack.cloud.names() == ["db"]


def archiving(version):
    """`app` becomes `archive`, and a new object takes its name."""
    kept = sized("kept", "tenant", lifecycle=PROTECTED)
    kept = kept.replace('name = "kept"', f'name = "{("app", "archive")[version - 1]}"')
    return kept + thing("tenant", "app", note=LETTER) * (version - 1)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("refusal", "done"), [(None, ["update app", "create app"]), ("busy", [])])
def test_a_create_that_would_adopt_a_kept_object_waits_for_its_rename(monkeypatch, seed, refusal, done):
    monkeypatch.setattr(Cloud, "_claim", lambda *_: None)
    stack, outcome = edited(archiving, {"update app": refusal}, seed)
    assert outcome.errored == bool(refusal)
    assert fates(stack) == ["update site", *done]


def test_an_update_of_a_kept_object_that_does_not_take_offers_the_replacement():
    stack = started(site("a1", disk(1)))
    stack.cloud.loss_rate = 1
    notes = dict(stack.apply(stack.plan(site("a2", disk(2)))).notes)
    assert notes[at("fake_loose.disk")].advice == "standfast apply -replace=fake_loose.disk"
    assert notes[at("fake_loose.site")].advice.startswith("standfast accept")


@pytest.mark.parametrize(("lifecycle", "replaced"), [("", True), (PROTECTED, False)])
def test_an_update_that_is_answered_with_the_old_value_gives_way(monkeypatch, lifecycle, replaced):
    apply = FakeProvider.apply

    async def ignoring(self, kind, prior, planned, config, meta):
        if isinstance(prior, ObjectValue) and isinstance(planned.value, ObjectValue) and config["name"] == "disk":
            return Reply(prior, legacy=True)
        return await apply(self, kind, prior, planned, config, meta)

    monkeypatch.setattr(FakeProvider, "apply", ignoring)
    stack, outcome = edited(lambda version: disk(version, lifecycle=lifecycle), {})
    assert not outcome.errored
    assert fates(stack) == ["update site", *["delete disk", "create disk"] * replaced]
    assert (at("fake_loose.disk") in outcome.changed) != replaced
    assert any(note.kind == "unconverged" for _, note in outcome.notes) != replaced


def test_an_update_that_a_moved_object_does_not_take_offers_the_replacement():
    stack = started(listed("named", "ab", note='"old"'))
    stack.cloud.loss_rate = 1
    notes = dict(stack.apply(stack.plan(listed("named", "b", note='"new"'))).notes)
    assert notes[at("fake_named.item[0]")].advice == "standfast apply '-replace=fake_named.item[0]'"


def test_half_an_update_is_stored_under_the_new_name_with_the_values_that_it_has(monkeypatch):
    apply = FakeProvider.apply

    async def renames_and_fails(self, kind, prior, planned, config, meta):
        if kind != "fake_tenant" or planned.value["name"] != "new":
            return await apply(self, kind, prior, planned, config, meta)
        self.cloud.update("old", self.cloud.named("old") | {"name": "new"})
        return Reply(ObjectValue(prior, id="new", name="new", note="v2"), diagnostics=[Diagnostic("try again")])

    def files(version):
        name = ["old", "new"][version - 1]
        block = sized("it", "tenant", note=f'"v{version}"', lifecycle=PROTECTED)
        return block.replace('name = "it"', f'name = "{name}"')

    monkeypatch.setattr(FakeProvider, "apply", renames_and_fails)
    stack, outcome = edited(files, {})
    stored = stack.plan(site("a2", files(2)), refresh=False).changes[at("fake_tenant.it")].before
    assert (outcome.errored, stored["id"], stored["note"]) == (True, "new", "v1")


@pytest.mark.parametrize(
    ("said", "replaced"),
    [
        ("path is already in use at disk/", True),
        ('mount "disk" already exists', True),
        ("cannot write disk: port 80 is already in use", False),
        ("path is already in use at other/", False),
    ],
)
def test_an_update_that_is_refused_as_a_second_object_of_that_name(said, replaced):
    stack, outcome = edited(lambda version: disk(version, kind="named"), {"update disk": said})
    assert (outcome.errored, "delete disk" in fates(stack)) == (not replaced, replaced)


@pytest.mark.parametrize(("said", "offered"), [("key name already in use", True), ("bad value", False)])
def test_a_create_that_meets_a_leftover_in_a_kept_parent_offers_to_replace_that(said, offered):
    def files(version):
        return sized("mount") + thing("clinger", "root", parent="fake_loose.mount.name") * (version - 1)

    _, outcome = edited(files, {"create root": said})
    assert ("-replace=fake_loose.mount" in outcome.diagnostics[0].detail) == offered


@pytest.mark.parametrize(("strayed", "errored"), [("token", False), ("note", True)])
def test_an_update_may_stray_from_its_plan_where_a_new_object_is_open(monkeypatch, strayed, errored):
    plan, apply = FakeProvider.plan, FakeProvider.apply

    async def promising(self, kind, prior, proposed, config, meta):
        reply = await plan(self, kind, prior, proposed, config, meta)
        if config["note"] == "v2" and isinstance(prior.value, ObjectValue):
            reply.value["token"] = prior.value["token"]
        return reply

    async def straying(self, kind, prior, planned, config, meta):
        reply = await apply(self, kind, prior, planned, config, meta)
        if config["note"] != "v2":
            return reply
        self.cloud.named("disk")[strayed] = "another"
        return replace(reply, value=ObjectValue(reply.value, **{strayed: "another"}))

    monkeypatch.setattr(FakeProvider, "plan", promising)
    monkeypatch.setattr(FakeProvider, "apply", straying)
    stack, outcome = edited(disk, {})
    assert outcome.errored == errored
    assert outcome.diagnostics[0].summary == "Provider produced inconsistent result after apply"
    assert fates(stack) == ["update site", "update disk"]
