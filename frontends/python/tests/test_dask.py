import pickle
import shutil
import subprocess
import sys

import cloudpickle
import numpy as np
import pandas as pd
import pytest

import clboost
from clboost import _native

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

from clusters import PARAMS, assert_same, chunked, local_cluster, spread, spread_matrix  # noqa: E402

from clboost import dask as dxgb  # noqa: E402
from clboost.dask._collective import SENT_WHOLE, Collective, groups_of, listen  # noqa: E402

# The workers cannot import this file.
cloudpickle.register_pickle_by_value(sys.modules[__name__])


@pytest.mark.parametrize(
    ("cuts", "places", "workers"),
    [
        ([], [2], 1),
        ([1, 250], [3, 3, 0], 2),
        ([100, 200], [0, 1, 2], 3),
        ([0, 7, 7, 180, 399, 400], [1, 3, 0, 2, 0, 1, 3], 4),
        ([50, 100, 150, 200, 250, 300, 350], [0, 1, 2, 3, 0, 1, 2, 3], 4),
    ],
)
def test_any_partitioning_gives_the_model_of_one_machine(client, rows, cuts, places, workers):
    X, y = rows
    weight = np.random.default_rng(2).random(400)
    train = {"data": X, "label": y > 0, "weight": weight, "base_margin": weight - 0.5}
    valid = {"data": X[:90] + 0.5, "label": y[:90] > 0}
    params = PARAMS | {"objective": "binary:logistic", "eval_metric": ["auc", "logloss"], "eta": 0.9}
    dtrain, dvalid = (
        spread_matrix(client, cuts, places, **train),
        spread_matrix(client, [30], [3, 1], **valid),
    )
    evals = [(dtrain, "train"), (dvalid, "valid")]
    result = dxgb.train(client, params, dtrain, 40, evals=evals, early_stopping_rounds=2, verbose_eval=False)

    whole = clboost.DMatrix(**train)
    evals = [(whole, "train"), (clboost.DMatrix(**valid), "valid")]
    assert_same(result, params, whole, 40, evals=evals, early_stopping_rounds=2)
    assert result["booster"].num_boosted_rounds() < 40
    assert len(result["traffic"]) == workers


@pytest.mark.parametrize(
    "params",
    [
        {"grow_policy": "lossguide", "max_leaves": 9, "max_depth": 0, "objective": "reg:absoluteerror"},
        {"rate_drop": 0.5, "sampling_method": "gradient_based", "multi_strategy": "multi_output_tree"},
    ],
)
def test_other_ways_of_growing_several_targets_give_the_same_model(client, rows, params):
    X, y = rows[0], np.column_stack([rows[1], rows[1] ** 2])
    dtrain, valid = chunked(client, X, y), chunked(client, X[:9], y[:9])
    result = dxgb.train(client, PARAMS | params, dtrain, 3, evals=[(valid, "valid")], verbose_eval=False)
    evals = [(clboost.DMatrix(X[:9], y[:9]), "valid")]
    assert_same(result, PARAMS | params, clboost.DMatrix(X, y), 3, evals=evals)


def test_workers_may_use_opencl(client, rows, opencl):
    dtrain = spread_matrix(client, [150], [0, 1], data=rows[0], label=rows[1])
    assert_same(dxgb.train(client, PARAMS | {"device": opencl}, dtrain, 2), PARAMS, clboost.DMatrix(*rows), 2)


def test_sparse_partitions_and_a_stated_max_bin_give_the_same_model(client, rows):
    from scipy.sparse import csr_matrix

    X, y = np.where(rows[0] > 0.3, rows[0], 0), rows[1]
    blocks = da.from_array(X, (110, -1)).map_blocks(csr_matrix, meta=X[:0, :0])
    dtrain = dxgb.DaskQuantileDMatrix(client, blocks, da.from_array(y), max_bin=7)
    assert_same(dxgb.train(client, {}, dtrain, 2), {"max_bin": 7}, clboost.DMatrix(csr_matrix(X), y), 2)


