"""Results follow the data files that a user's parts read."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lvsgls

PARTS = """
from functools import cache

import cv2
import numpy as np
from sklearn.dummy import DummyClassifier

EARLY = np.load("early.npy")


@cache
def once():
    return np.load("once.npy")


def at_import(descriptors):
    return descriptors.mean(axis=(0, 1)) * EARLY


def each_time(descriptors):
    assert descriptors.shape[2] == 9
    return descriptors.mean(axis=(0, 1)) * np.load("late.npy")


def remembered(descriptors):
    return descriptors.mean(axis=(0, 1)) * once()


def distance(a, b):
    return np.abs(a - b).sum() * EARLY


def constant():
    return DummyClassifier(strategy="constant", constant=int(once()))


class Voter:
    def fit(self, X, y):
        self.vote_ = int(np.load("late.npy"))

    def predict(self, X):
        return np.full(len(X), self.vote_)


def compiled(descriptors):
    return descriptors.mean(axis=(0, 1)) * cv2.imread("picture.png").mean()


def drawing(descriptors):
    cv2.imwrite("drawn.png", np.random.default_rng().integers(255, size=(9, 9), dtype=np.uint8))
    return descriptors.mean(axis=(0, 1))


def logging(descriptors):
    with open("log.txt", "a") as log:
        log.write("called")
    open("log.txt").close()
    return descriptors.mean(axis=(0, 1))
"""


def store(value, *names):
    for name in names:
        np.save(name, float(value))
        Image.new("L", (1, 1), value).save(f"{name}.png")


def predicted(output):
    return lvsgls.load_predictions(lvsgls.load_results(output))["predicted"].tolist()


@pytest.fixture
def run(cli):
    Path("parts.py").write_text(PARTS)
    store(0, "early", "late", "once", "picture")

    def run(line, output="out"):
        usual = "dataset.root=pictures descriptor=hog encoder=mean classifier=lda report=false"
        outcome = cli(f"{usual} {line} output={output}")
        assert outcome.code == 0, outcome.err
        return outcome.out + outcome.err

    return run


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("encoder=parts.py:at_import", "early"),
        ("encoder=parts.py:each_time", "late"),
        ("encoder=parts.py:remembered", "once"),
        ("encoder=parts.py:compiled", "picture"),
        ("descriptor=lvs descriptor.base=hog descriptor.metric=parts.py:distance", "early"),
        ("classifier=parts.py:constant classifier.priors=training", "once"),
        ("classifier=parts.py:Voter classifier.priors=training", "late"),
    ],
)
def test_a_changed_file_supersedes_results_and_cached_vectors(run, line, file):
    run(line)
    before = predicted("out")
    assert "1 finished trial" in run(line)
    store(1, file)
    assert "finished trial" not in run(line)
    run(f"{line} cache=false", "fresh")
    assert before != predicted("out") == predicted("fresh")
    store(0, file)
    assert "1 finished trial" in run(line)
    assert predicted("out") == before


@pytest.mark.parametrize("encoder", ["logging", "drawing"])
@pytest.mark.parametrize("exists", [False, True])
def test_a_file_that_the_part_writes_is_no_input(run, encoder, exists):
    for name in ("log.txt", "drawn.png") if exists else ():
        Path(name).write_text("earlier")
    run(f"encoder=parts.py:{encoder}")
    assert "1 finished trial" in run(f"encoder=parts.py:{encoder}")


@pytest.mark.parametrize("remembers", [False, True])
def test_a_notebooks_function_caches_under_the_content_that_it_read(tmp_path, remembers):
    images, path = list(np.random.default_rng(0).random((4, 40, 40))), tmp_path / "gain.npy"

    def features():
        return lvsgls.ImageEncoder("hog", scaled, cache=True).fit_transform(images)

    def read():
        return np.load(path)

    def scaled(descriptors):
        return descriptors.mean(axis=(0, 1)) * gain()

    gain = cache(read) if remembers else read
    store(1, path)
    first = features()
    store(2, path)
    assert np.array_equal(features(), first if remembers else 2 * first)
