import math
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import partial

import numba
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.spatial import distance as scipy_distance

import lvsgls
from lvsgls.descriptors.distance_maps import pairwise
from lvsgls.descriptors.distance_maps.formulas import arranged
from lvsgls.descriptors.distance_maps.tracing import trace
from lvsgls.descriptors.distances import l1, l2
from tests.naive import lvs as naive

UNEVEN = {"rule": [[8, 0], [0, 8], [2, 6], [5, 3]], "type": [[8, 0, 3], list(range(11)), [1, 2, 4]]}


def histograms(rows=4, cols=11, dimension=16):
    values = np.random.default_rng(0).random((rows, cols, dimension), np.float32)
    return values * (values > 0.2)


def check(metric, array=None, **settings):
    array = histograms() if array is None else array
    function = partial(metric, **settings.get("metric_arguments", {}))
    expected = naive.lvs(
        array, metric=function, **{k: v for k, v in settings.items() if k != "metric_arguments"}
    )
    np.testing.assert_allclose(lvsgls.lvs(array, metric=metric, **settings), expected, rtol=3e-5, atol=3e-5)


def l1_loop(a, b):
    total = 0.0
    for i in range(len(a)):
        total += abs(a[i] - b[i])
    return total


def l2_loop(a, b):
    assert a.shape == b.shape
    total = 0
    for x, y in zip(a, b):  # noqa: B905
        gap = x - y
        total = gap * gap + total
    return math.sqrt(total)


def gap(x, y):
    return math.fabs(x - y)


gaps = numba.vectorize(gap)


@dataclass
class Minkowski:
    p: float = 3

    def __call__(self, a, b):
        return self.total(a - b) ** (1 / self.p)

    def total(self, gaps):
        return np.sum(np.abs(gaps) ** self.p)


@pytest.mark.parametrize(
    ("function", "built_in"),
    [
        (lambda a, b: np.abs(a - b).sum(), l1),
        (lambda a, b: float(np.linalg.norm(a - b, 1)), l1),
        (lambda a, b: sum(gap(a[i], b[i]) for i in range(a.size)), l1),
        (lambda a, b: np.add.reduce(gaps(a, b)), l1),
        (l1_loop, l1),
        (numba.njit(l1_loop), l1),
        (Minkowski(1), l1),
        (lambda a, b: np.linalg.norm(a - b), l2),
        (lambda a, b: ((a - b) @ (a - b)) ** 0.5, l2),
        (l2_loop, l2),
    ],
)
def test_each_way_to_write_a_built_in_metric_gives_its_machine_code(function, built_in):
    assert trace(function, 128) == trace(built_in, 128)


def chi2_loop(a, b):
    total = 0.0
    for i in numba.prange(a.shape[0]):
        if a[i] == 0 and b[i] == 0:
            continue
        total += (a[i] - b[i]) ** 2 / (a[i] + b[i])
    return total / 2


def masked_mean(a, b):
    either = (a > 0) | (b > 0)
    return np.mean(np.abs(a[either] - b[either]) / (a + b)[either]) if either.any() else 0.0


def running_extremes(a, b):
    most, least, signed = -1.0, np.inf, 0
    for i, (x, y) in enumerate(zip(a, b)):  # noqa: B905
        if x - y > most:
            most = x - y
        least = min(least, x + y + 1)
        signed -= i * x if x < y else y
    return most + 2 * least + signed


def correlation(a, b):
    a, b = a - a.mean(), b - b.mean()
    lengths = np.linalg.norm(a) * np.linalg.norm(b)
    if lengths < 1e-6:
        return 1.0
    return 1 - np.dot(a, b) / lengths


def kullback_leibler(a, b, floor=1e-3):
    p, q = (a + floor) / np.sum(a + floor), (b + floor) / np.sum(b + floor)
    return np.sum(p * np.log(p / q))


def weighted_tail(a, b):
    weights, total = np.arange(len(a)) + 1.0, 0.0
    for i in range(1, len(a)):
        total += weights[i] * math.exp(a[i] - 2 * b[i])
    return total + np.dot(weights[::2], np.tanh(a[::2] - b[::2]))


def spread(a, b):
    return np.std(a - 2 * b) + np.max(np.abs(a - b) ** 1.3) + np.sum(np.sign(a - b)) + (a > b).mean()


def guarded_ratios(a, b):
    sums, shares = a + b, np.zeros_like(a)
    shares[b > 0] = a[b > 0] / b[b > 0]
    ratios = np.divide(a - b, sums, out=np.ones_like(a), where=sums > 0)
    sums[sums == 0] = 1
    return np.sum(shares + ratios + a / sums)


FORMULAS = [
    guarded_ratios,
    chi2_loop,
    masked_mean,
    running_extremes,
    correlation,
    kullback_leibler,
    weighted_tail,
    spread,
]


@pytest.mark.parametrize("metric", FORMULAS)
def test_formulas_are_vectorized_and_see_whole_parts_in_order(metric, monkeypatch):
    monkeypatch.delattr(pairwise, "fill_distances")
    check(metric, histograms(3, 11, 16), rule="A")
    check(metric, histograms(4, 4, 16), rule=UNEVEN["rule"], type=2)


@given(st.integers(2, 4), st.integers(0, 12), st.lists(st.integers(1, 20), min_size=1, max_size=3))
def test_padding_is_never_seen(size, wider, lengths):
    parts = [list(range(length))[::-1] for length in lengths]
    array = histograms(size + 1, size + wider, 20)
    check(lambda a, b: np.mean(a - 2 * b + 3) + np.min(a + b), array, size=size, rule="A", type=parts)


