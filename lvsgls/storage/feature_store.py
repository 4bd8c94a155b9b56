"""One stage's float32 array for each image, in a few large files.

A pack is a run of payloads, a JSON index of them and the index's length in 8 bytes. Each thread appends to its
own unfinished pack, which gets its name only when it is whole. Mostly-zero arrays keep a bit mask and the rest.
A zip file would serve, but its CRC and its lock would make reading several times as slow.
"""

import json
import math
import os
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
import xxhash

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.jit import kernel

_PACK_BYTES = 2**26


class _Pack:
    """An unfinished pack."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{time.time_ns()}-{uuid.uuid4().hex}.partial"
        self.file, self.size = self.path.open("wb", buffering=2**20), 0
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
    """Arrays by image digest. Use it in a `with` block; what is put is seen by stores opened afterwards."""

    def __init__(self, folder: Path, free_bytes: int) -> None:
        self.folder, self.free_bytes = folder, free_bytes
        self.entries: dict[str, tuple[str, list[Any]]] = {}
        self.packs: dict[int, _Pack] = {}
        for path in sorted(
            folder.glob("*.pack")
        ):  # oldest first, so a recomputed entry hides its damaged twin
            with suppress(OSError, ValueError, AttributeError, TypeError), path.open("rb") as file:
                end = file.seek(-8, os.SEEK_END)
                file.seek(end - min(length := int.from_bytes(file.read(), "little"), end))
                name, index = str(path), json.loads(file.read(min(length, end)))
                self.entries.update(
                    {digest: (name, entry) for digest, entry in index.items() if len(entry) == 5}
                )
                self.free_bytes -= end
                os.utime(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        while self.packs:
            self.packs.popitem()[1].finish()

    def __contains__(self, digest: str) -> bool:
        return digest in self.entries

    def get(self, digest: str) -> Floats | None:
        """The stored array, or None if it is missing or damaged."""
        try:
            path, (offset, words, shape, checksum, _) = self.entries[digest]
            payload = np.empty(words, np.uint32)
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                file.seek(offset)
                file.readinto(payload.data)
            if _checksum(digest, payload, shape) != checksum:
                return None
        except (KeyError, OSError, ValueError, TypeError, MemoryError):
            return None
        size = math.prod(shape)
        return (payload if words == size else _expand(payload, size)).view(np.float32).reshape(shape)

    def seconds(self, digest: str) -> float:
        """What a stored array took to compute, on one thread."""
        return self.entries[digest][1][-1]

    def put(self, digest: str, array: Floats, seconds: float = 0.0) -> None:
        """Store an array, unless there is no room."""
        if self.free_bytes < array.nbytes:
            return
        payload, thread = _squeeze(array.reshape(-1).view(np.uint32)), threading.get_ident()
        self.free_bytes -= payload.nbytes
        try:
            pack = self.packs.get(thread) or self.packs.setdefault(thread, _Pack(self.folder))
            pack.file.write(payload.data)
        except OSError:
            self.free_bytes = 0
            return
        checksum = _checksum(digest, payload, array.shape)
        pack.index[digest] = [pack.size, len(payload), array.shape, checksum, round(seconds, 6)]
        pack.size += payload.nbytes
        if pack.size > _PACK_BYTES:
            self.packs.pop(thread).finish()


def _checksum(digest: str, payload: Array, shape: Any) -> int:
    return xxhash.xxh3_64_intdigest(payload.data, xxhash.xxh3_64_intdigest(f"{digest}{list(shape)}".encode()))


@kernel
def _squeeze(words: Array) -> Array:
    """A bit for each word, then the words that are not zero; the words themselves if that saves little."""
    masks, used = (len(words) + 31) // 32, 0
    for i in range(len(words)):
        used += words[i] != 0
    if 3 * (masks + used) > 2 * len(words):
        return words
    out, at = np.empty(masks + used + 1, np.uint32), np.uint64(masks)
    for mask in range(masks):
        group, bits = words[32 * mask : 32 * mask + 32], 0
        for i in range(len(group)):
            out[at] = group[i]
            at += np.uint64(group[i] != 0)
            bits |= (group[i] != 0) << i
        out[mask] = bits
    return out[:-1]


@kernel
def _expand(payload: Array, size: int) -> Array:
    words, at, last = np.empty(size, np.uint32), np.uint64((size + 31) // 32), np.uint64(len(payload) - 1)
    for i in range(size):
        bit = payload[i >> 5] >> (i & 31) & 1
        words[i] = payload[min(at, last)] * bit
        at += np.uint64(bit)
    return words
