"""Workers that stop, fail, freeze or die, and a client that gives up."""

import os
import signal
import subprocess
import sys
import threading
import time

import cloudpickle
import numpy as np
import pytest

import clboost

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")

from clusters import PARAMS, assert_same, chunked, local_cluster, spread_matrix  # noqa: E402

from clboost import dask as dxgb  # noqa: E402

pytestmark = pytest.mark.skipif(os.name != "posix", reason="they need signals")

# The workers cannot import this file.
cloudpickle.register_pickle_by_value(sys.modules[__name__])


class Once:
    """A callback that returns `action()` in this round on the first worker to get there."""

    def __init__(self, folder, epoch, action):
        self.mark, self.epoch, self.action = folder / f"mark{epoch}", epoch, action

    def after_iteration(self, model, epoch, history):
        if epoch != self.epoch:
            return False
        try:
            with self.mark.open("x") as mark:
                mark.write(str(os.getpid()))
        except FileExistsError:
            return False
        return self.action()


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def trainings(client):
    """The number that each worker is running."""
    return client.run(lambda dask_worker: len(dask_worker.state.long_running)).values()


def assert_idle(client):
    deadline = time.monotonic() + 100
    while any(trainings(client)):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_one_workers_callback_stops_all(client, rows, data, tmp_path):
    result = dxgb.train(
        client, PARAMS, chunked(client, *rows), 9, callbacks=[Once(tmp_path, 2, lambda: True)]
    )
    assert_same(result, PARAMS, data, 3)


def test_one_workers_error_ends_all(client, rows, tmp_path):
    X, y = rows
    with pytest.raises(ZeroDivisionError):
        dxgb.train(client, PARAMS, chunked(client, X, y), 9, callbacks=[Once(tmp_path, 1, lambda: 1 / 0)])
    with pytest.raises(clboost.XGBoostError, match="label NaN"):
        dxgb.train(client, PARAMS, chunked(client, X, np.append(y[1:], np.nan)))
    assert_idle(client)


def test_a_silent_worker_is_an_error_after_the_timeout(client, rows, tmp_path):
    def stall():
        while not (tmp_path / "release").exists():
            time.sleep(0.1)

    options = {"callbacks": [Once(tmp_path, 1, stall)], "coll_cfg": dxgb.Config(timeout=3)}
    with pytest.raises(clboost.XGBoostError, match="silent for 3 seconds"):
        dxgb.train(client, PARAMS, chunked(client, *rows), **options)
    (tmp_path / "release").touch()
    assert_idle(client)


def test_training_goes_on_after_a_worker_is_killed(client, rows, tmp_path):
    X, y = rows
    params, schedule = PARAMS | {"rate_drop": 0.3}, clboost.callback.LearningRateScheduler([0.9, 0.8] * 50)
    options = {"early_stopping_rounds": 4, "callbacks": [schedule]}
    whole, evals = clboost.DMatrix(X, y), [(clboost.DMatrix(X[:80] + 1, y[:80]), "valid")]
    best = clboost.train(params, whole, 99, evals=evals, **options).best_iteration

    class Rounds:
        def before_iteration(self, model, epoch, history):
            with (tmp_path / f"round{epoch}").open("a") as log:
                log.write(".")

    killing = options | {"callbacks": [Rounds(), schedule, Once(tmp_path, best + 2, die)]}
    dtrain, valid = chunked(client, X, y, 100), chunked(client, X[:80] + 1, y[:80])
    result = dxgb.train(client, params, dtrain, 99, evals=[(valid, "valid")], **killing)
    assert_same(result, params, whole, 99, evals=evals, **options)
    assert (tmp_path / f"mark{best + 2}").exists()
    assert (tmp_path / f"round{best + 1}").read_text() == "...."


