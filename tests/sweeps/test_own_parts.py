"""Users' own descriptors, encoders, classifiers and distances go wherever the package's do."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import lvsgls
from lvsgls import LvsglsError

MINE = """
from __future__ import annotations
import numpy as np
import lvsgls
from sklearn.cluster import KMeans
from sklearn.neighbors import KNeighborsClassifier

def ridges(image, gap=1):
    return np.dstack([abs(image[gap:, gap:] - image[:-gap, gap:]), abs(image[gap:, gap:] - image[gap:, :-gap])])

def hog(image):
    return ridges(image).mean(axis=(0, 1))

class Blocks(lvsgls.Descriptor):
    side: int = lvsgls.setting(2, "Side", objects=4)
    def compute(self, image):
        return ridges(image)[:: self.side, :: self.side]

class Tinted:
    needs_color = True
    def __init__(self, power=1.0):
        self.power = power
    def __call__(self, image):
        return ridges(image[..., 0]) ** self.power

def quantiles(descriptors, count=3):
    return np.quantile(descriptors, np.linspace(0.1, 0.9, count), axis=(0, 1))

class Bag(lvsgls.Encoder):
    words: int = 4
    def sample_size(self):
        return 400
    def learn(self, sample, seed):
        self.codebook = KMeans(self.words, n_init=1, random_state=seed).fit(sample)
    def encode(self, descriptors):
        flat = descriptors.reshape(-1, descriptors.shape[2])
        return np.bincount(self.codebook.predict(flat), minlength=self.words) / len(flat)

class Centred:
    def fit(self, arrays, labels):
        self.mean = np.mean([array.mean(axis=(0, 1)) for array in arrays], axis=0)
    def transform(self, arrays):
        return [array.mean(axis=(0, 1)) - self.mean for array in arrays]

class NearestMean(lvsgls.Classifier):
    def learn(self, X, labels, groups):
        self.means_ = np.stack([X[labels == k].mean(axis=0) for k in range(len(self.classes_))])
    def raw_scores(self, X):
        return -np.square(X[:, None] - self.means_).sum(axis=2)

class Voter:
    def fit(self, X, y):
        self.rows, self.labels = X.copy(), y
    def predict(self, X):
        return self.labels[np.square(X[:, None] - self.rows).sum(axis=2).argmin(axis=1)]

def neighbours(k=1):
    return KNeighborsClassifier(k)

def minkowski(a, b, p=1.0):
    return (np.abs(a - b) ** p).sum()

def needy(image, gap):
    return ridges(image, gap)
