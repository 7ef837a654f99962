"""A pandas frame as NumPy columns, so that reading one needs no pyarrow."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# A name, the values or codes, and for codes what they stand for.
Column: TypeAlias = tuple[str, NDArray[Any], NDArray[Any] | list[str] | None]


def to_columns(frame: Any, *, kept: bool) -> list[Column]:
    """The columns. With `kept`, later changes to the frame do not reach them."""
    import pandas

    if isinstance(frame, pandas.Series):
        frame = frame.to_frame()
    if kept:
        # From version 3 on, pandas copies a column before it changes one that another frame shares.
        frame = frame.copy(deep=int(pandas.__version__.split(".")[0]) < 3)
    return [(_name(label), *_cells(column)) for label, column in frame.items()]


def holds_categories(column: Any) -> bool:
    """Whether a column is read as categories."""
    return column.dtype.kind in "OSU" and (column.dtype.name == "category" or _numbers(column) is None)


def _name(label: Any) -> str:
    return " ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _cells(column: Any) -> tuple[NDArray[Any], NDArray[Any] | list[str] | None]:
    import pandas

    if isinstance(column.dtype, pandas.CategoricalDtype):
        codes, levels = column.array.codes, column.dtype.categories
    elif (values := _numbers(column)) is not None:
        # The array keeps the column alive, by which pandas knows that it is shared.
        return np.require(values, requirements=["C", "A"]).view(_Shared).keeping(column), None
    else:
        codes, levels = pandas.factorize(column)
    return codes.astype(np.int32), _levels(levels)


class _Shared(np.ndarray[Any, Any]):
    def keeping(self, owner: Any) -> "_Shared":
        self.owner = owner
        return self


def _numbers(column: Any) -> Any:
    """The values of a column of numbers or times; None for any other."""
    import pandas

    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype in (np.float32, np.float64, np.int64):
        return column.to_numpy()
    if dtype.kind in "mM":
        return column.to_numpy(f"{dtype.kind}8[us]", na_value=np.array("NaT", f"{dtype.kind}8[us]")[()])
    if dtype.kind == "c":
        raise ValueError(f"column {column.name!r} holds complex numbers")
    content = "floating" if dtype.kind in "biuf" else pandas.api.types.infer_dtype(column)
    if content in ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"):
        return column.to_numpy(np.float64, na_value=np.nan)
    if content in ("date", "datetime"):
        return _numbers(pandas.to_datetime(column, utc=True))
    return None


def _levels(levels: Any) -> NDArray[Any] | list[str]:
    values = np.asarray(levels)
    if values.dtype.kind in "iuf" and (np.abs(values) < 2**63).all() and (values % 1 == 0).all():
        return values.astype(np.int64)
    if values.dtype.kind == "b":
        return [str(level).lower() for level in values]
    return [level.decode() if isinstance(level, bytes) else str(level) for level in levels.tolist()]
