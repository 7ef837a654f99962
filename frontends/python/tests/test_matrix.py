import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clboost as xgb

LARGE = (1_100_000, 2)


def cells(matrix):
    return matrix.get_data().toarray()


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4", ">f8", "g", "i1", "u2", "i4", "u8", "?", "O"])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, lambda a: a[::-2, 1:]])
def test_any_numeric_array_is_read_as_its_values(dtype, layout):
    array = layout((np.arange(24).reshape(6, 4) % 5).astype(dtype))
    assert_array_equal(cells(xgb.DMatrix(array)), array.astype(float))


def test_unaligned_and_masked_arrays_and_lists_are_read():
    unaligned = np.frombuffer(b"\0" + np.arange(4, dtype="f4").tobytes(), "f4", offset=1).reshape(2, 2)
    assert_array_equal(cells(xgb.DMatrix(unaligned)), [[0, 1], [2, 3]])
    assert xgb.DMatrix(np.ma.masked_equal([[1, 2], [2, 3]], 2)).num_nonmissing() == 2
    assert xgb.DMatrix([[1, None], [np.nan, 4]]).num_nonmissing() == 2
    assert xgb.DMatrix([[1, -9], [-9, -9]], missing=-9).num_nonmissing() == 1


@pytest.mark.parametrize("kind", ["csr_matrix", "csc_array", "coo_matrix", "lil_array"])
def test_an_absent_sparse_entry_is_missing(kind, rows, booster):
    sparse = getattr(pytest.importorskip("scipy.sparse"), kind)(np.nan_to_num(rows[0]))
    assert_array_equal(booster.predict(xgb.DMatrix(sparse)), booster.inplace_predict(rows[0]))


def test_a_tensor_is_copied_through_the_host(rows, booster):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(rows[0], requires_grad=True)
    assert_array_equal(booster.inplace_predict(tensor), booster.inplace_predict(rows[0]))


def test_a_small_array_and_labels_may_change_afterwards(rows, booster):
    X, y = rows[0].copy(), rows[1].astype("f4")
    data = xgb.DMatrix(X, y)
    X[:], y[:] = 0, 0
    assert xgb.train({"max_depth": 3}, data, 8).save_raw() == booster.save_raw()


@pytest.mark.parametrize("view", [lambda X: X, lambda X: X[:-1], memoryview])
def test_a_large_array_is_read_in_place_and_a_change_to_it_is_an_error(view):
    X = np.zeros(LARGE, "f4")
    booster = xgb.train({}, xgb.DMatrix(X[:9], np.arange(9)), 1)
    data = xgb.DMatrix(view(X), np.zeros(len(view(X))))
    booster.predict(data)
    X[777_777, 1] = 1
    for use in booster.predict, booster.eval, lambda data: data.slice([0]), lambda data: xgb.train({}, data):
        with pytest.raises(xgb.XGBoostError, match="has changed"):
            use(data)


def test_a_change_right_after_making_a_matrix_stops_training_and_leaves_the_booster_as_it_was():
    X = np.zeros(LARGE, "f4")
    booster = xgb.train({}, xgb.DMatrix(X[:9], np.arange(9)), 1)
    before, data = booster.save_raw(), xgb.DMatrix(X, np.ones(len(X)))
    X[-1, -1] = 1
    for use in (lambda: booster.update(data, 1),) * 2 + (lambda: xgb.train({}, data, 10**9),):
        with pytest.raises(xgb.XGBoostError, match="has changed"):
            use()
    assert booster.save_raw() == before


@pytest.mark.parametrize(("dtype", "order"), [("f4", "C"), ("f8", "C"), ("f4", "F"), (">f4", "C")])
def test_many_labels_are_copied_whole(dtype, order):
    y = np.arange(3 * 999_999).reshape(-1, 3).astype(dtype, order)
    data, wanted = xgb.DMatrix(np.zeros((len(y), 1), "f4"), y), y.copy()
    y[:] = 0
    assert_array_equal(data.get_label(), wanted)


def test_a_large_array_that_was_converted_may_change():
    X = np.zeros(LARGE, "i4")
    data = xgb.DMatrix(X)
    X[0, 0] = 1
    assert_array_equal(cells(data.slice([0])), [[0, 0]])


