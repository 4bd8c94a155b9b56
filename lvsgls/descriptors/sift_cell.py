"""The GLS paper's SIFT-: each of SIFT's cells, a histogram of signed gradients, is a descriptor."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from lvsgls.core.arrays import Floats
from lvsgls.descriptors.cells import CellDescriptor, Normalization


class SiftCell(CellDescriptor):
    """The GLS paper's SIFT⁻: each cell's histogram of 8 signed gradient orientations is a descriptor.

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
    >>> lvsgls.SiftCell(cell=[4, 8], step=8)(image).shape
    (8, 12, 16)
    """

    name = "sift_cell"
    title = "SIFT⁻"
    bins, signed, phase = 8, True, 0.0


def sift_cell(
    image: ArrayLike,
    cell: int | Sequence[int] = SiftCell.cell,
    step: int = SiftCell.step,
    smoothing: float | Sequence[float] = SiftCell.smoothing,
    normalization: Normalization = SiftCell.normalization,
    contrast_floor: float = SiftCell.contrast_floor,
    root: bool = SiftCell.root,
) -> Floats:
    """Describe an image by single cells of SIFT.

    Parameters
    ----------
    image : array_like of shape (H, W) or (H, W, 3)
        Floats run from 0 (black) to 1 (white), and 8-bit values from 0 to 255.
    cell, step, smoothing, normalization, contrast_floor, root
        See `SiftCell`.

    Returns
    -------
    ndarray of shape (rows, cols, 8 * scales)
        Bin k is centred at 45 k degrees. There are `(H - largest cell) // step + 1` rows.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.sift_cell(image, cell=[4, 8], step=8).shape
    (8, 12, 16)
    """
    return SiftCell(cell, step, smoothing, normalization, contrast_floor, root)(image)
