"""The main command: plan a sweep, check it, run what is missing, and show the results."""

import errno
import os
import sys
import uuid
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from omegaconf import OmegaConf

from lvsgls.cli.configs import Configs, opened
from lvsgls.cli.launch import jobs_at_once, launch, launcher_kind
from lvsgls.cli.plan import Plan, make_plan
from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import threads
from lvsgls.core.paths import expanded
from lvsgls.data.listing import counted
from lvsgls.reporting.results import write_results
from lvsgls.reporting.tables import summary_text
from lvsgls.studies.budget import Budget, check_fits
from lvsgls.studies.job import Job, telling_apart
from lvsgls.studies.records import Record, declare_inputs
from lvsgls.studies.runner import Runner
from lvsgls.studies.sharing import SharedPasses


def _is_hydras(argument: str) -> bool:
    return argument.lstrip("+~").startswith(("hydra.", "hydra/"))


def run(arguments: Sequence[str], config_dir: str | None, shows_config: bool) -> int:
    """Returns the exit code."""
    with opened(list(filter(_is_hydras, arguments)), config_dir) as configs:
        plan = make_plan([argument for argument in arguments if not _is_hydras(argument)], configs)
        if shows_config:
            print("---\n".join(OmegaConf.to_yaml(job.settings()) for job in plan.jobs), end="")
            return 0
        with threads(plan.options.threads):
            return _Sweep(plan, configs).run()


