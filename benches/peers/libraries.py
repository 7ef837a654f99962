"""One way to bin and train with each library, by its quickest route. Parameters are XGBoost's."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

Params = dict[str, Any]


@dataclass(frozen=True)
class Xgboost:
    """XGBoost, or clboost through the same interface."""

    module: str
    device: str
    threads: int

    def settings(self, params: Params) -> Params:
        return params | {"device": self.device, "nthread": self.threads}

    def bin(self, x: Any, y: Any, params: Params, **info: Any) -> Any:
        if self.module == "xgboost" and self.device == "cuda" and isinstance(x, np.ndarray):
            # Many times quicker than handing it host memory, with the upload counted.
            x = import_module("cupy").asarray(x)
        make = import_module(self.module).QuantileDMatrix
        return make(x, y, max_bin=params.get("max_bin", 256), nthread=self.threads, **info)

    def fit(self, matrix: Any, params: Params, rounds: int) -> Any:
        return import_module(self.module).train(self.settings(params), matrix, rounds)

    def margins(self, model: Any, x: Any) -> Any:
        model.set_param({"device": "cpu"})
        return model.inplace_predict(x, predict_type="margin")


@dataclass(frozen=True)
class Lightgbm:
    """LightGBM, or its CUDA fork Falcata in one of its quantised modes."""

    module: str
    threads: int
    quantised: str | None = None
    device: str = "cpu"

    def settings(self, params: Params) -> Params:
        objectives = {"reg:squarederror": "l2", "binary:logistic": "binary", "multi:softprob": "multiclass"}
        depth = params.get("max_depth", 6)
        settings = {
            "objective": objectives[params["objective"]],
            "num_class": params.get("num_class", 1),
            "learning_rate": params["eta"],
            "max_depth": depth or -1,
            "num_leaves": params.get("max_leaves") or 2**depth,
            "max_bin": params.get("max_bin", 256) - 1,
            "lambda_l2": 1,
            "min_data_in_leaf": 1,
            "min_sum_hessian_in_leaf": 1,
            "num_threads": self.threads,
            "verbosity": -1,
            "device_type": self.device,
        }
        if self.quantised:
            settings |= {"quant_mode": self.quantised, "cuda_precision": "fp32"}
        return settings

    def bin(self, x: Any, y: Any, params: Params) -> Any:
        return import_module(self.module).Dataset(x, y, params=self.settings(params)).construct()

    def fit(self, matrix: Any, params: Params, rounds: int) -> Any:
        train = import_module(self.module).train
        return train(self.settings(params), matrix, rounds, keep_training_booster=True)

    def margins(self, model: Any, x: Any) -> Any:
        return model.predict(x, raw_score=True)


Library = Xgboost | Lightgbm


def on_gpu(threads: int) -> dict[str, Library]:
    return {
        "clboost": Xgboost("clboost", "cuda", threads),
        "xgboost": Xgboost("xgboost", "cuda", threads),
        "falcata, fixed point": Lightgbm("falcata", threads, "fixedpoint", "cuda"),
        "falcata, stochastic": Lightgbm("falcata", threads, "stochastic", "cuda"),
    }


def on_cpu(threads: int) -> dict[str, Library]:
    return {
        "clboost": Xgboost("clboost", "cpu", threads),
        "xgboost": Xgboost("xgboost", "cpu", threads),
        "lightgbm": Lightgbm("lightgbm", threads),
    }
