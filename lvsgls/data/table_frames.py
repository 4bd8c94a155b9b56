"""From a table's cells to a frame: where its header is, which column names the files, and which files they are."""

import posixpath
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from lvsgls.core.errors import LvsglsError
from lvsgls.data.frame import Ambiguous, Frame
from lvsgls.data.listing import printable, some, stem_of
from lvsgls.data.lookup import Lookup
from lvsgls.data.patterns import compiled
from lvsgls.data.roles import HEADINGS, column_named, column_setting, heading
from lvsgls.data.settings import DatasetSettings
from lvsgls.data.sides import side_in
from lvsgls.data.tables import Grid, read_grids

_ROWS_ABOVE_HEADER = 30
_MOST_SIBLINGS = 12
_SAMPLE = 60  # rows by which a column is judged
_ID_HEADINGS = ("id", "imageid", "imgid", "fileid", "name", "imagename")


@dataclass
class Table:
    """A table or a sheet. Where no one file fits a row, the frame's name for it is the cell."""

    name: str
    side: str  # that its name mentions
    frame: Frame
    fold: str = ""  # the number in a name such as fold3.txt
    faults: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    unclear: dict[str, list[str]] = field(default_factory=dict)  # the files that fit a cell


def read_tables(name: str, lookup: Lookup, settings: DatasetSettings) -> list[Table]:
    """The table in the file `name` below the root, or each sheet that names images. Empty if none does."""
    tables = []
    for grid in read_grids(lookup.root / name):
        if table := _table(grid, name, lookup, settings):
            tables.append(table)
            if not grid.sheet:
                break
    return tables


def _table(grid: Grid, name: str, lookup: Lookup, settings: DatasetSettings) -> Table | None:
    folder = posixpath.dirname(name)
    rows = {line: row for line, row in enumerate(grid.rows, grid.first_line) if any(row)}
    rows = {line: row for line, row in rows.items() if not row[0].startswith("```")}  # a code fence
    header, rows = _split_header(rows, folder, lookup, settings)
    if not rows:
        return None
    width = _width(header) if header else max(map(_width, rows.values()))
    if grid.spaced and not header:  # the last cell takes the rest of its line
        width = max(2, min(map(_width, rows.values())))
        rows = {line: [*row[: width - 1], " ".join(row[width - 1 :]).strip()] for line, row in rows.items()}
    title = printable(f"{name} ({grid.sheet})" if grid.sheet else name)
    frame = Frame([], tables=[printable(name)], places=[f"{title}, line {line}" for line in rows])
    for index in range(width):
        given = header[index] if header else ""
        frame.add(given or f"column_{index + 1}", [row[index] for row in rows.values()])
    if not (column := _path_column(frame, folder, lookup, settings)):
        return None
    frame.roles["path"] = column
    if not header and width > 1:
        frame.notes.append(f"{title} has no header row, so its columns go by number.")
    sides = map(side_in, [grid.sheet, posixpath.basename(name).rpartition(".")[0], *folder.split("/")[::-1]])
    table = Table(name, next(filter(None, sides), ""), frame)
    if not table.side and (fold := re.search(r"fold[_ -]?(\d+)[^/]*$", name, re.IGNORECASE)):
        table.fold = fold[1]
    known = {known for headings in HEADINGS.values() for known in headings}
    table.faults += [
        f"{title} has two columns named {twice}; rename or remove one"
        for twice, count in Counter(map(heading, header)).items()
        if count > 1 and twice in known
    ]
    if any(any(row[width:]) for row in rows.values()):
        labels = [index for index, name in enumerate(header) if heading(name) in HEADINGS["label"]][:1]
        for place, row in zip(frame.places, rows.values(), strict=True):
            if any(row[width:]):
                table.faults.append(
                    f"{place}: it has more cells than the header; put quotes around text that holds a delimiter"
                )
            elif labels and not row[labels[0]]:  # so that one message names all that is wrong
                table.faults.append(f"{place}: its label is empty")
    _find_files(table, folder, lookup, settings.pattern)
    if not header and width == 2 and column == "column_2":
        _add_keyed_columns(frame, lookup.root / name)
    return table


def _add_keyed_columns(frame: Frame, path: Path) -> None:
    """Beside a list of ids and paths, as in CUB, the lists of the same ids and one value each are more columns."""
    ids = frame.columns["column_1"]
    for other in sorted(path.parent.glob(f"*{path.suffix}"))[:_MOST_SIBLINGS]:
        with suppress(LvsglsError):
            for grid in (
                read_grids(other) if other != path and other.stat().st_size < path.stat().st_size else ()
            ):
                rows = [row for row in grid.rows if any(row)]
                if [row[0] for row in rows] == ids and {_width(row) for row in rows} == {2}:
                    frame.add(other.stem, [row[1] for row in rows])
                    frame.tables.append(
                        printable(posixpath.join(posixpath.dirname(frame.tables[0]), other.name))
                    )
                    break


