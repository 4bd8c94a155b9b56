"""One input, whether a file or an array in memory: its name, the digest of its content, and its pixels."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from lvsgls.core.arrays import Array, Floats, as_descriptor_grid
from lvsgls.core.digests import digest, digest_values
from lvsgls.core.errors import LvsglsError, Unreadable
from lvsgls.core.parallel import parallel_map
from lvsgls.core.paths import expanded
from lvsgls.data.conversion import Intensity, as_image, check_image
from lvsgls.data.file_hashes import hash_file
from lvsgls.data.images import read_header, read_image, read_samples
from lvsgls.data.listing import ARRAY_SUFFIX, counted, list_folder, printable, unread_note
from lvsgls.data.resizing import shrink
from lvsgls.data.samples import Header, pixel_kind

_CHECKED_SIDE = 300  # checking a large JPEG at reduced size still passes over all its bytes


class Source:
    """An image or a descriptor array. Nothing is read until it is asked for.

    `content` is a file's path or an array; `name` is what messages and tables call it.
    """

    __slots__ = ("_digest", "_header", "_stamp", "array", "extent", "name", "path", "saved")

    def __init__(self, content: str | os.PathLike[str] | Array, name: str | None = None) -> None:
        self.path = None if isinstance(content, np.ndarray) else os.fspath(content)
        self.array = content if isinstance(content, np.ndarray) else None
        self.name = printable(name or self.path or "the array")
        if self.path is not None:
            self.path = os.path.expanduser(self.path)  # noqa: PTH111 (pathlib would double the listing time)
        self.saved: Source | None = None  # the descriptor array that lies beside this image
        self.extent: Array | None = None  # the range of its values, once `learn_intensity` has measured it
        self._digest: str | None = None
        self._header: Header | None = None
        self._stamp: tuple[int, int] | None = None  # the file's size and time when it was hashed

    def __repr__(self) -> str:
        return f"Source({self.name!r})"

    @property
    def digest(self) -> str:
        """32 hex digits for the file's bytes, or the array's type, shape and values."""
        if self._digest is None:
            if self.array is None:
                self._digest, self._stamp = self._hash_file()
            else:
                values = np.ascontiguousarray(self.array)
                self._digest = digest_values(values.dtype.str, values.shape, digest(values.tobytes()))
        return self._digest

    @property
    def header(self) -> Header:
        """The kind of its pixels, and its pages and bands. Nothing is decoded."""
        if self._header is None:
            self._header = (
                read_header(self.path or "") if self.array is None else Header(pixel_kind(self.array.dtype))
            )
        return self._header

    def load(
        self, max_side: int | None = None, color: bool = False, intensity: Intensity | None = None
    ) -> Floats:
        """The image, as `read_image` gives it."""
        if self.path is None or self.path.lower().endswith(ARRAY_SUFFIX):
            return self._from_array(lambda array: shrink(as_image(array, color, intensity), max_side))
        image = read_image(self.path, max_side, color, intensity)
        self._check_unchanged()
        return image

    def load_samples(self) -> Array:
        """The image's values at full size and in their own type."""
        if self.path is None:
            return self._from_array(check_image)
        samples = read_samples(self.path)
        self._check_unchanged()
        return samples

    def load_array(self, convert: Callable[[Any], Floats] = as_descriptor_grid) -> Floats:
        """The saved descriptors: float32 of shape (rows, cols, d)."""
        return self._from_array(convert)

    def _from_array(self, convert: Callable[[Any], Floats]) -> Floats:
        try:
            if self.path is None:
                return convert(self.array)
            with Path(self.path).open("rb") as file:
                array = convert(np.lib.format.read_array(file, allow_pickle=False))
        except (OSError, ValueError, EOFError) as error:
            what = f"{self.path} as a .npy array" if self.path else self.name
            raise Unreadable(f"Cannot read {what}: {getattr(error, 'strerror', None) or error}") from error
        self._check_unchanged()
        return array

    def _hash_file(self) -> tuple[str, tuple[int, int]]:
        assert self.path is not None
        try:
            return hash_file(self.path)
        except OSError as error:
            raise Unreadable(f"Cannot read {self.path}: {error.strerror}") from error

    def _check_unchanged(self) -> None:
        """Features are cached under the digest, so they must come from the content that was hashed."""
        if self.path is not None and self._stamp is not None:
            status = os.stat(self.path)  # noqa: PTH116
            if (status.st_size, status.st_mtime_ns) != self._stamp and self._hash_file()[0] != self._digest:
                raise LvsglsError(f"{self.path} changed while it was in use. Run again.")


