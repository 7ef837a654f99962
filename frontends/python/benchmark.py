"""Times what the Python layer adds, beside XGBoost: `python benchmark.py [ROWS] [DEVICE]`."""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas
import xgboost
from sklearn.model_selection import GridSearchCV

import clboost
from clboost._matrix import borrowing


def median_time(job: Callable[[], object], runs: int, calls: int = 1) -> float:
    """The seconds that a call takes, after one to warm up."""
    job()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        for _ in range(calls):
            job()
        times.append((time.perf_counter() - start) / calls)
    return float(np.median(times))


def race(title: str, make_job: Callable[[Any], Callable[[], object]], runs: int, calls: int = 1) -> None:
    """Prints the times of one job in both libraries."""
    ours, theirs = (median_time(make_job(library), runs, calls) for library in (clboost, xgboost))
    print(f"{title}: clboost {ours * 1e3:.4g} ms, XGBoost {theirs * 1e3:.4g} ms", flush=True)


def overhead(X: Any, y: Any, device: str) -> None:
    """Prints the time of `train` on a new DMatrix, and that of the Rust trainer alone on the same rows."""
    params = {"max_depth": 8, "eta": 0.1, "device": device}

    def bare() -> float:
        native, data = clboost.Booster(params)._native, borrowing(X, None, None, label=y)._data
        start = time.perf_counter()
        native.run(data, [], 100, 100, None, print)
        native.reset()
        return time.perf_counter() - start

    whole = median_time(lambda: clboost.train(params, clboost.DMatrix(X, y), 100), 3)
    alone, making = np.median([bare() for _ in range(3)]), median_time(lambda: clboost.DMatrix(X, y), 3)
    print(
        f"100 rounds on {X.shape}: {whole:.3f} s with {making:.3f} s for the DMatrix, {alone:.3f} s in Rust"
    )


def intake(frame: Any, xgb: Any) -> Callable[[], object]:
    """The job of reading a frame."""
    return partial(xgb.DMatrix, frame)


def main(rows: int, device: str) -> None:
    """Runs every measurement."""
    random = np.random.default_rng(0)
    X = random.random((rows, 28), np.float32)
    y = X[:, 0] + X[:, 1] * X[:, 2] + random.random(rows, np.float32)
    overhead(X, y, device)

    model = clboost.train({}, clboost.DMatrix(X[:5000], y[:5000]), 100).save_raw()
    race("one row", lambda xgb: partial(xgb.Booster(model_file=model).inplace_predict, X[:1]), 9, 100)

    frame = pandas.DataFrame(X[:1_000_000].astype(float)).add_prefix("x")
    frame["kind"] = pandas.Categorical(random.choice(list("abcdefgh"), len(frame)))
    for part in frame, frame[:1000]:
        race(f"DMatrix of a frame of {part.shape}", partial(intake, part), 3)

    def search(xgb: Any) -> Callable[[], object]:
        grid = {"max_depth": [2, 3, 4, 5, 6], "learning_rate": np.linspace(0.05, 0.4, 8)}
        return partial(GridSearchCV(xgb.XGBRegressor(n_estimators=20), grid).fit, X[:500, :10], y[:500])

    race("200 fits on 400 rows", search, 1)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, sys.argv[2] if sys.argv[2:] else "auto")
