"""Signals, forks, threads and imports, each in a process of its own."""

import os
import re
import shutil
import subprocess

import pytest

import clboost

SETUP = """
import os, signal, sys, threading, time
import numpy as np
import clboost as xgb
X = np.random.default_rng(0).normal(size=(2000, 5))
data = xgb.DMatrix(X, X[:, 0])
"""
posix = pytest.mark.skipif(os.name != "posix", reason="it needs signals and fork")


@posix
@pytest.mark.parametrize("options", ["", "callbacks=[xgb.callback.TrainingCallback()]"])
def test_ctrl_c_ends_endless_training_and_leaves_the_process_usable(python, options):
    # The timer runs only if training has released the GIL.
    script = f"""
signal.signal(signal.SIGINT, signal.default_int_handler)
before = xgb.train({{}}, data, 3).save_raw()
threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    xgb.train({{}}, data, 10**9, {options})
except KeyboardInterrupt:
    print(xgb.train({{}}, data, 3).save_raw() == before)"""
    assert python(SETUP + script) == "True"


@posix
def test_a_forked_child_trains_and_predicts(python):
    script = """
booster = xgb.train({}, data, 3)
expected = booster.inplace_predict(X)
if os.fork() == 0:
    print((booster.predict(data) == expected).all(), xgb.train({}, data, 3).save_raw() == booster.save_raw())
else:
    os.wait()"""
    assert python(SETUP + script) == "True True"


@posix
def test_a_forked_child_is_told_that_opencl_is_gone(python, opencl):
    script = """
booster = xgb.train({"device": "cpu"}, data, 3)
booster.set_param("device", "opencl")
booster.inplace_predict(X)
if os.fork() == 0:
    try:
        booster.inplace_predict(X)
    except xgb.XGBoostError as error:
        print(error)
else:
    os.wait()"""
    assert "fork" in python(SETUP + script)


@posix
def test_a_child_forked_in_the_middle_of_a_round_gets_an_error(python):
    script = """
reading, forked = threading.Event(), threading.Event()
class Slow(xgb.DataIter):
    wait = False
    def reset(self): self.given = False
    def next(self, input_data):
        if self.wait:
            reading.set(), forked.wait()
        if not self.given:
            input_data(data=X, label=X[:, 0])
        self.given = not self.given
        return self.given
booster, slow = xgb.Booster(), xgb.DMatrix(Slow())
Slow.wait = True
threading.Thread(target=booster.update, args=(slow, 0)).start()
reading.wait()
if os.fork() == 0:
    try:
        booster.num_features()
    except xgb.XGBoostError as error:
        print(error, flush=True)
    os._exit(0)
forked.set(), os.wait()"""
    assert "in use when the process forked" in python(SETUP + script)


def test_numpy_alone_is_enough_and_no_driver_is_needed(python, tmp_path):
    blocked = "import sys; sys.modules.update(dict.fromkeys(['sklearn', 'scipy', 'pandas', 'pyarrow']))"
    script = """
print(len(xgb.cv({}, data, 2)), [device["id"] for device in xgb.devices()][0])
try:
    xgb.Regressor
except ImportError as error:
    print(error)"""
    printed = python(blocked + SETUP + script, OCL_ICD_VENDORS=str(tmp_path))
    assert printed.startswith("4 cpu\nclboost's estimators need scikit-learn")


def test_the_examples_in_the_manual_run(python, root, xgboost):
    for library in "optuna", "pandas", "shap", "sklearn":
        pytest.importorskip(library)
    pages = [(root / "docs" / name).read_text("utf-8") for name in ("python.md", "from-xgboost.md")]
    examples = re.findall(r"```python\n(.*?)```", "".join(pages), re.DOTALL)
    checks = "assert any(trial.state.name == 'PRUNED' for trial in study.trials)\nprint('done')"
    assert python("\n".join([*examples, checks]), MPLBACKEND="agg").endswith("done")


def test_the_command_line_grows_the_same_trees(frame, root, tmp_path):
    program = shutil.which("clboost", path=f"{root / 'target/debug'}{os.pathsep}{os.environ['PATH']}")
    if program is None:
        pytest.skip("the command line is not built")
    X, y = frame
    X.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    arguments = "train rows.csv --label y --categorical grade --rounds 5 -p subsample=0.8 -o model.json"
    subprocess.run([program, *arguments.split()], cwd=tmp_path, check=True)
    trained = clboost.train({"subsample": 0.8}, clboost.DMatrix(X, y), 5)
    assert clboost.Booster(model_file=tmp_path / "model.json").save_raw() == trained.save_raw()
