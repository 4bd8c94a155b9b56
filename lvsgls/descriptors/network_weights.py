"""A pretrained model's files: finding, fetching and identifying them. Nothing here imports torch."""

import hashlib
import json
import re
from collections.abc import Callable
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import xxhash

from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded

_PREPROCESSING_FILES = ("preprocessor_config.json", "processor_config.json")
_WEIGHT_FILES = (  # in the order in which transformers looks for them
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
# In seconds. A longer time-out, set to mean never, overflows in the hub's HTTP library.
_LONGEST_WAIT = 2_000_000
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
Find = Callable[[str], Path | None]


class Weights(NamedTuple):
    """A model on this disk. `digest` covers its weights, its architecture and its preprocessing."""

    folder: Path
    digest: str
    size: int  # bytes
    commit: str | None  # on the hub


class _Incomplete(LvsglsError):
    pass


@cache
def require_extra() -> None:
    if lacking := [name for name in ("torch", "transformers") if not find_spec(name)]:
        raise LvsglsError(
            f"descriptor=network needs {' and '.join(lacking)}. Install the extra: pip install '.[networks]'"
        )


def find_weights(model: str, commit: str | None = None) -> Weights:
    """The model in the folder `model`, or else of that name on the hub, which is asked only for what is not here."""
    require_extra()
    folder = expanded(model).absolute()
    if folder.is_dir():
        return _weights(
            _files(model, lambda name: folder / name if (folder / name).is_file() else None), None
        )
    if folder.exists():
        raise LvsglsError(
            f"descriptor.model={model} is a file. Name the folder that holds it and config.json."
        )
    if not _HUB_NAME.fullmatch(model):
        raise LvsglsError(
            f"descriptor.model={model} is neither a folder nor a name such as facebook/dinov2-small."
        )
    try:
        files = _files(model, lambda name: _fetched_before(model, name, commit))
    except _Incomplete:
        files = _files(model, lambda name: _fetch(model, name, commit))
    return _weights(files, files[0].parent.name)


def _files(model: str, find: Find) -> list[Path]:
    """Only settings and weights: a repository's code is never even fetched."""

    def needed(*names: str) -> Path:
        if (path := next(filter(None, map(find, names)), None)) is None:
            raise _Incomplete(
                f"{model} has no {names[0]}. An image model needs the files that save_pretrained writes "
                "for both the model and its image processor."
            )
        return path

    files = [needed("config.json"), needed(*_PREPROCESSING_FILES), needed(*_WEIGHT_FILES)]
    if files[-1].suffix == ".json":
        try:
            shards = sorted(set(json.loads(files[-1].read_bytes())["weight_map"].values()))
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise LvsglsError(f"Cannot read {files[-1]}: {error}") from error
        files += map(needed, shards)
    return files


def _fetched_before(model: str, name: str, commit: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        found = try_to_load_from_cache(model, name, revision=commit)
    except ValueError as error:
        raise LvsglsError(f"descriptor.model={model} is not a folder, and no valid name: {error}") from error
    return Path(found) if isinstance(found, str) else None


def _fetch(model: str, name: str, commit: str | None) -> Path | None:
    from huggingface_hub import constants, errors, hf_hub_download

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    try:
        return Path(hf_hub_download(model, name, revision=commit))
    except errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:  # the hub's client, its HTTP library and the disk each raise their own
        if isinstance(error, errors.GatedRepoError):
            cause = "its owner must first grant you access. Then run: hf auth login"
        elif isinstance(error, errors.RepositoryNotFoundError):
            cause = "the hub has no public model of that name. Check its spelling."
        else:
            reason = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
            cause = f"{reason}. Check the name and the connection, or set descriptor.model to a folder that holds it."
        raise LvsglsError(
            f"There is no folder {model}, and that model cannot be downloaded: {cause}"
        ) from error


def _weights(files: list[Path], commit: str | None) -> Weights:
    try:
        states = [path.stat() for path in files]
        digests = [
            _file_digest(path, state.st_size, state.st_mtime_ns, state.st_ctime_ns)
            for path, state in zip(files, states, strict=True)
        ]
    except OSError as error:
        raise LvsglsError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return Weights(files[0].parent, digest_values(digests), sum(state.st_size for state in states), commit)


@lru_cache(maxsize=256)
def _file_digest(path: Path, *_stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()  # type: ignore[arg-type]
