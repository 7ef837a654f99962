"""The race of training on a table that does not fit the device."""

from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from arena import OURS, Arena, Outcome, seconds
from training import Table
from workloads import Workload

EVENT = "A quarter of the bins on the device: seconds a round|12M x 128"
BESIDE_TRANSFER = "The same, beside moving the other bins from pinned memory once for each level|12M x 128"

# The budget also holds the resident rows' state, the histograms and the rows in flight. This leaves 25.0%.
BUDGET_PER_CELL = 0.486


def _paged(module: str, table: Table) -> Outcome:
    library, rounds = import_module(module), 10
    starts = range(0, len(table.x), len(table.x) // 8)
    place = import_module("cupy").asarray if module == "xgboost" else np.asarray

    class Batches(library.DataIter):  # type: ignore[name-defined]
        def reset(self) -> None:
            self.starts = iter(starts)

        def next(self, input_data: Any) -> bool:
            start = next(self.starts, None)
            if start is not None:
                rows = slice(start, start + starts.step)
                input_data(data=place(table.x[rows]), label=place(table.y[rows]))
            return start is not None

    # XGBoost would otherwise join the batches into one page, and keep that on the device.
    batches, params = (
        Batches("cache", on_host=True, min_cache_page_bytes=0),
        table.params | {"device": "cuda"},
    )
    batches.reset()
    if module == "xgboost":
        library.set_config(use_cuda_async_pool=True)
        matrix = library.ExtMemQuantileDMatrix(batches, cache_host_ratio=0.75)
    else:
        matrix = library.ExtMemQuantileDMatrix(batches)
        params["device_memory"] = int(table.x.size * BUDGET_PER_CELL)
    booster = library.Booster(params, [matrix])
    booster.update(matrix, 0)
    time, _ = seconds(lambda: [booster.update(matrix, at + 1) for at in range(rounds)], most=1)
    booster.set_param({"device": "cpu"})
    return Outcome(
        dict.fromkeys([EVENT, BESIDE_TRANSFER] if module == OURS else [EVENT], time / rounds),
        {EVENT: table.loss(booster.inplace_predict(table.held_x, predict_type="margin"))},
    )


def _transfer(table: Table) -> Outcome:
    cupy, size = import_module("cupy"), table.x.size * 3 // 4
    pinned, target = import_module("cupyx").zeros_pinned(size, np.uint8), cupy.empty(size, np.uint8)

    def cross() -> None:
        target.set(pinned)
        cupy.cuda.runtime.deviceSynchronize()

    return Outcome({BESIDE_TRANSFER: seconds(cross)[0] * table.params["max_depth"]})


def race(arena: Arena) -> None:
    table = Table.of(Workload(12_000_000, 128, 2))
    jobs = {who: partial(_paged, who, table) for who in (OURS, "xgboost")}
    arena.race("", {**jobs, "transfer alone": partial(_transfer, table)})