def test_partitions_are_loaded_in_runs_and_training_moves_none(client, rows):
    dtrain = chunked(client, *rows, rows=50)
    dxgb.train(client, PARAMS, dtrain, 1)
    holders = client.who_has(dtrain._parts)
    expected = [[worker] for worker in sorted(client.nthreads()) for _ in range(2)]
    assert [list(holders[part.key]) for part in dtrain._parts] == expected


@pytest.mark.parametrize(
    "params",
    [
        {"subsample": 0.5, "max_bin": 32},
        {"objective": "survival:cox"},
        {"objective": "rank:pairwise", "lambdarank_pair_method": "mean"},
    ],
)
def test_interleaved_partitions_stay_and_keep_their_row_numbers(client, params):
    random = np.random.default_rng(3)
    X = random.standard_normal((40_000, 3), np.float32)
    fields = {"data": X, "label": 1 + (X[:, 0] > 0) + random.integers(2, size=len(X))}
    if "rank" in params.get("objective", ""):
        fields["qid"] = np.arange(len(X)) // 20
    else:
        fields["weight"] = random.integers(3, size=len(X))
    dtrain = spread_matrix(client, range(5000, 40_000, 5000), [2, 0, 1, 0, 2, 1, 1, 0], **fields)
    before = client.who_has(dtrain._parts)
    assert_same(dxgb.train(client, PARAMS | params, dtrain, 2), PARAMS | params, clboost.DMatrix(**fields), 2)
    assert client.who_has(dtrain._parts) == before


def test_categories_are_merged_by_name(client, frame):
    X, y = frame
    order = np.argsort(X["town"].to_numpy(), kind="stable")
    X, y = X.iloc[order].reset_index(drop=True), pd.Series(y[order])
    X["note"] = pd.Series([None] * 200 + ["b", "a"] * 50, dtype=object)
    layout = [60, 60, 170], [0, 1, 2, 3]
    parts = spread(client, X, *layout).map_partitions(
        lambda part: part.assign(grade=part["grade"].cat.remove_unused_categories()), meta=X.iloc[:0]
    )
    dtrain = dxgb.DaskDMatrix(client, parts, spread(client, y, *layout))
    valid = dxgb.DaskDMatrix(client, spread(client, X[250:], [], [0]), spread(client, y[250:], [], [0]))
    result = dxgb.train(client, PARAMS, dtrain, 4, evals=[(valid, "valid")], verbose_eval=False)
    assert_same(
        result, PARAMS, clboost.DMatrix(X, y), 4, evals=[(clboost.DMatrix(X[250:], y[250:]), "valid")]
    )
    predictions = dxgb.predict(client, result, parts).compute()
    assert predictions.index.equals(X.index)
    np.testing.assert_array_equal(predictions, result["booster"].inplace_predict(X))


def test_the_documented_example_runs(client, frame, root, tmp_path, monkeypatch):
    X, y = frame[0].drop(columns="grade"), frame[1] > 1
    dd.from_pandas(X.assign(delayed=y), npartitions=6).to_parquet(tmp_path / "flights")
    example = (root / "docs/dask.md").read_text("utf-8").split("```python")[1].split("```")[0]
    monkeypatch.setattr(distributed, "Client", lambda address: client)
    monkeypatch.chdir(tmp_path)
    exec(example.replace(", 100,", ", 2,"), {})
    alone = clboost.train({"objective": "binary:logistic"}, clboost.DMatrix(X, y), 2)
    assert clboost.Booster(model_file="model.json").save_raw() == alone.save_raw()
    np.testing.assert_array_equal(pd.read_parquet("chances")["chance"], alone.inplace_predict(X))


def test_queries_may_straddle_partitions(client, rows):
    X, y = rows
    qid = np.repeat(np.arange(8), [30, 5, 150, 15, 50, 50, 60, 40])
    fields = {"data": X, "label": np.digitize(y, [-1, 0, 1]), "qid": qid, "weight": 1.0 + qid}
    params = PARAMS | {"objective": "rank:ndcg", "eval_metric": ["ndcg@5", "auc"]}
    dtrain = spread_matrix(client, [40, 100, 100, 190, 330], [0, 1, 1, 2, 3, 3], **fields)
    valid = spread_matrix(client, [20, 90, 210], [0, 3, 0, 1], **fields)
    result = dxgb.train(client, params, dtrain, 3, evals=[(valid, "valid")], verbose_eval=False)
    assert_same(result, params, clboost.DMatrix(**fields), 3, evals=[(clboost.DMatrix(**fields), "valid")])


