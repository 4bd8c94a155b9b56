"""The names that people give to the sides of a split. Each function returns "train", "val", "test" or ""."""

import re
from functools import lru_cache

_FILLERS = "set|data|dataset|images?|imgs?|split|list|files|v?[0-9]+"
_SIDE = re.compile(rf"(?:.*[_ -])?(?:(train|test)(?:ing)?|(val)(?:id|idation)?)(?:[_ -]?(?:{_FILLERS}))*")
_SIDE_WORD = re.compile(rf"(?:(train|test)(?:ing|val)?|(val)(?:id|idation)?)(?:{_FILLERS})?")
_OTHER_NAMES = {"dev": "val", "eval": "test", "evaluation": "test", "holdout": "test", "heldout": "test"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")


def words(name: str) -> list[str]:
    """The words and numbers of a name such as PatientID or train_set2, in lower case."""
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=4096)
def side_named(name: str) -> str:
    """The side that a name such as Training or Test_Set_2 stands for. A test_tube is none."""
    match = _SIDE.fullmatch(name.lower())
    return match[1] or match[2] if match else ""


@lru_cache(maxsize=4096)
def side_in(name: str) -> str:
    """The side that a name mentions, such as PublicTest or hold-out, where a side is expected."""
    parts = words(name)
    sides = {match[1] or match[2] for match in map(_SIDE_WORD.fullmatch, parts) if match}
    if sides == {"train", "val"}:  # the two together are what a final model trains on
        return "train"
    if sides:
        return sides.pop() if len(sides) == 1 else ""
    return side_named(name) or _OTHER_NAMES.get("".join(parts), "")


def without_sides(name: str) -> str:
    """What the names of the sides of one split have in common."""
    return " ".join(word for word in words(name) if not side_in(word))
