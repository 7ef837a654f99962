"""The races of whole jobs: real tables with default settings, and a grid search."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from arena import Arena, Outcome, seconds
from training import Table
from workloads import WORKLOADS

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


def race(arena: Arena, data: Path | None) -> None:
    for name, objective in OBJECTIVES.items() if data else ():
        frame = import_module("pandas").read_parquet(f"{data}/{name}.parquet")
        arena.race(name, {who: partial(_defaults, who, frame, objective) for who in MODULES})
    small = Table.of(WORKLOADS["small"])
    arena.race("small", {who: partial(_grid, who, small) for who in MODULES})
