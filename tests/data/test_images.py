import struct
import subprocess
import sys
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from lvsgls.core.errors import LvsglsError, Unreadable
from lvsgls.data.images import as_image, read_header, read_image, shrink

Y, X = np.mgrid[:48, :64]
RGB = np.dstack([4 * X, 5 * Y, 128 + 100 * np.sin(X / 9 + Y / 7)]).astype(np.uint8)
GREY = np.ascontiguousarray(RGB[..., 2])
DEEP = GREY.astype(np.uint16) * 257


def saved(path, picture, **options):
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(path, **options)
    return path


def in_form(image):
    return type(image) is np.ndarray and image.dtype == np.float32 and image.flags.carray


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


@pytest.mark.parametrize("color", [False, True])
@pytest.mark.parametrize(
    "twin",
    [
        DEEP,
        DEEP.astype(">u2"),
        GREY / 255,
        GREY.astype(np.float32),
        DEEP.astype(np.float64),
        GREY.astype(np.int64),
        np.asfortranarray(GREY),
        np.asfortranarray(GREY / np.float32(255)),
        np.repeat(GREY, 2, axis=1)[:, ::2],
        read_only(GREY / np.float32(255)),
        GREY[..., None],
        np.dstack([GREY] * 3),
        np.asfortranarray(np.dstack([GREY] * 3 + [np.full_like(GREY, 255)])),
        GREY.tolist(),
        Image.fromarray(GREY).convert("P"),
    ],
)
def test_every_array_of_one_picture_gives_the_same_image(twin, color):
    image = as_image(twin, color)
    assert in_form(image)
    assert_array_equal(image, as_image(GREY, color))


def test_bool_is_black_and_white():
    assert_array_equal(as_image(GREY > 128), as_image(np.uint8(255) * (GREY > 128)))


@pytest.mark.parametrize("color", [False, True])
def test_an_image_in_form_is_not_copied(color):
    image = as_image(RGB, color)
    assert as_image(image, color) is image
    assert shrink(image, 64) is image


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (None, "not None"),
        ("a.jpg", "read_image"),
        (np.zeros((0, 5)), r"\(0, 5\)"),
        (np.zeros(9), r"\(9,\)"),
        (np.zeros((3, 9, 9)), r"\(3, 9, 9\)"),
        (np.zeros((9, 9), complex), "complex"),
        ([[1, 2], [3]], "rectangular"),
        (np.array([[0, np.nan]], np.float32), "NaN"),
        (np.array([[0, -np.inf]]), "infinite"),
    ],
)
def test_what_is_no_image_is_refused(bad, message):
    with pytest.raises(LvsglsError, match=message):
        as_image(bad)


@pytest.mark.parametrize("max_side", [None, 30])
@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("a.png", DEEP),
        ("a.pgm", DEEP),
        ("a.tif", DEEP),
        ("big_endian.tif", DEEP.astype(">u2")),
        ("a.tif", GREY / np.float32(255)),
        ("a.tif", GREY.astype(np.float32)),
        ("a.tif", DEEP.astype(np.int32)),
    ],
)
def test_deep_files_equal_their_8_bit_twin(tmp_path, name, twin, max_side):
    expected = read_image(saved(tmp_path / "twin.png", GREY), max_side)
    assert_array_equal(read_image(saved(tmp_path / name, twin), max_side), expected)


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("a.png", imagecodecs.png_encode),
        ("a.jp2", lambda a: imagecodecs.jpeg2k_encode(a, codecformat="jp2", reversible=True)),
        ("a.j2k", lambda a: imagecodecs.jpeg2k_encode(a, codecformat="j2k", reversible=True)),
        ("a.ppm", lambda a: b"P6 64 48 65535\n" + a.astype(">u2").tobytes()),
        ("a.ppm", lambda a: b"P3 64 48 65535\n# a comment\n" + " ".join(map(str, a.flat)).encode()),
    ],
)
def test_16_bit_colour_keeps_its_low_bits(tmp_path, name, encode):
    path, pixels = tmp_path / name, RGB * np.uint16(3)
    path.write_bytes(encode(pixels))
    assert_array_equal(read_image(path, color=True), as_image(pixels, True))
    assert read_header(str(path)).kind == "integer"
    path.write_bytes(encode(pixels)[:300])
    with pytest.raises(Unreadable, match=name):
        read_image(path)


def test_a_stated_depth_reaches_white(tmp_path):
    pixels = (RGB / 255 * 1023).round().astype(np.uint16)
    (tmp_path / "a.ppm").write_bytes(b"P6 64 48 1023\n" + pixels.astype(">u2").tobytes())
    (tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(pixels, bitspersample=10, reversible=True))
    for path in tmp_path.iterdir():
        assert_allclose(read_image(path, color=True), pixels / 1023, atol=2e-5)


def test_a_transparent_colour_of_16_bits_lies_over_white(tmp_path):
    png, chunk = imagecodecs.png_encode(np.full((4, 4, 3), 7, np.uint16)), b"tRNS" + b"\0\7" * 3
    chunk = struct.pack(">I", 6) + chunk + struct.pack(">I", zlib.crc32(chunk))
    (tmp_path / "a.png").write_bytes(png[:33] + chunk + png[33:])
    assert_array_equal(read_image(tmp_path / "a.png"), 1)


