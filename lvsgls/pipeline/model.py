"""The image classifier: channels and a classifier, from files or arrays to labels."""

import os
from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from lvsgls.classifiers.base import Classifier
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.component import Component
from lvsgls.core.errors import LvsglsError
from lvsgls.core.meter import stage
from lvsgls.core.parallel import chunks, serial_blas, threads
from lvsgls.core.registry import named
from lvsgls.core.settings import Auto, Count, Natural, NonNegative
from lvsgls.data.images import MinSide
from lvsgls.data.sources import Source, as_sources
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.custom import Custom
from lvsgls.encoders.base import Encoder
from lvsgls.pipeline.channel import Channel
from lvsgls.pipeline.features import Reducers, Training, feature_rows, fit_channels
from lvsgls.pipeline.streaming import Mirrored, joint_type
from lvsgls.storage.cache import Cache, NoCache

BATCH_BYTES = 2**26  # of encodings held at once while predicting ...
LEAST_BATCH = 256  # ... but at least this many images, or the matrix products are slow
DescriptorLike = Descriptor | str | Callable[..., Any]


def _component(kind: str, given: Any) -> Any:
    """An unfitted copy of a component, from itself, its name or, for a descriptor, a function."""
    if isinstance(given, str):
        return named(kind, given)()
    if isinstance(given, Component):
        return clone(given)
    if kind == "descriptor" and callable(given) and not isinstance(given, type):
        return Custom(given)
    raise LvsglsError(f"{kind}={given!r} is not valid: give its name, or an instance of its class.")


