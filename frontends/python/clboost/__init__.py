"""Gradient-boosted trees on any GPU, with XGBoost's interface: `import clboost as xgb`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import callback, core, interpret
from ._native import __version__, devices
from .config import config_context, get_config, set_config
from .core import Booster, DataIter, DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix, XGBoostError
from .plotting import plot_importance, plot_tree, to_graphviz
from .training import cv, train

if TYPE_CHECKING:
    from .sklearn import *  # noqa: F403

_ESTIMATORS = [
    "Classifier",
    "Ranker",
    "Regressor",
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
]

__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBoostError",
    "__version__",
    "build_info",
    "callback",
    "config_context",
    "core",
    "cv",
    "devices",
    "get_config",
    "interpret",
    "plot_importance",
    "plot_tree",
    "set_config",
    "to_graphviz",
    "train",
]
__all__ += _ESTIMATORS


def build_info() -> dict[str, Any]:
    """What this build can use. `devices()` tells what this machine has."""
    return {"USE_OPENCL": True, "USE_CUDA": False, "USE_NCCL": False, "USE_OPENMP": False}


def __getattr__(name: str) -> Any:
    # Dask and scikit-learn are optional, and take far longer to import than everything else.
    if name in ("dask", "sklearn"):
        return import_module(f".{name}", __name__)
    if name not in _ESTIMATORS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".sklearn", __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_ESTIMATORS})
