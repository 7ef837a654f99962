"""Random forests: one round of many trees."""

from typing import Any

from .._errors import XGBoostError
from ._classifier import XGBClassifier
from ._estimator import XGBModel
from ._regressor import XGBRegressor


class _Forest(XGBModel):
    def __init__(
        self,
        *,
        learning_rate: float = 1.0,
        subsample: float = 0.8,
        colsample_bynode: float = 0.8,
        reg_lambda: float = 1e-5,
        **kwargs: Any,
    ) -> None:
        sampling = {"subsample": subsample, "colsample_bynode": colsample_bynode}
        super().__init__(learning_rate=learning_rate, reg_lambda=reg_lambda, **sampling, **kwargs)

    def get_xgb_params(self) -> dict[str, Any]:
        """The parameters of the booster, whose one round has `n_estimators` trees."""
        if self.early_stopping_rounds is not None or self.num_parallel_tree is not None:
            raise XGBoostError("a forest takes neither `early_stopping_rounds` nor `num_parallel_tree`")
        return super().get_xgb_params() | {"num_parallel_tree": super().get_num_boosting_rounds()}

    def get_num_boosting_rounds(self) -> int:
        """Always 1."""
        return 1


class XGBRFClassifier(_Forest, XGBClassifier):
    """A `Classifier` that is a random forest of `n_estimators` trees."""

    def __init__(self, *, objective: Any = "binary:logistic", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)


class XGBRFRegressor(_Forest, XGBRegressor):
    """A `Regressor` that is a random forest of `n_estimators` trees."""

    def __init__(self, *, objective: Any = "reg:squarederror", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)
