"""Images to encodings, one image at a time on each thread, while its arrays are in the processor's cache."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import product
from math import prod

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.meter import count, note_time_saved, stage
from lvsgls.core.parallel import chunks, parallel_map
from lvsgls.data.sources import Source
from lvsgls.pipeline.channel import Channel, input_digest, input_digests
from lvsgls.pipeline.describer import Describer, Known, check_dimension, networks_in
from lvsgls.pipeline.image_loop import for_each, timed_call, wall_seconds
from lvsgls.storage.cache import Cache


def extract(
    channels: Sequence[Channel],
    sources: Sequence[Source],
    cache: Cache,
    outs: Sequence[Floats] | None = None,
    wanted: Array | None = None,
) -> list[float]:
    """Fill outs[c][row] with each channel's encoding of each source; with no `outs`, only fill the cache.

    A (sources, channels) mask may say which are `wanted`. Returns the seconds that each channel takes with no cache.
    """
    describer = Describer([channel.descriptor for channel in channels], channels[0].reading)
    missing = np.ones((len(sources), len(channels)), bool) if wanted is None else wanted.copy()
    seconds, asked = np.zeros(missing.shape), int(missing.sum())

    def load(task: tuple[int, slice]) -> None:
        index, rows = task
        store, digests = stores[index], input_digests(channels[index].descriptor, sources[rows])
        assert store is not None
        if outs is None:
            found = [row for row, digest in enumerate(digests) if digest in store]
        else:
            found = store.read_into(digests, outs[index][rows])
        missing[rows, index][found] = False
        seconds[rows, index][found] = [store.seconds(digests[row]) for row in found]

    def compute(row: int) -> None:
        known: Known = {}
        for index, channel in enumerate(channels):
            if missing[row, index]:
                descriptors, before = describer.timed_array(channel.descriptor, sources[row], known)
                check_dimension(channel, descriptors)
                encoding, seconds[row, index] = timed_call(
                    channel.encoder.checked_encoding, descriptors, before=before
                )
                channel.encoder.check_shape(encoding, channel.encoding_shape_)
                if outs is not None:
                    outs[index][row] = encoding
                if store := stores[index]:
                    store.put(input_digest(channel.descriptor, sources[row]), encoding, seconds[row, index])

    with stage("extract"), ExitStack() as stack:
        with stage("cache_load"):
            sizes = [prod(channel.encoding_shape_) for channel in channels]
            opened = (
                cache.feature_store(c.encoding_key(), size / sum(sizes))
                for c, size in zip(channels, sizes, strict=True)
            )
            stores = [store and stack.enter_context(store) for store in opened]
            held = [index for index, store in enumerate(stores) if store and store.entries]
            parallel_map(load, list(product(held, chunks(len(sources), 64))))
        if any(stores):
            count("cache_hits", asked - int(missing.sum()))
            count("cache_misses", int(missing.sum()))
            note_time_saved(
                sum(wall_seconds(own[~lacking]) for own, lacking in zip(seconds.T, missing.T, strict=True))
            )
        if missing.any():
            lacking = ([sources[row] for row in np.flatnonzero(own).tolist()] for own in missing.T)
            describer.run_networks(zip((c.descriptor for c in channels), lacking, strict=True), cache)
            with describer.using(cache):
                for_each(
                    sources, np.flatnonzero(missing.any(axis=1)).tolist(), compute, "Extracting features"
                )
    users = np.array([bool(networks_in(channel.descriptor)) for channel in channels])
    shares = describer.network_seconds(sources, cache) * users / max(users.sum(), 1)
    return [wall_seconds(own) + float(share) for own, share in zip(seconds.T, shares, strict=True)]
