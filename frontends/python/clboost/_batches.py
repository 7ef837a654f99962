"""Data sets with a stated number of bins, and rows that come in batches."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ._errors import XGBoostError
from ._matrix import DMatrix, borrowing, data_of
from ._native import Data


class DataIter(ABC):
    """A source of batches that can start again. Only the labels and the bins of its rows are kept.

    It is read whenever the values are needed: when the DMatrix is made, twice by the first training, and by
    predictions. Each pass must give the same batches. Pages go where `device_memory` leaves room, so the
    arguments, which place XGBoost's, have no effect.
    """

    def __init__(
        self,
        cache_prefix: str | None = None,
        release_data: bool = True,
        *,
        on_host: bool = True,
        min_cache_page_bytes: int | None = None,
    ) -> None:
        self.cache_prefix = cache_prefix
        self.on_host = on_host

    @abstractmethod
    def reset(self) -> None:
        """Goes back to before the first batch."""

    @abstractmethod
    def next(self, input_data: Callable[..., None]) -> bool:
        """Calls `input_data(data=..., label=..., ...)` with a batch and returns True, or returns False."""

    def _to_data(self, missing: float | None, threads: int) -> Data:
        def batches() -> Iterator[Data]:
            given: list[Data] = []

            def input_data(data: Any, **info: Any) -> None:
                given.append(data_of(borrowing(data, missing, threads, **info)))

            self.reset()
            while self.next(input_data):
                if len(given) != 1:
                    raise XGBoostError(f"`next` called `input_data` {len(given)} times; it must do so once")
                yield given.pop()
            self.reset()

        return Data.batches(batches, threads)


class QuantileDMatrix(DMatrix):
    """A `DMatrix` that states its `max_bin`. `data` may be a `DataIter`.

    An evaluation set always gets the bins of the training set, so `ref` only lends its `max_bin`.
    """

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
        max_bin: int | None = None,
        ref: DMatrix | None = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: Any = None,
        enable_categorical: bool = True,
        max_quantile_batches: int | None = None,
        data_split_mode: int = 0,
    ) -> None:
        arguments = locals()
        super().__init__(data, missing=missing, nthread=nthread, data_split_mode=data_split_mode)
        self._describe(arguments)
        self._max_bin = ref._max_bin if max_bin is None and ref is not None else max_bin


class ExtMemQuantileDMatrix(QuantileDMatrix):
    """A `QuantileDMatrix` of a `DataIter`. Any data set is paged when it outgrows `device_memory`."""

    def __init__(
        self,
        data: DataIter,
        *,
        missing: float | None = None,
        nthread: int | None = None,
        max_bin: int | None = None,
        ref: DMatrix | None = None,
        enable_categorical: bool = True,
        max_quantile_batches: int | None = None,
        cache_host_ratio: float | None = None,
    ) -> None:
        super().__init__(data, missing=missing, nthread=nthread, max_bin=max_bin, ref=ref)
