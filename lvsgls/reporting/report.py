"""report.html, with its figures and tables as files beside it, from saved results alone."""

import base64
import json
import warnings
from collections.abc import Iterable
from dataclasses import asdict, fields, replace
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.style
import pandas as pd

from lvsgls.core.digests import digest
from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded
from lvsgls.reporting import tables
from lvsgls.reporting.figures import Exhibit, file_name, prediction_exhibits, sweep_exhibits
from lvsgls.reporting.markup import Table
from lvsgls.reporting.options import PlotOptions
from lvsgls.reporting.results import load_results
from lvsgls.reporting.statistics import ablate, select
from lvsgls.reporting.style import STYLE
from lvsgls.reporting.sweeps import Sweep, as_sweep, metrics_of
from lvsgls.storage.files import atomic_path

Folder = str | PathLike[str]

_OPTIONS = "plot.json"
_MANIFEST = ".report-files.json"  # the digest of each file that the last report wrote
_PLACES = ("x", "hue", "panel")
_PIXELS_PER_INCH = 100  # on the page


def write_report(
    folders: Folder | Iterable[Folder], output: Folder, options: PlotOptions | None = None
) -> Path:
    """Write OUTPUT/report.html, figures/ and tables/ for the results in `folders`; return the page's path.

    The options are kept in OUTPUT/plot.json. Those left at None come from there, or from the first of the
    folders that has one; an empty value clears a kept option.
    """
    sources = [expanded(one) for one in ([folders] if isinstance(folders, str | PathLike) else folders)]
    output = expanded(output)
    results = load_results(*sources)
    notes = tables.data_notes(results)
    kept = _with_kept_options(options or PlotOptions(), [output, *sources])
    options = _usable_options(results, kept, options or PlotOptions(), notes)
    sweeps = _sweeps(results, options)

    written: list[Path] = []
    shown: dict[str, list[dict[str, Any]]] = {"sweep": [], "predictions": []}
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", UserWarning)
        for section, exhibit in _exhibits(results, sweeps, options):
            written += exhibit.save(output / "figures")
            shown[section].append(_embed(exhibit, written[-3]))
    if any("missing from font" in str(warning.message) for warning in caught):  # it comes for every glyph
        notes.append("The figures' font lacks some characters of your names. Their CSV files have them all.")
    summaries = {file_name("results", sweep, sweeps): tables.summary_table(sweep) for sweep in sweeps}
    ablations = dict(_ablations(sweeps, options.reference))
    for name, table in (summaries | ablations).items():
        written.append(_write(output / "tables" / f"{name}.md", table.markdown()))
        written.append(_write(output / "tables" / f"{name}.tex", table.latex()))

    page = _template().render(
        title=options.title or "lvsgls report",
        notes=notes + _sweep_notes(sweeps),
        figures=shown,
        summaries=summaries,
        ablations=ablations,
        failures=tables.failure_table(results),
        data=tables.data_table(results),
        settings=tables.settings_table(results),
    )
    _write(output / _OPTIONS, json.dumps(asdict(kept), indent=1, default=list) + "\n")
    _remove_stale_files(output, written)
    return _write(output / "report.html", page)


def _sweeps(results: pd.DataFrame, options: PlotOptions) -> list[Sweep]:
    if not metrics_of(results):
        return []
    places = [getattr(options, place) for place in _PLACES]
    if both := set(places) & set(options.average or ()):
        raise LvsglsError(f"{both.pop()} cannot be both shown and averaged over.")
    if options.reference:
        select(results, options.reference)
    metrics = [options.metric] if options.metric else metrics_of(results)
    return [as_sweep(results, metric, options.average, places) for metric in metrics]


def _exhibits(
    results: pd.DataFrame, sweeps: list[Sweep], options: PlotOptions
) -> Iterable[tuple[str, Exhibit]]:
    if sweeps:
        yield from (("sweep", exhibit) for exhibit in sweep_exhibits(sweeps, options))
    if "accuracy" in metrics_of(results):
        is_plain = sweeps[0].metric == "accuracy" and not sweeps[0].averaged
        plain = sweeps[0] if is_plain else as_sweep(results, "accuracy")
        yield from (("predictions", exhibit) for exhibit in prediction_exhibits(plain))


