"""Whether two pictures that look alike from afar are one picture, judged by their details.

Re-encoding disturbs faint details and leaves the outlines; brightening does the reverse. Two shots of similar
things differ in both. So the mismatch is the geometric mean of two measures:

- the share of fine frequencies whose signs disagree, in which faint details count as much as strong ones;
- the difference that is left between the pictures once their grey levels are matched by rank.
"""

import numpy as np

from lvsgls.core.arrays import Floats
from lvsgls.data.spectra import Grey, cosines, oriented, spectrum

DETAIL = 64  # the frequencies that are compared, each way
# Grey values are shares of a picture's range.
_NOISE = 0.002
_LEAST_DETAILS = 0.05  # the share of frequencies above the noise; a ramp or a flat picture has fewer
_BLEMISH = 0.15  # a difference this large, in one place alone, is a different thing pictured
_EVEN = 0.3  # a texture's plainer parts hold this share of its mean detail
_MOST_DISAGREEMENT = 0.25  # two shots of one thing, each with its own noise, come near 0.5
_TEXTURE_DIFFERENCE = 0.005


def mismatch(one: Grey, other: Grey, orientation: int) -> float:
    """0 for the same picture, about 0.05 and up for look-alikes, and infinity if they cannot be copies."""
    step = -1 if orientation & 4 else 1
    height, width = (other.height, other.width)[::step]
    shape = int(min(DETAIL, one.height, height)), int(min(DETAIL, one.width, width))
    first = spectrum(one, *shape) / np.ptp(one.pixels)
    second = oriented(spectrum(other, *shape[::step]), orientation) / np.ptp(other.pixels)
    frequency = np.hypot(*np.meshgrid(*(np.arange(n, dtype=np.float32) / n for n in shape), indexing="ij"))

    products = first * second * ((frequency > 0.2) & (frequency < 0.9))
    noise = _NOISE * DETAIL**2 / products.size  # a thumbnail's compression noise is not averaged away
    votes = products / (abs(products) + noise**2 / products.size)
    if abs(votes[1:, 1:]).sum() < _LEAST_DETAILS * votes.size:
        return np.inf
    disagreement = -votes[votes < 0].sum() / abs(votes).sum()
    if disagreement > _MOST_DISAGREEMENT:
        return np.inf

    blur = np.cos(np.pi / 2 * np.minimum(frequency, 1)) ** 2
    left = _differences(_picture(first * blur).ravel(), _picture(second * blur).ravel())
    typical, worst = float(left.std(axis=1).min()), float(abs(left).max(axis=1).min())
    if worst > max(_BLEMISH, 6 * typical):
        return np.inf
    if (one.height, one.width) != (height, width) and _is_texture(_picture(first * (frequency > 0.2))):
        # Resizing changes a fine texture's grey values a lot, but it has no layout to share with a look-alike.
        typical = min(typical, _TEXTURE_DIFFERENCE)
    return float(np.sqrt(disagreement * typical))


def _picture(amplitudes: Floats) -> Floats:
    rows, cols = amplitudes.shape
    return cosines(rows, rows).T @ amplitudes @ cosines(cols, cols) * amplitudes.size


def _differences(one: Floats, other: Floats) -> Floats:
    """(2, n): each picture less the other, when that is given its grey levels."""
    values = np.stack([one, other])
    order = values.argsort(axis=1)
    levels = np.take_along_axis(values, order, 1)
    return (np.take_along_axis(values, order[::-1], 1) - levels) / (levels[:, -1:] - levels[:, :1])


def _is_texture(details: Floats) -> bool:
    """Whether the details are spread evenly over an 8 x 8 grid."""
    rows, cols = details.shape[0] // 8, details.shape[1] // 8
    energies = np.square(details[: 8 * rows, : 8 * cols]).reshape(8, rows, 8, cols).sum(axis=(1, 3))
    return bool(np.sort(energies, axis=None)[3] > _EVEN * energies.mean())
