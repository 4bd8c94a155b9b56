"""The loop over images on all threads, with progress, and with every bad input named at its end."""

from collections.abc import Callable, Iterable, Sequence
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError, Unreadable
from lvsgls.core.meter import progress
from lvsgls.core.parallel import chunks, parallel_map, thread_count, threads
from lvsgls.data.sources import Source

_NAMED_FAULTS = 30
# Each image holds the GIL about this long. Threads beyond its time over this only queue for it, and slow the rest.
_PYTHON_SECONDS, _FEW_THREADS = 1.7e-4, 4


def timed_call[Result](
    function: Callable[..., Result], *arguments: Any, before: float = 0.0
) -> tuple[Result, float]:
    started = perf_counter()
    return function(*arguments), before + perf_counter() - started


def wall_seconds(each: Sequence[float] | Array) -> float:
    """Of images that took these times on one thread. One far above the rest was waiting for the compiler."""
    return float(np.minimum(each, 50 * np.median(each)).sum()) / thread_count() if len(each) else 0.0


def joint_type(kinds: Iterable[type[LvsglsError]]) -> type[LvsglsError]:
    """The type of one error that stands for several: `Unreadable` if any of them is."""
    return Unreadable if Unreadable in kinds else LvsglsError


def for_each[Result](
    sources: Sequence[Source],
    rows: Sequence[int],
    work: Callable[[int], Result],
    title: str,
    then: Callable[[list[Result]], object] | None = None,
    batch_size: int = 1,
) -> None:
    """Call `work(row)` on all threads. A bad input does not stop the rest: all are named at the end.

    `then` takes the results of `batch_size` rows at a time. Those batches do not depend on the thread count.
    """
    faults: dict[str, type[LvsglsError]] = {}

    def run(batch: slice) -> None:
        results = []
        for row in rows[batch]:
            try:
                results.append(work(row))
            except LvsglsError as error:
                name = sources[row].path or sources[row].name
                faults[str(error) if name in str(error) else f"{name}: {error}"] = type(error)
        if then and results:
            then(results)
        advance(batch.stop - batch.start)

    with progress(title, len(rows)) as advance:
        workers, timed = thread_count(), []
        if not then and workers > _FEW_THREADS and len(rows) > 16 * workers:
            timed = [timed_call(run, slice(row, row + 1))[1] for row in range(5)]
            workers = min(workers, max(_FEW_THREADS, round(median(timed) / _PYTHON_SECONDS)))
        size = batch_size if then else max(1, min(8, len(rows) // (8 * workers)))
        batches = chunks(len(rows) - len(timed), size)
        with threads(workers):
            parallel_map(run, [slice(part.start + len(timed), part.stop + len(timed)) for part in batches])
    if faults:
        lines = sorted(faults)
        more = [f"... and {len(lines) - _NAMED_FAULTS} more"] if len(lines) > _NAMED_FAULTS else []
        heading = [f"{len(lines)} inputs cannot be used:"] if len(lines) > 1 else []
        raise joint_type(faults.values())("\n  ".join(heading + lines[:_NAMED_FAULTS] + more))
