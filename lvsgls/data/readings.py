"""Read a root as the settings say. If they do not say enough, try each likely reading and print those that work."""

import os
import shlex
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded
from lvsgls.data.downloads import PUBLISHED, fetch
from lvsgls.data.file_names import label_patterns
from lvsgls.data.frame import Ambiguous, Frame, Reading
from lvsgls.data.labelling import read_frame
from lvsgls.data.labels import labelled, settled, with_test_set
from lvsgls.data.listing import counted, printable, some, unread_note
from lvsgls.data.place import Place
from lvsgls.data.settings import DatasetSettings

_MOST_QUESTIONS = 3  # that one printed reading answers


class Reader:
    """Reads roots into checked frames. With `one_class`, a set need not have two classes."""

    def __init__(self, arrays: bool, one_class: bool) -> None:
        self.arrays, self.one_class = arrays, one_class
        self._places: dict[Path, Place] = {}

    def read(self, settings: DatasetSettings) -> Frame:
        """The labelled files, named from the folder of `place(settings)`."""
        try:
            return self._read(settings)
        except Ambiguous as question:
            answers: dict[str, str] = {}
            for reading in question.readings:
                if answer := self._try(settings, reading, _MOST_QUESTIONS):
                    answers.setdefault(as_arguments(answer[0]), _described(answer[1]))
            lines = [str(question)]
            if answers:
                lines.append(
                    "Add the setting for the reading that you mean:"
                    if len(answers) > 1
                    else "To read it, add:"
                )
            for arguments, description in answers.items():
                lines += [f"  For {description}:", f"    {arguments}"]
            raise LvsglsError("\n".join(lines)) from None

    def place(self, settings: DatasetSettings, key: str = "root") -> Place:
        """The folder or table that dataset.root, or dataset.test_root, names."""
        root = _root(settings, key)
        return self._places.setdefault(root, Place(root, self.arrays))

    def _try(
        self, settings: DatasetSettings, reading: Reading, questions: int
    ) -> tuple[Reading, Frame] | None:
        """The reading with the likeliest answers to any further questions, and its frame; None if it fails."""
        try:
            frame = self._read(replace(settings, **reading))
            return (
                None if "group" in frame.roles and len(set(frame.values("group"))) < 2 else (reading, frame)
            )
        except Ambiguous as question:
            for more in question.readings if questions > 1 else []:
                if more.keys().isdisjoint(reading) and (
                    answer := self._try(settings, {**reading, **more}, questions - 1)
                ):
                    return answer
        except LvsglsError:
            pass
        return None

    def _read(self, settings: DatasetSettings) -> Frame:
        place = self.place(settings)
        test = self.place(settings, "test_root") if settings.test_root else None
        prefix = (
            f"{Path(os.path.relpath(test.folder, place.folder)).as_posix()}/".removeprefix("./")
            if test
            else ""
        )
        if test and test.root == place.root:
            raise LvsglsError("dataset.test_root is dataset.root. Name a second set, to test on.")
        frame = labelled(read_frame(place, settings, prefix or None), settings)
        if place.root.is_dir() and not frame.tables and place.listing.unread:
            only_arrays = self.arrays and place.listing.inputs == place.saved
            frame.notes.append(unread_note(place.listing.unread, only_arrays))
        self._check_classes(frame, place, settings)
        if test:
            frame = with_test_set(frame, self._test_frame(test, settings), prefix)
        return settled(frame, settings, self.one_class)

    def _test_frame(self, place: Place, settings: DatasetSettings) -> Frame:
        """The second set, read with the settings of the first where they fit it."""
        settings = replace(settings, name="folder")
        try:
            return labelled(read_frame(place, settings), settings)
        except LvsglsError as error:
            plain = DatasetSettings("folder", exclude=settings.exclude, skip_missing=settings.skip_missing)
            for simpler in (replace(settings, table=None, group=None, split=None, fold=None), plain):
                with suppress(LvsglsError):
                    return labelled(read_frame(place, simpler), simpler)
            raise Ambiguous(f"In dataset.test_root: {error}", getattr(error, "readings", ())) from None

    def _check_classes(self, frame: Frame, place: Place, settings: DatasetSettings) -> None:
        sizes = Counter(frame.values("label"))
        if len(sizes) >= (1 if self.one_class else 2):
            return
        noun = ".npy array" if self.arrays and not (place.listing.inputs and place.saved) else "image"
        found = [f"only one class, {label!r}, with {counted(size, noun)}" for label, size in sizes.items()]
        message = (
            f"Found {found[0] if found else f'no labelled {noun}s'} in {place.root}. Set dataset.root to a folder "
            "that holds a folder for each class, or to a table of paths and labels. If the labels are in the "
            "files' names, set dataset.pattern."
        )
        unlabelled = place.listing.inputs if not frame.tables and not settings.pattern else []
        raise Ambiguous(" ".join([message, *frame.notes]), label_patterns(unlabelled))


def _root(settings: DatasetSettings, key: str) -> Path:
    if not (typed := getattr(settings, key)):
        if settings.name == "folder":
            raise LvsglsError(
                "dataset=folder needs dataset.root: a folder of images, or a table of their labels."
            )
        return fetch(settings.name).resolve()
    root = expanded(typed)
    if not root.exists():
        raise LvsglsError(f"dataset.{key}={typed} does not exist (looked for {root.absolute()}).")
    if key == "root" and settings.name in PUBLISHED and (root / settings.name).is_dir():
        root /= settings.name
    return root.resolve() if root.is_dir() else root.parent.resolve() / root.name


def as_arguments(reading: Reading) -> str:
    """Settings as they are typed in a shell."""
    texts = {
        key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in reading.items()
    }
    return " ".join(f"dataset.{key}={shlex.quote(printable(text))}" for key, text in texts.items())


def _described(frame: Frame) -> str:
    classes = sorted(set(frame.values("label")))
    parts = [
        f"{counted(len(frame), 'image')} in {len(classes):,} class{'es' * (len(classes) > 1)} ({some(classes, 3)})"
    ]
    for role in ("group", "fold"):
        if names := sorted(set(frame.values(role)) - {""}):
            parts.append(f"{counted(len(names), role)} ({some(names, 2)})")
    if tested := frame.values("split").count("test"):
        parts.append(f"{tested:,} given to test")
    return ", ".join(parts)
