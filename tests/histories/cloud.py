"""A cloud in memory whose objects have owners, and which logs every write and can be made to fail.

An object's `uid` stands for its contents: one that is made again has a new uid, whatever its name and id.
"""

import json
import random
from collections import Counter

from msgspec import Struct
from msgspec.structs import replace


class Kind(Struct, frozen=True):
    """`tie` says what it does when its parent is deleted. `echoes` are the arguments that it reads back otherwise."""

    id: str = "opaque"
    tie: str = "stays"
    named: bool = True
    renames: bool = False
    echoes: tuple = ()
    # What it links to cannot be deleted.
    pins: bool = False


KINDS = {
    "fake_job": Kind(echoes=("label", "groups"), pins=True),
    "fake_nic": Kind(tie="blocks", echoes=("ports", "rule")),
    "fake_table": Kind(tie="vanishes", echoes=("memory", "policy")),
    "fake_database": Kind(id="name", tie="vanishes", echoes=("tags", "access")),
    "fake_role": Kind(id="name", renames=True, echoes=("policy", "label")),
    "fake_server": Kind(renames=True, echoes=("template", "tags"), pins=True),
    "fake_disk": Kind(named=False, echoes=("memory",)),
    "fake_password": Kind(id="none", named=False),
}
FORCING = ("parent", "zone", "size", "memory", "template")


def _with_defaults(text, **defaults):
    return json.dumps({"version": "1", **defaults, **json.loads(text)}, sort_keys=True)


ECHOES = {
    "memory": lambda number: number * 1024,
    "label": str.upper,
    "groups": lambda members: sorted(map(str.upper, members)),
    "ports": sorted,
    "rule": lambda blocks: [{"protocol": block["protocol"].upper()} for block in blocks],
    "tags": lambda tags: {key: text.upper() for key, text in tags.items()},
    "policy": _with_defaults,
    "access": _with_defaults,
}


def as_stored(arguments):
    """What the cloud makes of the arguments that it is sent."""
    fields = {key: ECHOES[key](value) if value and key in ECHOES else value for key, value in arguments.items()}
    if fields.get("template"):
        fields |= {"template": "", "image": fields["template"]}
    return fields


def forcing(kind):
    return FORCING if KINDS[kind].renames else (*FORCING, "name")


class Thing(Struct, frozen=True):
    uid: int
    kind: str
    fields: dict
    # The uids of its parent, and of the object that its provider was configured from.
    parent: int | None = None
    home: int | None = None
    updates: int = 0
    # The engine sees none of the rest.
    owner: str | None = None
    first_owner: str | None = None
    restored: bool = False
    # An apply failed before it replaced this one for another member.
    left_behind: bool = False
    # It has no name, and was made by an apply without shifts that failed before the rest of its row was renamed.
    half_placed: bool = False
    # An apply that failed had deleted its trigger, and Terraform's plan would have destroyed it before that.
    trigger_deleted: bool = False
    managed: bool = True
    # It was once written where no echo could be confirmed: by Terraform, by hand, during a fault, or by a restore.
    unseen: bool = False
    # An update was lost in the run that created it.
    lost_second_write: bool = False
    # Its `replace_triggered_by` after the last run, and the `updates` of each object that this named, by uid.
    trigger_text: str = ""
    triggers: dict | None = None
    # The parent that it was last seen with, and not required to follow.
    excused_parent: int | None = None
    # "surely" once the rules have applied `prevent_destroy` to it, and "perhaps" if they may have.
    protected: str = ""

    def __str__(self):
        return f"{self.kind} #{self.uid} {self.fields.get('name') or ''} of {self.owner}"


class Fault(Struct, frozen=True):
    """It strikes at the write, or the read, with this number. Stale and failing reads last for `reads`."""

    kind: str = ""
    at: int = 0
    reads: int = 0


NO_FAULT = Fault()


class Refused(Exception):
    pass


