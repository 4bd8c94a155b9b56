"""key=value arguments: Hydra's grammar for values and sweeps, but paths and titles exactly as typed."""

import os
from collections.abc import Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, QuotedString, Transformer
from hydra.errors import HydraException

from lvsgls.cli.configs import Configs
from lvsgls.core.errors import LvsglsError

Axes = dict[str, list[Any]]  # each key's values; more than one make a sweep
_AS_TYPED = (
    "dataset.root",
    "dataset.test_root",
    "dataset.pattern",
    "output",
    "label",
    "plot.title",
    "plot.reference",
)
_MOST_VALUES = 10_000


def parse_axes(arguments: Sequence[str], configs: Configs) -> Axes:
    """The values of each key. Hydra's prefixes + and ++ are not needed, and are ignored."""
    parser, axes = OverridesParser.create(configs.loader), {}
    for argument in arguments:
        key, equals, text = argument.lstrip("+").partition("=")
        key = key.removesuffix(".name")
        if not (key and equals):
            raise LvsglsError(
                f"{argument!r} is not of the form key=value. Quote a value that holds spaces, or see lvsgls --help."
            )
        if key in _AS_TYPED or key.endswith(".function"):
            axes[key] = _typed_values(key, text)
            continue
        try:
            axes[key] = _values(parser.parse_overrides([f"{key}={text}"])[0])
        except (HydraException, ValueError, TypeError) as error:
            raise LvsglsError(f"Cannot understand {argument}: {str(error).splitlines()[0]}") from None
    return axes


def _values(override: Override) -> list[Any]:
    if not override.is_sweep_override():
        return [override.value()]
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


def _typed_values(key: str, text: str) -> list[str | None]:
    """One value, unless it is a list of functions or of folders that exist."""
    if key == "dataset.root" and _exists(text):
        return [text]
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":  # quoted for Hydra
        return [text[1:-1]]
    parts = text.split(",")
    if (key == "dataset.root" and all(map(_exists, parts))) or (
        key.endswith(".function") and all(":" in part for part in parts)
    ):
        return list(parts)
    return [None if text == "null" and key != "label" else text]
