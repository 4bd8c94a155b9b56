"""Computing descriptors once for all the jobs that encode them in different ways.

Cheap descriptor arrays are too large to be worth storing. But a sweep is known in advance, so the first job to
need them caches every job's encoding in the same pass.
"""

from collections.abc import Sequence
from contextlib import suppress
from math import prod

import numpy as np

from lvsgls.core.meter import metered
from lvsgls.data.splits import split
from lvsgls.pipeline.channel import Channel, descriptor_key
from lvsgls.pipeline.features import measure
from lvsgls.pipeline.streaming import extract
from lvsgls.studies.job import Job
from lvsgls.studies.runner import Runner


class SharedPasses:
    """The passes that a list of jobs can share. Encoders that learn differ by trial, so they have no part."""

    def __init__(self, runner: Runner, jobs: Sequence[Job]) -> None:
        self.runner = runner
        self.families: dict[tuple[object, ...], dict[str | None, Channel]] = {}
        for job in jobs if runner.cache else []:
            for family, channel in self._members(job):
                self.families.setdefault(family, {})[channel.encoding_key()] = channel

    @staticmethod
    def _members(job: Job) -> list[tuple[tuple[object, ...], Channel]]:
        return [
            (
                (job.dataset, job.seed, job.trials, descriptor_key(channel.descriptor, channel.sides)),
                channel,
            )
            for channel in job.model().unfitted_parts()[0]
            if job.study == "accuracy" and not channel.encoder.sample_size()
        ]

    def prepare(self, job: Job) -> None:
        """Make the passes that this job is the first to need."""
        for family, _ in self._members(job):
            if len(channels := list(self.families.pop(family, {}).values())) > 1:
                # Each job meets and reports its own faults.
                with suppress(Exception), metered(self.runner.shows_progress):
                    self._extract(job, channels)

    def _extract(self, job: Job, channels: list[Channel]) -> None:
        dataset, stages = self.runner.dataset(job), self.runner.stages()
        sides = [side for trial in range(job.trials) for side in split(dataset, job.dataset, job.seed, trial)]
        sources = [dataset.sources[row] for row in np.unique(np.concatenate(sides))]
        for channel in channels:
            measure(channel, sources[0], stages)
        sizes = np.cumsum([4 * len(sources) * prod(channel.encoding_shape_) for channel in channels])
        if len(fitting := channels[: np.searchsorted(sizes, stages.room())]) > 1:
            extract(fitting, sources, stages)
