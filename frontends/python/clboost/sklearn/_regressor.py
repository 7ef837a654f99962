"""The regressor."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from ._estimator import XGBModel


class Regressor(RegressorMixin, XGBModel):
    """Predicts a number for each row, or several. `XGBModel` describes the parameters."""

    def __init__(self, *, objective: Any = "reg:squarederror", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _typed(self, predictions: NDArray[Any]) -> NDArray[Any]:
        # scikit-learn requires doubles of several outputs.
        return predictions.astype(np.float64) if predictions.ndim == 2 else predictions


class XGBRegressor(Regressor):
    """`Regressor` under XGBoost's name, after which `make_pipeline` names its step."""
