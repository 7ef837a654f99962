import json
import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clboost as xgb
from clboost.callback import EarlyStopping, LearningRateScheduler, TrainingCallback, TrainingCheckPoint

SAMPLED = {"subsample": 0.7, "colsample_bynode": 0.7, "seed": 5}


@pytest.fixture
def halves(rows):
    X, y = rows
    return [(xgb.DMatrix(X[:200], y[:200]), "train"), (xgb.DMatrix(X[200:], y[200:]), "held-out")]


def squared_error(margins, data):
    return margins - data.get_label(), np.ones_like(margins)


def trees(booster):
    return booster.get_dump(with_stats=True)


def test_scores_are_those_of_the_predictions(halves):
    booster = xgb.train(
        {"eval_metric": ["mae", "rmse"]}, halves[0][0], 4, evals=halves, evals_result=(log := {})
    )
    held = halves[1][0]
    errors = [booster.predict(held, iteration_range=(0, end)) - held.get_label() for end in range(1, 5)]
    assert_allclose(log["held-out"]["mae"], np.abs(errors).mean(axis=1), rtol=1e-5)
    assert (
        booster.eval(held, "x", 3)
        == f"[3]\tx-mae:{log['held-out']['mae'][3]}\tx-rmse:{log['held-out']['rmse'][3]}"
    )


def test_rounds_with_and_without_callbacks_agree(halves, capsys):
    def run(callbacks):
        options = {
            "evals": halves,
            "early_stopping_rounds": 3,
            "verbose_eval": 4,
            "evals_result": (log := {}),
        }
        booster = xgb.train({"eta": 1, **SAMPLED}, halves[0][0], 99, callbacks=callbacks, **options)
        scores = log["held-out"]["rmse"]
        assert (booster.best_iteration, booster.best_score) == (np.argmin(scores), min(scores))
        assert booster.num_boosted_rounds() == len(scores) == booster.best_iteration + 4
        return trees(booster), log, capsys.readouterr().out

    plain = run(None)
    assert plain == run([TrainingCallback()])
    assert plain[2].splitlines()[-1].startswith(f"[{len(plain[0]) - 1}]\ttrain-rmse:")


def test_save_best_drops_later_rounds(halves):
    stopping = EarlyStopping(rounds=2, save_best=True, data_name="held-out")
    for _ in range(2):
        booster = xgb.train({"eta": 1}, halves[0][0], 99, evals=halves[::-1], callbacks=[stopping])
        assert booster.num_boosted_rounds() == booster.best_iteration + 1 < 20


def test_early_stopping_needs_a_set(data):
    with pytest.raises(xgb.XGBoostError, match="evaluation set"):
        xgb.train({}, data, early_stopping_rounds=2)


@pytest.mark.parametrize("params", [{}, {"rate_drop": 0.5}])
def test_a_custom_objective_equals_the_built_in_one(data, params):
    params = {"base_score": 0.5, **params}
    assert trees(xgb.train(params, data, 5, obj=squared_error)) == trees(xgb.train(params, data, 5))


def test_a_custom_objective_needs_no_labels_and_may_have_several_outputs(rows):
    targets, data = np.column_stack([rows[1], -rows[1]]).astype("f4"), xgb.DMatrix(rows[0])
    booster = xgb.train({"num_target": 2}, data, obj=lambda margins, _: (margins - targets, margins * 0 + 1))
    assert booster.save_raw() == xgb.train({"base_score": 0.5}, xgb.DMatrix(rows[0], targets)).save_raw()
    with pytest.raises(xgb.XGBoostError, match="num_target"):
        xgb.train({}, data, xgb_model=booster)


def test_a_custom_metric_gets_predictions_and_drives_early_stopping(rows):
    data = xgb.DMatrix(rows[0], rows[1] > 0)
    options = {"evals": [(data, "t")], "evals_result": (log := {}), "early_stopping_rounds": 2}
    params = {"objective": "binary:logistic", "disable_default_eval_metric": True}
    booster = xgb.train(params, data, 9, custom_metric=lambda p, _: ("top", p.max()), **options)
    assert list(log["t"]) == ["top"]
    assert (booster.best_iteration, log["t"]["top"][-1]) == (0, booster.predict(data).max())


def test_a_callback_is_duck_typed_and_its_exception_passes_through(data):
    class Stop:
        def after_iteration(self, model, epoch, evals_log):
            return epoch == 2

    class Fail:
        def before_iteration(self, model, epoch, evals_log):
            raise LookupError("mine")

    assert xgb.train({}, data, 9, callbacks=[Stop()]).num_boosted_rounds() == 3
    with pytest.raises(LookupError, match="mine"):
        xgb.train({}, data, callbacks=[Fail()])
    with pytest.raises(TypeError, match="TrainingCallback"):
        xgb.train({}, data, callbacks=[print])


def test_a_scheduled_rate_applies_from_the_next_round(data):
    booster = xgb.train({"learning_rate": 0.5}, data, 3, callbacks=[LearningRateScheduler([0.1, 0, 0])])
    first = xgb.train({"eta": 0.5}, data, 1)
    assert_array_equal(booster.predict(data), xgb.train({"eta": 0.1}, data, 1, xgb_model=first).predict(data))


