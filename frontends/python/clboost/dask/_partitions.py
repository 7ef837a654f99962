"""Dask collections as lists of partitions, and what tasks do with a partition."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._errors import XGBoostError
from .._input import is_instance, is_sparse, to_field

# The rows of one partition, under "data", and each field of a DMatrix that they have.
Part: TypeAlias = dict[str, Any]


def is_array(collection: Any) -> bool:
    """Whether this is a Dask array."""
    return is_instance(collection, "dask.array", "Array")


def is_frame(collection: Any) -> bool:
    """Whether this is a Dask frame or series."""
    return is_instance(collection, "dask.dataframe", "DataFrame", "Series")


def row_counts(collection: Any) -> list[float]:
    """The rows of each partition, which are NaN where only computing it would tell."""
    return list(collection.chunks[0]) if is_array(collection) else [np.nan] * collection.npartitions


def split(collections: Mapping[str, Any]) -> list[Part]:
    """For each partition of the first collection, its delayed rows in all those that are not None."""
    given = {name: collection for name, collection in collections.items() if collection is not None}
    for name, collection in given.items():
        if not is_array(collection) and not is_frame(collection):
            raise TypeError(f"`{name}` must be a Dask array, frame or series, not {type(collection)}")
    counts = row_counts(next(iter(given.values())))
    columns = {name: _delayed(collection, counts) for name, collection in given.items()}
    for name, column in columns.items():
        if len(column) != len(counts):
            raise XGBoostError(
                f"`{name}` has {len(column)} partitions, and the data {len(counts)}; partition them alike"
            )
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _delayed(collection: Any, counts: list[float]) -> list[Any]:
    # Optimised one by one, the rows and the labels of a frame could be partitioned differently.
    if is_frame(collection):
        return list(collection.to_delayed(optimize_graph=False))
    chunks: dict[int, Any] = {
        axis: -1 for axis, blocks in enumerate(collection.numblocks[1:], 1) if blocks > 1
    }
    if collection.shape[0] == sum(counts) and row_counts(collection) != counts:
        chunks[0] = tuple(counts)
    return list((collection.rechunk(chunks) if chunks else collection).to_delayed(optimize_graph=False).flat)


class Summary(NamedTuple):
    """What the client knows of a partition."""

    rows: int
    columns: int
    # The first and the last query id, and the rows that have the first.
    queries: tuple[int, int, int] | None


def summarize(part: Part) -> Summary:
    """Describes a partition, and checks that its fields belong to its rows."""
    rows, *columns = part["data"].shape
    for name, values in part.items():
        if values.shape[0] != rows:
            raise XGBoostError(
                f"a partition has {rows} rows, and {values.shape[0]} of `{name}`; partition them alike"
            )
    if "qid" not in part or not rows:
        return Summary(rows, columns[0] if columns else 1, None)
    ids = to_field("qid", part["qid"])
    first_rows = int(np.argmax(ids != ids[0])) or rows
    return Summary(rows, columns[0] if columns else 1, (int(ids[0]), int(ids[-1]), first_rows))


def sliced(part: Part, rows: slice) -> Part:
    """Some rows of a partition."""
    return {name: (values.iloc if hasattr(values, "iloc") else values)[rows] for name, values in part.items()}


def joined(parts: list[Part]) -> Part:
    """The rows of these partitions, one after another."""
    return {name: _concatenate([part[name] for part in parts]) for name in parts[0]}


def _concatenate(pieces: list[Any]) -> Any:
    if len(pieces) == 1:
        return pieces[0]
    if is_instance(pieces[0], "pandas", "DataFrame", "Series"):
        from dask.dataframe.dispatch import concat

        return concat(pieces, uniform=True, ignore_order=True)
    if is_sparse(pieces[0]):
        from scipy.sparse import vstack

        return vstack(pieces, format="csr")
    return (np.ma if any(map(np.ma.isMaskedArray, pieces)) else np).concatenate(pieces)
