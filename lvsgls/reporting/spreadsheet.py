"""CSV that is safe to open in a spreadsheet.

Text is always quoted and numbers never are, so the class `001` differs from the number 1. Quotes do not
stop a spreadsheet from running a formula, so text that starts like one gains a leading apostrophe.
`restore_text` undoes that exactly. No other text changes.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable
from itertools import product
from pathlib import Path
from typing import TextIO

from lvsgls.core.errors import LvsglsError
from lvsgls.storage.files import atomic_path

# Leading apostrophes count too: otherwise `'=a` and `=a` would be written alike.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_MOST_TITLE_LINES = 20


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
    with atomic_path(path) as partial:
        partial.write_bytes(csv_bytes(rows))


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    write_rows(text, rows)
    return text.getvalue().encode("utf-8", "backslashreplace")


def read_table(path: Path, headings: Collection[str]) -> tuple[list[str], list[list[str]], str]:
    """The header that holds `headings`, the rows below it that are not blank, and the delimiter.

    It may be a file of ours that a spreadsheet has saved again, with a title, gaps or another delimiter.
    """
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = list(file)
        for start, delimiter in product(range(min(len(lines), _MOST_TITLE_LINES)), ",;\t"):
            rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
            header = [cell.strip() for cell in next(rows)]
            if not set(headings) <= set(header):
                header = [cell.lower() for cell in header]
            if set(headings) <= set(header):
                filled = (row for row in rows if any(map(str.strip, row)))
                return header, [row + [""] * (len(header) - len(row)) for row in filled], delimiter
    except UnicodeError:
        raise LvsglsError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except csv.Error as error:
        raise LvsglsError(f"{path} is not a table: {error}.") from None
    raise LvsglsError(f"{path} holds no results: it needs the columns {' and '.join(headings)}.")
