import json

import numpy as np
import pytest
import tifffile
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from lvsgls.data.images import as_image
from lvsgls.data.intensity import is_ordinary, learn_intensity, load_for_display, pixel_notes
from lvsgls.data.reading import Reading
from lvsgls.data.sources import Mirrored, Source, as_sources
from lvsgls.storage.cache import Cache

RANDOM = np.random.default_rng(0)
# Some of these reach black and white, and some are dim.
PICTURES = [
    (RANDOM.normal(120, spread, (40, 50))).clip(0, 255).astype(np.uint8) for spread in np.linspace(5, 90, 12)
]
TWINS = {
    "8 bits in 16": lambda a: a.astype(np.uint16),
    "12 bits": lambda a: a * np.uint16(16),
    "14 bits": lambda a: a * np.uint16(64),
    "16 bits": lambda a: a * np.uint16(257),
    "10-bit colour": lambda a: np.dstack([a * np.uint16(4)] * 3),
    "12 bits and opaque": lambda a: np.dstack([a * np.uint16(16)] * 3 + [np.full(a.shape, 65535, np.uint16)]),
    "offset": lambda a: a * np.uint16(8) + 31768,
    "signed": lambda a: a * np.int16(8) - 1000,
    "signed bytes": lambda a: (a - np.int16(128)).astype(np.int8),
    "32 bits": lambda a: a * np.uint32(2**24),
    "to 550": lambda a: a * np.float32(550 / 255),
    "to 0.01": lambda a: a / 25500,
    "kelvin": lambda a: a / 8 + 280,
    "standardised": lambda a: (a - np.float32(120)) / 50,
}


def files(folder, arrays):
    for index, array in enumerate(arrays):
        tifffile.imwrite(folder / f"{index}.tif", array, photometric="rgb" if array.ndim == 3 else None)
    return [Source(folder / f"{index}.tif") for index in range(len(arrays))]


@pytest.mark.parametrize("kind", TWINS)
@pytest.mark.parametrize("on_disk", [False, True])
def test_deep_sets_are_read_as_their_8_bit_twins(tmp_path, kind, on_disk):
    arrays = list(map(TWINS[kind], PICTURES))
    sources = files(tmp_path, arrays) if on_disk else as_sources(arrays)
    intensity = json.loads(json.dumps(learn_intensity(sources)))
    for sides in [(None, None), (None, 45), (None, 20), (55, None), (160, 300)]:
        for source, twin in zip(sources[::5], as_sources(PICTURES[::5]), strict=True):
            assert_allclose(Reading(*sides, intensity).load(source), Reading(*sides).load(twin), atol=4e-5)


def test_ordinary_sets_have_no_scale_and_8_bit_files_are_not_decoded(tmp_path, monkeypatch):
    assert learn_intensity(as_sources([a / 255 for a in PICTURES] + PICTURES + [PICTURES[0] > 9])) is None
    paths = [tmp_path / f"a.{suffix}" for suffix in ("jpg", "png", "tif", "bmp", "ppm", "jp2", "avif")]
    for path in paths:
        Image.fromarray(PICTURES[0]).convert("RGB").save(path)
    monkeypatch.delattr(Source, "load_samples")
    monkeypatch.delattr(Source, "digest")
    assert learn_intensity(as_sources(paths)) is None
    assert is_ordinary(as_sources(paths)) and not is_ordinary(as_sources([PICTURES[0] / 2]))


def test_each_type_in_a_mixed_set_has_its_scale():
    kinds = [np.asarray, TWINS["12 bits"], lambda a: a / np.float32(255)]
    sources = as_sources([kind(a) for a in PICTURES for kind in kinds])
    intensity = learn_intensity(sources)
    assert intensity == {"float": [0, 1], "integer": [0, 4080]}
    for source in sources[-3:]:
        assert_array_equal(source.load(intensity=intensity), as_image(PICTURES[-1]))


