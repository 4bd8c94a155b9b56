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
from contextlib import ContextDecorator, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Annotated

from threadpoolctl import LibController, ThreadpoolController

from lvsgls.core.settings import Between, check_value

MOST_THREADS = 1024
ThreadCount = Annotated[int, Between(1, MOST_THREADS)] | Annotated[int, Between(-MOST_THREADS, -1)]
_BRING_A_BLAS = ("scipy.linalg", "cv2", "torch")
_WORK_PER_THREAD = 4_000_000  # rough operations that repay starting a thread
_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def available_cores() -> int:
    """The cores that this process may use, by its affinity and its container's CPU quota."""
    return _cores(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None)


@cache
def _cores(_affinity: int | None) -> int:
    """joblib reads the quota of cgroup v1 and v2 from files, which is too slow for every call."""
    from joblib import cpu_count

    return cpu_count()


def thread_count() -> int:
    """The threads that a parallel call made here would use."""
    return _threads.get() or available_cores()


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Use a number of threads inside a `with` block. Results do not depend on it.

    Parameters
    ----------
    count : int or None
        From 1 to 1,024. As in scikit-learn, -1 is all cores and -2 all but one. None keeps the current number,
        which is all cores at first.

    Examples
    --------
    >>> with lvsgls.threads(2):
    ...     lvsgls.hog(np.zeros((30, 30))).shape
    (10, 10, 9)
    """
    if count is not None:
        check_value("threads", count, ThreadCount)
        count = int(count) if count > 0 else max(1, available_cores() + 1 + int(count))
    token = _threads.set(count or _threads.get())
    try:
        yield
    finally:
        _threads.reset(token)


@cache
def _blas_libraries(_imported: tuple[bool, ...]) -> list[LibController]:
    """The loaded BLAS libraries. The search is slow, so it is repeated only when a package brings its own."""
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _limits_each_thread(library: LibController) -> bool:
    """Whether threadpoolctl's limit holds for the calling thread alone, and not for the process."""
    is_openmp = getattr(library, "threading_layer", None) == "openmp" and sys.platform != "win32"
    return library.internal_api == "mkl" or (library.internal_api == "openblas" and is_openmp)


def _set_limit(library: LibController, count: int) -> None:
    """threadpoolctl ignores all threads but the one that last limited OpenBLAS, until that claim is cleared."""
    clear_claim = getattr(library, "clear_controlling_thread", lambda force: None)
    clear_claim(force=True)
    library.set_num_threads(count)
    clear_claim(force=True)


class _Holder(threading.local):
    """One thread's part in `_SerialBlas`."""

    def __init__(self) -> None:
        self.depth = 0
        self.limited: list[LibController] | None = None
        self.before: dict[str, tuple[LibController, int]] = {}


class _SerialBlas(ContextDecorator):
    """Each thread sets the limit. It restores one that is its own; the last holder restores the process's."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.before: dict[str, tuple[LibController, int]] = {}
        self.own = _Holder()

    def __enter__(self) -> None:
        own, libraries = self.own, _blas_libraries(tuple(map(sys.modules.__contains__, _BRING_A_BLAS)))
        if own.limited is not libraries:
            with self.lock:
                for library in libraries:
                    before = own.before if _limits_each_thread(library) else self.before
                    before.setdefault(library.filepath, (library, library.num_threads))
                    _set_limit(library, 1)
                self.holders += not own.depth
            own.limited = libraries
        own.depth += 1

    def __exit__(self, *_error: object) -> None:
        own = self.own
        own.depth -= 1
        if own.depth:
            return
        own.limited = None
        with self.lock:
            self.holders -= 1
            for before in [own.before] if self.holders else [own.before, self.before]:
                while before:
                    _set_limit(*before.popitem()[1])


_serial_blas = _SerialBlas()


def serial_blas() -> _SerialBlas:
    """Hold BLAS and LAPACK to one thread inside a `with` block. Also a decorator: `@serial_blas()`."""
    return _serial_blas


def parallel_map[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[function(item) for item in items]` on all threads. An error or Ctrl-C stops the rest."""
    workers = min(thread_count(), len(items))
    if workers <= 1:
        with serial_blas():
            return [function(item) for item in items]
    results: dict[int, Result] = {}
    pending = iter(range(len(items)))
    stop = threading.Event()

    def work() -> None:
        try:
            with threads(1), serial_blas():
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


def side_by_side[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], at_once: int, then: Callable[[Result], object]
) -> None:
    """`then(function(item))` for each item in order, with the threads divided among `at_once` long calls.

    `then` runs on this thread. After an error or Ctrl-C, the calls that are under way finish and no other begins.
    """
    if at_once == 1:
        for item in items:
            then(function(item))
        return
    pool = ThreadPoolExecutor(at_once)
    try:
        with threads(max(1, thread_count() // at_once)):
            calls = [pool.submit(copy_context().run, function, item) for item in items]
        for call in calls:
            then(call.result())
    finally:
        pool.shutdown(cancel_futures=True)


def parallel_bands(function: Callable[[int, int], object], length: int, work: float) -> None:
    """Call `function(start, stop)` on bands that cover range(length).

    `work` is the rough number of operations in all; small jobs stay on this thread. The bands depend on the
    thread count, so each index's result must not depend on its band.
    """
    bands = min(length, int(work // _WORK_PER_THREAD))
    if bands <= 1:
        function(0, length)
        return
    bands = 1 if thread_count() == 1 else min(bands, 2 * thread_count())
    parallel_map(lambda band: function(band * length // bands, (band + 1) * length // bands), range(bands))


def chunks(length: int, size: int) -> list[slice]:
    """Slices of `size` that cover range(length): a split that does not depend on the thread count."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
