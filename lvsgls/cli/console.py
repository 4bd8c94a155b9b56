"""The `lvsgls` process. These savings suit a process of our own, so callers of `main` do not get them."""

import gc
import os
import sys
from collections.abc import Sequence

from lvsgls.cli.lazy_imports import put_off_unused_imports
from lvsgls.cli.main import main


def _start_on_the_images(arguments: Sequence[str]) -> None:
    """Hash the images that a sweep names. A wrong guess costs only the reading."""
    if not all("=" in each or each in ("-m", "--multirun", "--dry-run") for each in arguments):
        return
    typed = dict(each.lstrip("+").partition("=")[::2] for each in arguments)
    if typed.get("dataset", "demo") == "demo" and not typed.get("dataset.root"):
        return
    from lvsgls.core.paths import expanded
    from lvsgls.data.downloads import data_home
    from lvsgls.data.file_hashes import hash_early

    roots = [expanded(typed[key]) for key in ("dataset.root", "dataset.test_root") if typed.get(key)]
    hash_early(roots or [data_home() / name for name in typed["dataset"].split(",")])


def console() -> int:
    """Run the command line, without the collector passing again and again over what imports create."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as `main` does, but before NumPy is imported here
    gc.set_threshold(100_000)
    put_off_unused_imports()
    _start_on_the_images(sys.argv[1:])
    try:
        return main()
    finally:
        if "torch" not in sys.modules:  # Triton, which it brings, lists what is not collected as leaks
            gc.freeze()  # or the collector passes over everything once more at exit
