import hashlib
import io

import numpy as np
import pytest
from hypothesis import given, strategies as st
from PIL import Image, ImageDraw, ImageEnhance
from scipy.fft import dctn
from scipy.ndimage import gaussian_filter
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lvsgls.core.parallel import threads
from lvsgls.data import copies as copies_module
from lvsgls.data.clusters import clusters
from lvsgls.data.copies import find_copies
from lvsgls.data.neighbours import nearest, signature
from lvsgls.data.sources import Source
from lvsgls.data.spectra import Grey, oriented, spectrum
from lvsgls.storage.cache import Cache
from tests.pictures import stripes, texture

Turn = Image.Transpose


def picture_of(values):
    return Image.fromarray(np.uint8(np.clip(values, 0, 255)))


def photograph(seed, size=(200, 150)):
    """Shapes of all sizes, with some grain."""
    rng = np.random.default_rng(seed)
    picture = Image.new("RGB", size, "grey")
    for radius in np.geomspace(70, 3, 120):
        centre = rng.random(2) * size
        ImageDraw.Draw(picture).ellipse(
            [*(centre - radius), *(centre + radius)], tuple(rng.integers(20, 220, 3))
        )
    return picture_of(np.asarray(picture) + rng.normal(0, 3, (*size[::-1], 1)))


PHOTOGRAPHS = [photograph(seed) for seed in range(12)]


def in_memory(pictures):
    return [Source(np.asarray(picture)) for picture in pictures]


def saved(root, name, picture, **options):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    picture.save(root / name, **options)
    return Source(root / name, name)


def together(copies):
    """The indices of each picture that has copies."""
    return sorted(members for c in set(copies) if len(members := np.flatnonzero(copies == c).tolist()) > 1)


@pytest.mark.parametrize(
    ("suffix", "change"),
    [
        ("png", lambda p: p),
        ("webp", lambda p: p),
        ("jpg", lambda p: p.reduce(2)),
        ("jpg", lambda p: p.resize((1001, 755))),
        ("png", lambda p: p.resize((640, 640))),
        ("jpg", lambda p: p.convert("L")),
        ("jpg", lambda p: p.convert("CMYK")),
        ("jpg", lambda p: ImageEnhance.Brightness(p).enhance(1.3)),
        ("jpg", lambda p: ImageEnhance.Contrast(p).enhance(0.6)),
        ("png", lambda p: Image.fromarray(np.asarray(p.convert("L")).astype(np.uint16) * 16)),
        ("tif", lambda p: Image.fromarray(np.asarray(p.convert("L"), np.float32) * 8 - 1000)),
        *(("jpg", lambda p, turn=turn: p.transpose(turn)) for turn in Turn),
    ],
)
def test_copies_are_found(tmp_path, suffix, change):
    planted = [saved(tmp_path, f"{i}.{suffix}", change(PHOTOGRAPHS[i])) for i in range(3)]
    assert together(find_copies(in_memory(PHOTOGRAPHS) + planted)) == [[0, 12], [1, 13], [2, 14]]


@pytest.mark.parametrize("side", [64, 100, 141, 300])
def test_resized_copies_of_fine_textures_are_found(side):
    textures = [
        picture_of(128 + 60 * np.random.default_rng(seed).normal(size=(200, 200))) for seed in range(6)
    ]
    textures += [picture_of(255 * texture(200, 200, seed)) for seed in range(6)]
    resized = [picture.resize((side, side)) for picture in textures]
    assert together(find_copies(in_memory(textures + resized))) == [[i, i + 12] for i in range(12)]


def test_many_copies_of_one_picture_are_one_cluster(tmp_path):
    many = [
        saved(
            tmp_path,
            f"{i}.jpg",
            ImageEnhance.Brightness(PHOTOGRAPHS[0]).enhance(0.7 + i / 70).resize((100 + 5 * i, 150)),
        )
        for i in range(40)
    ]
    assert together(find_copies(many + in_memory(PHOTOGRAPHS[1:]))) == [list(range(40))]


@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_set_may_be_tiny(count):
    sources = in_memory([PHOTOGRAPHS[0], PHOTOGRAPHS[0].transpose(Turn.FLIP_LEFT_RIGHT)][:count])
    assert find_copies(sources).tolist() == [0] * count


Y, X = np.mgrid[-1:1:96j, -1:1:96j]
OVAL = X**2 / 0.5 + Y**2 / 0.8 < 1


