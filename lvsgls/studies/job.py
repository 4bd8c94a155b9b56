"""A job: one configuration, from which any process can make a data set and a model."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isinf
from typing import Annotated, Any

from lvsgls.core.arrays import Array, mismatch
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError
from lvsgls.core.fingerprints import fingerprint
from lvsgls.core.references import is_reference, load, sources_of
from lvsgls.core.settings import Auto, Between, Natural, NonNegative, check_settings, setting
from lvsgls.data.dataset import Dataset
from lvsgls.data.settings import DatasetSettings
from lvsgls.descriptors.custom import Custom
from lvsgls.pipeline.model import ImageClassifier
from lvsgls.storage.scratch import Scratch
from lvsgls.studies.part import Part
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

    def candidates(self) -> list["Job"]:
        """The configurations that it may run: itself, unless it selects among several."""
        return self.selection.jobs if self.selection else [self]

    def named_parts(self) -> dict[str, Part]:
        """Every part, by the prefix of its settings."""
        parts: dict[str, Part] = {}
        for index, channel in enumerate(self.channels):
            parts |= {f"channels.{index}." * (len(self.channels) > 1) + part.kind: part for part in channel}
        return parts | {"classifier": self.classifier}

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

    def changed(self, values: Mapping[str, Any]) -> "Job":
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

    def _components(self) -> list[tuple[Part, Any]]:
        return [(part, part.build()) for part in self.parts() if part.kind != "distance"]

    def _resources(self) -> dict[str, str]:
        descriptors = (part.build() for part in self.parts() if part.kind == "descriptor")
        return {name: digest for each in descriptors for name, digest in each.resources().items()}

    @cached_property
    def _facts(self) -> "_Facts":
        """As the sweep found them. They go to a worker with the job, whose processor may round otherwise."""
        for job in self.candidates():
            job.model().unfitted_parts()
        components, outside = (
            self._components(),
            {k: v for part in self.parts() for k, v in part.outside_code().items()},
        )
        inputs = {
            f"algorithm {each.name}": str(each.version)
            for _, each in components
            if each.is_built_in() and each.name
        }
        inputs |= {name: _code_digest(code) for name, code in outside.items()}
        inputs |= self._resources()
        for job in self.candidates():
            inputs |= fusion_inputs(job.all_settings(with_idle=False))
        signatures = {}
        for part, each in components:
            if part.kind == "descriptor" and (output := each.output_digest()):
                name = _output_name(part, each)
                inputs[name], signatures[name] = (
                    digest_values(output, _source_digests(part)),
                    each.signature(),
                )
        return _Facts(
            inputs,
            signatures,
            reads_arrays=any(getattr(each, "reads_arrays", False) for _, each in components),
            is_random=any(each.is_random() for _, each in components)
            or bool(self.selection and self.selection.budget),
        )

    @property
    def reads_arrays(self) -> bool:
        """Whether some part takes saved descriptors, and not images."""
        return self._facts.reads_arrays

    @property
    def is_random(self) -> bool:
        """Whether two trials on one split can differ."""
        return self._facts.is_random

    def inputs(self, dataset: Dataset) -> dict[str, str]:
        """The fingerprints of the data and code that its results come from."""
        inputs = {f"data {dataset.identity}": dataset.fingerprint} | self._facts.inputs
        if self.reads_arrays and dataset.arrays_fingerprint:
            inputs[f"arrays {dataset.identity}"] = dataset.arrays_fingerprint
        return inputs | (self.selection.inputs if self.selection else {})

    def check_code(self) -> None:
        """Refuse to run other code of the user's than `inputs` stands for."""
        for part in self.parts():
            for name, code in part.outside_code().items():
                if is_reference(code) and _code_digest(code) != self._facts.inputs[name]:
                    files = ", ".join(map(str, sources_of(load(code)) or [code]))
                    raise LvsglsError(f"The code in {files} has changed since the sweep began. Run it again.")
        for name, digest in self._resources().items():
            if digest != self._facts.inputs[name]:
                raise LvsglsError(f"The {name} changed since the sweep began. Run it again.")
        for part, each in self._components() if self._facts.signatures else ():
            is_probed = part.kind == "descriptor" and each.output_digest()
            if is_probed and isinf(
                mismatch(each.signature(), self._facts.signatures[_output_name(part, each)])
            ):
                raise LvsglsError(
                    f"The output of {part.name} has changed since the sweep began. Run it again."
                )


@dataclass
class _Facts:
    inputs: dict[str, str]
    signatures: dict[str, Array]
    reads_arrays: bool
    is_random: bool


def _code_digest(code: Any) -> str:
    """Code that cannot be known counts as new every time."""
    return fingerprint(load(code) if is_reference(code) else code) or uuid.uuid4().hex


def _source_digests(part: Part) -> list[str]:
    references = filter(is_reference, part.outside_code().values())
    return [digest for code in references for digest in (sources_of(load(code)) or {}).values()]


def _output_name(part: Part, descriptor: Any) -> str:
    place = next(iter(part.outside_code())).removeprefix("code ")
    is_plain = isinstance(descriptor, Custom) and not part.target
    settings = [part.flat("d").get("d.arguments"), descriptor.color] if is_plain else [part.flat("d", True)]
    return f"function {place} {digest_values(*settings)[:8]}"
