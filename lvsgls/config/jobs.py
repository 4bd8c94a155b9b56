"""From one point of a sweep to a job. Later layers win: defaults, suggestions, the experiment, what was typed."""

import os
from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Any

from omegaconf import DictConfig

from lvsgls.config.configs import GROUPS, Configs, dotted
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
from lvsgls.studies.job import Job, RatioSettings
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
        for index, entry in enumerate(
            [{}] if point["channels"] is None else _channel_entries(point["channels"])
        ):
            *pair, own_hints = self._channel(index, entry, point, data, suggested)
            channels.append((pair[0], pair[1]))
            hints = hints or own_hints
        hints |= suggested
        classifier = self._part(
            "classifier", point.get("classifier") or hints["classifier"], data, hints | point
        )[0]

        general = {key: point[key] for key in _JOB_KEYS}
        ratio = {
            field.name: point.get(f"ratio.{field.name}", field.default) for field in fields(RatioSettings)
        }
        parts = {
            f"channels.{i}." * (len(channels) > 1) + part.kind: part
            for i, pair in enumerate(channels)
            for part in pair
        }
        self._resolve(
            point, {"": general, "dataset.": data, "ratio.": ratio}, parts | {"classifier": classifier}, hydra
        )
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
        self.parts.reached.append((kind, part, None))
        self.parts.reached.append(
            (f"{kind}={id(given) if not isinstance(given, str) else given}", part, None)
        )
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
        given = {kind: point.get(kind) for kind in _FALLBACKS}
        if given["descriptor"] is None:
            kind = "classifier" if given["encoder"] is None else "encoder"
            usual = STUDIES[point["study"]].usual_descriptor if given["encoder"] is None else None
            hint = self.parts.suggested_by(kind, "svm" if given[kind] is None else given[kind]).get(
                "descriptor"
            )
            given["descriptor"] = usual or hint or _FALLBACKS["descriptor"]
        descriptor, hints = self._part("descriptor", given["descriptor"], data, suggested | point)
        if descriptor.name == "arrays" and holds_vectors(data["root"]):
            hints = {"encoder": "mean", "encoder.grid": 1}
        name = hints.get("encoder", _FALLBACKS["encoder"]) if given["encoder"] is None else given["encoder"]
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
        choices = {group: names[group] for group in GROUPS if group in names}
        changes = resolved(settings, lambda: hydra(choices), places)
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


def _settle_layers(descriptor: Part, encoder: Part) -> None:
    """Record the number of scales that will be used."""
    if "layers" in encoder.settings:
        channel = Channel(descriptor.build(), encoder.build())
        channel.descriptor.check("descriptor.")
        suit_layers(channel)
        encoder.settings["layers"] = channel.encoder.get_params()["layers"]


def _channel_entries(channels: Any) -> Iterator[Point]:
    """Each of "lvs", "lvs:lsc", "mine.py:ridges:gls", a (descriptor, encoder) pair or a dictionary, as settings."""
    if not (isinstance(channels, list | tuple) and channels) or any(
        isinstance(item, int | float | None) for item in channels
    ):
        raise LvsglsError(
            f"channels={channels} is not valid: give a list such as 'channels=[lvs:lsc,hog:gls]'."
        )
    for item in channels:
        if isinstance(item, dict):
            yield with_targets(dotted(item))
        else:
            parts = (
                _split_channel(item)
                if isinstance(item, str)
                else item
                if isinstance(item, list | tuple)
                else [item]
            )
            if len(parts) > 2:
                raise LvsglsError(f"The channel {item} has more than a descriptor and an encoder.")
            yield dict(zip(("descriptor", "encoder"), parts, strict=False))


def _split_channel(text: str) -> list[str]:
    """A word that has a dot in it is a file or a module, and takes the next one as its name."""
    parts: list[str] = []
    for word in text.split(":"):
        if parts and "." in parts[-1] and ":" not in parts[-1]:
            parts[-1] += f":{word}"
        else:
            parts.append(word)
    return parts
