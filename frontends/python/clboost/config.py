"""Settings that apply to every booster made in this thread."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from . import _native
from ._params import to_pairs

_DEFAULTS: dict[str, Any] = {"nthread": 0, "use_cuda_async_pool": False, "use_rmm": False, "verbosity": 1}
_changes: ContextVar[tuple[tuple[str, Any], ...]] = ContextVar("clboost.config", default=())


def get_config() -> dict[str, Any]:
    """The global settings."""
    return _DEFAULTS | dict(_changes.get())


def set_config(**new_config: Any) -> None:
    """Sets `verbosity` or `nthread`. `use_rmm` and `use_cuda_async_pool` have no effect."""
    from ._errors import XGBoostError, warn

    if unknown := sorted(new_config.keys() - _DEFAULTS.keys()):
        raise XGBoostError(f"unknown global setting `{unknown[0]}`; there are {', '.join(_DEFAULTS)}")
    given = {name: value for name, value in new_config.items() if value is not None}
    changes = {name: value for name, value in (get_config() | given).items() if value != _DEFAULTS[name]}
    warn(_native.Booster().set_params(to_pairs(changes)))
    _changes.set(tuple(changes.items()))


@contextmanager
def config_context(**new_config: Any) -> Iterator[None]:
    """Applies `set_config` inside a `with` block."""
    before = _changes.get()
    set_config(**new_config)
    try:
        yield
    finally:
        _changes.set(before)


def global_params() -> dict[str, Any]:
    """The changed settings that a new booster starts from."""
    return {name: value for name, value in _changes.get() if name in ("nthread", "verbosity")}


def thread_count(nthread: int | None) -> int:
    """The threads for an `nthread`, where None is the global one. 0 stands for one on each core."""
    count = int(get_config()["nthread"] if nthread is None else nthread)
    return count if 0 < count < (os.cpu_count() or 1) else 0
