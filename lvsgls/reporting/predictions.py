"""What one configuration predicted and learned, from the arrays saved with its trials."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.reporting.results import load_details
from lvsgls.reporting.sweeps import Sweep, as_sweep

_MAPS = "weight_maps."
_MOST_SEARCHED = 20


@dataclass(frozen=True)
class Predictions:
    """The saved arrays of one configuration, a dictionary per trial."""

    configuration: str
    trials: list[dict[str, Array]]

    @property
    def classes(self) -> list[str]:
        return self.trials[0]["classes"].tolist()

    @cached_property
    def counts(self) -> Array:
        """Test images by trial, true class and predicted class."""
        size = len(self.classes)
        cells = [trial["truth"].astype(int) * size + trial["predicted"] for trial in self.trials]
        return np.stack([np.bincount(cell, minlength=size**2).reshape(size, size) for cell in cells])

    def confusion(self) -> pd.DataFrame:
        """Percent of each true class (row) given each class (column), over all trials."""
        counts = pd.DataFrame(self.counts.sum(axis=0), self.classes, self.classes)
        return counts.div(counts.sum(axis=1), axis=0) * 100

    def class_accuracy(self) -> pd.DataFrame:
        """Each class's `mean` and `sd` over trials, in percent, the worst first."""
        right, tested = pd.DataFrame(self.counts.diagonal(axis1=1, axis2=2)), self.counts.sum(axis=2)
        percent = right / tested * 100
        table = pd.DataFrame({"class": self.classes, "mean": percent.mean(), "sd": percent.std()})
        return table.assign(n=percent.count()).sort_values("mean", kind="stable")

    def weight_maps(self) -> dict[int, Array]:
        """The first trial's (maps, rows, cols) array for each channel that has maps over several regions."""
        return {
            int(name.removeprefix(_MAPS)): maps
            for name, maps in self.trials[0].items()
            if name.startswith(_MAPS) and len(maps) and maps[0].size > 1
        }

    def errors(self) -> tuple[pd.DataFrame, Array]:
        """The first trial's most confident errors, worst first, and their (k, 96, 96, 3) thumbnails."""
        trial = self.trials[0]
        index = trial.get("error_index", np.zeros(0, int))
        table = {
            "image": trial["names"][index],
            "true": trial["classes"][trial["truth"][index]],
            "predicted": trial["classes"][trial["predicted"][index]],
            "margin": trial["margin"][index],
        }
        return pd.DataFrame(table), trial.get("error_thumbnails", np.zeros((0, 96, 96, 3), np.uint8))


def best_predictions(sweep: Sweep, data_set: int, with_maps: bool = False) -> Predictions | None:
    """Those of the most accurate configuration that saved any; `with_maps`, that learned weight maps."""
    eligible = sweep.data_sets == data_set
    if with_maps and len(mapped := sweep.settings.filter(regex=r"encoder\.maps$").columns):
        eligible &= sweep.settings[mapped].notna().any(axis=1).to_numpy()
    for configuration in sweep.summary["mean"][eligible].nlargest(_MOST_SEARCHED).index:
        rows = sweep.rows[sweep.rows["configuration"] == configuration]
        found = Predictions(
            sweep.describe(configuration), list(load_details(rows[:1] if with_maps else rows))
        )
        if found.trials and (not with_maps or found.weight_maps()):
            return found
    return None


def predictions_of(results: pd.DataFrame, with_maps: bool = False) -> Predictions:
    """`best_predictions` of results on one data set."""
    sweep = as_sweep(results, "accuracy")
    if sweep.data_sets.any():
        raise LvsglsError("These results cover several data sets. Pass the rows of one.")
    if found := best_predictions(sweep, 0, with_maps):
        return found
    wanted = "weight maps" if with_maps else "predictions"
    raise LvsglsError(f"These results have no saved {wanted}. A run keeps them under its jobs/ folder.")
