"""The distance ratio of the LVS paper's section 3.1: how much of a region its descriptor preserves.

For a random query region, d is the distance to its nearest other region in joint-SIFT space, and d' the
joint-SIFT distance to the region whose *descriptor* is nearest. The ratio d' / d is at least 1, and 1 is best.
Both searches are exact. They stream image by image, so only the base descriptors are ever held.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError
from lvsgls.core.meter import stage
from lvsgls.core.sources import own_source_digest
from lvsgls.data.reading import Reading
from lvsgls.data.sources import Source
from lvsgls.descriptors.joint_sift import JointSIFT
from lvsgls.descriptors.neighborhood import Neighborhood
from lvsgls.pipeline.channel import derived_key, descriptor_key, input_digests
from lvsgls.pipeline.describer import Describer
from lvsgls.pipeline.image_loop import for_each
from lvsgls.storage.cache import Cache
from lvsgls.studies.metrics import trial_metrics
from lvsgls.studies.region_search import nearest_regions

# Nearly flat regions have a d anywhere down to rounding error, and a few such ratios would swamp every mean.
_TWIN_SHARE = 0.01  # of the median d; under it, d counts as 0


def distance_ratio(
    descriptor: Neighborhood,
    sources: Sequence[Source],
    reading: Reading,
    queries: int,
    seed: int,
    cache: Cache,
    units: Array | None = None,
    bases: list[Floats] | None = None,
) -> tuple[dict[str, float], dict[str, Array]]:
    """The metrics, and the arrays that they come from, with an entry for each query.

    The arrays hold the ratio, the same without overlapping regions ("apart"), the random baseline, and the unit
    of the query's image. `units` gives those for `sources`, as `unit_keys` does; by default each is its own.
    `bases` is filled with the base's arrays if they are needed, for calls with the same base and sources.
    """
    inputs, held = digest_values(input_digests(descriptor, sources)), [] if bases is None else bases

    def key(space: Neighborhood, *values: object) -> str | None:
        code = own_source_digest(__name__)
        return derived_key(descriptor_key(space, reading), code, inputs, queries, seed, *values)

    def measure() -> list[Any]:
        held[:] = held or _base_arrays(descriptor, sources, reading)
        for base in held:
            descriptor.check_array(base)
        return _ratios(
            descriptor, sources, held, queries, seed, lambda space, f: cache.remember(key(space), f)
        )

    with stage("search"):
        sizes, images, ratios = cache.remember(key(descriptor, "ratios"), measure)
    if units is None:
        units = np.array([int(source.digest[:16], 16) for source in sources], np.uint64)
    arrays = {"units": units[images]} | ratios
    return sizes | trial_metrics(arrays), arrays


def _ratios(
    descriptor: Neighborhood,
    sources: Sequence[Source],
    bases: Sequence[Floats],
    queries: int,
    seed: int,
    remember: Callable[[Neighborhood, Callable[[], Array]], Array],
) -> list[Any]:
    """The sizes to report, and each usable query's image and ratios."""
    size, joint = descriptor.size, JointSIFT(descriptor.base, descriptor.size)
    grids = np.array([base.shape[:2] for base in bases]) - size + 1
    starts = np.concatenate([[0], np.cumsum(grids.prod(axis=1))])

    def locate(numbers: Array) -> Array:
        images = np.searchsorted(starts, numbers, side="right") - 1
        return np.column_stack([images, *np.divmod(numbers - starts[images], grids[images, 1])])

    generator, total = np.random.default_rng(seed), int(starts[-1])
    asked = generator.choice(total, min(queries, total), replace=False)
    places, strangers = (
        locate(asked),
        locate((asked + generator.integers(1, max(total, 2), len(asked))) % total),
    )
    # Patches overlap when they are fewer steps apart than a region is wide.
    step = getattr(descriptor.base, "step", 1)
    reach = size - 1 + -(-getattr(descriptor.base, "patch", step) // step)
    regions = _vectors(joint, bases, places).astype(np.float64)

    def distances(others: Array) -> Array:
        return np.linalg.norm(_vectors(joint, bases, others) - regions, axis=1)

    def nearest(space: Neighborhood) -> Array:
        return nearest_regions(space, sources, bases, _vectors(space, bases, places), places, reach)

    truths = remember(joint, lambda: nearest(joint))
    found = truths if type(descriptor) is JointSIFT else nearest(descriptor)
    least, least_apart = map(distances, truths)
    if not least.any():
        raise LvsglsError(
            "Every query region has an identical twin, so no ratio is defined. Use other images."
        )
    usable = least > _TWIN_SHARE * np.median(least[least > 0])
    arrays = {}
    for name, others, scale in (
        ("ratio", found[0], least),
        ("ratio_apart", found[1], least_apart),
        ("ratio_random", strangers, least),
    ):
        arrays[name] = np.maximum(
            distances(others)[usable] / scale[usable], 1
        )  # near-ties may fall just under
    sizes = {
        "dimension": _vectors(descriptor, bases, places[:1]).shape[1],
        "skipped_queries": int((~usable).sum()),
    }
    return [sizes, places[usable, 0], arrays]


def _base_arrays(descriptor: Neighborhood, sources: Sequence[Source], reading: Reading) -> list[Floats]:
    describer, bases = Describer([descriptor], reading), dict[int, Floats]()

    def describe(row: int) -> None:
        bases[row] = describer.array(descriptor.base, sources[row], {})
        descriptor.check_array(bases[row])

    with stage("extract"):
        for_each(sources, range(len(sources)), describe, "Describing images")
    return [bases[row] for row in range(len(sources))]


def _vectors(space: Neighborhood, bases: Sequence[Floats], places: Array) -> Floats:
    """The descriptors of the regions at (n, 3) places: image, row and column."""
    windows = (bases[i][row : row + space.size, col : col + space.size].copy() for i, row, col in places)
    return np.stack([space.combine(window).ravel() for window in windows])
