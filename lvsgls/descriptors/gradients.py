"""Histograms of gradient orientation in windows: the front end of SIFT, SIFT- and HOG.

Gradients are central differences, one-sided at the border. Angles turn from +x towards +y (down). A pixel's
magnitude is shared linearly between its two nearest bins. Eight bins make one vector, and the separable window
is evaluated only at the rows and columns where cells lie.
"""

import numpy as np

from lvsgls.core.arrays import Array, Floats, aligned_floats
from lvsgls.core.jit import helper, kernel
from lvsgls.core.parallel import parallel_bands
from lvsgls.core.simd import LANES, absolute, broadcast, load, maximum, minimum, padded, splat, store

f32 = np.float32
_USUAL_SPAN = 7  # the window of SIFT's 4-pixel cells
_BATCH = 4  # windows summed at once, to hide the latency of each sum


def triangle(cell: int) -> Floats:
    """The 2*cell - 1 taps of a triangular window of height 1."""
    return (1 - np.abs(np.arange(1 - cell, cell)) / cell).astype(f32)


def cell_histograms(
    image: Floats,
    tops: Array,
    lefts: Array,
    window: Floats,
    bins: int = 8,
    signed: bool = True,
    phase: float = 0.0,
    keep_padding: bool = False,
) -> Floats:
    """Orientation histograms of shape (len(tops), len(lefts), bins).

    Cell (i, j) weighs pixel (tops[i] + a, lefts[j] + b) by window[a] * window[b]; outside the image the
    border's gradients repeat. `tops` ascend. Bin k is centred at (k + phase) / bins of 360 degrees, or of 180
    unless `signed`, with 0 <= phase < 1. `keep_padding` saves a copy, and leaves spare columns and bins.
    """
    columns = np.full(padded(len(lefts), _BATCH), lefts[-1], np.int64)
    columns[: len(lefts)] = lefts
    tops, window = np.array(tops, np.int64), np.array(window, f32)
    out = aligned_floats(len(tops), len(columns), padded(bins))
    parallel_bands(
        lambda start, stop: _histograms(
            image, tops[start:stop], columns, window, bins, signed, f32(phase), out[start:stop]
        ),
        len(tops),
        work=20 * image.size + 4 * len(window) * out.size / LANES,
    )
    return out if keep_padding else np.ascontiguousarray(out[:, : len(lefts), :bins])


@helper
def _turns(dy: float, dx: float, ratio: float) -> np.float32:
    """atan2(dy, dx) / 2 pi, to 1e-5 radians (Abramowitz and Stegun 4.4.47), from the lesser over the greater side."""
    square = ratio * ratio
    series = f32(0.1801410) + square * (f32(-0.0851330) + square * f32(0.0208351))
    series = f32(0.9998660) + square * (f32(-0.3302995) + square * series)
    turns = ratio * f32(0.5 / np.pi) * series
    from_vertical = turns if abs(dy) > abs(dx) else f32(0.25) - turns
    return np.copysign(f32(0.25) - np.copysign(from_vertical, dx), dy)


@helper
def _gradient_row(image: Floats, y: int, bins: int, signed: bool, phase: float, out: Floats) -> None:
    """out[0] is each pixel's gradient magnitude and out[1] its angle, from 0 to `bins`. Two more rows are scratch."""
    height, width = image.shape
    magnitude, position, across, down = out[0], out[1], out[2], out[3]
    above, row, below = image[max(y - 1, 0)], image[y], image[min(y + 1, height - 1)]
    inner, ahead = across[1:], row[2:]
    for x in range(width - 2):
        inner[x] = f32(0.5) * (ahead[x] - row[x])
    across[0] = row[min(1, width - 1)] - row[0]
    across[width - 1] = row[width - 1] - row[max(width - 2, 0)]
    scale = f32(0.5) if 0 < y < height - 1 else f32(1)
    for x in range(width):  # two loops, because one would be a chain too long for the processor to overlap
        dx, dy = across[x], scale * (below[x] - above[x])
        magnitude[x], down[x] = np.sqrt(dx * dx + dy * dy), dy
        run, rise = abs(dx), abs(dy)
        position[x] = (run if run < rise else rise) / ((rise if run < rise else run) + f32(1e-30))
    count, cycles = f32(bins), f32(1) if signed else f32(2)
    for x in range(width):
        cycle = _turns(down[x], across[x], position[x]) * cycles - phase / count
        position[x] = (cycle - np.floor(cycle)) * count


