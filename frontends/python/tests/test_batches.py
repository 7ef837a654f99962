import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clboost as xgb


class Parts(xgb.DataIter):
    def __init__(self, X, y, size):
        super().__init__()
        self.X, self.y, self.size, self.threads = X, y, size, set()

    def reset(self):
        self.start = 0

    def next(self, input_data):
        self.threads.add(threading.get_ident())
        part = slice(self.start, self.start + self.size)
        self.start = part.stop
        if part.start >= len(self.X):
            return False
        input_data(data=self.X[part], label=self.y[part])
        return True


@pytest.mark.parametrize("kind", [xgb.DMatrix, xgb.QuantileDMatrix, xgb.ExtMemQuantileDMatrix])
@pytest.mark.parametrize("size", [7, 400])
def test_batches_give_the_model_of_the_whole(kind, size, rows, booster):
    data = kind(source := Parts(*rows, size))
    trained = xgb.train({"max_depth": 3}, data, 8, evals=[(data, "train")], verbose_eval=False)
    assert trained.save_raw() == booster.save_raw()
    assert_array_equal(trained.predict(data), booster.inplace_predict(rows[0]))
    assert source.threads == {threading.get_ident()}


def test_frames_in_batches_may_each_have_some_of_the_categories(frame):
    whole, parts = xgb.DMatrix(*frame), xgb.QuantileDMatrix(Parts(*frame, 3))
    assert xgb.train({}, parts, 3).save_raw() == xgb.train({}, whole, 3).save_raw()


def test_a_source_that_changes_is_an_error(rows):
    data = xgb.QuantileDMatrix(Parts(*rows, 100))
    rows[0][250, 0] = 77
    with pytest.raises(xgb.XGBoostError, match="batch 2 has changed"):
        xgb.train({}, data)


def test_the_exception_of_a_source_passes_through(rows):
    data = xgb.QuantileDMatrix(source := Parts(*rows, 100))
    source.next = lambda input_data: 1 / 0
    with pytest.raises(ZeroDivisionError):
        xgb.train({}, data)
    with pytest.raises(ZeroDivisionError):
        xgb.QuantileDMatrix(source)


def test_a_source_must_hand_over_each_batch():
    source = Parts(np.ones((1, 1)), np.ones(1), 1)
    source.next = lambda input_data: True
    with pytest.raises(xgb.XGBoostError, match="0 times"):
        xgb.QuantileDMatrix(source)
