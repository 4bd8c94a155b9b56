"""The sweep, for Python and for the command line."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from lvsgls.config.configs import opened
from lvsgls.config.plan import make_plan
from lvsgls.core.errors import LvsglsError
from lvsgls.sweeps.engine import PlannedSweep

if TYPE_CHECKING:
    import pandas as pd


@contextmanager
def planned(
    overrides: Sequence[str],
    settings: Mapping[str, Any] = {},
    config_dir: str | None = None,
    is_multirun: bool = False,
    verbose: bool = True,
) -> Iterator[PlannedSweep]:
    """The sweep that these overrides ask for. Hydra stays open inside the block, for its launchers."""
    with opened(overrides, config_dir) as configs:
        yield PlannedSweep(make_plan(overrides, configs, settings, is_multirun), verbose)


def sweep(
    *overrides: str, config_dir: str | PathLike[str] | None = None, verbose: bool = True, **settings: Any
) -> "pd.DataFrame":  # noqa: UP037 (unquoted, inspect.signature would fail on it)
    """Run a sweep as the command line does, with its checks, cache, resuming and report.

    Parameters
    ----------
    *overrides : str
        The command line's arguments, one in each, such as "encoder.grid=2,4".
    config_dir : path, optional
        A folder with your own experiment/NAME.yaml, as `--config-dir`.
    verbose : bool
        Show what was found in the data, and the progress.
    **settings
        The same settings as Python values, with `__` for the dot: `encoder__grid=[2, 4]`. A list is a sweep, so a
        value that is itself a list is given as a tuple; `channels`, `weights` and `select` take plain lists. A
        descriptor, encoder, classifier or LVS metric may be a function, a class or an instance.

    Returns
    -------
    DataFrame
        What `load_results` gives for the result folder, whose path is `attrs["output"]`. A trial that failed is a
        row with `status` "failed", and a warning. With `dry_run=True`, a row for each job with what it needs.

    Examples
    --------
    >>> def slopes(image, gap=1):
    ...     return np.dstack([image[gap:, gap:] - image[:-gap, gap:], image[gap:, gap:] - image[gap:, :-gap]])
    >>> results = lvsgls.sweep("dataset.per_class=6", descriptor=[slopes, "hog"], descriptor__gap=[1, 3], report=False)
    >>> results[["descriptor", "descriptor.gap", "status"]]
      descriptor  descriptor.gap status
    0        hog            <NA>     ok
    1     slopes               1     ok
    2     slopes               3     ok
    """
    if strangers := [each for each in overrides if not isinstance(each, str)]:
        raise LvsglsError(
            f"An override is a text such as 'encoder=gls', not {strangers[0]!r}. Unpack a list with *."
        )
    words = [word for word in overrides if word not in ("-m", "--multirun")]
    with planned(
        words, settings, fspath(config_dir) if config_dir else None, len(words) < len(overrides), verbose
    ) as work:
        needs = work.check()
        if work.plan.options.dry_run:
            import pandas as pd

            work.check_budgets(needs)
            return pd.DataFrame(
                need.job.settings()
                | {"trials_to_run": need.missing, "memory_gb": need.budget and need.budget.memory / 1e9}
                for need in needs
            )
        finished = work.run(needs)
        if page := work.report(finished):
            work.tell(f"Report: {page}")
    for failure in finished.failures:
        warnings.warn(failure, stacklevel=2)
    finished.results.attrs["output"] = str(work.output)
    return finished.results
