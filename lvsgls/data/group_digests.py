"""Digests by which a saved model knows its training groups, without holding their names."""

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.digests import digest_values
from lvsgls.data.dataset import Dataset
from lvsgls.data.roles import heading, names_groups
from lvsgls.data.spelling import plain


def group_digests(dataset: Dataset) -> Array:
    """(kinds, n) uint64 digests of the ids of each image's patient or the like; 0 where it has none.

    Two sets' groups match by name. So do columns of one heading: those that the groups were joined from, and
    those whose ids are all different or all the same, which make no groups within one set.
    """
    columns = (
        {"": dataset.columns["group"].tolist()}
        if dataset.groups is not None and "group" in dataset.columns
        else {}
    )
    sources = dataset.roles.get("group", "").split(" + ")
    for name in filter(names_groups, dataset.columns):
        ids = dataset.columns[name].tolist()
        filled = list(filter(None, ids))
        if name in sources or len(set(filled)) in (1, len(filled)):
            columns[heading(name)] = ids
    digests = [id_digests(kind, ids) for kind, ids in columns.items()]
    return np.array(digests, np.uint64).reshape(len(columns), len(dataset))


def id_digests(kind: str, ids: list[str]) -> Array:
    """(n,) uint64 digests of one column's ids. `kind` is its heading, or empty for the groups themselves."""
    known = {name: int(digest_values(kind, plain(name))[:16], 16) for name in set(ids) - {""}}
    return np.array([known.get(name, 0) for name in ids], np.uint64)
