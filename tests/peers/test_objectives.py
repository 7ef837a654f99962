"""Objectives and metrics, beside XGBoost's."""

import json

import numpy as np
import pytest
import xgboost

import clboost

ROWS = 1500
QUERIES = [1, 2, 7, 40, 100] * 10
LEVELS = [0.1, 0.5, 0.9]

# Each kind of model: the labels that it takes, and its parameters.
MODELS = {
    "squared": ("real", {"objective": "reg:squarederror"}),
    "squared, two targets": ("two reals", {"objective": "reg:squarederror"}),
    "vector leaves": ("two reals", {"multi_strategy": "multi_output_tree"}),
    "squared log": ("positive", {"objective": "reg:squaredlogerror"}),
    "logistic regression": ("share", {"objective": "reg:logistic"}),
    "logistic": ("binary", {"objective": "binary:logistic"}),
    "logistic, scaled": ("binary", {"objective": "binary:logistic", "scale_pos_weight": 3}),
    "logistic, two labels": ("two binaries", {"objective": "binary:logistic"}),
    "logitraw": ("binary", {"objective": "binary:logitraw"}),
    "hinge": ("binary", {"objective": "binary:hinge"}),
    "pseudo-Huber": ("real", {"objective": "reg:pseudohubererror", "huber_slope": 2}),
    "absolute": ("real", {"objective": "reg:absoluteerror"}),
    "absolute, two targets": ("two reals", {"objective": "reg:absoluteerror"}),
    "quantile": ("real", {"objective": "reg:quantileerror", "quantile_alpha": 0.8}),
    "quantiles": ("real", {"objective": "reg:quantileerror", "quantile_alpha": LEVELS}),
    "expectile": ("real", {"objective": "reg:expectileerror", "expectile_alpha": 0.8}),
    "expectiles": ("real", {"objective": "reg:expectileerror", "expectile_alpha": LEVELS}),
    "Poisson": ("count", {"objective": "count:poisson"}),
    "Poisson, short steps": ("count", {"objective": "count:poisson", "max_delta_step": 0.2}),
    "gamma": ("positive", {"objective": "reg:gamma"}),
    "Tweedie": ("count", {"objective": "reg:tweedie", "tweedie_variance_power": 1.3}),
    "softmax": ("class", {"objective": "multi:softmax", "num_class": 4}),
    "softprob": ("class", {"objective": "multi:softprob", "num_class": 4}),
    "Cox": ("censored", {"objective": "survival:cox"}),
    **{
        f"AFT, {noise}": (
            "bounds",
            {
                "objective": "survival:aft",
                "aft_loss_distribution": noise,
                "aft_loss_distribution_scale": 1.5,
                # XGBoost's metric only heeds the scale if it is named.
                "eval_metric": "aft-nloglik",
            },
        )
        for noise in ["normal", "logistic", "extreme"]
    },
    "pairwise": ("grade", {"objective": "rank:pairwise"}),
    "NDCG": ("grade", {"objective": "rank:ndcg"}),
    "NDCG, plain": (
        "grade",
        {
            "objective": "rank:ndcg",
            "ndcg_exp_gain": False,
            "lambdarank_num_pair_per_sample": 5,
            "lambdarank_normalization": False,
            "lambdarank_score_normalization": False,
        },
    ),
    "MAP": ("relevance", {"objective": "rank:map"}),
}

# Models whose trees depend on random draws, which are not XGBoost's.
RANDOM_MODELS = {
    "NDCG, drawn pairs": ("grade", {"objective": "rank:ndcg", "lambdarank_pair_method": "mean"}),
    "forest": ("binary", {"objective": "binary:logistic", "num_parallel_tree": 3, "subsample": 0.6}),
    "DART": ("real", {"booster": "dart", "rate_drop": 0.5}),
    "sampled by gradient": ("real", {"sampling_method": "gradient_based", "subsample": 0.3}),
}

# Besides each model's own metric.
METRICS = {
    "squared, two targets": ["mae", "mape", "mphe"],
    "logistic": ["error", "error@0.7", "auc", "aucpr", "ams@0", "rmse"],
    "logistic, two labels": ["error", "auc", "aucpr"],
    "gamma": ["gamma-nloglik", "rmsle", "tweedie-nloglik@1.8", "poisson-nloglik"],
    "softmax": ["merror", "auc", "aucpr"],
    "AFT, normal": ["interval-regression-accuracy"],
    "NDCG": ["ndcg-", "ndcg@3-", "ndcg@1000-", "auc"],
    "MAP": ["map", "map-", "map@3", "map@3-", "pre", "pre@3", "aucpr"],
}


