"""What all estimators do."""

import json
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_array

from .._booster import Booster, Metric, Rounds
from .._errors import XGBoostError
from .._input import Floats, PathLike, is_frame, on_host
from .._matrix import DMatrix, borrowing
from ..callback import History
from ..training import train
from . import _adapters
from ._parameters import NAMED, Parameters

EvalSet = Sequence[tuple[Any, Any]]

# For each field of a DMatrix, the arguments of `fit` that give it for training and for evaluation.
_ARGUMENTS = {
    "weight": ("sample_weight", "sample_weight_eval_set"),
    "base_margin": ("base_margin", "base_margin_eval_set"),
    "group": ("group", "eval_group"),
    "qid": ("qid", "eval_qid"),
}


class XGBModel(Parameters):
    """An estimator of boosted trees. It takes every parameter of `train`, and besides them:

    - `n_estimators`: the number of rounds.
    - `objective`: also a function `(y_true, margins) -> (gradients, hessians)`.
    - `eval_metric`: names, or functions `(y_true, y_pred) -> score`.
    - `early_stopping_rounds`, `callbacks`: as in `train`. Predictions stop at the best round.
    - `missing`, `feature_types`, `feature_weights`: as in `DMatrix`.
    - `importance_type`: what `feature_importances_` measures; `gain` if None.
    """

    _kind: ClassVar[str] = "regressor"
    _xgboost_name: ClassVar[str] = "XGBRegressor"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_Booster")

    def get_booster(self) -> Booster:
        """The fitted booster."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} has no model yet; call `fit` or `load_model`")
        return self._Booster

    def set_params(self, **params: Any) -> Any:
        """Sets parameters, and returns the estimator. `device` and `n_jobs` also apply to a fitted model."""
        super().set_params(**params)
        if self.__sklearn_is_fitted__():
            self._place(self._Booster, params)
        return self

    def _place(self, booster: Booster, params: dict[str, Any]) -> None:
        defaults = {"device": "auto", "n_jobs": 0, "nthread": 0}
        booster.set_param({name: params[name] or defaults[name] for name in defaults if name in params})

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: EvalSet | None = None,
        verbose: bool | int | None = True,
        xgb_model: Any = None,
        sample_weight_eval_set: Sequence[Any] | None = None,
        base_margin_eval_set: Sequence[Any] | None = None,
        feature_weights: Any = None,
    ) -> Any:
        """Trains a model, after the rounds of `xgb_model` if that is given, and returns the estimator.

        `eval_set` is a list of (X, y), which are scored as `validation_0`, `validation_1` and so on.
        """
        return self._fit(dict(locals()))

    def _fit(self, arguments: dict[str, Any]) -> Any:
        if arguments["y"] is None:
            raise XGBoostError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        earlier = arguments["xgb_model"]
        earlier = earlier.get_booster() if isinstance(earlier, XGBModel) else earlier
        earlier = None if earlier is None else Booster(model_file=earlier)
        names, metric = self._metrics()
        params = self.get_xgb_params() | {"eval_metric": names or None}
        task = self._task(arguments["y"], params, earlier)
        dtrain, evals = self._matrices(arguments, task)

        history: History = {}
        booster = self._train(
            params,
            dtrain,
            self.get_num_boosting_rounds(),
            evals=evals,
            obj=_adapters.objective(self.objective) if callable(self.objective) else None,
            early_stopping_rounds=self.early_stopping_rounds,
            evals_result=history,
            verbose_eval=arguments["verbose"],
            xgb_model=earlier,
            callbacks=self.callbacks,
            custom_metric=metric,
        )
        self._adopt(booster, task)
        self.evals_result_ = history
        return self

    def _train(self, *arguments: Any, **options: Any) -> Booster:
        return train(*arguments, **options)

    def _metrics(self) -> tuple[list[str], Metric | None]:
        is_one = isinstance(self.eval_metric, str) or callable(self.eval_metric)
        metrics = [self.eval_metric] if is_one else list(self.eval_metric or ())
        return [one for one in metrics if not callable(one)], _adapters.metric(
            list(filter(callable, metrics))
        )

    def _task(self, y: Any, params: dict[str, Any], earlier: Booster | None) -> Any:
        """What the labels say about the model to train. It may change `params`."""
        return None

    def _labels(self, y: Any, task: Any) -> Any:
        """The labels as numbers."""
        return y

    def _adopt(self, booster: Booster, task: Any) -> None:
        self._Booster = booster

    def _matrices(self, arguments: dict[str, Any], task: Any) -> tuple[DMatrix, list[tuple[DMatrix, str]]]:
        def matrix(X: Any, y: Any, **fields: Any) -> DMatrix:
            return self._matrix(X, label=self._labels(y, task), **fields)

        if arguments["feature_weights"] is not None and self.feature_weights is not None:
            raise XGBoostError("`feature_weights` is given both to the estimator and to `fit`; give one")
        weights = arguments["feature_weights"] if self.feature_weights is None else self.feature_weights
        own = {field: arguments.get(name) for field, (name, _) in _ARGUMENTS.items()}
        dtrain = matrix(arguments["X"], arguments["y"], feature_weights=weights, **own)

        sets = arguments["eval_set"] or []
        lists = {field: arguments.get(name) for field, (_, name) in _ARGUMENTS.items()}
        for field, values in lists.items():
            if values is not None and len(values) != len(sets):
                raise XGBoostError(f"`{_ARGUMENTS[field][1]}` has {len(values)} entries for {len(sets)} sets")
        evals = []
        for number, (X, y) in enumerate(sets):
            fields = {field: None if values is None else values[number] for field, values in lists.items()}
            is_same = X is arguments["X"] and y is arguments["y"] and all(fields[f] is own[f] for f in own)
            evals.append((dtrain if is_same else matrix(X, y, **fields), f"validation_{number}"))
        return dtrain, evals

    def _matrix(self, X: Any, **fields: Any) -> DMatrix:
        threads = getattr(self, "kwargs", {}).get("nthread", self.n_jobs)
        return borrowing(self._rows(X), self.missing, threads, feature_types=self.feature_types, **fields)

    def _rows(self, X: Any) -> Any:
        """Frames and ordinary arrays as they are, and anything else checked as scikit-learn does it."""
        if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
            return X
        if is_frame(X) or isinstance(X, DMatrix | np.ma.MaskedArray):
            return X
        return check_array(on_host(X), accept_sparse=True, ensure_all_finite=False, estimator=self)

    def _checked_rows(self, X: Any) -> Any:
        wanted, rows = self.get_booster().num_features(), self._rows(X)
        if not is_frame(rows) and hasattr(rows, "shape") and rows.shape[1] != wanted:
            name = type(self).__name__
            raise XGBoostError(
                f"X has {rows.shape[1]} features, but {name} is expecting {wanted} features as input"
            )
        return rows

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Rounds | None = None,
    ) -> NDArray[Any]:
        """The predictions or margins, from the rounds up to `best_iteration` unless given a range."""
        predictions = self.get_booster().inplace_predict(
            self._checked_rows(X),
            iteration_range=iteration_range,
            predict_type="margin" if output_margin else "value",
            missing=self.missing,
            validate_features=validate_features,
            base_margin=base_margin,
        )
        return self._typed(predictions)

    def _typed(self, predictions: NDArray[Any]) -> NDArray[Any]:
        return predictions

    def apply(self, X: Any, iteration_range: Rounds | None = None) -> Floats:
        """The number of each row's leaf in each tree."""
        return self.get_booster().inplace_predict(
            self._checked_rows(X), iteration_range=iteration_range, predict_type="leaf", missing=self.missing
        )

    def evals_result(self) -> History:
        """By set and metric, each round's score in `fit`."""
        if not getattr(self, "evals_result_", None):
            raise XGBoostError("there are no scores, since `fit` had no `eval_set`")
        return self.evals_result_

    def _task_of(self, booster: Booster) -> Any:
        """The result of `_task`, for a loaded model."""
        return None

    def _described(self) -> Booster:
        booster = self.get_booster().copy()
        booster.set_attr(scikit_learn=json.dumps({"_estimator_type": self._kind}))
        return booster

    def save_model(self, fname: PathLike) -> None:
        """Writes the model, as `Booster.save_model` does. Parameters are kept only by pickling."""
        self._described().save_model(fname)

    def load_model(self, fname: PathLike | bytes | bytearray) -> None:
        """Reads a model, as `Booster.load_model` does."""
        booster = Booster({"nthread": self.n_jobs}, model_file=fname)
        kind = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type", self._kind)
        if kind != self._kind:
            raise TypeError(f"the model is that of a {kind}, and cannot be loaded into a {self._kind}")
        self._place(booster, {name: value for name, value in self.get_params().items() if value is not None})
        self._adopt(booster, self._task_of(booster))
        booster.set_attr(scikit_learn=None)
        self.objective = learner(booster)["objective"]["name"]

    def to_xgboost(self) -> Any:
        """The fitted estimator as XGBoost's own, for libraries that look for its classes."""
        import xgboost

        shared = NAMED - {"device", "callbacks"}
        estimator = getattr(xgboost, self._xgboost_name)(**{name: getattr(self, name) for name in shared})
        estimator.load_model(self._described().save_raw())
        return estimator

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        return self.get_booster().num_features()

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The names of the columns, if they had any."""
        if (names := self.get_booster().feature_names) is None:
            raise AttributeError("`feature_names_in_` is set only by data with named columns")
        return np.array(names, dtype=object)

    @property
    def best_iteration(self) -> int:
        """The round, counted from 0, in which early stopping saw the best score."""
        return self.get_booster().best_iteration

    @property
    def best_score(self) -> float:
        """The best score that early stopping saw."""
        return self.get_booster().best_score

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of `importance_type`."""
        shares = np.zeros(self.n_features_in_, np.float32)
        for column, score in self.get_booster()._native.importance(self.importance_type or "gain"):
            shares[column] = score
        return shares / (shares.sum() or np.float32(1))

    @property
    def intercept_(self) -> Floats:
        """The base score of each output."""
        return np.array(
            json.loads(learner(self.get_booster())["learner_model_param"]["base_score"]), np.float32
        )


def learner(booster: Booster) -> Any:
    """The booster's configuration."""
    return json.loads(booster.save_config())["learner"]
