"""The same calls go to XGBoost and to clboost."""

import inspect
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import clboost

pytestmark = pytest.mark.usefixtures("xgboost")


def parameters(function):
    listed = inspect.signature(function).parameters.values()
    return [(one.name, one.kind, "" if callable(one.default) else repr(one.default)) for one in listed]


def differences(path, theirs, ours):
    """The public names below `path` that are absent or take other arguments."""
    if inspect.ismodule(theirs) or inspect.isclass(theirs):
        names = getattr(theirs, "__all__", None) or [name for name in dir(theirs) if name[0] != "_"]
        for name in [*names, *["__init__"] * inspect.isclass(theirs)]:
            if not hasattr(ours, name):
                yield f"{path}.{name}"
            elif name not in ("collective", "set_fit_request"):
                yield from differences(f"{path}.{name}", getattr(theirs, name), getattr(ours, name))
    elif inspect.isfunction(theirs) and inspect.isfunction(ours):
        wanted, given = parameters(theirs), parameters(ours)
        if wanted[-1:] and wanted[-1][0] == "kwargs":
            given = [one for one in given if one in wanted]
            wanted, given = sorted(wanted), sorted(given)
        if wanted != given:
            yield path


def test_every_difference_in_names_and_signatures_is_documented(xgboost, root):
    found = [*differences("", xgboost, clboost), *differences("", xgboost.callback, clboost.callback)]
    page = (root / "docs/from-xgboost.md").read_text("utf-8")
    listed = set(re.findall(r"`(?:\w+\.)*(\w+)`", page.split("## Absent")[1].split("\n## ")[0]))
    assert {path.split(".")[-1] for path in found} - listed == set(), found
    assert ".DMatrix.save_binary" in found


@pytest.fixture
def coarse():
    """So few distinct values that both libraries find the same bins."""
    random = np.random.default_rng(2)
    X = random.integers(0, 12, (600, 4)).astype("f4")
    return X, X[:, 0] + X[:, 1] * (X[:, 2] > 5) + random.normal(size=600)


@pytest.mark.parametrize(
    ("params", "labels"),
    [
        ({}, lambda y: y),
        ({"objective": "binary:logistic", "num_parallel_tree": 2}, lambda y: y > 8),
        ({"objective": "multi:softprob", "num_class": 3}, lambda y: np.digitize(y, [5, 10])),
        ({"objective": "multi:softmax", "num_class": 3}, lambda y: np.digitize(y, [5, 10])),
        ({}, lambda y: np.column_stack([y, -y])),
    ],
)
def test_every_kind_of_prediction_has_xgboosts_shape_and_values(xgboost, coarse, params, labels):
    X, y = coarse
    ours = clboost.train({"max_depth": 2, **params}, clboost.DMatrix(X, labels(y)), 3)
    theirs = ours.to_xgboost()
    kinds = [[], ["output_margin"], ["pred_leaf"], ["pred_contribs"], ["pred_interactions"]]
    for flags in [*kinds, ["pred_contribs", "approx_contribs"]]:
        for strict, rows, end in (False, 9, 0), (True, 9, 2), (False, 1, 1):
            options = dict.fromkeys(flags, True) | {"strict_shape": strict, "iteration_range": (0, end)}
            expected = theirs.predict(xgboost.DMatrix(X[:rows]), **options)
            assert_allclose(
                ours.predict(clboost.DMatrix(X[:rows]), **options), expected, atol=1e-4, strict=True
            )


def test_a_script_prints_and_returns_the_same(xgboost, coarse, capsys):
    pandas = pytest.importorskip("pandas")

    def script(xgb):
        X, y = coarse
        train, test = xgb.DMatrix(X[:400], y[:400]), xgb.DMatrix(X[400:], y[400:])
        params = {"max_depth": 2, "eval_metric": ["mae", "rmse"]}
        booster = xgb.train(params, train, 6, evals=[(train, "a"), (test, "b")], verbose_eval=4)
        folds = xgb.cv(params, train, 3, seed=4, verbose_eval=True)
        scores = pandas.DataFrame(
            {kind: booster.get_score(importance_type=kind) for kind in ("weight", "gain")}
        )
        nodes = booster.trees_to_dataframe().drop(columns=["Split", "Missing"])
        return [folds, scores, nodes], re.sub(r"(\.\d{2})\d{3}", r"\1", capsys.readouterr().out)

    (ours, our_text), (theirs, their_text) = script(clboost), script(xgboost)
    assert our_text == their_text
    for our_frame, their_frame in zip(ours, theirs, strict=True):
        pandas.testing.assert_frame_equal(our_frame, their_frame, atol=1e-3)


