"""Rows with their labels, weights and the like."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import XGBoostError
from ._input import Floats, to_data, to_field
from ._native import Data
from .config import thread_count

FIELDS = (
    "label",
    "weight",
    "base_margin",
    "group",
    "qid",
    "label_lower_bound",
    "label_upper_bound",
    "feature_weights",
)
_FEATURE_TYPES = ("c", "float", "i", "int", "q")


class DMatrix:
    """Rows to train on, evaluate or predict.

    `data` is a NumPy, CuPy or torch array, a list of rows, a SciPy sparse matrix, a pandas, polars or
    pyarrow frame, or the path of a CSV, Parquet or LibSVM file. Text and categorical columns of a frame are
    categories, whatever `enable_categorical` says. NaN and `missing` are missing values.

    The rows are binned by the first training that needs them, with its device and threads, and the bins are
    kept. A float array of 8 MiB or more is read in place: using the DMatrix after a change to the array is an
    error. `nthread` limits the threads that read the rows. `silent` has no effect.
    """

    _max_bin: int | None = None

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        base_margin: Any = None,
        missing: float | None = None,
        silent: bool = False,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str] | None = None,
        nthread: int | None = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: Any = None,
        enable_categorical: bool = True,
        data_split_mode: int = 0,
    ) -> None:
        arguments = locals()
        if data_split_mode != 0:
            raise XGBoostError("`data_split_mode`: data can be split by rows only")
        self._data = data if isinstance(data, Data) else self._read(data, missing, thread_count(nthread))
        self._fields: dict[str, NDArray[Any]] = {}
        self._types: list[str] | None = None
        self._describe(arguments)

    def _read(self, data: Any, missing: float | None, threads: int) -> Data:
        from ._batches import DataIter

        if isinstance(data, DataIter):
            return data._to_data(missing, threads)
        return to_data(data, missing, threads, kept=True)

    def set_info(
        self,
        *,
        label: Any = None,
        weight: Any = None,
        base_margin: Any = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str] | None = None,
        feature_weights: Any = None,
    ) -> None:
        """Sets whatever is not None. An empty array takes back what was set before."""
        self._describe(locals())

    def _describe(self, arguments: dict[str, Any]) -> None:
        threads = thread_count(arguments.get("nthread"))
        stated = [name for name in FIELDS if arguments.get(name) is not None]
        given = {name: to_field(name, arguments[name], threads) for name in stated}
        if {"group", "qid"} <= given.keys():
            raise XGBoostError("give `group` or `qid`, not both")
        replaced = ("group", "qid") if given.keys() & {"group", "qid"} else ()
        fields = {name: values for name, values in self._fields.items() if name not in replaced} | given
        fields = {name: values for name, values in fields.items() if values.size or name not in self._fields}
        if arguments.get("feature_names") is not None:
            self.feature_names = arguments["feature_names"]
        if arguments.get("feature_types") is not None:
            self.feature_types = arguments["feature_types"]
        self._data, self._fields = self._data.with_info(fields, True), fields

    def set_float_info(self, field: str, data: Any) -> None:
        """Sets one of the fields of `set_info` by name."""
        if field not in FIELDS:
            raise XGBoostError(f"a DMatrix has no field {field!r}; there are {', '.join(FIELDS)}")
        self._describe({field: data})

    set_float_info_npy2d = set_uint_info = set_float_info

    def set_label(self, label: Any) -> None:
        """Sets a label for each row, or a row of labels."""
        self.set_info(label=label)

    def set_weight(self, weight: Any) -> None:
        """Sets a weight for each row, or for each query once there are queries."""
        self.set_info(weight=weight)

    def set_base_margin(self, margin: Any) -> None:
        """Sets the margins that boosting and prediction start from, in place of the base score."""
        self.set_info(base_margin=margin)

    def set_group(self, group: Any) -> None:
        """Divides the rows into consecutive queries of these sizes."""
        self.set_info(group=group)

    def get_float_info(self, field: str) -> Floats:
        """A copy of a field: empty if it is not set, and a table if each row has several values."""
        values, rows = self._data.floats(field), self.num_row()
        return values.reshape(rows, -1) if field != "feature_weights" and values.size > rows else values

    def get_uint_info(self, field: str) -> NDArray[np.uint32]:
        """For `group_ptr`, the first row of each query, and then the number of rows."""
        if field != "group_ptr":
            raise XGBoostError(f"a DMatrix has no field {field!r} of integers, only 'group_ptr'")
        return self._data.group_offsets().astype(np.uint32)

    def get_label(self) -> Floats:
        """The labels: a table if rows have several."""
        return self.get_float_info("label")

    def get_weight(self) -> Floats:
        """The weights of the rows, or of the queries."""
        return self.get_float_info("weight")

    def get_base_margin(self) -> Floats:
        """The base margins: a table if rows have several."""
        return self.get_float_info("base_margin")

    def get_group(self) -> NDArray[np.uint32]:
        """The number of rows in each query."""
        return np.diff(self.get_uint_info("group_ptr"))

    def get_data(self) -> Any:
        """The values that are not missing, as a SciPy CSR matrix. Categories appear as their codes."""
        from scipy.sparse import csr_matrix

        values, (rows, columns) = self._data.present()
        return csr_matrix((values, (rows, columns)), shape=self._data.shape())

    def get_quantile_cut(self) -> tuple[NDArray[np.uint64], Floats]:
        """The edges of all bins, and before them where each column's begin."""
        edges = [[*bounds, np.inf] for bounds in self._data.lower_bounds(self._max_bin or 256)]
        return np.cumsum([0, *map(len, edges)], dtype=np.uint64), np.concatenate(edges, dtype=np.float32)

    def num_row(self) -> int:
        """The number of rows."""
        return self._data.shape()[0]

    def num_col(self) -> int:
        """The number of columns."""
        return self._data.shape()[1]

    def num_nonmissing(self) -> int:
        """The number of values that are not missing."""
        return self._data.count_present()

    def slice(self, rindex: Any, allow_groups: bool = False) -> "DMatrix":
        """A copy of these rows. With `allow_groups`, neighbours from one query make a query."""
        if self.get_group().size and not allow_groups:
            raise XGBoostError("these rows have queries; pass allow_groups=True to slice them")
        rows = np.asarray(rindex)
        if rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0):
            raise XGBoostError("rows are selected by their positions, counted from 0")
        part = DMatrix(self._data.select(rows.astype(np.uintp).ravel()))
        part._types, part._max_bin = self._types, self._max_bin
        return part

    @property
    def feature_names(self) -> Sequence[str] | None:
        """The names of the columns, by which they are matched to a model's."""
        return self._data.names()

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        self._data = self._data.with_columns(None if names is None else list(names), None)

    @property
    def feature_types(self) -> Sequence[str] | None:
        """`c` for each column of categories, and `float` or what was set for the others."""
        coded = self._data.categorical()
        if self._types is None and self.feature_names is None and not any(coded):
            return None
        return [
            "c" if is_coded else kind
            for is_coded, kind in zip(coded, self._types or ["float"] * len(coded), strict=True)
        ]

    @feature_types.setter
    def feature_types(self, types: Sequence[str] | None) -> None:
        if isinstance(types, str):
            types = [types] * self.num_col()
        stated = None if types is None else list(types)
        if unknown := [kind for kind in stated or () if kind not in _FEATURE_TYPES]:
            raise XGBoostError(f"`feature_types` holds {unknown[0]!r}; there are {', '.join(_FEATURE_TYPES)}")
        coded = [False] * self.num_col() if stated is None else [kind == "c" for kind in stated]
        self._data, self._types = self._data.with_columns(self._data.names(), coded), stated

    def __reduce__(self) -> Any:
        raise TypeError("a DMatrix cannot be pickled or copied; make it again from its data")


def data_of(matrix: DMatrix) -> Data:
    """What a DMatrix holds. Anything else is refused."""
    if not isinstance(matrix, DMatrix):
        raise TypeError(f"expected a clboost.DMatrix, not {type(matrix)}; inplace_predict takes plain data")
    return matrix._data


def borrowing(data: Any, missing: float | None, nthread: int | None, **info: Any) -> DMatrix:
    """A DMatrix for use within one call, which therefore need not guard against changes to `data`."""
    return DMatrix(to_data(data, missing, thread_count(nthread), kept=False), **info)
