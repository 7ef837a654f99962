"""Which worker trains on which rows."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ._partitions import Summary


class Piece(NamedTuple):
    """Some rows of a partition, and the worker that gets them."""

    owner: str
    partition: int
    rows: range


def even_runs(partitions: int, workers: Sequence[str]) -> list[str]:
    """An owner for each partition, so that the workers get consecutive runs of about the same length."""
    return [workers[at * len(workers) // partitions] for at in range(partitions)]


def owners_of(holders: Sequence[Collection[str]], workers: Sequence[str]) -> list[str]:
    """An owner among `workers` for each partition: one that holds it, or else the one with the fewest."""
    held = [set(found) & set(workers) for found in holders]
    loads, owners = dict.fromkeys(workers, 0), [""] * len(held)
    # Those with no choice come first.
    for at in sorted(range(len(held)), key=lambda at: len(held[at] or workers) + (not held[at])):
        owners[at] = min(sorted(held[at] or workers), key=loads.__getitem__)
        loads[owners[at]] += 1
    return owners


def pieces_of(summaries: Sequence[Summary], owners: Sequence[str]) -> list[Piece]:
    """All rows, in order. A query that straddles partitions stays where it began."""
    pieces: list[Piece] = []
    last_query, last_owner = None, ""
    for partition, ((rows, _, queries), owner) in enumerate(zip(summaries, owners, strict=True)):
        handed = queries[2] if queries and queries[0] == last_query and owner != last_owner else 0
        if handed:
            pieces.append(Piece(last_owner, partition, range(handed)))
        if handed < rows:
            pieces.append(Piece(owner, partition, range(handed, rows)))
            last_owner = owner
        last_query = queries[1] if queries else None
    return pieces
