"""report.html, with its figures and tables as files beside it, from saved results alone."""

import base64
import hashlib
import json
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded
from lvsgls.data.listing import some
from lvsgls.reporting import latex, mistakes, overview, pages, style, tables
from lvsgls.reporting.ablations import ablate
from lvsgls.reporting.captions import data_notes
from lvsgls.reporting.effects import effects
from lvsgls.reporting.exhibits import MOST_DATA_SETS, Exhibit, file_name
from lvsgls.reporting.figures import ablation_exhibits, importance_exhibits, sweep_exhibits
from lvsgls.reporting.kept_options import OPTIONS, usable_options, with_kept_options
from lvsgls.reporting.layout import choose_layout
from lvsgls.reporting.markup import Table
from lvsgls.reporting.names import ReadableNames
from lvsgls.reporting.options import (
    PLACES,
    PlotOptions,
    names_in,
    parsed,
)
from lvsgls.reporting.output import PAGE, PAPER, PREDICTIONS, publish, report_files
from lvsgls.reporting.prediction_figures import prediction_exhibits
from lvsgls.reporting.predictions import break_down, own_columns, prediction_rows
from lvsgls.reporting.results import frame_bytes, load_results
from lvsgls.reporting.runs import TESTED, numbers
from lvsgls.reporting.saved import load_arrays
from lvsgls.reporting.sweeps import Sweep, as_sweep, metrics_of
from lvsgls.storage.files import atomic_path
from lvsgls.storage.locks import locked
from lvsgls.studies.metrics import CLASSIFICATION, HEADLINES
from lvsgls.studies.predictions import COLUMN

Folder = str | PathLike[str]

_PIXELS_PER_INCH = 140  # on the page
_MOST_ACROSS = 6  # columns of a comparison table that comes unasked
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
    given = PlotOptions(
        **{name: parsed(name, value) for name, value in vars(options or PlotOptions()).items()}
    )
    kept, notes = with_kept_options(given, [output, *sources]), list[str]()
    options = usable_options(results, kept, given, notes)
    report = _Report(results, options, notes)
    with style.context(options.style), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", UserWarning)
        report.add_scores()
        report.add_differences()
        report.add_predictions()
    if any("missing from font" in str(warning.message) for warning in caught):  # it comes for every glyph
        notes.append(
            "No font on this system has all the characters of your names. "
            "Install one, such as Noto Sans CJK, and build the report again."
        )
    own = [
        name for name in (PREDICTIONS, PAPER) if (output / name).exists() and name not in report_files(output)
    ]
    notes += [f"The folder's {name} is your own, so the report's is not written." for name in own]
    files = report.finished(own)
    output.mkdir(parents=True, exist_ok=True)
    with locked(output / ".lock"):
        publish(output, files, dropped=report_files(output))
        with atomic_path(output / OPTIONS) as partial:
            partial.write_bytes(_bytes(json.dumps(asdict(kept), indent=1, ensure_ascii=False) + "\n"))
    return output / PAGE


