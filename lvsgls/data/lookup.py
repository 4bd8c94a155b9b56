"""From a table's cell to a file. A cell may lack the file's folders and its extension."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from lvsgls.core.paths import expanded
from lvsgls.data.listing import stem_of

_MOST_FOREIGN_FOLDERS = 12


class Lookup:
    """Finds files below `root`.

    `listed` gives their names, and is called only if a path does not lead to a file. `wider` also knows the
    files that the user leaves out, whose rows are not faulty.
    """

    def __init__(self, root: Path, listed: Callable[[], list[str]], wider: Lookup | None = None) -> None:
        self.root, self._listed, self._wider = root, listed, wider
        self._by_tail: dict[int, dict[str, list[str]]] = {}

    @cached_property
    def names(self) -> list[str]:
        return self._listed()

    def fits(self, cell: str, folder: str = "", skip: int = 0) -> list[str]:
        """The files that a cell may mean, in a table that lies in `folder`, less its first `skip` folders."""
        path = cell.replace("\\", "/")
        path = path.split("/", skip)[-1] if path.count("/") >= skip else ""
        if not path or "\0" in path:
            return []
        for start in dict.fromkeys([folder, ""]):
            name = posixpath.normpath(path if path.startswith("~/") else posixpath.join(start, path))
            if "." in path and is_file(self.root, name):
                return [name]
        tail = _composed(posixpath.normpath(path).lstrip("/"))
        found = self._tails(tail.count("/") + 1).get(_key(tail), [])
        if len(found) > 1:
            stem, stems = stem_of(tail), {name: stem_of(_composed(name)) for name in found}
            for fits in (
                lambda name: f"/{stems[name]}".endswith(f"/{stem}"),
                lambda name: _composed(name).endswith(tail),
                lambda name: stems[name] == posixpath.join(_composed(folder), stem),
                lambda name: stems[name] == stem,
            ):
                found = list(filter(fits, found)) or found
        return self._wider.fits(cell, folder, skip) if self._wider and not found else found

    def foreign_folders(self, cells: Sequence[str], folder: str = "") -> int:
        """How many folders to drop from every cell, as of paths on another machine, for the most to fit."""
        if any(self.fits(cell, folder) for cell in cells):
            return 0
        depth = max((cell.count("/") + cell.count("\\") for cell in cells), default=0)
        return max(
            range(min(depth, _MOST_FOREIGN_FOLDERS) + 1),
            key=lambda skip: sum(len(self.fits(cell, folder, skip)) == 1 for cell in cells),
        )

    def outside(self, path: str) -> list[str]:
        """The name from the root of a file that is named from the working folder, if there is one."""
        return [Path(os.path.relpath(expanded(path), self.root)).as_posix()] if is_file(Path(), path) else []

    def _tails(self, segments: int) -> dict[str, list[str]]:
        if segments not in self._by_tail:
            index = defaultdict(list)
            for name in self.names:
                index["/".join(_key(name).split("/")[-segments:])].append(name)
            self._by_tail[segments] = index
        return self._by_tail[segments]


def is_file(root: Path, name: str) -> bool:
    """Whether a path from the root leads to a file. pathlib is slower, and raises on a name that is too long."""
    return os.path.isfile(os.path.join(root, os.path.expanduser(name)))  # noqa: PTH111, PTH113, PTH118


def _key(name: str) -> str:
    """A path less its extension, its letter case and the leading zeros that spreadsheets drop from a number."""
    stem = stem_of(_composed(name)).lower()
    return re.sub(r"(?<![^/])0+(?=\d+$)", "", stem) if stem[-1:].isdigit() else stem


def _composed(name: str) -> str:
    return name if name.isascii() else unicodedata.normalize("NFC", name)
