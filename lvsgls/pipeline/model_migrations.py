"""The state in older model files, brought to the present format."""

from collections.abc import Iterator
from typing import Any


def from_format_1(model: dict[str, Any]) -> dict[str, Any]:
    """Format 1 held the model alone. A user's descriptor had no name, and kept its signature itself."""
    model["settings"].setdefault("min_side", None)
    model["fitted"]["training_keys_"] = []
    customs = list(_customs(model["fitted"]["channels_"]))
    for number, custom in enumerate(customs):
        custom["settings"]["function"] = {"code": number}
    signatures = [custom["fitted"].pop("signature_") for custom in customs]
    return {"model": model, "code": [""] * len(customs), "signatures": signatures}


def _customs(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict) and node.get("class") == "Custom":
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _customs(child)
