"""Trying a user's part on small made-up data, so that its faults show before a sweep does."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.base import clone

from lvsgls.core.arrays import Array, fixed_pattern
from lvsgls.core.calls import code_name
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.data.sources import Source
from lvsgls.descriptors.lvs import LVS
from lvsgls.encoders.regions import Mean
from lvsgls.pipeline.fitting import array_shape
from lvsgls.pipeline.model import ImageClassifier
from lvsgls.pipeline.model_file import check_storable, code_to_name, load_model
from lvsgls.pipeline.parts import BASES, as_component, located
from lvsgls.storage.state import Unstorable

_KINDS = (*BASES, "distance")


def check_part(part: Any, kind: str | None = None, **settings: Any) -> None:
    """Try a part of your own as a sweep would use it, and raise `LvsglsError` at its first fault.

    It must give finite output of the right shape for images of several sizes, the same output every time and on
    any number of threads, and the same again after the model has been saved and loaded.

    Parameters
    ----------
    part : function, class, instance or str
        The part, or the text "file.py:name" or "module:name".
    kind : {"descriptor", "encoder", "classifier", "distance"}, optional
        What it is. Without this it follows from the part's base class or methods; a plain function is tried as
        each kind in turn.
    **settings
        Values for its own settings.

    Examples
    --------
    >>> def medians(descriptors):
    ...     return np.median(descriptors, axis=(0, 1))
    >>> lvsgls.check_part(medians, "encoder")
    """
    if kind is not None and kind not in _KINDS:
        raise unknown_choice("kind", kind, _KINDS)
    faults = []
    for each in [kind] if kind else _possible_kinds(located("descriptor", part)[1]):
        try:
            return _check(_model(each, part, settings))
        except LvsglsError as error:
            faults.append(f"As {'an' if each == 'encoder' else 'a'} {each}: {error}")
    raise LvsglsError("\n".join(faults))


def _possible_kinds(code: Any) -> list[str]:
    cls = code if isinstance(code, type) else type(code)
    if kinds := [kind for kind, base in BASES.items() if issubclass(cls, base)]:
        return kinds
    if hasattr(code, "predict") or hasattr(code, "transform"):
        return ["classifier" if hasattr(code, "predict") else "encoder"]
    if not callable(code):
        raise LvsglsError(f"{code!r} is no part: give a function, a class or an instance.")
    return list(_KINDS)


def _model(kind: str, part: Any, settings: dict[str, Any]) -> ImageClassifier:
    parts = {"descriptor": "hog", "encoder": Mean(grid=1, pca=None), "classifier": "lda"}
    if kind == "distance":
        parts["descriptor"] = LVS(metric=part, metric_arguments=settings or None)
    else:
        parts[kind] = as_component(kind, part, settings)
    return ImageClassifier(**parts, min_side=None)  # type: ignore[arg-type]


def _stripes(label: int, seed: int) -> Array:
    generator = np.random.default_rng([label, seed])
    y, x = np.mgrid[: 112 + 8 * (seed % 3), : 128 + 8 * (seed % 4)]
    waves = np.sin(0.6 * (x * np.cos(label) + y * np.sin(label)) + generator.uniform(0, 6))
    return (0.5 + 0.2 * waves[..., None] + generator.uniform(-0.3, 0.3, (*x.shape, 3))).astype(np.float32)


def _check(model: ImageClassifier) -> None:
    labels = np.repeat([0, 1, 2], 12)
    images = [_stripes(label, seed) for seed, label in enumerate(labels)]
    unseen = [*(_stripes(label, 99) for label in range(3)), np.full((120, 120, 3), 0.5, np.float32)]
    if model.unfitted_channels()[0].encoder.get_params().get("grid") == "cells":  # it needs one size
        images, unseen = ([image[:112, :112] for image in each] for each in (images, unseen))

    def scores(threads: int) -> Array:
        return (
            clone(model)
            .set_params(n_jobs=threads)
            .fit(images, labels, range(len(labels)))
            .class_scores(unseen)
        )

    def check_same(compute: Callable[[], Array], complaint: str) -> None:
        if not np.allclose(compute(), expected, rtol=1e-4, atol=1e-6):
            raise LvsglsError(complaint)

    model.set_params(n_jobs=1).fit(images, labels, range(len(labels)))
    try:
        expected = model.class_scores(unseen)
    except LvsglsError as error:
        raise LvsglsError(f"On new images, of which item 3 is plain grey: {error}") from error
    check_same(
        lambda: scores(1), "Two fits differ. Seed its random numbers, and keep no state between calls."
    )
    check_same(
        lambda: scores(4),
        "Its results change with the number of threads. It may share a buffer between calls.",
    )
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.npz"))
        channel = model.channels_[0]
        code = code_to_name([*channel.descriptor.lineage(), channel.encoder, model.classifier_])
        check_same(
            lambda: load_model(path, code).class_scores(unseen),
            "It scores otherwise after saving and loading.",
        )


def check_can_be_saved(model: ImageClassifier, source: Source) -> None:
    """Refuse a model whose outside parts learn what no model file can hold. A part that cannot learn here passes."""
    channels, classifier = model.unfitted_parts()
    labels = np.arange(48) % 3
    for part, channel in [*((channel.encoder, channel) for channel in channels), (classifier, None)]:
        if not part.outside_code():
            continue
        try:
            if channel is None:
                part.fit(fixed_pattern(48, 16) + labels[:, None], labels)
            elif part.sample_size():
                dimension = array_shape(channel.descriptor, source, channel.reading, model.stage_cache())[2]
                part.fit(np.random.default_rng(0).random((48, 12, 12, dimension), np.float32), labels)
        except Exception:
            continue
        try:
            check_storable([part])
        except Unstorable as error:
            raise LvsglsError(f"save_model cannot save {part.label() or code_name(part)}: {error}") from error
