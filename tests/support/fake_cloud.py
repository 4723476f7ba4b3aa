"""A cloud in memory, and a provider for it, with the habits that make real ones hard.

The resource type says how an object behaves:

    fake_loose     nothing ties it to its parent
    fake_blocker   its parent cannot be deleted while it exists
    fake_clinger   it vanishes with its parent
    fake_named     a clinger whose name is unique and is its id
    fake_user      what it links to cannot be deleted, and it can be pointed elsewhere in place
    fake_tenant    its name is unique and is its id, yet can be changed in place
    fake_named_v1  another type for the objects of fake_named
    fake_grant     a loose one whose type says that it only gives a right

`size` is read back in KiB and `label` in capitals. `token` repeats `note`, and is unknown whenever anything changes.
An object that was made through a provider with an `endpoint` vanishes with the object that has that id.
One whose `note` is "needs NAME" is deferred until an object has that name.
A `local-exec` command is not run, since a real process would race with these calls. It takes a second of virtual time.
"""

import asyncio
import copy
import functools
import itertools
import random
from pathlib import Path
from unittest.mock import patch

from standfast.addresses import BUILT_IN
from standfast.diagnostics import Diagnostic
from standfast.engine.applier import apply_plan
from standfast.engine.plan.model import RULES, PlanOptions
from standfast.engine.planner import make_plan
from standfast.engine.run import Run
from standfast.language.config.loader import reload_configuration
from standfast.language.schema.model import AttributeSchema, BlockSchema, ProviderSchemas, ResourceSchema
from standfast.language.values.json_codec import from_json
from standfast.language.values.model import Null, ObjectValue, Unknown
from standfast.language.values.types import NUMBER, STRING
from standfast.providers import builtin
from standfast.providers.interface import Reply
from standfast.state.file import decode_state, encode_state
from standfast.state.model import State
from tests.support import clock

KINDS = ["fake_loose", "fake_blocker", "fake_clinger", "fake_named", "fake_tenant", "fake_user", "fake_named_v1"]
NAMED = ("fake_named", "fake_tenant", "fake_named_v1")
TEXT = AttributeSchema(STRING, optional=True)
COMPUTED = AttributeSchema(STRING, computed=True)
OBJECT = BlockSchema(
    dict.fromkeys(["name", "parent", "link", "label", "note"], TEXT)
    | {"size": AttributeSchema(NUMBER, optional=True), "id": COMPUTED, "token": COMPUTED}
)
SCHEMAS = ProviderSchemas(
    BlockSchema({"endpoint": TEXT}),
    {
        "managed": dict.fromkeys([*KINDS, "fake_grant"], ResourceSchema(OBJECT)),
        "data": {"fake_lookup": ResourceSchema(BlockSchema({"key": TEXT, "value": COMPUTED}))},
    },
)


class Refused(Exception):
    pass


