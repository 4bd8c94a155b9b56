"""Labels from the names of folders: CLASS/..., train/CLASS/... or CLASS/train/..., under any wrappers."""

import re
from dataclasses import dataclass
from functools import cache

from lvsgls.core.errors import LvsglsError
from lvsgls.data.listing import counted, printable, some

_SIDE = re.compile(r"(?:.*[_ -])?(?:(train|test)(?:ing)?|(val)(?:id|idation)?)(?:[_ -]?(?:set|data|images))?")

# A file's path below the root, and the folders in it that are not yet accounted for.
_File = tuple[str, list[str]]


@dataclass(slots=True)
class Entry:
    """A labelled file."""

    name: str
    label: str
    side: str = ""  # "train", "val" or "test" in a given split
    group: str = ""


@cache
def side_named(word: str) -> str:
    """One of "train", "val" and "test" for a name such as Training or test_set; otherwise empty."""
    match = _SIDE.fullmatch(word.lower())
    return match[1] or match[2] if match else ""


def label_by_folders(names: list[str]) -> tuple[list[Entry], list[str]]:
    """The entries for paths below a root, and a note on the files that lie in no class folder."""
    files = _unwrapped([(name, name.split("/")[:-1]) for name in names])
    tops = {folders[0] for _, folders in files}
    sides = {side_named(top) for top in tops}
    sided = [(name, folders) for name, folders in files if len(folders) > 1 and side_named(folders[1])]
    inner_sides = {side_named(folders[1]) for _, folders in sided}
    # A lone "train" among other folders is a class of vehicles, unless it holds the classes itself.
    if "train" in sides and (sides & {"val", "test"} or _only_train_has_classes(files)):
        entries = _split_then_class(files)
    elif len(sided) == len(files) or inner_sides > {"train"}:
        entries = [Entry(name, folders[0], side_named(folders[1])) for name, folders in sided]
    else:
        _check_no_side_is_a_class(files)
        entries = [Entry(name, folders[0]) for name, folders in files]
    loose = sorted(set(names) - {entry.name for entry in entries})
    note = f"Left out {counted(len(loose), 'file')} outside the class folders: {some(loose)}."
    return entries, [note] if loose else []


def _unwrapped(files: list[_File]) -> list[_File]:
    """The files that lie in folders, without the lone folders that only wrap the others."""
    while True:
        files = [file for file in files if file[1]]
        deeper = sum(len(folders) > 1 for _, folders in files)
        if len({folders[0] for _, folders in files}) != 1 or 2 * deeper <= len(files):
            return files
        files = [(name, folders[1:]) for name, folders in files]


def _only_train_has_classes(files: list[_File]) -> bool:
    return all((side_named(folders[0]) == "train") == (len(folders) > 1) for _, folders in files)


def _check_no_side_is_a_class(files: list[_File]) -> None:
    """Refuse half of a given split: a folder named like a side, whose subfolders also occur outside it."""
    places = {tuple(folders[:2]) for _, folders in files}
    for top in sorted({place[0] for place in places if side_named(place[0])}):
        inside = {place[-1] for place in places if place[0] == top}
        if len(shared := inside & {name for place in places if place[0] != top for name in place}) > 1:
            raise LvsglsError(
                f"The folder {printable(top)} seems to hold classes ({some(sorted(shared))}), but there is no "
                "pair of train/ and test/ folders. Make that pair, or rename the folder if it is a class."
            )


def _split_then_class(files: list[_File]) -> list[Entry]:
    entries = []
    for top in sorted({folders[0] for _, folders in files if side_named(folders[0])}):
        inside = _unwrapped([(name, folders[1:]) for name, folders in files if folders[0] == top])
        entries += [Entry(name, folders[0], side_named(top)) for name, folders in inside]
    return entries


def settle_sides(entries: list[Entry]) -> tuple[list[Entry], list[str]]:
    """Bring a given split down to "train" and "test", or to none, with a note on what was changed."""
    sides = {entry.side for entry in entries}
    if sides <= {""}:
        return entries, []
    if "" in sides:
        blank = [entry.name for entry in entries if not entry.side]
        raise LvsglsError(f"The split column is empty for {some(blank)}. Fill it for all images or for none.")
    if "train" not in sides:
        raise LvsglsError("The given split has no training images. Mark some as train, or give no split.")
    if sides == {"train"}:
        note = "No labelled test images are given, so the training images are split at random."
        return [Entry(entry.name, entry.label, "", entry.group) for entry in entries], [note]
    if "test" not in sides:
        for entry in entries:
            entry.side = entry.side.replace("val", "test")
        return entries, ["The given validation images serve as the test images."]
    kept = [entry for entry in entries if entry.side != "val"]
    note = (
        f"Left out {counted(len(entries) - len(kept), 'given validation image')}: "
        "settings are chosen inside the training images."
    )
    return kept, [note] if "val" in sides else []
