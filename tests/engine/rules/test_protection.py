import pytest

from standfast.addresses import parse_instance as at
from standfast.diagnostics import Error
from standfast.engine.import_command import import_object
from standfast.language.values.model import ObjectValue
from standfast.providers.interface import Reply
from tests.engine.rules.test_gates import LETTER, site, sized
from tests.support import clock
from tests.support.fake_cloud import OBJECT, SCHEMAS, FakeProvider, Stack, actions, errors, fates, thing

PROTECTED = thing("named", "db", "prevent_destroy = true")
REFUSED = ["Instance cannot be destroyed"]
OTHER = thing("loose", "other")


def removed(destroy):
    return f"removed {{\n from = fake_named.db\n lifecycle {{ destroy = {destroy} }}\n}}\n"


def started(*versions, **options):
    stack = Stack()
    for files in versions:
        stack.converge(files, **options)
    return stack


@pytest.mark.parametrize("mode", ["normal", "destroy"])
@pytest.mark.parametrize("first", [PROTECTED, thing("named", "db")])
def test_deleting_a_protected_block_is_an_error(first, mode):
    assert errors(started(first, PROTECTED).plan(OTHER, mode=mode)) == REFUSED


def test_the_block_in_the_error_lifts_it():
    stack = started(PROTECTED)
    advice = stack.plan(OTHER).diagnostics[0].detail.split("\n\n")[1]
    assert actions(stack.plan(advice)) == {"fake_named.db": "delete"}
    assert actions(stack.plan(removed("false"))) == {"fake_named.db": "forget"}


@pytest.mark.parametrize("rules", [["protection"], []])
def test_an_apply_with_the_flag_off_lifts_it(rules):
    stack = started(PROTECTED)
    stack.converge(thing("named", "db"), rules=rules)
    assert actions(stack.plan("")) == {"fake_named.db": "delete"}


def test_it_outlives_an_update_and_a_move():
    updated = thing("named", "db", "prevent_destroy = true", note='"new"')
    stack = started(PROTECTED, updated, updated.replace('"db" {', '"main" {'))
    assert errors(stack.plan("")) == REFUSED


def test_without_the_rule_nothing_is_remembered_or_refused():
    assert started(PROTECTED, rules=()).state.objects[at("fake_named.db")].private == b""
    assert actions(started(PROTECTED).plan("", rules=())) == {"fake_named.db": "delete"}


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    async def import_object(self, kind, id, identity):
        return Reply(ObjectValue(dict.fromkeys(OBJECT.attributes, "") | {"id": id}))

    monkeypatch.setattr(FakeProvider, "import_object", import_object, raising=False)


def importing(address, id):
    return f'import {{\n to = {address}\n id = "{id}"\n}}\n'


def test_an_object_is_not_imported_and_replaced_unless_asked():
    stack = started(thing("named", "db"))
    stack.state.objects.clear()
    files = thing("named", "db", size=5) + importing("fake_named.db", "db")
    [error] = stack.plan(files).diagnostics
    assert "size is tonumber(null), and would be 5" in error.detail
    assert "standfast accept fake_named.db size" in error.detail
    assert actions(stack.plan(files, replace=(at("fake_named.db"),))) == {"fake_named.db": "replace"}


def test_an_import_of_an_object_that_is_to_be_destroyed_moves_it():
    stack = started(thing("loose", "a"))
    stack.converge(thing("loose", "a").replace('"a" {', '"b" {') + importing("fake_loose.b", "id-1"))
    assert fates(stack) == []
    assert list(stack.state.objects) == [at("fake_loose.b")]


@pytest.mark.parametrize("old", ["", thing("loose", "a")])
def test_an_object_is_never_at_two_addresses(old):
    stack = started(thing("loose", "a"))
    new = thing("loose", "a", note='"edited"').replace('"a" {', '"b" {')
    assert errors(stack.plan(old + new + importing("fake_loose.b", "id-1"))) == [
        "The object to import is in the state already"
    ]


def test_an_object_may_be_forgotten_and_imported_elsewhere():
    files = thing("named", "db").replace('"db" {', '"new" {') + importing("fake_named.new", "db") + removed("false")
    assert actions(started(PROTECTED).plan(files)) == {"fake_named.db": "forget"}


def test_an_old_import_block_is_passed_over_after_a_failed_shift():
    def files(names):
        listed = thing("tenant", "t", count=len(names)).replace('name = "t"', f"name = {names}[count.index]")
        return listed.replace("'", '"') + importing("fake_tenant.t[0]", "alice")

    stack = started(thing("tenant", "t", count=1).replace('name = "t"', 'name = "alice"'))
    stack.cloud.refuse = lambda operation, name: operation == "create"
    assert stack.apply(stack.plan(files(["aaron", "alice"]))).errored
    stack.cloud.refuse = lambda operation, name: False
    stack.converge(files(["aaron", "alice"]))
    assert fates(stack) == ["create aaron"]


