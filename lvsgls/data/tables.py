"""Table files as rows of text cells: delimited text, JSON records and Excel workbooks."""

import csv
import io
import json
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from lvsgls.core.errors import LvsglsError
from lvsgls.data.listing import stem_of

_DELIMITERS = ",;\t|"
_SAMPLED_LINES = 100
_SAMPLED_BYTES = 1 << 16
_MOST_BYTES = 1 << 30
_MOST_CELLS = 200_000_000
_JSON = (".json", ".jsonl", ".ndjson")
_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar")
_BUNDLES = (".npz", ".npy", ".h5", ".hdf5", ".mat", ".pkl", ".pt", ".tfrecord")
_OTHER_TABLES = (".xls", ".ods", ".numbers", ".parquet", ".feather", ".arrow")
_TOKEN = re.compile(r"""[^\s,;|"'/\\]+""")


class Grid(NamedTuple):
    """The rows of a file or a sheet, all of one width. Cells stay text: 001 and NA are names."""

    rows: list[list[str]]
    sheet: str = ""
    spaced: bool = False  # separated by spaces, which the last cell may hold too
    first_line: int = 1


def read_grids(path: Path) -> Iterator[Grid]:
    """Each sheet of a workbook; or each way to cut a text into cells, the likeliest first."""
    suffix = path.suffix.lower()
    _check_is_table(path, suffix)
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise LvsglsError(f"{path} is too large for a table of labels: the limit is 1 GB.")
        if suffix in (".xlsx", ".xlsm"):
            yield from _sheets(path)
            return
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise LvsglsError(f'{path} is not UTF-8 text. Save a table as "CSV UTF-8" or .xlsx.') from None
    except OSError as error:
        raise LvsglsError(f"Cannot read {path}: {error.strerror}.") from None
    if suffix in _JSON:
        yield _records(path, text)
    elif text.strip():
        lines = text.split("\n")
        for delimiter in _likely_delimiters(lines):
            yield Grid(_cut(path, text, delimiter, 1 + max(line.count(delimiter) for line in lines)))
        yield Grid([[line.strip()] for line in lines])
        yield Grid(_cut(path, text, r"\s+", max(len(line.split()) for line in lines)), spaced=True)


def mentions(path: Path, stems: Collection[str]) -> bool:
    """Whether a file may be a table of the files with these stems. It is quick, to pass over other text."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return True
    try:
        with path.open("rb") as file:
            text = file.read(_SAMPLED_BYTES).decode("utf-8", "replace").replace("\0", "")
    except OSError:
        return False
    lines = [line for line in text.splitlines() if line.strip()]
    hits = sum(
        any(
            stem_of(token.strip()) in stems for token in _TOKEN.findall(line) + re.split(r'[,;|"\t/\\]', line)
        )
        for line in lines
    )
    if path.suffix.lower() == ".json":  # only a list of records is a table
        return hits > 0 and text.lstrip("\ufeff \r\n\t").startswith("[")
    return hits > len(lines) / (2 if path.suffix.lower() == ".txt" else 10)


def _check_is_table(path: Path, suffix: str) -> None:
    if suffix in _ARCHIVES:
        raise LvsglsError(f"{path} is an archive. Unpack it, and name the folder that it holds.")
    if suffix in _BUNDLES:
        raise LvsglsError(
            f"{path} is a {suffix} file of arrays, not a folder or a table. Save each image as a file in the "
            "folder of its class, or give the arrays to lvsgls.ImageClassifier in Python."
        )
    if suffix in _OTHER_TABLES:
        raise LvsglsError(f'{path} is a {suffix} table, which is not read. Save it as "CSV UTF-8" or .xlsx.')
    if stem_of(path.name) != path.name:
        raise LvsglsError(f"{path} is one image. Name a folder of images, or a table of their labels.")


def _likely_delimiters(lines: list[str]) -> list[str]:
    """Those that cut half of the lines or more, by how many lines they cut alike."""
    sample = [line[:_SAMPLED_BYTES] for line in lines if line.strip()]
    sample = sample[:_SAMPLED_LINES]
    scores = {}
    for delimiter in _DELIMITERS:
        widths = [
            len(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))) for line in sample
        ]
        cut = Counter(width for width in widths if width > 1)
        if 2 * cut.total() >= len(sample):
            scores[delimiter] = cut.most_common(1)[0][::-1]
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _cut(path: Path, text: str, separator: str, width: int) -> list[list[str]]:
    import pandas as pd

    if width * text.count("\n") > _MOST_CELLS:
        raise LvsglsError(f"{path} is too large for a table of labels: it has over {_MOST_CELLS:,} cells.")
    try:
        return _cells(
            pd.read_csv(
                io.StringIO(text),
                sep=separator,
                names=range(width),
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        )
    except pd.errors.ParserError as error:
        raise LvsglsError(f"Cannot read {path}: a quote may be missing ({str(error).strip()}).") from None


def _cells(table: Any) -> list[list[str]]:
    return [[_text(cell) for cell in row] for row in table.to_numpy(object).tolist()]


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, list):
        return ", ".join(map(_text, cell))
    return "" if cell is None or cell != cell else str(cell)


def _sheets(path: Path) -> Iterator[Grid]:
    import pandas as pd

    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that openpyxl drops
            book = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    except Exception as error:  # a damaged workbook raises many types
        raise LvsglsError(f"Cannot read {path} as an Excel workbook: {error}.") from None
    for name, sheet in book.items():
        yield Grid(_cells(sheet), str(name))


def _records(path: Path, text: str) -> Grid:
    """JSON lines, or one list of records. pandas would turn whole numbers into floats where one is missing."""
    listed = text.lstrip().startswith("[")
    records: list[Any] = []
    for number, line in enumerate([text] if listed else text.split("\n"), 1):
        try:
            value = json.loads(line.strip() or "{}")
        except (ValueError, RecursionError) as error:
            raise LvsglsError(f"Cannot read {path}: line {number} is not valid JSON ({error}).") from None
        records += value if listed else [value]
    if not all(isinstance(record, dict) for record in records):
        raise LvsglsError(f'{path} must hold records such as {{"file_name": "a.png", "label": "cat"}}.')
    header = list({key: None for record in records for key in record})
    return Grid([header, *([_text(record.get(key)) for key in header] for record in records)], first_line=0)
