"""The ranker."""

from collections.abc import Sequence
from typing import Any

from .._errors import XGBoostError
from .._input import is_instance
from .._matrix import DMatrix
from ._estimator import EvalSet, XGBModel


class Ranker(XGBModel):
    """Scores the rows of each query so that the more relevant come first. `XGBModel` has the parameters.

    Queries are given by `group` (their sizes), by `qid` (sorted ids), or by a pandas column named `qid`.
    Weights belong to queries.
    """

    _kind = "ranker"
    _xgboost_name = "XGBRanker"

    def __init__(self, *, objective: Any = "rank:ndcg", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        group: Any = None,
        qid: Any = None,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: EvalSet | None = None,
        eval_group: Sequence[Any] | None = None,
        eval_qid: Sequence[Any] | None = None,
        verbose: bool | int | None = True,
        xgb_model: Any = None,
        sample_weight_eval_set: Sequence[Any] | None = None,
        base_margin_eval_set: Sequence[Any] | None = None,
        feature_weights: Any = None,
    ) -> Any:
        """`XGBModel.fit`, with the queries of the training rows and of each evaluation set."""
        return self._fit(dict(locals()))

    def _matrix(self, X: Any, **fields: Any) -> DMatrix:
        given = [name for name in ("group", "qid") if fields.get(name) is not None]
        if len(given) + _has_qid(X) != 1:
            raise XGBoostError("give each set's queries once: by `group`, `qid`, or a column named `qid`")
        return super()._matrix(X, **(fields if given else fields | {"qid": X["qid"]}))

    def _rows(self, X: Any) -> Any:
        return super()._rows(X.drop(columns="qid") if _has_qid(X) else X)

    def score(self, X: Any, y: Any) -> float:
        """The last of the metrics on a pandas frame with a `qid` column."""
        booster = self.get_booster()
        if booster.attr("best_iteration"):
            booster = booster[: booster.best_iteration + 1]
        return booster._scores([(self._matrix(X, label=y), "eval")], self._metrics()[1], False)[-1][2]


class XGBRanker(Ranker):
    """`Ranker` under XGBoost's name, after which `make_pipeline` names its step."""


def _has_qid(X: Any) -> bool:
    return is_instance(X, "pandas", "DataFrame") and "qid" in X.columns
