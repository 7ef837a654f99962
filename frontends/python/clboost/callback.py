"""Code that runs around each round of `train` and `cv`."""

import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from ._booster import Booster
from ._errors import XGBoostError
from ._input import PathLike
from ._native import Stopping

__all__ = [
    "EarlyStopping",
    "EvaluationMonitor",
    "LearningRateScheduler",
    "TrainingCallback",
    "TrainingCheckPoint",
]

# By set and metric, each round's score; in `cv`, its mean and standard deviation.
History: TypeAlias = dict[str, dict[str, list[Any]]]


class TrainingCallback:
    """The methods that training calls. Any object with some of them will do as a callback."""

    EvalsLog = History

    def before_training(self, model: Any) -> Any:
        """Returns the model to train."""
        return model

    def after_training(self, model: Any) -> Any:
        """Returns the model that training returns."""
        return model

    def before_iteration(self, model: Any, epoch: int, evals_log: History) -> bool:
        """Returns True to stop training."""
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: History) -> bool:
        """Returns True to stop training."""
        return False


def latest(history: History) -> list[tuple[str, str, Any]]:
    """The last round's scores, each with its set and metric."""
    return [(name, metric, scores[-1]) for name, log in history.items() for metric, scores in log.items()]


def _numbers(score: Any) -> tuple[float, ...]:
    return score if isinstance(score, tuple) else (score,)


class EarlyStopping(TrainingCallback):
    """Stops after `rounds` rounds in which a metric did not improve by more than `min_delta`.

    It watches the last metric of the last set unless told otherwise, and sets `best_iteration` and
    `best_score`. With `save_best`, the rounds after the best are dropped.
    """

    def __init__(
        self,
        *,
        rounds: int,
        metric_name: str | None = None,
        data_name: str | None = None,
        maximize: bool | None = None,
        save_best: bool | None = False,
        min_delta: float = 0.0,
    ) -> None:
        if rounds < 0 or min_delta < 0:
            raise XGBoostError(
                f"`rounds` and `min_delta` must not be negative, found {rounds} and {min_delta}"
            )
        self.rounds, self.metric_name, self.data = rounds, metric_name, data_name
        self.maximize, self.save_best, self.min_delta = maximize, save_best, min_delta
        self.starting_round = 0
        self._best: tuple[int, float] | None = None

    def _rule(self) -> Stopping:
        return Stopping(self.rounds, self.min_delta, self.maximize, self.data, self.metric_name, self._best)

    def before_training(self, model: Any) -> Any:
        if self.save_best and not isinstance(model, Booster):
            raise XGBoostError("`save_best` does not apply to `cv`, which returns no model")
        self.starting_round, self._best = model.num_boosted_rounds(), None
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: History) -> bool:
        scores = [(name, metric, _numbers(score)[0]) for name, metric, score in latest(evals_log)]
        stop, self._best = self._rule().observe(self.starting_round + epoch, scores)
        self._record(model)
        return stop

    def after_training(self, model: Any) -> Any:
        if self.save_best and self._best is not None:
            model = model[: self._best[0] + 1]
            self._record(model)
        return model

    def _record(self, model: Any) -> None:
        if self._best is not None:
            model.set_attr(best_iteration=self._best[0], best_score=self._best[1])


class LearningRateScheduler(TrainingCallback):
    """Sets the learning rate after each round, from a sequence or a function of the round.

    As in XGBoost, the rate of round `i` first applies to round `i + 1`.
    """

    def __init__(self, learning_rates: Callable[[int], float] | Sequence[float]) -> None:
        if not callable(learning_rates) and not hasattr(learning_rates, "__getitem__"):
            raise TypeError(f"`learning_rates` must be a sequence or a function, not {type(learning_rates)}")
        self.learning_rates = learning_rates

    def after_iteration(self, model: Any, epoch: int, evals_log: History) -> bool:
        rates = self.learning_rates
        model.set_param("learning_rate", rates(epoch) if callable(rates) else rates[epoch])
        return False


def _print(line: str) -> None:
    print(line, end="", flush=True)


class EvaluationMonitor(TrainingCallback):
    """Prints the scores every `period` rounds, and those of the last round."""

    def __init__(
        self, rank: int = 0, period: int = 1, show_stdv: bool = False, logger: Callable[[str], None] = _print
    ) -> None:
        if period < 1:
            raise XGBoostError(f"`period` must be at least 1, found {period}")
        self.printer_rank, self.period, self.show_stdv, self._logger = rank, period, show_stdv, logger
        self._unprinted = ""

    def after_iteration(self, model: Any, epoch: int, evals_log: History) -> bool:
        scores = "".join(
            f"\t{name}-{metric}:{self._text(score)}" for name, metric, score in latest(evals_log)
        )
        self._unprinted = scores and f"[{epoch}]{scores}\n"
        if epoch % self.period == 0:
            self._flush()
        return False

    def after_training(self, model: Any) -> Any:
        self._flush()
        return model

    def _text(self, score: Any) -> str:
        return "+".join(f"{number:.5f}" for number in _numbers(score)[: 1 + self.show_stdv])

    def _flush(self) -> None:
        line, self._unprinted = self._unprinted, ""
        if line:
            self._logger(line)


class TrainingCheckPoint(TrainingCallback):
    """Saves the model every `interval` rounds as `name_<round>.ubj`, or as `.pkl`, in `directory`.

    Training on from such a file, as `xgb_model`, gives the model that an unbroken run gives.
    """

    default_format = "ubj"

    def __init__(
        self, directory: PathLike, name: str = "model", as_pickle: bool = False, interval: int = 100
    ) -> None:
        if interval < 1:
            raise XGBoostError(f"`interval` must be at least 1, found {interval}")
        self._directory, self._name, self._as_pickle, self._interval = (
            Path(directory),
            name,
            as_pickle,
            interval,
        )

    def before_training(self, model: Any) -> Any:
        self._directory.mkdir(parents=True, exist_ok=True)
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: History) -> bool:
        if epoch > 0 and epoch % self._interval == 0:
            stem = f"{self._name}_{model.num_boosted_rounds() - 1}"
            if self._as_pickle:
                partial = self._directory / f".{stem}.partial"
                partial.write_bytes(pickle.dumps(model))
                partial.replace(self._directory / f"{stem}.pkl")
            else:
                model.save_model(self._directory / f"{stem}.{self.default_format}")
        return False
