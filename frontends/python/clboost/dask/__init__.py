"""Training and prediction on a Dask cluster, with the interface of `xgboost.dask`."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if find_spec("distributed") is None:
    raise ImportError('clboost.dask needs Dask: pip install "clboost[dask]"')

from ._collective import Config, Traffic
from ._matrix import DaskDMatrix, DaskQuantileDMatrix
from ._predict import inplace_predict, predict
from ._train import TrainReturnT, train

if TYPE_CHECKING:
    from ._estimators import (
        DaskXGBClassifier,
        DaskXGBRanker,
        DaskXGBRegressor,
        DaskXGBRFClassifier,
        DaskXGBRFRegressor,
    )

__all__ = [
    "Config",
    "DaskDMatrix",
    "DaskQuantileDMatrix",
    "DaskXGBClassifier",
    "DaskXGBRFClassifier",
    "DaskXGBRFRegressor",
    "DaskXGBRanker",
    "DaskXGBRegressor",
    "Traffic",
    "TrainReturnT",
    "inplace_predict",
    "predict",
    "train",
]


def __getattr__(name: str) -> Any:
    # Only the estimators need scikit-learn, and every worker imports this package.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("._estimators", __name__), name)
