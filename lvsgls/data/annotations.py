"""Which of a folder's tables and lists describe its images, and the one frame that they make together.

Tables whose names differ only by a side or a number, such as train.csv and test.csv, are a family: their rows
are stacked. Families are joined, image by image.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from lvsgls.core.errors import LvsglsError
from lvsgls.data.frame import Ambiguous, Frame, Reading, joined, stacked
from lvsgls.data.listing import counted, printable, some, stem_of
from lvsgls.data.lookup import Lookup, is_file
from lvsgls.data.patterns import literal, matching
from lvsgls.data.roles import HEADINGS, column_named, faults_error, heading
from lvsgls.data.settings import NONE, DatasetSettings
from lvsgls.data.sides import side_in, without_sides
from lvsgls.data.split_values import column_and_values
from lvsgls.data.table_frames import Table, no_table_error
from lvsgls.data.tables import mentions

Family = list[Table]
_MOST_TABLES = 300  # that are looked into unasked
_MOST_READINGS = 10
_OUTPUT_HEADINGS = {"predicted", "prediction"}


def named_tables(setting: str, candidates: list[str], lookup: Lookup) -> list[str]:
    """The files that dataset.table names: paths from the root or the working folder, or patterns."""
    names = []
    for part in [setting] if is_file(lookup.root, setting) else map(str.strip, setting.split(",")):
        found = (
            [part] if is_file(lookup.root, part) and part[0] != "~" else matching(part, candidates, "table")
        )
        if not (found := found or lookup.outside(part)):
            known = f" It holds {some(candidates)}." if candidates else ""
            raise LvsglsError(f"dataset.table={part} names no table in {lookup.root}.{known}")
        names += found
    return list(dict.fromkeys(names))


def families_of(
    names: Iterable[str], read: Callable[[str], list[Table]], lookup: Lookup, settings: DatasetSettings
) -> list[Family]:
    """The families of tables that must all be read."""
    tables = []
    for name in names:
        if not (found := read(name)):
            raise no_table_error(name, lookup, settings)
        tables += found
    return _families(tables)


def _families(tables: list[Table]) -> list[Family]:
    families = defaultdict(list)
    for table in tables:
        folder, _, file = table.name.rpartition("/")
        # Tables that lie one in each folder, as of a class, are alike but for numbers.
        alone = not table.side and folder and sum(t.name.startswith(f"{folder}/") for t in tables) == 1
        common = re.sub(r"\d+", "", file) if alone or table.fold else without_sides(table.name)
        families[common, bool(table.side)].append(table)
    for family in families.values():
        if any("trainval" not in t.name.lower() and t.side == "train" for t in family):
            family[:] = [table for table in family if "trainval" not in table.name.lower()]
    return list(families.values())


def _is_split(family: Family) -> bool:
    return {table.side for table in family} > {"train"} or len({table.fold for table in family}) > 1


def _with_the_rest(family: Family, names: list[str]) -> Family:
    """Bare lists of test or validation images alone leave all other images to train on."""
    if _headings(family) or not {table.side for table in family} <= {"val", "test"}:
        return family
    listed = {name for table in family for name in table.frame.names}
    rest = [name for name in names if name not in listed]
    frame = Frame(rest, {"column_1": rest}, {"path": "column_1"})
    return [*family, Table(family[0].name, "train", frame)] if len(rest) < len(names) else family


def _files(family: Family) -> list[str]:
    return list(dict.fromkeys(table.name for table in family))


def _headings(family: Family) -> set[str]:
    return {
        heading(name) for table in family for name in table.frame.columns if name != table.frame.roles["path"]
    }


def likely_tables(candidates: list[str], root: Path, images: list[str]) -> list[str]:
    """The candidates that mention these images."""
    stems = {stem_of(name).rpartition("/")[2] for name in images}
    # A text named after one image, such as its boxes or its caption, is no table of them all.
    names = [
        n for n in candidates if n.rpartition("/")[2].rpartition(".")[0] not in stems or n.endswith(".csv")
    ]
    names = sorted((n for n in names if "submission" not in n.lower()), key=lambda name: name.count("/"))
    return [name for name in names[:_MOST_TABLES] if mentions(root / name, stems)]


def discover(
    candidates: list[str],
    read: Callable[[str], list[Table]],
    lookup: Lookup,
    settings: DatasetSettings,
    needed: bool,
) -> list[Family]:
    """The families to read where none is named. `needed` says that the paths alone cannot do."""
    main = [name for name in candidates if name.lower() == "labels.csv"]
    images = set(map(stem_of, lookup.names)) if candidates else set()
    others = [name for name in candidates if name not in main and "submission" not in name.lower()]
    tables, failures = [], []
    for name in likely_tables(others, lookup.root, lookup.names):
        try:
            tables += read(name)
        except Ambiguous:
            raise
        except LvsglsError as error:
            failures += [error] * (needed or not name.endswith(".xlsx"))
    families = [_with_the_rest(family, lookup.names) for family in _families(tables)]
    families = [family for family in families if _describes(family, len(images), needed)]
    splits = [family for family in families if _is_split(family)]
    wholes = [family for family in families if not _is_split(family) and _headings(family)]
    if main:
        wholes = families_of(main, read, lookup, settings)
        splits = [family for family in splits if not _headings(wholes[0]) & set(HEADINGS["split"])]
    elif failures and not families:
        raise Ambiguous(str(failures[0]), [{"table": NONE}])
    elif needed and not families:
        delimited = [name for name in others if name.lower().endswith((".csv", ".tsv"))]
        return (
            families_of(delimited, read, lookup, settings)
            if len(delimited) == 1 and not settings.pattern
            else []
        )
    columns = settings.label, settings.group, column_and_values(settings.split)[0], settings.fold
    if named := [column for column in columns if column not in (None, NONE)]:
        wholes = [f for f in wholes if all(column_named(f[0].frame, name) for name in named)] or wholes
    if len(splits) == 1 and not main:  # a table of all the images, beside the same for each side
        wholes = [family for family in wholes if not _headings(family) <= _headings(splits[0])]
    if len(wholes) > 1 or len(splits) > 1:
        lone = wholes[0] if len(wholes) == 1 and (needed or main) else []
        choices = [lone + family for family in splits]
        choices += [whole + (splits[0] if len(splits) == 1 else []) for whole in wholes]
        names = [name for family in splits + wholes for name in _files(family)]
        raise Ambiguous(
            f"Several tables or lists describe the images: {some(names, 6)}.",
            [
                *({"table": ",".join(map(literal, _files(f)))} for f in choices[:_MOST_READINGS]),
                {"table": NONE},
            ],
        )
    return wholes + splits


def is_output(family: Family) -> bool:
    """Whether the tables hold a program's predictions."""
    headings = _headings(family)
    return bool(headings & _OUTPUT_HEADINGS) or (
        "score" in headings and sum(h.startswith("score") for h in headings) > 2
    )