@helper
def _window_sums(source: Floats, starts: Array, taps: Array, window: Floats, out: Floats, step: int) -> None:
    """The vector at out[i * step] is the sum over t of window[t] * the vector at source[starts[i] + taps[t]]."""
    if len(window) == _USUAL_SPAN:  # a constant unrolls the loop
        _sums(source, starts, taps, window, _USUAL_SPAN, out, step)
    else:
        _sums(source, starts, taps, window, len(window), out, step)


@helper
def _sums(
    source: Floats, starts: Array, taps: Array, window: Floats, span: int, out: Floats, step: int
) -> None:
    for batch in range(len(starts) // _BATCH):
        i = batch * _BATCH
        start0, start1, start2, start3 = starts[i], starts[i + 1], starts[i + 2], starts[i + 3]
        sum0 = sum1 = sum2 = sum3 = splat(0.0)
        for tap in range(span):
            weight, offset = broadcast(window, tap), taps[tap]
            sum0 += weight * load(source, start0 + offset)
            sum1 += weight * load(source, start1 + offset)
            sum2 += weight * load(source, start2 + offset)
            sum3 += weight * load(source, start3 + offset)
        store(out, i * step, sum0)
        store(out, (i + 1) * step, sum1)
        store(out, (i + 2) * step, sum2)
        store(out, (i + 3) * step, sum3)


@kernel
def _histograms(
    image: Floats,
    tops: Array,
    lefts: Array,
    window: Floats,
    bins: int,
    signed: bool,
    phase: float,
    out: Floats,
) -> None:
    height, width = image.shape
    span, depth = len(window), out.shape[2]
    row_size = len(lefts) * depth
    before = max(0, -lefts.min())
    reach = before + max(width, lefts.max() + span)
    gradients = np.empty((4, width), f32)
    magnitude, position = gradients[0], gradients[1]
    votes = np.empty(reach * LANES, f32)
    recent = np.empty(span * row_size, f32)  # image row y, summed along x, lies in slot y % span
    centres = np.arange(depth).astype(f32)
    window_starts, along_x = (lefts + before) * LANES, np.arange(span) * LANES
    vector_starts, along_y = np.arange(0, row_size, LANES), np.empty(span, np.int64)
    count, zero = splat(f32(bins)), splat(0.0)
    next_row = 0
    for i in range(len(tops)):
        first, last = min(max(tops[i], 0), height - 1), min(max(tops[i] + span - 1, 0), height - 1)
        for y in range(max(first, next_row), last + 1):
            _gradient_row(image, y, bins, signed, phase, gradients)
            for group in range(0, depth, LANES):
                centre = load(centres, group)
                for x in range(width):
                    strength, gap = broadcast(magnitude, x), absolute(broadcast(position, x) - centre)
                    vote = maximum(strength - strength * minimum(gap, count - gap), zero)
                    store(votes, (before + x) * LANES, vote)
                for x in range(before):
                    store(votes, x * LANES, load(votes, before * LANES))
                for x in range(before + width, reach):
                    store(votes, x * LANES, load(votes, (before + width - 1) * LANES))
                _window_sums(
                    votes, window_starts, along_x, window, recent[y % span * row_size + group :], depth
                )
        next_row = last + 1
        for tap in range(span):
            along_y[tap] = min(max(tops[i] + tap, 0), height - 1) % span * row_size
        _window_sums(recent, vector_starts, along_y, window, out[i], LANES)
