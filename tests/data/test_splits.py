import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lvsgls.core.errors import LvsglsError
from lvsgls.data.dataset import Dataset, DatasetSettings, load_dataset
from lvsgls.data.sources import Source
from lvsgls.data.splits import split


def made(labels, contents=None, **columns):
    contents = range(len(labels)) if contents is None else contents
    sources = [Source(np.full((1, 1), content)) for content in contents]
    classes = [f"c{label}" for label in range(max(labels) + 1)]
    return Dataset(sources, np.array(labels), classes, **{k: np.array(v) for k, v in columns.items()})


def drawn(dataset, seed=0, trial=0, **settings):
    return split(dataset, DatasetSettings("folder", **settings), seed, trial)


def sizes(dataset, sides):
    return [np.bincount(dataset.labels[side]).tolist() for side in sides]


UNEVEN = made([0] * 31 + [1] * 100)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"train": 30, "test": 50}, [[30, 30], [1, 50]]),
        ({"train": 1}, [[1, 1], [30, 99]]),
        ({}, [[22, 70], [9, 30]]),
        ({"test": 0.1}, [[28, 90], [3, 10]]),
        ({"train": 0.2, "test": 0.5}, [[6, 20], [16, 50]]),
        ({"train": 0.999}, [[30, 99], [1, 1]]),
        ({"train": 0.001}, [[1, 1], [30, 99]]),
    ],
)
def test_counts_and_fractions(settings, expected):
    train, test = drawn(UNEVEN, **settings)
    assert sizes(UNEVEN, (train, test)) == expected
    assert not set(train) & set(test)


def test_seeds_and_trials_differ_and_every_image_has_the_same_chance():
    trains = [drawn(UNEVEN, seed, trial, train=0.5)[0] for seed in range(20) for trial in range(20)]
    assert len(set(map(tuple, trains))) == 400
    assert abs(np.bincount(np.concatenate(trains)) / 400 - 0.5).max() < 0.1


def test_smaller_training_sets_are_nested():
    assert set(drawn(UNEVEN, train=5)[0]) < set(drawn(UNEVEN, train=15)[0])


@given(st.integers(0, 2**70), st.booleans())
def test_order_plays_no_part_and_copies_and_groups_never_straddle(seed, grouped):
    rng = np.random.default_rng(seed)
    labels, contents = np.arange(120) % 3, rng.integers(90, size=120)
    groups = contents % 17
    results = []
    for order in (np.arange(120), rng.permutation(120)):
        dataset = made(labels[order], contents[order], **({"groups": groups[order]} if grouped else {}))
        train, test = (order[side] for side in drawn(dataset, seed, train=6))
        assert np.bincount(labels[train]).tolist() == [6, 6, 6] and set(labels[test]) == {0, 1, 2}
        assert len({*contents[train], *contents[test]}) == len(train) + len(test)
        assert not (grouped and set(groups[train]) & set(groups[test]))
        results.append([set(zip(contents[side], labels[side], strict=True)) for side in (train, test)])
    assert results[0] == results[1]


def test_images_that_two_classes_hold_are_shared_out_evenly():
    dataset = made([0] * 10 + [1] * 10, [*range(10)] * 2)
    assert sizes(dataset, drawn(dataset, train=3)) == [[3, 3], [2, 2]]


@pytest.mark.parametrize("groups", [np.arange(60) // 3, np.arange(60) % 10])
def test_a_fraction_takes_whole_groups(groups):
    dataset = made([0] * 30 + [1] * 30, groups=groups)
    train, test = drawn(dataset, train=0.7)
    assert sizes(dataset, (train, test)) == [[21, 21], [9, 9]]
    assert not set(groups[train]) & set(groups[test])


def test_a_given_split_is_honoured_without_the_test_copies():
    tested = [False, False, True, True] * 2
    dataset = made([0] * 4 + [1] * 4, [0, 1, 2, 4, 4, 5, 5, 7], given_split=tested)
    assert [side.tolist() for side in drawn(dataset, trial=3)] == [[0, 1, 4, 5], [2, 7]]
    train, test = drawn(dataset, train=1)
    assert len(train) == 2 and set(train) < {0, 1, 4, 5} and test.tolist() == [2, 7]


@pytest.mark.parametrize(
    ("dataset", "train", "message"),
    [
        (UNEVEN, 31, "class 'c0' has 31 images. Set dataset.train to 30 or less"),
        (made([0, 0, 1]), None, "class 'c1' has 1 image. Add images"),
        (made([0, 0, 1, 1], [0, 1, 2, 2]), 1, "'c1' has 1 image .byte-identical images count once"),
        (made([0, 0, 1, 1], groups=[0, 1, 2, 2]), 0.5, "'c1' has 2 images in 1 group"),
        (made([0, 0, 1], given_split=[False, True, True]), None, "'c1' has 0 training images"),
        (made([0, 1, 1], given_split=[False, False, True]), 2, "Set dataset.train to 1 or less"),
        (made([0, 1, 1], [0, 1, 1], given_split=[False, False, True]), None, "copy of a training image"),
    ],
)
def test_too_few_images(dataset, train, message):
    with pytest.raises(LvsglsError, match=message):
        drawn(dataset, train=train)


def test_the_papers_protocols(shared):
    scenes = DatasetSettings("scene15", str(shared / "data"), train=100)
    dataset = load_dataset(scenes)
    assert dataset.summary["duplicates"] == 18
    assert list(map(len, split(dataset, scenes, 0, 0))) == [1500, 4485 - 18 - 1500]
    objects = DatasetSettings("caltech101", str(shared / "data"), train=30, test=50)
    dataset = load_dataset(objects)
    train, test = sizes(dataset, split(dataset, objects, 0, 0))
    assert (train, min(test), max(test)) == ([30] * 102, 1, 50)
