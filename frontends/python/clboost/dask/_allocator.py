"""Keeping the memory of one exchange for the next."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# The parameters of glibc's `mallopt`, and the usual and the highest value of the second.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_USUAL_MMAP_BYTES, _MOST_MMAP_BYTES = 128 << 10, 32 << 20
_KEPT_BYTES = 256 << 20


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Suspends the `MALLOC_TRIM_THRESHOLD_` that Dask gives its workers.

    Under it glibc maps every histogram and message anew, which on 90 columns at depth 8 was 20,000 page
    faults a round.
    """
    threshold = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not threshold.isdigit() or platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_TRIM_THRESHOLD, _KEPT_BYTES)
    libc.mallopt(_MMAP_THRESHOLD, _MOST_MMAP_BYTES)
    try:
        yield
    finally:
        libc.mallopt(_TRIM_THRESHOLD, int(threshold))
        libc.mallopt(_MMAP_THRESHOLD, int(os.environ.get("MALLOC_MMAP_THRESHOLD_", _USUAL_MMAP_BYTES)))
        libc.malloc_trim(0)
