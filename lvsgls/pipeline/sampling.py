"""The training descriptors that encoders learn from."""

from collections.abc import Sequence

from lvsgls.core.arrays import Floats
from lvsgls.core.digests import digest_values
from lvsgls.core.parallel import chunks
from lvsgls.data.sources import Source
from lvsgls.pipeline.channel import Channel
from lvsgls.pipeline.describer import Describer, Known, check_dimension
from lvsgls.pipeline.image_loop import for_each
from lvsgls.storage.cache import Cache

_SAMPLED_IMAGES = 500  # more would mean decoding most training images twice, for no better codebook


def sample_descriptors(
    channels: Sequence[Channel],
    sources: Sequence[Source],
    seed: int,
    cache: Cache,
    others: Sequence[Channel] = (),
) -> list[dict[int, Floats]]:
    """For each channel, about `encoder.sample_size()` random descriptors, by their source's number.

    An image is decoded once for all. Neither the other channels nor the sources' order plays a part.
    A network also keeps the layers that `others` will want, so that it need not see these images again.
    """
    order = sorted(range(len(sources)), key=lambda row: digest_values(sources[row].digest, seed))
    sources = [sources[row] for row in order]
    describer = Describer([channel.descriptor for channel in (*channels, *others)], channels[0].reading)
    samples = [dict[int, Floats]() for _ in channels]

    def draw(row: int) -> None:
        known: Known = {}
        for channel, parts in lacking:
            descriptors = describer.array(channel.descriptor, sources[row], known)
            check_dimension(channel, descriptors)
            each = -(-channel.encoder.sample_size() // min(len(sources), _SAMPLED_IMAGES))
            parts[row] = channel.encoder.sample(descriptors, each, (seed, row))

    with describer.using(cache):
        for batch in chunks(len(sources), _SAMPLED_IMAGES):  # small images give too few, so go on
            lacking = [
                (channel, parts)
                for channel, parts in zip(channels, samples, strict=True)
                if sum(map(len, parts.values())) < 0.9 * channel.encoder.sample_size()
            ]
            if lacking:
                describer.run_networks(
                    [(channel.descriptor, sources[batch]) for channel, _ in lacking], cache
                )
                for_each(sources, range(batch.start, batch.stop), draw, "Sampling descriptors")
    return [{order[row]: parts[row] for row in range(len(parts))} for parts in samples]
