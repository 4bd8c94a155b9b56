"""The settings of a data set."""

import os
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from lvsgls.core.errors import LvsglsError
from lvsgls.core.settings import Between, check_settings, setting
from lvsgls.data.images import MinSide

Fraction = Annotated[float, Between(0, 1, open=True)]
Images = Annotated[int, Between(1, 1_000_000_000)]
Column = Annotated[int, Between(1, 100_000)] | str | None  # a heading, a pattern's field or a number from 1
NONE = "none"  # as a column, a table or the files to exclude: there is none, so do not look for one
_READING = (
    *("pattern", "exclude", "table", "path", "label", "group", "split", "fold", "test_root"),
    *("fill_down", "match_case", "skip_missing", "find_copies"),
)


@dataclass(frozen=True)
class DatasetSettings:
    """Which images to use, where their labels are, and how to split them.

    Parameters
    ----------
    name : {"demo", "scene15", "caltech101", "folder"}
        The data set; "folder" is the user's own.
    root : str, optional
        A folder of images, or a table of their labels.
    train : int or float, optional
        Training images of each class: a count or a fraction. None is the given split, or the usual share.
    test : int or float, optional
        Test images of each class, at most. None is the rest.
    per_class : int
        The images in each class of the demo.
    subject : {"scenes", "objects"}
        Decides the defaults of descriptors and encoders.
    max_side, min_side : int, optional
        Larger images are shrunk to `max_side`, and smaller ones enlarged to `min_side`.
    folds : int or "groups", optional
        The number of stratified folds, or "groups" to leave one group out.
    pattern : str, optional
        Reads fields from the paths below the root, as in {group}/{label}/*.png.
    exclude : str, optional
        Patterns of files to leave out, as in *_mask.png. "none" keeps files that look like masks.
    table : str, optional
        The tables and lists to read, from the root. "none" reads none.
    path, label, group, split, fold : str or int, optional
        The column to use: a heading, a pattern's field or a number from 1. None finds it; "none" uses none.
    test_root : str, optional
        A second set, to test on.
    fill_down : bool, optional
        Whether a table's empty cells take the value above, as merged cells do.
    match_case : bool, optional
        Whether labels that differ only in letter case are different classes.
    skip_missing : bool
        Leave out a table's rows whose file or label is missing.
    find_copies : bool
        Look for altered copies of a picture in the user's own data, and not only for identical files.
    """

    name: Literal["demo", "scene15", "caltech101", "folder"] = setting(
        "demo", "Data set", values={"demo": "Demo", "scene15": "15 Scenes", "caltech101": "Caltech-101"}
    )
    root: str | None = setting(None, "Data set")
    train: Images | Fraction | None = setting(None, "Training images per class", values={None: "Default"})
    test: Images | Fraction | None = setting(None, "Test images per class", values={None: "The rest"})
    per_class: Annotated[int, Between(1, 5000)] = setting(40, "Images per class")
    subject: Literal["scenes", "objects"] = setting(
        "scenes", "Subject", values={"scenes": "Scenes", "objects": "Objects"}
    )
    max_side: Annotated[int, Between(1, 1_000_000)] | None = setting(
        300, "Largest image side", values={None: "Any"}
    )
    min_side: MinSide = setting(None, "Smallest image side", values={None: "Any"})
    folds: Annotated[int, Between(2, 1000)] | Literal["groups"] | None = setting(
        None, "Folds", values={"groups": "One a group"}
    )
    pattern: str | None = setting(None, "Path pattern")
    exclude: str | None = setting(None, "Excluded files")
    table: str | None = setting(None, "Table")
    path: Column = setting(None, "Path column")
    label: Column = setting(None, "Label column")
    group: Column = setting(None, "Group column")
    split: Column = setting(None, "Split column")
    fold: Column = setting(None, "Fold column")
    test_root: str | None = setting(None, "Test set")
    fill_down: bool | None = setting(None, "Fill empty cells")
    match_case: bool | None = setting(None, "Match case")
    skip_missing: bool = setting(False, "Skip missing files")
    find_copies: bool = setting(True, "Find copies")

    def __post_init__(self) -> None:
        for name in ("root", "test_root", "table"):
            if isinstance(place := getattr(self, name), os.PathLike):
                object.__setattr__(self, name, os.fspath(place))
        check_settings(self, "dataset.")
        if (
            isinstance(self.train, float)
            and isinstance(self.test, float)
            and self.train + self.test > 1 + 1e-9
        ):
            raise LvsglsError(f"dataset.train={self.train} and dataset.test={self.test} add up to over 1.")
        if self.folds is not None and self.test_root:
            raise LvsglsError(
                "dataset.folds would pool the images of dataset.test_root with the others. Set only one."
            )

    def reading(self) -> dict[str, Any]:
        """The settings that change which images and labels the root gives, where they are not the defaults."""
        return {
            key: value for key in _READING if (value := getattr(self, key)) != getattr(DatasetSettings, key)
        }