class Cloud:
    """`log` has each write that took effect, as (operation, uid); a uid outlives a change of id."""

    def __init__(self, seed=0):
        self.objects = {}
        self.log = []
        self.chance = random.Random(seed)
        self.failure_rate = self.loss_rate = 0
        self.lost_writes = self.injected = 0
        self.refuse = lambda operation, name: False
        # How many reads from now on find nothing, and what else makes the provider ask for a new object.
        self.hidden_reads = 0
        self.also_forcing = []
        # The arguments that a read takes from the state.
        self.unread = []
        self.name_of = {}
        self._uids = itertools.count(1)

    def find(self, id):
        return next((found for found in self.objects.values() if found["id"] == id), None)

    def named(self, reference):
        matches = [found for found in self.objects.values() if reference in (found["id"], found["name"])]
        return matches[0] if matches else None

    def names(self):
        return sorted(found["name"] for found in self.objects.values())

    def create(self, kind, fields, endpoint):
        self._maybe_fail("create", fields["name"])
        self._claim(kind, fields["name"])
        uid = next(self._uids)
        owners = {"owner": self._uid(fields["parent"]), "home": self._uid(endpoint)}
        self._uid(fields["link"])
        id = fields["name"] if kind in NAMED else f"id-{uid}"
        self.objects[uid] = {**fields, **owners, "kind": kind, "uid": uid, "id": id}
        self.log.append(("create", uid))
        self.name_of[uid] = fields["name"]
        return self.objects[uid]

    def update(self, id, fields):
        found = self.find(id)
        if found is None:
            raise Refused(f"{id} does not exist")
        self._maybe_fail("update", found["name"])
        self._uid(fields["link"])
        changes = {key: fields[key] for key in ("name", "link", "label", "note")}
        if fields["name"] != found["name"]:
            self._claim(found["kind"], fields["name"])
            changes["id"] = fields["name"]
        self.log.append(("update", found["uid"]))
        if "id" not in changes and self.chance.random() < self.loss_rate:
            self.lost_writes += 1
            return found | changes
        found |= changes
        return found

    def delete(self, id):
        if found := self.find(id):
            self._maybe_fail("delete", found["name"])
            for child in self.objects.values():
                linked = child["kind"] == "fake_user" and child["link"] in (id, found["name"])
                if linked or (child["kind"] == "fake_blocker" and child["owner"] == found["uid"]):
                    raise Refused(f"{id} is in use by {child['name']}")
            self.log.append(("delete", found["uid"]))
            self.vanish(found["uid"])

    def vanish(self, uid):
        self.objects.pop(uid, None)
        for child in list(self.objects.values()):
            if child["home"] == uid or (child["owner"] == uid and child["kind"] in ("fake_clinger", "fake_named")):
                self.vanish(child["uid"])

    def _uid(self, reference):
        if reference is None:
            return None
        if (found := self.named(reference)) is None:
            raise Refused(f"there is no {reference}")
        return found["uid"]

    def _claim(self, kind, name):
        if kind in NAMED and self.find(name):
            raise Refused(f"{name} is taken")

    def _maybe_fail(self, operation, name):
        if refusal := self.chance.random() < self.failure_rate or self.refuse(operation, name):
            self.injected += 1
            raise Refused(refusal if isinstance(refusal, str) else f"the {operation} of {name} failed")


def _plain(value):
    return {key: None if isinstance(item, Null) else item for key, item in value.items()}


def _value(found, *, echoing=False):
    fields = {**found, "token": found["note"] or found.get("generated", "")}
    if echoing:
        fields |= {"size": found["size"] and found["size"] * 1024, "label": found["label"] and found["label"].upper()}
    types = OBJECT.type.attributes
    return ObjectValue({key: Null(types[key]) if fields[key] is None else fields[key] for key in types})


class FakeProvider:
    def __init__(self, cloud):
        self.cloud = cloud
        self.endpoint = None
        self.may_defer = False

    async def validate_provider(self, config):
        return Reply(config)

    async def allow_deferrals(self):
        self.may_defer = True

    async def configure(self, config):
        self.endpoint = _plain(config)["endpoint"]
        return Reply()

    async def validate(self, mode, kind, config):
        return Reply()

    async def upgrade(self, kind, version, attributes, flat):
        return Reply(from_json(attributes, OBJECT.type))

    async def read(self, kind, current, meta):
        assert current.private == b"", "our records never reach a provider"
        assert not (self.may_defer and isinstance(self.endpoint, Unknown)), "nothing is read through unknown settings"
        await self._dawdle()
        if self.cloud.refuse("read", current.value["name"]):
            return Reply(diagnostics=[Diagnostic("the read failed")])
        found = None if self.cloud.hidden_reads else self.cloud.find(current.value["id"])
        self.cloud.hidden_reads = max(self.cloud.hidden_reads - 1, 0)
        of_kind = found and found["kind"].removesuffix("_v1") == kind.removesuffix("_v1")
        found = found and found | {name: _plain(current.value)[name] for name in self.cloud.unread}
        return Reply(_value(found, echoing=True) if of_kind else Null(OBJECT.type))

    async def read_data(self, kind, config, meta):
        return Reply(ObjectValue(key=config["key"], value=config["key"]))

    async def plan(self, kind, prior, proposed, config, meta):
        planned, before = ObjectValue(proposed), prior.value
        needed = config["note"].removeprefix("needs ") if str(config["note"]).startswith("needs ") else None
        if needed and not self.cloud.named(needed):
            return (
                Reply(deferred="absent_prereq") if self.may_defer else Reply(diagnostics=[Diagnostic("no such kind")])
            )
        if planned != before:
            planned["token"] = Unknown(STRING)
        if isinstance(before, Null) or (kind == "fake_tenant" and planned["name"] != before["name"]):
            planned["id"] = Unknown(STRING)
        forcing = ["parent", "size"] if kind == "fake_tenant" else ["parent", "size", "name"]
        return Reply(planned, requires_replace=[(name,) for name in forcing + self.cloud.also_forcing])

    async def apply(self, kind, prior, planned, config, meta):
        assert not isinstance(self.endpoint, Unknown), "nothing is written through a provider that is not configured"
        await self._dawdle()
        try:
            if isinstance(planned.value, Null):
                self.cloud.delete(prior["id"])
                return Reply(planned.value)
            fields = _plain(config) | {key: _plain(planned.value)[key] for key in ("label", "note")}
            if not isinstance(prior, Null):
                return Reply(_value(self.cloud.update(prior["id"], fields)))
            created = _value(self.cloud.create(kind, fields, self.endpoint))
        except Refused as refused:
            return Reply(prior, diagnostics=[Diagnostic(str(refused))])
        if self.cloud.chance.random() < self.cloud.failure_rate:
            self.cloud.injected += 1
            return Reply(created, diagnostics=[Diagnostic("it was made, and then failed")])
        return Reply(created)

    async def stop(self):
        pass

    async def shut_down(self):
        pass

    async def _dawdle(self):
        for _ in range(self.cloud.chance.randrange(4)):
            await asyncio.sleep(0)


