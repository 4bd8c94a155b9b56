"""The source files that a piece of code depends on, found without running it."""

import re
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path

from lvsgls.core.digests import digest, digest_values

Sources = dict[Path, str]  # each file's digest
# It also matches prose in comments, which does no harm: only names of files that exist count.
_IMPORT = re.compile(rb"\b(?:from\s+([\w.]+)\s+)?import\b\s*(\([^)]*\)|(?:\\\r?\n|[^\n;#])*)")
_DYNAMIC_IMPORT = re.compile(rb"(?:import_module|__import__)\(\s*[\"']([\w.]+)")
_PACKAGE = Path(__file__).resolve().parents[1]


@cache
def _library_folders() -> list[Path]:
    kinds = ("stdlib", "platstdlib", "purelib", "platlib")
    folders = [*map(sysconfig.get_path, kinds), *site.getsitepackages(), site.getusersitepackages()]
    return [Path(folder).resolve() for folder in folders]


@cache
def is_installed(path: str | Path) -> bool:
    """Whether a file belongs to Python, to an installed library or to this package."""
    return any(Path(path).resolve().is_relative_to(folder) for folder in (_PACKAGE, *_library_folders()))


@lru_cache(maxsize=1024)
def _imported_names(text: bytes) -> list[str]:
    names = _DYNAMIC_IMPORT.findall(text)
    for module, listed in _IMPORT.findall(text):
        members = re.findall(rb"[\w.]+", listed)
        joint = b"." * (module[-1:] not in b".")
        names += [module, *(module + joint + member for member in members)]
    return [name.decode() for name in dict.fromkeys(names) if name]


def _files(name: str, importer: Path, roots: Sequence[Path]) -> Iterator[Path]:
    """The files that importing `name` runs: each package on the way, and the module."""
    dots = len(name) - len(name.lstrip("."))
    top = name.partition(".")[0]
    holders = (root for root in roots if (root / f"{top}.py").is_file() or (root / top).is_dir())
    place = importer.parents[min(dots, len(importer.parents)) - 1] if dots else next(holders, roots[0])
    for step in filter(None, name.split(".")):
        place /= step
        yield from (path for path in (place / "__init__.py", place.with_suffix(".py")) if path.is_file())
        if not place.is_dir():
            return


def imported_sources(file: Path, root: Path) -> Sources:
    """A file and all that it imports from `root` or the user's other folders on the path, also inside functions."""
    roots = [
        root,
        *(Path(folder).resolve() for folder in sys.path if not is_installed(Path(folder).resolve())),
    ]
    sources, pending = Sources(), [file]
    while pending:
        if (path := pending.pop()) not in sources:
            text = path.read_bytes()
            sources[path] = digest(text)
            pending += [
                found
                for name in _imported_names(text)
                for found in _files(name, path, roots)
                if not is_installed(found)
            ]
    return dict(sorted(sources.items()))


@cache
def _own_module(name: str) -> tuple[str, list[str]]:
    place = _PACKAGE.parent.joinpath(*name.split("."))
    files = sorted(place.glob("*.py")) if place.is_dir() else [place.with_suffix(".py")]
    text = b"".join(file.read_bytes() for file in files)
    return digest(text), [found.decode() for found in re.findall(rb"from (lvsgls(?:\.\w+){2,}) import", text)]


@cache
def own_source_digest(module: str) -> str:
    """A digest of one of this package's modules and all that it imports, as they were when first asked for."""
    digests, pending = dict[str, str](), [module]
    while pending:
        if (name := pending.pop()) not in digests:
            digests[name], imported = _own_module(name)
            pending += imported
    return digest_values(digests)
