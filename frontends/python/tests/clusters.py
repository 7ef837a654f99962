"""Local clusters, and rows on them."""

import dask
import dask.array as da
import dask.dataframe as dd
import distributed

import clboost
from clboost import dask as dxgb

PARAMS = {"device": "cpu", "max_depth": 3, "max_bin": 32, "subsample": 0.7, "colsample_bynode": 0.8}


def local_cluster(workers, **options):
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    # Stealing would move partitions from where the tests put them, depending on the machine's load.
    with dask.config.set({"distributed.scheduler.work-stealing": False}):
        return distributed.LocalCluster(
            n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, **options
        )


def spread(client, rows, cuts, places):
    """An array or a frame, cut before the rows `cuts`, with each piece on the worker of that number."""
    workers, cut = sorted(client.nthreads()), getattr(rows, "iloc", rows)
    pieces = [cut[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    futures = [
        client.submit(piece.copy, workers=[workers[place]], pure=False)
        for piece, place in zip(pieces, places, strict=True)
    ]
    distributed.wait(futures)
    if hasattr(rows, "iloc"):
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_delayed(futures, rows.iloc[:0], verify_meta=False)
    return da.concatenate(
        [da.from_delayed(f, p.shape, p.dtype) for f, p in zip(futures, pieces, strict=True)]
    )


def spread_matrix(client, cuts, places, **fields):
    collections = {name: spread(client, values, cuts, places) for name, values in fields.items()}
    return dxgb.DaskDMatrix(client, **collections)


def chunked(client, X, y, rows=70):
    return dxgb.DaskDMatrix(client, da.from_array(X, (rows, -1)), da.from_array(y, rows))


def assert_same(result, params, dtrain, rounds, **options):
    history = {}
    alone = clboost.train(params, dtrain, rounds, evals_result=history, verbose_eval=False, **options)
    assert result["booster"].save_raw("json") == alone.save_raw("json")
    assert result["history"] == history
