import psutil
import pytest

from lvsgls.sweeps.memory import memory_limit

UNLIMITED = "9223372036854771712"


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": "5000"}, 5000),
        ("4:memory:/slurm/job:7\n0::/", {"memory/slurm/job:7/memory.limit_in_bytes": "6000"}, 6000),
        (
            "5:cpu:/other\n4:memory:/a/b",
            {"memory/a/b/memory.limit_in_bytes": UNLIMITED, "memory/a/memory.limit_in_bytes": "7000"},
            7000,
        ),
        ("4:memory:/docker/unseen", {"memory/memory.limit_in_bytes": "8000"}, 8000),
        ("4:memory:/", {"memory/memory.limit_in_bytes": UNLIMITED}, None),
    ],
)
def test_the_least_limit_of_either_cgroup_version_counts(tmp_path, groups, files, limit):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": groups}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert memory_limit(tmp_path) == (limit or psutil.virtual_memory().total)


def test_a_system_without_cgroups_has_all_its_memory(tmp_path):
    assert memory_limit(tmp_path) == psutil.virtual_memory().total