"""
SMALL = {"dataset__root": "pictures", "dataset__min_side": None, "report": False, "output": "out"}


@pytest.fixture(autouse=True)
def mine(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("mine.py").write_text(MINE)


def means(descriptors):
    return descriptors.mean(axis=(0, 1))


def test_all_four_kinds_sweep_under_their_own_names_and_resume(sweep, cli):
    line = (
        "descriptor=mine.py:ridges,lvs descriptor.gap=1,3 descriptor.base=hog descriptor.metric=mine.py:minkowski "
        "encoder=mine.py:quantiles classifier=sklearn.ensemble:ExtraTreesClassifier classifier.n_estimators=3,6"
    )
    results = sweep(line)
    assert results.descriptor.value_counts().to_dict() == {"ridges": 4, "lvs": 2}
    assert set(results["descriptor.gap"].dropna()) == {1, 3}
    assert set(results["descriptor.metric"].dropna()) == {"minkowski"}
    assert (set(results.encoder), set(results.classifier)) == ({"quantiles"}, {"ExtraTreesClassifier"})
    assert sweep(line).equals(results)
    again = sweep(line, output="again")
    assert (again["count.cache_misses"] == 0).all()
    assert again.auc.tolist() == results.auc.tolist()  # the forest was seeded


def test_an_edit_supersedes_every_row_of_the_part(sweep):
    sweep("descriptor=hog encoder=mean,mine.py:quantiles encoder.count=2,3")
    Path("mine.py").write_text(MINE.replace("0.1, 0.9, count", "0.1, 0.9, 2 * count"))
    results = sweep("descriptor=hog encoder=mine.py:quantiles encoder.count=2")
    assert results.set_index("encoder").encoded_dimension.to_dict() == {"mean": 144, "quantiles": 36}


@pytest.mark.parametrize(
    ("line", "named"),
    [
        (
            "descriptor=mine.py:Blocks encoder=mine.py:Bag classifier=mine.py:NearestMean",
            "Blocks Bag NearestMean",
        ),
        (
            "descriptor=mine.py:Tinted descriptor.power=0.5 encoder=mine.py:Centred classifier=mine.py:Voter",
            "Voter Tinted Centred",
        ),
        ("descriptor=hog encoder=mean classifier=mine.py:neighbours classifier.k=3", ""),
        (
            "descriptor=hog encoder=mean classifier=sklearn.ensemble:RandomForestClassifier classifier.n_estimators=3",
            "",
        ),
        (
            "channels=[mine.py:ridges:mine.py:quantiles,hog:mean] classifier=sklearn.svm:SVC",
            "ridges quantiles",
        ),
        (
            "descriptor=lvs descriptor.base=hog descriptor.metric=mine.py:minkowski descriptor.p=2 encoder=mean",
            "minkowski",
        ),
    ],
)
def test_a_saved_model_needs_only_the_users_own_code_named(sweep, cli, line, named):
    results = sweep(f"{line} save_model=true")
    functions = [f"mine.py:{name}" for name in named.split()]
    (path,) = Path("out/models").iterdir()
    if functions:
        assert "Name it again" in cli("predict out pictures").err
    predictions = lvsgls.load_predictions(lvsgls.load_results("out"))
    model = lvsgls.load_model(path, functions)
    assert (
        model.predict([f"pictures/{name}" for name in predictions.image]).tolist()
        == predictions.predicted.tolist()
    )
    scored = cli("score out pictures", *(f"function={each}" for each in functions))
    assert f"{results.accuracy[0]:.1f}" in scored.out
    assert "that the model was trained on" in scored.err


def test_what_cannot_be_saved_is_refused_before_the_run():
    classifier = make_pipeline(FunctionTransformer(lambda rows: rows), LogisticRegression())
    with pytest.raises(LvsglsError, match="save_model cannot save"):
        lvsgls.sweep(descriptor="hog", encoder="mean", classifier=classifier, save_model=True, **SMALL)
    assert not Path("out").exists()


def test_objects_sweep_and_a_redefinition_supersedes_them():
    def define(power):
        def powers(image, step=2):
            return (
                np.dstack(np.gradient(image))[::step, ::step] ** np.arange(2, power, 2)[:, None, None, None]
            )

        return lambda image, step=2: np.dstack(powers(image, step))

    first = lvsgls.sweep(
        descriptor=[define(3), lvsgls.HOG(cell=4)], descriptor__step=[2, 4], encoder=means, **SMALL
    )
    assert first.descriptor.tolist() == ["hog", "hog", "lambda", "lambda"]
    assert first["descriptor.cell"][0] == 4
    same = lvsgls.sweep(descriptor=define(3), encoder=means, **SMALL)
    assert same["time.total"].tolist() == first["time.total"].tolist()
    changed = lvsgls.sweep(descriptor=define(5), encoder=means, **SMALL)
    assert changed.query("descriptor == 'lambda'").encoded_dimension.tolist() == [4]


def test_objects_that_look_alike_stay_apart():
    def scaled(image, power=1):
        return image[..., None] ** power

    descriptors = [
        lambda image: scaled(image),
        lambda image: scaled(image, 2),
        partial(scaled, power=3),
        scaled,
    ]
    results = lvsgls.sweep(descriptor=descriptors, encoder=means, **SMALL)
    assert results.descriptor.tolist() == ["lambda", "lambda 2", "scaled", "scaled"]
    assert results["descriptor.power"].dropna().tolist() == [1, 3]


def test_a_scikit_learn_pipeline_sweeps_by_its_own_names():
    classifier = make_pipeline(StandardScaler(), LogisticRegression())
    results = lvsgls.sweep(
        descriptor="hog",
        encoder="mean",
        classifier=classifier,
        classifier__logisticregression__alpha=[1, 1e6],
        **SMALL,
    )
    assert results["classifier.logisticregression__alpha"].tolist() == [1, 1e6]
    assert (results.accuracy > 60).all()


def test_a_part_is_installed_through_an_entry_point(sweep, monkeypatch):
    Path("plugin-1.0.dist-info").mkdir()
    Path("plugin-1.0.dist-info/METADATA").write_text("Name: plugin\nVersion: 1.0\n")
    Path("plugin-1.0.dist-info/entry_points.txt").write_text(
        "[lvsgls.descriptors]\nwrinkles = mine:ridges\n[lvsgls.distances]\nblocks = mine:minkowski\n"
    )
    monkeypatch.syspath_prepend(".")
    results = sweep(
        "descriptor=wrinkles,lvs descriptor.base=wrinkles descriptor.gap=2 descriptor.metric=blocks encoder=mean"
    )
    assert results[["descriptor", "descriptor.gap"]].to_numpy().tolist() == [["lvs", 2], ["wrinkles", 2]]
    assert (results["descriptor.base"][0], results["descriptor.metric"][0]) == ("wrinkles", "blocks")


def test_a_part_with_a_built_in_name_is_told_from_it(sweep):
    assert set(sweep("descriptor=hog,mine.py:hog encoder=mean").descriptor) == {"hog", "mine.py:hog"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("descriptor=mine.py:ridge", "Did you mean ridges?"),
        ("descriptor=mine.py:ridges descriptor.gpa=2", "Did you mean descriptor.gap?"),
        ("descriptor=mine.py:needy", "set descriptor.gap"),
        ("descriptor=mine.py:Bag", "not valid as a descriptor"),
        ("descriptor=mine.py:Blocks descriptor.side=wide", "a whole number"),
        ("descriptor=mine.py:minkowski descriptor.b=1 descriptor.p=x", "The descriptor minkowski failed"),
        ("descriptor=hog encoder=mine.py:quantiles encoder.count=0", "numeric vector"),
        ("descriptor=hog classifier=sklearn.svm:SVC classifier.C=-1", "'C' parameter"),
        ("descriptor=hog classifier=sklearn.svm:SVR", "no classifier"),
        ("descriptor=hog classifier=sklearn.nothing:SVC", "no file or module"),
    ],
)
def test_mistakes_are_named_before_anything_runs(cli, line, message):
    outcome = cli(f"dataset.root=pictures {line}")
    assert (outcome.code, Path("outputs").exists()) == (2, False)
    assert message in outcome.err


@pytest.mark.parametrize(
    "name", ["ridges", "Blocks", "Tinted", "quantiles", "Bag", "Centred", "NearestMean", "Voter"]
)
def test_check_part_passes_good_parts(name):
    assert lvsgls.check_part(f"mine.py:{name}") is None


@pytest.mark.parametrize(
    ("part", "kind", "message"),
    [
        (lambda image: image, "descriptor", "shape"),
        (lambda image: (image / image.std())[..., None], "descriptor", "plain grey"),
        (lambda image: np.random.default_rng().random((4, 4, 2)), "descriptor", "Two fits differ"),
        (lambda descriptors: descriptors.ravel(), "encoder", "vectors of one length"),
        (lambda a, b: a - b, "distance", "number"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_check_part_names_the_fault(part, kind, message):
    with pytest.raises(LvsglsError, match=message):
        lvsgls.check_part(part, kind)


class Flat(lvsgls.HOG):
    def __call__(self, image):
        return 0 * super().__call__(image) + 1


class Blank(lvsgls.Mean):
    def transform(self, X):
        return np.ones((len(X), 3))


class Stubborn(lvsgls.LDA):
    def predict(self, X):
        return np.repeat(self.classes_[0], len(X))


@pytest.mark.parametrize("part", [{"descriptor": Flat}, {"encoder": Blank}, {"classifier": Stubborn}])
def test_a_subclass_that_changes_an_outer_method_is_run_through_it(part):
    results = lvsgls.sweep(**{"descriptor": "hog", "encoder": "mean"} | part, **SMALL)
    assert results.accuracy[0] == pytest.approx(100 / 3)


def test_a_helper_in_another_folder_counts_and_a_log_does_not(sweep):
    Path("common").mkdir()
    Path("far.py").write_text(
        "import sys\nsys.path.append('common')\nfrom sizes import N\ndef encode(d): return d[0, 0, :N]"
    )
    for size in (2, 3):
        Path("common/sizes.py").write_text(f"N = {size}")
        assert sweep("descriptor=hog encoder=far.py:encode").dimension.tolist() == [size]
    del sys.modules["sizes"]
    calls = []

    def logged(image):
        calls.append(1)
        return image[..., None]

    lvsgls.sweep(descriptor=logged, encoder="mean", **SMALL)
    before = len(calls)
    lvsgls.sweep(descriptor=logged, encoder="mean", classifier="svm", **SMALL)
    assert len(calls) == before


def test_declared_titles_are_recorded_and_a_nested_target_sweeps():
    bagging = {
        "_target_": "sklearn.ensemble.BaggingClassifier",
        "estimator": {"_target_": "sklearn.svm.SVC", "C": 2},
    }
    results = lvsgls.sweep(
        "classifier.estimator.C=3,9", descriptor="mine.py:Blocks", classifier=bagging, **SMALL
    )
    assert results["classifier.estimator"].tolist() == ["SVC(C=3)", "SVC(C=9)"]
    assert results["data.titles"][0] == '{"descriptor.side":"Side"}'


def test_a_bare_function_as_a_base_is_told_how_to_be_wrapped():
    def slopes(image):
        return np.dstack(np.gradient(image))

    image = np.random.default_rng(0).random((16, 16))
    with pytest.raises(lvsgls.LvsglsError, match=r"base=lvsgls\.Custom"):
        lvsgls.LVS(slopes)(image)
    assert lvsgls.LVS(lvsgls.Custom(slopes))(image).shape == (14, 14, 36)
