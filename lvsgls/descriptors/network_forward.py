"""Running a pretrained model. Only this module imports torch and transformers.

Each thread runs whole batches with torch held to one thread, so no result depends on the number of threads.
"""

import inspect
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from math import isqrt
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from transformers import AttentionInterface, AutoModel

# Under its short name, older releases demand torchvision for it.
from transformers.models.auto.image_processing_auto import AutoImageProcessor
from transformers.utils import logging

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError

_BATCH_PIXELS = 8 * 224**2
_MOST_EXTRA_TOKENS = 16  # a class token, and any registers
_LONGEST_ASPECT = 8  # beyond this, enlarging an image before its crop could fill the memory
_PLAIN = "lvsgls_plain"
_LOCAL = {"local_files_only": True, "trust_remote_code": False}
_loading = threading.Lock()
_fused_attention = AttentionInterface()["sdpa"]


def _plain_attention(module: Any, query: Any, key: Any, value: Any, mask: Any, **options: Any) -> Any:
    """Two products for each image. In bfloat16 on a processor, torch's fused attention is far slower."""
    is_causal = options.get("is_causal") or getattr(module, "is_causal", False)
    if mask is not None or is_causal or options.get("position_bias") is not None or query.shape != key.shape:
        return _fused_attention(module, query, key, value, mask, **options)
    scaled = query * (options.get("scaling") or query.shape[-1] ** -0.5)
    mixed = [
        (torch.softmax(q @ k.mT, -1) @ v).transpose(0, 1) for q, k, v in zip(scaled, key, value, strict=True)
    ]
    return torch.stack(mixed), None


AttentionInterface.register(_PLAIN, _plain_attention)


@contextmanager
def _explained(action: str) -> Iterator[None]:
    try:
        yield
    except LvsglsError, MemoryError:
        raise
    except Exception as error:  # torch and transformers raise many types
        if "trust_remote_code" in str(error):
            raise LvsglsError(
                f"Cannot {action}: it needs code of its own, which lvsgls never runs."
            ) from error
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise LvsglsError(f"Cannot {action}: {reason}") from error


@contextmanager
def _quiet() -> Iterator[None]:
    """transformers reports each unused weight, such as those of a classifier's head."""
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()


