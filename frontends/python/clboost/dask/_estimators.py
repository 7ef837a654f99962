"""The estimators, for rows in Dask collections."""

from functools import partial
from typing import Any

import dask
import numpy as np
from distributed import Client
from numpy.typing import NDArray

from .._booster import Booster, Rounds
from .._errors import XGBoostError
from ..callback import History
from ..sklearn import XGBClassifier, XGBModel, XGBRanker, XGBRegressor, XGBRFClassifier, XGBRFRegressor
from ..sklearn._classifier import distinct_labels
from ._collective import Config
from ._matrix import DaskDMatrix, client_or_current
from ._partitions import is_frame, split
from ._predict import blank_row, map_rows
from ._train import train


class _OnDask(XGBModel):
    """Fits on the workers. Predictions of a Dask collection are lazy, and those of other rows local."""

    coll_cfg: Config | None
    _client: Client | None = None

    @property
    def client(self) -> Client:
        """The client that `fit` uses: the current one, unless another was set."""
        return client_or_current(self._client)

    @client.setter
    def client(self, client: Client | None) -> None:
        self._client = client

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_client"}

    def _local(self) -> Any:
        """A copy for one machine, with what predictions need."""
        kind: Any = type(self).__mro__[type(self).__mro__.index(_OnDask) + 1]
        local = kind.__new__(kind)
        vars(local).update(self.__getstate__(), callbacks=None, _Booster=self.get_booster().copy())
        return local

    def _matrix(self, X: Any, **fields: Any) -> Any:
        return DaskDMatrix(self._client, X, missing=self.missing, feature_types=self.feature_types, **fields)

    def _train(self, *arguments: Any, evals_result: History, **options: Any) -> Booster:
        result = train(self._client, *arguments, coll_cfg=self.coll_cfg, **options)
        evals_result.update(result["history"])
        return result["booster"]

    def _map(self, method: str, X: Any, options: dict[str, Any]) -> Any:
        function = getattr(self._local(), method)
        if not dask.is_dask_collection(X):
            return function(X, **options)
        margins = options.pop("base_margin", None)
        function = partial(function, **options)
        return map_rows(function, function(blank_row(self.get_booster())), X, base_margin=margins)

    def predict(self, X: Any, **options: Any) -> Any:
        """The predictions, with the options of the estimator for one machine."""
        return self._map("predict", X, options)

    def apply(self, X: Any, iteration_range: Rounds | None = None) -> Any:
        """The number of each row's leaf in each tree."""
        return self._map("apply", X, {"iteration_range": iteration_range})

    def score(self, X: Any, y: Any, **options: Any) -> Any:
        """The score of the estimator for one machine, to which the rows are brought."""
        X, y, options = dask.compute(X, y, options)
        return self._local().score(X, y, **options)


class _ClassifierOnDask(_OnDask):
    def _task(self, y: Any, params: dict[str, Any], earlier: Booster | None) -> Any:
        found = dask.compute(*(dask.delayed(_examples)(part["y"]) for part in split({"y": y})))
        return super()._task(np.concatenate([one for one in found if len(one)] or found), params, earlier)

    def _labels(self, y: Any, task: Any) -> Any:
        columns = y.shape[1] if y.ndim == 2 else 1
        sample = np.zeros((1, columns) if columns > 1 else 1, np.float32)
        return map_rows(partial(_codes, task), sample, y)

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Rounds | None = None,
    ) -> Any:
        """The probability of each of `classes_`."""
        options = {
            "validate_features": validate_features,
            "base_margin": base_margin,
            "iteration_range": iteration_range,
        }
        return self._map("predict_proba", X, options)


def _examples(labels: Any) -> NDArray[Any]:
    """A row for each of the distinct labels."""
    labels = np.asarray(labels)
    distinct = distinct_labels(labels)
    return distinct if labels.ndim == 1 else np.repeat(distinct[:, None], labels.shape[1], axis=1)


def _codes(classes: NDArray[Any], labels: Any) -> NDArray[np.float32]:
    return np.asarray(XGBClassifier()._labels(labels, classes), np.float32)


class DaskXGBRegressor(_OnDask, XGBRegressor):
    """A `Regressor` of Dask collections. `coll_cfg` is that of `train`."""

    def __init__(self, *, coll_cfg: Config | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.coll_cfg = coll_cfg


class DaskXGBClassifier(_ClassifierOnDask, XGBClassifier):
    """A `Classifier` of Dask collections. `coll_cfg` is that of `train`."""

    def __init__(self, *, coll_cfg: Config | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.coll_cfg = coll_cfg


class DaskXGBRFRegressor(_OnDask, XGBRFRegressor):
    """An `XGBRFRegressor` of Dask collections. `coll_cfg` is that of `train`."""

    def __init__(self, *, coll_cfg: Config | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.coll_cfg = coll_cfg


class DaskXGBRFClassifier(_ClassifierOnDask, XGBRFClassifier):
    """An `XGBRFClassifier` of Dask collections. `coll_cfg` is that of `train`."""

    def __init__(self, *, coll_cfg: Config | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.coll_cfg = coll_cfg


class DaskXGBRanker(_OnDask, XGBRanker):
    """A `Ranker` of Dask collections, with queries from `qid` or from a column of that name.

    Weights are given for each row. A query is never split, whatever `allow_group_split` says.
    """

    def __init__(
        self, *, allow_group_split: bool = False, coll_cfg: Config | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.allow_group_split, self.coll_cfg = allow_group_split, coll_cfg

    def _matrix(self, X: Any, **fields: Any) -> Any:
        has_column = is_frame(X) and "qid" in X.columns
        if has_column == (fields["qid"] is not None):
            raise XGBoostError("give each set's queries once: by `qid`, or by a column named `qid`")
        if has_column:
            X, fields = X.drop(columns="qid"), fields | {"qid": X["qid"]}
        return super()._matrix(X, **fields)
