"""key=value arguments: Hydra's grammar for values and sweeps, but paths, patterns and titles exactly as typed."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override, QuotedString, Transformer
from hydra.errors import HydraException

from lvsgls.config.configs import Configs
from lvsgls.core.errors import LvsglsError
from lvsgls.studies.selection import Interval

Axes = dict[str, list[Any]]  # each key's values; more than one make a sweep
DELETED = object()  # the value of ~key
_PLACES = ("dataset.root", "dataset.test_root")
_TEXTS = ("output", "label", "dataset.pattern", "dataset.exclude", "dataset.table")
_COLUMNS = ("dataset.path", "dataset.label", "dataset.group", "dataset.split", "dataset.fold")
_PLOT_TEXTS = [
    f"plot.{key}"
    for key in (
        "title",
        "reference",
        "names",
        "order",
        "xlabel",
        "ylabel",
        "xlim",
        "ylim",
        "positive",
        "columns",
    )
]
_CODE_KEY = re.compile(r"(^|\.)(descriptor|encoder|classifier|base|first|second|metric|function|_target_)$")
_LIST_VALUED = ("channels", "weights", "select")
_MOST_VALUES = 10_000


class Verbatim(str):
    """Text in which ${...} is no interpolation, unless it names settings."""


def is_hydras(argument: str) -> bool:
    return argument.lstrip("+~").startswith(("hydra.", "hydra/"))


def parse_axes(arguments: Sequence[str], configs: Configs) -> Axes:
    """The values of each key. Hydra's prefixes + and ++ are not needed, and are ignored."""
    parser, axes = OverridesParser.create(configs.loader), dict[str, list[Any]]()
    for argument in arguments:
        key, equals, text = argument.lstrip("+").partition("=")
        key = key.removesuffix(".name")
        if key.startswith("~"):
            if equals:
                raise LvsglsError(f"{argument} cannot be made to depend on the value. Write {key} alone.")
            axes[key[1:]] = [DELETED]
        elif not (key and equals):
            raise LvsglsError(
                f"{argument!r} is not of the form key=value. Quote a value that holds spaces, or see lvsgls --help."
            )
        elif "@" in key:
            raise LvsglsError(
                f"{argument}: Hydra's group@package has no meaning here. Use channels to have several parts."
            )
        else:
            try:
                axes[key] = _as_typed(key, text) or _values(parser.parse_overrides([f"{key}={text}"])[0])
            except (HydraException, ValueError, TypeError) as error:
                raise LvsglsError(f"Cannot understand {argument}: {str(error).splitlines()[0]}") from None
    return axes


def keyword_axes(settings: Mapping[str, Any]) -> Axes:
    """The same for Python's keywords, in which `__` stands for the first dots and a list is a sweep."""
    axes: Axes = {}
    for name, value in settings.items():
        key = (
            name
            if "." in name
            else re.sub(r"^(classifier|encoder)\.(.*)", _own_keyword, name.replace("__", "."))
        )
        if isinstance(value, dict) and key in ("dataset", "plot", "ratio"):
            axes |= keyword_axes(
                {f"{key}.{inner}".removesuffix(".name"): item for inner, item in value.items()}
            )
            continue
        is_sweep = isinstance(value, list | range | np.ndarray) and not key.startswith("plot.")
        if is_sweep and key in _LIST_VALUED:
            is_sweep = any(isinstance(item, list | None) for item in value)
        if is_sweep and not 0 < len(value) <= _MOST_VALUES:
            raise LvsglsError(f"{name} must have from 1 to {_MOST_VALUES:,} values, not {len(value):,}.")
        axes[key] = [_from_python(key, item) for item in (value if is_sweep else [value])]
    return axes


def _own_keyword(match: re.Match[str]) -> str:
    """scikit-learn's own nested names, such as svc__C, keep their underscores."""
    return f"{match[1]}.{match[2].replace('.', '__')}"


def _from_python(key: str, value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike) or (isinstance(value, str) and key in (*_PLACES, *_TEXTS, *_COLUMNS)):
        return Verbatim(os.fspath(value))
    return value


def _values(override: Override) -> list[Any]:
    if not override.is_sweep_override():
        return [override.value()]
    if isinstance(sweep := override.value(), IntervalSweep):
        assert sweep.start is not None and sweep.end is not None
        is_whole = isinstance(sweep.start, int) and isinstance(sweep.end, int)
        return [Interval(sweep.start, sweep.end, "log" in sweep.tags, is_whole)]
    values = []
    for value in override.sweep_iterator(Transformer.identity):
        values.append(_unquoted(value))
        if len(values) > _MOST_VALUES:
            raise ValueError(f"it has over {_MOST_VALUES:,} values")
    if not values:
        raise ValueError("it has no values")
    return values


def _unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    if isinstance(value, dict):
        return {key: _unquoted(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def _exists(text: str) -> bool:
    return os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111 (pathlib raises on odd names)


def _is_one_reference(text: str) -> bool:
    """Whether its commas are those of a file's path."""
    place, _, name = text.rpartition(":")
    return "," not in name and _exists(place)


def _as_typed(key: str, text: str) -> list[Any] | None:
    """The values of a key that Hydra's grammar would spoil: one, unless they are columns, code or existing folders."""
    is_code = bool(_CODE_KEY.search(key)) and ":" in text and not re.match(r"[\[{$]|\w+\(", text)
    is_plot_text = (
        key.startswith("plot.")
        and not re.fullmatch(r"[-\w.,\[\]]*", text)
        and not text.startswith(("[", "{"))
    )
    if not (is_code or is_plot_text or key in (*_PLACES, *_TEXTS, *_COLUMNS, *_PLOT_TEXTS)):
        return None
    if key in _PLACES and _exists(text):
        return [Verbatim(text)]
    if (
        len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and text[0] not in text[1:-1]
    ):  # quoted for Hydra
        return [Verbatim(text[1:-1])]
    parts = text.split(",")
    is_list = key in _COLUMNS or (key in _PLACES and all(map(_exists, parts)))
    if not (is_list or (is_code and not _is_one_reference(text))):
        parts = [text]
    if key in _COLUMNS:
        return [
            int(part) if part.isdecimal() else None if part == "null" else Verbatim(part.strip("'\""))
            for part in parts
        ]
    return [
        None if part == "null" and key != "label" else Verbatim(part.strip("'\"") if is_code else part)
        for part in parts
    ]
