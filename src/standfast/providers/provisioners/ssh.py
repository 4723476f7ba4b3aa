"""Getting into a machine over SSH. As in Terraform, nothing in ~/.ssh is read unless the configuration names it."""

from __future__ import annotations

import asyncio
import getpass
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import asyncssh
from asyncssh import SSHClientConnection, SSHKey, SSHKeyPair
from msgspec import Struct

from standfast.diagnostics import Error
from standfast.providers.provisioners.connection import INVALID, Connection, Login, Proxy
from standfast.providers.provisioners.proxy import ProxyFailed, through_proxy

# What a lost or refused connection raises.
FAILURES = (OSError, asyncssh.Error)
_ATTEMPT_SECONDS = 30
_LONGEST_PAUSE = 10

_Parsed = TypeVar("_Parsed")


class Machine:
    """The target of a connection block. It connects on first use, and again if the machine has hung up since."""

    def __init__(self, settings: Connection, agent: _Agent, say: Callable[[str], None], stack: AsyncExitStack) -> None:
        self.settings, self._say, self._stack = settings, say, stack
        self._bastion = settings.bastion and _Hop(settings.bastion, agent, settings.proxy)
        self._target = _Hop(settings.target, agent, None if settings.bastion else settings.proxy)
        self._open: SSHClientConnection | None = None

    @property
    def is_connected(self) -> bool:
        return self._open is not None and not self._open.is_closed()

    async def connected(self) -> SSHClientConnection:
        if self._open is None or not self.is_connected:
            through = "".join(f", through {step}" for step in (self.settings.proxy, self.settings.bastion) if step)
            self._say(f"Connecting over SSH to {self.settings.target}{through}...")
            self._open = await self._retrying()
            self._say("Connected!")
        return self._open

    async def _retrying(self) -> SSHClientConnection:
        """A refused login or host key is tried again too: a new machine answers before cloud-init has set them."""
        pause, last = 1, ""
        with suppress(TimeoutError):
            async with asyncio.timeout(self.settings.seconds):
                while True:
                    try:
                        return await self._attempt()
                    except _NotYet as failure:
                        if str(failure) != last:
                            self._say(f"{failure}. Trying again...")
                        last = str(failure)
                    await asyncio.sleep(pause)
                    pause = min(pause * 2, _LONGEST_PAUSE)
        detail = f'The "timeout" of {self.settings.seconds:g}s has passed. {last or "There was no answer"}.'
        raise Error("Cannot connect over SSH", detail)

    async def _attempt(self) -> SSHClientConnection:
        async with AsyncExitStack() as opened:
            tunnel = None
            if self._bastion:
                tunnel = await self._bastion.connect(None)
                opened.callback(tunnel.close)
            connection = await self._target.connect(tunnel)
            opened.callback(connection.close)
            self._stack.push_async_exit(opened.pop_all())
            return connection


@asynccontextmanager
async def open_machine(
    settings: Connection, directory: Path, environment: Mapping[str, str], say: Callable[[str], None]
) -> AsyncIterator[Machine]:
    try:
        getpass.getuser()
    except (KeyError, OSError):
        # The library insists on a local user's name, which a container's user may lack.
        os.environ["LOGNAME"] = str(os.getuid())
    async with AsyncExitStack() as stack:
        agent = _Agent("", [])
        if settings.agent is not False and (socket := environment.get("SSH_AUTH_SOCK")):
            with suppress(OSError, ValueError):
                client = await stack.enter_async_context(await asyncssh.connect_agent(socket))
                agent = _Agent(socket, _preferring(settings.agent_identity, directory, await client.get_keys()))
        if settings.agent and not agent.socket:
            raise Error(INVALID, '"agent" is true, but SSH_AUTH_SOCK does not lead to a running SSH agent.')
        yield Machine(settings, agent, say, stack)


def failure_text(error: Exception, *, secret: bool) -> str:
    """The library's own words may hold an address or a user's name."""
    if isinstance(error, asyncssh.PermissionDenied):
        return "the server accepted none of the credentials"
    if isinstance(error, asyncssh.HostKeyNotVerifiable):
        return "the server's host key is neither the one given nor certified by it for this host"
    if isinstance(error, TimeoutError):
        return "there was no answer"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno) if error.errno > 0 else "the host's name was not found"
    return "the connection failed" if secret else str(error).rstrip(".")


class _NotYet(Exception):
    """One attempt failed. Its text is safe to show."""


class _Agent(Struct, frozen=True):
    """`socket` is empty if no agent is used."""

    socket: str
    keys: Sequence[SSHKeyPair]


