"""The data files that a user's code reads, found by watching it run."""

import os
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from hashlib import file_digest
from pathlib import Path
from types import FrameType
from typing import Any

import xxhash

from lvsgls.core.sources import Sources, is_installed

_CODE = (".py", ".pyc", ".nbi", ".nbc")  # the last two are Numba's cache
_SYSTEM = ("/proc/", "/sys/", "/dev/")
_opened = ContextVar[dict[str, bool] | None]("opened", default=None)  # each path, and whether it was written
# By source file or module, for code may read a file once and serve every part and setting from memory.
_read_by = defaultdict[Hashable, Sources](dict)
# The files as the code read them, and as they then were.
_rehearsed: dict[Hashable, tuple[Sources, Sources]] = {}


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or (opened := _opened.get()) is None or isinstance(arguments[0], int):
        return
    frame: FrameType | None = sys._getframe(1)
    while frame and is_installed(frame.f_code.co_filename):
        if frame.f_code.co_name == "<module>":  # a library that is being imported
            return
        frame = frame.f_back
    path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100 (a link may later lead elsewhere)
    opened[path] = opened.get(path, False) or bool(arguments[2] & (os.O_WRONLY | os.O_CREAT))


@cache
def _listen() -> None:
    sys.addaudithook(_note)


@lru_cache(maxsize=4096)
def _digest(path: Path, *stamp: int) -> str:
    with path.open("rb") as file:
        return file_digest(file, xxhash.xxh3_128).hexdigest()  # type: ignore[arg-type]


def _present(paths: Collection[Path]) -> Sources:
    found = Sources()
    for path in paths:
        with suppress(OSError):
            if path.is_file():
                found[path] = _digest(
                    path, (status := path.stat()).st_size, status.st_ctime_ns, status.st_ino
                )
    return found


@contextmanager
def watching(readers: Collection[Hashable]) -> Iterator[Sources]:
    """Fills a dictionary with the data files that this thread reads, but for those that it writes too."""
    _listen()
    opened, read = dict[str, bool](), Sources()
    token = _opened.set(opened)
    try:
        yield read
    finally:
        _opened.reset(token)
        if (outer := _opened.get()) is not None:
            outer |= opened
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