def _describes(family: Family, images: int, needed: bool) -> bool:
    """Whether the family is about the set as a whole, and is no program's output."""
    if is_output(family):
        return False
    rows = sum(len(table.frame) for table in family)
    found = rows - sum(len(table.missing) for table in family)
    unclear = sum(len(table.unclear) for table in family)
    if _is_split(family) or needed:
        return found > 0 and (2 * found >= rows or 3 * found >= images)
    return 3 * found >= images and (not unclear or found > 3)


def table_frame(families: list[Family], skip_missing: bool) -> Frame:
    """One frame of all the families, or an error that names the faulty rows."""
    tables = [table for family in families for table in family]
    if faults := [fault for table in tables for fault in table.faults]:
        raise faults_error(faults)
    for table in tables:
        if table.unclear:
            cell, found = next(iter(table.unclear.items()))
            raise Ambiguous(
                f"More than one file fits {counted(len(table.unclear), 'row')} of {printable(table.name)}: "
                f"{printable(cell)} may be {some(found, 3)}.",
                _one_of_each(found),
            )
    missing = {cell: None for table in tables for cell in table.missing}
    if missing and not skip_missing:
        raise Ambiguous(
            f"Cannot find {counted(len(missing), 'input')} of {some(_files([t for t in tables if t.missing]))}: "
            f"{some(list(missing), 10)}. Correct those rows, or leave them out.",
            [{"skip_missing": True}],
        )
    frames = [_family_frame(family) for family in sorted(families, key=_is_split)]
    frames = [
        f.without([name in missing for name in f.names], "row", "whose file is missing") for f in frames
    ]
    frame = frames[0]
    for other in frames[1:]:
        if set(frame.names).isdisjoint(other.names):
            frame = stacked([frame, other])
        else:
            frame = joined(frame, _once_each(other), f"that {some(other.tables)} do not name")
    return frame


def _one_of_each(found: list[str]) -> list[Reading]:
    """For each of the files that fit one cell, the setting that leaves out the others and their like."""
    paths = [name.split("/") for name in found]
    level = next(level for level, names in enumerate(zip_longest(*paths)) if len(set(names)) > 1)
    patterns = [
        f"{literal('/'.join(path[: level + 1]))}/**"
        if level + 1 < len(path)
        else f"*.{path[-1].rpartition('.')[2]}"
        for path in paths[:4]
    ]
    return [{"exclude": ",".join(other for other in patterns if other != kept)} for kept in patterns]


def _family_frame(family: Family) -> Frame:
    frames = []
    for table in family:
        frame = table.frame.take(range(len(table.frame)))
        own_split = any(
            heading(name) in HEADINGS["split"] and all(map(side_in, set(values)))
            for name, values in frame.columns.items()
        )
        if len({member.side for member in family}) > 1 and not own_split:
            frame.add("table name", [table.side] * len(frame), "split")
        elif len({member.fold for member in family}) > 1:
            frame.add("table name", [table.fold] * len(frame), "fold")
        frames.append(replace(frame, notes=frame.notes[:1] if table is family[0] else []))
    return stacked(frames)


def _once_each(frame: Frame) -> Frame:
    """The frame with the training rows first, so that a file which is listed on two sides trains."""
    sides = frame.values("split")
    return frame.take(sorted(range(len(frame)), key=lambda row: side_in(sides[row]) != "train"))
