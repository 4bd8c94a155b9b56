"""Labelled files, checked: every file once, with a class, on a side that a split can use."""

import shlex
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable

from lvsgls.core.errors import LvsglsError
from lvsgls.data.file_names import groups_in_names
from lvsgls.data.frame import Ambiguous, Frame, Reading, stacked
from lvsgls.data.listing import counted, printable, some
from lvsgls.data.roles import column_setting, faults_error, groups_in_columns, sides_of
from lvsgls.data.settings import NONE, DatasetSettings
from lvsgls.data.spelling import one_spelling, plain
from lvsgls.data.split_values import column_and_values, likely_values

_SIDES = ("train", "test", "val")  # a file on several sides stays on the first
_BLANKS = {"n/a", "#n/a", "n.a.", "<na>", "nan"}  # what programs and people write for no value
_GAPS = {*_BLANKS, "null"}
_DOUBTFUL = {"null", "na"}  # these may be a null class, and North America


def labelled(frame: Frame, settings: DatasetSettings) -> Frame:
    """The rows that have a label, each file once. The split's column holds "train", "val" and "test"."""
    if "split" in frame.roles:
        frame.columns[frame.roles["split"]] = sides_of(frame, settings.split)
        if column_and_values(settings.split)[1]:
            unused = [not side for side in frame.values("split")]
            frame = frame.without(unused, "image", "on no side that dataset.split names")
    _respell(frame, lambda label: unicodedata.normalize("NFC", printable(label)))
    frame = _without_unlabelled_sides(frame)
    if frame.tables:
        if settings.skip_missing:
            gaps = [not label or label.lower() in _GAPS for label in frame.values("label")]
            frame = frame.without(gaps, "image", "with no label")
        _check_rows(frame)
        frame = _once_each(frame)
        frame.notes += _gap_notes(frame.values("label"))
    if settings.name == "folder" and settings.group is None and "group" not in frame.roles:
        _check_likely_groups(frame, settings)
    return frame


def _check_likely_groups(frame: Frame, settings: DatasetSettings) -> None:
    """Refuse undeclared groups that a split could divide. Where a given split does not, the test is fair."""
    is_given = "test" in frame.values("split") or "val" in frame.values("split") or "fold" in frame.roles
    parts = frame.values("split" if "split" in frame.roles else "fold")
    divided = []
    for likely in [*groups_in_columns(frame), *([] if settings.pattern else groups_in_names(frame))][:6]:
        pairs = {(group, part) for group, part in zip(likely.ids, parts, strict=True) if group}
        if is_given and settings.folds is None and len(pairs) == len(dict(pairs)):
            ((key, value),) = likely.reading.items()
            setting = f"dataset.{key}={shlex.quote(printable(str(value)))}"
            frame.notes.append(
                f"{likely.seen} The given split keeps them whole; {setting} makes validation do so."
            )
        else:
            divided.append(likely)
    if divided:
        seen = " ".join(likely.seen for likely in divided)
        raise Ambiguous(seen, [*(likely.reading for likely in divided), {"group": NONE}])


def _gap_notes(labels: list[str]) -> list[str]:
    return [
        f"The label {label!r} of {counted(size, 'image')} is taken for a class. If it means that there is no "
        f"label, {'' if label.lower() in _GAPS else 'empty those cells and '}set dataset.skip_missing=true."
        for label, size in sorted(Counter(labels).items())
        if label.lower() in _DOUBTFUL
    ]


def _respell(frame: Frame, spelling: Callable[[str], str]) -> None:
    labels = frame.values("label")
    spelled = {label: spelling(label) for label in set(labels)}
    if any(old != new for old, new in spelled.items()):
        frame.columns[frame.roles["label"]] = [spelled[label] for label in labels]


