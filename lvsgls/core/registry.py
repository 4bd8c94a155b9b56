"""Parts by name: the package's own, which join by lying in its folders, and those that other packages install."""

import re
from functools import cache
from importlib import import_module
from pathlib import Path

from lvsgls.core.errors import LvsglsError, unknown_choice

KINDS = ("descriptor", "encoder", "classifier")
_PACKAGE = Path(__file__).parents[1]
_COMPONENT_FOLDERS = ("descriptors", "encoders", "classifiers", "vocabulary", "reduction", "pipeline")
_CLASS = re.compile(r"^class (\w+)\(.*\n((?:    .*\n|\n)*)", re.MULTILINE)
_NAME = re.compile(r'^    name(?:: ClassVar\[str\])? = "(\w+)"', re.MULTILINE)


@cache
def _classes(folder: str) -> list[tuple[str, str, str]]:
    """Each class's module, Python name and `name`. They are read as text, so that only parts in use are imported."""
    return [
        (f"lvsgls.{folder}.{path.stem}", title, "".join(_NAME.findall(body)[:1]))
        for path in sorted((_PACKAGE / folder).glob("*.py"))
        for title, body in _CLASS.findall(path.read_text("utf-8"))
    ]


def built_in(kind: str) -> dict[str, str]:
    """The package's own parts of a kind, as references by name."""
    return {name: f"{module}:{title}" for module, title, name in _classes(f"{kind}s") if name}


def installed(kind: str) -> dict[str, str]:
    """The parts that other packages declare in the entry point group lvsgls.KINDs, as references by name."""
    from importlib.metadata import entry_points

    return {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=f"lvsgls.{kind}s")}


def names(kind: str) -> list[str]:
    return sorted(built_in(kind) | installed(kind))


def reference_to(kind: str, name: str) -> str:
    """Where the part of that name is."""
    if found := built_in(kind).get(name) or installed(kind).get(name):
        return found
    error = unknown_choice(kind, name, names(kind))
    raise LvsglsError(f"{error} For your own, write {kind}=my_file.py:my_{kind}.")


@cache
def stored_class(name: str) -> type:
    """The package's class of that Python name. Nothing outside the package is imported."""
    for folder in _COMPONENT_FOLDERS:
        for module, title, _ in _classes(folder):
            if title == name:
                return getattr(import_module(module), title)
    raise LvsglsError(f"{name!r} is not a part of lvsgls, so it cannot be loaded.")
