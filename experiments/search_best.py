"""The search behind experiment=best and fast: python experiments/search_best.py

Each candidate channel is scored by five-fold validation inside the training images of a seed that no result uses
(100 a class of 15 Scenes, 15 of Caltech-101). Then channels join a sum of Gram matrices one by one, by their mean
gain over both sets. The matrices are kept in outputs/search_best/, so the search resumes.
"""

import time
from pathlib import Path

import numpy as np
from tuning import Log, gram_matrix, training_images, validated_accuracy

from lvsgls.cli.configs import opened
from lvsgls.cli.plan import make_plan
from lvsgls.files import digest_values

FISHER = "encoder=fisher encoder.threshold=0.001 encoder.samples=120000 encoder.pyramid=[1,2,[3,1]]"
SIFT = "descriptor=multiscale_sift descriptor.contrast_floor=0.1"
CANDIDATES = {
    "coarse SIFT": f"{SIFT} descriptor.step=8 descriptor.patches=[16,24,36] {FISHER} encoder.words=64",
    "SIFT": f"{SIFT} descriptor.step=5 descriptor.patches=[8,12,20,32] {FISHER} encoder.words=128",
    "SIFT, max-pooled": "descriptor=sift descriptor.step=6 descriptor.patch=24 descriptor.smoothing=1 "
    "descriptor.contrast_floor=0.7 descriptor.root=true encoder=lsc encoder.words=2048",
    "joint SIFT": "descriptor=joint_sift descriptor.size=2 descriptor.step=8 descriptor.smoothing=0.6 "
    f"descriptor.root=true {FISHER} encoder.words=32 encoder.descriptor_pca=126 encoder.samples=40000",
    "self-similarity": f"descriptor=self_similarity descriptor.step=4 descriptor.noise=0.01 {FISHER} encoder.words=128",
    "colour": f"descriptor=color_statistics descriptor.step=6 {FISHER} encoder.words=32 encoder.descriptor_pca=30",
    "HOG moments": "descriptor=hog descriptor.cell=6 descriptor.step=3 descriptor.smoothing=0.7 encoder=gls "
    "encoder.distance=3 encoder.grid=5 encoder.geometry=sqrt encoder.power=1 encoder.standardize=false "
    "encoder.weighting=none encoder.pca=null",
}
SETS = {"scene15": 100, "caltech101": 15}
KEPT = Path("outputs/search_best")


def candidate_matrix(dataset: str, line: str, sources: list) -> np.ndarray:
    """The Gram matrix, scaled to a unit mean diagonal as the SVM does in fusion."""
    path = KEPT / f"{digest_values(dataset, line)[:12]}.npy"
    if not path.exists():
        with opened() as configs:
            (job,) = make_plan(f"dataset={dataset} dataset.subject=scenes {line}".split(), configs).jobs
        started = time.process_time()
        KEPT.mkdir(parents=True, exist_ok=True)
        np.save(path, gram_matrix(*job.model().channels[0], sources))
        print(f"{time.process_time() - started:.0f} core-seconds", flush=True)
    matrix = np.load(path)
    return matrix / matrix.diagonal().mean()


def main() -> None:
    log = Log(Path("outputs/reference/search_best/results.csv"))
    data = {dataset: training_images(dataset, train) for dataset, train in SETS.items()}
    matrices = {}

    def merit(weights: dict[str, float]) -> float:
        scores = []
        for dataset, (_, labels) in data.items():
            scaled = [
                np.float32(w / sum(weights.values())) * matrices[dataset, name] for name, w in weights.items()
            ]
            scores.append(validated_accuracy(scaled, labels))
            row = {
                "dataset": dataset,
                "channels": " + ".join(f"{w:g} x {name}" for name, w in weights.items()),
            }
            if row not in log:
                log.add(row, scores[-1])
        return float(np.mean(scores))

    alone = {}
    for name, line in CANDIDATES.items():
        matrices |= {(dataset, name): candidate_matrix(dataset, line, data[dataset][0]) for dataset in SETS}
        alone[name] = merit({name: 1})
    for first in dict.fromkeys([max(alone, key=alone.get), "coarse SIFT"]):  # for best, and for fast
        chosen, best = {first: 1.0}, alone[first]
        while others := [
            name for name in CANDIDATES if name not in chosen and (first != "coarse SIFT" or name != "SIFT")
        ]:
            gains = {name: merit(chosen | {name: 0.5}) for name in others}
            if max(gains.values()) < best + 0.1:
                break
            chosen[max(gains, key=gains.get)], best = 0.5, max(gains.values())
        print("Chosen:", chosen, best)


if __name__ == "__main__":
    main()
