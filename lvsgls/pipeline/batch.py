"""Some inputs' encodings, and the classifier's rows that they become."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from lvsgls.classifiers.row_blocks import RowBlocks
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.digests import digest_values
from lvsgls.core.meter import metered, note_time_saved
from lvsgls.core.parallel import chunks
from lvsgls.data.sources import Source
from lvsgls.pipeline.channel import Channel, derived_key, input_digests
from lvsgls.pipeline.streaming import Extraction
from lvsgls.reduction.reducer import RegionReducer
from lvsgls.storage.cache import Cache

_HELD_BYTES = 2**27  # of vectors; more are read back from the cache where the classifier allows


class Reducer(NamedTuple):
    """A channel's fitted reduction. One with a cache key keeps all its axes, so that its output serves any `size`."""

    stage: RegionReducer
    size: int | None = None
    key: str | None = None


class Batch:
    """The encodings are extracted for all channels in one pass, and only if one of them is needed."""

    def __init__(self, channels: Sequence[Channel], sources: Sequence[Source], cache: Cache) -> None:
        self.channels, self.sources, self.cache = channels, sources, cache
        self._buffers: dict[int | None, Floats] = {}
        self.extraction_seconds: list[float] = []
        self._digests: dict[bool, str] = {}

    def digest(self, channel: Channel) -> str:
        """Of all that a channel reads; empty if nothing is cached."""
        if self.cache.is_on and channel.reads_arrays not in self._digests:
            inputs = "".join(input_digests(channel.descriptor, self.sources))
            self._digests[channel.reads_arrays] = digest_values(inputs)
        return self._digests.get(channel.reads_arrays, "")

    def _buffer(self, index: int | None, length: int, *shape: int) -> Floats:
        if index not in self._buffers:
            self._buffers[index] = np.empty((length, *shape), np.float32)
        return self._buffers[index][:length]

    @cached_property
    def _memory(self) -> Floats:
        """For the vectors that need no reduction. Its spare end costs nothing until `rows` moves the others in."""
        shapes = [channel.encoding_shape_ for channel in self.channels]
        has_vectors = any(len(shape) == 1 for shape in shapes)
        return self._buffer(None, len(self.sources) * sum(map(prod, shapes)) * has_vectors)

    @cached_property
    def _encodings(self) -> list[Floats]:
        """Vectors that need no reduction lie side by side in one array, so that they are never held twice."""
        shapes, images = [channel.encoding_shape_ for channel in self.channels], len(self.sources)
        widths = [shape[0] for shape in shapes if len(shape) == 1]
        vectors = self._memory[: images * sum(widths)].reshape(images, sum(widths))
        columns = iter(np.split(vectors, np.cumsum(widths)[:-1], axis=1))
        outs = [next(columns) if len(s) == 1 else self._buffer(i, images, *s) for i, s in enumerate(shapes)]
        self.extraction_seconds = self._fill(outs)
        return outs

    def _fill(self, outs: list[Floats]) -> list[float]:
        return Extraction(self.channels, self.sources, self.cache).fill(outs)

    def encodings(self, index: int) -> Floats:
        return self._encodings[index]

    def stored(self) -> Batch:
        """The same inputs as a `StoredBatch`, if their vectors are large and the cache has room for them."""
        shapes = [channel.encoding_shape_ for channel in self.channels]
        size, vectors = (
            4 * len(self.sources) * sum(map(prod, each))
            for each in (shapes, [s for s in shapes if len(s) == 1])
        )
        is_kept = self.cache.is_on and all(channel.encoding_key() for channel in self.channels)
        if vectors > _HELD_BYTES and is_kept and 1.5 * size < self.cache.free_bytes():
            return StoredBatch(self.channels, self.sources, self.cache)
        return self

    def rows(self, reducers: Sequence[Reducer | None]) -> tuple[Any, list[int]]:
        """The classifier's (n, width) input, and each channel's share of the width. It ends the batch's use."""
        blocks, seconds = zip(*(self._block(*pair) for pair in enumerate(reducers)), strict=True)
        if not self.extraction_seconds:
            note_time_saved(sum(seconds), "extract")
        widths = [block.shape[1] for block in blocks]
        if all(reducers):
            return np.hstack(blocks), widths
        rows = self._memory[: len(self.sources) * sum(widths)].reshape(-1, sum(widths))
        if any(reducers):
            for row in reversed(range(len(rows))):  # rows move towards the end, over ones that have gone
                rows[row] = np.concatenate([block[row] for block in blocks])
        return rows, widths

    def _block(self, index: int, reducer: Reducer | None) -> tuple[Floats, float]:
        """A channel's columns, and the seconds of the extraction that a cached reduction makes needless."""
        if reducer is None:
            return self.encodings(index), 0.0

        def reduce() -> list[Any]:
            return [reducer.stage.transform(self.encodings(index)), self.extraction_seconds[index]]

        channel = self.channels[index]
        key = reducer.key and derived_key(channel.encoding_key(), reducer.key, self.digest(channel))
        nested, seconds = self.cache.remember(key, reduce)
        return nested[:, : reducer.size], seconds