def test_the_import_command_refuses_an_id_that_the_state_holds():
    stack = started(thing("named", "old"))
    with pytest.raises(Error, match="in the state already"):
        clock.run(import_object(stack.run(thing("named", "new")), stack.state, at("fake_named.new"), "old"))


def test_the_error_for_an_import_hides_the_old_value_of_a_sensitive_argument():
    stack = started(thing("loose", "a") + thing("named", "db", parent="fake_loose.a.name"))
    del stack.state.objects[at("fake_named.db")]
    [error] = stack.plan(thing("named", "db", parent='sensitive("b")') + importing("fake_named.db", "db")).diagnostics
    assert "parent is (sensitive value), and would be (sensitive value)" in error.detail


TAKING = ["shop/key", "shop/v2/data/key", "shop/", "sys/shop", "data", "shop/metadata/key", "shop/data/owner"]


@pytest.mark.parametrize("path", [*TAKING, "blog/key", "shop/other"])
def test_a_protected_gate_is_refused_if_the_delete_of_another_path_may_take_it(path):
    def files(note):
        secret = thing("named", "new", "prevent_destroy = true", size="length(fake_loose.site.token)")
        return thing("loose", "site", note=f'"{note}"') + secret.replace('name = "new"', 'name = "shop/data/key"')

    stack = started(files("a1") + thing("tenant", "old").replace('name = "old"', f'name = "{path}"'))
    assert errors(stack.plan(files("a2"))) == REFUSED * (path in TAKING)


def behind_a_gate(note, **arguments):
    database = thing("named", "db", "prevent_destroy = true", size="length(fake_loose.site.token)", **arguments)
    return thing("loose", "site", note=f'"{note}"') + database


def test_a_protected_gate_is_refused_if_what_it_depends_on_is_destroyed():
    stack = started(behind_a_gate("a1", depends_on="[fake_loose.other]") + OTHER)
    edited = behind_a_gate("a2", depends_on="[fake_loose.other]") + OTHER
    assert errors(stack.plan(edited)) == []
    assert errors(stack.plan(edited, replace=(at("fake_loose.other"),))) == REFUSED
    assert errors(stack.plan(behind_a_gate("a2"))) == REFUSED


def test_a_protected_gate_that_names_one_instance_outlasts_the_others():
    def files(note, keys):
        teams = f'resource "fake_named" "team" {{\n for_each = toset({keys})\n name = each.key\n}}\n'
        return teams + behind_a_gate(note, parent='fake_named.team["red"].name')

    stack = started(files("a1", '["red", "blue"]'))
    stack.converge(files("a2", '["red"]'))
    assert fates(stack) == ["update site", "delete blue"]


def test_so_it_is_if_a_parent_that_it_names_is_deleted_through_another_alias():
    alias = 'provider "fake" { alias = "admin" }\n'
    stack = started(alias + thing("named", "shop", provider="fake.admin"))
    stack.converge(alias + thing("named", "shop", provider="fake.admin") + behind_a_gate("a1", parent='"shop"'))
    assert errors(stack.plan(alias + behind_a_gate("a2", parent='"shop"'))) == REFUSED


@pytest.mark.parametrize(("when", "refused"), [("create", False), ("destroy", True)])
def test_only_a_create_time_provisioner_may_run_behind_a_protected_gate(when, refused):
    def files(note):
        script = f'provisioner "local-exec" {{\n when = {when}\n command = "true"\n}}\n'
        arguments = f'triggers_replace = "{note}"\n depends_on = [fake_named.db]\n'
        return behind_a_gate(note) + f'resource "terraform_data" "job" {{\n {arguments}{script}}}\n'

    assert bool(errors(started(files("a1")).plan(files("a2")))) == refused


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("note", "others"), [("a2", {"update secret", "create new"}), ("longer", set())])
def test_no_write_that_a_protected_gate_can_do_without_comes_before_it(seed, note, others):
    stack = started(behind_a_gate("a1") + thing("loose", "secret", note='"old"'))
    stack.cloud.chance.seed(seed)
    files = behind_a_gate(note) + thing("loose", "secret", note='"new"') + thing("loose", "new")
    assert stack.apply(stack.plan(files)).errored != bool(others)
    assert set(fates(stack)) == {"update site", *others}


def test_a_protected_gate_is_refused_if_a_path_that_ends_in_its_name_is_deleted():
    stack = started(behind_a_gate("a1") + thing("tenant", "old").replace('name = "old"', 'name = "sys/mounts/db"'))
    assert errors(stack.plan(behind_a_gate("a2"))) == REFUSED


