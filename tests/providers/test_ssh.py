"""`remote-exec` and `file` against a real OpenSSH server."""

import asyncio
import json
import os
import re
import shutil
import signal
import stat
import time
from itertools import takewhile
from pathlib import Path

import asyncssh
import pytest

import standfast
from tests.support.processes import is_running, wait_until
from tests.support.proxies import proxy_to
from tests.support.services.server import free_ports


@pytest.fixture(scope="module")
def sshd(lab):
    with lab.service("openssh") as settings:
        yield settings


class Site:
    """A project whose configuration can use `local.keys`, and the server that it provisions."""

    def __init__(self, project, sshd):
        self.project, self.sshd, self.home = project, sshd, Path(sshd["FOLDER"], "home")
        for left in self.home.iterdir():
            shutil.rmtree(left) if left.is_dir() else left.unlink()
        self.login = {"host": '"127.0.0.1"', "port": sshd["PORT"], "user": '"deploy"', "timeout": '"60s"'}
        self.login["script_path"] = '"./script_%RAND%.sh"'
        self.lines = []

    def key(self, name):
        return f'file("{self.sshd["FOLDER"]}/{name}")'

    def connection(self, **arguments):
        return "connection {\n" + "".join(f"{k} = {v}\n" for k, v in (self.login | arguments).items()) + "}\n"

    def resource(self, body, name="x", **arguments):
        return f'resource "terraform_data" "{name}" {{\n{self.connection(**arguments)}{body}\n}}\n'

    def apply(self, text, *, agent=False, on_line=lambda line: None):
        """The errors, by the name of their resource."""

        def note(event):
            if isinstance(event, standfast.Provisioning) and event.line:
                self.lines.append(event.line)
                on_line(event.line)

        self.project.write(text)
        environment = self.project.env | ({"SSH_AUTH_SOCK": self.sshd["SSH_AUTH_SOCK"]} if agent else {})
        try:
            self.project.workspace(environment=environment).apply(on_event=note)
        except standfast.Error as error:
            errors = [d for d in error.diagnostics if d.severity == "error"]
            return {d.address.partition(".")[2]: f"{d.summary}: {d.detail}" for d in errors}
        return {}

    def tainted(self):
        return {r["name"] for r in self.project.state()["resources"] if r["instances"][0].get("status") == "tainted"}

    def files(self):
        return {
            str(path.relative_to(self.home)): (stat.S_IMODE(path.stat().st_mode), path.is_file() and path.read_bytes())
            for path in self.home.rglob("*")
            if not {".ssh"} & set(path.parts) and not path.name.startswith("script_")
        }


@pytest.fixture
def site(project, sshd):
    return Site(project, sshd)


def inline(*commands, more=""):
    return f'provisioner "remote-exec" {{\ninline = {json.dumps(commands)}\n{more}\n}}\n'


def file(**arguments):
    return 'provisioner "file" {\n' + "".join(f"{k} = {json.dumps(v)}\n" for k, v in arguments.items()) + "}\n"


def test_taking_turns_with_terraform(site, lab):
    project = site.project
    project.write("a", "conf/a").chmod(0o700)
    project.write("é", "conf/sub dir/.b")
    (project.folder / "conf/big").write_bytes(os.urandom(700_000))
    (project.folder / "conf/empty").mkdir()
    project.write("head -1 $0 >> log; test -t 1 && echo terminal $TERM >> log", "one.sh")
    project.write("#!/bin/bash\necho ${BASH_VERSION:+bash} >> log; ssh-add -L | wc -l >> log\n", "two.sh")
    body = [
        "input = terraform_data.name.output",
        inline("mkdir whole contents 'a b'", "false", "echo made ${self.output} >> log"),
        'provisioner "remote-exec" { scripts = ["one.sh", "two.sh"] }\n',
        file(source="conf", destination="whole"),
        file(source="conf/", destination="contents"),
        file(source="conf/sub dir", destination="renamed"),
        file(source="conf/a", destination="a b/$x; y"),
        file(source="conf/a", destination="whole/"),
        file(content="", destination="nothing"),
        inline("echo gone ${self.output} >> log", more='when = destroy\nconnection {\ntimeout = "50s"\n}'),
    ]
    project.write(
        site.resource("\n".join(body), bastion_host='"127.0.0.1"', bastion_port=site.sshd["BASTION_PORT"])
        + 'resource "terraform_data" "name" { input = "web" }\n'
        + 'resource "terraform_data" "unused" {\nconnection { host = terraform_data.name.id }\n}\n'
    )
    env = {"SSH_AUTH_SOCK": site.sshd["SSH_AUTH_SOCK"]}
    results = []
    for maker, destroyer in [(lab.terraform, lab.standfast), (lab.standfast, lab.terraform)]:
        site = Site(project, site.sshd)
        maker(project.folder, "apply", "-auto-approve", env=env)
        order = {r["name"]: r["instances"][0].get("dependencies") for r in project.state()["resources"]}
        destroyer(project.folder, "destroy", "-auto-approve", env=env)
        assert {script.read_text() for script in site.home.glob("script_*")} == {""}
        results.append((site.files(), order))
    assert results[0] == results[1]
    assert (site.home / "log").read_text() == "made web\n#!/bin/sh\nterminal xterm\nbash\n1\ngone web\n"


