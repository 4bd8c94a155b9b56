"""A job: one configuration, from which any process can make a data set and a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any

from lvsgls.core.digests import digest_values
from lvsgls.core.settings import Auto, Between, Natural, NonNegative, check_settings, setting
from lvsgls.data.dataset import Dataset
from lvsgls.data.settings import DatasetSettings
from lvsgls.pipeline.model import ImageClassifier
from lvsgls.storage.scratch import Scratch
from lvsgls.studies.part import Part
from lvsgls.studies.provenance import Provenance
from lvsgls.studies.record_migrations import fusion_inputs

# The data set's other settings are recorded only where they are set, for most runs have no use for them.
_ALWAYS_RECORDED = {
    "name",
    "root",
    "train",
    "test",
    "per_class",
    "subject",
    "max_side",
    "min_side",
    "find_copies",
}


@dataclass(frozen=True)
class RatioSettings:
    """The size of the distance-ratio study."""

    images: Annotated[int, Between(1, 10**6)] = setting(1000, "Images searched")
    queries: Annotated[int, Between(1, 10**6)] = setting(1000, "Query regions")


def named_parts(channels: Sequence[tuple[Part, Part]], classifier: Part) -> dict[str, Part]:
    """Every part, by the prefix of its settings."""
    parts: dict[str, Part] = {}
    for index, channel in enumerate(channels):
        prefix = f"channels.{index}." if len(channels) > 1 else ""
        parts |= {prefix + part.kind: part for part in channel}
    return parts | {"classifier": classifier}


@dataclass(eq=False)
class Job:
    """Everything that decides a result, and how many trials of it are wanted."""

    study: Any  # a `Study`
    dataset: DatasetSettings
    channels: Sequence[tuple[Part, Part]]  # a descriptor and its encoder
    classifier: Part
    weights: Sequence[NonNegative] | Auto | None = setting(None, "Channel weights")
    mirror: bool = setting(False, "Mirrored training images")
    ratio: RatioSettings = field(default_factory=RatioSettings)
    seed: Natural = setting(0, "Seed")
    label: str = setting("", "Method")
    trials: Annotated[int, Between(1, 10_000)] = 1
    paper: dict[str, float] = field(default_factory=dict)
    selection: Any = None  # a `Selection`, whose first candidate gives the other fields

    def __post_init__(self) -> None:
        check_settings(self)
        check_settings(self.ratio, "ratio.")

    def candidates(self) -> list[Job]:
        """The configurations that it may run: itself, unless it selects among several."""
        return self.selection.jobs if self.selection else [self]

    def named_parts(self) -> dict[str, Part]:
        return named_parts(self.channels, self.classifier)

    def parts(self) -> list[Part]:
        """All that may run, inner ones too."""
        used = (
            part
            for job in self.candidates()
            for key, part in job.named_parts().items()
            if self.study.uses(key)
        )
        return [part for each in used for part in each.with_inner()]

    def all_settings(self, with_idle: bool = True) -> dict[str, Any]:
        """Its own settings, named as typed. With `with_idle`, those too that have no effect."""
        data = {
            "dataset" if key == "name" else f"dataset.{key}": value
            for key, value in vars(self.dataset).items()
        }
        settings = {"study": self.study.name, **data}
        if len(self.channels) > 1:
            settings |= {
                parts[0].kind: "+".join(part.name for part in parts)
                for parts in zip(*self.channels, strict=True)
            }
        for prefix, part in self.named_parts().items():
            settings |= part.flat(prefix, with_idle)
        settings |= {f"ratio.{key}": value for key, value in vars(self.ratio).items()}
        settings |= {"weights": self.weights, "mirror": self.mirror, "seed": self.seed, "label": self.label}
        if with_idle:
            return settings
        passed_over = self._passed_over()
        return {
            key: value for key, value in settings.items() if not (self._is_idle(key) or key in passed_over)
        }

    def _passed_over(self) -> set[str]:
        """The settings that its descriptors leave unrecorded, and the size limits if no descriptor heeds them."""
        keys, sizes_itself = set(), []
        for prefix, part in self.named_parts().items():
            if part.kind == "descriptor":
                built = {each: each.build() for each in part.with_inner() if each.kind == "descriptor"}
                keys |= {
                    f"{prefix}.{name}"
                    for name, (owner, key) in part.slots().items()
                    if owner in built and key in built[owner].unrecorded
                }
                sizes_itself += [
                    each.is_built_in() and (each.sets_own_size or len(each.lineage()) > 1)
                    for each in built.values()
                ]
        return keys | ({"dataset.max_side", "dataset.min_side"} if all(sizes_itself) else set())

    def _is_idle(self, key: str) -> bool:
        is_idle = {
            "dataset.per_class": self.dataset.name != "demo",
            "dataset.find_copies": self.dataset.name != "folder",
            "weights": len(self.channels) == 1,
        }
        return is_idle.get(key, False) or not self.study.uses(key)

    @cached_property
    def effective_settings(self) -> dict[str, Any]:
        return self.selection.settings() if self.selection else self.all_settings(with_idle=False)

    def settings(self) -> dict[str, Any]:
        """The columns of results.csv."""
        optional = vars(self.dataset).keys() - _ALWAYS_RECORDED
        unset = {
            f"dataset.{key}"
            for key in optional
            if getattr(self.dataset, key) == getattr(DatasetSettings, key)
        }
        return {key: value for key, value in self.effective_settings.items() if key not in unset}

    def changed(self, values: Mapping[str, Any]) -> Job:
        """A copy with other values for settings of the data set and the parts, named as in results."""
        data = {
            key.removeprefix("dataset."): value for key, value in values.items() if key.startswith("dataset.")
        }
        channels = [(descriptor.copy(), encoder.copy()) for descriptor, encoder in self.channels]
        job = replace(
            self, dataset=replace(self.dataset, **data), channels=channels, classifier=self.classifier.copy()
        )
        for prefix, part in job.named_parts().items():
            for name, (owner, key) in part.slots().items():
                owner.settings[key] = values.get(f"{prefix}.{name}", owner.settings[key])
        return job

    def model(self, trial: int = 0, cache: bool = False) -> ImageClassifier:
        """The unfitted model of one trial."""
        self._scratch.share()
        return ImageClassifier(
            channels=[(descriptor.build(), encoder.build()) for descriptor, encoder in self.channels],
            classifier=self.classifier.build(),
            weights=self.weights,
            max_side=self.dataset.max_side,
            min_side=self.dataset.min_side,
            mirror=self.mirror,
            random_state=self.random_state(trial),
            cache=cache,
        )

    @cached_property
    def _scratch(self) -> Scratch:
        """Held so that networks' maps outlast a trial, and reach a worker, even with the cache off."""
        return Scratch.shared()

    def random_state(self, trial: int) -> int:
        return int(digest_values(self.seed, trial)[:8], 16)

    @cached_property
    def provenance(self) -> Provenance:
        for job in self.candidates():
            job.model().unfitted_parts()  # refuses invalid settings before any code is tried
        pairs = {encoder: descriptor for job in self.candidates() for descriptor, encoder in job.channels}
        provenance = Provenance(self.parts(), pairs)
        for job in self.candidates():
            provenance.inputs |= fusion_inputs(job.all_settings(with_idle=False))
        return provenance

    @property
    def reads_arrays(self) -> bool:
        """Whether some part takes saved descriptors, and not images."""
        return self.provenance.reads_arrays

    @property
    def is_random(self) -> bool:
        """Whether two trials on one split can differ."""
        return self.provenance.is_random or bool(self.selection and self.selection.budget)

    def inputs(self, dataset: Dataset) -> dict[str, str]:
        """The fingerprints of the data and code that its results come from."""
        inputs = {f"data {dataset.identity}": dataset.fingerprint} | self.provenance.inputs
        if self.reads_arrays and dataset.arrays_fingerprint:
            inputs[f"arrays {dataset.identity}"] = dataset.arrays_fingerprint
        return inputs | (self.selection.inputs if self.selection else {})
