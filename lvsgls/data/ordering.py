"""An order of training images that survives saving them at another depth.

Validation deals the training images into folds in their order, which follows their files' digests. Under a given
split that is all that tells a set from its 16-bit twin, and on a few images it moves the score by several points.
"""

from contextlib import suppress
from functools import lru_cache

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import parallel_map
from lvsgls.data.dataset import Dataset
from lvsgls.data.sources import Source

_FEW_IMAGES = 1000  # on more, the folds hardly matter, and decoding them again would not repay
_LOSSLESS = (".png", ".tif", ".tiff", ".btf", ".pgm", ".ppm", ".pnm", ".bmp")
_SAMPLES = 64  # along each side


def in_stable_order(dataset: Dataset, rows: Array) -> Array:
    """The rows, by class and then by their pictures if the set could have such a twin; otherwise as they are."""
    sources = [dataset.sources[row] for row in rows]
    if dataset.given_split is None or len(rows) > _FEW_IMAGES:
        return rows
    if not all((source.path or "").lower().endswith(_LOSSLESS) for source in sources):
        return rows
    return rows[np.lexsort((np.array(parallel_map(_lot, sources)), dataset.labels[rows]))]


@lru_cache(maxsize=16 * _FEW_IMAGES)
def _lot(source: Source) -> float:
    """The picture's correlation with fixed noise, which no gain or offset changes."""
    with suppress(LvsglsError):  # unreadable images are named when they are described
        samples = np.atleast_3d(source.load_samples())
        rows, cols = (np.arange(_SAMPLES) * size // _SAMPLES for size in samples.shape[:2])
        values = np.nan_to_num(samples[np.ix_(rows, cols, [0])].astype(float)).ravel()
        values -= values.mean()
        noise = np.sin(np.square(np.arange(values.size)))
        return float(values @ noise / (np.linalg.norm(values) or 1))
    return 0.0
