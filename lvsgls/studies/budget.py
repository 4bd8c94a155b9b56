"""How much memory and cache a job needs, worked out before it starts."""

from collections.abc import Sequence
from contextlib import suppress
from math import prod
from typing import NamedTuple

from sklearn.base import clone

from lvsgls.classifiers.svm import LinearSVM, uses_gram_matrix
from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import thread_count
from lvsgls.data.sources import Source
from lvsgls.descriptors.network import Network
from lvsgls.encoders.regions import RegionEncoder
from lvsgls.pipeline.describer import networks_in
from lvsgls.pipeline.fitting import array_shape, measure
from lvsgls.pipeline.image_model import BATCH_BYTES, LEAST_BATCH
from lvsgls.pipeline.network_maps import forward_key
from lvsgls.storage.cache import Cache
from lvsgls.studies.job import Job

LIBRARIES = 4e8
_TORCH = 3e8  # with transformers
_USUAL_MAPS = 16


class Budget(NamedTuple):
    """Estimates in bytes."""

    memory: float
    remedy: str  # for the largest share of the memory
    cache: dict[str, float]  # by the stage's name, so that jobs which share one count it once


def classification_budget(job: Job, sources: Sequence[Source], test: int, stages: Cache) -> Budget:
    """From the descriptors of one training image. Raises where the job's parts do not suit each other."""
    channels, classifier = job.model().unfitted_parts()
    measure(channels, sources, stages)
    shares: list[tuple[float, str]] = []
    cache: dict[str, float] = {}
    networks: dict[str, Network] = {}
    train, source = len(sources), sources[0]
    train *= 1 + job.mirror
    width, fewer = 0, "or dataset.train."
    for channel in channels:
        positions = prod(array_shape(channel.descriptor, source, channel.reading, stages)[:2])
        encoder, size, dimension = (
            channel.encoder,
            prod(channel.encoding_shape_),
            channel.descriptor_dimension_,
        )
        key, array = channel.encoding_key() or "", 4 * positions * dimension
        held = max(train, min(test, max(LEAST_BATCH, BATCH_BYTES // (4 * size))))
        for network in networks_in(channel.descriptor):
            forward = forward_key(network, channel.intensity_)
            networks[forward] = network
            for layer in {network.layer, "last"}:
                with suppress(LvsglsError):  # the last layer is kept only if it forms a grid
                    shape = array_shape(
                        clone(network).set_params(layer=layer), source, channel.reading, stages
                    )
                    cache[f"{forward} {layer}"] = (train + test) * prod(shape) * network.number_bytes()
        shares.append((3 * thread_count() * array, "Raise descriptor.step, or lower dataset.max_side."))
        shares.append(
            (10 * min(encoder.sample_size(), train * positions) * dimension, "Lower encoder.samples.")
        )
        if isinstance(encoder, RegionEncoder):
            regions, each = channel.encoding_shape_
            maps = (
                regions
                if encoder.weighting == "none"
                else _USUAL_MAPS
                if encoder.maps == "auto"
                else encoder.maps
            )
            mapped = min(maps, regions) * each
            shares.append((4 * held * size, f"Lower encoder.grid, encoder.displacements {fewer}"))
            shares.append((8 * train * mapped + 24 * min(train, mapped) ** 2, f"Lower encoder.maps {fewer}"))
            width += int(
                mapped
                if encoder.pca is None
                else min(mapped, train, 2000 if encoder.pca == "auto" else encoder.pca)
            )
        else:
            shares.append((4 * held * size, f"Lower encoder.words, encoder.pyramid {fewer}"))
            width += size
        cache[key] = 4 * (train + test) * size * (job.trials if encoder.sample_size() else 1)
        if any(link.worth_caching for link in channel.descriptor.lineage()):
            cache[repr(channel.descriptor)] = (train + test) * array
    if networks:
        memory = _TORCH + sum(network.memory(thread_count()) for network in networks.values())
        shares.append((memory, "Use a smaller descriptor.model, or lower descriptor.input_size or threads."))
    if not isinstance(classifier, LinearSVM):
        solver: float = 8 * train * width + 32 * min(train, width) ** 2
    elif uses_gram_matrix(train, width):
        solver = 4 * train**2 * (len(channels) + 1.2 + (len(channels) > 1))
    else:
        solver = 28 * train * width
    return total_budget([*shares, (solver, "Lower dataset.train.")], cache)


def total_budget(shares: list[tuple[float, str]], cache: dict[str, float]) -> Budget:
    return Budget(LIBRARIES + sum(size for size, _ in shares), max(shares)[1], cache)
