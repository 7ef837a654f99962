"""Computing partitions on the workers that will train on them."""

from collections import defaultdict
from typing import Any

import dask
from distributed import Client, SchedulerPlugin

from ._placement import even_runs


def load(client: Client, parts: list[Any], is_on_workers: bool) -> list[Any]:
    """Futures of the partitions. Those yet to be loaded are spread evenly over the workers."""
    workers = sorted(client.nthreads())
    if is_on_workers or not workers:
        return list(client.compute(parts, optimize_graph=False))
    owners = even_runs(len(parts), workers)
    wanted = defaultdict(list, {part.key: [owner] for part, owner in zip(parts, owners, strict=True)})
    # The key of a collection's task is a name followed by the number of the partition.
    for key in dask.delayed(parts).dask:
        if isinstance(key, tuple) and len(key) > 1 and key[1] in range(len(parts)):
            wanted[key] = [owners[key[1]]]
    client.register_plugin(_Release())
    with dask.annotate(workers=wanted.__getitem__, allow_other_workers=True, clboost=True):
        return list(client.compute(parts, optimize_graph=False))


class _Release(SchedulerPlugin):
    """Frees our tasks from their preference for a worker that has left.

    Once a cluster has been empty, Dask gives such a task to no other worker, though it is allowed to.
    """

    name, idempotent = "clboost-release", True

    def remove_worker(self, scheduler: Any, worker: str, **_: Any) -> None:
        for task in scheduler.tasks.values():
            if task.worker_restrictions == {worker} and "clboost" in (task.annotations or ()):
                task.worker_restrictions = None
