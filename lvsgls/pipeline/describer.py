"""Several descriptors of one input, with nothing decoded or computed twice."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from lvsgls.core.arrays import Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.meter import count, note_time_saved
from lvsgls.data.reading import Reading
from lvsgls.data.sources import Source
from lvsgls.descriptors.base import Descriptor, TooSmall
from lvsgls.descriptors.neighborhood import Neighborhood
from lvsgls.descriptors.network import Network
from lvsgls.descriptors.paired import Paired, paired
from lvsgls.descriptors.saved_arrays import SavedArrays
from lvsgls.pipeline.channel import Channel, descriptor_key, input_digest
from lvsgls.pipeline.image_loop import timed_call, wall_seconds
from lvsgls.pipeline.network_maps import NetworkMaps, network_maps, read_for
from lvsgls.storage.cache import Cache
from lvsgls.storage.feature_store import FeatureStore

Known = dict[Any, tuple[Floats, float]]


def networks_in(descriptor: Descriptor) -> list[Network]:
    """The networks that a `Describer` runs for it. One inside a user's own descriptor is run by that."""
    if isinstance(descriptor, Neighborhood):
        return networks_in(descriptor.base)
    if type(descriptor) is Paired:
        return networks_in(descriptor.first) + networks_in(descriptor.second)
    return [descriptor] if type(descriptor) is Network else []


class Describer:
    """Computes several descriptors of an image, decoding it once and sharing what they have in common."""

    def __init__(self, descriptors: Sequence[Descriptor], reading: Reading) -> None:
        self.reading = reading
        self.links = {id(link): link for descriptor in descriptors for link in descriptor.lineage()}
        self.keys = {number: descriptor_key(link, reading) for number, link in self.links.items()}
        self.stores: dict[str, FeatureStore] = {}
        self.networks = [network for descriptor in descriptors for network in networks_in(descriptor)]
        self.maps: dict[int, NetworkMaps] = {}
        self.computed: list[None] = []  # one item for each array computed; appending is atomic
        self.saved: list[float] = []  # the seconds of each array read from the cache

    @contextmanager
    def using(self, cache: Cache) -> Iterator[None]:
        """Keep the expensive descriptors in `cache` inside the block."""
        expensive = {key for number, key in self.keys.items() if key and self.links[number].worth_caching}
        with ExitStack() as stack:
            stores = {key: cache.feature_store(key, 0.5 / len(expensive)) for key in expensive}
            self.stores = {key: stack.enter_context(store) for key, store in stores.items() if store}
            self.computed, self.saved = [], []
            yield
        count("descriptor_arrays", len(self.computed))
        note_time_saved(wall_seconds(self.saved))

    def run_networks(self, needs: Iterable[tuple[Descriptor, Sequence[Source]]], cache: Cache) -> None:
        """Make ready, in batches, the networks' layers that these descriptors will want of these images."""
        wanted: dict[NetworkMaps, list[Source]] = {}
        for descriptor, sources in needs:
            for network in networks_in(descriptor) if sources else ():
                self.maps = self.maps or network_maps(self.networks, self.reading.intensity, cache)
                wanted.setdefault(self.maps[id(network)], []).extend(sources)
        for maps, sources in wanted.items():
            maps.provide(sources)

    def network_seconds(self, sources: Sequence[Source], cache: Cache) -> float:
        """What its networks took on these images, whenever they ran."""
        self.maps = self.maps or network_maps(self.networks, self.reading.intensity, cache)
        return sum(maps.count_seconds(sources) for maps in set(self.maps.values()))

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
        if type(descriptor) is Network:
            maps = self.maps.get(id(descriptor))
            if maps and (found := maps.get(descriptor.layer, source)) is not None:
                return found, 0.0  # `network_seconds` counts the pass, which several channels may share
            return timed_call(
                lambda: descriptor.compute(read_for(descriptor, source, self.reading.intensity))
            )
        if type(descriptor) is Paired and networks_in(descriptor):
            arrays, seconds = zip(
                *(self.timed_array(part, source, known) for part in (descriptor.first, descriptor.second)),
                strict=True,
            )
            return timed_call(paired, *arrays, before=sum(seconds))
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
