"""A sweep's points: every combination of the swept values, one of an experiment's rows and one of its variants."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any, NamedTuple

from lvsgls.config.configs import dotted
from lvsgls.config.overrides import Axes
from lvsgls.config.parts import Point, with_targets
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.core.settings import check_value
from lvsgls.studies.selection import Interval

_MOST_POINTS = 10_000
_PAPER_STILL_APPLIES = ("dataset", "dataset.root", "trials", "seed", "label", "study")


class SweepPoint(NamedTuple):
    settings: Point
    swept: Point  # those of them that were typed or are the experiment's `params`
    paper: dict[str, list[float]]  # the paper's figures by data set, while the settings are still the paper's


def experiment_rows(name: str, rows: Any, run_keys: Collection[str]) -> list[Point]:
    """An experiment's `rows` or `variants`, under keys as they are typed."""
    check_value(name, rows or None, Sequence[dict] | None)
    points = []
    for row in rows or []:
        check_value("paper", paper := row.pop("paper", {}), dict)
        for dataset, figures in paper.items():
            check_value(f"paper.{dataset}", figures, Sequence[float])
        points.append(with_targets(dotted(row)) | {"paper": paper})
        if shared := points[-1].keys() & {*run_keys, "select"}:
            raise LvsglsError(f"{min(shared)} holds for the whole run: set it outside {name}.")
    return points


@dataclass
class Grid:
    """The layers of a sweep. Each overrides those before it, but `swept` comes before the rows."""

    stated: Point
    rows: list[Point]
    variants: list[Point]
    swept: Axes
    typed: Axes

    def layers(self) -> list[dict[str, Any]]:
        rows = (
            {key: value for key, value in row.items() if key != "paper"} for row in self.rows + self.variants
        )
        return [self.typed, self.swept, self.stated, *rows]

    def value(self, key: str) -> Any:
        return (self.swept | self.typed).get(key, [self.stated.get(key)])[0]

    def groups(self, selected: Sequence[str]) -> list[list[SweepPoint]]:
        """The points, with those together that differ only in the `selected` keys, or in rows that set them."""
        axes = self.swept | self.typed
        if prod(map(len, axes.values())) * max(len(self.rows), 1) * max(len(self.variants), 1) > _MOST_POINTS:
            raise LvsglsError(
                f"The sweep has over {_MOST_POINTS:,} configurations. Split it, into one output if you like."
            )
        varied = [key for key, values in axes.items() if len(values) > 1 or isinstance(values[0], Interval)]
        varied += [key for layer in self.layers()[3:] for key in layer]
        for key in set(selected) - set(varied):
            error = (
                unknown_choice("swept key in select", key, dict.fromkeys(varied))
                if varied
                else f"{key} is not swept."
            )
            raise LvsglsError(f"{error} Give it several values, as in {key}=A,B.")
        groups: dict[tuple[int, ...], list[SweepPoint]] = {}
        for places in product(*(range(len(values)) for values in axes.values())):
            point = {key: values[place] for (key, values), place in zip(axes.items(), places, strict=True)}
            kept = [place for key, place in zip(axes, places, strict=True) if key not in selected]
            for row, variant, found in self._points(point):
                rows = [id(each) for each in (row, variant) if each and not each.keys() & set(selected)]
                groups.setdefault((*kept, *rows), []).append(found)
        return list(groups.values())

    def _points(self, point: Point) -> Iterator[tuple[Point, Point, SweepPoint]]:
        asked = {key: point[key] for key in self.typed}
        for row, variant in product(_matching(self.rows, asked), _matching(self.variants, asked)):
            usual = {key: point[key] for key in self.swept if point[key] in self.swept[key]} | row | variant
            is_papers = all(
                key in _PAPER_STILL_APPLIES or usual.get(key, ...) == value for key, value in asked.items()
            )
            settings = {
                key: value
                for key, value in (self.stated | point | row | variant | asked).items()
                if key != "paper"
            }
            yield row, variant, SweepPoint(settings, point, row.get("paper", {}) if is_papers else {})


def _matching(rows: list[Point], asked: Point) -> list[Point]:
    """A typed value that some of an experiment's rows have selects them; any other overrides them all."""
    for key, value in asked.items():
        rows = [row for row in rows if key in row and row[key] == value] or rows
    return rows or [{}]
