"""clboost beside itself: `auto`, start-up, the portable kernels, and ten times the work."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from statistics import median

from arena import OURS, Arena, Outcome, apart, seconds
from libraries import Xgboost
from training import Table
from workloads import WORKLOADS, Workload


def _fit(event: str, table: Table, device: str, rounds: int, warm: bool, **variables: str) -> Outcome:
    os.environ.update(variables)
    import_module(OURS)
    library = Xgboost(OURS, device, 0)
    if warm:
        table.warm_up(library)
    time, _ = seconds(lambda: library.fit(library.bin(table.x, table.y, {}), table.params, rounds), most=1)
    return Outcome({event: time})


def _median_of_starts(job: Callable[[], Outcome]) -> Outcome:
    """Each run is a new process. The first after a pause finds the driver colder than the others do."""
    runs = [outcome.figures for outcome in (apart(job) for _ in range(3)) if outcome]
    return Outcome({event: median(run[event] for run in runs) for event in runs[0]})


def race(arena: Arena) -> None:
    base = Workload(200_000, 30, 2)
    table = Table.of(base)
    with tempfile.TemporaryDirectory() as cache:
        event = "A new process: one round with an empty program cache, and with a full one"
        first = partial(_fit, event, table, "gpu", 1, False, CLBOOST_CACHE_DIR=cache, CUDA_CACHE_PATH=cache)
        arena.race("200,000 rows", {"empty cache": first, OURS: first})

    for rows in (2_000, 20_000, 200_000, 2_000_000):
        fit = partial(
            _fit, "A new process: `auto` and each device, 100 rounds", Table.of(replace(base, rows=rows))
        )
        devices = {"gpu": "gpu", "cpu": "cpu", OURS: "auto"}
        starts = {who: partial(fit, device, 100, False) for who, device in devices.items()}
        arena.race(f"{rows:,} rows", {who: partial(_median_of_starts, job) for who, job in starts.items()})

    for name in ("year", "higgs"):
        event = "The portable kernels and the tuned ones: from a NumPy array, 100 rounds"
        tuned = partial(_fit, event, Table.of(WORKLOADS[name]), "gpu", 100, True)
        arena.race(name, {OURS: partial(tuned, CLBOOST_PORTABLE="1"), "tuned": tuned})

    event, base = (
        "Ten times the work, beside 1M rows, 100 columns and 100 rounds",
        Workload(1_000_000, 100, 2),
    )
    once = partial(_fit, event, Table.of(base), "gpu", 100, True)
    larger = {
        "rows": replace(base, rows=10 * base.rows),
        "columns": replace(base, columns=1000),
        "rounds": base,
    }
    for what, work in larger.items():
        tenfold = partial(_fit, event, Table.of(work), "gpu", 1000 if what == "rounds" else 100, True)
        arena.race(what, {OURS: tenfold, "a tenth": once}, "Peak device memory for ten times the work, bytes")
