"""A planned sweep: check it, run what is missing, and collect the results."""

import errno
import os
import shlex
import sys
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lvsgls.config.plan import Plan
from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import threads
from lvsgls.core.paths import expanded
from lvsgls.data.listing import counted
from lvsgls.data.overview import overview
from lvsgls.reporting.options import check_plot_options
from lvsgls.reporting.output import check_output
from lvsgls.storage.files import clear_partials
from lvsgls.studies.budget import Budget
from lvsgls.studies.job import Job
from lvsgls.studies.metrics import HEADLINES
from lvsgls.studies.naming import configuration_names
from lvsgls.studies.records import Record, declare_inputs, read_records
from lvsgls.sweeps.execution import Execution
from lvsgls.sweeps.runner import Runner

if TYPE_CHECKING:
    import pandas as pd


class Need(NamedTuple):
    """What is left of a job."""

    job: Job
    missing: int  # trials, or folds of them
    total: int
    budget: Budget | None  # None once it is finished


@dataclass
class Finished:
    """A sweep's end."""

    results: pd.DataFrame
    models: dict[Path, str] = field(default_factory=dict)  # with the name of each one's configuration
    failures: list[str] = field(default_factory=list)  # a paragraph for each cause


class PlannedSweep:
    """Call `check`, then `run` and `report`."""

    def __init__(self, plan: Plan, verbose: bool = True) -> None:
        self.plan, self.verbose, options = plan, verbose, plan.options
        fresh = f"outputs/{datetime.now():%Y-%m-%d_%H-%M-%S}_{uuid.uuid4().hex[:4]}"
        self.output = expanded(options.output or fresh)
        if self.output.exists() and not self.output.is_dir():
            raise LvsglsError(f"output={self.output} is a file, and must be a folder.")
        self.runner = Runner(self.output.absolute(), options.cache, options.save_model, verbose)
        self.execution = Execution(plan, self.runner, self.tell)
        self.names = dict(
            zip(plan.jobs, configuration_names([job.settings() for job in plan.jobs]), strict=True)
        )

    def tell(self, line: str) -> None:
        if self.verbose:
            print(line, file=sys.stderr, flush=True)

    def check(self) -> list[Need]:
        """Refuse whatever can be seen to be wrong. All invalid jobs are named in one error, and nothing is written."""
        needs, faults, shown = [], dict[str, list[str]](), set[object]()
        with threads(self.plan.options.threads):
            for job in self.plan.jobs:
                try:
                    dataset = self.runner.dataset(job)
                    data = dataset.identity, job.dataset.train, job.dataset.test, job.dataset.folds
                    if data not in shown:
                        shown.add(data)
                        self._tell_once(overview(dataset, job.dataset), shown)
                    budget = None if self.runner.is_finished(job) else self.runner.budget(job)
                    if budget and not self.plan.options.dry_run:  # a dry run first lists the jobs
                        self.execution.check_budget(budget)
                    needs.append(
                        Need(job, len(self.runner.missing(job)), len(self.runner.records(job)), budget)
                    )
                except LvsglsError as error:
                    faults.setdefault(str(error), []).append(self.names[job])
        if faults:
            raise LvsglsError("\n".join(self._fault(message, names) for message, names in faults.items()))
        self._check_output()
        self._check_plot()
        return needs

    def _tell_once(self, text: str, shown: set[object]) -> None:
        """Of a second overview of the same images, only the lines that differ."""
        lines = text.splitlines()
        if fresh := [line for line in lines if (lines[0], line) not in shown]:
            self.tell("\n".join(fresh))
        shown.update((lines[0], line) for line in lines)

    def _fault(self, message: str, names: Sequence[str]) -> str:
        if len(names) == len(self.plan.jobs):
            return message
        return f"{message}\n  in {names[0]}" + f" and {len(names) - 1} more" * (len(names) > 1)

    def _check_output(self) -> None:
        """A result folder is passed over when images are listed, so it must not be one that holds them."""
        output = self.output.resolve()
        for job in {job.dataset: job for job in self.plan.jobs}.values():
            roots = filter(None, (job.dataset.root, job.dataset.test_root))
            if any(output.is_relative_to(Path(root).resolve()) for root in roots):
                paths = (source.path or "" for source in self.runner.dataset(job).sources)
                if any(path.startswith(f"{output}{os.sep}") for path in paths):
                    raise LvsglsError(
                        f"output={self.output} holds images of the data set. Name a new folder."
                    )
        check_output(self.output, self.plan.options.report)

    def _check_plot(self) -> None:
        plan = self.plan
        rows = [job.settings() for job in plan.jobs]
        if plan.typed_plot_keys:  # the report also has the folder's earlier rows
            rows += [record.settings for record in read_records(self.output)[0]]
        columns = {name for job in plan.jobs for name in self.runner.dataset(job).columns}
        plan.plot = check_plot_options(plan.plot, rows, plan.typed_plot_keys, data_columns=columns)

    def check_budgets(self, needs: Sequence[Need]) -> None:
        for budget in filter(None, (need.budget for need in needs)):
            self.execution.check_budget(budget)

    def run(self, needs: Sequence[Need]) -> Finished:
        """Run what `check` found missing. On Ctrl-C, what is finished is collected first."""
        inputs = {
            key: value
            for job in self.plan.jobs
            for key, value in job.inputs(self.runner.dataset(job)).items()
        }
        place = shlex.quote(str(self.output))
        try:
            declare_inputs(self.output, inputs)
            clear_partials(self.output)
            with threads(self.plan.options.threads):
                errors = self._execute(needs)
        except KeyboardInterrupt:
            self._collect()
            self.tell(f"\nInterrupted. To resume, run it again with output={place}")
            raise
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EROFS) and not os.access(self.output, os.W_OK):
                raise LvsglsError(f"Cannot write to {place}: {error.strerror}. Set output=FOLDER.") from error
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise LvsglsError(
                f"{error.strerror}. To resume, make room and run it again with output={place}"
            ) from error
        paths = {job: self.runner.model_path(job) for job in self.plan.jobs}
        models = {
            self.output / "models" / path.name: self.names[job]
            for job, path in paths.items()
            if path and path.exists()
        }
        return Finished(self._collect(), models, self._failed_trials() + list(dict.fromkeys(errors)))

    def _collect(self) -> pd.DataFrame:
        from lvsgls.reporting.results import write_results

        return write_results(self.output)

    def report(self, finished: Finished) -> Path | None:
        """Write the figures, the tables and the page, if they are wanted."""
        if not (self.plan.options.report and len(finished.results)):
            return None
        from lvsgls.reporting.report import write_report

        with threads(self.plan.options.threads):
            return write_report([self.output], self.output, self.plan.plot)

    def _execute(self, needs: Sequence[Need]) -> list[str]:
        total, done = sum(need.missing for need in needs), 0
        if kept := sum(need.total for need in needs) - total:
            self.tell(f"{counted(kept, 'finished trial')} found in {self.output}; {total} to run.")
        elif not self.plan.options.output:
            self.tell(f"Writing to {self.output}")
        if once := sum(self.runner.trials(job) < job.trials for job in self.plan.jobs):
            self.tell(f"Every trial would be the same in {counted(once, 'configuration')}, so one is run.")

        def announce(job: Job, record: Record) -> None:
            nonlocal done
            done += 1
            metric = HEADLINES[job.study.name]
            outcome = f"{metric} {record.metrics[metric]:.2f}" if record.status == "ok" else "failed"
            self.tell(
                f"[{done}/{total}] {self._trial_name(job, record)}: {outcome} ({record.times['total']:.1f} s)"
            )

        errors = self.execution.run({need.job: need.budget for need in needs if need.budget}, announce)
        return [f"Error: {self.names[job]}: {message}" for job, message in errors]

    def _trial_name(self, job: Job, record: Record) -> str:
        return f"{self.names[job]} trial {record.trial}" + f" fold {record.fold}" * (record.fold is not None)

    def _failed_trials(self) -> list[str]:
        failures: dict[str, list[str]] = {}
        for job in self.plan.jobs:
            for record in self.runner.missing(job):
                failures.setdefault(record.error or "The job ended without a result.", []).append(
                    self._trial_name(job, record)
                )
        return [
            "\n  in ".join([f"{counted(len(trials), 'trial')} failed: {cause}", *trials])
            for cause, trials in failures.items()
        ]
