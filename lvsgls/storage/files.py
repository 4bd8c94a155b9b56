"""Writes that leave either the whole file or none of it."""

import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_QUIET_SECONDS = 2  # a write under way never pauses so long


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A temporary path that replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if str(error.filename) == str(partial):  # the user knows only the name that they gave
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):  # on a read-only disk, even a missing file cannot be deleted
            partial.unlink()


def clear_partials(folder: Path) -> None:
    """Delete what killed writes left under a folder. One that is under way is seen to change or go, and is spared."""

    def stamps() -> dict[Path, tuple[int, int]]:
        found = {}
        for path in (path for depth in range(3) for path in folder.glob("*/" * depth + ".*.partial")):
            with suppress(OSError):
                if re.fullmatch(r"\.[0-9a-f]{32}\.partial", path.name):
                    found[path] = (status := path.stat()).st_mtime_ns, status.st_size
        return found

    before = stamps()
    time.sleep(
        max([0, *(min(_QUIET_SECONDS, _QUIET_SECONDS + at / 1e9 - time.time()) for at, _ in before.values())])
    )
    for path, stamp in stamps().items() if before else ():
        if before.get(path) == stamp:
            path.unlink(missing_ok=True)
