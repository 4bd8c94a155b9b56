"""Which column of a frame is the label, the split, the group and the fold."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.data.frame import Ambiguous, Frame, LikelyGroups, Reading, correspond
from lvsgls.data.listing import some
from lvsgls.data.settings import NONE, DatasetSettings
from lvsgls.data.sides import side_in, side_named, words
from lvsgls.data.spelling import one_spelling
from lvsgls.data.split_values import column_and_values, likely_values, mapped_sides, side_of_cell

# The headings of each role, the preferred ones first.
HEADINGS = {
    "path": ("path", "filepath", "imagepath", "file", "filename", "image"),
    "label": ("label", "class", "category", "labels", "classname", "classlabel", "target"),
    "split": ("split", "set", "subset"),
    "group": ("group", "groups", "groupid"),
    "fold": ("fold", "folds", "kfold", "cvfold", "foldid"),
}
_ID = "(?:id|ids|uid|no|nr|num|number|name|code|key|idx|index|identifier|barcode|file|filename|path)"
_SOURCES = "(?:patient|subject|lesion|slide|video|participant|specimen|person|donor|wsi)"
# These name a group only with "id" or the like.
_OTHER_SOURCES = (
    "(?:case|study|exam|scan|series|animal|mouse|individual|volunteer|clip|recording|pat|pt|subj|group"
    "|(?:study|series)instance|accession|encounter|admission|medicalrecord|nhs|biopsy|writer|signer|speaker)"
)
_SHORT_IDS = "(?:pid|mrn|subj|sbj|usubjid|accession)"
_GROUP = re.compile(
    rf".*{_SOURCES}{_ID}|(?:id)?{_SOURCES}s?|(?:anon|anonymi[sz]ed|hashed)?(?:{_OTHER_SOURCES}{_ID}|"
    rf"(?:patient)?{_SHORT_IDS}{_ID}?)"
)
# Finer classes keep to the classes too, and are no groups.
_KIND = re.compile(r"(?:type|kind|class|label|category|species|breed|diagnosis|grade)(?:name)?$")
# Not "valid" or "test" alone, which say other things too. CUB's train_test_split is 1 for a training image.
_SIDE_FLAG = re.compile(
    r"(?:is|in)?(train)(?:ing)?(?:image|set|testsplit)?|(?:is|in)(?:(test)|val|valid|validation)(?:set)?"
)
_TRUE, _FALSE = {"1", "1.0", "true", "yes"}, {"0", "0.0", "false", "no", ""}
_MOST_READINGS = 6
_MOST_FAULTS = 20
_LEAST_REPEATS = 6  # fewer may each keep to one class by chance


def heading(name: str) -> str:
    """A column's name without its spelling: File Name and file_name are the same."""
    return re.sub(r"[\W_]", "", name.lower())


def names_groups(name: str) -> bool:
    """Whether a heading says that its column holds the ids of patients or the like."""
    return bool(_GROUP.fullmatch(heading(name)))


def column_named(frame: Frame, setting: int | str) -> str | None:
    """The column that a setting names: a heading, in any spelling, or a number from 1."""
    names, text = list(frame.columns), str(setting)
    if text.isdecimal() and 1 <= int(text) <= len(names):
        return names[int(text) - 1]
    return text if text in names else next((name for name in names if heading(name) == heading(text)), None)


def column_setting(frame: Frame, name: str) -> int | str:
    """What to type for a column: its heading if that is a plain word, or else its number."""
    plain = re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and not re.fullmatch(r"column_\d+", name)
    reserved = name.lower() in (NONE, "null", "true", "false", "inf", "nan")
    return name if plain and not reserved else list(frame.columns).index(name) + 1


def faults_error(faults: Sequence[str], advice: str = "") -> LvsglsError:
    """One error for many faulty rows."""
    more = [f"and {len(faults) - _MOST_FAULTS:,} more"] * (len(faults) > _MOST_FAULTS)
    return LvsglsError("\n  ".join([f"Correct or remove these rows{advice}:", *faults[:_MOST_FAULTS], *more]))


