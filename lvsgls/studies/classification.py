"""The study of accuracy: fit on the training images, and score the test images."""

from math import isqrt, prod

from lvsgls.core.arrays import Array
from lvsgls.core.digests import digest_values
from lvsgls.data.dataset import Dataset
from lvsgls.data.splits import Split, splits, units
from lvsgls.pipeline.model import ImageClassifier
from lvsgls.storage.cache import Cache
from lvsgls.studies.budget import Budget, classification_budget
from lvsgls.studies.job import Job
from lvsgls.studies.metrics import trial_metrics
from lvsgls.studies.predictions import prediction_arrays
from lvsgls.studies.records import Record
from lvsgls.studies.study import Outcome, Study
from lvsgls.studies.training import fit_on


class Classification(Study):
    name = "accuracy"
    stages = (
        "learn_encoder",
        "extract",
        "choose",
        "reduce",
        "fit",
        "predict",
        "compile",
        "cache_load",
        "cache_store",
    )
    makes_models = True

    def uses(self, key: str) -> bool:
        return not key.startswith("ratio.")

    def splits(self, job: Job, dataset: Dataset, trial: int) -> list[Split]:
        return splits(dataset, job.dataset, job.seed, trial)

    def budget(self, job: Job, dataset: Dataset, split: Split, cache: Cache) -> Budget:
        return classification_budget(
            job, [dataset.sources[row] for row in split.train], len(split.test), cache
        )

    def run(self, job: Job, dataset: Dataset, split: Split, record: Record, cache: Cache) -> Outcome:
        record.split = digest_values(dataset.keys[split.train], dataset.keys[split.test])[:16]
        record.counts = {"train_images": len(split.train), "test_images": len(split.test)}
        model = self.fitted(job, dataset, split, record, cache)
        arrays = predictions(model, dataset, split.test, with_thumbnails=record.trial == 0)
        record.metrics |= trial_metrics(arrays) | model_sizes(model)
        record.chosen = model.chosen() | record.chosen
        parts = [pair for each in job.candidates() for pair in each.named_parts().items()]
        if titles := {key: title for prefix, part in parts for key, title in part.titles(prefix).items()}:
            record.data = record.data | {"titles": titles}
        return Outcome(arrays | weight_maps(model), model)

    def fitted(
        self, job: Job, dataset: Dataset, split: Split, record: Record, cache: Cache
    ) -> ImageClassifier:
        """The model of the split's training images, after any selection, which goes into the record."""
        if job.selection:
            job, record.chosen, record.metrics["validation_score"] = job.selection.choose(
                dataset, split, record.trial, cache
            )
        return fit_on(job.model(record.trial, cache.is_on), dataset, split.train)


def predictions(
    model: ImageClassifier, dataset: Dataset, rows: Array, with_thumbnails: bool = False
) -> dict[str, Array]:
    """What is kept of a fitted model's answers for some of a data set's images."""
    scores = model.class_scores([dataset.sources[row] for row in rows])
    probabilities, predicted = model.classifier_.probabilities(scores), model.classes_[scores.argmax(axis=1)]
    return prediction_arrays(
        dataset, rows, model.classes_, probabilities, units(dataset), with_thumbnails, predicted
    )


def model_sizes(model: ImageClassifier) -> dict[str, float]:
    """A fitted model's dimensions, and its classifier's rank if it has one."""
    sizes: dict[str, float] = {
        "dimension": sum(model.widths_),
        "encoded_dimension": sum(prod(channel.encoding_shape_) for channel in model.channels_),
    }
    if rank := getattr(model.classifier_, "rank_", None):
        sizes["rank"] = int(rank)
    return sizes


def weight_maps(model: ImageClassifier) -> dict[str, Array]:
    """(maps, rows, cols) for each channel that learned maps over a square grid."""
    arrays = {}
    for index, channel in enumerate(model.channels_):
        maps = channel.reducer_ and channel.reducer_.weight_maps
        if maps is not None and (side := isqrt(maps.shape[1])) ** 2 == maps.shape[1]:
            arrays[f"weight_maps.{index}"] = maps.reshape(-1, side, side)
    return arrays
