"""Running each library in a process of its own, and recording checked results."""

import json
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

OURS = "clboost"
GIVE_UP_SECONDS = 120


@dataclass
class Outcome:
    """What one library measured, by event, and what its results are checked by."""

    figures: dict[str, float] = field(default_factory=dict)
    losses: dict[str, float] = field(default_factory=dict)
    answers: dict[str, Any] = field(default_factory=dict)


def seconds(job: Callable[[], Any], budget: float = 0.5, most: int = 200) -> tuple[float, Any]:
    """The median time of as many runs as fit `budget` seconds, and the last result."""
    times: list[float] = []
    result = None
    while not times or (sum(times) < budget and len(times) < most):
        del result
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def _device_bytes() -> int:
    import pynvml

    pynvml.nvmlInit()
    return int(pynvml.nvmlDeviceGetMemoryInfo(pynvml.nvmlDeviceGetHandleByIndex(0)).used)


def apart(job: Callable[[], Outcome], memory_event: str | None = None) -> Outcome | None:
    """Runs `job` in a forked process, which shares the tables. None if it crashes or hangs."""

    def child(sender: Connection) -> None:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        sender.send(job())

    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    idle = peak = _device_bytes() if memory_event else 0
    process = context.Process(target=child, args=(sender,))
    process.start()
    sender.close()
    deadline = time.monotonic() + GIVE_UP_SECONDS
    while not receiver.poll(0.01) and time.monotonic() < deadline:
        peak = max(peak, _device_bytes()) if memory_event else 0
    try:
        outcome: Outcome | None = receiver.recv() if receiver.poll() else None
    except EOFError:
        outcome = None
    process.join(2)
    process.kill()
    process.join()
    if outcome and memory_event:
        outcome.figures[memory_event] = peak - idle
    return outcome


def _fault(event: str, ours: Outcome, reference: Outcome) -> str | None:
    """Why our result does not stand beside XGBoost's."""
    if event in ours.losses and event in reference.losses:
        mine, theirs = ours.losses[event], reference.losses[event]
        if not mine <= theirs + 0.01 * abs(theirs):
            return f"loss {mine:.5g} against {theirs:.5g}"
    if event in ours.answers and event in reference.answers:
        mine, theirs = (np.ravel(outcome.answers[event]) for outcome in (ours, reference))
        if not np.allclose(mine, theirs, rtol=0, atol=1e-4 * max(1.0, float(np.abs(theirs).max()))):
            return "answers differ"
    return None


@dataclass
class Arena:
    """Appends a line to `results` for each event and table."""

    results: Path

    def race(
        self, table: str, jobs: dict[str, Callable[[], Outcome]], memory_event: str | None = None
    ) -> None:
        outcomes = {name: apart(job, memory_event) for name, job in jobs.items()}
        finished = {name: outcome for name, outcome in outcomes.items() if outcome}
        ours, reference = finished.get(OURS, Outcome()), finished.get("xgboost", Outcome())
        for event in dict.fromkeys(event for outcome in finished.values() for event in outcome.figures):
            line = {
                "event": event,
                "table": table,
                "figures": {
                    name: one.figures[event] for name, one in finished.items() if event in one.figures
                },
                "losses": {name: one.losses[event] for name, one in finished.items() if event in one.losses},
                "crashed": sorted(outcomes.keys() - finished.keys()),
                "fault": _fault(event, ours, reference),
            }
            with self.results.open("a") as out:
                print(json.dumps(line), file=out)
