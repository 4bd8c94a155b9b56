"""Which files under a folder are inputs, which are clutter, and which the user must be told about."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lvsgls.core.errors import LvsglsError
from lvsgls.data.images import SUFFIXES

ARRAY_SUFFIX = ".npy"

_CLUTTER_NAMES = frozenset(
    {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "system volume information", "lost+found", "icon\r"}
)
# Files that lie beside pictures. Anything else that is not read may be a picture, so it is reported.
_SIDE_SUFFIXES = frozenset(
    {".md", ".xml", ".yaml", ".yml", ".html", ".log", ".db", ".ini", ".xmp", ".aae", ".lnk", ".py", ".ipynb"}
)
_TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".lst", ".json", ".jsonl", ".ndjson", ".xlsx", ".xlsm"})
_INPUT_SUFFIXES = SUFFIXES | {ARRAY_SUFFIX}
_SIDE_NAMES = frozenset({"readme", "license", "tmp"})


@dataclass
class Listing:
    """Sorted paths relative to a folder, joined by "/"."""

    inputs: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)  # and other text, which may prove to be none


def list_folder(root: Path, arrays: bool = False) -> Listing:
    """Everything under `root`, through links. The inputs are images, or .npy files if `arrays`."""
    wanted = {ARRAY_SUFFIX} if arrays else SUFFIXES
    listing = Listing()

    def visit(folder: str, prefix: str, ancestors: frozenset[str]) -> None:
        real = os.path.realpath(folder)
        if real in ancestors:
            return
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError as error:
            raise LvsglsError(f"Cannot list {folder}: {error.strerror}.") from None
        if "inputs.json" in entries and "jobs" in entries:  # a result folder, whose figures are no class
            return
        for name in sorted(entries):
            lower = name.lower()
            suffix = lower[lower.rfind(".") :]
            if name.startswith((".", "~$")) or lower in _CLUTTER_NAMES:
                continue
            if entries[name].is_dir():
                visit(entries[name].path, f"{prefix}{name}/", ancestors | {real})
            elif suffix in wanted:
                listing.inputs.append(prefix + name)
            elif suffix in _TABLE_SUFFIXES:
                listing.tables.append(prefix + name)
            elif suffix not in _SIDE_SUFFIXES and lower not in _SIDE_NAMES:
                listing.unread.append(prefix + name)

    visit(str(root), "", frozenset())
    return listing


def stem_of(name: str) -> str:
    """A name without the extension of an image or an array. Other dots are part of it."""
    dot = name.rfind(".")
    return name[:dot] if dot > 0 and name[dot:].lower() in _INPUT_SUFFIXES else name


def printable(name: str) -> str:
    """A file's name as text that can be printed and saved, whatever bytes it has on disk."""
    return name if name.isascii() else os.fsencode(name).decode("utf-8", "backslashreplace")


def counted(count: int, noun: str) -> str:
    """As in "1 file" and "1,200 files"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str], shown: int = 5) -> str:
    """The first few names, and how many more there are."""
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(map(printable, names[:shown])) + rest


def unread_note(names: Sequence[str], arrays: bool) -> str:
    """The sentence that tells the user of files in a format that is not read."""
    advice = "Only .npy arrays are read." if arrays else "Convert pictures to JPEG or PNG to use them."
    return f"Left out {counted(len(names), 'file')} in a format that is not read: {some(names)}. {advice}"
