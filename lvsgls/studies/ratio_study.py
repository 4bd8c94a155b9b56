"""The LVS paper's distance ratio as a study: no training, and a random sample of the images in each trial."""

from collections.abc import Sequence
from contextlib import suppress
from math import prod

import numpy as np

from lvsgls.core.arrays import Floats
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import serial_blas
from lvsgls.data.dataset import Dataset
from lvsgls.data.intensity import learn_intensity
from lvsgls.data.reading import Reading
from lvsgls.data.sources import Source
from lvsgls.data.splits import Split, distinct_images, units
from lvsgls.descriptors.neighborhood import Neighborhood
from lvsgls.pipeline.fitting import array_shape
from lvsgls.storage.cache import Cache
from lvsgls.studies.budget import Budget, total_budget
from lvsgls.studies.job import Job
from lvsgls.studies.predictions import unit_keys
from lvsgls.studies.ratio import distance_ratio
from lvsgls.studies.records import Record
from lvsgls.studies.study import Outcome, Study

_UNUSED = ("encoder", "classifier", "weights", "mirror", "dataset.train", "dataset.test", "dataset.folds")


class DistanceRatio(Study):
    name = "ratio"
    usual_descriptor = "lvs"

    def uses(self, key: str) -> bool:
        return not any(key == unused or key.startswith(f"{unused}.") for unused in _UNUSED)

    def splits(self, job: Job, dataset: Dataset, trial: int) -> list[Split]:
        rows = np.random.default_rng(job.random_state(trial)).permutation(distinct_images(dataset))
        return [Split(rows[:0], rows[: job.ratio.images])]

    def _inputs(
        self, job: Job, dataset: Dataset, split: Split, cache: Cache
    ) -> tuple[Neighborhood, list[Source], Reading]:
        descriptor = job.channels[0][0].build()
        if len(job.channels) > 1 or not isinstance(descriptor, Neighborhood):
            raise LvsglsError("study=ratio needs one descriptor of regions, such as descriptor=lvs.")
        sources = [dataset.sources[row] for row in split.test]
        descriptor.base.check_inputs(sources)
        intensity = None if job.reads_arrays else learn_intensity(sources, cache)
        return descriptor, sources, Reading(job.dataset.min_side, job.dataset.max_side, intensity)

    def budget(self, job: Job, dataset: Dataset, split: Split, cache: Cache) -> Budget:
        descriptor, sources, reading = self._inputs(job, dataset, split, cache)
        array_shape(descriptor, sources[0], reading, cache)
        base = 4 * prod(array_shape(descriptor.base, sources[0], reading, cache))
        searches = 20 * len(sources) * job.ratio.queries
        return total_budget(
            [(len(sources) * base, "Lower ratio.images."), (searches, "Lower ratio.queries.")], {}
        )

    @serial_blas()
    def search_for_all(
        self, jobs: Sequence[Job], dataset: Dataset, split: Split, trial: int, cache: Cache
    ) -> None:
        """Cache a trial of jobs that differ only in what they make of one base, which is computed once."""
        bases: list[Floats] = []
        for job in jobs:
            with suppress(LvsglsError):
                inputs = self._inputs(job, dataset, split, cache)
                distance_ratio(*inputs, job.ratio.queries, job.random_state(trial), cache, bases=bases)

    def run(self, job: Job, dataset: Dataset, split: Split, record: Record, cache: Cache) -> Outcome:
        record.split, record.counts = (
            digest_values(dataset.keys[split.test])[:16],
            {"ratio_images": len(split.test)},
        )
        keys, seed = unit_keys(dataset.keys, units(dataset))[split.test], job.random_state(record.trial)
        with serial_blas():
            inputs = self._inputs(job, dataset, split, cache)
            record.metrics, arrays = distance_ratio(*inputs, job.ratio.queries, seed, cache, keys)
        cache.trim()
        return Outcome(arrays)
