"""Small pictures in rows on one axes, each above its caption."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from lvsgls.core.arrays import Array
from lvsgls.reporting import lettering

_GAP = 0.06  # inches
BAR_WIDTH = 0.62  # of a colour bar with its words


@dataclass(frozen=True)
class Tiling:
    """Its lengths are inches, and so are the axes' coordinates."""

    count: int
    columns: int
    width: float  # of a picture
    height: float
    lines: int  # of a caption

    @property
    def pitch(self) -> tuple[float, float]:
        return self.width + _GAP, self.height + _GAP + self.lines * lettering.line_height(
            lettering.LEAST_POINTS
        )

    @property
    def size(self) -> tuple[float, float]:
        return self.columns * self.pitch[0], math.ceil(self.count / self.columns) * self.pitch[1]


def tiling(
    count: int, width: float, height: float | None, least: float, lines: int = 1, shape: float = 1
) -> Tiling:
    """As many of `count` pictures as fit at `least` inches wide, as large as they can be. `shape` is height / width."""

    def arranged(shown: int, columns: int) -> Tiling:
        side = min(width / columns - _GAP, math.inf if height else 2 * least)
        if height:
            below = Tiling(1, 1, 0, 0, lines).pitch[1]
            side = min(side, (height / math.ceil(shown / columns) - below) / shape)
        return Tiling(shown, columns, max(side, 0.1), max(side, 0.1) * shape, lines)

    if not height:
        rows = math.ceil(count / max(1, int(width / (least + _GAP))))
        return arranged(count, math.ceil(count / rows))
    best = [
        max((arranged(n, columns) for columns in range(1, n + 1)), key=lambda one: one.width)
        for n in range(count, 0, -1)
    ]
    return next((one for one in best if one.width >= 0.8 * least), best[-1])


def draw_tiles(
    ax: Axes, plan: Tiling, pictures: Sequence[Array], captions: Sequence[Sequence[str]], **look: Any
) -> AxesImage:
    """Returns the last picture, for a colour bar."""
    for index, (picture, lines) in enumerate(zip(pictures[: plan.count], captions, strict=False)):
        row, column = divmod(index, plan.columns)
        left, top = column * plan.pitch[0] + _GAP / 2, row * plan.pitch[1]
        image = ax.imshow(picture, extent=(left, left + plan.width, top + plan.height, top), **look)
        for line, text in enumerate(lines):
            at = (
                left + plan.width / 2,
                top + plan.height + 0.025 + line * lettering.line_height(lettering.LEAST_POINTS),
            )
            lettering.put(
                ax.text(*at, "", ha="center", va="top", size=lettering.LEAST_POINTS), text, plan.width + 0.02
            )
    ax.set(xlim=(0, plan.size[0]), ylim=(plan.size[1], 0), xticks=[], yticks=[], aspect="equal")
    ax.set_axis_off()
    return image