def test_fields_come_back_as_they_were_set():
    data = xgb.DMatrix(
        np.ones((4, 2)), [[1, 2]] * 4, weight=[5, 6], qid=[3, 3, 3, 8], feature_names=["a", "b"]
    )
    assert_array_equal(data.get_label(), [[1, 2]] * 4)
    assert_array_equal(data.get_weight(), [5, 6])
    assert_array_equal(data.get_uint_info("group_ptr"), [0, 3, 4])
    data.set_group([2, 2])
    data.set_float_info("label_lower_bound", [1, 2, 3, 4])
    data.set_weight([])
    data.feature_types = ["q", "c"]
    assert_array_equal(data.get_group(), [2, 2])
    assert_array_equal(data.get_float_info("label_lower_bound"), [1, 2, 3, 4])
    assert (data.get_weight().size, data.feature_names, data.feature_types) == (0, ["a", "b"], ["q", "c"])


def test_a_slice_keeps_labels_and_names():
    data = xgb.DMatrix([[1], [2], [3]], [10, 20, 30], feature_names=["a"]).slice([2, 0])
    assert (cells(data).tolist(), data.get_label().tolist(), data.feature_names) == (
        [[3], [1]],
        [30, 10],
        ["a"],
    )


def test_new_labels_reach_a_booster_in_training(rows, data):
    booster = xgb.Booster({"base_score": 0, "eta": 1, "lambda": 0})
    booster.update(data, 0)
    data.set_label(booster.predict(data) + 5)
    booster.update(data, 1)
    np.testing.assert_allclose(booster.predict(data), data.get_label(), atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": np.ones(3)}, "reshape"),
        ({"data": np.ones((3, 2), complex)}, "no real numbers"),
        ({"data": [["a", "b"]]}, "data frame"),
        ({"label": [1, 2]}, "2 labels for 3 rows"),
        ({"label": [1, np.nan, 2]}, "row 1"),
        ({"label": ["a", "b", "c"]}, "`label` must hold numbers"),
        ({"weight": [1, 1, -1]}, "row 2"),
        ({"qid": [2, 1, 3]}, "sort the rows"),
        ({"group": [4, -1]}, "cannot hold -1"),
        ({"feature_names": ["a"]}, "1 entries for 2 columns"),
        ({"feature_names": ["a", "a"]}, "two columns"),
        ({"feature_types": ["q", "text"]}, "'text'"),
    ],
)
def test_bad_data_is_refused_with_its_cause(arguments, message):
    with pytest.raises(xgb.XGBoostError, match=message):
        xgb.DMatrix(**{"data": np.ones((3, 2))} | arguments)


def test_a_refused_field_changes_nothing(data):
    before = data.get_label()
    with pytest.raises(xgb.XGBoostError):
        data.set_info(label=before + 1, weight=[1])
    assert_array_equal(data.get_label(), before)


@pytest.mark.parametrize(
    ("name", "query", "text"),
    [
        ("a.txt", "?format=libsvm", "7 0:1 1:2\n8 0:3 1:4\n"),
        ("a.csv", "?format=csv&label_column=1", "1,7,2\n3,8,4\n"),
        ("a.csv", "?label_column=y", "a,y,b\n1,7,2\n3,8,4\n"),
    ],
)
def test_a_path_is_read(tmp_path, name, query, text):
    (tmp_path / name).write_text(text)
    data = xgb.DMatrix(f"{tmp_path / name}{query}")
    assert (cells(data).tolist(), data.get_label().tolist()) == ([[1, 2], [3, 4]], [7, 8])


def test_a_missing_file_is_both_kinds_of_error(tmp_path):
    for kind in FileNotFoundError, xgb.XGBoostError:
        with pytest.raises(kind, match="absent"):
            xgb.DMatrix(tmp_path / "absent.csv")


def test_a_quantile_matrix_lends_its_max_bin(rows):
    data = xgb.QuantileDMatrix(*rows, max_bin=4)
    assert xgb.train({}, data).save_raw() == xgb.train({"max_bin": 4}, xgb.DMatrix(*rows)).save_raw()
    assert_array_equal(data.get_quantile_cut()[0], np.arange(6) * 5)
    with pytest.raises(xgb.XGBoostError, match="max_bin"):
        xgb.train({"max_bin": 8}, data)


def test_what_is_left_out_of_a_file_gets_a_warning(tmp_path):
    (tmp_path / "rows.csv").write_text("Sales in May\n\nprice,count,size\n1,2,3\n4,5,6\n")
    with pytest.warns(UserWarning, match="took line 3 for the header"):
        assert xgb.DMatrix(tmp_path / "rows.csv").feature_names == ["price", "count", "size"]