def _ablations(sweeps: list[Sweep], reference: str | None) -> Iterable[tuple[str, Table]]:
    for sweep in sweeps:
        try:
            comparisons = ablate(sweep, reference)
        except LvsglsError:  # the reference is valid, but failed or belongs to the other study
            comparisons = ablate(sweep, None)
        if len(comparisons):
            yield file_name("ablation", sweep, sweeps), tables.ablation_table(sweep, comparisons)


def _sweep_notes(sweeps: list[Sweep]) -> list[str]:
    notes = []
    if any(sweep.summary["n"].nunique() > 1 for sweep in sweeps):
        notes.append("The configurations have different numbers of trials: see the column n.")
    if any(sweep.rows.filter(["count.cache_hits"]).gt(0).any(axis=None) for sweep in sweeps):
        notes.append("Stages that came from the cache count the time that they took to compute.")
    return notes


def _with_kept_options(given: PlotOptions, folders: list[Path]) -> PlotOptions:
    path = next((folder / _OPTIONS for folder in folders if (folder / _OPTIONS).is_file()), None)
    try:
        kept = PlotOptions(**json.loads(path.read_bytes())) if path else PlotOptions()
    except (ValueError, TypeError):
        raise LvsglsError(f"{path} is damaged. Correct it or delete it.") from None
    new = {name: value for name, value in vars(given).items() if value is not None}
    if isinstance(given.average, str):
        new["average"] = [given.average] if given.average else []
    # A setting that is given a new place leaves its old one.
    moved = {new.get(place) for place in _PLACES} | set(new.get("average", ()))
    kept = replace(kept, **{place: None for place in _PLACES if getattr(kept, place) in moved})
    kept.average = [name for name in kept.average or () if name not in moved] or None
    return replace(kept, **{name: value or None for name, value in new.items()})


def _usable_options(
    results: pd.DataFrame, kept: PlotOptions, given: PlotOptions, notes: list[str]
) -> PlotOptions:
    """Leave out, with a note, kept options that these results lack: an unfinished sweep may, or another one."""
    usable = replace(kept)
    for name in (field.name for field in fields(kept)):
        if getattr(given, name) is None and (value := getattr(kept, name)) and name != "title":
            try:
                _sweeps(results, PlotOptions(**{name: value}))
            except LvsglsError:
                notes.append(
                    f"The option {name}={value} of {_OPTIONS} does not fit these results and is not used."
                )
                setattr(usable, name, None)
    return usable


def _embed(exhibit: Exhibit, png: Path) -> dict[str, Any]:
    width = round(exhibit.figure.get_figwidth() * _PIXELS_PER_INCH)
    image = base64.b64encode(png.read_bytes()).decode()
    return {"name": exhibit.name, "caption": exhibit.caption, "width": width, "image": image}


def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(files("lvsgls.reporting").joinpath("report.html.jinja").read_text("utf-8"))


def _write(path: Path, text: str) -> Path:
    with atomic_path(path) as partial:
        partial.write_text(text, "utf-8", "backslashreplace")
    return path


def _remove_stale_files(output: Path, written: list[Path]) -> None:
    """Delete what the last report wrote and this one did not, unless someone has changed it since."""
    manifest = output / _MANIFEST
    try:
        earlier = json.loads(manifest.read_bytes())
    except (FileNotFoundError, ValueError):
        earlier = {}
    for path in {*output.glob("figures/*"), *output.glob("tables/*")} - set(written):
        name = path.relative_to(output).as_posix()
        if name in earlier and path.is_file() and earlier[name] == digest(path.read_bytes()):
            path.unlink()
    digests = {path.relative_to(output).as_posix(): digest(path.read_bytes()) for path in written}
    _write(manifest, json.dumps(digests, indent=1))
