"""A labelled set of images, in an order that follows from its content alone."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded
from lvsgls.data.demo import demo_images
from lvsgls.data.downloads import PUBLISHED, fetch
from lvsgls.data.layouts import Entry, label_by_folders, settle_sides
from lvsgls.data.listing import counted, list_folder, printable, some, unread_note
from lvsgls.data.settings import DatasetSettings
from lvsgls.data.sources import Source, check_readable
from lvsgls.data.tables import label_by_table
from lvsgls.storage.cache import Cache


@dataclass(frozen=True, eq=False)
class Dataset:
    """Sources sorted by class, then by digest, so that no result depends on their names or order on disk."""

    sources: list[Source]
    labels: Array  # (n,) indices into `classes`
    classes: list[str]
    groups: Array | None = None  # (n,) integers
    given_split: Array | None = None  # (n,) bool: True for a test image
    identity: str = ""  # stays the same when the images change
    synthetic: bool = False
    unread: Sequence[str] = ()
    notes: Sequence[str] = ()
    given_validation: Array | None = None  # (n,) bool: True for a given validation image, which never trains
    given_folds: Array | None = None  # (n,) text: the user's own fold of each image
    copies: Array | None = None  # (n,) integers that the copies of one picture share; None if not looked for
    columns: Mapping[str, Array] = field(default_factory=dict)  # the data's own (n,) columns of text

    def __len__(self) -> int:
        return len(self.sources)

    @cached_property
    def keys(self) -> Array:
        """(n,) uint64, equal for byte-identical images."""
        digits = "".join(source.digest[:16] for source in self.sources)
        return np.frombuffer(bytes.fromhex(digits), ">u8").astype(np.uint64)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the content, labels, groups and given split."""
        digests = "".join(source.digest for source in self.sources)
        return digest_values(digests, self.labels, self.classes, self.groups, self.given_split)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Plain values that describe the data in a result, with notes for the user."""
        duplicates = len(self) - len(set(self.keys.tolist()))
        notes = list(self.notes)
        if duplicates:
            notes.append(f"Splits leave out {counted(duplicates, 'byte-identical duplicate')}.")
        return {
            "fingerprint": self.fingerprint,
            "images": len(self),
            "classes": len(self.classes),
            "duplicates": duplicates,
            "unread": len(self.unread),
            "unread_files": list(map(printable, self.unread)),
            "synthetic": self.synthetic,
            "notes": notes,
        }


def load_dataset(settings: DatasetSettings, arrays: bool = False, cache: Cache | None = None) -> Dataset:
    """List, label and hash a data set; nothing is decoded. With `arrays`, its items are .npy descriptors."""
    if settings.name == "demo":
        return _load_demo(settings, arrays)
    root = _root(settings)
    base, entries, unread, notes = _label(root, arrays)
    entries, side_notes = settle_sides(entries)
    if unread:
        notes.append(unread_note(unread, arrays))
    _check_classes(entries, root, arrays, notes)
    if (published := PUBLISHED.get(settings.name)) and len(entries) != published.images:
        notes.append(
            f"This copy of {published.title} has {len(entries):,} of the {published.images:,} images."
        )
    folder = f"{base}{os.sep}"
    sources = [
        Source(entry.name if entry.name.startswith(("/", "~/")) else folder + entry.name, entry.name)
        for entry in entries
    ]
    # The root as it is named, for a link may later lead elsewhere. Arrays may lie beside their images.
    place = os.path.abspath(expanded(settings.root or root))  # noqa: PTH100
    identity = f"{settings.name}{' arrays' * arrays}:{printable(place)}"
    try:
        return _assemble(sources, entries, identity=identity, unread=unread, notes=notes + side_notes)
    except LvsglsError:  # one file could not be hashed: name all that are at fault
        check_readable(sources, arrays)
        raise


def _load_demo(settings: DatasetSettings, arrays: bool) -> Dataset:
    if arrays or settings.root is not None:
        what = "saved descriptor arrays" if arrays else f"dataset.root={settings.root}"
        raise LvsglsError(f"The demo's images are generated. Set dataset=folder to use {what}.")
    sources, entries = [], []
    for label, images in demo_images(settings.per_class).items():
        for index, image in enumerate(images):
            entries.append(Entry(f"{label}/{index:03d}", label))
            sources.append(Source(image, entries[-1].name))
    note = (
        "The demo's images are synthetic: its scores show how the methods differ, not how they do on photos."
    )
    identity = f"demo:{settings.per_class}"
    return _assemble(sources, entries, identity=identity, synthetic=True, notes=[note])


def _root(settings: DatasetSettings) -> Path:
    if not settings.root:
        if settings.name == "folder":
            raise LvsglsError("dataset=folder needs dataset.root: a folder of class folders, or a CSV file.")
        return fetch(settings.name).resolve()
    root = expanded(settings.root)
    if not root.exists():
        raise LvsglsError(f"dataset.root={settings.root} does not exist (looked for {root.absolute()}).")
    if settings.name in PUBLISHED and (root / settings.name).is_dir():
        root /= settings.name
    return root.resolve() if root.is_dir() else root.parent.resolve() / root.name


def _label(root: Path, arrays: bool) -> tuple[Path, list[Entry], list[str], list[str]]:
    """The folder that the entries' names start from, the entries, the unread files, and notes."""
    table = root
    if root.is_dir():
        listing = list_folder(root, arrays)
        entries, notes = label_by_folders(listing.inputs)
        tables = [name for name in listing.tables if name.lower() == "labels.csv"]
        if not tables and len({entry.label for entry in entries}) < 2:
            tables = listing.tables
        if len(tables) != 1:
            if listing.tables:
                notes.append(
                    f"Not used: {some(listing.tables)}. For a table's labels, set dataset.root to it."
                )
            return root, entries, listing.unread, notes
        table = root / tables[0]
    return table.parent, label_by_table(table), [], [f"The labels are those of {printable(table.name)}."]


