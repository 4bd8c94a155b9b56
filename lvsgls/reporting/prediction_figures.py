"""A report's figures of saved predictions: curves, and a closer look at each data set's best configuration."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.reporting import captions, lettering, prediction_plots as plots
from lvsgls.reporting.curve_plots import KINDS, MOST_CURVES, curves_of, draw_curves
from lvsgls.reporting.exhibits import MOST_DATA_SETS, TALLEST, Exhibit, is_wanted, most_panels, width_for
from lvsgls.reporting.lettering import Entries
from lvsgls.reporting.options import PlotOptions
from lvsgls.reporting.predictions import Predictions, best_predictions
from lvsgls.reporting.sheet import Sheet
from lvsgls.reporting.sweeps import Sweep


def prediction_exhibits(sweep: Sweep, options: PlotOptions, notes: list[str]) -> Iterator[Exhibit]:
    """For each data set, its best configurations' curves, and a closer look at the best."""
    data_sets = sweep.members()
    for number, members in enumerate(data_sets[:MOST_DATA_SETS], 1):
        mark = "Synthetic data" * captions.is_synthetic(sweep.settings.loc[members])
        found: dict[bool, Predictions | None] = {}
        for name in filter(lambda name: is_wanted(name, options), (*KINDS, *_OF_THE_BEST)):
            if name in KINDS:
                try:
                    made = _curves(name, sweep, members, options)
                except LvsglsError as error:  # another data set may have the class
                    notes.append(f"{sweep.data_name(members[0])} has no {KINDS[name].title} curve. {error}")
                    continue
            else:
                if (with_maps := name == "weight_maps") not in found:
                    found[with_maps] = best_predictions(sweep, members, with_maps)
                made = _OF_THE_BEST[name](best, options) if (best := found[with_maps]) else None
            if made:
                sheet, entries, subject, data = made
                text = " ".join([subject, *captions.protocol(sweep, members), *[f"{mark}."] * bool(mark)])
                yield Exhibit(
                    name + f"_{number}" * (len(data_sets) > 1), text, sheet.finish(mark, entries), data
                )


_Made = tuple[Sheet, Entries, str, pd.DataFrame] | None  # the text is the caption's first sentence


def _curves(name: str, sweep: Sweep, members: Array, options: PlotOptions) -> _Made:
    most = min(MOST_CURVES, int(1.7 * (options.height or TALLEST)))  # each takes a line of the legend
    if not (curves := curves_of(KINDS[name], sweep, members, options.positive, most)):
        return None
    width = width_for(options)
    sheet = Sheet(1, 1, width, options.height, min(0.8 * (width - 0.5), 3))
    which = (
        f"for the class {curves.positive}"
        if curves.positive
        else "averaged over the classes, each against the rest"
    )
    best = f" of the best {len(curves.labels)} configurations" * (len(curves.labels) < len(members))
    text = f"{curves.kind.title} curves{best}, {which}. The dotted line is chance."
    return sheet, draw_curves(sheet.axes[0], curves), text, curves.table()


def _confusion(best: Predictions, options: PlotOptions) -> _Made:
    confusion = best.confusion()
    sheet = Sheet(1, 1, options.width or plots.classes_width(len(confusion)), options.height, None)
    plots.draw_confusion(sheet.axes[0], confusion)
    data = confusion.reset_index(names="true class", allow_duplicates=True)
    return sheet, {}, f"Confusion matrix of {best.configuration}, over all trials.", data


def _class_accuracy(best: Predictions, options: PlotOptions) -> _Made:
    accuracy = best.class_accuracy()
    sheet = Sheet(1, 1, options.width or plots.classes_width(len(accuracy)), options.height, 1.6)
    plots.draw_class_accuracy(sheet.axes[0], accuracy)
    spread = ", mean ± sd over trials" * (len(best.trials) > 1)
    return sheet, {}, f"Each class's accuracy with {best.configuration}{spread}.", accuracy


def _weight_maps(best: Predictions, options: PlotOptions) -> _Made:
    channels = best.weight_maps()
    most = max(map(len, channels.values()))
    width = width_for(options, most > 8)
    shown = list(channels.items())[: most_panels(options, width, (1, 0.8))[1]]
    plan = plots.maps_tiling(
        most, width - 0.06, options.height and (options.height - 0.3) / len(shown) - 0.25
    )
    sheet = Sheet(len(shown), 1, width, options.height, plan.size[1])
    for ax, (channel, maps) in zip(sheet.axes, shown, strict=True):
        plots.draw_weight_maps(ax, maps, plan)
        lettering.name(ax, title=f"Channel {channel + 1}" if len(channels) > 1 else "")
    weights = [
        (channel, index + 1, row, column, float(weight))
        for channel, maps in channels.items()
        for (index, row, column), weight in np.ndenumerate(maps)
    ]
    text = f"The leading weight maps of {best.configuration} in the first trial, each scaled to its largest weight."
    return sheet, {}, text, pd.DataFrame(weights, columns=["channel", "map", "row", "column", "weight"])


def _errors(best: Predictions, options: PlotOptions) -> _Made:
    errors, thumbnails = best.errors()
    if errors.empty:
        return None
    width = width_for(options, len(errors) > 6)
    plan = plots.errors_tiling(len(errors), width - 0.06, options.height and options.height - 0.3)
    sheet = Sheet(1, 1, width, options.height, plan.size[1])
    plots.draw_errors(sheet.axes[0], errors, thumbnails, plan)
    text = (
        f"The most confident errors of {best.configuration} in the first trial: true class → predicted class."
    )
    return sheet, {}, text, errors


_OF_THE_BEST: dict[str, Callable[[Predictions, PlotOptions], _Made]] = {
    "confusion": _confusion,
    "class_accuracy": _class_accuracy,
    "weight_maps": _weight_maps,
    "errors": _errors,
}
