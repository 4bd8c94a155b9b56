"""One offline page that shows a data set: sample pictures of each class, and the pairs taken for copies."""

from pathlib import Path

import numpy as np

from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import parallel_map
from lvsgls.data.dataset import Dataset
from lvsgls.data.intensity import load_for_display
from lvsgls.data.overview import findings
from lvsgls.data.settings import DatasetSettings
from lvsgls.data.usable import given_sides
from lvsgls.reporting.pages import filled, jpeg_text
from lvsgls.storage.files import atomic_path

_MARK = b'<!DOCTYPE html>\n<!-- Written by "lvsgls data", which may replace it. -->'
_SIDE = 128  # pixels
_MOST_SAMPLES, _SAMPLES_OF_A_CLASS, _MOST_PAIRS = 1200, 8, 200


def page_path(output: Path) -> Path:
    """Where the page goes: `output`, or data.html in that folder. A file that is not such a page is refused."""
    path = output / "data.html" if output.is_dir() or not output.suffix else output
    if path.suffix.lower() not in (".html", ".htm"):
        raise LvsglsError(f"output={output} must end in .html, or be a folder.")
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(_MARK)) != _MARK:
                raise LvsglsError(f"{path} exists, and lvsgls data did not write it. Choose another output.")
    return path


def write_data_page(dataset: Dataset, settings: DatasetSettings, path: Path) -> None:
    """Write the page, with its pictures inside it."""
    each = max(1, min(_SAMPLES_OF_A_CLASS, _MOST_SAMPLES // len(dataset.classes)))
    # Sources are sorted by class and then by digest, so the first of a class are a random sample of it.
    starts = np.searchsorted(dataset.labels, np.arange(len(dataset.classes) + 1)).tolist()
    classes = [
        (name, end - start, range(start, min(end, start + each)))
        for name, start, end in zip(dataset.classes[:_MOST_SAMPLES], starts, starts[1:], strict=False)
    ]
    pairs = [(first, row) for row, first in enumerate(dataset.pictures.tolist()) if first != row]
    conflicts = set(dataset.conflicts)
    # Those that most need a look come first: conflicting labels, then copies that are not the same file.
    pairs.sort(key=lambda pair: (pair not in conflicts, bool(dataset.keys[pair[0]] == dataset.keys[pair[1]])))
    rows = sorted({row for *_, sample in classes for row in sample}.union(*pairs[:_MOST_PAIRS]))
    sides = given_sides(dataset)

    def picture(row: int) -> dict[str, str]:
        side = "" if dataset.given_split is None else ("train", "test", "validation")[sides[row]]
        name, label = dataset.sources[row].name, dataset.classes[dataset.labels[row]]
        return {"name": name, "label": label, "side": side, "jpeg": _thumbnail(dataset, row)}

    page = filled(
        "data_page.html.jinja",
        findings=findings(dataset, settings),
        classes=classes,
        class_count=len(dataset.classes),
        pairs=pairs[:_MOST_PAIRS],
        pair_count=len(pairs),
        conflicts=conflicts,
        pictures=dict(zip(rows, parallel_map(picture, rows), strict=True)),
    )
    with atomic_path(page_path(path)) as partial:
        partial.write_bytes(_MARK + b"\n" + page.encode())


def _thumbnail(dataset: Dataset, row: int) -> str:
    """A small JPEG in base 64; empty for a source that is no readable image."""
    try:
        pixels = load_for_display(dataset.sources[row], _SIDE, True)
    except LvsglsError:
        return ""
    return jpeg_text((np.clip(pixels, 0, 1) * 255 + 0.5).astype(np.uint8))