def test_a_large_deep_file_shrinks_as_its_twin(tmp_path):
    pixels = GREY.repeat(75, 0).repeat(75, 1)[:-8, :-13]
    tifffile.imwrite(tmp_path / "a.tif", pixels * np.int16(8) - 1000)
    image = read_image(tmp_path / "a.tif", 64, intensity={"integer": [-1000, 1040]})
    assert_allclose(image, read_image(saved(tmp_path / "a.bmp", pixels), 64), atol=1 / 255)


def test_a_deep_tiff_whose_zero_is_white(tmp_path):
    path = saved(tmp_path / "a.tif", ~DEEP)
    black, white = (struct.pack("<HHIH", 262, 3, 1, value) for value in (1, 0))
    path.write_bytes(path.read_bytes().replace(black, white, 1))
    assert_array_equal(read_image(path), as_image(GREY))


def test_a_twelve_bit_tiff_reaches_white(tmp_path):
    packed = np.frombuffer(bytes.fromhex("000fff8004000000"), "<u2")  # 0, 4095, 2048 and 1024
    path = saved(tmp_path / "a.tif", packed[None])
    sixteen, twelve = (struct.pack("<HHIH", 258, 3, 1, bits) for bits in (16, 12))
    path.write_bytes(path.read_bytes().replace(sixteen, twelve, 1))
    assert_allclose(read_image(path), [[0, 1, 0.5, 0.25]], atol=1e-3)


def test_a_float_file_outside_the_range_is_stretched_and_not_clipped(tmp_path):
    image = read_image(saved(tmp_path / "a.tif", np.array([[-1, 0, 3]], np.float32)))
    assert_allclose(image, [[0, 0.25, 1]])


