import numpy as np
import pytest
from hypothesis import given, strategies as st

from lvsgls.core.errors import LvsglsError
from lvsgls.data.dataset import Dataset
from lvsgls.data.settings import DatasetSettings
from lvsgls.data.sources import Source
from lvsgls.data.splits import split_notes, splits


def made(labels, contents=None, names=None, **columns):
    contents = range(len(labels)) if contents is None else contents
    sources = [Source(np.full((1, 1), content), f"{content}.png") for content in contents]
    columns = {name: np.array(values) for name, values in columns.items()}
    if names is not None:
        columns["columns"] = {"group": np.array(names)}
    return Dataset(sources, np.array(labels), [f"c{label}" for label in range(max(labels) + 1)], **columns)


def folded(dataset, folds=5, seed=0, trial=0, **settings):
    return splits(dataset, DatasetSettings("folder", folds=folds, **settings), seed, trial)


def listed(folds):
    return [(fold.fold, fold.train.tolist(), fold.test.tolist()) for fold in folds]


def notes(dataset, **settings):
    return " ".join(split_notes(dataset, DatasetSettings("folder", **settings)))


@given(st.lists(st.integers(2, 40), min_size=4, max_size=8), st.integers(2, 7), st.integers(0, 2**32))
def test_folds_are_as_even_as_can_be(class_sizes, count, seed):
    labels = np.repeat(range(len(class_sizes)), class_sizes)
    folds = folded(made(labels), count, seed)
    held = np.array([np.bincount(labels[fold.test], minlength=len(class_sizes)) for fold in folds])
    assert [fold.fold for fold in folds] == list(range(count))
    assert np.ptp(held, axis=0).max() <= 1 and np.ptp(held.sum(axis=1)) <= 1


@given(st.integers(0, 2**32), st.sampled_from([["groups"], ["copies"], ["groups", "copies"]]))
def test_each_image_is_tested_once_with_units_whole_in_any_order(seed, ties):
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=120)
    columns = {name: rng.integers(50 if name == "groups" else 600, size=120) for name in ties}
    results = []
    for order in (np.arange(120), rng.permutation(120)):
        folds = folded(made(labels[order], order, **{k: v[order] for k, v in columns.items()}), 4, seed)
        sides = [(order[fold.train], order[fold.test]) for fold in folds]
        assert sorted(np.concatenate([test for _, test in sides])) == list(range(120))
        for train, test in sides:
            assert len(test) and sorted([*train, *test]) == list(range(120))
            assert not any(set(values[train]) & set(values[test]) for values in columns.values())
        results.append([set(test) for _, test in sides])
    assert results[0] == results[1]


def test_grouped_folds_are_about_as_stratified_as_scikit_learns():
    from sklearn.model_selection import StratifiedGroupKFold

    def spread(labels, tests):
        return np.std([np.bincount(labels[test], minlength=3) / np.bincount(labels) for test in tests])

    ours, theirs = [], []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        groups = np.repeat(range(60), rng.integers(1, 15, 60))
        labels = np.where(rng.random(len(groups)) < 0.8, groups % 3, 0)
        ours.append(spread(labels, [fold.test for fold in folded(made(labels, groups=groups))]))
        theirs.append(
            spread(labels, [test for _, test in StratifiedGroupKFold().split(labels, labels, groups)])
        )
    assert np.mean(ours) < 1.5 * np.mean(theirs)


@pytest.mark.parametrize("columns", [{}, {"groups": np.repeat(range(12), range(4, 16))}])
def test_each_trial_draws_its_own_folds(columns):
    dataset = made(np.arange(114) % 2, **columns)
    trials = {frozenset(tuple(fold.test) for fold in folded(dataset, 3, trial=trial)) for trial in range(10)}
    assert len(trials) == 10


