"""Paths as users type them."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """A path with ~ as the home folder. `Path.expanduser` raises on a name such as ~old, which is no user's."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
