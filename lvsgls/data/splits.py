"""Training and test images for a trial.

Each image draws a lot from the seed, the trial and its own content, and the lowest lots of a class train. So
names and order play no part, a smaller training set is a subset of a larger one, and adding or editing one
image moves at most one other across the split.
"""

from collections import Counter, defaultdict

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError
from lvsgls.data.dataset import Dataset, DatasetSettings
from lvsgls.data.listing import counted, some

_USUAL_TRAIN = {"demo": 0.5, "scene15": 100, "caltech101": 30, "folder": 0.7}
_GROUP_ATTEMPTS = 50


def split(dataset: Dataset, settings: DatasetSettings, seed: int, trial: int) -> tuple[Array, Array]:
    """Sorted (training, test) indices. Of byte-identical images one is used; a group stays on one side."""
    usable = distinct_images(dataset)
    drawn = usable[np.argsort(_lots(dataset.keys[usable], int(seed), int(trial)))]
    if dataset.given_split is not None:
        train, test = _from_given(
            dataset, settings, drawn[~dataset.given_split[drawn]], drawn[dataset.given_split[drawn]]
        )
    else:
        train, test = _at_random(dataset, settings, drawn, (int(seed), int(trial)))
    return np.sort(train), np.sort(test)


def distinct_images(dataset: Dataset) -> Array:
    """The sorted indices of one copy of each image; in a given split, a training copy if there is one.

    An image that several classes hold goes to the one that has the fewest so far.
    """
    _, content, copies = np.unique(dataset.keys, return_inverse=True, return_counts=True)
    keep = copies[content] == 1
    sizes = _sizes(dataset, np.flatnonzero(keep)).tolist()
    labels = dataset.labels.tolist()
    tested = [False] * len(labels) if dataset.given_split is None else dataset.given_split.tolist()
    twins = defaultdict(list)
    for index in np.flatnonzero(~keep).tolist():
        twins[content[index]].append(index)
    for _, indices in sorted(twins.items()):
        kept = min(indices, key=lambda index: (tested[index], sizes[labels[index]], labels[index]))
        keep[kept] = True
        sizes[labels[kept]] += 1
    return np.flatnonzero(keep)


def _lots(keys: Array, *salt: int) -> Array:
    """A seeded one-to-one scramble of uint64 keys (SplitMix64's finaliser), the same in any NumPy."""
    lots = keys ^ np.uint64(int(digest_values(*salt)[:16], 16))
    lots = (lots ^ (lots >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    lots = (lots ^ (lots >> 27)) * np.uint64(0x94D049BB133111EB)
    return lots ^ (lots >> 31)


def _sizes(dataset: Dataset, indices: Array) -> Array:
    return np.bincount(dataset.labels[indices], minlength=len(dataset.classes))


def _quota(amount: int | float | None, sizes: Array) -> Array:
    """The images that a count, a fraction or None (all) asks of each class."""
    if amount is None:
        return sizes
    if amount < 1:
        return np.maximum(1, (amount * sizes + 0.5).astype(np.int64))
    return np.full_like(sizes, min(amount, 2**62))


def _first(dataset: Dataset, drawn: Array, quota: Array) -> Array:
    """The first `quota[c]` of the drawn images of each class c."""
    by_class = drawn[np.argsort(dataset.labels[drawn], kind="stable")]
    labels = dataset.labels[by_class]
    return by_class[np.arange(len(labels)) - np.searchsorted(labels, labels) < quota[labels]]


def _shortages(dataset: Dataset, sizes: Array, short: Array, noun: str) -> str:
    """The classes that are `short`, smallest first, with their counts."""
    labels = sorted(np.flatnonzero(short), key=lambda label: sizes[label])
    note = " (byte-identical images count once)" if dataset.summary["duplicates"] else ""
    return some([f"class {dataset.classes[c]!r} has {counted(sizes[c], noun)}" for c in labels]) + note


def _from_given(
    dataset: Dataset, settings: DatasetSettings, train: Array, test: Array
) -> tuple[Array, Array]:
    """`settings.train` and `.test` draw from their own sides of a given split."""
    sizes = _sizes(dataset, train)
    quota = np.maximum(1, _quota(settings.train, sizes))
    if (short := sizes < quota).any():
        advice = "Add training images or remove the class"
        if sizes.min():
            advice = f"Set dataset.train to {sizes.min()} or less, or to null"
        raise LvsglsError(
            f"In the given split, {_shortages(dataset, sizes, short, 'training image')}. {advice}."
        )
    if not len(test):
        raise LvsglsError("Every given test image is a copy of a training image. Add other test images.")
    return _first(dataset, train, quota), _first(dataset, test, _quota(settings.test, _sizes(dataset, test)))


def _at_random(
    dataset: Dataset, settings: DatasetSettings, drawn: Array, salt: tuple[int, int]
) -> tuple[Array, Array]:
    amount = settings.train
    if amount is None:
        amount = 1 - settings.test if settings.test and settings.test < 1 else _USUAL_TRAIN[settings.name]
    sizes = _sizes(dataset, drawn)
    quota = _quota(amount, sizes)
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
            f"for testing, but {_shortages(dataset, sizes, short, 'image')}. {advice}."
        )
    if dataset.groups is None:
        side = train = _first(dataset, drawn, quota)
    else:
        side = _training_groups(dataset, drawn, quota, amount, salt)
        train = side if amount < 1 else _first(dataset, side, quota)
    return train, _first(dataset, drawn[~np.isin(drawn, side)], _quota(settings.test, sizes))


def _training_groups(
    dataset: Dataset, drawn: Array, quota: Array, amount: int | float, salt: tuple[int, int]
) -> Array:
    """The drawn images of whole groups that hold each class's count, or about its fraction.

    Every class keeps a test image. Groups may span classes, which makes an exact answer a knapsack problem,
    so groups are taken greedily in a random order, and in another if that fails.
    """
    assert dataset.groups is not None
    _, group_of = np.unique(dataset.groups[drawn], return_inverse=True)
    keys = np.zeros(group_of.max() + 1, np.uint64)
    np.add.at(keys, group_of, dataset.keys[drawn])
    holdings: list[Counter[int]] = [Counter() for _ in keys]
    for group, label in zip(group_of.tolist(), dataset.labels[drawn].tolist(), strict=True):
        holdings[group][label] += 1
    sizes, wanted = _sizes(dataset, drawn).tolist(), quota.tolist()
    least = [1] * len(sizes) if amount < 1 else wanted
    for attempt in range(_GROUP_ATTEMPTS):
        taken, trains = [0] * len(sizes), np.zeros(len(keys), bool)
        for group in np.argsort(_lots(keys, *salt, attempt)).tolist():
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
    raise LvsglsError(
        f"Found no split of whole groups for dataset.train={amount:g}: class {dataset.classes[label]!r} has "
        f"{counted(sizes[label], 'image')} in {counted(spread, 'group')}, and needs a group on each side. "
        + ("Lower dataset.train." if amount > 1 and spread > 1 else "Add groups or remove the class.")
    )
