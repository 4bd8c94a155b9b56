"""A labelled set of images, in an order that follows from its content alone."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded
from lvsgls.data.demo import demo_images
from lvsgls.data.downloads import PUBLISHED
from lvsgls.data.frame import Frame
from lvsgls.data.intensity import is_ordinary, pixel_notes
from lvsgls.data.listing import counted, printable, some
from lvsgls.data.readings import Reader, as_arguments
from lvsgls.data.saved import arrays_of, images_of, is_array
from lvsgls.data.settings import DatasetSettings
from lvsgls.data.sources import Source, check_readable, source_keys
from lvsgls.data.usable import TEST, given_sides, leaked_images, pictures

if TYPE_CHECKING:
    from lvsgls.storage.cache import Cache

_LONGEST_CELL = 300  # characters that are kept: one long caption would widen its whole column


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
    roles: Mapping[str, str] = field(default_factory=dict)  # the column that gave "label", "group" and so on
    tables: Sequence[str] = ()  # that the columns come from
    ordinary: bool = True  # False if some pixels are not 8-bit

    def __len__(self) -> int:
        return len(self.sources)

    @cached_property
    def keys(self) -> Array:
        """(n,) uint64, equal for byte-identical images."""
        return source_keys(self.sources)

    @cached_property
    def pictures(self) -> Array:
        """(n,) the index of the first copy of each image, byte-identical or not."""
        return self._first_identical if self.copies is None else pictures(self)

    @cached_property
    def _first_identical(self) -> Array:
        _, first, content = np.unique(self.keys, return_index=True, return_inverse=True)
        return first[content]

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that the splits and the pixels depend on, but not of any saved arrays."""
        digests = "".join(source.digest for source in self.sources)
        near = (self.pictures != self._first_identical).any()
        rare = {
            "validation": self.given_validation,
            "folds": self.given_folds,
            "copies": self.pictures if near else None,
            "intensity": None if self.ordinary else "one scale",
        }
        # Only what a set has counts, so that plain sets keep the fingerprints of their stored results.
        present = [(name, value) for name, value in rare.items() if value is not None]
        return digest_values(digests, self.labels, self.classes, self.groups, self.given_split, *present)

    @cached_property
    def arrays_fingerprint(self) -> str:
        """A digest of the arrays that are saved beside the images; empty if there are none."""
        digests = [source.saved.digest for source in self.sources if source.saved]
        return digest_values("".join(digests)) if digests else ""

    @cached_property
    def conflicts(self) -> list[tuple[int, int]]:
        """The pairs of indices of copies of one picture that have different labels."""
        return [
            (int(self.pictures[row]), int(row))
            for row in np.flatnonzero(self.labels != self.labels[self.pictures])
        ]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Plain values that describe the data in a result, with notes for the user."""
        duplicates = len(self) - len(set(self.keys.tolist()))
        notes, left_out = list(self.notes), 0
        if duplicates:
            notes.append(f"Splits leave out {counted(duplicates, 'byte-identical duplicate')}.")
        if self.conflicts:
            pairs = [
                " and ".join(f"{self.sources[row].name} ({self.classes[self.labels[row]]})" for row in pair)
                for pair in self.conflicts[:2]
            ]
            notes.append(
                f"Copies with conflicting labels: {counted(len(self.conflicts), 'pair')}, such as {'; '.join(pairs)}."
            )
        if self.given_split is not None:
            tested, leaked = given_sides(self) == TEST, leaked_images(self)
            left_out = int((tested & leaked).sum())
            sizes = np.bincount(self.labels[tested & ~leaked], minlength=len(self.classes))
            if untested := [name for name, size in zip(self.classes, sizes, strict=True) if not size]:
                notes.append(
                    f"The given split has no test image of {some(untested)}. The mean is over the other classes."
                )
        return {
            "fingerprint": self.fingerprint,
            "images": len(self),
            "classes": len(self.classes),
            "duplicates": duplicates,
            "copies": len(self) - len(set(self.pictures.tolist())),
            "test_copies": left_out,
            "given_split": self.given_split is not None,
            "unread": len(self.unread),
            "unread_files": list(map(printable, self.unread)),
            "synthetic": self.synthetic,
            "notes": notes,
        }


def load_dataset(
    settings: DatasetSettings, arrays: bool = False, cache: Cache | None = None, one_class: bool = False
) -> Dataset:
    """List, label and hash a data set, and find the copies in the user's own.

    With `arrays`, each image has its .npy descriptors as `source.saved`; where there are no images, the arrays
    are the sources. With `one_class`, a set that is only to be scored need not have two classes.
    """
    if settings.name == "demo":
        return _load_demo(settings, arrays)
    reader = Reader(arrays, one_class)
    frame = reader.read(settings)
    if settings.path is not None and not frame.tables:
        raise LvsglsError(
            f"dataset.path={settings.path} names a table's column, but no table is read. Leave it out."
        )
    places = [
        reader.place(settings, key) for key in ("root", "test_root") if key == "root" or settings.test_root
    ]
    if (
        (published := PUBLISHED.get(settings.name))
        and len(frame) != published.images
        and not settings.reading()
    ):
        frame.notes.append(
            f"This copy of {published.title} has {len(frame):,} of the {published.images:,} images."
        )
    saved = None
    if frame.tables and all(map(is_array, frame.names)) and (images := images_of(frame.names, places[0])):
        saved, frame.names = frame.names, images
    only_arrays = all(map(is_array, frame.names))
    folder = f"{places[0].folder}{os.sep}"

    def source(name: str) -> Source:
        return Source(name if name.startswith(("/", "~/")) else folder + name, name)

    sources = list(map(source, frame.names))
    if arrays and not only_arrays:
        for image, name in zip(sources, saved or arrays_of(frame, places), strict=True):
            image.saved = source(name)
    # The root as it is named, for a link may later lead elsewhere.
    place = os.path.abspath(expanded(settings.root or places[0].root))  # noqa: PTH100
    identity = f"{settings.name}{' arrays' * (arrays and only_arrays)}:{printable(place)}"
    if reading := settings.reading():  # each reading of one root is a data set of its own
        identity += (
            f" {as_arguments(reading | ({'test_root': places[1].root} if settings.test_root else {}))}"
        )
    unread = [
        name for place in places if place.root.is_dir() and not frame.tables for name in place.listing.unread
    ]
    try:
        dataset = _assemble(sources, frame, identity=identity, unread=unread)
        return _inspected(dataset, settings, cache, only_arrays)
    except LvsglsError:  # one file could not be read: name all that are at fault
        check_readable(sources, arrays and only_arrays)
        raise


def holds_only_arrays(settings: DatasetSettings) -> bool:
    """Whether the user's folder has saved arrays in place of images."""
    if settings.name != "folder":
        return False
    place = Reader(arrays=True, one_class=True).place(settings)
    return place.root.is_dir() and bool(place.saved) and place.listing.inputs == place.saved


