"""Tables past 2^32 cells, which need 40 GB of memory and a GPU with 24."""

import os

import numpy as np
import pytest

import clboost


@pytest.mark.skipif(not os.environ.get("CLBOOST_TEST_HUGE"), reason="CLBOOST_TEST_HUGE is not set")
def test_the_last_rows_of_a_huge_table_are_learnt_wherever_they_are_kept():
    last = 20_000
    x = np.tile(np.random.default_rng(0).standard_normal((last, 2000), np.float32), (110, 1))
    y = x[:, 3].copy()
    x[-last:, -1], y[-last:] = 9, 50
    assert x.size > 2**32
    data = clboost.DMatrix(x, y)
    places = [{"device": "cpu"}, {"device": "gpu"}, {"device": "gpu", "device_memory": "128MiB"}]
    models = [clboost.train({"max_depth": 3, "eta": 1} | place, data, 2) for place in places]
    assert len({bytes(model.save_raw()) for model in models}) == 1
    assert np.median(models[0].inplace_predict(x[-last:])) == pytest.approx(50, abs=0.5)
    assert np.median(models[0].inplace_predict(x[:last])) == pytest.approx(0, abs=0.5)
