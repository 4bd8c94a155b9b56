"""The settings of a data set."""

import os
from dataclasses import dataclass
from typing import Annotated, Literal

from lvsgls.core.errors import LvsglsError
from lvsgls.core.settings import Between, check_settings
from lvsgls.data.images import MinSide

Fraction = Annotated[float, Between(0, 1, open=True)]
Images = Annotated[int, Between(1, 1_000_000_000)]
Column = Annotated[int, Between(1, 100_000)] | str | None  # a heading, a pattern's field or a number from 1
NO_COLUMN = "none"  # as a column's name: do not look for one


@dataclass(frozen=True)
class DatasetSettings:
    """Which images to use, and how many of each class to train and test on."""

    name: Literal["demo", "scene15", "caltech101", "folder"] = "demo"
    root: str | None = None  # a folder, or a table of labels
    train: Images | Fraction | None = None  # per class; None: the given split, or the data set's usual share
    test: Images | Fraction | None = None  # per class, at most; None: the rest
    per_class: Annotated[int, Between(1, 5000)] = 40  # the images in each class of the demo
    subject: Literal["scenes", "objects"] = "scenes"  # decides the defaults of descriptors and encoders
    max_side: Annotated[int, Between(1, 1_000_000)] | None = 300  # larger images are shrunk to it
    min_side: MinSide = None  # smaller images are enlarged to it
    folds: Annotated[int, Between(2, 1000)] | Literal["groups"] | None = None
    pattern: str | None = None  # reads fields from the paths below the root, as in {group}/{label}/*.png
    exclude: str | None = None  # a pattern of the files to leave out
    table: str | None = None  # a pattern of the tables and lists to read
    path: Column = None  # None: found by its heading or its values, as are the next four
    label: Column = None
    group: Column = None
    split: Column = None
    fold: Column = None
    test_root: str | None = None  # a second set, to test on
    find_copies: bool = True  # False: only byte-identical files count as copies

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
