"""Scores as text for a terminal, with settings as they are typed."""

from collections.abc import Sequence

import pandas as pd

from lvsgls.reporting import captions
from lvsgls.reporting.axes import NOT_APPLICABLE, succeeded
from lvsgls.reporting.captions import INTERVAL, basis_sentences, number, span, spread_phrase
from lvsgls.reporting.intervals import evidence_of, score_interval
from lvsgls.reporting.markup import Table, printable
from lvsgls.reporting.names import in_sentence
from lvsgls.reporting.sweeps import IMAGES, Sweep, as_sweep, metrics_of
from lvsgls.reporting.tables import summary_table
from lvsgls.studies.metrics import METRICS, MetricLike, trial_metrics
from lvsgls.studies.naming import GROUPS
from lvsgls.studies.predictions import Arrays


def summary_text(
    results: pd.DataFrame, average: Sequence[str] | None = None, metric: MetricLike | None = None
) -> str:
    """The table that ends a run, of `metric` or else of each study's own, then the data's notes."""
    if results.empty:
        return "No results."
    parts = []
    for shown in [metric] if metric and metrics_of(results) else metrics_of(results):
        table = _terminal_table(as_sweep(results, shown, average))
        parts.append(f"{printable(table.caption)}\n\n{table.text()}")
    notes = captions.data_notes(results)
    if not succeeded(results).all():
        notes.append(captions.failures_sentence(results))
    if notes:
        parts.append("\n".join(f"Note: {printable(note)}" for note in notes))
    return _for_terminal("\n\n".join(parts))


def score_text(arrays: Arrays) -> str:
    """Each metric of one model's predictions, with the interval that its test images allow."""
    rows = []
    for name, value in trial_metrics(arrays).items():
        if name == "top5_accuracy" and len(arrays["classes"]) <= 5:  # every class is among the five
            continue
        metric = METRICS[name]
        low, high = score_interval(metric, [evidence_of(metric, arrays, arrays["units"])])
        rows.append([metric.label, number(value, metric.decimals), span(low, high, metric.decimals)])
    return _for_terminal(Table("", [f"{len(arrays['truth']):,} images", "score", INTERVAL], rows, 1).text())


def _for_terminal(text: str) -> str:
    return text.replace("\N{MINUS SIGN}", "-").replace(NOT_APPLICABLE, "-")


def _terminal_table(sweep: Sweep) -> Table:
    chosen = [sweep.metric.name, "interval", "n", "paper", "paper_difference", "random", "dimension"]
    table = summary_table(
        sweep,
        [name for name in dict.fromkeys(chosen) if name != "dimension" or name in sweep.summary],
        is_final=False,
    )
    table.header[table.text_columns + 1 :] = map(in_sentence, table.header[table.text_columns + 1 :])
    shared = captions.shared_parts(sweep, GROUPS)
    sentences = [
        f"{sweep.label}, {spread_phrase(sweep)}{f'; {shared}' * bool(shared)}.",
        *captions.caveats(sweep),
    ]
    if sweep.has_rivals and sweep.metric.is_of_predictions:
        sentences.append(
            "The best row would be picked on test images, so its score is optimistic; "
            "select=KEY chooses by validation."
        )
    table.caption = " ".join(sentences + basis_sentences(sweep, set(sweep.intervals["basis"]) - {IMAGES}))
    return table
