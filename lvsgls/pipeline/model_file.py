"""Saved models. A file holds arrays and plain settings; loading it runs no code that the user has not named."""

import json
import os
from collections.abc import Sequence
from copy import copy
from itertools import islice, product
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from lvsgls import __version__
from lvsgls.core.arrays import Array, fixed_pattern, mismatch
from lvsgls.core.calls import code_name
from lvsgls.core.component import Component
from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded
from lvsgls.core.references import is_reference, load
from lvsgls.core.registry import KINDS, installed
from lvsgls.pipeline.model import ImageClassifier
from lvsgls.pipeline.model_migrations import from_format_1
from lvsgls.storage.estimators import is_scikit_learns
from lvsgls.storage.state import Flattener, revived, write_state

FORMAT = 2
_MARK = "lvsgls_model_format"
_MOST_ASSIGNMENTS = 4096


def code_to_name(parts: Sequence[Component]) -> list[Any]:
    """The user's code in these parts, which a model file cannot hold. An instance stands for its class too."""
    found: list[Any] = []
    for part in parts:
        held = [part.stored_settings()[field] for field in part.code_fields]
        for code in [*held, *part.outside_code()[len(held) if part.is_built_in() else 0 :]]:
            is_stored = isinstance(code, str | None) or is_scikit_learns(code)
            is_stored |= isinstance(code, type) and code.__module__.startswith("sklearn.")
            if not (is_stored or any(code is known or code is type(known) for known in found)):
                found.append(code)
    return found


def _channel_parts(model: ImageClassifier) -> list[Any]:
    return [part for channel in model.channels_ for part in (*channel.descriptor.lineage(), channel.encoder)]


def _signatures(model: ImageClassifier) -> list[Array | None]:
    """A little output of each part that runs a user's code, and last of the classifier."""
    scores = model.classifier_.class_scores(fixed_pattern(4, sum(model.widths_)))
    return [
        *(part.signature() for part in _channel_parts(model) if part.outside_code()),
        np.nan_to_num(scores),
    ]


def save_model(model: ImageClassifier, path: str | os.PathLike[str]) -> None:
    """Write a fitted model. Of a user's own code it keeps only names and signatures, to know it again."""
    check_is_fitted(model)
    stored, classifier = copy(model), model.unfitted_parts()[1]
    stored.set_params(
        descriptor=None, encoder=None, classifier=classifier, channels=bool(model.channels) or None
    )
    seed = model.random_state
    stored.set_params(
        cache=False, n_jobs=None, random_state=seed if isinstance(seed, int | np.integer) else None
    )
    inner: Any = getattr(model.classifier_, "classifier_", model.classifier_)
    code = code_to_name([*_channel_parts(model), inner, *getattr(inner, "members_", []), classifier])
    state = {
        "model": stored,
        "code": list(map(code_name, code)),
        "signatures": _signatures(model) if code else [],
    }
    write_state(
        expanded(path), state, code, **{_MARK: np.array(FORMAT), "lvsgls_version": np.array(__version__)}
    )


def check_storable(parts: Sequence[Component]) -> None:
    """Refuse fitted parts that a model file could not hold."""
    Flattener(code_to_name(parts)).plain(list(parts))


def load_model(path: str | os.PathLike[str], function: Any = None) -> ImageClassifier:
    """Read a saved model.

    Parameters
    ----------
    path : path
        A file written by `ImageClassifier.save` or by `save_model=`.
    function : optional
        The parts of your own that the model was built on, which its file does not hold: a function, a class, the
        text "file.py:name", or a list of these in any order. scikit-learn's estimators need no naming.

    Examples
    --------
    >>> images = list(np.random.default_rng(0).random((6, 48, 48)))
    >>> lvsgls.ImageClassifier("hog", "mean", "lda").fit(images, list("aaabbb")).save("model.npz")
    >>> lvsgls.load_model("model.npz").classes_.tolist()
    ['a', 'b']
    """
    state, arrays = _read(path)
    names = state["code"]
    given = function if isinstance(function, list | tuple) else [] if function is None else [function]
    if names and not given:
        example = " ".join(f"function=my_file.py:{name or 'my_descriptor'}" for name in names)
        raise LvsglsError(
            f"{path} was built on your own code, and does not hold it. Name it again, as in {example}."
        )
    if given and not names:
        raise LvsglsError(f"{path} uses no code of your own, so it takes no function.")
    if not names:
        return _model(path, state, arrays, [])
    return _recognised(path, state, arrays, [_code(each) for each in given])


def _code(given: Any) -> Any:
    if isinstance(given, str) and not is_reference(given):
        given = next(
            (parts[given] for kind in (*KINDS, "distance") if given in (parts := installed(kind))), given
        )
    return load(given) if isinstance(given, str) else given


def _damaged(path: str | os.PathLike[str]) -> LvsglsError:
    return LvsglsError(f"{path} is not an lvsgls model, or is cut short or damaged.")


def _read(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, Array]]:
    try:
        with expanded(path).open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as members:
            if (version := int(members[_MARK])) <= FORMAT:
                state = json.loads(members["state"].tobytes())
                state = from_format_1(state) if version == 1 else state["dict"]
                return {key: state[key] for key in ("model", "code", "signatures")}, dict(members)
    except OSError as error:
        raise LvsglsError(f"Cannot read {path}: {error.strerror or error}.") from error
    except MemoryError:
        raise
    except Exception as error:  # NumPy and zipfile raise many types on damaged files
        raise _damaged(path) from error
    raise LvsglsError(f"{path} has model format {version}: it needs a newer lvsgls.")


def _model(
    path: str | os.PathLike[str], state: dict[str, Any], arrays: dict[str, Array], code: Sequence[Any]
) -> ImageClassifier:
    """With settings that repeat its fitted channels, so that it can be fitted again."""
    try:
        model = revived(state["model"], arrays, code)
        pairs = [(clone(channel.descriptor), clone(channel.encoder)) for channel in model.channels_]
    except MemoryError:
        raise
    except Exception as error:
        raise (
            LvsglsError(f"{path} does not fit the code given: {error}") if code else _damaged(path)
        ) from error
    model.descriptor, model.encoder = pairs[0]
    model.channels = model.channels and pairs
    return model


def _recognised(
    path: str | os.PathLike[str], state: dict[str, Any], arrays: dict[str, Array], given: list[Any]
) -> ImageClassifier:
    """The model under the assignment of code whose output is nearest to the signatures. Names only narrow it."""
    choices = [[code for code in given if code_name(code) == name] or given for name in state["code"]]
    expected, faults = revived(state["signatures"], arrays), []
    best: tuple[float, ImageClassifier | None] = np.inf, None
    for code in islice(product(*choices), _MOST_ASSIGNMENTS):
        try:
            model = _model(path, state, arrays, code)
            pairs = zip(_signatures(model), expected, strict=False)
            gap = sum(
                np.inf if found is None else mismatch(found, was) for found, was in pairs if was is not None
            )
            best = min(best, (gap, model), key=lambda each: each[0])
        except Exception as error:  # another part's code may fail in any way in this one's place
            faults.append(str(error))
    if best[1] is not None:
        return best[1]
    names = ", ".join(filter(None, state["code"])) or "a descriptor of your own"
    message = f"The code given has other output than that which the model was trained with: {names}."
    raise LvsglsError("\n".join([message, *list(dict.fromkeys(faults))[:3]]))
