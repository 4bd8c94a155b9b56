"""Whether a job fits in the memory that this process may use."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from lvsgls.core.errors import LvsglsError
from lvsgls.studies.budget import Budget


def memory_limit(root: Path = Path("/")) -> int:
    """The machine's memory, or less inside a container or a SLURM job."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError):
        for file in _limit_files(root):
            with suppress(OSError, ValueError):
                limits.append(int(file.read_text()))
    return min(limits)


def _limit_files(root: Path) -> Iterator[Path]:
    """Of this process's cgroup and of each above it. A container sees its own at the top."""
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controllers, place = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            name = "memory.limit_in_bytes" if controllers else "memory.max"  # versions 1 and 2
            group = Path(place.lstrip("/"))
            yield from (
                root / "sys/fs/cgroup" / controllers / each / name for each in (group, *group.parents)
            )


def check_fits(budget: Budget, jobs_at_once: int = 1, remedy: str = "") -> None:
    """Refuse a job that this machine's memory cannot hold. `remedy` says how to run fewer at once."""
    if budget.memory * jobs_at_once > (limit := memory_limit()):
        need = f"It needs about {budget.memory / 1e9:.1f} GB of memory, and there are {limit / 1e9:.1f} GB"
        if budget.memory > limit:
            raise LvsglsError(f"{need}. {budget.remedy}")
        raise LvsglsError(f"{need} for {jobs_at_once} jobs at once. {remedy}")