class Mirrored(Source):
    """A source flipped left to right."""

    def __init__(self, source: Source) -> None:
        self.source, self.name, self.path, self.array = source, source.name, source.path, source.array
        self.saved = source.saved and Mirrored(source.saved)

    @property
    def digest(self) -> str:
        return digest_values(self.source.digest, "mirrored")

    @property
    def header(self) -> Header:
        return self.source.header

    def load(
        self, max_side: int | None = None, color: bool = False, intensity: Intensity | None = None
    ) -> Floats:
        return np.ascontiguousarray(self.source.load(max_side, color, intensity)[:, ::-1])

    def load_samples(self) -> Array:
        return self.source.load_samples()[:, ::-1]

    def load_array(self, convert: Callable[[Any], Floats] = as_descriptor_grid) -> Floats:
        raise LvsglsError("Saved descriptor arrays cannot be mirrored: set mirror=false.")


def as_sources(items: Iterable[Any]) -> list[Source]:
    """Sources for a sequence of paths, arrays of any size, Pillow images or sources."""
    if isinstance(items, str | bytes | os.PathLike | Source) or not isinstance(items, Iterable):
        raise LvsglsError(f"Expected a sequence of images or paths, not {items!r}. Put one image in a list.")
    shape: Sequence[int] = getattr(items, "shape", ())
    if len(shape) == 3 and shape[2] <= 4:
        raise LvsglsError(
            f"Expected a sequence of images or paths, but an array of shape {tuple(shape)} is one image. "
            "Put it in a list: [image]."
        )
    if len(shape) == 2:
        table = np.asarray(items)
        if table.shape[1] != 1 or table.dtype.kind not in "OUT":
            raise LvsglsError(
                f"Expected a sequence of images or paths, not one array of shape {table.shape}. "
                "Put one image in a list."
            )
        items = table[:, 0]  # a column of paths, as scikit-learn passes on a data frame
    return [_as_source(item, f"item {index}") for index, item in enumerate(items)]


def _as_source(item: Any, name: str) -> Source:
    if isinstance(item, Source):
        return item
    if isinstance(item, str | bytes | os.PathLike):
        return Source(str(os.fsdecode(item)))
    try:
        array = check_image(item) if isinstance(item, Image.Image) else np.asarray(item)
    except ValueError as error:
        raise Unreadable(f"Cannot read {name}: {error}") from None
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2, 3) or array.size == 0:
        found = f"{array.dtype} of shape {array.shape}" if array.ndim else repr(item)
        raise LvsglsError(
            f"Expected a path or a non-empty numeric array of at most 3 dimensions for {name}, not {found}."
        )
    return Source(array, name)


def check_readable(sources: Sequence[Source], arrays: bool = False) -> None:
    """Raise one error that names every source that cannot be read as an image, or as descriptors if `arrays`."""

    def fault(source: Source) -> str | None:
        try:
            if arrays:
                (source.saved or source).load_array()
            else:
                source.load(_CHECKED_SIDE)
        except LvsglsError as error:
            return printable(str(error).removeprefix("Cannot read "))
        return None

    if faults := list(filter(None, parallel_map(fault, sources))):
        heading = f"Cannot read {counted(len(faults), 'input')}. Repair or remove:"
        raise Unreadable("\n  ".join([heading, *faults]))


def find_images(paths: Iterable[str | os.PathLike[str]], arrays: bool = False) -> list[Source]:
    """The given files and all images (.npy files if `arrays`) under the given folders, sorted by name.

    Files in a format that is not read are named in a warning.
    """
    places = {Path(path): expanded(path) for path in paths}
    if missing := [str(path) for path, place in places.items() if not place.exists()]:
        raise LvsglsError(f"No such file or folder: {', '.join(missing)}.")
    found: set[str] = set()
    unread: list[str] = []
    for path, place in places.items():
        if place.is_dir():
            listing = list_folder(place, arrays)
            found.update(str(path / name) for name in listing.inputs)
            unread += [str(path / name) for name in listing.unread]
        else:
            found.add(str(path))
    if not found:
        message = f"Found no {'.npy arrays' if arrays else 'images'} in {', '.join(map(str, places))}."
        raise LvsglsError(f"{message} {unread_note(unread, arrays)}" if unread else message)
    if unread:
        warnings.warn(unread_note(unread, arrays), stacklevel=2)
    return [Source(name) for name in sorted(found)]


def source_keys(sources: Sequence[Source]) -> Array:
    """(n,) uint64, equal for byte-identical inputs."""
    digits = "".join(source.digest[:16] for source in sources)
    return np.frombuffer(bytes.fromhex(digits), ">u8").astype(np.uint64)
