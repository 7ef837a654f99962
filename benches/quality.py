"""Held-out loss beside XGBoost and LightGBM, as the rows of the table in docs/quality.md.

    python benches/quality.py FOLDER [SET ...]

FOLDER holds the data sets that the table names. The losses are computed here, from predictions alone.
It exits with 1 if any of clboost's is worse than XGBoost's by both 1% and two standard errors.
"""

import argparse
import lzma
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from types import ModuleType
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from numpy.typing import NDArray
from scipy import stats
from sklearn import metrics
from sklearn.datasets import load_svmlight_file

import clboost

SPLITS = 10
ROUNDS = 100
PARAMS = {"max_depth": 6, "learning_rate": 0.1, "nthread": 1}
# As near to XGBoost's defaults as LightGBM goes.
LIGHTGBM_PARAMS = {
    "num_leaves": 64,
    "lambda_l2": 1,
    "min_data_in_leaf": 1,
    "min_sum_hessian_in_leaf": 1,
    "verbose": -1,
}
LEVEL = 0.9

Array = NDArray[Any]


def tilted(y: Array, p: Array, power: int) -> float:
    return float(np.mean(np.where(y > p, LEVEL, 1 - LEVEL) * np.abs(y - p) ** power))


def cox_loss(y: Array, risk: Array) -> float:
    order = np.argsort(np.abs(y))
    still_there = np.cumsum(risk[order][::-1].astype(float))[::-1][
        np.searchsorted(np.abs(y)[order], np.abs(y))
    ]
    return float(np.mean(np.log(still_there / risk)[y > 0]))


def survival_loss(y: Array, time: Array) -> float:
    noise = np.log(np.abs(y) / time)
    return float(
        -np.mean(np.where(y > 0, stats.norm.logpdf(noise) - np.log(np.abs(y)), stats.norm.logsf(noise)))
    )


def ndcg_loss(y: Array, p: Array) -> float:
    return 1 - float(metrics.ndcg_score([2**y - 1], [p], k=10))


LOSSES: dict[str, Callable[[Array, Array], float]] = {
    "RMSE": metrics.root_mean_squared_error,
    "RMSLE": metrics.root_mean_squared_log_error,
    "MAE": metrics.mean_absolute_error,
    "pseudo-Huber": lambda y, p: float(np.mean(np.hypot(y - p, 1) - 1)),
    "pinball": lambda y, p: tilted(y, p, 1),
    "expectile": lambda y, p: tilted(y, p, 2),
    "Poisson deviance": metrics.mean_poisson_deviance,
    "gamma deviance": metrics.mean_gamma_deviance,
    "Tweedie deviance": lambda y, p: metrics.mean_tweedie_deviance(y, p, power=1.5),
    "log loss": metrics.log_loss,
    "log loss of margins": lambda y, p: float(np.mean(np.logaddexp(0, p) - y * p)),
    "error": lambda y, p: float(np.mean(y != p)),
    "1 - NDCG@10": ndcg_loss,
    "1 - MAP": lambda y, p: 1 - metrics.average_precision_score(y, p),
    "Cox": cox_loss,
    "AFT": survival_loss,
}


@dataclass
class Task:
    objective: str
    loss: str
    # None where LightGBM has no such objective.
    lightgbm: dict[str, Any] | None = None
    params: dict[str, Any] = field(default_factory=dict)


REGRESSION = [
    Task("reg:squarederror", "RMSE", {"objective": "l2"}),
    Task("reg:absoluteerror", "MAE", {"objective": "l1"}),
    Task("reg:pseudohubererror", "pseudo-Huber"),
    Task(
        "reg:quantileerror", "pinball", {"objective": "quantile", "alpha": LEVEL}, {"quantile_alpha": LEVEL}
    ),
    Task("reg:expectileerror", "expectile", None, {"expectile_alpha": LEVEL}),
]
POSITIVE = [
    Task("reg:squaredlogerror", "RMSLE"),
    Task("count:poisson", "Poisson deviance", {"objective": "poisson"}),
    Task("reg:gamma", "gamma deviance", {"objective": "gamma"}),
    Task("reg:tweedie", "Tweedie deviance", {"objective": "tweedie"}),
]
BINARY = [
    Task("binary:logistic", "log loss", {"objective": "binary"}),
    Task("reg:logistic", "log loss", {"objective": "cross_entropy"}),
    Task("binary:logitraw", "log loss of margins"),
    Task("binary:hinge", "error"),
]
TASKS = {
    "flights": REGRESSION,
    "diamonds": REGRESSION + POSITIVE,
    "adult": BINARY,
    "higgs_7k": BINARY,
    "agaricus": BINARY,
    "digits": [
        Task("multi:softprob", "log loss", {"objective": "multiclass", "num_class": 10}, {"num_class": 10}),
        Task("multi:softmax", "error", None, {"num_class": 10}),
    ],
    "lambdarank": [
        Task("rank:ndcg", "1 - NDCG@10", {"objective": "lambdarank"}),
        Task("rank:ndcg", "1 - NDCG@10", None, {"lambdarank_pair_method": "mean"}),
        Task("rank:pairwise", "1 - NDCG@10"),
        Task("rank:map", "1 - MAP"),
    ],
    "nhanes1": [Task("survival:cox", "Cox"), Task("survival:aft", "AFT")],
}


