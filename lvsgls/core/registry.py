"""Finding the package's own components. A new source file joins by being there."""

import pkgutil
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module

from lvsgls.core.component import Component
from lvsgls.core.errors import LvsglsError, unknown_choice

_PACKAGES = ("descriptors", "encoders", "classifiers", "vocabulary", "reduction")


def _loaded(base: type[Component] = Component) -> Iterator[type[Component]]:
    for cls in base.__subclasses__():
        if cls.__module__.startswith("lvsgls."):
            yield cls
        yield from _loaded(cls)


def _search(
    packages: tuple[str, ...], matches: Callable[[type[Component]], bool], hint: str
) -> type[Component] | None:
    """Import the packages' modules, the likeliest first, until a component matches."""
    modules = [
        f"lvsgls.{package}.{module.name}"
        for package in packages
        for module in pkgutil.iter_modules(import_module(f"lvsgls.{package}").__path__)
    ]
    for module in ["lvsgls", *sorted(modules, key=lambda name: name.rpartition(".")[2] not in hint)]:
        import_module(module)
        if found := next(filter(matches, _loaded()), None):
            return found
    return None


@cache
def named(kind: str, name: str) -> type:
    """The descriptor, encoder or classifier class that `name` stands for on the command line."""

    def is_of_kind(cls: type[Component]) -> bool:
        return cls.__module__.startswith(f"lvsgls.{kind}s.") and bool(vars(cls).get("name"))

    if found := _search((f"{kind}s",), lambda cls: is_of_kind(cls) and cls.name == name, name):
        return found
    raise unknown_choice(kind, name, sorted({cls.name for cls in filter(is_of_kind, _loaded())}))


@cache
def stored_class(name: str) -> type[Component]:
    """The package's component class of that Python name. Nothing outside the package is imported."""
    if found := _search(_PACKAGES, lambda cls: cls.__name__ == name, name.lower()):
        return found
    raise LvsglsError(f"{name!r} is not a part of lvsgls, so it cannot be stored or loaded.")
