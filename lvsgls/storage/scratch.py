"""A temporary folder for features that are too costly to compute twice, but that the cache does not hold."""

import shutil
import tempfile
import weakref
from pathlib import Path
from typing import ClassVar

from lvsgls.storage.feature_store import FeatureStore


class Scratch:
    """The folder is made when first needed, and deleted with this object. A pickled copy only borrows it."""

    _shared: ClassVar[weakref.ref[Scratch] | None] = None

    def __init__(self) -> None:
        self.folder: Path | None = None

    @classmethod
    def shared(cls) -> Scratch:
        """The one in use, for as long as someone holds it; then a new one."""
        return ((cls._shared and cls._shared()) or cls()).share()

    def share(self) -> Scratch:
        Scratch._shared = weakref.ref(self)
        return self

    def store(self, key: str) -> FeatureStore | None:
        """None if there is nowhere to write."""
        try:
            if self.folder is None or not self.folder.is_dir():
                self.folder = Path(tempfile.mkdtemp(prefix="lvsgls-"))
                weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
            return FeatureStore(self.folder / key, shutil.disk_usage(self.folder).free // 4)
        except OSError:
            return None
