"""Improved Fisher vectors (Perronnin, Sanchez and Mensink).

For Gaussian k of weight w, posteriors g and z = (x - mean) / deviation, over a region's N descriptors:

    u_k = sum g z / (N sqrt(w))        v_k = sum g (z^2 - 1) / (N sqrt(2 w))
"""

from functools import cached_property

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.settings import setting
from lvsgls.encoders.aggregator import Aggregator
from lvsgls.encoders.mixture import GaussianMixture, Threshold
from lvsgls.vocabulary.assignment import LEAST_WEIGHT, Gaussians


class Fisher(Aggregator):
    """Improved Fisher vectors: how descriptors differ from a mixture's means and variances.

    Elements are ordered by region, then mean before variance, then Gaussian, then dimension. There may be at
    most 50,000,000.

    Parameters
    ----------
    words : int, default=64
        Gaussians, from 1 to 16,384 and at most `samples`.
    descriptor_pca : int or None, default=62
        The most dimensions kept of each descriptor, from 1 to 10,000, or None for no PCA.
    positions : float, default=1.0
        The weight of the appended x and y, which run from -0.5 to 0.5. From 0, which appends none, to 1,000.
    pyramid : list, default=(1, (3, 1))
        Up to 16 levels, each n for n x n regions or [rows, cols], from 1 to 256 a side.
    samples : int, default=250000
        Training descriptors for the PCA and the Gaussians, at most 100,000,000. Where there are fewer, all
        are used.
    power : float, default=0.5
        The signed power of every element, from 0.01 to 1.
    normalization : {"regions", "whole", "none"}, default="regions"
        Give unit l2 norm to each region and then the whole vector, to the whole vector only, or to nothing.
    layers : int or None, default=None
        Descriptors side by side at each position, from 1 to 1,024. They share one vocabulary. None takes the
        number of scales from the descriptor in a model or a sweep, and is 1 on bare arrays.
    whiten : bool, default=False
        Equalise the PCA's axes, then give each descriptor unit length. It needs `descriptor_pca`.
    intra : bool, default=False
        Give each of a Gaussian's two vectors unit length, before `normalization`.
    threshold : float, default=1e-06
        A Gaussian under this share of a descriptor's likeliest one is skipped. From 0 to 0.5. It has no
        effect with one Gaussian.

    Attributes
    ----------
    mixture_ : GaussianMixture
        The vocabulary.

    Examples
    --------
    >>> arrays = np.random.default_rng(0).random((5, 10, 10, 8))  # five images' (rows, cols, d)
    >>> lvsgls.Fisher(words=4, pyramid=[1]).fit_transform(arrays).shape  # 2 * 4 * (8 + 2)
    (5, 80)
    """

    name = "fisher"
    title = "Fisher vectors"
    statistics = "mean", "variance"

    threshold: Threshold = setting(1e-6, "Posterior threshold")

    def idle_settings(self) -> tuple[str, ...]:
        return ("threshold",) if self.words == 1 else ()

    def _learn_words(self, points: Floats, seed: int) -> None:
        self.mixture_ = GaussianMixture(self.words, random_state=seed).fit(points)
        self.__dict__.pop("_gaussians", None)

    @cached_property
    def _gaussians(self) -> Gaussians:
        return Gaussians(self.mixture_.weights_, self.mixture_.means_, self.mixture_.variances_)

    def _accumulate(self, points: Floats, cells: Array, mass: Floats, sums: Floats) -> None:
        self._gaussians.accumulate(points, cells, mass, sums, self.threshold)

    def _word_scales(self) -> Floats:
        return (np.outer(np.maximum(self.mixture_.weights_, LEAST_WEIGHT), [1, 2]) ** -0.5).astype(np.float32)
