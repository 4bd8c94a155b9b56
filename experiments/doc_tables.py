"""The docs' tables, from outputs/reference/. Each lies between <!-- table NAME --> and <!-- end --> in a page."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import pandas as pd

import lvsgls
from experiments.benchmarks.__main__ import ratios
from lvsgls.reporting.columns import COMPUTING_TIMES

REFERENCE = Path("outputs/reference")
SETS = {"scene15": "15 Scenes", "caltech101": "Caltech-101"}
DESCRIPTORS = {"hog": "HOG", "sift_cell": "SIFT-", "self_similarity": "Self-similarity"}
GLS_TABLES = {"scene15": "gls_table1", "caltech101": "gls_table2"}
HEADLINE_GRIDS = {"scene15": (6, 8, 2), "caltech101": (8, 8, 2)}
ADDITIONS = {  # each row of experiment=beyond, and the row that it adds to
    **dict.fromkeys(["LVS + angles", "LVS + element weights", "LVS over self-similarity"], "LVS"),
    **dict.fromkeys(["GLS + matrix root", "GLS + matrix log", "GLS + mirror", "GLS of two fused"], "GLS"),
    "GLS of two crossed": "GLS of two fused",
    "GLS over LVS": "LVS",
    "VLAD": "SIFT + LSC",
    "VLAD + positions": "VLAD",
    "VLAD + whitening": "VLAD + positions",
    "Fisher": "SIFT + LSC",
    "Fisher + positions": "Fisher",
    "Fisher + RootSIFT": "Fisher + positions",
    "Fisher + scales": "Fisher + RootSIFT",
    "Fisher + flip invariance": "Fisher + scales",
    "Fisher + intra": "Fisher + scales",
    "Fisher + pixel patches": "Fisher + scales",
    "Fisher + colour": "Fisher + scales",
    "Fisher + learned weights": "Fisher + colour",
}
Rows = Iterator[Iterable[object]]


@cache
def results(*names: str) -> pd.DataFrame:
    return lvsgls.load_results(*(REFERENCE / name for name in names))


def where(rows: pd.DataFrame, **settings: object) -> pd.DataFrame:
    """The rows with these settings, whose keys may leave out "descriptor." or "encoder."."""
    for key, value in settings.items():
        column = next(name for name in (key, f"descriptor.{key}", f"encoder.{key}") if name in rows)
        rows = rows[rows[column].isin(value if isinstance(value, tuple) else [value])]
    return rows


def spread(rows: pd.DataFrame) -> str:
    return f"{rows.accuracy.mean():.1f} ± {rows.accuracy.std():.1f}"


def seconds(rows: pd.DataFrame) -> float:
    """Of a mean trial, counting what the cache saved."""
    return rows.filter(regex=COMPUTING_TIMES).sum(axis=1).mean()


def papers(rows: pd.DataFrame) -> str:
    return f"{rows['paper.accuracy'].mean():.1f}"


def difference(
    first: pd.DataFrame, second: pd.DataFrame, metric: str = "accuracy", other: str | None = None
) -> str:
    """The paired difference of the rows' means in each trial, with its corrected 95% interval."""
    gaps = first.groupby("split")[metric].mean() - second.groupby("split")[other or metric].mean()
    is_accuracy = metric == "accuracy"
    share = (first["count.test_images"] / first["count.train_images"]).mean() if is_accuracy else 1
    test, digits = lvsgls.corrected_t_test(gaps.dropna(), share), 1 if is_accuracy else 2
    wins = f"{(gaps > 0).sum()}/{gaps.count()}"
    return f"{test.difference:+.{digits}f} [{test.low:+.{digits}f}, {test.high:+.{digits}f}] {wins}"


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
    yield "Comparison", "Ratio", "Accuracy"
    ratio = where(results("lvs_fig4"), study="ratio")
    yield "All 27 variants − random", difference(ratio, ratio, "ratio", "ratio_random"), ""
    comparisons = [
        ("lvs_fig4", "type", (("B", "A"), ("C", "B"))),
        ("lvs_fig4", "rule", (("B", "A"), ("C", "B"))),
        ("lvs_fig4", "size", ((3, 2), (4, 3))),
        ("lvs_fig5", "normalization", (("l1", "none"), ("l1.5", "none"), ("l2", "none"))),
        ("lvs_fig6", "metric", (("l1", "l2"), ("chi2", "l2"))),
    ]
    for name, key, pairs in comparisons:
        for pair in pairs:
            sides = {
                study: [where(results(name), study=study, **{key: value}) for value in pair]
                for study in ("ratio", "accuracy")
            }
            yield (
                f"`{key}` {pair[0]} − {pair[1]}",
                *(difference(*rows, study) for study, rows in sides.items()),
            )
    for dataset, title in SETS.items():
        rows = (
            where(results("lvs_table2"), dataset=dataset, descriptor=name) for name in ("lvs+sift", "sift")
        )
        yield f"LVS + SIFT − SIFT, {title}", "", difference(*rows)


