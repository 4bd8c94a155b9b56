"""Users' own descriptors: a function of an image, or arrays that they saved."""

import importlib.util
import os
import runpy
import sys
import sysconfig
from collections.abc import Callable
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lvsgls.core.arrays import Floats, as_descriptors
from lvsgls.core.digests import digest, digest_values
from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded
from lvsgls.data.images import shrink
from lvsgls.descriptors.base import Descriptor

_PROBE_SIDE = 256
Stamp = tuple[int, int]  # a file's time and size


class Code(NamedTuple):
    """A user's function as this process has loaded it."""

    fingerprint: str  # of its output on a probe, and of the sources
    sources: dict[Path, str]  # the digests of its file, and of all other loaded source of the user's
    imported: dict[Path, Stamp]  # those of them that Python reads only once
    signature: Floats


def signature(probed: Floats) -> Floats:
    """What is kept of a function's `probe`, to know it again on a processor that rounds otherwise."""
    return probed.mean(axis=(0, 1))


def mismatch(found: Floats, expected: Floats) -> float:
    """How far one signature lies from another; infinity if rounding cannot explain it."""
    gap = float(np.abs(found - expected).max()) if found.shape == expected.shape else np.inf
    return gap if gap <= 1e-3 * np.abs(expected).max() else np.inf


class SavedArrays(Descriptor):
    """The inputs are descriptor arrays already: .npy files, or arrays, of shape (rows, cols, d)."""

    name = "arrays"
    worth_caching = False

    def __call__(self, image: Any) -> Floats:
        return as_descriptors(image)


