"""Data sets, boosters and errors, under the module name that XGBoost gives them."""

from ._batches import DataIter, ExtMemQuantileDMatrix, QuantileDMatrix
from ._booster import Booster
from ._errors import XGBoostError
from ._matrix import DMatrix

__all__ = ["Booster", "DMatrix", "DataIter", "ExtMemQuantileDMatrix", "QuantileDMatrix", "XGBoostError"]
