import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import clboost

# The peers' threads spin, which on a busy machine makes their small jobs take seconds.
os.environ.setdefault("OMP_NUM_THREADS", "1")

ROOT = Path(__file__).resolve().parents[3]


@pytest.fixture
def rows():
    """400 rows of 5 float32 columns with some NaN, and labels that depend on the first three."""
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 5)).astype(np.float32)
    y = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(scale=0.1, size=400)
    X[random.random(X.shape) < 0.05] = np.nan
    return X, y


@pytest.fixture
def data(rows):
    return clboost.DMatrix(*rows)


@pytest.fixture
def booster(data):
    return clboost.train({"max_depth": 3}, data, 8)


@pytest.fixture
def frame():
    """A pandas frame with a column of each common kind, and labels that depend on its categories."""
    pandas = pytest.importorskip("pandas")
    random = np.random.default_rng(1)
    frame = pandas.DataFrame(
        {
            "size": random.normal(size=300),
            "count": random.integers(0, 9, 300),
            "town": random.choice(["Oslo", "Zürich", "Lima", "Accra", "Pune"], 300),
            "grade": pandas.Categorical(random.choice([30, 10, 20], 300), categories=[30, 10, 20]),
            "member": random.random(300) < 0.5,
        }
    )
    y = frame["size"] + 3 * frame["town"].isin(["Oslo", "Lima"]) + 2 * (frame["grade"] == 10)
    return frame, y.to_numpy()


@pytest.fixture
def xgboost():
    return pytest.importorskip("xgboost")


@pytest.fixture
def shared():
    if "CLBOOST_SHARED" not in os.environ:
        pytest.skip("CLBOOST_SHARED names no folder of data and models")
    return Path(os.environ["CLBOOST_SHARED"])


@pytest.fixture
def opencl():
    if len(clboost.devices()) < 2:
        pytest.skip("there is no OpenCL device")
    return "opencl"


@pytest.fixture
def python(tmp_path):
    """Runs a script in a process of its own, and returns what it prints."""

    def run(script, **environment):
        environment = os.environ | {"PYTHONPATH": str(Path(clboost.__file__).parents[1])} | environment
        command = [sys.executable, "-c", script]
        done = subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=100
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture
def root():
    return ROOT


@pytest.fixture(scope="session")
def four_workers():
    from clusters import local_cluster

    with local_cluster(4, memory_limit=0) as cluster, cluster.get_client() as client:
        yield client


@pytest.fixture
def client(four_workers):
    four_workers.wait_for_workers(4, timeout=100)
    return four_workers
