"""Users' functions, classes and objects, seen alike: as code with keyword settings."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from functools import lru_cache, partial
from typing import Any

from sklearn.base import clone

from lvsgls.core.errors import LvsglsError

REQUIRED = inspect.Parameter.empty


def is_function(code: Any) -> bool:
    """Whether it is neither a class nor an instance that holds its settings."""
    return not isinstance(code, type) and (isinstance(code, partial) or hasattr(code, "__qualname__"))


def code_name(code: Any) -> str:
    """What results and messages call it."""
    if isinstance(code, partial):
        return code_name(code.func)
    owner = code if hasattr(code, "__name__") else type(code)
    declared = vars(owner).get("name") if isinstance(owner, type) else None
    return declared if declared and isinstance(declared, str) else owner.__name__.strip("<>")


@lru_cache(maxsize=256)
def _class_parameters(cls: Any) -> dict[str, Any]:
    return _named_parameters(cls, 0)


def _named_parameters(code: Any, inputs: int) -> dict[str, Any]:
    try:
        parameters = list(inspect.signature(code).parameters.values())[inputs:]
    except ValueError, TypeError:  # some compiled functions tell nothing
        return {}
    return {p.name: p.default for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


def keyword_defaults(code: Any, inputs: int) -> dict[str, Any]:
    """Its settings with their present values, or `REQUIRED`. A function's first `inputs` parameters are none."""
    if is_function(code):
        return _named_parameters(code, inputs)
    if isinstance(code, type):
        defaults = _class_parameters(code)
        made = (
            [field for field in fields(code) if callable(field.default_factory)] if is_dataclass(code) else []
        )
        return defaults | {field.name: field.default_factory() for field in made if field.name in defaults}  # type: ignore[operator]
    if hasattr(code, "get_params"):
        return code.get_params()
    names = _named_parameters(type(code), 0)
    return {name: getattr(code, name) for name in names} if all(hasattr(code, name) for name in names) else {}


def configured(code: Any, arguments: Mapping[str, Any] | None) -> Any:
    """A function with its keywords bound, or an instance that has these settings."""
    if is_function(code):
        return partial(code, **arguments) if arguments else code
    if isinstance(code, type):
        return code(**arguments or {})
    present = keyword_defaults(code, 0)
    changes = {
        key: value for key, value in (arguments or {}).items() if present.get(key, REQUIRED) is not value
    }
    if hasattr(code, "set_params"):
        return clone(code).set_params(**changes)
    return type(code)(**present | changes) if changes else code


@contextmanager
def blamed_on(culprit: str | None) -> Iterator[None]:
    """Turn whatever a user's code raises into an error that names it. None stands for our own code."""
    if culprit is None:
        yield
        return
    try:
        yield
    except (MemoryError, LvsglsError) as error:
        if isinstance(error, MemoryError) or culprit in str(error):
            raise
        raise type(error)(f"The {culprit} failed: {error}") from error
    except Exception as error:
        raise LvsglsError(f"The {culprit} failed: {type(error).__name__}: {error}") from error


def seeded(estimator: Any, seed: int) -> Any:
    """The estimator, with each `random_state` that was left at None set, so that its results can be repeated."""
    params = estimator.get_params() if hasattr(estimator, "set_params") else {}
    unset = [
        key for key, value in params.items() if key.rpartition("__")[2] == "random_state" and value is None
    ]
    return estimator.set_params(**dict.fromkeys(unset, seed)) if unset else estimator
