"""Stage times, counts and progress bars for whoever is listening. Without a meter they cost nothing."""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from numba.core import event
from tqdm import tqdm


@dataclass
class Meter:
    """Wall seconds by stage. No second counts twice: compilation and inner stages are left out of outer ones."""

    shows_progress: bool = False
    times: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    counts: Counter[str] = field(default_factory=Counter)
    saved: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # what cache hits once took
    current: str = ""  # the innermost stage


_meter: ContextVar[Meter | None] = ContextVar("meter", default=None)


class _CompileClock(event.Listener):
    """Numba holds one re-entrant lock while it compiles or loads a kernel."""

    def __init__(self, meter: Meter) -> None:
        self.meter, self.depth, self.started = meter, 0, 0.0

    def on_start(self, _event: object) -> None:
        self.depth += 1
        if self.depth == 1:
            self.started = time.perf_counter()

    def on_end(self, _event: object) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.meter.times["compile"] += time.perf_counter() - self.started


@contextmanager
def metered(shows_progress: bool = False) -> Iterator[Meter]:
    """Measure the block."""
    meter = Meter(shows_progress)
    token, started = _meter.set(meter), time.perf_counter()
    try:
        with event.install_listener("numba:compiler_lock", _CompileClock(meter)):
            yield meter
    finally:
        _meter.reset(token)
        meter.times["total"] = time.perf_counter() - started


@contextmanager
def stage(name: str | None = None) -> Iterator[Callable[[], float]]:
    """Count the block's time towards `name`, by default the current stage. Not for worker threads.

    Gives a function that tells the block's own seconds so far.
    """
    meter = _meter.get() or Meter()
    started, counted, outer = time.perf_counter(), sum(meter.times.values()), meter.current

    def own_seconds() -> float:
        return max(time.perf_counter() - started - (sum(meter.times.values()) - counted), 0.0)

    meter.current = name or outer
    try:
        yield own_seconds
    finally:
        meter.times[meter.current] += own_seconds()
        meter.current = outer


def note_time_saved(seconds: float, name: str | None = None) -> None:
    """Note what the cache saved of a stage, by default the current one, so that reports can show true costs."""
    if meter := _meter.get():
        meter.saved[name or meter.current] += seconds


def count(name: str, amount: int = 1) -> None:
    """Add to a count. Not for worker threads."""
    if meter := _meter.get():
        meter.counts[name] += amount


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[int], object]]:
    """A function that advances a bar, shown on a terminal or in a notebook if the meter asks for it."""
    meter = _meter.get()
    if not (meter and meter.shows_progress):
        yield lambda _amount: None
        return
    hidden = False if "ipykernel" in sys.modules else None  # None: unless there is a terminal
    with tqdm(desc=title, total=total, unit="image", leave=False, disable=hidden, delay=0.3) as bar:
        yield bar.update
