"""The sub-commands: report, predict and cache. Each imports only what it needs."""

import shutil
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.core.paths import expanded
from lvsgls.core.settings import Count, check_value

_RETRIED_AT_ONCE = 64  # inputs: enough to keep the threads busy, and few to go through singly


def _paths_and_options(
    arguments: Sequence[str], keys: Collection[str]
) -> tuple[list[str], dict[str, list[str]]]:
    """An argument with an = in it is an option, unless a file has that name."""
    paths, options = [], dict[str, list[str]]()
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not equals or (key not in keys and Path(argument).exists()):
            paths.append(argument)
        elif key in keys:
            options.setdefault(key, []).append(value)
        else:
            raise unknown_choice("option", key, keys)
    return paths, options


def report(arguments: Sequence[str]) -> int:
    """lvsgls report DIR... [output=DIR] [plot.KEY=VALUE ...]"""
    from lvsgls.reporting.options import PlotOptions
    from lvsgls.reporting.report import write_report
    from lvsgls.reporting.results import load_results, write_results
    from lvsgls.reporting.tables import summary_text

    keys = [f"plot.{field.name}" for field in fields(PlotOptions)]
    names, options = _paths_and_options(arguments, ["output", *keys])
    if not names:
        raise LvsglsError("Name a result folder: lvsgls report DIR...")
    folders = [expanded(name) for name in names]
    plot = PlotOptions(**{key.removeprefix("plot."): options[key][-1] for key in keys if key in options})
    if plot.average:
        plot.average = [name.strip() for name in options["plot.average"][-1].strip("[]").split(",")]
    results = load_results(*folders)
    home = folders[0].parent if folders[0].is_file() else folders[0]
    usual = home if len(folders) == 1 else home / "merged"
    output = expanded(options["output"][-1]) if "output" in options else usual
    if output == folders[0] and (output / "jobs").is_dir():  # a sweep that was killed has collected nothing
        write_results(output)
    print(f"{summary_text(results, plot.average)}\n\nReport: {write_report(folders, output, plot)}")
    return 0


def predict(arguments: Sequence[str]) -> int:
    """lvsgls predict MODEL IMAGE_OR_FOLDER... [output=FILE] [function=FILE.py:NAME] [threads=N]"""
    names, options = _paths_and_options(arguments, ["output", "function", "descriptor.function", "threads"])
    if len(names) < 2:
        raise LvsglsError("Name a model and some images: lvsgls predict MODEL IMAGE_OR_FOLDER...")

    from lvsgls.core.meter import metered
    from lvsgls.data.sources import find_images
    from lvsgls.descriptors.custom import SavedArrays
    from lvsgls.pipeline.channel import lineage
    from lvsgls.pipeline.model_file import load_model
    from lvsgls.reporting.spreadsheet import write_csv, write_rows

    output = expanded(options["output"][-1]) if "output" in options else None
    if output and output.suffix.lower() != ".csv":
        raise LvsglsError(f"output={output} must name a .csv file.")
    if output and output.is_file() and not output.read_bytes().startswith(b'"path","label","score",'):
        raise LvsglsError(f"output={output} exists, and does not hold predictions. Name another.")
    functions = [*options.get("function", []), *options.get("descriptor.function", [])]
    model = load_model(_model_file(expanded(names[0])), list(functions))
    for text in options.get("threads", []):
        model.n_jobs = int(text) if text.isdecimal() else text  # type: ignore[assignment]
        check_value("threads", model.n_jobs, Count)
    sources = find_images(names[1:], isinstance(lineage(model.channels_[0].descriptor)[-1], SavedArrays))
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


def _model_file(path: Path) -> Path:
    """A result folder stands for the one model in it."""
    if not path.is_dir():
        return path
    models = sorted(path.glob("models/*.npz")) or sorted(path.glob("*.npz"))
    models.sort(key=lambda model: -model.stat().st_mtime)
    if len(models) == 1:
        return models[0]
    choices = (
        f"Name one (newest first): {', '.join(map(str, models))}"
        if models
        else "Run with save_model=all to get one."
    )
    raise LvsglsError(f"{path} holds {len(models)} models. {choices}")


def cache(arguments: Sequence[str]) -> int:
    """lvsgls cache [clear]"""
    from lvsgls.storage.cache_folder import cache_folder, size_cap, stored_files

    if list(arguments) not in ([], ["show"], ["clear"]):
        raise unknown_choice("cache command", " ".join(arguments), ["show", "clear"])
    folder = cache_folder()
    files = stored_files(folder)
    size = f"{sum(file.size for file in files) / 1e9:.2f} GB in {len(files)} files"
    if "clear" in arguments:
        if folder.exists():
            shutil.rmtree(folder)
        print(f"Cleared {size} from {folder}")
    else:
        print(
            f"{folder}\n{size}; the cap is {size_cap() / 1e9:g} GB (LVSGLS_CACHE_GB). To empty it: lvsgls cache clear"
        )
    return 0
