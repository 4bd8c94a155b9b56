"""What the papers and the manual claim of each experiment, as paired differences with a verdict.

The intervals need each trial's predictions, which are not published, so they are kept in each folder's claims.csv.
"""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

import lvsgls

SETS = {"scene15": "15 Scenes", "caltech101": "Caltech-101"}
DESCRIPTORS = {"hog": "HOG", "sift_cell": "SIFT⁻", "self_similarity": "Self-similarity"}
FIGURE4_KEYS = ["descriptor.size", "descriptor.rule", "descriptor.type"]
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


class Claim(NamedTuple):
    """That a difference lies above zero, or with a `sign` of -1 below it."""

    claim: str
    comparison: str
    test: lvsgls.PairedDifference
    sign: int = 1

    def verdict(self) -> str:
        low, high = sorted((self.sign * self.test.low, self.sign * self.test.high))
        if low > 0 or high < 0:
            return "holds" if low > 0 else "fails"
        if self.test.n < 5:
            return "undecided"
        margin = max(-low, high)
        steps = 10 if margin > 0.1 else 100
        return f"level within {ceil(steps * margin) / steps:g}"


Claims = Iterator[Claim]


def where(rows: pd.DataFrame, **settings: object) -> pd.DataFrame:
    """The rows with these settings, whose keys may leave out "descriptor.", "encoder." or "dataset."."""
    for key, value in settings.items():
        names = (key, f"descriptor.{key}", f"encoder.{key}", f"dataset.{key}")
        column = next(name for name in names if name in rows)
        rows = rows[rows[column].isin(value if isinstance(value, tuple) else [value])]
    return rows


def gap(
    rows: pd.DataFrame, key: str, first: object, second: object, average: list[str] | None = None
) -> lvsgls.PairedDifference:
    return lvsgls.compare(rows, {key: first}, {key: second}, average=average)


def over_trials(values: pd.Series) -> lvsgls.PairedDifference:
    """For what is no difference of two configurations' scores. The trials share about half their images."""
    return lvsgls.corrected_t_test(values, test_to_train=1)


def lvs_fig4(rows: pd.DataFrame) -> Claims:
    ratio, accuracy = where(rows, study="ratio"), where(rows, study="accuracy")

    def step(study: pd.DataFrame, key: str, first: object, second: object) -> tuple[str, object]:
        others = [name for name in FIGURE4_KEYS if name != f"descriptor.{key}"]
        test = gap(study, f"descriptor.{key}", first, second, others)
        return f"{study.study.iloc[0].capitalize()}, {key} {first} − {second}", test

    worst = (ratio.ratio - ratio.ratio_random).groupby(ratio.trial).max()
    yield Claim(
        "LVS keeps a region's information", "Ratio, the worst variant − random", over_trials(worst), -1
    )
    for claim, key in (("Finer types are more precise", "type"), ("More pairs are more precise", "rule")):
        for pair in ("BA", "CB"):
            yield Claim(claim, *step(ratio, key, *pair), -1)
    both = rows.groupby(["trial", *FIGURE4_KEYS])[["ratio", "accuracy"]].mean()
    correlations = both.groupby("trial").apply(lambda own: own.ratio.corr(own.accuracy, "spearman"))
    fisher = over_trials(np.arctanh(correlations))
    test = replace(fisher, **{end: np.tanh(getattr(fisher, end)) for end in ("difference", "low", "high")})
    yield Claim("A lower ratio goes with higher accuracy", "Rank correlation", test, -1)
    yield Claim("4 x 4 regions are slightly worse", *step(accuracy, "size", 4, 3), -1)


def _against_one(rows: pd.DataFrame, claim: str, key: str, values: tuple[str, ...], usual: str) -> Claims:
    """That each value has a higher ratio and a lower accuracy than the usual one."""
    for study, sign in (("ratio", 1), ("accuracy", -1)):
        for value in values:
            test = gap(where(rows, study=study), f"descriptor.{key}", value, usual)
            yield Claim(claim, f"{study.capitalize()}, {value} − {usual}", test, sign)


def lvs_fig5(rows: pd.DataFrame) -> Claims:
    return _against_one(rows, "Normalising hurts", "normalization", ("l1", "l1.5", "l2"), "none")


