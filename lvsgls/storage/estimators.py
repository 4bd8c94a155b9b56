"""scikit-learn's objects as bytes, through skops, which loads only the types that it is told to trust."""

from importlib import import_module
from typing import Any

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError


def is_scikit_learns(value: Any) -> bool:
    return type(value).__module__.startswith(("sklearn.", "scipy.sparse.", "numpy.random."))


def dumped(estimator: Any) -> Array:
    """Bytes that `loaded` is sure to accept."""
    import skops.io

    try:
        data = skops.io.dumps(estimator)
        _trusted_types(data)
    except LvsglsError as error:
        raise LvsglsError(f"{type(estimator).__name__} cannot be stored: {error}") from error
    except Exception as error:
        raise LvsglsError(f"skops cannot store {type(estimator).__name__}: {error}") from error
    return np.frombuffer(data, np.uint8)


def loaded(data: Array) -> Any:
    import skops.io

    return skops.io.loads(data.tobytes(), trusted=_trusted_types(data.tobytes()))


def _trusted_types(data: bytes) -> list[str]:
    """Beyond skops' own list, only scikit-learn's classes, such as its trees and losses: no functions."""
    import skops.io

    names = skops.io.get_untrusted_types(data=data)
    for name in names:
        module, _, last = name.rpartition(".")
        is_inside = module.startswith("sklearn.") and "externals" not in module and "__" not in module
        found = getattr(import_module(module), last, None) if is_inside else None
        if not (isinstance(found, type) and found.__module__ == module):
            raise LvsglsError(
                f"it holds {name}, which is no class of scikit-learn's. Make that step a part of its own."
            )
    return names
