"""report.html, with its figures and tables as files beside it, from saved results alone."""

import base64
import io
import json
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from importlib.resources import files as resources
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.style
import numpy as np
import pandas as pd
from PIL import Image

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded
from lvsgls.reporting import mistakes, tables
from lvsgls.reporting.axes import group_numbers, identifying, settings_rows
from lvsgls.reporting.columns import FINGERPRINT
from lvsgls.reporting.figures import MOST_DATA_SETS, Exhibit, file_name, prediction_exhibits, sweep_exhibits
from lvsgls.reporting.markup import Table
from lvsgls.reporting.options import PLACES, PlotOptions, check_plot_options, names_in
from lvsgls.reporting.output import PAGE, PREDICTIONS, publish, report_files
from lvsgls.reporting.predictions import break_down, own_columns, prediction_rows
from lvsgls.reporting.results import frame_bytes, load_results
from lvsgls.reporting.runs import TESTED, numbers
from lvsgls.reporting.saved import data_columns, load_arrays
from lvsgls.reporting.statistics import ablate
from lvsgls.reporting.style import STYLE
from lvsgls.reporting.sweeps import Sweep, as_sweep, metrics_of, outcome_numbers
from lvsgls.storage.files import atomic_path
from lvsgls.storage.locks import locked
from lvsgls.studies.metrics import CLASSIFICATION, HEADLINES
from lvsgls.studies.predictions import COLUMN

Folder = str | PathLike[str]

_OPTIONS = "plot.json"
_PIXELS_PER_INCH = 100  # on the page
_PICTURES = 12  # in a gallery
_MOST_PREDICTIONS = 200_000  # in predictions.csv, unless all are asked for
_MOST_BROKEN_DOWN = 12  # configurations of a data set
_FEW_PARTS, _FEW_COLUMNS = 12, 3  # of the breakdowns that come unasked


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
    metrics = [options.metric] if options.metric and metrics_of(results) else metrics_of(results)
    places = [getattr(options, place) for place in PLACES]
    sweeps = [as_sweep(results, metric, options.average, places) for metric in metrics]
    plain = _plain_sweep(results, sweeps)

    files: dict[str, bytes] = {}
    summaries = {file_name("results", sweep, sweeps): tables.summary_table(sweep) for sweep in sweeps}
    ablations = dict(_ablations(sweeps, options.reference))
    breakdowns = dict(_breakdowns(plain, options.by, notes)) if plain else {}
    for name, table in (summaries | ablations | breakdowns).items():
        files[f"tables/{name}.md"], files[f"tables/{name}.tex"] = (
            _bytes(table.markdown()),
            _bytes(table.latex()),
        )
    shown: dict[str, list[dict[str, Any]]] = {"sweep": [], "predictions": []}
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", UserWarning)
        for section, exhibit in _exhibits(sweeps, plain, options):
            files |= exhibit.files()
            shown[section].append(_embed(exhibit, files[f"figures/{exhibit.name}.png"]))
    if any("missing from font" in str(warning.message) for warning in caught):  # it comes for every glyph
        notes.append("The figures' font lacks some characters of your names. Their CSV files have them all.")
    galleries = list(_galleries(plain, options.reference, files)) if plain else []
    if (output / PREDICTIONS).exists() and PREDICTIONS not in report_files(
        output
    ):  # as from `lvsgls predict`
        notes.append(f"The folder's {PREDICTIONS} is your own, so the report's is not written.")
    elif plain and len(predictions := _predictions(plain, options.predictions, notes)):
        files[PREDICTIONS] = frame_bytes(predictions)

    page = _template().render(
        title=options.title or "lvsgls report",
        notes=notes + _sweep_notes(sweeps),
        figures=shown,
        summaries=summaries,
        ablations=ablations,
        breakdowns=breakdowns,
        galleries=galleries,
        has_predictions=PREDICTIONS in files,
        failures=tables.failure_table(results),
        data=tables.data_table(results),
        settings=tables.settings_table(results),
    )
    output.mkdir(parents=True, exist_ok=True)
    with locked(output / ".lock"):
        publish(output, files | {PAGE: _bytes(page)}, dropped=report_files(output))
        with atomic_path(output / _OPTIONS) as partial:
            partial.write_text(json.dumps(asdict(kept), indent=1, default=list) + "\n", "utf-8")
    return output / PAGE


def _plain_sweep(results: pd.DataFrame, sweeps: list[Sweep]) -> Sweep | None:
    """The sweep whose predictions are shown: of classification, and not averaged."""
    if (headline := HEADLINES[CLASSIFICATION]) not in metrics_of(results):
        return None
    metric = sweeps[0].metric
    if metric.study != CLASSIFICATION or metric.measure is None:
        return as_sweep(results, headline)
    return as_sweep(results, metric) if sweeps[0].averaged else sweeps[0]


def _exhibits(
    sweeps: list[Sweep], plain: Sweep | None, options: PlotOptions
) -> Iterable[tuple[str, Exhibit]]:
    if sweeps:
        yield from (("sweep", exhibit) for exhibit in sweep_exhibits(sweeps, options))
    if plain:
        yield from (("predictions", exhibit) for exhibit in prediction_exhibits(plain))


