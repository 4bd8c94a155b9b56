"""Images to encodings, one image at a time on each thread, while its arrays are in the processor's cache."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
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
from lvsgls.storage.feature_store import FeatureStore
from lvsgls.storage.forked_filling import is_worth_forking, store_each

_TITLE = "Extracting features"


def is_self_contained(channel: Channel) -> bool:
    """Whether it runs neither a network nor a user's code, so that it may run anywhere and ahead of time."""
    parts = channel.encoder, *channel.descriptor.lineage()
    return not (networks_in(channel.descriptor) or any(part.outside_code() for part in parts))


class Extraction:
    """Each channel's encoding of each source. A (sources, channels) mask may say which are `wanted`."""

    def __init__(
        self,
        channels: Sequence[Channel],
        sources: Sequence[Source],
        cache: Cache,
        wanted: Array | None = None,
    ) -> None:
        self.channels, self.sources, self.cache = channels, sources, cache
        self.describer = Describer([channel.descriptor for channel in channels], channels[0].reading)
        self.sizes = [prod(channel.encoding_shape_) for channel in channels]
        self.missing = np.ones((len(sources), len(channels)), bool) if wanted is None else wanted.copy()
        self.seconds = np.zeros(self.missing.shape)
        self.forked: Array | None = None  # the mask of those that were left to forks
        self.stores: list[FeatureStore | None] = []

    def fill(self, outs: Sequence[Floats] | None = None, rows: slice = slice(None)) -> list[float]:
        """Fill each channel's array in `outs` with a run of the sources; with no `outs`, only fill the cache.

        Returns the seconds that each channel takes on them with no cache.
        """
        numbers, describer = range(len(self.sources))[rows], self.describer
        missing, seconds = self.missing[rows], self.seconds[rows]
        with stage("extract"), ExitStack() as stack:
            with stage("cache_load"):
                opened = (
                    self.cache.feature_store(channel.encoding_key(), size / sum(self.sizes))
                    for channel, size in zip(self.channels, self.sizes, strict=True)
                )
                self.stores, asked = (
                    [store and stack.enter_context(store) for store in opened],
                    missing.copy(),
                )
                self._load(outs, numbers)
            if any(self.stores):
                hits = asked & ~missing if self.forked is None else asked & ~missing & ~self.forked[rows]
                count("cache_hits", int(hits.sum()))
                count("cache_misses", int(asked.sum() - hits.sum()))
                note_time_saved(
                    sum(wall_seconds(own[hit]) for own, hit in zip(seconds.T, hits.T, strict=True))
                )
            if missing.any():
                lacking = ([self.sources[numbers[row]] for row in np.flatnonzero(own)] for own in missing.T)
                descriptors = (channel.descriptor for channel in self.channels)
                describer.run_networks(zip(descriptors, lacking, strict=True), self.cache)
                stack.enter_context(describer.using(self.cache))
                if self._store_by_forks(numbers.start):
                    self._load(outs, numbers)
                left = (numbers.start + np.flatnonzero(missing.any(axis=1))).tolist()
                for_each(self.sources, left, partial(self._encode, self.missing, outs, numbers.start), _TITLE)
        users = np.array([bool(networks_in(channel.descriptor)) for channel in self.channels])
        shares = describer.network_seconds(self.sources[rows], self.cache) * users / max(users.sum(), 1)
        return [wall_seconds(own) + float(share) for own, share in zip(seconds.T, shares, strict=True)]

    def _load(self, outs: Sequence[Floats] | None, numbers: range) -> None:
        def load(task: tuple[int, slice]) -> None:
            index, part = task
            store, rows = self.stores[index], slice(numbers[part].start, numbers[part].stop)
            assert store is not None
            digests = input_digests(self.channels[index].descriptor, self.sources[rows])
            if outs is None:
                found = [row for row, digest in enumerate(digests) if digest in store]
            else:
                found = store.read_into(digests, outs[index][part])
            self.missing[rows, index][found] = False
            self.seconds[rows, index][found] = [store.seconds(digests[row]) for row in found]

        held = [index for index, store in enumerate(self.stores) if store and store.entries]
        parallel_map(load, list(product(held, chunks(len(numbers), 64))))

    def _encode(self, wanted: Array, outs: Sequence[Floats] | None, first: int, row: int) -> None:
        known: Known = {}
        source = self.sources[row]
        for index, channel in enumerate(self.channels):
            if wanted[row, index]:
                descriptors, before = self.describer.timed_array(channel.descriptor, source, known)
                check_dimension(channel, descriptors)
                encoding, seconds = timed_call(channel.encoder.checked_encoding, descriptors, before=before)
                channel.encoder.check_shape(encoding, channel.encoding_shape_)
                self.seconds[row, index] = seconds
                if outs is not None:
                    outs[index][row - first] = encoding
                if store := self.stores[index]:
                    store.put(input_digest(channel.descriptor, source), encoding, seconds)

    def _store_by_forks(self, first: int) -> bool:
        """Once, have all that is missing from this row on put into the cache, if there is room. Returns if it was."""
        stores, describer = [store for store in self.stores if store], self.describer
        is_possible = len(stores) == len(self.channels) and all(map(is_self_contained, self.channels))
        if self.forked is not None or not (is_possible and is_worth_forking(len(self.sources) - first)):
            return False
        self.forked = np.zeros_like(self.missing)
        for own, channel, store in zip(self.forked.T, self.channels, stores, strict=True):
            digests = input_digests(channel.descriptor, self.sources[first:])
            own[first:] = [digest not in store for digest in digests]
        self.forked &= self.missing
        rows, needs = (
            np.flatnonzero(self.forked.any(axis=1)).tolist(),
            4 * self.forked.sum(axis=0) * self.sizes,
        )
        if not is_worth_forking(len(rows)) or (needs > [store.free_bytes for store in stores]).any():
            return False
        encode, tallies = partial(self._encode, self.forked, None, 0), (describer.computed, describer.saved)
        store_each(rows, encode, [*stores, *describer.stores.values()], _TITLE, tallies)
        return True
