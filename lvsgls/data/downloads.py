"""The published data sets: where they are kept, and how they get there."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded
from lvsgls.storage.locks import locked


@dataclass(frozen=True)
class Published:
    """A data set that can be downloaded as a zip archive."""

    title: str
    images: int
    url: str
    checksum: str
    inner_archive: str | None = None  # a tar archive inside the zip
    folder: str = "."  # where the class folders lie once all is unpacked


PUBLISHED = {
    "scene15": Published(
        title="15 Scenes",
        images=4485,
        url="https://web.archive.org/web/20070829035029/"
        "http://www-cvr.ai.uiuc.edu/ponce_grp/data/scene_categories/scene_categories.zip",
        checksum="md5:58828019197b2ad0a7efb472e7a85c2a",
    ),
    "caltech101": Published(
        title="Caltech-101",
        images=9144,
        url="https://data.caltech.edu/records/mzrjq-6wc02/files/caltech-101.zip",
        checksum="sha256:331234750fc7f77520e50d9565e8b6907b03565e30320da1401130db08c61f91",
        inner_archive="caltech-101/101_ObjectCategories.tar.gz",
        folder="101_ObjectCategories",
    ),
}


def data_home() -> Path:
    """The folder that holds scene15/ and caltech101/."""
    if chosen := os.environ.get("LVSGLS_DATA"):
        return expanded(chosen).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("lvsgls") / "data"


def is_named_as(name: str, root: Path) -> bool:
    """Whether a folder seems, by its name, to be or to hold a copy of a published set."""
    known = (name, PUBLISHED[name].title, PUBLISHED[name].folder, Path(PUBLISHED[name].url).stem)
    own, *others = (re.sub(r"[\W_]", "", each.lower()) for each in (root.resolve().name, *known))
    return own in others or (root / name).is_dir()


def fetch(name: str) -> Path:
    """The folder of a published data set, downloaded if it is absent. It appears whole or not at all."""
    target = data_home() / name
    if _is_there(target):
        return target
    staging = target.with_name(f".{name}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with locked(target.with_name(f".{name}.lock")):
            if not _is_there(target):
                shutil.rmtree(staging, ignore_errors=True)  # left by a process that was killed
                try:
                    _download(PUBLISHED[name], staging, target).replace(target)
                finally:
                    shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise LvsglsError(
            f"Cannot store {PUBLISHED[name].title} in {target}: {error.strerror}. "
            "Set LVSGLS_DATA to a writable folder with room for it."
        ) from error
    return target


def _is_there(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


def _download(published: Published, staging: Path, target: Path) -> Path:
    """Fetch, verify and unpack under `staging`; return the folder of class folders."""
    import pooch
    from requests import RequestException

    by_hand = target.with_name(published.url.rpartition("/")[2])
    try:
        archive = pooch.retrieve(
            published.url,
            published.checksum,
            fname=by_hand.name,
            path=by_hand.parent if by_hand.exists() else staging,
            progressbar=True,
        )
    except (ValueError, RequestException) as error:
        cause = f"it stopped ({error})" if isinstance(error, RequestException) else "something else arrived"
        # pooch passes over a saved file with another checksum in silence, and downloads.
        saved = f"{by_hand} is cut short or is another file. " if by_hand.exists() else ""
        raise LvsglsError(
            f"{saved}The download of {published.title} did not give a file with the checksum "
            f"{published.checksum}: {cause}. Nothing was kept. To do it by hand:\n"
            f"  1. Download {published.url}\n"
            f"  2. Save it as {by_hand} and run again.\n"
            "Or set dataset.root to a folder that holds its class folders."
        ) from error
    unpacked = staging / "zip"
    pooch.Unzip(extract_dir=str(unpacked))(archive, "download", None)
    if published.inner_archive:
        inner, unpacked = unpacked / published.inner_archive, staging / "tar"
        pooch.Untar(extract_dir=str(unpacked))(str(inner), "download", None)
    return unpacked / published.folder
