"""Which images are got wrong: most confidently, by every configuration, or by one and not by another.

Each table has a row per image: `image`, `truth`, `predicted`, `path`, and `key`, which identifies its content.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.reporting.axes import settings_rows
from lvsgls.reporting.predictions import trial_arrays
from lvsgls.reporting.saved import load_arrays
from lvsgls.reporting.selections import Selection, selected
from lvsgls.reporting.sweeps import Sweep
from lvsgls.studies.predictions import thumbnail

PICTURE_SIDE = 280
_DESCRIBING = ("classes", "names", "folder", "files", "keys", "truth", "predicted", "margin")


@dataclass(frozen=True)
class Gallery:
    """Images that share a kind of mistake, the most telling first."""

    name: str
    caption: str
    images: pd.DataFrame
    configuration: int  # whose predictions they are


def galleries(sweep: Sweep, members: Array, reference: Selection | None = None) -> list[Gallery]:
    """The galleries of a data set's configurations that are not empty. The best is compared with its baseline."""
    ranked = pd.Index(sweep.ranked(members))
    best, others = ranked[0], ranked[1:]
    if (own := outcomes(sweep, best)).empty:
        return []
    name, errors = sweep.describe(best), own[own["wrong"] > 0].sort_values("margin", ascending=False)
    found = [Gallery("confident_errors", f"The most confident errors of {name}", errors, best)]
    if len(others):
        hard = always_wrong(sweep, errors, list(others))
        found.append(
            Gallery("always_wrong", f"Wrong in every trial of all {len(members)} configurations", hard, best)
        )
        bases = others.sort_values()
        with suppress(LvsglsError):  # the reference may have failed, or belong to another study
            fitting = bases.intersection(selected(settings_rows(sweep.settings), reference or {}))
            bases = fitting if len(fitting) else bases
        base, theirs = sweep.describe(bases[0]), outcomes(sweep, bases[0])
        found += [
            Gallery("fixed", f"Right with {name}; wrong with {base}", only_wrong(theirs, own), bases[0]),
            Gallery("broken", f"Wrong with {name}; right with {base}", only_wrong(own, theirs), best),
        ]
    return [gallery for gallery in found if len(gallery.images)]


def outcomes(sweep: Sweep, configuration: int) -> pd.DataFrame:
    """A row per image: its most confident error, if any, and how often it was `tested` and `wrong`."""
    frames = [
        pd.DataFrame(
            {
                "image": arrays["names"],
                "truth": arrays["classes"][arrays["truth"]],
                "predicted": arrays["classes"][arrays["predicted"]],
                "margin": arrays["margin"].astype(float).round(4),
                "wrong": arrays["truth"] != arrays["predicted"],
                "path": arrays.get("files", ""),
                "key": [f"{key:016x}" for key in arrays["keys"].tolist()] if "keys" in arrays else "",
            }
        )
        for arrays in trial_arrays(sweep, configuration, _DESCRIBING)
    ]
    if not frames:
        return pd.DataFrame(columns=["image", "truth", "wrong", "tested", "margin"])
    rows = pd.concat(frames, ignore_index=True).sort_values(
        ["wrong", "margin"], ascending=False, kind="stable"
    )
    wrong = rows.groupby(["image", "truth"])["wrong"]  # a test set of its own may repeat a name
    return rows.assign(wrong=wrong.transform("sum"), tested=wrong.transform("size")).drop_duplicates(
        ["image", "truth"]
    )


def only_wrong(wrong: pd.DataFrame, right: pd.DataFrame) -> pd.DataFrame:
    """The images that the first `outcomes` always get wrong and the second always get right."""
    always = wrong[
        (wrong["wrong"] == wrong["tested"]) & wrong["image"].isin(right["image"][right["wrong"] == 0])
    ]
    return always.sort_values(["tested", "margin"], ascending=False, kind="stable")


def always_wrong(sweep: Sweep, errors: pd.DataFrame, configurations: list[int]) -> pd.DataFrame:
    """Those of one configuration's `errors` that it and all these others get wrong whenever they test them."""
    hard = errors[errors["wrong"] == errors["tested"]]
    names = pd.Index(hard["image"].unique())
    remains = np.ones(len(names), bool)
    known: dict[str, tuple[Array, Array]] = {}  # for each split: its truth, and its images' places in `names`
    for configuration in configurations:
        is_tested = np.zeros(len(names), bool)
        for split, trials in sweep.by_split[configuration].items() if remains.any() else ():
            for records in (sweep.evidence.records(run) for trial in trials for run in trial):
                if not (
                    arrays := load_arrays(records, ["predicted", *["names", "truth"] * (split not in known)])
                ):
                    continue
                if split not in known:
                    known[split] = arrays["truth"], names.get_indexer(arrays["names"])
                truth, places = known[split]
                is_tested[places[places >= 0]] = True
                remains[places[(places >= 0) & (truth == arrays["predicted"])]] = False
        remains &= is_tested
    return hard[hard["image"].isin(names[remains])].sort_values(
        ["tested", "margin"], ascending=False, kind="stable"
    )


def pictures(sweep: Sweep, gallery: Gallery, count: int) -> list[Array | None]:
    """(side, side, 3) uint8 for a gallery's first images: from the file if it is unchanged, else a saved thumbnail."""
    settings = sweep.settings.loc[gallery.configuration].to_dict()
    first = next(trial_arrays(sweep, gallery.configuration, ["names", "error_index", "error_thumbnails"]), {})
    names = first["names"][first["error_index"]] if "error_index" in first else ()
    saved = dict(zip(names, first.get("error_thumbnails", ()), strict=True))
    rows = gallery.images[:count].to_dict("records")
    return [saved.get(row["image"]) if (own := _picture(row, settings)) is None else own for row in rows]


@lru_cache(maxsize=1)
def _demo_images(per_class: int) -> dict[str, list[Array]]:
    from lvsgls.data.demo import demo_images

    return demo_images(per_class)


def _picture(row: Mapping[object, str], settings: Mapping[object, object]) -> Array | None:
    from lvsgls.data.sources import Source

    with suppress(LvsglsError, LookupError, ValueError):
        if row["path"]:
            source = Source(row["path"])
        elif row["key"] and settings.get("dataset") == "demo":
            label, _, number = row["image"].rpartition("/")
            source = Source(_demo_images(int(str(settings["dataset.per_class"])))[label][int(number)])
        else:
            return None
        return thumbnail(source, PICTURE_SIDE) if source.digest.startswith(row["key"]) else None
    return None
