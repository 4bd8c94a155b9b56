"""The few lines that say how a data set was read."""

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.data.dataset import Dataset
from lvsgls.data.downloads import PUBLISHED
from lvsgls.data.listing import counted, printable, some
from lvsgls.data.settings import DatasetSettings
from lvsgls.data.splits import has_folds, split_notes, splits

_CLASSES_SHOWN = 16
_LONGEST_NAME = 40


def overview(dataset: Dataset, settings: DatasetSettings) -> str:
    """The classes and counts, the split, the groups, the copies, the columns and the notes."""
    return "\n".join(f"{topic + ':':<9}{text}" for topic, text in findings(dataset, settings))


def findings(dataset: Dataset, settings: DatasetSettings) -> list[tuple[str, str]]:
    """The overview's lines, each as a topic and a text."""
    title = (
        PUBLISHED[settings.name].title
        if settings.name in PUBLISHED
        else printable(settings.root or "the demo")
    )
    classes = f"{len(dataset.classes):,} class{'es' * (len(dataset.classes) != 1)}"
    lines = [
        ("Data", f"{title}: {counted(len(dataset), 'image')} in {classes}"),
        ("Classes", _classes(dataset)),
        ("Split", _split(dataset, settings)),
        ("Groups", _groups(dataset)),
        ("Copies", _copies(dataset)),
    ]
    if dataset.tables or settings.pattern:
        lines.append(("Columns", _columns(dataset)))
    notes = dict.fromkeys([*dataset.summary["notes"], *split_notes(dataset, settings)])
    lines += [("Note", note) for note in notes]
    return [(topic, "".join(c if c.isprintable() else " " for c in text)) for topic, text in lines]


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."


def _span(sizes: Array | list[int]) -> str:
    least, most = min(sizes), max(sizes)
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def _classes(dataset: Dataset) -> str:
    sizes = np.bincount(dataset.labels, minlength=len(dataset.classes))
    named = [f"{_short(name)} ({size:,})" for name, size in zip(dataset.classes, sizes, strict=True)]
    if len(named) <= _CLASSES_SHOWN:
        return ", ".join(named)
    extremes = f"; smallest {named[sizes.argmin()]}, largest {named[sizes.argmax()]}"
    return some(named) + (extremes if sizes.min() < sizes.max() else f", of {sizes[0]:,} each")


def _split(dataset: Dataset, settings: DatasetSettings) -> str:
    try:
        drawn = splits(dataset, settings, 0, 0)
    except LvsglsError as error:
        return f"none is possible. {error}"
    sizes = f"{_span([len(s.train) for s in drawn])} train, {_span([len(s.test) for s in drawn])} test"
    if has_folds(dataset, settings):
        kind = {None: "given", "groups": "one for each group"}.get(settings.folds, "stratified")  # type: ignore[arg-type]
        return f"{len(drawn):,} folds, {kind}: {sizes}"
    if dataset.given_split is None:
        varies = dataset.groups is not None or dataset.summary["copies"] > dataset.summary["duplicates"]
        return f"drawn at random in each trial: {'about ' * varies}{sizes}"
    validation = f", {len(drawn[0].validation):,} validation" * bool(len(drawn[0].validation))
    return f"given: {sizes}{validation}" + f", from {printable(settings.test_root or '')}" * bool(
        settings.test_root
    )


def _groups(dataset: Dataset) -> str:
    if dataset.groups is None:
        return "none"
    sizes = np.unique(dataset.groups, return_counts=True)[1]
    by = f" by {dataset.roles['group']}" * (dataset.roles.get("group", "group") != "group")
    return f"{len(sizes):,}{by}, of {_span(sizes)} images each; a group stays on one side"


def _copies(dataset: Dataset) -> str:
    copies, identical = dataset.summary["copies"], dataset.summary["duplicates"]
    if dataset.copies is None:
        return f"{counted(identical, 'byte-identical file')}; altered copies are not looked for"
    if not copies:
        return "none found"
    found = f"{counted(copies, 'image')} taken for copies of others ({identical:,} byte-identical)"
    return f"{found}; they stay on one side"


def _columns(dataset: Dataset) -> str:
    used = ", ".join(
        role if role == name else f"{role} = {_short(name)}" for role, name in dataset.roles.items()
    )
    group = {dataset.roles["group"], "group"} if "group" in dataset.roles else set()
    unused = [_short(name) for name in dataset.columns if name not in group]
    origin = f" (from {some(dataset.tables, 3)})" * bool(dataset.tables)
    return f"used: {used}{origin}" + f"; unused, kept for breakdowns: {some(unused, 10)}" * bool(unused)
