"""What the pipeline needs from an encoder."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lvsgls.core.arrays import Array, Floats, as_descriptors
from lvsgls.core.component import Component
from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import parallel_map


def sample_rows(descriptors: Floats, count: int, seed: Sequence[int]) -> Floats:
    """Up to `count` distinct random descriptors of a (rows, cols, d) array, as (n, d)."""
    flat = descriptors.reshape(-1, descriptors.shape[2])
    return flat[np.random.default_rng(seed).choice(len(flat), min(count, len(flat)), replace=False)]


class Encoder(TransformerMixin, Component):
    """A transformer from a list of (rows, cols, d) arrays to one vector each.

    The pipeline streams, so it calls the parts itself: `learn` on a sample of the training descriptors,
    then `encode` on one image at a time.
    """

    def sample_size(self) -> int:
        """How many training descriptors `learn` wants; 0 if it needs none."""
        return 0

    def uses_labels(self) -> bool:
        """Whether `learn_with_labels` comes before `learn`."""
        return False

    def learn_with_labels(self, samples: Sequence[Floats], labels: Array) -> None:
        """Fit to some training images' (n, d) samples and their labels."""

    def learn(self, sample: Floats, seed: int) -> None:
        """Fit whatever needs no labels to an (n, d) sample of descriptors."""

    def learn_from(self, samples: Sequence[Floats], labels: ArrayLike | None, seed: int) -> None:
        """Fit to one (n, d) sample from each of some training images."""
        if self.uses_labels():
            if labels is None or np.shape(labels) != (len(samples),):
                raise LvsglsError(f"{self.name} with these settings needs a label for each image: give y.")
            self.learn_with_labels(samples, np.asarray(labels))
        self.learn(np.concatenate(samples), seed)

    def encoding_shape(self, dimension: int) -> tuple[int, ...]:
        """The shape that `encode` gives for descriptors of `dimension`; raises where they do not suit."""
        raise NotImplementedError

    def encode(self, descriptors: Floats) -> Floats:
        """One image's checked (rows, cols, d) array as a vector, or as (regions, D) to be reduced."""
        raise NotImplementedError

    def encoding_settings(self) -> dict[str, Any]:
        """The settings on which `learn` and `encode` depend: their cache key."""
        return self.get_params(deep=False)

    def fit(self, X: Sequence[ArrayLike], y: ArrayLike | None = None, seed: int = 0) -> Self:
        self.check()
        arrays = [as_descriptors(descriptors) for descriptors in X]
        if not arrays:
            raise LvsglsError("There are no descriptor arrays to fit to.")
        self.descriptor_dimension_ = arrays[0].shape[2]
        arrays = self._of_fitted_dimension(arrays)
        self.encoding_shape(self.descriptor_dimension_)
        if each := -(-self.sample_size() // len(arrays)):
            self.learn_from([sample_rows(array, each, (seed, i)) for i, array in enumerate(arrays)], y, seed)
        return self

    def transform(self, X: Sequence[ArrayLike]) -> Floats:
        check_is_fitted(self)
        arrays = self._of_fitted_dimension([as_descriptors(descriptors) for descriptors in X])
        return np.stack(parallel_map(self.encode, arrays))

    def _of_fitted_dimension(self, arrays: list[Floats]) -> list[Floats]:
        if others := {array.shape[2] for array in arrays} - {self.descriptor_dimension_}:
            raise LvsglsError(
                f"The descriptors have {self.descriptor_dimension_} dimensions, but some have {others.pop()}."
            )
        return arrays
