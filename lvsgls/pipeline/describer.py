"""Several descriptors of one input, with nothing decoded or computed twice."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from lvsgls.core.arrays import Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.meter import count, note_time_saved
from lvsgls.data.reading import Reading
from lvsgls.data.sources import Source
from lvsgls.descriptors.base import Descriptor, TooSmall
from lvsgls.descriptors.neighborhood import Neighborhood
from lvsgls.descriptors.saved_arrays import SavedArrays
from lvsgls.pipeline.channel import Channel, descriptor_key, input_digest
from lvsgls.pipeline.image_loop import timed_call, wall_seconds
from lvsgls.storage.cache import Cache
from lvsgls.storage.feature_store import FeatureStore

Known = dict[Any, tuple[Floats, float]]


class Describer:
    """Computes several descriptors of an image, decoding it once and sharing what they have in common."""

    def __init__(self, descriptors: Sequence[Descriptor], reading: Reading) -> None:
        self.reading = reading
        self.links = {id(link): link for descriptor in descriptors for link in descriptor.lineage()}
        self.keys = {number: descriptor_key(link, reading) for number, link in self.links.items()}
        self.stores: dict[str, FeatureStore] = {}
        self.computed: list[None] = []  # one item for each array computed; appending is atomic
        self.saved: list[float] = []  # the seconds of each array read from the cache

    @contextmanager
    def using(self, cache: Cache) -> Iterator[None]:
        """Keep the expensive descriptors in `cache` inside the block."""
        expensive = {key for number, key in self.keys.items() if key and self.links[number].worth_caching}
        with ExitStack() as stack:
            stores = {key: cache.feature_store(key, 0.5 / len(expensive)) for key in expensive}
            self.stores = {key: stack.enter_context(store) for key, store in stores.items() if store}
            yield
        count("descriptor_arrays", len(self.computed))
        note_time_saved(wall_seconds(self.saved))

    def array(self, descriptor: Descriptor, source: Source, known: Known) -> Floats:
        """The descriptor array. `known` holds what has been computed for this source so far."""
        return self.timed_array(descriptor, source, known)[0]

    def timed_array(self, descriptor: Descriptor, source: Source, known: Known) -> tuple[Floats, float]:
        """The array, and the seconds that it took from the file on, whoever first computed its parts."""
        key = self.keys[id(descriptor)] or id(descriptor)
        if key not in known:
            store = self.stores.get(str(key))
            digest = input_digest(descriptor, source) if store else ""
            if store and (found := store.get(digest)) is not None:
                known[key] = found, store.seconds(digest)
                self.saved.append(known[key][1])
            else:
                known[key] = self._compute(descriptor, source, known)
                self.computed.append(None)
                if store:
                    store.put(digest, *known[key])
        return known[key]

    def _compute(self, descriptor: Descriptor, source: Source, known: Known) -> tuple[Floats, float]:
        if isinstance(descriptor, SavedArrays):
            return timed_call(descriptor.read, source)
        image = ("image", descriptor.needs_color)
        if isinstance(descriptor, Neighborhood):
            try:
                base, before = self.timed_array(descriptor.base, source, known)
                return timed_call(descriptor.derive, base, before=before)
            except LvsglsError:
                if image in known:  # the least size in pixels is the better message
                    self._check_size(descriptor, source, known[image][0])
                raise
        if image not in known:
            known[image] = timed_call(self.reading.load, source, descriptor.needs_color)
        self._check_size(descriptor, source, known[image][0])
        return timed_call(descriptor.describe, known[image][0], before=known[image][1])

    def _check_size(self, descriptor: Descriptor, source: Source, image: Floats) -> None:
        try:
            descriptor.check_size(image)
        except TooSmall as error:
            raise TooSmall(
                f"{error} {self.reading.advice(image.shape, descriptor.least_side(), source)}"
            ) from None


def check_dimension(channel: Channel, descriptors: Floats) -> None:
    if descriptors.shape[2] != channel.descriptor_dimension_:
        raise LvsglsError(
            f"Its descriptors have {descriptors.shape[2]} dimensions, but others have {channel.descriptor_dimension_}."
        )
