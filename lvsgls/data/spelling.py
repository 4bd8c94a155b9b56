"""When two cells name one class or one group."""

import re
import unicodedata
from collections.abc import Sequence

_WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0+")  # as a column with a gap is saved; 1.1 and 1.10 may be codes


def plain(name: str) -> str:
    """What the spellings of a name share: P3 is p3, and 3.0 is 3."""
    text = " ".join(unicodedata.normalize("NFC", name).casefold().split())
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(text)) else text


def one_spelling(values: Sequence[str]) -> list[str]:
    """The values, each in the first of its spellings in sorted order."""
    first: dict[str, str] = {}
    spelled = {value: first.setdefault(plain(value), value) for value in sorted(set(values))}
    return [spelled[value] for value in values]
