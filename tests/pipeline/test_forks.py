"""Extraction by forked processes gives what threads give, whatever becomes of the forks."""

import os
import signal
import sys
import time

import numpy as np
import pytest
from PIL import Image

from lvsgls import GLS, HOG, LSC, SIFT, ImageClassifier, SelfSimilarity
from lvsgls.core.errors import Unreadable
from lvsgls.core.meter import metered
from lvsgls.core.parallel import threads
from lvsgls.data.copies import find_copies
from lvsgls.data.sources import as_sources
from lvsgls.pipeline.streaming import Extraction
from lvsgls.storage.cache import Cache, NoCache
from tests.pictures import striped_images, texture

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
IMAGES, LABELS = striped_images(24)
OWN_GROUPS = range(len(IMAGES))  # so that no copies are looked for
UNSEEN = [image[1:] for image in IMAGES] + [image[2:] for image in IMAGES]
CHANNELS = [(SIFT(step=4), LSC(words=16)), (SelfSimilarity(radius=6), GLS(grid=2, maps=2, pca=10))]


def model(channels=CHANNELS, **options):
    return ImageClassifier(channels=channels, min_side=None, **{"cache": True, "n_jobs": 3} | options)


@pytest.fixture(autouse=True)
def forks(monkeypatch):
    """Small work forks too, and predictions come in several batches. Gives a list with an item for each fork."""
    made, fork = [], os.fork
    monkeypatch.setattr("lvsgls.core.processes._SECONDS_PER_FORK", 1e-9)
    monkeypatch.setattr("lvsgls.pipeline.image_model.BATCH_BYTES", 0)
    monkeypatch.setattr("lvsgls.pipeline.image_model.LEAST_BATCH", 50)
    monkeypatch.setattr(os, "fork", lambda: made.append(None) or fork())
    return made


def measured(classifier):
    with metered() as meter:
        scores = classifier.fit(IMAGES, LABELS, OWN_GROUPS).class_scores(UNSEEN)
    return scores, meter


def test_scores_and_counts_are_those_of_one_thread(forks, tmp_path):
    expected, alone = measured(model(n_jobs=1, cache=tmp_path))
    assert not forks
    scores, meter = measured(model())
    assert len(forks) == 2 + 2  # for training, and once for all the batches
    np.testing.assert_array_equal(scores, expected)
    assert meter.counts == alone.counts
    assert not any(meter.saved.values())

    np.testing.assert_array_equal(measured(model())[0], expected)
    assert len(forks) == 4


def test_what_a_killed_fork_loses_is_computed_again(forks, monkeypatch, tmp_path):
    expected, parent, encode = measured(model(n_jobs=1, cache=tmp_path))[0], os.getpid(), Extraction._encode

    def dying(*arguments):
        encode(*arguments)
        if os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr(Extraction, "_encode", dying)
    np.testing.assert_array_equal(measured(model())[0], expected)
    assert forks


def test_ctrl_c_keeps_what_the_forks_have_done(monkeypatch, tmp_path):
    fitted = model([(HOG(), GLS(grid=2))], cache=tmp_path).fit(IMAGES, LABELS, OWN_GROUPS)
    parent, encode, (signals, signal_end) = os.getpid(), Extraction._encode, os.pipe()
    before, calls = set(tmp_path.rglob("*.pack")), []

    def interrupted(*arguments):
        calls.append(None)
        if os.getpid() == parent and len(calls) > 3:  # the first three are timed before any fork
            os.read(signals, 1)
            raise KeyboardInterrupt
        encode(*arguments)
        if os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGINT)
            os.write(signal_end, b".")
            time.sleep(0.1)  # so that tasks are left for the parent

    monkeypatch.setattr(Extraction, "_encode", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fitted.predict(UNSEEN)
    assert len(set(tmp_path.rglob("*.pack")) - before) > 1
    assert not list(tmp_path.rglob("*.partial"))


def test_every_bad_file_is_named(forks, tmp_path):
    fitted, paths = model([(HOG(), GLS(grid=2))]).fit(IMAGES, LABELS, OWN_GROUPS), []
    for number, image in enumerate(UNSEEN):
        paths.append(tmp_path / f"{number}.png")
        Image.fromarray(image).save(paths[-1])
    for number in (0, 40, 120):
        paths[number].write_text(f"not picture {number}")
    with pytest.raises(Unreadable, match=r"(?s)/0\.png.*/40\.png.*/120\.png"):
        fitted.predict(paths)
    assert len(forks) == 4


def test_a_users_code_stays_in_this_process(forks):
    calls = []

    def blocks(image):
        calls.append(None)
        return image[:44, :44].reshape(11, 11, 16)

    model([(blocks, GLS(grid=2))]).fit(IMAGES, LABELS, OWN_GROUPS)
    assert len(calls) >= len(IMAGES)
    assert not forks


def test_a_cache_without_room_is_not_forked_for(forks, monkeypatch, tmp_path):
    expected = measured(model(n_jobs=1, cache=tmp_path))[0]
    monkeypatch.setenv("LVSGLS_CACHE_GB", "0.0001")
    np.testing.assert_array_equal(measured(model())[0], expected)
    assert not forks


def test_forks_find_the_same_copies(forks):
    pictures = [texture(64, 64, seed) for seed in range(70)]
    sources = as_sources([*pictures, pictures[5][:, ::-1], pictures[60] * 0.8, np.zeros((4, 4))])
    with threads(3):
        found = find_copies(sources, Cache())
        assert len(forks) == 2
        assert found.tolist() == find_copies(sources, NoCache()).tolist()
    assert (found[70], found[71], len(set(found))) == (found[5], found[60], 71)
