"""Anything that holds rows, as the library's `Data`."""

import os
import sys
from typing import Any, TypeAlias
from urllib.parse import parse_qsl

import numpy as np
from numpy.typing import NDArray

from ._errors import XGBoostError, warn
from ._native import Data, copy_floats
from ._pandas import to_columns

Floats: TypeAlias = NDArray[np.float32]
PathLike: TypeAlias = str | os.PathLike[str]

# A DMatrix copies an array smaller than this, which takes about a millisecond, and reads others in place.
COPY_BELOW_BYTES = 8 << 20

_INTEGER_FIELDS = {"group": np.uintp, "qid": np.int64}


def is_instance(value: Any, module: str, *classes: str) -> bool:
    """`isinstance` for an optional library, which is not imported for it."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, name) for name in classes))


def is_frame(data: Any) -> bool:
    """Whether the data has named, typed columns."""
    return is_instance(data, "pandas", "DataFrame", "Series") or hasattr(data, "__arrow_c_stream__")


def is_sparse(data: Any) -> bool:
    """Whether the data is one of SciPy's sparse matrices."""
    return is_instance(data, "scipy.sparse", "spmatrix", "sparray")


def on_host(array: Any) -> Any:
    """A torch or CuPy array as NumPy's. Anything else stays as it is."""
    if is_instance(array, "torch", "Tensor"):
        return array.detach().cpu().numpy()
    return array.get() if is_instance(array, "cupy", "ndarray") else array


def to_data(data: Any, missing: float | None, threads: int, *, kept: bool) -> Data:
    """The rows of an array, a frame or a file. `kept` says that the user may change them before their use."""
    missing = np.nan if missing is None else missing
    if type(data) is not np.ndarray:
        if isinstance(data, str | os.PathLike):
            warn(["`missing` has no effect on a file"] * (not np.isnan(missing)))
            return _read(os.fspath(data), threads)
        if is_instance(data, "pandas", "DataFrame", "Series"):
            return Data.columns(to_columns(data, kept=kept), missing, threads)
        if is_instance(data, "polars", "LazyFrame"):
            data = data.collect()
        if is_instance(data, "polars", "Series"):
            data = data.to_frame()
        if hasattr(data, "__arrow_c_stream__"):
            return Data.arrow(data.__arrow_c_stream__(), missing, threads)
        if is_sparse(data):
            return _sparse(data, missing)
    return _dense(on_host(data), missing, threads, kept)


def _numbers(data: Any) -> NDArray[Any]:
    """Aligned float32, or float64 where that may hold more, since LightGBM's models compare doubles."""
    array = np.asarray(data)
    if array.dtype.kind not in "biufO":
        raise XGBoostError(f"an array of {array.dtype} holds no real numbers; for text, use a data frame")
    is_wide = array.dtype.kind in "fO" and array.dtype.itemsize > 4
    array = np.require(array, np.float64 if is_wide else np.float32, "A")
    return np.where(data.mask, array.dtype.type(np.nan), array) if hasattr(data, "mask") else array


def _dense(data: Any, missing: float, threads: int, kept: bool) -> Data:
    if not (hasattr(data, "__array__") or hasattr(data, "__len__")) or isinstance(data, dict):
        raise TypeError(f"expected an array, a sparse matrix, a data frame or a path, not {type(data)}")
    array = _numbers(data)
    if array.ndim != 2:
        raise XGBoostError(f"expected rows and columns, not the shape {array.shape}; reshape the array")
    if not array.flags.forc or (kept and array.nbytes < COPY_BELOW_BYTES):
        return Data.dense(array.copy(order="A"), missing, False, threads)
    is_ours = isinstance(data, list | tuple | np.ndarray) and array is not data and array.flags.owndata
    return Data.dense(array, missing, kept and not is_ours, threads)


def _sparse(matrix: Any, missing: float) -> Data:
    if matrix.ndim != 2:
        raise XGBoostError(f"expected rows and columns, not the shape {matrix.shape}; reshape the array")
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    stored = slice(rows.nnz)
    parts = rows.indptr.astype(np.uintp), rows.indices[stored].astype(np.uint32), _numbers(rows.data[stored])
    return Data.sparse((*parts[:2], parts[2].copy()), rows.shape[1], missing)


def _read(address: str, threads: int) -> Data:
    path, query = (address, "") if os.path.exists(address) else address.partition("?")[::2]
    options = dict(parse_qsl(query.partition("#")[0]))
    if unknown := sorted(options.keys() - {"format", "label_column"}):
        raise XGBoostError(f"{address}: unknown option `{unknown[0]}`; there are format and label_column")
    has_header = options.get("format") != "csv"
    data, notes = Data.file(os.path.expanduser(path), has_header, options.get("label_column"), threads)
    warn(notes)
    return data


def to_field(name: str, values: Any, threads: int = 1) -> NDArray[Any]:
    """A flat copy of labels, weights or the like. A large one is made on `threads` threads; 0 is all."""
    if is_sparse(values):
        values = values.toarray()
    array = np.asarray(on_host(values))
    if array.dtype.kind == "c" or array.ndim > 2:
        raise XGBoostError(
            f"`{name}` must be a vector or a table of real numbers, not {array.dtype} {array.shape}"
        )
    is_plain = array.dtype in (np.float32, np.float64) and array.flags.c_contiguous and array.flags.aligned
    if is_plain and array.nbytes >= COPY_BELOW_BYTES and name not in _INTEGER_FIELDS:
        return copy_floats(array, threads)
    try:
        field: NDArray[Any] = np.array(array, _INTEGER_FIELDS.get(name, np.float32), order="C")
    except (TypeError, ValueError) as error:
        raise XGBoostError(f"`{name}` must hold numbers: {error}") from error
    if name in _INTEGER_FIELDS and (field != array).any():
        raise XGBoostError(f"`{name}` cannot hold {array[field != array][0]}; it takes whole numbers")
    return field.ravel()
