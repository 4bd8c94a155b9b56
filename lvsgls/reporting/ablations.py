"""An ablation: which configurations to compare with which, and their paired differences."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields

import numpy as np
import pandas as pd

from lvsgls.core.arrays import Array
from lvsgls.reporting.axes import describe, group_numbers, ranks, settings_rows
from lvsgls.reporting.intervals import PairedDifference, holm
from lvsgls.reporting.selections import Selection, selected
from lvsgls.reporting.statistics import paired_test
from lvsgls.reporting.sweeps import SIZES, Sweep, as_sweep
from lvsgls.studies.metrics import MetricLike
from lvsgls.studies.naming import GROUPS, Settings, typed

_FEW_CONFIGURATIONS = 12


def ablation(
    results: pd.DataFrame,
    reference: Selection | None = None,
    metric: MetricLike | None = None,
    average: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Each configuration less the most similar one that fits `reference`, on the same data and splits.

    Parameters
    ----------
    results : DataFrame
        From `sweep` or `load_results`.
    reference : str or dict, optional
        The baseline's settings, such as "encoder=mean". By default it is each data set's first configuration,
        a large sweep is reduced to the changes of one setting, and every swept value is compared at least once.
    metric : str or callable, optional
        A metric's name, a numeric column, or a function of (truth, predicted). By default the study's own.
    average : list of str, optional
        Settings to average over.

    Returns
    -------
    DataFrame
        The swept settings; `against`, the baseline's where they differ; `also`, all other settings that differ;
        `difference`; `low` and `high` (95%, for each comparison alone); `p`; `n`; `p_holm` (adjusted over all
        rows); the number of `failed` trials on both sides; and the interval's `basis`: "images", "trials" (the
        corrected t-test) or "none".

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "encoder=mean,glc,gls", "dataset.per_class=8")
    >>> lvsgls.ablation(results)[["encoder", "against", "n"]]
      encoder       against  n
    1     glc  encoder=mean  1
    2     gls  encoder=mean  1
    """
    return ablate(as_sweep(results, metric, average), reference).drop(columns="baseline")


def ablate(sweep: Sweep, reference: Selection | None) -> pd.DataFrame:
    """`ablation` of a grouped sweep. It is indexed by configuration, and `baseline` is the other side's."""
    settings = settings_rows(sweep.settings)
    fits = np.isin(np.arange(len(settings)), selected(settings, reference)) if reference else None
    failed, fixed, rows = sweep.summary["failed"].to_numpy(), unaveraged(sweep, settings), {}
    for own, base in sorted(_pairs(sweep, fits)) if sweep.axes and not sweep.incomparable else ():
        test, basis = paired_test(sweep, own, base)
        mine, theirs = settings[own], settings[base]
        against = {
            name: theirs[name] for name in sweep.axes if name in theirs and theirs[name] != mine.get(name)
        }
        if test.n:
            rows[own, base] = {
                "against": describe(against) or "the same without these settings",
                "also": _other_changes(fixed[own], fixed[base], sweep.axes),
                **asdict(test),
                "failed": failed[own] + failed[base],
                "basis": basis,
                "baseline": base,
            }
    numbers = [field.name for field in fields(PairedDifference)]
    columns = ["against", "also", *numbers, "p_holm", "failed", "basis", "baseline"]
    tests = pd.DataFrame(rows.values(), [own for own, _ in rows], columns)
    tests["p_holm"] = holm(tests["p"])
    return pd.concat([sweep.settings.loc[tests.index, sweep.axes], tests], axis=1)


def unaveraged(sweep: Sweep, settings: list[dict[str, object]]) -> list[dict[str, object]]:
    """Each configuration's settings, but for those that change within its average."""
    if not sweep.averaged:
        return settings
    names = list({name: None for row in settings for name in row})
    changing = sweep.rows.groupby("configuration")[names].nunique(dropna=False) > 1
    return [
        {name: value for name, value in row.items() if not changes[name]}
        for row, changes in zip(settings, changing.to_dict("records"), strict=True)
    ]


def _other_changes(own: Settings, base: Settings, axes: Sequence[str]) -> str:
    """The settings beside the axes that differ: each as `name: baseline's -> own`, or `name=own` if it is new."""
    shown = {*axes, "revision", "data.fingerprint"}
    changes = []
    for name in dict.fromkeys([*own, *base]):
        mine, theirs = (typed(side[name]) if name in side else None for side in (own, base))
        if name in shown or mine == theirs or name.endswith("._target_"):
            continue
        changes.append(f"{name}={mine}" if theirs is None else f"{name}: {theirs} to {mine or 'not used'}")
    return "; ".join(sorted(changes, key=lambda change: change.partition(".")[0] not in GROUPS))


def _pairs(sweep: Sweep, fits: Array | None) -> Iterator[tuple[int, int]]:
    """Configurations with their baselines."""
    codes = np.column_stack([ranks(sweep.settings[name]) for name in sweep.axes])
    varying = [name for name in ("seed", *SIZES) if name in sweep.axes]
    # Sizes are compared only where the reference asks for it, or by `_uncovered`.
    apart = [name for name in varying if fits is None or len(set(ranks(sweep.settings[name])[fits])) > 1]
    settings = sweep.settings.assign(block=sweep.data_sets)
    blocks, pairs = group_numbers(settings, ["block", *apart]), []
    for block in np.unique(blocks):
        members = np.flatnonzero(blocks == block)
        bases = members[:1] if fits is None else members[fits[members]]
        for own in np.setdiff1d(members, bases) if len(bases) else ():
            differs = codes[bases] != codes[own]
            # A setting that applies to only one of the two is no further change.
            changes = (differs & (codes[bases] > 0) & (codes[own] > 0)).sum(axis=1)
            nearest = np.argmin(changes * (len(sweep.axes) + 1) + differs.sum(axis=1))
            if fits is not None or changes[nearest] <= 1 or len(members) <= _FEW_CONFIGURATIONS:
                pairs.append((int(own), int(bases[nearest])))
    yield from pairs
    if fits is None:
        blocks = group_numbers(settings, ["block", *(name for name in varying if name == "seed")])
        for block in np.unique(blocks):
            members = np.flatnonzero(blocks == block)
            yield from _uncovered(codes, members, [pair for pair in pairs if blocks[pair[0]] == block])


def _uncovered(codes: Array, members: Array, pairs: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """For each swept value that no pair changes alone, the nearest pair that does, if there is one."""
    own = codes[members]

    def changes(first: Array, second: Array) -> Array:
        return (first != second) & (first > 0) & (second > 0)

    alone = [pair for pair in pairs if changes(*codes[list(pair)]).sum() == 1]
    for axis in range(codes.shape[1]):
        covered = {codes[side, axis] for pair in alone if changes(*codes[list(pair)])[axis] for side in pair}
        values = np.unique(own[:, axis][own[:, axis] > 0])
        for value in values[1:]:
            if value in covered:
                continue
            earlier = (own[:, axis] > 0) & (own[:, axis] < value)
            options = []
            for member in members[own[:, axis] == value]:
                count = changes(own[earlier], codes[member]).sum(axis=1)
                nearest = np.argmin(
                    count * (codes.shape[1] + 1) + (own[earlier] != codes[member]).sum(axis=1)
                )
                options.append((count[nearest], member, members[earlier][nearest]))
                if count[nearest] == 1:
                    break
            count, member, base = min(options)
            is_listed = any(
                codes[one, axis] == value and changes(codes[one], codes[other])[axis] for one, other in pairs
            )
            if (member, base) not in pairs and (count == 1 or not is_listed):
                pairs.append((member, base))
                yield member, base
