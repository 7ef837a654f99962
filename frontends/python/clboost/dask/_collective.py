"""Sums and gathers among the workers of one training, over connections to Dask's own worker addresses.

The number of workers is split into factors. At each factor a worker exchanges messages within a group of
that size, so 64 workers take three steps in groups of four.
"""

import asyncio
import pickle
import time
from collections import defaultdict
from collections.abc import Coroutine, Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from distributed import Status, get_worker
from distributed.comm import connect
from distributed.protocol import to_serialize
from numpy.typing import NDArray

from .._errors import XGBoostError
from .._native import add_packed, pack

T = TypeVar("T")

# A sum of at most this many numbers is sent whole, which takes more bytes and half the messages.
SENT_WHOLE = 1 << 15
# A message of fewer bytes is copied into Dask's envelope, which on loopback beat a frame of its own.
_COPIED_BYTES = 2 << 20
# How often a waiting worker asks whether there is still something to wait for.
_POLL_SECONDS = 1.0
_HANDLER = "clboost_connect"

# By training and pair of ranks, the connection that the lower rank opens. Only the event loop touches it.
_arrivals: defaultdict[str, asyncio.Future[Any]] = defaultdict(asyncio.Future)


@dataclass(frozen=True)
class Config:
    """What training does about workers that fail.

    `retry` is how often it goes on without a lost worker. `timeout` is the seconds that it waits for a worker
    that is silent and that the scheduler still counts as alive.
    """

    retry: int = 5
    timeout: float = 600.0


@dataclass
class Traffic:
    """What one worker sent to the others: messages, their bytes, and the numbers in those that held sums."""

    messages: int = 0
    bytes: int = 0
    numbers: int = 0


class Interrupted(Exception):
    """Another worker has left the training, or the client has given it up."""


def silence(address: str, seconds: float) -> XGBoostError:
    """The error for a worker that has not been heard from."""
    advice = "if it is only slow, raise the `timeout` of `coll_cfg`"
    return XGBoostError(f"worker {address} was silent for {seconds:g} seconds; {advice}")


def listen(*_: Any) -> str:
    """A task that lets this worker take connections, once its arguments are here. Returns the worker's id."""
    worker = get_worker()
    worker.handlers[_HANDLER] = _accept
    return str(worker.id)


async def _accept(comm: Any, pair: str) -> None:
    # The worker's server leaves a connection alone for as long as its handler runs.
    _arrivals[pair].set_result(comm)
    while not comm.closed():
        await asyncio.sleep(_POLL_SECONDS)
    _arrivals.pop(pair, None)


