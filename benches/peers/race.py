"""Races clboost against XGBoost, Falcata, LightGBM and nvForest, and writes the results into the docs.

    cargo build --release --example resident
    python benches/peers/race.py --data FOLDER

It needs an NVIDIA GPU, with those libraries, CuPy, nvidia-ml-py and matplotlib installed.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

import everyday
import libraries
import ourselves
import paged
import prediction
import report
import shapes
import training
from arena import Arena
from workloads import WORKLOADS

ROOT = Path(__file__).resolve().parents[2]
PARTS = ("training", "prediction", "shapes", "everyday", "paged", "ourselves", "cpu")
PREDICTED = ("higgs", "year", "covtype", "epsilon")
CPU_ROUNDS = 10
# LightGBM's OpenCL path is several times slower than the other peers, and would take most of the race's time.
MOST_LIGHTGBM_CELLS = 50_000_000


def race_cpu(arena: Arena, names: list[str], cores: int) -> None:
    """The tables are cut short, to about as many cells as a thread gets through in a few seconds."""
    thread_counts = sorted({2, cores})
    for name in names:
        work = WORKLOADS[name]
        for threads in thread_counts:
            rows = min(work.rows, 4_000_000 * threads // work.columns // max(work.classes - 2, 1))
            table = training.Table.of(replace(work, rows=rows))
            training.race_cpu(arena, f"{name}, {rows:,} rows", table, libraries.on_cpu(threads), CPU_ROUNDS)
        if name in ("higgs", "year"):
            prediction.race_cpu(arena, name, table, thread_counts, "auto")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS, help="none only writes the docs")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--data", type=Path, help="a folder with flights.parquet and adult.parquet")
    parser.add_argument("--results", type=Path, default=ROOT / "benches/peers/results.jsonl")
    parser.add_argument("--resident", type=Path, default=ROOT / "target/release/examples/resident")
    options = parser.parse_args()
    arena, cores = Arena(options.results), os.cpu_count() or 1

    for name in options.workloads:
        trains, predicts = "training" in options.parts, "prediction" in options.parts and name in PREDICTED
        if trains or predicts:
            table = training.Table.of(WORKLOADS[name])
            if trains:
                entrants = libraries.on_gpu(cores)
                if table.x.size * max(WORKLOADS[name].classes, 1) <= MOST_LIGHTGBM_CELLS:
                    entrants["lightgbm"] = libraries.Lightgbm("lightgbm", cores, device="gpu")
                training.race_gpu(arena, name, table, entrants)
            if predicts:
                prediction.race_gpu(arena, name, table, options.resident)
    if "shapes" in options.parts:
        shapes.race(arena, libraries.on_gpu(cores))
    if "everyday" in options.parts:
        everyday.race(arena, options.data)
    if "paged" in options.parts:
        paged.race(arena)
    if "ourselves" in options.parts:
        ourselves.race(arena)
    if "cpu" in options.parts:
        race_cpu(arena, options.workloads, cores)
    report.write(options.results, ROOT / "docs/performance.md")


if __name__ == "__main__":
    main()
