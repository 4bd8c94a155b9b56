"""Histograms of gradient orientation in windows: the front end of SIFT, SIFT- and HOG.

Gradients are central differences, one-sided at the border. Angles turn from +x towards +y (down). A pixel's
magnitude is shared linearly between its two nearest bins. Eight bins make one vector, and the separable window
is evaluated only at the rows and columns where cells lie.
"""

from typing import Any

import numpy as np

from lvsgls.core.arrays import Array, Floats, aligned_floats
from lvsgls.core.jit import helper, kernel
from lvsgls.core.parallel import parallel_bands
from lvsgls.core.products import FLOAT, REGISTER, aligned
from lvsgls.core.simd import (
    LANES,
    WIDE,
    absolute,
    broadcast,
    keep_rolled,
    load,
    load_lanes,
    maximum,
    minimum,
    padded,
    splat,
    splat_lanes,
    store,
)

f32 = np.float32
_BATCH = 4  # windows summed at once, to hide the latency of each sum ...
_SUMMED = 2 * REGISTER  # ... in this many lanes each
_ROWS = _SUMMED // LANES  # of the image, whose windows fill those lanes
_NEARBY = 16  # pixels: rows of cells within them are summed strip by strip, while a strip is in the cache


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
def _window_sums(source: Floats, starts: tuple[int, int, int, int], taps: Array, window: Floats) -> Any:
    """For each start, the sum over t of window[t] * the lanes at source[start + taps[t]]."""
    sum0 = sum1 = sum2 = sum3 = splat_lanes(0.0, _SUMMED)
    for tap in range(len(window)):
        keep_rolled()
        weight, offset = window[tap], taps[tap]
        sum0 += load_lanes(source, starts[0] + offset, _SUMMED) * weight
        sum1 += load_lanes(source, starts[1] + offset, _SUMMED) * weight
        sum2 += load_lanes(source, starts[2] + offset, _SUMMED) * weight
        sum3 += load_lanes(source, starts[3] + offset, _SUMMED) * weight
    return sum0, sum1, sum2, sum3


@helper
def _vote(gradients: Floats, centre: Any, bins: int, before: int, row: int, votes: Floats) -> None:
    """votes[before + x] gets, in the lanes of one of its rows, pixel x's shares of the bins at `centre`."""
    width, count, at = gradients.shape[1], splat(f32(bins)), row * LANES
    for x in range(width):
        strength, gap = broadcast(gradients, x), absolute(broadcast(gradients, width + x) - centre)
        vote = maximum(strength - strength * minimum(gap, count - gap), 0.0)
        store(votes, (before + x) * _SUMMED + at, vote)
    for x in range(before):
        store(votes, x * _SUMMED + at, load(votes, before * _SUMMED + at))
    for x in range(before + width, len(votes)):
        store(votes, x * _SUMMED + at, load(votes, (before + width - 1) * _SUMMED + at))


@helper
def _sum_across(
    votes: Floats, starts: Array, taps: Array, window: Floats, spare: Floats, out: Floats, at: int, step: int
) -> None:
    """Write window i of the votes' row r to out.flat[at + r * a row of out + i * step]."""
    for i in range(0, len(starts), _BATCH):
        sums = _window_sums(votes, (starts[i], starts[i + 1], starts[i + 2], starts[i + 3]), taps, window)
        store(spare, 0, sums[0])
        store(spare, _SUMMED, sums[1])
        store(spare, 2 * _SUMMED, sums[2])
        store(spare, 3 * _SUMMED, sums[3])
        for row in range(_ROWS):
            for j in range(_BATCH):
                store(out, at + row * out.shape[1] + (i + j) * step, load(spare, j * _SUMMED + row * LANES))


@helper
def _sum_down(rows: Floats, taps: Array, window: Floats, out: Floats) -> None:
    """out[i], flattened, is the sum over t of window[t] * the row at rows.flat[taps[i, t]]."""
    size = out.shape[1] * out.shape[2]
    last = size - _SUMMED
    for at in range(0, size, _BATCH * _SUMMED):
        starts = at, min(at + _SUMMED, last), min(at + 2 * _SUMMED, last), min(at + 3 * _SUMMED, last)
        for i in range(len(out)):
            sums = _window_sums(rows, starts, taps[i], window)
            store(out, i * size + starts[0], sums[0])
            store(out, i * size + starts[1], sums[1])
            store(out, i * size + starts[2], sums[2])
            store(out, i * size + starts[3], sums[3])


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
    before = max(0, -lefts.min())
    votes = aligned(before + max(width, lefts.max() + span), _SUMMED, FLOAT)
    # Image row y, summed along x, lies in slot y % slots. An odd number of cache lines spreads those over the cache.
    slots, stride = ((span + _NEARBY) // _ROWS + 2) * _ROWS, len(lefts) * depth | WIDE
    recent, spare = aligned(slots, stride, FLOAT), aligned(_BATCH, _SUMMED, FLOAT)
    gradients, centres = np.empty((_ROWS, 4, width), f32), np.arange(depth).astype(f32)
    window_starts, along_x = (lefts + before) * _SUMMED, np.arange(span) * _SUMMED
    along_y = np.empty((_NEARBY, span), np.int64)
    start = next_row = 0
    while start < len(tops):
        stop = start
        while stop < min(len(tops), start + _NEARBY) and tops[stop] - tops[start] <= _NEARBY:
            first, last = min(max(tops[stop], 0), height - 1), min(max(tops[stop] + span - 1, 0), height - 1)
            for y in range(max(first - first % _ROWS, next_row), last + 1, _ROWS):
                for row in range(_ROWS):
                    _gradient_row(image, min(y + row, height - 1), bins, signed, phase, gradients[row])
                for group in range(0, depth, LANES):
                    for row in range(_ROWS):
                        _vote(gradients[row], load(centres, group), bins, before, row, votes)
                    _sum_across(
                        votes,
                        window_starts,
                        along_x,
                        window,
                        spare,
                        recent,
                        y % slots * stride + group,
                        depth,
                    )
                next_row = y + _ROWS
            for tap in range(span):
                along_y[stop - start, tap] = (
                    np.uint32(min(max(tops[stop] + tap, 0), height - 1)) % np.uint32(slots) * stride
                )
            stop += 1
        _sum_down(recent, along_y, window, out[start:stop])
        start = stop
