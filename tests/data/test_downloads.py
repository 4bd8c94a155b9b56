import dataclasses
import hashlib
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lvsgls.core.errors import LvsglsError
from lvsgls.data.dataset import DatasetSettings, load_dataset
from lvsgls.data.downloads import PUBLISHED, data_home

CLASSES = {"scene15": ["CALsuburb", "MITcoast", "bedroom"], "caltech101": ["BACKGROUND_Google", "ant"]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(self.server.body)))
        self.end_headers()
        self.wfile.write(self.server.body[: self.server.sent])

    def log_message(self, *_):
        pass


@pytest.fixture(params=CLASSES)
def server(request, tmp_path, write_images, monkeypatch):
    """A server on loopback that stands in for a data set's address, with an archive of its layout."""
    name = request.param
    files = [f"{label}/image_{i:04d}.jpg" for label in CLASSES[name] for i in (1, 2)]
    if name == "scene15":
        write_images(tmp_path / "zip", [*files, "bedroom/Thumbs.db"])
    else:
        write_images(tmp_path / "101_ObjectCategories", [*files, "BACKGROUND_Google/tmp"])
        write_images(tmp_path / "zip", ["__MACOSX/._caltech-101", "caltech-101/Annotations.tar"])
        inner = tmp_path / "zip/caltech-101/101_ObjectCategories"
        shutil.make_archive(inner, "gztar", tmp_path, inner.name)
    shutil.make_archive(tmp_path / "archive", "zip", tmp_path / "zip")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.name, server.requests, server.status, server.sent = name, 0, 200, None
        server.body = (tmp_path / "archive.zip").read_bytes()
        algorithm = PUBLISHED[name].checksum.partition(":")[0]
        local = dataclasses.replace(
            PUBLISHED[name],
            url=f"http://127.0.0.1:{server.server_port}/archive.zip",
            checksum=f"{algorithm}:{hashlib.new(algorithm, server.body).hexdigest()}",
        )
        monkeypatch.setitem(PUBLISHED, name, local)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def kept():
    return [path.name for path in data_home().iterdir() if path.suffix != ".lock"]


def test_a_data_set_is_downloaded_once(server, write_images):
    write_images(data_home(), [f".{server.name}.partial/zip/left_by_a_kill/a.jpg"])
    (data_home() / server.name).mkdir()
    first, second = (load_dataset(DatasetSettings(server.name)) for _ in range(2))
    assert first.classes == CLASSES[server.name] and first.summary == second.summary
    assert first.summary["unread"] == 0
    assert f"has {len(first)} of the {PUBLISHED[server.name].images:,} images" in first.summary["notes"][0]
    assert server.requests == 1 and kept() == [server.name]


@pytest.mark.parametrize("fault", [{"body": b"<html>Sign in</html>"}, {"sent": 100}, {"status": 404}])
def test_a_bad_download_leaves_nothing_and_the_steps_by_hand_work(server, fault):
    archive = server.body
    vars(server).update(fault)
    with pytest.raises(LvsglsError, match=r"(?s)checksum.*by hand.*Download http") as error:
        load_dataset(DatasetSettings(server.name))
    assert kept() == []
    assert str(data_home() / "archive.zip") in str(error.value)
    (data_home() / "archive.zip").write_bytes(archive)
    assert load_dataset(DatasetSettings(server.name)).classes == CLASSES[server.name]
    assert server.requests == 1


def test_a_damaged_archive_that_was_saved_by_hand_is_named(server):
    server.status = 404
    data_home().mkdir(exist_ok=True)
    (data_home() / "archive.zip").write_bytes(server.body[:100])
    with pytest.raises(LvsglsError, match=r"archive\.zip is cut short"):
        load_dataset(DatasetSettings(server.name))
    assert kept() == ["archive.zip"]


def test_two_processes_share_one_download(server):
    script = f"""
from lvsgls.data.downloads import PUBLISHED, Published, fetch
PUBLISHED[{server.name!r}] = {PUBLISHED[server.name]!r}
print(len(list(fetch({server.name!r}).glob("*/*.jpg"))))
"""
    both = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) for _ in range(2)]
    assert [int(process.communicate()[0]) for process in both] == [2 * len(CLASSES[server.name])] * 2
    assert server.requests == 1


def test_a_data_folder_that_cannot_be_written_is_named(server, tmp_path, monkeypatch):
    monkeypatch.setenv("LVSGLS_DATA", str(tmp_path / "archive.zip" / "data"))
    with pytest.raises(LvsglsError, match="Set LVSGLS_DATA"):
        load_dataset(DatasetSettings(server.name))
