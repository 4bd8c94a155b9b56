"""Patterns to suggest where the names of files seem to hold labels or groups."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from lvsgls.data.frame import Ambiguous, Frame, Reading
from lvsgls.data.listing import printable, some
from lvsgls.data.patterns import compiled, literal
from lvsgls.data.settings import NONE
from lvsgls.data.sides import side_named

_SEPARATOR = re.compile(r"([_. -]+)")
_GROUP_ID = re.compile(r"(?<![a-z])((?:patient|subject|person|lesion|slide|video)[_ -]?)(\d+)[^/]*$", re.I)
_SERIES = re.compile(r"([^/]+)([_. -])\d+\.\w+$")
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


def check_no_groups_in_names(frame: Frame) -> None:
    """Refuse class folders whose files are named by patient or the like, several to each."""
    matches = takewhile(bool, map(_GROUP_ID.search, frame.names))
    found = [(m[1], m[2], label) for m, label in zip(matches, frame.values("label"), strict=False) if m]
    if len(found) == len(frame) and len(set(found)) < 0.75 * len(found):
        word, _, label = found[0]
        folders = frame.names[0].split("/")
        start = "".join(f"{literal(folder)}/" for folder in folders[: folders.index(label)])
        raise Ambiguous(
            f"The names of the files seem to hold groups: {some(frame.names, 3)}.",
            [{"pattern": f"{start}{{label}}/**/*{word}{{group:d}}*"}, {"group": NONE}],
        )


def series_notes(frame: Frame) -> list[str]:
    """A note with the pattern, if each class's files fall into numbered series, as CNV-9017-1 and CNV-9017-2 do."""
    matches = list(takewhile(bool, (_SERIES.match(name.rpartition("/")[2]) for name in frame.names)))
    labels = frame.values("label")
    series = {(label, match[1]) for label, match in zip(labels, matches, strict=False) if match}
    if len(matches) < len(frame) or not 0 < _LEAST_SERIES * len(set(labels)) <= len(series) < 0.75 * len(
        frame
    ):
        return []
    mark = matches[0][2]  # type: ignore[index]
    # Without the class's own word, a patient who is in two classes is one group.
    heads = {(label, stem.partition(mark)[0]) for label, stem in series}
    headed = len(heads) == len(set(labels)) and all(stem.count(mark) == 1 for _, stem in series)
    fields = {frame.values("split")[0]: "{split}", labels[0]: "{label}"}
    folders = frame.names[0].split("/")[:-1]
    depth = max((level for level, folder in enumerate(folders) if folder in fields), default=0)
    start = "/".join(fields.get(folder, "*") for folder in folders[: depth + 1])
    pattern = f"{start}/**/{f'*{mark}' * headed}{{group}}{mark}{{number:d}}.*"
    if not all(map(compiled(pattern).fullmatch, frame.names)):
        return []
    return [
        f"The files' names fall into {len(series):,} numbered series ({some(frame.names, 2)}). If each is one "
        f"patient, video or the like, set dataset.pattern={shlex.quote(printable(pattern))}."
    ]
