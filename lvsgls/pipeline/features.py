"""Fitting the channels, and turning sources into the rows that a classifier takes."""

from collections.abc import Sequence
from functools import cached_property, partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.digests import digest_values
from lvsgls.core.meter import count, credit, metered, stage
from lvsgls.data.sources import Source
from lvsgls.descriptors.base import Descriptor
from lvsgls.encoders.regions import RegionEncoder
from lvsgls.pipeline.channel import Channel, Sides, derived_key, descriptor_key
from lvsgls.pipeline.streaming import Describer, extract, for_each, sample_descriptors
from lvsgls.reduction.reducer import RegionReducer
from lvsgls.storage.cache import Cache
from lvsgls.storage.state import fitted_state


class Training(NamedTuple):
    """What a model may learn from."""

    sources: Sequence[Source]
    labels: Array
    groups: Array | None
    seed: int
    shrinkages: Sequence[float]  # of the LDA that scores an encoder's dimensions


def array_shape(descriptor: Descriptor, source: Source, sides: Sides, cache: Cache) -> list[int]:
    """The rows, columns and dimension of one input's descriptor array."""

    def shape() -> list[int]:
        found: list[int] = []
        describer = Describer([descriptor], sides)
        for_each([source], [0], lambda _: found.extend(describer.array(descriptor, source, {}).shape), "")
        return found

    # Under a meter of its own, it is not credited as saved work: most of its time may have been compilation.
    with stage("extract"), metered():
        return cache.remember(derived_key(descriptor_key(descriptor, sides), "shape", source.digest), shape)


def measure(channel: Channel, source: Source, cache: Cache) -> None:
    """Find the channel's shapes on one input, and refuse an encoder that does not suit the descriptor."""
    descriptor, encoder = channel.descriptor, channel.encoder
    rows, cols, dimension = array_shape(descriptor, source, channel.sides, cache)
    if descriptor.layers > 1 and hasattr(encoder, "layers"):
        encoder.set_params(layers=descriptor.layers)
    channel.descriptor_dimension_ = dimension
    channel.encoding_shape_ = [size or rows * cols for size in encoder.encoding_shape(dimension)]


class _Batch:
    """Some sources' encodings, extracted for all channels in one pass, and only if one of them is needed."""

    def __init__(self, channels: Sequence[Channel], sources: Sequence[Source], cache: Cache) -> None:
        self.channels, self.sources, self.cache = channels, sources, cache
        self.digest = digest_values("".join(source.digest for source in sources)) if cache.is_on else ""
        self.extraction_seconds: list[float] = []

    @cached_property
    def _extracted(self) -> list[Floats]:
        """Vectors that need no reduction lie side by side in one array, so that they are never held twice."""
        shapes = [channel.encoding_shape_ for channel in self.channels]
        widths = [shape[0] for shape in shapes if len(shape) == 1]
        images, spare = len(self.sources), sum(prod(shape) for shape in shapes if len(shape) > 1)
        # The spare end costs no memory until `rows` moves the reduced channels in.
        self._room = np.empty(images * (sum(widths) + spare) if widths else 0, np.float32)
        vectors = self._room[: images * sum(widths)].reshape(images, sum(widths))
        columns = iter(np.split(vectors, np.cumsum(widths)[:-1], axis=1))
        outs = [next(columns) if len(s) == 1 else np.empty((images, *s), np.float32) for s in shapes]
        self.extraction_seconds = extract(self.channels, self.sources, self.cache, outs)
        return outs

    def encodings(self, index: int) -> Floats:
        return self._extracted[index]

    def rows(self, reducers: "Reducers") -> tuple[Floats, list[int]]:
        """The classifier's (n, width) input, and each channel's share of the width. It ends the batch's use."""
        blocks, seconds = zip(
            *(self._block(index, *pair) for index, pair in enumerate(reducers)), strict=True
        )
        if not self.extraction_seconds:
            credit(sum(seconds), "extract")
        widths, reduced = [block.shape[1] for block in blocks], [r is not None for r, _ in reducers]
        if all(reduced):
            return np.hstack(blocks), widths
        rows = self._room[: len(self.sources) * sum(widths)].reshape(-1, sum(widths))
        if any(reduced):
            for row in reversed(range(len(rows))):  # rows move towards the end, over ones that have gone
                rows[row] = np.concatenate([block[row] for block in blocks])
        return rows, widths

    def _block(self, index: int, reducer: RegionReducer | None, key: str | None) -> tuple[Floats, float]:
        """A channel's columns, and the seconds of the extraction that a cached reduction makes needless."""
        if reducer is None:
            return self.encodings(index), 0.0

        def reduce() -> list[Any]:
            return [reducer.transform(self.encodings(index)), self.extraction_seconds[index]]

        key = self.channels[index].encoding_key() and key  # none once a user's function has been edited
        nested, seconds = self.cache.remember(derived_key(key, self.digest), reduce)
        return nested[:, : self.channels[index].pca_], seconds


