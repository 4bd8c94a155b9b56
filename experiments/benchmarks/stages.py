"""Every stage beside its fastest peer, on one thread."""

import time
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import Any

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import lvsgls
from experiments.tuning import training_images

MODULES = ("lvs_stages", "gls_stages", "global_descriptors", "patches", "aggregators")
_SECONDS, _MOST_ROUNDS = 0.8, 15


def seconds(function: Callable[[], Any]) -> float:
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def sgemm_rate() -> float:
    """One core's float32 operations a second in a large matrix product: the machine's practical peak."""
    matrix = np.ones((1024, 1024), np.float32)
    return 2 * 1024**3 / min(seconds(lambda: matrix @ matrix) for _ in range(10))


def rows(only: str = "", names: Sequence[str] = MODULES) -> Iterator[dict[str, Any]]:
    """The sides take turns, and each one's least time counts."""
    modules = [import_module(f"experiments.benchmarks.{name}") for name in names]
    images = [source.load(300) for source in training_images("scene15", 1)[0]]
    cv2.setNumThreads(1)
    with threadpool_limits(1), lvsgls.threads(1):
        peak = sgemm_rate()
        for comparison in (comparison for module in modules for comparison in module.comparisons(images)):
            if only not in comparison.work:
                continue
            ours, agrees, times = comparison.ours(), True, {}
            for name, peer in comparison.peers.items():
                started = time.perf_counter()
                theirs = peer()
                times[name] = time.perf_counter() - started
                agrees &= bool(comparison.agree(ours, theirs))
            fastest = min(times, key=times.get)
            our_time = min(seconds(comparison.ours) for _ in range(2))
            for _ in range(min(_MOST_ROUNDS, int(_SECONDS / times[fastest]) + (times[fastest] < 2))):
                times = {
                    name: min(best, seconds(comparison.peers[name])) if best < 2 * times[fastest] else best
                    for name, best in times.items()
                }
                our_time = min(our_time, seconds(comparison.ours), seconds(comparison.ours))
            fastest = min(times, key=times.get)
            yield {
                "work": comparison.work,
                "peer": fastest,
                "ours_s": our_time,
                "peer_s": times[fastest],
                "ratio": times[fastest] / our_time,
                "target": comparison.target,
                "agrees": agrees,
                "share_of_peak": comparison.flops / our_time / peak if comparison.flops else None,
            }


def lbp() -> Iterator[dict[str, Any]]:
    return rows(names=["local_patterns"])


def distances() -> Iterator[dict[str, Any]]:
    return rows(names=["own_distances"])
