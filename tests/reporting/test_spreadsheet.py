import csv
import io

import pytest
from hypothesis import given, strategies as st

from lvsgls.reporting.spreadsheet import inert_text, restore_text, write_rows


@pytest.mark.parametrize("text", ["=sum", "+1", "-a", "@b", "\t=1", "  =1", "'=sum"])
def test_formulas_gain_an_apostrophe(text):
    assert inert_text(text) == "'" + text


@pytest.mark.parametrize("text", ["001", "NA", "a_b & 5%", "<b>", "$x$", "'tis", "a=b", ""])
def test_other_text_is_unchanged(text):
    assert inert_text(text) == text


@given(st.text("'=+-@ \t\r\n\",a1"))
def test_any_text_comes_back_exactly(text):
    file = io.StringIO(newline="")
    write_rows(file, [[text, 1]])
    file.seek(0)
    ((cell, _),) = csv.reader(file)
    assert not cell.lstrip().startswith(tuple("=+-@"))
    assert restore_text(cell) == text


def test_only_text_is_quoted():
    file = io.StringIO()
    write_rows(file, [["001", 1, -2.5]])
    assert file.getvalue() == '"001",1,-2.5\n'
