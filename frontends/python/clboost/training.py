"""Training a booster."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from . import _loop
from ._booster import Booster, Evals, Metric, ModelSource, Objective, Score
from ._cv import cv
from ._errors import XGBoostError
from ._matrix import DMatrix, data_of
from ._params import Params
from .callback import History

__all__ = ["cv", "train"]


def train(
    params: Params,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    *,
    evals: Evals | None = None,
    obj: Objective | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    evals_result: History | None = None,
    verbose_eval: bool | int | None = True,
    xgb_model: "ModelSource | None" = None,
    callbacks: Sequence[Any] | None = None,
    custom_metric: Metric | None = None,
) -> Booster:
    """Trains `num_boost_round` rounds, after those of `xgb_model` if that is given.

    `evals` are (data, name) pairs that are scored after each round. The scores go into `evals_result`, and
    are printed every `verbose_eval` rounds. `early_stopping_rounds` watches the last metric of the last set;
    the booster keeps the rounds after its `best_iteration`.

    `obj(margins, dtrain)` returns gradients and hessians; `base_score` is then 0.5 unless given.
    `custom_metric(predictions, data)` returns a name and a value; with `obj` it gets margins.
    """
    sets = list(evals or ())
    names = [name for _, name in sets]
    if len(set(names)) < len(names):
        raise XGBoostError(f"two evaluation sets have the same name, among {names}")
    if num_boost_round < 0:
        raise XGBoostError(f"`num_boost_round` must not be negative, found {num_boost_round}")
    booster = Booster(params, model_file=xgb_model)
    monitor, stopping = _loop.standard_callbacks(verbose_eval, False, early_stopping_rounds, maximize)
    history: History = {}
    epochs = count()

    def listen(scores: list[Score]) -> None:
        _loop.record(history, scores)
        if monitor:
            monitor.after_iteration(booster, next(epochs), history)

    def step(model: Booster, epoch: int) -> list[Score]:
        model.update(dtrain, epoch, obj)
        return model._scores(sets, custom_metric, obj is not None)

    calls_back = bool(callbacks or obj or custom_metric)
    watched = [(data_of(data), name) for data, name in sets]
    rounds, rule = (0, None) if calls_back else (num_boost_round, stopping._rule() if stopping else None)
    booster._native.run(
        booster._training_data(dtrain, obj is not None), watched, rounds, num_boost_round, rule, listen
    )
    if calls_back:
        every = [*(callbacks or ()), *filter(None, [monitor, stopping])]
        booster, _ = _loop.run(booster, num_boost_round, step, every, history)
    elif monitor:
        monitor.after_training(booster)
    if booster._native.verbosity() >= 2:
        print(f"clboost trained on {booster.device}")
    if evals_result is not None:
        evals_result.update(history)
    return booster.reset()