def test_logarithms_and_exponentials_hold_over_the_whole_range():
    array = np.zeros((2, 400, 1), np.float32)
    array[0, :, 0], array[1, :, 0] = np.geomspace(1e-42, 1e17, 400), np.linspace(-87, 88, 400)
    logs = lvsgls.lvs(array[[0, 0]], 2, [[0, 2]], metric=lambda a, b: np.sum(np.log(np.minimum(a, b))))
    np.testing.assert_allclose(logs.ravel(), np.log(array[0, :-1, 0].astype(float)), rtol=4e-7)
    powers = lvsgls.lvs(array[[1, 1]], 2, [[0, 2]], metric=lambda a, b: np.sum(np.exp(np.minimum(a, b))))
    np.testing.assert_allclose(powers.ravel(), np.exp(array[1, :-1, 0].astype(float)), rtol=4e-7)


def test_sweeping_a_parameter_needs_no_new_code():
    formulas = {arranged(trace(Minkowski(p), 16), 16, 16)[0] for p in (1.2, 1.7, 3.3)}
    assert len(formulas) == 1
    check(kullback_leibler, rule="A", metric_arguments={"floor": 0.5})
    made = lvsgls.lvs(histograms(), metric=Minkowski, metric_arguments={"p": 2})
    np.testing.assert_array_equal(made, lvsgls.lvs(histograms()))


def cumulative(a):
    for i in range(1, len(a)):
        a[i] += a[i - 1]
    return a


def earth_mover(a, b, *, weights=(1,)):
    return weights[0] * np.abs(cumulative(a) - 2 * cumulative(b)).sum() + len(a)


class Quantile:
    def __init__(self, share):
        self.share = share

    def __call__(self, a, b):
        return np.sort(a - b)[int(self.share * len(a))]


@pytest.mark.filterwarnings("error")
def test_other_functions_are_compiled_with_their_helpers():
    array = histograms()
    check(earth_mover, array, metric_arguments={"weights": [3.0]}, **UNEVEN)
    np.testing.assert_array_equal(array, histograms())
    check(Quantile(0.5), normalization="l1.5")
    matrix = np.cov(array.reshape(-1, 16).T)
    check(lambda a, b: (a - b) @ matrix @ (a - b))


def test_what_numba_cannot_compile_runs_with_a_warning():
    with pytest.warns(UserWarning, match="cannot compile metric=jensenshannon"):
        check(scipy_distance.jensenshannon, histograms(3, 4))


def test_a_function_that_only_looks_like_a_formula_is_not_taken_for_one():
    def doubled(a, b):
        view = a[:]
        view *= 2
        return np.sum(a - b)

    check(doubled, histograms(3, 4))


def test_changed_globals_helpers_and_attributes_are_seen(tmp_path):
    array, names = histograms(), {"np": np, "weights": np.ones(16)}
    exec("def term(x): return abs(x)\ndef metric(a, b): return np.sum(weights * term(a - b))", names)
    first = lvsgls.lvs(array, metric=names["metric"])
    names["weights"] *= 2
    np.testing.assert_allclose(lvsgls.lvs(array, metric=names["metric"]), 2 * first, rtol=1e-6)
    exec("def term(x): return 3 * abs(x)", names)
    np.testing.assert_allclose(lvsgls.lvs(array, metric=names["metric"]), 6 * first, rtol=1e-6)
    check(metric := Minkowski(1), rule="A")
    metric.p = 2
    check(metric, rule="A")
    for factor in (1, 5):
        (tmp_path / "mine.py").write_text(f"def far(a, b):\n    return {factor} * abs(a - b).sum()\n")
        np.testing.assert_allclose(
            lvsgls.lvs(array, metric=f"{tmp_path}/mine.py:far"), factor * first, rtol=1e-6
        )


def test_a_jitted_function_sees_its_globals_as_they_are_now():
    array, names = histograms(3, 3), {"np": np, "rank": 0}
    exec("def metric(a, b): return np.sort(a - b)[rank]", names)
    metric = numba.njit(names["metric"])
    for names["rank"] in (0, 5):
        assert lvsgls.lvs(array, metric=metric)[0, 0, 0] == names["metric"](array[0, 0], array[0, 1])


def test_a_second_process_compiles_nothing():
    lvsgls.lvs(histograms())
    script = (
        "import lvsgls, numpy; from lvsgls.descriptors.distance_maps.vectorized import fill_distances as kernel\n"
        "lvsgls.lvs(numpy.ones((3, 3, 5))); assert kernel.stats.cache_hits and not kernel.stats.cache_misses"
    )
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metric": lambda a, b: np.sum((a - b) ** 2 / (a + b))}, "gave NaN for a = "),
        ({"metric": lambda a, b: np.max(np.maximum(0, (a - b) / (a + b)))}, "gave NaN"),
        ({"metric": lambda a, b: a - b}, r"one real number, but it returned ndarray of shape \(16,\)"),
        ({"metric": lambda a, b: None}, "returned None"),
        ({"metric": lambda a, b: "1"}, "returned str"),
        ({"metric": lambda a, b: a[16]}, "failed on two arrays of 16 elements: IndexError"),
        ({"metric": lambda a: 0}, "two 1-D arrays"),
        ({"metric": lambda a, b, p: 0}, "missing a required argument: 'p'"),
        ({"metric": l1_loop, "metric_arguments": {"q": 1}}, "unexpected keyword argument 'q'"),
        ({"metric": "l2", "metric_arguments": {"p": 1}}, "unexpected keyword argument 'p'"),
        ({"rule": [[0, 1]] * 100_000}, "at most 65,536 items"),
        ({"metric": "math:pi"}, "two 1-D arrays"),
        ({"metric": "manhattan"}, "my_file.py:my_distance"),
    ],
)
def test_refusals_name_the_cause(settings, message):
    with pytest.raises(lvsgls.LvsglsError, match=message):
        lvsgls.lvs(histograms(), **settings)
