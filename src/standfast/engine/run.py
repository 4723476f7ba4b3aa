"""What planning and applying both need from their caller."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from pathlib import Path

from standfast.addresses import ConfigResource, Instance
from standfast.engine.drawn_values import DrawnValues
from standfast.engine.graph import Graph
from standfast.engine.plan.events import Event
from standfast.engine.pool import ProviderPool
from standfast.engine.schemas import Schemas
from standfast.engine.substitutes import Substitutes
from standfast.language.config.model import Configuration
from standfast.language.values.model import Value
from standfast.providers.interface import Launcher
from standfast.providers.lifecycle.secrets import Secrets


class Run:
    """One command's work on one configuration. A plan and its apply may share a Run, and so their providers.

    `variables` holds the root variables that were given a value, not yet converted; the rest take their defaults.
    `parallelism` bounds all calls together; without it, reads have slots of their own.
    """

    def __init__(
        self,
        configuration: Configuration,
        variables: Mapping[str, Value],
        launcher: Launcher,
        directory: Path,
        *,
        environment: Mapping[str, str],
        original_directory: Path | None = None,
        workspace: str = "default",
        parallelism: int | None = None,
        emit: Callable[[Event], None] = lambda _: None,
    ) -> None:
        self.configuration = configuration
        self.variables = variables
        self.launcher = launcher
        self.directory = directory
        self.environment = environment
        self.original_directory = original_directory or directory
        self.workspace = workspace
        self.parallelism = parallelism
        self.emit = emit
        self.providers = ProviderPool(launcher)
        self.stopping = asyncio.Event()
        self.secrets = Secrets()
        self.substitutes = Substitutes()
        # Whether the state is to remember what was applied, which only `why` asks.
        self.remembers = True
        # The arguments and the value of each ephemeral resource that the later rounds of an apply are to use again.
        self.lasting: dict[Instance, tuple[Value, Value]] = {}
        self.drawn = DrawnValues()
        self._graph: tuple[Schemas, Graph] | None = None

    def graph(self, schemas: Schemas) -> Graph:
        """The phases share it for as long as they have the same schemas."""
        if self._graph is None or self._graph[0].by_provider != schemas.by_provider:
            self._graph = schemas, Graph(self.configuration, schemas)
        return self._graph[1]

    async def interrupt(self) -> None:
        """Start nothing new, and ask the providers to stop. The plan or apply then returns with an error."""
        self.stopping.set()
        await self.providers.stop()


async def resource_graph(run: Run) -> dict[ConfigResource, set[ConfigResource]]:
    """Each resource block, with those that it needs directly."""
    graph = run.graph(await Schemas.load(run.launcher, run.configuration, ()))
    return {block: set(graph.direct(block)) for block in graph.rank}
