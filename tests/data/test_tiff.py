import struct

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from lvsgls.core.errors import Unreadable
from lvsgls.data.images import as_image, read_header, read_image

Y, X = np.mgrid[:48, :64]
RGB = np.dstack([4 * X, 5 * Y, 128 + 100 * np.sin(X / 9 + Y / 7)]).astype(np.uint8)
GREY = np.ascontiguousarray(RGB[..., 2])
TYPES = ["u1", "u2", ">u2", "f2", "f4", "f8"]


def cast(pixels, dtype):
    return (pixels / 255 if "f" in dtype else pixels * np.uint16(257 if "2" in dtype else 1)).astype(dtype)


def close(path, pixels, error=3e-4, color=True):
    assert_allclose(read_image(path, color=color), as_image(pixels, color), atol=error)


@pytest.fixture
def tiff(tmp_path):
    def write(pixels, tags=None, **options):
        path = tmp_path / "a.tif"
        tifffile.imwrite(path, pixels, **options)
        with tifffile.TiffFile(path, mode="r+b") as file:
            for tag, value in (tags or {}).items():
                file.pages[0].tags[tag].overwrite(value)
        return str(path)

    return write


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, {"tile": (32, 32)}, {"bigtiff": True, "byteorder": ">"}, {"compression": "lzw", "predictor": True}],
)
def test_every_layout_gives_the_picture(tiff, dtype, planar, options):
    pixels = cast(np.moveaxis(RGB, 2, 0) if planar else RGB, dtype)
    close(tiff(pixels, photometric="rgb", planarconfig="separate" if planar else "contig", **options), RGB)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize(
    "compression", ["zlib", "packbits", "zstd", "lzma", "lerc", "png", "jpeg2000", "jpegxl"]
)
def test_every_compression_gives_the_picture(tiff, dtype, compression):
    close(tiff(cast(RGB, dtype), photometric="rgb", compression=compression), RGB)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("1", "group4"), ("L", "jpeg"), ("RGB", "jpeg"), ("YCbCr", "jpeg"), ("YCbCr", "raw"), ("LAB", "raw")],
)
def test_fax_jpeg_and_other_colour_models(tmp_path, mode, compression):
    picture = Image.fromarray(RGB).convert(mode)
    picture.save(tmp_path / "a.tif", compression=compression)
    assert abs(read_image(tmp_path / "a.tif", color=True) - as_image(picture, True)).mean() < 0.02


@pytest.mark.parametrize("dtype", TYPES)
def test_zero_as_white_and_cmyk(tiff, dtype):
    close(tiff(cast(~GREY, dtype), photometric="miniswhite"), GREY, 6e-4)
    inks = np.dstack([~RGB, GREY // 2])
    expected = Image.frombytes("CMYK", (64, 48), inks.tobytes())
    close(tiff(cast(inks, dtype), photometric="separated"), expected, 0 if dtype == "u1" else 3e-3)


@pytest.mark.parametrize("scale", [1, 257])
def test_a_palette_is_8_bit_colour(tiff, scale):
    palette = np.random.default_rng(0).integers(256, size=(3, 256), dtype=np.uint16)
    path = tiff(GREY, colormap=palette * scale)
    close(path, palette.T[GREY].astype(np.uint8), 0)
    assert read_header(path).kind is None


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("meaning", ["assocalpha", "unassalpha"])
def test_alpha_lies_over_white(tiff, dtype, meaning):
    colors = (RGB * (GREY[..., None] / 255)).round().astype(np.uint8) if meaning == "assocalpha" else RGB
    path = tiff(cast(np.dstack([colors, GREY]), dtype), photometric="rgb", extrasamples=[meaning])
    close(path, np.dstack([RGB, GREY]), 0.007)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("count", [2, 5, 13])
@pytest.mark.parametrize("layout", ["contig", "separate", None])
def test_the_first_bands_are_used_and_the_rest_counted(tiff, dtype, count, layout):
    bands = cast(np.dstack([RGB] * 5)[..., :count], dtype)
    bands = np.moveaxis(bands, 2, 0) if layout == "separate" else bands
    path = tiff(bands, photometric="minisblack", planarconfig=layout)
    close(path, RGB if count > 2 else RGB[..., 0])
    assert read_header(path)[1:] == (1, count, 3 if count > 2 else 1)


def test_the_first_page_is_used_and_thumbnails_are_no_pages(tiff, tmp_path):
    path = tiff(np.stack([GREY, ~GREY] * 3))
    close(path, GREY)
    assert read_header(path).pages == 6
    with tifffile.TiffWriter(path) as file:
        file.write(RGB[::4, ::4], subfiletype=1)
        file.write(cast(GREY, "u2"))
    close(path, GREY)
    assert read_header(path) == ("integer", 1, 0, 0)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_deep_pictures_come_upright(tiff, orientation):
    picture = Image.fromarray(RGB)
    picture.getexif()[274] = orientation
    path = tiff(cast(RGB, "u2"), photometric="rgb", extratags=[(274, "H", 1, orientation)])
    close(path, np.asarray(ImageOps.exif_transpose(picture)), 0)


@pytest.mark.parametrize("bits", [2, 4, 10, 12, 14])
def test_packed_samples_reach_white(tiff, bits):
    values = (X * (2**bits - 1) // 63).astype(">u2")
    packed = np.packbits(
        np.unpackbits(values[..., None].view(np.uint8), axis=2)[..., -bits:].reshape(48, -1), axis=1
    )
    path = tiff(packed, tags={256: 64, 258: bits}, metadata=None)
    assert_allclose(read_image(path), values / (2**bits - 1), atol=2e-5)


@pytest.mark.parametrize("mark", [np.nan, np.inf, -3.4e38, -9999])
@pytest.mark.parametrize("intensity", [None, {"float": [0, 1]}])
def test_missing_data_is_black(tiff, mark, intensity):
    pixels = np.where(X < 9, np.float32(mark), cast(GREY, "f4"))
    path = tiff(pixels, extratags=[(42113, "s", 0, "-9999")])
    assert_array_equal(read_image(path, intensity=intensity), as_image(GREY * (X >= 9)))


@pytest.mark.parametrize(
    ("pixels", "tags", "cause"),
    [
        (GREY.astype(np.complex64), {}, "valid TIFF, but complex samples"),
        (GREY, {259: 32909}, "valid TIFF, but its compression, PIXARLOG"),
        (GREY, {262: 32803}, "valid TIFF, but its colour model, CFA"),
        (GREY * np.nan, {}, "no data"),
        (GREY, {256: 16000, 257: 16000}, "16000 x 16000 pixels are over the limit"),
        (GREY, {256: 10000, 257: 10000, 277: 200}, "200 bands .* over the limit"),
    ],
)
def test_a_refusal_names_the_true_cause(tiff, pixels, tags, cause):
    with pytest.raises(Unreadable, match=cause):
        read_image(tiff(pixels, tags))


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_damage_is_named_once(tmp_path, caplog):
    (tmp_path / "a.tif").write_bytes(b"II*\0" + struct.pack("<I", 5000))
    with pytest.raises(Unreadable, match="cut short"):
        read_image(tmp_path / "a.tif")
    assert not caplog.records
