"""The settings of a data set."""

import os
from dataclasses import dataclass
from typing import Annotated, Literal

from lvsgls.core.errors import LvsglsError
from lvsgls.core.settings import Between, Count, check_settings
from lvsgls.data.images import MinSide

Fraction = Annotated[float, Between(0, 1, open=True)]


@dataclass(frozen=True)
class DatasetSettings:
    """Which images to use, and how many of each class to train and test on."""

    name: Literal["demo", "scene15", "caltech101", "folder"] = "demo"
    root: str | None = None  # a folder of class folders, or a CSV file
    train: Count | Fraction | None = None  # per class; None: the given split, or the data set's usual share
    test: Count | Fraction | None = None  # per class, at most; None: the rest
    per_class: Count = 40  # the images in each class of the demo
    subject: Literal["scenes", "objects"] = "scenes"  # decides the defaults of descriptors and encoders
    max_side: Count | None = 300  # larger images are shrunk to it
    min_side: MinSide = None  # smaller images are enlarged to it
    folds: Annotated[int, Between(2, 1000)] | Literal["groups"] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.root, os.PathLike):
            object.__setattr__(self, "root", os.fspath(self.root))
        check_settings(self, "dataset.")
        if (
            isinstance(self.train, float)
            and isinstance(self.test, float)
            and self.train + self.test > 1 + 1e-9
        ):
            raise LvsglsError(f"dataset.train={self.train} and dataset.test={self.test} add up to over 1.")
