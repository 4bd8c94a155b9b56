"""Regenerate outputs/reference/ and the docs' tables: python -m experiments.reproduce [EXPERIMENT ...]

The experiments run into outputs/runs/, so an interrupted run resumes. Delete that folder to start afresh.
"""

import argparse
import shutil
from pathlib import Path

from experiments.doc_tables import REFERENCE, rewrite_docs
from lvsgls.cli.configs import opened
from lvsgls.cli.main import main as lvsgls
from lvsgls.cli.plan import make_plan
from lvsgls.reporting.report import write_report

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "experiments", nargs="*", metavar="EXPERIMENT", help=", ".join([*EXPERIMENTS, *PRESETS])
    )
    parser.add_argument("--no-run", action="store_true", help="publish what outputs/runs/ already holds")
    options = parser.parse_args()
    for name in options.experiments or [*EXPERIMENTS, *PRESETS]:
        words = [f"experiment={name}", f"output={RUNS / name}", "report=false"]
        for more in [] if options.no_run else PRESETS.get(name, [[]]):
            if code := lvsgls(words + more):
                raise SystemExit(code)
        if (RUNS / name).exists():
            publish(name)
    rewrite_docs()


if __name__ == "__main__":
    main()
