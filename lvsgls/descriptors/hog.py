"""Dense HOG as the GLS paper uses it: each cell's histogram of unsigned gradients is a descriptor."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from lvsgls.core.arrays import Floats
from lvsgls.descriptors.cells import CellDescriptor, Normalization


class HOG(CellDescriptor):
    """Dense HOG: each cell's histogram of 9 unsigned gradient orientations is a descriptor.

    Parameters
    ----------
    cell : int or list of int, default=3
        A cell's side in pixels, from 1 to 4,096. A list of up to 16 gives several scales, concatenated. The
        default for objects is 8.
    step : int, default=3
        Pixels between descriptors, from 1 to 4,096. The default for objects is 4.
    smoothing : float or list of float, default=0.0
        The sigma in pixels of a Gaussian that is applied first, from 0 to 100. A list gives one for each
        `cell`. The default for objects is 1.0.
    normalization : {"block", "cell", "none"}, default="block"
        Divide a histogram by the root mean square norm of the 3 x 3 cells around it, by its own norm, or by
        nothing.
    contrast_floor : float, default=0.003
        Cells with a weaker mean gradient stay weak. From 0 to 1,000,000. It has no effect with
        `normalization="none"`.
    root : bool, default=False
        Take square roots after normalising.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.HOG(cell=8, step=8)(image).shape
    (8, 12, 9)
    """

    name = "hog"
    title = "HOG"
    bins, signed, phase = 9, False, 0.0


def hog(
    image: ArrayLike,
    cell: int | Sequence[int] = HOG.cell,
    step: int = HOG.step,
    smoothing: float | Sequence[float] = HOG.smoothing,
    normalization: Normalization = HOG.normalization,
    contrast_floor: float = HOG.contrast_floor,
    root: bool = HOG.root,
) -> Floats:
    """Describe an image by the HOG of each cell.

    Parameters
    ----------
    image : array_like of shape (H, W) or (H, W, 3)
        Floats run from 0 (black) to 1 (white), and 8-bit values from 0 to 255.
    cell, step, smoothing, normalization, contrast_floor, root
        See `HOG`.

    Returns
    -------
    ndarray of shape (rows, cols, 9 * scales)
        Bin k is centred at 20 k degrees. There are `(H - largest cell) // step + 1` rows.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.hog(image, cell=8, step=8).shape
    (8, 12, 9)
    """
    return HOG(cell, step, smoothing, normalization, contrast_floor, root)(image)
