"""How a model reads its images: the limits of their size, and their intensity scale."""

from math import ceil
from typing import NamedTuple

from lvsgls.core.arrays import Floats
from lvsgls.data.conversion import Intensity
from lvsgls.data.resizing import LARGEST_MIN_SIDE, enlarge
from lvsgls.data.sources import Source


class Reading(NamedTuple):
    """The least and greatest length of an image's longest side, in pixels, and the scale of deep images."""

    min_side: int | None = None
    max_side: int | None = None
    intensity: Intensity | None = None

    def load(self, source: Source, color: bool = False) -> Floats:
        """The image within these limits. Where they conflict, `max_side` holds."""
        least = self.min_side and min(self.min_side, self.max_side or self.min_side)
        return enlarge(source.load(self.max_side, color, self.intensity), least)

    def advice(
        self, shape: tuple[int, ...], least: int, source: Source | None = None, prefix: str = "dataset."
    ) -> str:
        """A sentence with the settings under which an image loaded in `shape` has no side under `least`.

        Given the `source`, it is read again for its own size, so that no setting is changed needlessly.
        """
        short, long = sorted(shape[:2] if source is None else source.load().shape[:2])
        resized = source is None and long in (self.min_side, self.max_side)
        side = ceil(least * long / (short - 0.5 * resized))  # resizing has rounded the short side
        changes = []
        if short < least:
            if side > LARGEST_MIN_SIDE:
                return (
                    "It is too narrow for any size to help: crop, pad or remove it, or use smaller patches."
                )
            changes.append(f"{prefix}min_side={side}")
        if self.max_side and side > self.max_side:
            changes.append(f"{prefix}max_side={side}")
        return f"Set {' '.join(changes)}, or use smaller patches."