class Outputs(NamedTuple):
    """A batch's tensors, by layer, and the height and width of its input."""

    name: str
    layers: dict[int | str, Any]
    size: tuple[int, int]
    patch: int | None

    def arrays(self, layer: int | str) -> Floats:
        """(images, rows, cols, d)."""
        if layer not in self.layers:
            last = max(key for key in self.layers if isinstance(key, int))
            raise LvsglsError(f"{self.name} has no layer {layer}: choose from 0 to {last}, last or pooled.")
        values = self.layers[layer]
        if layer == "pooled":
            values = values.reshape(len(values), 1, 1, -1)
        elif values.ndim == 4:
            values = values.permute(0, 2, 3, 1)
        else:
            rows, cols = self._grid(values.shape[1], layer)
            values = values[:, -rows * cols :].unflatten(1, (rows, cols))
        arrays = values.to("cpu", torch.float32, copy=True, memory_format=torch.contiguous_format).numpy()
        if not np.isfinite(arrays).all():
            raise LvsglsError(f"Layer {layer} of {self.name} gives NaN or infinite values.")
        return arrays

    def _grid(self, tokens: int, layer: int | str) -> tuple[int, int]:
        """A transformer's patches follow its other tokens, row by row."""
        height, width = self.size
        grids = [(height // self.patch, width // self.patch)] if self.patch else []
        for rows, cols in grids + [(isqrt(tokens), isqrt(tokens))] * (height == width):
            if rows * cols and 0 <= tokens - rows * cols <= _MOST_EXTRA_TOKENS:
                return rows, cols
        raise LvsglsError(
            f"The {tokens} tokens of {self.name}'s layer {layer} form no grid. Use layer=pooled."
        )


class Model:
    """A loaded model and its preprocessing."""

    def __init__(self, name: str, folder: Path, precision: str, device: str) -> None:
        self.name, self.dtype, self.own_threads = name, getattr(torch, precision), torch.get_num_threads()
        with _explained(f"use descriptor.device={device}"):
            self.device = torch.zeros(1, device=device).device
            torch.zeros(1, device=device).cpu()
        self.is_on_cpu = self.device.type == "cpu"
        with _explained(f"load {name}"), _quiet():
            self.processor = AutoImageProcessor.from_pretrained(folder, backend="pil", **_LOCAL)
            self._load(folder)
            self.own_side = min(self.pixels(np.zeros((64, 64, 3), np.float32), None, True).shape[1:])
        self._device_lock = nullcontext() if self.is_on_cpu else threading.Lock()
        self._latest: tuple[Array, Outputs] | None = None

    def _load(self, folder: Path) -> None:
        # The attention is always named here, since a model's settings could name a kernel on the hub.
        with torch.random.fork_rng(devices=[]):
            whole, report = AutoModel.from_pretrained(
                folder, dtype=self.dtype, attn_implementation="eager", output_loading_info=True, **_LOCAL
            )
        # A classifier's file has no weights for the pooler, which transformers then fills with random numbers.
        self.has_pooler = not any("pooler" in key for key in report["missing_keys"])
        if lacking := sorted(
            k for k in report["missing_keys"] if "pooler" not in k and "mask_token" not in k
        ):
            raise LvsglsError(f"The files of {self.name} lack {len(lacking)} weights, such as {lacking[0]}.")
        if getattr(whole.config, "mask_ratio", None) is not None:
            raise LvsglsError(
                f"{self.name} hides and shuffles patches at random, so it gives no descriptors."
            )
        if getattr(whole, "_supports_sdpa", False):
            is_plain = self.is_on_cpu and self.dtype == torch.bfloat16 and whole._supports_attention_backend
            whole.set_attn_implementation(_PLAIN if is_plain else "sdpa")
        whole.eval().to(self.device)
        self.network = getattr(whole, "vision_model", whole)  # CLIP and its like also read text
        self.projection = getattr(whole, "visual_projection", None)
        self.parameters = inspect.signature(self.network.forward).parameters
        if "pixel_values" not in self.parameters:
            raise LvsglsError(f"{self.name} is not a model of images.")
        patch = getattr(self.network.config, "patch_size", None)
        self.patch = patch if isinstance(patch, int) else None
        for module in self.network.modules():
            if isinstance(module, torch.nn.Conv2d):
                module.weight.data = module.weight.data.contiguous(memory_format=torch.channels_last)

    def batch_size(self, side: int | None) -> int:
        return max(1, _BATCH_PIXELS * (1 if self.is_on_cpu else 8) // (side or self.own_side) ** 2)

    def pixels(self, image: Floats, side: int | None, crop: bool) -> Floats:
        """The network's (3, height, width) input for an (H, W, 3) image in [0, 1]."""
        picture, options = Image.fromarray((image.clip(0, 1) * 255 + 0.5).astype(np.uint8)), dict[str, Any]()
        with _explained(f"prepare an image for {self.name}"):
            if not crop:
                picture = picture.resize((side or self.own_side,) * 2, int(self.processor.resample))
                options = {"do_resize": False, "do_center_crop": False}
            else:
                picture = self._without_far_ends(picture)
                for key in ("size", "crop_size") if side else ():
                    if sizes := getattr(self.processor, key, None):
                        scale = side / self.own_side
                        options[key] = {k: round(v * scale) for k, v in dict(sizes).items() if v}
            return self.processor(picture, return_tensors="np", **options)["pixel_values"][0]

    def _without_far_ends(self, picture: Image.Image) -> Image.Image:
        """Of a very long image, where the preprocessing would crop them anyway."""
        longest = _LONGEST_ASPECT * min(picture.size)
        if max(picture.size) <= longest or not dict(self.processor.size).get("shortest_edge"):
            return picture
        left, top = (max(length - longest, 0) // 2 for length in picture.size)
        return picture.crop((left, top, picture.width - left, picture.height - top))

    def run(self, inputs: Sequence[Floats]) -> Outputs:
        """Every layer for inputs of one shape. A lone image's are kept, for its other layers are often wanted next."""
        batch = np.stack(inputs)
        if (latest := self._latest) and np.array_equal(latest[0], batch):
            return latest[1]
        size = batch.shape[2], batch.shape[3]
        with (
            _explained(f"run {self.name} on {size[1]} x {size[0]} pixels"),
            self._device_lock,
            self._serial(),
        ):
            pixels = torch.from_numpy(batch).to(self.device, self.dtype, memory_format=torch.channels_last)
            outputs = Outputs(self.name, self._layers(pixels), size, self.patch)
        if len(batch) == 1:
            self._latest = batch, outputs
        return outputs

    @contextmanager
    def _serial(self) -> Iterator[None]:
        if is_parallel := self.own_threads > 1 or torch.get_num_threads() > 1:
            torch.set_num_threads(1)
        try:
            with torch.inference_mode():
                yield
        finally:
            if is_parallel:
                torch.set_num_threads(self.own_threads)

    def _layers(self, pixels: Any) -> dict[int | str, Any]:
        options: dict[str, Any] = (
            {"interpolate_pos_encoding": True} if "interpolate_pos_encoding" in self.parameters else {}
        )
        output = self.network(pixel_values=pixels, output_hidden_states=True, **options)
        states, last = output.hidden_states, output.last_hidden_state
        pooled = getattr(output, "pooler_output", None) if self.has_pooler else None
        if pooled is None:
            has_class_token = last.ndim == 3 and any("cls_token" in key for key in self.network.state_dict())
            pooled = last[:, 0] if has_class_token else last.mean((2, 3) if last.ndim == 4 else 1)
        elif self.projection is not None:
            pooled = self.projection(pooled)
        numbered: dict[Any, Any] = {number: states[number] for number in range(-len(states), len(states))}
        return {**numbered, "last": last, "pooled": pooled}


def loaded_model(name: str, folder: Path, digest: str, precision: str, device: str) -> Model:
    """The model whose files have that digest, loaded once for all threads."""
    with _loading:
        return _loaded(name, folder, digest, precision, device)


@lru_cache(maxsize=2)
def _loaded(name: str, folder: Path, _digest: str, precision: str, device: str) -> Model:
    return Model(name, folder, precision, device)
