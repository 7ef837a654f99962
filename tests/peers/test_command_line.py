"""The command line trains on real tables, and XGBoost predicts the same from the saved model."""

import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from numpy.testing import assert_allclose

SHARED = os.environ.get("CLBOOST_SHARED")
# A built `clboost` binary; without one, cargo builds it.
BINARY = os.environ.get("CLBOOST_BINARY")
OBJECTIVES = {
    "flights": "reg:squarederror",
    "adult": "binary:logistic",
    "diamonds": "reg:squarederror",
    "digits": "multi:softprob",
}

pytestmark = pytest.mark.skipif(not SHARED, reason="CLBOOST_SHARED is not set")


def clboost(*arguments):
    command = [BINARY] if BINARY else ["cargo", "run", "--quiet", "--release", "--"]
    done = subprocess.run([*command, *arguments], capture_output=True, cwd=Path(__file__).parents[2], check=False)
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
    "expected", sorted(Path(SHARED, "models").resolve().glob("*.expected.csv")) if SHARED else [], ids=lambda path: path.name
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
