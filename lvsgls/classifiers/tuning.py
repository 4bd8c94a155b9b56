"""LDA's held-out accuracy for many PCA sizes and shrinkages, from one decomposition per fold.

On principal axes the total scatter T is diagonal, and S_w = T - M'PM for class means M and priors P. So
S_w^-1 M' = T^-1 M' (I - P M T^-1 M')^-1, and each candidate costs one inverse of classes x classes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from lvsgls.classifiers.scatter import class_means, mean_noise
from lvsgls.classifiers.spectrum import Spectrum
from lvsgls.core.arrays import Array
from lvsgls.core.linalg import gram
from lvsgls.core.parallel import parallel_map, serial_blas
from lvsgls.core.validation import FoldRows, calibration_folds, is_balanced, validation_folds

AUTO_SHRINKAGES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
FALLBACK_SHRINKAGE = 0.1  # where no row can be held out, or validation cannot tell the candidates apart
MOST_ROWS = 3200  # the cost of a fold is cubic in its rows
_FOLDS_OF_MANY = 2  # beyond that many rows; they hold out over 2,000
_LEAST_OF_A_CLASS = 6
_LEAST_REACH = 0.25  # less is mostly noise, and means scaled to nothing would tell no class from another
_LEAST_SHRINKAGE = 1e-5  # float32 products resolve no less


def tuning_folds(labels: Array, groups: Array | None) -> list[tuple[Array, Array]]:
    """Validation folds, over an evenly spaced share of each class where the rows are very many."""
    rows = np.arange(len(labels))
    if len(rows) > MOST_ROWS:
        shares = []
        for label in np.unique(labels):
            members = rows[labels == label]
            count = min(len(members), max(_LEAST_OF_A_CLASS, len(members) * MOST_ROWS // len(rows)))
            shares.append(members[np.arange(count) * len(members) // count])
        rows = np.sort(np.concatenate(shares))
    folds = validation_folds(labels[rows], None if groups is None else groups[rows])
    if not is_balanced(labels) and len({label for _, held in folds for label in labels[rows[held]]}) < 2:
        return []  # one class's rows would favour whatever neglects the others
    return [
        (rows[fit], rows[held]) for fit, held in folds[: _FOLDS_OF_MANY if len(labels) > MOST_ROWS else None]
    ]


@dataclass
class Fold:
    """One fold on the principal axes of its fit rows."""

    variances: Array  # (axes,)
    priors: Array  # (classes,)
    means: Array  # (classes, axes)
    held: Array  # (held-out rows, axes)
    held_labels: Array
    fitted: int
    fit_rows: Callable[[], Array]  # (fitted, axes), which only the chosen candidate needs
    is_balanced: bool = True  # all the training rows, if not this fold's

    @classmethod
    @serial_blas()
    def from_gram(cls, products: Array, labels: Array, fitted: int) -> Self:
        """From centred rows' products with the first `fitted` of them, which are fit. The rest are held out."""
        found, counts = (
            Spectrum(products[:fitted, :fitted]),
            np.bincount(labels[:fitted], minlength=labels.max() + 1),
        )
        shares = (labels[:fitted] == np.arange(len(counts))[:, None]) / np.maximum(counts, 1)[:, None]
        projected = found.project(np.vstack([shares, products[fitted:, :fitted]], dtype=products.dtype))
        roots = np.sqrt(found.values)
        return cls(
            found.values / fitted,
            counts / fitted,
            projected[: len(counts)].astype(np.float64) * roots,
            projected[len(counts) :] / roots,
            labels[fitted:],
            fitted,
            lambda: found.vectors() * roots,
        )

    @classmethod
    @serial_blas()
    def from_rows(cls, rows: Array, labels: Array, fitted: int) -> Self:
        """From rows centred on the mean of the first `fitted`, through the smaller side."""
        if rows.shape[1] > fitted:
            return cls.from_gram(gram(rows, fitted), labels, fitted)
        found = Spectrum(gram(rows[:fitted].T))
        counts, means = class_means(rows[:fitted], labels[:fitted], labels.max() + 1)
        projected = found.project(np.vstack([means, rows[fitted:]], dtype=rows.dtype))
        return cls(
            found.values / fitted,
            counts / fitted,
            projected[: len(counts)].astype(np.float64),
            projected[len(counts) :],
            labels[fitted:],
            fitted,
            lambda: found.project(rows[:fitted]),
        )

    def rows(self) -> Array:
        """The fit rows, then the held-out ones. Where no row varies, one column of zeros."""
        rows = np.concatenate([self.fit_rows(), self.held])
        return rows if rows.size else np.zeros((len(rows), 1), rows.dtype)

    def whitened_products(
        self, size: int, shrinkages: Sequence[float], dimension: int
    ) -> tuple[Array, Array, Array]:
        """For each shrinkage, on the first `size` axes: x' S_w^-1 m, each m' S_w^-1 m, and its noise.

        The first is (shrinkages, held-out rows, classes), and the others are (shrinkages, classes).
        """
        variances, means = self.variances[:size].astype(np.float64), self.means[:, :size]
        total, classes = variances.sum(), len(means)
        within = max(total - self.priors @ np.square(means).sum(axis=1), 1e-3 * total)
        ridges = np.maximum(shrinkages, _LEAST_SHRINKAGE) * within / dimension
        inverses = 1 / (variances + ridges[:, None])
        solved = means * inverses[:, None]
        stacked = solved.reshape(len(ridges) * classes, -1)
        overlaps = (stacked @ means.T).reshape(-1, classes, classes)
        corrections = np.linalg.inv(np.eye(classes) - self.priors[:, None] * overlaps)
        linear = stacked.astype(self.held.dtype) @ self.held[:, :size].T
        products = linear.reshape(len(ridges), classes, -1).astype(np.float64).mT @ corrections
        noises, counts = np.zeros((len(ridges), classes)), self.priors * self.fitted
        for at in range(0 if self.is_balanced else len(ridges)):
            trace = inverses[at].sum() + np.vdot(solved[at] @ solved[at].T, corrections[at] * self.priors)
            freedom = len(variances) - ridges[at] * trace
            noises[at] = mean_noise(freedom, counts, overlaps[at] @ corrections[at]) / counts
        return products, np.einsum("sij,sji->si", overlaps, corrections), noises

    @serial_blas()
    def accuracies(self, sizes: Sequence[int], shrinkages: Sequence[float], dimension: int = 0) -> Array:
        """(sizes, shrinkages) mean per-class accuracies. `dimension` is the rows' where no PCA follows."""
        counts = np.bincount(self.held_labels)
        weights = 1 / (counts[self.held_labels] * np.count_nonzero(counts))

        @cache  # sizes beyond the fold's rank are alike
        def of_size(size: int) -> list[float]:
            products, norms, noises = self.whitened_products(size, shrinkages, dimension or max(1, size))
            products -= 0.5 * (norms - noises)[:, None]
            return [weights[each == self.held_labels].sum() for each in products.argmax(axis=2)]

        return np.array([of_size(min(size, len(self.variances))) for size in sizes])