class _Hop:
    """The bastion or the target. Mistakes in its keys are errors at once, as waiting cannot mend them."""

    def __init__(self, login: Login, agent: _Agent, proxy: Proxy | None) -> None:
        self._login, self._agent, self._proxy = login, agent, proxy
        self._own_keys = _own_keys(login)
        self._host_key = _read(login, "host_key", asyncssh.import_public_key, "an SSH public key")

    async def connect(self, tunnel: SSHClientConnection | None) -> SSHClientConnection:
        try:
            if not self._host_key:
                return await self._connect(tunnel, None)
            # The argument may be the host's own key or its authority's, and the server presents only one of the two.
            try:
                return await self._connect(tunnel, ([self._host_key], [], []))
            except (asyncssh.HostKeyNotVerifiable, asyncssh.KeyExchangeFailed) as mismatch:
                with suppress(asyncssh.KeyExchangeFailed):
                    return await self._connect(tunnel, ([], [self._host_key], []))
                raise asyncssh.HostKeyNotVerifiable(mismatch.reason) from None
        except ProxyFailed as error:
            raise _NotYet(f"{self._login}: {error}") from None
        except (*FAILURES, ValueError) as error:
            raise _NotYet(f"{self._login}: {failure_text(error, secret=self._login.secret)}") from None

    async def _connect(
        self, tunnel: SSHClientConnection | None, trusted: tuple[list[SSHKey], list[SSHKey], list[SSHKey]] | None
    ) -> SSHClientConnection:
        login, by_password = self._login, ["password", "keyboard-interactive"] if self._login.password else []
        # A server allows few tries, so what the configuration gives goes before the agent's keys.
        keys = [*self._own_keys, *(() if self._own_keys and login.password else self._agent.keys)]
        # The library's own time limit can swallow a cancellation, and the tries would then never end.
        async with asyncio.timeout(_ATTEMPT_SECONDS):
            socket = await through_proxy(self._proxy, login.host, login.port) if self._proxy else None
            return await asyncssh.connect(
                login.host,
                login.port,
                tunnel=tunnel,
                sock=socket,
                config=None,
                username=login.user,
                client_factory=partial(_PasswordAnswers, login.password),
                password=login.password or None,
                client_keys=keys or None,
                preferred_auth=["publickey", *by_password] if self._own_keys else [*by_password, "publickey"],
                agent_path=None,
                agent_forwarding=self._agent.socket or False,
                known_hosts=trusted,
                # Terraform still reaches servers that know RSA only with SHA-1. It comes last.
                server_host_key_algs="+ssh-rsa",
                pubkey_signature_algs="+ssh-rsa",
                gss_host=None,
                x509_trusted_certs=None,
                x509_trusted_cert_paths=[],
                keepalive_interval=15,
                keepalive_count_max=8,
            )


class _PasswordAnswers(asyncssh.SSHClient):
    """Gives the password to whatever the server asks, for one keyboard-interactive exchange."""

    def __init__(self, password: str) -> None:
        self._password, self._tried = password, False

    def kbdint_auth_requested(self) -> str | None:
        tried, self._tried = self._tried, True
        return None if tried else ""

    def kbdint_challenge_received(
        self, name: str, instructions: str, lang: str, prompts: Sequence[tuple[str, bool]]
    ) -> list[str]:
        return [self._password] * len(prompts)


def _read(login: Login, name: str, parse: Callable[[bytes], _Parsed], what: str) -> _Parsed | None:
    if not (text := getattr(login, name)):
        return None
    try:
        return parse(text.removeprefix("\ufeff").strip().replace("\r\n", "\n").encode() + b"\n")
    except ValueError:
        detail = f'The "{login.prefix}{name}" must be the text of {what}. To read it from a path, use file().'
        raise Error(INVALID, detail) from None


def _own_keys(login: Login) -> Sequence[SSHKeyPair]:
    key = _read(login, "private_key", asyncssh.import_private_key, "an SSH private key that has no passphrase")
    certificate = _read(login, "certificate", asyncssh.import_certificate, "an SSH certificate")
    if certificate and not (key and key.public_data == certificate.key.public_data):
        raise Error(INVALID, f'The "{login.prefix}certificate" needs the "{login.prefix}private_key" that it is for.')
    return asyncssh.load_keypairs([(key, certificate) if certificate else key]) if key else []


def _preferring(identity: str, directory: Path, keys: Sequence[SSHKeyPair]) -> Sequence[SSHKeyPair]:
    """`identity` is a key's comment or the end of it, or the path of either half of the key."""
    if not identity:
        return keys
    wanted = set()
    for path in (directory / identity, directory / f"{identity}.pub"):
        with suppress(OSError, ValueError):
            wanted.add(asyncssh.read_public_key(path).public_data)

    def rank(key: SSHKeyPair) -> tuple[bool, ...]:
        comment = key.get_comment(errors="replace") or ""
        return key.key_public_data in wanted, comment == identity, comment.endswith(identity)

    return sorted(keys, key=rank, reverse=True)
