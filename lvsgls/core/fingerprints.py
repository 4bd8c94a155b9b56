"""Digests of live objects, code included, so that nothing computed by other code is ever reused.

A library's code is known by its name and version, and code from `references.load` by its files. Any other code,
as from a notebook, is known by its bytecode and by all that it refers to: defaults, closures and globals.
"""

import copyreg
import dis
import importlib
import inspect
import sys
from contextlib import suppress
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import xxhash

from lvsgls.core.digests import digest
from lvsgls.core.references import is_library_code, sources_of
from lvsgls.core.sources import own_source_digest

_PLAIN = (type(None), type(...), bool, int, float, complex, str, range, slice, np.generic, np.dtype, Path)
_BOOKKEEPING = ("_abc_impl", "_sklearn_auto_wrap_output_keys")


def fingerprint(*values: Any) -> str | None:
    """32 hex digits for any values, equal from process to process. None if some part of them cannot be known."""
    hasher = _Hasher()
    try:
        hasher.add(values)
    except MemoryError:
        raise
    except Exception:  # objects refuse to be taken apart in many ways
        return None
    return hasher.state.hexdigest()


@cache
def _library(name: str) -> tuple[str, str, str]:
    """A library's module, by its package's version and its own file, which an install may change alone."""
    if name.startswith("lvsgls."):
        return name, "", own_source_digest(name)
    version = getattr(sys.modules.get(name.partition(".")[0]), "__version__", "")
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    return name, str(version), digest(Path(file).read_bytes()) if file.endswith(".py") else ""


def _nested(code: CodeType) -> list[CodeType]:
    return [
        code,
        *(inner for each in code.co_consts if isinstance(each, CodeType) for inner in _nested(each)),
    ]


class _Hasher:
    def __init__(self) -> None:
        self.state = xxhash.xxh3_128()
        self.code_met: dict[int, Any] = {}  # functions refer to one another in cycles
        self.open: list[int] = []

    def _write(self, *words: object) -> None:
        self.state.update(repr(words).encode("utf-8", "backslashreplace"))

    def add(self, value: Any, names: frozenset[str] = frozenset()) -> None:
        """`names` are those that the referring function uses: of a user's module, only they count."""
        if isinstance(value, _PLAIN):
            self._write(value.item() if isinstance(value, np.generic) else value)
        elif isinstance(value, bytes | bytearray):
            self._write(digest(value))
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self._write(value.dtype.str, value.shape, digest(np.ascontiguousarray(value).tobytes()))
        elif id(value) in self.open:
            self._write("cycle", self.open.index(id(value)))
        else:
            self.open.append(id(value))
            self._add_compound(value, names)
            self.open.pop()

    def _add_compound(self, value: Any, names: frozenset[str]) -> None:
        if type(value) in (list, tuple):
            self._write("list", len(value))
            for item in value:
                self.add(item, names)
        elif type(value) is dict:
            self.add(list(value.items()), names)
        elif isinstance(value, set | frozenset):
            self.add(sorted(value, key=repr))
        elif (sources := sources_of(value)) is not None:
            if any(digest(path.read_bytes()) != was for path, was in sources.items()):
                raise LookupError("its files were edited, and Python may or may not have reloaded them")
            self._write(getattr(value, "__qualname__", ""), list(sources.values()))
            if not hasattr(value, "__qualname__"):  # two objects of one file
                self._add_object(value)
        elif isinstance(value, ModuleType):
            library = is_library_code(value)
            self.add(_library(value.__name__)[:2] if library else _used(vars(value), names), names)
        elif inspect.ismethod(value):
            self.add([value.__func__, value.__self__])
        elif isinstance(value, FunctionType | type):
            self._add_code(value)
        elif isinstance(value, property | cached_property):
            self.add(value.fget if isinstance(value, property) else value.func)
        elif hasattr(type(value), "fitted_state"):  # a component: the same whether fitted or read back
            self.add([type(value), value.stored_settings(), dict(sorted(value.fitted_state().items()))])
        elif hasattr(value, "__wrapped__"):  # by Numba, functools.cache or staticmethod
            self.add(value.__wrapped__)
        else:
            self._add_object(value)

    def _add_code(self, code: FunctionType | type) -> None:
        self._write(code.__qualname__)
        if id(code) in self.code_met:
            return
        self.code_met[id(code)] = code
        if is_library_code(code):
            self._write(_library(code.__module__))
            if isinstance(code, type) or "<" not in code.__qualname__:  # not made on the spot, over a closure
                return
        if isinstance(code, type):
            members = {name: vars(code)[name] for name in sorted(vars(code))}  # a worker has them sorted
            self.add(
                [code.__bases__, {name: value for name, value in members.items() if _matters(name, value)}]
            )
            return
        bodies = _nested(code.__code__)
        names = frozenset(name for body in bodies for name in body.co_names)
        for body in bodies:
            constants = [each for each in body.co_consts if not isinstance(each, CodeType)]
            self.add([body.co_code, body.co_names, body.co_varnames, constants])
        cells = zip(code.__code__.co_freevars, code.__closure__ or (), strict=True)
        visible = ({} if is_library_code(code) else code.__globals__) | {
            name: cell.cell_contents for name, cell in cells
        }
        used = _used(visible, _variables_read(bodies, visible))
        self.add([code.__defaults__, code.__kwdefaults__, used, _imported(bodies)], names)

    def _add_object(self, value: Any) -> None:
        """By what pickle would store, or by its type if it is a tool such as a lock or a logger."""
        try:
            reduced = copyreg.dispatch_table.get(type(value), lambda each: each.__reduce_ex__(4))(value)
        except TypeError:
            if type(value).__module__ not in ("_thread", "_io"):
                raise
            reduced = type(value).__name__
        if isinstance(reduced, str):
            self._write(reduced)
        else:
            self.add([type(value), *reduced[1:3], *(list(items or ()) for items in reduced[3:5])])


def _matters(name: str, value: Any) -> bool:
    """Whether a member of a class was written by its author, and not by Python or scikit-learn."""
    if isinstance(value, FunctionType):
        # By its code's name, which stays when it goes to a worker; its file's does not.
        is_made = inspect.unwrap(value).__code__.co_qualname.startswith(("__create_fn__", "<lambda>"))
        return not (name.startswith("__annotate") or (is_made and name.startswith("__")))
    is_generated = name.startswith("__") or name in _BOOKKEEPING or name.endswith("_request")
    return not (is_generated or inspect.ismemberdescriptor(value))


def _used(namespace: dict[str, Any], names: frozenset[str]) -> dict[str, Any]:
    return {name: namespace[name] for name in sorted(names) if name in namespace and name != "__builtins__"}


def _variables_read(bodies: list[CodeType], visible: dict[str, Any]) -> frozenset[str]:
    """The globals and closed-over variables that a function reads. A list that it only appends to is a log."""
    loads = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF")
    steps = (pair for body in bodies for pair in pairwise(dis.get_instructions(body)))
    uses = ((step.argval, following.argval) for step, following in steps if step.opname in loads)
    return frozenset(name for name, use in uses if not (type(visible.get(name)) is list and use == "append"))


def _imported(bodies: list[CodeType]) -> list[ModuleType]:
    """The modules that a function imports when it runs."""
    modules = []
    steps = (step for body in bodies for step in dis.get_instructions(body))
    for name in sorted({step.argval for step in steps if step.opname == "IMPORT_NAME" and step.argval}):
        with suppress(ImportError):
            modules.append(importlib.import_module(name))
    return modules
