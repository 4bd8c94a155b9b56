"""The image classifier: channels and a classifier, from files or arrays to labels."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from lvsgls.classifiers.base import Classifier
from lvsgls.classifiers.score_sum import fusion
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.calls import blamed_on, seeded
from lvsgls.core.errors import LvsglsError
from lvsgls.core.meter import stage
from lvsgls.core.parallel import ThreadCount
from lvsgls.core.settings import Auto, Count, Natural, NonNegative
from lvsgls.data.group_digests import id_digests
from lvsgls.data.images import MinSide
from lvsgls.data.sources import Mirrored, source_keys
from lvsgls.pipeline.batch import Batch, Reducer, SubBatch
from lvsgls.pipeline.channel import Channel
from lvsgls.pipeline.fitting import Training, fit_reductions, learn_encoders
from lvsgls.pipeline.image_model import USUAL_MAX_SIDE, USUAL_MIN_SIDE, ImageModel
from lvsgls.pipeline.parts import as_component
from lvsgls.pipeline.training_marks import TrainedOn
from lvsgls.storage.cache import Cache


class ImageClassifier(ClassifierMixin, ImageModel):
    """Classify images of any size, given as paths or arrays. It is the model that the command line runs.

    Parameters
    ----------
    descriptor, encoder, classifier
        Each is an instance, its name on the command line, or your own: a function, a class, or the text
        "file.py:name". Any scikit-learn classifier serves as `classifier`.
    channels : list of (descriptor, encoder), optional
        Several pairs to fuse, in place of `descriptor` and `encoder`.
    weights : list of float or "auto", optional
        The channels' weights. None is equal, and "auto" learns them on the training images.
    max_side : int or None
        Larger images are shrunk to this longest side.
    mirror : bool
        Also train on flipped copies.
    random_state : int, RandomState or None
        Behind every sample. None draws it from NumPy's global state.
    cache : bool or path
        True uses the shared stage cache, and a path one in that folder.
    n_jobs : int, optional
        Threads. None and -1 are all cores.
    min_side : int or None
        Smaller images are enlarged to this longest side.

    Examples
    --------
    >>> stripes = [np.sin(np.arange(48) / width) * np.ones((48, 1)) / 2 + 0.5 for width in (1, 2, 3, 4)]
    >>> model = lvsgls.ImageClassifier("hog", "mean", "lda")
    >>> model = model.fit(stripes + [image.T for image in stripes], ["upright"] * 4 + ["level"] * 4)
    >>> model.predict([stripes[0][::-1, ::-1]]).tolist()
    ['upright']
    """

    descriptor: Any = "sift"
    encoder: Any = "lsc"
    classifier: Any = "svm"
    channels: Sequence[tuple[Any, Any]] | None = None
    weights: Sequence[NonNegative] | Auto | None = None
    max_side: Count | None = USUAL_MAX_SIDE
    mirror: bool = False
    random_state: Natural | np.random.RandomState | None = 0
    cache: bool | str | os.PathLike[str] = False
    n_jobs: ThreadCount | None = None
    min_side: MinSide = USUAL_MIN_SIDE

    def unfitted_parts(self) -> tuple[list[Channel], Classifier]:
        """Checked copies of the channels and the classifier."""
        channels, classifier = self.unfitted_channels(), as_component("classifier", self.classifier)
        classifier.check("classifier.")
        if not isinstance(self.weights, str | None) and (
            len(self.weights) != len(channels) or not any(self.weights)
        ):
            raise LvsglsError(
                f"weights={self.weights} needs a number for each of {len(channels)} channels, not all 0."
            )
        return channels, classifier

    def fit(self, X: Iterable[Any], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from images and their labels.

        The images of a group stay together in any validation. Without `groups`, the copies of a picture do.
        """
        channels, classifier = self.unfitted_parts()
        with self._working() as cache:
            training, classes = self._training(X, y, groups, channels, cache)
            if len(classes) < 2:
                raise LvsglsError(f"A classifier needs at least two classes, but y has {len(classes)}.")
            given, training = training, self._augmented(training)
            keys = source_keys(given.sources)
            batch = learn_encoders(channels, training, cache)
            batch = batch.stored() if classifier.takes_row_blocks() else batch
            self.classifier_, reducers, widths = self._fit_on(batch, training, classifier)
        self.classes_, self.training_keys_ = classes, np.unique(keys)
        self._keep(channels, reducers, widths)
        names = [] if groups is None else list(map(str, np.ravel(groups)))
        units = np.arange(len(keys)) if given.groups is None else given.groups
        self._trained_on = TrainedOn(given.sources, units, id_digests("", names))
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A copy, a pickle or a file gets marks of the training images, and not the images. Most fits need none."""
        state = super().__getstate__()
        if trained_on := state.pop("_trained_on", None):
            state["training_marks_"] = trained_on.marks()
        return state

    def training_for(self, X: Iterable[Any], y: ArrayLike, groups: ArrayLike, cache: Cache) -> Training:
        """What `fit` would learn from."""
        return self._augmented(self._training(X, y, groups, [], cache)[0])

    def _augmented(self, training: Training) -> Training:
        sources, labels, groups, seed = training
        if not self.mirror or labels is None:
            return training
        groups = np.tile(np.arange(len(sources)) if groups is None else groups, 2)
        return Training([*sources, *map(Mirrored, sources)], np.tile(labels, 2), groups, seed)

    def _fit_on(
        self, batch: Batch, training: Training, classifier: Classifier
    ) -> tuple[Classifier, list[Reducer | None], list[int]]:
        culprit = None if classifier.is_built_in() else f"classifier {classifier.label()}"
        assert training.labels is not None
        reducers, held_out = fit_reductions(batch, training, classifier.shrinkages())
        with stage("reduce"):
            rows, widths = batch.rows(reducers)
        classifier = seeded(clone(classifier), training.seed)
        if len(widths) > 1:
            is_reduced = [
                bool(each and (each.stage.maps_ is not None or each.stage.pca_)) for each in reducers
            ]
            classifier = fusion(classifier, widths, self.weights, is_reduced)
        with stage("fit"), blamed_on(culprit):
            return classifier.fit(rows, training.labels, training.groups, held_out), reducers, widths

    def held_out_probabilities(
        self, X: Iterable[Any], y: ArrayLike, groups: ArrayLike | None, folds: Sequence[tuple[Array, Array]]
    ) -> Iterator[Array]:
        """For each (fit, held-out) pair of indices, the held-out images' probabilities. Every class must be in fit.

        What is learned without labels, such as a codebook, is learned once from all of X, so that each image is
        encoded only once.
        """
        channels, classifier = self.unfitted_parts()
        with self._working() as cache:
            given = self._training(X, y, groups, channels, cache)[0]
            training, count = self._augmented(given), len(given.sources)
            is_shared = not any(channel.encoder.uses_labels() for channel in channels)
            whole = learn_encoders(channels, training, cache) if is_shared else None
            for fit, held in folds:
                rows = np.concatenate([fit, fit + count]) if self.mirror else fit
                if whole is None:
                    fitting = learn_encoders(self.unfitted_channels(), training.part(rows), cache)
                    checking = Batch(fitting.channels, given.part(held).sources, cache)
                else:
                    fitting, checking = SubBatch(whole, rows), SubBatch(whole, held)
                fitted, reducers, _ = self._fit_on(fitting, training.part(rows), classifier)
                yield fitted.probabilities(fitted.class_scores(checking.rows(reducers)[0]))

    def features(self, X: Iterable[Any]) -> Floats:
        """The (n, dimension) rows that the classifier sees."""
        return self._mapped_rows(X, lambda rows: rows)

    def class_scores(self, X: Iterable[Any]) -> Array:
        """(n, classes) scores, the largest of which wins: SVM margins or log-likelihoods."""
        return self._mapped_rows(X, lambda rows: self.classifier_.class_scores(rows))

    def decision_function(self, X: Iterable[Any]) -> Array:
        """`class_scores`; for two classes, the second's lead over the first, as (n,)."""
        return self._mapped_rows(X, lambda rows: self.classifier_.decision_function(rows))

    def predict_proba(self, X: Iterable[Any]) -> Array:
        """(n, classes) probabilities, calibrated on held-out training images."""
        scores = self.class_scores(X)
        return self.classifier_.probabilities(scores)

    def predict(self, X: Iterable[Any]) -> Array:
        """Each image's class."""
        best = self.class_scores(X).argmax(axis=1)
        return self.classes_[best]

    def chosen(self) -> dict[str, Any]:
        """What each setting left at "auto" became, under its name on the command line."""
        check_is_fitted(self)
        own = {
            key if key == "weights" else f"classifier.{key}": value
            for key, value in self.classifier_.chosen().items()
        }
        return own | super().chosen()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `lvsgls.load_model` and `lvsgls predict` read."""
        from lvsgls.pipeline.model_file import save_model  # which imports this module

        save_model(self, path)
