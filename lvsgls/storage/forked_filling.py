"""Filling feature stores from several processes, which share no GIL."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from time import perf_counter
from typing import Any

from lvsgls.core.errors import LvsglsError
from lvsgls.core.meter import progress
from lvsgls.core.parallel import chunks, parallel_map, serial_blas, thread_count, threads
from lvsgls.core.processes import MOST_TASKS, can_fork, process_count, share_tasks
from lvsgls.storage.feature_store import FeatureStore

_LEAST_IMAGES = 64
_TIMED_IMAGES = 3  # the quickest has waited for no compiler


def is_worth_forking(images: int) -> bool:
    return images >= _LEAST_IMAGES and can_fork()


def store_each(
    rows: Sequence[int],
    work: Callable[[int], object],
    stores: Sequence[FeatureStore],
    title: str,
    tallies: Sequence[list[Any]] = (),
) -> None:
    """Call `work(row)` here and in forks, and make the stores see what it puts in them.

    What it appends to the `tallies` comes back too. Any row may be left out, as a bad input is, so the caller must
    then compute what the stores lack.
    """
    parent, shown = os.getpid(), 0

    def run(some: Sequence[int]) -> float:
        started = perf_counter()
        for row in some:
            with suppress(LvsglsError):
                work(row)
        return perf_counter() - started

    def take(claimed: Iterator[int]) -> None:
        nonlocal shown
        for task in claimed:
            run(rest[tasks[task]])
            if os.getpid() == parent and (done := tasks[task].stop - shown) > 0:
                shown += done
                advance(done)

    def share(claim: Callable[[], Iterator[int]]) -> list[list[Any]]:
        try:
            parallel_map(take, [claim() for _ in range(thread_count())])
        finally:
            for store in stores:
                store.finish()
        return [tally[length:] for tally, length in zip(tallies, lengths, strict=True)]

    with threads(1), serial_blas():  # after these, the forks inherit the compiled kernels
        seconds = min(run([row]) for row in rows[:_TIMED_IMAGES]) * len(rows)
    processes, rest = process_count(seconds), rows[_TIMED_IMAGES:]
    tasks, lengths = chunks(len(rest), -(-len(rest) // MOST_TASKS)), [len(tally) for tally in tallies]
    for store in stores:
        store.finish()
        store.free_bytes //= processes
    with progress(title, len(rest)) as advance:
        for added in share_tasks(share, len(tasks), processes) if processes > 1 else ():
            for tally, more in zip(tallies, added, strict=True):
                tally += more
    for store in stores:
        store.scan()
