"""The built-in parts, their settings, and values for each, all read from the classes' declarations."""

import pkgutil
from collections.abc import Sequence
from importlib import import_module
from itertools import product
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from lvsgls.core.component import Component
from lvsgls.core.errors import LvsglsError
from lvsgls.core.limits import Items
from lvsgls.core.settings import about, check_value, setting_types


def built_in(kind):
    """The classes that have a name on the command line, but not those that only wrap a user's code or files."""
    package = import_module(f"lvsgls.{kind}s")
    names = [
        m.name for m in pkgutil.iter_modules(package.__path__) if m.name != "network_forward"
    ]  # needs torch
    modules = [import_module(f"{package.__name__}.{name}") for name in names]
    return [
        cls
        for module in modules
        for cls in vars(module).values()
        if isinstance(cls, type) and issubclass(cls, Component) and cls.__module__ == module.__name__
        if vars(cls).get("name")
        and cls.name not in ("custom", "arrays", "network")
        and "function" not in setting_types(cls)
    ]


def offered(cls):
    """The annotation of each setting that a user may give."""
    return {name: hint for name, hint in setting_types(cls).items() if not about(cls, name).internal}


def is_part(hint):
    return isinstance(hint, type) and issubclass(hint, Component)


def options(hint):
    """The members of a union, or the annotation itself."""
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def fits(value, hint):
    try:
        check_value("", value, hint)
    except LvsglsError:
        return False
    return True


def named_values(hint):
    """The values that are a choice among a few."""
    fixed = {bool: (False, True), NoneType: (None,)}
    return [
        value
        for option in options(hint)
        for value in (get_args(option) if get_origin(option) is Literal else fixed.get(option, ()))
    ]


def other_values(cls, name, current):
    """Ordinary values of a setting, other than `current`."""
    hint = offered(cls)[name]
    if isinstance(current, list | tuple):
        numbers = [current[:1], current[::-1]]
    elif isinstance(current, bool) or not isinstance(current, int | float):
        numbers = [2, 3, 0.5]
    elif isinstance(current, int):
        numbers = [2 * current, current + 2, current // 2, 1]
    else:
        numbers = [2 * current, current / 2, 30 * current, 0.0] if current else [0.5, 2.0]
    values = [*named_values(hint), *about(cls, name).values] + [
        number for number in numbers if fits(number, hint)
    ]
    return [value for value in dict.fromkeys(values) if value != current]


def extreme_values(hint, longest=2):
    """The ends of every range in the annotation. A list comes at its shortest and its longest."""
    values = named_values(hint)
    for option in options(hint):
        origin, arguments = get_origin(option), get_args(option)
        if origin is Annotated and isinstance(arguments[1], Items):
            values += extreme_values(arguments[0], arguments[1].high)
        elif origin is Annotated:
            low, high = arguments[1].low, arguments[1].high
            values += [low + 1e-300, high * (1 - 1e-9)] if arguments[1].open else [low, high]
        elif origin is Sequence:
            items = extreme_values(arguments[0])
            values += [(item,) for item in items] + [(items[0],) * longest]
        elif origin is tuple:
            values += product(*map(extreme_values, arguments))
    return values