def assign_roles(frame: Frame, settings: DatasetSettings) -> None:
    """Give the frame the roles that the settings name, and those that headings and values make plain."""
    for role in ("label", "split", "group", "fold"):
        setting = column_and_values(settings.split)[0] if role == "split" else getattr(settings, role)
        if setting == NONE and role != "label":
            frame.roles.pop(role, None)
        elif setting is not None:
            is_count = role == "fold" and isinstance(setting, int)
            folds = f" For {setting} random folds, set dataset.folds={setting}." * is_count
            if not (name := column_named(frame, setting)):
                error = unknown_choice(f"dataset.{role}", setting, frame.columns)
                more = "" if frame.tables else " Columns come from dataset.pattern or from a table."
                raise LvsglsError(f"{error}{more}{folds}")
            if folds and column_setting(frame, name) != setting and "fold" not in heading(name):
                raise LvsglsError(f"To take the folds from column {setting}, set dataset.fold={name}.{folds}")
            frame.roles = {
                r: n for r, n in frame.roles.items() if n != name or getattr(settings, r) is not None
            }
            frame.roles[role] = name
    if "label" not in frame.roles and not _by_heading(frame, "label"):
        _read_one_hot(frame)
    if settings.fold not in (None, NONE) and settings.split is None:
        frame.roles.pop("split", None)
    elif settings.split is None and "split" not in frame.roles:
        _find_split(frame)
    if settings.fold is None and "fold" not in frame.roles and "split" not in frame.roles:
        _by_heading(frame, "fold")
    if settings.group is None and "group" not in frame.roles and not _by_heading(frame, "group"):
        _find_groups(frame)
    _fill_down(frame, settings.fill_down)


def spare_columns(frame: Frame) -> list[str]:
    """The columns that have no role."""
    return [name for name in frame.columns if name not in frame.roles.values()]


def label_candidates(frame: Frame) -> list[str]:
    """The spare columns that could be the label: of two or more values, most of which repeat."""
    sizes = {name: len(set(frame.columns[name]) - {""}) for name in spare_columns(frame)}
    return [name for name, size in sizes.items() if 2 <= size <= max(2, len(frame) / 2)]


def label_readings(frame: Frame, names: Sequence[str]) -> list[Reading]:
    """A reading for each of the first few columns as the label."""
    return [{"label": column_setting(frame, name)} for name in names[:_MOST_READINGS]]


def _by_heading(frame: Frame, role: str) -> bool:
    spare = {heading(name): name for name in reversed(spare_columns(frame))}
    for known in HEADINGS[role]:
        if known in spare:
            frame.roles[role] = spare[known]
            return True
    return False


def _is_flag(values: list[str]) -> bool:
    return {value.lower() for value in set(values)} <= _TRUE | _FALSE


def _read_one_hot(frame: Frame) -> None:
    """Turn a column of 0 and 1 for each class into one of labels."""
    flags = [
        name for name in spare_columns(frame) if _is_flag(frame.columns[name]) and any(frame.columns[name])
    ]
    for classes in (flags, [name for name in flags if not side_in(name)]):
        if len(classes) < 2:
            return
        rows = list(zip(*(frame.columns[name] for name in classes), strict=True))
        marked = [
            [name for name, cell in zip(classes, row, strict=True) if cell.lower() in _TRUE] for row in rows
        ]
        odd = [index for index, row in enumerate(rows) if any(row) and len(marked[index]) != 1]
        if not odd:
            frame.columns = {name: values for name, values in frame.columns.items() if name not in classes}
            frame.add("one-hot columns", ["".join(names) for names in marked], "label")
            return
    if 4 * len(odd) < len(frame):
        frame.notes.append(
            f"The columns {some(classes)} are not one-hot: these rows mark no class or several: "
            f"{some([frame.places[index] for index in odd] if frame.places else [], 3)}."
        )


