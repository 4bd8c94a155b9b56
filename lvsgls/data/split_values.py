"""A split column's own words for its sides, as in dataset.split=partition:0/1/2."""

import unicodedata
from collections import Counter
from itertools import permutations

from lvsgls.core.errors import LvsglsError
from lvsgls.data.listing import some
from lvsgls.data.sides import side_in
from lvsgls.data.spelling import plain

# Only in a column of sides: as the name of a folder, "tr" may be Turkish.
_SHORT = {"tr": "train", "trn": "train", "va": "val", "vl": "val", "te": "test", "ts": "test", "tst": "test"}


def side_of_cell(value: str) -> str:
    """The side that a cell of a split column names."""
    text = unicodedata.normalize("NFKC", value)  # East Asian keyboards type full-width letters
    return side_in(text) or _SHORT.get(text.lower(), "")


def column_and_values(setting: int | str | None) -> tuple[int | str | None, str]:
    """The two parts of COLUMN:TRAIN/TEST or COLUMN:TRAIN/VAL/TEST. A plain column has no second part."""
    column, _, values = str(setting).partition(":")
    return (column, values) if "/" in values else (setting, "")


def mapped_sides(cells: list[str], values: str) -> list[str]:
    """The side of each cell by TRAIN/TEST or TRAIN/VAL/TEST, where + joins values; empty for other cells."""
    parts = values.split("/")
    sides = ("train", "test") if len(parts) == 2 else ("train", "val", "test")
    pairs = [
        (plain(value), side) for part, side in zip(parts, sides, strict=False) for value in part.split("+")
    ]
    side_of = dict(pairs)
    held = {cell: plain(cell) for cell in sorted(set(cells))}
    held = {cell: key if key in side_of else side_of_cell(cell) for cell, key in held.items()}
    if len(parts) > 3 or len(side_of) < len(pairs) or not side_of.keys() <= set(held.values()):
        raise LvsglsError(
            f"In dataset.split, {values} must be the column's values for train/test or train/val/test, each "
            f"once. The column holds {some(list(held))}."
        )
    return [side_of.get(held[cell], "") for cell in cells]


def likely_values(cells: list[str]) -> list[str]:
    """What a column may mean: the sides that it names, or else its commonest value to train on."""
    values = [value for value, _ in Counter(sorted(map(plain, filter(None, cells)))).most_common()]
    if (named := set(map(side_of_cell, set(cells))) - {""}) > {"train"}:
        return ["/".join(side for side in ("train", "val", "test") if side in named)]
    values.sort(key=lambda value: {"train": 0, "": 1}.get(side_of_cell(value), 2))
    if named and len(values) == 2:
        return ["/".join(values)]
    if len(values) == 2:
        return ["/".join(order) for order in permutations(values)]
    if len(values) == 3:
        return ["/".join([values[0], *order]) for order in permutations(sorted(values[1:]))]
    return []
