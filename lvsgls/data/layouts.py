"""Labels from the names of folders: CLASS/..., train/CLASS/... or CLASS/train/..., under any wrappers.

Folders that can be read in another way too are refused, with a pattern for each reading.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from lvsgls.data.frame import Ambiguous, Frame, Reading, left_out
from lvsgls.data.listing import printable, some
from lvsgls.data.masks import names_masks
from lvsgls.data.patterns import literal
from lvsgls.data.sides import side_in, side_named

_UNLABELLED = re.compile(
    r"(?:test(?:ing)?|val(?:idation)?|valid(?=.)|unlabell?ed|pred(?:ict)?)[_ -]?(?:set|data|images|\d+)?",
    re.I,
)
_MOST_VARIANTS = 3

_Folder = tuple[str, ...]  # the segments of a folder's path below the root


class _Levels(NamedTuple):
    """The segments of a folder's path that name its class and its side."""

    label: int
    side: int | None = None


_Layout = dict[_Folder, _Levels]


def read_folders(names: list[str]) -> Frame:
    """The files that lie in class folders, with the columns "folder" and, in a given split, "side"."""
    parents = [name.rpartition("/")[0] for name in names]
    layout = _layout(_sizes(parents))
    label = {"/".join(folder): folder[levels.label] for folder, levels in layout.items()}
    side = {"/".join(folder): folder[at.side] for folder, at in layout.items() if at.side is not None}
    used = [parent for parent in parents if parent in label]
    frame = Frame([name for name, parent in zip(names, parents, strict=True) if parent in label])
    frame.add("folder", [label[parent] for parent in used], "label")
    if side:
        frame.add("side", [side[parent] for parent in used], "split")
    if len(used) < len(names):
        loose = [name for name, parent in zip(names, parents, strict=True) if parent not in label]
        frame.notes.append(left_out(loose, "unlabelled file", "outside the class folders"))
    return frame


def check_one_reading(names: list[str], root: Path, lacks_groups: bool) -> None:
    """Refuse folders that `read_folders` might misread. `lacks_groups` says that nothing else gives the groups."""
    sizes = _sizes([name.rpartition("/")[0] for name in names])
    layout = _layout(sizes)
    if all(levels.side is None for levels in layout.values()):
        _check_no_class_holds_classes(*_unwrapped(sizes, list(sizes), 0), root)
    if len({folder[levels.label] for folder, levels in layout.items()}) > 1:
        _check_subfolders(layout, names, root, lacks_groups)


def _sizes(parents: list[str]) -> Counter[_Folder]:
    return Counter({tuple(parent.split("/")): size for parent, size in Counter(parents).items() if parent})


def _layout(sizes: Counter[_Folder]) -> _Layout:
    folders, top = _unwrapped(sizes, list(sizes), 0)
    tops = {folder[top] for folder in folders}
    sides = set(map(side_named, tops))
    deep = [folder for folder in folders if len(folder) > top + 1]
    sided = [folder for folder in deep if side_named(folder[top + 1])]
    # A lone "train" among other folders is a class of vehicles, unless it holds the classes itself.
    if "train" in sides and (
        sides & {"val", "test"} or set(deep) == {f for f in folders if side_named(f[top]) == "train"}
    ):
        layout: _Layout = {}
        for name in filter(side_named, tops):
            inside, level = _unwrapped(sizes, [folder for folder in folders if folder[top] == name], top + 1)
            layout |= dict.fromkeys(inside, _Levels(level, top))
        return layout
    if len(sided) == len(folders) or {side_named(folder[top + 1]) for folder in sided} > {"train"}:
        return dict.fromkeys(sided, _Levels(top, top + 1))
    classes = {name for name in tops if not _UNLABELLED.fullmatch(name)}
    if "test" in map(side_named, tops - classes):  # alone, "valid" may be a class, as beside "expired"
        classes = {name for name in classes if name.lower() != "valid"}
    # Beside one other folder, as in control/ and test/, it is a class.
    return {folder: _Levels(top) for folder in folders if folder[top] in classes or len(classes) < 2}


def _unwrapped(sizes: Counter[_Folder], folders: list[_Folder], level: int) -> tuple[list[_Folder], int]:
    """The first level from `level` on that is not a lone folder around the others, and the folders that reach it."""
    while True:
        folders = [folder for folder in folders if len(folder) > level]
        deeper = sum(sizes[folder] for folder in folders if len(folder) > level + 1)
        if len({folder[level] for folder in folders}) != 1 or 2 * deeper <= sum(sizes[f] for f in folders):
            return folders, level
        level += 1


