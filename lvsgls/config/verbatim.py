"""Values that Hydra's grammar would spoil: paths, patterns, columns, titles and references to code.

It imports nothing heavy, for `lvsgls data`.
"""

import os
import re
from typing import Any

_PLACES = ("dataset.root", "dataset.test_root")
_COLUMNS = ("dataset.path", "dataset.label", "dataset.group", "dataset.split", "dataset.fold")
TEXT_KEYS = (*_PLACES, *_COLUMNS, "output", "label", "dataset.pattern", "dataset.exclude", "dataset.table")
_PLOT_TEXT_KEY = re.compile(r"plot\.(title|reference|names|order|[xy]label|[xy]lim|positive|columns)")
_CODE_KEY = re.compile(r"(^|\.)(descriptor|encoder|classifier|base|first|second|metric|function|_target_)$")


class Verbatim(str):
    """Text in which ${...} is no interpolation, unless it names settings."""


def verbatim_values(key: str, text: str) -> list[Any] | None:
    """One value, unless they are columns, code or existing folders. None if the text is for Hydra to parse."""
    is_code = bool(_CODE_KEY.search(key)) and ":" in text and not re.match(r"[\[{$]|\w+\(", text)
    if not (is_code or key in TEXT_KEYS or _is_plot_text(key, text)):
        return None
    if key in _PLACES and _exists(text):
        return [Verbatim(text)]
    if unquoted(text) != text:
        return [Verbatim(unquoted(text))]
    parts = text.split(",")
    if key in _COLUMNS:
        return [int(part) if part.isdecimal() else _stripped(part) for part in parts]
    if is_code:
        return [*map(_stripped, [text] if _is_one_reference(text) else parts)]
    if not (key in _PLACES and all(map(_exists, parts))):
        parts = [text]
    return [None if part == "null" and key != "label" else Verbatim(part) for part in parts]


def unquoted(text: str) -> str:
    """Without the quotes that were put around it for Hydra, or that no shell removed."""
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and text[0] not in text[1:-1]
    return text[1:-1] if is_quoted else text


def _stripped(text: str) -> Verbatim | None:
    return None if text == "null" else Verbatim(text.strip("'\""))


def _is_plot_text(key: str, text: str) -> bool:
    is_for_hydra = re.fullmatch(r"[-\w.,\[\]]*", text) or text.startswith(("[", "{"))
    return bool(_PLOT_TEXT_KEY.fullmatch(key)) or (key.startswith("plot.") and not is_for_hydra)


def _exists(text: str) -> bool:
    return os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111 (pathlib raises on odd names)


def _is_one_reference(text: str) -> bool:
    """Whether its commas are those of a file's path."""
    place, _, name = text.rpartition(":")
    return "," not in name and _exists(place)
