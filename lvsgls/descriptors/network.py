"""A layer of a pretrained network as a descriptor array."""

from collections.abc import Mapping
from functools import cache
from importlib import metadata
from os import PathLike, fspath
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from lvsgls.core.arrays import Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded
from lvsgls.core.settings import Between, setting
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.network_weights import Weights, find_weights

if TYPE_CHECKING:
    from lvsgls.descriptors.network_forward import Model

Layer = Literal["last", "pooled"] | Annotated[int, Between(-1000, 1000)]
_TITLES = {
    "facebook/dinov2-small": "DINOv2-small",
    "facebook/dinov2-base": "DINOv2-base",
    "microsoft/resnet-18": "ResNet-18",
    "microsoft/resnet-50": "ResNet-50",
}
_AS_VECTOR = {"encoder": "mean", "encoder.grid": 1, "encoder.pca": None, "classifier": "lda"}
_ROOT = {
    "encoder.grid": 1,
    "encoder.descriptor_pca": 96,
    "encoder.geometry": "sqrt",
    "encoder.power": 1.0,
    "encoder.standardize": False,
    "encoder.weighting": "none",
    "encoder.pca": None,
    "classifier": "svm",
}
# A map has a few hundred long descriptors, where the encoders' own defaults expect thousands of short ones.
_FEW_WORDS = {
    "encoder.words": 16,
    "encoder.descriptor_pca": 96,
    "encoder.pyramid": [1],
    "encoder.samples": 20_000,
}
_AS_MAP = {
    "encoder": "glc",
    **_ROOT,
    "encoders": {
        "mean": _AS_VECTOR,
        "gls": _ROOT | {"encoder.descriptor_pca": 48, "encoder.displacements": "axes", "encoder.distance": 1},
        "fisher": _FEW_WORDS,
        "vlad": _FEW_WORDS,
    },
}


class Network(Descriptor):
    """A layer of a pretrained network, through transformers and torch. It needs the extra `networks`.

    It takes each image at its own size, whatever `max_side` and `min_side` are, and resizes it as the model asks.

    Parameters
    ----------
    model : str or path
        A name on the Hugging Face hub, or a folder that `save_pretrained` wrote. Its own code is never run.
    layer : "last", "pooled" or int
        "last" is transformers' `last_hidden_state`, and a number is an index into its `hidden_states`, in which 0
        is the embedding. "pooled" is the network's own vector for the whole image, as a 1 x 1 array.
    input_size : int, optional
        The side of the network's input, in pixels. None is the model's own.
    crop : bool
        True resizes and crops as the model's preprocessing does. False squeezes the whole image into the input.
    precision : {"auto", "float32", "bfloat16"}
        "auto" is bfloat16 on an x86 processor that has instructions for it, and float32 elsewhere.
    device : str
        Where torch runs the network, such as "cuda" or "mps". Results and saved models do not record it.
    pinned : (str, str or None), optional
        A saved model's record of the weights: their digest, and their commit on the hub. Others are refused.

    Examples
    --------
    >>> network = lvsgls.Network("microsoft/resnet-18", layer=3)
    >>> network(np.zeros((240, 320, 3))).shape  # doctest: +SKIP
    (14, 14, 256)
    """

    name = "network"
    title = "Network"
    worth_caching = False  # pipeline/network_maps.py keeps its arrays
    sets_own_size = True
    unrecorded: ClassVar = ("device",)
    suggests: ClassVar = _AS_MAP

    model: str | PathLike[str] = setting("facebook/dinov2-small", "Network", values=_TITLES)
    layer: Layer = setting("last", "Layer")
    input_size: Annotated[int, Between(16, 1024)] | None = setting(None, "Input size")
    crop: bool = setting(True, "Model's own crop")
    precision: Literal["auto", "float32", "bfloat16"] = setting("auto", "Precision")
    device: str = setting("cpu", "Device")
    pinned: tuple[str, str | None] | None = setting(None, internal=True)

    @property
    def needs_color(self) -> bool:
        return True

    def suggestions(self) -> Mapping[str, Any]:
        return _AS_VECTOR if self.layer == "pooled" else _AS_MAP

    def weights(self) -> Weights:
        """Its files, which are fetched if need be."""
        name = fspath(self.model)
        if self.pinned and not self.pinned[1] and not expanded(name).is_dir():
            raise LvsglsError(f"This model was trained with the network in {name}. Put that folder back.")
        found = find_weights(name)
        if self.pinned and found.digest != self.pinned[0]:
            if found.commit and self.pinned[1]:
                found = find_weights(name, self.pinned[1])
            if found.digest != self.pinned[0]:
                raise LvsglsError(
                    f"The weights of {name} are not those that this model was trained with. "
                    "Put those back, or train it again."
                )
        return found

    def number_type(self) -> str:
        """What `precision` comes to on this machine."""
        if self.precision != "auto":
            return self.precision
        return "bfloat16" if self.device.startswith("cpu") and _has_bfloat16() else "float32"

    def number_bytes(self) -> int:
        return 2 if self.number_type() == "bfloat16" else 4

    def memory(self, threads: int) -> float:
        """Roughly, in bytes: the weights as read and as used, and each thread's batch. The model is not loaded."""
        stored, area = self.weights().size, ((self.input_size or 224) / 224) ** 2
        layers = 2500 * stored**0.5 * max(1, area / 8)  # a network's width goes as the root of its size
        attention = 3 * 12 * (256 * area) ** 2
        return stored * (1 + self.number_bytes() / 4) + threads * self.number_bytes() * (layers + attention)

    def loaded(self) -> "Model":  # noqa: UP037 (unquoted, inspect.signature would fail on it)
        weights = self.weights()
        from lvsgls.descriptors.network_forward import loaded_model

        return loaded_model(
            fspath(self.model), weights.folder, weights.digest, self.number_type(), self.device
        )

    def compute(self, image: Floats) -> Floats:
        model = self.loaded()
        return model.run([model.pixels(image, self.input_size, self.crop)]).arrays(self.layer)[0]

    def resources(self) -> dict[str, str]:
        return {f"weights {fspath(self.model)}": self.weights().digest}

    def forward_settings(self) -> dict[str, Any]:
        """All that decides a forward pass but the image. The model counts by its weights, and not by its name."""
        own = {"input_size": self.input_size, "crop": self.crop, "precision": self.number_type()}
        return own | {"weights": self.weights().digest, "libraries": _library_versions()}

    def plain_settings(self) -> dict[str, Any]:
        return self.forward_settings() | {"layer": self.layer}

    def stored_settings(self) -> dict[str, Any]:
        weights = self.weights()
        model = self.model if weights.commit else weights.folder
        pinned = weights.digest, weights.commit
        return super().stored_settings() | {"model": fspath(model), "device": "cpu", "pinned": pinned}


@cache
def _has_bfloat16() -> bool:
    from llvmlite.binding import get_host_cpu_features

    try:
        return bool(get_host_cpu_features().get("avx512bf16"))
    except RuntimeError:  # LLVM cannot tell on some systems
        return False


@cache
def _library_versions() -> list[str]:
    return [metadata.version(name) for name in ("torch", "transformers")]