class StoredBatch(Batch):
    """Its vectors go straight to the cache, and its rows are `RowBlocks` that read them back."""

    def __init__(self, channels: Sequence[Channel], sources: Sequence[Source], cache: Cache) -> None:
        super().__init__(channels, sources, cache)
        self.extraction_seconds = Extraction(channels, sources, cache).fill()

    def _read(self, index: int, rows: slice) -> Floats:
        """What the cache has lost is computed again."""
        channel, sources = self.channels[index], self.sources[rows]
        out = np.empty((len(sources), *channel.encoding_shape_), np.float32)
        with metered():  # these hits save nothing
            Extraction([channel], sources, self.cache).fill([out])
        return out

    def encodings(self, index: int) -> Floats:
        return self._read(index, slice(None))

    def rows(self, reducers: Sequence[Reducer | None]) -> tuple[RowBlocks, list[int]]:
        reduced = {index: self._block(index, each)[0] for index, each in enumerate(reducers) if each}
        widths = [
            reduced[index].shape[1] if index in reduced else channel.encoding_shape_[0]
            for index, channel in enumerate(self.channels)
        ]

        def read(index: int, rows: slice) -> Floats:
            return reduced[index][rows] if index in reduced else self._read(index, rows)

        def remember(index: int, code: Any, compute: Callable[[], Array]) -> Array:
            channel = self.channels[index]
            key = (
                None if index in reduced else derived_key(channel.encoding_key(), self.digest(channel), code)
            )
            return self.cache.remember(key, compute)

        return RowBlocks(len(self.sources), widths, read, remember), widths


class _Run(Batch):
    """Consecutive inputs of a longer extraction."""

    def __init__(self, extraction: Extraction, rows: slice, buffers: dict[int | None, Floats]) -> None:
        super().__init__(extraction.channels, extraction.sources[rows], extraction.cache)
        self.extraction, self.picked, self._buffers = extraction, rows, buffers

    def _fill(self, outs: list[Floats]) -> list[float]:
        return self.extraction.fill(outs, self.picked)


def batches(
    channels: Sequence[Channel], sources: Sequence[Source], cache: Cache, size: int
) -> Iterator[Batch]:
    """The inputs, `size` at a time. Each batch overwrites the last one's arrays, since fresh memory is slow to fill."""
    extraction, buffers = Extraction(channels, sources, cache), dict[int | None, Floats]()
    return (_Run(extraction, rows, buffers) for rows in chunks(len(sources), size))


class SubBatch(Batch):
    """Some of another batch's inputs, whose encodings are copied from it."""

    def __init__(self, whole: Batch, rows: Array) -> None:
        super().__init__(whole.channels, [whole.sources[row] for row in rows], whole.cache)
        self.whole, self.picked = whole, rows

    def _fill(self, outs: list[Floats]) -> list[float]:
        for index, out in enumerate(outs):
            np.take(self.whole.encodings(index), self.picked, axis=0, out=out, mode="clip")
        return [
            seconds * len(self.picked) / len(self.whole.sources) for seconds in self.whole.extraction_seconds
        ]