def _width(row: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def _split_header(
    rows: dict[int, list[str]], folder: str, lookup: Lookup, settings: DatasetSettings
) -> tuple[list[str], dict[int, list[str]]]:
    """The header, which is empty if there is none, and the rows of data. Titles and comments are dropped."""
    lines, top = list(rows), list(rows.values())[: _ROWS_ABOVE_HEADER + 1]
    path_headings = {*HEADINGS["path"], *_ID_HEADINGS, heading(str(settings.path or "path"))}

    def known(row: list[str]) -> int:
        """Whether a row has the heading of a path, plus whether it has that of a label."""
        headings = set(map(heading, row))
        return bool(headings & path_headings) + bool(headings & set(HEADINGS["label"]))

    def is_remark(row: list[str]) -> bool:
        return row[0].startswith("#") and (row[0] != "#" or known(row) < 2)

    # The header lies above the first row that names an image: by its extension, or else in any way.
    extended = (
        i for i, row in enumerate(top) if any(stem_of(cell) != cell for cell in row) and not is_remark(row)
    )
    headed = (i + 1 for i, row in enumerate(top) if known(row) == 2 and not is_remark(row))
    fitting = (i for i, row in enumerate(top) if any(lookup.fits(cell, folder) for cell in row[:_SAMPLE]))
    first = next(chain(extended, headed, fitting), 1)
    if first >= len(top):
        return [], {}
    filled = _width(top[first])
    above = [
        index
        for index, row in enumerate(top[:first])
        if known(row) or _width(row) >= filled
        if not is_remark(row)
        or (index == first - 1 and known(row) and _width(row) == filled and ":" not in row[0])
    ]
    if not above:
        return [], {line: rows[line] for line in lines[first:]}
    at = max(above, key=lambda index: (known(top[index]), sum(map(bool, top[index]))))
    header = top[at]
    below = {line: rows[line] for line in lines[at + 1 :] if rows[line] != header}
    if not known(header) and any(
        a == b != "" for row in below.values() for a, b in zip(header, row, strict=True) if a
    ):
        return [], {lines[at]: header} | below  # its cells recur below, so it is a row whose file is missing
    return header, below


def _sample(cells: list[str]) -> list[str]:
    return cells[:: len(cells) // _SAMPLE + 1]


def _path_column(frame: Frame, folder: str, lookup: Lookup, settings: DatasetSettings) -> str | None:
    def hits(name: str) -> int:
        cells = _sample(frame.columns[name])
        skip = lookup.foreign_folders(cells, folder)
        return len({cell for cell in cells if lookup.fits(cell, folder, skip)})

    if settings.path is not None:
        named = column_named(frame, settings.path)
        return named if named and (len(frame.columns) > 1 or hits(named)) else None
    by_heading = {heading(name): name for name in reversed(frame.columns)}
    usual = [by_heading[known] for known in HEADINGS["path"] if known in by_heading]
    if usual and hits(usual[0]):
        return usual[0]
    scores = {name: hits(name) for name in frame.columns}
    best = [name for name, score in scores.items() if score and score >= 0.9 * max(scores.values())]
    # A column of row numbers fits files that are numbered.
    best = [name for name in best if not all(map(str.isdigit, _sample(frame.columns[name])))] or best
    best = [name for name in best if not frame.columns[name][0].endswith(".npy")] or best
    best = [name for name in best if heading(name) in (*HEADINGS["path"], *_ID_HEADINGS)] or best
    if len({str([lookup.fits(cell, folder) for cell in _sample(frame.columns[name])]) for name in best}) > 1:
        raise Ambiguous(
            f"Several columns of {frame.tables[0]} name images: {some(best)}.",
            [{"path": column_setting(frame, name)} for name in best],
        )
    return next(iter(best or usual * (len(frame.columns) > 1)), None)


def _find_files(table: Table, folder: str, lookup: Lookup, pattern: str | None) -> None:
    frame = table.frame
    cells = frame.values("path")
    skip = lookup.foreign_folders(_sample(cells), folder)
    wanted = compiled(pattern or "**")
    for row, cell in enumerate(cells):
        found = lookup.fits(cell, folder, skip)
        if len(found) > 1:  # the row's other cells, or its side, may name the folder
            found = list(filter(wanted.fullmatch, found)) or found
            hints = {values[row] for values in frame.columns.values()} - {cell}
            sides = {table.side, *map(side_in, hints)} - {""}
            found = [name for name in found if sides & set(map(side_in, name.split("/")[:-1]))] or found
            shares = [len(hints.intersection(name.split("/")[:-1])) for name in found]
            found = [name for name, share in zip(found, shares, strict=True) if share == max(shares)]
        frame.names.append(found[0] if len(found) == 1 else cell)
        if not cell:
            table.faults.append(f"{frame.places[row]}: its path is empty")
        elif not found:
            table.missing.append(cell)
        elif len(found) > 1:
            table.unclear[cell] = found


def no_table_error(name: str, lookup: Lookup, settings: DatasetSettings) -> LvsglsError:
    """The error for a table that had to be read, and names no images."""
    if all(sum(map(any, grid.rows)) < 2 for grid in read_grids(lookup.root / name)):
        return LvsglsError(
            f"{printable(name)} has no rows that name images: it is empty, or holds only a header."
        )
    column = "No column" if settings.path is None else f"No column {settings.path} (dataset.path)"
    readings = [{"root": str(lookup.root.parent), "table": f"{lookup.root.name}/{name}"}]
    return Ambiguous(
        f"{column} of {printable(name)} names images in {lookup.root}. A table needs a column of paths or file "
        "names, with or without a header row. For a table that lies elsewhere, set dataset.root to the images "
        "and dataset.table to the table.",
        readings if settings.table is None and lookup.root.parent != lookup.root.parent.parent else [],
    )