def _check_classes(entries: list[Entry], root: Path, arrays: bool, notes: list[str]) -> None:
    sizes = Counter(entry.label for entry in entries)
    if len(sizes) < 2:
        noun = ".npy array" if arrays else "image"
        found = [f"only one class, {label!r}, with {counted(size, noun)}" for label, size in sizes.items()]
        message = (
            f"Found {found[0] if found else f'no labelled {noun}s'} in {root}. Set dataset.root to a folder "
            "that holds a folder for each of two or more classes, or to a CSV file of path and label."
        )
        raise LvsglsError(" ".join([message, *notes]))
    trained = {entry.group for entry in entries if entry.side == "train"}
    if both := sorted(trained & {entry.group for entry in entries if entry.side == "test" and entry.group}):
        raise LvsglsError(
            f"The split in {root} puts {counted(len(both), 'group')} on both sides: {some(both)}. "
            "Move each to one side, or remove the split column."
        )


def _assemble(sources: list[Source], entries: list[Entry], **details: Any) -> Dataset:
    """Number the classes and groups and sort, all without regard to the names of files and groups."""
    digests = [source.digest for source in sources]
    spelled = {label: unicodedata.normalize("NFC", printable(label)) for label in {e.label for e in entries}}
    classes = sorted(set(spelled.values()))
    numbers = {label: classes.index(name) for label, name in spelled.items()}
    rows = [(numbers[e.label], digest, e.side == "test") for e, digest in zip(entries, digests, strict=True)]
    groups = np.zeros(len(rows), np.int64)
    if grouped := any(entry.group for entry in entries):
        members: dict[str | int, list[int]] = defaultdict(list)
        for index, entry in enumerate(entries):
            members[entry.group or index].append(index)  # an image in no group is a group of one
        for number, group in enumerate(sorted(members.values(), key=lambda g: sorted(rows[i] for i in g))):
            groups[group] = number
    order = sorted(range(len(rows)), key=list(zip(rows, groups.tolist(), strict=True)).__getitem__)
    return Dataset(
        sources=[sources[index] for index in order],
        labels=np.array([rows[index][0] for index in order], np.int64),
        classes=classes,
        groups=groups[order] if grouped else None,
        given_split=np.array([rows[index][2] for index in order]) if entries[0].side else None,
        **details,
    )
