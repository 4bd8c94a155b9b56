"""Typed settings: the annotations of a dataclass are its schema, for Python and the command line alike."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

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
        low, high = (f"{end:,}" if isinstance(end, int) else f"{end:g}" for end in (self.low, self.high))
        return f"between {low} and {high}" if self.open else f"from {low} to {high}"


Count = Annotated[int, Between(1, 10**9)]
Natural = Annotated[int, Between(0, 2**63 - 1)]
Positive = Annotated[float, Between(0, 1e18, open=True)]  # its square fits a float32
NonNegative = Annotated[float, Between(0, 1e18)]
Pixels = Annotated[int, Between(1, 4096)]
Sigma = Annotated[float, Between(0, 100)]
Auto = Literal["auto"]


class About(NamedTuple):
    """What a setting declares beside its type and default."""

    title: str = ""
    for_objects: tuple[Any, ...] = ()  # the default under dataset.subject=objects, if that differs
    values: Mapping[Any, str] = {}
    internal: bool = False


def setting(
    default: Any,
    title: str = "",
    *,
    objects: Any = ...,
    values: Mapping[Any, str] | None = None,
    internal: bool = False,
) -> Any:
    """Declare a part's setting with more than a default.

    Parameters
    ----------
    default : object
        The value in Python and on the command line. A class stands for a new instance of it.
    title : str
        The setting's name in figures and tables.
    objects : object, optional
        The default where `dataset.subject` is objects.
    values : dict, optional
        The names of some of its values in figures and tables.
    internal : bool
        The pipeline sets it, so the command line does not offer it.

    Examples
    --------
    >>> class Blocks(lvsgls.Descriptor):
    ...     side: int = lvsgls.setting(4, "Block side", objects=8)
    >>> Blocks().side
    4
    """
    metadata = {"about": About(title, () if objects is ... else (objects,), values or {}, internal)}
    if isinstance(default, type):
        return dataclasses.field(default_factory=default, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


@cache
def about(cls: Any, name: str) -> About:
    """A setting's declaration. A subclass that only changes the default keeps the title and the values' names."""
    fields = (vars(base).get("__dataclass_fields__", {}).get(name) for base in cls.__mro__)
    found = [field.metadata.get("about", About()) for field in fields if field]
    titled = next((each for each in found if each.title or each.internal), About())
    return titled._replace(for_objects=found[0].for_objects) if found else titled


_WORDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text", NoneType: "null"}


def _fits(value: Any, hint: Any) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        bounds = [mark for mark in arguments[1:] if isinstance(mark, Between)]
        return _fits(value, arguments[0]) and all(bound.admits(value) for bound in bounds)
    if origin in (Union, UnionType):
        return any(_fits(value, option) for option in arguments)
    if origin is Literal:
        return any(_fits(value, type(option)) and value == option for option in arguments)
    if origin in (Sequence, tuple):
        if not isinstance(value, list | tuple | np.ndarray):
            return False
        is_fixed = origin is tuple and ... not in arguments
        hints = arguments if is_fixed else arguments[:1] * len(value)
        return 0 < len(value) == len(hints) and all(map(_fits, value, hints, strict=True))
    if hint in (int, float):
        number = Integral if hint is int else Real
        return (
            isinstance(value, number)
            and not isinstance(value, bool)
            and abs(value) != math.inf
            and value == value
        )
    if hint is bool:
        return isinstance(value, bool | np.bool_)
    if hint in (list, tuple) or origin is list:  # the command line has one kind of list
        return isinstance(value, list | tuple)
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
    if origin is Sequence or ... in arguments:
        return f"a list in which each item is {describe_type(arguments[0])}"
    if origin is tuple:
        return f"[{'; '.join(map(describe_type, arguments))}]"
    return _WORDS.get(hint) or f"a {(origin or hint).__name__}"


@cache
def setting_types(cls: type) -> dict[str, Any]:
    """The annotation of each field of a dataclass."""
    try:
        hints = get_type_hints(cls, include_extras=True)
    except NameError:  # a user's annotation names what only type checkers import
        hints = {}
    return {field.name: hints.get(field.name, Any) for field in dataclasses.fields(cls)}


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
        if not (isinstance(value, int | float | str | None) and _scalar_fits(cls, name, value)):
            check_value(prefix + name, value, hint)
