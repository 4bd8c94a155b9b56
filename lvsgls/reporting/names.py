"""What settings, their values and metrics are called, and in which order they come."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from lvsgls.core.arrays import Array
from lvsgls.reporting.axes import describe, identifying, ranks, settings_rows
from lvsgls.reporting.columns import FINGERPRINT, cell_value
from lvsgls.reporting.options import Renames, items_in, renames_in
from lvsgls.reporting.titles import TARGET, declared, part_class, part_kind
from lvsgls.studies.metrics import Metric
from lvsgls.studies.naming import GROUPS, Settings, combine, typed

_WORDS = {"true": "Yes", "false": "No", "null": "None"}
_PLACES = ("dataset.root", "dataset.test_root", "dataset.table")
_VAGUE_FOLDERS = {"data", "dataset", "images", "imgs", "labels", "metadata", "train", "test", "val", "all"}


class Names:
    """Everything as it is typed, which suits a terminal and error messages."""

    def setting(self, key: str) -> str:
        return key

    def value(self, key: str, row: Settings) -> str:
        return typed(row[key])

    def metric(self, metric: Metric) -> str:
        return metric.label

    def describe(self, row: Settings, keys: Iterable[str], leads: bool = True) -> str:
        """Those of these settings that apply to the row. Only a text that `leads` starts with a capital."""
        return describe({key: row[key] for key in keys if key in row})

    def shown_as(self, key: str) -> str:
        """The setting whose values' names already tell this one's."""
        return key

    def setting_place(self, key: str) -> int:
        """Settings that tie stay in the order of their columns."""
        return 0

    def value_place(self, key: str, row: Settings) -> int:
        """Values that tie stay in their natural order."""
        return 0


class ReadableNames(Names):
    """The user's names, or else those that the results' settings declare, or else ones made from the keys."""

    def __init__(
        self, results: pd.DataFrame, names: Renames | None = None, order: Sequence[str] | None = None
    ) -> None:
        self._results, self._renames = results, renames_in(names or {})
        self._order = {item: place for place, item in enumerate(dict.fromkeys(items_in(order)))}
        self._used: set[str] = set()
        self._titles: dict[str, str] = {}
        self._stored: dict[str, str] = {}  # what users' own parts declared when they ran
        for text in results.get("data.titles", pd.Series()).dropna().unique():
            with suppress(ValueError, TypeError, AttributeError):
                self._stored |= {key: str(title) for key, title in json.loads(text).items()}

    def unused(self) -> list[str]:
        """The entries of `names` and `order` that nothing has asked for."""
        return [item for item in dict.fromkeys([*self._renames, *self._order]) if item not in self._used]

    def _given(self, entries: Mapping[str, Any], *spellings: str) -> Any:
        found = next((spelling for spelling in spellings if spelling in entries), None)
        if found is None:
            return None
        self._used.add(found)
        return entries[found]

    def setting(self, key: str) -> str:
        if (given := self._given(self._renames, key)) is not None:
            return given
        title = self._title(key)
        if any(self._title(other) == title for other in self._varying if other != key):
            steps = [step for step in key.split(".")[:-1] if step not in ("channels", "dataset")]
            owner = " ".join(step for step in steps if not step.isdecimal())
            title = from_key(f"{owner} {in_sentence(title)}") if owner else title
        return title

    def _title(self, key: str) -> str:
        if key not in self._titles:
            found = (declared(key, row) for row in self._kinds if key in row)
            titles = dict.fromkeys(one.title for one in found if one)
            title = self._stored.get(key) or " / ".join(titles) or from_key(key.rpartition(".")[2])
            if channel := re.match(r"channels\.(\d+)\.", key):
                title = f"Channel {int(channel[1]) + 1} {in_sentence(title)}"
            self._titles[key] = title
        return self._titles[key]

    @cached_property
    def _kinds(self) -> list[dict[str, Any]]:
        """A row for each combination of parts and of settings that apply."""
        settings = self._results[identifying(self._results)]
        parts = settings[[key for key in settings if part_kind(key)]].add_prefix("part ")
        return settings_rows(self._results[~pd.concat([settings.notna(), parts], axis=1).duplicated().values])

    @cached_property
    def _varying(self) -> list[str]:
        keys = (key for key in identifying(self._results) if self.shown_as(key) == key)
        return [key for key in keys if self._results[key].nunique() > 1]

    def value(self, key: str, row: Settings) -> str:
        if key == "dataset" and row[key] == "folder" and row.get("dataset.root", "null") != "null":
            short = self.value("dataset.root", row)
            return self._given(self._renames, f"dataset={short}", short) or short
        text = typed(row[key])
        if (given := self._given(self._renames, f"{key}={text}", text)) is not None:
            return given
        if f"{key}={text}" in self._stored:
            return self._stored[f"{key}={text}"]
        if key not in self._results:  # a class, or a value in one of the data's own columns
            return f"{float(text):.4g}" if re.fullmatch(r"-?\d{1,2}\.\d{10,}", text) else text
        if key == "label":
            return text
        if key in (FINGERPRINT, "revision"):
            return text[:8]
        if key in _PLACES and text != "null":
            return _short_path(text, self._paths[key])
        if key == "select":
            return ", ".join(map(self.setting, text.split(",")))
        if options := re.fullmatch(r"choice\((.*)\)", text):
            each = (self.value(key, {**row, key: cell_value(key, one)}) for one in items_in(options[1]))
            return f"best of {', '.join(each)}"
        if kind := part_kind(key):
            return self._part(kind, key, row)
        about = declared(key, row)
        known = {typed(value): title for value, title in about.values.items()} if about else {}
        return known.get(text) or _plain(text, is_ours=bool(about) and not key.startswith("dataset."))

    @cached_property
    def _paths(self) -> dict[str, list[str]]:
        return {
            key: [*map(str, column.dropna().unique())]
            for key, column in self._results.items()
            if key in _PLACES
        }

    def _part(self, kind: str, key: str, row: Settings) -> str:
        name = str(row[key])
        if "+" in name and f"channels.0.{key}" in row:
            channels = (f"channels.{index}.{key}" for index in range(name.count("+") + 1))
            each = [self.value(channel, row) for channel in channels if channel in row]
            return each[0] if kind == "encoder" and len(set(each)) == 1 else " + ".join(each)
        for column in (key + TARGET, f"{key}.function")[: 1 + (name == "custom")]:
            if code := row.get(column):
                place, _, function = str(code).rpartition(":")
                own = function if name == "custom" else name
                places = (str(other).rpartition(":") for other in self._results[column].dropna().unique())
                namesakes = [other for other, _, same in places if same == function]
                own += f" ({_short_path(place, namesakes)})" if len(namesakes) > 1 else ""
                return self._given(self._renames, own) or own
        return getattr(part_class(kind, name), "title", "") or name

    def metric(self, metric: Metric) -> str:
        given = self._given(self._renames, metric.name)
        return given or (from_key(metric.label) if metric.title == metric.name else metric.label)

    def phrase(self, key: str, row: Settings) -> str:
        """A value with as much of its setting's name as it needs to stand alone."""
        value, text = self.value(key, row), typed(row[key])
        if key in (*GROUPS, "label", "study") or text.startswith("{") or f"{key}={text}" in self._renames:
            return value
        title = self.setting(key)
        if text in ("true", "false"):
            return title if text == "true" else f"No {in_sentence(title)}"
        if re.search(r"(^| )\w$", title):  # it ends in its symbol
            return f"{title} = {value}"
        if value.isdecimal() and (things := title.removeprefix("Number of ")) != title:
            return f"{value} {things.removesuffix('s') if value == '1' else things}"
        return f"{title} {value}" if re.fullmatch(r"[-\d.e]+|\w", value) else f"{title}: {value}"

    def describe(self, row: Settings, keys: Iterable[str], leads: bool = True) -> str:
        shown = [key for key in dict.fromkeys(map(self.shown_as, keys)) if key in row]
        parts = [key for key in shown if key in ("descriptor", "encoder")]
        phrases: list[str] = []
        for key in sorted(shown, key=lambda key: key not in (*GROUPS, "label")):
            if key in parts[:1]:
                phrases.append(" + ".join(self.value(part, row) for part in parts))
            elif key not in parts:
                phrase = self.phrase(key, row)
                is_name = key in (*GROUPS, "label") or phrase in self._renames.values()
                phrases.append(phrase if is_name or (leads and not phrases) else in_sentence(phrase))
        return ", ".join(phrases)

    def shown_as(self, key: str) -> str:
        owner, _, last = key.rpartition(".")
        is_told = key == "dataset.root" or (last in ("_target_", "function") and part_kind(owner))
        return owner if is_told and owner in self._results else key

    def setting_place(self, key: str) -> int:
        place = self._given(self._order, key)
        return len(self._order) + (key not in (*GROUPS, "label")) if place is None else place

    def value_place(self, key: str, row: Settings) -> int:
        texts = [typed(row[key]), self.value(key, row)]
        place = self._given(self._order, *(f"{key}={text}" for text in texts), *texts)
        fused = texts[0].count("+") if part_kind(key) else 0  # after the parts that it joins
        return len(self._order) + fused if place is None else place


