"""From one point of a sweep to a job. Later layers win: defaults, suggestions, the experiment, what was typed."""

import os
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from omegaconf import DictConfig

from lvsgls.config.configs import Configs, dotted
from lvsgls.config.interpolation import resolved
from lvsgls.config.parts import PartMaker, Point, instantiated, with_targets
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.core.paths import expanded
from lvsgls.core.references import anchored, is_reference
from lvsgls.data.settings import DatasetSettings
from lvsgls.descriptors.saved_arrays import holds_vectors
from lvsgls.pipeline.channel import Channel
from lvsgls.pipeline.fitting import suit_layers
from lvsgls.studies.classification import Classification
from lvsgls.studies.job import Job, RatioSettings, named_parts
from lvsgls.studies.naming import GROUPS
from lvsgls.studies.part import Part
from lvsgls.studies.ratio_study import DistanceRatio

STUDIES = {study.name: study for study in (Classification(), DistanceRatio())}
_JOB_KEYS = ("weights", "mirror", "seed", "label", "trials")
_FALLBACKS = {"descriptor": "hog", "encoder": "gls", "classifier": "lda"}  # for parts that suggest none
_NAMING = (*GROUPS, "study", "channels", "dataset.subject", "descriptor.base")  # keys that decide the others


class JobBuilder:
    """Builds jobs. `known` gathers the keys that some job has, and `effective` those that change some job."""

    def __init__(self, configs: Configs) -> None:
        self.configs, self.parts = configs, PartMaker(configs)
        self.known, self.effective = {"trials", "channels"}, {"trials", "channels"}

    def build(self, point: Point, paper: dict[str, list[float]], hydra: Callable[[Point], DictConfig]) -> Job:
        """A key that this job's parts lack is passed over, so that one sweep can cover unlike parts."""
        point = point | resolved(point, lambda: hydra({}), _NAMING)
        if point["study"] not in STUDIES:
            raise unknown_choice("study", point["study"], STUDIES)
        self.parts.reached = []
        data, suggested = self._dataset(point)
        channels, hints = [], Point()
        for index, entry in enumerate(_channel_entries(point["channels"])):
            descriptor, encoder, own_hints = self._channel(index, entry, point, data, suggested)
            channels.append((descriptor, encoder))
            hints = hints or own_hints
        hints |= suggested
        given = point.get("classifier") or hints["classifier"]
        classifier, _ = self._part("classifier", given, data, hints | point)

        general = {key: point[key] for key in _JOB_KEYS}
        ratio = {
            field.name: point.get(f"ratio.{field.name}", field.default) for field in fields(RatioSettings)
        }
        groups = {"": general, "dataset.": data, "ratio.": ratio}
        self._resolve(point, groups, named_parts(channels, classifier), hydra)
        for key in ("root", "test_root"):
            if data[key] and isinstance(data[key], str):
                data[key] = os.path.abspath(expanded(data[key]))  # noqa: PTH100
        for descriptor, encoder in channels:
            _settle_layers(descriptor, encoder)
        figures = dict(zip(("accuracy", "sd"), paper.get(data["name"], []), strict=False))
        job = Job(
            STUDIES[point["study"]],
            DatasetSettings(**data),
            channels,
            classifier,
            ratio=RatioSettings(**ratio),
            paper=figures,
            **general,
        )
        self._note_keys(job)
        return job

    def _dataset(self, point: Point) -> tuple[dict[str, Any], Point]:
        stated = self.configs.option("dataset", str(point.get("dataset") or "demo"))
        suggested = stated.pop("suggests", {})
        data = {field.name: field.default for field in fields(DatasetSettings)}
        if strangers := stated.keys() - data.keys():
            raise unknown_choice(f"key in dataset/{point['dataset']}.yaml", min(strangers), data)
        return {key: point.get(f"dataset.{key}", value) for key, value in (data | stated).items()}, suggested

    def _part(self, kind: str, given: Any, data: dict[str, Any], point: Point) -> tuple[Part, Point]:
        part, from_file = self.parts.make(kind, given, data["subject"], point)
        self.parts.reached += [(kind, part, None), (choice_key(kind, given), part, None)]
        component = part.copy().build() if kind != "classifier" else None
        return part, dict(component.suggestions() if component else {}) | from_file

    def _channel(
        self, index: int, entry: Point, point: Point, data: dict[str, Any], suggested: Point
    ) -> tuple[Part, Part, Point]:
        """The descriptor and the encoder, and what they suggest for the classifier."""
        prefix, start = f"channels.{index}.", len(self.parts.reached)
        own = with_targets(
            {key.removeprefix(prefix): value for key, value in point.items() if key.startswith(prefix)}
        )
        point = (
            entry | point | {kind: entry[kind] for kind in ("descriptor", "encoder") if kind in entry} | own
        )
        given = point.get("descriptor")
        if given is None:
            given = self._usual_descriptor(point)
        descriptor, hints = self._part("descriptor", given, data, suggested | point)
        if descriptor.name == "arrays" and holds_vectors(data["root"]):
            hints = {"encoder": "mean", "encoder.grid": 1}
        if (name := point.get("encoder")) is None:
            name = hints.get("encoder", _FALLBACKS["encoder"])
        for_others = hints.pop("encoders", {})  # the plain hints are for the encoder that it suggests
        if not isinstance(name, str) or hints.get("encoder") != name:
            hints = dict(for_others.get(name, {})) if isinstance(name, str) else {}
        encoder, encoder_hints = self._part("encoder", name, data, suggested | hints | point)

        reached = self.parts.reached[start:]
        if strangers := entry.keys() - {key for key, _, _ in reached}:
            raise unknown_choice(
                f"key of channel {index}",
                min(strangers),
                descriptor.flat("descriptor", True) | encoder.flat("encoder", True),
            )
        self.parts.reached += [(prefix + key, part, setting) for key, part, setting in reached]
        self.known |= {prefix + key for part in (descriptor, encoder) for key in part.flat(part.kind, True)}
        return descriptor, encoder, {"classifier": _FALLBACKS["classifier"]} | encoder_hints | hints

    def _usual_descriptor(self, point: Point) -> Any:
        """The one that the encoder suggests, or else the study's, or else the classifier's."""
        kind = "classifier" if point.get("encoder") is None else "encoder"
        usual = STUDIES[point["study"]].usual_descriptor if kind == "classifier" else None
        hints = self.parts.suggested_by(kind, "svm" if point.get(kind) is None else point[kind])
        return usual or hints.get("descriptor") or _FALLBACKS["descriptor"]

    def _resolve(
        self,
        point: Point,
        groups: dict[str, dict[str, Any]],
        parts: dict[str, Part],
        hydra: Callable[[Point], DictConfig],
    ) -> None:
        """Replace interpolations in place, and then make the objects that settings name by `_target_`."""
        places = {prefix + key: (values, key) for prefix, values in groups.items() for key in values}
        for prefix, part in parts.items():
            places |= {
                f"{prefix}.{name}": (owner.settings, key) for name, (owner, key) in part.slots().items()
            }
        names = {prefix: part.name for prefix, part in parts.items()} | {
            "dataset": groups["dataset."]["name"]
        }
        own = {
            name: getattr(values[key], "name", "") if isinstance(values[key], Part) else values[key]
            for name, (values, key) in places.items()
        }
        settings = {
            key: value
            for key, value in (point | names | own).items()
            if key not in ("channels", "dataset.name")
        }
        changes = resolved(settings, lambda: hydra(names), places)
        for name, (values, key) in places.items():
            value = changes.get(name, values[key])
            value = str(value) if isinstance(value, str) or (name == "label" and name in changes) else value
            is_code = key == "function" and is_reference(value)
            values[key] = anchored(value) if is_code else instantiated(value)

    def _note_keys(self, job: Job) -> None:
        self.known |= job.all_settings().keys() | {key for key, _, _ in self.parts.reached if "=" not in key}
        self.known |= {key for part in job.named_parts().values() for key in part.flat(part.kind, True)}
        self.effective |= {
            key for key in job.effective_settings if not key.startswith(("descriptor", "encoder"))
        }
        used = {id(part) for part in job.parts()}
        self.effective |= {
            key for key, part, setting in self.parts.reached if id(part) in used and setting not in part.idle
        }


