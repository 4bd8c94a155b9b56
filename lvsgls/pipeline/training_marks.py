"""What a saved model keeps of its training images, so that `lvsgls score` knows their copies and groups."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.data.picture_hashes import picture_hashes
from lvsgls.data.sources import Source


class TrainedOn(NamedTuple):
    sources: Sequence[Source]
    units: Array  # (n,) equal for a group's images and a picture's copies
    ids: Array  # the digests of the groups' names

    def marks(self) -> dict[str, Any] | None:
        """Hashes and digests, from which neither a picture nor a name can be read. None if the files changed."""
        groups = np.setdiff1d(self.ids, np.zeros(1, np.uint64))
        try:
            return picture_hashes(self.sources, self.units) | {"groups": groups}
        except LvsglsError, OSError:
            return None