class Shown:
    """Some rows' settings as they are shown: each one's text, and its place in their order (0: it does not apply)."""

    def __init__(self, names: Names, frame: pd.DataFrame, keys: Iterable[str]) -> None:
        self.names, self.rows = names, settings_rows(frame)
        self.keys = sorted(dict.fromkeys(map(names.shown_as, keys)), key=names.setting_place)
        self.texts = {
            key: [names.value(key, row) if key in row else None for row in self.rows] for key in self.keys
        }
        self.codes: dict[str, Array] = {}
        for key in self.keys:
            places = np.array(
                [1 + names.value_place(key, row) if key in row else 0 for row in self.rows], int
            )
            order = combine([places, ranks(frame[key]), ranks(pd.Series(self.texts[key], dtype=object))])
            self.codes[key] = np.where(places > 0, order + places.all(), 0)

    def groups(self, keys: Iterable[str]) -> Array:
        """0, 1, ... for the rows' distinct combinations of these settings, in order."""
        return combine([np.zeros(len(self.rows), int), *(self.codes[key] for key in keys)])

    def describe(self, row: int, keys: Iterable[str] | None = None, leads: bool = True) -> str:
        return self.names.describe(self.rows[row], self.keys if keys is None else keys, leads)


def from_key(key: str) -> str:
    """`n_estimators` as "Number of estimators"."""
    words = re.sub(r"^n_", "number of ", key).replace("_", " ").strip() or key
    return words[:1].upper() + words[1:]


