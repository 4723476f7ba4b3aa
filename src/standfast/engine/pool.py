"""One running provider for each provider configuration."""

from __future__ import annotations

import asyncio
from collections.abc import Container, Sequence
from functools import partial
from typing import cast

from standfast.addresses import ProviderAddress, ProviderConfig
from standfast.diagnostics import Diagnostic, has_errors
from standfast.engine.renewing import RenewingProvider
from standfast.language.values.model import Value
from standfast.providers.interface import Launcher, Provider, Reply

Configured = tuple[Provider, Sequence[Diagnostic]]


class ProviderPool:
    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self._configured: dict[tuple[ProviderConfig, bool], list[tuple[Value, asyncio.Future[Configured]]]] = {}
        self._unconfigured: dict[ProviderAddress, asyncio.Future[Provider]] = {}
        # Those that are configured, or being so, each with the time at which that began.
        self._started: dict[Provider, float] = {}

    async def configured(
        self, address: ProviderConfig, config: Value, *, fresh: bool = False, deferrals: bool = False
    ) -> Configured:
        """A provider can be configured only once, so other settings, or a `fresh` look at the same, take another
        process.
        """
        known = self._configured.setdefault((address, deferrals), [])
        if fresh:
            known.clear()
        task = next((task for settings, task in known if settings == config), None)
        if task is None:
            task = asyncio.ensure_future(self._connect(address.provider, config, deferrals))
            known.append((config, task))
        return await task

    async def unconfigured(self, provider: ProviderAddress) -> Provider:
        """One that is good for validation. It is the next to be configured."""
        if provider not in self._unconfigured:
            self._unconfigured[provider] = asyncio.ensure_future(self._launcher.start(provider))
        return await self._unconfigured[provider]

    async def start_afresh(self, *, unless_within: float = 0) -> None:
        """End the configured providers, unless all began within these seconds. No call may be under way."""
        now = asyncio.get_running_loop().time()
        if any(now - began >= unless_within for began in self._started.values()):
            self._configured.clear()
            await asyncio.gather(*map(self._end, list(self._started)))

    def keep_only(self, addresses: Container[ProviderConfig]) -> None:
        """Any other gets a new process when it is next needed."""
        self._configured = {key: found for key, found in self._configured.items() if key[0] in addresses}

    async def stop(self) -> None:
        await asyncio.gather(*(provider.stop() for provider in self._started), return_exceptions=True)

    async def _connect(self, address: ProviderAddress, config: Value, deferrals: bool) -> Configured:
        start, configure = partial(self._start, address), partial(_configure, config, deferrals)
        first = await start()
        said = (await configure(first)).diagnostics
        return cast(Provider, RenewingProvider(first, start, configure, self._end)), said

    async def _start(self, address: ProviderAddress) -> Provider:
        provider = await (self._unconfigured.pop(address, None) or self._launcher.start(address))
        self._started[provider] = asyncio.get_running_loop().time()
        return provider

    async def _end(self, provider: Provider) -> None:
        if self._started.pop(provider, None) is not None:
            await provider.shut_down()


async def _configure(config: Value, deferrals: bool, provider: Provider) -> Reply:
    if deferrals:
        await provider.allow_deferrals()
    prepared = await provider.validate_provider(config)
    if has_errors(prepared.diagnostics):
        return prepared
    return Reply(diagnostics=[*prepared.diagnostics, *(await provider.configure(config)).diagnostics])
