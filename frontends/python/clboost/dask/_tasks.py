"""One task on each of some workers, waited for only as long as its worker lives and is heard from."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from distributed import Client, Future, TimeoutError, wait

from ._collective import silence

# How often the client asks the scheduler which workers are alive.
_POLL_SECONDS = 0.5
# The first limit on fetching a result, which doubles for as long as its worker lives.
_FETCH_SECONDS = 10


class Tasks:
    """The latest task of each worker. One that sends no heartbeat for `timeout` seconds is an error."""

    def __init__(self, client: Client, timeout: float) -> None:
        self._client, self._timeout = client, timeout
        self._tasks: dict[str, Future[Any]] = {}
        # Each worker's last heartbeat by the scheduler's clock, and when it was first seen by this one.
        self._heard: dict[str, tuple[float, float]] = {}

    def start(self, address: str, function: Any, *arguments: Any) -> None:
        """Runs a task on this worker and no other."""
        self._tasks[address] = self._client.submit(function, *arguments, workers=[address], pure=False)

    def cancel(self) -> None:
        """Gives up the tasks."""
        self._client.cancel(list(self._tasks.values()))

    def results(self) -> Iterator[tuple[str, Any]]:
        """The addresses and results of the tasks whose workers live. The first error is raised at once."""
        while running := self._running():
            with suppress(TimeoutError):
                wait(running, _POLL_SECONDS, "FIRST_COMPLETED")
        for address, task in self._tasks.items():
            # Dask would wait for a dead worker's result for ever.
            seconds = _FETCH_SECONDS
            while address in self._alive():
                try:
                    result = task.result(seconds)
                except TimeoutError:
                    seconds *= 2
                else:
                    yield address, result
                    break

    def _running(self) -> list["Future[Any]"]:
        states = {self._tasks[address]: self._tasks[address].status for address in self._alive()}
        for task, state in states.items():
            if state in ("error", "cancelled"):
                task.result()
        return [task for task, state in states.items() if state != "finished"]

    def _alive(self) -> list[str]:
        workers, now = self._client.sync(self._client.scheduler.identity)["workers"], time.monotonic()
        alive = [address for address in self._tasks if address in workers]
        for address in alive:
            heartbeat = workers[address]["last_seen"]
            if address not in self._heard or self._heard[address][0] != heartbeat:
                self._heard[address] = heartbeat, now
            if now - self._heard[address][1] > self._timeout:
                raise silence(address, self._timeout)
        return alive
