"""A lock between processes that no lost machine can hold for ever.

A cluster's file system may keep the lock of a node that died, and other nodes cannot ask about its processes. So
the holder keeps touching the file, and a waiter removes one that has fallen silent. Every write is atomic anyway:
at worst, two holders repeat some work.
"""

import errno
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_BEAT_SECONDS = 1.0
_SILENT_SECONDS = 15.0  # by the waiter's own clock, since the nodes' clocks may differ
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the lock file `path` inside the block. On a file system without locks, the block runs all the same."""
    with ExitStack() as held:
        try:
            _acquire(path, held)
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
        released = threading.Event()
        held.callback(released.set)
        threading.Thread(target=_keep_touching, args=(path.absolute(), released), daemon=True).start()
        yield


def _acquire(path: Path, held: ExitStack) -> None:
    from filelock import FileLock, Timeout

    seen, since = None, time.monotonic()
    while True:
        with suppress(Timeout):
            held.enter_context(FileLock(path, timeout=_BEAT_SECONDS))
            return
        with suppress(FileNotFoundError):
            if (stamp := ((status := path.stat()).st_ino, status.st_mtime_ns)) != seen:
                seen, since = stamp, time.monotonic()
            elif time.monotonic() - since > _SILENT_SECONDS:
                path.unlink()


def _keep_touching(path: Path, released: threading.Event) -> None:
    while not released.wait(_BEAT_SECONDS):
        with suppress(OSError):
            os.utime(path)
