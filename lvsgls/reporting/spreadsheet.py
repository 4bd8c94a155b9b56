"""CSV that is safe to open in a spreadsheet.

Text is always quoted and numbers never are, so the class `001` differs from the number 1. Quotes do not
stop a spreadsheet from running a formula, so text that starts like one gains a leading apostrophe.
`restore_text` undoes that exactly. No other text changes.
"""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from lvsgls.storage.files import atomic_path

# Leading apostrophes count too: otherwise `'=a` and `=a` would be written alike.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def inert_text(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would run it."""
    return f"'{text}" if _FORMULA.match(text) else text


def restore_text(cell: str) -> str:
    """The inverse of `inert_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_rows(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Write rows of text, numbers and None to an open file, such as sys.stdout."""
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows([inert_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    """Write rows, the header first, as a whole UTF-8 file or not at all."""
    with (
        atomic_path(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        write_rows(file, rows)
