"""The built-in metrics of LVS. They are compiled as users' functions are, so a new one is one more function."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lvsgls.core.arrays import Floats

Function = Callable[..., Any]


class BuiltIn(NamedTuple):
    function: Function
    title: str
    for_histograms: bool  # it is undefined for negative elements


METRICS: dict[str, BuiltIn] = {}


def metric(title: str, for_histograms: bool = False) -> Callable[[Function], Function]:
    """Offer a function under its own name."""
    return lambda function: METRICS.setdefault(function.__name__, BuiltIn(function, title, for_histograms))[0]


@metric("L2")
def l2(a: Floats, b: Floats) -> float:
    return np.sqrt(np.sum((a - b) ** 2))


@metric("L1")
def l1(a: Floats, b: Floats) -> float:
    return np.sum(np.abs(a - b))


@metric("Chi-squared", for_histograms=True)
def chi2(a: Floats, b: Floats) -> float:
    return 0.5 * np.sum((a - b) ** 2 / np.maximum(a + b, 1e-30))


@metric("Intersection", for_histograms=True)
def intersection(a: Floats, b: Floats) -> float:
    return np.sum(np.minimum(a, b))


@metric("Cosine")
def cosine(a: Floats, b: Floats) -> float:
    return max(1 - np.sum(_unit(a) * _unit(b)), 0)


@metric("Hellinger", for_histograms=True)
def hellinger(a: Floats, b: Floats) -> float:
    return np.sqrt(0.5 * np.sum((np.sqrt(a) - np.sqrt(b)) ** 2))


def _unit(a: Floats) -> Floats:
    return a * (1 / np.sqrt(np.sum(a * a) + 1e-36))