class Custom(Descriptor):
    """`function(image, **arguments)` gives the (rows, cols, d) array. It is called from several threads.

    `function` is a callable, "file.py:name" or "module:name". The image is float32 in [0, 1], of shape (H, W),
    or (H, W, 3) with `color`. Only a function named by text is cached, because only then is its source known.
    """

    name = "custom"

    function: str | Callable[..., Any] | None = None
    color: bool = False
    arguments: dict[str, Any] | None = None

    @property
    def needs_color(self) -> bool:
        return self.color

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        if self.function is None:
            raise LvsglsError(f"Name your function, as in {prefix}function=my_file.py:my_descriptor.")

    def _version(self) -> tuple[str, Stamp]:
        """Once `code` has described the function, an edit must not swap it under a model or a cache key."""
        assert isinstance(self.function, str)
        held = getattr(self, "_held", None)
        return held if held and held[0] == self.function else (self.function, _stamp(_source(self.function)))

    def _callable(self) -> Callable[..., Any]:
        return self.function if callable(self.function) else _load_function(*self._version())

    def compute(self, image: Floats) -> Floats:
        function = self._callable()
        try:  # it gets a copy, and we keep one, in case it reuses its buffers
            return as_descriptors(np.array(function(image.copy(), **self.arguments or {})))
        except Exception as error:
            name = getattr(self.function, "__name__", self.function)
            raise LvsglsError(f"The descriptor {name} failed: {type(error).__name__}: {error}") from error

    def probe(self) -> Floats:
        """Its descriptors of a fixed image, which tell one function from another."""
        y, x, channel = np.ogrid[: 2 * _PROBE_SIDE, : 2 * _PROBE_SIDE, :3]
        pattern = ((x * x // 97 + x * y // 61 + y * (channel + 1)) % 256 / 255).astype(np.float32)
        try:
            return self.compute(shrink(pattern if self.color else pattern[..., 0].copy(), _PROBE_SIDE))
        except LvsglsError as error:
            raise LvsglsError(f"On a test image of {_PROBE_SIDE} x {_PROBE_SIDE} pixels: {error}") from error

    def code(self) -> Code | None:
        """None for a function object, or arguments that are not plain values."""
        if not isinstance(self.function, str):
            return None
        try:
            arguments = digest_values(self.arguments, self.color)
        except (AttributeError, TypeError):
            return None
        self._held = self._version()
        if (key := (self._callable(), arguments)) not in _codes:
            probed = self.probe()  # first: the function may import more when it runs
            _codes[key] = _loaded_code(_source(self.function), probed)
        return _codes[key]

    def fingerprint(self) -> str | None:
        """The code's, for cache keys. None once a module has been edited: it may have been reloaded, or not."""
        code = self.code()
        if code is None or any(
            not path.is_file() or _stamp(path) != was for path, was in code.imported.items()
        ):
            return None
        return code.fingerprint


_codes: dict[tuple[Callable[..., Any], str], Code] = {}
_folders: set[Path] = set()  # of the files that have been run


def _stamp(path: Path) -> Stamp:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


@cache
def _as_first_seen(path: Path) -> tuple[Stamp, str]:
    return _stamp(path), digest(path.read_bytes())


def _loaded_code(source: Path, probed: Floats) -> Code:
    _check_neighbours(source)
    modules = {path: _as_first_seen(path) for path in _users_modules(source.parent).values()}
    sources = {path: content for path, (_, content) in modules.items()} | {
        source: digest(source.read_bytes())
    }
    fingerprint = digest_values(digest(probed.tobytes()), [sources[path] for path in sorted(sources)])
    return Code(
        fingerprint, sources, {path: stamp for path, (stamp, _) in modules.items()}, signature(probed)
    )


def _check_neighbours(source: Path) -> None:
    """Python imports one module of each name, so a function could silently get another folder's helper."""
    for folder in _folders - {source.parent} if source.parent in _folders else ():
        for name, loaded in _users_modules(folder).items():
            own = "." not in name and name != source.stem and PathFinder.find_spec(name, [str(source.parent)])
            if own and own.origin and Path(own.origin) != loaded:
                raise LvsglsError(
                    f"{own.origin} cannot be imported beside {loaded}, which has the same name. "
                    "Rename one, or run the two functions with separate commands."
                )


def _users_modules(folder: Path) -> dict[str, Path]:
    """The loaded modules in or under a folder, installed libraries and this package aside."""
    others = (
        *{sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib", "scripts")},
        str(Path(__file__).parents[1]),
    )
    files = {
        name: vars(module).get("__file__")
        for name, module in list(sys.modules.items())
        if name != "__main__" and hasattr(module, "__dict__")
    }
    return {
        name: Path(file)
        for name, file in files.items()
        if isinstance(file, str)
        and file.startswith(f"{folder}{os.sep}")
        and not file.startswith(others)
        and Path(file).is_file()
    }


@cache
def _source(reference: str) -> Path:
    place, _, name = reference.rpartition(":")
    if not place or not name.isidentifier():
        raise LvsglsError(f"function={reference} must have the form my_file.py:my_descriptor or module:name.")
    for path in (expanded(place), Path(place + ".py")):
        if path.is_file():
            return path.resolve()
    try:
        spec = None if place.endswith(".py") else importlib.util.find_spec(place)
    except (ImportError, ValueError):
        spec = None
    if not (spec and spec.origin and spec.has_location):
        raise LvsglsError(f"function={reference}: there is no file or module {place}.")
    return Path(spec.origin)


@cache
def _load_function(reference: str, _version: Stamp) -> Callable[..., Any]:
    place, _, name = reference.rpartition(":")
    source = _source(reference)
    try:
        if source.name in (Path(place).name, f"{place}.py"):
            _folders.add(source.parent)
            if str(source.parent) not in sys.path:  # as when Python runs it, it may import its neighbours
                sys.path.append(str(source.parent))
            names = runpy.run_path(str(source), run_name=source.stem)  # Numba's cache imports it by name
        else:
            names = vars(importlib.import_module(place))
    except Exception as error:
        raise LvsglsError(f"Cannot load {place}: {type(error).__name__}: {error}") from error
    if not callable(names.get(name)):
        raise LvsglsError(f"{place} has no function {name}.")
    return names[name]
