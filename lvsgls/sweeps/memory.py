"""Whether a job fits in the memory that this process may use."""

from contextlib import suppress
from pathlib import Path

import psutil

from lvsgls.core.errors import LvsglsError
from lvsgls.studies.budget import Budget


def memory_limit() -> int:
    """The machine's memory, or less inside a container or a SLURM job."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError):
        group = Path("/sys/fs/cgroup", Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip())
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):
                limits.append(int((folder / "memory.max").read_text()))
    return min(limits)


def check_fits(budget: Budget, jobs_at_once: int = 1) -> None:
    """Refuse a job that this machine's memory cannot hold."""
    if budget.memory * jobs_at_once > (limit := memory_limit()):
        need = f"It needs about {budget.memory / 1e9:.1f} GB of memory, and there are {limit / 1e9:.1f} GB"
        if budget.memory > limit:
            raise LvsglsError(f"{need}. {budget.remedy}")
        raise LvsglsError(f"{need} for {jobs_at_once} jobs at once. Lower hydra.launcher.n_jobs.")
