"""The client's part in a training: starting it on the workers, and again if one is lost."""

from collections.abc import Sequence
from concurrent.futures import CancelledError
from typing import Any, TypedDict
from uuid import uuid4

import cloudpickle
from distributed import Client, TimeoutError

from .. import _loop
from .._booster import Booster, Metric, ModelSource, Objective
from .._errors import XGBoostError
from .._params import Params, to_pairs
from ..callback import History
from ..config import global_params
from ._collective import Config, Traffic, listen
from ._matrix import DaskDMatrix, Shard, client_or_current
from ._tasks import Tasks
from ._worker import PLACING, Job, Progress, train_shards


class TrainReturnT(TypedDict):
    """The model, each round's scores by set and metric, and what each worker sent since the last restart."""

    booster: Booster
    history: History
    traffic: list[Traffic]


def train(
    client: Client | None,
    params: Params,
    dtrain: DaskDMatrix,
    num_boost_round: int = 10,
    *,
    evals: Sequence[tuple[DaskDMatrix, str]] | None = None,
    obj: Objective | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    xgb_model: "ModelSource | None" = None,
    verbose_eval: bool | int | None = True,
    callbacks: Sequence[Any] | None = None,
    custom_metric: Metric | None = None,
    coll_cfg: Config | None = None,
) -> TrainReturnT:
    """`clboost.train` on the workers that hold `dtrain`. It gives the model that one machine would.

    `obj`, `custom_metric` and `callbacks` run on every worker, on its rows. A custom metric is averaged.
    When a worker is lost, the others go on from the last whole round, within the limits of `coll_cfg`.
    """
    client, sets = client_or_current(client), list(evals or ())
    matrices = list(dict.fromkeys([dtrain, *(matrix for matrix, _ in sets)]))
    for matrix in matrices:
        if not isinstance(matrix, DaskDMatrix):
            raise TypeError(f"expected a clboost.dask.DaskDMatrix, not {type(matrix)}")
        if not matrix.num_row():
            raise XGBoostError(f"there are no rows to {'train on' if matrix is dtrain else 'evaluate'}")
    # XGBoost's own Config has None for a default.
    given = {name: getattr(coll_cfg, name, None) for name in ("retry", "timeout")}
    config = Config(**{name: value for name, value in given.items() if value is not None})
    pairs = to_pairs(global_params()) + to_pairs(params)
    # Mistakes and warnings are shown here. The client need not have the workers' device.
    portable = [pair for pair in pairs if pair[0] != "device"]
    Booster(portable)
    _loop.check(callbacks or ())

    standard = _loop.standard_callbacks(verbose_eval, False, early_stopping_rounds, maximize)
    progress = Progress(Booster(model_file=xgb_model), [*(callbacks or ()), *filter(None, standard)])
    watched = [(matrices.index(matrix), name) for matrix, name in sets]
    job = Job(pairs, num_boost_round, watched, obj, custom_metric, bool(callbacks), config.timeout, progress)
    for _ in range(config.retry + 1):
        job.progress = progress = _attempt(client, job, matrices) or progress
        if progress.traffic is not None:
            progress.model.set_param("nthread", 0)
            progress.model.set_param([pair for pair in portable if pair[0] in PLACING])
            return {"booster": progress.model, "history": progress.history, "traffic": progress.traffic}
    raise XGBoostError(
        f"training lost a worker, or the connection to one, after {progress.rounds} rounds, and has used the "
        f"{config.retry} retries of `coll_cfg`; the workers' logs may say why, such as a lack of memory"
    )


def _attempt(client: Client, job: Job, matrices: list[DaskDMatrix]) -> Progress | None:
    """Trains on the present workers. Returns how far they came, unless none is left to say."""
    try:
        client.wait_for_workers(1, timeout=job.timeout)
    except TimeoutError as error:
        raise XGBoostError(f"the cluster has had no worker for {job.timeout:g} seconds") from error
    tasks = Tasks(client, job.timeout)
    try:
        shards = _shards(client, matrices)
        for address, own in shards.items():
            tasks.start(address, listen, own)
        ids = dict(tasks.results())
        if len(ids) < len(shards):
            return None
        pickled, token = cloudpickle.dumps(job), uuid4().hex
        for address, own in shards.items():
            tasks.start(address, train_shards, pickled, token, ids, own)
        return next((progress for _, progress in tasks.results() if progress), None)
    except CancelledError as error:
        raise XGBoostError(
            "partitions of the data were cancelled, or lost with a worker, and Dask cannot compute them "
            "again; load the data in tasks rather than scattering it"
        ) from error
    finally:
        tasks.cancel()


def _shards(client: Client, matrices: list[DaskDMatrix]) -> dict[str, list[Shard]]:
    """By rank, each training worker's address and its shard of each matrix."""
    if any(part.cancelled() for matrix in matrices for part in matrix._parts):
        raise CancelledError
    training = matrices[0]._share_out(client, sorted(client.nthreads()))
    shards = {address: [shard] for address, shard in training.items()}
    for matrix in matrices[1:]:
        shared = matrix._share_out(client, list(training))
        for address, own in shards.items():
            own.append(shared.get(address) or matrix._empty_shard())
    return shards
