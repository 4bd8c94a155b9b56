"""Writing into a folder without destroying what we did not write.

A manifest holds the digest of each file that we wrote. A file that was never ours stops the writing. One of ours
that someone has edited, or whose rows nothing else holds, is first copied to kept/.
"""

import json
import logging
import re
import shutil
from collections.abc import Collection, Mapping
from itertools import count
from pathlib import Path

from lvsgls.core.digests import digest
from lvsgls.core.errors import LvsglsError
from lvsgls.data.listing import counted, some
from lvsgls.reporting.options import FIGURES
from lvsgls.reporting.results_file import read_results_file
from lvsgls.storage.files import atomic_path

RESULTS, SUPERSEDED, PAGE, PREDICTIONS = "results.csv", "superseded.csv", "report.html", "predictions.csv"
PAPER = "paper.tex"
# How the name of each figure and table begins, so that a clash shows before a sweep and not after it.
STEMS = {
    "figures": FIGURES,
    "tables": (
        *("results", "comparison", "timings", "ablation", "breakdown"),
        *("confident_errors", "always_wrong", "fixed", "broken"),
    ),
}
_MANIFEST = ".report-files.json"
_PAGE_MARK = b'<a href="#settings">Data and settings</a>'  # of release 0.3.0's page, which no manifest lists


def check_output(folder: Path, report: bool = True) -> None:
    """Refuse a folder in which a run, and its report if one is wanted, would destroy something."""
    paths = [folder / RESULTS, folder / SUPERSEDED]
    if report:
        paths += [folder / PAGE]
        for kind, stems in STEMS.items():
            ours = re.compile(rf"({'|'.join(stems)})(_\d+|_ratio)?\.(png|pdf|svg|csv|md|tex)")
            paths += [path for path in folder.glob(f"{kind}/*") if ours.fullmatch(path.name)]
    _refuse_foreign(folder, [path.relative_to(folder).as_posix() for path in paths], _manifest(folder))


def publish(
    folder: Path, files: Mapping[str, bytes], dropped: Collection[str] = (), kept: Collection[str] = ()
) -> None:
    """Write `files`, named by their paths in `folder`, whose lock the caller holds.

    Those in `dropped` are deleted if they are as we wrote them. Those in `kept` are copied first in any case.
    """
    manifest = _manifest(folder)
    _refuse_foreign(folder, files, manifest)
    for name in dict.fromkeys([*files, *dropped]):
        path = folder / name
        if not path.is_file() or (content := path.read_bytes()) == files.get(name):
            continue
        is_unchanged = (
            manifest[name] == digest(content) if name in manifest else _is_as_released(name, content)
        )
        if name in kept or (name in files and not is_unchanged):
            _keep(folder, path)
        if name not in files and is_unchanged:
            path.unlink()
    # The names are claimed first, so that files written before a kill are not taken for someone else's.
    if not set(files) <= set(manifest):
        _write_manifest(folder, {name: digest(content) for name, content in files.items()} | manifest)
    for name, content in files.items():
        with atomic_path(folder / name) as partial:
            partial.write_bytes(content)
    remaining = {name: value for name, value in manifest.items() if (folder / name).exists()}
    _write_manifest(folder, remaining | {name: digest(content) for name, content in files.items()})


def report_files(folder: Path) -> list[str]:
    """The names of the files that earlier reports wrote."""
    return [name for name in _manifest(folder) if name not in (RESULTS, SUPERSEDED)]


def _refuse_foreign(folder: Path, names: Collection[str], manifest: Mapping[str, str]) -> None:
    page = folder / PAGE
    has_old_page = PAGE not in manifest and page.is_file() and _PAGE_MARK in page.read_bytes()
    foreign = []
    for name in names:
        if not (folder / name).exists():
            continue
        if name in (RESULTS, SUPERSEDED):
            if not _is_collected(folder, name, name in manifest):
                foreign.append(name)
        elif name not in manifest and not has_old_page:
            foreign.append(name)
    foreign += [kind for kind in STEMS if (folder / kind).is_file() and PAGE in names]
    if foreign:
        raise LvsglsError(
            f"{folder} holds {some(foreign)}, which lvsgls did not write and would overwrite. "
            f"Name another output, or move {'it' if len(foreign) == 1 else 'them'}."
        )


def _is_collected(folder: Path, name: str, is_listed: bool) -> bool:
    """Whether a table was collected from this folder's records, so that it can be collected again."""
    has_records = any(folder.glob("jobs/*/*.json"))
    if has_records and is_listed:
        return True
    try:
        rows = read_results_file(folder / name)[1]
    except LvsglsError, OSError:  # a run that was stopped at once leaves a header alone
        return (folder / name).is_file() and (folder / name).read_bytes() == b'"trial","status"\n'
    if not has_records and "job" in rows[0]:
        if is_listed and (folder / "jobs").is_dir():
            return True
        raise LvsglsError(
            f"{folder / name} has {counted(len(rows), 'row')} whose records, under jobs/, are gone, so a run "
            "here would lose them. Name another output; `lvsgls report` can then merge the two folders."
        )
    return "job" in rows[0]


def _is_as_released(name: str, content: bytes) -> bool:
    """Release 0.3.0 kept no digest of its tables of results or its page."""
    if name == PAGE:
        return _PAGE_MARK in content
    header = content.partition(b"\n")[0]
    is_ours = header.startswith(b'"study",') and header.endswith(b',"revision"')
    return name in (RESULTS, SUPERSEDED) and (is_ours or content == b'"trial","status"\n')


def _keep(folder: Path, path: Path) -> None:
    names = (f"{path.stem}{f'-{number}' * (number > 1)}{path.suffix}" for number in count(1))
    copy = next(place for name in names if not (place := folder / "kept" / name).exists())
    with atomic_path(copy) as partial:
        shutil.copy2(path, partial)
    logging.getLogger("lvsgls").warning(
        f"Note: {path} held what lvsgls cannot write again. It is kept as {copy}"
    )


def _manifest(folder: Path) -> dict[str, str]:
    try:
        listed = dict(json.loads((folder / _MANIFEST).read_bytes()))
    except OSError, ValueError, TypeError:
        return {}
    return {name: value for name, value in listed.items() if re.fullmatch(r"(\w+/)?\w[^/\\]*", name)}


def _write_manifest(folder: Path, digests: Mapping[str, str]) -> None:
    with atomic_path(folder / _MANIFEST) as partial:
        partial.write_text(json.dumps(digests, indent=1), "utf-8")
