"""Networks' layers for many images: computed in batches, in one forward pass for all layers, and kept.

They are kept in the cache. What that cannot hold, which is everything if it is off, goes to a temporary folder
that lasts as long as the fit or the sweep.
"""

import weakref
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import cache as memoized
from importlib import import_module, metadata
from itertools import groupby
from pathlib import Path
from time import perf_counter

import numpy as np

from lvsgls.core.arrays import Floats
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError
from lvsgls.core.meter import count, note_time_saved
from lvsgls.core.sources import own_source_digest
from lvsgls.data.conversion import Intensity
from lvsgls.data.sources import Source
from lvsgls.descriptors.network import Layer, Network
from lvsgls.pipeline.image_loop import for_each, timed_call, wall_seconds
from lvsgls.storage.cache import Cache
from lvsgls.storage.feature_store import FeatureStore
from lvsgls.storage.scratch import Scratch

_ALWAYS_CACHED = ("pooled", "last")  # so that the usual next run needs no network
_LARGEST_READ = 2048  # pixels; a photograph is shrunk to this as it is decoded, far above any network's input
_USUAL_SIDE = 384
# For each fit's cache: its scratch folder, and the images whose cost it has counted.
_fits = weakref.WeakKeyDictionary[Cache, tuple[Scratch, set[tuple[str, str]]]]()


@memoized
def _code_digest() -> str:
    """Maps cost too much to lose to an edit elsewhere, so only the code that they went through counts."""
    modules = ("lvsgls.data.sources", "lvsgls.descriptors.network_forward", "lvsgls.storage.feature_store")
    versions = [import_module(name).__version__ for name in ("numpy", "PIL")]
    versions += map(metadata.version, ("tifffile", "imagecodecs"))
    return digest_values(list(map(own_source_digest, modules)), Path(__file__).read_text("utf-8"), versions)


def forward_key(network: Network, intensity: Intensity | None) -> str:
    """Equal for networks that differ only in their layer."""
    return digest_values(network.forward_settings(), intensity, _code_digest())


def read_for(network: Network, source: Source, intensity: Intensity | None) -> Floats:
    """The image at its own size, unless it is so large that shrinking it first hardly changes the input."""
    image = source.load(_LARGEST_READ, True, intensity)
    short, long = sorted(image.shape[:2])
    is_coarse = long == _LARGEST_READ and short < 2 * (network.input_size or _USUAL_SIDE)
    return source.load(None, True, intensity) if is_coarse else image


def _packed(array: Floats) -> Floats:
    """Two numbers in each float32 if all are bfloat16, which loses nothing. A fourth axis marks that."""
    words = array.view(np.uint32)
    if array.shape[2] % 2 or (words & 0xFFFF).any():
        return array
    return (words >> 16).astype(np.uint16).view(np.float32)[..., None]


def _unpacked(stored: Floats) -> Floats:
    if stored.ndim == 3:
        return stored
    return np.left_shift(stored[..., 0].view(np.uint16), 16, dtype=np.uint32).view(np.float32)


class NetworkMaps:
    """The layers that some networks with one `forward_key` give."""

    def __init__(self, networks: Sequence[Network], intensity: Intensity | None, cache: Cache) -> None:
        self.network, self.intensity, self.cache = networks[0], intensity, cache
        self.key, self.layers = forward_key(self.network, intensity), {each.layer for each in networks}
        self.scratch, self.timed = _fits.setdefault(cache, (Scratch.shared(), set()))
        self.stores = {layer: self._open(layer) for layer in self.layers}

    def _open(self, layer: Layer, to_write: bool = False) -> list[FeatureStore]:
        key, stores = digest_values(self.key, layer), list[FeatureStore | None]()
        if self.cache.is_on:
            maps = len({*self.layers, "last"} - {"pooled"})
            stores.append(FeatureStore(self.cache.folder / key, self.cache.free_bytes() // maps))
        if layer in self.layers and (to_write or self.scratch.folder):
            stores.append(self.scratch.store(key))
        return list(filter(None, stores))

    def get(self, layer: Layer, source: Source) -> Floats | None:
        """None if it is missing or damaged."""
        for store in self.stores[layer]:
            if (found := store.get(source.digest)) is not None:
                return _unpacked(found)
        return None

    def provide(self, sources: Iterable[Source]) -> None:
        """Run the network on those images that lack some layer."""
        lacking = {
            source.digest: source
            for source in sources
            if not all(any(source.digest in store for store in own) for own in self.stores.values())
        }
        if lacking:
            self._run(list(lacking.values()))
            self.timed.update((self.key, digest) for digest in lacking)
            self.stores = {layer: self._open(layer) for layer in self.layers}

    def count_seconds(self, sources: Iterable[Source]) -> float:
        """What the network took on these images. Of those that this fit did not run, it is noted as saved, once."""
        stores, seconds = [store for own in self.stores.values() for store in own], dict[str, float]()
        for digest in (source.digest for source in sources):
            seconds[digest] = next((store.seconds(digest) for store in stores if digest in store), 0.0)
        saved = [each for digest, each in seconds.items() if (self.key, digest) not in self.timed]
        note_time_saved(wall_seconds(saved), "extract")
        self.timed.update((self.key, digest) for digest in seconds)
        return wall_seconds(list(seconds.values()))

    def _run(self, sources: Sequence[Source]) -> None:
        network, model = self.network, self.network.loaded()
        layers = {*self.layers, *(_ALWAYS_CACHED if self.cache.is_on else ())}
        stores = {layer: self._open(layer, to_write=True) for layer in layers}
        room = {store: store.free_bytes for own in stores.values() for store in own}

        def pixels(source: Source) -> Floats:
            return model.pixels(read_for(network, source, self.intensity), network.input_size, network.crop)

        def prepare(row: int) -> tuple[str, Floats, float]:
            return sources[row].digest, *timed_call(pixels, sources[row])

        def put(own: list[FeatureStore], digest: str, array: Floats, seconds: float) -> None:
            """A cache without room for the whole pass would soon drop its start, so the scratch gets all too."""
            for store in own:
                if digest not in store:
                    store.put(digest, array, seconds)
                if room[store] >= len(sources) * array.nbytes:
                    return

        def forward(batch: list[tuple[str, Floats, float]]) -> None:
            for _, alike in groupby(batch, lambda item: item[1].shape):
                (digests, inputs, before), started = zip(*alike, strict=True), perf_counter()
                outputs = model.run(inputs)
                seconds = (perf_counter() - started + sum(before)) / len(inputs)
                for layer, own in stores.items():
                    with suppress(*() if layer in self.layers else (LvsglsError,)):
                        for digest, array in zip(digests, outputs.arrays(layer), strict=True):
                            put(own, digest, _packed(array), seconds)

        with ExitStack() as stack:
            for store in room:
                stack.enter_context(store)
            size = model.batch_size(network.input_size)
            for_each(sources, range(len(sources)), prepare, f"Running {model.name}", forward, size)
        count("network_images", len(sources))


def network_maps(
    networks: Iterable[Network], intensity: Intensity | None, cache: Cache
) -> dict[int, NetworkMaps]:
    """For each network's `id`, the maps that it shares with those that differ only in their layer."""
    alike: dict[str, list[Network]] = {}
    for network in networks:
        alike.setdefault(forward_key(network, intensity), []).append(network)
    shared = [(each, NetworkMaps(each, intensity, cache)) for each in alike.values()]
    return {id(network): maps for each, maps in shared for network in each}
