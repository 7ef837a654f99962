"""The races of training on the synthetic workloads."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from arena import Arena, Outcome, seconds
from libraries import Library, Params
from workloads import Workload, generate

HELD_OUT = 20_000
LEAF_WISE: Params = {"grow_policy": "lossguide", "max_leaves": 255, "max_depth": 0}


@dataclass(frozen=True)
class Table:
    """Rows to train on, rows held out, and the parameters that suit their labels."""

    x: Any
    y: Any
    held_x: Any
    held_y: Any
    params: Params

    @staticmethod
    def of(work: Workload) -> "Table":
        x, y = generate(replace(work, rows=work.rows + HELD_OUT))
        params: Params = {"max_depth": 8, "eta": 0.1, "objective": "reg:squarederror"}
        if work.classes == 2:
            params["objective"] = "binary:logistic"
        elif work.classes:
            params |= {"objective": "multi:softprob", "num_class": work.classes}
        return Table(x[: work.rows], y[: work.rows], x[work.rows :], y[work.rows :], params)

    def loss(self, margins: Any) -> float:
        margins, y = np.asarray(margins, np.float64), self.held_y
        if self.params["objective"] == "multi:softprob":
            own = margins[np.arange(len(y)), y.astype(int)]
            return float(np.mean(np.logaddexp.reduce(margins, axis=1) - own))
        if self.params["objective"] == "binary:logistic":
            return float(np.mean(np.logaddexp(0, margins) - y * margins))
        return float(np.sqrt(np.mean((margins - y) ** 2)))

    def warm_up(self, library: Library) -> None:
        """Starts the driver, and builds or loads the kernels."""
        library.fit(library.bin(self.x[:20_000], self.y[:20_000], self.params), self.params, 2)


def _train(library: Library, table: Table, events: dict[str, str], rounds: int, leaf_rounds: int) -> Outcome:
    outcome = Outcome()
    table.warm_up(library)

    def record(event: str, time: float, model: Any) -> None:
        outcome.figures[events[event]] = time
        outcome.losses[events[event]] = table.loss(library.margins(model, table.held_x))

    def whole() -> tuple[Any, Any]:
        matrix = library.bin(table.x, table.y, table.params)
        return matrix, library.fit(matrix, table.params, rounds)

    time, (matrix, model) = seconds(whole)
    record("whole", time, model)
    del model
    if "binned" in events:
        record("binned", *seconds(lambda: library.fit(matrix, table.params, rounds)))
    if "leaves" in events:
        record("leaves", *seconds(lambda: library.fit(matrix, table.params | LEAF_WISE, leaf_rounds)))
    return outcome


def race_gpu(arena: Arena, name: str, table: Table, libraries: dict[str, Library]) -> None:
    events = {
        "binned": "Training, binned data, 100 rounds at depth 8",
        "whole": "Training, from a NumPy array, 100 rounds at depth 8",
        "leaves": "Training, 255 leaves, 20 rounds",
    }
    jobs = {who: partial(_train, library, table, events, 100, 20) for who, library in libraries.items()}
    arena.race(name, dict(jobs), "Peak device memory in those three, bytes")


def race_cpu(arena: Arena, name: str, table: Table, libraries: dict[str, Library], rounds: int) -> None:
    threads = next(iter(libraries.values())).threads
    events = {"whole": f"CPU, {threads} threads: training from a NumPy array, {rounds} rounds at depth 8"}
    arena.race(name, {who: partial(_train, one, table, events, rounds, 0) for who, one in libraries.items()})
