"""Predictions, partition by partition."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array
import numpy as np
from distributed import Client, Future
from numpy.typing import NDArray

from .._booster import Booster, Rounds
from .._matrix import borrowing
from ._matrix import DaskDMatrix
from ._partitions import Part, is_frame, row_counts, split


def predict(
    client: Client | None,
    model: Any,
    data: Any,
    *,
    output_margin: bool = False,
    missing: float = np.nan,
    pred_leaf: bool = False,
    pred_contribs: bool = False,
    approx_contribs: bool = False,
    pred_interactions: bool = False,
    validate_features: bool = True,
    iteration_range: Rounds = (0, 0),
    strict_shape: bool = False,
) -> Any:
    """`Booster.predict` of a `DaskDMatrix`, or of a Dask array or frame, as a lazy collection.

    `model` is a booster, a future of one, or the result of `train`. A frame gives a series or a frame with
    the same index, unless the result has more than two axes. Anything else gives an array.
    """
    options: dict[str, Any] = {
        name: value for name, value in locals().items() if name not in ("client", "model", "data")
    }
    booster = _booster(model)
    function: Callable[..., NDArray[Any]] = partial(_predict, booster, **options)
    sample = function(blank_row(booster))
    if not isinstance(data, DaskDMatrix):
        return map_rows(function, sample, data)
    described = {name: data._options[name] for name in ("missing", "feature_names", "feature_types")}
    parts = [dask.delayed(_inputs)(part) for part in data._parts or [data._no_rows]]
    counts = [summary.rows for summary in data._summaries] or [0]
    return _array(_answers(partial(function, **described), sample, parts), sample, counts)


def inplace_predict(
    client: Client | None,
    model: Any,
    data: Any,
    *,
    iteration_range: Rounds = (0, 0),
    predict_type: str = "value",
    missing: float = np.nan,
    validate_features: bool = True,
    base_margin: Any = None,
    strict_shape: bool = False,
) -> Any:
    """`Booster.inplace_predict` of a Dask array or frame. `predict` describes `model` and the result."""
    booster = _booster(model)
    function = partial(
        booster.inplace_predict,
        iteration_range=iteration_range,
        predict_type=predict_type,
        missing=missing,
        validate_features=validate_features,
        strict_shape=strict_shape,
    )
    return map_rows(function, function(blank_row(booster)), data, base_margin=base_margin)


def _booster(model: Any) -> Booster:
    model = model.result() if isinstance(model, Future) else model
    booster = model["booster"] if isinstance(model, dict) else model
    if not isinstance(booster, Booster):
        raise TypeError(f"expected a clboost.Booster or the result of `train`, not {type(booster)}")
    # The result is lazy, and must not follow later changes to the booster.
    return booster.copy()


def _inputs(part: Part) -> Part:
    return {name: part[name] for name in ("data", "base_margin") if name in part}


def _predict(booster: Booster, data: Any, *, missing: float | None, **options: Any) -> NDArray[Any]:
    described = {name: options.pop(name, None) for name in ("base_margin", "feature_names", "feature_types")}
    return booster.predict(borrowing(data, missing, booster._native.threads(), **described), **options)


def blank_row(booster: Booster) -> NDArray[np.float32]:
    """A row that suits any model, whose prediction shows the shape and the type of all."""
    return np.full((1, booster.num_features()), np.nan, np.float32)


def map_rows(function: Callable[..., NDArray[Any]], sample: NDArray[Any], data: Any, **fields: Any) -> Any:
    """The collection of `function(rows, **fields)` for each partition. `sample` is a result for any rows."""
    parts = split({"data": data, **fields})
    answers = _answers(function, sample, parts)
    if not is_frame(data) or sample.ndim > 2:
        return _array(answers, sample, row_counts(data))

    from dask.dataframe import from_delayed

    tables = [dask.delayed(_table)(answer, part["data"]) for answer, part in zip(answers, parts, strict=True)]
    return from_delayed(tables, _table(sample[:0], data._meta), data.divisions, verify_meta=False)


def _answers(function: Callable[..., NDArray[Any]], sample: NDArray[Any], parts: list[Any]) -> list[Any]:
    # As a task's result, the model reaches each worker once.
    shared = dask.delayed(partial)(function)
    return [dask.delayed(_answer)(shared, part, sample[:0]) for part in parts]


def _answer(function: Callable[..., NDArray[Any]], part: Part, nothing: NDArray[Any]) -> NDArray[Any]:
    fields = dict(part)
    rows = fields.pop("data")
    return function(rows, **fields) if rows.shape[0] else nothing


def _array(answers: list[Any], sample: NDArray[Any], counts: list[Any]) -> Any:
    blocks = [
        dask.array.from_delayed(answer, (rows, *sample.shape[1:]), sample.dtype)
        for answer, rows in zip(answers, counts, strict=True)
    ]
    return dask.array.concatenate(blocks)


def _table(values: NDArray[Any], rows: Any) -> Any:
    import pandas

    return (pandas.Series if values.ndim == 1 else pandas.DataFrame)(values, index=rows.index)
