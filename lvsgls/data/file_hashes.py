"""The digests of files. The command hashes its images on a thread while the libraries are still loading."""

import hashlib
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import xxhash

from lvsgls.core.digests import digest
from lvsgls.core.errors import LvsglsError
from lvsgls.data.listing import list_folder

Hashed = tuple[str, tuple[int, int]]  # a digest, with the file's size and time when it was taken
_HASHED_WHOLE = 1 << 24  # bytes; larger files are hashed piece by piece
_early: dict[str, Hashed] = {}
_is_overtaken = threading.Event()


def hash_file(path: str) -> Hashed:
    """An early digest serves once, and only if the file has not changed since."""
    if not _is_overtaken.is_set():
        _is_overtaken.set()
    if early := _early.pop(path, None):
        status = os.stat(path)  # noqa: PTH116
        if early[1] == (status.st_size, status.st_mtime_ns):
            return early
    return _hashed(path)


def _hashed(path: str) -> Hashed:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        status = os.fstat(file.fileno())
        stamp = status.st_size, status.st_mtime_ns
        if status.st_size <= _HASHED_WHOLE:
            return digest(file.readall()), stamp
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest(), stamp  # type: ignore[arg-type]


def hash_early(folders: Sequence[Path]) -> threading.Thread:
    """Hash the folders' images until `hash_file` is first called. Whoever reads them then reports any fault."""

    def work() -> None:
        with suppress(OSError, LvsglsError):
            for folder in map(Path.resolve, folders):
                for name in list_folder(folder).inputs:
                    if _is_overtaken.is_set():
                        return
                    path = f"{folder}{os.sep}{name}"
                    _early[path] = _hashed(path)

    _is_overtaken.clear()
    (thread := threading.Thread(target=work, daemon=True)).start()
    return thread
