"""The schemas of every provider that a run needs."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable

from standfast.addresses import ProviderAddress, Resource
from standfast.diagnostics import Error, Range, did_you_mean
from standfast.language.config.model import Configuration, Module, ResourceBlock
from standfast.language.schema.model import FunctionSchema, ProviderSchemas, ResourceSchema
from standfast.providers.interface import Launcher

_NOUNS = {"managed": "resource type", "data": "data source", "ephemeral": "ephemeral resource"}


class Schemas:
    def __init__(self, by_provider: dict[ProviderAddress, ProviderSchemas]) -> None:
        self.by_provider = by_provider

    @staticmethod
    async def load(launcher: Launcher, configuration: Configuration, others: Iterable[ProviderAddress]) -> Schemas:
        required = [need.provider for module in configuration.modules.values() for need in module.requirements.values()]
        used = [block.provider.provider for block in configuration.blocks()]
        wanted = list(dict.fromkeys(provider.canonical for provider in [*required, *used, *others]))
        return Schemas(dict(zip(wanted, await asyncio.gather(*map(launcher.schemas, wanted)), strict=True)))

    def of(self, provider: ProviderAddress) -> ProviderSchemas:
        return self.by_provider[provider.canonical]

    def of_block(self, block: ResourceBlock) -> ResourceSchema:
        return self.of_resource(block.provider.provider, block.address.resource, block.range)

    def of_resource(self, provider: ProviderAddress, resource: Resource, range: Range | None = None) -> ResourceSchema:
        known, noun = self.of(provider).resources.get(resource.mode, {}), _NOUNS[resource.mode]
        if (schema := known.get(resource.type)) is None:
            detail = f'The provider {provider} has no {noun} "{resource.type}".{did_you_mean(resource.type, known)}'
            raise Error(f"Invalid {noun}", detail, range)
        return schema

    def of_function(self, module: Module, local_name: str, name: str) -> tuple[ProviderAddress, FunctionSchema]:
        """For a call of `provider::local_name::name` in that module."""
        if (requirement := module.requirements.get(local_name)) is None:
            hint = did_you_mean(local_name, module.requirements)
            raise Error(
                "Unknown provider function", f'"{local_name}" is not in this module\'s required_providers.{hint}'
            )
        functions = self.of(requirement.provider).functions
        if name not in functions:
            detail = f'{requirement.provider} has no function "{name}".{did_you_mean(name, functions)}'
            raise Error("Unknown provider function", detail)
        return requirement.provider, functions[name]
