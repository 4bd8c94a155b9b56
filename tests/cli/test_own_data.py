"""Whole runs on data as users have it. Each kind once scored wrongly, with exit code 0."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image, ImageEnhance
from scipy.ndimage import gaussian_filter

import lvsgls
from tests.pictures import stripes, texture

DEEP = {
    "12 bits": lambda a: a.astype(np.uint16) * 16,
    "10-bit colour": lambda a: np.dstack([a.astype(np.uint16) * 4] * 3),
    "signed": lambda a: a.astype(np.int32) * 8 - 1000,
    "floats": lambda a: a * np.float32(550 / 255),
}


def scene(seed):
    generator = np.random.default_rng(seed)
    layers = sum(sigma * gaussian_filter(generator.normal(size=(96, 96)), sigma) for sigma in (1.5, 4, 10))
    return Image.fromarray(np.uint8(255 * (layers - layers.min()) / np.ptp(layers)))


def place(name):
    Path("pictures", name).parent.mkdir(parents=True, exist_ok=True)
    return Path("pictures", name)


@pytest.mark.parametrize(
    ("name", "copy"),
    [
        ("{}_b.jpg", lambda image: image),
        ("{}_b.png", lambda image: image.reduce(2)),
        ("{}_b.png", lambda image: image.transpose(Image.FLIP_LEFT_RIGHT)),
        ("{}_b.png", lambda image: ImageEnhance.Brightness(image).enhance(1.15)),
        ("{}_png.rf." + "3f" * 16 + ".jpg", lambda image: image.rotate(4, Image.BICUBIC)),
    ],
)
def test_copies_do_not_lift_random_labels_above_chance(sweep, name, copy):
    shutil.rmtree("pictures")
    for seed in range(100):
        label = "ab"[seed % 2]
        original = f"photo{seed}_png.rf.{'7e' * 16}.jpg" if ".rf." in name else f"{seed}.png"
        scene(seed).save(place(f"{label}/{original}"))
        copy(scene(seed)).save(place(f"{label}/" + name.format(f"photo{seed}")))
    results = sweep("descriptor=hog encoder=mean encoder.pca=null trials=10")
    assert results["data.copies"][0] >= 98
    assert results.accuracy.mean() < 58


@pytest.mark.parametrize("kind", DEEP)
def test_deep_pixels_score_and_predict_as_their_8_bit_twins(cli, kind):
    for number in range(36):
        image = stripes(number % 3, number)
        for root, pixels in (("plain", image), ("deep", DEEP[kind](image))):
            path = place(f"../{root}/{('train', 'test')[number % 2]}/{number % 3}/{number}.tif")
            tifffile.imwrite(path, pixels, photometric="rgb" if pixels.ndim == 3 else None)
    vectors = []
    for root in ("plain", "deep"):
        line = f"dataset.root={root} descriptor=color_hlac encoder.weighting=none encoder.pca=null"
        line += " encoder.standardize=false"
        assert cli(f"{line} report=false save_model=true output={root}_out").code == 0
        model = lvsgls.load_model(next(Path(f"{root}_out/models").iterdir()))
        vectors.append(model.features(sorted(Path(root, "test").glob("*/*"))))
    assert np.abs(vectors[1] - vectors[0]).mean() < 0.03 * np.abs(vectors[0]).mean()


def test_thumbnails_are_enlarged_and_a_narrow_image_gets_advice_that_works(cli):
    for path in Path("pictures").glob("*/*"):
        Image.open(path).resize((20, 20)).save(path)
    line = "dataset.root=pictures descriptor=lvs encoder.words=8 report=false"
    assert cli(line).code == 0
    Image.fromarray(np.uint8(255 * texture(12, 200))).save("pictures/a/0.png")
    advice = cli(line).err.rpartition("Set ")[2].partition(", or")[0]
    assert "dataset.min_side=" in advice
    assert cli(f"{line} {advice}").code == 0


def save_arrays(shape):
    for number, path in enumerate(sorted(Path("pictures").glob("*/*.png"))):
        np.save(
            path.with_suffix(".npy"),
            np.random.default_rng(number).random(shape) + "abc".index(path.parent.name),
        )


def test_arrays_share_their_images_splits_and_fuse_with_them(sweep, cli):
    save_arrays((5, 5, 6))
    paired = sweep("descriptor=arrays,hog encoder=mean encoder.grid=1 trials=2")
    assert paired.groupby("trial").split.nunique().tolist() == [1, 1]
    save_arrays((5, 5, 3))
    assert (
        sweep("descriptor=arrays encoder=mean encoder.grid=1")
        .set_index("descriptor")
        .encoded_dimension["arrays"]
        == 3
    )
    assert sweep("channels=[arrays:mean,hog:gls] save_model=true", output="fused").accuracy[0] == 100
    assert cli("predict fused pictures").out.count("\n") == 25


def test_vectors_need_no_setting(sweep):
    save_arrays((700,))
    assert sweep("descriptor=arrays")[["encoder", "encoded_dimension", "accuracy"]].to_numpy().tolist() == [
        ["mean", 700, 100]
    ]


@pytest.mark.parametrize("shape", [(16, 7, 7), (4, 9, 9), (64, 7, 10)])
def test_channel_first_arrays_are_refused_until_they_are_named(sweep, cli, shape):
    save_arrays(shape)
    assert "descriptor.channel_axis=first" in cli("dataset.root=pictures descriptor=arrays encoder=mean").err
    assert (
        sweep(
            "descriptor=arrays descriptor.channel_axis=first encoder=mean encoder.grid=1"
        ).encoded_dimension[0]
        == shape[0]
    )


def test_a_run_first_says_what_it_found(cli):
    lines = cli("dataset.root=pictures descriptor=hog encoder=mean report=false").err.splitlines()
    assert [line.split(":")[0] for line in lines[:5]] == ["Data", "Classes", "Split", "Groups", "Copies"]


def test_features_come_with_paths_and_labels(sweep, cli):
    sweep("descriptor=hog encoder=glc encoder.pca=5 save_model=true")
    settings = "dataset.subject=scenes dataset.min_side=null descriptor=hog encoder=glc encoder.pca=5"
    assert cli(f"features pictures {settings} output=own.npz").code == 0
    assert cli("features out pictures output=model.csv").code == 0
    own, table = np.load("own.npz"), pd.read_csv("model.csv")
    assert [Path(path).parent.name for path in own["paths"]] == own["labels"].tolist() == table.label.tolist()
    assert (own["split"] == "train").tolist() == (table.split == "train").tolist()
    np.testing.assert_allclose(own["features"], table.filter(like="feature_"), atol=1e-4)
    np.savez("thesis.npz", data=[1])
    assert "Name another" in cli(f"features pictures {settings} output=thesis.npz").err


def test_score_takes_a_set_with_other_classes(sweep, cli):
    sweep("descriptor=hog encoder=mean save_model=all")
    for seed in range(50, 56):
        Image.fromarray(stripes(0, seed)).save(place(f"../new/{'az'[seed % 2]}/{seed}.png"))
    outcome = cli("score out new")
    assert "does not know z" in outcome.err
    assert "50.0" in outcome.out
    assert "trained on all of these" in cli("score out pictures").err


def test_a_given_split_scores_alike_at_any_depth_and_an_8_bit_model_refuses_dark_twins(cli):
    for number in range(60):
        image = stripes(number % 3, number, noise=1.5)
        for root, pixels in (
            ("plain", image),
            ("full", image * np.uint16(257)),
            ("dark", image * np.uint16(16)),
        ):
            tifffile.imwrite(
                place(f"../{root}/{('train', 'test')[number % 2]}/{number % 3}/{number}.tif"), pixels
            )
    line = "descriptor=hog encoder.grid=2 dataset.min_side=null report=false save_model=true"
    plain, full = (
        lvsgls.sweep(*line.split(), dataset__root=root, output=f"{root}_out") for root in ("plain", "full")
    )
    pd.testing.assert_frame_equal(plain.filter(regex="chosen|accuracy"), full.filter(regex="chosen|accuracy"))
    assert cli("predict plain_out full/test").code == 0
    assert "lowest quarter of their range" in cli("predict plain_out dark/test").err
