"""Threads over kernels that release the GIL.

Numba's own threading layers are unsafe either after a fork or when called from several threads, so work is
spread by short-lived Python threads instead. Inside a worker everything runs serially: a batch is split by
image, and a lone image by rows. BLAS is held to one thread so that no result depends on the thread count.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator, ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORK_PER_THREAD = 4_000_000  # rough operations that repay starting a thread
_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def available_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    """The threads that a parallel call made here would use."""
    return _threads.get() or available_cores()


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Use `count` threads inside the block; None keeps the current number, by default all cores."""
    token = _threads.set(count or _threads.get())
    try:
        yield
    finally:
        _threads.reset(token)


@cache
def _blas_libraries(_scipy_loaded: bool) -> ThreadpoolController:
    """The loaded BLAS libraries. SciPy brings its own, so look again once it is imported."""
    return ThreadpoolController().select(user_api="blas")


class _SerialBlas(ContextDecorator):
    """The limit is process-wide, so the last of its concurrent holders restores it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.restore = ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if not self.holders:
                self.restore.enter_context(_blas_libraries("scipy.linalg" in sys.modules).limit(limits=1))
            self.holders += 1

    def __exit__(self, *_error: object) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders:
                self.restore.close()


_serial_blas = _SerialBlas()


def serial_blas() -> _SerialBlas:
    """Hold BLAS and LAPACK to one thread inside a `with` block. Also a decorator: `@serial_blas()`."""
    return _serial_blas


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[function(item) for item in items]` on all threads. An error or Ctrl-C stops the rest."""
    workers = min(thread_count(), len(items))
    if workers <= 1:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    pending = iter(range(len(items)))
    stop = threading.Event()

    def work() -> None:
        try:
            with threads(1):
                for index in pending:
                    if stop.is_set():
                        return
                    results[index] = function(items[index])
        except BaseException:
            stop.set()
            raise

    with serial_blas(), ThreadPoolExecutor(workers - 1) as pool:
        try:
            others = [pool.submit(copy_context().run, work) for _ in range(workers - 1)]
            work()
            for other in others:
                other.result()
        finally:
            stop.set()
    return [results[index] for index in range(len(items))]


def parallel_bands(function: Callable[[int, int], object], length: int, work: float) -> None:
    """Call `function(start, stop)` on bands that cover range(length).

    `work` is the rough number of operations in all; small jobs stay on this thread. The bands depend on the
    thread count, so each index's result must not depend on its band.
    """
    bands = min(length, int(work // _WORK_PER_THREAD))
    if bands <= 1 or thread_count() == 1:
        function(0, length)
        return
    bands = min(bands, 2 * thread_count())
    parallel_map(lambda band: function(band * length // bands, (band + 1) * length // bands), range(bands))


def chunks(length: int, size: int) -> list[slice]:
    """Slices of `size` that cover range(length): a split that does not depend on the thread count."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
