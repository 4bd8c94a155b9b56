"""What `ImageEncoder` and `ImageClassifier` share: channels, from files or arrays to rows."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import prod
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, check_random_state

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.component import Component, is_stored
from lvsgls.core.errors import LvsglsError
from lvsgls.core.meter import stage
from lvsgls.core.parallel import serial_blas, threads
from lvsgls.core.registry import KINDS
from lvsgls.data.copies import find_copies
from lvsgls.data.intensity import check_not_dark
from lvsgls.data.settings import DatasetSettings
from lvsgls.data.sources import as_sources
from lvsgls.pipeline.batch import Reducer, batches
from lvsgls.pipeline.channel import Channel
from lvsgls.pipeline.fitting import Training
from lvsgls.pipeline.image_loop import joint_type
from lvsgls.pipeline.parts import as_component
from lvsgls.storage.cache import Cache, NoCache

BATCH_BYTES = 2**26  # of encodings held at once while predicting ...
LEAST_BATCH = 256  # ... but at least this many images, or the matrix products are slow
USUAL_MIN_SIDE, USUAL_MAX_SIDE = 160, DatasetSettings.max_side  # as for dataset=folder


class ImageModel(Component):
    """Subclasses have the settings below, each in its own place among their parameters."""

    if TYPE_CHECKING:  # as fields they would fix the order
        descriptor: Any
        encoder: Any
        channels: Sequence[tuple[Any, Any]] | None
        max_side: int | None
        min_side: int | None
        random_state: Any
        cache: bool | str | os.PathLike[str]
        n_jobs: int | None

    def set_params(self, **params: Any) -> Self:
        """As scikit-learn's. A part that was given by name or as a function has settings too: `encoder__grid`."""
        for kind in {key.partition("__")[0] for key in params if "__" in key} & set(KINDS):
            part = params.get(kind, getattr(self, kind, None))
            if isinstance(part, type) or not hasattr(part, "set_params"):
                params[kind] = as_component(kind, part)
        return super().set_params(**params)

    def unfitted_channels(self) -> list[Channel]:
        """Checked copies of the channels."""
        self.check()
        channels = [
            Channel(as_component("descriptor", d), as_component("encoder", e), self.max_side, self.min_side)
            for d, e in self.channels or [(self.descriptor, self.encoder)]
        ]
        for channel in channels:
            channel.descriptor.check("descriptor.")
            channel.encoder.check("encoder.")
        return channels

    def stage_cache(self) -> Cache:
        """The cache that `cache` asks for."""
        return Cache(None if self.cache is True else self.cache) if self.cache else NoCache()

    @contextmanager
    def _working(self) -> Iterator[Cache]:
        cache = self.stage_cache()
        token = is_stored.set(cache.is_on)
        try:
            with threads(self.n_jobs), serial_blas():
                yield cache
        finally:
            is_stored.reset(token)
        cache.trim()

    def _training(
        self,
        X: Iterable[Any],
        y: ArrayLike | None,
        groups: ArrayLike | None,
        channels: list[Channel],
        cache: Cache,
    ) -> tuple[Training, Array]:
        """The checked training set, and its classes. Without `groups`, the copies of a picture are a group."""
        if not (sources := as_sources(X)):
            raise LvsglsError("There are no images to fit to.")
        classes, labels = (np.empty(0), None) if y is None else _numbered("y", y, len(sources))
        if y is not None and type_of_target(classes) == "continuous":
            raise LvsglsError(
                f"y holds continuous values, such as {classes[classes % 1 != 0][0]}, and not classes."
            )
        if groups is not None:
            units = _numbered("groups", groups, len(sources))[1]
        elif any(channel.reads_arrays for channel in channels) or y is None:
            units = np.array([source.digest for source in sources])
        else:
            with stage("extract"):
                units = find_copies(sources, cache, labels)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        return Training(sources, labels, _tied(units, is_named=groups is not None), int(seed)), classes

    def _mapped_rows(self, X: Iterable[Any], function: Callable[[Floats], Array]) -> Array:
        """`function` of the images' feature rows, which are never all held at once."""
        check_is_fitted(self)
        if not (sources := as_sources(X)):
            raise LvsglsError("There are no images.")
        # A model of format 1 has neither a scale nor training keys, whatever it was trained on.
        has_no_scale = any(not (each.reads_arrays or each.intensity_) for each in self.channels_)
        if has_no_scale and len(getattr(self, "training_keys_", [None])):
            check_not_dark(sources)
        reducers = getattr(self, "_reducers", None) or [
            channel.reducer_ and Reducer(channel.reducer_) for channel in self.channels_
        ]
        row_bytes = 4 * sum(prod(channel.encoding_shape_) for channel in self.channels_)
        parts, faults = [], dict[str, type[LvsglsError]]()
        with self._working() as cache:
            for batch in batches(self.channels_, sources, cache, max(LEAST_BATCH, BATCH_BYTES // row_bytes)):
                try:
                    with stage("predict"):
                        parts.append(np.array(function(batch.rows(reducers)[0])))
                except LvsglsError as error:
                    faults[str(error)] = type(error)
        if faults:
            raise joint_type(faults.values())("\n".join(faults))
        return np.concatenate(parts)

    def _keep(self, channels: list[Channel], reducers: list[Reducer | None], widths: list[int]) -> None:
        self.channels_, self._reducers, self.widths_ = channels, reducers, widths

    def chosen(self) -> dict[str, Any]:
        """What each setting left at "auto" became, under its name on the command line."""
        check_is_fitted(self)
        choices = {}
        for index, (channel, width) in enumerate(zip(self.channels_, self.widths_, strict=True)):
            prefix = f"channels.{index}.encoder." if len(self.channels_) > 1 else "encoder."
            encoder = channel.encoder
            for key, value in encoder.plain_settings().items():
                found = (
                    width if key == "pca" else getattr(channel, f"{key}_", getattr(encoder, f"{key}_", None))
                )
                if (
                    isinstance(value, str)
                    and value == "auto"
                    and key not in encoder.idle_settings()
                    and isinstance(found, int | float | str)
                ):
                    choices[prefix + key] = found
        return choices


def _numbered(name: str, given: ArrayLike, count: int) -> tuple[Array, Array]:
    """The distinct values of a label for each image, and each image's number among them."""
    values = np.asarray(given)
    if values.shape not in ((count,), (count, 1)):
        raise LvsglsError(f"There are {count} images, but {name} has the shape {values.shape}.")
    try:
        if any(value is None or value != value for value in np.asarray(given, object).ravel()):
            raise TypeError
        return np.unique(values.ravel(), return_inverse=True)
    except TypeError:
        raise LvsglsError(
            f"{name} has missing values, or mixes text and numbers: give one for every image."
        ) from None


def _tied(units: Array, is_named: bool) -> Array | None:
    """Numbers that the images of a unit share, in the order of their names or else of their first images."""
    _, firsts, numbers = np.unique(units, return_index=True, return_inverse=True)
    if len(firsts) == len(units) and (not is_named or (np.diff(numbers) > 0).all()):
        return None
    return numbers if is_named else firsts[numbers]
