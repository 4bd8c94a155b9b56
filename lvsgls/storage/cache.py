"""The stage cache: a disposable folder of results, named by digests of all that they depend on.

Every name includes a digest of the package's own source and its numeric libraries' versions, so no edit or
upgrade can meet a stale entry. Files appear by renaming and are checked when read.
A cache that is damaged, full or read-only just costs time.
"""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from filelock import FileLock

from lvsgls.core.digests import digest, digest_values
from lvsgls.core.meter import count, credit, stage
from lvsgls.storage.cache_folder import cache_folder, size_cap, stored_files
from lvsgls.storage.shelf import Shelf
from lvsgls.storage.state import read_state, write_state

Value = TypeVar("Value")
_SPARE_DISK = 2**30  # left free for results


@cache
def _code_digest() -> str:
    package = Path(__file__).parents[1]
    files = sorted(path for path in package.rglob("*.py") if path.parent.name not in ("cli", "reporting"))
    versions = [import_module(name).__version__ for name in ("numpy", "scipy", "numba", "PIL", "cv2")]
    return digest_values([digest(path.read_bytes()) for path in files], versions)


class Cache:
    """The cache under `root`, by default $LVSGLS_CACHE. A key of None stands for something not to be kept."""

    is_on = True

    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        self.folder, self.cap = cache_folder(root), size_cap()

    def _path(self, key: str) -> Path:
        return self.folder / digest_values(key, _code_digest())

    def _result_path(self, key: str) -> Path:
        return self._path(key).with_suffix(".npz")

    def room(self) -> int:
        """The bytes that one stage may write: half the cap, so that it cannot push out its own start."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            return min(self.cap, shutil.disk_usage(self.folder).free - _SPARE_DISK) // 2
        except OSError:
            return 0

    def shelf(self, key: str | None, share: float = 1) -> Shelf | None:
        """The per-image arrays of one stage, which may fill that `share` of the room."""
        return Shelf(self._path(key), int(self.room() * share)) if key else None

    def holds(self, key: str | None) -> bool:
        """Whether `remember` is likely to find a result. Another process may add or remove it at any time."""
        return key is not None and self._result_path(key).exists()

    def remember(self, key: str | None, compute: Callable[[], Value]) -> Value:
        """`compute()`, or its stored result. Of several processes one computes and the others wait."""
        if key is None:
            return compute()
        path = self._result_path(key)
        with ExitStack() as held:
            with stage("cache_load"):
                if (found := _read(path)) is None and self.room() > 0:
                    with suppress(OSError, NotImplementedError):
                        held.enter_context(FileLock(path.with_suffix(".lock")))
                    found = _read(path)
            if found is not None:
                count("cache_hits")
                credit(found[1])
                return found[0]
            count("cache_misses")
            with stage() as own_seconds:
                value, seconds = compute(), own_seconds()
            if self.room() > sum(
                getattr(part, "nbytes", 0) for part in (value if isinstance(value, list) else [value])
            ):
                with stage("cache_store"), suppress(OSError):
                    write_state(path, [value, seconds])
            return value

    def trim(self) -> None:
        """Delete the least recently used files until the cache is under its cap."""
        files = stored_files(self.folder)
        excess = sum(file.size for file in files) - self.cap
        for file in sorted(files) if excess > 0 else []:
            if excess <= 0:
                break
            with suppress(OSError):
                os.unlink(file.path)  # noqa: PTH108
                excess -= file.size
                if (parent := Path(file.path).parent) != self.folder:
                    parent.rmdir()  # fails while the shelf has other packs


def _read(path: Path) -> list[Any] | None:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            found = read_state(arrays)
    except Exception:  # NumPy and zipfile raise many types on damaged files
        return None
    with suppress(OSError):
        os.utime(path)
    return found


class NoCache(Cache):
    """Keeps nothing."""

    is_on = False

    def __init__(self) -> None:
        pass

    def shelf(self, key: str | None, share: float = 1) -> None:
        return None

    def holds(self, key: str | None) -> bool:
        return False

    def remember(self, key: str | None, compute: Callable[[], Value]) -> Value:
        return compute()

    def trim(self) -> None:
        pass
