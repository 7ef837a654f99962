"""The exceptions and warnings of the library."""

import inspect
import warnings
from collections.abc import Iterable

from .config import get_config


class XGBoostError(ValueError):
    """Data, a parameter, a model or a device that cannot be used."""


class FileError(XGBoostError, OSError):
    """A file that cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or folder that does not exist."""


def warn(messages: Iterable[str]) -> None:
    """Shows warnings at the user's own line, unless the global verbosity is 0."""
    for message in messages:
        frame, level = inspect.currentframe(), 1
        while frame is not None and frame.f_globals.get("__name__", "").startswith("clboost."):
            frame, level = frame.f_back, level + 1
        if get_config()["verbosity"] > 0:
            warnings.warn(message, UserWarning, stacklevel=level)
