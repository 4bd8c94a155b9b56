"""Altered copies that only their names give away: a crop or a slight turn hides them from the search by pixels.

A name is only a claim. Stems such as `1` recur from folder to folder for different pictures, and `cat_aug_7` may
just be the seventh cat. So a name is believed within one folder, if a tool wrote it or the original lies
there too. Any other claim must be borne out by matching keypoints.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.parallel import parallel_map
from lvsgls.data.sources import Source
from lvsgls.data.spectra import read_grey

_FORMAT = r"(?:jpe?g|jfif|png|bmp|tiff?|webp|gif|avif|heic|p[gp]m)"
_BY_TOOL = (
    re.compile(rf"(.+?)(?:[_-]{_FORMAT})*[._-]rf[._-][0-9a-f]{{32}}.*"),  # Roboflow
    re.compile(
        rf".*?_original_(.+)\.{_FORMAT}_[0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}"
    ),  # Augmentor
)
_CHANGE = (
    r"(?:aug(?:mented|mentation)?|[hv]?flip(?:ped)?(?:[_-]?(?:lr|tb|ud|h|v|horizontal|vertical))?|mirror(?:ed)?"
    r"|rot(?:ated?|ation)?|(?:new)?\d{1,3}deg(?:flip(?:lr|tb))?)(?:[_-]{0,2}\d{1,4})?"
)
_BY_HAND = (re.compile(rf"(.+?)(?:[ _.-]{_CHANGE}){{1,4}}"), re.compile(rf"{_CHANGE}[_-](.+)"))
_MARKS = [(pattern, "tool") for pattern in _BY_TOOL] + [(pattern, "hand") for pattern in _BY_HAND]
# Keras adds an index and a random number. So many other names end thus that only an original makes it a claim.
_BY_KERAS = re.compile(r"(.+)_\d{1,6}_\d{2,7}")
_ANY_MARK = re.compile(r"rf[._-]|_original_|aug|flip|mirror|rot|deg")
_NAMELESS = re.compile(
    r"images?|img|photo|pic(?:ture)?|frame|download|untitled|unnamed|default|original|file|"
)
_NOT_A_CLASS = re.compile(
    r"(?:train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?|aug(?:mented)?|originals?|output)"
    r"(?:[ _-]?(?:set|data|images))?"
)
_MOST_CLAIMS = 64  # more files than this that share a stem are a series, not one picture
_MOST_TRIED = 16  # earlier pictures that a doubtful one is compared with
_MATCHES = 12  # keypoints that must agree on one turn, zoom and shift
_SIDE = 256


def named_copies(sources: Sequence[Source], labels: Sequence[str], known: Array) -> Array:
    """(m, 2) pairs of sources with one label that are named as alterations of one picture.

    `known` is (n,) integers, equal for copies that need no more proof.
    """
    paths = [source.name.lower().replace("\\", "/").rpartition("/") for source in sources]
    own = [name.rpartition(".")[0] for _, _, name in paths]
    present = set(zip(own, labels, strict=True))
    stems, marks = zip(
        *(_origin(stem, label, present) for stem, label in zip(own, labels, strict=True)), strict=True
    )
    claimed = {stem for stem, mark in zip(stems, marks, strict=True) if mark}
    families = defaultdict(list)
    for index in sorted(range(len(sources)), key=lambda index: bool(marks[index])):  # originals first
        if stems[index] in claimed:
            folders = [
                part for part in paths[index][0].split("/") if part and not _NOT_A_CLASS.fullmatch(part)
            ]
            families[stems[index], labels[index], *folders].append(index)

    def linked(family: list[int]) -> list[tuple[int, int]]:
        by_folder, believed = defaultdict(list), []
        for index in family:
            by_folder[paths[index][0]].append(index)
        for members in by_folder.values():
            if (
                {marks[index] for index in members} not in ({"hand"}, {""})
                and len(members) <= _MOST_CLAIMS
                and not _NAMELESS.fullmatch(stems[members[0]])
            ):
                believed.append(members)
            else:
                believed += [[index] for index in members]
        pairs = [(members[0], index) for members in believed for index in members[1:]]
        doubtful = {known[members[0]]: members[0] for members in believed}
        return pairs + (_confirmed(sources, list(doubtful.values())) if len(doubtful) <= _MOST_CLAIMS else [])

    found = parallel_map(linked, [family for family in families.values() if marks[family[-1]]])
    return np.array([pair for pairs in found for pair in pairs], np.int64).reshape(-1, 2)


def _origin(stem: str, label: str, present: set[tuple[str, str]]) -> tuple[str, str]:
    """The stem of the picture that a file is named after, and who marked it as altered: tool, hand or ""."""
    if _ANY_MARK.search(stem):
        for pattern, mark in _MARKS:
            if found := pattern.fullmatch(stem):
                return found[1], mark
    if (found := _BY_KERAS.fullmatch(stem)) and (found[1], label) in present:
        return found[1], "hand"
    return stem, ""


def _confirmed(sources: Sequence[Source], doubtful: list[int]) -> list[tuple[int, int]]:
    """The links among these sources that keypoints bear out."""

    @cache
    def keypoints(index: int, mirrored: bool) -> tuple[Array, Array] | None:
        return _keypoints(sources[index], mirrored)

    pairs = []
    heads: list[int] = []
    for index in doubtful:
        for head in heads:
            if any(_agree(keypoints(head, False), keypoints(index, mirrored)) for mirrored in (False, True)):
                pairs.append((head, index))
                break
        else:
            heads = [*heads, index][-_MOST_TRIED:]
    return pairs


def _keypoints(source: Source, mirrored: bool) -> tuple[Array, Array] | None:
    """The (k, 2) places and (k, 32) descriptors of ORB keypoints; None if there are too few."""
    import cv2

    if (grey := read_grey(source, _SIDE)) is None:
        return None
    pixels = cv2.resize(grey.pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    pixels = cv2.normalize(pixels[:, :: -1 if mirrored else 1], None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)  # type: ignore[call-overload]
    points, descriptors = cv2.ORB.create(300, nlevels=4, fastThreshold=7).detectAndCompute(pixels, None)
    return (
        (np.array([point.pt for point in points], np.float32), descriptors)
        if len(points) >= _MATCHES
        else None
    )


def _agree(one: tuple[Array, Array] | None, other: tuple[Array, Array] | None) -> bool:
    import cv2

    if one is None or other is None:
        return False
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(one[1], other[1])
    if len(matches) < _MATCHES:
        return False
    starts, ends = one[0][[m.queryIdx for m in matches]], other[0][[m.trainIdx for m in matches]]
    motion, agreeing = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=4, maxIters=300)
    if motion is None or not 0.5 < np.hypot(*motion[0, :2]) < 2:
        return False
    return int(agreeing.sum()) >= max(_MATCHES, len(matches) // 4)
