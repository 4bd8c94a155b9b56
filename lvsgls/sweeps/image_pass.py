"""One pass over a data set's images, which caches the encodings that many trials will want."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError
from lvsgls.data.dataset import Dataset
from lvsgls.data.intensity import learn_intensity
from lvsgls.data.sources import Mirrored
from lvsgls.data.splits import Split
from lvsgls.pipeline.channel import Channel
from lvsgls.pipeline.fitting import Training, learn_encoders, measure
from lvsgls.pipeline.streaming import Extraction
from lvsgls.storage.cache import Cache
from lvsgls.studies.job import Job
from lvsgls.studies.training import training_set

_MOST_CHANNELS = 48  # each has files open, and an image's arrays in memory


@dataclass
class _Need:
    """A measured channel, and the images that it must encode."""

    channel: Channel
    wanted: Array  # a mask over the data set's images, and then over their mirror images
    training: Training | None  # if the encoder learns
    lesson: str  # alike for the same training set and seed
    users: set[tuple[Job, int, object]]  # jobs' trials and folds

    @property
    def size(self) -> int:
        """In the cache, at most."""
        return 4 * int(self.wanted.sum()) * prod(self.channel.encoding_shape_)


Needs = dict[tuple[str, str], _Need]  # by the key of the unfitted channel, and the lesson


class ImagePass:
    """Without `shares_all` it leaves out encoders that learn, and is made only for several that do not."""

    def __init__(self, dataset: Dataset, cache: Cache, shares_all: bool) -> None:
        self.dataset, self.cache, self.shares_all = dataset, cache, shares_all
        self.room, self.taken = cache.free_bytes(), Needs()

    def needs(self, job: Job, splits: Sequence[tuple[int, Split]]) -> Needs:
        """Of a job's (trial, split) pairs."""
        needs, keys = Needs(), dict[tuple[int, int, str], str]()
        for trial, split in splits:
            train = [self.dataset.sources[row] for row in split.train]
            scale = "" if job.reads_arrays else digest_values(learn_intensity(train, self.cache))
            for number, candidate in enumerate(job.candidates()):
                model, wanted = candidate.model(trial, True), np.zeros((2, len(self.dataset)), bool)
                wanted[: 1 + candidate.mirror, split.train] = True
                # Only the chosen one of a selection's candidates meets the test images.
                wanted[0, split.validation if job.selection else split.test] = True
                for index, channel in enumerate(model.unfitted_channels()):
                    training, lesson = None, ""
                    if channel.encoder.sample_size():
                        if not self.shares_all or (job.selection and channel.encoder.uses_labels()):
                            continue
                        training = model.training_for(*training_set(self.dataset, split.train), self.cache)
                        lesson = digest_values(split.train, candidate.mirror, training.seed)
                    if training or (number, index, scale) not in keys:
                        measure([channel], train, self.cache)
                        keys[number, index, scale] = channel.encoding_key() or ""
                    if key := keys[number, index, scale]:
                        need = _Need(channel, wanted.ravel(), training, lesson, {(job, trial, split.fold)})
                        needs[key, lesson] = _joined(needs.get((key, lesson)), need)
        return needs

    def has_room(self, needs: Needs) -> bool:
        both = self.taken | {key: _joined(self.taken.get(key), need) for key, need in needs.items()}
        return len(both) <= _MOST_CHANNELS and sum(need.size for need in both.values()) <= self.room

    def add(self, needs: Needs) -> None:
        """Take in as many as there is room for."""
        for key, need in needs.items():
            if self.has_room({key: need}):
                self.taken[key] = _joined(self.taken.get(key), need)

    def make(self) -> bool:
        """Make the pass if it saves anything. Returns whether all that it was given is now cached."""
        users = set().union(*(need.users for need in self.taken.values()))
        is_for_one = len(users) < 2 and not any(job.selection for job, *_ in users)
        if is_for_one or (len(self.taken) < 2 and not self.shares_all):
            return False
        needs, by_reading = list(self._learned()), dict[str, list[_Need]]()
        for need in needs:
            by_reading.setdefault(digest_values(list(need.channel.reading)), []).append(need)
        sources = [*self.dataset.sources, *map(Mirrored, self.dataset.sources)]
        for alike in by_reading.values():
            wanted = np.column_stack([need.wanted for need in alike])
            rows = np.flatnonzero(wanted.any(axis=1))
            channels = [need.channel for need in alike]
            Extraction(channels, [sources[row] for row in rows], self.cache, wanted[rows]).fill()
        return len(needs) == len(self.taken)

    def _learned(self) -> Iterator[_Need]:
        """The needs, with their encoders fitted. Those of one lesson sample its images together."""
        classes: dict[tuple[str, str], list[_Need]] = {}
        for need in self.taken.values():
            classes.setdefault((need.lesson, digest_values(list(need.channel.reading))), []).append(need)
        for needs in classes.values():
            with suppress(LvsglsError):
                if training := needs[0].training:
                    learn_encoders([need.channel for need in needs], training, self.cache)
                yield from needs


def _joined(first: _Need | None, second: _Need) -> _Need:
    if first is None:
        return second
    return replace(first, wanted=first.wanted | second.wanted, users=first.users | second.users)
