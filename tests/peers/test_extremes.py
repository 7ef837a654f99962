"""Fixed-point sums cost no accuracy where labels or weights span many orders of magnitude."""

import numpy as np
import pytest
import xgboost

import clboost

ROWS = 20_000


def table(seed):
    random = np.random.default_rng(seed)
    x = random.random((2 * ROWS, 5), np.float32)
    y = 1 + 0.5 * np.sin(6 * x[:, 1]) + x[:, 2] * x[:, 3] + 0.05 * random.standard_normal(2 * ROWS)
    return random, x[:ROWS], y[:ROWS], x[ROWS:], y[ROWS:]


def one_wild_label(random, x, y):
    return np.where(np.arange(ROWS) == random.integers(ROWS), 1e9, y), None


def scattered_weights(random, x, y):
    return y, 10 ** random.uniform(-6, 6, ROWS)


def weights_that_follow_a_feature(random, x, y):
    return y, 10 ** (12 * x[:, 0] - 6)


def a_few_heavy_rows(random, x, y):
    return y, np.where(np.arange(ROWS) < 10, 1e6, np.where(x[:, 0] < 0.2, 1e-6, 1.0))


@pytest.mark.parametrize(
    "spoil", [one_wild_label, scattered_weights, weights_that_follow_a_feature, a_few_heavy_rows]
)
def test_the_median_error_is_no_worse_than_xgboosts(spoil):
    errors = {clboost: [], xgboost: []}
    for seed in range(10):
        random, x, y, held_x, held_y = table(seed)
        labels, weights = spoil(random, x, y)
        for library, own in errors.items():
            model = library.train({"nthread": 1}, library.DMatrix(x, labels, weight=weights), 100)
            own.append(np.median(np.abs(model.inplace_predict(held_x) - held_y)))
    excess = np.subtract(errors[clboost], errors[xgboost])
    print(np.mean(errors[clboost]), np.mean(errors[xgboost]))
    assert excess.mean() <= max(
        0.01 * np.mean(errors[xgboost]), 2 * excess.std(ddof=1) / np.sqrt(len(excess))
    )
