"""Picking configurations by their settings, as in "encoder=gls,encoder.grid=4"."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.core.references import anchored, is_reference
from lvsgls.reporting.columns import cell_value
from lvsgls.studies.naming import Settings, typed

Selection = str | Mapping[str, Any]  # "encoder=gls,encoder.grid=4" or {"encoder": "gls", "encoder.grid": 4}


def parse_selection(selection: Selection) -> dict[str, str]:
    """Each selected setting's value, spelled as tables spell it."""
    if not isinstance(selection, str):
        return {name: typed(value) for name, value in selection.items()}
    parts = [part.partition("=") for part in re.split(r"[,\s]+(?=[\w.]+=)", selection.strip())]
    if not all(name and value for name, _, value in parts):
        raise LvsglsError(f"Write the reference as SETTING=VALUE, such as encoder=mean, not {selection!r}.")
    return {name: typed(cell_value(name, value)) for name, _, value in parts}  # 1.0 is shown as 1


def selected(rows: Sequence[Settings], selection: Selection, where: str = "") -> list[int]:
    """The places of the rows that have the selected settings; at least one does."""
    places = list(range(len(rows)))
    for name, value in parse_selection(selection).items():
        if not any(name in row for row in rows):
            raise unknown_choice(f"setting{where}", name, {key: None for row in rows for key in row})
        spellings = {value, value.replace(", ", ","), anchored(value) if is_reference(value) else value}
        texts = {place: typed(rows[place][name]) for place in places if name in rows[place]}
        places = [place for place, text in texts.items() if text in spellings]
        if not places and is_reference(value):
            codes = {place: rows[place].get(f"{name}._target_", text) for place, text in texts.items()}
            places = [place for place, code in codes.items() if code in spellings] or [
                place for place, code in codes.items() if code.endswith(f"/{value.removeprefix('./')}")
            ]
        if not places:
            raise unknown_choice(f"{name}{where}", value, dict.fromkeys(texts.values()))
    return places
