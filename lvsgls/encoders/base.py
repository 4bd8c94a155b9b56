"""What the pipeline needs from an encoder."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted, check_random_state

from lvsgls.core.arrays import Array, Floats, as_descriptors, fixed_pattern
from lvsgls.core.calls import blamed_on
from lvsgls.core.component import Component
from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import parallel_map
from lvsgls.reduction.stage import Reduction


def sample_rows(descriptors: Floats, count: int, seed: Sequence[int]) -> Floats:
    """Up to `count` distinct random descriptors of a (rows, cols, d) array, as (n, d)."""
    flat = descriptors.reshape(-1, descriptors.shape[2])
    return flat[np.random.default_rng(seed).choice(len(flat), min(count, len(flat)), replace=False)]


class Encoder(TransformerMixin, Component):
    """The base of encoders, which turn an image's (rows, cols, d) descriptors into one vector.

    Declare the settings as annotated fields, and write `encode`. It is called from several threads. An encoder
    that learns also writes `sample_size` and `learn`; one that learns from labels, `uses_labels` and
    `learn_with_labels`. What it learns should be arrays, plain values or scikit-learn estimators, so that it can be
    cached and saved. As a scikit-learn transformer it takes a list of descriptor arrays.

    Examples
    --------
    >>> class Exceedance(lvsgls.Encoder):
    ...     quantile: float = 0.9
    ...
    ...     def sample_size(self):
    ...         return 1000
    ...
    ...     def learn(self, sample, seed):
    ...         self.thresholds_ = np.quantile(sample, self.quantile, axis=0)
    ...
    ...     def encode(self, descriptors):
    ...         return (descriptors > self.thresholds_).mean(axis=(0, 1))
    >>> Exceedance().fit_transform(np.random.default_rng(0).random((5, 8, 8, 3))).shape
    (5, 3)
    """

    @property
    def takes_layers(self) -> bool:
        """Whether its setting `layers` is the descriptor's number of scales."""
        return self.is_built_in() and hasattr(self, "layers")

    def sample_size(self) -> int:
        """How many training descriptors `learn` wants; 0 if it needs none."""
        return 0

    def sample(self, descriptors: Floats, count: int, seed: Sequence[int]) -> Floats:
        """What it learns from of one training image: about `count` of its descriptors."""
        return sample_rows(descriptors, count, seed)

    def is_random(self) -> bool:
        return self.sample_size() > 0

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
                raise LvsglsError(f"{self.label()} with these settings needs a label for each image: give y.")
            self.learn_with_labels(samples, np.asarray(labels))
        self.learn(np.concatenate(samples), seed)

    def encoding_shape(self, dimension: int) -> tuple[int, ...]:
        """The shape that `encode` gives for descriptors of `dimension`; raises where they do not suit.

        It is empty if only encoding an image shows it.
        """
        return ()

    def encode(self, descriptors: Floats) -> Floats:
        """One image's checked (rows, cols, d) array as a vector, or as (regions, D) to be reduced."""
        raise NotImplementedError("an encoder needs the method encode(self, descriptors)")

    def checked_encoding(self, descriptors: Floats) -> Floats:
        """`encode`; of a user's encoder, as a finite float32 vector."""
        if self.is_built_in() and not self.code_fields:
            return self.encode(descriptors)
        with blamed_on(f"encoder {self.label()}"):  # other channels may share the array
            encoding = np.array(self.encode(descriptors.copy()))
            if encoding.dtype.kind not in "biuf" or not encoding.size:
                raise LvsglsError(
                    f"it must give a numeric vector, not {encoding.dtype} of shape {encoding.shape}."
                )
            with np.errstate(over="ignore"):
                encoding = encoding.astype(np.float32)
            if not np.vdot(encoding, encoding) < np.inf:
                raise LvsglsError("its vector holds NaN or infinite values, or ones too large to square.")
            return encoding if len(self.encoding_shape(descriptors.shape[2])) > 1 else encoding.ravel()

    def signature(self) -> Array | None:
        """A little of a fitted encoder's output on a fixed input, by which a saved model knows it again."""
        try:
            return self.checked_encoding(fixed_pattern(12, 12, self.descriptor_dimension_))[:256]
        except LvsglsError:  # it takes arrays of another size only
            return None

    def rehearse(self) -> None:
        encoder, dimension = clone(self), getattr(self, "descriptor_dimension_", 128)
        encoder.descriptor_dimension_, arrays = dimension, fixed_pattern(8, 24, 24, dimension)
        with suppress(Exception):  # it may need more to learn from, and still read a file to encode
            if each := -(-encoder.sample_size() // len(arrays)):
                encoder.learn_from([encoder.sample(array, each, (0,)) for array in arrays], [0, 1] * 4, 0)
        encoder.encode(arrays[0])

    def encoding_settings(self) -> dict[str, Any]:
        """The settings on which `learn` and `encode` depend: their cache key."""
        return self.plain_settings()

    def fit_reduction(
        self, encodings: Callable[[], Floats], y: ArrayLike | None, groups: ArrayLike | None, **options: Any
    ) -> Reduction | None:
        """For an encoder that gives (regions, D): the fitted stage that makes one vector of that."""
        return None

    def fit(
        self,
        X: Sequence[ArrayLike],
        y: ArrayLike | None = None,
        seed: int | None = 0,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn from a list of descriptor arrays. Images of one group stay together in any validation."""
        self._fit(X, y, seed, groups)
        return self

    def fit_transform(
        self,
        X: Sequence[ArrayLike],
        y: ArrayLike | None = None,
        seed: int | None = 0,
        groups: ArrayLike | None = None,
    ) -> Floats:
        return self._reduced(self._fit(X, y, seed, groups)())

    def transform(self, X: Sequence[ArrayLike]) -> Floats:
        """The (n, dimension) vectors of a list of descriptor arrays."""
        check_is_fitted(self)
        return self._reduced(self._encodings(self._of_fitted_dimension(list(map(as_descriptors, X)))))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Names for the columns, as in gls0, gls1 and so on."""
        check_is_fitted(self)
        return np.array([f"{self.label()}{column}" for column in range(self._width)], object)

    def _fit(
        self, X: Sequence[ArrayLike], y: ArrayLike | None, seed: int | None, groups: ArrayLike | None
    ) -> Callable[[], Floats]:
        """Returns a function that gives the training encodings, which are computed once at most."""
        self.check()
        arrays = [as_descriptors(descriptors) for descriptors in X]
        if not arrays:
            raise LvsglsError("There are no descriptor arrays to fit to.")
        self.descriptor_dimension_ = arrays[0].shape[2]
        seed = check_random_state(None).randint(2**31) if seed is None else seed
        self.encoding_shape(self._of_fitted_dimension(arrays)[0].shape[2])
        if each := -(-self.sample_size() // len(arrays)):
            self.learn_from([self.sample(array, each, (seed, i)) for i, array in enumerate(arrays)], y, seed)
        encodings = cache(lambda: self._encodings(arrays))
        if reduction := self.fit_reduction(encodings, y, groups, for_classifier=False):
            self.maps_, self.pca_ = reduction.maps, reduction.pca
            self.reducer_ = reduction.reducer.truncated(reduction.pca)
        self._width = self._reduced(self._encodings(arrays[:1])).shape[1]
        return encodings

    def _encodings(self, arrays: list[Floats]) -> Floats:
        encodings = parallel_map(self.checked_encoding, arrays)
        for encoding in encodings:
            self.check_shape(encoding, encodings[0].shape)
        return np.stack(encodings)

    def check_shape(self, encoding: Floats, expected: Sequence[int]) -> None:
        """Refuse an image whose encoding differs in size from the others'."""
        if encoding.shape != tuple(expected):
            raise LvsglsError(
                f"The encoder {self.label()} must give vectors of one length, but gave {encoding.size} "
                f"values for this image and {prod(expected)} for another."
            )

    def _reduced(self, encodings: Floats) -> Floats:
        return self.reducer_.transform(encodings) if encodings.ndim == 3 else encodings

    def _of_fitted_dimension(self, arrays: list[Floats]) -> list[Floats]:
        if others := {array.shape[2] for array in arrays} - {self.descriptor_dimension_}:
            raise LvsglsError(
                f"The descriptors have {self.descriptor_dimension_} dimensions, but some have {others.pop()}."
            )
        return arrays