@pytest.mark.parametrize("as_pickle", [False, True])
def test_training_on_from_a_checkpoint_equals_an_unbroken_run(rows, tmp_path, as_pickle):
    data, params = xgb.DMatrix(rows[0], np.digitize(rows[1], [-1, 1])), {"num_class": 3, **SAMPLED}
    whole = xgb.train(
        params, data, 8, callbacks=[TrainingCheckPoint(tmp_path, as_pickle=as_pickle, interval=4)]
    )
    (path,) = tmp_path.iterdir()
    assert path.stem == "model_4"
    start, again = (pickle.loads(path.read_bytes()), {}) if as_pickle else (path, SAMPLED)
    assert xgb.train(again, data, 3, xgb_model=start).save_raw() == whole.save_raw()


def test_update_and_boost_equal_train(data, booster):
    stepped = xgb.Booster({"max_depth": 3}, [data])
    assert_array_equal(stepped.predict(data), 0.5)
    for number in range(4):
        stepped.update(data, 2 * number)
        gradients, hessians = squared_error(stepped.predict(data), data)
        stepped.boost(data, 2 * number + 1, grad=gradients, hess=hessians)
    assert stepped.save_raw() == booster.save_raw()


def test_a_loop_of_ones_own_gets_the_scores_of_train(halves):
    params = {"eval_metric": ["mae", "rmse"], "rate_drop": 0.3}
    xgb.train(params, halves[0][0], 4, evals=halves, evals_result=(log := {}), verbose_eval=False)
    booster = xgb.Booster(params)
    for number in range(4):
        booster.update(halves[0][0], number)
        for data, name in halves[:: (-1) ** number]:
            expected = "".join(f"\tx-{metric}:{scores[number]}" for metric, scores in log[name].items())
            assert booster.eval(data, "x") == f"[0]{expected}"


def test_refit_keeps_the_splits_and_moves_the_leaves(rows, data, booster):
    shifted = xgb.DMatrix(rows[0], rows[1] + 3)
    refitted = booster.refit(shifted, decay_rate=0)
    assert_array_equal(refitted.predict(data, pred_leaf=True), booster.predict(data, pred_leaf=True))
    assert 2.5 < (refitted.predict(data) - booster.predict(data)).mean() < 3


def test_parameters_may_be_pairs_numpy_values_and_none(frame):
    data = xgb.DMatrix(*frame)
    plain = {
        "eta": 0.1,
        "max_depth": 2,
        "monotone_constraints": "(-1,0)",
        "interaction_constraints": "[[0,1]]",
    }
    fancy = [
        ("learning_rate", np.float32(0.1)),
        ("max_depth", np.int8(2)),
        ("gamma", None),
        ("n_jobs", -1),
        ("random_state", np.random.RandomState(0)),
        ("monotone_constraints", {"size": np.int64(-1)}),
        ("interaction_constraints", [("size", "count")]),
    ]
    assert (
        xgb.train(fancy, data).save_raw()
        == xgb.train(plain, data).save_raw()
        != xgb.train({}, data).save_raw()
    )


def test_a_parameter_with_no_effect_warns_once_at_the_callers_line(data):
    with pytest.warns(UserWarning, match="predictor") as caught:
        xgb.train({"predictor": "gpu_predictor"}, data, 2)
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        xgb.train({"predictor": "auto", "verbosity": 0}, data, 1)
        with xgb.config_context(verbosity=0):
            xgb.train({"predictor": "auto"}, data, 1)
    assert xgb.get_config()["verbosity"] == 1


@pytest.mark.parametrize(
    ("params", "message"),
    [({"max_dept": 3}, "`max_depth`"), ({"device": "gpu:99"}, "gpu:99"), ({"num_target": 2}, "num_target")],
)
def test_a_bad_parameter_is_a_value_error(data, params, message):
    with pytest.raises(ValueError, match=message):
        xgb.train(params, data)


def test_a_saved_configuration_loads(data):
    booster = xgb.train(
        {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9], "num_leaves": 5}, data
    )
    other = xgb.Booster(model_file=booster.save_raw())
    other.load_config(booster.save_config())
    assert (
        json.loads(other.save_config())["learner"]["gradient_booster"]["tree_train_param"]["max_leaves"]
        == "5"
    )
    assert (
        xgb.train({}, data, xgb_model=other).save_raw() == xgb.train({}, data, xgb_model=booster).save_raw()
    )


def test_cv_averages_the_scores_of_its_folds(data):
    folds = [(np.arange(300), np.arange(300, 400)), (np.arange(100, 400), np.arange(100))]
    result = xgb.cv({}, data, 3, folds=folds, metrics="mae", as_pandas=False)
    scores = []
    for train, test in folds:
        held = data.slice(test)
        scores.append(np.abs(xgb.train({}, data.slice(train), 3).predict(held) - held.get_label()).mean())
    assert_allclose(
        [result["test-mae-mean"][2], result["test-mae-std"][2]], [np.mean(scores), np.std(scores)], 1e-4
    )


def test_cv_ends_at_the_best_round(data):
    scores = xgb.cv({"eta": 1}, data, 99, early_stopping_rounds=3, as_pandas=False)["test-rmse-mean"]
    assert np.argmin(scores) == len(scores) - 1 < 50


def test_an_opencl_device_gives_the_same_bytes(opencl, data, booster):
    trained = xgb.train({"max_depth": 3, "device": opencl}, data, 8)
    assert trained.device in [device["id"] for device in xgb.devices()[1:]]
    assert trained.save_raw() == booster.save_raw()
    assert_array_equal(trained.predict(data), booster.predict(data))