@pytest.mark.parametrize("params", [{}, {"objective": "binary:logistic"}, {"num_class": 2}])
def test_a_custom_objective_starts_where_xgboosts_does(xgboost, coarse, params):
    X, y = coarse[0], coarse[1] > 12

    def objective(margins, data):
        return (margins.T - data.get_label()).T, np.ones_like(margins)

    def margins(xgb):
        booster = xgb.train({"max_depth": 1, **params}, xgb.DMatrix(X, y), 2, obj=objective)
        return booster.predict(xgb.DMatrix(X), output_margin=True)

    assert_allclose(margins(clboost), margins(xgboost), atol=1e-5)


@pytest.mark.parametrize("name", ["XGBRegressor", "XGBClassifier"])
def test_an_estimator_agrees_with_xgboosts_and_converts_to_it(xgboost, coarse, name):
    X, y = coarse[0], np.digitize(coarse[1], [5, 10])
    ours, theirs = (
        getattr(library, name)(n_estimators=4, max_depth=2).fit(X, y) for library in (clboost, xgboost)
    )
    converted = ours.to_xgboost()
    assert type(converted) is type(theirs)
    assert ours.get_params().keys() == theirs.get_params().keys()
    for other in theirs, converted:
        assert_allclose(ours.predict(X), other.predict(X), atol=1e-4, strict=True)
        assert_allclose(ours.feature_importances_, other.feature_importances_, atol=1e-4)
        assert_allclose(ours.intercept_, other.intercept_, atol=1e-5)


def test_xgboosts_configuration_loads(xgboost, coarse):
    params = {"objective": "count:poisson", "max_depth": 2, "eta": 0.2}
    data = clboost.DMatrix(coarse[0], abs(coarse[1]))
    booster = clboost.Booster()
    booster.load_config(xgboost.train(params, xgboost.DMatrix(coarse[0], abs(coarse[1])), 1).save_config())
    expected = clboost.train(params, data).predict(data)
    assert_allclose(clboost.train({}, data, xgb_model=booster).predict(data), expected, rtol=1e-4)


def test_categories_mean_the_same_to_both(xgboost, frame):
    X, y = frame[0].astype({"town": "category"}), frame[1]
    X["town"] = X["town"].cat.reorder_categories(["Pune", "Oslo", "Accra", "Zürich", "Lima"])
    ours, theirs = (library.train({}, library.DMatrix(X, y), 3) for library in (clboost, xgboost))
    loaded = clboost.Booster(model_file=theirs.save_raw())
    assert_allclose(loaded.predict(clboost.DMatrix(X)), theirs.inplace_predict(X), atol=1e-5)
    assert_allclose(ours.to_xgboost().inplace_predict(X), ours.inplace_predict(X), atol=1e-5)


def test_shap_explains_the_converted_model_as_clboost_does(rows):
    shap = pytest.importorskip("shap")
    X = rows[0][:20]
    fitted = clboost.Classifier(n_estimators=3).fit(rows[0], np.digitize(rows[1], [-1, 1]))
    ours, theirs = clboost.interpret.explanation(fitted, X), shap.TreeExplainer(fitted.to_xgboost())(X)
    for field in "values", "base_values", "data":
        assert_allclose(getattr(ours, field), getattr(theirs, field), atol=1e-4)


def test_treelite_takes_the_converted_model(rows, booster):
    treelite = pytest.importorskip("treelite")
    answers = treelite.gtil.predict(treelite.frontend.from_xgboost(booster.to_xgboost()), rows[0])
    assert_allclose(answers.ravel(), booster.inplace_predict(rows[0]), atol=1e-5)


def test_quality_on_a_real_table_is_xgboosts(xgboost, shared):
    frame = pytest.importorskip("pandas").read_parquet(shared / "data/diamonds.parquet")
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    train, test = frame.iloc[::2], frame.iloc[1::2]

    def error(library):
        fitted = library.XGBRegressor(n_estimators=30).fit(train.drop(columns="target"), train["target"])
        return np.std(fitted.predict(test.drop(columns="target")) - test["target"])

    assert error(clboost) < 1.03 * error(xgboost)
