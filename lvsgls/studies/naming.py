"""Telling configurations apart by as few settings as possible, and spelling settings as they are typed."""

import json
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from lvsgls.core.arrays import Array

Settings = Mapping[str, Any]

GROUPS = ("dataset", "descriptor", "encoder", "classifier")
INNER_DESCRIPTORS = ("base", "first", "second")  # the settings that hold another descriptor
INNER_PARTS = (*INNER_DESCRIPTORS, "metric")


def typed(value: Any) -> str:
    """A setting's value as it is typed."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if value is None or isinstance(value, list | tuple | dict):
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=str)
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def configuration_names(rows: Sequence[Settings]) -> list[str]:
    """For each configuration, its components and the few settings that tell it from the others."""
    columns = {
        name: [typed(row[name]) if row.get(name, "") != "" else None for row in rows]
        for name in {name: None for row in rows for name in row}
    }
    telling = telling_apart({name: _codes(values) for name, values in columns.items()})
    shown = [name for name in dict.fromkeys([*GROUPS, *telling]) if name in columns]
    return [
        " ".join(f"{name}={columns[name][row]}" for name in shown if columns[name][row] is not None)
        for row in range(len(rows))
    ]


def telling_apart(
    codes: Mapping[str, Array], first: Iterable[str] = (), then: Iterable[str] = ()
) -> list[str]:
    """A small set of settings that tells all rows apart. A setting's codes are 0 where it does not apply.

    Many settings vary only because their defaults follow from others. So after `first`, the label and the
    names of the parts, inner ones too, are tried. Then come those in `then`, then whichever setting separates most.
    """
    varying = [name for name, column in codes.items() if len(column) and np.ptp(column)]

    def count(names: list[str]) -> int:
        return int(combine(codes[name] for name in names).max(initial=0)) + 1

    chosen = [name for name in dict.fromkeys(["dataset", *first]) if name in varying]
    inner = [name for name in varying if "descriptor." in name and name.rpartition(".")[2] in INNER_PARTS]
    for name in ("study", "label", *GROUPS, *inner):
        if name in varying and count([*chosen, name]) > count(chosen):
            chosen.append(name)
    chosen += [name for name in then if name in varying]
    kept, target = len(chosen), count(varying)
    # Of equally telling settings, the one that applies everywhere and lies least deep was likely typed.
    varying.sort(key=lambda name: (not codes[name].all(), name.count("."), name))
    while count(chosen) < target:
        so_far = combine(codes[name] for name in chosen)
        chosen.append(max(varying, key=lambda name: combine([so_far, codes[name]]).max()))
    for name in reversed(chosen[kept:]):
        if count([other for other in chosen if other != name]) == target:
            chosen.remove(name)
    return [name for name in codes if name in chosen]


def combine(codes: Iterable[Array]) -> Array:
    """0, 1, ... for the distinct combinations of some columns of codes, in their order."""
    combined: Array = np.zeros(1, int)
    for code in codes:
        combined = np.unique(combined * (code.max(initial=0) + 1) + code, return_inverse=True)[1]
    return combined


def _codes(values: Sequence[Hashable]) -> Array:
    numbers: dict[Hashable, int] = {None: 0}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], int)
