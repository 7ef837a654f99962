"""Which worker trains on which rows."""

from collections.abc import Collection, Sequence
from statistics import mean
from typing import NamedTuple

from ._partitions import Summary


class Piece(NamedTuple):
    """Some rows of a partition."""

    partition: int
    rows: slice


def even_runs(partitions: int, workers: Sequence[str]) -> list[str]:
    """An owner for each partition, so that the workers get consecutive runs of about the same length."""
    return [workers[at * len(workers) // partitions] for at in range(partitions)]


def training_owners(holders: Sequence[Collection[str]], workers: Sequence[str]) -> list[str]:
    """An owner for each partition, given the workers that hold it, so that each owner has a consecutive run.

    Partitions that already lie so stay. Others are shared out among their holders, or among all `workers`
    if some were lost.
    """
    owners: list[str] = []
    for held in holders:
        if not (free := set(owners[-1:]) & set(held) or set(held).difference(owners)):
            break
        owners.append(min(free))
    else:
        return owners
    places = {worker: [at for at, held in enumerate(holders) if worker in held] for worker in workers}
    sharing = [worker for worker in workers if places[worker] or not all(holders)]
    return even_runs(len(holders), sorted(sharing, key=lambda worker: mean(places[worker] or [len(holders)])))


def evaluation_owners(holders: Sequence[Collection[str]], workers: Sequence[str]) -> list[str]:
    """An owner among `workers` for each partition. Metrics do not depend on the order, so it can stay."""
    spares = even_runs(len(holders), workers)
    return [min(set(held) & set(workers), default=spare) for held, spare in zip(holders, spares, strict=True)]


def pieces_by_owner(summaries: Sequence[Summary], owners: Sequence[str]) -> dict[str, list[Piece]]:
    """The rows of each owner, in order. A query that straddles partitions stays where it began."""
    pieces: dict[str, list[Piece]] = {}
    last_query, last_owner = None, ""
    for partition, ((rows, _, queries), owner) in enumerate(zip(summaries, owners, strict=True)):
        handed = queries[2] if queries and queries[0] == last_query and owner != last_owner else 0
        if handed:
            pieces[last_owner].append(Piece(partition, slice(handed)))
        if handed < rows:
            pieces.setdefault(owner, []).append(Piece(partition, slice(handed, None)))
            last_owner = owner
        last_query = queries[1] if queries else None
    return pieces