class _Sweep:
    def __init__(self, plan: Plan, configs: Configs) -> None:
        self.plan, self.configs, options = plan, configs, plan.options
        fresh = f"outputs/{datetime.now():%Y-%m-%d_%H-%M-%S}_{uuid.uuid4().hex[:4]}"
        self.output = expanded(options.output or fresh)
        if self.output.exists() and not self.output.is_dir():
            raise LvsglsError(f"output={self.output} is a file, and must be a folder.")
        self.runner = Runner(self.output.absolute(), options.cache, options.save_model, shows_progress=True)
        self.names = dict(zip(map(id, plan.jobs), telling_apart(plan.jobs), strict=True))

    def run(self) -> int:
        budgets = self._checked_budgets()
        self._check_output()
        if self.plan.options.dry_run:
            self._list(budgets)
            return 0
        inputs = {
            key: value
            for job in self.plan.jobs
            for key, value in job.inputs(self.runner.dataset(job)).items()
        }
        try:
            declare_inputs(self.output, inputs)
            errors = self._execute([job for job in self.plan.jobs if id(job) in budgets])
        except KeyboardInterrupt:
            write_results(self.output)
            print(f"\nInterrupted. To resume, run it again with output={self.output}", file=sys.stderr)
            return 130
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise LvsglsError(
                f"{error.strerror}. To resume, make room and run it again with output={self.output}"
            ) from error
        self._show()
        return self._list_failures(errors)

    def _check_output(self) -> None:
        """A result folder is passed over when images are listed, so it must not be one that holds them."""
        output = self.output.resolve()
        for job in {job.dataset: job for job in self.plan.jobs}.values():
            if job.dataset.root and output.is_relative_to(Path(job.dataset.root).resolve()):
                paths = (source.path or "" for source in self.runner.dataset(job).sources)
                if any(path.startswith(f"{output}{os.sep}") for path in paths):
                    raise LvsglsError(
                        f"output={self.output} holds images of the data set. Name a new folder."
                    )

    def _checked_budgets(self) -> dict[int, Budget]:
        """The unfinished jobs' needs. All invalid jobs are named in one error."""
        budgets, faults = {}, dict[str, list[str]]()
        for job in self.plan.jobs:
            try:
                if not self.runner.is_finished(job):
                    budgets[id(job)] = self.runner.budget(job)
                    if launcher_kind(self.plan.config) != "cluster" and not self.plan.options.dry_run:
                        check_fits(budgets[id(job)], jobs_at_once(self.plan.config, len(self.plan.jobs)))
            except LvsglsError as error:
                faults.setdefault(str(error), []).append(self.names[id(job)])
        if faults:
            raise LvsglsError("\n".join(self._fault(message, names) for message, names in faults.items()))
        return budgets

    def _fault(self, message: str, names: Sequence[str]) -> str:
        if len(names) == len(self.plan.jobs):
            return message
        return f"{message}\n  in {names[0]}" + f" and {len(names) - 1} more" * (len(names) > 1)

    def _list(self, budgets: dict[int, Budget]) -> None:
        for job in self.plan.jobs:
            budget, missing = budgets.get(id(job)), len(self.runner.missing_trials(job))
            need = (
                f"{missing} of {job.trials} trials to run, {budget.memory / 1e9:.1f} GB"
                if budget
                else "finished"
            )
            print(f"{self.names[id(job)]}  [{need}]")
        memory = max((budget.memory for budget in budgets.values()), default=0)
        disk = sum({key: size for budget in budgets.values() for key, size in budget.cache.items()}.values())
        disk = min(disk, self.runner.stages().cap) if self.runner.cache else 0
        print(
            f"{counted(len(self.plan.jobs), 'job')}, {len(budgets)} to run. Memory: about {memory / 1e9:.1f} GB. "
            f"Disk: up to {disk / 1e9:.1f} GB of cache. Nothing was run."
        )
        for budget in budgets.values():
            if launcher_kind(self.plan.config) != "cluster":
                check_fits(budget)

    def _execute(self, jobs: list[Job]) -> list[str]:
        total, done = sum(len(self.runner.missing_trials(job)) for job in jobs), 0
        if kept := sum(job.trials for job in self.plan.jobs) - total:
            print(
                f"{counted(kept, 'finished trial')} found in {self.output}; {total} to run.", file=sys.stderr
            )
        elif not self.plan.options.output:
            print(f"Writing to {self.output}", file=sys.stderr)
        kind = launcher_kind(self.plan.config)
        passes = SharedPasses(self.runner, [] if kind == "cluster" else jobs)

        def announce(record: Record) -> None:
            nonlocal done
            done += 1
            metric = record.settings["study"]
            outcome = f"{metric} {record.metrics[metric]:.2f}" if record.status == "ok" else "failed"
            line = f"[{done}/{total}] {self.names[id(job)]} trial {record.trial}: {outcome}"
            print(f"{line} ({record.times['total']:.1f} s)", file=sys.stderr)

        errors = []
        for job in jobs:
            passes.prepare(job)
            if kind == "serial":
                try:
                    self.runner.run(job, announce)
                except LvsglsError as error:
                    errors.append(f"{self.names[id(job)]}: {error}")
        return launch(self.plan, jobs, self.runner, self.configs) if jobs and kind != "serial" else errors

    def _show(self) -> None:
        results = write_results(self.output)
        print(f"\n{summary_text(results, self.plan.plot.average)}\n\nResults: {self.output / 'results.csv'}")
        for job in self.plan.jobs:
            if (path := self.runner.model_path(job)) and path.exists():
                which = f"  ({self.names[id(job)]})" * (len(self.plan.jobs) > 1)
                print(f"Model:   {self.output / path.relative_to(self.runner.output)}{which}")
        if self.plan.options.report and len(results):
            from lvsgls.reporting.report import write_report

            print(f"Report:  {write_report([self.output], self.output, self.plan.plot)}")

    def _list_failures(self, errors: list[str]) -> int:
        failures: dict[str, list[str]] = {}
        for job in self.plan.jobs:
            for record in self.runner.records(job):
                if record.status != "ok":
                    cause = record.error or "The job ended without a result."
                    failures.setdefault(cause, []).append(f"{self.names[id(job)]} trial {record.trial}")
        for cause, trials in failures.items():
            print(
                f"\n{counted(len(trials), 'trial')} failed: {cause}", *trials, sep="\n  in ", file=sys.stderr
            )
        for error in dict.fromkeys(errors):
            print(f"\nError: {error}", file=sys.stderr)
        return int(bool(failures or errors))
