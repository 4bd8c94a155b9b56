"""What a function would see if it ran now. Compiled code holds these values, so it is good only while they last."""

import dis
from collections.abc import Callable
from functools import lru_cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import xxhash
from numba.extending import is_jitted

from lvsgls.core.references import is_library_code
from lvsgls.descriptors.distance_maps.pairwise import used_names

_PLAIN = (int, float, str, bytes, type(None), np.generic)
_NAMED = (FunctionType, ModuleType, type)
_is_library: Callable[[Any], bool] = lru_cache(maxsize=1024)(is_library_code)


@lru_cache(maxsize=1024)
def _names(code: CodeType) -> tuple[str, ...]:
    return tuple(dict.fromkeys(used_names(code)))


@lru_cache(maxsize=1024)
def _global_names(code: CodeType) -> list[str]:
    inner = [name for item in code.co_consts if isinstance(item, CodeType) for name in _global_names(item)]
    return inner + [item.argval for item in dis.get_instructions(code) if item.opname == "LOAD_GLOBAL"]


def snapshot(root: Any) -> tuple[tuple[Any, ...], list[Any]]:
    """A hashable key, and the objects whose ids are in it, which must live as long as the key is kept."""
    key: list[Any] = []
    held: list[Any] = []
    seen: dict[tuple[int, int], int] = {}

    def visit(value: Any, names: tuple[str, ...]) -> None:
        key.append(type(value))
        if isinstance(value, _PLAIN):
            key.append(value if value == value else "nan")
        elif isinstance(value, np.ndarray):
            key.append((value.dtype, value.shape, xxhash.xxh3_128_digest(value.tobytes())))
        elif (mark := (id(value), id(names) * isinstance(value, ModuleType))) in seen:
            key.append(seen[mark])
        else:
            seen[mark] = len(held)
            held.append(value)
            identity, contents = _opened(value, names)
            key.append((identity, len(contents)))
            names = _names(value.__code__) if isinstance(value, FunctionType) else names
            for item in contents:
                visit(item, names)

    visit(root, ())
    return tuple(key), held


def _opened(value: Any, names: tuple[str, ...]) -> tuple[Any, list[Any]]:
    """What tells it from others of its type, beside the values that it holds."""
    if isinstance(value, _NAMED) and _is_library(value) and not getattr(value, "__closure__", None):
        return value, []
    if isinstance(value, dict):
        return tuple(value), [*value.values()]
    if isinstance(value, list | tuple | set | frozenset):
        return None, [*value]
    if isinstance(value, partial):
        return None, [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return None, [value.__func__, value.__self__]
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        read = [value.__globals__.get(name) for name in _global_names(value.__code__)]
        return value.__code__, [
            *(value.__defaults__ or ()),
            *(value.__kwdefaults__ or {}).values(),
            *cells,
            *read,
        ]
    if isinstance(value, ModuleType):
        return value, [vars(value).get(name) for name in names]
    if isinstance(value, type):
        own = [item for name, item in vars(value).items() if name == "__call__" or not name.startswith("__")]
        return value, [*value.__bases__, *own]
    if isinstance(value, property | staticmethod | classmethod):
        return None, [value.fget if isinstance(value, property) else value.__func__]
    if is_jitted(value):
        return None, [value.py_func]
    slots = [getattr(value, name, None) for name in getattr(type(value), "__slots__", ())]
    is_opaque = _is_library(type(value)) and (callable(value) or not hasattr(value, "__dict__"))
    return (id(value), []) if is_opaque else (None, [type(value), getattr(value, "__dict__", None), *slots])
