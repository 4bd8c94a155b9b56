"""Every setting has limits. Within them a part gives finite values or a clear refusal, and beyond them a refusal."""

import re

import numpy as np
import pytest

import lvsgls
from lvsgls import LvsglsError
from tests.pictures import texture
from tests.setting_values import built_in, extreme_values, offered

IMAGES = [texture(2, 3), texture(24, 30)]
ARRAYS = np.random.default_rng(0).random((12, 5, 6, 4))
LABELS = np.arange(12) % 2
PARTS = [*built_in("descriptor"), *built_in("encoder"), *built_in("classifier")]
SLOW_DEFAULTS = {"words": 6, "samples": 100, "radius": 4, "scales": 1, "orientations": 1}
HUGE = 10**22


def make(cls, **settings):
    return cls(**{key: value for key, value in SLOW_DEFAULTS.items() if key in offered(cls)} | settings)


def outputs(part):
    if hasattr(part, "encode"):
        return [lambda: part.fit_transform(ARRAYS, LABELS)]
    if hasattr(part, "predict"):
        return [lambda: part.fit(ARRAYS[:, 0, 0], LABELS).predict_proba(ARRAYS[:, 1, 0])]
    return [lambda image=image: part(image) for image in IMAGES]


@pytest.mark.parametrize("cls", PARTS, ids=lambda cls: cls.name)
def test_the_ends_of_each_range_work_or_are_refused(cls):
    for name, hint in offered(cls).items():
        for value in extreme_values(hint):
            for output in outputs(make(cls, **{name: value})):
                try:
                    assert np.isfinite(output()).all(), (name, value)
                except LvsglsError as error:
                    assert re.search(f"{name}|needs at least|too few|the limit is", str(error)), (name, value)


@pytest.mark.parametrize("cls", [*PARTS, lvsgls.KMeans, lvsgls.GaussianMixture], ids=lambda cls: cls.__name__)
@pytest.mark.parametrize("value", [HUGE, 1e22, -HUGE, np.nan, [HUGE], [[1, HUGE]], [4] * 1000], ids=range(7))
def test_absurd_values_are_refused_by_name(cls, value):
    for name in offered(cls):
        with pytest.raises(LvsglsError, match=name):
            cls(**{name: value}).check()


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda: lvsgls.dense_sift(np.zeros((3000, 3000), "f4"), step=1), "larger step"),
        (lambda: lvsgls.multiscale_sift(np.zeros((900, 900)), 1, [8] * 16), "fewer patches"),
        (lambda: lvsgls.pixel_patches(np.zeros((300, 300)), 1, 32, [1] * 16), "smaller side"),
        (lambda: lvsgls.joint_sift(np.zeros((200, 200, 128), "f4"), 16), "smaller size"),
        (lambda: lvsgls.lvs_angles(np.zeros((200, 200, 2)), 16), "smaller size"),
        (lambda: lvsgls.paired(np.zeros((300, 300, 1)), np.zeros((1, 1, 20_000))), "first.step"),
        (lambda: lvsgls.region_features(np.zeros((4, 4, 128)), grid=256), "coarser grid"),
        (lambda: lvsgls.SelfSimilarity(radius=200, patch=31, step=1).check(), "radius=200 with patch=31"),
        (lambda: lvsgls.MultiscaleSIFT(patches=[400], blur=2.0).check(), "blur"),
        (lambda: lvsgls.MultiscaleSIFT(patches=[16, 18]).check(), "patches=.*multiple of 4"),
        (lambda: lvsgls.region_features(ARRAYS[0], 1, [(0, dx + 1) for dx in range(257)]), "at most 256"),
        (lambda: lvsgls.region_features(ARRAYS[0], 256, distance=[1, 2], order=2), "matrix products"),
        (lambda: lvsgls.LSC(pyramid=[256]).check(), "coarser pyramid"),
        (lambda: lvsgls.Fisher(words=1024, pyramid=[100]).fit(ARRAYS), "fewer words"),
    ],
)
def test_values_that_are_too_large_together_are_refused(call, remedy):
    with pytest.raises(LvsglsError, match=remedy):
        call()


def test_barely_used_gaussians_stay_finite_under_intra_normalisation():
    arrays = [lvsgls.dense_sift(texture(100, 100, seed)) for seed in range(3)]
    encoder = lvsgls.Fisher(16, 1, 1000.0, [8], power=1.0, normalization="none", intra=True, threshold=0.0)
    assert abs(encoder.fit_transform(arrays)).max() <= 1.001


@pytest.mark.filterwarnings("error")
def test_tiny_descriptors_do_not_overflow_the_automatic_beta():
    vectors = lvsgls.LSC(words=8, sharpness=1e5).fit_transform(1e-18 * ARRAYS.round())
    assert np.isfinite(vectors).all()
