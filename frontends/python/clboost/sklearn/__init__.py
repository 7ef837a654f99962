"""Estimators for scikit-learn."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ImportError("clboost's estimators need scikit-learn: pip install scikit-learn")

from ._classifier import Classifier, XGBClassifier
from ._estimator import XGBModel
from ._forest import XGBRFClassifier, XGBRFRegressor
from ._ranker import Ranker, XGBRanker
from ._regressor import Regressor, XGBRegressor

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
