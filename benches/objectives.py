"""The time of a round with each objective, and of each metric, beside XGBoost on the same device.

    python benches/objectives.py [--device cuda] [--rows 1000000]

It prints the rows of the table in docs/objectives.md.
"""

import argparse
import itertools
import statistics
import timeit
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import xgboost

import clboost

FEATURES = 20
RUNS = 5
LEVELS = [0.1, 0.5, 0.9]

# The labels, the parameters, and the metrics to time after such a model's rounds.
JOBS: list[tuple[str, dict[str, Any], list[str]]] = [
    ("real", {"objective": "reg:squarederror"}, ["rmse", "mae", "mape", "mphe"]),
    ("real", {"objective": "reg:squarederror", "subsample": 0.5}, []),
    ("real", {"objective": "reg:squarederror", "subsample": 0.5, "sampling_method": "gradient_based"}, []),
    ("positive", {"objective": "reg:squaredlogerror"}, ["rmsle"]),
    ("real", {"objective": "reg:pseudohubererror"}, []),
    ("real", {"objective": "reg:absoluteerror"}, []),
    ("real", {"objective": "reg:quantileerror", "quantile_alpha": LEVELS}, ["quantile"]),
    ("real", {"objective": "reg:expectileerror", "expectile_alpha": LEVELS}, ["expectile"]),
    ("positive", {"objective": "count:poisson"}, ["poisson-nloglik"]),
    ("positive", {"objective": "reg:gamma"}, ["gamma-nloglik", "gamma-deviance"]),
    ("positive", {"objective": "reg:tweedie"}, ["tweedie-nloglik@1.5"]),
    ("binary", {"objective": "binary:logistic"}, ["logloss", "error", "auc", "aucpr", "ams@0.15"]),
    ("binary", {"objective": "binary:hinge"}, []),
    ("class", {"objective": "multi:softprob", "num_class": 5}, ["mlogloss", "merror", "auc", "aucpr"]),
    ("censored", {"objective": "survival:cox"}, ["cox-nloglik"]),
    ("bounds", {"objective": "survival:aft"}, ["aft-nloglik", "interval-regression-accuracy"]),
    ("queries of 100", {"objective": "rank:pairwise"}, ["auc"]),
    ("queries of 100", {"objective": "rank:ndcg"}, ["ndcg@10"]),
    ("queries of 100", {"objective": "rank:ndcg", "lambdarank_pair_method": "mean"}, []),
    ("queries of 100", {"objective": "rank:map"}, ["map@10", "pre@10", "aucpr"]),
    ("queries of 100,000", {"objective": "rank:ndcg"}, ["ndcg@10"]),
]


def milliseconds(job: Callable[[], object]) -> float:
    """The median time of a job, after one run that warms up."""
    return 1000 * statistics.median(timeit.repeat(job, number=1, repeat=RUNS + 1)[1:])


def measure(library: ModuleType, rows: Any, params: dict[str, Any], metrics: list[str]) -> list[float]:
    """The time of a round, and then of each metric as training computes it for an evaluation set."""
    booster, rounds, evals = library.Booster(params, [rows]), itertools.count(), [(rows, "rows")]
    times = [milliseconds(lambda: booster.update(rows, next(rounds)))]

    class Stopwatch(library.callback.TrainingCallback):  # type: ignore[name-defined, misc]
        def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
            if epoch == RUNS:
                times.append(milliseconds(lambda: model.eval_set(evals)))
            return False

    for metric in metrics:
        settings = {**params, "eval_metric": metric}
        library.train(settings, rows, RUNS + 1, evals=evals, callbacks=[Stopwatch()], verbose_eval=False)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rows", type=int, default=1_000_000, help="a multiple of 100,000")
    arguments = parser.parse_args()

    random = np.random.default_rng(0)
    features = random.standard_normal((arguments.rows, FEATURES), np.float32)
    score = (
        features @ random.standard_normal(FEATURES) + random.standard_normal(arguments.rows)
    ) / FEATURES**0.5
    positive, censored = np.exp(score / 2), random.random(arguments.rows) < 0.3
    targets: dict[str, dict[str, Any]] = {
        "real": {"label": score},
        "positive": {"label": positive},
        "binary": {"label": score > 0},
        "class": {"label": np.clip(np.round(score + 2), 0, 4)},
        "censored": {"label": np.where(censored, -positive, positive)},
        "bounds": {"label_lower_bound": positive, "label_upper_bound": np.where(censored, np.inf, positive)},
        "queries of 100": {"label": score > 0.5, "group": [100] * (arguments.rows // 100)},
        "queries of 100,000": {"label": score > 0.5, "group": [100_000] * (arguments.rows // 100_000)},
    }
    libraries = [clboost, xgboost]
    tables = {
        kind: [library.DMatrix(features, **given) for library in libraries] for kind, given in targets.items()
    }

    print("| Job | clboost, ms | XGBoost, ms | Ratio |\n|---|---:|---:|---:|")
    for kind, params, metrics in JOBS:
        settings = {**params, "device": arguments.device}
        ours, theirs = (
            measure(*pair, settings, metrics) for pair in zip(libraries, tables[kind], strict=True)
        )
        note = f", {kind}" if kind.startswith("queries") else ""
        objective, *others = (
            f"`{value}`" if key == "objective" else f"`{key}={value}`" for key, value in params.items()
        )
        names = [
            f"Round of {', '.join([objective, *others])}",
            *(f"`{metric}` of {objective}" for metric in metrics),
        ]
        for name, our_time, their_time in zip(names, ours, theirs, strict=True):
            print(
                f"| {name}{note} | {our_time:.2f} | {their_time:.2f} | {their_time / our_time:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