class ImageClassifier(ClassifierMixin, Component):
    """Classify images of any size, given as paths or arrays.

    `descriptor`, `encoder` and `classifier` are instances or their names on the command line; a descriptor may
    also be a function from an image to a (rows, cols, d) array. `channels`, a list of (descriptor, encoder)
    pairs, replaces the first two and is fused with `weights`. Images are shrunk to `max_side` and enlarged to
    `min_side`. `mirror` also trains on flipped copies. `cache` is True for the shared stage cache, or a folder.
    `n_jobs` counts threads.
    """

    descriptor: DescriptorLike = "sift"
    encoder: Encoder | str = "lsc"
    classifier: Classifier | str = "svm"
    channels: Sequence[tuple[DescriptorLike, Encoder | str]] | None = None
    weights: Sequence[NonNegative] | Auto | None = None
    max_side: Count | None = 300
    mirror: bool = False
    random_state: Natural = 0
    cache: bool | str | os.PathLike[str] = False
    n_jobs: Count | None = None
    min_side: MinSide = None

    def unfitted_parts(self) -> tuple[list[Channel], Classifier]:
        """Checked copies of the channels and the classifier."""
        self.check()
        pairs = self.channels or [(self.descriptor, self.encoder)]
        channels = [
            Channel(_component("descriptor", d), _component("encoder", e), self.max_side, self.min_side)
            for d, e in pairs
        ]
        classifier = _component("classifier", self.classifier)
        for channel in channels:
            channel.descriptor.check("descriptor.")
            channel.encoder.check("encoder.")
        classifier.check("classifier.")
        if not isinstance(self.weights, str | None) and (
            len(self.weights) != len(pairs) or not any(self.weights)
        ):
            raise LvsglsError(
                f"weights={self.weights} needs a number for each of {len(pairs)} channels, not all 0."
            )
        return channels, classifier

    def stage_cache(self) -> Cache:
        """The cache that `cache` asks for."""
        return Cache(None if self.cache is True else self.cache) if self.cache else NoCache()

    def fit(self, X: Iterable[Any], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from images and their labels. Images of one group stay together in any validation."""
        channels, classifier = self.unfitted_parts()
        sources, targets = as_sources(X), np.asarray(y)
        for name, values in (("y", y), ("groups", groups)):
            if values is not None and np.shape(values) != (len(sources),):
                raise LvsglsError(
                    f"There are {len(sources)} images, but {name} has the shape {np.shape(values)}."
                )
            if values is not None and any(
                value is None or value != value for value in np.asarray(values, object)
            ):
                raise LvsglsError(f"{name} has missing values: give one for every image.")
        classes, labels = np.unique(targets, return_inverse=True)
        if len(classes) < 2:
            raise LvsglsError(f"A classifier needs at least two classes, but y has {len(classes)}.")
        units = _validation_units(sources, groups)
        if self.mirror:
            units = np.tile(np.arange(len(sources)) if units is None else units, 2)
            sources, labels = [*sources, *map(Mirrored, sources)], np.tile(labels, 2)
        cache = self.stage_cache()
        with threads(self.n_jobs), serial_blas():
            training = Training(sources, labels, units, self.random_state, classifier.shrinkages())
            rows, widths, reducers = fit_channels(channels, training, cache)
            if len(channels) > 1:
                classifier = classifier.fused(
                    widths, [1.0] * len(widths) if self.weights is None else self.weights
                )
            with stage("fit"):
                classifier.fit(rows, labels, units)
        cache.trim()
        self.classes_, self.channels_, self.classifier_, self.widths_ = classes, channels, classifier, widths
        self._reducers: Reducers | None = reducers
        return self

    def _mapped_rows(self, X: Iterable[Any], function: Callable[[Floats], Array]) -> Array:
        """`function` of the images' feature rows, which are never all held at once."""
        check_is_fitted(self)
        if not (sources := as_sources(X)):
            raise LvsglsError("There are no images to classify.")
        reducers = getattr(self, "_reducers", None) or [
            (channel.reducer_, None) for channel in self.channels_
        ]
        row_bytes = 4 * sum(prod(channel.encoding_shape_) for channel in self.channels_)
        cache, parts, faults = self.stage_cache(), [], dict[str, type[LvsglsError]]()
        with threads(self.n_jobs), serial_blas():
            for batch in chunks(len(sources), max(LEAST_BATCH, BATCH_BYTES // row_bytes)):
                try:
                    with stage("predict"):
                        parts.append(function(feature_rows(self.channels_, reducers, sources[batch], cache)))
                except LvsglsError as error:
                    faults[str(error)] = type(error)
        cache.trim()
        if faults:
            raise joint_type(faults.values())("\n".join(faults))
        return np.concatenate(parts)

    def features(self, X: Iterable[Any]) -> Floats:
        """The (n, dimension) rows that the classifier sees."""
        return self._mapped_rows(X, lambda rows: rows)

    def class_scores(self, X: Iterable[Any]) -> Array:
        """(n, classes) scores, the largest of which wins: SVM margins or log-likelihoods."""
        return self._mapped_rows(X, lambda rows: self.classifier_.class_scores(rows))

    def decision_function(self, X: Iterable[Any]) -> Array:
        """`class_scores`; for two classes, the second's lead over the first, as (n,)."""
        return self._mapped_rows(X, lambda rows: self.classifier_.decision_function(rows))

    @available_if(lambda self: hasattr(_component("classifier", self.classifier), "predict_proba"))
    def predict_proba(self, X: Iterable[Any]) -> Array:
        """(n, classes) posteriors, with LDA or PLDA."""
        return self._mapped_rows(X, lambda rows: self.classifier_.predict_proba(rows))

    def predict(self, X: Iterable[Any]) -> Array:
        best = self.class_scores(X).argmax(axis=1)
        return self.classes_[best]

    def chosen(self) -> dict[str, Any]:
        """What each setting left at "auto" became, under its name on the command line."""
        check_is_fitted(self)
        choices = {f"classifier.{key}": value for key, value in self.classifier_.chosen().items()}
        if "classifier.weights" in choices:
            choices["weights"] = choices.pop("classifier.weights")
        for index, (channel, width) in enumerate(zip(self.channels_, self.widths_, strict=True)):
            prefix = f"channels.{index}.encoder." if len(self.channels_) > 1 else "encoder."
            values = {
                "maps": getattr(channel, "maps_", None),
                "pca": width,
                "beta": getattr(channel.encoder, "beta_", None),
            }
            for key, value in values.items():
                if getattr(channel.encoder, key, None) == "auto":
                    choices[prefix + key] = value
        return choices

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `lvsgls.load_model` and `lvsgls predict` read."""
        from lvsgls.pipeline.model_file import save_model  # which imports this module

        save_model(self, path)


def _validation_units(sources: Sequence[Source], groups: ArrayLike | None) -> Array | None:
    """The groups, or else a number that identical images share; None if every image stands alone."""
    if groups is not None:
        return np.unique(groups, return_inverse=True)[1]
    firsts: dict[str, int] = {}
    units = [firsts.setdefault(source.digest, row) for row, source in enumerate(sources)]
    return np.array(units) if len(firsts) < len(sources) else None
