"""One worker's part in a training: the package's own `train`, on rows that have peers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import cloudpickle
import numpy as np
from distributed import get_worker, secede

from .. import _loop, training
from .._batches import QuantileDMatrix
from .._booster import Booster, Metric, Objective
from .._input import Floats, is_instance
from .._matrix import DMatrix, data_of
from .._pandas import holds_categories
from .._params import THREAD_PARAMS
from ..callback import EvaluationMonitor, History, TrainingCheckPoint, latest
from ._allocator import reusing_memory
from ._collective import Collective, Interrupted, Traffic
from ._matrix import Shard
from ._partitions import joined

# The parameters that say where a booster works. A checkpoint brings the others.
PLACING = ("device", *THREAD_PARAMS)


@dataclass
class Progress:
    """A training after its last whole round. Every worker has the same, so any that is left can supply it."""

    model: Booster
    callbacks: list[Any]
    history: History = field(default_factory=dict)
    rounds: int = 0
    has_begun: bool = False
    has_stopped: bool = False
    # Set once all workers have finished.
    traffic: list[Traffic] | None = None


@dataclass
class Job:
    """What every worker is told."""

    params: list[tuple[str, str]]
    rounds: int
    # The name of each evaluation set, and the position of its shard. The training set's is 0.
    evals: list[tuple[int, str]]
    obj: Objective | None
    custom_metric: Metric | None
    # Whether callbacks of the user's may want to stop on some workers only.
    votes: bool
    timeout: float
    progress: Progress


def train_shards(pickled_job: bytes, token: str, ids: dict[str, str], shards: list[Shard]) -> Progress | None:
    """A task that trains until the end or an interruption. `ids` has the workers' addresses, by rank."""
    worker = get_worker()
    if ids[worker.address] != worker.id:
        # Dask has handed the task of a dead worker to its successor at the same address.
        return None
    # The others may be waiting for rows that only this worker's threads can compute.
    secede()
    job: Job = cloudpickle.loads(pickled_job)
    peers = Collective(token, list(ids), job.timeout, shards[0].turns)
    try:
        peers.open()
        with reusing_memory():
            booster = _train(job, shards, peers, worker.state.nthreads)
        job.progress.traffic, job.progress.model = peers.gather(peers.traffic), booster
    except Interrupted:
        pass
    finally:
        peers.close(flush=job.progress.traffic is not None)
    return job.progress


def _train(job: Job, shards: list[Shard], peers: Collective, threads: int) -> Booster:
    parts, progress = [joined(shard.parts) for shard in shards], job.progress
    if is_instance(parts[0]["data"], "pandas", "DataFrame", "Series"):
        parts[0]["data"] = _with_all_categories(parts[0]["data"], peers)
    matrices = [
        QuantileDMatrix(**part, **shard.options, nthread=threads)
        for part, shard in zip(parts, shards, strict=True)
    ]
    data_of(matrices[0]).set_peers(peers)
    return training.train(
        [pair for pair in job.params if pair[0] in PLACING or not progress.has_begun],
        matrices[0],
        0 if progress.has_stopped else job.rounds - progress.rounds,
        evals=[(matrices[at], name) for at, name in job.evals],
        obj=job.obj,
        verbose_eval=False,
        xgb_model=Booster({"nthread": threads}, model_file=progress.model),
        callbacks=[_Recorder(progress, peers, job.votes)],
        custom_metric=job.custom_metric and partial(_mean_scores, job.custom_metric, peers),
    )


def _with_all_categories(data: Any, peers: Collective) -> Any:
    """The frame, with every column of categories listing those of all workers."""
    import pandas

    frame = pandas.DataFrame(data).copy(deep=False)
    columns = [column for _, column in frame.items()]
    own = {at: column.astype("category") for at, column in enumerate(columns) if holds_categories(column)}
    found = peers.gather({at: column.cat.categories for at, column in own.items()})
    for at in set().union(*found):
        first, *others = [names[at] for names in found if at in names and len(names[at])] or [
            pandas.Index([])
        ]
        column = own[at] if at in own else columns[at].astype("category")
        frame.isetitem(at, column.cat.set_categories(first.append(others).unique()).array)
    return frame


def _mean_scores(
    metric: Metric, peers: Collective, predictions: Floats, data: DMatrix
) -> list[tuple[str, float]]:
    """The mean of the workers' scores, by their rows."""
    own = metric(predictions, data) if data.num_row() else []
    found = peers.gather((data.num_row(), dict(own if isinstance(own, list) else [own])))
    rows, scores = zip(*(one for one in found if one[0]), strict=True)
    return [(name, float(np.average([one[name] for one in scores], weights=rows))) for name in scores[0]]


class _Recorder:
    """Runs the callbacks as if the training had never been interrupted, and keeps its progress."""

    def __init__(self, progress: Progress, peers: Collective, votes: bool) -> None:
        self._progress, self._peers, self._votes = progress, peers, votes
        writers = (EvaluationMonitor, TrainingCheckPoint) if peers.rank else ()
        self._callbacks: Sequence[Any] = [one for one in progress.callbacks if not isinstance(one, writers)]

    def before_training(self, model: Booster) -> Booster:
        if self._progress.has_begun:
            # Going on from a model clears its best round.
            model.set_attr(**self._progress.model.attributes())
        else:
            model = _loop.pass_through(model, self._callbacks, "before_training")
            self._progress.model, self._progress.has_begun = model.copy(), True
        return model

    def before_iteration(self, model: Booster, epoch: int, evals_log: History) -> bool:
        return self._agreed(self._ask("before_iteration", model))

    def after_iteration(self, model: Booster, epoch: int, evals_log: History) -> bool:
        progress = self._progress
        _loop.record(progress.history, latest(evals_log))
        progress.has_stopped = self._ask("after_iteration", model)
        progress.model, progress.rounds = model.copy(), progress.rounds + 1
        return self._agreed(progress.has_stopped)

    def after_training(self, model: Booster) -> Any:
        return _loop.pass_through(model, self._callbacks, "after_training")

    def _ask(self, hook: str, model: Booster) -> bool:
        methods = _loop.methods(self._callbacks, hook)
        return any(method(model, self._progress.rounds, self._progress.history) for method in methods)

    def _agreed(self, stop: bool) -> bool:
        return any(self._peers.gather(stop)) if self._votes else stop
