"""The data files that a user's code reads, found by watching it run."""

import os
import sys
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from hashlib import file_digest
from pathlib import Path, PurePath
from stat import S_ISREG
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

import xxhash

from lvsgls.core.sources import Sources, is_installed

_CODE = (".py", ".pyc", ".nbi", ".nbc")  # the last two are Numba's cache
_SYSTEM = ("/proc/", "/sys/", "/dev/")
_PLAIN_PYTHON = sys.stdlib_module_names - {"_sqlite3"}  # whose files the audit hook sees
_TOOL = 4  # a number that sys.monitoring reserves for no debugger or profiler
# By source file or module, for code may read a file once and serve every part and setting from memory.
_read_by = defaultdict[Hashable, Sources](dict)
# The files as the code read them, and as they then were.
_rehearsed: dict[Hashable, tuple[Sources, Sources]] = {}


class _Watch(NamedTuple):
    opened: dict[str, bool]  # each path, and whether it was written
    passed: dict[str, tuple[int, ...] | None]  # each text given to a library, and its file's stamp beforehand


_watch = ContextVar[_Watch | None]("watch", default=None)
_watches: list[_Watch] = []  # of all threads
_watches_lock = threading.Lock()


def _stamp(path: str | Path) -> tuple[int, ...] | None:
    with suppress(OSError, ValueError):
        if S_ISREG((status := Path(path).stat()).st_mode):
            return status.st_size, status.st_ctime_ns, status.st_ino
    return None


def _note_open(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or (watch := _watch.get()) is None or isinstance(arguments[0], int):
        return
    frame: FrameType | None = sys._getframe(1)
    while frame and is_installed(frame.f_code.co_filename):
        if frame.f_code.co_name == "<module>":  # a library that is being imported
            return
        frame = frame.f_back
    path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100 (a link may later lead elsewhere)
    watch.opened[path] = watch.opened.get(path, False) or bool(arguments[2] & (os.O_WRONLY | os.O_CREAT))


def _note_call(caller: CodeType, _offset: int, callee: object, first: object) -> object:
    """Libraries such as h5py and OpenCV open files in compiled code, where no hook sees it. They are given the path."""
    if caller.co_filename.startswith("<frozen") or is_installed(caller.co_filename):
        return sys.monitoring.DISABLE
    if isinstance(first, str | PurePath) and (watch := _watch.get()):
        package = str(getattr(callee, "__module__", "builtins")).partition(".")[0]
        is_own = isinstance(callee, FunctionType) and not is_installed(callee.__code__.co_filename)
        if not (is_own or package in _PLAIN_PYTHON) and (path := os.path.abspath(first)) not in watch.passed:  # noqa: PTH100
            watch.passed[path] = _stamp(path)
    return None


@cache
def _listen() -> None:
    sys.addaudithook(_note_open)
    sys.monitoring.use_tool_id(_TOOL, "lvsgls")
    sys.monitoring.register_callback(_TOOL, sys.monitoring.events.CALL, _note_call)


@contextmanager
def _noting(watch: _Watch) -> Iterator[None]:
    """Following calls slows a user's code on every thread, so it ends with the last watch."""
    with _watches_lock:
        _listen()
        _watches.append(watch)
        sys.monitoring.set_events(_TOOL, sys.monitoring.events.CALL)
    token = _watch.set(watch)
    try:
        yield
    finally:
        _watch.reset(token)
        with _watches_lock:
            _watches.pop()
            if not _watches:
                sys.monitoring.set_events(_TOOL, sys.monitoring.events.NO_EVENTS)


@lru_cache(maxsize=4096)
def _digest(path: Path, *stamp: int) -> str:
    with path.open("rb") as file:
        return file_digest(file, xxhash.xxh3_128).hexdigest()  # type: ignore[arg-type]


def _present(paths: Collection[Path]) -> Sources:
    found = Sources()
    for path in paths:
        with suppress(OSError):
            if stamp := _stamp(path):
                found[path] = _digest(path, *stamp)
    return found


@contextmanager
def watching(readers: Collection[Hashable]) -> Iterator[Sources]:
    """Fills a dictionary with the data files that this thread reads, but for those that it writes too."""
    opened, read = dict[str, bool](), Sources()
    watch = _Watch(opened, {})
    try:
        with _noting(watch):
            yield read
    finally:
        for path, before in watch.passed.items():
            if stamp := _stamp(path):
                opened[path] = opened.get(path, False) or stamp != before
        if outer := _watch.get():
            outer.opened.update(opened)
        names = (name for name, is_written in opened.items() if not (is_written or name.endswith(_CODE)))
        read |= _present([Path(n) for n in names if not (n.startswith(_SYSTEM) or is_installed(n))])
        for reader in readers:
            _read_by[reader] |= read


def has_old_data(reader: Hashable) -> bool:
    """Whether a file has changed since this source file's code read it. Each change is told once."""
    is_old = _present(_read_by[reader]) != _read_by[reader]
    if is_old:
        del _read_by[reader]
    return is_old


def files_read(key: Hashable, readers: Collection[Hashable], rehearse: Callable[[], object]) -> Sources:
    """The digests of the files as a part read them. `rehearse` runs it, once for each state of those files."""
    known, were = _rehearsed.get(key, (None, {}))
    if known is None:
        earlier = {path: was for reader in readers for path, was in _read_by[reader].items()}
        known = dict(earlier.items() & _present(earlier).items())
    elif _present(known) == were:
        return known
    # It may refuse made-up input; a real fault shows on the user's own.
    with watching(readers) as read, suppress(Exception), warnings.catch_warnings(action="ignore"):
        rehearse()
    known = dict(sorted((known | read).items()))
    _rehearsed[key] = known, _present(known)
    return known
