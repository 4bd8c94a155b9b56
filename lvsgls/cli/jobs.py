"""From one point of a sweep to a job: the named files of conf/, what they suggest, then what was typed."""

import os
from pathlib import Path
from typing import Any

from lvsgls.cli.configs import Configs, dotted
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.core.paths import expanded
from lvsgls.core.registry import named
from lvsgls.core.settings import setting_types
from lvsgls.data.dataset import DatasetSettings
from lvsgls.descriptors.base import Descriptor
from lvsgls.studies.job import Job, Part, RatioSettings, inner_prefix

Point = dict[str, Any]
_JOB_KEYS = ("study", "weights", "mirror", "seed", "label", "trials")
_FALLBACKS = {"descriptor": "hog", "encoder": "gls", "classifier": "lda"}  # for files that suggest none


class JobBuilder:
    """Builds jobs, and gathers in `known` the keys that at least one of them has, and in `used` their parts."""

    def __init__(self, configs: Configs, defaults: Point) -> None:
        self.configs, self.defaults = configs, defaults
        self.known = {*_JOB_KEYS, "channels", "ratio.images", "ratio.queries"}
        self.used: set[tuple[str, str]] = set()

    def build(self, point: Point, paper: dict[str, list[float]]) -> Job:
        """A key that this job's parts lack is passed over, so that one sweep can cover unlike parts."""
        point = self.defaults | point
        dataset, suggested = self._part("dataset", point["dataset"], "scenes", point)
        if dataset["root"] and isinstance(dataset["root"], str):
            dataset["root"] = os.path.abspath(expanded(dataset["root"]))  # noqa: PTH100
        settings = DatasetSettings(**dataset)
        entries = [{}] if point["channels"] is None else _channel_entries(point["channels"])
        channels = []
        for index, entry in enumerate(entries):
            prefix = f"channels.{index}."
            own = {key.removeprefix(prefix): value for key, value in point.items() if key.startswith(prefix)}
            names = {kind: entry[kind] for kind in ("descriptor", "encoder") if kind in entry}
            channel, hints = self._channel(entry | point | names | own, settings.subject, suggested)
            keys = dotted(channel).keys()
            if strangers := entry.keys() - keys:
                raise unknown_choice(f"key of channel {index}", min(strangers), keys)
            self.known |= {prefix + key for key in keys}
            channels.append(channel)
            suggested = {"classifier": hints["classifier"]} | suggested
        name = point.get("classifier") or suggested["classifier"]
        return Job(
            settings,
            channels,
            self._part("classifier", name, settings.subject, point)[0],
            ratio=RatioSettings(point["ratio.images"], point["ratio.queries"]),
            paper=dict(zip(("accuracy", "sd"), paper.get(settings.name, []), strict=False)),
            **{key: point[key] for key in _JOB_KEYS},
        )

    def _suggestions(self, group: str, name: Any) -> Point:
        return self.configs.option(group, name).get("suggests", {})

    def _channel(self, point: Point, subject: str, suggested: Point) -> tuple[dict[str, Part], Point]:
        """The descriptor and the encoder, and what they suggest for the rest."""
        names = {kind: point.get(kind) for kind in _FALLBACKS}
        if not (names["descriptor"] or names["encoder"]):
            names["descriptor"] = (
                "lvs"
                if point["study"] == "ratio"
                else self._suggestions("classifier", names["classifier"] or "svm").get("descriptor")
            )
        for kind, other in (("descriptor", "encoder"), ("encoder", "descriptor")):
            hint = names[other] and self._suggestions(other, names[other]).get(kind)
            names[kind] = names[kind] or hint or _FALLBACKS[kind]
        descriptor, hints = self._part("descriptor", names["descriptor"], subject, suggested | point)
        if hints.get("encoder") != names["encoder"]:  # they are settings for the encoder that it suggests
            hints = {}
        encoder, encoder_hints = self._part("encoder", names["encoder"], subject, suggested | hints | point)
        return {"descriptor": descriptor, "encoder": encoder}, _FALLBACKS | encoder_hints

    def _part(self, group: str, name: Any, subject: str, point: Point) -> tuple[Part, Point]:
        part = self.configs.option(group, name, subject)
        suggested = part.pop("suggests", {})
        self.used.add((group, name))
        for key, hint in setting_types(named(group, part["name"])).items() if group == "descriptor" else []:
            if hint is Descriptor:
                inner = self.configs.option(group, point.get(f"{group}.{key}", part[key]), subject)
                if Descriptor in setting_types(named(group, inner["name"])).values():
                    raise LvsglsError(
                        f"{group}.{key}={inner['name']} is itself built on others: choose a plain one."
                    )
                inner = {
                    inner_prefix(key) + name: inner[name]
                    for name in inner
                    if name not in ("name", "suggests")
                }
                part |= {name: value for name, value in inner.items() if name not in part}
        for key in part.keys() - {"name"}:
            self.known.add(f"{group}.{key}")
            value = point.get(f"{group}.{key}", part[key])
            is_real = isinstance(part[key], float) and type(value) is int and group != "dataset"
            part[key] = float(value) if is_real else value  # 1 and 1.0 are one setting
        self.known.add(group)
        for key in part:
            if key.endswith("function") and isinstance(part[key], str):
                part[key] = _anchored(part[key])
        return part, suggested


def _anchored(function: str) -> str:
    """A function's file by its absolute path, so that a job finds it from any folder."""
    place, _, name = function.rpartition(":")
    paths = [path for path in (expanded(place), Path(f"{place}.py")) if path.is_file()]
    return f"{paths[0].resolve()}:{name}" if paths else function


def _channel_entries(channels: Any) -> list[Point]:
    """Each of "lvs", "lvs:lsc" or a dictionary of settings, as settings."""
    if not (
        isinstance(channels, list) and channels and all(isinstance(item, str | dict) for item in channels)
    ):
        raise LvsglsError(
            f"channels={channels} is not valid: give a list such as 'channels=[lvs:lsc,hog:gls]'."
        )
    return [
        dotted(item)
        if isinstance(item, dict)
        else dict(zip(("descriptor", "encoder"), item.split(":", 1), strict=False))
        for item in channels
    ]
