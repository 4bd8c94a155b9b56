"""The one frame of a root: from its pattern or its folders, from its tables, or from both."""

from functools import partial
from pathlib import Path

from lvsgls.data.annotations import Family, discover, families_of, named_tables, table_frame
from lvsgls.data.file_names import label_patterns
from lvsgls.data.frame import Ambiguous, Frame, correspond, joined, left_out
from lvsgls.data.layouts import check_one_reading, read_folders
from lvsgls.data.listing import counted, some
from lvsgls.data.lookup import Lookup
from lvsgls.data.masks import check_no_masks
from lvsgls.data.one_side import read_by_sides
from lvsgls.data.patterns import compiled, read_pattern
from lvsgls.data.place import Place, excluded
from lvsgls.data.roles import assign_roles, label_candidates, label_readings, spare_columns
from lvsgls.data.settings import NONE, DatasetSettings
from lvsgls.data.sides import side_named

_PLAIN_TABLES = (".csv", ".tsv", ".xlsx", ".jsonl")  # other text is mentioned only if it names images


def read_frame(place: Place, settings: DatasetSettings, test_folder: str | None = None) -> Frame:
    """The files under a root, with the roles of their columns. It may lack labels, or files."""
    lookup = place.lookup(settings.exclude, test_folder)
    families, asked = _tables(place, lookup, settings)
    frame = None
    by_folders = not settings.pattern and settings.table != NONE and settings.label != "folder"
    if by_folders and place.root.is_dir() and (families or place.listing.tables):
        read = partial(place.tables, lookup=lookup, settings=settings)
        frame = read_by_sides(families, place.listing.tables, read, lookup, settings)
    if frame is None and families:
        frame = _from_tables(families, asked, lookup, settings)
    if frame is None:
        frame = _from_paths(lookup.names, place.folder, settings)
    if place.root.is_dir():
        named = {name for family in families for table in family for name in table.frame.names}
        named.update(frame.names)
        if frame.tables and (unnamed := [name for name in lookup.names if name not in named]):
            frame.notes.append(left_out(unnamed, "image", "that no table names"))
        if dropped := excluded(settings.exclude, place.listing.inputs):
            frame.notes.append(left_out(sorted(dropped), "image", "that dataset.exclude matches"))
        elif settings.exclude not in (None, NONE):
            frame.notes.append(f"dataset.exclude={settings.exclude} matches no image.")
        listed = place.tables_read()
        unused = [
            name for name in place.listing.tables if name.lower().endswith(_PLAIN_TABLES) or name in listed
        ]
        if settings.table is None and (unused := [name for name in unused if name not in frame.tables]):
            frame.notes.append(f"Not used: {some(unused, 3)}. To read a table, name it in dataset.table.")
    return frame


def _tables(place: Place, lookup: Lookup, settings: DatasetSettings) -> tuple[list[Family], bool]:
    """The families of tables to read, and whether the user asked for them."""
    read = partial(place.tables, lookup=lookup, settings=settings)
    names = [] if place.root.is_dir() else [place.root.name]
    if settings.table not in (None, NONE):
        names += named_tables(settings.table, place.listing.tables, lookup)
    if names:
        return families_of(dict.fromkeys(names), read, lookup, settings), True
    if settings.table == NONE or not place.listing.tables:
        return [], False
    fields = set(compiled(settings.pattern).groupindex) if settings.pattern else {"folder", "side"}
    columns = {settings.path, settings.label, settings.group, settings.split, settings.fold} - {None, NONE}
    if settings.pattern:
        labelled = "label" in fields or settings.label is not None
    else:
        labelled = len(set(read_folders(lookup.names).values("label"))) > 1
    families = discover(place.listing.tables, read, lookup, settings, not labelled or bool(columns - fields))
    asked = any(table.name.lower() == "labels.csv" for family in families for table in family)
    return families, asked or not labelled or bool(columns - fields - {settings.path})


def _from_paths(names: list[str], root: Path, settings: DatasetSettings) -> Frame:
    own = settings.name == "folder"  # the published sets are known to have one reading
    frame = read_pattern(settings.pattern, names) if settings.pattern else read_folders(names)
    if own and settings.exclude is None:
        check_no_masks(frame.names, root)
    if own and not settings.pattern:
        check_one_reading(names, root, settings.group is None)
    assign_roles(frame, settings)
    if "label" not in frame.roles:
        raise Ambiguous(
            f"dataset.pattern={settings.pattern} has no {{label}}, and no table gives the labels.",
            label_readings(frame, label_candidates(frame)),
        )
    return frame


