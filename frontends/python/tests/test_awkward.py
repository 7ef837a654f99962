"""Awkward data gives a sound model or an error that names the cause."""

import numpy as np
import pandas as pd
import pytest

import clboost

X = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)
SIGN = np.sign(X[:, 0])


def fit(rows, labels, objective="reg:squarederror", **fields):
    """The predictions for the training rows, from a model that was saved and loaded."""
    data, log = clboost.DMatrix(rows, labels, **fields), {}
    params = {"objective": objective, "device": "cpu"}
    saved = clboost.train(params, data, 40, evals=[(data, "own")], evals_result=log, verbose_eval=0).save_raw(
        "json"
    )
    assert b"NaN" not in saved
    assert np.isfinite(list(log["own"].values())).all()
    return clboost.Booster(model_file=saved).predict(data)


@pytest.mark.parametrize("size", [np.inf, 3e38, 1e-42, 1e-45])
def test_values_of_any_size_are_split_by_their_sign(size):
    np.testing.assert_allclose(fit(np.sign(X) * np.float32(size), SIGN), SIGN, rtol=1e-3)


@pytest.mark.parametrize("rows", [0 * X + 7, np.nan * X, 0 * X])
def test_columns_that_are_constant_missing_or_zeros_of_both_signs_give_the_mean(rows):
    np.testing.assert_allclose(fit(rows, SIGN), SIGN.mean(), atol=1e-6)


def test_one_row_gives_its_label():
    assert fit(X[:1], [2.5]) == [2.5]


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("objective", ["binary:logistic", "binary:hinge", "count:poisson", "reg:tweedie"])
def test_a_single_class_is_predicted(objective, label):
    np.testing.assert_allclose(fit(X, 0 * SIGN + label, objective), label, atol=1e-5)


def test_labels_near_the_limit_of_single_precision_are_fitted():
    labels = np.float32(3e38) * np.sign(X[:, 0] - np.median(X[:, 0]))
    np.testing.assert_allclose(fit(X, labels), labels, rtol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"rows": X[:0], "labels": []}, "no rows"),
        ({"weight": 0 * SIGN}, "all weights are zero"),
        ({"weight": 0 * SIGN + 3e38, "labels": 4 * SIGN}, "base score overflows"),
        ({"labels": np.where(X[:, 0] > 1, -3e38, 3e38)}, "has the gradient inf"),
        ({"rows": pd.DataFrame(X, columns=list("aab"))}, 'two columns are named "a"'),
        ({"rows": 0 * X - 1, "feature_types": "c"}, "has the value -1"),
        ({"rows": 0 * X + 0.5, "feature_types": "c"}, "has the value 0.5"),
        ({"rows": 0 * X + 1e9, "feature_types": "c"}, "category code 1000000000"),
    ],
)
def test_what_cannot_be_fitted_is_refused(arguments, cause):
    with pytest.raises(clboost.XGBoostError, match=cause):
        fit(**{"rows": X, "labels": SIGN} | arguments)