def choice_key(kind: str, given: Any) -> str:
    """What stands among the `effective` keys if a job uses this part."""
    return f"{kind}={given if isinstance(given, str) else id(given)}"


def _settle_layers(descriptor: Part, encoder: Part) -> None:
    """Record the number of scales that will be used."""
    if "layers" in encoder.settings:
        channel = Channel(descriptor.build(), encoder.build())
        channel.descriptor.check("descriptor.")
        suit_layers(channel)
        encoder.settings["layers"] = channel.encoder.get_params()["layers"]


def _channel_entries(channels: Any) -> list[Point]:
    if channels is None:
        return [{}]
    is_list = isinstance(channels, list | tuple) and channels
    if not is_list or any(isinstance(item, int | float | None) for item in channels):
        raise LvsglsError(
            f"channels={channels} is not valid: give a list such as 'channels=[lvs:lsc,hog:gls]'."
        )
    return [*map(_channel_entry, channels)]


def _channel_entry(item: Any) -> Point:
    """The settings in "lvs", "lvs:lsc", "mine.py:ridges:gls", a (descriptor, encoder) pair or a dictionary."""
    if isinstance(item, dict):
        return with_targets(dotted(item))
    parts = _split_channel(item) if isinstance(item, str) else item
    if not isinstance(parts, list | tuple):
        return {"descriptor": item}
    if len(parts) > 2:
        raise LvsglsError(f"The channel {item} has more than a descriptor and an encoder.")
    return dict(zip(("descriptor", "encoder"), parts, strict=False))


def _split_channel(text: str) -> list[str]:
    """A word that has a dot in it is a file or a module, and takes the next one as its name."""
    parts: list[str] = []
    for word in text.split(":"):
        if parts and "." in parts[-1] and ":" not in parts[-1]:
            parts[-1] += f":{word}"
        else:
            parts.append(word)
    return parts
