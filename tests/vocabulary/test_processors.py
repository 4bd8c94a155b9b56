"""The kernels give the same answers whichever instructions `lvsgls.core.products` picks."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from lvsgls.core import products

PROGRAM = """
import numpy as np, xxhash
from lvsgls.vocabulary.search_plan import SearchPlan
rng = np.random.default_rng(0)
words, queries = (rng.integers(-40, 40, (count, 150)) // np.arange(1, 151) for count in (300, 200))
index = SearchPlan(np.eye(150, 24, dtype="f"), 0.5).word_index(words.astype("f"))
print(xxhash.xxh64_hexdigest(np.sort(index.search(queries.astype("f"), 5)[0])))
"""


multiply = numba.njit(lambda rows, panels, out: products.multiply(rows, panels, out))


@pytest.mark.parametrize("dtype", [np.float32, np.int16, products.BYTE])
@pytest.mark.parametrize(("rows", "columns", "depth"), [(1, 1, 4), (7, 33, 12), (9, 96, 40), (4, 130, 8)])
def test_products_of_small_integers_are_exact(dtype, rows, columns, depth):
    rng = np.random.default_rng(0)
    left, right = rng.integers(-127, 128, (rows, depth)), rng.integers(-127, 128, (columns, depth))
    out = np.empty((rows, -(-columns // products.HALF_GROUP) * products.HALF_GROUP), np.float32)
    multiply(left.astype(dtype), products.as_panels(right.astype(dtype)), out)
    bias = products.BYTE_BIAS * left.sum(axis=1, keepdims=True) * (np.dtype(dtype).itemsize == 1)
    np.testing.assert_array_equal(out[:, :columns] - bias, left @ right.T)


def test_the_plainest_processor_finds_the_same_words(capsys):
    exec(PROGRAM, {})
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    generic = subprocess.run(
        [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True, check=True
    )
    assert generic.stdout == capsys.readouterr().out
