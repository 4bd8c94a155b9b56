"""Patterns to suggest where the names of files seem to hold labels or groups."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from lvsgls.data.frame import Frame, LikelyGroups, Reading
from lvsgls.data.listing import some
from lvsgls.data.patterns import compiled
from lvsgls.data.sides import side_named

_SEPARATOR = re.compile(r"([_. -]+)")
_GROUP_ID = re.compile(r"(?<![a-z])((?:patient|subject|person|lesion|slide|video)[_ -]?)(\d+)[^/]*$", re.I)
_SERIES = re.compile(r"([^/]+)([_. -])\d+\.\w+$")
# What cameras, phones and browsers put before their counter: a date, or a word of their own.
_DEVICE_NAME = re.compile(
    r"(?<!\d)20[0-4]\d([-_.]?)[01]\d\1[0-3]\d(?!\d)|^_?(?:ima?ge?s?|dsc\w?|dji|pic(?:ture)?|[pf]h?oto|screenshot|download)$",
    re.I,
)
_LEAST_SERIES = 3  # in the average class


def label_patterns(names: list[str]) -> Iterator[Reading]:
    """Patterns that sort most of the files, by a part of their names, into classes of several files."""
    if not names:
        return
    tops = {side_named(name.partition("/")[0]) if "/" in name else "" for name in names}
    start = (
        "{split}/**/" if "train" in tops and "" not in tops else "**/" if any("/" in n for n in names) else ""
    )
    if start.startswith("{"):
        names = [name for name in names if side_named(name.partition("/")[0]) == "train"]
    stems = [name.rpartition("/")[2].rpartition(".")[0] for name in names]
    separators = Counter(tuple(_SEPARATOR.findall(stem)) for stem in stems).most_common(1)[0][0][:8]
    shapes = [f"{{label}}{separator}*" for separator in separators[-1:]]
    for place in range(len(separators) + 1):
        parts = ["{label}" if index == place else "*" for index in range(len(separators) + 1)]
        shapes.append("".join(part + after for part, after in zip(parts, [*separators, ""], strict=True)))
    seen = set()
    for shape in [*shapes, *["{label}{number:d}"] * (not separators)]:
        expression = compiled(shape)
        sizes = Counter(match["label"] for match in map(expression.fullmatch, stems) if match)
        numbers = all(map(str.isdigit, sizes)) and len(sizes) > sizes.total() / len(sizes or " ")
        if 2 * sizes.total() > len(stems) and 2 <= len(sizes) <= sizes.total() / 2 and not numbers:
            if (classes := frozenset(sizes)) not in seen:
                yield {"pattern": f"{start}{shape}.*"}
            seen.add(classes)


def groups_in_names(frame: Frame) -> Iterator[LikelyGroups]:
    """Where files are named by patient or the like, or fall into numbered series, as CNV-9017-1 does."""
    shapes = [*_by_id(frame), *_by_series(frame)]
    if not shapes:
        return
    start = ""
    if frame.roles.get("label") == "folder":
        fields = {frame.values("split")[0]: "{split}", frame.values("label")[0]: "{label}"}
        folders = frame.names[0].split("/")[:-1]
        depth = max((level for level, folder in enumerate(folders) if folder in fields), default=0)
        start = "".join(f"{fields.get(folder, '*')}/" for folder in folders[: depth + 1])
    for pattern in (f"{start}**/{shape}" for shape in shapes):
        ids = [match["group"] for match in map(compiled(pattern).fullmatch, frame.names) if match]
        if len(ids) == len(frame):
            seen = f"The names of the files seem to hold groups, such as patients: {some(frame.names, 3)}."
            yield LikelyGroups(seen, {"pattern": pattern}, ids)
            return


def _by_id(frame: Frame) -> Iterator[str]:
    matches = takewhile(bool, map(_GROUP_ID.search, frame.names))
    found = [(m[1], m[2], label) for m, label in zip(matches, frame.values("label"), strict=False) if m]
    if len(found) == len(frame) and len(set(found)) < 0.75 * len(found):
        yield f"*{found[0][0]}{{group:d}}*"


def _by_series(frame: Frame) -> Iterator[str]:
    matches = takewhile(bool, (_SERIES.match(name.rpartition("/")[2]) for name in frame.names))
    found = [(label, m[1], m[2]) for m, label in zip(matches, frame.values("label"), strict=False) if m]
    if not found or len(found) < len(frame):
        return
    named = [(label, stem) for label, stem, _ in found if not _DEVICE_NAME.search(stem)]
    series, classes, mark = set(named), len(set(frame.values("label"))), found[0][2]
    if 2 * len(named) > len(frame) and _LEAST_SERIES * classes <= len(series) < 0.75 * len(named):
        # Without the class's own word, a patient who is in two classes is one group.
        heads = {(label, stem.partition(mark)[0]) for label, stem in series}
        if len(heads) == classes and all(stem.count(mark) == 1 for _, stem in series):
            yield f"*{mark}{{group}}{mark}{{number:d}}.*"
        yield f"{{group}}{mark}{{number:d}}.*"
