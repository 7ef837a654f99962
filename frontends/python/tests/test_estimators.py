import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clboost as xgb

pytest.importorskip("sklearn")
from sklearn.base import clone
from sklearn.metrics import mean_absolute_error, ndcg_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

# The checks allow less than one rounding error of single precision, and their 15 rows make many splits tie.
ROUNDING = "a gradient times its weight is rounded once, and the gradients of repeated rows one by one"
EXCUSED = {f"check_sample_weight_equivalence_on_{kind}_data": ROUNDING for kind in ("dense", "sparse")}
ESTIMATORS = [xgb.Classifier(n_estimators=10), xgb.Regressor(n_estimators=10)]


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=lambda _: EXCUSED)
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


def test_weights_equal_repeated_rows_but_for_rounding(rows):
    X, y, weights = rows[0][:200], rows[1][:200], np.arange(200) % 4
    weighted = xgb.Regressor(n_estimators=3, max_depth=2).fit(X, y, sample_weight=weights)
    repeated = xgb.Regressor(n_estimators=3, max_depth=2).fit(X.repeat(weights, 0), y.repeat(weights))
    assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-5)


@pytest.mark.parametrize(
    "classes",
    [[0, 1], [False, True], [-1, 1], [1.0, 2.0, 7.0], ["no", "oui", "ü"], np.array(["10", "9"], object)],
)
def test_labels_of_any_type_come_back_also_from_a_file(rows, tmp_path, classes):
    X, classes = rows[0], np.array(classes)
    y = classes[np.digitize(np.nan_to_num(X[:, 0]), [0, 1][: len(classes) - 1])]
    fitted = xgb.Classifier(n_estimators=20).fit(X, y, eval_set=[(X[:50], y[:50])], verbose=False)
    assert (fitted.predict(X) == y).mean() > 0.98
    fitted.save_model(tmp_path / "model.json")
    loaded = xgb.Classifier()
    loaded.load_model(tmp_path / "model.json")
    assert repr(loaded.predict(X).tolist()) == repr(fitted.predict(X).tolist())
    assert_array_equal(classes[loaded.predict_proba(X).argmax(axis=1)], fitted.predict(X))
    with pytest.raises(TypeError, match="classifier"):
        xgb.Regressor().load_model(tmp_path / "model.json")


@pytest.mark.parametrize("objective", ["binary:logitraw", "multi:softmax", "multi:softprob", "binary:hinge"])
def test_every_classifying_objective_gives_probabilities(rows, objective):
    X, y = rows[0], rows[1] > 0
    fitted = xgb.Classifier(n_estimators=20, objective=objective).fit(X, y)
    chances = fitted.predict_proba(X)
    assert_allclose(chances.sum(axis=1), 1, atol=1e-6)
    assert chances.min() >= 0
    assert fitted.score(X, y) == (chances.argmax(axis=1) == y).mean() > 0.9


def test_an_evaluation_label_must_be_a_class(rows):
    with pytest.raises(xgb.XGBoostError, match="'c' is none"):
        xgb.Classifier().fit(rows[0][:2], ["a", "b"], eval_set=[(rows[0][:1], ["c"])])


def test_training_on_keeps_classes_that_the_new_rows_lack(rows):
    X, y = rows[0], np.digitize(rows[1], [-1, 1]) * 10
    first = xgb.Classifier(n_estimators=5).fit(X, y)
    second = xgb.Classifier(n_estimators=1).fit(X[y > 0], y[y > 0], xgb_model=first)
    assert (second.classes_.tolist(), second.get_booster().num_boosted_rounds()) == ([0, 10, 20], 6)
    assert second.score(X, y) > 0.8


def test_predictions_stop_at_the_best_round(rows):
    X, y = rows
    estimator = xgb.Regressor(learning_rate=1, early_stopping_rounds=3, eval_metric=mean_absolute_error)
    estimator.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False)
    scores = estimator.evals_result()["validation_0"]["mean_absolute_error"]
    assert mean_absolute_error(y[200:], estimator.predict(X[200:])) == pytest.approx(min(scores))
    assert estimator.apply(X).shape == (400, np.argmin(scores) + 1)
    assert estimator.predict(X[:1]) == pickle.loads(pickle.dumps(estimator)).predict(X)[0]


def test_a_callable_objective_gets_the_weights(rows):
    def objective(y, margins, sample_weight):
        return (margins - y) * sample_weight, sample_weight

    weights = np.arange(400) % 3
    custom, built_in = (
        xgb.Regressor(n_estimators=3, base_score=0, objective=one).fit(*rows, sample_weight=weights)
        for one in (objective, "reg:squarederror")
    )
    assert_array_equal(custom.predict(rows[0]), built_in.predict(rows[0]))


def test_other_parameters_and_subclasses_survive_cloning(rows):
    class Mine(xgb.Regressor):
        def __init__(self, flavour="plain", **kwargs):
            super().__init__(**kwargs)
            self.flavour = flavour

    twin = clone(Mine("hot", max_depth=2, num_leaves=9).set_params(num_leaves=3, n_estimators=1))
    assert (twin.flavour, twin.max_depth, twin.get_params()["num_leaves"]) == ("hot", 2, 3)
    assert twin.fit(*rows).get_booster().get_dump()[0].count("leaf") == 3
    assert repr(xgb.Regressor(max_depth=2)) == "Regressor(max_depth=2)"


def test_a_search_in_two_processes_equals_one_in_this(rows):
    pipeline = make_pipeline(StandardScaler(), xgb.XGBRegressor(n_estimators=5))
    grid = {"xgbregressor__max_depth": [1, 4], "xgbregressor__min_data_in_leaf": [1, 30]}
    one, two = (GridSearchCV(pipeline, grid, cv=2, n_jobs=jobs).fit(*rows) for jobs in (1, 2))
    assert_array_equal(one.cv_results_["mean_test_score"], two.cv_results_["mean_test_score"])
    assert len(set(one.cv_results_["mean_test_score"])) > 2


def test_importances_are_shares_of_the_chosen_kind(frame):
    fitted = xgb.Regressor(n_estimators=3, importance_type="total_gain").fit(*frame)
    assert fitted.feature_names_in_[fitted.feature_importances_.argmax()] == "town"
    assert fitted.feature_importances_.sum() == pytest.approx(1)


def test_a_ranker_takes_queries_in_three_ways(rows):
    pandas = pytest.importorskip("pandas")
    X, y, qid = pandas.DataFrame(rows[0]), np.digitize(rows[1], [0, 1]), np.arange(400) // 20
    ways = [(X, {"qid": qid}), (X, {"group": [20] * 20}), (X.assign(qid=qid), {})]
    rankers = [xgb.Ranker(n_estimators=5, eval_metric="ndcg").fit(X, y, **queries) for X, queries in ways]
    assert len({bytes(ranker.get_booster().save_raw()) for ranker in rankers}) == 1
    expected = ndcg_score((2**y - 1).reshape(20, 20), rankers[0].predict(X).reshape(20, 20))
    assert rankers[0].score(X.assign(qid=qid), y) == pytest.approx(expected, abs=0.01)
    with pytest.raises(xgb.XGBoostError, match="queries"):
        xgb.Ranker().fit(X, y)


def test_a_forest_is_one_round_of_many_trees(rows):
    forest = clone(xgb.XGBRFClassifier(n_estimators=7)).fit(rows[0], rows[1] > 0)
    assert (forest.get_booster().num_boosted_rounds(), len(set(forest.get_booster().get_dump()))) == (1, 7)
