"""The `lvsgls` process. These savings suit a process of our own, so callers of `main` do not get them."""

import gc
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from lvsgls.cli.main import main


class _Deferred(ModuleType):
    """Stands in for a module until something in it is used."""

    def __getattr__(self, name: str) -> Any:
        if name == "__file__":  # which tools ask of every module
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def console() -> int:
    """Run the command line, without the collector passing again and again over what imports create."""
    # scikit-learn imports this and uses none of it here. It would be a third of the start-up.
    sys.modules.setdefault("scipy.stats", _Deferred("scipy.stats"))
    gc.set_threshold(100_000)
    try:
        return main()
    finally:
        gc.freeze()  # or it passes over everything once more at exit