def groups_of(rank: int, count: int) -> list[range]:
    """The ranks with which `rank` exchanges at each step, itself included. Neighbours come first."""
    groups, stride = [], 1
    while (left := count // stride) > 1:
        size = 4 if left % 4 == 0 else next(factor for factor in range(2, left + 1) if left % factor == 0)
        first = rank - rank // stride % size * stride
        groups.append(range(first, first + size * stride, stride))
        stride *= size
    return groups


class Collective:
    """One worker's end. It is made in a task, whose cancellation interrupts it.

    Every worker must make the same calls in the same order. `turns` has the rank and the length of each
    run of training rows, in their order.
    """

    def __init__(
        self, token: str, addresses: Sequence[str], timeout: float, turns: Sequence[tuple[int, int]] = ()
    ) -> None:
        self._worker = get_worker()
        self._task = self._worker.state.tasks[self._worker.get_current_task()]
        self._token, self._addresses, self._timeout = token, list(addresses), timeout
        self.count, self.rank = len(addresses), addresses.index(self._worker.address)
        self.turns, self.traffic = list(turns), Traffic()
        self._groups = groups_of(self.rank, self.count)
        self._comms: dict[int, Any] = {}
        self._awaited = self.rank

    def open(self) -> None:
        """Connects to the other members of this worker's groups."""
        self._run(self._connect())

    def close(self, *, flush: bool) -> None:
        """Ends the connections, which interrupts any worker that expects more."""
        asyncio.run_coroutine_threadsafe(self._close(flush), self._worker.loop.asyncio_loop)

    def sum(self, values: NDArray[np.int64]) -> None:
        """Replaces `values` by their wrapping sum over all workers."""
        self._run(self._sum(values, self._groups))

    def gather(self, value: T) -> list[T]:
        """Every worker's `value`, by rank."""
        return [pickle.loads(message) for message in self._run(self._gather([pickle.dumps(value)]))]

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._worker.loop.asyncio_loop)
        deadline = time.monotonic() + self._timeout
        try:
            while not wait([future], _POLL_SECONDS).done:
                self._check_wanted()
                self._check_alive()
                if time.monotonic() > deadline:
                    raise silence(self._addresses[self._awaited], self._timeout)
            self._check_wanted()
            return future.result()
        except OSError as error:
            raise Interrupted(f"the connection to {self._addresses[self._awaited]} failed") from error
        finally:
            future.cancel()

    def _check_wanted(self) -> None:
        if self._task.state == "cancelled" or self._worker.status in (Status.closing, Status.closed):
            raise Interrupted("the training was cancelled")

    def _check_alive(self) -> None:
        asking = self._worker.scheduler.ncores(workers=self._addresses)
        answer = asyncio.run_coroutine_threadsafe(asking, self._worker.loop.asyncio_loop)
        if wait([answer], _POLL_SECONDS).done and (lost := set(self._addresses) - set(answer.result())):
            raise Interrupted(f"worker {min(lost)} is gone")

    def _pair(self, other: int) -> str:
        return f"{self._token}-{min(self.rank, other)}-{max(self.rank, other)}"

    async def _connect(self) -> None:
        others = [other for group in self._groups for other in group if other != self.rank]
        for other in sorted(others, reverse=True):
            self._awaited, pair = other, self._pair(other)
            if other > self.rank:
                self._comms[other] = await connect(self._addresses[other], **self._worker.connection_args)
                await self._comms[other].write({"op": _HANDLER, "pair": pair, "reply": False})
                continue
            try:
                self._comms[other] = await _arrivals[pair]
            finally:
                _arrivals.pop(pair, None)

    async def _close(self, flush: bool) -> None:
        for comm in self._comms.values():
            if flush:
                await comm.close()
            else:
                comm.abort()

    async def _exchange(self, messages: dict[int, Any]) -> dict[int, Any]:
        """Sends these ranks a message each, and returns theirs. Writes are queued, so none blocks."""
        for self._awaited, message in messages.items():
            self.traffic.bytes += await self._comms[self._awaited].write(message)
            self.traffic.messages += 1
        answers = {}
        for self._awaited in messages:
            answers[self._awaited] = await self._comms[self._awaited].read()
        return answers

    async def _trade(self, given: dict[int, NDArray[np.int64]]) -> dict[int, NDArray[np.uint8]]:
        """`_exchange` for numbers, which come back packed. An array that goes to several is packed once."""
        distinct = {id(values): values for values in given.values()}
        packed = {key: _enveloped(pack(values)) for key, values in distinct.items()}
        self.traffic.numbers += sum(values.size for values in given.values())
        answers = await self._exchange({other: packed[id(values)] for other, values in given.items()})
        return {other: np.frombuffer(answer, np.uint8) for other, answer in answers.items()}

    async def _sum(self, values: NDArray[np.int64], groups: list[range]) -> None:
        """Each member of the first group sums one share, with the further groups, and then hands it round."""
        if not groups:
            return
        group, *further = groups
        others = [other for other in group if other != self.rank]
        # For a last pair, shares would save no bytes.
        is_whole = values.size <= SENT_WHOLE or (len(group) == 2 and not further)
        pieces = [values] * len(group) if is_whole else np.array_split(values, len(group))
        shares = dict(zip(group, pieces, strict=True))
        own = shares.pop(self.rank)
        for packed in (await self._trade(shares)).values():
            add_packed(own, packed)
        await self._sum(own, further)
        if not is_whole:
            for other, packed in (await self._trade(dict.fromkeys(others, own))).items():
                shares[other].fill(0)
                add_packed(shares[other], packed)

    async def _gather(self, known: list[Any]) -> list[Any]:
        for group in self._groups:
            message = [_enveloped(one) for one in known]
            answers = await self._exchange({other: message for other in group if other != self.rank})
            known = [one for other in group for one in answers.get(other, known)]
        return known


def _enveloped(buffer: Any) -> Any:
    view = memoryview(buffer)
    return view if len(view) < _COPIED_BYTES else to_serialize(view)
