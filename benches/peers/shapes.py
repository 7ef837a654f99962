"""The races of training with other shapes and features, on tables that nothing was tuned on."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from arena import Arena, Outcome, seconds
from libraries import Library, Lightgbm, Params
from scipy import sparse
from training import Table
from workloads import Workload

ROUNDS = 20
EVENT = f"Other shapes of 1M rows and 40 columns, binned, {ROUNDS} rounds"
WORK = Workload(1_000_000, 40, 0)

# Falcata is raced on these, whose parameters mean the same to it.
SIZES: dict[str, Params] = {
    "depth 3": {"max_depth": 3},
    "depth 12": {"max_depth": 12},
    "depth 14": {"max_depth": 14},
    "64 bins": {"max_bin": 64},
    "1,024 bins": {"max_bin": 1024},
}
FEATURES: dict[str, Params] = {
    "half the rows": {"subsample": 0.5},
    "a tenth of the rows, by gradient": {"subsample": 0.1, "sampling_method": "gradient_based"},
    "half the columns by tree": {"colsample_bytree": 0.5},
    "half the columns by node": {"colsample_bynode": 0.5},
    "L1 and a step limit": {"alpha": 1, "max_delta_step": 1},
    "monotone constraints": {"monotone_constraints": "(1,-1,1)"},
    "interaction constraints": {"interaction_constraints": str([list(range(25)), list(range(15, 40))])},
    "4 parallel trees": {"num_parallel_tree": 4, "subsample": 0.6},
    "DART": {"booster": "dart", "rate_drop": 0.1},
}
# These draw at random, so one run's loss says nothing about a library.
RANDOM = {"colsample_bytree", "colsample_bynode", "rate_drop"}

Case = tuple[Table, Params, dict[str, Any]]


def _time(library: Library, cases: dict[str, Case]) -> Outcome:
    outcome = Outcome()
    for name, (table, extra, info) in cases.items():
        params, event = table.params | extra, f"{EVENT}|{name}"
        matrix = library.bin(table.x, table.y, params, **info)
        library.fit(matrix, params, 1)
        outcome.figures[event], model = seconds(partial(library.fit, matrix, params, ROUNDS), budget=0.1)
        if table.held_x is not None and not extra.keys() & RANDOM:
            outcome.losses[event] = table.loss(library.margins(model, table.held_x))
    return outcome


def _changed(
    table: Table, x: Callable[[Any], Any] = np.asarray, y: Callable[[Any], Any] = np.asarray
) -> Table:
    return Table(x(table.x), y(table.y), x(table.held_x), y(table.held_y), table.params)


def _as_codes(x: Any) -> Any:
    levels = np.array([3, 12, 50, 300, 1000, 4000], np.float32)
    codes = np.clip((x[:, :6] + 3) / 6 * levels, 0, levels - 1).astype(np.int64) * 7 % levels
    return np.hstack([codes.astype(np.float32), x[:, 6:]])


def _sparse(rows: int, columns: int, per_row: int) -> Table:
    random = np.random.default_rng(0)
    band = columns // per_row
    indices = random.integers(band, size=(rows, per_row)) + band * np.arange(per_row)
    values = random.random((rows, per_row), np.float32)
    x = sparse.csr_matrix((values.ravel(), indices.ravel(), per_row * np.arange(rows + 1)), (rows, columns))
    y = (x @ random.standard_normal(columns) ** 3).astype(np.float32)
    return Table(x, y, x[:20_000], y[:20_000], {"max_depth": 6, "eta": 0.1, "objective": "reg:squarederror"})


def _other_data(table: Table) -> dict[str, Case]:
    targets = _changed(table, y=lambda y: np.stack([y, np.abs(y), np.sin(y), y * y / 9], axis=1))
    grades = replace(table, y=np.clip(np.round(table.y / table.y.std() + 1), 0, 4), held_x=None)
    wild = replace(table, y=np.where(np.arange(WORK.rows) == 7, 1e9, table.y), held_x=None)
    weights = 10 ** np.random.default_rng(0).uniform(-6, 6, WORK.rows)
    return {
        "plain": (table, {}, {}),
        "one label of 1e9": (wild, {}, {}),
        "weights from 1e-6 to 1e6": (table, {}, {"weight": weights}),
        "100 classes, 200k rows, depth 6": (Table.of(Workload(200_000, 40, 100)), {"max_depth": 6}, {}),
        "categories, up to 4,000": (
            _changed(table, x=_as_codes),
            {},
            {"feature_types": list("c" * 6 + "q" * 34)},
        ),
        "4 targets": (targets, {}, {}),
        "4 targets, vector leaves": (targets, {"multi_strategy": "multi_output_tree"}, {}),
        "ranking": (grades, {"objective": "rank:ndcg"}, {"qid": np.arange(WORK.rows) // 100}),
        "CSR, 2,000 columns at 1%, depth 6": (_sparse(WORK.rows, 2000, 20), {}, {}),
    }


def _refit(module: str, table: Table) -> Outcome:
    library, params = import_module(module), table.params | {"device": "cuda"}
    model = library.train(params, library.DMatrix(table.x[::10], table.y[::10]), ROUNDS)
    matrix = library.DMatrix(table.x, table.y)
    events = {"going on from another model": partial(library.train, params, matrix, ROUNDS, xgb_model=model)}
    if module == "xgboost":
        refresh = table.params | {"process_type": "update", "updater": "refresh"}
        events["refit"] = partial(library.train, refresh, matrix, ROUNDS, xgb_model=model)
    else:
        events["refit"] = partial(model.refit, matrix, 0.0)
    return Outcome(
        {f"{EVENT}|{name}": min(seconds(job, 0)[0] for _ in range(2)) for name, job in events.items()}
    )


def race(arena: Arena, libraries: dict[str, Library]) -> None:
    table = Table.of(WORK)
    able: dict[str, Library] = {
        who: library for who, library in libraries.items() if not isinstance(library, Lightgbm)
    }
    # One process for each size, since a crash ends Falcata's; and only its quicker mode.
    sized = able | {"falcata, stochastic": libraries["falcata, stochastic"]}
    contests: list[tuple[dict[str, Library], dict[str, Case]]] = [
        (sized, {name: (table, params, {})}) for name, params in SIZES.items()
    ]
    contests.append(
        (able, _other_data(table) | {name: (table, params, {}) for name, params in FEATURES.items()})
    )
    contests.append(
        (able, {"CSR, 100,000 columns at 0.05%, depth 6": (_sparse(WORK.rows, 100_000, 50), {}, {})})
    )
    for entrants, cases in contests:
        arena.race("", {who: partial(_time, library, cases) for who, library in entrants.items()})
    arena.race("", {who: partial(_refit, who, table) for who in able})
