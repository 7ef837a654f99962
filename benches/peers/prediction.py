"""The races of prediction and explanation. Every library applies the same model file."""

import itertools
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from arena import Arena, Outcome, apart, seconds
from libraries import Params, Xgboost
from training import LEAF_WISE, Table

MOST_ROWS = 1_000_000
CHECKED = 2000
ON_DEVICE = "Prediction, rows on the device, 500 trees"
FROM_HOST = "Prediction, host to host, 500 trees"
BESIDE_UPLOAD = "Prediction, host to host, beside the staged upload alone"
LARGE_BATCH = 100_000
# The rounds that make a file of about 50 MB.
LARGE_MODELS = {"json": 1900, "ubj": 3000}


def _make_model(path: Path, table: Table, params: Params, trees: int, device: str) -> Outcome:
    library, params = Xgboost("clboost", device, 0), table.params | params
    matrix = library.bin(table.x[:MOST_ROWS], table.y[:MOST_ROWS], params)
    library.fit(matrix, params, -(-trees // params.get("num_class", 1))).save_model(path)
    return Outcome()


def _record(outcome: Outcome, event: str, job: Any, budget: float = 0.15) -> None:
    job()
    outcome.figures[event], answer = seconds(job, budget)
    outcome.answers[event] = answer[:CHECKED].get() if hasattr(answer, "get") else answer[:CHECKED]


def _synchronised(job: Any) -> Any:
    answer = job()
    import_module("cupy").cuda.runtime.deviceSynchronize()
    return answer


def _booster(module: str, model: Path, device: str, threads: int = 0) -> Any:
    return import_module(module).Booster({"device": device, "nthread": threads}, model_file=str(model))


def _resident(program: Path, model: Path, x: Any, sizes: dict[str, int], name: str) -> Outcome:
    """Our time with the rows on the device, and that of uploading each large batch and doing nothing more."""
    large = {f"{BESIDE_UPLOAD}|{label}": count for label, count in sizes.items() if count >= LARGE_BATCH}
    rows, values, event = model.with_suffix(".rows"), model.with_suffix(".values"), f"{ON_DEVICE}|{name}"
    x[: max(MOST_ROWS, *sizes.values())].tofile(rows)
    printed = subprocess.check_output([program, model, rows, values, *map(str, large.values())])
    answer = np.fromfile(values, np.float32).reshape(len(x[:MOST_ROWS]), -1)[:CHECKED]
    figures = dict(zip([event, *large], map(float, printed.split()), strict=True))
    return Outcome(figures, answers={event: answer})


def _uploads(resident: Outcome) -> Outcome:
    return Outcome({event: time for event, time in resident.figures.items() if BESIDE_UPLOAD in event})


def _clboost(model: Path, x: Any, sizes: dict[str, int], resident: Outcome) -> Outcome:
    on_device = {event: resident.figures[event] for event in resident.answers}
    outcome, booster = Outcome(on_device, answers=resident.answers), _booster("clboost", model, "auto")
    # Like the peers, it starts with the driver open; `auto` then chooses for each call.
    _booster("clboost", model, "cuda").inplace_predict(x[:2])
    for label, count in sizes.items():
        _record(outcome, f"{FROM_HOST}|{label}", partial(booster.inplace_predict, x[:count]))
        if count >= LARGE_BATCH:
            outcome.figures[f"{BESIDE_UPLOAD}|{label}"] = outcome.figures[f"{FROM_HOST}|{label}"]
    return outcome


def _xgboost(model: Path, x: Any, sizes: dict[str, int], name: str) -> Outcome:
    cupy, outcome = import_module("cupy"), Outcome()
    gpu, cpu = (_booster("xgboost", model, device) for device in ("cuda", "cpu"))
    resident = cupy.asarray(x[:MOST_ROWS])
    _record(outcome, f"{ON_DEVICE}|{name}", partial(_synchronised, lambda: gpu.inplace_predict(resident)))
    for label, count in sizes.items():
        through_gpu = partial(lambda rows: gpu.inplace_predict(cupy.asarray(rows)).get(), x[:count])
        job = partial(cpu.inplace_predict, x[:count]) if count <= 100 else through_gpu
        _record(outcome, f"{FROM_HOST}|{label}", job)
    return outcome


def _nvforest(model: Path, x: Any, sizes: dict[str, int], name: str) -> Outcome:
    cupy, nvforest, outcome = import_module("cupy"), import_module("nvforest"), Outcome()
    resident, trees = (
        cupy.asarray(x[:MOST_ROWS]),
        import_module("treelite").frontend.load_xgboost_model(model),
    )
    layouts = ("depth_first", "breadth_first", "layered")
    forests = [nvforest.load_from_treelite_model(trees, device="gpu", layout=layout) for layout in layouts]
    ways = [
        partial(getattr(forest, "predict_proba", forest.predict), chunk_size=chunk)
        for forest, chunk in itertools.product(forests, (4, 8, 16, 32))
    ]
    best = min(ways, key=lambda way: seconds(partial(_synchronised, partial(way, resident)), 1, 3)[0])
    _record(outcome, f"{ON_DEVICE}|{name}", partial(_synchronised, partial(best, resident)))
    for label, count in sizes.items():
        _record(
            outcome, f"{FROM_HOST}|{label}", partial(lambda rows: best(cupy.asarray(rows)).get(), x[:count])
        )
    return outcome


def _explain(
    module: str, device: str, threads: int, asked: dict[str, tuple[Path, Any, str | None]]
) -> Outcome:
    outcome, library = Outcome(), import_module(module)
    place = import_module("cupy").asarray if (module, device) == ("xgboost", "cuda") else np.asarray

    def job(booster: Any, rows: Any, flag: str | None) -> Any:
        if flag is None:
            return booster.inplace_predict(rows)
        return booster.predict(library.DMatrix(place(rows)), **{flag: True})

    for event, (model, x, flag) in asked.items():
        booster = _booster(module, model, device, threads)
        job(booster, x[:8], flag)
        outcome.figures[event], answer = seconds(partial(job, booster, x, flag), 0.2)
        outcome.answers[event] = answer[:50]
    return outcome


def race_gpu(arena: Arena, name: str, table: Table, resident: Path) -> None:
    """The first workload of 10M rows also gets every batch size, lopsided trees, and SHAP for many rows."""
    x, thorough = table.x, len(table.x) == 10 * MOST_ROWS
    counts = (1, 100, 10_000, 100_000, MOST_ROWS, len(x)) if thorough else (min(len(x), MOST_ROWS),)
    with tempfile.TemporaryDirectory() as folder:
        deep, lopsided, shallow = (Path(folder, f"{shape}.ubj") for shape in ("deep", "lopsided", "shallow"))
        apart(partial(_make_model, deep, table, {}, 500, "cuda"))
        contests = [(deep, name, {f"{name}, {count:,} row{'s' * (count > 1)}": count for count in counts})]
        asked: dict[str, tuple[Path, Any, str | None]] = {
            f"SHAP, 10k rows, 500 trees of depth 8|{name}": (deep, x[:10_000], "pred_contribs")
        }
        if x.shape[1] <= 100:
            asked[f"SHAP interactions, 200 rows|{name}"] = (deep, x[:200], "pred_interactions")
        if thorough:
            apart(partial(_make_model, lopsided, table, LEAF_WISE, 500, "cuda"))
            apart(partial(_make_model, shallow, table, {"max_depth": 6}, 100, "cuda"))
            contests.append((lopsided, f"{name}, 255 leaves", {f"{name}, 255 leaves": MOST_ROWS}))
            asked[f"SHAP, 1M rows, 100 trees of depth 6|{name}"] = (shallow, x[:MOST_ROWS], "pred_contribs")
        for model, label, sizes in contests:
            ours = apart(partial(_resident, resident, model, x, sizes, label)) or Outcome()
            jobs: dict[str, Callable[[], Outcome]] = {
                "clboost": partial(_clboost, model, x, sizes, ours),
                "xgboost": partial(_xgboost, model, x, sizes, label),
                "nvforest": partial(_nvforest, model, x, sizes, label),
                "upload alone": partial(_uploads, ours),
            }
            arena.race("", jobs)
        arena.race("", {who: partial(_explain, who, "cuda", 0, asked) for who in ("clboost", "xgboost")})


def _load(module: str, model: Path) -> Outcome:
    event = f"CPU: loading a model|{model.suffix}, {model.stat().st_size / 1e6:.0f} MB"
    import_module(module)
    return Outcome({event: seconds(partial(_booster, module, model, "cpu"), 1)[0]})


def race_cpu(arena: Arena, name: str, table: Table, thread_counts: list[int], device: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model, modules = Path(folder, "model.ubj"), ("clboost", "xgboost")
        apart(partial(_make_model, model, table, {}, 500, device))
        for threads in thread_counts:
            asked: dict[str, tuple[Path, Any, str | None]] = {
                f"CPU, {threads} threads: prediction, 100k rows, 500 trees|{name}": (
                    model,
                    table.x[:100_000],
                    None,
                ),
                f"CPU, {threads} threads: SHAP, 1,000 rows|{name}": (model, table.x[:1000], "pred_contribs"),
            }
            arena.race("", {who: partial(_explain, who, "cpu", threads, asked) for who in modules})
        for suffix, rounds in LARGE_MODELS.items() if name == "year" else ():
            large = Path(folder, f"large.{suffix}")
            apart(partial(_make_model, large, table, {}, rounds, device))
            arena.race("", {who: partial(_load, who, large) for who in modules})
