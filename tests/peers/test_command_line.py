"""The command line trains on real tables, and XGBoost predicts the same from the saved model."""

import functools
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from numpy.testing import assert_allclose

SHARED = os.environ.get("CLBOOST_SHARED")
ROOT = Path(__file__).resolve().parents[2]
OBJECTIVES = {
    "flights": "reg:squarederror",
    "adult": "binary:logistic",
    "diamonds": "reg:squarederror",
    "digits": "multi:softprob",
}

pytestmark = pytest.mark.skipif(not SHARED, reason="CLBOOST_SHARED is not set")


@functools.cache
def binary():
    """The one that CLBOOST_BINARY names, or else a release build."""
    if given := os.environ.get("CLBOOST_BINARY"):
        return given
    command = ["cargo", "build", "--release", "-p", "clboost-cli", "--message-format", "json"]
    messages = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    return next(path for line in messages if (path := json.loads(line).get("executable")))


def clboost(*arguments, shell=()):
    done = subprocess.run([*shell, binary(), *arguments], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def train(data, model):
    clboost("train", data, "--label", "target", "--rounds", "30", "-o", model)
    return model


def table(name):
    return Path(SHARED, "data", f"{name}.parquet").resolve()


@pytest.mark.parametrize("name", OBJECTIVES)
def test_xgboost_predicts_the_same_from_the_saved_model(name, tmp_path):
    model = train(table(name), tmp_path / "model.json")
    ours = pd.read_csv(io.BytesIO(clboost("predict", model, table(name)))).select_dtypes("number").to_numpy()

    booster = xgb.Booster(model_file=model)
    rows = xgb.DMatrix(pd.read_parquet(table(name)).drop(columns="target"), enable_categorical=True)
    theirs = booster.predict(rows).reshape(ours.shape)
    assert json.loads(booster.save_config())["learner"]["objective"]["name"] == OBJECTIVES[name]
    assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5 * np.abs(theirs).mean())


@pytest.mark.parametrize("name", OBJECTIVES)
def test_the_table_saved_as_csv_trains_the_same_model(name, tmp_path):
    pd.read_parquet(table(name)).to_csv(tmp_path / "rows.csv", index=False)
    from_csv = train(tmp_path / "rows.csv", tmp_path / "csv.json")
    assert from_csv.read_bytes() == train(table(name), tmp_path / "parquet.json").read_bytes()


@pytest.mark.parametrize(
    "expected",
    sorted(Path(SHARED, "models").resolve().glob("*.expected.csv")) if SHARED else [],
    ids=lambda path: path.name,
)
def test_other_peoples_models_give_their_makers_answers(expected):
    stem = expected.name.removesuffix(".expected.csv")
    if "gblinear" in stem:
        pytest.skip("it has no trees")
    (model,) = [path for path in expected.parent.glob(f"{stem}.*") if path.suffix != ".csv"]
    rows = expected.with_name(f"{stem}.input.csv")
    ours = pd.read_csv(io.BytesIO(clboost("predict", model, rows, "--kind", "margin", "--rounds", "..")))
    theirs = pd.read_csv(expected).filter(like="margin").to_numpy()
    assert_allclose(ours.to_numpy(), theirs, rtol=0, atol=1e-5 * np.abs(theirs).max())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps all of a process's data")
def test_a_file_four_times_the_memory_cap_trains_and_predicts_the_same_under_it(tmp_path):
    cap = 250 << 20
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 29)).astype("f4")).add_prefix("x")
    header, body = rows.to_csv(index=False).encode().split(b"\n", 1)
    with open(tmp_path / "rows.csv", "wb") as file:
        file.writelines([header, b"\n", *[body] * (4 * cap // len(body) + 1)])

    def results(name, shell):
        data, model, device = tmp_path / "rows.csv", tmp_path / name, ["--device", "cpu", "--threads", "4"]
        clboost("train", data, "--label", "x0", "--rounds", "3", "-o", model, *device, shell=shell)
        return model.read_bytes(), clboost("predict", model, data, *device, shell=shell)

    capped = ["sh", "-c", f'ulimit -d {cap >> 10} && exec "$@"', "sh"]
    assert results("capped.json", capped) == results("free.json", [])