class Cloud:
    """`log` has each write that took effect, as (operation, uid)."""

    def __init__(self, things=(), last_uid=0):
        self.things, self.last_uid = dict(things), last_uid
        self.log = []
        self.fault, self.struck = NO_FAULT, False
        # The objects that a write was sent for, even one that failed.
        self.touched = set()
        self.timing = 0
        self._calls = Counter()
        self._stale = {}

    def copy(self):
        return Cloud(self.things, self.last_uid)

    def change(self, uid, **changes):
        self.things[uid] = replace(self.things[uid], **changes)

    def find(self, kind, attributes):
        key = "result" if kind == "fake_password" else "id"
        return next((t for t in self.things.values() if t.kind == kind and t.fields[key] == attributes[key]), None)

    def latency(self, *write):
        """The same write takes as long with the rules as without them."""
        return random.Random(repr((self.timing, write))).random() / 10

    def strikes(self, *kinds):
        """Counts a call that faults of these kinds apply to, and says whether this is the one."""
        if self.fault.kind not in kinds:
            return False
        self._calls[kinds] += 1
        hit = 0 <= self._calls[kinds] - self.fault.at < max(self.fault.reads, 1)
        self.struck |= hit
        return hit

    def read(self, kind, attributes):
        if self.strikes("failing reads"):
            raise Refused("the read failed")
        found = self.find(kind, attributes)
        if found and self._stale.get(found.uid):
            self.struck = True
            return self._stale[found.uid].pop()
        return found

    def create(self, kind, arguments, endpoint=None):
        self._begin("create", None)
        self._claim(kind, arguments.get("name"))
        parent, home = self._resolve(arguments.get("parent")), self._resolve(endpoint)
        self._resolve(arguments.get("link"))
        uid = self.last_uid = self.last_uid + 1
        fields = as_stored(arguments)
        fields["id"] = {"name": fields.get("name"), "opaque": f"id-{uid}", "none": "none"}[KINDS[kind].id]
        if kind == "fake_password":
            fields["result"] = f"secret-{uid}"
        if fields.get("access"):
            # A default that any later write removes.
            fields["access"] = _with_defaults(fields["access"], public=True)
        self.things[uid] = Thing(uid, kind, fields, parent, home)
        self._wrote("create", uid, None)
        return fields

    def update(self, kind, attributes, arguments):
        if (old := self.find(kind, attributes)) is None:
            raise Refused(f"{attributes['id']} does not exist")
        self._begin("update", old.uid)
        self._resolve(arguments.get("link"))
        fields = old.fields | as_stored({key: value for key, value in arguments.items() if key not in FORCING})
        if KINDS[kind].id == "name" and fields["name"] != old.fields["name"]:
            self._claim(kind, fields["name"])
            self._refuse_if_in_use(old)
            fields["id"] = fields["name"]
        lost = fields.get("name") == old.fields.get("name") and self.strikes("lost write")
        self.change(old.uid, fields=old.fields if lost else fields, updates=old.updates + 1)
        if lost and ("create", old.uid) in self.log:
            self.change(old.uid, lost_second_write=True)
        self._wrote("update", old.uid, old)
        return fields

    def delete(self, kind, attributes):
        if found := self.find(kind, attributes):
            self._begin("delete", found.uid)
            self._refuse_if_in_use(found)
            for user in self.things.values():
                if KINDS[user.kind].pins and user.fields.get("link") == found.fields["id"] and user is not found:
                    raise Refused(f"{found.fields['id']} is in use by {user.fields['name']}")
            self.log.append(("delete", found.uid))
            self.vanish(found.uid)

    def vanish(self, uid):
        for each in self.going_with({uid}):
            del self.things[each]

    def going_with(self, uids):
        """These objects, and all that would vanish with them."""
        going = set(uids)
        for thing in self.things.values():  # A parent is older than its children, and so comes first.
            if thing.home in going or (thing.parent in going and KINDS[thing.kind].tie == "vanishes"):
                going.add(thing.uid)
        return going

    def _begin(self, operation, uid):
        self.touched.add(uid)
        if operation == "update" and self.fault.kind == "refused write" and self.fault.at % 2:
            self.struck = True
            raise Refused("the object is immutable")
        if self.strikes("refused write"):
            raise Refused(f"the {operation} failed")

    def _wrote(self, operation, uid, old):
        self.log.append((operation, uid))
        self.touched.add(uid)
        if self.fault.kind == "stale reads":
            self._stale[uid] = [old] * self.fault.reads

    def _resolve(self, reference):
        if reference is None:
            return None
        for thing in reversed(self.things.values()):
            if reference in (thing.fields["id"], thing.fields.get("name")):
                return thing.uid
        raise Refused(f"there is no {reference}")

    def _claim(self, kind, name):
        if KINDS[kind].id == "name" and self.find(kind, {"id": name}):
            raise Refused(f"{name} is taken")

    def _refuse_if_in_use(self, thing):
        for child in self.things.values():
            if child.parent == thing.uid and KINDS[child.kind].tie == "blocks":
                raise Refused(f"{thing.fields['id']} is in use by {child.fields['name']}")
