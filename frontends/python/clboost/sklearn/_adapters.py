"""Objectives and metrics in scikit-learn's style, as `train` calls them."""

import inspect
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from .._booster import Metric, Objective
from .._errors import XGBoostError
from .._input import Floats
from .._matrix import DMatrix


def _weights(data: DMatrix) -> dict[str, Floats]:
    weights = data.get_weight()
    return {"sample_weight": weights} if weights.size else {}


def objective(function: Callable[..., tuple[Any, Any]]) -> Objective:
    """From `function(y_true, margins)`, which must also take `sample_weight` if the rows have weights."""
    takes_weights = "sample_weight" in inspect.signature(function).parameters

    def derivatives(margins: Floats, data: DMatrix) -> tuple[Any, Any]:
        if (weights := _weights(data)) and not takes_weights:
            raise XGBoostError("the rows have weights, so the objective needs a `sample_weight` parameter")
        return function(data.get_label(), margins, **weights)

    return derivatives


def metric(functions: list[Callable[..., float]]) -> Metric | None:
    """From each `function(y_true, y_pred)`. Rows in queries are scored query by query."""

    def score(function: Callable[..., float], predictions: Floats, data: DMatrix) -> float:
        labels, weights = data.get_label(), _weights(data)
        queries = [slice(*ends) for ends in pairwise(data.get_uint_info("group_ptr"))]
        if not queries:
            return function(labels, predictions, **weights)
        # One row cannot be out of order, and scikit-learn's ranking metrics refuse it.
        scores = [
            function(labels[rows], predictions[rows]) if len(labels[rows]) > 1 else 1 for rows in queries
        ]
        return float(np.average(scores, weights=weights.get("sample_weight")))

    def scores(predictions: Floats, data: DMatrix) -> list[tuple[str, float]]:
        return [(_name(function), score(function, predictions, data)) for function in functions]

    return scores if functions else None


def _name(function: Any) -> str:
    """The name of a function, of the one inside a `functools.partial`, or of a callable's class."""
    return str(getattr(getattr(function, "func", function), "__name__", type(function).__name__))