def _find_split(frame: Frame) -> None:
    """A column of split names, whatever its heading; a flag such as is_train; or one that is headed so."""
    found = {}
    for name in spare_columns(frame):
        values = frame.columns[name]
        distinct = set(values) - {""}
        if len(distinct) > 20:
            continue
        sides = set(map(side_of_cell, distinct))
        if "" not in sides and (sides > {"train"} or (sides and heading(name) in HEADINGS["split"])):
            if all(map(_is_only_a_side, distinct)):
                found[name] = values
        elif len(distinct) == 2 and (flagged := _flagged_sides(name, values)):
            found[name] = flagged
    usual = [name for name in found if heading(name) in HEADINGS["split"]]
    if len(found) > 1 and not usual and len({tuple(map(side_of_cell, v)) for v in found.values()}) > 1:
        raise Ambiguous(
            f"Several columns hold a split: {some(list(found))}.",
            [
                *({"split": column_setting(frame, name)} for name in list(found)[:_MOST_READINGS]),
                {"split": NONE},
            ],
        )
    if found:
        frame.roles["split"] = (usual or list(found))[0]
    elif not _by_heading(frame, "split"):
        # With a mistyped value, or numbers for sides, it is still the split; its values are refused later.
        for name in spare_columns(frame):
            sides_seen = {side_named(value) for value in set(frame.columns[name]) if _is_only_a_side(value)}
            named = sum(map(bool, map(side_named, frame.columns[name]))) if sides_seen > {"train"} else 0
            if heading(name) == "partition" or (2 * named > len(frame) and len(set(frame.columns[name])) < 8):
                frame.roles["split"] = name
                return


def _is_only_a_side(value: str) -> bool:
    """Not so a path or an id, such as train/12.png."""
    return bool(side_of_cell(value)) and len(words(value)) <= 3 and "/" not in value


def _flagged_sides(name: str, values: list[str]) -> list[str]:
    """The sides that a column of 0 and 1 such as is_train stands for; empty if it is no such column."""
    match = _SIDE_FLAG.fullmatch(heading(name))
    if not match or not _is_flag(values):
        return []
    side = match[1] or match[2] or "val"
    other = "test" if side == "train" else "train"
    return [value and (side if value.lower() in _TRUE else other) for value in values]


def sides_of(frame: Frame, setting: int | str | None) -> list[str]:
    """The side of each row: "train", "val" or "test"; empty where none is given."""
    values = frame.values("split")
    name = frame.roles.get("split", "")
    if mapping := column_and_values(setting)[1]:
        return mapped_sides(values, mapping)
    if flagged := _flagged_sides(name, values):
        return flagged
    side = {value: side_of_cell(value) for value in set(values)}
    if wrong := [row for row, value in enumerate(values) if value and not side[value]]:
        places = frame.places or frame.names
        faults = [f"{places[row]}: its split is {values[row]!r}, not train, val or test" for row in wrong[:5]]
        column, message = column_setting(frame, name), str(faults_error(faults, f" ({len(wrong):,} in all)"))
        readings: list[Reading] = [{"split": f"{column}:{each}"} for each in likely_values(values)]
        if readings:
            message += "\nOr name the values to use, as COLUMN:TRAIN/TEST or COLUMN:TRAIN/VAL/TEST."
        if not any(side.values()):
            readings.append({"split": NONE, "fold": column})
        raise Ambiguous(message, [*readings, {"split": NONE}])
    return [side[value] for value in values]


