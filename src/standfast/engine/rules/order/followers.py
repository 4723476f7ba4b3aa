"""In Terraform, what depends on an update that lets go of an object comes after that object's delete. So it does here.

A data source would otherwise still find the object.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from standfast.addresses import ConfigResource, Instance
from standfast.engine.applying.driver import NotYet
from standfast.engine.graph import Graph
from standfast.engine.schedule.schedule import Schedule
from standfast.engine.schedule.steps import Job, WaitReason


class Followers:
    def __init__(self, graph: Graph, schedule: Schedule, jobs: Iterable[Job]) -> None:
        self._graph, self._schedule = graph, schedule
        deletes: dict[ConfigResource, list[Instance]] = defaultdict(list)
        for job in jobs:
            for holder in job.let_go_by:
                deletes[holder.block].append(job.address)
        self._barriers = {block: schedule.barrier("delete", found) for block, found in deletes.items()}
        # The deletes may wait for these.
        self._first = set(deletes).union(*map(graph.ancestors, deletes))

    def wait(self, address: Instance) -> None:
        """Raises NotYet once for each such update."""
        if self._barriers and address.block not in self._first:
            for block in sorted(self._barriers.keys() & self._graph.ancestors(address.block), key=str):
                if self._schedule.is_first_wait(address, self._barriers[block]):
                    raise NotYet(self._barriers[block], WaitReason.DELAYED)
