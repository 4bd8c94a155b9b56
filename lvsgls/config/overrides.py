"""key=value arguments and Python's keywords as the axes of a sweep."""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import filterfalse
from typing import Any

import numpy as np
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override, QuotedString, Transformer
from hydra.errors import HydraException

from lvsgls.config.configs import Configs, is_hydras
from lvsgls.config.verbatim import TEXT_KEYS, Verbatim, verbatim_values
from lvsgls.core.errors import LvsglsError
from lvsgls.studies.selection import Interval

Axes = dict[str, list[Any]]  # each key's values; more than one make a sweep
DELETED = object()  # the value of ~key
_LIST_VALUED = ("channels", "weights", "select")
_MOST_VALUES = 10_000


def parse_axes(arguments: Sequence[str], configs: Configs) -> Axes:
    """The values of each key that is not Hydra's own. The prefixes + and ++ are not needed, and are ignored."""
    parser, axes = OverridesParser.create(configs.loader), dict[str, list[Any]]()
    for argument in filterfalse(is_hydras, arguments):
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
        elif text.endswith(",") and not verbatim_values(key, text):
            raise LvsglsError(f"{argument} ends in a comma. Write a list with no spaces, as in {key}=a,b.")
        elif "@" in key:
            raise LvsglsError(
                f"{argument}: Hydra's group@package has no meaning here. Use channels to have several parts."
            )
        else:
            try:
                axes[key] = verbatim_values(key, text) or _values(
                    parser.parse_overrides([f"{key}={text}"])[0]
                )
            except (HydraException, ValueError, TypeError) as error:
                raise LvsglsError(f"Cannot understand {argument}: {str(error).splitlines()[0]}") from None
    return axes


def keyword_axes(settings: Mapping[str, Any]) -> Axes:
    """The same for Python's keywords, in which `__` stands for the first dots and a list is a sweep."""
    axes: Axes = {}
    for name, value in settings.items():
        key = name
        if "." not in name:
            key = re.sub(r"^(classifier|encoder)\.(.*)", _own_keyword, name.replace("__", "."))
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
    if isinstance(value, os.PathLike) or (isinstance(value, str) and key in TEXT_KEYS):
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