class _Report:
    """The files of a report as they are made, and what each section of its page shows."""

    def __init__(self, results: pd.DataFrame, options: PlotOptions, notes: list[str]) -> None:
        self.results, self.options, self.notes = results, options, notes
        self.names = ReadableNames(results, options.names, options.order)
        notes[:0] = data_notes(results, self.names)
        metrics = [options.metric] if options.metric and metrics_of(results) else metrics_of(results)
        places = [getattr(options, place) for place in (*PLACES, "across")]
        self.sweeps = [as_sweep(results, metric, options.average, places, self.names) for metric in metrics]
        self.effects = [effects(sweep) for sweep in self.sweeps]
        self.plain = self._plain_sweep()
        self.formats = options.formats or ["png", "pdf"]
        self.files: dict[str, bytes] = {}
        self.sections: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.floats: list[str] = []

    def _plain_sweep(self) -> Sweep | None:
        """The sweep whose predictions are shown: of classification, and not averaged."""
        if (headline := HEADLINES[CLASSIFICATION]) not in metrics_of(self.results):
            return None
        first = self.sweeps[0]
        if not first.metric.is_of_predictions:
            return as_sweep(self.results, headline, names=self.names)
        return as_sweep(self.results, first.metric, names=self.names) if first.averaged else first

    def _table(self, section: str, name: str, table: Table) -> None:
        self.files |= {
            f"tables/{name}.md": _bytes(table.markdown()),
            f"tables/{name}.tex": _bytes(table.latex(name)),
        }
        self.sections[section].append({"kind": "table", "name": name, "content": table})
        self.floats.append(rf"\input{{tables/{name}}}")

    def _figure(self, section: str, exhibit: Exhibit) -> None:
        files = exhibit.files(list(dict.fromkeys(["png", *self.formats])))
        png = files[path := f"figures/{exhibit.name}.png"]
        self.files |= {
            name: content for name, content in files.items() if name != path or "png" in self.formats
        }
        width, height = exhibit.figure.get_size_inches().tolist()
        self.sections[section].append(
            {"kind": "figure", "name": exhibit.name, "caption": exhibit.caption}
            | {"width": round(width * _PIXELS_PER_INCH), "image": base64.b64encode(png).decode()}
        )
        if {"png", "pdf"} & set(self.formats):
            self.floats.append(latex.figure_source(exhibit.name, exhibit.caption, width, height))

    def add_scores(self) -> None:
        options, sweeps = self.options, self.sweeps
        exhibits = list(sweep_exhibits(sweeps, options)) if sweeps else []
        for exhibit in (one for one in exhibits if one.name.startswith("sweep")):
            self._figure("results", exhibit)
        for sweep in sweeps:
            if across := _across(sweep, options):
                self._table(
                    "results",
                    file_name("comparison", sweep, sweeps),
                    tables.comparison_table(sweep, across, options.digits),
                )
            elif options.across:
                self.notes.append(
                    f"There is no comparison table, since plot.across={options.across} was not swept."
                )
            columns = options.columns if sweep is sweeps[0] else None
            table = tables.summary_table(sweep, columns, options.digits, self.results)
            self._table("results", file_name("results", sweep, sweeps), table)
        for exhibit in (one for one in exhibits if not one.name.startswith("sweep")):
            self._figure("cost" if exhibit.name == "cost" else "results", exhibit)
        for sweep in sweeps:
            if timings := tables.timings_table(sweep):
                self._table("cost", file_name("timings", sweep, sweeps), timings)

    def add_differences(self) -> None:
        for sweep, gaps in zip(self.sweeps, self.effects, strict=True):
            for exhibit in importance_exhibits(
                file_name("importance", sweep, self.sweeps), sweep, gaps, self.options
            ):
                self._figure("ablation", exhibit)
            try:
                comparisons = ablate(sweep, self.options.reference)
            except LvsglsError:  # the reference is valid, but failed or belongs to the other study
                comparisons = ablate(sweep, None)
            if len(comparisons):
                name = file_name("ablation", sweep, self.sweeps)
                for exhibit in ablation_exhibits(name, sweep, comparisons, self.options):
                    self._figure("ablation", exhibit)
                self._table("ablation", name, tables.ablation_table(sweep, comparisons, self.options.digits))

    def add_predictions(self) -> None:
        if not (sweep := self.plain):
            return
        self.sections["errors"] += _galleries(sweep, self.options.reference, self.files)
        # The figure of errors has the saved thumbnails, which serve the page when the files are gone.
        has_pictures = all(
            row["picture"] for gallery in self.sections["errors"][:1] for row in gallery["images"]
        )
        for exhibit in prediction_exhibits(sweep, self.options, self.notes):
            self._figure(
                "unseen" if has_pictures and exhibit.name.startswith("errors") else "predictions", exhibit
            )
        for name, table in _breakdowns(sweep, self.options, self.notes):
            self._table("predictions", name, table)

    def finished(self, left_out: Collection[str]) -> dict[str, bytes]:
        """All files, the page among them."""
        results, names, files = self.results, self.names, self.files
        if (
            self.plain
            and PREDICTIONS not in left_out
            and len(rows := _predictions(self.plain, self.options.predictions, self.notes))
        ):
            files[PREDICTIONS] = frame_bytes(rows)
        title = self.options.title or (
            overview.page_title(self.sweeps[0]) if self.sweeps else "lvsgls report"
        )
        findings = overview.findings(results, self.sweeps, self.effects, names)
        if self.floats and PAPER not in left_out:
            paragraphs = (f"{heading}. {' '.join(sentences)}" for heading, sentences in findings.items())
            files[PAPER] = _bytes(latex.document(title, paragraphs, self.floats))
        listings = {
            "failure": overview.failure_table(results, names),
            "data": overview.data_table(results, names),
            "settings": overview.settings_table(results, names),
        }
        if any(sweep.summary["n"].nunique() > 1 for sweep in self.sweeps):
            self.notes.append("The configurations have different numbers of trials: see the column n.")
        if unused := names.unused():
            self.notes.append(
                f"Nothing in this report is called {some(unused)}, as plot.names or plot.order has it."
            )
        script = pages.resource("report.js")
        page = pages.filled(
            "report.html.jinja",
            title=title,
            findings=findings,
            notes=self.notes,
            sections=self.sections,
            files=files,
            formats=self.formats,
            script=script,
            script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            **listings,
        )
        return files | {PAGE: _bytes(page)}


