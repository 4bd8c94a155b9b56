"""The training and test images of a trial: one split, or one for each fold."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.data.folds import given_folds, group_folds, stratified_folds
from lvsgls.data.listing import counted, some
from lvsgls.data.lots import Salt, class_sizes, first, lots, quotas, shortages, unit_keys
from lvsgls.data.usable import (
    TEST,
    TRAIN,
    VALIDATION,
    distinct_images,
    given_sides,
    leaked_images,
    pictures,
    units,
)

if TYPE_CHECKING:
    from lvsgls.data.dataset import Dataset
    from lvsgls.data.settings import DatasetSettings

__all__ = ["Split", "distinct_images", "has_folds", "split_notes", "splits", "units"]

_USUAL_TRAIN = {"demo": 0.5, "scene15": 100, "caltech101": 30, "folder": 0.7}
_GROUP_ATTEMPTS = 50
_MANY_COPIES = 20  # more copies of one picture than this may not be most of a class


class Split(NamedTuple):
    """Sorted indices into a data set. No picture, nor a copy of it, is on two sides."""

    train: Array
    test: Array
    fold: int | str | None = None  # its number from 0, or the name of the left-out group or given fold
    validation: Array = np.empty(0, np.int64)  # the given validation images


def splits(dataset: Dataset, settings: DatasetSettings, seed: int, trial: int) -> list[Split]:
    """One split, or one for each fold. Of byte-identical images one is used; a group stays on one side."""
    usable, salt = distinct_images(dataset), (int(seed), int(trial))
    drawn = usable[np.argsort(lots(dataset.keys[usable], *salt))]
    if has_folds(dataset, settings):
        return _from_folds(dataset, settings, drawn, salt)
    drawn = drawn[~leaked_images(dataset)[drawn]]
    sides = given_sides(dataset)[drawn]
    if dataset.given_split is None:
        train, test = _at_random(dataset, settings, drawn[sides == TRAIN], salt)
    else:
        train, test = _from_given(dataset, settings, drawn[sides == TRAIN], drawn[sides == TEST])
    return [Split(np.sort(train), np.sort(test), None, np.sort(drawn[sides == VALIDATION]))]


def has_folds(dataset: Dataset, settings: DatasetSettings) -> bool:
    """Whether a trial is made of folds, drawn or given."""
    return settings.folds is not None or dataset.given_folds is not None


def split_notes(dataset: Dataset, settings: DatasetSettings) -> list[str]:
    """Sentences on the images that the splits leave out, and on a given split or folds that they replace."""
    sides, notes = given_sides(dataset), []
    if not has_folds(dataset, settings):
        leaked = sides[leaked_images(dataset)]
        for side, noun, earlier in (
            (TEST, "test", "training"),
            (VALIDATION, "validation", "training or test"),
        ):
            if count := int((leaked == side).sum()):
                notes.append(
                    f"Left out {counted(count, f'{noun} image')} with a copy among the {earlier} images."
                )
        return notes
    if sides.any():
        notes.append("The folds replace the given split: the images of all its sides are pooled.")
    if dataset.given_folds is not None:
        if settings.folds is not None:
            notes.append(f"dataset.folds={settings.folds} replaces the data's own folds.")
        elif count := int((dataset.given_folds == "").sum()):
            notes.append(f"Left out {counted(count, 'image')} in no fold.")
    if settings.test is not None:
        notes.append(
            f"dataset.test={settings.test} limits each fold's test images. Set it to null to test all."
        )
    return notes


def _from_folds(dataset: Dataset, settings: DatasetSettings, drawn: Array, salt: Salt) -> list[Split]:
    """Folds that are not drawn may part the copies of a picture; those of a test image then do not train."""
    names: list[Any]
    if isinstance(settings.folds, int):
        _check_copies(dataset, drawn)
        folds = stratified_folds(dataset, drawn, units(dataset), settings.folds, salt)
        names = list(range(settings.folds))
    else:
        folds, names = (group_folds if settings.folds else given_folds)(dataset, drawn)
    picture, sides = pictures(dataset)[drawn], []
    for number, name in enumerate(names):
        tested = folds == number
        train = drawn[(folds >= 0) & ~np.isin(picture, picture[tested])]
        if np.count_nonzero(class_sizes(dataset, train)) < 2:
            raise LvsglsError(
                f"Fold {name!r} leaves fewer than two classes to train on. Each class needs images in "
                "several folds, so in several groups if there are groups."
            )
        sides.append((train, drawn[tested]))
    sizes = np.array([class_sizes(dataset, train) for train, _ in sides])
    if not any(held[dataset.labels[test]].any() for held, (_, test) in zip(sizes, sides, strict=True)):
        raise LvsglsError(
            "Each class lies in one fold alone, so none is ever trained on when it is tested. Check that the "
            "groups or folds are not the classes."
        )
    if isinstance(settings.train, int):
        least = np.where(sizes > 0, sizes, len(dataset)).min(axis=0)
        if (short := sizes.any(axis=0) & (least < settings.train)).any():
            raise LvsglsError(
                f"In one of the folds, {shortages(dataset, least, short, 'training image')}. "
                f"Set dataset.train to {least.min()} or less, or to null."
            )
    return [
        Split(
            np.sort(_part(dataset, train, settings.train)), np.sort(_part(dataset, test, settings.test)), name
        )
        for name, (train, test) in zip(names, sides, strict=True)
    ]


def _part(dataset: Dataset, side: Array, amount: int | float | None) -> Array:
    """The first images of each class of one side: a count, a fraction or all."""
    return side if amount is None else first(dataset, side, quotas(amount, class_sizes(dataset, side)))


def _from_given(
    dataset: Dataset, settings: DatasetSettings, train: Array, test: Array
) -> tuple[Array, Array]:
    """`settings.train` and `.test` draw from their own sides of a given split."""
    sizes = class_sizes(dataset, train)
    if (short := sizes < np.maximum(1, quotas(settings.train, sizes))).any():
        advice = "Add training images or remove the class"
        if sizes.min():
            advice = f"Set dataset.train to {sizes.min()} or less, or to null"
        raise LvsglsError(
            f"In the given split, {shortages(dataset, sizes, short, 'training image')}. {advice}."
        )
    if not len(test):
        raise LvsglsError("Every given test image is a copy of a training image. Add other test images.")
    return _part(dataset, train, settings.train), _part(dataset, test, settings.test)


def _at_random(dataset: Dataset, settings: DatasetSettings, drawn: Array, salt: Salt) -> tuple[Array, Array]:
    amount = settings.train
    if amount is None:
        amount = 1 - settings.test if settings.test and settings.test < 1 else _USUAL_TRAIN[settings.name]
    sizes = class_sizes(dataset, drawn)
    quota = quotas(amount, sizes)
    if amount < 1:
        quota = np.maximum(1, np.minimum(quota, sizes - 1))
    if (short := sizes <= quota).any():
        advice = "Add images or remove the class"
        if sizes.min() > 1:
            advice = f"Set dataset.train to {sizes.min() - 1} or less, or to a fraction such as 0.5"
        if settings.name == "demo":
            advice = "Lower dataset.train or raise dataset.per_class"
        raise LvsglsError(
            f"dataset.train={amount:g} needs {quota[short].max() + 1} images in each class, to leave one "
            f"for testing, but {shortages(dataset, sizes, short, 'image')}. {advice}."
        )
    _check_copies(dataset, drawn)
    if (unit := units(dataset)) is None:
        side = train = first(dataset, drawn, quota)
    else:
        nested = None
        if dataset.groups is None:
            nested = _training_pictures(dataset, drawn, unit, quota, amount, salt)
        side = _training_groups(dataset, drawn, unit, quota, amount, salt) if nested is None else nested
        train = side if amount < 1 else first(dataset, side, quota)
    return train, first(dataset, drawn[~np.isin(drawn, side)], quotas(settings.test, sizes))


def _check_copies(dataset: Dataset, drawn: Array) -> None:
    """Refuse a class that is all or mostly one picture: a score on it would be a score on that picture."""
    if dataset.copies is None:
        return
    picture, labels, sizes = pictures(dataset)[drawn], dataset.labels[drawn], class_sizes(dataset, drawn)
    _, kind, counts = np.unique(picture * len(sizes) + labels, return_inverse=True, return_counts=True)
    copies, size = counts[kind], sizes[labels]
    if (swamping := ((copies == size) & (size > 1)) | (copies > np.maximum(_MANY_COPIES, size / 2))).any():
        label = labels[swamping].min()
        names = sorted(dataset.sources[index].name for index in drawn[swamping & (labels == label)])
        raise LvsglsError(
            f"{len(names):,} of the {sizes[label]:,} images of class {dataset.classes[label]!r} are copies of "
            f"one picture: {some(names, 3)}. Copies stay on one side, so the class cannot be split fairly. "
            "Remove copies or add other pictures. If they are not copies, set dataset.find_copies=false."
        )


def _training_pictures(
    dataset: Dataset, drawn: Array, unit: Array, quota: Array, amount: int | float, salt: Salt
) -> Array | None:
    """The images of the first pictures that fill each class's quota; None if these lots leave too few.

    The copies of a picture share one lot, so all other images keep their order and the sides still nest.
    Each class's last picture is kept for testing.
    """
    keys, unit_of = unit_keys(dataset.keys[drawn], unit[drawn])
    drawn = drawn[np.argsort(lots(keys, *salt)[unit_of], kind="stable")]
    last = first(dataset, drawn[::-1], np.ones_like(quota))
    train = first(dataset, drawn[~np.isin(unit[drawn], unit[last])], quota)
    if (class_sizes(dataset, train) < (1 if amount < 1 else quota)).any():
        return None
    return drawn[np.isin(unit[drawn], unit[train])]


def _training_groups(
    dataset: Dataset, drawn: Array, unit: Array, quota: Array, amount: int | float, salt: Salt
) -> Array:
    """The drawn images of whole groups that hold each class's count, or about its fraction.

    Every class keeps a test image. Groups may span classes, which makes an exact answer a knapsack problem,
    so groups are taken greedily in a random order, and in another if that fails.
    """
    keys, group_of = unit_keys(dataset.keys[drawn], unit[drawn])
    holdings: list[Counter[int]] = [Counter() for _ in keys]
    for group, label in zip(group_of.tolist(), dataset.labels[drawn].tolist(), strict=True):
        holdings[group][label] += 1
    sizes, wanted = class_sizes(dataset, drawn).tolist(), quota.tolist()
    least = [1] * len(sizes) if amount < 1 else wanted
    for attempt in range(_GROUP_ATTEMPTS):
        taken, trains = [0] * len(sizes), np.zeros(len(keys), bool)
        for group in np.argsort(lots(keys, *salt, attempt)).tolist():
            held = holdings[group].items()
            needed = any(taken[c] < least[c] for c, _ in held)
            nearer = sum(abs(wanted[c] - taken[c]) - abs(wanted[c] - taken[c] - n) for c, n in held) > 0
            if (needed or nearer) and all(taken[c] + n < sizes[c] for c, n in held):
                trains[group] = True
                for label, count in held:
                    taken[label] += count
        if not (short := np.less(taken, least)).any():
            return drawn[trains[group_of]]
    label = int(short.argmax())
    spread = sum(label in held for held in holdings)
    noun = "picture" if dataset.groups is None else "group"
    raise LvsglsError(
        f"Found no split of whole {noun}s for dataset.train={amount:g}: class {dataset.classes[label]!r} has "
        f"{counted(sizes[label], 'image')} in {counted(spread, noun)}, and needs a {noun} on each side. "
        + ("" if unit is dataset.groups else f"The copies of a picture count as one {noun}. ")
        + ("Lower dataset.train." if amount > 1 and spread > 1 else f"Add {noun}s or remove the class.")
    )
