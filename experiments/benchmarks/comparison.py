"""One row of the benchmark: our code and its peers on the same work."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass
class Comparison:
    """`ours` and each of `peers` do the same work; `agree(ours(), peer())` says whether they match.

    Each module's `comparisons(images)` yields these, given a list of grey float32 photographs. The runner
    times both sides on one thread, so the callables must not set thread counts themselves.
    """

    work: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    agree: Callable[[Any, Any], bool]
    target: float  # the least ratio of the fastest peer's time to ours
    flops: float = 0  # arithmetic in one call of `ours` by the plain formula, for its share of the peak


def each(function, items, **settings):
    """Keeps only the last result, as a streaming caller does."""
    for item in items:
        result = function(item, **settings)
    return result
