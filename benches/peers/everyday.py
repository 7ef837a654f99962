"""The races of whole jobs: real tables with default settings, a grid search, and data that does not fit."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from arena import Arena, Outcome, seconds
from training import Table
from workloads import WORKLOADS, Workload

MODULES = ("clboost", "xgboost")
OBJECTIVES = {"flights": "reg:squarederror", "adult": "binary:logistic"}


def _defaults(module: str, frame: Any, objective: str) -> Outcome:
    library, event = import_module(module), "Defaults, from pandas, with early stopping (at most 200 rounds)"
    x, y = frame.iloc[:, :-1], frame["target"].to_numpy(np.float32)
    held = np.random.default_rng(0).random(len(y)) < 0.2
    train, valid = (x[~held], y[~held]), (x[held], y[held])

    def job() -> Any:
        matrix = library.QuantileDMatrix(*train, enable_categorical=True)
        evals = [(library.QuantileDMatrix(*valid, enable_categorical=True, ref=matrix), "valid")]
        params = {"objective": objective, "device": "cuda"}
        return library.train(params, matrix, 200, evals=evals, early_stopping_rounds=10, verbose_eval=False)

    job()
    time, model = seconds(job)
    return Outcome({event: time}, {event: float(model.best_score)})


def _grid(module: str, table: Table) -> Outcome:
    from joblib.externals.loky import get_reusable_executor
    from sklearn.model_selection import GridSearchCV

    event = "200 fits of 30 rounds in `GridSearchCV(n_jobs=4)`, with the workers' start"
    grid = {"max_depth": [3, 4, 5, 6], "learning_rate": [0.03, 0.05, 0.1, 0.2, 0.3], "reg_lambda": [1, 5]}
    estimator = import_module(module).XGBClassifier(n_estimators=30, device="cuda")
    search = GridSearchCV(estimator, grid, scoring="neg_log_loss", cv=5, n_jobs=4, refit=False)
    time, search = seconds(partial(search.fit, table.x, table.y), most=1)
    get_reusable_executor().shutdown(kill_workers=True)
    return Outcome({event: time}, {event: -float(search.best_score_)})


def _paged(module: str, table: Table) -> Outcome:
    library, rounds, event = import_module(module), 5, "A quarter of the bins on the device: seconds a round"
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
        # The budget also holds the rows' state, the histograms and the pages in flight.
        matrix = library.ExtMemQuantileDMatrix(batches)
        params["device_memory"] = int(table.x.size * 0.5)
    booster = library.Booster(params, [matrix])
    booster.update(matrix, 0)
    time, _ = seconds(lambda: [booster.update(matrix, at + 1) for at in range(rounds)], most=1)
    booster.set_param({"device": "cpu"})
    return Outcome(
        {event: time / rounds},
        {event: table.loss(booster.inplace_predict(table.held_x, predict_type="margin"))},
    )


def race(arena: Arena, data: Path | None) -> None:
    for name, objective in OBJECTIVES.items() if data else ():
        frame = import_module("pandas").read_parquet(f"{data}/{name}.parquet")
        arena.race(name, {who: partial(_defaults, who, frame, objective) for who in MODULES})
    small = Table.of(WORKLOADS["small"])
    arena.race("small", {who: partial(_grid, who, small) for who in MODULES})


def race_paged(arena: Arena) -> None:
    table = Table.of(Workload(12_000_000, 128, 2))
    arena.race("12M x 128", {who: partial(_paged, who, table) for who in MODULES})
