"""lvsgls descriptor=NAME --help: a part's documentation and its defaults."""

import inspect
from collections.abc import Sequence

from lvsgls.core.calls import REQUIRED
from lvsgls.pipeline.parts import default_settings, located
from lvsgls.studies.naming import typed
from lvsgls.studies.part import as_plain


def parts_help(named: Sequence[tuple[str, str]]) -> str:
    """For (kind, names) pairs, in which the names may be a list with commas."""
    return "\n\n".join(_part_help(kind, name) for kind, names in named for name in names.split(","))


def _part_help(kind: str, name: str) -> str:
    code = located(kind, name)[1]
    scenes, objects = (default_settings(kind, code, subject) for subject in ("scenes", "objects"))
    lines = [
        f"{kind}={name}",
        "",
        (inspect.getdoc(code) or "").partition("\nExamples\n")[0],
        "Defaults",
        "--------",
    ]
    for key, value in scenes.items():
        texts = [
            "(required)" if each is REQUIRED else getattr(each, "name", None) or typed(as_plain(each))
            for each in (value, objects[key])
        ]
        lines.append(
            f"{kind}.{key}={texts[0]}"
            + f"  ({texts[1]} for dataset.subject=objects)" * (texts[0] != texts[1])
        )
    return "\n".join(lines)
