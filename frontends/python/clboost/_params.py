"""Parameters as the (name, text) pairs that the library parses."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

Params: TypeAlias = Mapping[str, Any] | Iterable[tuple[str, Any]]

THREAD_PARAMS = ("nthread", "n_jobs")


def to_pairs(params: Params | None) -> list[tuple[str, str]]:
    """The parameters whose value is not None."""
    items = params.items() if isinstance(params, Mapping) else params or ()
    return [(name, _text(value)) for name, value in items if value is not None]


def _text(value: Any) -> str:
    if isinstance(value, str | int | float | np.generic):
        return str(value)
    if isinstance(value, np.random.RandomState):
        return str(value.randint(2**31 - 1))
    if isinstance(value, np.random.Generator):
        return str(value.integers(2**31 - 1))
    if isinstance(value, Iterable):
        return json.dumps(value, default=_plain)
    return str(value)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, Iterable) else str(value)
