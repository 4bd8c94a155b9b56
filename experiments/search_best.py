"""The search behind experiment=best and fast: python experiments/search_best.py

It uses only the training images of a seed that no result uses, and has two parts.

1. Channels are scored by the leave-one-out accuracy of ridge regression: each alone, and `best` without each of
   its own and with each other. Shapes are tried on Caltech-101, and textures on 15 Scenes.
2. The presets meet those of release 0.3.0, under the SVM and ridge regression, in three-fold validation. For
   `best`, half of Caltech-101's images are ones that the first part never saw.

The Gram matrices are kept in outputs/search_best/, so the search resumes.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tuning import Log, gram_matrix, training_images

from lvsgls import LinearSVM, Ridge
from lvsgls.classifiers.row_blocks import RowBlocks
from lvsgls.config.configs import opened
from lvsgls.config.plan import make_plan
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.fingerprints import fingerprint
from lvsgls.core.validation import validation_folds
from lvsgls.descriptors.base import Descriptor
from lvsgls.encoders.base import Encoder

# A channel is its descriptor and encoder, then the settings of each.
SIFT = "multiscale_sift contrast_floor=0.1 blur=0.08"
HOGS = "joint_sift base=hog root=true"
PATCHES = "pixel_patches flip_invariant=true"
COLOR_PATCHES = "pixel_patches spacings=[3,6] noise=0.1 color=true"
FISHER = "fisher threshold=0.001 intra=true samples=50000"
VLAD = "vlad whiten=true positions=1.2 pyramid=[1] samples=50000"
LAYOUT = f"{FISHER} whiten=true positions=0.5"
TEXTURE = f"{FISHER} words=128 positions=0.3"
ROOT = "geometry=sqrt power=1.0 standardize=false weighting=none pca=null"
CELLS = "mean grid=cells weighting=none pca=null power=0.5 standardize=false"
MORE = "samples=100000"
SHAPES = {
    "SIFT with positions": (
        f"{SIFT} step=7 patches=[28,40,60]",
        f"{LAYOUT} words=192 positions=1.2 pyramid=[1]",
    ),
    "denser SIFT layout": (f"{SIFT} step=5 patches=[28,56]", f"{LAYOUT} words=48 pyramid=[3]"),
    "three-scale VLAD": (f"{SIFT} step=5 patches=[32,48,72]", f"{VLAD} words=256 descriptor_pca=94"),
    "root of SIFT's moments": (
        "sift patch=32 step=5 root=true smoothing=0.7",
        f"glc grid=3 descriptor_pca=48 {ROOT}",
    ),
    "HOG VLAD": (f"{HOGS} smoothing=0.7 cell=7 step=4 size=7", f"{VLAD} words=192 descriptor_pca=94"),
    "two-scale HOG": (
        f"{HOGS} smoothing=0.7 cell=[4,8] step=6 size=5",
        f"{LAYOUT} words=24 pyramid=[3] descriptor_pca=78",
    ),
    "self-similarity": (
        "self_similarity step=7 radius=24 noise=0.03 smoothing=1",
        f"{LAYOUT} words=32 pyramid=[3] descriptor_pca=22",
    ),
    "colour patches": (f"{COLOR_PATCHES} step=6", f"{LAYOUT} words=32 pyramid=[2,3]"),
    "colour Gist": ("color_gist size=96 scales=4 orientations=8 grid=6", CELLS),
    "PHOG": ("phog", CELLS),
}
TEXTURES = {
    "LBP histograms": ("lbp method=default radius=[1,2,4] grid=3", CELLS),
    "patches of 4": (f"{PATCHES} step=3 side=4 spacings=[1,2] noise=0.01", f"{TEXTURE} descriptor_pca=14"),
    "patches of 5": (f"{PATCHES} side=5 noise=0.015", f"{TEXTURE} descriptor_pca=22"),
    "patches of 8": (f"{PATCHES} step=5 side=8 noise=0.01", f"{LAYOUT} words=128"),
    "two-scale SIFT": (
        f"{SIFT} step=5 patches=[8,20] flip_invariant=true",
        f"{LAYOUT} words=96 pyramid=[[3,1]]",
    ),
    "fine HOG": (f"{HOGS} cell=3 step=3 size=3", f"{LAYOUT} descriptor_pca=46"),
}
FORMER_COLORS = ("color_statistics", f"{VLAD} {MORE} words=256")
FORMER = {
    "best": [
        (f"{SIFT} patches=[28,40,60]", f"{LAYOUT} {MORE} words=384 positions=1.2 pyramid=[1]"),
        (f"{SIFT} patches=[40,60]", f"{VLAD} {MORE} words=256 descriptor_pca=94"),
        (
            f"{SIFT} step=5 patches=[8,12,20,32] flip_invariant=true",
            f"{FISHER} {MORE} words=128 descriptor_pca=78 whiten=true",
        ),
        (PATCHES, f"{TEXTURE} {MORE} descriptor_pca=30"),
        (
            "self_similarity step=4 noise=0.01 smoothing=0",
            f"{FISHER} {MORE} words=128 descriptor_pca=22 whiten=true",
        ),
        ("hog cell=6 step=3 smoothing=0.7", f"gls grid=5 distance=3 {ROOT}"),
        (COLOR_PATCHES, f"{VLAD} {MORE} words=512"),
        FORMER_COLORS,
    ],
    "fast": [
        (f"{SIFT} step=5 patches=[28,56]", f"{LAYOUT} {MORE} pyramid=[2,3]"),
        (f"{PATCHES} step=6", f"{FISHER} {MORE} descriptor_pca=30 positions=0.3"),
        FORMER_COLORS,
    ],
}
KEPT = Path("outputs/search_best")
RIDGE = 0.02
Channel = tuple[Descriptor, Encoder]


def channels(*overrides: str) -> list[Channel]:
    with opened() as configs:
        (job,) = make_plan(["dataset.subject=scenes", *overrides], configs).jobs
    return job.model().channels


def candidate(texts: tuple[str, str]) -> Channel:
    """Of two values for one setting, the later holds."""
    values = {}
    for kind, (name, *settings) in zip(("descriptor", "encoder"), map(str.split, texts), strict=True):
        values |= {kind: name} | dict(f"{kind}.{setting}".split("=") for setting in settings)
    return channels(*map("=".join, values.items()))[0]


def kept_matrix(dataset: str, train: int, channel: Channel) -> Floats:
    path = KEPT / f"{fingerprint(dataset, train, channel)}.npy"
    if not path.exists():
        KEPT.mkdir(parents=True, exist_ok=True)
        np.save(path, gram_matrix(*channel, training_images(dataset, train)[0]))
    return np.load(path)


def centred(matrix: Floats) -> Floats:
    """With a unit mean diagonal."""
    means = matrix.mean(axis=0)
    matrix = matrix + means.mean() - means - means[:, None]
    return matrix / matrix.diagonal().mean()


def left_out_accuracy(matrices: list[Floats], labels: Array) -> float:
    """A row's residual when left out is its dual over its diagonal entry of the inverse."""
    inverse = np.linalg.inv(np.mean(matrices, axis=0) + 1 + RIDGE * np.eye(len(labels), dtype=np.float32))
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels] - 1 / (labels.max() + 1)
    return np.mean((targets - inverse @ targets / inverse.diagonal()[:, None]).argmax(axis=1) == labels)


