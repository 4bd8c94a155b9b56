"""A network's pooled vector, end to end: python -m experiments.benchmarks networks

The peer is what one would write by hand: transformers in float32, in batches, each image once, and scikit-learn's
logistic regression. Both sides are whole processes on the same images and threads, and ours starts with no cache.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

THREADS = 2
_BATCH = 16
# The model, our precision, the training and test images of each of 15 classes, and the target.
_CASES = [("facebook/dinov2-small", "auto", 16, 2.0), ("facebook/dinov2-small", "float32", 5, 1.0)]


def peer(task: dict[str, Any]) -> float:
    import torch
    from PIL import Image
    from sklearn.linear_model import LogisticRegression
    from transformers import AutoImageProcessor, AutoModel

    torch.set_num_threads(THREADS)
    processor = AutoImageProcessor.from_pretrained(task["folder"])
    model = AutoModel.from_pretrained(task["folder"])

    @torch.inference_mode()
    def features(paths: list[str]) -> Any:
        rows = []
        for start in range(0, len(paths), _BATCH):
            images = [Image.open(path).convert("RGB") for path in paths[start : start + _BATCH]]
            rows.append(model(**processor(images, return_tensors="pt")).pooler_output.flatten(1))
        return torch.cat(rows).numpy()

    classifier = LogisticRegression(max_iter=1000).fit(features(task["train"]), task["train_labels"])
    return 100 * classifier.score(features(task["test"]), task["test_labels"])


def rows() -> Iterator[dict[str, Any]]:
    from experiments.benchmarks import processes
    from lvsgls import Network
    from lvsgls.config.configs import opened
    from lvsgls.config.plan import make_plan
    from lvsgls.data.dataset import load_dataset
    from lvsgls.data.splits import splits

    pooled = f"descriptor=network descriptor.layer=pooled threads={THREADS}"
    processes.lvsgls(f"{pooled} dataset.per_class=3 dataset.train=2")  # compiles the kernels
    for model, precision, each, target in _CASES:
        network = Network(model, precision=precision)
        line = f"{pooled} descriptor.model={model} descriptor.precision={precision} "
        line += f"dataset=scene15 dataset.train={each} dataset.test={each}"
        with opened() as configs:
            (job,) = make_plan(line.split(), configs).jobs
        dataset, task = load_dataset(job.dataset), dict[str, Any](folder=str(network.weights().folder))
        split = splits(dataset, job.dataset, job.seed, 0)[0]
        for side, picked in (("train", split.train), ("test", split.test)):
            task[side] = [dataset.sources[row].path for row in picked]
            task[f"{side}_labels"] = dataset.labels[picked].tolist()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "task.json").write_text(json.dumps(task))
            theirs = processes.python("-m", "experiments.benchmarks.networks", f"{folder}/task.json")
        ours = processes.lvsgls(line)
        yield {
            "work": f"{model}, pooled, {network.number_type()}, {30 * each} images",
            "peer": "transformers in float32",
            "ours_s": ours.seconds,
            "peer_s": theirs.seconds,
            "ratio": theirs.seconds / ours.seconds,
            "target": target if network.number_type() == "bfloat16" else 1.0,
            "ours_gb": ours.gigabytes,
            "peer_gb": theirs.gigabytes,
            "ours_accuracy": ours.results.accuracy[0],
            "peer_accuracy": float(theirs.printed.split()[-1]),
        }


if __name__ == "__main__":
    print(peer(json.loads(Path(sys.argv[1]).read_text())))
