"""Which saved descriptor array belongs to which image."""

import os
from collections import Counter, defaultdict
from pathlib import Path

from lvsgls.core.errors import LvsglsError
from lvsgls.data.frame import Frame
from lvsgls.data.listing import ARRAY_SUFFIX, counted, some, stem_of
from lvsgls.data.lookup import Lookup, is_file
from lvsgls.data.place import Place


def is_array(name: str) -> bool:
    """Whether a file is a saved array."""
    return name.lower().endswith(ARRAY_SUFFIX)


def images_of(names: list[str], place: Place) -> list[str] | None:
    """The image of each array that a table names; None unless every one has its own."""
    images = [name for name in place.listing.inputs if not is_array(name)]
    found = _partners([stem_of(name) for name in names], images)
    return found if all(found) else None


def arrays_of(frame: Frame, places: list[Place]) -> list[str]:
    """The array of each image: in a table's column, beside it, or at the same place in another tree."""
    root = places[0].folder
    columns = [values for values in frame.columns.values() if all(map(is_array, values))]
    if columns:
        lookup = Lookup(root, lambda: places[0].saved)
        folder = frame.tables[0].rpartition("/")[0] if frame.tables else ""
        found = [fits[0] if len(fits := lookup.fits(cell, folder)) == 1 else "" for cell in columns[0]]
    else:
        found = [_beside(name, root) for name in frame.names]
    for place in places:
        prefix = f"{Path(os.path.relpath(place.folder, root)).as_posix()}/".removeprefix("./")
        if not columns and (
            rows := [
                row for row, name in enumerate(frame.names) if not found[row] and name.startswith(prefix)
            ]
        ):
            taken = set(found)
            free = [name for name in place.saved if prefix + name not in taken]
            for row, name in zip(rows, _partners([frame.names[row] for row in rows], free), strict=True):
                found[row] = name and prefix + name
    if lacking := [name for name, array in zip(frame.names, found, strict=True) if not array]:
        raise LvsglsError(
            f"Found no .npy array for {counted(len(lacking), 'image')} in {root}: {some(lacking, 3)}. Save each "
            f"beside its image, as {stem_of(lacking[0])}{ARRAY_SUFFIX}, or in a folder of the same layout."
        )
    return found


def _beside(name: str, root: Path) -> str:
    names = (stem_of(name) + ARRAY_SUFFIX, name + ARRAY_SUFFIX)
    return next((name for name in names if is_file(root, name)), "")


def _partners(names: list[str], others: list[str]) -> list[str]:
    """For each name, the other file whose path ends alike, or "". One depth holds for all: the one that pairs most."""

    def tail(name: str, depth: int) -> str:
        return "/".join(stem_of(stem_of(name)).split("/")[-depth:])

    best = [""] * len(names)
    for depth in range(1 + max((name.count("/") for name in names), default=0), 0, -1):
        index = defaultdict(list)
        for other in others:
            index[tail(other, depth)].append(other)
        tails = [tail(name, depth) for name in names]
        claims = Counter(tails)
        found = [index[end][0] if len(index[end]) == claims[end] == 1 else "" for end in tails]
        best = min(best, found, key=lambda partners: partners.count(""))
    return best
