"""Saved models. A file holds arrays and plain settings; loading it runs no code and imports nothing it names."""

import os
from collections.abc import Callable
from copy import copy, deepcopy
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from lvsgls import __version__
from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded
from lvsgls.descriptors.custom import Custom, mismatch, signature
from lvsgls.pipeline.channel import lineage
from lvsgls.pipeline.model import ImageClassifier
from lvsgls.storage.state import read_state, write_state

FORMAT = 1
_MARK = "lvsgls_model_format"
Function = str | Callable[..., Any]


def _customs(model: ImageClassifier) -> list[Custom]:
    return [link for c in model.channels_ for link in lineage(c.descriptor) if isinstance(link, Custom)]


def _adopt_channels(model: ImageClassifier) -> None:
    """Make the model's settings repeat its fitted channels, so that it can be fitted again."""
    pairs = [(clone(channel.descriptor), clone(channel.encoder)) for channel in model.channels_]
    model.descriptor, model.encoder = pairs[0]
    model.channels = model.channels and pairs


def save_model(model: ImageClassifier, path: str | os.PathLike[str]) -> None:
    """Write a fitted model. Of a user's own function it keeps only a signature, to know it again."""
    check_is_fitted(model)
    stored = copy(model)
    stored.cache, stored.n_jobs, stored.channels_ = (
        False,
        None,
        [copy(channel) for channel in model.channels_],
    )
    for channel in stored.channels_:
        channel.descriptor = deepcopy(channel.descriptor)
    for descriptor in _customs(stored):
        descriptor.signature_, descriptor.function = signature(descriptor.probe()), None
    _adopt_channels(stored)
    write_state(expanded(path), stored, **{_MARK: np.array(FORMAT), "lvsgls_version": np.array(__version__)})


def load_model(
    path: str | os.PathLike[str], function: Function | list[Function] | None = None
) -> ImageClassifier:
    """Read a model. One built on your own descriptor needs that `function` again, or a list if on several."""
    try:
        with (
            expanded(path).open("rb") as file,
            np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays,
        ):
            version = int(arrays[_MARK])
            model = read_state(arrays) if version <= FORMAT else None
            customs = _customs(model) if model is not None else []
    except OSError as error:
        raise LvsglsError(f"Cannot read {path}: {error.strerror or error}.") from error
    except MemoryError:
        raise
    except Exception as error:  # NumPy and zipfile raise many types on damaged files
        raise LvsglsError(f"{path} is not an lvsgls model, or is cut short or damaged.") from error
    if model is None:
        raise LvsglsError(f"{path} has model format {version}: it needs a newer lvsgls.")
    functions = function if isinstance(function, list) else [] if function is None else [function]
    if customs and not functions:
        raise LvsglsError(
            f"{path} was built on your own descriptor, and does not hold it. Name it again, as in "
            "function=my_file.py:my_descriptor."
        )
    if functions and not customs:
        raise LvsglsError(f"{path} uses no descriptor of your own, so it takes no function.")
    for descriptor in customs:
        descriptor.function = _recognised(descriptor, functions)
    _adopt_channels(model)
    return model


def _recognised(descriptor: Custom, functions: list[Function]) -> Function:
    """The function whose signature is nearest. Another channel's may fail with this one's arguments."""
    gaps, faults = [], []
    for function in functions:
        try:
            probed = Custom(function, descriptor.color, descriptor.arguments).probe()
            gaps.append(mismatch(signature(probed), descriptor.signature_))
        except LvsglsError as error:
            gaps.append(np.inf)
            faults.append(str(error))
    if min(gaps) < np.inf:
        return functions[gaps.index(min(gaps))]
    if len(faults) < len(functions):
        faults.insert(0, "The function gives other descriptors than the one that the model was trained with.")
    raise LvsglsError("\n".join(faults))
