"""Images to vectors, as a scikit-learn transformer."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.meter import stage
from lvsgls.core.parallel import ThreadCount
from lvsgls.core.settings import Count, Natural
from lvsgls.data.images import MinSide
from lvsgls.pipeline.fitting import fit_reductions, learn_encoders
from lvsgls.pipeline.image_model import USUAL_MAX_SIDE, USUAL_MIN_SIDE, ImageModel


class ImageEncoder(TransformerMixin, ImageModel):
    """Turn images of any size, given as paths or arrays, into one vector each.

    Parameters
    ----------
    descriptor, encoder, channels, max_side, min_side, random_state, cache, n_jobs
        As for `ImageClassifier`. The vectors of several channels lie side by side.

    Attributes
    ----------
    widths_ : list of int
        How many columns each channel has.

    Examples
    --------
    >>> images = list(np.random.default_rng(0).random((4, 48, 48)))
    >>> lvsgls.ImageEncoder("hog", lvsgls.Mean(grid=2, pca=None)).fit_transform(images).shape
    (4, 36)
    """

    descriptor: Any = "sift"
    encoder: Any = "lsc"
    channels: Sequence[tuple[Any, Any]] | None = None
    max_side: Count | None = USUAL_MAX_SIDE
    min_side: MinSide = USUAL_MIN_SIDE
    random_state: Natural | np.random.RandomState | None = 0
    cache: bool | str | os.PathLike[str] = False
    n_jobs: ThreadCount | None = None

    def fit(self, X: Iterable[Any], y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """Learn vocabularies and reductions. Fisher weight maps need the labels `y`."""
        self.fit_transform(X, y, groups)
        return self

    def fit_transform(
        self, X: Iterable[Any], y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Floats:
        channels = self.unfitted_channels()
        with self._working() as cache:
            training = self._training(X, y, groups, channels, cache)[0]
            batch = learn_encoders(channels, training, cache)
            reducers = fit_reductions(batch, training, None)[0]
            with stage("reduce"):
                rows, widths = batch.rows(reducers)
        self._keep(channels, reducers, widths)
        return rows

    def transform(self, X: Iterable[Any]) -> Floats:
        """The (n, dimension) vectors."""
        return self._mapped_rows(X, lambda rows: rows)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Names for the columns, as in hog_gls_0. With several channels, each starts with its channel's number."""
        check_is_fitted(self)
        names = []
        for index, (channel, width) in enumerate(zip(self.channels_, self.widths_, strict=True)):
            stem = (
                f"{index}_" * (len(self.widths_) > 1)
                + f"{channel.descriptor.label()}_{channel.encoder.label()}"
            )
            names += [f"{stem}_{column}" for column in range(width)]
        return np.array(names, object)