def lvs_correlations() -> Rows:
    yield "Variants", "Rank correlation of ratio with accuracy"
    for title, size in (("All 27", (2, 3, 4)), *((f"The 9 of size {size}", size) for size in (2, 3, 4))):
        means = where(results("lvs_fig4"), size=size).groupby(
            [f"descriptor.{key}" for key in ("size", "rule", "type")]
        )
        yield title, f"{means.ratio.mean().corr(means.accuracy.mean(), 'spearman'):+.2f}"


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
    yield "Data", "Descriptor", "GLC + FWM − baseline", "GLS − GLC + FWM", "Grids in order"
    for dataset, title in SETS.items():
        for name, words in DESCRIPTORS.items():
            rows = where(results(GLS_TABLES[dataset]), descriptor=name, label="auto")
            means = rows.pivot_table("accuracy", "encoder.grid", "encoder").dropna()
            mean, glc, gls = (
                where(rows, encoder=encoder, grid=tuple(means.index)) for encoder in ("mean", "glc", "gls")
            )
            ordered = ((means["mean"] < means.glc) & (means.glc < means.gls)).sum()
            yield title, words, difference(glc, mean), difference(gls, glc), f"{ordered} of {len(means)}"


def gls_peaks() -> Rows:
    means = results("gls_fig2").pivot_table("accuracy", "encoder.maps", ["encoder", "encoder.pca"])
    yield "Best number of maps", *(f"PCA {size}" for size in means["gls"])
    for encoder, title in (("glc", "GLC + FWM"), ("gls", "GLS")):
        yield title, *(f"{line.idxmax()} ({line.max():.1f}%)" for _, line in means[encoder].items())


def presets() -> Rows:
    yield "Preset", "Data", "Training images a class", "Accuracy", "Trials", "Minutes a trial"
    for (label, dataset, train), rows in results("fast", "best").groupby(
        ["label", "dataset", "dataset.train"]
    ):
        yield f"`{label}`", SETS[dataset], train, spread(rows), len(rows), f"{seconds(rows) / 60:.1f}"


def other_sets() -> Rows:
    yield "Data", "SIFT + LSC", "With `min_side=160`", "`fast`", "`best`", "`best` − the better SIFT + LSC"
    for name, rows in pd.read_csv(REFERENCE / "other_sets" / "results.csv").groupby("dataset"):
        models = [where(rows, label=label) for label in ("SIFT + LSC", "SIFT + LSC enlarged", "fast", "best")]
        baseline = max(models[:2], key=lambda model: model.accuracy.mean())
        yield f"`{name}`", *map(spread, models), difference(models[-1], baseline)


def additions() -> Rows:
    yield "Addition", "To", *SETS.values(), "Dimensions", "Seconds"
    for label, base in ADDITIONS.items():
        pairs = [
            [where(results("beyond"), dataset=name, label=side) for side in (label, base)] for name in SETS
        ]
        dimensions = (f"{rows.dimension.mean():,.0f}" for rows in pairs[0][::-1])
        times = (f"{seconds(rows):.0f}" for rows in pairs[0][::-1])
        yield label, base, *(difference(*pair) for pair in pairs), " to ".join(dimensions), " to ".join(times)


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
    lvs_correlations,
    gls_accuracy,
    gls_claims,
    gls_peaks,
    presets,
    other_sets,
    additions,
    speed,
    whole_runs,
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
