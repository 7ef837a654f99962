"""The classifier."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from .._booster import Booster, Rounds
from .._errors import XGBoostError
from .._input import Floats, is_sparse, on_host
from ._estimator import XGBModel, learner


class Classifier(ClassifierMixin, XGBModel):
    """Predicts a class, whose labels may be of any type, or several labels of 0 and 1 for each row.

    With more than two classes, a binary objective becomes `multi:softprob`. `XGBModel` describes the
    parameters.
    """

    _kind = "classifier"
    _xgboost_name = "XGBClassifier"

    def __init__(self, *, objective: Any = "binary:logistic", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _task(self, y: Any, params: dict[str, Any], earlier: Booster | None) -> NDArray[Any]:
        labels = _array(y, warn=True)
        classes = distinct_labels(labels)
        if earlier is not None:
            known = self._task_of(earlier)
            is_known = earlier.attr("class_names") or set(classes.tolist()) <= set(known.tolist())
            classes = known if is_known else classes
        elif len(classes) == 1 and classes[0] in (0, 1):
            classes = np.arange(2).astype(classes.dtype)
        if len(classes) < 2:
            raise XGBoostError(f"y has {len(classes)} class labels, but one class alone cannot be classified")
        if labels.ndim == 2 and classes.tolist() != [0, 1]:
            raise XGBoostError("with several labels for each row, each must be 0 or 1")

        objective = params.get("objective") or "binary:logistic"
        is_multiclass = objective.startswith("multi") or objective == "softmax"
        params["objective"] = objective if is_multiclass or len(classes) == 2 else "multi:softprob"
        if is_multiclass or len(classes) > 2:
            params["num_class"] = len(classes)
        return classes

    def _labels(self, y: Any, task: NDArray[Any]) -> Any:
        labels = _array(y, warn=False)
        if _are_codes(task):
            return labels
        order = np.argsort(task)
        codes = order[np.searchsorted(task, labels, sorter=order).clip(max=len(task) - 1)]
        if (unknown := task[codes] != labels).any():
            raise XGBoostError(f"the label {labels[unknown].tolist()[0]!r} is none of the classes {task}")
        return codes

    def _adopt(self, booster: Booster, task: NDArray[Any]) -> None:
        super()._adopt(booster, task)
        self.classes_, self.n_classes_ = task, len(task)
        config = learner(booster)
        self._objective = config["objective"]["name"]
        self._is_multiclass = int(config["learner_model_param"]["num_class"]) > 1
        if not _are_codes(task):
            booster.set_attr(class_names=json.dumps([str(label) for label in task], ensure_ascii=False))
        if task.dtype.kind == "b" or (task.dtype.kind in "iuf" and booster.attr("class_names")):
            booster.set_attr(class_type=task.dtype.name)

    def _task_of(self, booster: Booster) -> NDArray[Any]:
        kind = booster.attr("class_type")
        if names := booster.attr("class_names"):
            return np.array(json.loads(names), kind)
        return np.arange(max(2, int(learner(booster)["learner_model_param"]["num_class"]))).astype(
            kind or int
        )

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Rounds | None = None,
    ) -> NDArray[Any]:
        """The likeliest class of each row, or the margins."""
        options: dict[str, Any] = {"validate_features": validate_features, "base_margin": base_margin}
        if output_margin:
            return super().predict(X, output_margin=True, iteration_range=iteration_range, **options)
        chances = self._chances(X, iteration_range=iteration_range, **options)
        labels: NDArray[Any] = self.classes_[
            chances.argmax(1) if self._is_multiclass else (chances > 0.5) * 1
        ]
        return labels

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Rounds | None = None,
    ) -> Floats:
        """The probability of each of `classes_`; with several labels for each row, that of each being 1."""
        chances = self._chances(
            X, validate_features=validate_features, base_margin=base_margin, iteration_range=iteration_range
        )
        return np.column_stack([1 - chances, chances]) if chances.ndim == 1 else chances

    def _chances(self, X: Any, **options: Any) -> Floats:
        self.get_booster()
        if self._objective not in ("multi:softmax", "binary:logitraw"):
            return super().predict(X, **options)
        margins = super().predict(X, output_margin=True, **options)
        return np.asarray(softmax(margins, axis=1) if self._is_multiclass else expit(margins))


class XGBClassifier(Classifier):
    """`Classifier` under XGBoost's name, after which `make_pipeline` names its step."""


def _are_codes(classes: NDArray[Any]) -> bool:
    return bool(classes.tolist() == list(range(len(classes))))


def _array(y: Any, warn: bool) -> NDArray[Any]:
    labels = np.asarray(y.toarray() if is_sparse(y) else on_host(y))
    return labels if labels.ndim == 2 and labels.shape[1] > 1 else np.asarray(column_or_1d(labels, warn=warn))


def distinct_labels(labels: NDArray[Any]) -> NDArray[Any]:
    """The classes, sorted."""
    try:
        classes = np.unique(labels)
    except TypeError as error:
        raise XGBoostError(f"y holds missing labels, or labels of several types: {error}") from error
    if classes.dtype.kind == "f":
        # Twice over, or scikit-learn would warn that nearly every label is a class of its own.
        check_classification_targets(np.tile(classes, 2))
    return classes
