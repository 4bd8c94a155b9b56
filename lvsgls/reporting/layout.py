"""Where a figure shows each swept setting: along x, by colour and marker, or in panels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.reporting.options import names_in
from lvsgls.reporting.sweeps import Sweep
from lvsgls.studies.naming import GROUPS

FEW_SERIES = 8
_FEW_BASELINES = 4
_SELF_EXPLAINED = (*GROUPS, "label")


@dataclass(frozen=True)
class Levels:
    """The distinct combinations of some settings in a sweep, in the order in which they are shown."""

    keys: list[str]
    of: Array  # each configuration's level; -1 if it is not among them
    labels: list[str]
    numbers: Array  # each level's value; NaN where it is not a number
    title: str  # empty where the labels name their settings themselves

    @property
    def is_numeric(self) -> bool:
        numeric = np.isfinite(self.numbers)
        return bool(numeric.sum() >= max(2, (~numeric).sum() + 1)) and self.keys != ["seed"]

    @property
    def legend_title(self) -> str:
        return "" if set(self.keys) <= set(_SELF_EXPLAINED) else self.title


@dataclass(frozen=True)
class Panel:
    title: str
    members: Array  # its configurations. One that lacks a panel's setting is in all that it otherwise fits


@dataclass(frozen=True)
class Layout:
    x: Levels
    hue: Levels
    baselines: Levels  # the configurations to which `x` does not apply
    panel_keys: list[str]
    panels: list[Panel]


def levels(sweep: Sweep, keys: Sequence[str], among: Array | None = None) -> Levels:
    shown = sweep.shown
    among = np.ones(len(shown.rows), bool) if among is None else among
    of = np.full(len(among), -1)
    _, firsts, of[among] = np.unique(shown.groups(keys)[among], return_index=True, return_inverse=True)
    firsts = np.flatnonzero(among)[firsts]
    if len(keys) == 1 and shown.codes[keys[0]][among].all():
        values = [shown.rows[first][keys[0]] for first in firsts]
        numbers = np.array([value if type(value) in (int, float) else np.nan for value in values], float)
        labels = [shown.texts[keys[0]][first] or "" for first in firsts]
        return Levels(list(keys), of, labels, numbers, sweep.names.setting(keys[0]))
    labels = [shown.describe(first, [key for key in shown.keys if key in keys]) for first in firsts]
    return Levels(list(keys), of, labels, np.full(len(firsts), np.nan), "")


def choose_layout(
    sweep: Sweep,
    x: str | None = None,
    hue: str | None = None,
    panel: str | None = None,
    most_panels: int = 1000,
) -> Layout:
    """Give each swept setting a place: numbers along x, data sets in panels.

    Settings join the series rather than make over `most_panels`; with 0 there is one panel, whatever it holds.
    """
    shown = sweep.shown
    asked = [key for given in (x, hue, panel) for key in names_in(given)]
    if len(set(asked)) < len(asked):
        raise LvsglsError("x, hue and panel must name different settings.")
    xs, hues, panels = (
        [key for key in dict.fromkeys(map(sweep.names.shown_as, names_in(given))) if key in shown.keys]
        for given in (x, hue, panel)
    )
    xs = (
        xs
        or _best_x(sweep, [key for key in shown.keys if key not in (*hues, *panels)])
        or hues[:1]
        or panels[:1]
    )
    drawn = shown.codes[xs[0]] > 0 if xs else np.ones(len(shown.rows), bool)
    drawn |= not drawn.any()

    def count(keys: Sequence[str]) -> int:
        return len(np.unique(shown.groups(keys)[drawn]))

    rest = [key for key in shown.keys if key not in xs and (count([key]) > 1 or key in sweep.data_keys)]
    hues, fixed = [key for key in hues if key in rest], {*panels, *sweep.data_keys}
    if not hues and (free := [key for key in rest if key not in fixed]):
        hues = [max(free, key=lambda key: (count([key]) <= FEW_SERIES, key == "encoder", count([key])))]
    for key in rest:
        if not (applies := shown.codes[key][drawn] > 0).all():
            # Those that lack it are named by the setting that decides whether it applies.
            deciding = (
                one
                for one in (*xs, *hues, *rest)
                if one != key and _decides(shown.codes[one][drawn], applies)
            )
            hues += [
                one
                for one in [next(deciding, key)]
                if one not in (*xs, *hues) and (one == key or one not in fixed)
            ]
            if key not in (*hues, *fixed) and count([*hues, key]) <= FEW_SERIES:
                hues.append(key)
    for key in rest:
        is_crowded = count([one for one in rest if one not in hues]) > most_panels
        if key not in hues and (
            not most_panels or (key not in fixed and is_crowded and count([*hues, key]) <= FEW_SERIES)
        ):
            hues.append(key)
    hues = [key for key in shown.keys if key in hues]
    keys = sorted((key for key in rest if key not in hues), key=lambda key: key in panels)
    found, matched = _panels(sweep, keys, drawn)
    named = [key for key in shown.keys if key not in matched and key not in xs]
    series = levels(sweep, hues, drawn)
    if not drawn.all():  # a legend's title would seem to cover the baselines too
        series = _self_explained(sweep, series)
    baselines = _self_explained(sweep, levels(sweep, named, ~drawn))
    return Layout(levels(sweep, xs, drawn), series, baselines, keys, found)


def _best_x(sweep: Sweep, free: Sequence[str]) -> list[str]:
    def merit(key: str) -> tuple[bool, bool, bool, int]:
        applies = sweep.shown.codes[key] > 0
        own, lacking = levels(sweep, [key], applies), int((~applies).sum())
        has_few_baselines = lacking <= max(
            _FEW_BASELINES * int(sweep.data_sets.max() + 1), int(applies.sum()) / 2
        )
        return (
            key not in sweep.data_keys,
            has_few_baselines,
            own.is_numeric and len(own.labels) > 2,
            len(own.labels),
        )

    return [max(free, key=merit)] if free else []


def _decides(codes: Array, applies: Array) -> bool:
    return not set(codes[applies]) & set(codes[~applies])


def _self_explained(sweep: Sweep, found: Levels) -> Levels:
    """With labels that need no title."""
    firsts = [int(np.argmax(found.of == level)) for level in range(len(found.labels))]
    keys = found.keys or GROUPS[1:3]
    labels = [sweep.shown.describe(first, keys) or sweep.describe(first) for first in firsts]
    return replace(found, labels=labels, title="")


def _panels(sweep: Sweep, keys: Sequence[str], drawn: Array) -> tuple[list[Panel], list[str]]:
    """The panels, and those of their settings that place every baseline too."""
    codes = np.column_stack([np.ones(len(drawn), int), *(sweep.shown.codes[key] for key in keys)])
    matched = list(keys)
    for column, key in zip(codes.T[1:], keys, strict=True):
        if key not in sweep.data_keys and (foreign := ~np.isin(column, [0, *column[drawn]])).any():
            column[foreign] = 0  # as when the baseline is another descriptor than any panel's
            matched.remove(key)
    kinds, firsts, of = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    fits = ((kinds[:, None] == kinds) | (kinds[:, None] == 0)).all(axis=2)  # [kind, panel]
    panels = [
        Panel(sweep.shown.describe(firsts[kind], keys), np.flatnonzero(fits[of.ravel(), kind]))
        for kind in np.flatnonzero(fits.sum(axis=1) == 1)
    ]
    return panels, matched
