"""Estimators for scikit-learn."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ImportError("clboost's estimators need scikit-learn: pip install scikit-learn")

from ._classifier import Classifier
from ._estimator import Regressor, XGBModel
from ._forest import XGBRFClassifier, XGBRFRegressor
from ._ranker import Ranker

XGBClassifier = Classifier
XGBRanker = Ranker
XGBRegressor = Regressor

__all__ = [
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
