"""clboost answers from XGBoost's and LightGBM's models as they do themselves."""

import numpy as np
import pytest
import shap
import xgboost as xgb
from numpy.testing import assert_allclose, assert_array_equal
from peer_models import LIGHTGBM, XGBOOST, numbers, train_lightgbm, train_xgboost
from scipy import sparse

import clboost
import clboost.interpret

DEVICES = [device["id"] for device in clboost.devices()]


@pytest.fixture(params=DEVICES)
def load(request, tmp_path):
    def load(booster):
        path = tmp_path / ("model.ubj" if isinstance(booster, xgb.Booster) else "model.txt")
        booster.save_model(path)
        return clboost.Booster({"device": request.param}, model_file=path)

    return load


def assert_close(ours, theirs, tolerance):
    assert_allclose(
        ours.ravel(),
        theirs.ravel(),
        rtol=0,
        atol=tolerance * max(np.abs(theirs).max(), 1),
    )


@pytest.mark.parametrize("name", XGBOOST)
def test_predictions_and_explanations_are_xgboosts(name, load):
    trained = train_xgboost(name)
    model = load(trained.booster)
    ours, theirs = (library.DMatrix(trained.rows, enable_categorical=True) for library in (clboost, xgb))
    kinds = [
        {},
        {"output_margin": True},
        {"iteration_range": (1, 3)},
        {"pred_leaf": True},
    ]
    kinds += [{"pred_contribs": True}, {"pred_interactions": True}]
    if not name.startswith("vector"):
        kinds += [{kind: True, "approx_contribs": True} for kind in ["pred_contribs", "pred_interactions"]]
    for kind in kinds:
        assert_close(model.predict(ours, **kind), trained.booster.predict(theirs, **kind), 1e-5)


@pytest.mark.parametrize("name", LIGHTGBM)
def test_predictions_and_explanations_are_lightgbms(name, load):
    trained = train_lightgbm(name)
    model, rows = (
        load(trained.booster),
        clboost.DMatrix(trained.rows, enable_categorical=True),
    )
    kinds = [
        ({}, {}),
        ({"output_margin": True}, {"raw_score": True}),
        ({"pred_leaf": True},) * 2,
    ]
    if name != "linear":
        kinds.append(({"pred_contribs": True}, {"pred_contrib": True}))
    for ours, theirs in kinds:
        assert_close(
            model.predict(rows, **ours),
            trained.booster.predict(trained.rows, **theirs),
            1e-5,
        )


def test_doubles_on_and_beside_lightgbms_thresholds_reach_its_leaves(load):
    booster = train_lightgbm("regression").booster
    splits = booster.trees_to_dataframe().dropna(subset="threshold")
    edges = splits["threshold"].to_numpy(float)
    near = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
    rows = np.random.default_rng(3).choice(near, (5000, booster.num_feature()))
    leaves = booster.predict(rows, pred_leaf=True)
    assert (leaves != booster.predict(rows.astype(np.float32), pred_leaf=True)).any()
    assert_array_equal(load(booster).predict(clboost.DMatrix(rows), pred_leaf=True), leaves)


def test_an_absent_entry_is_missing_to_xgboost_and_zero_to_lightgbm(load):
    rows = sparse.csr_matrix(np.nan_to_num(numbers(missing=0.4)[0]))
    theirs = train_xgboost("squared").booster
    contributions = theirs.predict(xgb.DMatrix(rows), pred_contribs=True)
    assert_close(
        load(theirs).predict(clboost.DMatrix(rows), pred_contribs=True),
        contributions,
        1e-5,
    )
    theirs = train_lightgbm("regression").booster
    contributions = theirs.predict(rows, pred_contrib=True).toarray()
    assert_close(
        load(theirs).predict(clboost.DMatrix(rows), pred_contribs=True),
        contributions,
        1e-5,
    )


def test_values_against_background_rows_are_the_shap_packages(load):
    booster, (rows, _) = train_xgboost("squared").booster, numbers(missing=0)
    theirs = shap.TreeExplainer(booster, rows[:40], feature_perturbation="interventional")
    values, bias = clboost.interpret.shap_values(load(booster), rows[40:], X_background=rows[:40])
    assert_close(values, theirs.shap_values(rows[40:]), 1e-5)
    assert_allclose(bias, theirs.expected_value, atol=1e-5)
