import os
import signal
import sys
import time
import warnings

import pytest

from lvsgls.core import processes
from lvsgls.core.parallel import parallel_map, thread_count, threads
from lvsgls.core.processes import MOST_TASKS, can_fork, process_count, share_tasks

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
PARENT = os.getpid()


def has_children():
    with open(f"/proc/self/task/{os.getpid()}/children") as file:  # noqa: PTH123
        return set(file.read().split())


@pytest.fixture(autouse=True)
def nothing_is_left():
    children, files = has_children(), len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    yield
    assert has_children() <= children
    assert len(os.listdir("/proc/self/fd")) <= files  # noqa: PTH208


@pytest.mark.parametrize("tasks", [0, 1, 7, MOST_TASKS])
def test_every_task_is_claimed_once(tasks):
    own = []

    def work(claim):
        for claimed in parallel_map(list, [claim() for _ in range(thread_count())]):
            own.extend(claimed)
        return own

    with threads(8):
        theirs = share_tasks(work, tasks, 4)
    assert len(theirs) == 3
    assert sorted(own + [task for each in theirs for task in each]) == list(range(tasks))


@pytest.mark.parametrize(
    "fault", [lambda: 1 / 0, lambda: os.kill(os.getpid(), signal.SIGKILL), lambda: time.sleep(600), sys.exit]
)
def test_a_fork_that_fails_dies_or_hangs_is_passed_over(fault, monkeypatch):
    monkeypatch.setattr(processes, "_PATIENCE", 0.1)
    done = []
    assert share_tasks(lambda claim: done.extend(claim()) if os.getpid() == PARENT else fault(), 5, 3) == []
    assert done == list(range(5))


def test_an_interrupt_ends_the_forks(monkeypatch):
    monkeypatch.setattr(processes, "_GRACE", 0.1)

    def work(_claim):
        if os.getpid() == PARENT:
            raise KeyboardInterrupt
        time.sleep(600)

    with pytest.raises(KeyboardInterrupt):
        share_tasks(work, 5, 3)


def test_the_forks_warnings_reach_the_caller_once():
    with pytest.warns(UserWarning, match="odd file") as caught:
        share_tasks(lambda _: os.getpid() == PARENT or warnings.warn("odd file", stacklevel=1), 0, 4)
    assert len(caught) == 1


def test_without_room_for_a_fork_this_process_does_it_all(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    done = []
    assert share_tasks(lambda claim: done.extend(claim()), 5, 3) == []
    assert done == list(range(5))


def test_a_fork_does_not_run_the_parents_signal_handlers():
    before = signal.signal(signal.SIGUSR2, lambda *_: None)
    try:
        assert share_tasks(lambda _: signal.getsignal(signal.SIGUSR2) == signal.SIG_DFL, 0, 2) == [True]
        assert callable(signal.getsignal(signal.SIGUSR2))
    finally:
        signal.signal(signal.SIGUSR2, before)


@pytest.mark.parametrize(
    ("count", "seconds", "expected"), [(8, 0.01, 1), (8, 0.35, 3), (8, 99, 8), (24, 99, 12), (64, 99, 16)]
)
def test_the_work_and_the_threads_bound_the_processes(count, seconds, expected):
    with threads(count):
        assert process_count(seconds) == expected


def test_neither_one_thread_nor_a_worker_thread_forks():
    with threads(1):
        assert not can_fork()
    with threads(2):
        assert can_fork()
        assert not any(parallel_map(lambda _: can_fork(), range(4)))