@pytest.mark.parametrize(
    ("name", "mode", "error"),
    [
        ("a.bmp", "RGB", 0),
        ("a.ppm", "RGB", 0),
        ("a.jp2", "RGB", 0),
        ("a.tif", "CMYK", 0),
        ("a.webp", "RGB", 0.02),
        ("a.avif", "RGB", 0.02),
        ("a.jpg", "RGB", 0.02),
        ("a.jpg", "CMYK", 0.02),
        ("a.gif", "RGB", 0.03),
        ("a.png", "P", 0.08),
    ],
)
def test_formats_give_the_picture(tmp_path, name, mode, error):
    path = saved(tmp_path / name, Image.fromarray(RGB).convert(mode))
    for color in (False, True):
        image = read_image(path, color=color)
        assert in_form(image)
        assert abs(image - as_image(RGB, color)).mean() <= error


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.png", "RGBA", {}),
        ("a.png", "LA", {}),
        ("a.webp", "RGBA", {"lossless": True}),
        ("a.png", "L", {"transparency": 0}),
        ("a.png", "I;16", {"transparency": 0}),
        ("a.png", "RGB", {"transparency": (0, 0, 0)}),
        ("a.gif", "P", {"transparency": 0}),
    ],
)
def test_transparency_lies_over_white(tmp_path, name, mode, options):
    assert_array_equal(read_image(saved(tmp_path / name, Image.new(mode, (4, 4)), **options)), 1)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations_come_upright(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = {6: 8, 8: 6}.get(orientation, orientation)  # the inverse turn
    picture = Image.fromarray(RGB)
    picture.info["exif"] = exif.tobytes()
    exif[0x0112] = orientation
    path = saved(tmp_path / f"a.{suffix}", np.asarray(ImageOps.exif_transpose(picture)), exif=exif)
    for max_side in (None, 16):
        image = read_image(path, max_side, color=True)
        assert in_form(image)
        assert abs(image - shrink(as_image(RGB, True), max_side)).mean() < 0.03
    with Image.open(path) as opened:
        assert_array_equal(as_image(opened, True), read_image(path, color=True))


@pytest.mark.parametrize("pixels", [GREY, RGB])
@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("color", [False, True])
def test_both_jpeg_decoders_agree(tmp_path, pixels, progressive, color):
    plain = saved(tmp_path / "plain.jpg", pixels, progressive=progressive)
    tagged = saved(tmp_path / "tagged.jpg", pixels, progressive=progressive, exif=Image.Exif().tobytes())
    assert_allclose(read_image(plain, 50, color), read_image(tagged, 50, color), atol=2 / 255)


@pytest.mark.parametrize(("name", "pixels"), [("a.jpg", RGB), ("a.bmp", GREY), ("a.tif", DEEP)])
def test_large_files_are_reduced_to_the_same_picture(tmp_path, name, pixels):
    path = saved(tmp_path / name, pixels.repeat(75, 0).repeat(75, 1))
    image = read_image(path, 64, color=True)
    assert in_form(image)
    assert abs(image - as_image(pixels, True)).mean() < 0.01


@given(st.integers(1, 90), st.integers(1, 90), st.integers(1, 60), st.booleans())
def test_shrinking_keeps_the_shape_and_the_range(height, width, max_side, color):
    image = as_image(np.random.default_rng(0).random((height, width)) > 0.5, color)
    small = shrink(image, max_side)
    scale = min(1, max_side / max(height, width))
    assert in_form(small) and small.ndim == image.ndim
    assert max(small.shape[:2]) == min(max_side, max(height, width))
    assert_allclose(small.shape[:2], (height * scale, width * scale), atol=1)
    assert small.min() >= 0 and small.max() <= 1


@pytest.mark.parametrize("max_side", [60, 30])
@pytest.mark.parametrize("scale", [1, 0.5, 1e-6, 3])
def test_shrinking_keeps_flat_areas_flat_and_smooth_ones_in_place(max_side, scale):
    assert np.ptp(shrink(as_image(scale * (X > 50) + scale / 3) * 0.75, max_side)[:, : max_side // 2]) == 0
    image = as_image(RGB, color=True) * np.float32(scale)
    small = shrink(image, max_side)
    expected = np.asarray(Image.fromarray(RGB).resize(small.shape[1::-1], Image.Resampling.LANCZOS)) / 255
    assert_allclose(small / scale, expected, atol=0.01)


def test_shrinking_does_not_alias():
    assert_allclose(shrink(as_image(X % 2 == 0), 21)[:, 2:-2], 0.5, atol=0.02)


@pytest.mark.parametrize("max_side", [0, -1, 2.5, "300"])
def test_a_bad_max_side_is_refused(max_side):
    with pytest.raises(LvsglsError, match="max_side"):
        shrink(as_image(GREY), max_side)


@pytest.mark.filterwarnings("ignore:.*(EXIF|Truncated)")
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp", "gif", "webp", "ppm", "avif"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.5, 0.9])
def test_a_cut_file_is_named(tmp_path, suffix, kept):
    path = saved(tmp_path / f"cut.{suffix}", RGB)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(Unreadable, match=f"cut.{suffix}"):
        read_image(path)


def test_a_cut_file_that_pillow_opened_is_refused(tmp_path):
    path = saved(tmp_path / "cut.png", RGB)
    path.write_bytes(path.read_bytes()[:200])
    with Image.open(path) as picture, pytest.raises(LvsglsError, match="truncated"):
        as_image(picture)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(LvsglsError, match=r"gone\.jpg: No such file"):
        read_image(tmp_path / "gone.jpg")


@pytest.mark.skipif(sys.platform != "linux", reason="needs an enforced limit on address space")
def test_a_huge_image_is_refused_from_its_header_under_a_memory_cap(tmp_path):
    jpeg = bytearray(saved(tmp_path / "a.jpg", GREY).read_bytes())
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 16000, 16000)
    png = bytearray(saved(tmp_path / "a.png", GREY).read_bytes())
    struct.pack_into(">II", png, 16, 16000, 16000)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    (tmp_path / "a.jpg").write_bytes(jpeg)
    (tmp_path / "a.png").write_bytes(png)
    with (tmp_path / "a.pgm").open("wb") as file:
        file.write(b"P5 16000 16000 255 ")
        file.truncate(256_000_019)
    script = """
import resource, sys, psutil
from lvsgls.data.sources import Source
cap = psutil.Process().memory_info().vms + 100 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for source in map(Source, sys.argv[1:]):
    try:
        source.digest, source.load(300)
    except ValueError as error:
        print(error)
"""
    result = subprocess.run(
        [sys.executable, "-c", script, *tmp_path.iterdir()], capture_output=True, text=True
    )
    assert result.stdout.count("16000 x 16000 pixels are over the limit of 250 megapixels") == 3, (
        result.stderr
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "options"),
    [("a.png", {}), ("a.tif", {}), ("a.tif", {"compression": "tiff_lzw"}), ("a.gif", {})],
)
def test_pillows_own_limit_neither_applies_nor_changes(tmp_path, monkeypatch, name, options):
    path = saved(tmp_path / name, RGB, **options)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert abs(read_image(path) - as_image(RGB)).mean() < 0.02
    assert Image.MAX_IMAGE_PIXELS == 100


def test_the_png_suite_agrees_with_opencv(shared, caplog):
    paths = sorted((shared / "images" / "pngsuite").glob("*.png"))
    assert len(paths) == 30
    for path in paths:
        pixels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        pixels = np.atleast_3d(pixels / np.iinfo(pixels.dtype).max)
        alpha = pixels[..., 3:] if pixels.shape[2] == 4 else 1
        expected = np.broadcast_to(pixels[..., 2::-1] * alpha + 1 - alpha, (32, 32, 3))
        assert_allclose(read_image(path, color=True), expected, atol=1e-6, err_msg=path.name)
    assert not caplog.records


def test_real_photographs_come_upright(shared):
    first, *others = [read_image(path, 100) for path in sorted((shared / "images" / "exif").glob("*.jpg"))]
    assert len(others) == 7
    assert max(abs(other - first).mean() for other in others) < 0.02