def _from_tables(
    families: list[Family], asked: bool, lookup: Lookup, settings: DatasetSettings
) -> Frame | None:
    """The tables' frame, with what the paths add. None if nobody asked for tables and they would only lose images."""
    frame = table_frame(families, settings.skip_missing or not asked)
    dropped = excluded(settings.exclude, frame.names)
    frame = frame.without([name in dropped for name in frame.names], "row", "that dataset.exclude matches")
    listed = len(frame)
    if settings.pattern:
        fields = read_pattern(settings.pattern, frame.names)
        frame = joined(frame, fields, "that dataset.pattern does not match")
        assign_roles(frame, settings)
    else:
        frame = _with_folders(frame, asked, lookup.root, settings)
    if "label" not in frame.roles:
        _choose_only_label(frame, settings)
    from_paths = frame.roles["label"] == "folder" or "{label}" in (settings.pattern or "")
    if from_paths and settings.exclude is None:
        check_no_masks(frame.names, lookup.root)
    if not asked and from_paths and listed < len(lookup.names):
        table_roles = {
            role
            for role, name in frame.roles.items()
            if name != "side" and f"{{{name}}}" not in (settings.pattern or "")
        }
        if not table_roles & {"split", "group", "fold"}:
            return None
    return frame


def _with_folders(frame: Frame, asked: bool, root: Path, settings: DatasetSettings) -> Frame:
    """The frame with the folders' classes and sides, where its tables give none or the same."""
    folders = read_folders(frame.names)
    class_of = dict(zip(folders.names, folders.values("label"), strict=True))
    classes = [class_of.get(name, "") for name in frame.names]
    if settings.label == "folder" and "folder" not in frame.columns:
        frame.add("folder", classes)
    assign_roles(frame, settings)
    if len(set(class_of.values())) > 1 and settings.label is None:
        rivals = [frame.roles["label"]] if "label" in frame.roles else label_candidates(frame)
        if "label" in frame.roles and asked:
            pass
        elif not rivals or any(correspond(classes, frame.columns[name]) for name in rivals):
            if "label" not in frame.roles:
                check_one_reading(frame.names, root, settings.group is None and "group" not in frame.roles)
            frame.add("folder", classes, "label")
            if settings.group is None and correspond(classes, frame.values("group")):
                del frame.roles["group"]  # as in "control group": it is the class again
        else:
            raise Ambiguous(
                f"The labels may be the folders ({some(sorted(set(class_of.values())), 3)}), "
                f"or a column of {some(frame.tables, 2)} ({some(rivals)}).",
                [*label_readings(frame, rivals), {"label": "folder"}],
            )
    if frame.roles.get("label") == "folder" and "" in classes:
        frame = frame.without([not name for name in classes], "file", "outside the class folders")
    if settings.split is None and not {"split", "fold"} & frame.roles.keys():
        sides = [next(filter(side_named, name.split("/")[:-1]), "") for name in frame.names]
        if (
            "" not in sides
            and set(map(side_named, sides)) > {"train"}
            and not correspond(sides, frame.values("label"))
        ):
            frame.add("side", sides, "split")
    return frame


def _choose_only_label(frame: Frame, settings: DatasetSettings) -> None:
    """A table's one other column is the label. Between several, the user must choose."""
    counting = [[str(row + start) for row in range(len(frame))] for start in (0, 1)]
    spare = [name for name in spare_columns(frame) if frame.columns[name] not in counting]
    if len(spare) == 1 and (spare == label_candidates(frame) or len(frame) == 1):
        frame.roles["label"] = spare[0]
        return
    columns = [
        f"{number} {'' if name.startswith('column_') else f'{name} '}({some(list(dict.fromkeys(values)), 2)})"
        for number, (name, values) in enumerate(frame.columns.items(), 1)
        if name != "table name"
    ]
    groups = [frame.roles["group"]] if "group" in frame.roles else []
    raise Ambiguous(
        " ".join(
            [
                f"Cannot tell which column of {some(frame.tables, 2)} holds the labels.",
                f"Of {counted(len(columns), 'column')}, none is headed label: {some(columns, 8)}.",
                *frame.notes,
            ]
        ),
        label_readings(frame, label_candidates(frame) or groups)
        + ([] if settings.pattern or spare else list(label_patterns(frame.names))),
    )