def _without_unlabelled_sides(frame: Frame) -> Frame:
    """Without a test side whose labels are empty, or all one placeholder such as the folder "images"."""
    sides, held = frame.values("split"), defaultdict(set)
    for side, label in set(zip(sides, frame.values("label"), strict=True)):
        held[side].add(plain(label))
    unlabelled = {
        side
        for side in ("val", "test")
        if len(held[side]) == 1 and held["train"] and not held[side] & held["train"]
    }
    return (
        frame.without([side in unlabelled for side in sides], "unlabelled test image")
        if unlabelled
        else frame
    )


def _check_rows(frame: Frame) -> None:
    faults = []
    for place, label in zip(frame.places, frame.values("label"), strict=True):
        if not label:
            faults.append(f"{place}: its label is empty")
        elif label.lower() in _BLANKS:
            faults.append(f"{place}: its label is {label}, which means that it has none")
        elif "\n" in label or "\0" in label:
            faults.append(f"{place}: its label is not one line of text; a quote may be missing")
    if faults:
        merged: list[Reading] = [{"fill_down": True}] if 2 * len(faults) >= len(frame) else []
        message = "\n".join([str(faults_error(faults)), *(note for note in frame.notes if "one-hot" in note)])
        raise Ambiguous(message, [*merged, {"skip_missing": True}])


def _once_each(frame: Frame) -> Frame:
    if len(set(frame.names)) == len(frame):
        return frame
    rows_of, labels, sides = defaultdict(list), frame.values("label"), frame.values("split")
    for row, name in enumerate(frame.names):
        rows_of[name].append(row)
    if faults := [
        f"{frame.places[rows[0]]}: {printable(name)} has the conflicting labels {some(found)}"
        for name, rows in rows_of.items()
        if len(found := sorted({labels[row] for row in rows})) > 1
    ]:
        raise faults_error(faults, ", so that each image has one label")
    once = frame.take(
        [min(rows, key=lambda row: (*_SIDES, "").index(sides[row])) for rows in rows_of.values()]
    )
    both = sum(len({sides[row] for row in rows}) > 1 for rows in rows_of.values())
    once.notes.append(
        f"Left out {counted(len(frame) - len(once), 'row')} whose image is named before."
        + f" Of {counted(both, 'image')} named on several sides, the training row is kept." * bool(both)
    )
    return once


def matched_classes(names: list[str], known: list[str], match_case: bool | None) -> list[str]:
    """Each name as `known` spells it, by the rule that joins a test set's classes to the training set's."""
    spellings = defaultdict(list)
    for name in known:
        spellings[plain(name)].append(name)
    return [
        found[0] if len(found := spellings[plain(name)]) == 1 and not match_case else name for name in names
    ]


def with_test_set(frame: Frame, test: Frame, prefix: str) -> Frame:
    """`frame` to train on and all of `test` to test on. `prefix` leads from the first's root to the second's."""
    frame = frame.without(
        [side == "test" for side in frame.values("split")],
        "given test image",
        "for those of dataset.test_root",
    )
    known = set(map(plain, set(frame.values("label"))))
    unknown = sorted({label for label in test.values("label") if plain(label) not in known})
    if len(unknown) == len(set(test.values("label"))):
        raise LvsglsError(
            f"No class of dataset.test_root ({some(unknown) or 'it has none'}) is among the training classes "
            f"({some(sorted(set(frame.values('label'))))}). Classes are matched by name."
        )
    test.names = [name if name.startswith(("/", "~/")) else prefix + name for name in test.names]
    if len(set(test.values("split"))) > 1:
        test.notes.append("All sides of dataset.test_root are tested on.")
    outside = [label in unknown for label in test.values("label")]
    test = test.without(outside, "test image", f"of classes that do not train ({some(unknown)})")
    for part, sides in (
        (frame, [side or "train" for side in frame.values("split")]),
        (test, ["test"] * len(test)),
    ):
        part.columns.pop(part.roles.pop("split", ""), None)
        part.roles.pop("fold", None)
        part.add("side", sides, "split")
    both = stacked([frame, test])
    return _once_each(both)


