"""Exact nearest words, for any arrays."""

from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Array, Floats, as_descriptors
from lvsgls.core.errors import LvsglsError
from lvsgls.core.settings import Between, check_value
from lvsgls.vocabulary.search_plan import plan_search
from lvsgls.vocabulary.word_index import WordIndex

MOST_NEIGHBORS = 4096  # the time grows with their square
_PLANNED_FROM = 4  # queries for each word


def nearest_words(descriptors: ArrayLike, words: ArrayLike, k: int = 5) -> tuple[Array, Floats]:
    """Find each descriptor's nearest words, exactly.

    Parameters
    ----------
    descriptors : array_like of shape (..., d)
        The queries.
    words : array_like of shape (K, d)
        The codebook.
    k : int, default=5
        How many words, from 1 to K and at most 4,096.

    Returns
    -------
    numbers : ndarray of shape (..., k)
        The words' rows, nearest first. Of words equally near, the lower number comes first.
    distances : ndarray of shape (..., k)
        Their squared Euclidean distances.

    Examples
    --------
    >>> numbers, distances = lvsgls.nearest_words([[0.0, 1.0]], [[3.0, 1.0], [0.0, 0.0], [9.0, 9.0]], k=2)
    >>> numbers.tolist(), distances.round().tolist()
    ([[1, 0]], [[1.0, 9.0]])
    """
    shape = np.shape(descriptors)
    if np.ndim(words) != 2 or shape[-1:] != np.shape(words)[1:]:
        raise LvsglsError(f"Descriptors of shape {shape} need words of shape (K, d), not {np.shape(words)}.")
    queries = as_descriptors(np.reshape(descriptors, (1, -1, shape[-1])))[0]
    codebook = as_descriptors(np.asarray(words)[None])[0]
    check_value("k", k, Annotated[int, Between(1, min(len(codebook), MOST_NEIGHBORS))])
    nearest, distances = exact_search(queries, codebook, k)
    return nearest.reshape(*shape[:-1], k), distances.reshape(*shape[:-1], k)


def exact_search(queries: Floats, words: Floats, k: int = 1) -> tuple[Array, Floats]:
    """`nearest_words` of checked (n, d) queries."""
    is_worth_planning = len(queries) > _PLANNED_FROM * len(words)
    index = plan_search(words, queries, k).word_index(words) if is_worth_planning else WordIndex(words)
    return index.search(queries, k)
