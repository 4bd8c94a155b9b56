import io
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib  # noqa: F401, before any file is faked
import numpy as np
import pytest
import scipy.linalg  # noqa: F401, which loads its own BLAS
from threadpoolctl import threadpool_info, threadpool_limits

from lvsgls.core import linalg, parallel
from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import available_cores, parallel_map, serial_blas, thread_count, threads


def blas_threads(_=None):
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.fixture
def wide_blas():
    with threadpool_limits(2, "blas"):
        if blas_threads() != {2}:
            pytest.skip("this BLAS has one thread")
        yield


class PerThreadLibrary:
    """What threadpoolctl gives for OpenBLAS built on OpenMP."""

    internal_api, threading_layer, filepath = "openblas", "openmp", "libopenblasp.so"

    def __init__(self):
        self.local = threading.local()

    @property
    def num_threads(self):
        return getattr(self.local, "count", 8)

    def set_num_threads(self, count):
        self.local.count = count


def on_each_worker(function, count=3):
    barrier = threading.Barrier(count)
    with threads(count):
        return parallel_map(lambda _: (barrier.wait(10), function())[1], range(count))


@pytest.mark.parametrize("count", [1, 3])
def test_every_worker_has_a_serial_blas(wide_blas, count):
    assert on_each_worker(blas_threads, count) == [{1}] * count
    assert blas_threads() == {2}


def test_a_limit_for_each_thread_is_set_in_each(monkeypatch):
    libraries = [PerThreadLibrary()]
    monkeypatch.setattr(parallel, "_blas_libraries", lambda _: libraries)
    assert on_each_worker(lambda: libraries[0].num_threads) == [1, 1, 1]
    assert libraries[0].num_threads == 8


def test_a_users_pool_is_limited_until_the_last_leaves_and_then_restored(wide_blas):
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        before = [pool.submit(blas_threads).result() for pool in (first, second)]
        for pool in (first, second):
            pool.submit(serial_blas().__enter__).result()
        first.submit(serial_blas().__exit__).result()
        during = second.submit(blas_threads).result()
        second.submit(serial_blas().__exit__).result()
        assert during == {1}
        assert [pool.submit(blas_threads).result() for pool in (first, second)] == before
    assert blas_threads() == {2}


def test_a_library_that_loads_inside_the_block_is_limited_too(monkeypatch):
    late = [PerThreadLibrary()]
    with serial_blas():
        monkeypatch.setattr(parallel, "_blas_libraries", lambda _: late)
        with serial_blas():
            assert late[0].num_threads == 1
    assert late[0].num_threads == 8


def test_products_do_not_depend_on_the_threads(wide_blas):
    rows = np.random.default_rng(0).normal(size=(1100, 1531)).astype(np.float32)
    results = set()
    for count in (1, 2, 3, 3):
        with threads(count):
            results.add(linalg.matmul(rows, rows[:301].T).tobytes() + linalg.gram(rows).tobytes())
    assert len(results) == 1


def test_negative_counts_are_taken_from_all_cores(monkeypatch):
    monkeypatch.setattr(parallel, "available_cores", lambda: 8)
    for count, expected in [(-1, 8), (-2, 7), (-100, 1), (None, 3), (np.int64(5), 5)]:
        with threads(3), threads(count):
            assert thread_count() == expected


@pytest.mark.parametrize("count", [0, 1025, -(10**9), 10**23, 1.5, "2", True])
def test_absurd_counts_are_refused(count):
    with pytest.raises(LvsglsError, match="from 1 to 1,024"), threads(count):
        pass


@pytest.mark.parametrize(
    "files",
    [{"cpu.max": "250000 100000"}, {"cpu/cpu.cfs_quota_us": "250000", "cpu/cpu.cfs_period_us": "100000"}],
    ids=["v2", "v1"],
)
def test_a_cpu_quota_limits_the_cores(monkeypatch, files):
    files = {f"/sys/fs/cgroup/{name}": text for name, text in files.items()}

    with monkeypatch.context() as patch:
        patch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
        patch.setattr(os, "cpu_count", lambda: 64)
        patch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
        patch.setattr(os.path, "exists", files.__contains__)
        patch.setattr("builtins.open", lambda name, *_, **__: io.StringIO(files[name]))
        patch.setattr(parallel, "_cores", parallel._cores.__wrapped__)
        cores = available_cores()
    assert cores == 3