def test_custom_objectives_metrics_and_an_earlier_model_work(client, rows, data, booster):
    def squared(margins, data):
        return margins - data.get_label(), np.ones_like(margins)

    def miss(margins, data):
        return "miss", np.abs(margins - data.get_label()).mean(dtype=float)

    dtrain, options = chunked(client, *rows), {"obj": squared, "xgb_model": booster}
    result = dxgb.train(client, PARAMS, dtrain, 2, evals=[(dtrain, "own")], custom_metric=miss, **options)
    alone = clboost.train(PARAMS, data, 2, **options)
    assert result["booster"].save_raw() == alone.save_raw()
    assert result["history"]["own"]["miss"][-1] == pytest.approx(miss(alone.predict(data), data)[1], 1e-12)


def test_data_that_does_not_fit_together_is_refused(client, rows):
    X, y = da.from_array(rows[0], (100, 2)), da.from_array(rows[1], 100)
    with pytest.raises(TypeError, match="`label` must be a Dask"):
        dxgb.DaskDMatrix(client, X, rows[1])
    with pytest.raises(clboost.XGBoostError, match="3 partitions, and the data 4"):
        dxgb.DaskDMatrix(client, X, y[:300])
    with pytest.raises(clboost.XGBoostError, match="100 rows, and 99 of `label`"):
        dxgb.DaskDMatrix(client, X, y[1:])
    with pytest.raises(clboost.XGBoostError, match="query id 0, after 99"):
        dxgb.DaskDMatrix(client, X, y, qid=da.arange(400) % 100)
    with pytest.raises(clboost.XGBoostError, match="no rows to train on"):
        dxgb.train(client, {}, dxgb.DaskDMatrix(client, X[:0], y[:0]))


@pytest.mark.parametrize("options", [{}, {"pred_leaf": True}, {"pred_interactions": True}])
def test_predictions_are_those_of_one_machine(client, rows, data, booster, options):
    X, expected = spread(client, rows[0], [0, 130], [0, 1, 2]), booster.predict(data, **options)
    for collection in X, dxgb.DaskDMatrix(client, X):
        found = dxgb.predict(client, booster, collection, **options)
        assert found.shape == expected.shape
        np.testing.assert_array_equal(found.compute(), expected)


def test_predictions_start_from_base_margins(client, rows, booster):
    X, margins = da.from_array(rows[0], (150, 3)), da.from_array(rows[1], 90)
    expected = booster.inplace_predict(rows[0], base_margin=rows[1])
    np.testing.assert_array_equal(dxgb.inplace_predict(client, booster, X, base_margin=margins), expected)
    matrix = dxgb.DaskDMatrix(client, X, base_margin=margins)
    np.testing.assert_array_equal(dxgb.predict(client, booster, matrix), expected)