def test_rows_that_are_lost_for_good_are_an_error(client, rows, tmp_path):
    halves = zip(np.split(rows[0], 2), sorted(client.nthreads()), strict=False)
    futures = [client.scatter(half, workers=[worker], hash=False) for half, worker in halves]
    X = da.concatenate([da.from_delayed(future, (200, 5), np.float32) for future in futures])
    dtrain = dxgb.DaskDMatrix(client, X, X[:, 0].map_blocks(np.nan_to_num))
    with pytest.raises(clboost.XGBoostError, match="cannot compute them again"):
        dxgb.train(client, PARAMS, dtrain, callbacks=[Once(tmp_path, 1, die)])
    assert_idle(client)


def test_a_death_with_no_retry_left_is_an_error(client, rows, tmp_path):
    options = {"callbacks": [Once(tmp_path, 1, die)], "coll_cfg": dxgb.Config(retry=0)}
    with pytest.raises(clboost.XGBoostError, match="lost a worker"):
        dxgb.train(client, PARAMS, chunked(client, *rows), **options)


def freeze():
    os.kill(os.getpid(), signal.SIGSTOP)


@pytest.mark.parametrize(("cuts", "places"), [([], [1]), ([100, 200], [0, 1, 2])])
def test_a_frozen_worker_is_an_error_after_the_timeout(client, rows, data, tmp_path, cuts, places):
    dtrain = spread_matrix(client, cuts, places, data=rows[0], label=rows[1])
    options = {"callbacks": [Once(tmp_path, 1, freeze)], "coll_cfg": dxgb.Config(timeout=3)}
    try:
        with pytest.raises(clboost.XGBoostError, match="silent for 3 seconds"):
            dxgb.train(client, PARAMS, dtrain, **options)
    finally:
        os.kill(int((tmp_path / "mark1").read_text()), signal.SIGCONT)
    assert_idle(client)
    assert_same(dxgb.train(client, PARAMS, dtrain, 2), PARAMS, data, 2)


def test_a_worker_that_froze_before_the_training_is_an_error_too(client, rows):
    dtrain, process = chunked(client, *rows), min(client.run(os.getpid).values())
    os.kill(process, signal.SIGSTOP)
    try:
        with pytest.raises(clboost.XGBoostError, match="silent for 3 seconds"):
            dxgb.train(client, PARAMS, dtrain, coll_cfg=dxgb.Config(timeout=3))
    finally:
        os.kill(process, signal.SIGCONT)


@pytest.mark.parametrize(("cuts", "places"), [([], [1]), ([100, 200], [0, 1, 2])])
def test_ctrl_c_stops_every_worker(client, rows, data, cuts, places):
    dtrain = spread_matrix(client, cuts, places, data=rows[0], label=rows[1])

    def interrupt():
        while len(list(filter(None, trainings(client)))) < len(places):
            time.sleep(0.1)
        time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        dxgb.train(client, PARAMS, dtrain, 10**9)
    signal.signal(signal.SIGINT, handler)
    assert_idle(client)
    assert_same(dxgb.train(client, PARAMS, dtrain, 2), PARAMS, data, 2)


def test_training_starts_again_when_all_workers_die_and_others_come(client, rows, data, tmp_path):
    def kill_all():
        for process in sorted(processes, key=lambda process: process == os.getpid()):
            os.kill(process, signal.SIGKILL)

    processes = list(client.run(os.getpid).values())
    result = dxgb.train(client, PARAMS, chunked(client, *rows), 4, callbacks=[Once(tmp_path, 2, kill_all)])
    assert_same(result, PARAMS, data, 4)
    assert not set(processes) & set(client.run(os.getpid).values())


def test_it_is_an_error_when_all_workers_die_and_none_comes(rows, tmp_path):
    with local_cluster(0) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        flags = ["--no-nanny", "--no-dashboard", "--nthreads", "1", "--host", "127.0.0.1"]
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, *flags]
        worker = subprocess.Popen(command, cwd=tmp_path)
        try:
            client.wait_for_workers(1, timeout=100)
            options = {"callbacks": [Once(tmp_path, 1, die)], "coll_cfg": dxgb.Config(timeout=5)}
            with pytest.raises(clboost.XGBoostError, match="no worker for 5 seconds"):
                dxgb.train(client, PARAMS, chunked(client, *rows), **options)
        finally:
            worker.kill()
            worker.wait()
