"""The parameters of all estimators, listed once."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator


@dataclass(kw_only=True, eq=False, repr=False)
class Named:
    """The parameters that XGBoost's estimators name. None stands for the library's default."""

    max_depth: int | None = None
    max_leaves: int | None = None
    max_bin: int | None = None
    grow_policy: str | None = None
    learning_rate: float | None = None
    n_estimators: int | None = None
    verbosity: int | None = None
    objective: str | Callable[..., tuple[Any, Any]] | None = None
    booster: str | None = None
    tree_method: str | None = None
    n_jobs: int | None = None
    gamma: float | None = None
    min_child_weight: float | None = None
    max_delta_step: float | None = None
    subsample: float | None = None
    sampling_method: str | None = None
    colsample_bytree: float | None = None
    colsample_bylevel: float | None = None
    colsample_bynode: float | None = None
    reg_alpha: float | None = None
    reg_lambda: float | None = None
    scale_pos_weight: float | None = None
    base_score: float | Sequence[float] | None = None
    random_state: int | np.random.RandomState | np.random.Generator | None = None
    missing: float = np.nan
    num_parallel_tree: int | None = None
    monotone_constraints: Any = None
    interaction_constraints: Any = None
    importance_type: str | None = None
    device: str | None = None
    validate_parameters: bool | None = None
    enable_categorical: bool = True
    feature_types: Sequence[str] | None = None
    feature_weights: Any = None
    max_cat_to_onehot: int | None = None
    max_cat_threshold: int | None = None
    multi_strategy: str | None = None
    eval_metric: Any = None
    early_stopping_rounds: int | None = None
    callbacks: Sequence[Any] | None = None


NAMED = frozenset(field.name for field in fields(Named))

# These are not the booster's.
_OWN = {
    "callbacks",
    "early_stopping_rounds",
    "enable_categorical",
    "feature_types",
    "feature_weights",
    "importance_type",
    "missing",
    "n_estimators",
}


class Parameters(Named, BaseEstimator):
    """The named parameters, and in `kwargs` any others of the booster."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{name: value for name, value in kwargs.items() if name in NAMED})
        if others := {name: value for name, value in kwargs.items() if name not in NAMED}:
            self.kwargs = others

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """Spells out what `**kwargs` stands for, since scikit-learn finds parameters in the signature."""
        super().__init_subclass__(**kwargs)
        if "__init__" in vars(cls):
            _inherit_signature(cls)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """All parameters, those in `kwargs` included."""
        return {**super().get_params(deep), **getattr(self, "kwargs", {})}

    def set_params(self, **params: Any) -> Any:
        """Sets parameters, those in `kwargs` included, and returns the estimator."""
        named = {*NAMED, *self._get_param_names()}
        for name, value in params.items():
            if name in named:
                setattr(self, name, value)
            else:
                self.kwargs = getattr(self, "kwargs", {}) | {name: value}
        return self

    def get_xgb_params(self) -> dict[str, Any]:
        """The parameters of the booster."""
        params = {name: getattr(self, name) for name in sorted(NAMED - _OWN)} | getattr(self, "kwargs", {})
        return {name: value for name, value in params.items() if not callable(value)}

    def get_num_boosting_rounds(self) -> int:
        """`n_estimators`, or 100 if that is None."""
        return 100 if self.n_estimators is None else self.n_estimators


def _inherit_signature(cls: Any) -> None:
    signature = inspect.signature(cls.__init__)
    *own, last = signature.parameters.values()
    if last.kind is last.VAR_KEYWORD:
        inherited = list(inspect.signature(super(cls, cls).__init__).parameters.values())[1:]
        added = [
            one for one in inherited if one.name not in signature.parameters and one.kind is not last.kind
        ]
        keywords = [one.replace(kind=one.KEYWORD_ONLY) for one in added]
        cls.__init__.__signature__ = signature.replace(parameters=[*own, *keywords, last])


_inherit_signature(Parameters)