def fold_accuracy(
    kind: type[LinearSVM], matrices: list[Floats], labels: Array, fit: Array, held: Array
) -> float:
    """The classifier is given the Gram matrices, and unit rows, so that its coefficients are the duals."""
    widths, units = [len(fit)] * len(matrices), np.eye(len(fit), dtype=np.float32)
    rows = RowBlocks(
        len(fit), widths, lambda _, some: units[some], lambda at, *_: matrices[at][np.ix_(fit, fit)]
    )
    model = kind(widths=widths, weights="auto").fit(rows, labels[fit])
    return model.score(np.hstack([matrix[np.ix_(held, fit)] for matrix in matrices]), labels[held])


def channel_scores(
    dataset: str, train: int, others: dict[str, tuple[str, str]]
) -> Iterator[tuple[str, float]]:
    labels = training_images(dataset, train)[1]
    own = [centred(kept_matrix(dataset, train, channel)) for channel in channels("experiment=best")]
    yield "best", left_out_accuracy(own, labels)
    for index, matrix in enumerate(own):
        yield f"channel {index}", left_out_accuracy([matrix], labels)
        yield f"best without channel {index}", left_out_accuracy(own[:index] + own[index + 1 :], labels)
    for name, texts in others.items():
        matrix = centred(kept_matrix(dataset, train, candidate(texts)))
        yield name, left_out_accuracy([matrix], labels)
        yield f"best with {name}", left_out_accuracy([*own, matrix], labels)


def preset_scores(dataset: str, train: int, preset: str) -> Iterator[tuple[str, float]]:
    labels = training_images(dataset, train)[1]
    former, present = list(map(candidate, FORMER[preset])), channels(f"experiment={preset}")
    for title, own, kind in (("0.3.0's ", former, LinearSVM), ("", present, LinearSVM), ("", present, Ridge)):
        matrices = [kept_matrix(dataset, train, channel) for channel in own]
        folds = [fold_accuracy(kind, matrices, labels, *fold) for fold in validation_folds(labels)]
        yield f"{title}{preset} under {kind.name}", np.mean(folds)


def main() -> None:
    path = Path("outputs/reference/search_best/results.csv")
    path.unlink(missing_ok=True)
    log = Log(path)
    for part, dataset, train, subject in (
        (channel_scores, "caltech101", 15, SHAPES),
        (channel_scores, "scene15", 100, TEXTURES),
        (preset_scores, "scene15", 100, "fast"),
        (preset_scores, "caltech101", 15, "fast"),
        (preset_scores, "scene15", 100, "best"),
        (preset_scores, "caltech101", 30, "best"),
    ):
        for title, accuracy in part(dataset, train, subject):
            log.add({"dataset": dataset, "train": train, "channels": title}, round(100 * float(accuracy), 2))


if __name__ == "__main__":
    main()