def test_each_way_of_logging_in_and_of_knowing_the_host(site):
    key, password = site.key, json.dumps(site.sshd["PASSWORD"])
    user = {"private_key": key("user")}
    bastion = {"bastion_host": '"127.0.0.1"', "bastion_port": site.sshd["BASTION_PORT"]}
    ways = {
        "key": user,
        "saved_on_windows": {"private_key": f'"\\ufeff${{replace(trimspace({key("user")}), "\\n", "\\r\\n")}}"'},
        "password": {"password": password},
        "password_after_key": {"password": password, "private_key": key("stranger")},
        "certificate": {"private_key": key("stranger"), "certificate": key("stranger-cert.pub"), **bastion},
        "host_key": {**user, "host_key": key("host.pub")},
        "other_host_key": {**user, "host_key": key("host_ecdsa.pub")},
        "authority": {**user, "host_key": key("authority.pub")},
        "bastion": {"password": password, **bastion, "bastion_private_key": key("user")}
        | {"bastion_host_key": key("host.pub")},
        "no_unit": {**user, "timeout": 300, "proxy_host": '""', "proxy_scheme": '"unused"', "type": '"ssh"'},
        "winrm_arguments": {**user, "https": "true", "insecure": "true", "use_ntlm": "true", "cacert": '"unused"'},
        "certificate_with_no_key": {"password": password, "certificate": key("stranger-cert.pub")},
    }
    assert site.apply("".join(site.resource(inline(f"touch {n}"), n, **ways[n]) for n in ways)) == {}
    assert set(site.files()) == set(ways)
    assert not any(site.sshd["PASSWORD"] in line for line in site.lines)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"private_key": "stranger"}, "accepted none of the credentials"),
        ({}, "accepted none of the credentials"),
        ({"private_key": "user", "host_key": "stranger.pub"}, "host key is neither"),
        ({"private_key": "user", "bastion_host_key": "stranger.pub"}, "host key is neither"),
    ],
)
def test_a_refusal_is_tried_again_until_an_interrupt(site, arguments, reason):
    arguments = {name: site.key(value) for name, value in arguments.items()} | {"agent": "false"}
    if "bastion_host_key" in arguments:
        arguments["bastion_host"] = '"127.0.0.1"'
    site.project.write(site.resource(inline("touch ran"), **arguments))
    with site.project.start("apply", "-auto-approve", env={"SSH_AUTH_SOCK": site.sshd["SSH_AUTH_SOCK"]}) as process:
        assert reason in next(line for line in process.stdout if "Trying again" in line)
        process.send_signal(signal.SIGINT)
        assert "It was interrupted" in process.communicate()[1]
    assert (site.files(), site.tainted()) == ({}, {"x"})


def test_proxies_are_asked_what_terraform_asks_them(site, lab):
    target, bastion = int(site.sshd["PORT"]), int(site.sshd["BASTION_PORT"])
    ways = {
        "http": {"host_key": site.key("authority.pub")},
        "https": {"proxy_scheme": '"https"', "host": '"only-the-proxy-knows.invalid"'},
        "socks": {"proxy_scheme": '"socks5"'},
        "socks_name": {"proxy_scheme": '"socks5"', "host": '"only-the-proxy-knows.invalid"'},
        "bastion": {"bastion_host": '"127.0.0.1"', "bastion_port": bastion},
    }

    def requests(program, *, eager):
        with proxy_to(target, "u@é:p:/ w", eager=eager) as (port, asked):
            proxy = {"proxy_host": '"127.0.0.1"', "proxy_port": port, "private_key": site.key("user")}
            proxy |= {"proxy_user_name": '"u@é"', "proxy_user_password": '"p:/ w"'}
            site.project.write("".join(site.resource(inline(f"touch {n}"), n, **proxy | ways[n]) for n in ways))
            program(site.project.folder, "apply", "-auto-approve")
        (site.project.folder / "terraform.tfstate").unlink()
        return set(asked)

    ours = requests(lab.standfast, eager=True)
    assert set(site.files()) == set(ways)
    assert ours == requests(lab.terraform, eager=False) and ("http", "127.0.0.1", bastion) in ours


