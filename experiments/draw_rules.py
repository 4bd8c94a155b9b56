"""Draws docs/figures/rules_and_types.png from the package's own definitions."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Rectangle

from lvsgls.descriptors.lvs import rule_pairs, type_parts

BLUE = "#0072B2"


def main() -> None:
    figure = Figure((7.5, 5), layout="constrained")
    for letter, top, bottom in zip("ABC", *figure.subplots(2, 3), strict=True):
        pairs = rule_pairs(3, letter)
        for p, q in pairs:
            start, end = np.array(divmod(p, 3)[::-1]), np.array(divmod(q, 3)[::-1])
            bend = 0.25 * np.all((end - start) % 2 == 0)  # or it would hide behind the node between
            top.add_patch(
                FancyArrowPatch(start, end, arrowstyle="-", connectionstyle=f"arc3,rad={bend}", color=BLUE)
            )
        for position in range(9):
            circle = {"boxstyle": "circle", "facecolor": "white"}
            top.text(position % 3, position // 3, position, ha="center", va="center", bbox=circle)
        top.set(xlim=(-0.45, 2.45), ylim=(2.45, -0.45))
        top.set_title(f"Rule {letter}: {len(pairs)} pairs" + "\n(reconstruction)" * (letter != "C"), size=10)

        parts = type_parts(letter, 128)
        for cell in range(16):
            bottom.add_patch(Rectangle(divmod(cell, 4), 1, 1, facecolor="#EEF4F8", edgecolor="#C4D0D8"))
        for number, part in enumerate(parts):
            (row, col), side = divmod(part[0] // 8, 4), np.sqrt(len(part) / 8)
            bottom.add_patch(Rectangle((col, row), side, side, fill=False, edgecolor=BLUE, linewidth=2))
            bottom.text(
                col + side / 2, row + side / 2, number, ha="center", va="center", backgroundcolor="#EEF4F8"
            )
        bottom.set(xlim=(-0.4, 4.4), ylim=(4.4, -0.4))
        bottom.set_title(
            f"Type {letter}: {len(parts)} a pair" + "\n(reconstruction)" * (letter != "A"), size=10
        )
    for ax in figure.axes:
        ax.set_aspect("equal")
        ax.set_axis_off()
    Path("docs/figures").mkdir(exist_ok=True)
    figure.savefig("docs/figures/rules_and_types.png", dpi=110)


if __name__ == "__main__":
    main()
