import errno
import fcntl
import threading
import time
from unittest.mock import Mock

import pytest
from filelock import FileLock

from lvsgls.storage import locks
from lvsgls.storage.cache import Cache
from lvsgls.studies.records import declare_inputs


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(locks, "_BEAT_SECONDS", 0.02)
    monkeypatch.setattr(locks, "_SILENT_SECONDS", 0.6)


def finishes(work):
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(30)
    return not thread.is_alive()


@pytest.mark.filterwarnings("ignore:.*flock")
def test_another_nodes_marker_on_a_file_system_without_flock_is_passed(tmp_path, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", Mock(side_effect=OSError(errno.ENOSYS, "no flock")))
    cache = Cache(tmp_path)
    cache.folder.mkdir()
    for path in (tmp_path / ".lock", cache._result_path("key").with_suffix(".lock")):
        path.write_text("4321\nanother-node\n")
    assert finishes(lambda: (declare_inputs(tmp_path, {"data": "1"}), cache.remember("key", lambda: 5)))
    assert (tmp_path / "inputs.json").exists()
    assert cache.remember("key", lambda: 6) == 5


def test_a_lock_whose_holder_is_silent_is_passed(tmp_path):
    with FileLock(tmp_path / ".lock"):
        assert finishes(lambda: declare_inputs(tmp_path, {"data": "1"}))
    assert (tmp_path / "inputs.json").exists()


def test_a_slow_holder_keeps_its_lock(tmp_path):
    order = []

    def wait():
        with locks.locked(tmp_path / "lock"):
            order.append("waiter")

    with locks.locked(tmp_path / "lock"):
        (waiter := threading.Thread(target=wait)).start()
        time.sleep(1.5)
        order.append("holder")
    waiter.join()
    assert order == ["holder", "waiter"]


def test_results_are_written_where_locks_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", Mock(side_effect=OSError(errno.ENOLCK, "No locks available")))
    declare_inputs(tmp_path, {"data": "1"})
    assert (tmp_path / "inputs.json").exists()
