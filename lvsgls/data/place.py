"""A root, with what has been listed and read under it, so that trying another reading repeats neither."""

from functools import cached_property
from pathlib import Path

from lvsgls.data.listing import ARRAY_SUFFIX, Listing, list_folder, stem_of
from lvsgls.data.lookup import Lookup
from lvsgls.data.patterns import matching
from lvsgls.data.settings import NONE, DatasetSettings
from lvsgls.data.table_frames import Table, read_tables


class Place:
    """`root` is a folder or a table. With `arrays`, .npy files that have no images stand in for them."""

    def __init__(self, root: Path, arrays: bool) -> None:
        self.root, self.arrays = root, arrays
        self.folder = root if root.is_dir() else root.parent  # where names start
        self._lookups: dict[tuple[str | None, str | None], Lookup] = {}
        self._tables: dict[tuple[object, ...], list[Table]] = {}

    @cached_property
    def _everything(self) -> Listing:
        return list_folder(self.folder)

    @cached_property
    def saved(self) -> list[str]:
        """The .npy files."""
        return [name for name in self._everything.unread if name.lower().endswith(ARRAY_SUFFIX)]

    @cached_property
    def listing(self) -> Listing:
        """The inputs, the unread files and the tables. An image's own array counts as none of them."""
        found = self._everything
        if not self.saved:
            return found
        stems = {stem_of(name.rpartition("/")[2]) for name in found.inputs}
        owned = sum(stem_of(stem_of(name.rpartition("/")[2])) in stems for name in self.saved)
        unread = sorted(set(found.unread) - set(self.saved))
        if 2 * owned > len(self.saved):
            return Listing(found.inputs, unread, found.tables)
        return Listing(self.saved, sorted(unread + found.inputs), found.tables) if self.arrays else found

    def lookup(self, exclude: str | None, test_folder: str | None) -> Lookup:
        """The inputs that are not excluded, and do not lie in the test set's folder."""

        def listed() -> list[str]:
            names = self.listing.inputs
            if test_folder:
                names = [name for name in names if not name.startswith(test_folder)]
            dropped = excluded(exclude, names)
            return [name for name in names if name not in dropped] if dropped else names

        wider = self.lookup(None, test_folder) if exclude else None
        return self._lookups.setdefault((exclude, test_folder), Lookup(self.folder, listed, wider))

    def tables(self, name: str, lookup: Lookup, settings: DatasetSettings) -> list[Table]:
        """The table in a file, or each sheet that names images."""
        key = name, lookup, settings.path, settings.pattern
        if key not in self._tables:
            self._tables[key] = read_tables(name, lookup, settings)
        return self._tables[key]

    def tables_read(self) -> set[str]:
        """The files that have proved to name images."""
        return {table.name for tables in self._tables.values() for table in tables}


def excluded(exclude: str | None, names: list[str]) -> set[str]:
    """The names that dataset.exclude leaves out."""
    return set(matching(exclude, names, "exclude")) if exclude and exclude != NONE else set()
