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
@pytest.mark.parametrize(
    "job",
    [
        "booster.inplace_predict(many)",
        "booster.predict(xgb.DMatrix(many))",
        "booster.predict(xgb.DMatrix(many), pred_contribs=True)",
        "booster.refit(xgb.DMatrix(many, many[:, 0]))",
        "os.mkfifo('endless.csv'), xgb.DMatrix('endless.csv')",
    ],
)
def test_ctrl_c_ends_other_long_jobs(python, job):
    # Each would take many minutes, which is longer than `python` waits.
    script = f"""
signal.signal(signal.SIGINT, signal.default_int_handler)
booster = xgb.train({{"device": "cpu", "nthread": 1, "max_depth": 2}}, data, 1)
booster._native = booster._native.copy([0] * 200_000)
many = np.zeros((5_000_000, 5), np.float32)
threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    {job}
except KeyboardInterrupt:
    print(booster.inplace_predict(X[:2]).shape)"""
    assert python(SETUP + script) == "(2,)"


@pytest.mark.skipif(not os.path.exists("/proc/self/task"), reason="it counts threads as Linux shows them")
@pytest.mark.skipif(os.cpu_count() < 2, reason="one thread is all that there is")
def test_nthread_limits_the_threads_of_every_job(python):
    script = """
import numpy as np, os, pandas as pd
import clboost as xgb
X = np.random.default_rng(0).normal(size=(300_000, 5))
frame, before = pd.DataFrame(X[:1000]), len(os.listdir("/proc/self/task"))
frame.to_csv("rows.csv", index=False, header=list("abcde"))
small = xgb.train({"nthread": 1, "device": "cpu"}, xgb.DMatrix(X, X[:, 0], nthread=1), 1)
small._native = small._native.copy([0] * 400)
small.save_model("large.json")
booster = xgb.Booster({"nthread": 1, "device": "cpu"}, model_file="large.json")
del small
booster.predict(xgb.DMatrix(frame, nthread=1), pred_contribs=True)
booster.inplace_predict(frame)
xgb.DMatrix("rows.csv", nthread=1)
limited = len(os.listdir("/proc/self/task")) - before
xgb.DMatrix(X)
print(os.path.getsize("large.json") > 2**20, len(os.listdir("/proc/self/task")) - before - limited)"""
    # A pool for all cores appears only with the last line, which asks for no limit.
    assert python(script) == f"True {len(os.sched_getaffinity(0))}"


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


def test_the_example_in_the_readme_runs(python, root):
    example = (root / "README.md").read_text("utf-8").split("```python")[1].split("```")[0]
    rows = "import numpy as np\nx = np.arange(40.0).reshape(20, 2)\ny = x[:, 0] > 20\n"
    assert python(rows + example + "print(xgb.Booster(model_file='model.json').num_features())") == "2"


def test_the_command_line_grows_the_same_trees(frame, root, tmp_path):
    program = shutil.which(os.environ.get("CLBOOST_BINARY", root / "target/debug/clboost"))
    if program is None:
        pytest.skip("the command line is not built")
    X, y = frame
    X.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    arguments = "train rows.csv --label y --categorical grade --rounds 5 -p subsample=0.8 -o model.json"
    subprocess.run([program, *arguments.split()], cwd=tmp_path, check=True)
    trained = clboost.train({"subsample": 0.8}, clboost.DMatrix(X, y), 5)
    assert clboost.Booster(model_file=tmp_path / "model.json").save_raw() == trained.save_raw()