@functools.lru_cache(maxsize=4)
def _configuration(files):
    folders = {tuple(name.split("/")[:-1]): name.rpartition("/")[0] for name, _ in files if "/" in name}
    return reload_configuration(dict(files), {(): ".", **folders})


class Stack:
    """A cloud, its state, and the engine between them. It is its own launcher and recorder."""

    def __init__(self, seed=0):
        self.cloud = Cloud(seed)
        self.state = State()
        self.events = []
        self.script = lambda settings: asyncio.sleep(1)

    def clone(self):
        twin = Stack()
        twin.cloud, twin.state = copy.deepcopy(self.cloud), self.state.copy()
        return twin

    def plan(self, files, rules=RULES, doubts=(), **options):
        options = PlanOptions(rules=frozenset(rules), **options)
        return clock.run(make_plan(self.run(files), self.state, options, doubts))

    def apply(self, plan, approval="auto"):
        self.events, self.cloud.log = [], []
        with patch("standfast.engine.applying.writer.run_local_exec", lambda settings, *_: self.script(settings)):
            outcome = clock.run(apply_plan(self._run(plan.configuration), plan, self, approval))
        self.state = decode_state(encode_state(self.state), "state")
        return outcome

    def converge(self, files, **options):
        plan = self.plan(files, **options)
        assert not plan.errored, plan.diagnostics
        outcome = self.apply(plan)
        assert not outcome.errored, outcome.diagnostics
        return outcome

    def run(self, files):
        """`files` is the text of main.tf, or the text of each file by its path."""
        files = {"main.tf": files} if isinstance(files, str) else files
        return self._run(_configuration(tuple(files.items())))

    def _run(self, configuration):
        return Run(configuration, {}, self, Path(), environment={}, emit=self.events.append)

    async def schemas(self, provider):
        return builtin.SCHEMAS if provider == BUILT_IN else SCHEMAS

    async def start(self, provider):
        return builtin.BuiltInProvider(None) if provider == BUILT_IN else FakeProvider(self.cloud)

    async def begin(self, state):
        self.state = state

    async def intend(self, address, action):
        pass

    async def record(self, changes, settles=None):
        for address, stored in changes.items():
            if stored is None:
                self.state.objects.pop(address, None)
            else:
                self.state.objects[address] = stored


def thing(kind, name, lifecycle=None, **arguments):
    """A resource block whose object has the block's name."""
    lines = [f'name = "{name}"', *(f"{key} = {text}" for key, text in arguments.items())]
    lines += [f"lifecycle {{ {lifecycle} }}"] if lifecycle else []
    return f'resource "fake_{kind}" "{name}" {{\n ' + "\n ".join(lines) + "\n}\n"


def fates(stack):
    """What the last apply did to the cloud, in order."""
    return [f"{operation} {stack.cloud.name_of[uid]}" for operation, uid in stack.cloud.log]


def actions(plan):
    """Of a plan that must have succeeded, each action but no-op by its address."""
    assert not plan.errored, plan.diagnostics
    return {str(address): str(change.action) for address, change in plan.changes.items() if change.action != "no-op"}


def errors(plan):
    return [diagnostic.summary for diagnostic in plan.diagnostics if diagnostic.severity == "error"]
