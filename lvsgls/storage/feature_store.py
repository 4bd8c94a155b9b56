"""One stage's float32 array for each image, in a few large files.

A pack is a run of payloads, a JSON index of them and the index's length in 8 bytes. A thread appends to an
unfinished pack that no other is using, which gets its name only when it is whole. Mostly-zero arrays keep a bit
mask and the rest.
A zip file would serve, but its CRC and its lock would make reading several times as slow.
"""

import json
import math
import os
import time
import uuid
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import xxhash
from numba.cpython.unsafe.numbers import trailing_zeros

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.jit import kernel
from lvsgls.core.simd import count_ones, less_bits, load_lanes, splat_lanes

_PACK_BYTES = 2**26
Entries = dict[
    str, tuple[str, list[Any]]
]  # by digest: the pack; the offset, words, shape, checksum and seconds


class _Pack:
    """An unfinished pack."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{time.time_ns()}-{uuid.uuid4().hex}.partial"
        self.file, self.size = self.path.open("wb", buffering=2**16), 0
        self.index: dict[str, list[Any]] = {}

    def finish(self) -> None:
        try:
            with suppress(OSError), self.file:
                index = json.dumps(self.index).encode()
                self.file.write(index + len(index).to_bytes(8, "little"))
                self.file.close()
                self.path.replace(self.path.with_suffix(".pack"))
        finally:
            self.path.unlink(missing_ok=True)


class FeatureStore:
    """Arrays by image digest. Use it in a `with` block. What is put is seen after `finish` and then `scan`."""

    def __init__(self, folder: Path, room: int) -> None:
        self.folder, self.room = folder, room
        self.entries: Entries = {}
        self.packs: list[_Pack] = []  # that no thread is writing to
        self.scan()

    def scan(self) -> None:
        """Take in the finished packs, whoever wrote them."""
        self.free_bytes = self.room
        # Oldest first, so that a recomputed entry hides its damaged twin.
        for path in sorted(map(str, self.folder.glob("*.pack"))):
            with suppress(OSError, ValueError, AttributeError, TypeError):
                size = os.path.getsize(path)  # noqa: PTH202
                self.entries.update(_index(path, size))
                self.free_bytes -= size
                os.utime(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.finish()

    def finish(self) -> None:
        while self.packs:
            self.packs.pop().finish()

    def __contains__(self, digest: str) -> bool:
        return digest in self.entries

    def get(self, digest: str) -> Floats | None:
        """The stored array, or None if it is missing or damaged."""
        with suppress(KeyError, ValueError, TypeError, MemoryError):
            out = np.empty((1, *self.entries[digest][1][2]), np.float32)
            return out[0] if self.read_into([digest], out) else None
        return None

    def read_into(self, digests: Sequence[str], out: Floats) -> list[int]:
        """Fill out[i], which must be contiguous, with the array of digests[i]. Returns each i that was filled.

        An array that is missing, damaged or of another shape is passed over.
        """
        filled, files, shape = [], dict[str, Any](), list(out.shape[1:])
        rows, spare = out.reshape(len(out), -1).view(np.uint32), np.empty(math.prod(shape), np.uint32)
        with ExitStack() as opened:
            for row, digest in enumerate(digests):
                try:
                    path, (offset, words, stored_shape, checksum, _) = self.entries[digest]
                    if path not in files:
                        files[path] = opened.enter_context(open(path, "rb", buffering=0))  # noqa: PTH123
                    payload = rows[row] if words == len(spare) else spare[:words]
                    files[path].seek(offset)
                    files[path].readinto(payload)
                except KeyError, OSError, ValueError, TypeError:
                    continue
                if stored_shape == shape and _checksum(digest, payload, shape) == checksum:
                    if words != len(spare):
                        _expand(payload, rows[row])
                    filled.append(row)
        return filled

    def seconds(self, digest: str) -> float:
        """What a stored array took to compute, on one thread."""
        return self.entries[digest][1][-1]

    def put(self, digest: str, array: Floats, seconds: float = 0.0) -> None:
        """Store an array, unless there is no room."""
        if self.free_bytes < array.nbytes:
            return
        payload = _squeeze(array.reshape(-1).view(np.uint32))
        self.free_bytes -= payload.nbytes
        pack = None
        with suppress(IndexError):
            pack = self.packs.pop()
        try:
            pack = pack or _Pack(self.folder)
            pack.file.write(payload)
        except OSError:
            self.free_bytes = 0
            if pack:
                pack.finish()
            return
        checksum = _checksum(digest, payload, array.shape)
        pack.index[digest] = [pack.size, len(payload), array.shape, checksum, round(seconds, 6)]
        pack.size += payload.nbytes
        if pack.size > _PACK_BYTES:
            pack.finish()
        else:
            self.packs.append(pack)


@lru_cache(maxsize=128)
def _index(path: str, size: int) -> Entries:
    """A pack never changes, and a sweep opens it many times."""
    with Path(path).open("rb") as file:
        end = file.seek(size - 8)
        file.seek(end - (length := min(int.from_bytes(file.read(8), "little"), end)))
        index = json.loads(file.read(length))
    return {digest: (path, entry) for digest, entry in index.items() if len(entry) == 5}


def _checksum(digest: str, payload: Array, shape: Any) -> int:
    return xxhash.xxh3_64_intdigest(payload.data, xxhash.xxh3_64_intdigest(f"{digest}{list(shape)}".encode()))


@kernel
def _squeeze(words: Array) -> Array:
    """A bit for each word, then the words that are not zero; the words themselves if that saves little."""
    masks, used, signed = np.zeros((len(words) + 31) // 32, np.uint32), 0, words.view(np.int32)
    for mask in range(len(words) // 32):
        group, zeros = load_lanes(signed, 32 * mask, 32), splat_lanes(0, 32)
        masks[mask] = less_bits(group, zeros) | less_bits(zeros, group)
    for i in range(len(words) // 32 * 32, len(words)):
        masks[-1] |= (words[i] != 0) << i % 32
    for mask in range(len(masks)):
        used += count_ones(masks[mask])
    if 3 * (len(masks) + used) > 2 * len(words):
        return words
    out, at = np.empty(len(masks) + used, np.uint32), np.uint64(len(masks))
    for mask in range(len(masks)):
        first, bits = np.uint64(32 * mask), np.uint64(masks[mask])
        out[mask] = bits
        while bits:
            out[at] = words[first + np.uint64(trailing_zeros(bits))]
            at += np.uint64(1)
            bits &= bits - np.uint64(1)
    return out


@kernel
def _expand(payload: Array, words: Array) -> None:
    masks = (len(words) + 31) // 32
    at = np.uint64(masks)
    words[:] = 0
    for mask in range(masks):
        first, bits = np.uint64(32 * mask), np.uint64(payload[mask])
        while bits:
            words[first + np.uint64(trailing_zeros(bits))] = payload[at]
            at += np.uint64(1)
            bits &= bits - np.uint64(1)
