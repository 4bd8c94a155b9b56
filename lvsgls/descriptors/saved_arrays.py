"""Descriptors that the user computed elsewhere and saved."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np

from lvsgls.core.arrays import Array, Floats, as_descriptor_grid
from lvsgls.core.errors import LvsglsError, Unreadable
from lvsgls.core.paths import expanded
from lvsgls.core.settings import setting
from lvsgls.data.sources import Source
from lvsgls.descriptors.base import Descriptor

_EXAMINED = 12  # arrays


class SavedArrays(Descriptor):
    """The inputs are descriptors already: .npy files or arrays, of shape (rows, cols, d) or (d,).

    Parameters
    ----------
    channel_axis : {"auto", "last", "first"}
        Where d stands. "auto" reads it as last, and refuses training arrays that look like (d, rows, cols).

    Examples
    --------
    >>> lvsgls.SavedArrays(channel_axis="first")(np.zeros((64, 7, 9))).shape
    (7, 9, 64)
    """

    name = "arrays"
    title = "Saved arrays"
    worth_caching = False
    reads_arrays = True

    channel_axis: Literal["auto", "last", "first"] = setting("auto", "Channel axis")

    def __call__(self, image: Any) -> Floats:
        is_first = self.channel_axis == "first" and np.ndim(image) == 3
        return as_descriptor_grid(np.moveaxis(image, 0, 2) if is_first else image)

    def read(self, source: Source) -> Floats:
        """The array that is, or lies beside, this input."""
        return (source.saved or source).load_array(self)

    def check_inputs(self, sources: Sequence[Source]) -> None:
        if self.channel_axis != "auto":
            return
        try:
            arrays = [self.read(source) for source in sources[:: -(-len(sources) // _EXAMINED)]]
        except Unreadable:  # extraction names them all
            return
        if _look_channel_first(arrays):
            raise LvsglsError(
                f"The saved arrays, such as one of shape {arrays[0].shape}, look like (d, rows, cols) and not "
                "(rows, cols, d). Say where d stands: descriptor.channel_axis=first or descriptor.channel_axis=last."
            )


def _look_channel_first(arrays: list[Floats]) -> bool:
    firsts, _, lasts = (set(sizes) for sizes in zip(*(array.shape for array in arrays), strict=True))
    if len(firsts) > 1 or len(lasts) > 1:  # d is the same in every array
        return len(firsts) == 1
    first, middle, last = arrays[0].shape
    if first == middle != last:
        return False
    if middle == last != first or first > 2 * max(middle, last):
        return True
    # Neighbouring positions are alike, and neighbouring elements of a descriptor less so.
    return min(first, last) > 1 and _roughness(arrays, 0) > 1.2 * _roughness(arrays, 2)


def _roughness(arrays: Sequence[Array], axis: int) -> float:
    return sum(float(np.square(np.diff(array, axis=axis), dtype=float).mean()) for array in arrays)


def holds_vectors(root: object) -> bool:
    """Whether the first array under a data set's root, or beside its table, is one vector, with no layout to encode."""
    place = expanded(str(root))
    for path in (place if place.is_dir() else place.parent).rglob("[!.]*.npy") if place.exists() else ():
        with suppress(OSError, ValueError, EOFError):
            return np.load(path, mmap_mode="r").ndim == 1
    return False
