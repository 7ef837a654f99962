import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clboost as xgb


@pytest.mark.parametrize("name", ["model.json", "model.ubj", "model.bin"])
def test_a_saved_model_loads_with_its_attributes(booster, tmp_path, name):
    booster.set_attr(note="é", gone="x")
    booster.set_attr(gone=None)
    booster.save_model(tmp_path / name)
    loaded = xgb.Booster(model_file=tmp_path / name)
    assert (loaded.attributes(), loaded.save_raw("json")) == ({"note": "é"}, booster.save_raw("json"))


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_has_the_parameters_and_its_own_trees(booster, data, clone):
    other = clone(booster)
    other.update(data, 8)
    assert (booster.num_boosted_rounds(), other.save_raw()) == (
        8,
        xgb.train({"max_depth": 3}, data, 9).save_raw(),
    )
    assert clone(xgb.Booster({"eta": 0.5})).save_config() == xgb.Booster({"eta": 0.5}).save_config()


def test_a_pickle_loads_where_its_device_is_absent(booster, rows):
    state = booster.__getstate__()
    state["_native"][1].append(("device", "gpu:99"))
    loaded = xgb.Booster.__new__(xgb.Booster)
    with pytest.warns(UserWarning, match="gpu:99"):
        loaded.__setstate__(state)
    assert_array_equal(loaded.inplace_predict(rows[0]), booster.inplace_predict(rows[0]))


def test_slices_hold_their_rounds(booster, data):
    assert_array_equal(booster[2:5].predict(data), booster.predict(data, iteration_range=(2, 5)))
    assert booster[1::3].get_dump() == booster.get_dump()[1::3]
    assert [part.get_dump()[0] for part in booster] == booster.get_dump()
    with pytest.raises(IndexError):
        booster[:9]


@pytest.mark.parametrize("params", [{}, {"num_class": 3}, {"num_class": 3, "objective": "multi:softprob"}])
@pytest.mark.parametrize("options", [{}, {"predict_type": "margin"}, {"iteration_range": (1, 3)}])
def test_one_row_alone_gets_its_answer_in_a_batch(rows, params, options):
    X = rows[0]
    booster = xgb.train(params, xgb.DMatrix(X, np.digitize(rows[1], [-1, 1])), 4)
    booster.best_iteration = 1
    whole = booster.inplace_predict(X, **options)
    for row in X[3:4], X[3:4].astype(float), np.asfortranarray(X)[3:4], X[3:4].tolist():
        assert_array_equal(booster.inplace_predict(row, **options), whole[3:4], strict=True)


def test_a_prediction_follows_the_model_as_it_changes(booster, data, rows):
    row, before = rows[0][:1], booster.save_raw()
    first = booster.inplace_predict(row)
    booster.update(data, 8)
    assert (
        booster.inplace_predict(row)
        == xgb.Booster(model_file=booster.save_raw()).inplace_predict(row)
        != first
    )
    booster.load_model(before)
    assert booster.inplace_predict(row) == booster.predict(data)[0] == first


def test_threads_share_a_booster(booster, rows):
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(booster.inplace_predict, np.array_split(rows[0], 300)))
    assert_array_equal(np.concatenate(parts), booster.inplace_predict(rows[0]))


def test_a_base_margin_replaces_the_base_score(booster, rows):
    X, y = rows
    given = booster.inplace_predict(X, base_margin=y)
    assert_array_equal(booster.predict(xgb.DMatrix(X, base_margin=y)), given)
    assert_allclose(given - booster.inplace_predict(X), y - y.mean(), atol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b, X: b.inplace_predict(X[:1, :4]), "4 columns"),
        (lambda b, X: b.inplace_predict(X, iteration_range=(0, 9)), "8"),
        (lambda b, X: b.inplace_predict(X, iteration_range=(-1, 2)), "iteration_range"),
        (lambda b, X: b.inplace_predict(X, base_margin=[1]), "base margin"),
        (lambda b, X: b.inplace_predict(X[:1], predict_type="odds"), "predict_type"),
        (lambda b, X: b.load_model(b"{"), "."),
        (lambda b, X: xgb.Booster().inplace_predict(X), "no model"),
    ],
)
def test_a_bad_request_is_an_ordinary_error(booster, rows, call, message):
    with pytest.raises(xgb.XGBoostError, match=message) as caught:
        call(booster, rows[0])
    assert pickle.loads(pickle.dumps(caught.value)).args == caught.value.args


def test_a_feature_map_names_the_columns(booster, tmp_path):
    (tmp_path / "map").write_text("".join(f"{at}\tcolumn{at}\tq\n" for at in range(5)))
    booster.dump_model(tmp_path / "dump", tmp_path / "map", dump_format="json")
    assert json.loads((tmp_path / "dump").read_text())[0]["split"] == "column0"
    assert booster.get_fscore(tmp_path / "map")["column0"] == booster.get_fscore()["f0"]


def test_interventional_values_start_from_the_background(booster, rows):
    values, bias = xgb.interpret.shap_values(booster, rows[0][:5], X_background=rows[0][50:70])
    assert_allclose(bias, booster.inplace_predict(rows[0][50:70]).mean(), atol=1e-5)
    assert_allclose(values.sum(axis=1) + bias, booster.inplace_predict(rows[0][:5]), atol=1e-5)


def test_the_importance_plot_shows_the_greatest_on_top(booster):
    pytest.importorskip("matplotlib").use("agg")
    axes, scores = xgb.plot_importance(booster, max_num_features=2), booster.get_score()
    assert [bar.get_width() for bar in axes.patches] == sorted(scores.values())[-2:]
    assert scores[axes.get_yticklabels()[-1].get_text()] == max(scores.values())


def test_a_graph_takes_its_style(booster):
    pytest.importorskip("graphviz")
    source = xgb.to_graphviz(booster, tree_idx=1, rankdir="LR", yes_color="#123456").source
    assert "LR" in source
    assert "#123456" in source
    assert source.count("leaf=") == booster.get_dump()[1].count("leaf=")


def test_a_tree_is_drawn(booster):
    pytest.importorskip("matplotlib").use("agg")
    graphviz = pytest.importorskip("graphviz")
    try:
        assert xgb.plot_tree(booster).images[0].get_array().std() > 0
    except graphviz.ExecutableNotFound:
        pytest.skip("Graphviz is not installed")
