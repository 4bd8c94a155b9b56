"""Labels from a CSV file of path and label, with optional split and group columns."""

import csv
import io
import re
from pathlib import Path

from lvsgls.core.errors import LvsglsError
from lvsgls.data.layouts import Entry, side_named

# The headings of each column, the preferred ones first.
_HEADINGS = {
    "path": ("path", "filepath", "imagepath", "file", "filename", "image"),
    "label": ("label", "class", "category"),
    "split": ("split", "set", "subset"),
    "group": ("group", "groups", "groupid"),
}
_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 30


def label_by_table(path: Path) -> list[Entry]:
    """One entry for each row. Cells stay text: 001 and NA are names."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise LvsglsError(
            f'{path} is not UTF-8 text. dataset.root must be a folder, or a table saved as "CSV UTF-8".'
        ) from None
    except OSError as error:
        raise LvsglsError(f"Cannot read {path}: {error.strerror}.") from None
    lines = list(io.StringIO(text))
    above, delimiter, header = _find_header(path, lines)
    columns = _columns(header)
    if twice := [header[index] for index in columns.values() if header.count(header[index]) > 1]:
        raise LvsglsError(f"{path} has two columns named {twice[0]}. Rename or remove one.")
    entries, faults = [], []
    rows = csv.reader(lines[above + 1 :], delimiter=delimiter, skipinitialspace=True)
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            if any(cells) and list(map(_heading, cells)) != header:
                try:
                    entries.append(_entry(cells, columns, len(header)))
                except LvsglsError as fault:
                    faults.append(f"line {above + 1 + rows.line_num}: {fault}")
    except csv.Error as error:
        faults.append(f"line {above + 1 + rows.line_num}: {error}")
    if faults:
        raise LvsglsError("\n  ".join([f"Correct or remove these rows of {path}:", *faults]))
    return entries


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def _columns(header: list[str]) -> dict[str, int]:
    """The position of each known column."""
    return {
        column: header.index(heading)
        for column, headings in _HEADINGS.items()
        for heading in reversed(headings)
        if heading in header
    }


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The number of lines above the header, the delimiter under which it is one, and its headings."""
    for above, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        for delimiter in _DELIMITERS:
            header = [_heading(cell) for cell in next(csv.reader([line[:65536]], delimiter=delimiter), [])]
            if {"path", "label"} <= _columns(header).keys():
                return above, delimiter, header
    raise LvsglsError(f"{path} needs a header row that names the columns path and label.")


def _entry(cells: list[str], columns: dict[str, int], width: int) -> Entry:
    if any(cells[width:]):
        raise LvsglsError("it has more cells than the header; put quotes around text that holds a delimiter")
    values = {column: cells[index] if index < len(cells) else "" for column, index in columns.items()}
    for column in ("path", "label"):
        if not values[column]:
            raise LvsglsError(f"its {column} is empty")
        if "\n" in values[column] or "\0" in values[column]:
            raise LvsglsError(f"its {column} is not one line of text; a quote may be missing")
    side = side_named(values.get("split", ""))
    if values.get("split") and not side:
        raise LvsglsError(f"its split is {values['split']!r}, not train, val or test")
    return Entry(values["path"].replace("\\", "/"), values["label"], side, values.get("group", ""))