def settled(frame: Frame, settings: DatasetSettings, one_class: bool) -> Frame:
    """The frame with one spelling for each class, and with a whole split or none. No group lies on two sides."""
    _settle_case(frame, settings.match_case)
    frame = _settle_sides(frame, one_class)
    sides, groups = frame.values("split"), one_spelling(frame.values("group"))
    if "group" in frame.roles:
        frame.columns[frame.roles["group"]] = groups
        if "split" in frame.roles and settings.folds is None:
            _check_whole(groups, [side * (side != "val") for side in sides], "on both sides", "split")
            trained = {group for group, side in zip(groups, sides, strict=True) if side != "val"} - {""}
            shared = [side == "val" and group in trained for group, side in zip(groups, sides, strict=True)]
            frame = frame.without(shared, "validation image", "whose group is on another side too")
        elif settings.folds is None:
            _check_whole(groups, frame.values("fold"), "in several folds", "fold")
    return frame


def _check_whole(groups: list[str], parts: list[str], where: str, role: str) -> None:
    pairs = {(group, part) for group, part in zip(groups, parts, strict=True) if group and part}
    if parted := sorted(group for group, count in Counter(group for group, _ in pairs).items() if count > 1):
        raise Ambiguous(
            f"The given {role} puts {counted(len(parted), 'group')} {where}: {some(parted)}. That leaks.",
            [{role: NONE}, {"group": NONE}],
        )


def _settle_case(frame: Frame, match_case: bool | None) -> None:
    sizes, spellings = Counter(frame.values("label")), defaultdict(list)
    for label in sorted(sizes, key=lambda label: (-sizes[label], label)):
        spellings[plain(label)].append(label)
    twins = [labels for labels in spellings.values() if len(labels) > 1]
    if match_case or not twins:
        return
    named = some([" and ".join(map(repr, labels)) for labels in twins], 3)
    pairs = set(zip(frame.values("split"), frame.values("label"), strict=True))
    # Where each side keeps to one spelling, as in train/Cat and test/cat, they can only be one class.
    if match_case is None and len({(side, plain(label)) for side, label in pairs}) < len(pairs):
        raise Ambiguous(
            f"Some labels differ only in letter case, spaces or a final .0: {named}.",
            [{"match_case": False}, {"match_case": True}],
        )
    trained = {label for side, label in pairs if side == "train"}
    usual = {label: min(labels, key=lambda name: name not in trained) for labels in twins for label in labels}
    _respell(frame, lambda label: usual.get(label, label))
    frame.notes.append(
        f"Labels that differ only in letter case, spaces or a final .0 are one class: {named}."
    )


def _settle_sides(frame: Frame, one_class: bool) -> Frame:
    values = frame.values("split")
    sides = set(values)
    if sides <= {""} or (one_class and "train" not in sides):
        frame.roles.pop("split", None)
        return frame
    if "" in sides:
        column = column_setting(frame, frame.roles["split"])
        blank = [name for name, side in zip(frame.names, values, strict=True) if not side]
        raise Ambiguous(
            f"The split column is empty for {some(blank)}. Fill it for all images or for none.",
            [*({"split": f"{column}:{each}"} for each in likely_values(values)), {"split": NONE}],
        )
    if "train" not in sides:
        raise Ambiguous("The given split has no training images. Mark some as train.", [{"split": NONE}])
    if sides == {"train"}:
        del frame.columns[frame.roles.pop("split")]
        frame.notes.append("No labelled test images are given, so the training images are split at random.")
        return frame
    if "test" not in sides:
        values[:] = [side.replace("val", "test") for side in values]
        frame.notes.append("The given validation images serve as the test images.")
    pairs = set(zip(values, frame.values("label"), strict=True))
    trained, tested = ({label for at, label in pairs if at == side} for side in ("train", "test"))
    if len(trained) < 2 <= len(tested) and not one_class:
        raise Ambiguous(
            f"The given split trains on one class ({some(sorted(trained))}), as for finding anomalies. "
            "A classifier needs training images of every class.",
            [{"split": NONE}],
        )
    strays = [label not in trained and label not in tested for label in frame.values("label")]
    return frame.without(strays, "validation image", "of a class that is on no other side")
