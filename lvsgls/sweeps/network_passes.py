"""Running each network once on each image, for all the layers that a sweep's jobs want of it."""

from collections.abc import Iterator, Sequence

from lvsgls.core.digests import digest_values
from lvsgls.data.conversion import Intensity
from lvsgls.data.intensity import learn_intensity
from lvsgls.data.sources import Mirrored, Source
from lvsgls.descriptors.network import Network
from lvsgls.pipeline.describer import networks_in
from lvsgls.pipeline.network_maps import forward_key, network_maps
from lvsgls.studies.job import Job
from lvsgls.sweeps.runner import Runner


def _networks(job: Job) -> Iterator[Network]:
    """Of a selection with a budget, which may never try most candidates, only the first's."""
    is_budgeted = job.selection and job.selection.budget
    for each in [job] if is_budgeted else job.candidates():
        for descriptor, _ in each.channels:
            if job.study.makes_models and any(part.name == Network.name for part in descriptor.with_inner()):
                yield from networks_in(descriptor.build())


class NetworkPasses:
    """The networks of a list of jobs."""

    def __init__(self, runner: Runner, jobs: Sequence[Job]) -> None:
        self.runner, self.networks = runner, {job: list(_networks(job)) for job in jobs}

    def prepare(self, job: Job) -> None:
        """Pass this job's images through its networks, keeping the layers of later jobs on that data set too."""
        if not (own := {forward_key(network, None) for network in self.networks.get(job, ())}):
            return
        dataset, stages = self.runner.dataset(job), self.runner.stages()
        networks = [
            network
            for other, wanted in self.networks.items()
            if wanted and self.runner.dataset(other).identity == dataset.identity
            for network in wanted
            if forward_key(network, None) in own
        ]
        by_intensity: dict[str, tuple[Intensity | None, list[Source]]] = {}
        for _, split in self.runner.missing_splits(job):
            # Of a selection's several networks, only the chosen one meets the test images.
            sides = (
                split.train,
                split.validation if job.selection else (),
                () if job.selection and len(own) > 1 else split.test,
            )
            train, *others = ([dataset.sources[row] for row in side] for side in sides)
            intensity = learn_intensity(train, stages)
            sources = by_intensity.setdefault(digest_values(intensity), (intensity, []))[1]
            sources += [*train, *others[0], *others[1], *map(Mirrored, train if job.mirror else ())]
        for intensity, sources in by_intensity.values():
            for maps in dict.fromkeys(network_maps(networks, intensity, stages).values()):
                maps.provide(sources)
