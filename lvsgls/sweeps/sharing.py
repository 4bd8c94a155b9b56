"""Computing descriptors once for all the jobs that encode them in different ways.

Cheap descriptor arrays are too large to be worth storing. But a sweep is known in advance, so the first job to
need them caches every job's encoding in the same pass.
"""

from collections.abc import Sequence
from contextlib import suppress
from math import prod

import numpy as np

from lvsgls.core.meter import metered
from lvsgls.pipeline.channel import Channel, descriptor_key
from lvsgls.pipeline.fitting import measure
from lvsgls.pipeline.streaming import extract
from lvsgls.studies.job import Job
from lvsgls.sweeps.network_passes import NetworkPasses
from lvsgls.sweeps.runner import Runner

Family = tuple[object, ...]  # jobs' channels that describe the same images alike


class SharedPasses:
    """The passes that a list of jobs can share. Encoders that learn differ by trial, so they have no part."""

    def __init__(self, runner: Runner, jobs: Sequence[Job]) -> None:
        self.runner = runner
        self.families: dict[Family, dict[str | None, Channel]] = {}
        self.families_of: dict[Job, list[Family]] = {}
        self.networks = NetworkPasses(runner, jobs)
        for job in jobs if runner.cache else []:
            for each in (
                job.candidates()
                if job.study.makes_models and not (job.selection and job.selection.budget)
                else []
            ):
                for channel in each.model().unfitted_channels():
                    if not channel.encoder.sample_size():
                        family = (
                            job.dataset,
                            job.seed,
                            job.trials,
                            descriptor_key(channel.descriptor, channel.reading),
                        )
                        self.families.setdefault(family, {})[channel.encoding_key()] = channel
                        self.families_of.setdefault(job, []).append(family)

    def prepare(self, job: Job) -> None:
        """Make the passes that this job is the first to need."""
        with suppress(Exception), metered(self.runner.shows_progress):
            self.networks.prepare(job)
        for family in self.families_of.get(job, ()):
            if len(channels := list(self.families.pop(family, {}).values())) > 1:
                # Each job meets and reports its own faults.
                with suppress(Exception), metered(self.runner.shows_progress):
                    self._extract(job, channels)

    def _extract(self, job: Job, channels: list[Channel]) -> None:
        dataset, stages = self.runner.dataset(job), self.runner.stages()
        splits = [
            split for trial in range(self.runner.trials(job)) for split in self.runner.splits(job, trial)
        ]
        # Only the chosen one of a selection's candidates meets the test images.
        sides = [side for s in splits for side in (s.train, s.validation if job.selection else s.test)]
        sources = [dataset.sources[row] for row in np.unique(np.concatenate(sides))]
        measure(channels, [dataset.sources[row] for row in splits[0].train], stages)
        sizes = np.cumsum([4 * len(sources) * prod(channel.encoding_shape_) for channel in channels])
        if len(fitting := channels[: np.searchsorted(sizes, stages.free_bytes())]) > 1:
            extract(fitting, sources, stages)
