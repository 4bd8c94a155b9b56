"""How much memory and cache a job needs, worked out before it starts."""

from contextlib import suppress
from math import prod
from pathlib import Path
from typing import NamedTuple

import psutil

from lvsgls.classifiers.svm import LinearSVM, uses_gram_matrix
from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import thread_count
from lvsgls.data.sources import Source
from lvsgls.descriptors.neighborhood import Neighborhood
from lvsgls.encoders.regions import RegionEncoder
from lvsgls.pipeline.channel import lineage
from lvsgls.pipeline.features import array_shape, measure
from lvsgls.pipeline.model import BATCH_BYTES, LEAST_BATCH
from lvsgls.storage.cache import Cache
from lvsgls.studies.job import Job

_LIBRARIES = 4e8
_USUAL_MAPS = 16


class Budget(NamedTuple):
    """Estimates in bytes."""

    memory: float
    remedy: str  # for the largest share of the memory
    cache: dict[str, float]  # by the stage's name, so that jobs which share one count it once


def memory_limit() -> int:
    """The machine's memory, or less inside a container or a SLURM job."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError):
        group = Path("/sys/fs/cgroup", Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip())
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):
                limits.append(int((folder / "memory.max").read_text()))
    return min(limits)


def estimate(job: Job, source: Source, train: int, test: int, stages: Cache) -> Budget:
    """The needs of a job, from its descriptors of one image. Raises where its parts do not suit each other."""
    channels = job.model().unfitted_parts()[0]
    shares: list[tuple[float, str]] = []
    cache: dict[str, float] = {}
    if job.study == "ratio":
        images, descriptor = min(job.ratio.images, train + test), channels[0].descriptor
        if len(channels) > 1 or not isinstance(descriptor, Neighborhood):
            raise LvsglsError("study=ratio needs one descriptor of regions, such as descriptor=lvs.")
        array_shape(descriptor, source, channels[0].sides, stages)
        base = 4 * prod(array_shape(descriptor.base, source, channels[0].sides, stages))
        shares = [
            (images * base, "Lower ratio.images."),
            (20 * images * job.ratio.queries, "Lower ratio.queries."),
        ]
        return _total(shares, cache)
    train *= 1 + job.mirror
    width, fewer = 0, "or dataset.train."
    for channel in channels:
        measure(channel, source, stages)
        positions = prod(array_shape(channel.descriptor, source, channel.sides, stages)[:2])
        encoder, size, dimension = (
            channel.encoder,
            prod(channel.encoding_shape_),
            channel.descriptor_dimension_,
        )
        key, array = channel.encoding_key() or "", 4 * positions * dimension
        held = max(train, min(test, max(LEAST_BATCH, BATCH_BYTES // (4 * size))))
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
        if any(link.worth_caching for link in lineage(channel.descriptor)):
            cache[repr(channel.descriptor)] = (train + test) * array
    if job.classifier["name"] != LinearSVM.name:
        solver: float = 8 * train * width + 32 * min(train, width) ** 2
    elif uses_gram_matrix(train, width):
        solver = 4 * train**2 * (len(channels) + 1.2 + (len(channels) > 1))
    else:
        solver = 28 * train * width
    return _total([*shares, (solver, "Lower dataset.train.")], cache)


def _total(shares: list[tuple[float, str]], cache: dict[str, float]) -> Budget:
    return Budget(_LIBRARIES + sum(size for size, _ in shares), max(shares)[1], cache)


def check_fits(budget: Budget, jobs_at_once: int = 1) -> None:
    """Refuse a job that this machine's memory cannot hold."""
    if budget.memory * jobs_at_once > (limit := memory_limit()):
        need = f"It needs about {budget.memory / 1e9:.1f} GB of memory, and there are {limit / 1e9:.1f} GB"
        if budget.memory > limit:
            raise LvsglsError(f"{need}. {budget.remedy}")
        raise LvsglsError(f"{need} for {jobs_at_once} jobs at once. Lower hydra.launcher.n_jobs.")
