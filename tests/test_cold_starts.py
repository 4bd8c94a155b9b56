import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from numba.core.caching import IndexDataCacheFile

import lvsgls

PROGRAM = """
import numpy, lvsgls
from lvsgls.descriptors.smoothing import smooth
from lvsgls.storage.cache import Cache
print(lvsgls.__file__, Cache().remember("key", lambda: round(float(smooth(numpy.ones((3, 3), "f"), 1.0).sum()))))
"""


@pytest.mark.parametrize("is_writable", [True, False])
def test_two_cold_starts_at_once_run_even_if_no_folder_can_be_written(tmp_path, is_writable):
    package = tmp_path / "lvsgls"
    shutil.copytree(Path(lvsgls.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    if not is_writable:  # files in the folders' places stop root too, as permissions would not
        for path in [
            tmp_path / "home",
            *(init.parent / "__pycache__" for init in package.rglob("__init__.py")),
        ]:
            path.touch()
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}
    starts = [
        subprocess.Popen(
            [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
        )
        for _ in range(2)
    ]
    assert [start.communicate()[0].strip() for start in starts] == [f"{package / '__init__.py'} 9"] * 2
    assert bool(list(package.rglob("*.nbi"))) == is_writable


def test_a_failed_write_does_not_leave_old_machine_code_in_use(tmp_path, monkeypatch):
    def add(number):
        path = tmp_path / "edited.py"
        path.write_text(f"from lvsgls.core.jit import kernel\n@kernel\ndef add(x): return x + {number}\n")
        return runpy.run_path(str(path), run_name="__main__")["add"](1)

    assert add(1) == 2
    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, "_save_data", Mock(side_effect=OSError("No space left on device")))
        assert add(100) == 101
    assert add(100) == 101
