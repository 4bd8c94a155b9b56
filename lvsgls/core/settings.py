"""Typed settings: the annotations of a dataclass are its schema, for Python and the command line alike."""

import dataclasses
import math
from collections.abc import Sequence
from functools import cache, lru_cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from lvsgls.core.errors import LvsglsError


@dataclasses.dataclass(frozen=True)
class Between:
    """Bounds for an `Annotated` number. Both are inclusive unless `open` excludes them."""

    low: float
    high: float = math.inf
    open: bool = False

    def admits(self, value: float) -> bool:
        return self.low < value < self.high if self.open else self.low <= value <= self.high

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"above {self.low:g}" if self.open else f"of at least {self.low:g}"
        return (
            f"between {self.low:g} and {self.high:g}" if self.open else f"from {self.low:g} to {self.high:g}"
        )


Count = Annotated[int, Between(1)]
Natural = Annotated[int, Between(0)]
Positive = Annotated[float, Between(0, open=True)]
NonNegative = Annotated[float, Between(0)]
Auto = Literal["auto"]

_WORDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text", NoneType: "null"}


def _fits(value: Any, hint: Any) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _fits(value, arguments[0]) and arguments[1].admits(value)
    if origin in (Union, UnionType):
        return any(_fits(value, option) for option in arguments)
    if origin is Literal:
        return any(_fits(value, type(option)) and value == option for option in arguments)
    if origin in (Sequence, tuple):
        if not isinstance(value, list | tuple | np.ndarray):
            return False
        hints = arguments if origin is tuple else arguments * len(value)
        return 0 < len(value) == len(hints) and all(map(_fits, value, hints))
    if hint in (int, float):
        number = Integral if hint is int else Real
        return isinstance(value, number) and not isinstance(value, bool) and math.isfinite(value)
    if hint is bool:
        return isinstance(value, bool | np.bool_)
    return hint is Any or isinstance(value, origin or hint)


def describe_type(hint: Any) -> str:
    """The values that an annotation admits, in words."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return f"{describe_type(arguments[0])} {arguments[1]}"
    if origin in (Union, UnionType):
        return ", or ".join(map(describe_type, arguments))
    if origin is Literal:
        return ("one of " if len(arguments) > 1 else "") + ", ".join(map(str, arguments))
    if origin is Sequence:
        return f"a list in which each item is {describe_type(arguments[0])}"
    if origin is tuple:
        return f"[{'; '.join(map(describe_type, arguments))}]"
    return _WORDS.get(hint) or f"a {(origin or hint).__name__}"


@cache
def setting_types(cls: type) -> dict[str, Any]:
    """The annotation of each field of a dataclass."""
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls)}


def check_value(name: str, value: Any, hint: Any) -> None:
    """Raise, naming the valid choices, unless `value` fits the annotation `hint`."""
    if not _fits(value, hint):
        raise LvsglsError(f"{name}={value!r} is not valid: it must be {describe_type(hint)}.")


@lru_cache(maxsize=4096, typed=True)
def _scalar_fits(cls: type, name: str, value: object) -> bool:
    return _fits(value, setting_types(cls)[name])


def check_settings(settings: Any, prefix: str = "") -> None:
    """Check every field of a dataclass against its annotation. Each call on a small image does, so it is cached."""
    cls = settings.__class__
    for name, hint in setting_types(cls).items():
        value = getattr(settings, name)
        if not (isinstance(value, int | float | str) and _scalar_fits(cls, name, value)):
            check_value(prefix + name, value, hint)
