"""Fisher vectors and VLAD against VLFeat and NumPy, on dense RootSIFT after PCA to 80 dimensions."""

import numpy as np
from scipy.sparse import csc_array

from experiments.benchmarks.comparison import Comparison
from lvsgls.descriptors.sift import dense_sift
from lvsgls.encoders.fisher import Fisher
from lvsgls.encoders.vlad import VLAD
from lvsgls.reduction.pca import PCA
from tests.naive import vlfeat, vlfeat_encoders

f32 = np.float32
_BLOCK = 512  # rows that keep NumPy's temporaries in the cache


def _unit(values, axis=None):
    return values / np.maximum(np.linalg.norm(values, axis=axis, keepdims=True), 1e-12)


def _root(values):
    return np.copysign(np.sqrt(np.abs(values)), values)


def numpy_fisher(points, weights, means, variances):
    offsets = np.log(weights) - (np.log(variances) + means**2 / variances).sum(axis=1) / 2
    slopes = np.hstack([offsets[:, None], means / variances, -0.5 / variances]).T.astype(f32)
    sums = np.zeros(slopes.shape)
    for start in range(0, len(points), _BLOCK):
        block = points[start : start + _BLOCK]
        powers = np.hstack([np.ones((len(block), 1), f32), block, block**2])
        scores = powers @ slopes
        scores -= scores.max(axis=1, keepdims=True)
        np.exp(np.maximum(scores, -30, out=scores), out=scores)  # denormal numbers are slow
        sums += (powers / scores.sum(axis=1, keepdims=True)).T @ scores
    mass, first, second = np.split(sums.T, [1, 1 + points.shape[1]], axis=1)
    u = (first - mass * means) / np.sqrt(variances * weights[:, None])
    v = ((second - 2 * first * means + mass * means**2) / variances - mass) / np.sqrt(2 * weights[:, None])
    return _unit(_root(np.concatenate([u, v]).ravel()))


def numpy_vlad(points, words):
    slopes = np.vstack([words.T, -np.square(words).sum(axis=1) / 2])
    extended = np.hstack([points, np.ones((len(points), 1), f32)])
    blocks = (extended[start : start + _BLOCK] for start in range(0, len(points), _BLOCK))
    nearest = np.concatenate([(block @ slopes).argmax(axis=1) for block in blocks])
    members = csc_array((extended[:, -1], nearest, np.arange(len(points) + 1)), (len(words), len(points)))
    sums = members @ extended
    return _unit(_unit(_root(sums[:, :-1] - sums[:, -1:] * words), axis=1).ravel())


def comparisons(images):
    arrays = [dense_sift(image, step=2) for image in images[:8]]
    arrays = [np.sqrt(array / (array.sum(axis=2, keepdims=True) + 1e-9)) for array in arrays]
    pca = PCA(80).fit(np.concatenate([array.reshape(-1, 128)[::8] for array in arrays]))
    arrays = [pca.transform(array.reshape(-1, 128)).reshape(*array.shape[:2], -1) for array in arrays]
    settings = {"words": 256, "descriptor_pca": None, "positions": 0, "pyramid": [1], "samples": 40_000}
    fisher, vlad = Fisher(**settings).fit(arrays), VLAD(**settings).fit(arrays)
    mixture = fisher.mixture_.weights_, fisher.mixture_.means_, fisher.mixture_.variances_
    timed = arrays[:2]

    def rows(work, encoder, numpy_version, vlfeat_version, *model):
        peers = [("NumPy", numpy_version, 1.5)] + [("VLFeat", vlfeat_version, 3)] * bool(vlfeat.LIBRARY)
        for name, peer, target in peers:
            yield Comparison(
                f"{work}, against {name}",
                lambda: [encoder.encode(array) for array in timed],
                {
                    name: lambda peer=peer: [
                        peer(array.reshape(-1, array.shape[2]), *model) for array in timed
                    ]
                },
                lambda ours, theirs: all(a @ b > 0.999 for a, b in zip(ours, theirs, strict=True)),
                target,
                flops=2 * len(encoder.statistics) * encoder.words * sum(array.size for array in timed),
            )

    yield from rows("Fisher vector, 256 Gaussians", fisher, numpy_fisher, vlfeat_encoders.fisher, *mixture)
    yield from rows("VLAD, 256 words", vlad, numpy_vlad, vlfeat_encoders.vlad, vlad.words_)
