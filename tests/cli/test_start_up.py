import os
import subprocess
import sys
from pathlib import Path

import lvsgls
from lvsgls.core.digests import digest
from lvsgls.data import file_hashes
from tests.pictures import write_folder

PROGRAM = """
import sys
loaded_by_then = []
def watch(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".png"):
        loaded_by_then.append("sklearn" in sys.modules)
sys.addaudithook(watch)
from lvsgls.cli.console import console
sys.argv[1:] = "dataset.root=pictures descriptor=hog encoder=mean dry_run=true".split()
assert console() == 0
assert not loaded_by_then[0]
assert not {"pandas", "scipy.stats"} & sys.modules.keys()

from sklearn.utils import fixes
assert fixes.scipy.stats.norm.cdf(0) == 0.5
import pandas, scipy.stats
assert type(scipy.stats) is type(pandas) is type(sys)
assert not hasattr(fixes, "pd") or fixes.pd.DataFrame is pandas.DataFrame
"""


def test_the_command_reads_images_first_and_leaves_the_libraries_whole(tmp_path):
    write_folder(tmp_path / "pictures", each=4)
    environment = os.environ | {"PYTHONPATH": str(Path(lvsgls.__file__).parents[1])}
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, check=True)


def test_an_early_digest_is_used_unless_its_file_has_changed(tmp_path, monkeypatch):
    same, changed = (tmp_path.resolve() / name for name in ("same.png", "changed.png"))
    for path in (same, changed):
        path.write_bytes(b"old")
    file_hashes.hash_early([tmp_path]).join()
    changed.write_bytes(b"newer")
    assert file_hashes.hash_file(str(changed))[0] == digest(b"newer")
    monkeypatch.setattr(file_hashes, "_hashed", None)
    assert file_hashes.hash_file(str(same))[0] == digest(b"old")


def test_a_missing_folder_is_left_for_the_sweep_to_report(tmp_path, capsys):
    file_hashes.hash_early([tmp_path / "nowhere"]).join()
    assert capsys.readouterr().err == ""
