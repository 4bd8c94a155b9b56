"""The main command: a sweep's results as text."""

import sys
from collections.abc import Sequence

from lvsgls.data.listing import counted
from lvsgls.sweeps.api import planned
from lvsgls.sweeps.engine import Need, PlannedSweep


def run(arguments: Sequence[str], config_dir: str | None, is_multirun: bool) -> int:
    """Returns the exit code."""
    with planned(arguments, config_dir=config_dir, is_multirun=is_multirun) as sweep:
        needs = sweep.check()
        if sweep.plan.options.dry_run:
            _list(sweep, needs)
            sweep.check_budgets(needs)
            return 0
        finished, plot = sweep.run(needs), sweep.plan.plot
        from lvsgls.reporting.terminal import summary_text

        summary = summary_text(finished.results, plot.average, plot.metric or None)
        print(f"\n{summary}\n\nResults: {sweep.output / 'results.csv'}")
        for path, name in finished.models.items():
            print(f"Model:   {path}" + f"  ({name})" * (len(needs) > 1))
        if page := sweep.report(finished):
            print(f"Report:  {page}")
    for failure in finished.failures:
        print(f"\n{failure}", file=sys.stderr)
    return int(bool(finished.failures))


def _list(sweep: PlannedSweep, needs: Sequence[Need]) -> None:
    for job, missing, total, budget in needs:
        need = f"{missing} of {total} trials to run, {budget.memory / 1e9:.1f} GB" if budget else "finished"
        print(f"{sweep.names[job]}  [{need}]")
    budgets = [need.budget for need in needs if need.budget]
    memory = max((budget.memory for budget in budgets), default=0)
    disk = sum({key: size for budget in budgets for key, size in budget.cache.items()}.values())
    disk = min(disk, sweep.runner.stages().cap) if sweep.runner.cache else 0
    print(
        f"{counted(len(needs), 'job')}, {len(budgets)} to run. Memory: about {memory / 1e9:.1f} GB. "
        f"Disk: up to {disk / 1e9:.1f} GB of cache. Nothing was run."
    )
