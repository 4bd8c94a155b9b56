"""Users' LVS distances against the built-in ones, and against a plain Numba loop where there is no built-in one."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

import numba
import numpy as np

import lvsgls
from experiments.benchmarks.comparison import Comparison, each
from lvsgls.core.arrays import Floats


def manhattan(a: Floats, b: Floats) -> float:
    return np.abs(a - b).sum()


def euclidean(a: Floats, b: Floats) -> float:
    return np.sqrt(np.sum((a - b) ** 2))


def manhattan_loop(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += abs(a[i] - b[i])
    return total


def chi2_loop(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        if a[i] + b[i] > 0:
            total += (a[i] - b[i]) ** 2 / (a[i] + b[i])
    return total / 2


def cosine(a: Floats, b: Floats) -> float:
    return 1 - np.dot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-30)


def minkowski(a: Floats, b: Floats, p: float = 1.3) -> float:
    total = 0.0
    for i in range(len(a)):
        total += abs(a[i] - b[i]) ** p
    return total ** (1 / p)


def jeffreys(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += (a[i] - b[i]) * (math.log(a[i] + 1e-3) - math.log(b[i] + 1e-3))
    return total


def earth_mover(a: Floats, b: Floats) -> float:
    """Each term depends on those before it, so it is compiled as written."""
    carried = total = 0.0
    for i in range(len(a)):
        carried += a[i] - b[i]
        total += abs(carried)
    return total


LIKE_BUILT_IN = {manhattan: "l1", manhattan_loop: "l1", euclidean: "l2", chi2_loop: "chi2", cosine: "cosine"}
PAIRS = np.array(list(combinations(range(9), 2)))


@numba.njit
def plain_lvs(sift: Floats, metric: Callable[[Floats, Floats], float]) -> Floats:
    out = np.empty((sift.shape[0] - 2, sift.shape[1] - 2, len(PAIRS)), np.float32)
    for i, j, pair in np.ndindex(out.shape):
        p, q = PAIRS[pair]
        out[i, j, pair] = metric(sift[i + p // 3, j + p % 3], sift[i + q // 3, j + q % 3])
    return out


def comparisons(images: list[Floats]) -> Iterator[Comparison]:
    sifts, agree = [lvsgls.dense_sift(image) for image in images[:8]], partial(np.allclose, atol=1e-4)
    for function, name in LIKE_BUILT_IN.items():
        for type in "AC":
            ours, theirs = (
                partial(each, lvsgls.lvs, sifts, type=type, metric=one) for one in (function, name)
            )
            yield Comparison(f"Own {function.__name__}, type {type}", ours, {name: theirs}, agree, 0.9)
    for function in (minkowski, jeffreys, earth_mover):
        ours = partial(each, lvsgls.lvs, sifts[:2], metric=function)
        theirs = partial(each, plain_lvs, sifts[:2], metric=numba.njit(function))
        yield Comparison(f"Own {function.__name__}", ours, {"Numba loop": theirs}, agree, 2)
