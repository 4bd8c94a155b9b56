"""lvsgls score: a saved model's metrics on a labelled set."""

import sys
from collections.abc import Sequence

from lvsgls.cli.arguments import MODEL_OPTIONS, WORDS, opened_model, taken_out
from lvsgls.core.errors import LvsglsError, unknown_choice

_FOR_RUNS = [f"dataset.{key}" for key in ("train", "test", "folds", "subject", "max_side", "min_side")]


def score(arguments: Sequence[str]) -> int:
    """lvsgls score MODEL ROOT [dataset.KEY=VALUE ...] [same_groups=true|false] [function=FILE.py:NAME] [threads=N]"""
    options, rest = taken_out(arguments, ["same_groups", *MODEL_OPTIONS])
    if (same_groups := options.get("same_groups", ["null"])[-1].lower()) not in WORDS:
        raise unknown_choice("same_groups", same_groups, WORDS)
    if len(rest) < 2:
        raise LvsglsError("Name a model and a labelled set: lvsgls score MODEL ROOT")

    from lvsgls.cli.data import dataset_settings
    from lvsgls.core.meter import metered
    from lvsgls.data.dataset import load_dataset
    from lvsgls.reporting.terminal import score_text
    from lvsgls.storage.cache import Cache
    from lvsgls.studies.scoring import scored

    model, settings = opened_model(rest[0], options), dataset_settings(rest[1:])
    if unused := [each for each in rest[1:] if each.partition("=")[0] in _FOR_RUNS]:
        raise LvsglsError(f"{unused[0]} has no effect on a saved model. Leave it out.")
    with metered(shows_progress=True):
        reads_arrays = any(channel.reads_arrays for channel in model.channels_)
        arrays, notes = scored(
            model,
            load_dataset(settings, reads_arrays, Cache(), one_class=True),
            settings,
            WORDS[same_groups],
        )
    print(*notes, sep="\n", file=sys.stderr)
    print(score_text(arrays))
    return 0
