"""No setting is accepted and then ignored: it changes the output, is refused, or is declared idle.

Parts and settings are found from the classes, so a new one is walked without being named here.
"""

from functools import cache

import numpy as np
import pytest
from sklearn.base import clone

import lvsgls
from tests.pictures import texture
from tests.setting_values import built_in, is_part, named_values, offered, other_values

REFUSED = "refused"
# Smaller than the defaults, for speed. They apply to every part that has a setting of that name.
SMALL_ENCODER = {"grid": 2, "maps": 2, "pca": 4, "words": 8, "samples": 300, "descriptor_pca": 3}

RANDOM = np.random.default_rng(0)
FADE = np.linspace(0.002, 1, 70)[:, None] ** 2  # so that floors and thresholds matter somewhere
IMAGE = 0.5 + FADE * (np.dstack([texture(64, 70, seed) for seed in range(3)]) - 0.5)
LABELS = np.repeat([0, 1, 2], [14, 9, 5])
ARRAYS = RANDOM.random((28, 8, 8, 4)) ** 2 + 0.15 * RANDOM.random((3, 8, 8, 4))[LABELS]
ROWS = RANDOM.normal(size=(28, 10)) + 0.7 * RANDOM.normal(size=(3, 10))[LABELS]

OUTPUTS = {
    "descriptor": lambda part: part(IMAGE),
    "encoder": lambda part: part.fit_transform(ARRAYS, LABELS),
    "classifier": lambda part: part.fit(ROWS, LABELS).predict_proba(ROWS),
}
PARTS = [(kind, cls) for kind in OUTPUTS for cls in built_in(kind)]


def small(kind, cls):
    sizes = (
        SMALL_ENCODER if kind == "encoder" else {"size": 32, "scales": 2} if "scales" in offered(cls) else {}
    )
    part = cls()
    return part.set_params(**{key: sizes[key] for key in sizes if getattr(part, key, None) is not None})


def plain_settings(part):
    # LSC's search matters only on far wider descriptors: tests/vocabulary/test_search_plan.py has those.
    return {
        name: hint for name, hint in offered(type(part)).items() if not is_part(hint) and name != "search"
    }


def same(first, second):
    if first is REFUSED or second is REFUSED:
        return first is second
    return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=1e-6 * abs(first).max())


def runner(kind, start):
    """The output of `start` with some settings changed, computed once."""

    @cache
    def output(changes):
        try:
            with lvsgls.threads(1):
                return OUTPUTS[kind](clone(start).set_params(**dict(changes)))
        except lvsgls.LvsglsError:
            return REFUSED

    return lambda changes: output(frozenset(changes.items()))


def faults(kind, start):
    """Walk every setting, at the start and beside each change of another that could switch it off."""
    output, hints = runner(kind, start), plain_settings(start)
    switches = [
        {name: value}
        for name, hint in hints.items()
        for value in other_values(type(start), name, getattr(start, name))
        if value in (0, 1, *named_values(hint)) or isinstance(getattr(start, name), str)
    ]
    assert output({}) is not REFUSED
    for context in [{}, *switches]:
        if (before := output(context)) is REFUSED:
            continue
        part = clone(start).set_params(**context)
        for name in (name for name in hints if name not in context):
            values = other_values(type(part), name, getattr(part, name))
            assert values, f"other_values knows no value for {name}"
            outputs = (output(context | {name: value}) for value in values)
            unchanged = (same(before, after) for after in outputs if after is not REFUSED)
            if name in part.idle_settings():
                if not all(unchanged):
                    yield f"{name} is called idle with {context}, but changes the output"
            elif next(unchanged, False) and all(unchanged):
                yield f"{name} is ignored with {context}"


@pytest.mark.parametrize(("kind", "cls"), PARTS, ids=[cls.name for _, cls in PARTS])
def test_each_setting_changes_the_output_unless_it_is_idle(kind, cls):
    found = list(faults(kind, small(kind, cls)))
    assert not found, "\n".join(found)


HOLDERS = [
    (cls, name) for cls in built_in("descriptor") for name, hint in offered(cls).items() if is_part(hint)
]


@pytest.mark.parametrize(("holder", "place"), HOLDERS, ids=[f"{cls.name}.{name}" for cls, name in HOLDERS])
def test_an_inner_descriptor_keeps_its_settings(holder, place):
    ignored = []
    for cls in built_in("descriptor"):
        inner = small("descriptor", cls)
        output = runner("descriptor", holder(**{place: inner}))
        for name in plain_settings(inner):
            outputs = (output({f"{place}__{name}": v}) for v in other_values(cls, name, getattr(inner, name)))
            if name not in inner.idle_settings() and all(same(output({}), after) for after in outputs):
                ignored.append(f"{cls.name}.{name}")
    assert not ignored
