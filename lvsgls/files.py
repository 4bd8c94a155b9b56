"""Paths as typed, content digests, and writes that leave either the whole file or none of it."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash


def expanded(path: str | os.PathLike[str]) -> Path:
    """A path with ~ as the home folder. `Path.expanduser` raises on a name such as ~old, which is no user's."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def digest(content: Any) -> str:
    """32 hex digits for bytes or a contiguous buffer."""
    return xxhash.xxh3_128_hexdigest(content)


def digest_values(*values: Any) -> str:
    """32 hex digits for plain values, whatever the order of their keys."""
    return digest(json.dumps(values, sort_keys=True, default=lambda value: value.tolist()).encode())


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A temporary path that replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
