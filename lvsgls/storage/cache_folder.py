"""Where the cache lies and what it holds. It imports nothing heavy, for `lvsgls cache`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded

_USUAL_GB = 20


class StoredFile(NamedTuple):
    used: float
    size: int
    path: str


def cache_folder(root: str | os.PathLike[str] | None = None) -> Path:
    """A folder of our own inside `root` or $LVSGLS_CACHE, so that clearing it can touch nothing else."""
    root = root or os.environ.get("LVSGLS_CACHE") or platformdirs.user_cache_dir("lvsgls")
    return expanded(root).absolute() / "lvsgls-stages"


def size_cap() -> int:
    """$LVSGLS_CACHE_GB in bytes."""
    text = os.environ.get("LVSGLS_CACHE_GB") or _USUAL_GB
    try:
        return max(int(float(text) * 1e9), 0)
    except ValueError, OverflowError:
        raise LvsglsError(f"LVSGLS_CACHE_GB={text} is not a number of gigabytes.") from None


def stored_files(folder: Path) -> list[StoredFile]:
    """Every file in the cache, while other processes may be deleting some."""
    files = []
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                status = os.stat(path := f"{parent}{os.sep}{name}")  # noqa: PTH116
                files.append(StoredFile(status.st_mtime, status.st_size, path))
    return files
