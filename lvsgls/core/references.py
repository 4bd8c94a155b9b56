"""Users' code, named as file.py:name or module:name. A file is run again if it or its data was edited."""

import importlib
import importlib.util
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from lvsgls.core.data_files import has_old_data, watching
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.core.paths import expanded
from lvsgls.core.sources import Sources, imported_sources, is_installed


class _Run(NamedTuple):
    """One of the user's files, as this process last ran it."""

    root: Path  # the folder that its imports start from
    sources: Sources
    module: ModuleType


_loading = threading.RLock()
_runs: dict[Path, _Run] = {}
_versions: Sources = {}  # of each file, as it was when last run
_origins: dict[int, tuple[Any, Sources]] = {}  # by id; holding the object keeps its id from being reused


def is_reference(value: object) -> bool:
    return isinstance(value, str) and ":" in value


def _file(place: str) -> Path | None:
    files = (expanded(place), Path(f"{place}.py"))
    return next((path.resolve() for path in files if path.is_file()), None)


def anchored(reference: str) -> str:
    """The reference with its file's absolute path, so that it holds in any folder."""
    place, _, name = reference.rpartition(":")
    return f"{file}:{name}" if (file := _file(place)) else reference


def from_dotted(target: str) -> str:
    """Hydra's `_target_: package.module.Name` as a reference."""
    return target if is_reference(target) else ":".join(target.rsplit(".", 1))


def load(reference: str) -> Any:
    """The function, class or other object that a reference names, from its files as they are now."""
    place, _, name = reference.rpartition(":")
    if not place or not all(step.isidentifier() for step in name.split(".")):
        raise LvsglsError(f"{reference} must have the form my_file.py:my_function or module:name.")
    try:
        with _loading:
            module, sources = _module(place)
    except LvsglsError as error:
        raise LvsglsError(f"Cannot load {reference}: {error}") from error
    except (Exception, SystemExit) as error:
        raise LvsglsError(f"Cannot load {place}: {type(error).__name__}: {error}") from error
    try:
        found = reduce(getattr, name.split("."), module)
    except AttributeError:
        names = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise LvsglsError(f"{place} has no function {name}. {unknown_choice('name', name, names)}") from None
    if sources and not is_library_code(found):
        _origins[id(found)] = found, sources
    return found


def sources_of(code: object) -> Sources | None:
    """The user's files as they were when `load` gave this object; None for any other object."""
    return _origins[id(code)][1] if id(code) in _origins else None


def readers_of(*code: object) -> list[Path | str]:
    """The source files of this code, or else its modules: what `watching` files its data under."""
    return [reader for each in code for reader in sources_of(each) or [getattr(each, "__module__", "")]]


def is_library_code(code: object) -> bool:
    """Whether a module, class or function is that of Python or of an installed library."""
    if not (isinstance(code, ModuleType) or hasattr(code, "__qualname__")):
        return False
    name = code.__name__ if isinstance(code, ModuleType) else getattr(code, "__module__", None) or ""
    if name in sys.builtin_module_names:
        return True
    file = getattr(sys.modules.get(name), "__file__", None)
    return name != "__main__" and isinstance(file, str) and is_installed(file)


def _module(place: str) -> tuple[ModuleType, Sources]:
    if place.startswith("lvsgls."):
        return importlib.import_module(place), {}
    if file := _file(place):
        return _current(file, file.parent, None)
    if place.endswith(".py") or not place.replace(".", "_").isidentifier():
        raise LvsglsError(f"there is no file or module {place}.")
    top = place.partition(".")[0]
    if top == "__main__":
        return sys.modules[top], {}
    if Path(top).is_dir() and str(Path.cwd()) not in sys.path:  # as `python -m` would find it
        sys.path.append(str(Path.cwd()))
    if not (spec := importlib.util.find_spec(top) and importlib.util.find_spec(place)):
        raise LvsglsError(f"there is no file or module {place}.")
    if not (spec.origin and spec.origin.endswith(".py")) or is_installed(spec.origin):
        return importlib.import_module(place), {}
    source = Path(spec.origin).resolve()
    return _current(source, source.parents[place.count(".") + (source.stem == "__init__")], place)


def _current(file: Path, root: Path, name: str | None) -> tuple[ModuleType, Sources]:
    sources = imported_sources(file, root)
    for path in filter(has_old_data, sources):  # its modules may hold what they read
        _versions[path] = ""
        for stale in [other for other, run in _runs.items() if path in run.sources]:
            del _runs[stale]
    if file not in _runs or _runs[file].sources != sources:
        _check_neighbours(root, sources)
        _forget(sources)
        if str(root) not in sys.path:  # as when Python runs it, it may import its neighbours
            sys.path.append(str(root))
        importlib.invalidate_caches()
        with watching(sources):
            module = importlib.import_module(name) if name else _executed(file)
        sources = imported_sources(file, root) | sources  # it may have added to the path
        _runs[file] = _Run(root, dict(sorted(sources.items())), module)
        _versions.update(sources)
    return _runs[file].module, _runs[file].sources


def _executed(file: Path) -> ModuleType:
    """Under its own name if that leads to it, for pickle and Numba's cache import it so."""
    spec = None
    with suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(file.stem) if file.stem.isidentifier() else None
    is_own = spec and spec.origin and Path(spec.origin).resolve() == file
    if is_own and file.stem in sys.modules:  # the user imported it, and `_forget` found it unchanged
        return sys.modules[file.stem]
    module = ModuleType(file.stem if is_own else f"user_{digest_values(str(file))[:8]}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    try:
        exec(compile(file.read_bytes(), str(file), "exec"), vars(module))
    except BaseException:
        del sys.modules[module.__name__]
        raise
    return module


def _loaded_files() -> Mapping[str, Path]:
    files = {
        name: getattr(module, "__dict__", {}).get("__file__") for name, module in sys.modules.copy().items()
    }
    return {name: Path(file) for name, file in files.items() if isinstance(file, str) and name != "__main__"}


def _forget(sources: Sources) -> None:
    """Make Python import these files afresh, if any of them may have been edited since it did."""
    import psutil

    def may_be_stale(path: Path) -> bool:
        if path in _versions:
            return _versions[path] != sources[path]
        return path.stat().st_mtime > psutil.Process().create_time() - 1

    names = {path.name for path in sources}
    loaded = {name: path.resolve() for name, path in _loaded_files().items() if path.name in names}
    loaded = {name: path for name, path in loaded.items() if path in sources}
    for name in loaded if any(map(may_be_stale, loaded.values())) else ():
        del sys.modules[name]
    for path in sources:  # bytecode knows its source's time only to the second
        with suppress(OSError):
            compiled = Path(importlib.util.cache_from_source(str(path)))
            if compiled.stat().st_mtime < path.stat().st_mtime + 2:
                compiled.unlink()


def _check_neighbours(root: Path, sources: Sources) -> None:
    """Python imports one module of each name, so a function could silently get another folder's helper."""
    tops = {
        path.relative_to(root).parts[0].removesuffix(".py") for path in sources if path.is_relative_to(root)
    }
    for other_file, other in _runs.items():
        for name in tops - {other_file.stem} if other.root != root else ():
            loaded = getattr(sys.modules.get(name), "__file__", None)
            own = PathFinder.find_spec(name, [str(root)])
            if loaded and own and Path(loaded) in other.sources and own.origin != loaded:
                raise LvsglsError(
                    f"{own.origin} cannot be imported beside {loaded}, which has the same name. "
                    "Rename one, or run the two with separate commands."
                )
