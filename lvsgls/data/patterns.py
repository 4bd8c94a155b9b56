"""Patterns of paths, such as {group}/{label}_*.png.

`{name}` captures text inside one segment, greedily; `{name:d}` captures a whole run of digits; `*` skips text
inside one segment; `**` skips folders. Letter case plays no part.
"""

import re
import unicodedata
from collections.abc import Sequence

from lvsgls.core.errors import LvsglsError
from lvsgls.data.frame import Ambiguous, Frame
from lvsgls.data.listing import some

ROLES = ("label", "group", "split", "fold")
_TOKEN = re.compile(r"(\*\*/|\*+|\{[^{}/]*\})")
_FIELD = re.compile(r"\{([^\W\d]\w*)(:d)?\}")
_MOST_WILDCARDS = 10  # in one segment: the time to find that a name does not match grows as their power


def compiled(pattern: str, key: str = "pattern") -> re.Pattern[str]:
    """The regular expression that a whole path must match."""
    text = unicodedata.normalize("NFC", pattern).replace("\\", "/").removeprefix("./")
    text += "**" * text.endswith("/")
    if max(text.count("**"), *(len(_TOKEN.findall(part)) for part in text.split("/"))) > _MOST_WILDCARDS:
        raise LvsglsError(f"dataset.{key} has over {_MOST_WILDCARDS} fields and stars in one name.")
    parts, fields = [], set()
    for token in _TOKEN.split(text):
        if field := _FIELD.fullmatch(token):
            name = field[1]
            capture = rf"(?<!\d)(?P<{name}>\d+)(?!\d)" if field[2] else rf"(?P<{name}>[^/]+)"
            parts.append(f"(?P={name})" if name in fields else capture)
            fields.add(name)
        elif "{" in token or "}" in token:
            raise LvsglsError(
                f"Cannot understand {token} in dataset.{key}={pattern}. A field is a word in braces, "
                "as in {label}/*.png."
            )
        elif token.startswith("*"):
            parts.append({"*": "[^/]*", "**/": "(?:[^/]+/)*"}.get(token, ".*"))
        else:
            parts.append(re.escape(token))
    return re.compile("".join(parts), re.IGNORECASE | re.DOTALL)


def literal(text: str) -> str:
    """A pattern that matches `text`. The characters that patterns and their lists reserve become stars."""
    return re.sub(r"[{}*,\\]+", "*", text)


def matching(patterns: str, names: Sequence[str], key: str) -> list[str]:
    """The names that end with a match of one of the comma-separated patterns, or lie in a folder that does."""
    expressions = [
        compiled(f"**/{part.strip().removeprefix('./')}", key).pattern for part in patterns.split(",")
    ]
    expression = re.compile(f"(?:{'|'.join(expressions)})(?:/.*)?", re.IGNORECASE | re.DOTALL)
    return [name for name in names if expression.fullmatch(unicodedata.normalize("NFC", name))]


def read_pattern(pattern: str, names: list[str]) -> Frame:
    """The names that match, with a column for each field."""
    expression = compiled(pattern)
    matches = [expression.fullmatch(unicodedata.normalize("NFC", name)) for name in names]
    if not any(matches):
        raise Ambiguous(
            f"dataset.pattern={pattern} matches no image. It must match a whole path below the root"
            + (f", such as {some(names, 2)}." if names else ", where there are none."),
            [{"pattern": f"**/{pattern}"}, {"pattern": f"{pattern}.*"}, {"pattern": f"{pattern}/**"}],
        )
    columns = {name: [match[name] if match else "" for match in matches] for name in expression.groupindex}
    frame = Frame(names, columns, {role: role for role in ROLES if role in columns})
    return frame.without([not match for match in matches], "image", "that dataset.pattern does not match")
