"""A model with its parameters: training it, applying it, and keeping it."""

import os
from collections.abc import Callable, Iterator, Sequence
from types import EllipsisType
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._errors import XGBoostError, warn
from ._input import Floats, PathLike, on_host, to_data, to_field
from ._matrix import DMatrix, data_of
from ._model import Model
from ._params import THREAD_PARAMS, Params, to_pairs
from .config import global_params

Objective: TypeAlias = Callable[[Floats, DMatrix], tuple[Any, Any]]
Metric: TypeAlias = Callable[[Floats, DMatrix], tuple[str, float] | list[tuple[str, float]]]
Evals: TypeAlias = Sequence[tuple[DMatrix, str]]
# A set's name, a metric's name, and its value.
Score: TypeAlias = tuple[str, str, float]
Rounds: TypeAlias = tuple[int, int]
ModelSource: TypeAlias = "PathLike | bytes | bytearray | Booster"

_ROUNDED = "the leaves of this LightGBM model were rounded to single precision for XGBoost's format"


class Booster(Model):
    """A model of boosted trees. `model_file` is anything that `load_model` takes, or a booster to copy."""

    _cache: DMatrix | None = None

    def __init__(
        self,
        params: Params | None = None,
        cache: Sequence[DMatrix] | None = None,
        model_file: "ModelSource | None" = None,
    ) -> None:
        pairs = to_pairs(params)
        if isinstance(model_file, Booster):
            self._native = model_file._native.copy()
        else:
            self._native = _native.Booster()
            self.set_param(global_params())
            if model_file is not None:
                # The other parameters may depend on the model's objective.
                self.set_param([pair for pair in pairs if pair[0] in THREAD_PARAMS])
                self.load_model(model_file)
        self.set_param(pairs)
        self._cache = cache[0] if cache and model_file is None else None

    def _answering(self) -> _native.Booster:
        """Before the first round, a model with no trees for the columns of `cache` stands in."""
        if self._cache is None or self.num_features():
            return self._native
        empty = self.copy()
        empty._native.prepare(empty._training_data(self._cache, True))
        return empty._native

    def set_param(self, params: Params | str, value: Any = None) -> None:
        """Sets parameters from a dict or a list of pairs, or one by its name."""
        if pairs := to_pairs({params: value} if isinstance(params, str) else params):
            warn(self._native.set_params(pairs))

    def save_config(self) -> str:
        """All parameters, as JSON in XGBoost's layout."""
        return self._native.save_config()

    def load_config(self, config: str) -> None:
        """Sets the parameters that `save_config` wrote, here or in XGBoost."""
        self._native.load_config(config)

    @property
    def device(self) -> str:
        """The device that trained the model, which `auto` may have chosen; otherwise the parameter."""
        return self._native.device()

    def _training_data(self, dtrain: DMatrix, has_own_objective: bool) -> _native.Data:
        data, self._cache = data_of(dtrain), None
        self._native.use_own_objective(has_own_objective)
        if dtrain._max_bin is not None:
            self._native.require_max_bin(dtrain._max_bin)
        return data

    def update(self, dtrain: DMatrix, iteration: int, fobj: Objective | None = None) -> None:
        """Adds a round. `fobj(margins, dtrain)` may give its gradients and hessians."""
        if fobj is None:
            self._native.step(self._training_data(dtrain, False), None)
        else:
            self.boost(dtrain, iteration, fobj=fobj)

    def boost(
        self,
        dtrain: DMatrix,
        iteration: int,
        *,
        grad: Any = None,
        hess: Any = None,
        fobj: Objective | None = None,
    ) -> None:
        """Adds a round that is fitted to these gradients and hessians, or to those that `fobj` gives."""
        if (grad is None, hess is None) != (fobj is not None,) * 2:
            raise XGBoostError("give either `grad` and `hess`, or `fobj`")
        data = self._training_data(dtrain, True)
        if fobj is not None:
            self._native.prepare(data)
            grad, hess = fobj(self.predict(dtrain, output_margin=True, training=True), dtrain)
        for derivative in grad, hess:
            shape = np.shape(on_host(derivative))
            if len(shape) == 2 and shape[1] > 1 and shape[0] != dtrain.num_row():
                raise XGBoostError(f"gradients need a row for each of {dtrain.num_row()} rows, not {shape}")
        self._native.step(data, (to_field("grad", grad), to_field("hess", hess)))

    def _scores(self, evals: Evals, metric: Metric | None, output_margin: bool) -> list[Score]:
        scores = self._answering().evaluate([(data_of(data), name) for data, name in evals]) if evals else []
        if metric is None:
            return scores
        for data, name in evals:
            found = metric(self.predict(data, output_margin=output_margin), data)
            scores += [
                (name, key, float(value)) for key, value in (found if isinstance(found, list) else [found])
            ]
        return scores

    def eval_set(
        self, evals: Evals, iteration: int = 0, feval: Metric | None = None, output_margin: bool = True
    ) -> str:
        """One line with every metric on every set, such as `[0]\\ttest-rmse:0.25`."""
        scores = self._scores(evals, feval, output_margin)
        return f"[{iteration}]" + "".join(f"\t{name}-{metric}:{value}" for name, metric, value in scores)

    def eval(self, data: DMatrix, name: str = "eval", iteration: int = 0) -> str:
        """`eval_set` for one set."""
        return self.eval_set([(data, name)], iteration)

    def refit(self, data: DMatrix, decay_rate: float = 0.9) -> "Booster":
        """A booster with the same splits, whose leaves are `decay_rate` old and the rest fitted to `data`."""
        refitted = self.copy()
        refitted._native.refit(data_of(data), decay_rate)
        return refitted

    def _rows(self, data: Any, missing: float | None) -> _native.Data:
        """Rows of any kind, for use within one call."""
        if isinstance(data, DMatrix):
            return data_of(data)
        return to_data(data, missing, self._native.threads(), kept=False)

    def _matched(self, data: _native.Data, validate_features: bool) -> _native.Data:
        """Without validation, columns that cannot be matched by name go by position."""
        if not validate_features and (given := data.names()) and (wanted := self._native.names()):
            return data if set(wanted) <= set(given) else data.with_columns(wanted, None)
        return data

    def predict(
        self,
        data: DMatrix,
        *,
        output_margin: bool = False,
        pred_leaf: bool = False,
        pred_contribs: bool = False,
        approx_contribs: bool = False,
        pred_interactions: bool = False,
        validate_features: bool = True,
        training: bool = False,
        iteration_range: Rounds = (0, 0),
        strict_shape: bool = False,
    ) -> Floats:
        """Predictions, margins, leaf numbers, SHAP values or SHAP interaction values.

        SHAP values have a last column for the bias. `iteration_range` is the first round and the end, where
        0 means all: a stored `best_iteration` is not applied. `strict_shape` keeps axes of length 1.
        """
        if pred_leaf + pred_contribs + pred_interactions > 1:
            raise XGBoostError("ask for one of pred_leaf, pred_contribs and pred_interactions at a time")
        rows, rounds = self._matched(data_of(data), validate_features), checked(iteration_range)
        if pred_contribs or pred_interactions:
            flags = bool(strict_shape), bool(approx_contribs), bool(pred_interactions)
            return self._native.explain(rows, None, rounds, flags)
        kind = "leaf" if pred_leaf else "margin" if output_margin else "value"
        return self._answering().predict(rows, kind, rounds, (bool(strict_shape), bool(training), False))

    def inplace_predict(
        self,
        data: Any,
        *,
        iteration_range: Rounds | None = (0, 0),
        predict_type: str = "value",
        missing: float | None = np.nan,
        validate_features: bool = True,
        base_margin: Any = None,
        strict_shape: bool = False,
    ) -> Floats:
        """The `value` or `margin` of rows that are read where they lie. Threads may call it at once.

        An `iteration_range` of None stops at `best_iteration`, if there is one.
        """
        is_plain = base_margin is None and missing != missing and predict_type in ("value", "margin")
        if is_plain and type(data) is np.ndarray and data.ndim == 2 and len(data) == 1:
            answer = self._native.predict_row(data, predict_type == "margin", checked(iteration_range))
            if answer is not None:
                return answer.reshape(1, -1) if strict_shape else answer
        rows = self._rows(data, missing)
        if base_margin is not None:
            rows = rows.with_info({"base_margin": to_field("base_margin", base_margin)}, False)
        rows = self._matched(rows, validate_features)
        return self._native.predict(
            rows, predict_type, checked(iteration_range), (bool(strict_shape), False, True)
        )

    def save_model(self, fname: PathLike) -> None:
        """Writes XGBoost's `.json` or `.ubj`, or LightGBM's `.txt`; for other names, the model's own kind."""
        if self._native.save_file(os.path.expanduser(fname)):
            warn([_ROUNDED])

    def save_raw(self, raw_format: str = "ubj") -> bytearray:
        """The model file as `ubj`, `json` or `txt`."""
        content, rounded = self._native.save_bytes(raw_format)
        warn([_ROUNDED] * rounded)
        return bytearray(content)

    def load_model(self, fname: PathLike | bytes | bytearray) -> None:
        """Reads an XGBoost or LightGBM model from a path or from bytes."""
        if isinstance(fname, bytes | bytearray):
            self._native.load_bytes(fname)
        else:
            self._native.load_file(os.path.expanduser(fname))

    def to_xgboost(self) -> Any:
        """The model as an `xgboost.Booster`, for libraries that look for that class."""
        import xgboost

        return xgboost.Booster(model_file=self.save_raw())

    def reset(self) -> "Booster":
        """Gives up what training keeps on the devices, and returns the booster."""
        self._native.reset()
        return self

    def copy(self) -> "Booster":
        """An independent booster with the same model and parameters."""
        return self._around(self._native.copy())

    def _around(self, native: _native.Booster) -> "Booster":
        booster = type(self).__new__(type(self))
        vars(booster).update(vars(self), _native=native)
        return booster

    def __copy__(self) -> "Booster":
        return self.copy()

    def __deepcopy__(self, _: Any) -> "Booster":
        return self.copy()

    def __getitem__(self, val: int | slice | EllipsisType) -> "Booster":
        """A booster of these rounds alone."""
        rounds = range(self.num_boosted_rounds())
        if not isinstance(val, slice | EllipsisType):
            return self._around(self._native.copy([rounds[val]]))
        part = slice(None) if val is ... else val
        start, stop = (None if end is ... else end for end in (part.start, part.stop))
        if max(start or 0, stop or 0) > len(rounds):
            raise IndexError(f"{part} reaches past the model's {len(rounds)} rounds")
        if not (chosen := rounds[start : stop or None : part.step]):
            raise XGBoostError(f"{part} holds none of the model's {len(rounds)} rounds")
        return self._around(self._native.copy(list(chosen)))

    def __iter__(self) -> Iterator["Booster"]:
        return (self[number] for number in range(self.num_boosted_rounds()))

    def __getstate__(self) -> dict[str, Any]:
        model = self._native.save_bytes(None)[0] if self.num_features() else self.attributes()
        return vars(self) | {"_cache": None, "_native": (model, self._native.changed_params())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        (model, pairs), native = state["_native"], _native.Booster()
        vars(self).update(state, _native=native)
        if isinstance(model, bytes):
            native.load_bytes(model)
        else:
            native.set_attributes(model)
        params = dict(pairs)
        device = params.pop("device", None)
        native.set_params(to_pairs(params))
        try:
            self.set_param("device", device)
        except XGBoostError as error:
            warn([f"the unpickled booster uses the device `auto`, since: {error}"])


def checked(rounds: Rounds | None) -> Rounds | None:
    """An `iteration_range` as the library takes it."""
    if rounds is None:
        return None
    start, end = rounds
    if start < 0 or end < 0:
        raise XGBoostError(f"`iteration_range` is {rounds}, but rounds are counted from 0")
    return start, end