def _inspected(
    dataset: Dataset, settings: DatasetSettings, cache: Cache | None, only_arrays: bool
) -> Dataset:
    """The data set with what its pixels show."""
    sources, copies = dataset.sources, None
    if settings.name == "folder" and settings.find_copies:
        from lvsgls.data.copies import find_copies

        copies = find_copies(sources, cache, dataset.labels)
    if only_arrays:
        return replace(dataset, copies=copies)
    notes = [*dataset.notes, *pixel_notes(sources, cache)]
    return replace(dataset, copies=copies, ordinary=is_ordinary(sources), notes=notes)


def _load_demo(settings: DatasetSettings, arrays: bool) -> Dataset:
    given = {"root": settings.root} if settings.root is not None else settings.reading()
    given.pop("find_copies", None)
    if arrays or given:
        what = "saved descriptor arrays" if arrays else as_arguments(given)
        raise LvsglsError(f"The demo's images are generated. Set dataset=folder to use {what}.")
    sources = [
        Source(image, f"{label}/{index:03d}")
        for label, images in demo_images(settings.per_class).items()
        for index, image in enumerate(images)
    ]
    frame = Frame([source.name for source in sources])
    frame.add("folder", [name.partition("/")[0] for name in frame.names], "label")
    frame.notes.append(
        "The demo's images are synthetic: its scores show how the methods differ, not how they do on photos."
    )
    return _assemble(sources, frame, identity=f"demo:{settings.per_class}", synthetic=True)


def _assemble(sources: list[Source], frame: Frame, **details: Any) -> Dataset:
    """Number the classes and groups and sort, all without regard to the names of files and groups."""
    classes = sorted(set(frame.values("label")))
    number = {name: index for index, name in enumerate(classes)}
    sides = frame.values("split")
    rows = [
        (number[label], source.digest, side == "test", side == "val", fold)
        for label, source, side, fold in zip(
            frame.values("label"), sources, sides, frame.values("fold"), strict=True
        )
    ]
    groups = np.zeros(len(rows), np.int64)
    if grouped := any(frame.values("group")):
        members: dict[str | int, list[int]] = defaultdict(list)
        for index, name in enumerate(frame.values("group")):
            members[name or index].append(index)  # an image in no group is a group of one
        for rank, group in enumerate(sorted(members.values(), key=lambda g: sorted(rows[i] for i in g))):
            groups[group] = rank
    order = sorted(range(len(rows)), key=list(zip(rows, groups.tolist(), strict=True)).__getitem__)

    def ordered(values: Sequence[Any]) -> Array:
        return np.array(values)[order]

    def text(values: list[str]) -> Array:
        return ordered([printable(value[:_LONGEST_CELL]) for value in values])

    used = {name for role, name in frame.roles.items() if role != "group"}
    columns = {
        printable(name): text(values)
        for name, values in frame.columns.items()
        if name not in used and any(values)
    }
    if grouped and frame.roles["group"] != "group":
        columns |= {"group_": columns["group"]} if "group" in columns else {}
        columns["group"] = text(frame.values("group"))
    return Dataset(
        sources=[sources[index] for index in order],
        labels=ordered([row[0] for row in rows]).astype(np.int64),
        classes=classes,
        groups=groups[order] if grouped else None,
        given_split=ordered([row[2] for row in rows]) if "split" in frame.roles else None,
        given_validation=ordered([row[3] for row in rows]) if "val" in sides else None,
        given_folds=text(frame.values("fold")) if any(frame.values("fold")) else None,
        columns=columns,
        roles={role: printable(name) for role, name in frame.roles.items()},
        tables=frame.tables,
        notes=frame.notes,
        **details,
    )
