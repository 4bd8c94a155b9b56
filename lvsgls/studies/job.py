"""A job: one configuration, as plain settings that any process can turn into a data set and a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isinf
from typing import Any, Literal

from lvsgls.core.component import Component
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError
from lvsgls.core.registry import named
from lvsgls.core.settings import Auto, Count, Natural, NonNegative, check_settings, setting_types
from lvsgls.data.dataset import Dataset, DatasetSettings
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.custom import Code, Custom, SavedArrays, mismatch
from lvsgls.pipeline.channel import lineage
from lvsgls.pipeline.model import ImageClassifier

Part = dict[str, Any]  # "name", then settings, including those of the descriptors inside it


def inner_prefix(key: str) -> str:
    """How the settings of an inner descriptor are named: a base's stand beside its owner's, others under their key."""
    return "" if key == "base" else f"{key}."


def build(kind: str, part: Part) -> Any:
    """The component that a part describes."""
    cls = named(kind, part["name"])
    own = {key: value for key, value in part.items() if key in setting_types(cls)}
    for key in [key for key in own if setting_types(cls)[key] is Descriptor]:
        prefix = inner_prefix(key)
        inner = {
            name.removeprefix(prefix): part[name]
            for name in part
            if name.startswith(prefix) and name not in own
        }
        own[key] = build(kind, inner | {"name": part[key]})
    return cls(**own)


def _flat(prefix: str, part: Part) -> Iterator[tuple[str, Any]]:
    return ((prefix if key == "name" else f"{prefix}.{key}", value) for key, value in part.items())


@dataclass
class RatioSettings:
    """The size of the distance-ratio study."""

    images: Count = 1000
    queries: Count = 1000


@dataclass
class Job:
    """Everything that decides a result, and how many trials of it are wanted."""

    dataset: DatasetSettings
    channels: Sequence[Any]  # of {"descriptor": Part, "encoder": Part}
    classifier: dict[str, Any]
    study: Literal["accuracy", "ratio"] = "accuracy"
    weights: Sequence[NonNegative] | Auto | None = None
    mirror: bool = False
    ratio: RatioSettings = field(default_factory=RatioSettings)
    seed: Natural = 0
    label: str = ""
    trials: Count = 1
    paper: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_settings(self)
        check_settings(self.ratio, "ratio.")

    def settings(self) -> dict[str, Any]:
        """The columns of results.csv, named as typed."""
        settings = {"study": self.study, **dict(_flat("dataset", vars(self.dataset)))}
        if self.dataset.name != "demo":
            del settings["dataset.per_class"]
        del settings["dataset.folds"]
        if self.study == "ratio":
            settings |= _flat("descriptor", self.channels[0]["descriptor"])
            return (
                settings | dict(_flat("ratio", vars(self.ratio))) | {"seed": self.seed, "label": self.label}
            )
        for kind in ("descriptor", "encoder"):
            if len(self.channels) == 1:
                settings |= _flat(kind, self.channels[0][kind])
            else:
                settings[kind] = "+".join(channel[kind]["name"] for channel in self.channels)
        if len(self.channels) > 1:
            for index, channel in enumerate(self.channels):
                for kind, part in channel.items():
                    settings |= _flat(f"channels.{index}.{kind}", part)
            settings["weights"] = self.weights
        settings |= _flat("classifier", self.classifier)
        return settings | {"mirror": self.mirror, "seed": self.seed, "label": self.label}

    def model(self, trial: int = 0, cache: bool = False) -> ImageClassifier:
        """The unfitted model of one trial."""
        return ImageClassifier(
            channels=[
                (build("descriptor", c["descriptor"]), build("encoder", c["encoder"])) for c in self.channels
            ],
            classifier=build("classifier", self.classifier),
            weights=self.weights,
            max_side=self.dataset.max_side,
            min_side=self.dataset.min_side,
            mirror=self.mirror,
            random_state=int(digest_values(self.seed, trial)[:8], 16),
            cache=cache,
        )

    def _components(self) -> list[Component]:
        channels, classifier = self.model().unfitted_parts()
        descriptors = [link for channel in channels for link in lineage(channel.descriptor)]
        return [
            *descriptors,
            *([] if self.study == "ratio" else [classifier, *(c.encoder for c in channels)]),
        ]

    @cached_property
    def _kinds(self) -> list[type[Component]]:
        return [type(component) for component in self._components()]

    def _loaded_functions(self) -> dict[str, Code]:
        """The user's functions as this process would run them now, under their names in `inputs`."""
        return {
            f"function {link.function} {digest_values(link.arguments, link.color)[:8]}": code
            for link in (self._components() if Custom in self._kinds else [])
            if isinstance(link, Custom) and (code := link.code())
        }

    @cached_property
    def _functions(self) -> dict[str, Code]:
        """As the sweep found them. They go to a worker with the job, for its own fingerprints may differ:
        it has loaded other helpers, or its processor rounds otherwise.
        """
        return self._loaded_functions()

    def reads_arrays(self) -> bool:
        """Whether the data set holds saved descriptors and not images."""
        return SavedArrays in self._kinds

    def inputs(self, dataset: Dataset) -> dict[str, str]:
        """The fingerprints of the data and code that its results come from."""
        return (
            {f"data {dataset.identity}": dataset.fingerprint}
            | {f"algorithm {kind.name}": str(kind.version) for kind in self._kinds}
            | {name: code.fingerprint for name, code in self._functions.items()}
        )

    def check_code(self) -> None:
        """Refuse to run other code of the user's than `inputs` stands for."""
        for name, code in self._loaded_functions().items():
            found = self._functions[name]
            changed = [str(path) for path, was in found.sources.items() if code.sources.get(path, was) != was]
            if code.fingerprint != found.fingerprint and isinf(mismatch(code.signature, found.signature)):
                changed.append(f"The output of {name.rpartition(' ')[0]}")
            if changed:
                raise LvsglsError(f"{changed[0]} has changed since the sweep began. Run it again.")


def telling_apart(jobs: Sequence[Job]) -> list[str]:
    """For each job, the few settings that distinguish it from the others, as they would be typed."""
    rows: list[Mapping[str, Any]] = [job.settings() for job in jobs]
    first = ("dataset", "descriptor", "encoder", "classifier")
    keys = sorted(
        {key: None for row in rows for key in row}, key=lambda key: key not in (*first, "study", "label")
    )
    shown: list[str] = []

    def names(keys: Sequence[str]) -> list[str]:
        return [" ".join(f"{key}={row[key]}" for key in keys if row.get(key, "") != "") for row in rows]

    for key in keys:
        if key in first or len(set(names([*shown, key]))) > len(set(names(shown))):
            shown.append(key)
    return names(shown)
