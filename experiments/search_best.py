"""The search behind experiment=best and fast: python experiments/search_best.py

Each candidate channel is scored inside the training images of a seed that no result uses (100 a class of 15 Scenes,
15 of Caltech-101), by the leave-one-out accuracy of ridge regression, which is quicker and steadier than folds of an
SVM. Then each preset is scored whole, and without each of its channels. The Gram matrices are kept in
outputs/search_best/, so the search resumes.
"""

from pathlib import Path

import numpy as np
from tuning import Log, gram_matrix, training_images

from lvsgls.arrays import Array, Floats
from lvsgls.cli.configs import opened
from lvsgls.cli.plan import make_plan
from lvsgls.data.sources import Source
from lvsgls.files import digest_values

FISHER = "encoder=fisher encoder.threshold=0.001 encoder.samples=100000"
VLAD = "encoder=vlad encoder.whiten=true encoder.pyramid=[1] encoder.samples=100000 encoder.positions=1.2"
SIFT = "descriptor=multiscale_sift descriptor.contrast_floor=0.1 descriptor.blur=0.08"
FOLDED = f"{SIFT} descriptor.flip_invariant=true {FISHER} encoder.whiten=true encoder.descriptor_pca=78"
CANDIDATES = {
    "SIFT VLAD": f"{SIFT} descriptor.patches=[12,20,32,48] {VLAD} encoder.words=512 encoder.descriptor_pca=94",
    "large SIFT VLAD": f"{SIFT} descriptor.patches=[40,60] {VLAD} encoder.words=256 encoder.descriptor_pca=94",
    "two-scale SIFT VLAD": f"{SIFT} descriptor.patches=[20,40] {VLAD} encoder.words=256 encoder.descriptor_pca=94",
    "two-scale SIFT VLAD, not whitened": f"{SIFT} descriptor.patches=[20,40] encoder=vlad encoder.pyramid=[1] "
    "encoder.samples=100000 encoder.positions=0.8 encoder.words=256 encoder.descriptor_pca=94",
    "flip-invariant SIFT": f"{FOLDED} descriptor.step=5 descriptor.patches=[8,12,20,32] encoder.words=128",
    "coarse flip-invariant SIFT": f"{FOLDED} descriptor.step=8 descriptor.patches=[12,24] encoder.words=64",
    "max-pooled SIFT": "descriptor=sift descriptor.step=6 descriptor.patch=24 descriptor.smoothing=1 "
    "descriptor.contrast_floor=0.7 descriptor.root=true encoder=lsc encoder.words=2048",
    "self-similarity": f"descriptor=self_similarity descriptor.step=4 descriptor.noise=0.01 {FISHER} encoder.words=128",
    "colour Fisher": f"descriptor=color_statistics descriptor.step=6 {FISHER} encoder.words=32 "
    "encoder.descriptor_pca=30",
    "colour VLAD": f"descriptor=color_statistics {VLAD} encoder.words=256",
    "HOG moments": "descriptor=hog descriptor.cell=6 descriptor.step=3 descriptor.smoothing=0.7 encoder=gls "
    "encoder.distance=3 encoder.grid=5 encoder.geometry=sqrt encoder.power=1 encoder.standardize=false "
    "encoder.weighting=none encoder.pca=null",
}
PRESETS = {  # the weights only serve this search: a preset learns its own
    "best": {"SIFT VLAD": 2, "large SIFT VLAD": 1, "flip-invariant SIFT": 1}
    | dict.fromkeys(
        ["max-pooled SIFT", "self-similarity", "colour Fisher", "colour VLAD", "HOG moments"], 0.5
    ),
    "fast": {"two-scale SIFT VLAD": 1, "coarse flip-invariant SIFT": 1, "colour VLAD": 0.5},
}
SETS = {"scene15": 100, "caltech101": 15}
KEPT = Path("outputs/search_best")
RIDGE = 0.02


def candidate_matrix(dataset: str, line: str, sources: list[Source]) -> Floats:
    """The Gram matrix of the centred rows, scaled to a unit mean diagonal."""
    path = KEPT / f"{digest_values(dataset, line)[:12]}.npy"
    if not path.exists():
        with opened() as configs:
            (job,) = make_plan(f"dataset={dataset} dataset.subject=scenes {line}".split(), configs).jobs
        KEPT.mkdir(parents=True, exist_ok=True)
        np.save(path, gram_matrix(*job.model().channels[0], sources))
    matrix = np.load(path)
    means = matrix.mean(axis=0)
    matrix += means.mean() - means - means[:, None]
    return matrix / matrix.diagonal().mean()


def left_out_accuracy(matrix: Floats, labels: Array) -> float:
    """In percent. A row's residual when left out is its dual over its diagonal entry of the inverse."""
    inverse = np.linalg.inv(matrix + 1 + RIDGE * np.eye(len(matrix), dtype=np.float32))
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels] - 1 / (labels.max() + 1)
    scores = targets - inverse @ targets / inverse.diagonal()[:, None]
    return round(100 * float(np.mean(scores.argmax(axis=1) == labels)), 2)


def main() -> None:
    log = Log(Path("outputs/reference/search_best/results.csv"))
    sums = {name: {name: 1.0} for name in CANDIDATES}
    for preset, weights in PRESETS.items():
        sums[preset] = weights
        for name in CANDIDATES:
            change = f"without {name}" if name in weights else f"with {name}"
            sums[f"{preset} {change}"] = weights | {name: 0 if name in weights else 0.5}
    for dataset, train in SETS.items():
        sources, labels = training_images(dataset, train)
        matrices = {name: candidate_matrix(dataset, line, sources) for name, line in CANDIDATES.items()}
        for title, weights in sums.items():
            if (row := {"dataset": dataset, "channels": title}) not in log:
                total = sum(weight * matrices[name] for name, weight in weights.items())
                log.add(row, left_out_accuracy(total / sum(weights.values()), labels))


if __name__ == "__main__":
    main()
