"""What the pipeline needs from a descriptor."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Array, Floats, as_descriptor_grid
from lvsgls.core.calls import blamed_on, is_function
from lvsgls.core.component import Component, is_stored
from lvsgls.core.digests import digest
from lvsgls.core.errors import LvsglsError
from lvsgls.core.fingerprints import fingerprint
from lvsgls.core.settings import setting_types
from lvsgls.data.images import as_image, shrink
from lvsgls.data.sources import Source

_PROBE_SIDE = 256
_probed: dict[str | None, tuple[str, Array]] = {}


class TooSmall(LvsglsError):
    """An image has a side under `least_side`."""


class Descriptor(Component):
    """The base of descriptors, which turn an image into an array of shape (rows, cols, d).

    Declare the settings as annotated fields, and write `compute`. It is called from several threads.
    Override `needs_color` to get (H, W, 3) images, and `least_side` to have small ones refused with advice.
    Set `worth_caching = False` if computing is quicker than reading the array back from a disk.

    Examples
    --------
    >>> class Slopes(lvsgls.Descriptor):
    ...     step: int = 2
    ...
    ...     def compute(self, image):
    ...         return np.dstack(np.gradient(image))[:: self.step, :: self.step]
    >>> Slopes(step=4)(np.zeros((32, 48))).shape
    (8, 12, 2)
    """

    worth_caching: ClassVar[bool] = True
    reads_arrays: ClassVar[bool] = False  # its inputs are saved descriptors, and not images
    sets_own_size: ClassVar[bool] = False  # it resizes images itself, so max_side and min_side pass it by
    unrecorded: ClassVar[Sequence[str]] = ()  # settings that say where it runs, and not what it gives

    @property
    def needs_color(self) -> bool:
        """Whether `compute` takes (H, W, 3) and not (H, W)."""
        return False

    @property
    def layers(self) -> int:
        """How many descriptors of one kind, such as scales, lie side by side at each position."""
        return 1

    def check(self, prefix: str = "") -> None:
        cls: type = type(self)
        for name, hint in setting_types(cls).items():
            if hint is Descriptor and is_function(getattr(self, name)):
                raise LvsglsError(
                    f"{prefix}{name} must be a Descriptor. Wrap your function: {name}=lvsgls.Custom(function)."
                )
        super().check(prefix)

    def least_side(self) -> int:
        """The shortest image side that gives a descriptor."""
        return 1

    def compute(self, image: Floats) -> Floats:
        """The descriptor array of a checked, C-ordered float32 image that is large enough."""
        raise NotImplementedError("a descriptor needs the method compute(self, image)")

    def check_inputs(self, sources: Sequence[Source]) -> None:
        """Refuse a training set that it would misread."""

    def check_size(self, image: Floats) -> None:
        """Refuse an image that is too small."""
        if min(image.shape[:2]) < (least := self.least_side()):
            raise TooSmall(
                f"The image is {image.shape[1]} x {image.shape[0]} pixels, but {self.label()} with these "
                f"settings needs at least {least} x {least}."
            )

    def describe(self, image: Floats) -> Floats:
        """`check_size`, then `compute`."""
        self.check_size(image)
        if not self._computes_by_outside_code():
            return self.compute(image)
        with blamed_on(f"descriptor {self.label()}"):  # it gets a copy, and we keep one: it may reuse buffers
            return as_descriptor_grid(np.array(self.compute(image.copy())))

    def __call__(self, image: ArrayLike | Any) -> Floats:
        """Check the settings and any image array, then describe it."""
        self.check()
        return self.describe(as_image(image, color=self.needs_color))

    def lineage(self) -> list[Descriptor]:
        """Itself and all that it is built on; the last one reads the input."""
        parts = [value for value in self.get_params(deep=False).values() if isinstance(value, Descriptor)]
        return [self, *(link for part in parts for link in part.lineage())]

    def _computes_by_outside_code(self) -> bool:
        return not self.is_built_in()

    def probe(self) -> Floats:
        """Its descriptors of a fixed image, which tell one function from another."""
        side = max(_PROBE_SIDE, self.least_side())
        y, x, channel = np.ogrid[: 2 * side, : 2 * side, :3]
        pattern = ((x * x // 97 + x * y // 61 + y * (channel + 1)) % 256 / 255).astype(np.float32)
        return self.describe(shrink(pattern if self.needs_color else pattern[..., 0].copy(), side))

    def _probed(self) -> tuple[str, Array]:
        key = fingerprint([(Component.identity(link), link.plain_settings()) for link in self.lineage()])
        if key not in _probed or any(Component.identity(link) is None for link in self.lineage()):
            try:
                output = self.probe()
                _probed[key] = digest(output.tobytes()), output.mean(axis=(0, 1))
            except LvsglsError:  # it may take images of one size only; a real fault shows on the user's own
                _probed[key] = "none", np.zeros(1)
        return _probed[key]

    def output_digest(self) -> str:
        """Of a user's code on the test image, for it may call libraries whose changes we cannot see."""
        return self._probed()[0] if self._computes_by_outside_code() else ""

    def defining_settings(self) -> dict[str, Any]:
        """`plain_settings`, alike for spellings that give the same output: their cache key."""
        return self.plain_settings()

    def rehearse(self) -> None:
        self.probe()

    def identity(self) -> str | None:
        code = super().identity()
        return code and code + (self.output_digest() if is_stored.get() else "")

    def signature(self) -> Array | None:
        """A little of its output on a fixed input, by which a user's code is known on another processor."""
        return None if self.lineage()[-1].reads_arrays else self._probed()[1]
