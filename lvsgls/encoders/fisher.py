"""Improved Fisher vectors (Perronnin, Sanchez and Mensink).

For Gaussian k of weight w, posteriors g and z = (x - mean) / deviation, over a region's N descriptors:

    u_k = sum g z / (N sqrt(w))        v_k = sum g (z^2 - 1) / (N sqrt(2 w))
"""

from functools import cached_property

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.settings import setting
from lvsgls.encoders.aggregator import Aggregator
from lvsgls.vocabulary.assignment import LEAST_WEIGHT, Gaussians
from lvsgls.vocabulary.mixture import GaussianMixture, Threshold


class Fisher(Aggregator):
    """Each region's u_k for all k, then its v_k; `intra` gives each unit length. It learns `mixture_`."""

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
