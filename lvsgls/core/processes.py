"""Forked processes, for a loop whose threads would queue for the GIL.

A fork inherits the fitted parts and the compiled kernels, so it starts in milliseconds. But it can inherit a lock
that another thread held, or be killed. So forks get only work that is safe to lose, such as filling the cache,
and the caller does whatever they leave undone.
"""

import gc
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from lvsgls.core.parallel import thread_count, threads

MOST_TASKS = 2048  # their two-byte numbers fit the smallest pipe
_MOST_PROCESSES = 16  # forks are made one by one, so further cores get threads
_SECONDS_PER_FORK = 0.1  # of work, that repay making one
_PATIENCE = 10.0  # seconds, after which a fork that is still at its last task counts as stuck
_GRACE = 2.0  # seconds that an interrupted caller gives its forks to end their tasks


def can_fork() -> bool:
    """Elsewhere than on Linux, the system's own libraries do not survive a fork."""
    return (
        sys.platform == "linux"
        and threading.current_thread() is threading.main_thread()
        and thread_count() > 1
    )


def process_count(seconds: float) -> int:
    """For work that takes one thread so long. Each process gets an equal number of the threads."""
    each = -(-thread_count() // _MOST_PROCESSES)
    count = min(thread_count() // each, int(seconds / _SECONDS_PER_FORK))
    return max(count, 1)


def share_tasks[Result](
    work: Callable[[Callable[[], Iterator[int]]], Result], tasks: int, processes: int
) -> list[Result]:
    """Call `work(claim)` here and in `processes - 1` forks. Returns the results of the forks that finished.

    Each `claim()` iterates over the numbers under `tasks` that no thread of any process has taken yet.
    """
    parent, (queue, entry) = os.getpid(), os.pipe()
    os.write(entry, b"".join(task.to_bytes(2) for task in range(tasks)))
    os.close(entry)

    def claim() -> Iterator[int]:
        while parent in (os.getpid(), os.getppid()) and (task := os.read(queue, 2)):  # an orphan stops
            yield int.from_bytes(task)

    with ExitStack() as ending, threads(max(1, thread_count() // processes)):
        ending.callback(os.close, queue)
        forks = []
        with suppress(OSError, RuntimeError):  # no room for a process, or filelock's hook refuses one
            for _ in range(processes - 1):
                forks.append(_fork(lambda: work(claim), ending))
        started = time.monotonic()
        try:
            work(claim)
        except BaseException:
            os.read(queue, 2 * MOST_TASKS)  # with no task left, the forks keep what they have done and end
            _collected(forks, _GRACE)
            raise
        return _collected(forks, time.monotonic() - started + _PATIENCE)


def _collected(forks: list[Connection], seconds: float) -> list[Any]:
    """The results that arrive in time. The forks' warnings are raised here, each once."""
    deadline, results, warned = time.monotonic() + seconds, [], dict[tuple[Any, ...], None]()
    for fork in forks:
        with suppress(EOFError, OSError):
            if fork.poll(deadline - time.monotonic()):
                result, caught = fork.recv()
                results.append(result)
                warned |= dict.fromkeys(caught)
    for warning in warned:
        warnings.warn_explicit(*warning)
    return results


def _fork(function: Callable[[], object], ending: ExitStack) -> Connection:
    """Where the fork's result will arrive. `ending` kills it."""
    parent, (receiver, sender) = os.getpid(), Pipe(duplex=False)
    ending.enter_context(receiver)
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of the inherited locks
            child = os.fork()
        if child:
            ending.callback(_kill, child)
        else:
            _disown()
            with warnings.catch_warnings(record=True) as caught:
                result = function()
            sender.send((result, [(str(w.message), w.category, w.filename, w.lineno) for w in caught]))
    finally:
        if os.getpid() != parent:
            os._exit(0)
        sender.close()
    return receiver


def _disown() -> None:
    """The parent's finalisers and signal handlers, such as a cluster's requeuing, must not run twice."""
    gc.disable()
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which ends its forks


def _kill(child: int) -> None:
    with suppress(ChildProcessError):  # the program ignores SIGCHLD, so the system has reaped it
        if not os.waitpid(child, os.WNOHANG)[0]:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
