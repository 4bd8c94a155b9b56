"""Masks that are shipped beside their images, and must not count as pictures."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from lvsgls.core.errors import LvsglsError
from lvsgls.data.frame import Ambiguous
from lvsgls.data.listing import counted, some
from lvsgls.data.patterns import literal
from lvsgls.data.settings import NONE
from lvsgls.data.sources import Source

_WORDS = (
    r"masks?|segs?|segmentations?|gt|ground[_ -]?truths?|labels?|annos?|annotations?|outlines?|contours?|"
    r"trimaps?|mattes?|superpixels"
)
_MASK = re.compile(rf"(?<![a-z])(?:{_WORDS})(?![a-z])", re.I)
_NOT_A_MASK = re.compile(r"(?<![a-z])(?:with|without|no|non)[_ -]?(?:mask|label)", re.I)  # classes of faces
# What the names of a picture and of its masks, such as x_mask and x_mask_1, do not have in common.
_KIND = re.compile(rf"(?<=[\d)].)(?:{_WORDS})_\d$|(?<![a-z])(?:{_WORDS}|images?|imgs?)(?![a-z])|[\W_]", re.I)
_ENDING = re.compile(r"(.+?)([_. -]?[a-z]+)", re.I)
_MOST_LEVELS = 8  # of grey in a mask
_SAMPLE = 3


def check_no_masks(names: list[str], root: Path) -> None:
    """Refuse files that pair off with others, and either are called masks or have only a few grey levels."""
    families = _called_masks(names) or _drawn_like_masks(names, root)
    if families:
        masks = sorted({name for family in families.values() for name in family})
        raise Ambiguous(
            f"{counted(len(masks), 'file')} may be masks of the other images: {some(masks, 3)}.",
            [{"exclude": ",".join(sorted(families))}, {"exclude": NONE}],
        )


def names_masks(folder: str) -> bool:
    """Whether a folder's whole name is a word for masks."""
    return bool(_MASK.fullmatch(folder))


def _called_masks(names: list[str]) -> dict[str, list[str]]:
    """The files whose folder or name says "mask", by a pattern that matches them."""
    text = "\n".join({segment for name in names for segment in name.split("/")})
    if not _MASK.search(text) or _NOT_A_MASK.search(text):
        return {}
    families, keys = defaultdict(list), {}
    for name in names:
        *folders, file = name.split("/")
        stem = file.rpartition(".")[0]
        keys[name] = _KIND.sub("", stem).lower()
        if folder := next(filter(_MASK.search, reversed(folders)), None):
            families[f"{literal(folder)}/**"].append(name)
        elif word := _MASK.search(stem):
            before = f"*{literal(stem[word.start() - 1])}" if word.start() else ""
            families[f"{before}{word[0]}*.*".replace("**", "*")].append(name)
    called = {name for family in families.values() for name in family}
    pictures = {key for name, key in keys.items() if name not in called}
    paired = {
        pattern: family
        for pattern, family in families.items()
        if 2 * sum(keys[name] in pictures for name in family) > len(family)
    }
    # One class among others, such as "label" beside "bottle", may number its files as they do.
    lone_class = len(paired) == 1 and all(
        pattern.endswith("/**")
        and len({name.rpartition("/")[0] for name in family}) == 1
        and 2.5 * len(family) < len(names)
        for pattern, family in paired.items()
    )
    return {} if lone_class else paired


def _drawn_like_masks(names: list[str], root: Path) -> dict[str, list[str]]:
    """The files that are named as another plus an ending, and look like masks where those others do not."""
    by_stem = defaultdict(list)
    for name in names:
        by_stem[name.rpartition(".")[0]].append(name)
    pairs = defaultdict(list)
    for stem, files in by_stem.items():
        if len(files) == 2:
            for mask, picture in (files, files[::-1]):
                pairs[f"*{mask[len(stem) :]}"].append((mask, picture))
        elif stem[-1:].isalpha() and (parts := _ENDING.fullmatch(stem)) and parts[1] in by_stem:
            pairs[f"*{parts[2]}.*"].append((files[0], by_stem[parts[1]][0]))
    return {
        pattern: [mask for mask, _ in family]
        for pattern, family in pairs.items()
        if 10 * len(family) > len(names)
        and all(
            _levels(root / mask) <= _MOST_LEVELS < _levels(root / picture)
            for mask, picture in family[:_SAMPLE]
        )
    }


def _levels(path: Path) -> float:
    """The number of grey levels that cover nearly all of an image. Compression adds rare ones."""
    try:
        pixels = Source(path).load()
    except LvsglsError:  # it is reported when the images are read
        return np.nan
    counts = np.sort(np.unique(pixels, return_counts=True)[1])[::-1]
    return int(np.searchsorted(np.cumsum(counts), 0.98 * pixels.size)) + 1
