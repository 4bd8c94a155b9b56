import re

import numpy as np
from hypothesis import assume, given, strategies as st

from lvsgls.data.reading import Reading
from lvsgls.data.sources import Source

SIDES = st.none() | st.integers(8, 200)


def blank(*shape):
    return Source(np.zeros(shape, np.uint8))


def test_the_greatest_side_holds_over_the_least():
    assert Reading(160, 300).load(blank(16, 32)).shape == (80, 160)
    assert Reading(160, 64).load(blank(16, 32), color=True).shape == (32, 64, 3)


@given(st.integers(8, 60), st.integers(8, 200), SIDES, SIDES, st.integers(20, 70), st.booleans())
def test_advice_that_is_followed_works(height, width, min_side, max_side, least, exact):
    source, reading = blank(height, width), Reading(min_side, max_side)
    shape = reading.load(source).shape
    assume(1 < min(shape) < least)
    advice = reading.advice(shape, least, source if exact else None)
    changes = {name: int(value) for name, value in re.findall(r"dataset\.(\w+)=(\d+)", advice)}
    assert min(reading._replace(**changes).load(source).shape) >= least


def test_advice_names_only_what_must_change():
    reading = Reading(None, 300)
    assert reading.advice((32, 32), 46).startswith("Set dataset.min_side=46,")
    assert reading.advice((15, 300), 40, blank(100, 2000)).startswith("Set dataset.max_side=800,")
    assert "too narrow" in reading.advice((1, 300), 40, blank(2, 2000))
