"""The titles that the package's own settings and parts declare. No code of a user's is loaded to find one."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module

from lvsgls.core import registry
from lvsgls.core.settings import About, about
from lvsgls.reporting.columns import FINGERPRINT
from lvsgls.studies.naming import INNER_DESCRIPTORS, Settings

TARGET = "._target_"  # ends the column that says where a user's code is
_COLUMNS = {
    "study": About("Study", values={"accuracy": "Classification", "ratio": "Distance ratio"}),
    "select": About("Chosen by validation"),
    "select.metric": About("Aim of the choice"),
    "select.budget": About("Candidates tried"),
    FINGERPRINT: About("Data version"),
    "revision": About("Code version"),
}


def declared(key: str, row: Settings) -> About | None:
    """The declaration of a column of results, for the parts that `row` names."""
    if key in _COLUMNS:
        return _COLUMNS[key]
    found = (about(cls, name) for cls, name in _owners(key, row))
    return next((one for one in found if one.title), None)


def part_kind(key: str) -> str | None:
    """The kind of part that a column names, if it names one."""
    last = key.rpartition(".")[2]
    if last in registry.KINDS and (last == key or key.startswith("channels.")):
        return last
    return "descriptor" if last in INNER_DESCRIPTORS and "descriptor." in key else None


@cache
def part_class(kind: str, name: str) -> type | None:
    """The package's own part of that name."""
    module, _, title = registry.built_in(kind).get(name, "").partition(":")
    return getattr(import_module(module), title) if module else None


def _owners(key: str, row: Settings) -> Iterator[tuple[type, str]]:
    """The classes that may declare a setting, with its name in them."""
    prefix, _, name = key.rpartition(".")
    if key == "dataset" or prefix == "dataset":
        from lvsgls.data.settings import DatasetSettings

        yield DatasetSettings, name if prefix else "name"
    elif prefix in ("", "ratio"):
        from lvsgls.studies.job import Job, RatioSettings

        yield RatioSettings if prefix else Job, name
    while (kind := part_kind(prefix)) and prefix in row:
        if prefix + TARGET not in row and (cls := part_class(kind, str(row[prefix]))):
            yield cls, name
        prefix += ".base"  # a base's settings stand beside its owner's
