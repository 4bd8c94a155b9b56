"""Sparing the command two imports that scikit-learn makes as it starts, and does not use then.

They would be half of the start-up. Only the `import` statements of that one module are put off: `sys.modules`
never holds a stand-in, so all other code gets the real libraries.
"""

import builtins
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

_IMPORTER = "sklearn.utils.fixes"


class _Pandas:
    """Imports pandas when something in it is first used."""

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module("pandas"), name)


def _import(name: str, space: Any = None, local: Any = None, fromlist: Any = (), level: int = 0) -> Any:
    if name == "pandas" and not (fromlist or level):
        return sys.modules.get(name) or _Pandas()
    if name == "scipy.stats" and not (fromlist or level):
        name = "scipy"  # which imports a subpackage when that is first used
    return builtins.__import__(name, space, local, fromlist, level)


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        own = vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
        super().exec_module(module)
        own["__import__"] = builtins.__import__


class _Finder:
    def find_spec(self, name: str, path: Any = None, _target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == _IMPORTER else None
        if not (spec and type(spec.loader) is SourceFileLoader):
            return None
        spec.loader = _Loader(name, spec.loader.path)
        return spec


def put_off_unused_imports() -> None:
    sys.meta_path.insert(0, _Finder())
