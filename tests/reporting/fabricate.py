"""Made-up result folders, with known effects, for testing reports without running anything."""

import itertools

import numpy as np

from lvsgls.core.digests import digest_values
from lvsgls.studies.records import Record, write_record

ODD_NAMES = ["001", "NA", "=sum", "a_b & 5%", "<b>", "$x$"]
GAINS = {"mean": 0, "glc": 6, "gls": 11, "hog": 0, "sift_cell": 2, "caltech101": -25, "B": 1, "C": 2}
DEFAULTS = {
    "study": "accuracy",
    "dataset": "scene15",
    "dataset.root": None,
    "descriptor": "hog",
    "encoder": "gls",
    "classifier": "lda",
    "seed": 0,
    "label": "",
}


def make_record(settings, trial=0, images="a", **fields):
    settings = DEFAULTS | settings
    if settings["study"] == "ratio":
        settings = {name: value for name, value in settings.items() if not name.startswith(("enc", "class"))}
    noise = np.random.default_rng(int(digest_values(settings, trial)[:8], 16))
    gain = sum(
        np.log1p(value) if isinstance(value, int) else GAINS.get(str(value), 0) for value in settings.values()
    )
    fingerprint = digest_values(settings["dataset"], images)
    accuracy = 60 + gain + trial % 3 + noise.normal(0, 0.4)
    ratios = {"ratio": 0.7 - gain / 100 + noise.normal(0, 0.004), "ratio_random": 1 + noise.normal(0, 0.004)}
    metrics = ratios if settings["study"] == "ratio" else {"accuracy": accuracy}
    known = {
        "split": digest_values(fingerprint, settings["seed"], trial),
        "metrics": metrics | {"dimension": int(1.3 ** (gain % 25) * 20)},
        "times": {"extract": abs(gain) / 3 + 1, "reduce": 0.2, "fit": abs(gain) / 10, "predict": 0.01},
        "counts": {"train_images": 1500, "test_images": 2985},
        "data": {"fingerprint": fingerprint, "images": 4485, "classes": 15, "duplicates": 18, "notes": []},
    }
    known["times"]["total"] = sum(known["times"].values())
    return Record(settings, trial, {settings["dataset"]: fingerprint}, **known | fields)


def make_details(classes, trial=0, maps=5, per_class=10):
    random = np.random.default_rng(trial)
    truth = np.repeat(np.arange(len(classes)), per_class)
    wrong = random.random(len(truth)) < truth / len(classes) * 0.7 + 0.1
    predicted = (truth + wrong * random.integers(1, len(classes), len(truth))) % len(classes)
    details = {
        "classes": np.array(classes),
        "names": np.array([f"{classes[label]}/image_{index:04}.jpg" for index, label in enumerate(truth)]),
        "truth": truth,
        "predicted": predicted,
        "margin": random.random(len(truth)),
        "weight_maps.0": random.normal(size=(maps, 6, 6)),
    }
    if trial == 0:
        details["error_index"] = np.flatnonzero(wrong)[:12]
        shape = (len(details["error_index"]), 96, 96, 3)
        details["error_thumbnails"] = random.integers(0, 255, shape, np.uint8)
    return details


def write_sweep(folder, grid, trials=3, classes=None, derive=lambda settings: {}, **fields):
    """A record for each combination in `grid` and each trial. `derive` gives settings that follow."""
    for values in itertools.product(*grid.values()):
        settings = dict(zip(grid, values, strict=True))
        for trial in range(trials):
            record = make_record(settings | derive(settings), trial, **fields)
            write_record(folder, record, make_details(classes, trial) if classes else None)
    return folder
