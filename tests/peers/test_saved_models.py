"""A model that passes through clboost gives the same answers in XGBoost and LightGBM."""

import json
import os
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from numpy.testing import assert_allclose, assert_array_equal
from peer_models import LIGHTGBM, XGBOOST, frame, train_lightgbm, train_xgboost

import clboost

SHARED = os.environ.get("CLBOOST_SHARED")
PUBLIC = sorted(Path(SHARED, "models").glob("*.expected.csv")) if SHARED else []


def resave(booster, folder, source, target):
    booster.save_model(folder / f"before.{source}")
    clboost.Booster(model_file=folder / f"before.{source}").save_model(folder / f"after.{target}")
    return folder / f"after.{target}"


def matrix(rows):
    return xgb.DMatrix(rows, enable_categorical=True)


@pytest.mark.parametrize(("source", "target"), [("json", "ubj"), ("ubj", "json")])
@pytest.mark.parametrize("name", XGBOOST)
def test_xgboost_answers_the_same_from_a_resaved_model(name, source, target, tmp_path):
    trained = train_xgboost(name)
    before, rows = trained.booster, matrix(trained.rows)
    after = xgb.Booster(model_file=resave(before, tmp_path, source, target))
    for kind in [
        {},
        {"output_margin": True},
        {"pred_leaf": True},
        {"iteration_range": (1, 3)},
    ]:
        assert_array_equal(after.predict(rows, **kind), before.predict(rows, **kind))
    assert after.get_dump(with_stats=True) == before.get_dump(with_stats=True)
    assert (after.feature_names, after.feature_types) == (
        before.feature_names,
        before.feature_types,
    )
    objectives = [json.loads(model.save_config())["learner"]["objective"] for model in (after, before)]
    assert objectives[0] == objectives[1]


@pytest.mark.parametrize("name", LIGHTGBM)
def test_lightgbm_answers_the_same_from_a_resaved_model(name, tmp_path):
    trained = train_lightgbm(name)
    after = lgb.Booster(model_file=resave(trained.booster, tmp_path, "txt", "txt"))
    before = lgb.Booster(model_file=tmp_path / "before.txt")
    for kind in [{}, {"raw_score": True}, {"pred_leaf": True}]:
        assert_array_equal(after.predict(trained.rows, **kind), before.predict(trained.rows, **kind))
    assert after.dump_model() == before.dump_model()
    assert after.params == before.params


@pytest.mark.parametrize("target", ["json", "ubj"])
def test_xgboost_still_matches_categories_by_name(target, tmp_path):
    table, labels = frame(words=("é", "z", "Ab", "日本", "a", "ñu"))
    before = xgb.train({"max_depth": 4}, xgb.DMatrix(table, labels, enable_categorical=True), 4)
    after = xgb.Booster(model_file=resave(before, tmp_path, "json", target))
    assert_array_equal(after.predict(matrix(table)), before.predict(matrix(table)))

    trained = train_xgboost("frame")
    after = xgb.Booster(model_file=resave(trained.booster, tmp_path, "json", target))
    shuffled = trained.rows.copy()
    for column in ["fruit", "year"]:
        shuffled[column] = shuffled[column].cat.reorder_categories(shuffled[column].cat.categories[::-1])
    assert_array_equal(after.predict(matrix(shuffled)), trained.booster.predict(matrix(trained.rows)))


@pytest.mark.parametrize("target", ["json", "ubj"])
def test_xgboost_reads_back_any_text_in_an_attribute(target, tmp_path):
    before = train_xgboost("squared").booster.copy()
    before.set_attr(ключ='a "b" \\ C:\\users \n\t\r \b\f\x01 😀 \\u0041')
    assert xgb.Booster(model_file=resave(before, tmp_path, "ubj", target)).attributes() == before.attributes()


@pytest.mark.parametrize("name", sorted(set(XGBOOST) - {"hinge", "quantiles", "expectiles", "frame"}))
def test_lightgbm_answers_as_xgboost_did_from_a_converted_model(name, tmp_path):
    trained = train_xgboost(name)
    after = lgb.Booster(model_file=resave(trained.booster, tmp_path, "ubj", "txt"))
    rows, predictions = matrix(trained.rows), after.predict(trained.rows)
    margins = trained.booster.predict(rows, output_margin=True)
    assert_allclose(after.predict(trained.rows, raw_score=True), margins, atol=1e-5)
    predictions = predictions.argmax(axis=1) if name == "softmax" else predictions
    assert_allclose(predictions, trained.booster.predict(rows), rtol=1e-5, atol=1e-5)


UNLIKE_XGBOOST = {
    "square_root",
    "cross_entropy_lambda",
    "steep",
    "forest",
    "zero_as_missing",
    "linear",
    "frame",
}


@pytest.mark.filterwarnings("ignore:.*round")
@pytest.mark.parametrize("name", sorted(set(LIGHTGBM) - UNLIKE_XGBOOST))
def test_xgboost_answers_as_lightgbm_did_from_a_converted_model(name, tmp_path):
    trained = train_lightgbm(name)
    after = xgb.Booster(model_file=resave(trained.booster, tmp_path, "txt", "json"))
    assert_allclose(
        after.predict(matrix(trained.rows)),
        trained.booster.predict(trained.rows),
        atol=1e-5,
    )


@pytest.mark.parametrize("name", sorted(UNLIKE_XGBOOST))
def test_a_model_that_xgboost_would_answer_differently_from_is_not_converted(name, tmp_path):
    with pytest.raises(ValueError, match="cannot convert"):
        resave(train_lightgbm(name).booster, tmp_path, "txt", "json")
    assert not (tmp_path / "after.json").exists()


@pytest.mark.parametrize("language", ["text", "json", "dot"])
@pytest.mark.parametrize("name", ["logistic", "frame", "pruned", "vector_leaves", "vector_classes", "stumps"])
def test_dumps_are_xgboosts_to_the_letter(name, language, tmp_path):
    theirs = train_xgboost(name).booster
    theirs.save_model(tmp_path / "model.ubj")
    ours = clboost.Booster(model_file=tmp_path / "model.ubj")
    for with_stats in [False, True]:
        options = {"with_stats": with_stats, "dump_format": language}
        assert ours.get_dump(**options) == theirs.get_dump(**options)


@pytest.mark.parametrize("expected", PUBLIC, ids=lambda path: path.name.split(".")[0])
def test_a_public_model_gives_its_recorded_margins_after_resaving(expected, tmp_path):
    name = expected.name.split(".")[0]
    (source,) = (path for path in expected.parent.glob(f"{name}.*") if path.suffix != ".csv")
    if "gblinear" in name:
        with pytest.raises(ValueError, match="gblinear"):
            clboost.Booster(model_file=source)
        return
    copy = tmp_path / source.name
    clboost.Booster(model_file=source).save_model(copy)
    rows = np.loadtxt(expected.with_name(f"{name}.input.csv"), delimiter=",", skiprows=1, ndmin=2)
    if source.suffix == ".txt":
        margins = lgb.Booster(model_file=copy).predict(rows, raw_score=True)
    else:
        margins = xgb.Booster(model_file=copy).inplace_predict(
            rows, predict_type="margin", validate_features=False
        )
    margins = margins.reshape(len(rows), -1)
    recorded = np.loadtxt(expected, delimiter=",", skiprows=1)[:, : margins.shape[1]]
    assert_allclose(margins, recorded, rtol=1e-6, atol=1e-6)