def blemished(rng):
    values = np.asarray(PHOTOGRAPHS[0].convert("L")).copy()
    top, left = rng.integers(130, size=2)
    values[top : top + 10, left : left + 10] = 255
    return values


def x_ray(rng):
    ribs = 25 * np.sin(rng.uniform(19, 20) * (Y + X**2 / 3))
    return 30 + gaussian_filter(OVAL * (150 + ribs), 1.5) + rng.normal(0, 3, X.shape)


LOOK_ALIKES = {
    "products on white": lambda rng: np.where(OVAL, 60 + 60 * texture(96, 96, rng.integers(2**30)), 255),
    "X-rays": x_ray,
    "one part with different flaws": blemished,
    "one pattern with fresh noise": lambda rng: 128 + 60 * np.sin(20 * X + 9 * Y) + rng.normal(0, 5, X.shape),
    "one square with fresh noise": lambda rng: (
        50 + 150 * (np.maximum(abs(X), abs(Y)) < 0.5) + rng.normal(0, 8, X.shape)
    ),
    "flat": lambda rng: np.full((40, rng.integers(20, 900)), rng.integers(256)),
    "blank with noise": lambda rng: rng.normal(240, 1, X.shape),
    "ramps": lambda rng: rng.uniform(100, 150) + rng.uniform(30, 50) * (X + Y),
    "stripes": lambda rng: stripes(0.0, rng.integers(2**30)),
    "clean stripes": lambda rng: stripes(1.0, rng.integers(2**30), noise=0.02),
    "tiny": lambda rng: rng.integers(256, size=(3, 4)),
}


@pytest.mark.parametrize("count", [2, 5, 60])
@pytest.mark.parametrize("kind", LOOK_ALIKES)
def test_look_alikes_are_not_copies(kind, count):
    rng = np.random.default_rng(count)
    sources = in_memory([picture_of(LOOK_ALIKES[kind](rng)) for _ in range(count)] + PHOTOGRAPHS)
    assert len(set(find_copies(sources))) == len({source.digest for source in sources})


def test_digits_are_not_copies():
    from sklearn.datasets import load_digits

    digits = [picture_of(16 * digit).resize((28, 28)) for digit in load_digits().images]
    assert together(find_copies(in_memory(digits))) == []


def test_solar_cells_are_not_copies_but_theirs_are_found(shared, tmp_path):
    cells = [Source(path) for path in sorted((shared / "data/elpv/images").iterdir())]
    mirrored = Image.open(cells[7].path).transpose(Turn.FLIP_LEFT_RIGHT)
    assert together(find_copies([*cells, saved(tmp_path, "copy.jpg", mirrored)])) == [[7, len(cells)]]


