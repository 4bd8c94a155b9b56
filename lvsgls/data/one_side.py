"""A given split with a table for one side and class folders for the other, as Tiny ImageNet is shipped."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from lvsgls.core.errors import LvsglsError
from lvsgls.data.annotations import Family, is_output, likely_tables, table_frame
from lvsgls.data.frame import Ambiguous, Frame, stacked
from lvsgls.data.layouts import check_one_reading, read_folders
from lvsgls.data.listing import some
from lvsgls.data.lookup import Lookup
from lvsgls.data.masks import check_no_masks
from lvsgls.data.roles import assign_roles, heading, label_readings, spare_columns
from lvsgls.data.settings import NONE, DatasetSettings
from lvsgls.data.sides import side_named
from lvsgls.data.spelling import plain
from lvsgls.data.table_frames import Table


def read_by_sides(
    families: list[Family],
    candidates: list[str],
    read: Callable[[str], list[Table]],
    lookup: Lookup,
    settings: DatasetSettings,
) -> Frame | None:
    """The frame of such a set; None for any other. With no `families`, the table is one of `candidates`."""
    folders = read_folders(lookup.names)
    classes = defaultdict(set)
    for side, label in set(zip(folders.values("split"), folders.values("label"), strict=True)):
        classes[side_named(side)].add(label)
    sorted_sides = {side for side, labels in classes.items() if side and len(labels) > 1}
    if not sorted_sides:
        return None
    side_of = {name: next(filter(None, map(side_named, name.split("/")[:-1])), "") for name in lookup.names}
    known = {_class_key(label): label for side in sorted(sorted_sides) for label in sorted(classes[side])}
    if not families:
        bare = [name for name, side in side_of.items() if side and side not in sorted_sides]
        families = _tables_of(bare, candidates, read, lookup, known)
    covered = {side_of.get(name) for family in families for t in family for name in t.frame.names} - {None}
    if not covered or "" in covered or sorted_sides <= covered:
        return None
    frame = table_frame(families, settings.skip_missing)
    frame = frame.without([name not in side_of for name in frame.names], "row", "of images that are not used")
    assign_roles(frame, settings)
    if len(set(frame.values("split"))) > 1 or "fold" in frame.roles or not _find_label(frame, known):
        return None
    frame.columns[frame.roles["label"]] = [
        known.get(_class_key(cell), cell) for cell in frame.values("label")
    ]
    rest = folders.take([row for row, n in enumerate(folders.names) if side_of[n] in sorted_sides - covered])
    if settings.exclude is None:
        check_no_masks(rest.names, lookup.root)
    check_one_reading([*rest.names, *frame.names], lookup.root, settings.group is None)
    rest.notes = [f"The labels of {some(sorted(set(rest.values('split'))))} are the folders' names."]
    del rest.columns[rest.roles.pop("split")]
    both = stacked([frame, rest])
    both.add("side", [side_of[name] for name in both.names], None if settings.split == NONE else "split")
    return both


def _class_key(label: str) -> str:
    """A table has 7 for the folder 00007."""
    return plain(label).lstrip("0") or label[:1]


def _class_columns(frame: Frame, names: list[str], known: dict[str, str]) -> list[str]:
    """The columns that hold two or more of the folders' classes, and little else."""
    held = {name: set(map(_class_key, set(frame.columns[name]) - {""})) for name in names}
    return [name for name, keys in held.items() if len(keys & known.keys()) >= max(2, 0.75 * len(keys))]


def _tables_of(
    bare: list[str],
    candidates: list[str],
    read: Callable[[str], list[Table]],
    lookup: Lookup,
    known: dict[str, str],
) -> list[Family]:
    """The tables that give classes to the images which lie in no class folder."""
    tables = []
    for name in likely_tables(candidates, lookup.root, bare) if bare else []:
        with suppress(LvsglsError):
            tables += read(name)
    wanted = set(bare)
    tables = [
        table
        for table in tables
        if 2 * len(wanted.intersection(table.frame.names)) > len(table.frame)
        and _class_columns(table.frame, spare_columns(table.frame), known)
        and not is_output([table])
    ]
    if sum(len(set(t.frame.names)) for t in tables) > len({n for t in tables for n in t.frame.names}):
        raise Ambiguous(
            f"Several tables label the same images: {some([table.name for table in tables])}.",
            [*({"table": table.name} for table in tables), {"table": NONE}],
        )
    return [[table] for table in tables]


def _find_label(frame: Frame, known: dict[str, str]) -> bool:
    """Give the role of label to the column of the folders' classes, if there is one."""
    found = _class_columns(
        frame, [frame.roles["label"]] if "label" in frame.roles else spare_columns(frame), known
    )
    found = [name for name in found if heading(name).startswith(("class", "label"))] or found
    if len(found) > 1:
        raise Ambiguous(
            f"Several columns of {some(frame.tables, 2)} may hold the labels: {some(found)}.",
            label_readings(frame, found),
        )
    if found:
        frame.roles["label"] = found[0]
    return bool(found)
