"""A channel: one descriptor with its encoder, and the names under which its stages are cached."""

from typing import Any, NamedTuple

from lvsgls.core.arrays import Floats
from lvsgls.core.component import Component
from lvsgls.core.digests import digest_values
from lvsgls.data.images import enlarge
from lvsgls.data.sources import Source
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.custom import Custom
from lvsgls.encoders.base import Encoder
from lvsgls.storage.state import fitted_state, state_digest


class Sides(NamedTuple):
    """The limits of an image's longest side, in pixels."""

    least: int | None = None
    most: int | None = None

    def load(self, source: Source, color: bool) -> Floats:
        """The image within these limits. Where they conflict, `most` holds."""
        least = self.least and min(self.least, self.most or self.least)
        return enlarge(source.load(self.most, color), least)


def _parts(descriptor: Descriptor) -> dict[str, Descriptor]:
    return {
        key: value
        for key, value in descriptor.get_params(deep=False).items()
        if isinstance(value, Descriptor)
    }


def lineage(descriptor: Descriptor) -> list[Descriptor]:
    """The descriptor and all that it is built on; the last one reads the input."""
    return [descriptor, *(link for part in _parts(descriptor).values() for link in lineage(part))]


def descriptor_key(descriptor: Descriptor, sides: Sides) -> str | None:
    """A digest of all that decides the descriptor array but the image; None if that cannot be known."""
    parts: list[Any] = [*sides]
    for link in lineage(descriptor):
        code = link.fingerprint() if isinstance(link, Custom) else type(link).__module__.startswith("lvsgls.")
        if not code:
            return None
        settings = {
            key: value
            for key, value in link.get_params(deep=False).items()
            if not isinstance(value, Descriptor)
        }
        parts.append((type(link).__name__, link.version, code, settings))
    return digest_values(parts)


def derived_key(key: str | None, *values: Any) -> str | None:
    """The key of a later stage."""
    return key and state_digest(key, *values)


class Channel(Component):
    """Fitted by `ImageClassifier`: `descriptor_dimension_`, `encoding_shape_`, and for the GLS family `reducer_`."""

    descriptor: Descriptor
    encoder: Encoder
    max_side: int | None = None
    min_side: int | None = None

    @property
    def sides(self) -> Sides:
        return Sides(self.min_side, self.max_side)

    def encoding_key(self) -> str | None:
        """A digest of all that decides an image's encoding, including what the encoder has learned."""
        encoder = self.encoder
        if not type(encoder).__module__.startswith("lvsgls."):
            return None
        identity = type(encoder).__name__, encoder.version, encoder.encoding_settings()
        return derived_key(descriptor_key(self.descriptor, self.sides), identity, fitted_state(encoder))
