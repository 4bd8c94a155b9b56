"""The benchmark: python -m experiments.benchmarks [SECTION ...]

It needs the `bench` extra, VLFeat (Debian's libvlfeat-dev), both data sets and an idle machine. Each section
writes outputs/reference/benchmarks/SECTION.csv; the chart is drawn again from all of them.
"""

import argparse
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

SECTIONS = {
    "stages": "stages.rows",
    "lbp": "stages.lbp",
    "distances": "stages.distances",
    "scene15": "whole_runs.scene15",
    "caltech101": "whole_runs.caltech101",
    "figure4": "whole_runs.figure4",
    "two_threads": "whole_runs.two_threads",
    "sweep": "workloads.sweep",
    "features": "features.rows",
    "scale": "workloads.scale",
    "photos": "workloads.photos",
    "sizes": "widths.sizes",
    "commands": "widths.commands",
    "threads": "widths.threads",
    "networks": "networks.rows",
}
FOLDER = Path("outputs/reference/benchmarks")


def ratios(folder: Path = FOLDER) -> pd.DataFrame:
    """Every row that has a peer. Of LVS's variants, only the worst."""
    paths = [
        folder / f"{name}.csv"
        for name in ("scene15", "caltech101", "figure4", "sweep", "two_threads", "stages")
    ]
    rows = pd.concat([pd.read_csv(path) for path in paths if path.exists()], ignore_index=True)
    rows["work"] = rows.work.str.partition(", against")[0]
    variants = rows[rows.work.str.match(r"LVS, \w+=")]
    if len(variants):
        worst = variants.ratio.idxmin()
        rows.loc[worst, "work"] = f"LVS, worst of {len(variants)} variants"
        rows = rows.drop(variants.index.drop(worst))
    return rows


def draw_chart(folder: Path) -> None:
    rows = ratios(folder)[::-1]
    figure = Figure((7.5, 0.26 * len(rows) + 1.1), layout="constrained")
    ax, places = figure.subplots(), np.arange(len(rows))
    ax.barh(places, rows.ratio - 1, left=1, color=np.where(rows.ratio >= rows.target, "#0072B2", "#E69F00"))
    ax.plot(rows.target, places, "k|", markersize=11, label="target")
    for place, ratio, target in zip(places, rows.ratio, rows.target, strict=True):
        inside = ratio < target < 1.3 * ratio  # where the target's mark would be in the way
        shift, side = (-3, "right") if inside else (4, "left")
        ax.annotate(
            f"{ratio:.1f}",
            (ratio, place),
            (shift, 0),
            textcoords="offset points",
            ha=side,
            va="center",
            size=8,
        )
    ax.set_yticks(places, rows.work + " / " + rows.peer.str.partition(",")[0], size=8)
    ax.set(
        xscale="log",
        xlim=(1, 1.4 * rows.ratio.max()),
        ylim=(-0.7, len(rows) - 0.3),
        xlabel="times as fast as the fastest peer",
    )
    ax.set_xticks([1, 2, 5, 10, 20], ["1", "2", "5", "10", "20"])
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", frameon=False)
    figure.savefig(folder / "ratios.png", dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--output", type=Path, default=FOLDER)
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"unknown section {unknown.pop()}; choose from {', '.join(SECTIONS)}")
    options.output.mkdir(parents=True, exist_ok=True)
    np.empty(30 * 2**20, np.uint8)  # as the command line does, so that neither side pays for page faults
    for name in options.sections or SECTIONS:
        module, function = SECTIONS[name].split(".")
        rows = []
        for row in getattr(import_module(f"experiments.benchmarks.{module}"), function)():
            print(
                *(
                    f"{key}={value:.4g}" if isinstance(value, float) else f"{key}={value}"
                    for key, value in row.items()
                ),
                flush=True,
            )
            rows.append(row)
        pd.DataFrame(rows).to_csv(options.output / f"{name}.csv", index=False, float_format="%.4g")
    if (options.output / "stages.csv").exists():
        draw_chart(options.output)


if __name__ == "__main__":
    main()
