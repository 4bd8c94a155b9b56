"""Reading a results.csv, as it was written or as a spreadsheet has saved it again."""

import re
from pathlib import Path
from typing import Any

from lvsgls.core.errors import LvsglsError
from lvsgls.reporting.columns import cell_value, is_outcome, is_setting, is_text
from lvsgls.reporting.spreadsheet import read_table
from lvsgls.studies.metrics import METRICS

_BLANKS = {"", "n/a", "#n/a"}
_NO_NUMBERS = {*_BLANKS, "na", "nan", "null", "none", "-"}
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+([eE][-+]?\d+)?")


def read_results_file(path: Path) -> tuple[list[str], list[dict[str, Any]]]:
    """The names of the settings, and the rows. Columns that someone added are kept, but are no settings."""
    header, cells, delimiter = read_table(path, ("trial", "status"))
    for name in header:
        if header.count(name) > 1 and (is_setting(name) or is_outcome(name)):
            raise LvsglsError(f"{path} has two columns named {name}. Rename or delete one.")
    trial, status = header.index("trial"), header.index("status")
    trials = [row for row in cells if row[status].strip()]  # the others are notes or totals
    if "job" in header and any(row[header.index("job")].strip() for row in cells if not row[status].strip()):
        raise LvsglsError(f"{path} has a trial with no status. It is `ok` or `failed`.")
    if not trials:
        raise LvsglsError(f"{path} holds no results: it needs rows with a `trial` and a `status`.")
    columns = {
        name: _values(path, name, column, delimiter != ",")
        for name, column in zip(header, zip(*trials, strict=False), strict=False)
        if name
    }
    settings = [name for name in columns if is_setting(name)]
    configurations = set(zip(*(columns[name] for name in settings), strict=True))
    if "job" not in columns or len(configurations) < len(set(columns["job"])) == len(
        set(zip(columns["job"], *(columns[name] for name in settings), strict=True))
    ):  # the known settings do not tell the rows apart, as in a table that another program wrote
        settings += [name for name in header[:trial] if name and not (is_setting(name) or is_outcome(name))]
    return settings, [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _values(path: Path, name: str, cells: tuple[str, ...], has_decimal_commas: bool) -> list[Any]:
    is_number = name in METRICS or name == "trial" or name.startswith(("time.", "count.", "paper."))

    def value(cell: str) -> Any:
        bare = cell.strip()
        if bare.lower() in (_NO_NUMBERS if is_number else _BLANKS) and name != "trial":
            return None
        if is_text(name):
            return cell_value(name, cell if name == "label" else bare)
        if has_decimal_commas and _DECIMAL_COMMA.fullmatch(bare):
            bare = bare.replace(",", ".")
        found = cell_value(name, bare)
        if is_number and isinstance(found, str):
            raise LvsglsError(f"{path} has {cell!r} in the column {name}, which holds plain numbers.")
        return bare.lower() if name == "status" else found

    values = {cell: value(cell) for cell in dict.fromkeys(cells)}
    return [values[cell] for cell in cells]
