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
_USUAL_MAPS, _MOST_AXES = 16, 2000  # where they are "auto"

Share = tuple[float, str]  # bytes, and how to need fewer


class Budget(NamedTuple):
    """Estimates in bytes."""

    memory: float
    remedy: str  # for the largest share of the memory
    cache: dict[str, float]  # by the stage's name, so that jobs which share one count it once


def classification_budget(job: Job, sources: Sequence[Source], test: int, stages: Cache) -> Budget:
    """From the descriptors of one training image. Raises where the job's parts do not suit each other."""
    channels, classifier = job.model().unfitted_parts()
    measure(channels, sources, stages)
    shares: list[Share] = []
    cache: dict[str, float] = {}
    networks: dict[str, Network] = {}
    train, source, width = len(sources) * (1 + job.mirror), sources[0], 0
    for channel in channels:
        encoder, size = channel.encoder, prod(channel.encoding_shape_)
        positions = prod(array_shape(channel.descriptor, source, channel.reading, stages)[:2])
        array = 4 * positions * channel.descriptor_dimension_
        sample = 10 * min(encoder.sample_size(), train * positions) * channel.descriptor_dimension_
        vectors = 4 * size * max(train, min(test, max(LEAST_BATCH, BATCH_BYTES // (4 * size))))
        shares.append((3 * thread_count() * array, "Raise descriptor.step, or lower dataset.max_side."))
        shares.append((sample, "Lower encoder.samples."))
        if isinstance(encoder, RegionEncoder):
            mapped, reduced = _reduced_widths(encoder, channel.encoding_shape_, train)
            reduction = 8 * train * mapped + 24 * min(train, mapped) ** 2
            shares.append((vectors, "Lower encoder.grid, encoder.displacements or dataset.train."))
            shares.append((reduction, "Lower encoder.maps or dataset.train."))
            width += reduced
        else:
            shares.append((vectors, "Lower encoder.words, encoder.pyramid or dataset.train."))
            width += size
        for network in networks_in(channel.descriptor):
            forward = forward_key(network, channel.intensity_)
            networks[forward] = network
            for layer in {network.layer, "last"}:
                with suppress(LvsglsError):  # the last layer is kept only if it forms a grid
                    shape = array_shape(
                        clone(network).set_params(layer=layer), source, channel.reading, stages
                    )
                    cache[f"{forward} {layer}"] = (train + test) * prod(shape) * network.number_bytes()
        encodings = job.trials if encoder.sample_size() else 1
        cache[channel.encoding_key() or ""] = 4 * (train + test) * size * encodings
        if any(link.worth_caching for link in channel.descriptor.lineage()):
            cache[repr(channel.descriptor)] = (train + test) * array
    if networks:
        memory = _TORCH + sum(network.memory(thread_count()) for network in networks.values())
        shares.append((memory, "Use a smaller descriptor.model, or lower descriptor.input_size or threads."))
    shares.append((_solver_bytes(classifier, train, width, len(channels)), "Lower dataset.train."))
    return total_budget(shares, cache)


def _reduced_widths(encoder: RegionEncoder, shape: Sequence[int], train: int) -> tuple[int, int]:
    """A vector's length after the weight maps, and after PCA."""
    regions, each = shape
    maps = _USUAL_MAPS if encoder.maps == "auto" else encoder.maps
    mapped = each * (regions if encoder.weighting == "none" else min(maps, regions))
    if encoder.pca is None:
        return mapped, mapped
    return mapped, min(mapped, train, _MOST_AXES if encoder.pca == "auto" else encoder.pca)


def _solver_bytes(classifier: object, train: int, width: int, channels: int) -> float:
    if not isinstance(classifier, LinearSVM):
        return 8 * train * width + 32 * min(train, width) ** 2
    if uses_gram_matrix(train, width):
        return 4 * train**2 * (channels + 1.2 + (channels > 1))
    return 28 * train * width


def total_budget(shares: list[Share], cache: dict[str, float]) -> Budget:
    return Budget(LIBRARIES + sum(size for size, _ in shares), max(shares)[1], cache)
