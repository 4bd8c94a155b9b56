"""The docs' tables, from outputs/reference/. Each lies between <!-- table NAME --> and <!-- end --> in a page."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import pandas as pd

import lvsgls
from experiments.benchmarks.__main__ import FOLDER, ratios
from experiments.claims import ADDITIONS, DESCRIPTORS, SETS, where

REFERENCE = Path("outputs/reference")
GLS_TABLES = {"scene15": "gls_table1", "caltech101": "gls_table2"}
HEADLINE_GRIDS = {"scene15": (6, 8, 2), "caltech101": (8, 8, 2)}
NETWORKS = {"facebook/dinov2-small": "DINOv2-small", "microsoft/resnet-18": "ResNet-18"}
Rows = Iterator[Iterable[object]]


@cache
def results(*names: str) -> pd.DataFrame:
    return lvsgls.load_results(*(REFERENCE / name for name in names))


def spread(rows: pd.DataFrame) -> str:
    return f"{rows.accuracy.mean():.1f} ± {rows.accuracy.std():.1f}"


def papers(rows: pd.DataFrame) -> str:
    return f"{rows['paper.accuracy'].mean():.1f}"


def claims(*names: str) -> pd.DataFrame:
    """With the column `interval`, as the docs print it."""
    rows = pd.concat([pd.read_csv(REFERENCE / name / "claims.csv") for name in names], ignore_index=True)

    def interval(row: pd.Series) -> str:
        digits = 2 if row.comparison.startswith(("Ratio", "Rank")) else 1
        return f"{row.difference:+.{digits}f} ({row.low:.{digits}f} to {row.high:.{digits}f})".replace(
            "-", "−"
        )

    return rows.assign(interval=rows.apply(interval, axis=1))


def verdicts(*names: str) -> Rows:
    yield "Claim", "Comparison", "Difference", "Verdict"
    for claim, rows in claims(*names).groupby("claim", sort=False):
        for place, row in enumerate(rows.itertuples()):
            yield "" if place else claim, row.comparison, row.interval, row.verdict.capitalize()


def lvs_accuracy() -> Rows:
    yield "Descriptor", "15 Scenes", "Paper's", "Caltech-101", "Paper's"
    for title, name, table in (
        ("LVS", "lvs", 1),
        ("Joint SIFT", "joint_sift", 1),
        ("SIFT", "sift", 2),
        ("LVS + SIFT", "lvs+sift", 2),
    ):
        parts = [where(results(f"lvs_table{table}"), dataset=dataset, descriptor=name) for dataset in SETS]
        yield title, *(cell for rows in parts for cell in (spread(rows), papers(rows)))


def lvs_claims() -> Rows:
    return verdicts("lvs_fig4", "lvs_fig5", "lvs_fig6", "lvs_fixed_beta", "lvs_table1", "lvs_table2")


def gls_accuracy() -> Rows:
    yield "Data", "Features", "Paper's dimensions", "`auto`", "Paper's accuracy"
    for dataset, title in SETS.items():
        for (name, words), grid in zip(DESCRIPTORS.items(), HEADLINE_GRIDS[dataset], strict=True):
            rows = where(results(GLS_TABLES[dataset]), descriptor=name, encoder="gls", grid=grid)
            both = (spread(where(rows, label=label)) for label in ("paper's dimensions", "auto"))
            yield title, f"{words} + GLS, grid {grid}, LDA", *both, papers(rows)
        fusion = results(f"gls_fusion_{dataset}")
        for label, rows in fusion[fusion["paper.accuracy"].notna()].groupby("label", sort=False):
            yield title, f"{label[0].upper()}{label[1:]}, PLDA", "", spread(rows), papers(rows)


def gls_claims() -> Rows:
    return verdicts(*GLS_TABLES.values(), *(f"gls_fusion_{dataset}" for dataset in SETS), "gls_fig2")


def presets() -> Rows:
    yield (
        "Preset",
        *SETS.values(),
        "ELPV",
        f"ELPV, less SIFT + LSC's {spread(where(results('elpv'), label='baseline'))}",
    )
    gains = claims("elpv").set_index("claim").interval
    for name in ("fast", "best"):
        published = (spread(where(results(name), dataset=dataset)) for dataset in SETS)
        yield f"`{name}`", *published, spread(where(results("elpv"), label=name)), gains[name]


def additions() -> Rows:
    yield "Addition", "To", *SETS.values()
    intervals = claims("beyond").set_index(["claim", "comparison"]).interval
    for label, base in ADDITIONS.items():
        yield label, base, *(intervals[label, title] for title in SETS.values())


def networks() -> Rows:
    """At each set's largest training size."""
    rows = results("networks")
    cases = {
        f"{title}, {train}: {network}": (dataset, train, model)
        for dataset, title in SETS.items()
        for train in [int(where(rows, dataset=dataset)["dataset.train"].max())]
        for model, network in NETWORKS.items()
    }
    yield "Method", *cases
    pooled = (where(rows, label="Pooled", dataset=d, train=t, model=m) for d, t, m in cases.values())
    yield "Pooled vector's accuracy", *(f"{own.accuracy.mean():.1f}" for own in pooled)
    gains = claims("networks")
    intervals = gains.set_index(["claim", "comparison"]).interval
    for label in gains.groupby("claim").difference.mean().sort_values(ascending=False).index:
        yield label, *(intervals[label, " ".join(map(str, case))] for case in cases.values())


def features() -> Rows:
    yield "Work", "Usual size: command", "Python", "Ten times it: command", "Python"
    for work, *times in pd.read_csv(FOLDER / "features.csv").itertuples(index=False):
        yield work, *(f"{time:.1f}" for time in times)


def speed() -> Rows:
    yield "Work", "Against", "Ratio", "Target", "Share of peak"
    for row in ratios().itertuples():
        share = f"{row.share_of_peak:.0%}" if pd.notna(row.share_of_peak) else ""
        yield (
            row.work,
            row.peer,
            f"{row.ratio:.{2 if row.ratio < 3 else 1}f}" + " (missed)" * (row.ratio < row.target),
            f"{row.target:g}",
            share,
        )


def whole_runs() -> Rows:
    yield "Ours / peer stack", "Seconds", "Peak GB", "Accuracy"
    for row in ratios().dropna(subset="peer_gb").itertuples():
        pairs = (
            (row.ours_s, row.peer_s, 1),
            (row.ours_gb, row.peer_gb, 2),
            (row.ours_accuracy, row.peer_accuracy, 1),
        )
        yield row.work, *(f"{ours:.{digits}f} / {peer:.{digits}f}" for ours, peer, digits in pairs)


TABLES = [
    lvs_accuracy,
    lvs_claims,
    gls_accuracy,
    gls_claims,
    presets,
    additions,
    networks,
    speed,
    whole_runs,
    features,
]


def _markdown(found: re.Match[str]) -> str:
    header, *rows = map(list, {table.__name__: table for table in TABLES}[found[1]]())
    lines = ("| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *rows))
    return "\n".join([f"<!-- table {found[1]} -->", *lines, "", "<!-- end -->"])


def rewrite_docs() -> None:
    for page in Path("docs").glob("*.md"):
        text = re.sub(
            r"<!-- table (\w+) -->.*?<!-- end -->", _markdown, page.read_text("utf-8"), flags=re.DOTALL
        )
        page.write_text(text, "utf-8")