def table(kind, weighted):
    """Features with six values each and some missing, and the arguments of a DMatrix with such labels."""
    random = np.random.default_rng(5)
    features = random.integers(0, 6, (ROWS, 5)).astype(np.float32)
    score = (features[:, 0] - 2.5) * 0.5 + np.sin(features[:, 1] * features[:, 2]) + random.normal(size=ROWS)
    other = features[:, 3] - 2 + random.normal(size=ROWS)
    features[random.random(features.shape) < 0.05] = np.nan
    time = np.round(np.exp(score / 2) + 0.1, 1)
    grade = np.clip(np.round(score), 0, 3)
    labels = {
        "real": score,
        "two reals": np.c_[score, other],
        "positive": time,
        "share": 1 / (1 + np.exp(-score)),
        "binary": score > 0.5,
        "two binaries": np.c_[score > 0.5, other > 0],
        "count": np.floor(time),
        "class": grade,
        "censored": np.where(other > 1, -time, time),
        "grade": grade,
        "relevance": score > 0.5,
    }
    if kind == "bounds":
        upper = np.where(other > 2, np.inf, np.where(other > 0, time + 1, time))
        arguments = {"label_lower_bound": np.where(other < -2, 0, time), "label_upper_bound": upper}
    else:
        arguments = {"label": labels[kind].astype(np.float32)}
    if kind in ("grade", "relevance"):
        arguments["group"] = QUERIES
    if weighted:
        arguments["weight"] = random.uniform(0.5, 2, len(arguments.get("group", score)))
    return features, arguments


def train(library, model, weighted, **more):
    """The booster, its rows, and the last value of each metric."""
    kind, params = (MODELS | RANDOM_MODELS)[model]
    features, arguments = table(kind, weighted)
    rows, history = library.DMatrix(features, **arguments), {}
    params = {"max_depth": 3, **params, **more}
    booster = library.train(params, rows, 3, evals=[(rows, "rows")], evals_result=history, verbose_eval=False)
    return booster, rows, {metric: values[-1] for metric, values in history["rows"].items()}


def base_score(booster):
    return json.loads(json.loads(booster.save_raw("json"))["learner"]["learner_model_param"]["base_score"])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_each_objective_has_the_intercept_and_first_trees_of_xgboost(model, weighted):
    ours, our_rows, _ = train(clboost, model, weighted)
    theirs, their_rows, _ = train(xgboost, model, weighted)
    np.testing.assert_allclose(base_score(ours), base_score(theirs), rtol=1e-5, atol=1e-6)
    for rounds in [1, 2, 3]:
        expected = theirs.predict(their_rows, output_margin=True, iteration_range=(0, rounds))
        assert len(np.unique(expected)) > 2
        found = ours.predict(our_rows, output_margin=True, iteration_range=(0, rounds))
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("model", MODELS | RANDOM_MODELS)
def test_xgboost_loads_each_kind_of_model_and_predicts_the_same(model):
    ours, rows, _ = train(clboost, model, weighted=True)
    theirs = xgboost.Booster(model_file=ours.save_raw("ubj"))
    their_rows = xgboost.DMatrix(table("real", False)[0])
    for output_margin in [False, True]:
        expected = theirs.predict(their_rows, output_margin=output_margin)
        np.testing.assert_allclose(
            ours.predict(rows, output_margin=output_margin), expected, rtol=1e-5, atol=1e-6
        )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("model", [*MODELS, "NDCG, drawn pairs"])
def test_each_metric_has_the_name_and_value_of_xgboost(model, weighted):
    kind, params = (MODELS | RANDOM_MODELS)[model]
    features, arguments = table(kind, weighted)
    for more in [{}, *({"eval_metric": metric} for metric in METRICS.get(model, []))]:
        ours, _, found = train(clboost, model, weighted, **more)
        theirs = xgboost.Booster(params | more, model_file=ours.save_raw("ubj"))
        name, value = theirs.eval(xgboost.DMatrix(features, **arguments), "rows").split("rows-")[1].split(":")
        assert list(found) == [name]
        # XGBoost gives a query with no relevant row a weight of 1 in its NDCG's sum, and not in its divisor.
        if not (weighted and name.startswith("ndcg") and not name.endswith("-")):
            assert found[name] == pytest.approx(float(value), rel=1e-5), name


def test_ams_at_a_share_of_the_rows_has_the_value_of_xgboost():
    features, arguments = table("binary", weighted=True)
    # XGBoost cuts through tied predictions in no fixed order.
    arguments["base_margin"] = np.linspace(0, 0.1, ROWS)
    params = {"objective": "binary:logistic", "max_depth": 3, "eval_metric": "ams@0.15"}
    values = []
    for library in [clboost, xgboost]:
        rows = library.DMatrix(features, **arguments)
        values.append(float(library.train(params, rows, 3).eval(rows).split(":")[1]))
    assert values[0] == pytest.approx(values[1], rel=1e-5)
