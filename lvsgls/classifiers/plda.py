"""Ioffe's probabilistic LDA, as the GLS paper uses it (Eq. 24-30)."""

import numpy as np

from lvsgls.classifiers.lda import LDA
from lvsgls.core.arrays import Array


class PLDA(LDA):
    """LDA with a Gaussian prior on the class means, so that a class with few rows is trusted less.

    Parameters
    ----------
    shrinkage : float or "auto", default "auto"
        Of the within-class scatter, as in `LDA`. With 0, `log_likelihoods` is Eq. 24-30 of the GLS paper exactly.
    mean_scale : float or "auto", default "auto"
        Draws the class means towards their centre, as in `LDA`.
    priors : {"equal", "training"}, default "equal"
        "equal" aims at the mean accuracy per class, and "training" at overall accuracy.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 5))
    >>> X[30:] += 3
    >>> model = lvsgls.PLDA(shrinkage=0).fit(X, ["a"] * 30 + ["b"] * 30)
    >>> model.predict_proba([[1] * 5, [2] * 5]).argmax(axis=1).tolist()
    [0, 1]
    """

    name = "plda"
    title = "PLDA"

    def _gaussians(self, counts: Array) -> tuple[Array, Array]:
        """Eq. 24. The axes have Lambda_w = I, so Eq. 29 only scales them, which goes into the variances."""
        n = float(self.counts_[self.counts_ > 0].mean())
        n = 2 if n == 1 else n  # Eq. 29 divides by n - 1
        psi = np.maximum(0, (n - 1) / n * self.eigenvalues_ - 1 / n)  # Eq. 30
        counts = counts[:, None]
        uncertainty = psi / (counts * psi + 1)
        return counts * uncertainty * self.centres_, n / (n - 1) * (1 + uncertainty)
