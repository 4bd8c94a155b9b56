"""lvsgls features: every image's vector, with its path, label and group."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lvsgls.cli.arguments import MODEL_OPTIONS, opened_model, taken_out
from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded

_NAMES = ("paths", "labels", "split", "groups", "features")


def features(arguments: Sequence[str]) -> int:
    """lvsgls features [MODEL] ROOT [KEY=VALUE ...] [output=FILE.npz or FILE.csv]"""
    options, rest = taken_out(arguments, ["output"])
    output = expanded(options.get("output", ["features.npz"])[-1])
    _check_output(output)
    places = [each for each in rest if "=" not in each or expanded(each).exists()]
    if len(places) > 2 or not rest:
        raise LvsglsError(
            "Name the images and how to encode them: lvsgls features [MODEL] ROOT [KEY=VALUE ...]"
        )

    from lvsgls.core.meter import metered

    is_model = len(places) == 2 or (places and places[0].endswith(".npz"))
    with metered(shows_progress=True):
        table = (
            _of_model(places[0], [each for each in rest if each != places[0]])
            if is_model
            else _of_settings(rest, places)
        )
    _write(output, table)
    print("Wrote {:,} vectors of {:,} values to {}".format(*table["features"].shape, output))
    return 0


def _of_model(name: str, arguments: list[str]) -> dict[str, Any]:
    from lvsgls.cli.data import dataset_settings
    from lvsgls.data.dataset import load_dataset
    from lvsgls.storage.cache import Cache
    from lvsgls.studies.export import exported

    options, rest = taken_out(arguments, MODEL_OPTIONS)
    model = opened_model(name, options)
    reads_arrays = any(channel.reads_arrays for channel in model.channels_)
    dataset = load_dataset(dataset_settings(rest), reads_arrays, Cache(), one_class=True)
    return exported(dataset, model.features(dataset.sources), model.training_keys_)


def _of_settings(arguments: list[str], roots: list[str]) -> dict[str, Any]:
    from lvsgls.core.parallel import threads
    from lvsgls.data.overview import overview
    from lvsgls.studies.export import encoded
    from lvsgls.sweeps.api import planned

    words = [f"dataset.root={each}" if each in roots else each for each in arguments]
    with planned(words) as sweep, threads(sweep.plan.options.threads):
        job, *others = sweep.plan.jobs
        if others or job.selection or not job.study.makes_models:
            raise LvsglsError("lvsgls features takes one configuration: give each setting one value.")
        dataset = sweep.runner.dataset(job)
        print(overview(dataset, job.dataset), file=sys.stderr)
        return encoded(job, dataset, sweep.runner.splits(job, 0)[0], sweep.runner.cache)


def _check_output(path: Path) -> None:
    """Only an earlier export is replaced."""
    import zipfile

    if path.suffix.lower() not in (".npz", ".csv"):
        raise LvsglsError(f"output={path} must name a .npz or a .csv file.")
    if path.is_file() and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            is_ours = sorted(archive.namelist()) == sorted(f"{name}.npy" for name in _NAMES)
    elif path.is_file():
        with path.open("rb") as file:
            is_ours = file.read(50).startswith(b'"path","label","split","group","feature_0"')
    if path.is_dir() or (path.is_file() and not is_ours):
        raise LvsglsError(f"output={path} exists, and does not hold exported features. Name another.")


def _write(path: Path, table: dict[str, Any]) -> None:
    import numpy as np

    from lvsgls.reporting.spreadsheet import write_csv
    from lvsgls.storage.files import atomic_path

    if path.suffix.lower() == ".npz":
        with atomic_path(path) as partial, partial.open("wb") as file:
            np.savez(file, allow_pickle=False, **table)
        return
    from itertools import chain

    header = [
        "path",
        "label",
        "split",
        "group",
        *(f"feature_{column}" for column in range(table["features"].shape[1])),
    ]
    rows = zip(*(table[name] for name in _NAMES), strict=True)
    write_csv(
        path,
        chain([header], ([*map(str, texts), int(group), *vector.tolist()] for *texts, group, vector in rows)),
    )
