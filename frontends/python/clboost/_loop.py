"""The loop over rounds that calls back into Python."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .callback import EarlyStopping, EvaluationMonitor, History

_HOOKS = "before_training", "before_iteration", "after_iteration", "after_training"


def standard_callbacks(
    verbose_eval: bool | int | None, show_stdv: bool, early_stopping_rounds: int | None, maximize: bool | None
) -> tuple[EvaluationMonitor | None, EarlyStopping | None]:
    """The callbacks that the arguments of `train` and `cv` stand for."""
    monitor = EvaluationMonitor(period=int(verbose_eval), show_stdv=show_stdv) if verbose_eval else None
    stopping = (
        EarlyStopping(rounds=early_stopping_rounds, maximize=maximize) if early_stopping_rounds else None
    )
    return monitor, stopping


def record(history: History, scores: Iterable[tuple[str, str, Any]]) -> None:
    """Appends a round's scores."""
    for name, metric, score in scores:
        history.setdefault(name, {}).setdefault(metric, []).append(score)


def check(callbacks: Sequence[Any]) -> None:
    """Refuses anything that is no callback."""
    for callback in callbacks:
        if not any(hasattr(callback, name) for name in _HOOKS):
            raise TypeError(f"{callback!r} has none of the methods of a TrainingCallback")


def methods(callbacks: Sequence[Any], name: str) -> list[Callable[..., Any]]:
    """The methods of this name, of the callbacks that have one."""
    return [getattr(callback, name) for callback in callbacks if hasattr(callback, name)]


def pass_through(model: Any, callbacks: Sequence[Any], name: str) -> Any:
    """Hands the model to each callback's method of this name, and returns what the last gives back."""
    for method in methods(callbacks, name):
        if not isinstance(returned := method(model), type(model)):
            raise TypeError(f"a callback's `{name}` must return the model, not {type(returned)}")
        model = returned
    return model


def run(
    model: Any,
    rounds: int,
    step: Callable[[Any, int], Iterable[tuple[str, str, Any]]],
    callbacks: Sequence[Any],
    history: History,
) -> tuple[Any, bool]:
    """Calls `step`, which trains a round and gives its scores. Returns the model and if it stopped."""
    check(callbacks)
    before, after = methods(callbacks, "before_iteration"), methods(callbacks, "after_iteration")
    model, stopped = pass_through(model, callbacks, "before_training"), False
    for epoch in range(rounds):
        if stopped := any(method(model, epoch, history) for method in before):
            break
        record(history, step(model, epoch))
        if stopped := any(method(model, epoch, history) for method in after):
            break
    return pass_through(model, callbacks, "after_training"), stopped
