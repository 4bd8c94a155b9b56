"""The SVM's dual, solved on a Gram matrix by coordinate descent.

With K = X X' + 1 (the 1 is the bias) and signs y, it minimises a' (K + I / 2C) a / 2 - y' a subject to
y * a >= 0, which is the dual of the squared hinge loss. Few rows end up with a != 0, so descent runs on a small
working set whose matrix stays in the processor's cache, and the set grows until no other row violates its margin.
"""

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.jit import helper, kernel
from lvsgls.core.parallel import parallel_map

f32 = np.float32
_MOST_PASSES = 300  # over one working set
_MOST_SETS = 60


def one_against_rest(
    kernel_matrix: Floats, labels: Array, cost: float, tolerance: float, duals: Floats
) -> None:
    """Improve the (classes, n) coefficients `duals` in place. The matrix is X X', without the bias."""

    def solve(label: int) -> None:
        signs = np.where(labels == label, f32(1), f32(-1))
        if not duals[label].any():  # start from the class's mean, so that its nearest rivals join first
            duals[label, signs > 0] = 1 / np.count_nonzero(signs > 0)
        _solve(kernel_matrix, signs, f32(0.5 / cost), f32(tolerance), duals[label])

    parallel_map(solve, range(len(duals)))


@helper
def _add_row(scale: float, row: Floats, out: Floats) -> None:
    for j in range(len(out)):
        out[j] += scale * row[j] + scale


@kernel
def _descend(
    matrix: Floats, signs: Floats, ridge: float, tolerance: float, duals: Floats, errors: Floats
) -> None:
    """Passes in shuffled order; `errors` is kept at score - sign."""
    count, order, state = len(signs), np.arange(len(signs)), np.uint64(1)
    for _ in range(_MOST_PASSES):
        worst = f32(0)
        for done in range(count):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            pick = done + np.int64((state >> np.uint64(32)) * np.uint64(count - done) >> np.uint64(32))
            i = order[pick]
            order[pick], order[done] = order[done], i
            curvature = matrix[i, i] + f32(1) + ridge
            slope = errors[i] + ridge * duals[i]
            moved = duals[i] - slope / curvature
            change = (moved if moved * signs[i] > 0 else f32(0)) - duals[i]
            worst = max(worst, abs(slope) if change else f32(0))
            if change and abs(slope) > f32(0.1) * tolerance:
                duals[i] += change
                _add_row(change, matrix[i], errors)
        if worst < tolerance:
            return


@helper
def _threshold(values: Floats, count: int, most: np.float32) -> np.float32:
    """A number from 0 to `most` that about `count` of the values exceed."""
    low, high = f32(0), most
    for _ in range(12):
        middle, above = f32(0.5) * (low + high), 0
        for j in range(len(values)):
            above += values[j] > middle
        low, high = (middle, high) if above > count else (low, middle)
    return low


@kernel
def _solve(matrix: Floats, signs: Floats, ridge: float, tolerance: float, duals: Floats) -> None:
    count = len(signs)
    errors, violations, members = -signs, np.empty(count, f32), np.empty(count, np.uint32)
    for i in range(count):
        if duals[i] != 0:
            _add_row(duals[i], matrix[i], errors)
    for _ in range(_MOST_SETS):
        worst, support = f32(0), 0
        for i in range(count):
            violations[i] = f32(0) if duals[i] != 0 else -signs[i] * errors[i]
            worst = max(worst, abs(errors[i] + ridge * duals[i]) if duals[i] != 0 else violations[i])
            support += duals[i] != 0
        if worst < 2 * tolerance:
            return
        threshold, size = _threshold(violations, 128 + support, worst), 0
        for i in range(count):
            members[size] = i
            size += duals[i] != 0 or violations[i] > threshold or signs[i] > 0
            if size == count:
                break
        enough = max(tolerance, f32(0.02) * min(worst, f32(1)))
        if 2 * size > count:
            _descend(matrix, signs, ridge, enough, duals, errors)
            continue
        small, state = np.empty((size, size), f32), np.empty((3, size), f32)
        for i in range(size):
            row, member = small[i], members[i]
            state[0, i], state[1, i], state[2, i] = signs[member], duals[member], errors[member]
            source = matrix[member]
            for j in range(size):
                row[j] = source[members[j]]
        _descend(small, state[0], ridge, enough, state[1], state[2])
        for i in range(size):
            change = state[1, i] - duals[members[i]]
            if change != 0:
                duals[members[i]] = state[1, i]
                _add_row(change, matrix[members[i]], errors)
