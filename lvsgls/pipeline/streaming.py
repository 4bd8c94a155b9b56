"""Images to encodings, one image at a time on each thread, while its arrays are in the processor's cache."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from math import prod
from statistics import median
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError, Unreadable
from lvsgls.core.meter import count, credit, progress, stage
from lvsgls.core.parallel import chunks, parallel_map, thread_count, threads
from lvsgls.data.sources import Source
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.custom import SavedArrays
from lvsgls.descriptors.neighborhood import Neighborhood
from lvsgls.encoders.base import sample_rows
from lvsgls.pipeline.channel import Channel, Sides, descriptor_key, lineage
from lvsgls.storage.cache import Cache
from lvsgls.storage.shelf import Shelf

_SAMPLED_IMAGES = 500  # more would mean decoding most training images twice, for no better codebook
_NAMED_FAULTS = 30
# Each image holds the GIL about this long. Threads beyond its time over this only queue for it, and slow the rest.
_PYTHON_SECONDS, _FEW_THREADS = 1.7e-4, 4
Result = TypeVar("Result")
Known = dict[Any, tuple[Floats, float]]


class Mirrored(Source):
    """A source flipped left to right."""

    def __init__(self, source: Source) -> None:
        self.source, self.name, self.path, self.array = source, source.name, source.path, source.array

    @property
    def digest(self) -> str:
        return digest_values(self.source.digest, "mirrored")

    def load(self, max_side: int | None = None, color: bool = False) -> Floats:
        return np.ascontiguousarray(self.source.load(max_side, color)[:, ::-1])

    def load_array(self) -> Floats:
        raise LvsglsError("Saved descriptor arrays cannot be mirrored: set mirror=false.")


class Describer:
    """Computes several descriptors of an image, decoding it once and sharing what they have in common."""

    def __init__(self, descriptors: Sequence[Descriptor], sides: Sides) -> None:
        self.sides = sides
        self.links = {id(link): link for descriptor in descriptors for link in lineage(descriptor)}
        self.keys = {number: descriptor_key(link, sides) for number, link in self.links.items()}
        self.shelves: dict[str, Shelf] = {}
        self.computed: list[None] = []  # one item for each array computed; appending is atomic
        self.saved: list[float] = []  # the seconds of each array read from the cache

    @contextmanager
    def using(self, cache: Cache) -> Iterator[None]:
        """Keep the dear descriptors in `cache` inside the block."""
        dear = {key for number, key in self.keys.items() if key and self.links[number].worth_caching}
        with ExitStack() as stack:
            shelves = {key: cache.shelf(key, 0.5 / len(dear)) for key in dear}
            self.shelves = {key: stack.enter_context(shelf) for key, shelf in shelves.items() if shelf}
            yield
        count("descriptor_arrays", len(self.computed))
        credit(_wall_seconds(self.saved))

    def array(self, descriptor: Descriptor, source: Source, known: Known) -> Floats:
        """The descriptor array. `known` holds what has been computed for this source so far."""
        return self.timed_array(descriptor, source, known)[0]

    def timed_array(self, descriptor: Descriptor, source: Source, known: Known) -> tuple[Floats, float]:
        """The array, and the seconds that it took from the file on, whoever first computed its parts."""
        key = self.keys[id(descriptor)] or id(descriptor)
        if key not in known:
            shelf = self.shelves.get(str(key))
            if shelf and (found := shelf.get(source.digest)) is not None:
                known[key] = found, shelf.seconds(source.digest)
                self.saved.append(known[key][1])
            else:
                known[key] = self._compute(descriptor, source, known)
                self.computed.append(None)
                if shelf:
                    shelf.put(source.digest, *known[key])
        return known[key]

    def _compute(self, descriptor: Descriptor, source: Source, known: Known) -> tuple[Floats, float]:
        if isinstance(descriptor, SavedArrays):
            return _timed(source.load_array)
        image = ("image", descriptor.needs_color)
        if isinstance(descriptor, Neighborhood):
            try:
                base, before = self.timed_array(descriptor.base, source, known)
                return _timed(descriptor.derive, base, before=before)
            except LvsglsError:
                if image in known:  # the least size in pixels is the better message
                    descriptor.check_size(known[image][0])
                raise
        if image not in known:
            known[image] = _timed(self.sides.load, source, descriptor.needs_color)
        return _timed(descriptor.describe, known[image][0], before=known[image][1])


def _timed(function: Callable[..., Result], *arguments: Any, before: float = 0.0) -> tuple[Result, float]:
    started = perf_counter()
    return function(*arguments), before + perf_counter() - started


def _wall_seconds(each: Sequence[float] | Array) -> float:
    """Of images that took these times on one thread. One far above the rest was waiting for the compiler."""
    return float(np.minimum(each, 50 * np.median(each)).sum()) / thread_count() if len(each) else 0.0


def joint_type(kinds: Iterable[type[LvsglsError]]) -> type[LvsglsError]:
    """The type of one error that stands for several: `Unreadable` if any of them is."""
    return Unreadable if Unreadable in kinds else LvsglsError


def for_each(
    sources: Sequence[Source], rows: Sequence[int], work: Callable[[int], object], title: str
) -> None:
    """Call `work(row)` on all threads. A bad input does not stop the rest: all are named at the end."""
    faults: dict[str, type[LvsglsError]] = {}

    def run(batch: slice) -> None:
        for row in rows[batch]:
            try:
                work(row)
            except LvsglsError as error:
                name = sources[row].path or sources[row].name
                faults[str(error) if name in str(error) else f"{name}: {error}"] = type(error)
        advance(batch.stop - batch.start)

    with progress(title, len(rows)) as advance:
        workers, timed = thread_count(), []
        if workers > _FEW_THREADS and len(rows) > 16 * workers:
            timed = [_timed(run, slice(row, row + 1))[1] for row in range(5)]
            workers = min(workers, max(_FEW_THREADS, round(median(timed) / _PYTHON_SECONDS)))
        batches = chunks(len(rows) - len(timed), max(1, min(8, len(rows) // (8 * workers))))
        with threads(workers):
            parallel_map(run, [slice(part.start + len(timed), part.stop + len(timed)) for part in batches])
    if faults:
        lines = sorted(faults)
        more = [f"... and {len(lines) - _NAMED_FAULTS} more"] if len(lines) > _NAMED_FAULTS else []
        heading = [f"{len(lines)} inputs cannot be used:"] if len(lines) > 1 else []
        raise joint_type(faults.values())("\n  ".join(heading + lines[:_NAMED_FAULTS] + more))


def sample_descriptors(
    channels: Sequence[Channel], sources: Sequence[Source], seed: int, cache: Cache
) -> list[dict[int, Floats]]:
    """For each channel, about `encoder.sample_size()` random descriptors, by their source's number.

    An image is decoded once for all. Neither the other channels nor the sources' order plays a part.
    """
    order = sorted(range(len(sources)), key=lambda row: digest_values(sources[row].digest, seed))
    sources = [sources[row] for row in order]
    describer = Describer([channel.descriptor for channel in channels], channels[0].sides)
    samples = [dict[int, Floats]() for _ in channels]

    def draw(row: int) -> None:
        known: Known = {}
        for channel, parts in lacking:
            descriptors = describer.array(channel.descriptor, sources[row], known)
            _check_dimension(channel, descriptors)
            each = -(-channel.encoder.sample_size() // min(len(sources), _SAMPLED_IMAGES))
            parts[row] = sample_rows(descriptors, each, (seed, row))

    with describer.using(cache):
        for batch in chunks(len(sources), _SAMPLED_IMAGES):  # small images give too few, so go on
            lacking = [
                (channel, parts)
                for channel, parts in zip(channels, samples, strict=True)
                if sum(map(len, parts.values())) < 0.9 * channel.encoder.sample_size()
            ]
            if lacking:
                for_each(sources, range(batch.start, batch.stop), draw, "Sampling descriptors")
    return [{order[row]: parts[row] for row in range(len(parts))} for parts in samples]


def _check_dimension(channel: Channel, descriptors: Floats) -> None:
    if descriptors.shape[2] != channel.descriptor_dimension_:
        raise LvsglsError(
            f"Its descriptors have {descriptors.shape[2]} dimensions, but others have {channel.descriptor_dimension_}."
        )


def extract(
    channels: Sequence[Channel], sources: Sequence[Source], cache: Cache, outs: Sequence[Floats] | None = None
) -> list[float]:
    """Fill outs[c][row] with each channel's encoding of each source; with no `outs`, only fill the cache.

    Returns the seconds that each channel takes with no cache.
    """
    describer = Describer([channel.descriptor for channel in channels], channels[0].sides)
    missing = np.ones((len(sources), len(channels)), bool)
    seconds = np.zeros(missing.shape)

    def load(rows: slice) -> None:
        for row in range(rows.start, rows.stop):
            for index, shelf in enumerate(shelves):
                if shelf and sources[row].digest in shelf:
                    seconds[row, index] = shelf.seconds(sources[row].digest)
                    if outs is None:
                        missing[row, index] = False
                        continue
                    # Another model may have stored it, for arrays of a size that this one must refuse.
                    found = shelf.get(sources[row].digest)
                    if found is not None and found.shape == outs[index].shape[1:]:
                        outs[index][row], missing[row, index] = found, False

    def compute(row: int) -> None:
        known: Known = {}
        for index, channel in enumerate(channels):
            if missing[row, index]:
                descriptors, before = describer.timed_array(channel.descriptor, sources[row], known)
                _check_dimension(channel, descriptors)
                encoding, seconds[row, index] = _timed(channel.encoder.encode, descriptors, before=before)
                if list(encoding.shape) != channel.encoding_shape_:
                    raise LvsglsError(
                        "Its descriptor array differs in size from others: set encoder.grid to a number."
                    )
                if outs is not None:
                    outs[index][row] = encoding
                if shelf := shelves[index]:
                    shelf.put(sources[row].digest, encoding, seconds[row, index])

    with stage("extract"), ExitStack() as stack:
        with stage("cache_load"):
            sizes = [prod(channel.encoding_shape_) for channel in channels]
            opened = (
                cache.shelf(c.encoding_key(), size / sum(sizes))
                for c, size in zip(channels, sizes, strict=True)
            )
            shelves = [shelf and stack.enter_context(shelf) for shelf in opened]
            if any(shelf and shelf.entries for shelf in shelves):
                parallel_map(load, chunks(len(sources), 64))
        if any(shelves):
            count("cache_hits", int((~missing).sum()))
            count("cache_misses", int(missing.sum()))
            credit(
                sum(_wall_seconds(own[~lacking]) for own, lacking in zip(seconds.T, missing.T, strict=True))
            )
        if missing.any():
            with describer.using(cache):
                for_each(
                    sources, np.flatnonzero(missing.any(axis=1)).tolist(), compute, "Extracting features"
                )
    return [_wall_seconds(own) for own in seconds.T]