def test_so_it_is_if_it_depended_on_a_deleted_object_of_another_provider():
    release = thing("loose", "release", provider="charts")
    stack = started(behind_a_gate("a1", depends_on="[fake_loose.release]") + release)
    assert errors(stack.plan(behind_a_gate("a2") + release)) == []
    assert errors(stack.plan(behind_a_gate("a2") + 'provider "charts" {}\n')) == REFUSED


@pytest.mark.parametrize(("kind", "refused"), [("token", True), ("loose", False)])
def test_a_protected_credential_is_refused_if_its_issuer_is_renamed(monkeypatch, kind, refused):
    monkeypatch.setitem(SCHEMAS.resources["managed"], "fake_token", SCHEMAS.resources["managed"]["fake_loose"])

    def files(name):
        issuer = f'resource "fake_tenant" "issuer" {{ name = "{name}" }}\n'
        return issuer + thing(kind, "it", "prevent_destroy = true", size="length(fake_tenant.issuer.token)")

    assert errors(started(files("old")).plan(files("new"))) == REFUSED * refused


@pytest.mark.parametrize(
    ("name", "kind", "new", "refused"),
    [
        ("shop", "named", "shop", True),
        ("Shop", "named", "shop", True),
        ("shop", "named", "other", False),
        ("shop", "tenant", "shop", False),
        ("shop/key", "tenant", "shop/key", True),
    ],
)
def test_a_protected_gate_is_refused_if_a_new_object_may_overwrite_it(name, kind, new, refused):
    kept = protected(name)
    added = f'resource "fake_{kind}" "new" {{ name = "{new}" }}\n'
    assert errors(started(site("a1", kept)).plan(site("a2", kept + added))) == REFUSED * refused


def protected(name):
    return sized("it", "named", lifecycle="prevent_destroy = true").replace('name = "it"', f'name = "{name}"')


@pytest.mark.parametrize(
    ("mount", "name", "refused"), [("shop", "app/key", True), ("other", "app/key", False), ("shop/app/key", "x", False)]
)
def test_another_type_may_spread_the_path_over_its_arguments(mount, name, refused):
    kept = protected("shop/app/key")
    added = f'resource "fake_loose" "new" {{\n label = "{mount}"\n name = "{name}"\n}}\n'
    assert errors(started(site("a1", kept)).plan(site("a2", kept + added))) == REFUSED * refused


def test_a_replacement_may_overwrite_it_too():
    def files(name):
        return protected("shop") + f'resource "fake_named" "other" {{ name = "{name}" }}\n'

    assert errors(started(site("a1", files("dev"))).plan(site("a2", files("shop")))) == REFUSED


def test_the_apply_stops_before_a_write_whose_name_comes_out_as_a_protected_objects():
    stack = started(site("a1", protected("a")))
    outcome = stack.apply(stack.plan(site("a2", protected("a") + f'resource "fake_named" "new" {{ name = {LETTER} }}')))
    assert [each.summary for each in outcome.diagnostics] == REFUSED
    assert fates(stack) == ["update site"]


@pytest.mark.parametrize(("twin", "refused"), [("ops", True), ("dev", False)])
def test_a_protected_gate_is_refused_if_its_name_is_deleted_in_another_case(twin, refused):
    stack = started(site("a1", protected("Ops") + thing("named", twin)))
    assert errors(stack.plan(site("a2", protected("Ops")))) == REFUSED * refused


@pytest.mark.parametrize(("name", "refused"), [("old/key", True), ("other/key", False), ("old", False)])
def test_a_protected_gate_is_refused_if_it_stays_under_a_name_that_is_given_up(name, refused):
    def files(mount):
        return protected(name) + f'resource "fake_tenant" "mount" {{ name = "{mount}" }}\n'

    stack = started(site("a1", files("old/")))
    assert errors(stack.plan(site("a2", files("new")))) == REFUSED * refused


def test_an_unknown_name_is_not_yet_given_up():
    files = protected("a/key") + f'resource "fake_tenant" "mount" {{ name = {LETTER} }}\n'
    stack = started(site("a1", files))
    stack.converge(site("a2", files))
    assert fates(stack) == ["update site"]


@pytest.mark.parametrize(("name", "refused"), [("users/ann", True), ("users/bob", False)])
def test_a_protected_gate_is_refused_if_its_path_ends_in_the_name_of_a_deleted_object(name, refused):
    stack = started(site("a1", protected(name) + thing("loose", "ann")))
    assert errors(stack.plan(site("a2", protected(name)))) == REFUSED * refused


@pytest.mark.parametrize(("label", "refused"), [("ACCESSOR-1", True), ("ACCESSOR-2", False)])
def test_a_protected_gate_is_refused_if_it_holds_what_was_generated_for_a_deleted_object(label, refused):
    stack = started(behind_a_gate("a1", label=f'"{label}"') + OTHER)
    stack.cloud.named("other")["generated"] = "ACCESSOR-1"
    assert errors(stack.plan(behind_a_gate("a2", label=f'"{label}"'))) == REFUSED * refused
