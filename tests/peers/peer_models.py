"""Models trained by XGBoost and LightGBM, one for each feature of their formats."""

from dataclasses import dataclass
from functools import cache

import lightgbm as lgb
import numpy as np
import pandas as pd
import xgboost as xgb

ROWS = 300
ROUNDS = 4


@dataclass
class Trained:
    booster: object
    rows: object


def numbers(missing=0.1):
    random = np.random.default_rng(1)
    rows = random.normal(size=(ROWS, 5)).astype(np.float32)
    rows[:, 3] = random.integers(0, 4, ROWS)
    signal = rows[:, 0] * rows[:, 1] + np.sin(rows[:, 2]) + (rows[:, 3] == 0)
    rows[random.random(rows.shape) < missing] = np.nan
    return rows, signal


def frame(words=("pear", "Apple", 'a "b"', "c\\d", "", "fig")):
    rows, signal = numbers()
    random = np.random.default_rng(2)
    codes = random.integers(-1, len(words), (3, ROWS))
    table = pd.DataFrame(
        {
            "größe": rows[:, 0],
            "fruit": pd.Categorical.from_codes(codes[0], list(words)),
            "count": random.integers(0, 9, ROWS),
            "year": pd.Categorical.from_codes(codes[1], np.arange(len(words), dtype=np.int32) * -7),
            "flag": codes[2] > 2,
        }
    )
    return table, signal + codes[0] % 2 * 3 + codes[1] % 3 + table["count"] / 3 + table["flag"]


def labels(kind, signal):
    return {
        "real": signal,
        "positive": np.exp(signal / 3),
        "binary": signal > 0,
        "class": np.digitize(signal, [-0.3, 0.6]),
        "several": np.stack([signal, -signal, signal**2, np.abs(signal)], axis=1),
    }[kind]


VECTOR = {"multi_strategy": "multi_output_tree"}
XGBOOST = {
    "squared": ("real", {}),
    "squared_log": ("positive", {"objective": "reg:squaredlogerror"}),
    "absolute": ("real", {"objective": "reg:absoluteerror"}),
    "huber": ("real", {"objective": "reg:pseudohubererror", "huber_slope": 2.5}),
    "quantiles": (
        "real",
        {"objective": "reg:quantileerror", "quantile_alpha": [0.2, 0.5, 0.9]},
    ),
    "expectiles": (
        "real",
        {"objective": "reg:expectileerror", "expectile_alpha": [0.2, 0.9]},
    ),
    "poisson": ("positive", {"objective": "count:poisson"}),
    "gamma": ("positive", {"objective": "reg:gamma"}),
    "tweedie": (
        "positive",
        {"objective": "reg:tweedie", "tweedie_variance_power": 1.3},
    ),
    "cox": ("positive", {"objective": "survival:cox"}),
    "aft": (
        "positive",
        {"objective": "survival:aft", "aft_loss_distribution": "extreme"},
    ),
    "probability": ("binary", {"objective": "reg:logistic"}),
    "logistic": ("binary", {"objective": "binary:logistic", "scale_pos_weight": 3}),
    "logit_raw": ("binary", {"objective": "binary:logitraw"}),
    "hinge": ("binary", {"objective": "binary:hinge"}),
    "softmax": ("class", {"objective": "multi:softmax", "num_class": 3}),
    "softprob": ("class", {"objective": "multi:softprob", "num_class": 3}),
    "pairwise": (
        "class",
        {"objective": "rank:pairwise", "lambdarank_pair_method": "mean"},
    ),
    "ndcg": ("class", {"objective": "rank:ndcg", "lambdarank_num_pair_per_sample": 5}),
    "map": ("binary", {"objective": "rank:map"}),
    "forest": (
        "class",
        {
            "objective": "multi:softprob",
            "num_class": 3,
            "num_parallel_tree": 2,
            "subsample": 0.7,
        },
    ),
    "dart": ("real", {"rate_drop": 0.5, "one_drop": True}),
    "pruned": ("real", {"tree_method": "exact", "gamma": 4, "max_depth": 6}),
    "targets": ("several", {}),
    "vector_leaves": ("several", VECTOR),
    "vector_classes": (
        "class",
        {"objective": "multi:softprob", "num_class": 3, **VECTOR},
    ),
    "stumps": ("real", {"gamma": 1e9}),
    "frame": ("real", {"max_cat_to_onehot": 1}),
}
LIGHTGBM = {
    "regression": ("real", {}),
    "square_root": ("real", {"reg_sqrt": True}),
    **{
        name: ("real", {"objective": name}) for name in ["regression_l1", "huber", "fair", "quantile", "mape"]
    },
    **{name: ("positive", {"objective": name}) for name in ["poisson", "gamma", "tweedie"]},
    **{name: ("binary", {"objective": name}) for name in ["binary", "cross_entropy", "cross_entropy_lambda"]},
    **{name: ("class", {"objective": name}) for name in ["lambdarank", "rank_xendcg"]},
    **{name: ("class", {"objective": name, "num_class": 3}) for name in ["multiclass", "multiclassova"]},
    "steep": ("binary", {"objective": "binary", "sigmoid": 2.5}),
    "custom": (
        "real",
        {"objective": lambda margin, data: (margin - data.get_label(), np.ones(ROWS))},
    ),
    "forest": (
        "binary",
        {
            "objective": "binary",
            "boosting": "rf",
            "bagging_fraction": 0.6,
            "bagging_freq": 1,
        },
    ),
    "dart": ("real", {"boosting": "dart", "drop_rate": 0.9, "skip_drop": 0}),
    "zero_as_missing": ("real", {"zero_as_missing": True}),
    "no_missing": ("real", {"use_missing": False}),
    "linear": ("real", {"linear_tree": True}),
    "monotone": ("real", {"monotone_constraints": [0, 0, 1, -1, 0]}),
    "stumps": ("real", {"min_gain_to_split": 1e9}),
    "frame": ("real", {"min_data_per_group": 5, "cat_smooth": 1}),
}


@cache
def train_xgboost(name):
    kind, params = XGBOOST[name]
    rows, signal = frame() if name == "frame" else numbers()
    data = xgb.DMatrix(rows, labels(kind, signal), enable_categorical=True)
    if name == "aft":
        data.set_info(label_lower_bound=data.get_label(), label_upper_bound=data.get_label() * 2)
    if params.get("objective", "").startswith("rank"):
        data.set_group([10] * (ROWS // 10))
    return Trained(xgb.train({"max_depth": 4, "nthread": 1, **params}, data, ROUNDS), rows)


@cache
def train_lightgbm(name):
    kind, params = LIGHTGBM[name]
    rows, signal = frame() if name == "frame" else numbers()
    data = lgb.Dataset(
        rows,
        labels(kind, signal),
        group=[10] * (ROWS // 10) if "rank" in name else None,
    )
    settings = {
        "num_leaves": 9,
        "min_data_in_leaf": 5,
        "num_threads": 1,
        "verbose": -1,
        **params,
    }
    return Trained(lgb.train(settings, data, ROUNDS), rows)