def in_sentence(title: str) -> str:
    """Without its capital, unless it starts with a name such as PCA or RootSIFT."""
    return title[0].lower() + title[1:] if re.match(r"[A-Z][a-z]+\b", title) else title


def _plain(text: str, is_ours: bool) -> str:
    """A value that has no declared name."""
    if text.startswith(("[", "{")):
        with suppress(ValueError):
            return _spelled(json.loads(text)) or "None"
    if re.fullmatch(r".+:[\w.]+", text) and not text[-1].isdecimal():  # a user's function
        return text.rpartition(":")[2]
    if bounds := re.fullmatch(r".*interval\((.+?), ?(.+?)\)+", text):
        return f"best from {bounds[1]} to {bounds[2]}"
    return _WORDS.get(text) or (from_key(text) if is_ours else text)


def _spelled(value: Any, is_inner: bool = False) -> str:
    if isinstance(value, dict):
        text = ", ".join(
            f"{in_sentence(from_key(key))} {_spelled(item, True)}" for key, item in value.items()
        )
    elif isinstance(value, list):
        text = ", ".join(_spelled(item, True) for item in value)
    else:
        return typed(value)
    return f"({text})" if is_inner else text


def _short_path(path: str, others: Sequence[str]) -> str:
    """The fewest last steps of a path that say something, and that tell it from the others."""

    def steps(text: str) -> list[str]:
        own = [*PureWindowsPath(text).parts] or [text]  # it knows both separators
        own[-1] = re.sub(r"\.(csv|tsv|xlsx|txt|json|jsonl|py)$", "", own[-1])
        return own

    own, rest = steps(path), [steps(other) for other in others if other != path]
    for skipped in range(len(own)):
        end = len(own) - skipped
        if own[end - 1].lower() not in _VAGUE_FOLDERS or end <= 2:
            if all(own[end - 1] not in other[-1 - skipped :] for other in rest):
                return own[end - 1]
            break
    length = next((n for n in range(1, len(own)) if all(other[-n:] != own[-n:] for other in rest)), len(own))
    return "/".join(own[-length:]).lstrip("\\/")