@pytest.mark.parametrize("kind", ["XGBRegressor", "XGBClassifier", "XGBRFClassifier", "XGBRanker"])
def test_estimators_match_those_of_one_machine(client, frame, kind):
    from sklearn.base import clone

    X, y = frame[0], pd.Series(np.digitize(np.sort(frame[1]), [0, 2]))
    if "Classifier" in kind:
        y = y.map({0: "low", 1: "middle", 2: "high"})
    if kind == "XGBRanker":
        X, y = X.assign(qid=np.arange(300) // 40), pd.Series(np.digitize(frame[1], [0, 2]))
    dX, dy = dd.from_pandas(X, npartitions=5), dd.from_pandas(y, npartitions=5)
    model = clone(getattr(dxgb, f"Dask{kind}")(n_estimators=2, coll_cfg=dxgb.Config(retry=0), **PARAMS))
    model.client = client
    model = pickle.loads(pickle.dumps(model.fit(dX, dy, eval_set=[(dX, dy)], verbose=False)))
    alone = getattr(clboost, kind)(n_estimators=2, **PARAMS).fit(X, y, eval_set=[(X, y)], verbose=False)
    assert model.get_booster().save_raw() == alone.get_booster().save_raw()
    assert model.evals_result() == alone.evals_result()
    assert model.score(dX, dy) == alone.score(X, y)
    for method in ["predict", "apply"] + ["predict_proba"] * ("Classifier" in kind):
        assert getattr(model, method)(dX).compute().to_numpy().tolist() == getattr(alone, method)(X).tolist()


@pytest.mark.parametrize(("workers", "rows"), [(2, 4000), (4, 4000), (4, 8000)])
def test_a_rounds_traffic_follows_the_documented_formula(client, workers, rows):
    X, depth = np.random.default_rng(3).integers(250, size=(rows, 36)).astype(np.float32), 4
    cuts = [rows * worker // workers for worker in range(1, workers)]
    dtrain = spread_matrix(client, cuts, range(workers), data=X, label=X.sum(1))
    params = {"device": "cpu", "max_depth": depth}
    before, after = (dxgb.train(client, params, dtrain, rounds)["traffic"][0] for rounds in (0, 1))

    sums = [44, 512, 2] + [2 * 36 * 250 * max(1, 2 ** (level - 1)) for level in range(depth)]
    is_shared = [size > SENT_WHOLE and workers > 2 for size in sums]
    messages = sum((workers - 1) * (1 + shared) for shared in is_shared)
    numbers = sum((workers - 1) * n * (2 / workers if s else 1) for n, s in zip(sums, is_shared, strict=True))
    assert after.messages - before.messages == messages
    assert after.numbers - before.numbers == numbers
    assert 2 * numbers < after.bytes - before.bytes <= 8.0625 * numbers + 200 * messages


def test_large_messages_arrive_whole(client):
    def exchange(addresses):
        peers = Collective("large", addresses, 100)
        peers.open()
        values = np.arange(1_000_001) << 40 | peers.rank
        peers.sum(values)
        messages = peers.gather(bytes([peers.rank]) * 3_000_000)
        peers.close(flush=True)
        is_summed = np.array_equal(values, 3 * (np.arange(1_000_001) << 40) + 3)
        return is_summed and messages == [bytes([rank]) * 3_000_000 for rank in range(3)]

    workers = sorted(client.nthreads())[:3]
    client.gather([client.submit(listen, workers=[worker], pure=False) for worker in workers])
    assert all(
        client.gather([client.submit(exchange, workers, workers=[one], pure=False) for one in workers])
    )


@pytest.mark.parametrize("count", [1, 2, 6, 7, 8, 12, 64])
def test_the_groups_bring_each_rank_every_message_once_and_in_order(count):
    known = [[rank] for rank in range(count)]
    for groups in zip(*(groups_of(rank, count) for rank in range(count)), strict=True):
        assert all(groups[other] == group for group in groups for other in group)
        known = [[one for other in group for one in known[other]] for group in groups]
    assert known == [list(range(count))] * count


def test_packed_numbers_of_any_width_add_up_exactly():
    edges = [sign * 2**bit + step for bit in range(63) for sign in (1, -1) for step in (-1, 0)]
    values = np.repeat(np.array([*edges, 2**63 - 1, -(2**63)]), 17)
    totals = np.full(len(values), 2**62)
    _native.add_packed(totals, _native.pack(values))
    np.testing.assert_array_equal(totals, values + 2**62)
    assert len(_native.pack(np.zeros(1600, np.int64))) == 108
    with pytest.raises(clboost.XGBoostError, match="another length"):
        _native.add_packed(totals[:40], _native.pack(values))


@pytest.mark.skipif(shutil.which("openssl") is None, reason="there is no openssl to make a certificate")
def test_workers_in_one_process_talk_over_the_clusters_tls(rows, data, tmp_path):
    pem = str(tmp_path / "cluster.pem")
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    subprocess.run([*command.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    files = {f"tls_{role}_cert": pem for role in ("client", "scheduler", "worker")}
    security = distributed.Security(require_encryption=True, tls_ca_file=pem, **files)
    with (
        local_cluster(2, security=security, processes=False, protocol="tls") as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        assert all(address.startswith("tls://") for address in client.nthreads())
        result = dxgb.train(client, PARAMS, chunked(client, *rows), 2)
    assert_same(result, PARAMS, data, 2)
    assert len(result["traffic"]) == 2
