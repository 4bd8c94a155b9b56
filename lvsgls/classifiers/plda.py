"""Ioffe's probabilistic LDA, as the GLS paper uses it (Eq. 24-30)."""

from typing import ClassVar

import numpy as np

from lvsgls.classifiers.lda import LDA
from lvsgls.core.arrays import Array


class PLDA(LDA):
    """LDA with a Gaussian prior on the class means, so that a class with few rows is trusted less.

    `PLDA(shrinkage=0)` is Eq. 24-30 exactly. Otherwise S_w is shrunk first, as in `LDA`.
    """

    name: ClassVar[str] = "plda"

    def _gaussians(self) -> tuple[Array, Array]:
        """Eq. 24. The axes have Lambda_w = I, so Eq. 29 only scales them, which goes into the variances."""
        n = self.counts_[self.counts_ > 0].mean()
        n = 2 if n == 1 else n  # Eq. 29 divides by n - 1
        psi = np.maximum(0, (n - 1) / n * self.eigenvalues_ - 1 / n)  # Eq. 30
        counts = self.counts_[:, None]
        uncertainty = psi / (counts * psi + 1)
        return counts * uncertainty * self.centres_, n / (n - 1) * (1 + uncertainty)