def test_order_and_threads_play_no_part_in_a_set_too_large_to_compare_in_full():
    rng = np.random.default_rng(0)
    pictures = list(rng.integers(256, size=(2300, 20, 20), dtype=np.uint8))
    sources = in_memory(pictures + [np.rot90(picture) // 2 for picture in pictures[:50]])
    with threads(1):
        copies = find_copies(sources)
    assert together(copies) == [[i, 2300 + i] for i in range(50)]
    order = rng.permutation(len(sources))
    with threads(3):
        assert (find_copies([sources[i] for i in order]) == copies[order]).all()


def test_signatures_are_cached_by_image_and_the_result_by_set(tmp_path, monkeypatch):
    read, reader = [], copies_module.read_grey
    monkeypatch.setattr(
        copies_module, "read_grey", lambda source, side: read.append(source) or reader(source, side)
    )
    cache, sources = Cache(tmp_path), in_memory([*PHOTOGRAPHS, PHOTOGRAPHS[0].reduce(2)])
    assert together(find_copies(sources[1:12], cache)) == []
    read.clear()
    assert together(find_copies(sources, cache)) == [[0, 12]]
    assert set(read) == {sources[0], sources[12]}
    read.clear()
    assert together(find_copies(sources[::-1], cache)) == [[0, 12]] and not read


def test_what_cannot_be_decoded_is_a_copy_only_by_its_bytes(tmp_path, capfd):
    whole = io.BytesIO()
    PHOTOGRAPHS[0].save(whole, "JPEG")
    files = {"a.jpg": whole.getvalue()[:2000], "b.png": b"text", "c.jpg": b"text", "d.jpg": b""}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    np.save(tmp_path / "e.npy", np.asarray(PHOTOGRAPHS[0]))
    sources = [Source(tmp_path / name) for name in [*files, "e.npy", "gone.png", "lost.png"]]
    arrays = [np.ones((20, 20, 9)), np.ones(5), np.full((20, 20), np.nan)]
    assert together(find_copies(sources + in_memory(arrays + PHOTOGRAPHS))) == [[1, 2]]
    assert capfd.readouterr().err == ""


def roboflow(stem, salt):
    return f"{stem}_jpg.rf.{hashlib.md5(f'{stem}{salt}'.encode()).hexdigest()}.jpg"


def named(names):
    return [Source(np.full((1, 1), index), name) for index, name in enumerate(names)]


UUID = "3f2a8c1e-77b0-4d1c-9e55-0a1b2c3d4e5"


@pytest.mark.parametrize(
    "names",
    [
        [roboflow("cat/7", 0), roboflow("cat/7", 1), "cat/7.jpg"],
        [roboflow("cat/a.b", 0), roboflow(f"cat/a.b_png.rf.{'c' * 32}", 1)],
        [roboflow("cat/7", salt).replace("jpg", "JPG") + ".npy" for salt in range(2)],
        [f"cat/output/cat_original_7.jpg_{UUID}{digit}.jpg" for digit in range(2)],
        ["cat/7.png", "cat/7_aug1.png", "cat/7-flipped.jpg", "cat/7_rot_15_flipLR.png", "cat/aug_3_7.png"],
    ],
)
def test_names_that_mark_copies(names):
    assert together(find_copies(named([*names, roboflow("cat/8", 0), "cat/70.jpg"]))) == [
        list(range(len(names)))
    ]


@pytest.mark.parametrize(
    "names",
    [
        [roboflow("cat/1", 0), roboflow("dog/1", 0)],
        [roboflow("train/cat/1", 0), roboflow("test/cat/1", 0)],
        [roboflow("cat/image", salt) for salt in range(5)],
        [roboflow("cat/cat", salt) for salt in range(100)],
        ["cat/cat_aug_1.jpg", "cat/cat_aug_2.jpg", "2019_aug_1.jpg", "2019_aug_2.jpg"],
        ["1.jpg", "1.png", "1_2.jpg", "1 (2).jpg", "car.jpg", "carrot.jpg", "car_rotten.jpg"],
    ],
)
def test_names_that_do_not(names):
    assert together(find_copies(named(names))) == []


def test_a_stem_may_recur_between_the_classes_of_one_folder():
    sources = named([roboflow("train/1", salt) for salt in range(4)])
    assert together(find_copies(sources, labels="abab")) == [[0, 2], [1, 3]]


@pytest.mark.parametrize(
    "names",
    [
        [roboflow(f"{side}/cat/1", 0) for side in ("train", "valid", "test")],
        [roboflow("cat/image", salt) for salt in range(3)],
        [f"cat/1_aug{number}.jpg" for number in range(3)],
    ],
)
def test_keypoints_settle_a_doubtful_name(tmp_path, names):
    altered = (
        PHOTOGRAPHS[0]
        .rotate(14, Image.Resampling.BICUBIC)
        .crop((15, 10, 190, 140))
        .transpose(Turn.FLIP_LEFT_RIGHT)
    )
    pictures = [PHOTOGRAPHS[0], altered, PHOTOGRAPHS[1]]
    assert together(find_copies([saved(tmp_path, *pair) for pair in zip(names, pictures, strict=True)])) == [
        [0, 1]
    ]


@given(st.integers(16, 40), st.integers(16, 40), st.integers(0, 7))
def test_a_spectrum_is_the_cosine_transform_in_any_orientation(height, width, orientation):
    pixels = texture(height, width)
    turned = (pixels.T if orientation & 4 else pixels)[
        :: -1 if orientation & 2 else 1, :: -1 if orientation & 1 else 1
    ]
    expected = dctn(turned - turned.mean(), norm="ortho")[:16, :16] / np.sqrt(pixels.size)
    greys = Grey(turned, *turned.shape), Grey(pixels, height, width)
    np.testing.assert_allclose(oriented(spectrum(greys[1], 16, 16), orientation), expected, atol=1e-5)
    _, distances, orientations = nearest(np.stack([signature(grey) for grey in greys]))
    assert abs(distances[0, 0]) < 1e-4 and orientations[0, 0] == orientation


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), max_size=40))
def test_clusters_are_connected_components(pairs):
    pairs = np.array(pairs, int).reshape(-1, 2)
    expected = connected_components(
        coo_array((np.ones(len(pairs)), tuple(pairs.T)), (30, 30)), directed=False
    )[1]
    assert together(clusters(30, pairs)) == together(expected)
