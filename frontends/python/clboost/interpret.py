"""SHAP values of a booster or an estimator."""

from typing import Any

import numpy as np

from ._booster import Booster, Rounds, checked
from ._input import Floats, is_frame, is_sparse, on_host
from ._matrix import DMatrix
from ._native import Data

__all__ = ["explanation", "shap_values"]


def booster_of(model: Any) -> Booster:
    """The booster itself, or an estimator's."""
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    if not isinstance(booster, Booster):
        raise TypeError(f"expected a clboost booster or estimator, not {type(model)}")
    return booster


def shap_values(
    model: Any,
    X: Any,
    *,
    X_background: Any = None,
    output_margin: bool = False,
    iteration_range: Rounds | None = None,
    missing: float | None = None,
    validate_features: bool = True,
) -> tuple[Floats, Floats]:
    """Each column's share of each margin, and the bias. They add up to the margin.

    With `X_background`, a column that is left out takes its values from those rows. As in XGBoost,
    `output_margin` changes nothing. An estimator stops at its `best_iteration` unless given a range.
    """
    booster = booster_of(model)

    def rows(data: Any) -> Data:
        marker = getattr(model, "missing", None) if missing is None else missing
        return booster._matched(booster._rows(data, marker), validate_features)

    rounds = checked((0, 0) if iteration_range is None and model is booster else iteration_range)
    background = None if X_background is None else rows(X_background)
    values = booster._native.explain(rows(X), background, rounds, (False, False, False))
    return values[..., :-1], values[..., -1]


def explanation(model: Any, X: Any, **options: Any) -> Any:
    """`shap_values`, with the same options, as a `shap.Explanation` for shap's own plots."""
    import shap

    values, bias = shap_values(model, X, **options)
    names = booster_of(model).feature_names
    return shap.Explanation(np.moveaxis(values, -1, 1), bias, _cells(X, names), feature_names=names)


def _cells(data: Any, names: Any) -> Any:
    """The values to show beside the explanation, in the model's order; None if they are not at hand."""
    if is_frame(data):
        labels = data.column_names if hasattr(data, "column_names") else list(data.columns)
        by_name = {str(label): label for label in labels}
        if names is not None and set(names) <= by_name.keys():
            labels = [by_name[name] for name in names]
        elif names is not None and len(names) != len(labels):
            return None
        columns = [np.asarray(data[label]) for label in labels]
        is_numeric = all(column.dtype.kind in "biuf" for column in columns)
        return np.column_stack([column.astype(float if is_numeric else object) for column in columns])
    if is_sparse(data):
        return data.toarray()
    return None if isinstance(data, DMatrix) else np.asarray(on_host(data))
