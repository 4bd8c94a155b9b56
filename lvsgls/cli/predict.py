"""lvsgls predict: label new images with a saved model."""

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from lvsgls.cli.arguments import MODEL_OPTIONS, opened_model, paths_and_options
from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded

_RETRIED_AT_ONCE = 64  # inputs: enough to keep the threads busy, and few to go through singly


def predict(arguments: Sequence[str]) -> int:
    """lvsgls predict MODEL IMAGE_OR_FOLDER... [output=FILE] [function=FILE.py:NAME] [threads=N]"""
    names, options = paths_and_options(arguments, ["output", *MODEL_OPTIONS])
    if len(names) < 2:
        raise LvsglsError("Name a model and some images: lvsgls predict MODEL IMAGE_OR_FOLDER...")

    from lvsgls.core.meter import metered
    from lvsgls.reporting.spreadsheet import write_csv, write_rows

    output = expanded(options["output"][-1]) if "output" in options else None
    if output and output.suffix.lower() != ".csv":
        raise LvsglsError(f"output={output} must name a .csv file.")
    if output and output.is_file() and not output.read_bytes().startswith(b'"path","label","score",'):
        raise LvsglsError(f"output={output} exists, and does not hold predictions. Name another.")
    model = opened_model(names[0], options)
    sources = inputs_of(model, names[1:])
    faults: list[str] = []
    with metered(shows_progress=True):
        scored = list(_scored(model.class_scores, sources, faults))
    problem = "\n  ".join([f"Could not label {len(faults):,} of {len(sources):,}:", *dict.fromkeys(faults)])
    if not scored:
        raise LvsglsError(problem)
    rows: list[list[object]] = [["path", "label", "score", *(f"score {name}" for name in model.classes_)]]
    for source, own in scored:
        rounded = [float(f"{score:.6g}") for score in (own.max(), *own)]
        rows.append([source.name, model.classes_[own.argmax()].item(), *rounded])
    if output:
        write_csv(output, rows)
        print(f"Labelled {len(scored)} in {output}")
    else:
        write_rows(sys.stdout, (row[:3] for row in rows))
    if faults:
        print(f"Error: {problem}", file=sys.stderr)
    return int(bool(faults))


def _scored(
    score: Callable[[Any], Any], sources: Sequence[Any], faults: list[str]
) -> Iterator[tuple[Any, Any]]:
    """Each usable source with its scores; each other one adds to `faults`. Only a batch that fails is split."""
    try:
        yield from zip(sources, score(sources), strict=True)
    except LvsglsError as error:
        if len(sources) == 1:
            faults.append(str(error))
            return
        size = _RETRIED_AT_ONCE if len(sources) > _RETRIED_AT_ONCE else 1
        for start in range(0, len(sources), size):
            yield from _scored(score, sources[start : start + size], faults)


def inputs_of(model: Any, paths: Sequence[str]) -> list[Any]:
    """The images under these paths, or the saved arrays, or both, as the model's channels need."""
    from lvsgls.data.sources import Source, find_images

    kinds = {channel.reads_arrays for channel in model.channels_}
    sources = find_images(paths, arrays=kinds == {True})
    for source in sources if len(kinds) > 1 else ():
        source.saved = Source(Path(source.path or "").with_suffix(".npy"))
    return sources
