"""What a sweep needs from a study: the kind of experiment that a job makes."""

from typing import ClassVar, NamedTuple

from lvsgls.core.arrays import Array
from lvsgls.data.dataset import Dataset
from lvsgls.data.splits import Split
from lvsgls.pipeline.model import ImageClassifier
from lvsgls.storage.cache import Cache
from lvsgls.studies.budget import Budget
from lvsgls.studies.job import Job
from lvsgls.studies.records import Record


class Outcome(NamedTuple):
    arrays: dict[str, Array]  # stored beside the record; the study's metrics are functions of them
    model: ImageClassifier | None = None


class Study:
    """A subclass writes the four methods below, and its metrics in metrics.py."""

    name: ClassVar[str]
    usual_descriptor: ClassVar[str | None] = None  # where the user names no part
    stages: ClassVar[tuple[str, ...]] = ()  # whose times every record has
    makes_models: ClassVar[bool] = False  # it then has `fitted` too

    def uses(self, key: str) -> bool:
        """Whether a setting or a part has an effect on it."""
        raise NotImplementedError

    def splits(self, job: Job, dataset: Dataset, trial: int) -> list[Split]:
        """The images of a trial: one split, or one for each fold."""
        raise NotImplementedError

    def budget(self, job: Job, dataset: Dataset, split: Split, cache: Cache) -> Budget:
        """Check all that can be checked without running the job, and estimate what it needs."""
        raise NotImplementedError

    def run(self, job: Job, dataset: Dataset, split: Split, record: Record, cache: Cache) -> Outcome:
        """Fill in the record's `split`, `counts`, `metrics` and `chosen`."""
        raise NotImplementedError