def _breakdowns(sweep: Sweep, by: Iterable[str] | None, notes: list[str]) -> Iterator[tuple[str, Table]]:
    """By the columns asked for, or else by the data's first few that have few values."""
    if not by:
        names = [COLUMN + name for name in own_columns(sweep)]
        arrays = load_arrays(sweep.evidence.records(sweep.rows["run"].iloc[0]), [*names, "truth"])
        by = [
            name.removeprefix(COLUMN)
            for name in names
            if name in arrays and 1 < len(set(arrays[name])) <= min(_FEW_PARTS, len(arrays[name]) // 5)
        ][:_FEW_COLUMNS]
    places = (
        sweep.summary["mean"].groupby(sweep.data_sets).rank("first", ascending=sweep.metric.lower_is_better)
    )
    for number, name in enumerate(by, 1):
        try:
            parts = break_down(sweep, [name], places.index[places <= _MOST_BROKEN_DOWN])
        except LvsglsError as error:
            notes.append(f"There is no breakdown by {name}. {error}")
        else:
            yield (
                f"breakdown_{number}" if number > 1 else "breakdown",
                tables.breakdown_table(sweep, parts, name),
            )


def _galleries(sweep: Sweep, reference: str | None, files: dict[str, bytes]) -> Iterator[dict[str, Any]]:
    """What the page shows of each gallery. Its whole list joins `files`."""
    data_sets = np.unique(sweep.data_sets)
    for data_set in data_sets[:MOST_DATA_SETS]:
        for gallery in mistakes.galleries(sweep, data_set, reference):
            name = gallery.name + f"_{data_set + 1}" * (len(data_sets) > 1)
            files[f"tables/{name}.csv"] = frame_bytes(gallery.images.drop(columns="key"))
            images = gallery.images[:_PICTURES].assign(
                picture=[*map(_jpeg, mistakes.pictures(sweep, gallery, _PICTURES))]
            )
            yield {
                "name": name,
                "caption": gallery.caption,
                "count": len(gallery.images),
                "images": images.to_dict("records"),
            }


def _jpeg(picture: Array | None) -> str:
    if picture is None:
        return ""
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=88)
    return base64.b64encode(file.getvalue()).decode()


def _predictions(sweep: Sweep, which: str | None, notes: list[str]) -> pd.DataFrame:
    rows = sweep.rows[: 0 if which == "none" else None]
    best = rows[rows["configuration"].isin(sweep.best())]
    is_cut = which is None and numbers(rows, TESTED).sum() > _MOST_PREDICTIONS and len(best) < len(rows)
    predictions = prediction_rows(best if is_cut or which == "best" else rows, sweep.axes, which is not None)
    if is_cut and len(predictions):
        notes.append(
            f"{PREDICTIONS} holds only each data set's best configuration. plot.predictions=all gives all."
        )
    return predictions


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
        new["average"] = names_in(given.average)
    # A setting that is given a new place leaves its old one.
    moved = {new.get(place) for place in PLACES} | set(new.get("average", ()))
    kept = replace(kept, **{place: None for place in PLACES if getattr(kept, place) in moved})
    kept.average = [name for name in kept.average or () if name not in moved] or None
    return replace(kept, **{name: value or None for name, value in new.items()})


def _usable_options(
    results: pd.DataFrame, kept: PlotOptions, given: PlotOptions, notes: list[str]
) -> PlotOptions:
    """Leave out, with a note, kept options that these results lack: an unfinished sweep may, or another one."""
    typed = [name for name, value in vars(given).items() if value is not None]
    if "metric" not in typed and ":" in str(kept.metric):  # a folder from elsewhere must not run code
        notes.append(
            f"The metric {kept.metric} is a function, which runs only when plot.metric names it again."
        )
        kept = replace(kept, metric=None)
    rows = results.drop_duplicates(identifying(results) or None)
    records = results.filter(["record"]).groupby(group_numbers(results, [FINGERPRINT])).last()
    columns = {name: None for record in records.to_numpy().ravel() for name in data_columns(record)}
    usable = check_plot_options(kept, settings_rows(rows), typed, outcome_numbers(results), columns)
    if usable.metric and "metric" not in typed:
        try:
            as_sweep(results, usable.metric)
        except LvsglsError:
            usable.metric = None
    for name, value in vars(kept).items():
        if value and getattr(usable, name) is None:
            notes.append(
                f"The option {name}={value} of {_OPTIONS} does not fit these results and is not used."
            )
    return usable


def _embed(exhibit: Exhibit, png: bytes) -> dict[str, Any]:
    width = round(exhibit.figure.get_figwidth() * _PIXELS_PER_INCH)
    image = base64.b64encode(png).decode()
    return {"name": exhibit.name, "caption": exhibit.caption, "width": width, "image": image}


def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(
        resources("lvsgls.reporting").joinpath("report.html.jinja").read_text("utf-8")
    )


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")
