"""Times reading a CSV file beside pyarrow, on tables that pyarrow wrote.

clboost's time is from its start until `train` says what it read, and so includes coding the categories and
building the matrix. Each figure is a median, with the file in the page cache.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

PYARROW = """
import os, sys, time, pyarrow.csv
start, busy = time.perf_counter(), time.process_time()
table = pyarrow.csv.read_csv(sys.argv[1])
print(time.perf_counter() - start, time.process_time() - busy, flush=True)
os._exit(0)"""


def tables(parquet_files: list[Path]) -> Iterator[tuple[str, pa.Table]]:
    random = np.random.default_rng(0)
    for name, columns, kind in ("doubles", 100, np.float64), ("floats", 29, np.float32):
        yield name, pa.table({f"x{at}": random.standard_normal(50_000, kind) for at in range(columns)})
    for path in parquet_files:
        yield path.stem, pyarrow.parquet.read_table(path)


def write(table: pa.Table, path: Path, megabytes: int) -> None:
    """The table, repeated until the file has this size."""
    pyarrow.csv.write_csv(table, path)
    rows = path.read_bytes().partition(b"\n")[2]
    with path.open("ab") as file:
        while file.tell() < megabytes * 10**6:
            file.write(rows)


def time_clboost(program: str, path: Path, label: str) -> tuple[float, float]:
    """The seconds that pass, and the CPU seconds."""
    command = [program, "train", str(path), "--label", label, "-o", str(path.with_suffix(".json"))]
    start = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        if not any(line.startswith("read ") for line in process.stderr or ()):
            raise RuntimeError(f"{command} did not read the table")
        seconds = time.perf_counter() - start
        process.kill()
        usage = os.wait4(process.pid, 0)[2]
    return seconds, usage.ru_utime + usage.ru_stime


def time_pyarrow(path: Path) -> tuple[float, float]:
    seconds, busy = subprocess.check_output([sys.executable, "-c", PYARROW, path]).split()
    return float(seconds), float(busy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parquet", nargs="*", type=Path, help="more tables, whose first column has no gaps")
    parser.add_argument("--program", default="target/release/clboost")
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, table in tables(options.parquet):
            write(table, path, options.megabytes)
            label = table.column_names[0]
            runs = [
                (*time_clboost(options.program, path, label), *time_pyarrow(path))
                for _ in range(options.runs)
            ]
            ours, our_cpu, theirs, their_cpu = map(median, zip(*runs, strict=True))
            print(f"{name}: clboost {ours:.2f} s, pyarrow {theirs:.2f}; CPU {our_cpu:.2f}, {their_cpu:.2f}")


if __name__ == "__main__":
    main()
