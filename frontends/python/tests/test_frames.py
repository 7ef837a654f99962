import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clboost as xgb

pandas = pytest.importorskip("pandas")


@pytest.fixture
def booster(frame):
    return xgb.train({}, xgb.DMatrix(*frame), 6)


def both_ways(booster, frame):
    direct = booster.inplace_predict(frame)
    assert_array_equal(booster.predict(xgb.DMatrix(frame)), direct)
    return direct


def test_pandas_polars_and_pyarrow_give_the_same_model(frame, booster):
    polars, pyarrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    table = pyarrow.Table.from_pandas(frame[0])
    assert xgb.train({}, xgb.DMatrix(table, pyarrow.array(frame[1])), 6).save_raw() == booster.save_raw()
    rows = polars.from_pandas(frame[0].astype({"grade": int}))
    assert_array_equal(both_ways(booster, rows), both_ways(booster, frame[0]))
    assert booster.feature_types == ["float", "float", "c", "c", "float"]


def test_nullable_types_and_times_read_as_through_arrow():
    pyarrow = pytest.importorskip("pyarrow")
    moments = pandas.to_datetime(["2020-01-01 12:00", None, "1960-05-06 00:00"])
    frame = pandas.DataFrame(
        {
            **{kind: pandas.array([1, None, 0], kind) for kind in ("Int8", "UInt64", "Float32", "boolean")},
            **{kind: pandas.array(["b", None, "a"], kind) for kind in ("string", "object", "category")},
            "arrow": pandas.array([1.5, None, 2], "double[pyarrow]"),
            "boxed": pandas.array([1.5, None, 2], "object"),
            "naive": moments,
            "zoned": moments.tz_localize("Asia/Tokyo"),
            "date": moments.date,
            "span": moments - moments[0],
        }
    )
    ours, theirs = (xgb.DMatrix(source).get_data() for source in (frame, pyarrow.Table.from_pandas(frame)))
    assert_array_equal(ours.toarray(), theirs.toarray())
    assert ours.getnnz(axis=1).tolist() == [13, 0, 13]


def test_columns_are_matched_by_name_and_categories_by_value(frame, booster):
    X = frame[0]
    towns = pandas.Categorical(X["town"], ["Zürich", "unused", "Pune", "Oslo", "Lima", "Accra"])
    other = X.assign(extra=1, town=towns, grade=X["grade"].astype(int)).iloc[:, ::-1]
    assert_array_equal(both_ways(booster, other), both_ways(booster, X))
    one_town = (X["town"] == "Pune").to_numpy()
    assert_array_equal(both_ways(booster, X[one_town]), both_ways(booster, X)[one_town])


def test_an_evaluation_frame_is_matched_likewise(frame):
    X, y = frame
    sets = [(xgb.DMatrix(X, y), "same"), (xgb.DMatrix(X.astype({"grade": int}).iloc[:, ::-1], y), "other")]
    xgb.train({}, sets[0][0], 3, evals=sets, evals_result=(scores := {}), verbose_eval=False)
    assert scores["same"] == scores["other"]


def test_an_unseen_category_takes_the_no_branch_of_each_split():
    frame = pandas.DataFrame({"town": ["a", "b"] * 5})
    booster = xgb.train({"base_score": 0}, xgb.DMatrix(frame, [0, 1] * 5), 1)
    nodes = booster.trees_to_dataframe().set_index("ID")
    assert_allclose(both_ways(booster, pandas.DataFrame({"town": ["new"]})), nodes.Gain[nodes.No["0-0"]])


def test_a_missing_column_is_named_unless_validation_is_off(frame, booster):
    renamed = frame[0].rename(columns={"town": "city"})
    with pytest.raises(xgb.XGBoostError, match="town"):
        booster.inplace_predict(renamed)
    assert_array_equal(
        booster.inplace_predict(renamed, validate_features=False), both_ways(booster, frame[0])
    )


def test_a_missing_marker_spares_the_category_with_that_code():
    frame = pandas.DataFrame({"number": [0, 1], "text": ["a", "b"]})
    assert xgb.DMatrix(frame, missing=0).num_nonmissing() == 3


def test_a_frame_may_change_afterwards(frame, booster):
    X = frame[0].iloc[:, ::-1].copy()
    expected, data = booster.inplace_predict(X), xgb.DMatrix(X)
    X.loc[:, "size"] = 9.0
    X.iloc[0, 3] = 100
    assert_array_equal(booster.predict(data), expected)


def test_a_frame_with_no_rows_has_no_predictions(frame, booster):
    assert both_ways(booster, frame[0][:0]).shape == (0,)


def test_a_lightgbm_model_reads_frames_as_lightgbm_does(frame):
    lightgbm = pytest.importorskip("lightgbm")
    X = frame[0].astype({"town": "category"}).assign(size=1 + frame[0]["size"] * 1e-9)
    theirs = lightgbm.train({"verbose": -1, "min_data_per_group": 5}, lightgbm.Dataset(X, frame[1]), 5)
    ours = xgb.Booster(model_file=theirs.model_to_string().encode())
    assert_allclose(both_ways(ours, X), theirs.predict(X), rtol=1e-5)


def test_pandas_needs_no_pyarrow(python):
    script = """import sys; sys.modules["pyarrow"] = None
import clboost, pandas
print(clboost.DMatrix(pandas.DataFrame({"a": ["x", None], "b": [1, 2]})).num_nonmissing())"""
    assert python(script) == "3"
