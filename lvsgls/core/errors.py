"""The package's error types."""

from collections.abc import Iterable
from difflib import get_close_matches


class LvsglsError(ValueError):
    """Bad input or settings. The command line prints its message without a traceback.

    Examples
    --------
    >>> try:
    ...     lvsgls.hog(np.zeros((32, 32)), cell=0)
    ... except lvsgls.LvsglsError as error:
    ...     print(error)
    cell=0 is not valid: ...
    """


class Unreadable(LvsglsError):
    """Images or saved arrays that cannot be read. The message names them; other inputs may be fine."""


def unknown_choice(what: str, given: object, choices: Iterable[str]) -> LvsglsError:
    """The error for a mistyped name, with the nearest and all valid ones."""
    choices = list(choices)
    nearest = get_close_matches(str(given), choices, n=1)
    hint = f" Did you mean {nearest[0]}?" if nearest else ""
    return LvsglsError(f"Unknown {what} {given!r}.{hint} Choose from: {', '.join(choices)}.")
