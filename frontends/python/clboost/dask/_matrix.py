"""Rows that lie on the workers of a cluster."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import dask
from distributed import Client, futures_of, get_client

from .._errors import XGBoostError
from .._matrix import FIELDS
from ._loading import load
from ._partitions import Summary, sliced, split, summarize
from ._placement import owners_of, pieces_of


class Shard(NamedTuple):
    """A worker's partitions of a matrix, and the other arguments of its `QuantileDMatrix`."""

    parts: list[Any]
    options: dict[str, Any]
    # For each piece of the whole matrix, in order: the rank of its worker, and how many rows it has.
    turns: list[tuple[int, int]]


class DaskDMatrix:
    """A `DMatrix` of Dask arrays or frames, which are computed at once and stay on the workers.

    Labels, weights, margins, bounds and query ids have a value for each row, and are partitioned like `data`.
    Query ids must not fall. `client` may be None for the current one.
    """

    def __init__(
        self,
        client: Client | None,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        base_margin: Any = None,
        missing: float | None = None,
        silent: bool = False,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str] | None = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: Any = None,
        enable_categorical: bool = True,
    ) -> None:
        arguments = locals()
        if group is not None:
            raise XGBoostError("`group` cannot be partitioned with the rows; give `qid`")
        self._options: dict[str, Any] = {
            "missing": missing,
            "feature_names": feature_names,
            "feature_types": feature_types,
            "feature_weights": dask.compute(feature_weights)[0],
        }
        fields = {name: arguments[name] for name in ("data", *FIELDS) if name not in self._options}
        client = client_or_current(client)
        parts = load(client, [dask.delayed(dict)(**part) for part in split(fields)], bool(futures_of(data)))
        summaries: list[Summary] = client.gather(client.map(summarize, parts))
        self._parts = [part for part, summary in zip(parts, summaries, strict=True) if summary.rows]
        self._summaries = [summary for summary in summaries if summary.rows]
        self._columns = summaries[0].columns
        self._no_rows = client.submit(sliced, parts[0], slice(0))
        for (_, last, _), (first, _, _) in pairwise(filter(None, (one.queries for one in summaries))):
            if first < last:
                raise XGBoostError(
                    f"a partition starts with the query id {first}, after {last}; sort the rows by query id"
                )

    def num_row(self) -> int:
        """The number of rows."""
        return sum(summary.rows for summary in self._summaries)

    def num_col(self) -> int:
        """The number of columns."""
        return self._columns

    def _share_out(self, client: Client, workers: Sequence[str]) -> dict[str, Shard]:
        """The shards of those of `workers` that get rows, in the order of their first rows."""
        found = client.who_has(self._parts)
        owners = owners_of([found.get(part.key, ()) for part in self._parts], workers)
        pieces = pieces_of(self._summaries, owners)
        ranks = {owner: rank for rank, owner in enumerate(dict.fromkeys(piece.owner for piece in pieces))}
        turns = [(ranks[piece.owner], len(piece.rows)) for piece in pieces]
        shards = {owner: Shard([], self._options, turns) for owner in ranks}
        for owner, partition, rows in pieces:
            part, is_whole = self._parts[partition], len(rows) == self._summaries[partition].rows
            shards[owner].parts.append(
                part if is_whole else client.submit(sliced, part, slice(rows.start, rows.stop))
            )
        return shards

    def _empty_shard(self) -> Shard:
        return Shard([self._no_rows], self._options, [])

    def __reduce__(self) -> Any:
        raise TypeError("a DaskDMatrix cannot be pickled or copied; make it again from its data")


class DaskQuantileDMatrix(DaskDMatrix):
    """A `DaskDMatrix` that states its `max_bin`, or takes that of `ref`. Its other arguments are the same."""

    def __init__(
        self,
        client: Client | None,
        data: Any,
        label: Any = None,
        *,
        max_bin: int | None = None,
        ref: DaskDMatrix | None = None,
        max_quantile_batches: int | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(client, data, label, **arguments)
        self._options["max_bin"] = ref._options.get("max_bin") if max_bin is None and ref else max_bin


def client_or_current(client: Client | None) -> Client:
    """The client to use, which must be a blocking one."""
    if client is not None and not isinstance(client, Client):
        raise TypeError(f"expected a distributed.Client or None, not {type(client)}")
    client = client or get_client()
    if client.asynchronous:
        raise XGBoostError("an asynchronous Client cannot be used; make one without `asynchronous=True`")
    return client
