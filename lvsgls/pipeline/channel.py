"""A channel: one descriptor with its encoder, and the names under which its stages are cached."""

from collections.abc import Sequence
from typing import Any

from lvsgls.core.component import Component
from lvsgls.core.fingerprints import fingerprint
from lvsgls.data.reading import Reading
from lvsgls.data.sources import Source
from lvsgls.descriptors.base import Descriptor
from lvsgls.encoders.base import Encoder


def descriptor_key(descriptor: Descriptor, reading: Reading) -> str | None:
    """A digest of all that decides the descriptor array but the input; None if that cannot be known."""
    links = descriptor.lineage()
    identities = [link.identity() for link in links]
    if not all(identities):
        return None
    settings = [link.defining_settings() for link in links]
    return fingerprint(None if links[-1].reads_arrays else list(reading), identities, settings)


def derived_key(key: str | None, *values: Any) -> str | None:
    """The key of a later stage."""
    return key and fingerprint(key, *values)


def input_digest(descriptor: Descriptor, source: Source) -> str:
    """The digest of what the descriptor reads: the image, or the array that lies beside it."""
    return input_digests(descriptor, [source])[0]


def input_digests(descriptor: Descriptor, sources: Sequence[Source]) -> list[str]:
    return [
        (source.saved if source.saved and descriptor.lineage()[-1].reads_arrays else source).digest
        for source in sources
    ]


class Channel(Component):
    """Fitting gives it `intensity_`, `descriptor_dimension_`, `encoding_shape_` and `reducer_`."""

    descriptor: Descriptor
    encoder: Encoder
    max_side: int | None = None
    min_side: int | None = None

    intensity_ = None  # type: Any

    @property
    def reading(self) -> Reading:
        return Reading(self.min_side, self.max_side, self.intensity_)

    @property
    def reads_arrays(self) -> bool:
        return self.descriptor.lineage()[-1].reads_arrays

    def encoding_key(self) -> str | None:
        """A digest of all that decides an image's encoding, including what the encoder has learned."""
        encoder = self.encoder
        if not (identity := encoder.identity()):
            return None
        described = descriptor_key(self.descriptor, self.reading)
        return derived_key(
            described, identity, encoder.encoding_settings(), sorted(encoder.fitted_state().items())
        )
