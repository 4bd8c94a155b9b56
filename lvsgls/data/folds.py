"""The fold in which each image is tested: dealt by lot, by its group, or as the user gave it."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.data.listing import counted, some
from lvsgls.data.lots import Salt, class_sizes, lots, unit_keys

if TYPE_CHECKING:
    from lvsgls.data.dataset import Dataset

MAX_FOLDS = 1000


def stratified_folds(dataset: Dataset, drawn: Array, units: Array | None, count: int, salt: Salt) -> Array:
    """The fold of each drawn image. Units stay whole, and each class is spread as evenly as they allow.

    Larger units go first, each to the fold that has least of its classes; lone images then level the folds.
    """
    keys, unit_of = unit_keys(dataset.keys[drawn], drawn if units is None else units[drawn])
    if len(keys) < count:
        found = counted(len(keys), "different picture" if dataset.groups is None else "group")
        raise LvsglsError(
            f"dataset.folds={count} needs something to test in each fold, but the data has only {found}."
            + (f" Set dataset.folds to {len(keys)} or less." if len(keys) > 1 else "")
        )
    labels, sizes = dataset.labels[drawn], np.bincount(unit_of)
    weights = (len(drawn) / class_sizes(dataset, drawn)[labels]) ** 2  # evens out each class's shares
    folds = np.full(len(drawn), -1)
    held, totals = np.zeros((count, len(dataset.classes)), np.int64), np.zeros(count, np.int64)
    by_unit, ends = np.argsort(unit_of, kind="stable"), np.cumsum(sizes)
    # Strictly by size, units of unequal sizes would fall alike in every trial.
    order = np.argsort(-sizes * (1 + lots(keys, *salt) / 2.0**64), kind="stable")
    for unit in order[sizes[order] > 1].tolist():
        members = by_unit[ends[unit] - sizes[unit] : ends[unit]]
        crowding = (held[:, labels[members]] * weights[members]).sum(axis=1)
        folds[members] = fold = np.lexsort((totals, crowding.astype(np.float32)))[0]
        np.add.at(held[fold], labels[members], 1)
        totals[fold] += len(members)
    for label in np.unique(labels[folds < 0]):
        members = np.flatnonzero((labels == label) & (folds < 0))
        emptiest = np.argsort(totals, kind="stable")
        places = held[emptiest, label] + np.arange(len(members))[:, None]
        folds[members] = emptiest[np.argsort(places, axis=None, kind="stable")[: len(members)] % count]
        totals += np.bincount(folds[members], minlength=count)
    return folds


def group_folds(dataset: Dataset, drawn: Array) -> tuple[Array, list[str]]:
    """The fold of each drawn image when each group is one, and the folds' names."""
    if dataset.groups is None:
        raise LvsglsError(
            "dataset.folds=groups leaves out one group at a time, but the data has no groups. Name a column "
            "with dataset.group, put {group} in dataset.pattern, or set dataset.folds=5."
        )
    return _named_folds(_group_names(dataset, drawn), "dataset.folds=groups")


def given_folds(dataset: Dataset, drawn: Array) -> tuple[Array, list[str]]:
    """The user's own fold of each drawn image, -1 if it has none, and the folds' names."""
    assert dataset.given_folds is not None
    names = [str(name) for name in dataset.given_folds[drawn]]
    if dataset.groups is not None:
        places = {place for place in zip(_group_names(dataset, drawn), names, strict=True) if place[1]}
        if torn := sorted(group for group, count in Counter(g for g, _ in places).items() if count > 1):
            raise LvsglsError(
                f"The given folds put {counted(len(torn), 'group')} in more than one fold: {some(torn)}. "
                "Move each to one fold, or set dataset.folds=5 to draw folds that keep groups whole."
            )
    return _named_folds(names, "The fold column")


def _group_names(dataset: Dataset, drawn: Array) -> list[str]:
    """An image in no group is a group of one, named after the image."""
    names = dataset.columns.get("group", dataset.groups)
    assert names is not None
    return [str(names[index]) or dataset.sources[index].name for index in drawn.tolist()]


def _named_folds(names: list[str], origin: str) -> tuple[Array, list[str]]:
    ordered = sorted(set(names) - {""}, key=_natural_order)
    if not 2 <= len(ordered) <= MAX_FOLDS:
        raise LvsglsError(
            f"{origin} gives {counted(len(ordered), 'fold')}, but there must be 2 to {MAX_FOLDS:,}. "
            "Set dataset.folds=5 to draw five."
        )
    numbers = {name: number for number, name in enumerate(ordered)}
    return np.array([numbers.get(name, -1) for name in names]), ordered


def _natural_order(name: str) -> tuple[str, str]:
    """Puts "fold 2" before "fold 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name
