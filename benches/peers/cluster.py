"""Times `clboost.dask` beside `xgboost.dask`, on the CPUs of one local cluster.

A time covers the DaskQuantileDMatrix and the training. The partitions are on the workers beforehand.
"""

import argparse
import time
from dataclasses import replace
from statistics import median
from typing import Any

import dask.array
import numpy as np
import xgboost.dask
from distributed import Client, LocalCluster
from training import Table
from workloads import WORKLOADS

import clboost.dask

LIBRARIES = {"clboost": clboost.dask, "xgboost": xgboost.dask}


def spread(client: Client, rows: Any) -> Any:
    """A Dask array with one partition on each worker."""
    workers = sorted(client.nthreads())
    blocks = [
        dask.array.from_delayed(
            client.scatter(part, [worker], direct=True, hash=False), part.shape, part.dtype
        )
        for part, worker in zip(np.array_split(rows, len(workers)), workers, strict=True)
    ]
    return dask.array.concatenate(blocks).persist()


def fit(library: Any, client: Client, data: list[Any], params: Any, rounds: int) -> tuple[float, float, Any]:
    """The seconds that pass, the CPU seconds of all workers, and the result."""
    busy, start = sum(client.run(time.process_time).values()), time.perf_counter()
    result = library.train(client, params, library.DaskQuantileDMatrix(client, *data), rounds)
    return time.perf_counter() - start, sum(client.run(time.process_time).values()) - busy, result


def race(client: Client, name: str, table: Table, rounds: int, runs: int) -> None:
    data, params = [spread(client, table.x), spread(client, table.y)], table.params | {"device": "cpu"}
    # The libraries take turns, so that a change in the machine's load meets both.
    turns = [
        [fit(library, client, data, params, rounds) for library in LIBRARIES.values()] for _ in range(runs)
    ]
    for label, own in zip(LIBRARIES, zip(*turns, strict=True), strict=True):
        times, busy, results = zip(*own, strict=True)
        loss = table.loss(results[0]["booster"].inplace_predict(table.held_x, predict_type="margin"))
        figures = f"{median(times):.2f} s ({min(times):.2f} to {max(times):.2f}), CPU {median(busy):.2f} s"
        print(f"{name} {table.x.shape} {label}: {figures}, loss {loss:.4f}")
        for sent in results[0].get("traffic", [])[:1]:
            print(f"  {sent}, {sent.bytes / max(sent.numbers, 1):.2f} bytes a number")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="+", choices=WORKLOADS)
    for name, default in {"workers": 4, "threads": 4, "rounds": 50, "runs": 3, "max-rows": 4_000_000}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    sizes = {"n_workers": options.workers, "threads_per_worker": options.threads}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address=None, **sizes) as cluster,
        Client(cluster) as client,
    ):
        warm = [spread(client, np.ones(shape, np.float32)) for shape in [(1000, 2), 1000]]
        for library in LIBRARIES.values():
            fit(library, client, warm, {"device": "cpu"}, 1)
        for name in options.workloads:
            work = replace(WORKLOADS[name], rows=min(WORKLOADS[name].rows, options.max_rows))
            race(client, name, Table.of(work), options.rounds, options.runs)


if __name__ == "__main__":
    main()