def test_train_and_test_draw_from_each_folds_own_sides():
    dataset = made([0] * 20 + [1] * 50)
    curves = [folded(dataset, train=train) for train in (2, 5, 0.5, None)]
    for two, five, half, whole in zip(*curves, strict=True):
        assert [len(fold.train) for fold in (two, five, half, whole)] == [4, 10, 28, 56]
        assert set(two.train) < set(five.train) < set(half.train) < set(whole.train)
        assert two.test.tolist() == whole.test.tolist()
    assert all(np.bincount(dataset.labels[fold.test]).tolist() == [4, 6] for fold in folded(dataset, test=6))
    assert "dataset.test=6 limits" in notes(dataset, folds=5, test=6) and not notes(dataset, folds=5)


def test_a_fold_may_lack_a_class():
    dataset = made([0] * 10 + [1] * 10 + [2])
    folds = folded(dataset, train=0.5)
    assert (
        sorted((20 in fold.train, 20 in fold.test) for fold in folds) == [(False, True)] + [(True, False)] * 4
    )


def test_one_group_is_left_out_and_copies_of_it_do_not_train():
    names = ["p10", "p10", "p2", "p2", "p3", "p3", ""]
    dataset = made([0, 1] * 3 + [0], names=names, groups=[0, 0, 1, 1, 2, 2, 3], copies=[0, 1, 0, 3, 4, 5, 6])
    assert listed(folded(dataset, "groups")) == [
        ("6.png", [0, 1, 2, 3, 4, 5], [6]),
        ("p2", [1, 4, 5, 6], [2, 3]),
        ("p3", [0, 1, 2, 3, 6], [4, 5]),
        ("p10", [3, 4, 5, 6], [0, 1]),
    ]


def test_given_folds_are_used_unless_the_setting_replaces_them():
    dataset = made([0, 1] * 3, given_folds=["b", "b", "a", "a", "", "a"])
    assert listed(folded(dataset, None)) == [("a", [0, 1], [2, 3, 5]), ("b", [2, 3, 5], [0, 1])]
    assert "1 image in no fold" in notes(dataset)
    assert [fold.fold for fold in folded(dataset, 3)] == [0, 1, 2]
    assert "replaces the data's own folds" in notes(dataset, folds=3)


def test_folds_pool_a_given_split_and_use_identical_files_once():
    sides = np.arange(21) % 3
    dataset = made(np.arange(21) % 2, np.arange(21) % 20, given_split=sides == 1, given_validation=sides == 2)
    folds = folded(dataset)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(20))
    assert not any(len(fold.validation) for fold in folds) and "pooled" in notes(dataset, folds=5)


@pytest.mark.parametrize(
    ("dataset", "settings", "message"),
    [
        (made([0, 1] * 2), {}, "only 4 different pictures. Set dataset.folds to 4 or less"),
        (made([0, 1] * 6, groups=np.arange(12) // 4), {}, "only 3 groups"),
        (made([0, 1] * 10), {"train": 9}, "'c0' has 8 training images.*Set dataset.train to 8 or less"),
        (made([0] * 6 + [1] * 6, copies=[0] * 6 + [*range(1, 7)]), {}, "'c0' are copies of one picture"),
        (made([0, 1] * 2), {"folds": "groups"}, "the data has no groups"),
        (made([0, 1] * 2, groups=[0] * 4), {"folds": "groups"}, "gives 1 fold,"),
        (made([0, 1] * 501, groups=range(1002)), {"folds": "groups"}, "gives 1,002 folds"),
        (made([0, 1] * 2, groups=[0, 1] * 2), {"folds": "groups"}, "fewer than two classes to train on"),
        (made([0, 1, 2] * 2, groups=[0, 1, 2] * 2), {"folds": "groups"}, "Each class lies in one fold"),
        (
            made([0, 1] * 2, names=list("xyyz"), groups=[0, 1, 1, 2], given_folds=list("aabb")),
            {"folds": None},
            "1 group in more than one fold: y",
        ),
    ],
)
def test_folds_that_cannot_be_made(dataset, settings, message):
    with pytest.raises(LvsglsError, match=message):
        folded(dataset, **settings)
