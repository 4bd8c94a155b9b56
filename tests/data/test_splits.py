import numpy as np
import pytest
from hypothesis import given, strategies as st

from lvsgls.core.errors import LvsglsError
from lvsgls.data.dataset import Dataset, DatasetSettings, load_dataset
from lvsgls.data.sources import Source
from lvsgls.data.splits import split_notes, splits, units


def made(labels, contents=None, **columns):
    contents = range(len(labels)) if contents is None else contents
    sources = [Source(np.full((1, 1), content)) for content in contents]
    classes = [f"c{label}" for label in range(max(labels) + 1)]
    return Dataset(sources, np.array(labels), classes, **{k: np.array(v) for k, v in columns.items()})


def drawn(dataset, seed=0, trial=0, **settings):
    (split,) = splits(dataset, DatasetSettings("folder", **settings), seed, trial)
    return split.train, split.test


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


def test_the_splits_of_earlier_releases_are_kept():
    labels = [0] * 10 + [1] * 10
    assert drawn(made(labels), 1, 2, train=4)[0].tolist() == [0, 5, 8, 9, 11, 14, 16, 19]
    assert drawn(made(labels, groups=np.arange(20) // 2), 1, 2)[1].tolist() == [0, 1, 4, 5, 10, 11, 14, 15]


def test_copies_that_are_all_byte_identical_change_nothing():
    labels, contents = np.arange(90) % 3, np.arange(90) % 80
    for columns in ({}, {"groups": np.arange(90) // 4}):
        plain, searched = (
            made(labels, contents, **columns),
            made(labels, contents, copies=contents, **columns),
        )
        assert units(searched) is searched.groups
        assert all(map(np.array_equal, drawn(plain), drawn(searched), strict=True))


def test_units_join_groups_and_copies_transitively():
    dataset = made([0] * 7, groups=[0, 0, 1, 1, 2, 2, 3], copies=[0, 1, 1, 3, 3, 5, 6])
    assert units(dataset).tolist() == [0, 0, 0, 0, 0, 0, 6]
    assert units(made([0] * 3, copies=[7, 8, 7])).tolist() == [0, 1, 0]
    assert units(made([0] * 3)) is None


@given(st.integers(0, 2**32), st.booleans(), st.sampled_from([6, 0.7]))
def test_near_copies_never_straddle_in_any_order(seed, grouped, amount):
    rng = np.random.default_rng(seed)
    labels, columns = np.arange(150) % 3, {"copies": rng.integers(400 if grouped else 70, size=150)}
    columns |= {"groups": np.arange(150) // 2} if grouped else {}
    results = []
    for order in (np.arange(150), rng.permutation(150)):
        dataset = made(labels[order], order, **{name: values[order] for name, values in columns.items()})
        train, test = (order[side] for side in drawn(dataset, seed, train=amount))
        assert not any(set(values[train]) & set(values[test]) for values in columns.values())
        assert set(labels[test]) == {0, 1, 2}
        assert (
            np.bincount(labels[train]).tolist() == [6, 6, 6] if amount == 6 else len({*train, *test}) == 150
        )
        results.append((set(train), set(test)))
    assert results[0] == results[1]


@given(st.integers(0, 2**32))
def test_a_few_copies_leave_counts_and_nesting_alone(seed):
    copied = made(UNEVEN.labels, copies=[0, 0, *range(2, 129), 40, 40])
    trains = [set(drawn(copied, seed, train=count)[0]) for count in (1, 5, 6, 25)]
    assert list(map(len, trains)) == [2, 10, 12, 50] and trains[0] < trains[1] < trains[2] < trains[3]
    assert len(trains[3] - set(drawn(UNEVEN, seed, train=25)[0])) <= 5


def test_a_count_that_only_some_pictures_can_fill_is_met_in_every_trial():
    dataset = made([0] * 7 + [1] * 7, copies=[0] * 6 + list(range(1, 9)))
    assert all(sizes(dataset, drawn(dataset, seed, train=5))[0] == [5, 5] for seed in range(20))


def test_given_sides_lose_the_copies_of_earlier_sides():
    sides = np.array(list("TTtttvvvv"))
    dataset = made(
        [0, 1, 0, 1, 1, 0, 1, 0, 1],
        [0, 1, 2, 3, 4, 5, 6, 7, 4],
        copies=[0, 1, 0, 3, 4, 1, 3, 7, 4],
        given_split=sides == "t",
        given_validation=sides == "v",
    )
    (split,) = splits(dataset, DatasetSettings("folder"), 0, 0)
    assert (split.train.tolist(), split.test.tolist(), split.validation.tolist()) == ([0, 1], [3, 4], [7])
    assert split.fold is None
    test_note, validation_note = split_notes(dataset, DatasetSettings("folder"))
    assert "1 test image " in test_note and "3 validation images" in validation_note


@pytest.mark.parametrize(
    ("dataset", "train", "message"),
    [
        (UNEVEN, 31, "class 'c0' has 31 images. Set dataset.train to 30 or less"),
        (made([0, 0, 1]), None, "class 'c1' has 1 image. Add images"),
        (made([0, 0, 1, 1], [0, 1, 2, 2]), 1, "'c1' has 1 image .byte-identical images count once"),
        (made([0, 0, 1, 1], groups=[0, 1, 2, 2]), 0.5, "'c1' has 2 images in 1 group"),
        (
            made([0, 0, 1, 1], copies=[0, 1, 2, 2]),
            1,
            "2 of the 2 images of class 'c1' are copies of one picture",
        ),
        (
            made(UNEVEN.labels, copies=[*range(71), *[71] * 60]),
            5,
            "60 of the 100 images of class 'c1' are copies",
        ),
        (
            made([0] * 6 + [1] * 6, copies=np.arange(12) // 3),
            4,
            "6 images in 2 pictures.*Lower dataset.train",
        ),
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
    assert list(map(len, splits(dataset, scenes, 0, 0)[0][:2])) == [1500, 4485 - 18 - 1500]
    objects = DatasetSettings("caltech101", str(shared / "data"), train=30, test=50)
    dataset = load_dataset(objects)
    train, test = sizes(dataset, splits(dataset, objects, 0, 0)[0][:2])
    assert (train, min(test), max(test)) == ([30] * 102, 1, 50)
