"""What each column of a table of results is, known from its name, and what the text in its cells stands for."""

import math
import re
from functools import lru_cache
from typing import Any

from lvsgls.reporting.spreadsheet import restore_text
from lvsgls.studies.metrics import METRICS, OUTCOME_GROUPS, PER_CLASS
from lvsgls.studies.naming import GROUPS

FINGERPRINT = "data.fingerprint"
# The columns that add up to a trial's work, saved or not.
COMPUTING_TIMES = r"^time\.(?!total$|compile$|cache_)"
FIRST_OUTCOMES = ("trial", "fold", "status")
LAST_OUTCOMES = ("error", "split", "job", "revision", "record")

_SETTING_ORDER = ("study", *GROUPS, "channels")
_SETTING_ROOTS = {*_SETTING_ORDER, "weights", "mirror", "seed", "label", "ratio", "select"}
_TEXT_COLUMNS = {"label", "dataset.root", "data.notes", FINGERPRINT, *LAST_OUTCOMES}
_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")
_WORDS = {"true": True, "false": False, "inf": math.inf}


def is_outcome(name: object) -> bool:
    group, dot, _ = str(name).partition(".")
    if dot:
        return group in OUTCOME_GROUPS or group in PER_CLASS
    return name in METRICS or name in FIRST_OUTCOMES or name in LAST_OUTCOMES


def is_setting(name: object) -> bool:
    """A column that is neither a setting nor an outcome is the user's own."""
    return str(name).partition(".")[0] in _SETTING_ROOTS and not is_outcome(name)


def is_text(name: str) -> bool:
    return name in _TEXT_COLUMNS


def setting_place(name: str) -> tuple[int, bool]:
    group = name.partition(".")[0]
    return (_SETTING_ORDER.index(group) if group in _SETTING_ORDER else len(_SETTING_ORDER)), "." in name


def outcome_place(name: str) -> int:
    order = (*FIRST_OUTCOMES, None, *OUTCOME_GROUPS, *LAST_OUTCOMES)
    group = name.partition(".")[0]
    return order.index(group if group in order else None)


@lru_cache(maxsize=4096)
def cell_value(name: str, cell: str) -> Any:
    """What a text stands for in the column of that name."""
    if is_text(name):
        return restore_text(cell)
    if number := _NUMBER.fullmatch(cell):
        return float(cell) if any(number.groups()) else int(cell)
    return _WORDS.get(cell.lower(), restore_text(cell))
