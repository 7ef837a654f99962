"""Cross-validation."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from . import _loop
from ._booster import Booster, Metric, Objective
from ._errors import XGBoostError
from ._matrix import DMatrix, data_of
from ._params import Params
from .callback import History


@dataclass
class Fold:
    """One split of the rows, and its booster."""

    dtrain: DMatrix
    dtest: DMatrix
    bst: Booster

    @property
    def watchlist(self) -> list[tuple[DMatrix, str]]:
        return [(self.dtrain, "train"), (self.dtest, "test")]


@dataclass
class Folds:
    """What the callbacks of `cv` get for a model: all folds' boosters as one."""

    cvfolds: list[Fold]

    def set_attr(self, **kwargs: Any) -> None:
        for fold in self.cvfolds:
            fold.bst.set_attr(**kwargs)

    def set_param(self, params: Params | str, value: Any = None) -> None:
        for fold in self.cvfolds:
            fold.bst.set_param(params, value)

    def __getattr__(self, name: str) -> Any:
        if name not in ("attr", "best_iteration", "best_score", "num_boosted_rounds"):
            raise AttributeError(f"the folds of `cv` have no `{name}`; their boosters are in `cvfolds`")
        return getattr(self.cvfolds[0].bst, name)


def _splits(
    data: DMatrix, nfold: int, stratified: bool, folds: Any, seed: int, shuffle: bool
) -> Iterable[Any]:
    """The rows to train on and the rows to test on. For a seed, they are those that XGBoost takes."""
    if stratified and folds is None:
        from sklearn.model_selection import StratifiedKFold

        folds = StratifiedKFold(nfold, shuffle=True, random_state=seed)
    if hasattr(folds, "split"):
        folds = folds.split(data.get_label(), data.get_label())
    if folds is not None:
        return list(folds)

    starts = data.get_uint_info("group_ptr").astype(np.intp)
    units = len(starts) - 1 if starts.size else data.num_row()
    if not 2 <= nfold <= units:
        raise XGBoostError(f"`nfold` is {nfold}, but must be from 2 to {units}")
    parts = np.array_split(
        np.random.RandomState(seed).permutation(units) if shuffle else np.arange(units), nfold
    )
    if starts.size:
        parts = [np.concatenate([np.arange(*starts[query : query + 2]) for query in part]) for part in parts]
    return [(np.concatenate(parts[:fold] + parts[fold + 1 :]), parts[fold]) for fold in range(nfold)]


def cv(
    params: Params,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    *,
    nfold: int = 3,
    stratified: bool = False,
    folds: Any = None,
    metrics: str | Sequence[str] = (),
    obj: Objective | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    fpreproc: Callable[[DMatrix, DMatrix, dict[str, Any]], tuple[DMatrix, DMatrix, dict[str, Any]]]
    | None = None,
    as_pandas: bool = True,
    verbose_eval: bool | int | None = None,
    show_stdv: bool = True,
    seed: int = 0,
    callbacks: Sequence[Any] | None = None,
    shuffle: bool = True,
    custom_metric: Metric | None = None,
) -> Any:
    """Each round's mean and standard deviation of the scores over folds, such as `test-rmse-mean`.

    `folds` is a scikit-learn splitter or a list of (train, test) rows; without it, queries stay whole.
    `fpreproc(dtrain, dtest, params)` may replace all three for a fold. After early stopping, the result ends
    at the best round. It is a pandas frame if `as_pandas` and pandas is installed, and otherwise a dict.
    """
    pairs = list(params.items() if isinstance(params, Mapping) else params)
    listed = [value for name, value in pairs if name == "eval_metric"]
    shared = {name: value for name, value in pairs if name != "eval_metric"}

    def fold(train_rows: Any, test_rows: Any) -> Fold:
        train, test, own = dtrain.slice(train_rows, True), dtrain.slice(test_rows, True), dict(shared)
        if fpreproc is not None:
            train, test, own = fpreproc(train, test, own)
        booster = Booster(
            [*own.items(), *(("eval_metric", names) for names in ([metrics] if metrics else listed))]
        )
        made = Fold(train, test, booster)
        watched = [(data_of(data), name) for data, name in made.watchlist]
        booster._native.run(
            booster._training_data(train, obj is not None), watched, 0, num_boost_round, None, print
        )
        return made

    def step(model: Folds, epoch: int) -> list[tuple[str, str, Any]]:
        scores: History = {}
        for each in model.cvfolds:
            each.bst.update(each.dtrain, epoch, obj)
            _loop.record(scores, each.bst._scores(each.watchlist, custom_metric, obj is not None))
        found = [(name, metric, values) for name, log in scores.items() for metric, values in log.items()]
        return [
            (name, metric, (float(np.mean(values)), float(np.std(values)))) for name, metric, values in found
        ]

    data_of(dtrain)
    model = Folds([fold(*rows) for rows in _splits(dtrain, nfold, stratified, folds, seed, shuffle)])
    standard = _loop.standard_callbacks(verbose_eval, show_stdv, early_stopping_rounds, maximize)
    history: History = {}
    model, stopped = _loop.run(
        model, num_boost_round, step, [*(callbacks or ()), *filter(None, standard)], history
    )

    end = model.best_iteration + 1 if stopped and model.attr("best_iteration") else None
    results = {
        f"{name}-{metric}-{statistic}": [pair[position] for pair in scores[:end]]
        for name, log in history.items()
        for metric, scores in log.items()
        for position, statistic in enumerate(["mean", "std"])
    }
    if not (as_pandas and find_spec("pandas")):
        return results
    import pandas

    return pandas.DataFrame(results)
