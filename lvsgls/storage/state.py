"""Components as plain values and arrays, for cache entries and model files. There is no pickle.

A file is a NumPy .npz: the member `state` is UTF-8 JSON, in which {"array": NAME} stands for another member,
{"dict": ...} for a dictionary and {"class": ..., "settings": ..., "fitted": ...} for a component.
"""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.component import Component
from lvsgls.core.digests import digest, digest_values
from lvsgls.core.errors import LvsglsError
from lvsgls.core.registry import stored_class
from lvsgls.storage.files import atomic_path


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def fitted_state(component: Component) -> dict[str, Any]:
    """What a component has learned."""
    return {name: value for name, value in vars(component).items() if _is_fitted_name(name)}


def _plain(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        name = f"array{len(arrays)}"
        arrays[name] = np.array(value.tolist()) if value.dtype == object else value
        return {"array": name}
    if isinstance(value, Component):
        if stored_class(type(value).__name__) is not type(value):
            raise LvsglsError(f"{type(value).__name__} is not a part of lvsgls, so it cannot be stored.")
        parts = {"settings": value.get_params(deep=False), "fitted": fitted_state(value)}
        return {"class": type(value).__name__} | {
            key: _plain(part, arrays)["dict"] for key, part in parts.items()
        }
    if isinstance(value, dict):
        return {"dict": {key: _plain(item, arrays) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        return [_plain(item, arrays) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    raise LvsglsError(f"A {type(value).__name__} cannot be stored.")


def _revived(value: Any, arrays: Any) -> Any:
    if isinstance(value, list):
        return [_revived(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "dict" in value:
        return {key: _revived(item, arrays) for key, item in value["dict"].items()}
    component = stored_class(value["class"])(**_revived({"dict": value["settings"]}, arrays))
    for name in filter(_is_fitted_name, value["fitted"]):
        setattr(component, name, _revived(value["fitted"][name], arrays))
    return component


def state_digest(*values: Any) -> str:
    """A digest of values that may hold components and arrays."""
    arrays: dict[str, Array] = {}
    plain = _plain(values, arrays)
    return digest_values(plain, [(a.dtype.str, a.shape, digest(a.tobytes())) for a in arrays.values()])


def write_state(path: Path, value: Any, **extras: Array) -> None:
    """Store a value atomically, beside any `extras`."""
    arrays: dict[str, Any] = {}
    state = np.frombuffer(json.dumps(_plain(value, arrays)).encode(), np.uint8)
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, state=state, **arrays, **extras)


def read_state(arrays: Any) -> Any:
    """The value in an opened .npz file."""
    return _revived(json.loads(arrays["state"].tobytes()), arrays)
