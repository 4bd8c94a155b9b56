"""The search behind experiment=best and fast: python experiments/search_best.py

Channels are scored inside the training images of a seed that no result uses (100 a class of 15 Scenes, 15 of
Caltech-101), by the leave-one-out accuracy of ridge regression, which is quicker and steadier than folds of an SVM.
Each is scored alone. Each preset is scored whole, without each of its channels, and with each other candidate. Its
weights are fitted to the same score, which flatters the whole a little. The Gram matrices are kept in
outputs/search_best/, so the search resumes.
"""

from pathlib import Path

import numpy as np
from tuning import Log, gram_matrix, training_images

from lvsgls.classifiers.channels import climb, soft_accuracy
from lvsgls.config.configs import opened
from lvsgls.config.plan import make_plan
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.fingerprints import fingerprint
from lvsgls.data.sources import Source
from lvsgls.descriptors.base import Descriptor
from lvsgls.encoders.base import Encoder

SIFT = "descriptor=multiscale_sift descriptor.contrast_floor=0.1 descriptor.blur=0.08 encoder.samples=100000"
VLAD = f"{SIFT} encoder=vlad encoder.descriptor_pca=94 encoder.pyramid=[1] encoder.positions=1.2"
FISHER = f"{SIFT} encoder=fisher encoder.threshold=0.001 encoder.whiten=true"
LAYOUT = f"{FISHER} descriptor.step=5 descriptor.patches=[28,56] encoder.positions=0.5 encoder.pyramid=[2,3]"
OTHERS = {
    "four-scale VLAD": f"{VLAD} descriptor.patches=[12,20,32,48] encoder.words=512 encoder.whiten=true",
    "large VLAD, not whitened": f"{VLAD} descriptor.patches=[40,60] encoder.words=256",
    "layout Fisher": f"{LAYOUT} encoder.intra=true",
    "layout Fisher, no intra": LAYOUT,
    "coarse flip-invariant Fisher": f"{FISHER} descriptor.step=8 descriptor.patches=[12,24] "
    "descriptor.flip_invariant=true encoder.descriptor_pca=78 encoder.intra=true",
    "max-pooled SIFT": "descriptor=sift descriptor.step=6 descriptor.patch=24 descriptor.smoothing=1 "
    "descriptor.contrast_floor=0.7 descriptor.root=true encoder=lsc encoder.words=2048",
}
PRESETS = ("best", "fast")
SETS = {"scene15": 100, "caltech101": 15}
KEPT = Path("outputs/search_best")
RIDGE = 0.02


def channels(line: str) -> list[tuple[Descriptor, Encoder]]:
    with opened() as configs:
        (job,) = make_plan(f"dataset.subject=scenes {line}".split(), configs).jobs
    return job.model().channels


def candidate_matrix(dataset: str, channel: tuple[Descriptor, Encoder], sources: list[Source]) -> Floats:
    """The Gram matrix of the centred rows, scaled to a unit mean diagonal."""
    path = KEPT / f"{fingerprint(dataset, channel)[:12]}.npy"
    if not path.exists():
        KEPT.mkdir(parents=True, exist_ok=True)
        np.save(path, gram_matrix(*channel, sources))
    matrix = np.load(path)
    means = matrix.mean(axis=0)
    matrix += means.mean() - means - means[:, None]
    return matrix / matrix.diagonal().mean()


def left_out_scores(matrices: dict[str, Floats], weights: dict[str, float], labels: Array) -> Array:
    """A row's residual when left out is its dual over its diagonal entry of the inverse."""
    total = sum(weight * matrices[name] for name, weight in weights.items()) / sum(weights.values())
    inverse = np.linalg.inv(total + 1 + RIDGE * np.eye(len(total), dtype=np.float32))
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels] - 1 / (labels.max() + 1)
    return targets - inverse @ targets / inverse.diagonal()[:, None]


def fitted_weights(matrices: dict[str, Floats], names: list[str], labels: Array) -> dict[str, float]:
    def weights(steps: tuple[int, ...]) -> dict[str, float]:
        return {name: 2.0**step for name, step in zip(names, steps, strict=True)}

    def merit(steps: tuple[int, ...]) -> float:
        return soft_accuracy(left_out_scores(matrices, weights(steps), labels), labels)

    return weights(climb(merit, len(names), range(len(names))))


def main() -> None:
    members = {
        preset: {
            f"{preset} {index}: {descriptor.name} + {encoder.name}": (descriptor, encoder)
            for index, (descriptor, encoder) in enumerate(channels(f"experiment={preset}"))
        }
        for preset in PRESETS
    }
    others = {name: channels(line)[0] for name, line in OTHERS.items()}
    candidates = {name: channel for own in (*members.values(), others) for name, channel in own.items()}
    path = Path("outputs/reference/search_best/results.csv")
    path.unlink(missing_ok=True)
    log = Log(path)
    for dataset, train in SETS.items():
        sources, labels = training_images(dataset, train)
        matrices = {name: candidate_matrix(dataset, pair, sources) for name, pair in candidates.items()}
        sums = {name: {name: 1.0} for name in candidates}
        for preset, own in members.items():
            weights = sums[preset] = fitted_weights(matrices, list(own), labels)
            sums |= {f"{preset} without {name}": weights | {name: 0.0} for name in own}
            held = set(map(fingerprint, own.values()))
            lacking = [name for name, channel in others.items() if fingerprint(channel) not in held]
            sums |= {f"{preset} with {name}": weights | {name: 1.0} for name in lacking}
        for title, weights in sums.items():
            right = left_out_scores(matrices, weights, labels).argmax(axis=1) == labels
            log.add({"dataset": dataset, "channels": title}, round(100 * float(right.mean()), 2))


if __name__ == "__main__":
    main()