def _across(sweep: Sweep, options: PlotOptions) -> list[str]:
    """The settings that head a comparison table: those asked for, the data set, or one crossed with the rest."""
    shown = sweep.shown
    if options.across:
        return [key for key in names_in(options.across) if sweep.names.shown_as(key) in shown.keys]
    if sweep.data_keys and len(sweep.members()) <= _MOST_ACROSS:
        return sweep.data_keys
    for key in (
        choose_layout(sweep, options.x, options.hue, options.panel).x.keys if len(shown.keys) > 1 else ()
    ):
        columns, rows = (
            shown.groups(keys).max() + 1 for keys in ([key], [one for one in shown.keys if one != key])
        )
        if columns <= _MOST_ACROSS and len(shown.rows) >= 0.6 * columns * rows:
            return [key]
    return []


def _breakdowns(sweep: Sweep, options: PlotOptions, notes: list[str]) -> Iterator[tuple[str, Table]]:
    """By the columns asked for, or else by the data's first few that have few values."""
    if not (by := options.by):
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
                tables.breakdown_table(
                    sweep, parts, parts.columns[len(sweep.axes)].removeprefix("data."), options.digits
                ),
            )


def _galleries(sweep: Sweep, reference: str | None, files: dict[str, bytes]) -> Iterator[dict[str, Any]]:
    """What the page shows of each gallery. Its whole list joins `files`."""
    data_sets = sweep.members()
    for number, members in enumerate(data_sets[:MOST_DATA_SETS], 1):
        for gallery in mistakes.galleries(sweep, members, reference):
            name = gallery.name + f"_{number}" * (len(data_sets) > 1)
            files[f"tables/{name}.csv"] = frame_bytes(gallery.images.drop(columns="key"))
            images = gallery.images[:_PICTURES].assign(
                picture=[*map(pages.jpeg_text, mistakes.pictures(sweep, gallery, _PICTURES))]
            )
            for side in ("truth", "predicted"):
                images[side] = [sweep.names.value("class", {"class": label}) for label in images[side]]
            yield {
                "kind": "gallery",
                "name": name,
                "caption": f"{sweep.data_name(members[0])}. " * (len(data_sets) > 1) + gallery.caption,
                "count": len(gallery.images),
                "images": images.to_dict("records"),
            }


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


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")