def _check_no_class_holds_classes(folders: list[_Folder], top: int, root: Path) -> None:
    """Refuse half of a given split, or the set again inside itself: a folder that holds the others' names."""
    inside: dict[str, set[str]] = defaultdict(set)
    for folder in folders:
        inside[folder[top]].update(folder[top + 1 :])
    tops = sorted(inside)
    for name in tops:
        if len(inside[name]) < 2:
            continue
        shared = inside[name] & (inside.keys() - {name})
        half = side_named(name) and not shared
        if half:
            shared = inside[name] & set().union(*(inside[other] for other in tops if other != name))
        if len(shared) < 2:
            continue
        around = folders[0][:top]
        prefix = "".join(f"{literal(segment)}/" for segment in around)
        readings: list[Reading] = [{"exclude": f"{prefix}{literal(name)}/**"}]
        if half:
            readings = [
                {"pattern": f"{prefix}{{split}}/{{label}}/**"},
                {"pattern": f"{prefix}*/{{label}}/**"},
            ]
            readings[1:1] = _train_and_test(root.joinpath(*around), tops)
        elif side_in(name):
            readings.insert(0, {"test_root": str(root.joinpath(*around, name))})
        raise Ambiguous(
            f"The folder {printable(name)} seems to hold classes ({some(sorted(shared))}), "
            + ("but there is no pair of train/ and test/." if half else "which also lie beside it."),
            [*readings, {"pattern": f"{prefix}{{label}}/**"}],
        )


def _train_and_test(parent: Path, names: list[str]) -> list[Reading]:
    """Of two folders, one to train on and one to test on."""
    if len(names) != 2:
        return []
    train, test = sorted(names, key=lambda name: ["train", "val", "", "test"].index(side_in(name)))
    return [{"root": str(parent / train), "test_root": str(parent / test)}]


def _check_subfolders(layout: _Layout, files: list[str], root: Path, lacks_groups: bool) -> None:
    """Refuse classes whose subfolders may be the true classes, or groups."""
    usual = Counter(layout.values()).most_common(1)[0][0]
    folders = [folder for folder, levels in layout.items() if levels == usual]
    top, depth = usual.label, max(map(len, folders))
    names = [sorted({folder[level] for folder in folders if len(folder) > level}) for level in range(depth)]
    levels = [level for level in range(top + 1, depth) if level != usual.side and len(names[level]) > 1]
    if not levels:
        return
    start = [literal(at[0]) if len(at) == 1 else "*" for at in names[: max(*levels, usual.side or 0) + 1]]
    if usual.side is not None:
        start[usual.side] = "{split}"
    for level in levels:
        pairs = {(folder[top], folder[level]) for folder in folders if len(folder) > level}
        shared = sorted(name for name, count in Counter(name for _, name in pairs).items() if count > 1)
        everywhere = all(len(folder) > level for folder in folders)
        kind, may_leak = "numbered " * _numbered(names[level]), lacks_groups and len(files) >= 2 * len(pairs)
        if len(shared) > 1 or (everywhere and len(names[level]) < len(names[top])):
            seen = f"The same subfolders ({some(shared)}) lie in several folders ({some(names[top])})."
        elif everywhere and len(pairs) >= 2 * len(names[top]) and (kind or may_leak):
            seen = f"The images lie in {kind}subfolders ({some(names[level], 3)}), which may be groups."
        else:
            continue
        readings = list(_readings(start, names, top, levels))
        if usual.side is None and all(map(side_in, names[top])):
            readings.insert(0, _pattern(start, {top: "{split}", level: "{label}"}))
        if usual.side is None:
            readings += _train_and_test(root.joinpath(*folders[0][:top]), names[top])
        if _repeat(files, itemgetter(slice(level, None))):
            versions = names[top][:_MOST_VARIANTS]
            alone = [_pattern(start, {top: literal(name), level: "{label}"}) for name in versions]
            likely = len(names[top]) <= min(_MOST_VARIANTS, len(names[level])) and not _numbered(names[level])
            readings = alone + readings if likely else readings + alone[:1]
        if len(names[level]) <= _MOST_VARIANTS and _repeat(
            files, lambda path: (path[top : top + 1], path[-1])
        ):
            readings += [_pattern(start, {top: "{label}", level: literal(name)}) for name in names[level]]
        raise Ambiguous(seen, readings)


def _repeat(files: list[str], key: Callable[[_Folder], object]) -> bool:
    """Whether most files share a part of their path with another, as the versions of one set do."""
    return len({key(tuple(name.split("/"))) for name in files}) < 0.6 * len(files)


def _numbered(names: list[str]) -> bool:
    return all(re.search(r"\d", name) for name in names)


def _readings(start: list[str], names: list[list[str]], top: int, levels: list[int]) -> Iterator[Reading]:
    """Each level as the classes, with the level of the most folders as the groups, and with no groups."""
    varied = [top, *levels]

    def unlikeliness(level: int) -> int:
        return len(names[level]) if _numbered(names[level]) else 0

    for label in sorted(varied, key=unlikeliness)[:3]:
        group = max((level for level in varied if level != label), key=lambda level: len(names[level]))
        role = "{fold}" if all(name.lower().startswith("fold") for name in names[group]) else "{group}"
        if not any(map(names_masks, names[group])):
            yield _pattern(start, {label: "{label}", group: role})
        if label == top or len(varied) == 2:
            yield _pattern(start, {label: "{label}"})


def _pattern(start: list[str], fields: dict[int, str]) -> Reading:
    segments = [fields.get(level, segment) for level, segment in enumerate(start)]
    while segments[-1] == "*":
        segments.pop()
    return {"pattern": "/".join([*segments, "**"])}
