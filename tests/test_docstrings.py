"""Every public name has a numpydoc docstring that covers its signature, with an example that runs."""

import doctest
import inspect
import re

import matplotlib.pyplot as plt
import numpy as np
import pytest

import lvsgls

TAKES_KEYWORDS = {"sweep", "check_part"}  # whose keywords are any part's settings


@pytest.mark.parametrize("name", lvsgls.__all__)
def test_a_public_name_is_documented(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = getattr(lvsgls, name)
    text = inspect.cleandoc(public.__doc__)
    parameters = [] if name == "LvsglsError" else inspect.signature(public).parameters.values()
    described = re.search(r"(?s)\n(?:Parameters|Attributes)\n-+\n(.*)\nExamples\n", text)
    headings = " ".join(re.findall(r"(?m)^\S[^:\n]*", described[1] if described else ""))
    for parameter in parameters:
        assert parameter.kind != parameter.VAR_KEYWORD or name in TAKES_KEYWORDS
        assert re.search(rf"\b{parameter.name}\b", headings), parameter.name
    example = doctest.DocTestParser().get_doctest(text, {"lvsgls": lvsgls, "np": np}, name, None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(example)
    plt.close("all")
    assert outcome.attempted
    assert not outcome.failed
