"""Users' own descriptors: a function of an image, or arrays that they saved."""

import importlib.util
import os
import runpy
import sys
import sysconfig
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lvsgls.arrays import Floats, as_descriptors
from lvsgls.data.images import shrink
from lvsgls.descriptors.base import Descriptor
from lvsgls.errors import LvsglsError
from lvsgls.files import digest, digest_values

_PROBE_SIDE = 256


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

    def compute(self, image: Floats) -> Floats:
        function = _named_function(self.function) if isinstance(self.function, str) else self.function
        assert function is not None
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

    def fingerprint(self) -> str | None:
        """A digest of its output on a probe, and of its source and all other loaded source of the user's."""
        if not isinstance(self.function, str):
            return None
        arguments = digest_values(self.arguments, self.color)
        if (key := (_named_function(self.function), arguments)) not in _fingerprints:
            output = digest(self.probe().tobytes())  # first: the function may import more when it runs
            sources = sorted({_source(self.function)} | _users_modules(_source(self.function)))
            _fingerprints[key] = digest_values(output, [digest(path.read_bytes()) for path in sources])
        return _fingerprints[key]


_fingerprints: dict[tuple[Callable[..., Any], str], str] = {}


def _users_modules(source: Path) -> set[Path]:
    """The loaded Python files in or under the folder of `source`, installed libraries and this package aside."""
    others = (
        *{sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib", "scripts")},
        str(Path(__file__).parents[1]),
    )
    files = (
        vars(module).get("__file__")
        for name, module in list(sys.modules.items())
        if name != "__main__" and hasattr(module, "__dict__")
    )
    return {
        Path(file)
        for file in files
        if isinstance(file, str)
        and file.startswith(f"{source.parent}{os.sep}")
        and not file.startswith(others)
        and Path(file).is_file()
    }


@cache
def _source(reference: str) -> Path:
    place, _, name = reference.rpartition(":")
    if not place or not name.isidentifier():
        raise LvsglsError(f"function={reference} must have the form my_file.py:my_descriptor or module:name.")
    for path in (Path(place).expanduser(), Path(place + ".py")):
        if path.is_file():
            return path.resolve()
    try:
        spec = None if place.endswith(".py") else importlib.util.find_spec(place)
    except (ImportError, ValueError):
        spec = None
    if not (spec and spec.origin and spec.has_location):
        raise LvsglsError(f"function={reference}: there is no file or module {place}.")
    return Path(spec.origin)


def _named_function(reference: str) -> Callable[..., Any]:
    status = _source(reference).stat()
    return _load_function(reference, status.st_mtime_ns, status.st_size)


@cache
def _load_function(reference: str, *_version: int) -> Callable[..., Any]:
    place, _, name = reference.rpartition(":")
    source = _source(reference)
    try:
        if source.name in (Path(place).name, f"{place}.py"):
            if (
                str(source.parent) not in sys.path
            ):  # as when Python runs the file, it may import its neighbours
                sys.path.append(str(source.parent))
            names = runpy.run_path(str(source), run_name=source.stem)  # Numba's cache imports it by name
        else:
            names = vars(importlib.import_module(place))
    except Exception as error:
        raise LvsglsError(f"Cannot load {place}: {type(error).__name__}: {error}") from error
    if not callable(names.get(name)):
        raise LvsglsError(f"{place} has no function {name}.")
    return names[name]