@pytest.mark.parametrize(("scheme", "reason"), [("http", "status 407"), ("socks5", "refused the user name")])
def test_a_proxy_that_refuses_is_tried_again(site, scheme, reason):
    with proxy_to(int(site.sshd["PORT"]), "user:right") as (port, _):
        proxy = {"proxy_scheme": f'"{scheme}"', "proxy_host": 'sensitive("localhost")', "proxy_port": port}
        site.project.write(site.resource(inline("touch ran"), **proxy, proxy_user_password='"pw1"'))
        with site.project.start("apply", "-auto-approve") as process:
            said = list(takewhile(lambda line: reason not in line, process.stdout))
            process.send_signal(signal.SIGINT)
            said += process.communicate()
    assert "It was interrupted" in said[-1] and not re.search("pw1|localhost", "".join(said))


def test_a_refusal_at_the_moment_of_the_timeout_ends_the_tries(site, monkeypatch):
    tries = []

    async def refused_late(*_, **__):
        tries.append(time.sleep(0.6))  # It blocks, so the refusal and the timeout are seen together.
        raise ConnectionRefusedError if len(tries) == 1 else standfast.Error("It was tried again")

    monkeypatch.setattr(asyncio.BaseEventLoop, "create_connection", refused_late)
    assert "has passed" in site.apply(site.resource(inline("true"), timeout='"0.5s"'))["x"]