def lvs_fig6(rows: pd.DataFrame) -> Claims:
    return _against_one(rows, "l2 is the best distance", "metric", ("l1", "chi2"), "l2")


def lvs_fixed_beta(rows: pd.DataFrame) -> Claims:
    for metric in ("l1", "chi2"):
        test = gap(rows, "descriptor.metric", metric, "l2")
        yield Claim("The same, with `encoder.beta=10`", f"Accuracy, {metric} − l2", test, -1)


def _on_both_sets(rows: pd.DataFrame, claim: str, first: str, second: str) -> Claims:
    for dataset, title in SETS.items():
        yield Claim(
            claim, f"Accuracy, {title}", gap(where(rows, dataset=dataset), "descriptor", first, second)
        )


def gls_table(rows: pd.DataFrame) -> Claims:
    title = SETS[rows.dataset.iloc[0]]
    for claim, pair in (("GLS beats the baseline", ("gls", "mean")), ("GLS beats GLC + FWM", ("gls", "glc"))):
        for name, words in DESCRIPTORS.items():
            own = where(rows, descriptor=name, label="auto", encoder=pair)
            yield Claim(claim, f"{words}, {title}", gap(own, "encoder", *pair, ["encoder.grid"]))


def gls_fusion(rows: pd.DataFrame) -> Claims:
    fused, single = rows.groupby("label").accuracy.mean().sort_values(key=lambda means: -means).index[:2]
    assert fused.startswith("all ")
    comparison = f"{fused.capitalize()} − {single}, {SETS[rows.dataset.iloc[0]]}"
    yield Claim("Fusion beats the best single feature", comparison, gap(rows, "label", fused, single))


def gls_fig2(rows: pd.DataFrame) -> Claims:
    for encoder, title in (("glc", "GLC + FWM"), ("gls", "GLS")):
        for other in (4, 16, 64):
            test = gap(where(rows, encoder=encoder), "encoder.maps", 10, other, ["encoder.pca"])
            yield Claim("About 10 weight maps are best", f"{title}, 10 − {other} maps", test)


def beyond(rows: pd.DataFrame) -> Claims:
    for dataset, title in SETS.items():
        for label, base in ADDITIONS.items():
            yield Claim(label, title, gap(where(rows, dataset=dataset), "label", label, base))


def against_label(rows: pd.DataFrame, baseline: str, apart: list[str]) -> Claims:
    """Each label less the baseline, for each combination of the settings that are kept `apart`."""
    for values, own in rows.groupby(apart, sort=False):
        for label in own.label[own.label != baseline].unique():
            yield Claim(label, " ".join(map(str, values)), gap(own, "label", label, baseline))


CLAIMS: dict[str, Callable[[pd.DataFrame], Claims]] = {
    "lvs_fig4": lvs_fig4,
    "lvs_fig5": lvs_fig5,
    "lvs_fig6": lvs_fig6,
    "lvs_fixed_beta": lvs_fixed_beta,
    "lvs_table1": partial(_on_both_sets, claim="Joint SIFT beats LVS", first="joint_sift", second="lvs"),
    "lvs_table2": partial(_on_both_sets, claim="LVS + SIFT beats SIFT", first="lvs+sift", second="sift"),
    "gls_table1": gls_table,
    "gls_table2": gls_table,
    "gls_fusion_scene15": gls_fusion,
    "gls_fusion_caltech101": gls_fusion,
    "gls_fig2": gls_fig2,
    "beyond": beyond,
    "elpv": partial(against_label, baseline="baseline", apart=["dataset"]),
    "networks": partial(
        against_label, baseline="Pooled", apart=["dataset", "dataset.train", "descriptor.model"]
    ),
    "pretrained_base": partial(against_label, baseline="pooled", apart=["dataset"]),
}


def judged(name: str, rows: pd.DataFrame) -> pd.DataFrame:
    """An experiment's claims, with their intervals and verdicts."""
    return pd.DataFrame(
        {
            "claim": claim.claim,
            "comparison": claim.comparison,
            **asdict(claim.test),
            "verdict": claim.verdict(),
        }
        for claim in CLAIMS[name](rows)
    )