@cache
def load(folder: Path, name: str) -> tuple[Any, Array, Array | None]:
    """A set's features, labels and query ids."""
    if name == "agaricus":
        with lzma.open(folder / "agaricus.train.libsvm.xz") as file:
            features, labels = load_svmlight_file(file)
        return features, labels, None
    frame = pd.read_parquet(folder / f"{name}.parquet")
    if name == "nhanes1":
        # A time of zero has no logarithm.
        frame = frame[frame["target"] != 0]
    labels = frame.pop("target").to_numpy(float) / (1000 if name == "diamonds" else 1)
    return frame, labels, frame.pop("qid").to_numpy() if "qid" in frame else None


def losses(folder: Path, name: str, task: Task, split: int) -> list[float]:
    """The loss of clboost, XGBoost and LightGBM on a random fifth of the rows or queries."""
    features, labels, queries = load(folder, name)
    if task.objective == "rank:map":
        labels = (labels >= 2).astype(float)
    units = np.arange(len(labels)) if queries is None else queries
    held = (np.random.default_rng(split).random(units.max() + 1) < 0.2)[units]
    train, test, y = features[~held], features[held], labels[~held]
    group = None if queries is None else np.unique(queries[~held], return_counts=True)[1]
    targets = {"label": y, "group": group}
    if task.objective == "survival:aft":
        targets = {"label_lower_bound": np.abs(y), "label_upper_bound": np.where(y > 0, y, np.inf)}

    def predict(library: ModuleType) -> Any:
        params = {**PARAMS, "objective": task.objective, "device": "cpu", "seed": split, **task.params}
        booster = library.train(params, library.DMatrix(train, enable_categorical=True, **targets), ROUNDS)
        return booster.predict(library.DMatrix(test, enable_categorical=True))

    def judge(predictions: Array) -> float:
        loss, truth = LOSSES[task.loss], labels[held]
        if queries is None:
            return loss(truth, predictions)
        each = [queries[held] == query for query in np.unique(queries[held])]
        return float(
            np.mean([loss(truth[rows], predictions[rows]) for rows in each if np.ptp(truth[rows]) > 0])
        )

    found = [judge(predict(clboost)), judge(predict(xgboost)), np.nan]
    if task.lightgbm:
        params = {**PARAMS, **LIGHTGBM_PARAMS, **task.lightgbm}
        booster = lightgbm.train(params, lightgbm.Dataset(train, y, group=group), ROUNDS)
        found[2] = judge(np.asarray(booster.predict(test, num_threads=1)))
    return found


def report(name: str, task: Task, by_split: Array) -> bool:
    """Prints a row of the table, and returns whether clboost's quality equals XGBoost's."""
    ours, theirs, light = by_split.mean(axis=0)
    error = stats.sem(by_split[:, 0] - by_split[:, 1])
    is_equal = bool(ours - theirs <= max(0.01 * theirs, 2 * error))
    excess = f"{100 * (ours / theirs - 1):+.2f}% ± {100 * error / theirs:.2f}" if theirs else ""
    objective = f"`{task.objective}`" + (", mean pairs" if "lambdarank_pair_method" in task.params else "")
    values = ["" if np.isnan(value) else f"{value:.4g}" for value in (ours, theirs, light)]
    print(
        "|",
        " | ".join([name, objective, task.loss, *values, excess, "yes" if is_equal else "no"]),
        "|",
        flush=True,
    )
    return is_equal


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", metavar="set", help=f"any of {', '.join(TASKS)}; by default all")
    arguments = parser.parse_args()
    print("| Set | Objective | Loss | clboost | XGBoost | LightGBM | Over XGBoost | Equal |")
    print("|---|---|---|---:|---:|---:|---:|---|")
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        runs = [
            (
                name,
                task,
                [pool.submit(losses, arguments.folder, name, task, split) for split in range(SPLITS)],
            )
            for name in arguments.sets or TASKS
            for task in TASKS[name]
        ]
        verdicts = [
            report(name, task, np.array([run.result() for run in splits])) for name, task, splits in runs
        ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