def test_it_waits_for_a_machine_that_is_not_up_yet(site):
    [port] = free_ports(1)
    started = []

    async def relay(reader, writer):
        server = await asyncio.open_connection("127.0.0.1", site.sshd["PORT"])
        await asyncio.gather(pump(reader, server[1]), pump(server[0], writer))

    async def pump(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    def come_up(line):
        if "Connection refused" in line:
            started.append(asyncio.ensure_future(asyncio.start_server(relay, "127.0.0.1", port)))
        if line == "up":
            started[0].result().close()

    assert site.apply(site.resource(inline("echo up"), port=port), agent=True, on_line=come_up) == {}
    assert started and "up" in site.lines


def test_the_preferred_key_of_a_full_agent_goes_first(site, tmp_path):
    agent = site.sshd["SSH_AUTH_SOCK"]
    right = asyncssh.read_private_key(f"{site.sshd['FOLDER']}/user")

    async def hold(keys):
        async with asyncssh.connect_agent(agent) as client:
            await client.remove_all()
            await client.add_keys(keys)

    asyncio.run(hold([*(asyncssh.generate_private_key("ssh-ed25519") for _ in range(5)), right]))
    ways = {
        "comment": {"agent_identity": '"user"'},
        "path": {"agent_identity": f'"{site.sshd["FOLDER"]}/user"'},
        "key": {"private_key": site.key("user")},
        "password": {"password": json.dumps(site.sshd["PASSWORD"])},
    }
    try:
        assert site.apply("".join(site.resource(inline(f"touch {n}"), n, **ways[n]) for n in ways), agent=True) == {}
    finally:
        asyncio.run(hold([right]))
    assert set(site.files()) == set(ways)


def test_failures_taint_and_say_why(site):
    user = {"private_key": site.key("user")}
    site.project.write("touch ran", "first.sh")
    site.project.write("", "pipes/a")
    (site.project.folder / "crlf.sh").write_bytes(b"#!/bin/sh\r\ntouch ran\r\n")
    proxy = {"proxy_host": '"127.0.0.1"', "proxy_port": site.sshd["PORT"]}
    os.mkfifo(site.project.folder / "pipes/b")
    cases = {
        "status": (inline("echo last words", "exit 3"), user, "ended with status 3. Output:\nlast words"),
        "hung_up": (inline("kill -9 $(ps -o ppid= -p $PPID) $PPID"), user, "gave no status"),
        "script": ('provisioner "remote-exec" { scripts = ["first.sh", "nope.sh"] }', user, "nope.sh"),
        "empty": (inline("touch ran", ""), user, "may not hold a null or an empty string"),
        "source": (file(source="nope", destination="x"), user, 'The "source" was not found: "nope"'),
        "pipe": (file(source="pipes", destination="pipes"), user, "is not a file or a folder"),
        "folder": (file(content="a", destination="no/such/x"), user, "no/such: No such file or directory"),
        "path_as_key": (inline("touch ran"), {"private_key": '"~/.ssh/id_rsa"'}, "use file()"),
        "host_key": (inline("touch ran"), {**user, "host_key": '"nonsense"'}, '"host_key" must be the text of'),
        "certificate": (inline("touch ran"), {**user, "certificate": site.key("stranger-cert.pub")}, "that it is for"),
        "scheme": (inline("touch ran"), proxy | {"proxy_scheme": '"ftp"'}, '"proxy_scheme" must be'),
        "crlf": ('provisioner "remote-exec" { script = "crlf.sh" }', user, "ended with status"),
        "agent": (inline("touch ran"), {"agent": "true"}, "SSH_AUTH_SOCK"),
        "host": (inline("touch ran"), {"host": '""'}, '"host" is empty'),
        "port": (inline("touch ran"), {"port": 70000}, '"port" must be a whole number'),
        "down": (inline("touch ran"), {"port": free_ports(1)[0], "timeout": '"0.1s"'}, '"timeout" of 0.1s has passed'),
    }
    text = "".join(site.resource(body, name, **arguments) for name, (body, arguments, _) in cases.items())
    text += site.resource(inline("exit 1", more="on_failure = continue") + inline("touch went_on"), "going", **user)
    errors = site.apply(text + f'resource "terraform_data" "alone" {{\n{inline("true")}}}')
    assert 'needs a "connection" block' in errors.pop("alone")
    assert {name: error for name, error in errors.items() if cases[name][2] not in error} == {}
    assert site.tainted() == {*cases, "alone"}
    assert sum("has Windows line endings" in line for line in site.lines) == 1
    assert set(site.files()) == {"went_on", "pipes", "pipes/a"}


def test_an_interrupt_ends_the_script_on_the_machine(site):
    site.project.write(site.resource(inline("echo pid $$", "exec sleep 600"), private_key=site.key("user")))
    with site.project.start("apply", "-auto-approve", "-json") as process:
        hook = next(json.loads(line)["hook"] for line in process.stdout if '"output":"pid' in line)
        process.send_signal(signal.SIGTERM)
        assert "It was interrupted" in process.communicate()[0]
    assert hook["provisioner"] == "remote-exec" and site.tainted() == {"x"}
    wait_until(lambda: not is_running(hook["output"].split()[1]), "the script has outlived the run")


def test_sensitive_values_are_not_shown(site):
    user = {"private_key": f"sensitive({site.key('user')})"}
    port = free_ports(1)[0]
    text = (
        'variable "word" {\ndefault = "pw1"\nephemeral = true\n}\nlocals { word = sensitive("pw2") }\n'
        + site.resource(inline("echo ${var.word} | tee one", "exit 1"), "ephemeral", **user)
        + site.resource(inline("echo ${local.word} | tee two", "exit 1"), "sensitive", **user)
        + site.resource(file(content="a", destination="no/${local.word}/x"), "destination", **user)
        + site.resource(inline("echo $0", "exit 1"), "script_path", **user, script_path='"./script_${local.word}"')
        + site.resource(inline("true"), "user", user="local.word", port=port, timeout='"0.2s"')
        + site.resource(inline("echo plain"), "plain", **user)
    )
    errors = site.apply(text)
    assert set(errors) == {"ephemeral", "sensitive", "destination", "script_path", "user"}
    assert not re.search("pw[12]", repr([errors, site.lines])) and "plain" in site.lines
    assert [(site.home / name).read_text() for name in ("one", "two")] == ["pw1\n", "pw2\n"]


def test_a_local_user_with_no_name_can_connect(site, monkeypatch):
    for name in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.setenv(name, "")
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    assert site.apply(site.resource(inline("touch ran")), agent=True) == {}
    assert set(site.files()) == {"ran"}


def test_a_removed_block_runs_its_provisioner(site):
    assert site.apply('resource "terraform_data" "x" { input = "old" }') == {}
    provisioner = inline("touch ${self.output}", more="when = destroy")
    assert site.apply(f"removed {{\nfrom = terraform_data.x\n{site.connection()}{provisioner}}}", agent=True) == {}
    assert set(site.files()) == {"old"}
