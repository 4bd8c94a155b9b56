"""Digests of content, by which images, cache entries and jobs are known."""

import json
from typing import Any

import xxhash


def digest(content: Any) -> str:
    """32 hex digits for bytes or a contiguous buffer."""
    return xxhash.xxh3_128_hexdigest(content)


def digest_values(*values: Any) -> str:
    """32 hex digits for plain values, whatever the order of their keys."""
    return digest(json.dumps(values, sort_keys=True, default=lambda value: value.tolist()).encode())
