import numpy as np
import pytest

import lvsgls
from lvsgls.data.reading import Reading
from lvsgls.data.sources import as_sources
from lvsgls.storage.cache import NoCache
from lvsgls.studies.ratio import distance_ratio
from tests.naive import lvs as naive
from tests.pictures import texture

IMAGES = [texture(50 + 9 * seed, 80 - 6 * seed, seed) for seed in range(4)]


def ratios(descriptor, images):
    return distance_ratio(descriptor, as_sources(images), Reading(), 10_000, 0, NoCache())[0]


@pytest.mark.parametrize(("size", "settings"), [(2, {"type": "B"}), (3, {"rule": "A", "metric": "l1"})])
def test_equals_an_exhaustive_search(size, settings):
    found = ratios(lvsgls.LVS(size=size, **settings), IMAGES)
    among_all, apart = naive.distance_ratios(
        [lvsgls.dense_sift(image) for image in IMAGES], size, size + 1, **settings
    )
    assert found["ratio"] == pytest.approx(among_all.mean(), rel=1e-5)
    assert found["ratio_median"] == pytest.approx(np.median(among_all), rel=1e-5)
    assert found["ratio_apart"] == pytest.approx(apart.mean(), rel=1e-5)
    assert found["ratio_random"] > 1
    assert found["skipped_queries"] == 0


def test_joint_sift_itself_scores_one():
    assert ratios(lvsgls.JointSIFT(), IMAGES)["ratio"] == 1


@pytest.mark.parametrize("noise", [0, 1e-5])
def test_queries_with_a_twin_are_skipped_and_counted(noise):
    twin = IMAGES[0] + noise * texture(*IMAGES[0].shape, seed=9)
    found = ratios(lvsgls.LVS(), [*IMAGES, twin])
    assert found["skipped_queries"] == 2 * np.prod(lvsgls.LVS()(IMAGES[0]).shape[:2])
    assert np.isfinite(found["ratio"])
