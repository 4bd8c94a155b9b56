"""Regenerate outputs/reference/ and the docs' tables: python -m experiments.reproduce [EXPERIMENT ...]

The experiments run into outputs/runs/, so an interrupted run resumes. Delete that folder to start afresh.
The last three need the extra `networks`. All of them take a few hours on two cores.
"""

import argparse
import shutil
from pathlib import Path

from experiments.claims import CLAIMS, judged
from experiments.doc_tables import REFERENCE, rewrite_docs
from lvsgls.cli.main import main as lvsgls
from lvsgls.config.configs import opened
from lvsgls.config.plan import make_plan
from lvsgls.data.downloads import data_home
from lvsgls.reporting.report import write_report
from lvsgls.reporting.results import load_results

RUNS = Path("outputs/runs")
_PAPERS = [
    *(f"lvs_{name}" for name in ("table2", "table1", "fig5", "fig6", "fig4")),
    *(f"gls_{name}" for name in ("table1", "table2", "fig2", "fusion_scene15", "fusion_caltech101")),
]
_BOTH = "dataset=scene15,caltech101 trials=5"
_NEW_SPLITS = "seed=1"  # those of seed 0 were seen before the presets' last search
_ELPV = "dataset.root={data}/elpv dataset.label=2 trials=5"
_POOLED = "label=pooled descriptor=network descriptor.layer=pooled descriptor.crop=false"
_PRETRAINED = ("experiment=pretrained", f"{_POOLED} descriptor.input_size=336")
_FIVE_A_CLASS = (
    "dataset=scene15 dataset.train=5 dataset.test=100 trials=5",
    "dataset=caltech101 dataset.train=5 dataset.test=15 trials=5",
)
COMMANDS = {
    **{name: [f"experiment={name}"] for name in (*_PAPERS, "gls_displacements", "beyond")},
    "lvs_fixed_beta": ["experiment=lvs_fig6 study=accuracy encoder.beta=10"],
    **{name: [f"experiment={name} {_BOTH} {_NEW_SPLITS}"] for name in ("fast", "best")},
    "elpv": [
        f"{_ELPV} {model}"
        for model in ("descriptor=sift label=baseline", "experiment=fast", "experiment=best")
    ],
    "networks": ["experiment=networks"],
    "pretrained": [
        *(f"{data} {model}" for data in (_BOTH, *_FIVE_A_CLASS, _ELPV) for model in (*_PRETRAINED, _POOLED)),
        f"{_ELPV} {_POOLED} descriptor.crop=true",
    ],
    "pretrained_base": [
        f"{data} {model} descriptor.model=facebook/dinov2-base"
        for data in ("dataset=scene15 trials=5", "dataset=caltech101 dataset.test=15")
        for model in _PRETRAINED
    ],
}
# No page and no thumbnails, since the data sets' images may not be passed on.
_PUBLISHED = (
    "tables/results*.md",
    "tables/comparison*.md",
    "tables/ablation*.md",
    "figures/sweep*.png",
    "figures/heat_map*.png",
    "figures/weight_maps*.png",
)
# Runs share the machine, so their times are no benchmark. The rest would hold its paths.
_LEFT_OUT = r"^(time\.|record$|dataset\.root$)"


def publish(name: str) -> None:
    rows, folder = load_results(RUNS / name), REFERENCE / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    rows.drop(columns=rows.filter(regex=_LEFT_OUT)).to_csv(folder / "results.csv", index=False)
    if name in CLAIMS:
        judged(name, rows).to_csv(folder / "claims.csv", index=False, float_format="%.4g")
    if COMMANDS[name] == [f"experiment={name}"]:
        with opened() as configs:
            write_report([RUNS / name], RUNS / name, make_plan(COMMANDS[name], configs).plot)
        for path in (path for pattern in _PUBLISHED for path in (RUNS / name).glob(pattern)):
            shutil.copy(path, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiments", nargs="*", metavar="EXPERIMENT", help=", ".join(COMMANDS))
    parser.add_argument("--no-run", action="store_true", help="publish what outputs/runs/ already holds")
    options = parser.parse_args()
    if unknown := set(options.experiments) - set(COMMANDS):
        parser.error(f"there is no experiment {unknown.pop()}")
    for name in options.experiments or COMMANDS:
        for line in [] if options.no_run else COMMANDS[name]:
            words = [word.format(data=data_home()) for word in line.split()]
            if code := lvsgls([*words, f"output={RUNS / name}", "report=false"]):
                raise SystemExit(code)
        if (RUNS / name).exists():
            publish(name)
    rewrite_docs()


if __name__ == "__main__":
    main()
