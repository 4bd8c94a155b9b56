"""Records of older formats, brought to the present one as they are read. Their files stay as they are."""

import re
from typing import Any

_PART = re.compile(r"(channels\.\d+\.)?descriptor")
# A base's setting whose name its owner had too could not be set, and was not recorded.
_HIDDEN = {"hog": ("normalization", "block"), "sift_cell": ("normalization", "block")} | dict.fromkeys(
    ("gist", "color_gist"), ("size", 256)
)
_SCALES = {"multiscale_sift": "patches", "pixel_patches": "spacings"}


def from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Add the settings that came later, at the values that the trial was computed with."""
    settings = fields["settings"]
    settings.setdefault("dataset.min_side", None)
    if settings["dataset"] == "folder":
        settings["dataset.find_copies"] = False
    if "classifier" in settings:
        is_balanced = settings["dataset"] == "demo" or isinstance(settings["dataset.train"], int)
        settings["classifier.priors"] = "equal" if is_balanced else "uncorrected"
    for key in [key for key in settings if _PART.fullmatch(key)]:
        _complete_channel(settings, key, key.replace("descriptor", "encoder"))
    if "self_similarity" in settings.values():
        radii = [key for key in settings if key.endswith(".radius")]
        settings |= {key.removesuffix("radius") + "sharpness": 1.0 for key in radii}
    fields["inputs"] |= fusion_inputs(settings, version=1)
    return fields


def fusion_inputs(settings: dict[str, Any], version: int = 2) -> dict[str, str]:
    """The version of the fusions that have changed: with learned weights, or of reduced and other channels."""
    is_reduced = {
        settings.get(f"{key}.weighting", "none") != "none" or bool(settings.get(f"{key}.pca"))
        for key in settings
        if re.fullmatch(r"channels\.\d+\.encoder", key)
    }
    has_changed = len(is_reduced) > 1 or (is_reduced and settings.get("weights") == "auto")
    return {"algorithm fusion": str(version)} if has_changed else {}


def _complete_channel(settings: dict[str, Any], descriptor: str, encoder: str) -> None:
    name, base = settings[descriptor], settings.get(f"{descriptor}.base")
    if base in _HIDDEN and (name == "lvs" or _HIDDEN[base][0] == "size"):
        settings[f"{descriptor}.base.{_HIDDEN[base][0]}"] = _HIDDEN[base][1]
    if "arrays" in (name, base):
        settings[f"{descriptor}.channel_axis"] = "auto"
    if settings.get(encoder) == "fisher":
        settings.setdefault(f"{encoder}.intra", False)
    if settings.get(encoder) == "lsc":  # every search was exact, as "auto" still is for narrow descriptors
        settings[f"{encoder}.search"] = "auto" if _is_narrow(settings, descriptor) else "exact"
    # The descriptor's number of scales was used in place of `layers`, whose default was recorded.
    if name in _SCALES and settings.get(f"{encoder}.layers") == 1:
        settings[f"{encoder}.layers"] = len(settings[f"{descriptor}.{_SCALES[name]}"])


def _is_narrow(settings: dict[str, Any], descriptor: str) -> bool:
    """Whether the descriptor is known to have under 144 dimensions."""
    if settings[descriptor] != "lvs":
        return settings[descriptor] in ("sift", "sift_cell", "hog", "color_statistics")
    size, rule, kind = (settings[f"{descriptor}.{name}"] for name in ("size", "rule", "type"))
    pairs = {"A": 2 * size * (size - 1), "B": (4 * size - 2) * (size - 1), "C": size**2 * (size**2 - 1) // 2}
    return pairs.get(str(rule), 144) * {"A": 1, "B": 4, "C": 16}.get(str(kind), 144) < 144
