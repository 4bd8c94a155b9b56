"""lvsgls data: show how a data set is read, and run nothing."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import yaml

from lvsgls.cli.arguments import WORDS
from lvsgls.config.locations import CONF
from lvsgls.config.verbatim import unquoted, verbatim_values
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.core.paths import expanded
from lvsgls.data.downloads import PUBLISHED
from lvsgls.data.settings import DatasetSettings

_NAMES = ("demo", *PUBLISHED, "folder")


def dataset_settings(arguments: Sequence[str]) -> DatasetSettings:
    """The settings that `ROOT [dataset=NAME] [dataset.KEY=VALUE ...]` stand for. ROOT may be a data set's name."""
    keys = [f"dataset.{field.name}" for field in fields(DatasetSettings)]
    roots, values = [], dict[str, Any]()
    for argument in arguments:
        key, equals, text = argument.partition("=")
        key = key.lstrip("+")
        if key in ("dataset", *keys) and equals:
            values[key.partition(".")[2] or "name"] = _value(key, text)
        elif not equals or expanded(argument).exists():
            roots.append(argument)
        else:
            raise unknown_choice("setting", key, ["dataset", *keys[1:]])
    if len(roots) > 1:
        raise LvsglsError(
            f"Name one data set, not {', '.join(roots[:3])}. Quote a path or a pattern that holds spaces or stars."
        )
    if roots and roots[0] in _NAMES[:-1] and not expanded(roots[0]).exists():
        values.setdefault("name", roots[0])
    elif roots:
        values.setdefault("root", roots[0])
    if not values.keys() & {"name", "root"}:
        raise LvsglsError(
            f"Name a folder of images, a table of their labels, or one of {', '.join(_NAMES[:-1])}."
        )
    if (name := values.setdefault("name", "folder")) not in _NAMES:
        raise unknown_choice("dataset", name, _NAMES)
    usual = yaml.safe_load((CONF / "dataset" / f"{name}.yaml").read_bytes())
    return DatasetSettings(**{key: value for key, value in usual.items() if key != "suggests"} | values)


def _value(key: str, text: str) -> Any:
    """As a run reads it, but without Hydra, which is slow to start."""
    if values := verbatim_values(key, text):
        if len(values) > 1:
            raise LvsglsError(
                f"{key} takes one value here. If the comma is part of it, write \"{key}='{text}'\"."
            )
        return str(values[0]) if isinstance(values[0], str) else values[0]
    if unquoted(text) != text:
        return unquoted(text)
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return WORDS.get(text.lower(), text)


def data(arguments: Sequence[str]) -> int:
    """lvsgls data ROOT [dataset.KEY=VALUE ...] [output=PAGE.html]"""
    from lvsgls.data.copies import undecoded
    from lvsgls.data.dataset import holds_only_arrays, load_dataset
    from lvsgls.data.overview import overview
    from lvsgls.data.sources import check_readable
    from lvsgls.reporting.data_page import page_path, write_data_page
    from lvsgls.storage.cache import Cache

    outputs = [argument.removeprefix("output=") for argument in arguments if argument.startswith("output=")]
    settings = dataset_settings([argument for argument in arguments if not argument.startswith("output=")])
    page = page_path(expanded(outputs[-1])) if outputs else None
    arrays, cache = holds_only_arrays(settings), Cache()
    dataset = load_dataset(settings, arrays, cache)
    print(overview(dataset, settings))
    if page:
        write_data_page(dataset, settings, page)
        print(f"\nPage: {page}")
    if settings.name == "folder":
        check_readable(undecoded(dataset.sources, cache), arrays)
    return 0