def principal_folds(X: Array, labels: Array, groups: Array | None) -> list[Fold]:
    """Each validation fold of these rows; none if no row can be held out."""

    def decompose(fold: tuple[Array, Array]) -> Fold:
        order, fitted = np.concatenate(fold), len(fold[0])
        rows = X[order]
        rows -= rows[:fitted].mean(axis=0)
        return replace(Fold.from_rows(rows, labels[order], fitted), is_balanced=is_balanced(labels))

    return parallel_map(decompose, tuning_folds(labels, groups))


def reused_folds(folds: Sequence[Fold], labels: Array, groups: Array | None) -> list[FoldRows] | None:
    """The `calibration_folds` from decomposed `tuning_folds`; None if those held only a share of the rows."""
    if not folds or len(labels) > MOST_ROWS:
        return None
    pairs = zip(calibration_folds(labels, groups), folds, strict=False)
    return [FoldRows(fit, held, fold.rows()) for (fit, held), fold in pairs]


def best_shrinkage(folds: list[Fold], dimension: int, candidates: Sequence[float]) -> float:
    """The candidate, of an ascending ladder, under which LDA does best on held-out rows of `dimension`."""
    if not folds:
        return FALLBACK_SHRINKAGE
    tables = parallel_map(lambda fold: fold.accuracies([dimension], candidates, dimension)[0], folds)
    accuracies = np.pad(np.mean(tables, axis=0), 1, "edge")
    smoothed = accuracies[:-2] + 4 * accuracies[1:-1] + accuracies[2:]  # a lone peak is mostly noise
    best = np.asarray(candidates)[np.isclose(smoothed, smoothed.max(), rtol=1e-9)]
    return float(best[np.abs(np.log(best / FALLBACK_SHRINKAGE)).argmin()])


@serial_blas()
def held_out_reach(folds: list[Fold], dimension: int, shrinkage: float, rows: int) -> float:
    """How far new rows would lie towards their class's whitened mean, after fitting to `rows` rows.

    A training mean is the true one plus noise that no new row shares, so this is under 1.
    """
    reached = lengths = 0.0
    for fold in folds:
        (products,), (norms,), _ = fold.whitened_products(dimension, [shrinkage], dimension)
        reached += products[np.arange(len(products)), fold.held_labels].sum()
        lengths += norms[fold.held_labels].sum()
    if not lengths:
        return 1.0
    noise = 1 / np.clip(reached / lengths, _LEAST_REACH, 1) - 1  # over signal; it falls as 1 / rows
    return round(float(1 / (1 + noise * folds[0].fitted / rows)), 3)
