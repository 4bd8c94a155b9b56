"""What the sub-commands' arguments have in common."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.core.paths import expanded
from lvsgls.core.settings import check_value

if TYPE_CHECKING:
    from lvsgls.pipeline.model import ImageClassifier

MODEL_OPTIONS = ("function", "descriptor.function", "threads")
WORDS = {"null": None, "true": True, "false": False}


def paths_and_options(
    arguments: Sequence[str], keys: Collection[str]
) -> tuple[list[str], dict[str, list[str]]]:
    """An argument with an = in it is an option, unless a file has that name."""
    paths, options = [], dict[str, list[str]]()
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not equals or (key not in keys and Path(argument).exists()):
            paths.append(argument)
        elif key in keys:
            options.setdefault(key, []).append(value)
        else:
            raise unknown_choice("option", key, keys)
    return paths, options


def opened_model(name: str, options: dict[str, list[str]]) -> ImageClassifier:
    """The model in a file or a result folder, with the user's code and threads from `MODEL_OPTIONS`."""
    from lvsgls.core.parallel import ThreadCount
    from lvsgls.pipeline.model_file import load_model

    model = load_model(
        _model_file(expanded(name)), [*options.get("function", []), *options.get("descriptor.function", [])]
    )
    for text in options.get("threads", []):
        count = int(text) if text.removeprefix("-").isdecimal() else text
        check_value("threads", count, ThreadCount)
        model.set_params(n_jobs=count)
    return model


def _model_file(path: Path) -> Path:
    """A result folder stands for the one model in it."""
    if not path.is_dir():
        return path
    models = sorted(path.glob("models/*.npz")) or sorted(path.glob("*.npz"))
    models.sort(key=lambda model: -model.stat().st_mtime)
    if len(models) == 1:
        return models[0]
    choices = (
        f"Name one (newest first): {', '.join(map(str, models))}"
        if models
        else "Run with save_model=all to get one."
    )
    raise LvsglsError(f"{path} holds {len(models)} models. {choices}")


def taken_out(arguments: Sequence[str], keys: Collection[str]) -> tuple[dict[str, list[str]], list[str]]:
    """The values of these options, and the other arguments."""
    own = [argument for argument in arguments if "=" in argument and argument.partition("=")[0] in keys]
    return paths_and_options(own, keys)[1], [argument for argument in arguments if argument not in own]
