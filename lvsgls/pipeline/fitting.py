"""Fitting channels: the intensity scale, what their encoders learn, and their reductions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.calls import blamed_on
from lvsgls.core.errors import LvsglsError
from lvsgls.core.meter import metered, stage
from lvsgls.core.validation import HeldOut
from lvsgls.data.intensity import learn_intensity
from lvsgls.data.reading import Reading
from lvsgls.data.sources import Source
from lvsgls.descriptors.base import Descriptor
from lvsgls.pipeline.batch import Batch, Reducer
from lvsgls.pipeline.channel import Channel, derived_key, descriptor_key, input_digest
from lvsgls.pipeline.describer import Describer, networks_in
from lvsgls.pipeline.image_loop import for_each
from lvsgls.pipeline.sampling import sample_descriptors
from lvsgls.storage.cache import Cache

_SAMPLE_BYTES = 2**29  # held at once by several channels


class Training(NamedTuple):
    """What a model may learn from."""

    sources: Sequence[Source]
    labels: Array | None
    groups: Array | None
    seed: int

    def part(self, rows: Array) -> Training:
        labels, groups = (None if values is None else values[rows] for values in (self.labels, self.groups))
        return Training([self.sources[row] for row in rows], labels, groups, self.seed)


def _measured(
    descriptor: Descriptor,
    source: Source,
    reading: Reading,
    cache: Cache,
    key: str | None,
    measure: Callable[[Floats], Floats] = lambda array: array,
) -> list[int]:
    def shape() -> list[int]:
        found: list[int] = []
        describer = Describer([descriptor], reading)
        describer.run_networks([(descriptor, [source])], cache)
        for_each(
            [source], [0], lambda _: found.extend(measure(describer.array(descriptor, source, {})).shape), ""
        )
        return found

    # Under a meter of its own, it does not count as time saved: most of it may have been compilation.
    with stage("extract"), metered():
        return cache.remember(derived_key(key, "shape", input_digest(descriptor, source)), shape)


def array_shape(descriptor: Descriptor, source: Source, reading: Reading, cache: Cache) -> list[int]:
    """The rows, columns and dimension of one input's descriptor array."""
    return _measured(descriptor, source, reading, cache, descriptor_key(descriptor, reading))


def measure(channels: Sequence[Channel], sources: Sequence[Source], cache: Cache) -> None:
    """Learn the intensity scale, find the channels' shapes on one input, and refuse parts that do not suit.

    The shape of an encoder that tells it only by encoding stays empty if the encoder has yet to learn.
    """
    with stage("extract"):
        intensity = (
            None if all(channel.reads_arrays for channel in channels) else learn_intensity(sources, cache)
        )
    for channel in channels:
        descriptor, encoder, channel.intensity_ = channel.descriptor, channel.encoder, intensity
        for link in descriptor.lineage():
            link.check_inputs(sources)
        rows, cols, dimension = array_shape(descriptor, sources[0], channel.reading, cache)
        suit_layers(channel)
        channel.descriptor_dimension_ = encoder.descriptor_dimension_ = dimension
        channel.encoding_shape_ = [size or rows * cols for size in encoder.encoding_shape(dimension)]
        if not encoder.sample_size():
            _measure_encoding(channel, sources[0], cache)


def suit_layers(channel: Channel) -> None:
    """Tell an encoder that takes each scale apart how many the descriptor has."""
    encoder, layers = channel.encoder, channel.descriptor.layers
    if encoder.takes_layers:
        given = encoder.get_params()["layers"]
        if layers > 1 and given not in (None, layers):
            raise LvsglsError(
                f"encoder.layers={given} contradicts {channel.descriptor.label()}'s {layers} scales. Leave it out."
            )
        encoder.set_params(layers=given or layers)


def _measure_encoding(channel: Channel, source: Source, cache: Cache) -> None:
    if not channel.encoding_shape_:
        key, encode = channel.encoding_key(), channel.encoder.checked_encoding
        channel.encoding_shape_ = _measured(channel.descriptor, source, channel.reading, cache, key, encode)


def learn_encoders(channels: Sequence[Channel], training: Training, cache: Cache) -> Batch:
    """Fit the channels in place, all but their reductions. Returns the training inputs' batch."""
    batch = Batch(channels, training.sources, cache)
    measure(channels, training.sources, cache)
    keys: dict[Channel, str | None] = {}
    for channel in channels:
        if channel.encoder.sample_size():
            labels = training.labels if channel.encoder.uses_labels() else None
            keys[channel] = derived_key(
                channel.encoding_key(), "learned", batch.digest(channel), labels, training.seed
            )
    drawn: dict[Channel, dict[int, Floats]] = {}
    sharing = [channel for channel in channels if networks_in(channel.descriptor)]

    def learn(channel: Channel) -> dict[str, Any]:
        if channel not in drawn:
            later = list(keys)[list(keys).index(channel) + 1 :]
            lacking = [channel, *(other for other in later if not cache.holds(keys[other]))]
            # Others join while their samples are small.
            sizes = np.cumsum(
                [4 * each.encoder.sample_size() * each.descriptor_dimension_ for each in lacking]
            )
            lacking = lacking[: max(1, int(np.searchsorted(sizes, _SAMPLE_BYTES)))]
            found = sample_descriptors(lacking, training.sources, training.seed, cache, sharing)
            drawn.update(zip(lacking, found, strict=True))
        encoder, samples = clone(channel.encoder), drawn.pop(channel)
        labels = None if training.labels is None else training.labels[list(samples)]
        with blamed_on(f"encoder {encoder.label()}" if encoder.outside_code() else None):
            encoder.learn_from(list(samples.values()), labels, training.seed)
        return encoder.fitted_state()

    for channel, key in keys.items():
        with stage("learn_encoder"):
            learned = cache.remember(key, partial(learn, channel), channel.encoder.outside_code())
            for name, value in learned.items():
                setattr(channel.encoder, name, value)
        _measure_encoding(channel, training.sources[0], cache)
    return batch


def fit_reductions(
    batch: Batch, training: Training, shrinkages: Sequence[float] | None
) -> tuple[list[Reducer | None], HeldOut]:
    """Fit the batch's channels' reductions in place. `shrinkages` are the classifier's, if one follows."""
    fitted = [_fit_reduction(index, batch, training, shrinkages) for index in range(len(batch.channels))]
    return [reducer for reducer, _ in fitted], [held_out for _, held_out in fitted]


def _fit_reduction(
    index: int, batch: Batch, training: Training, shrinkages: Sequence[float] | None
) -> tuple[Reducer | None, Any]:
    channel, cache = batch.channels[index], batch.cache
    channel.reducer_ = None
    if len(channel.encoding_shape_) == 1:
        return None, None
    key = derived_key(channel.encoding_key(), batch.digest(channel), training.labels) if cache.is_on else None
    reduction = channel.encoder.fit_reduction(
        partial(batch.encodings, index),
        training.labels,
        training.groups,
        remember=lambda values, compute: cache.remember(derived_key(key, *values), compute),
        **{"for_classifier": False} if shrinkages is None else {"shrinkages": shrinkages},
    )
    assert reduction is not None
    channel.maps_, channel.pca_ = reduction.maps, reduction.pca
    channel.reducer_ = reduction.reducer.truncated(reduction.pca)
    if key is None:
        return Reducer(channel.reducer_), reduction.held_out
    return Reducer(
        reduction.reducer, reduction.pca, derived_key(key, clone(reduction.reducer))
    ), reduction.held_out
