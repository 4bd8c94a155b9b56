"""Work that a sweep's jobs, trials and folds have in common, done once and left in the cache for them.

Images and cheap descriptor arrays are too large to be worth storing. But a sweep is known in advance, so the first
job to need them makes one pass for as many of the jobs after it as the cache has room for. A job finds there just
what it would have computed itself, and it meets and reports its own faults.
"""

from collections.abc import Sequence
from contextlib import suppress

import psutil

from lvsgls.core.meter import metered
from lvsgls.core.parallel import thread_count
from lvsgls.encoders.regions import RegionEncoder
from lvsgls.pipeline.channel import Channel, descriptor_key
from lvsgls.pipeline.streaming import is_self_contained
from lvsgls.studies.budget import LIBRARIES
from lvsgls.studies.job import Job
from lvsgls.studies.ratio_study import DistanceRatio
from lvsgls.sweeps.image_pass import ImagePass
from lvsgls.sweeps.memory import memory_limit
from lvsgls.sweeps.network_passes import NetworkPasses
from lvsgls.sweeps.runner import Runner

_SPARE_SHARE = 0.25  # of the free memory, for trials that run beside the first
_MOST_SEARCHES = 32  # of ratio jobs in one pass, which gives no result until it ends


class SharedPasses:
    """The passes that a list of jobs can share.

    Jobs that will not run in this process, and those with a user's parts or a network, keep their work to
    themselves: they share only a descriptor that several encoders which learn nothing have in common.
    """

    def __init__(self, runner: Runner, jobs: Sequence[Job], runs_here: bool = False) -> None:
        self.runner, self.runs_here, self.networks = runner, runs_here, NetworkPasses(runner, jobs)
        self.channels = {job: self._channels(job) for job in jobs if runner.cache}
        self.waiting = {job: self._family(job) for job, channels in self.channels.items() if channels}
        self.extracted: set[Job] = set()

    def _channels(self, job: Job) -> list[Channel]:
        """None of a selection with a budget, which may never try most candidates."""
        if job.selection and job.selection.budget:
            return []
        return [channel for each in job.candidates() for channel in each.model().unfitted_channels()]

    def _shares_all(self, job: Job) -> bool:
        return self.runs_here and all(map(is_self_contained, self.channels[job]))

    def _family(self, job: Job) -> tuple[object, ...]:
        """Jobs that agree on this may share a pass."""
        first, data = self.channels[job][0], (job.study.name, self.runner.dataset(job))
        if not self._shares_all(job):
            return *data, descriptor_key(first.descriptor, first.reading)
        if job.study.makes_models:
            return data
        return *data, job.seed, job.ratio, descriptor_key(first.descriptor.lineage()[1], first.reading)

    def prepare(self, job: Job) -> None:
        """Make the passes that this job is the first to need, and settle how many of its trials run at once."""
        with suppress(Exception), metered(self.runner.shows_progress):
            self.networks.prepare(job)
        if job in self.waiting:
            family = self.waiting.pop(job)
            jobs = [job, *(other for other, its in self.waiting.items() if its == family)]
            with suppress(Exception), metered(self.runner.shows_progress):
                (self._extract if job.study.makes_models else self._search)(jobs)
        if job in self.extracted and self._gains_side_by_side(job):
            with suppress(Exception):
                spare = _SPARE_SHARE * min(memory_limit(), psutil.virtual_memory().available)
                more = int(spare // (self.runner.budget(job).memory - LIBRARIES))
                self.runner.trials_at_once[job] = min(thread_count(), 1 + more)

    def _extract(self, jobs: Sequence[Job]) -> None:
        shares_all = self._shares_all(jobs[0])
        shared, served = ImagePass(self.runner.dataset(jobs[0]), self.runner.stages(), shares_all), []
        for job in jobs:
            needs = shared.needs(job, self.runner.missing_splits(job))
            if shared.has_room(needs):
                served.append(job)
            elif job is not jobs[0]:
                break
            shared.add(needs)
            self.waiting.pop(job, None)
        if shared.make() and shares_all:
            self.extracted.update(served)

    def _search(self, jobs: Sequence[Job]) -> None:
        if not (len(jobs) > 1 and self._shares_all(jobs[0])):
            return
        by_trial: dict[int, list[Job]] = {}
        for job in jobs[:_MOST_SEARCHES]:
            self.waiting.pop(job, None)
            for trial, _ in self.runner.missing_splits(job):
                by_trial.setdefault(trial, []).append(job)
        for trial, alike in by_trial.items():
            dataset, (split,) = self.runner.dataset(alike[0]), self.runner.splits(alike[0], trial)
            DistanceRatio().search_for_all(alike, dataset, split, trial, self.runner.stages())

    def _gains_side_by_side(self, job: Job) -> bool:
        """What is left of a reduced channel's trial is mostly eigenproblems, each of which takes one thread."""
        return (
            thread_count() > 1
            and all(isinstance(channel.encoder, RegionEncoder) for channel in self.channels[job])
            and not any(part.outside_code() for part in job.parts())
            and not (job.selection and not isinstance(job.selection.metric, str))
        )
