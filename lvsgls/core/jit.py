"""How kernels are compiled.

A kernel is serial and releases the GIL; `lvsgls.core.parallel` spreads it over the cores. It may call helpers
from its own file, `lvsgls.core.simd` and `lvsgls.core.products` only, because the compiled cache watches just those.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import xxhash
from numba.core.caching import FunctionCache, IndexDataCacheFile

# No "nnan" or "ninf": infinity must survive as a sentinel.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz", "arcp"}}
_SHARED_FILES = [Path(__file__).with_name(name) for name in ("jit.py", "simd.py", "products.py")]
_SHARED_DIGEST = xxhash.xxh3_64_hexdigest(b"".join(map(Path.read_bytes, _SHARED_FILES)))


class _LabelledFiles(IndexDataCacheFile):
    """Numba writes its index before the code, so after a failed write an entry can point at other code."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, ((key, self._source_stamp, self._version), data))

    def load(self, key: Any) -> Any:
        found = super().load(key)
        return found[1] if found and found[0] == (key, self._source_stamp, self._version) else None


class _KernelCache(FunctionCache):
    """Numba's cache, keyed also by the shared files and blind to a disk that is full."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _LabelledFiles

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return (*super()._index_key(signature, codegen), _SHARED_DIGEST, numba.config.BOUNDSCHECK)

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, data)


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile an entry point, and keep the machine code between processes."""
    compiled = numba.njit(**_OPTIONS | options)(function)
    with suppress(RuntimeError):  # no folder is writable: compile in each process
        compiled._cache = _KernelCache(function)
    return compiled


def exact_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `kernel` that rounds after each operation, in the order written."""
    return kernel(function, fastmath=False)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call, inlined into them. It cannot allocate, so counts no references."""
    return numba.njit(
        forceinline=True, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS
    )(function)