def _find_groups(frame: Frame) -> None:
    """The columns of repeating ids of patients and the like. Rows that share any of them are one group."""
    found = []
    for name in filter(names_groups, spare_columns(frame)):
        values = one_spelling(frame.columns[name])
        filled = list(filter(None, values))
        repeats = 1 < len(set(filled)) < len(filled) or _in_blocks(values)
        is_label = correspond(values, frame.values("label")) and not re.search(f"{_ID}$", heading(name))
        if repeats and not is_label and not (_is_flag(values) and heading(name) == "lesion"):
            found.append(name)
            frame.columns[name] = values
    if found:
        found.sort(key=lambda name: len(set(frame.columns[name])))
        frame.roles["group"] = found[0]
    if len(found) > 1:
        columns = [
            _filled(v) if _in_blocks(v) and _once_each(v) else v
            for v in map(frame.columns.__getitem__, found)
        ]
        merged = _connected(columns)
        if not correspond(merged, columns[0]):
            frame.add(" + ".join(found), merged, "group")


def groups_in_columns(frame: Frame) -> Iterator[LikelyGroups]:
    """The unused columns of many repeating values that are headed as ids, or keep to their classes as ids do."""
    labels = frame.values("label")
    classes = len(set(labels))
    for name in spare_columns(frame) if classes > 1 else []:
        rows = [row for row in zip(one_spelling(frame.columns[name]), labels, strict=True) if row[0]]
        count = len({value for value, _ in rows})
        repeats = len(rows) - count >= max(_LEAST_REPEATS, len(frame) / 5)
        is_id = words(name)[-1:] == ["id"] and count >= _LEAST_REPEATS
        is_like_id = len(set(rows)) <= 1.05 * count and not _KIND.search(heading(name))
        if repeats and count >= 2 * classes and (is_id or is_like_id):
            seen = f"The repeating values of {some([name])} may be groups, such as patients or videos."
            yield LikelyGroups(seen, {"group": column_setting(frame, name)}, frame.columns[name])


def _connected(columns: list[list[str]]) -> list[str]:
    """For each row, a name that it shares with all rows that any chain of equal cells leads to."""
    parent: dict[tuple[int, str], tuple[int, str]] = {}

    def find(key: tuple[int, str]) -> tuple[int, str]:
        while parent.setdefault(key, key) != key:
            parent[key] = parent[parent[key]]
            key = parent[key]
        return key

    rows = [[(index, cell) for index, cell in enumerate(row) if cell] for row in zip(*columns, strict=True)]
    for keys in rows:
        roots = list(map(find, keys))
        for root in roots:
            parent[root] = min(roots)
    return [": ".join(map(str, find(keys[0]))).removeprefix("0: ") if keys else "" for keys in rows]


def _in_blocks(values: list[str]) -> bool:
    """Whether values stand only on the first rows of blocks, as merged cells are saved."""
    starts = sum(bool(above) and not value for above, value in pairwise(values))
    return (
        starts > 1 and bool(values[0]) and not any(above == value != "" for above, value in pairwise(values))
    )


def _once_each(values: list[str]) -> bool:
    return len(set(values) - {""}) == sum(map(bool, values))


def _filled(values: list[str]) -> list[str]:
    above = ""
    return [above := value or above for value in values]


def _fill_down(frame: Frame, fill: bool | None) -> None:
    groups = frame.values("group")
    if fill is False or (fill is None and not _in_blocks(groups)):
        return
    if fill is None and not _once_each(groups):  # else the groups would be of one image each, and pointless
        raise Ambiguous(
            f"The column {frame.roles['group']} has empty cells. They may continue the group above, as merged "
            "cells do, or mark images in no group.",
            [{"fill_down": True}, {"fill_down": False}],
        )
    names = []
    for name, values in frame.columns.items():
        in_step = all(bool(value) == bool(group) for value, group in zip(values, groups, strict=True))
        if (
            name != frame.roles.get("path")
            and "" in values
            and (in_step or (fill and name in frame.roles.values()))
        ):
            frame.columns[name] = _filled(values)
            names.append(name)
    if names:
        frame.notes.append(f"Empty cells of {some(names)} take the value above, as merged cells do.")