# For each channel, its reducer and that reducer's cache key. A keyed reducer keeps all its components, so that
# its cached output serves every PCA size.
Reducers = list[tuple[RegionReducer | None, str | None]]


def fit_channels(
    channels: Sequence[Channel], training: Training, cache: Cache
) -> tuple[Floats, list[int], Reducers]:
    """Fit the channels in place. Returns the training rows, the channels' widths and their reducers."""
    batch = _Batch(channels, training.sources, cache)
    for channel in channels:
        measure(channel, training.sources[0], cache)
    _learn_encoders(channels, training, batch)
    reducers = [_fit_reducer(index, training, batch) for index in range(len(channels))]
    with stage("reduce"):
        return *batch.rows(reducers), reducers


def feature_rows(
    channels: Sequence[Channel], reducers: Reducers, sources: Sequence[Source], cache: Cache
) -> Floats:
    """The classifier's input for fitted channels."""
    return _Batch(channels, sources, cache).rows(reducers)[0]


def _learn_encoders(channels: Sequence[Channel], training: Training, batch: _Batch) -> None:
    keys: dict[Channel, str | None] = {}
    for channel in channels:
        if channel.encoder.sample_size():
            labels = training.labels if channel.encoder.uses_labels() else None
            keys[channel] = derived_key(
                channel.encoding_key(), "learned", batch.digest, labels, training.seed
            )
    drawn: dict[Channel, dict[int, Floats]] = {}

    def learn(channel: Channel) -> dict[str, Any]:
        if channel not in drawn:
            lacking = [other for other, key in keys.items() if other is channel or not batch.cache.holds(key)]
            found = sample_descriptors(lacking, training.sources, training.seed, batch.cache)
            drawn.update(zip(lacking, found, strict=True))
        encoder, samples = clone(channel.encoder), drawn.pop(channel)
        encoder.learn_from(list(samples.values()), training.labels[list(samples)], training.seed)
        return fitted_state(encoder)

    for channel, key in keys.items():
        with stage("learn_encoder"):
            for name, value in batch.cache.remember(key, partial(learn, channel)).items():
                setattr(channel.encoder, name, value)


def _fit_reducer(index: int, training: Training, batch: _Batch) -> tuple[RegionReducer | None, str | None]:
    channel = batch.channels[index]
    encoder, channel.reducer_ = channel.encoder, None
    if not isinstance(encoder, RegionEncoder):
        return None, None
    key = derived_key(channel.encoding_key(), batch.digest, training.labels)

    def choose() -> list[Any]:
        return list(
            encoder.choose(batch.encodings(index), training.labels, training.groups, training.shrinkages)
        )

    def decompose() -> RegionReducer:
        count("decompositions")
        return unfitted.fit(batch.encodings(index), training.labels)

    maps = channel.encoding_shape_[0] if encoder.weighting == "none" else encoder.maps
    pca = encoder.pca
    if "auto" in (maps, pca):
        with stage("choose"):
            asked = encoder.reducer(None), maps, pca, training.groups, list(training.shrinkages)
            maps, pca = batch.cache.remember(derived_key(key, "choice", *asked), choose)
    assert isinstance(maps, int | np.integer) and not isinstance(pca, str)
    unfitted = encoder.reducer(int(maps))
    with stage("reduce"):
        key = derived_key(key, unfitted) if batch.cache.is_on else None
        reducer = batch.cache.remember(key, decompose)
    channel.maps_, channel.pca_, channel.reducer_ = (
        min(maps, channel.encoding_shape_[0]),
        pca,
        reducer.truncated(pca),
    )
    return reducer if key else channel.reducer_, key