@pytest.mark.parametrize(
    ("depths", "peak"), [((12, 16), 1), ((12, 16), 0.85), ((8, 12, 16), 1), ((14, 16), 1)]
)
def test_each_depth_in_16_bit_files_has_its_scale(tmp_path, depths, peak):
    sources = files(
        tmp_path, [np.uint16(a / 255 * peak * (2**bits - 1)) for a in PICTURES for bits in depths]
    )
    intensity = learn_intensity(sources)
    for index, source in enumerate(sources):
        picture = as_image(PICTURES[index // len(depths)])
        assert 0.99 * peak < source.load(intensity=intensity).mean() / picture.mean() < 1.01
    assert f"{depths[0]}-bit values" in pixel_notes(sources)[0]


@pytest.mark.parametrize("gains", [(257, 60), (257, 5), (257, 120, 60, 30, 16, 8)])
def test_dim_images_stay_dim(gains):
    sources = as_sources([a * np.uint16(gain) for a in PICTURES for gain in gains])
    assert learn_intensity(sources) == {"integer": [0, 65535]}


@pytest.mark.parametrize("factor", [np.uint8(1), np.float32(16), np.int64(16), 1 / 255])
def test_a_learned_scale_suits_other_types_at_prediction(factor):
    image = Source(PICTURES[-1] * factor).load(intensity={"integer": [0, 4080]})
    assert_allclose(image, as_image(PICTURES[-1]), atol=1e-6)


@pytest.mark.parametrize(
    ("where", "value", "images"),
    [
        (np.s_[3, 4], 65535, 1),
        (np.s_[3, 4], 5000, 12),
        (np.s_[:, 4], 65535, 12),
        (np.s_[:9], -32768, 12),
        (np.s_[:], 60000, 1),
    ],
)
def test_hot_pixels_and_padding_do_not_set_the_scale(where, value, images):
    arrays = [a * np.int32(16) for a in PICTURES]
    for array in arrays[:images]:
        array[where] = value
    intensity = learn_intensity(as_sources(arrays))
    assert intensity == {"integer": [0, 4080]}
    assert_allclose(Source(arrays[0]).load(intensity=intensity), arrays[0].clip(0, 4080) / 4080, atol=1e-6)


@pytest.mark.parametrize(
    ("gain", "offset", "dtype"), [(9, 20, "u2"), (8, -1000, "i2"), (2.15, 0, "f4"), (0.14, 281, "f8")]
)
def test_noisy_limits_are_fitted_closely(gain, offset, dtype):
    random = np.random.default_rng(0)
    sources = as_sources(
        [((a + random.normal(0, 0.5, a.shape)) * gain + offset).astype(dtype) for a in PICTURES]
    )
    assert_allclose(sources[-1].load(intensity=learn_intensity(sources)), as_image(PICTURES[-1]), atol=0.04)


def test_sparse_spots_are_not_taken_for_hot_pixels():
    arrays = np.zeros((6, 100, 100), np.uint16)
    arrays[:, 5, 5] = np.arange(3000, 3600, 100)
    assert learn_intensity(as_sources(arrays)) == {"integer": [0, 4095]}


@pytest.mark.parametrize(("dtype", "mean"), [("u2", 1500), ("i2", -200), ("f4", 2000), ("f4", 30000)])
def test_splits_of_a_set_that_never_saturates_agree(dtype, mean):
    random = np.random.default_rng(1)
    sources = as_sources(
        [random.normal(mean, random.uniform(150, 350), (30, 30)).astype(dtype) for _ in range(200)]
    )
    scales = [str(learn_intensity([sources[i] for i in random.permutation(200)[:140]])) for _ in range(20)]
    assert max(map(scales.count, scales)) >= 18


@given(st.floats(-1e6, 1e6), st.floats(0, 1e6), st.sampled_from(["i4", "f4", "f8"]), st.integers(1, 4))
def test_any_range_gives_a_scale_that_holds_it(low, span, dtype, count):
    arrays = [
        np.linspace(low, low + span * (1 - k / 9), 400).reshape(20, 20).astype(dtype) for k in range(count)
    ]
    sources = as_sources(arrays)
    intensity = learn_intensity(sources)
    image = sources[0].load(intensity=intensity)
    assert image.dtype == np.float32 and 0 <= image.min() <= image.max() <= 1
    if intensity and span > 20:
        assert np.ptp(image) > 0.3 and max((image == 0).mean(), (image == 1).mean()) < 0.1


def test_each_image_is_decoded_once(tmp_path, monkeypatch):
    sources, cache = files(tmp_path, list(map(TWINS["to 0.01"], PICTURES))), Cache(tmp_path / "cache")
    intensity = learn_intensity(sources, cache)
    monkeypatch.delattr(Source, "load_samples")
    assert learn_intensity([*sources[::-1], *map(Mirrored, sources)]) == intensity == {"float": [0, 0.01]}
    assert learn_intensity([Source(source.path) for source in sources], cache) == intensity


def test_unreadable_files_are_left_for_others_to_name(tmp_path):
    sources = files(tmp_path, list(map(TWINS["12 bits"], PICTURES)))
    (tmp_path / "0.tif").write_bytes((tmp_path / "0.tif").read_bytes()[:900])
    (tmp_path / "1.tif").unlink()
    assert learn_intensity(sources) == {"integer": [0, 4080]}


@pytest.mark.parametrize("kind", TWINS)
def test_any_image_is_displayed_with_contrast(kind):
    image = load_for_display(Source(TWINS[kind](PICTURES[-1])), color=True)
    assert image.shape == (40, 50, 3) and image.min() >= 0 and image.max() <= 1 and np.ptp(image) > 0.5


def test_unused_pages_and_bands_are_noted(tmp_path):
    frames = list(map(Image.fromarray, PICTURES[:3]))
    for suffix in ("gif", "png", "tif", "webp"):
        frames[0].save(tmp_path / f"film.{suffix}", save_all=True, append_images=frames[1:])
    tifffile.imwrite(
        tmp_path / "bands.tif", np.dstack(PICTURES), photometric="minisblack", planarconfig="contig"
    )
    pages, bands = pixel_notes([Source(path, path.name) for path in sorted(tmp_path.iterdir())])
    assert "4 images" in pages and "film.gif, which has 3" in pages
    assert "bands.tif: 3 of its 12" in bands
    assert pixel_notes(as_sources(PICTURES)) == []
