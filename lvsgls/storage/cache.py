"""The stage cache: a disposable folder of results, named by digests of all that they depend on.

Every name includes a digest of the source that the result went through and of the numeric libraries' versions, so
no edit or upgrade can meet a stale entry. Files appear by renaming and are checked when read.
A cache that is damaged, full or read-only just costs time.
"""

import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import numpy as np

from lvsgls.core.digests import digest, digest_values
from lvsgls.core.meter import count, note_time_saved, stage
from lvsgls.storage.cache_folder import cache_folder, size_cap, stored_files
from lvsgls.storage.feature_store import FeatureStore
from lvsgls.storage.locks import locked
from lvsgls.storage.state import Unstorable, read_state, write_state

_SHARED_LAYERS = ("core", "storage", "data", "pipeline")
_SPARE_DISK = 2**30  # left free for results


@cache
def _code_digest() -> str:
    """Of the code that every stage goes through. A part's own source is in the keys of its stages."""
    package = Path(__file__).parents[1]
    files = [path for layer in _SHARED_LAYERS for path in sorted((package / layer).glob("*.py"))]
    versions = [import_module(name).__version__ for name in ("numpy", "scipy", "numba", "PIL", "cv2")]
    versions += [metadata.version(name) for name in ("tifffile", "imagecodecs")]  # slow to import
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

    def free_bytes(self) -> int:
        """The bytes that one stage may write: half the cap, so that it cannot push out its own start."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            return min(self.cap, shutil.disk_usage(self.folder).free - _SPARE_DISK) // 2
        except OSError:
            return 0

    def feature_store(self, key: str | None, share: float = 1) -> FeatureStore | None:
        """The per-image arrays of one stage, which may fill that `share` of the room."""
        return FeatureStore(self._path(key), int(self.free_bytes() * share)) if key else None

    def holds(self, key: str | None) -> bool:
        """Whether `remember` is likely to find a result. Another process may add or remove it at any time."""
        return key is not None and self._result_path(key).exists()

    def remember[Value](
        self, key: str | None, compute: Callable[[], Value], code: Sequence[Any] = ()
    ) -> Value:
        """`compute()`, or its stored result. Of several processes one computes and the others wait.

        `code` lists the user's classes whose instances the result may hold.
        """
        if key is None:
            return compute()
        path = self._result_path(key)
        with ExitStack() as held:
            with stage("cache_load"):
                if (found := _read(path, code)) is None and self.free_bytes() > 0:
                    with suppress(OSError):
                        held.enter_context(locked(path.with_suffix(".lock")))
                    found = _read(path, code)
            if found is not None:
                count("cache_hits")
                note_time_saved(found[1])
                return found[0]
            count("cache_misses")
            with stage() as own_seconds:
                value, seconds = compute(), own_seconds()
            if self.free_bytes() > sum(
                getattr(part, "nbytes", 0) for part in (value if isinstance(value, list) else [value])
            ):
                with stage("cache_store"), suppress(OSError, Unstorable):
                    write_state(path, [value, seconds], code)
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
                    parent.rmdir()  # fails while the store has other packs


def _read(path: Path, code: Sequence[Any]) -> list[Any] | None:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            found = read_state(arrays, code)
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

    def feature_store(self, key: str | None, share: float = 1) -> None:
        return None

    def holds(self, key: str | None) -> bool:
        return False

    def remember[Value](
        self, key: str | None, compute: Callable[[], Value], code: Sequence[Any] = ()
    ) -> Value:
        return compute()

    def trim(self) -> None:
        pass
