"""Components as plain values and arrays, for cache entries and model files. There is no pickle.

A file is a NumPy .npz whose member `state` is UTF-8 JSON; docs/formats.md lists its objects. Users' code is never
stored. It is only numbered, and whoever reads the file must give it again.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.calls import is_function
from lvsgls.core.component import Component
from lvsgls.core.errors import LvsglsError
from lvsgls.core.references import is_reference
from lvsgls.core.registry import KINDS, stored_class
from lvsgls.storage.estimators import dumped, is_scikit_learns, loaded
from lvsgls.storage.files import atomic_path


class Unstorable(LvsglsError):
    """A value that only pickle could store."""


class Flattener:
    """Turns values into JSON's types, and gathers their arrays. `code` is all of the user's that they may hold."""

    def __init__(self, code: Sequence[Any] = ()) -> None:
        self.code, self.arrays = code, dict[str, Array]()

    def plain(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.ndarray):
            return {"array": self._member(np.array(value.tolist()) if value.dtype == object else value)}
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if type(value) is tuple:
            return {"tuple": self.plain(list(value))}
        if isinstance(value, list | tuple):
            return [self.plain(item) for item in value]
        if isinstance(value, dict):
            has_names = all(isinstance(key, str) for key in value)
            return {"dict": self._named(value)} if has_names else {"items": self.plain(list(value.items()))}
        return self._object(value)

    def _object(self, value: Any) -> Any:
        if is_scikit_learns(value):
            try:
                return {"skops": self._member(dumped(value))}
            except LvsglsError as error:
                raise Unstorable(str(error)) from error
        if isinstance(value, Component):
            kind = (
                {"class": type(value).__name__} if value.is_built_in() else {"of": self._number(type(value))}
            )
            return kind | {
                "settings": self._named(value.stored_settings()),
                "fitted": self._named(value.fitted_state()),
            }
        if any(value is code for code in self.code) or isinstance(value, type) or is_function(value):
            return {"code": self._number(value)}
        return {"of": self._number(type(value)), "attributes": self._named(getattr(value, "__dict__", {}))}

    def _named(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self.plain(value) for name, value in values.items()}

    def _member(self, array: Array) -> str:
        if array.dtype.hasobject:
            raise Unstorable("An array of Python objects cannot be stored.")
        self.arrays[name := f"array{len(self.arrays)}"] = array
        return name

    def _number(self, code: Any) -> int:
        for number, known in enumerate(self.code):
            if code is known or code is type(known):
                return number
        raise Unstorable(
            f"{getattr(code, '__qualname__', code)} cannot be stored. What a part learns must be arrays, plain "
            "values or scikit-learn's estimators."
        )


def revived(value: Any, arrays: Any, code: Sequence[Any] = ()) -> Any:
    """The inverse of `Flattener.plain`."""

    def named(values: dict[str, Any]) -> dict[str, Any]:
        return {name: revived(item, arrays, code) for name, item in values.items()}

    def given_class(number: int) -> type:
        return code[number] if isinstance(code[number], type) else type(code[number])

    match value:
        case list():
            return [revived(item, arrays, code) for item in value]
        case {"array": name}:
            return arrays[name]
        case {"skops": name}:
            return loaded(arrays[name])
        case {"dict": items}:
            return named(items)
        case {"items": pairs}:
            return dict(revived(pairs, arrays, code))
        case {"tuple": items}:
            return tuple(revived(items, arrays, code))
        case {"code": number}:
            return code[number]
        case {"of": number, "attributes": attributes}:
            instance: Any = object.__new__(given_class(number))
            vars(instance).update(named(attributes))
            return instance
        case {"settings": settings, "fitted": fitted}:
            cls = stored_class(value["class"]) if "class" in value else given_class(value["of"])
            if not issubclass(cls, Component):
                raise LvsglsError(f"{cls.__name__} is not a part of lvsgls, so it cannot be loaded.")
            if any(is_reference(settings.get(key)) for key in (*cls.code_fields, *KINDS)):
                raise LvsglsError("A stored component names code to import, which is never done.")
            component = cls(**named(settings))
            for name, item in named(fitted).items():
                if not component.is_built_in() or (name.endswith("_") and not name.startswith("_")):
                    setattr(component, name, item)
            return component
    return value


def write_state(path: Path, value: Any, code: Sequence[Any] = (), **extras: Array) -> None:
    """Store a value atomically, beside any `extras`."""
    flattener = Flattener(code)
    state = np.frombuffer(json.dumps(flattener.plain(value)).encode(), np.uint8)
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, state=state, **flattener.arrays, **extras)  # type: ignore[arg-type]


def read_state(arrays: Any, code: Sequence[Any] = ()) -> Any:
    """The value in an opened .npz file."""
    return revived(json.loads(arrays["state"].tobytes()), arrays, code)
