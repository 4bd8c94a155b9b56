"""Regenerate outputs/reference/ and the docs' tables: python -m experiments.reproduce [EXPERIMENT ...]

The experiments run into outputs/runs/, so an interrupted run resumes. Delete that folder to start afresh.
"""

import argparse
import shutil
from pathlib import Path

from experiments.doc_tables import REFERENCE, rewrite_docs
from lvsgls.cli.main import main as lvsgls
from lvsgls.config.configs import opened
from lvsgls.config.plan import make_plan
from lvsgls.reporting.report import write_report
from lvsgls.reporting.results import load_results

RUNS = Path("outputs/runs")
EXPERIMENTS = [
    *(f"lvs_{name}" for name in ("table2", "table1", "fig5", "fig6", "fig4")),
    *(
        f"gls_{name}"
        for name in ("table1", "table2", "fig2", "fusion_scene15", "fusion_caltech101", "displacements")
    ),
    "beyond",
]
_BOTH = ["dataset=scene15,caltech101", "trials=5"]
_FIFTEEN = ["dataset=caltech101", "dataset.train=15", "dataset.test=15", "trials=3"]
PRESETS = {"fast": [_BOTH], "best": [_BOTH, _FIFTEEN]}
# Each folder here that holds class folders is a data set. docs/results.md says how the published ones are made.
OTHER_SETS = Path("outputs/other_sets")
_ON_OTHER_SETS = (
    ["descriptor=sift", "label=SIFT + LSC"],
    ["descriptor=sift", "label=SIFT + LSC enlarged", "dataset.min_side=160"],
    ["experiment=fast"],
    ["experiment=best"],
)
# No page and no thumbnails, since the data sets' images may not be passed on.
PUBLISHED = (
    "results.csv",
    "tables/*.md",
    "figures/sweep*.png",
    "figures/heat_map*.png",
    "figures/weight_maps*.png",
)
_ALSO_PUBLISHED = {"beyond": ("figures/cost.png",)}


def publish(name: str) -> None:
    with opened() as configs:
        plot = make_plan([f"experiment={name}"], configs).plot
    write_report([RUNS / name], RUNS / name, plot)
    shutil.rmtree(REFERENCE / name, ignore_errors=True)
    (REFERENCE / name).mkdir(parents=True)
    for pattern in PUBLISHED + _ALSO_PUBLISHED.get(name, ()):
        for path in (RUNS / name).glob(pattern):
            shutil.copy(path, REFERENCE / name)


def commands(name: str) -> list[list[str]]:
    """The arguments of each run that makes up a published folder."""
    if name != OTHER_SETS.name:
        return [[f"experiment={name}", *more] for more in PRESETS.get(name, [[]])]
    return [
        ["dataset=folder", f"dataset.root={root}", "dataset.train=0.5", "trials=5", *model]
        for root in sorted(OTHER_SETS.glob("*/"))
        for model in _ON_OTHER_SETS
    ]


def publish_other_sets() -> None:
    """Only the outcomes, since the settings hold this machine's paths."""
    rows = load_results(RUNS / OTHER_SETS.name)
    rows["dataset"] = [Path(root).name for root in rows["dataset.root"]]
    (REFERENCE / OTHER_SETS.name).mkdir(exist_ok=True)
    kept = rows.filter(regex=r"^(dataset|label|trial|accuracy|split|count\.\w+_images|data\.fingerprint)$")
    kept.to_csv(REFERENCE / OTHER_SETS.name / "results.csv", index=False)


def main() -> None:
    names = [*EXPERIMENTS, *PRESETS, OTHER_SETS.name]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiments", nargs="*", metavar="EXPERIMENT", help=", ".join(names))
    parser.add_argument("--no-run", action="store_true", help="publish what outputs/runs/ already holds")
    options = parser.parse_args()
    for name in options.experiments or names:
        for words in [] if options.no_run else commands(name):
            if code := lvsgls([*words, f"output={RUNS / name}", "report=false"]):
                raise SystemExit(code)
        if (RUNS / name).exists():
            if name == OTHER_SETS.name:
                publish_other_sets()
            else:
                publish(name)
    rewrite_docs()


if __name__ == "__main__":
    main()
